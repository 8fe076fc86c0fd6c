use warpwright::prelude::*;

#[kernel]
fn k(v: Vec<f32>, out: &mut [f32]) {
    out[0] = v[0];
}

fn main() {}
