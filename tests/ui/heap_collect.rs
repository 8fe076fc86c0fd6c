use warpwright::prelude::*;

#[kernel]
fn k(out: &mut [f32]) {
    let v: Vec<f32> = out.iter().copied().collect();
    out[0] = v[0];
}

fn main() {}
