use warpwright::prelude::*;

#[kernel]
fn k(out: &mut [f32]) {
    out[0] = dbg!(1.0);
}

fn main() {}
