use warpwright::prelude::*;

macro_rules! matches {
    ($value:expr, $pattern:pat) => {
        !std::matches!($value, $pattern)
    };
}

#[device]
fn is_one(x: i64) -> bool {
    matches!(x, 1)
}

fn main() {}
