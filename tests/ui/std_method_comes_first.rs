use warpwright::prelude::*;

#[device]
trait Count {
    fn count(&self) -> usize;
}

#[device]
impl Count for std::ops::Range<usize> {
    fn count(&self) -> usize {
        99
    }
}

#[device]
fn three() -> usize {
    (0..3usize).count()
}

fn main() {}
