use warpwright::prelude::*;

#[device]
#[derive(Clone, Copy)]
struct Point(f32);

impl std::ops::Add for Point {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0)
    }
}

#[kernel]
fn k(p: Point, out: &mut [f32]) {
    out[0] = (p + p).0;
}

fn main() {}
