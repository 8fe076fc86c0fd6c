//! Heat spreading over a plate: a five-point stencil, with one function for the device and the host.

use warpwright::prelude::*;

const WIDTH: usize = 60;
const HEIGHT: usize = 40;

#[device]
fn next_temperature(plate: &[f32], x: usize, y: usize) -> f32 {
    let here = plate[y * WIDTH + x];
    if x == 0 || y == 0 || x == WIDTH - 1 || y == HEIGHT - 1 {
        return here;
    }
    let neighbours = [(x - 1, y), (x + 1, y), (x, y - 1), (x, y + 1)];
    let around: f32 = neighbours.iter().map(|&(x, y)| plate[y * WIDTH + x]).sum();
    here + 0.2 * (around - 4.0 * here)
}

#[kernel]
fn diffuse(before: &[f32], after: &mut [f32]) {
    let (x, y) = (ABSOLUTE_POS_X, ABSOLUTE_POS_Y);
    if x < WIDTH && y < HEIGHT {
        after[y * WIDTH + x] = next_temperature(before, x, y);
    }
}

fn main() -> warpwright::Result<()> {
    let device = Device::any()?;
    // The top edge is held at 100 degrees.
    let mut on_host: Vec<f32> = (0..WIDTH * HEIGHT).map(|i| if i < WIDTH { 100.0 } else { 0.0 }).collect();
    let mut plate = device.upload(&on_host, [HEIGHT, WIDTH])?;
    let mut next = device.zeros([HEIGHT, WIDTH])?;

    for _ in 0..50 {
        diffuse::launch(&device, Grid::covering_with([WIDTH, HEIGHT], [32, 8]), &plate, &mut next)?;
        std::mem::swap(&mut plate, &mut next);
        on_host = (0..WIDTH * HEIGHT).map(|i| next_temperature(&on_host, i % WIDTH, i / WIDTH)).collect();
    }

    // The same Rust gives the same bits.
    assert_eq!(plate.to_vec()?, on_host);
    println!("the mean temperature is {:.2} on {device}", prims::reduce(&plate, op::Mean, ..)?.to_vec()?[0]);
    Ok(())
}
