use warpwright::prelude::*;

#[device(ptx = "not.b32 {0}, {y};")]
pub unsafe fn not(x: u32) -> u32 {
    !x
}

fn main() {}
