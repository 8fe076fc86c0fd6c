use warpwright::prelude::*;

pub const BLOCK_DIM: usize = 16;

#[kernel]
fn k(out: &mut [f32]) {
    out[BLOCK_DIM] = 1.0;
}

fn main() {}
