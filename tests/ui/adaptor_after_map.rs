use warpwright::prelude::*;

#[kernel]
fn k(out: &mut [f32]) {
    for i in (0..4).map(|i| i * 2).rev() {
        out[i] = 1.0;
    }
}

fn main() {}
