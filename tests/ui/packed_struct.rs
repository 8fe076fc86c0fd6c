use warpwright::prelude::*;

#[device]
#[repr(C, packed)]
pub struct Tight(pub u8, pub u32);

fn main() {}
