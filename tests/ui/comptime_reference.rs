use warpwright::prelude::*;

#[kernel]
fn k(#[comptime] x: &[f32], out: &mut [f32]) {
    out[0] = x[0];
}

fn main() {}
