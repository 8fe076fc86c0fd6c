use warpwright::prelude::*;

#[device]
pub struct Named {
    pub name: String,
}

fn main() {}
