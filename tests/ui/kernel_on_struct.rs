use warpwright::prelude::*;

#[kernel]
pub struct Model;

fn main() {}
