use warpwright::prelude::*;

#[kernel]
fn k(out: &mut [f32]) {
    let _future = async { 1.0 };
    out[0] = 1.0;
}

fn main() {}
