//! A matrix of 4-bit weights times a vector, with a warp for each row.

use super::prelude::*;

/// The words of eight weights that share a scale.
const GROUP: usize = 16;

#[kernel]
fn gemv_4bit(weights: &[u32], scales: &[f32], x: &[f32], y: &mut [f32]) {
    let row = ABSOLUTE_POS / WARP_SIZE;
    if row >= y.len() {
        return;
    }
    let words = x.len() / 8;
    let mut sum = 0.0;
    for word in (LANE_POS..words).step_by(WARP_SIZE) {
        let at = row * words + word;
        let packed = weights[at];
        let mut part = 0.0;
        for (i, value) in x.load_vector::<8>(word * 8).into_iter().enumerate() {
            part += (((packed >> (4 * i)) & 15) as i32 - 8) as f32 * value;
        }
        sum += part * scales[at / GROUP];
    }
    for distance in [16, 8, 4, 2, 1] {
        sum += warp::shuffle_xor(sum, distance);
    }
    if LANE_POS == 0 {
        y[row] = sum;
    }
}

pub fn run(bench: &Bench) -> Result<Outcome> {
    let [rows, words] = bench.size([32_768, 2048], [10, 3 * GROUP]);
    let mut rng = random::seeded();
    let weights = random::values(&mut rng, rows * words, |rng| rng.u32(..));
    let scales = random::values(&mut rng, weights.len() / GROUP, |rng| rng.f32() / 8.0);
    let x = random::values(&mut rng, words * 8, random::signed);
    let device_weights = bench.upload(&weights)?;
    let device_scales = bench.upload(&scales)?;
    let device_x = bench.upload(&x)?;
    bench.run(Problem {
        shape: Shape::covering(rows * WARP_SIZE, 256),
        output_len: rows,
        ours: ours!(gemv_4bit(&device_weights, &device_scales, &device_x)),
        cuda: Cuda::new(
            include_str!("gemv_4bit.cu"),
            &[
                device_weights.address(),
                device_scales.address(),
                device_x.address(),
                rows as u64,
                words as u64,
            ],
        ),
        expected: &|row| {
            let terms = x.iter().enumerate().map(|(column, &value)| {
                let at = row * words + column / 8;
                let weight = f64::from((weights[at] >> (column % 8 * 4)) % 16) - 8.0;
                weight * f64::from(scales[at / GROUP]) * f64::from(value)
            });
            terms.sum::<f64>() as f32
        },
    })
}
