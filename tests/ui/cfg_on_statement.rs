use warpwright::prelude::*;

#[kernel]
fn k(out: &mut [f32]) {
    #[cfg(unix)]
    out.fill(1.0);
}

fn main() {}
