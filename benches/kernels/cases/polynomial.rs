//! A long f64 polynomial by Horner's rule.

use super::prelude::*;

#[device]
fn evaluate(coefficients: &[f64], x: &[f64], y: &mut [f64]) {
    if let Some(&x) = x.get(ABSOLUTE_POS) {
        y[ABSOLUTE_POS] = coefficients.iter().rev().fold(0.0, |sum, &coefficient| sum * x + coefficient);
    }
}

#[kernel]
fn polynomial(coefficients: &[f64], x: &[f64], y: &mut [f64]) {
    evaluate(coefficients, x, y);
}

#[kernel(fma)]
fn polynomial_fma(coefficients: &[f64], x: &[f64], y: &mut [f64]) {
    evaluate(coefficients, x, y);
}

pub fn run(bench: &Bench) -> Result<Outcome> {
    compare(bench, false)
}

pub fn run_fma(bench: &Bench) -> Result<Outcome> {
    compare(bench, true)
}

fn compare(bench: &Bench, fma: bool) -> Result<Outcome> {
    let [terms, len] = bench.size([256, 1 << 23], [9, 300]);
    let mut rng = random::seeded();
    let coefficients = random::values(&mut rng, terms, |rng| rng.f64() - 0.5);
    let x = random::values(&mut rng, len, |rng| rng.f64());
    let device_coefficients = bench.upload(&coefficients)?;
    let device_x = bench.upload(&x)?;
    let ours = if fma {
        ours!(polynomial_fma(&device_coefficients, &device_x))
    } else {
        ours!(polynomial(&device_coefficients, &device_x))
    };
    bench.run(Problem {
        shape: Shape::covering(len, 256),
        output_len: len,
        ours,
        cuda: Cuda::new(
            include_str!("polynomial.cu"),
            &[device_coefficients.address(), terms as u64, device_x.address(), len as u64],
        )
        .with_fma(fma),
        expected: &|at| {
            (0..).zip(&coefficients).map(|(power, factor)| factor * x[at].powi(power)).sum::<f64>()
        },
    })
}
