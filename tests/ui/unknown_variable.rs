use warpwright::prelude::*;

#[kernel]
fn k(out: &mut [f32]) {
    out[0] = missing;
}

fn main() {}
