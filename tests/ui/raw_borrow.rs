use warpwright::prelude::*;

#[kernel]
fn k(out: &mut [f32]) {
    let _ = &raw const out[0];
}

fn main() {}
