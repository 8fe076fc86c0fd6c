//! Results at the ends of a type's range: nothing overflows or underflows unless the true result does.

use crate::common::*;
use crate::{assert_close, assert_same, lines, values};
use fastrand::Rng;
use warpwright::prelude::*;

/// The mean, standard deviation and L2 norm of `line`.
fn statistics(line: &[f64]) -> [f64; 3] {
    let count = line.len() as f64;
    let mean = line.iter().sum::<f64>() / count;
    let squares_around = |middle: f64| line.iter().map(|x| (x - middle).powi(2)).sum::<f64>();
    [mean, (squares_around(mean) / count).sqrt(), squares_around(0.0).sqrt()]
}

/// Values up to 2 in size, most of them positive, which every float type holds exactly at any scale in these tests.
fn small_values(len: usize) -> Vec<f64> {
    let mut rng = Rng::with_seed(60);
    Vec::from_iter((0..len).map(|_| f64::from(rng.i8(-60..=127)) / 64.0))
}

/// Checks a mean, a deviation and a norm of `line` times `scale`. The reference works on the unscaled values.
#[track_caller]
fn assert_statistics<T: Float>((mean, deviation, norm): (T, T, T), line: &[f64], scale: f64) {
    let least = T::from_bits(T::Bits::ONE).to_f64();
    for (found, expected) in [mean, deviation, norm].into_iter().zip(statistics(line)) {
        let tolerance = 8.0 * T::EPSILON.to_f64() * expected.abs().max(1.0) * scale + least;
        assert_close(found.to_f64(), T::cast_from(expected * scale).to_f64(), tolerance, (line.len(), scale));
    }
}

const STATISTICS: (op::Mean, op::Std, op::L2Norm) = (op::Mean, op::Std { ddof: 0 }, op::L2Norm);

fn scaled<T: Float>(device: &Device, values: &[f64], scale: f64, shape: &[usize]) -> DeviceTensor<T> {
    device.upload(&Vec::from_iter(values.iter().map(|x| T::cast_from(x * scale))), shape).unwrap()
}

#[test]
fn reductions_and_normalisations_hold_at_any_scale() {
    fn check<T: Float + prims::Number<Real = T>>(scales: [f64; 3], shape: [usize; 2], axis: usize) {
        let (device, along) = (device(), axis as isize);
        let unscaled = small_values(shape[0] * shape[1]);
        for scale in scales {
            let x = scaled::<T>(&device, &unscaled, scale, &shape);
            let results = values(prims::reduce(&x, STATISTICS, along));
            let layer = values(prims::layer_norm(&x, along, T::ONE, T::ZERO, 0.0));
            let rms = values(prims::rms_norm(&x, along, T::ONE, 0.0));
            for (places, found) in lines(&shape, &[axis]).into_iter().zip(results) {
                let line = Vec::from_iter(places.iter().map(|&at| unscaled[at]));
                assert_statistics(found, &line, scale);
                let [mean, deviation, norm] = statistics(&line);
                let tolerance = 16.0 * T::EPSILON.to_f64();
                for at in places {
                    assert_close(layer[at].to_f64(), (unscaled[at] - mean) / deviation, tolerance, scale);
                    let expected = unscaled[at] * (line.len() as f64).sqrt() / norm;
                    assert_close(rms[at].to_f64(), expected, tolerance, scale);
                }
            }
        }
    }
    let powers = |exponents: [f64; 3]| exponents.map(f64::exp2);
    check::<f32>(powers([127.0, -80.0, -140.0]), [2, 9001], 1);
    check::<f32>(powers([127.0, 64.0, -140.0]), [300, 6], 0);
    check::<bf16>(powers([127.0, 64.0, -120.0]), [3, 100], 1);
    check::<f64>(powers([1023.0, -600.0, -1060.0]), [3, 100], 1);
}

