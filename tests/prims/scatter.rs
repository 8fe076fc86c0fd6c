use crate::common::views::{Sample, coordinates, position};
use crate::common::*;
use crate::{assert_close, random_shape, rounds, values};
use fastrand::Rng;
use warpwright::Cause;
use warpwright::prelude::*;

/// `base`, with each of `updates` applied in turn at its destination, if it has one.
fn applied<T: Copy>(
    base: &[T],
    destinations: &[Option<usize>],
    updates: &[T],
    apply: impl Fn(T, T) -> T,
) -> Vec<T> {
    let mut result = base.to_vec();
    for (destination, &update) in destinations.iter().zip(updates) {
        destination.inspect(|&at| result[at] = apply(result[at], update));
    }
    result
}

fn destinations(
    shape: &[usize],
    axis: usize,
    picked: &[usize],
    index: impl Fn(&[usize]) -> i32,
) -> Vec<Option<usize>> {
    let len = shape[axis] as i32;
    let destination = |mut at: Vec<usize>| {
        at[axis] = Some(index(&at)).filter(|index| (-len..len).contains(index))?.rem_euclid(len) as usize;
        Some(position(&at, shape))
    };
    coordinates(picked).into_iter().map(destination).collect()
}

/// Half of the indices are the same.
fn skewed(len: usize) -> impl Fn(&mut Rng) -> i32 {
    move |rng| if rng.bool() { 0 } else { rng.i32(-(len as i32)..len as i32) }
}

fn check_elements(device: &Device, rng: &mut Rng, shape: &[usize], axis: usize, picked: &[usize]) {
    let (base, updates) = (
        Sample::new(device, rng, shape, |rng| rng.i32(..)),
        Sample::new(device, rng, picked, |rng| rng.i32(..)),
    );
    let (len, along) = (shape[axis] as i32, axis as isize);
    let spread = Sample::new(device, rng, picked, |rng| rng.i32(-len..len));
    for indices in [spread, Sample::new(device, rng, picked, skewed(shape[axis]))] {
        let places = destinations(shape, axis, picked, |at| indices.values[position(at, picked)]);
        let assigned = values(prims::scatter(&base.tensor, along, &indices.tensor, &updates.tensor));
        assert!(
            assigned == applied(&base.values, &places, &updates.values, |_, new| new),
            "{shape:?} along {axis} by {picked:?}"
        );
        let mut sums = prims::contiguous(&base.tensor).unwrap();
        prims::scatter_reduce_in_place(&mut sums, along, &indices.tensor, &updates.tensor, op::Sum).unwrap();
        assert!(
            sums.to_vec().unwrap() == applied(&base.values, &places, &updates.values, i32::wrapping_add),
            "{shape:?} along {axis} by {picked:?}"
        );
    }
}

#[test]
fn any_axis_of_any_views() {
    let (device, mut rng) = (device(), Rng::with_seed(30));
    for _ in 0..rounds(&device, 8) {
        let picked = random_shape(&mut rng, 1);
        let (axis, mut shape) =
            (rng.usize(..picked.len()), Vec::from_iter(picked.iter().map(|&len| len + rng.usize(..3) / 2)));
        shape[axis] = rng.usize(1..40);
        check_elements(&device, &mut rng, &shape, axis, &picked);
    }
}

#[test]
fn every_plan_is_right() {
    let (device, mut rng) = (device(), Rng::with_seed(31));
    events::assert_reaches(
        &[
            "by searching",
            "bricks stacked=true",
            "bricks split=true",
            "bricks in_strips=true",
            "by sorting rows=false dense=true",
            "by sorting rows=false dense=false",
            "radix",
        ],
        || {
            for (shape, axis, picked) in [
                ([3, 900, 1], 1, [3, 5, 1]),
                ([5, 100, 1], 1, [5, 2700, 1]),
                ([301, 9, 3], 1, [301, 7, 3]),
                ([2, 120, 141], 1, [2, 50, 141]),
                ([1, 1500, 12], 1, [1, 700, 12]),
                ([1, 300, 7], 1, [1, 1100, 7]),
                ([1, 9004, 1], 1, [1, 9001, 1]),
                ([1, 50, 1], 1, [1, 140_001, 1]),
            ] {
                check_elements(&device, &mut rng, &shape, axis, &picked);
            }
        },
    );
}

