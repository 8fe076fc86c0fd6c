//! Resizes an image by bilinear interpolation, with clamped borders.

use super::prelude::*;

#[device]
#[derive(Clone, Copy)]
struct Size {
    width: usize,
    height: usize,
}

/// The two pixels of an axis of `from` that surround pixel `at` of `to`, and the weight of the second.
#[device]
fn neighbours(at: usize, from: usize, to: usize) -> (usize, usize, f32) {
    let centre = (at as f32 + 0.5) * (from as f32 / to as f32) - 0.5;
    let below = centre.floor();
    let clamped = |pixel: i32| pixel.clamp(0, from as i32 - 1) as usize;
    (clamped(below as i32), clamped(below as i32 + 1), centre - below)
}

#[kernel]
fn resize(image: &[u8], from: Size, to: Size, resized: &mut [f32]) {
    let (x, y) = (ABSOLUTE_POS_X, ABSOLUTE_POS_Y);
    if x >= to.width || y >= to.height {
        return;
    }
    let (left, right, across) = neighbours(x, from.width, to.width);
    let (top, bottom, down) = neighbours(y, from.height, to.height);
    let pixel = |x: usize, y: usize| image[y * from.width + x] as f32;
    let blend = |a: f32, b: f32, weight: f32| a + (b - a) * weight;
    let upper = blend(pixel(left, top), pixel(right, top), across);
    let lower = blend(pixel(left, bottom), pixel(right, bottom), across);
    resized[y * to.width + x] = blend(upper, lower, down);
}

pub fn run(bench: &Bench) -> Result<Outcome> {
    let [from, to] = bench
        .size([[7680, 4320], [10_000, 6000]], [[23, 14], [37, 11]])
        .map(|[width, height]| Size { width, height });
    let image = random::values(&mut random::seeded(), from.width * from.height, |rng| rng.u8(..));
    let device_image = bench.upload(&image)?;
    let threads = [32, 8, 1];
    bench.run(Problem {
        shape: Shape { blocks: [to.width.div_ceil(threads[0]), to.height.div_ceil(threads[1]), 1], threads },
        output_len: to.width * to.height,
        ours: ours!(resize(&device_image, from, to)),
        cuda: Cuda::new(
            include_str!("resize.cu"),
            &[
                device_image.address(),
                from.width as u64,
                from.height as u64,
                to.width as u64,
                to.height as u64,
            ],
        ),
        expected: &|at| {
            // The weights are the kernel's, since f32 places a pixel of a large image only roughly.
            let weighted = |(first, second, weight): (usize, usize, f32)| {
                [(first, 1.0 - f64::from(weight)), (second, f64::from(weight))]
            };
            let columns = weighted(neighbours(at % to.width, from.width, to.width));
            let rows = weighted(neighbours(at / to.width, from.height, to.height));
            let row = |y: usize| columns.map(|(x, weight)| weight * f64::from(image[y * from.width + x]));
            rows.iter().map(|&(y, weight)| weight * row(y).iter().sum::<f64>()).sum::<f64>() as f32
        },
    })
}
