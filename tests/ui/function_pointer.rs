use warpwright::prelude::*;

#[device]
pub fn call(f: fn(f32) -> f32) -> f32 {
    f(1.0)
}

fn main() {}
