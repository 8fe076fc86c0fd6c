use warpwright::prelude::*;

#[kernel]
fn k(out: &mut [f32]) {
    out[ABSOLUTE_POSITION] = 1.0;
}

fn main() {}
