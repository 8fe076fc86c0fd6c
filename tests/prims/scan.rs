use crate::common::views::Sample;
use crate::common::*;
use crate::{Append, LINE_PLANS, LINES, appended, lines, random_shape, rounds, values};
use fastrand::Rng;
use warpwright::prelude::*;
use warpwright::prims::Scan;

fn check(x: &Sample<u32>, axis: usize) {
    let found = prims::scan(&x.tensor, Append, axis as isize).unwrap().to_vec().unwrap();
    for line in lines(x.tensor.shape(), &[axis]) {
        let expected = appended(&Vec::from_iter(line.iter().map(|&at| x.values[at])));
        assert!(line.iter().map(|&at| found[at]).eq(expected), "{:?} along {axis}", x.tensor);
    }
}

#[test]
fn any_axis_of_any_view() {
    let (device, mut rng) = (device(), Rng::with_seed(4));
    for _ in 0..rounds(&device, 15) {
        let shape = random_shape(&mut rng, 1);
        let axis = rng.usize(..shape.len());
        check(&Sample::new(&device, &mut rng, &shape, |rng| rng.u32(..)), axis);
    }
}

#[test]
fn every_plan_is_right_in_every_form() {
    let (device, mut rng) = (device(), Rng::with_seed(16));
    events::assert_reaches(&LINE_PLANS, || {
        for (shape, axis) in LINES {
            let x = Sample::contiguous(&device, &mut rng, shape, |rng| rng.u32(..));
            check(&x, axis);
            let found = values(prims::scan_with(
                &x.tensor,
                Append,
                Scan::along(axis as isize).exclusive().reversed(),
            ));
            for line in lines(shape, &[axis]) {
                let expected = appended(&Vec::from_iter(line.iter().rev().map(|&at| x.values[at])));
                assert!(
                    line.iter()
                        .rev()
                        .map(|&at| found[at])
                        .eq([0].into_iter().chain(expected).take(line.len())),
                    "{shape:?} along {axis}"
                );
            }
        }
    });
}

#[test]
fn a_large_transposed_view_is_copied_first() {
    let base = Sample::contiguous(&device(), &mut Rng::with_seed(17), &[130, 131], |rng| rng.u32(..));
    let elements = (0..base.values.len()).map(|at| base.values[at % 130 * 131 + at / 130]).collect();
    events::assert_reaches(&["patches"], || {
        check(&Sample { tensor: base.tensor.into_permuted([1, 0]).unwrap(), values: elements }, 1)
    });
}

#[test]
fn each_line_starts_from_its_seed() {
    let device = device();
    for (shape, axis) in [([300, 3], 1), ([2, 9001], 1), ([700, 8], 0)] {
        let mut own = shape;
        own[axis] = 1;
        let seeds = prims::generate(&device, own, device_fn!(|line: usize| 100 * line as i64));
        let found = values(prims::scan_seeded(
            &prims::full(&device, shape, 2i16).unwrap(),
            op::Sum,
            Scan::along(axis as isize).exclusive(),
            seeds,
        ));
        for (seed, line) in (0..).step_by(100).zip(lines(&shape, &[axis])) {
            assert!(line.iter().zip((seed..).step_by(2)).all(|(&at, sum)| found[at] == sum), "{shape:?}");
        }
    }
    let x = upload(&device, &[1, 2]);
    assert_error(prims::scan_seeded(&x, op::Max, Scan::along(0), &x), &["[2]", "[1]"]);
}

#[test]
fn products_logsumexp_and_differences() {
    let device = device();
    let x = upload(&device, &[100u8, 3, 2]);
    assert_eq!(
        (values(prims::scan(&x, op::Prod, 0)), values(prims::scan(&x, op::WrappingProd, 0))),
        (vec![100, 300, 600], vec![100, 44, 88])
    );
    assert_eq!(values(prims::adjacent_difference(&x, 0)), [159, 255]);
    assert_eq!(values(prims::adjacent_difference(&x.slice(0, ..0).unwrap(), 0)), []);
    let sums = values(prims::scan(&upload(&device, &[f32::NEG_INFINITY, 1000.0, 1000.0]), op::LogSumExp, 0));
    assert_eq!(sums, [f32::NEG_INFINITY, 1000.0, 1000.0 + std::f32::consts::LN_2]);
}

#[test]
fn long_rows_are_right_in_any_order_of_blocks() {
    let mut rng = Rng::with_seed(5);
    for device in [device(), Device::simulator_with_seed(1), Device::simulator_with_seed(2)] {
        for (shape, axis) in [([1, 70_001], 1), ([3, 5000], 1), ([9001, 8], 0)] {
            check(&Sample::contiguous(&device, &mut rng, &shape, |rng| rng.u32(..)), axis);
        }
    }
}

#[test]
fn a_row_of_over_a_thousand_tiles_uses_every_level() {
    let device = device();
    // The simulator would take minutes over the deeper tree.
    let len = if device.is_simulator() { 1100 * 2048 } else { 34_000 * 2048 + 1 };
    check(&Sample::contiguous(&device, &mut Rng::with_seed(6), &[len], |rng| rng.u32(..)), 0);
}

#[test]
fn float_scans_are_accurate_and_repeat() {
    let device = device();
    let (len, runs) = if device.is_simulator() { (100_000, 2) } else { (4_000_000, 50) };
    let x = Sample::contiguous(&device, &mut Rng::with_seed(7), &[len], Rng::f32);
    let scan = || prims::scan(&x.tensor, op::Sum, 0).unwrap().to_vec().unwrap();
    let (first, mut exact) = (scan(), 0.0);
    for (&found, &value) in first.iter().zip(&x.values) {
        exact += f64::from(value);
        assert!((f64::from(found) - exact).abs() <= 1e-6 * exact, "{found} is not {exact}");
    }
    assert!((1..runs).all(|_| scan() == first));
}

#[test]
fn running_max_keeps_nan_and_sums_widen() {
    let device = device();
    let maxima = prims::scan(&upload(&device, &[2.0, f32::NAN, 9.0, f32::NAN]), op::Max, 0).unwrap();
    assert_eq!(format!("{:?}", maxima.to_vec().unwrap()), "[2.0, NaN, NaN, NaN]");
    assert_eq!(
        prims::scan(&upload(&device, &[200u8; 3]), op::Sum, -1).unwrap().to_vec().unwrap(),
        [200, 400, 600]
    );
    assert_eq!(prims::scan(&device.zeros::<f32>([0, 3]).unwrap(), op::Sum, 0).unwrap().shape(), [0, 3]);
    assert_error(prims::scan(&device.zeros::<f32>([]).unwrap(), op::Sum, 0), &["no axis 0"]);
}

#[test]
fn a_fault_in_one_tile_hangs_no_other_and_leaves_the_next_scan_right() {
    let device = device();
    let mut divisors = vec![1; 40_000];
    divisors[9000] = 0;
    let x = upload(&device, &divisors);
    let quotients = prims::scan(prims::lazy(&x, device_fn!(|x: i32| 1 / x)), op::Sum, 0).unwrap();
    let sums = prims::scan(&x, op::Sum, 0).unwrap();
    assert_error(quotients.to_vec(), &["divide by zero"]);
    assert_eq!(sums.to_vec().unwrap().last(), Some(&39_999));
}
