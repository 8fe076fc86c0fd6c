use warpwright::prelude::*;

#[kernel(fastmath)]
fn k(out: &mut [f32]) {
    out[0] = 1.0;
}

fn main() {}
