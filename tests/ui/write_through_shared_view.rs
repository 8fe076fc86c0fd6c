use warpwright::prelude::*;

#[kernel]
fn k(x: &LinearView<f32>) {
    x[0] = 1.0;
}

fn main() {}
