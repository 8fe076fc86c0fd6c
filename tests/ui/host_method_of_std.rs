use warpwright::prelude::*;

#[kernel]
fn k(out: &mut [u32]) {
    out.select_nth_unstable(1);
}

fn main() {}
