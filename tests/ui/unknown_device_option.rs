use warpwright::prelude::*;

#[device(inline)]
pub fn one() -> f32 {
    1.0
}

fn main() {}