#[test]
fn whole_rows_are_copied_and_added() {
    let (device, mut rng) = (device(), Rng::with_seed(32));
    events::assert_reaches(
        &[
            "by searching width=2 inner=8",
            "by searching width=2 inner=41",
            "in bricks",
            "by sorting rows=true dense=true carries=false",
            "by sorting rows=true dense=false carries=false",
            "by sorting rows=true carries=true",
        ],
        || {
            for (shape, picks) in [
                ([2, 9, 8], 5),
                ([2, 9, 41], 5),
                ([3, 50, 1], 270),
                ([2, 30, 12], 1100),
                ([1, 5000, 3], 1030),
                ([1, 90, 35], 33_000),
                ([1, 50, 1], 140_001),
            ] {
                let picked = [shape[0], picks, shape[2]];
                let (base, updates) = (
                    Sample::new(&device, &mut rng, &shape, |rng| rng.i64(..)),
                    Sample::new(&device, &mut rng, &picked, |rng| rng.i64(..)),
                );
                let indices = Sample::new(&device, &mut rng, &[picks], skewed(shape[1]));
                let places = destinations(&shape, 1, &picked, |at| indices.values[at[1]]);
                let sums = applied(&base.values, &places, &updates.values, i64::wrapping_add);
                assert!(
                    values(prims::index_copy(&base.tensor, 1, &indices.tensor, &updates.tensor))
                        == applied(&base.values, &places, &updates.values, |_, new| new)
                );
                let mut ordered = prims::contiguous(&base.tensor).unwrap();
                prims::index_reduce_in_place(&mut ordered, 1, &indices.tensor, &updates.tensor, op::Sum)
                    .unwrap();
                assert!(ordered.to_vec().unwrap() == sums);
                let mut unordered = prims::contiguous(&base.tensor).unwrap();
                prims::index_add_unordered(&mut unordered, 1, &indices.tensor, &updates.tensor).unwrap();
                assert!(unordered.to_vec().unwrap() == sums);
            }
        },
    );
}

#[test]
fn every_reduction_includes_the_old_element() {
    let device = device();
    let (base, indices, updates) =
        (upload(&device, &[1, 1, -9]), upload(&device, &[2u8, 2, 0, 2]), upload(&device, &[5, 6, 7, -8, 99]));
    assert_eq!(values(prims::scatter_reduce(&base, 0, &indices, &updates, op::Prod)), [7, 1, 2160]);
    assert_eq!(values(prims::scatter_reduce(&base, 0, &indices, &updates, op::Max)), [7, 1, 6]);
    assert_eq!(values(prims::scatter_reduce(&base, 0, &indices, &updates, op::Min)), [1, 1, -9]);
    assert_eq!(values(prims::scatter_reduce(&base, 0, &indices, &updates, op::Mean)), [4, 1, -2]);
    let mut sums = upload(&device, &[0.0f32; 3]);
    prims::scatter_add_unordered(&mut sums, 0, &indices, prims::scalar(1.5)).unwrap();
    assert_eq!(sums.to_vec().unwrap(), [1.5, 0.0, 4.5]);
}

#[test]
fn the_mean_of_integers_is_exact() {
    fn check<T: Int + prims::Number>(value: T) {
        let device = device();
        for picks in [1, 1000, 3001] {
            let (base, indices) = (upload(&device, &[value]), device.zeros::<u8>([picks]).unwrap());
            let mean = prims::scatter_reduce(&base, 0, &indices, prims::scalar(value), op::Mean);
            assert_eq!(values(mean), [value]);
        }
    }
    check(30_001i16);
    check(u64::MAX - 2);
}

#[test]
fn elements_without_updates_stay_whatever_the_operator() {
    let device = device();
    for picks in [16, 17, 3000] {
        let (base, indices) = (upload(&device, &[-3.0f32; 20]), device.zeros::<u8>([picks]).unwrap());
        assert_eq!(
            values(prims::scatter_reduce(&base, 0, &indices, prims::scalar(-1.0), op::L1Norm))[..2],
            [3.0 + picks as f32, -3.0]
        );
    }
}

#[test]
fn narrow_floats_are_added_in_f32_on_every_plan() {
    let device = device();
    events::assert_reaches(&["by searching", "in bricks", "by sorting"], || {
        for (len, picks) in [(2, 16), (2, 2000), (30_000_000, 6000)] {
            let (mut base, indices) = (
                device.upload(&vec![f16::from_f32(2048.0); len], [len]).unwrap(),
                device.zeros::<i64>([picks]).unwrap(),
            );
            prims::scatter_reduce_in_place(&mut base, 0, &indices, prims::scalar(f16::ONE), op::Sum).unwrap();
            assert_eq!(base.to_vec().unwrap()[0], f16::from_f32(2048.0 + picks as f32));
        }
    });
}

