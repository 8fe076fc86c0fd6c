use warpwright::prelude::*;

#[kernel]
fn k(out: &mut [f32]) {
    let v = vec![1.0];
    let b: Box<f32> = Box::new(v[0]);
    out[0] = *b + "text".len() as f32;
}

fn main() {
    let device = Device::simulator();
    let _ = k::launch(&device, Grid::covering(1), &mut device.zeros::<f32>([1]).unwrap());
}
