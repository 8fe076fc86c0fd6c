use warpwright::prelude::*;

#[kernel]
fn k(n: u32, out: &mut [f32]) {
    out[0] = out[1] * n;
}

fn main() {}
