use warpwright::prelude::*;

#[kernel]
fn k(out: &mut [f32]) {
    let v = vec![1.0];
    out[0] = v[0];
}

fn main() {}
