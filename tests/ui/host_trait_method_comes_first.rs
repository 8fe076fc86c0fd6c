use warpwright::prelude::*;

trait Quick {
    fn norm(self) -> i64;
}

#[device]
#[derive(Clone, Copy)]
struct Vector(i64);

impl Quick for Vector {
    fn norm(self) -> i64 {
        2
    }
}

#[device]
impl Vector {
    fn norm(&self) -> i64 {
        1
    }
}

#[device]
fn length(x: i64) -> i64 {
    Vector(x).norm()
}

fn main() {}
