use warpwright::prelude::*;

#[kernel]
fn k(n: u32, out: &mut [f32]) {
    out[n] = 1.0;
}

fn main() {}
