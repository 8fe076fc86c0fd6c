use warpwright::prelude::*;

#[device]
struct Offset(usize, usize);

impl std::ops::Index<Offset> for [i64; 4] {
    type Output = i64;

    fn index(&self, at: Offset) -> &i64 {
        &self[2 * at.0 + at.1]
    }
}

#[device]
fn corner(values: [i64; 4]) -> i64 {
    values[Offset(1, 1)]
}

fn main() {}
