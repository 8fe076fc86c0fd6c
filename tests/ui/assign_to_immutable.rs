use warpwright::prelude::*;

#[kernel]
fn k(out: &mut [f32]) {
    let x = 1.0;
    out[0] = x;
    x = 2.0;
    out[1] = x;
}

fn main() {}
