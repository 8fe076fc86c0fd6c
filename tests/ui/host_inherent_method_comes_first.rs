use warpwright::prelude::*;

#[device]
trait Scale {
    fn scale(&self, by: i64) -> i64;
}

#[device]
#[derive(Clone, Copy)]
struct Length(i64);

#[device]
impl Scale for Length {
    fn scale(&self, by: i64) -> i64 {
        self.0 * by
    }
}

impl Length {
    fn scale(self, by: i64) -> i64 {
        self.0 + by
    }
}

#[device]
fn doubled(x: i64) -> i64 {
    Length(x).scale(2)
}

fn main() {}
