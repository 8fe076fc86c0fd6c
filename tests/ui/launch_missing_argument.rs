use warpwright::prelude::*;

#[kernel]
fn copy(x: &[f32], y: &mut [f32], scale: f32) {
    y[ABSOLUTE_POS] = x[ABSOLUTE_POS] * scale;
}

fn main() {
    let (device, grid) = (Device::simulator(), Grid::covering(1));
    let mut x = device.zeros::<f32>([1]).unwrap();
    let y = device.zeros([1]).unwrap();
    let _ = copy::launch(&device, grid, &y, &mut x);
}
