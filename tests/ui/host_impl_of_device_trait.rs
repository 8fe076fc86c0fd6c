use warpwright::prelude::*;

#[device]
pub trait Area {
    fn area(&self) -> f32;
}

impl Area for f32 {
    fn area(&self) -> f32 {
        *self
    }
}

fn main() {}
