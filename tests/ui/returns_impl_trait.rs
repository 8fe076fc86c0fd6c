use warpwright::prelude::*;

#[device]
pub fn adder(a: f32) -> impl Fn(f32) -> f32 {
    move |b| a + b
}

fn main() {}
