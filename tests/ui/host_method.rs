use warpwright::prelude::*;

#[device]
struct Point(f32);

impl Point {
    fn get(&self) -> f32 {
        self.0
    }
}

#[kernel]
fn k(p: Point, out: &mut [f32]) {
    out[0] = p.get();
}

fn main() {}
