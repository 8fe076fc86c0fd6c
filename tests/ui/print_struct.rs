use warpwright::prelude::*;

#[device]
#[derive(Debug)]
struct Point(f32);

#[kernel]
fn k(p: Point) {
    println!("{:?}", p);
}

fn main() {}
