use warpwright::prelude::*;

#[device]
pub fn twice(#[comptime] n: u32) -> u32 {
    n * 2
}

fn main() {}
