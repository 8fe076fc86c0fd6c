use warpwright::prelude::*;

#[kernel]
fn k(out: &mut [f32]) {
    #[unroll(all)]
    for x in out {
        *x = 1.0;
    }
}

fn main() {}