#[test]
fn scans_windows_segments_and_scatters_hold_at_any_scale() {
    let device = device();
    let unscaled = small_values(300);
    let all = prims::arange(&device, 0, 300, 1).unwrap();
    let offsets = upload(&device, &[0, 7, 300]);
    for scale in [2f64.powi(127), 2f64.powi(-100)] {
        let x = scaled::<f32>(&device, &unscaled, scale, &[300]);
        for (last, found) in values(prims::scan(&x, STATISTICS, 0)).into_iter().enumerate() {
            assert_statistics(found, &unscaled[..=last], scale);
        }
        let windows = [prims::Window { axis: 0, size: 5, step: 1 }];
        for (found, line) in
            values(prims::reduce_windows(&x, STATISTICS, windows)).into_iter().zip(unscaled.windows(5))
        {
            assert_statistics(found, line, scale);
        }
        let bags = values(prims::embedding_bag(&x, &all, STATISTICS, prims::Offsets(&offsets)));
        assert_statistics(bags[0], &unscaled[..7], scale);
        assert_statistics(bags[1], &unscaled[7..], scale);

        let (base, updates) = (x.slice(0, ..1).unwrap(), x.slice(0, 1..).unwrap());
        let indices = device.zeros::<u8>([299]).unwrap();
        let scattered = (
            values(prims::scatter_reduce(&base, 0, &indices, &updates, STATISTICS.0))[0],
            values(prims::scatter_reduce(&base, 0, &indices, &updates, STATISTICS.1))[0],
            values(prims::scatter_reduce(&base, 0, &indices, &updates, STATISTICS.2))[0],
        );
        assert_statistics(scattered, &unscaled, scale);
    }
}

#[test]
fn extreme_and_mixed_sizes() {
    let device = device();
    let line = |elements: &[f32]| upload(&device, elements);
    let layer = |elements: &[f32], epsilon| values(prims::layer_norm(&line(elements), 0, 1.0, 0.0, epsilon));
    assert_eq!(layer(&[-2e19, 2e19], 1e-5), [-1.0, 1.0]);
    assert_eq!(layer(&[3e38, 3e38], 1e-60), [0.0, 0.0]);
    assert_close(layer(&[-1e-30, 1e-30], 1e-4)[1].into(), 1e-28, 1e-34, "epsilon outweighs the variance");

    let mean = |elements: &[f32]| values(prims::reduce(&line(elements), op::Mean, 0))[0];
    assert_eq!([mean(&[3e38, 3e38]), mean(&[f32::MAX; 999])], [3e38, f32::MAX]);
    assert_eq!(mean(&[f32::NEG_INFINITY, 3e38, 3e38, 3e38]), f32::NEG_INFINITY);
    assert!(mean(&[f32::NEG_INFINITY, f32::INFINITY]).is_nan());

    let variance = |elements: &[f32]| values(prims::reduce(&line(elements), op::Variance { ddof: 0 }, 0))[0];
    assert_eq!([variance(&[-1.5e19, 1.5e19]), variance(&[-2e19, 2e19])], [1.5e19 * 1.5e19, f32::INFINITY]);
    let running = values(prims::scan(&line(&[-1e-30, 1e-30, 3e38]), op::Std { ddof: 0 }, 0));
    assert_eq!(running[1], 1e-30);
    assert_close(running[2].into(), 1e38 * 2f64.sqrt(), 1e32, "a deviation of tiny and huge values");

    let norm =
        |elements: &[f32], p| values(prims::reduce(&line(elements), op::LpNorm::new(p).unwrap(), 0))[0];
    assert_eq!([norm(&[1e-44, 0.0], 200.0), norm(&[0.0, 0.0], 1e300)], [1e-44, 0.0]);
    let expected = (1e-30f64.powf(0.01) + 1e20f64.powf(0.01)).powi(100);
    assert_close(norm(&[1e-30, 1e20], 0.01).into(), expected, 1e-4 * expected, "a ratio that underflows");
}

#[test]
fn logarithms_of_sums_keep_small_terms() {
    let device = device();
    for (len, largest) in [(2, 0), (37, 20), (9001, 5000)] {
        let line = Vec::from_iter((0..len).map(|i| if i == largest { 0.0f32 } else { -27.0 }));
        let x = upload(&device, &line);
        let expected = ((len - 1) as f64 * (-27f64).exp()).ln_1p();
        for found in [
            -values(prims::log_softmax(&x, 0))[largest],
            values(prims::reduce(&x, op::LogSumExp, 0))[0],
            values(prims::scan(&x, op::LogSumExp, 0))[len - 1],
        ] {
            assert_close(found.into(), expected, 2e-6 * expected, len);
        }
    }
    let (low, nan) = (f32::NEG_INFINITY, f32::NAN);
    let x = device.upload(&[0.0, -17.0, low, 3.0, low, low, -low, 1.0, 1.0, nan], [5, 2]).unwrap();
    let found = values(prims::log_softmax(&x, 1));
    assert_close(found[0].into(), -(-17f64).exp().ln_1p(), 2e-14, "the largest of two");
    assert_same(&found[1..], &[-17.0, low, 0.0, nan, nan, nan, nan, nan, nan], "log_softmax");
}

