use warpwright::prelude::*;

#[kernel]
fn k(width: usize, out: &mut [f32]) {
    println!("{:width$}", out[0]);
}

fn main() {}
