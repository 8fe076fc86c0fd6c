use warpwright::prelude::*;

#[kernel]
fn k(out: *mut f32) {
    unsafe { *out = 1.0 }
}

fn main() {}
