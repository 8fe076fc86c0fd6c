use warpwright::prelude::*;

#[device]
pub struct Forever;

#[device]
impl Iterator for Forever {
    type Item = u32;

    fn next(&mut self) -> Option<u32> {
        Some(1)
    }
}

fn main() {}
