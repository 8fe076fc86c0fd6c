use warpwright::prelude::*;

#[device]
struct Other {
    x: f32,
}

#[allow(non_snake_case)]
fn Point(x: f32) -> Other {
    Other { x: -x }
}

#[kernel]
fn k(out: &mut [f32]) {
    out[0] = Point(1.0).x;
}

fn main() {}
