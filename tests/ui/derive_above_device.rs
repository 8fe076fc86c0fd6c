use warpwright::prelude::*;

#[derive(PartialEq)]
#[device]
struct Point(f32);

#[kernel]
fn k(a: Point, b: Point, out: &mut [f32]) {
    out[0] = f32::from(a == b);
}

fn main() {}
