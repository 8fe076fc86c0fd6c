use warpwright::prelude::*;

#[device(ptx = "mov.u32 {0}, %clock;")]
pub fn clock() -> u32 {
    0
}

fn main() {}
