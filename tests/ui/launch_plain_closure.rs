use warpwright::prelude::*;

#[kernel]
fn apply(x: &mut [f32], f: impl Fn(f32) -> f32) {
    x[0] = f(x[0]);
}

fn main() {
    let (device, grid) = (Device::simulator(), Grid::covering(1));
    let mut x = device.zeros::<f32>([1]).unwrap();
    let _ = apply::launch(&device, grid, &mut x, |x: f32| x);
}
