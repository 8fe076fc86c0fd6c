use warpwright::prelude::*;

trait Neg {
    fn neg(self) -> i64;
}

#[device]
struct Length(i64);

#[device]
impl Neg for Length {
    fn neg(self) -> i64 {
        1
    }
}

impl std::ops::Neg for Length {
    type Output = i64;

    fn neg(self) -> i64 {
        2
    }
}

fn main() {}
