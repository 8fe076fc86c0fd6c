use warpwright::prelude::*;

fn main() {
    let _ = device_fn!(f32::exp);
}
