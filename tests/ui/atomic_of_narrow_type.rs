use warpwright::prelude::*;

#[kernel]
fn k(x: &[Atomic<u8>]) {
    x[0].load(std::sync::atomic::Ordering::Relaxed);
}

fn main() {}
