use warpwright::prelude::*;

#[device]
pub struct Forever;

impl Iterator for Forever {
    type Item = usize;

    fn next(&mut self) -> Option<usize> {
        Some(1)
    }
}

#[kernel]
fn k(out: &mut [f32]) {
    for i in Forever {
        out[i] = 1.0;
    }
}

fn main() {}