#[test]
fn coordinates_pick_slices() {
    let device = device();
    let (base, rows, columns) = (
        device.zeros([2, 3, 2]).unwrap(),
        device.upload(&[1, -1], [2, 1]).unwrap(),
        upload(&device, &[0, 2]),
    );
    let updates = device.upload(&[1, 2, 3, 4, 5, 6, 7, 8], [2, 2, 2]).unwrap();
    assert_eq!(values(prims::index_put(&base, &[&rows, &columns], &updates))[6..], [5, 6, 0, 0, 7, 8]);
    let places = prims::coordinates(&[&rows, &columns]).unwrap();
    assert_eq!(
        values(prims::scatter_nd_reduce(&base, &places, &updates, op::Sum))[6..],
        [6, 8, 0, 0, 10, 12]
    );
    assert_error(prims::index_copy(&base, 0, &columns, &updates), &["[2, 2, 2]", "[2, 3, 2]"]);
    assert_error(
        prims::scatter(&base, 0, &device.zeros::<u8>([1, 4, 1]).unwrap(), prims::scalar(1)),
        &["[2, 3, 2]", "[1, 4, 1]"],
    );
    assert_error(
        prims::scatter(&base, 0, &device.zeros::<u8>([3, 1, 1]).unwrap(), &updates),
        &["[2, 2, 2]", "[3, 1, 1]"],
    );
    assert_eq!(
        values(prims::index_copy(&base, 0, &columns.slice(0, ..0).unwrap(), prims::scalar(1))),
        [0; 12]
    );
}

#[test]
fn a_bad_index_in_place_loses_nothing_on_any_plan() {
    let (device, mut rng) = (device(), Rng::with_seed(33));
    events::assert_reaches(&["by searching", "in bricks", "by sorting"], || {
        for (len, picks) in [(900, 3), (40, 2000), (80_000 * device.properties().multiprocessors, 1100)] {
            let (shape, picked) = ([3, len], [3, picks]);
            let (mut x, updates) = (
                Sample::contiguous(&device, &mut rng, &shape, |rng| rng.i32(..)),
                Sample::contiguous(&device, &mut rng, &picked, |rng| rng.i32(..)),
            );
            let mut indices = Vec::from_iter((0..3 * picks).map(|_| skewed(len)(&mut rng)));
            indices[picks + 1] = len as i32 + 2;
            prims::scatter_in_place(
                &mut x.tensor,
                1,
                &device.upload(&indices, picked).unwrap(),
                &updates.tensor,
            )
            .unwrap();
            assert_eq!(
                fault_of(x.tensor.to_vec()).cause,
                Cause::OutOfBounds { index: len as i128 + 2, length: len as _ }
            );
            x.tensor.clear_fault();
            let places = destinations(&shape, 1, &picked, |at| indices[position(at, &picked)]);
            assert!(
                x.tensor.to_vec().unwrap() == applied(&x.values, &places, &updates.values, |_, new| new),
                "{len}"
            );
        }
    });
    let mut x = device.zeros([2, 2]).unwrap();
    prims::scatter_nd_in_place(&mut x, &device.upload(&[0, 2, 1, 1], [2, 2]).unwrap(), prims::scalar(7))
        .unwrap();
    assert_eq!(fault_of(x.to_vec()).cause, Cause::OutOfBounds { index: 2, length: 2 });
    x.clear_fault();
    assert_eq!(x.to_vec().unwrap(), [0, 0, 0, 7]);
}

#[test]
fn a_bad_index_does_not_stop_blocks_that_are_busy_with_duplicates() {
    let device = device();
    let (rows, picks) = (if device.is_simulator() { 8 } else { 32_768 }, 4096);
    let indices =
        prims::generate(&device, [rows, picks], device_fn!(|i: usize| if i == 0 { 99u8 } else { 0 }));
    let mut x = device.zeros::<f32>([rows, 16]).unwrap();
    prims::scatter_reduce_in_place(&mut x, 1, indices, prims::scalar(1.0), op::Sum).unwrap();
    assert_eq!(fault_of(x.to_vec()).cause, Cause::OutOfBounds { index: 99, length: 16 });
    x.clear_fault();
    let mut expected = vec![4096.0; rows];
    expected[0] = 4095.0;
    assert!(x.index_axis(1, 0).unwrap().to_vec().unwrap() == expected);
}

