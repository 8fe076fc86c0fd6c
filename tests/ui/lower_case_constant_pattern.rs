use warpwright::prelude::*;

#[allow(non_upper_case_globals)]
const zero: u32 = 0;

#[kernel]
fn k(n: u32, out: &mut [f32]) {
    out[0] = match n {
        zero => 1.0,
        _ => 2.0,
    };
}

fn main() {}
