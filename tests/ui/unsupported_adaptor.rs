use warpwright::prelude::*;

#[kernel]
fn k(out: &mut [f32]) {
    for i in (0..4).filter(|i| i % 2 == 0) {
        out[i] = 1.0;
    }
}

fn main() {}