#[test]
fn operators_get_no_positions_on_any_plan() {
    let device = device();
    for picks in [16, 2000] {
        let (base, indices) = (device.zeros::<i64>([2]).unwrap(), prims::positions(&device, [picks]).rem(2));
        let updates = prims::positions(&device, [picks]).cast::<i64>();
        assert_eq!(values(prims::scatter_reduce(&base, 0, indices, updates, op::ArgMax)), [0, 0]);
    }
}

#[test]
fn a_fault_in_a_lazy_operand_drops_no_other_update_on_any_plan() {
    let device = device();
    let plans = ["by searching", "in bricks", "by sorting carries=true", "by sorting carries=false"];
    events::assert_reaches(&plans, || {
        for (len, picks, row) in [(900, 9, 70), (3, 2000, 1), (3, 140_001, 1), (90, 33_000, 5)] {
            let indices = prims::generate(&device, [picks], device_fn!(|i: usize| i % 2));
            let faulty = 4 * row + row / 2;
            let ones =
                prims::generate(&device, [picks, row], device_fn!(|i: usize| 1 / i64::from(i != faulty)));
            let mut x = device.zeros::<i64>([len, row]).unwrap();
            prims::index_reduce_in_place(&mut x, 0, indices, ones, op::Sum).unwrap();
            assert_eq!(fault_of(x.to_vec()).cause, Cause::DivisionByZero);
            x.clear_fault();
            let mut expected = vec![0; len * row];
            expected[..row].fill(picks.div_ceil(2) as i64 - 1);
            expected[row..2 * row].fill(picks as i64 / 2);
            assert!(x.to_vec().unwrap() == expected, "{picks} rows of {row}");
        }
    });

    let (table, lookups) = (upload(&device, &[1, 2]), upload(&device, &[1, 5, 0]));
    for is_put in [false, true] {
        let mut x = device.zeros::<i32>([4]).unwrap();
        let indices = prims::indexed(&table, 0, &lookups).unwrap();
        match is_put {
            true => prims::index_put_in_place(&mut x, &[indices], lookups.add(10)).unwrap(),
            false => prims::scatter_in_place(&mut x, 0, indices, lookups.add(10)).unwrap(),
        }
        assert_eq!(fault_of(x.to_vec()).cause, Cause::OutOfBounds { index: 5, length: 2 });
        x.clear_fault();
        assert_eq!(x.to_vec().unwrap(), [0, 10, 11, 0]);
    }
}

#[test]
fn many_updates_of_one_element_round_little_on_any_plan() {
    let device = device();
    events::assert_reaches(&["by searching", "in bricks", "by sorting"], || {
        for (len, picks) in [(3_000_000, 1000), (2, 4100), (2, 60_000), (2, 140_001)] {
            let indices = device.zeros::<u8>([picks]).unwrap();
            // Beside the second old element, even 32 updates together are less than half a unit in the last place.
            for old in [0.0, 2f32.powi(27)] {
                let mut x = prims::full(&device, [len], old).unwrap();
                prims::scatter_reduce_in_place(&mut x, 0, &indices, prims::scalar(0.1), op::Sum).unwrap();
                let found = x.slice(0, ..1).unwrap().to_vec().unwrap()[0];
                let expected = f64::from(old) + picks as f64 * f64::from(0.1f32);
                assert_close(found.into(), expected, 4.0 * f64::from(f32::EPSILON) * expected, (len, picks));
            }
        }
    });
    // No batch of a block has many updates of one element here, but there are many batches.
    let spread = prims::positions(&device, [1, 180 * 700]).rem(700);
    let base = device.zeros::<f64>([1, 700]).unwrap();
    for sum in values(prims::scatter_add(&base, 1, spread, prims::scalar(0.1))) {
        assert_close(sum, 18.0, 10.0 * 18.0 * f64::EPSILON, "spread updates");
    }
    let (base, indices) = (upload(&device, &[f32::INFINITY]), device.zeros::<u8>([100]).unwrap());
    assert_eq!(values(prims::scatter_add(&base, 0, &indices, prims::scalar(1.0))), [f32::INFINITY]);
}
