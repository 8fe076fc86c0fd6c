use warpwright::prelude::*;

#[device]
pub struct Odd;

#[device]
impl PartialEq for Odd {
    fn eq(&self, _: &Self) -> bool {
        true
    }

    fn ne(&self, _: &Self) -> bool {
        true
    }
}

fn main() {}
