use warpwright::prelude::*;

#[device]
pub fn twice(x: Result<u32, u32>) -> Result<u32, u32> {
    Ok(x? * 2)
}

fn main() {}
