use warpwright::prelude::*;

#[device]
#[derive(Clone, Copy)]
enum Side {
    Left,
}

fn main() {
    let _ = Device::simulator().upload(&[Side::Left], [1]);
}
