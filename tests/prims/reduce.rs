use crate::common::views::Sample;
use crate::common::*;
use crate::{Append, LINE_PLANS, LINES, appended, lines, random_shape, rounds, values};
use fastrand::Rng;
use warpwright::prelude::*;

fn reduce<T: Element, O: op::Operator<T>>(values: &[T], op: O) -> O::Output {
    prims::reduce(&upload(&device(), values), op, ..).unwrap().to_vec().unwrap()[0]
}

fn check(x: &Sample<u32>, axes: &[usize]) {
    let (shape, signed) = (x.tensor.shape(), Vec::from_iter(axes.iter().rev().map(|&axis| axis as isize)));
    let lines = Vec::from_iter(
        lines(shape, axes).iter().map(|line| Vec::from_iter(line.iter().map(|&at| x.values[at]))),
    );
    let numbers = Vec::from_iter(lines.iter().map(|line| *appended(line).last().unwrap()));
    let firsts = Vec::from_iter(
        lines
            .iter()
            .map(|line| line.iter().position(|value| Some(value) == line.iter().max()).unwrap() as i64),
    );
    assert_eq!(
        prims::reduce(&x.tensor, Append, &signed).unwrap().to_vec().unwrap(),
        numbers,
        "{:?} over {axes:?}",
        x.tensor
    );
    assert_eq!(
        prims::reduce(&x.tensor, op::ArgMax, &signed).unwrap().to_vec().unwrap(),
        firsts,
        "{:?} over {axes:?}",
        x.tensor
    );
}

#[test]
fn any_axes_of_any_view() {
    let (device, mut rng) = (device(), Rng::with_seed(2));
    for _ in 0..rounds(&device, 15) {
        let shape = random_shape(&mut rng, 0);
        let axes = Vec::from_iter((0..shape.len()).filter(|_| rng.bool()));
        check(&Sample::new(&device, &mut rng, &shape, |rng| rng.u32(..50)), &axes);
    }
}

#[test]
fn every_plan_is_right() {
    let (device, mut rng) = (device(), Rng::with_seed(3));
    events::assert_reaches(&LINE_PLANS, || {
        for (shape, axis) in LINES.into_iter().chain([
            (&[70_000, 4][..], 1),
            (&[3, 257, 5], 0),
            (&[3, 257, 5], 1),
            (&[3, 257, 5], 2),
        ]) {
            check(&Sample::contiguous(&device, &mut rng, shape, |rng| rng.u32(..1000)), &[axis]);
        }
    });
}

#[test]
fn the_states_of_many_parts_take_another_pass() {
    let (device, mut rng) = (device(), Rng::with_seed(13));
    events::assert_reaches(&["reduce len=33 inner=128"], || {
        check(&Sample::contiguous(&device, &mut rng, &[8300, 128], |rng| rng.u32(..1000)), &[0])
    });
}

#[test]
fn large_permuted_views_are_transposed_where_that_pays() {
    let (device, mut rng) = (device(), Rng::with_seed(14));
    let base = Sample::contiguous(&device, &mut rng, &[130, 3, 131], |rng| rng.u32(..1000));
    let elements = (0..base.values.len())
        .map(|at| base.values[at % 130 * 393 + at / 130 % 3 * 131 + at / 390])
        .collect();
    let x = Sample { tensor: base.tensor.into_permuted([2, 1, 0]).unwrap(), values: elements };
    for axes in [&[1][..], &[0, 2]] {
        events::assert_reaches(&["patches"], || check(&x, axes));
    }
    let copy = x.tensor.eval().unwrap();
    events::assert_reaches(&["patches"], || {
        assert_eq!(values(prims::reduce(x.tensor.sub(&copy), op::Max, 2)), [0; 393])
    });
    assert_eq!(
        values(prims::reduce(&x.tensor, op::Sum, ..)),
        [x.values.iter().map(|&value| u64::from(value)).sum::<u64>()]
    );
}

#[test]
fn wide_results_of_narrow_columns_reach_the_last_row() {
    // Rows of ten `u64` are aligned, but do not start at multiples of the eight that are written together.
    let x = prims::generate(&device(), [3, 2, 10], device_fn!(|i: usize| i as u16)).eval().unwrap();
    assert_eq!(
        values(prims::reduce(&x, op::Sum, 1)),
        Vec::from_iter((0..30).map(|i| i / 10 * 40 + i % 10 * 2 + 10))
    );
}

#[test]
fn several_operators_write_to_several_views() {
    let device = device();
    let x = device.upload(&[3i8, -1, 4, 1, -5, 9], [2, 3]).unwrap();
    let (mut sums, mut places) = (device.zeros([2]).unwrap(), device.zeros([2]).unwrap());
    prims::reduce_into(&x, (op::Sum, op::ArgMin), 1, (&mut sums.flip_mut(0).unwrap(), &mut places)).unwrap();
    assert_eq!((sums.to_vec().unwrap(), places.to_vec().unwrap()), (vec![5, 6], vec![1, 1]));
    assert_error(prims::reduce_into(&x, op::Sum, 0, &mut sums), &["[3]", "[2]"]);
}

