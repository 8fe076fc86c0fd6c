use warpwright::prelude::*;

#[device]
trait Cycle {
    fn cycle(&self) -> usize;
}

#[device]
impl Cycle for std::ops::Range<usize> {
    fn cycle(&self) -> usize {
        99
    }
}

#[device]
fn three() {
    let _ = (0..3usize).cycle();
}

fn main() {}
