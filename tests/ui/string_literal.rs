use warpwright::prelude::*;

#[kernel]
fn k(out: &mut [f32]) {
    out[0] = "text".len() as f32;
}

fn main() {}
