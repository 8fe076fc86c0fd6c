use warpwright::prelude::*;

#[kernel]
fn k(out: &mut [f32]) {
    #[unroll]
    if out[0] > 0.0 {
        out[0] = 1.0;
    }
}

fn main() {}
