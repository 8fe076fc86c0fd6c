use warpwright::prelude::*;

#[kernel]
fn k(out: &mut [f32]) {
    out[0] = std::process::id() as f32;
}

fn main() {}
