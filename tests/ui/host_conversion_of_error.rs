use warpwright::prelude::*;

#[device]
pub struct Trouble(u32);

impl From<u32> for Trouble {
    fn from(code: u32) -> Self {
        Self(code)
    }
}

#[device]
pub fn twice(x: Result<u32, u32>) -> Result<u32, Trouble> {
    Ok(x? * 2)
}

fn main() {}
