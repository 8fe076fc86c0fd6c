use warpwright::prelude::*;

#[kernel(max_threads = 4096)]
fn k(out: &mut [f32]) {
    out[0] = 1.0;
}

fn main() {}
