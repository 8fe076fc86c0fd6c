use warpwright::prelude::*;

#[kernel]
fn k(out: &mut [usize]) {
    for (i, even) in (0..4).map(|i| i * 2).enumerate().rev() {
        out[i] = even;
    }
}

fn main() {}
