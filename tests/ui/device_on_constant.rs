use warpwright::prelude::*;

#[device]
pub const SIZE: usize = 4;

fn main() {}
