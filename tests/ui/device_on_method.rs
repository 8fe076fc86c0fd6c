use warpwright::prelude::*;

pub struct Model;

impl Model {
    #[device]
    pub fn get(&self) {}
}

fn main() {}
