use warpwright::prelude::*;

#[kernel(address_type = "u16")]
fn k(out: &mut [f32]) {
    out[0] = 1.0;
}

fn main() {}
