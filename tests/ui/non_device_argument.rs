use warpwright::prelude::*;

#[kernel]
fn k(_when: std::time::Instant, out: &mut [f32]) {
    out[0] = 1.0;
}

fn main() {}
