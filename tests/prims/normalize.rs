use crate::common::views::Sample;
use crate::common::*;
use crate::{
    Append, LINE_PLANS, LINES, appended, assert_close, assert_same, lines, random_shape, rounds, values,
};
use fastrand::Rng;
use warpwright::prelude::*;

fn check(x: &Sample<u32>, axes: &[usize]) {
    let signed = Vec::from_iter(axes.iter().map(|&axis| axis as isize));
    let found =
        values(prims::normalize(&x.tensor, Append, &signed, device_fn!(|x: u32, line: u64| x ^ line as u32)));
    for line in lines(x.tensor.shape(), axes) {
        let total = *appended(&Vec::from_iter(line.iter().map(|&at| x.values[at]))).last().unwrap();
        assert!(
            line.iter().all(|&at| found[at] == x.values[at] ^ total as u32),
            "{:?} along {axes:?}",
            x.tensor
        );
    }
}

#[test]
fn every_plan_is_right() {
    let (device, mut rng) = (device(), Rng::with_seed(24));
    events::assert_reaches(&[&LINE_PLANS[..], &["map"]].concat(), || {
        for (shape, axis) in
            LINES.into_iter().chain([(&[if device.is_simulator() { 9000 } else { 90_000 }, 32][..], 0)])
        {
            check(&Sample::contiguous(&device, &mut rng, shape, |rng| rng.u32(..)), &[axis]);
        }
    });
}

#[test]
fn any_axes_of_any_view() {
    let (device, mut rng) = (device(), Rng::with_seed(25));
    for _ in 0..rounds(&device, 10) {
        let shape = random_shape(&mut rng, 0);
        let axes = Vec::from_iter((0..shape.len()).filter(|_| rng.bool()));
        check(&Sample::new(&device, &mut rng, &shape, |rng| rng.u32(..)), &axes);
    }
}

#[test]
fn layers_match_their_formulas() {
    fn check<T: Float + prims::Number<Real = T>>(shape: [usize; 2], axis: usize) {
        let (device, mut rng, along) = (device(), Rng::with_seed(26), axis as isize);
        let x = Sample::new(&device, &mut rng, &shape, |rng| T::cast_from(rng.f32() * 9.0 + 20.0));
        let weight = Sample::contiguous(&device, &mut rng, &[shape[1]], |rng| T::cast_from(rng.f32()));
        let found = [
            prims::softmax(&x.tensor, along),
            prims::log_softmax(&x.tensor, along),
            prims::layer_norm(&x.tensor, along, &weight.tensor, T::ONE, 0.25),
            prims::rms_norm(&x.tensor, along, &weight.tensor, 0.25),
        ]
        .map(values);
        for line in lines(&shape, &[axis]) {
            let mean = |term: &dyn Fn(f64) -> f64| {
                line.iter().map(|&at| term(x.values[at].to_f64())).sum::<f64>() / line.len() as f64
            };
            let (exponentials, middle, squares) =
                (mean(&f64::exp) * line.len() as f64, mean(&|x| x), mean(&|x| x * x));
            for at in line {
                let (x, weight) = (x.values[at].to_f64(), weight.values[at % shape[1]].to_f64());
                let standard = (x - middle) / (squares - middle * middle + 0.25).sqrt();
                let expected = [
                    x.exp() / exponentials,
                    x - exponentials.ln(),
                    standard * weight + 1.0,
                    x / (squares + 0.25).sqrt() * weight,
                ];
                for (i, (found, expected)) in found.iter().zip(expected).enumerate() {
                    let slack = 4e-6 * if i == 0 { expected } else { 1.0 };
                    assert_close(
                        found[at].to_f64(),
                        expected,
                        slack + T::EPSILON.to_f64() * expected.abs(),
                        (shape, i),
                    );
                }
            }
        }
    }
    check::<f32>([2, 9001], 1);
    check::<f32>([300, 12], 0);
    check::<bf16>([5, 1000], 1);
}

#[test]
fn weights_that_run_across_a_line_too_long_for_one_pass() {
    let (device, side) = (device(), if device().is_simulator() { 256 } else { 2048 });
    let weight =
        prims::generate(&device, [side, side, 2], device_fn!(|i: usize| (i % 251) as f32)).eval().unwrap();
    let (x, weight) =
        (prims::full(&device, [side, side, 2], -2.0f32).unwrap(), weight.permute([1, 0, 2]).unwrap());
    assert!(
        values(prims::rms_norm(&x.permute([1, 0, 2]).unwrap(), .., &weight, 0.0))
            == values(weight.neg().eval())
    );
}

#[test]
fn softmax_of_infinities() {
    let (low, nan) = (f32::NEG_INFINITY, f32::NAN);
    let x = device().upload(&[low, 3.0, 3.0, low, low, low, 1.0, -low, 1.0], [3, 3]).unwrap();
    assert_same(&values(prims::softmax(&x, 1)), &[0.0, 0.5, 0.5, nan, nan, nan, nan, nan, nan], "softmax");
    assert_error(prims::rms_norm(&x, 1, &upload(x.device(), &[1.0, 2.0]), 0.0), &["[2]", "[3, 3]"]);
    assert_eq!(values(prims::softmax(&x.slice(1, ..0).unwrap(), 1)), []);
}
