use warpwright::prelude::*;

struct Point {
    x: f32,
}

#[kernel]
fn k(out: &mut [f32]) {
    out[0] = Point { x: 1.0 }.x;
}

fn main() {}
