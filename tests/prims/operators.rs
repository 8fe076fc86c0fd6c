//! The built-in operators, against `f64`.

use crate::common::views::Sample;
use crate::common::*;
use crate::{assert_close, lines, values};
use fastrand::Rng;
use warpwright::prelude::*;

fn all<T: Element, O: op::Operator<T>>(elements: &[T], op: O) -> O::Output {
    values(prims::reduce(&upload(&device(), elements), op, ..))[0]
}

#[test]
fn statistics_and_norms() {
    let (device, mut rng) = (device(), Rng::with_seed(23));
    for (shape, axis) in [([300, 7], 1), ([2, 20_001], 1), ([700, 6], 0)] {
        let x = Sample::contiguous(&device, &mut rng, &shape, |rng| rng.f32() * 8.0 - 3.0);
        let spreads = (op::Mean, op::Variance { ddof: 1 }, op::Std { ddof: 0 }, op::LogSumExp);
        let norms = (op::L1Norm, op::L2Norm, op::LpNorm::new(3.0).unwrap(), op::SumSquares);
        let found = values(prims::reduce(&x.tensor, (spreads, norms, op::MaxAbs), axis as isize));
        for (line, (a, b, c)) in lines(&shape, &[axis]).iter().zip(found) {
            let sum =
                |term: &dyn Fn(f64) -> f64| line.iter().map(|&at| term(x.values[at].into())).sum::<f64>();
            let (count, largest) =
                (line.len() as f64, line.iter().map(|&at| x.values[at].abs()).fold(0.0, f32::max));
            let mean = sum(&|x| x) / count;
            let squares = sum(&|x| (x - mean).powi(2));
            let expected = [
                mean,
                squares / (count - 1.0),
                (squares / count).sqrt(),
                sum(&f64::exp).ln(),
                sum(&f64::abs),
                sum(&|x| x * x).sqrt(),
                sum(&|x| x.abs().powi(3)).cbrt(),
                sum(&|x| x * x),
                largest.into(),
            ];
            for (i, (found, expected)) in
                [a.0, a.1, a.2, a.3, b.0, b.1, b.2, b.3, c].into_iter().zip(expected).enumerate()
            {
                assert_close(found.into(), expected, 1e-6 * expected.abs().max(1.0), (shape, i));
            }
        }
    }
    assert_error(op::LpNorm::new(0.0), &["positive"]);
}

#[test]
fn nothing_cancels_or_overflows() {
    let offset = Vec::from_iter((0..4096).map(|i| 1e6 + (i % 2) as f32));
    assert_eq!(all(&offset, op::Variance { ddof: 0 }), 0.25);
    assert_eq!(all(&[3e38f32; 7], op::Variance { ddof: 0 }), 0.0);
    for scale in [2f32.powi(120), 2f32.powi(-140)] {
        assert_eq!(all(&[5.0 * scale, -12.0 * scale], op::L2Norm), 13.0 * scale);
    }
    assert_close(
        all(&[3e30f32, 3e30], op::LpNorm::new(200.0).unwrap()).into(),
        3e30 * 2f64.powf(0.005),
        3e24,
        "Lp",
    );
    assert_close(
        all(&[1e-30f32; 3], op::LpNorm::new(0.01).unwrap()).into(),
        1e-30 * 3f64.powi(100),
        1e14,
        "a small p",
    );
    assert_eq!(all(&[3e300, 4e300], op::L2Norm), 3e300f64.hypot(4e300));
    assert_eq!(all(&[f32::INFINITY, 1.0], (op::L2Norm, op::LogSumExp)), (f32::INFINITY, f32::INFINITY));
    assert_eq!(all(&[f32::NEG_INFINITY; 2], op::LogSumExp), f32::NEG_INFINITY);
    let (norm, sum) = all(&[f32::NAN, 1.0], (op::L2Norm, op::LogSumExp));
    assert!(norm.is_nan() && sum.is_nan() && all(&[1.0f32], op::Variance { ddof: 1 }).is_nan());
}

#[test]
fn truth_counts_and_integers() {
    let tests = (op::All, op::Any, op::CountNonzero);
    assert_eq!(
        (all(&[0.0, f32::NAN, -0.0, 2.0, 0.0], tests), all(&[true; 99], tests)),
        ((false, true, 2), (true, true, 99))
    );
    assert_eq!(all::<u8, _>(&[], tests), (true, false, 0));
    assert_eq!(
        all(&[200u8, 101], (op::WrappingSum, op::Mean, op::MinWithIndex, op::MaxWithIndex)),
        (45, 150.5f32, (101, 1), (200, 0))
    );
    assert_eq!(all(&[i32::MIN, 5], (op::MaxAbs, op::L1Norm)), (i32::MAX, 2_147_483_653.0f64));
}

#[test]
fn nan_is_skipped_on_request() {
    let skipping = (
        op::SkipNan(op::Sum),
        op::SkipNan(op::Mean),
        op::SkipNan((op::Max, op::ArgMin)),
        op::SkipNan(op::Variance { ddof: 0 }),
    );
    assert_eq!(all(&[f32::NAN, 5.0, f32::NAN, 1.0], skipping), (6.0, 3.0, (5.0, 3), 4.0));
    let device = device();
    let missing = prims::reduce(&upload(&device, &[f32::NAN; 4]), skipping, 0).unwrap();
    assert_error(missing.to_vec(), &["are NaN", "no position"]);
    let late = upload(&device, &[f32::NAN, 2.0]);
    assert_eq!(values(prims::scan(&late, op::SkipNan(op::ArgMax), 0)), [-1, 1]);
    let without_positions = (skipping.0, skipping.1, skipping.3);
    assert_eq!(format!("{:?}", all(&[f32::NAN; 4], without_positions)), "(0.0, NaN, NaN)");
    assert_eq!(format!("{:?}", all(&[f32::NAN; 4], op::SkipNan((op::Max, op::Sum)))), "(NaN, 0.0)");
}
