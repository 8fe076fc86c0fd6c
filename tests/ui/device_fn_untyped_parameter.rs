use warpwright::prelude::*;

fn main() {
    let _ = device_fn!(|x| x * 2.0);
}
