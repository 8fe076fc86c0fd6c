use warpwright::prelude::*;

pub struct Model;

impl Model {
    #[kernel]
    pub fn k(&self) {}
}

fn main() {}
