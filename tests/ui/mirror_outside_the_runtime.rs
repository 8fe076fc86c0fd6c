use warpwright::prelude::*;

#[device(mirror)]
fn twice(x: &mut i64) -> (&mut i64, &mut i64) {
    (x, x)
}

fn main() {}
