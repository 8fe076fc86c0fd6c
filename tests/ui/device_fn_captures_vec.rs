use warpwright::prelude::*;

fn main() {
    let (device, grid) = (Device::simulator(), Grid::covering(1));
    let mut x = device.zeros::<f32>([1]).unwrap();
    let table = vec![1.0f32];
    let _ = prims::map(&x.view_mut(), device_fn!(|x: f32| x + table.len() as f32));
}
