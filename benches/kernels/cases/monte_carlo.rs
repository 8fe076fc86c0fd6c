//! The payoff of an option on a price's average, along one random path for each thread.

use super::prelude::*;
use crate::vector::{Generator, hash};
use std::f32::consts::TAU;

#[device]
fn payoff(path: usize, steps: u32, drift: f32, volatility: f32) -> f32 {
    let mut generator = Generator { state: hash(path as u32) };
    let mut price = 1.0f32;
    let mut sum = 0.0;
    for _ in 0..steps {
        let radius = (-2.0 * generator.uniform().ln()).sqrt();
        let normal = radius * (TAU * generator.uniform()).cos();
        price *= (drift + volatility * normal).exp();
        sum += price;
    }
    (sum / steps as f32 - 1.0).max(0.0)
}

#[kernel]
fn monte_carlo(steps: u32, drift: f32, volatility: f32, payoffs: &mut [f32]) {
    if let Some(result) = payoffs.get_mut(ABSOLUTE_POS) {
        *result = payoff(ABSOLUTE_POS, steps, drift, volatility);
    }
}

pub fn run(bench: &Bench) -> Result<Outcome> {
    let paths = bench.size(1 << 20, 300);
    let steps: u32 = bench.size(128, 8);
    let drift = 0.0002f32;
    let volatility = 0.02f32;
    bench.run(Problem {
        shape: Shape::covering(paths, 256),
        output_len: paths,
        ours: ours!(monte_carlo(steps, drift, volatility)),
        cuda: Cuda::new(
            include_str!("monte_carlo.cu"),
            &[steps.into(), drift.to_bits().into(), volatility.to_bits().into(), paths as u64],
        ),
        expected: &|path| payoff(path, steps, drift, volatility),
    })
}
