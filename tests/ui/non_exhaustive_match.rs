use warpwright::prelude::*;

#[kernel]
fn k(n: u32, out: &mut [f32]) {
    out[0] = match n {
        0 => 1.0,
    };
}

fn main() {}