#[test]
fn windows_pool_along_several_axes() {
    let (device, mut rng) = (device(), Rng::with_seed(15));
    let x = Sample::new(&device, &mut rng, &[2, 21, 40], |rng| rng.i32(-99..99));
    for (size, step) in [(2, 2), (3, 1), (9, 4)] {
        let windows = [1, -1].map(|axis| prims::Window { axis, size, step });
        let shape = [2, (21 - size) / step + 1, (40 - size) / step + 1];
        let expected = views::coordinates(&shape).into_iter().map(|at| {
            let window = (0..size * size)
                .map(|i| x.values[(at[0] * 21 + at[1] * step + i / size) * 40 + at[2] * step + i % size]);
            (window.clone().max().unwrap(), window.map(i64::from).sum::<i64>())
        });
        let found = prims::reduce_windows(&x.tensor, (op::Max, op::Sum), windows).unwrap();
        assert_eq!((found.shape(), found.to_vec().unwrap()), (&shape[..], expected.collect()));
    }
    assert_error(
        prims::reduce_windows(&x.tensor, op::Max, [prims::Window { axis: 0, size: 3, step: 1 }]),
        &["window of 3"],
    );
}

#[test]
fn float_sums_are_accurate_and_repeat() {
    let values = Vec::from_iter((0..200_000).map(|i| 0.1 + (i % 7) as f32));
    let (sum, exact) = (reduce(&values, op::Sum), values.iter().map(|&value| f64::from(value)).sum::<f64>());
    assert!((f64::from(sum) - exact).abs() < 1e-6 * exact, "{sum} is not {exact}");
    assert_eq!(reduce(&values, op::Sum).to_bits(), sum.to_bits());
}

#[test]
fn sums_widen() {
    assert_eq!(reduce(&[f16::ONE; 6000], op::Sum), f16::from_f32(6000.0));
    assert_eq!(reduce(&[f16::MAX; 6000], op::Mean), f16::MAX);
    assert_eq!(reduce(&[1i64 << 53, 1], op::Sum), (1 << 53) + 1);
    assert_eq!(reduce(&[255u8; 1000], op::Sum), 255_000);
    assert_eq!(reduce(&[true; 257], op::Sum), 257);
    assert_eq!(reduce(&[-100i8; 5], op::Prod), -10_000_000_000);
}

#[test]
fn extremes_take_nan_and_the_first_of_equals() {
    let with_nan = [2.0, f32::NAN, 9.0, f32::NAN];
    assert!(reduce(&with_nan, op::Max).is_nan() && reduce(&with_nan, op::Min).is_nan());
    assert_eq!((reduce(&with_nan, op::ArgMax), reduce(&with_nan, op::ArgMin)), (1, 1));
    assert_eq!(
        (reduce(&[f32::NEG_INFINITY; 3], op::Max), reduce(&[f32::NEG_INFINITY; 3], op::ArgMax)),
        (f32::NEG_INFINITY, 0)
    );
    let halves = [-3.0, -2.0].map(f16::from_f32);
    assert_eq!((reduce(&halves, op::Max), reduce(&halves, op::ArgMax)), (halves[1], 1));
    assert_eq!((reduce(&[1, 8, 8, 0, 8], op::ArgMax), reduce(&vec![7u8; 1_000_000], op::ArgMax)), (1, 0));
}

#[test]
fn an_f16_view_at_an_odd_offset_reduces_as_a_copy_does() {
    let x = upload(&device(), &Vec::from_iter((0..1003).map(|i| f16::cast_from(i % 3))));
    assert_eq!(
        prims::reduce(&x.slice(0, 3..).unwrap(), op::Sum, 0).unwrap().to_vec().unwrap(),
        [f16::from_f32(999.0)]
    );
}

#[test]
fn empty_axes_give_the_identity_or_an_error() {
    let x = device().zeros::<f32>([2, 0]).unwrap();
    assert_eq!(prims::reduce(&x, op::Sum, 1).unwrap().to_vec().unwrap(), [0.0; 2]);
    assert_eq!(prims::reduce(&x, op::Prod, ..).unwrap().to_vec().unwrap(), [1.0]);
    assert!(prims::reduce(&x, op::Mean, -1).unwrap().to_vec().unwrap()[1].is_nan());
    assert_eq!(prims::reduce(&x, op::Max, prims::Keep(0)).unwrap().shape(), [1, 0]);
    assert_error(prims::reduce(&x, op::Max, 1), &["no result", "[2, 0]"]);
    assert_error(prims::reduce(&x, op::Sum, [1, -1]), &["repeated"]);
    assert_error(prims::reduce(&x, op::Sum, 2), &["no axis 2"]);
}
