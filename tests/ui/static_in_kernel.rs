use warpwright::prelude::*;

#[kernel]
fn k(out: &mut [f32]) {
    static COUNT: f32 = 1.0;
    out[0] = COUNT;
}

fn main() {}