#[test]
fn zeros_keep_their_sign_as_in_numpy() {
    let device = device();
    for len in [1, 37, 9001] {
        let (x, negative) = (prims::full(&device, [len], -0.0f32).unwrap(), vec![-0.0; len]);
        assert_same(&values(prims::scan(&x, op::Sum, 0)), &negative, "a running sum");
        let exclusive = values(prims::scan_with(&x, op::Sum, prims::Scan::along(0).exclusive()));
        assert_same(&exclusive, &[&[0.0], &negative[1..]].concat(), "an exclusive sum");
        let indices = device.zeros::<u8>([len]).unwrap();
        assert_same(&values(prims::scatter_add(&x, 0, &indices, &x)), &negative, "a scatter");
        assert_same(&values(prims::reduce(&x, (op::Sum, op::Mean), 0)), &[(0.0, 0.0)], "a reduction");
    }
    let nothing = device.zeros::<f32>([0]).unwrap();
    assert_same(&values(prims::reduce(&nothing, op::Sum, 0)), &[0.0], "an empty sum");
}

#[test]
fn sequences_have_the_right_count_and_do_not_overflow() {
    fn range<T: Numeric>(start: T, end: T, step: T) -> Vec<T> {
        values(prims::arange(&device(), start, end, step).unwrap().eval())
    }
    let counts = [
        range(0f32, 1.0, 0.01).len(),
        range(0f32, -1.0, -0.01).len(),
        range(1.0, 1.3, 0.1).len(),
        range(f16::ZERO, f16::ONE, f16::from_f32(0.1)).len(),
        range(bf16::ZERO, bf16::from_f32(1000.0), bf16::ONE).len(),
        range(0f32, 1.001, 0.01).len(),
    ];
    assert_eq!(counts, [100, 100, 3, 10, 1000, 101]);
    assert_eq!(range(f64::MIN, f64::MAX, f64::MAX), [f64::MIN, 0.0]);
    assert_eq!([range(0.0, 1e-300, 1e300), range(0.0, 1.0, f64::INFINITY)], [[0.0]; 2]);
    assert_eq!(range(i128::MAX, i128::MIN, i128::MIN), [i128::MAX, -1]);
    assert_eq!(range(1, u128::MAX, 1 << 127), [1, (1 << 127) + 1]);

    let device = device();
    assert_eq!(values(prims::linspace(&device, f64::MIN, f64::MAX, 3).eval()), [f64::MIN, 0.0, f64::MAX]);
    let least = f64::from_bits(1);
    assert_eq!(values(prims::linspace(&device, 0.0, 2.0 * least, 9).eval())[4], least);
    let geometric = prims::geomspace(&device, f64::MAX, f64::MAX, 3).unwrap();
    assert_eq!(values(geometric.eval()), [f64::MAX; 3]);
}

#[test]
fn histograms_of_narrow_floats_have_edges_in_f64() {
    fn check<T: Float + prims::Number>() {
        let elements = Vec::from_iter((-5..2100).map(|i| T::cast_from(f64::from(i) * 0.49)));
        let mut expected = vec![0; 1000];
        for x in elements.iter().map(|x| x.to_f64()).filter(|x| (0.0..=1000.0).contains(x)) {
            expected[(x as usize).min(999)] += 1;
        }
        assert!(values(prims::histogram(&upload(&device(), &elements), 1000, 0.0..=1000.0)) == expected);
    }
    check::<bf16>();
    check::<f16>();
    check::<f32>();
    let x = upload(&device(), &[f16::INFINITY, f16::MAX, f16::ONE]);
    assert_eq!(values(prims::histogram(&x, 2, 0.0..=1e5)), [1, 1]);
    assert_eq!(values(prims::histogram(&x, 3, 1.0..=1.0)), [0, 1, 0]);
}
