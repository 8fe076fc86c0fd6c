//! Comparators, targets, indices and operators that break the rules. Each gives an error or loses nothing.

use crate::common::*;
use crate::values;
use fastrand::Rng;
use warpwright::prelude::*;
use warpwright::prims::{Padding, Scan, block};
use warpwright::{Cause, Result};

/// Asserts that `result` has each of the numbers below `len` once, or blames the order. Returns whether it is an error.
#[track_caller]
fn is_refused(result: Result<Vec<u32>>, len: usize) -> bool {
    let Ok(mut found) = result else {
        assert_error(result, &["no consistent order"]);
        return true;
    };
    found.sort_unstable();
    assert!(found.into_iter().eq(0..len as u32), "elements of {len} are lost");
    false
}

fn shuffled(len: usize) -> Vec<u32> {
    let mut keys = Vec::from_iter(0..len as u32);
    Rng::with_seed(61).shuffle(&mut keys);
    keys
}

/// The kinds of [`is_before`]. The first two never lose elements.
const KINDS: u32 = 5;

#[device]
fn is_before(kind: u32, a: u32, b: u32) -> bool {
    match kind {
        0 => true,
        1 => a / 4 <= b / 4,
        // One key acts as NaN does.
        2 => a != 7 && b != 7 && a < b,
        3 => (a * 31 + b).wrapping_mul(0x9e37_79b9) >> 31 == 0,
        _ => (a < b) == THREAD_POS.is_multiple_of(2),
    }
}

#[test]
fn a_sort_keeps_every_element_or_faults_whatever_the_comparator() {
    let device = device();
    for len in [20, 700, 9000] {
        let keys = upload(&device, &shuffled(len));
        for kind in 0..KINDS {
            let sorted = prims::sort_by(&keys, 0, device_fn!(|a: u32, b: u32| self::is_before(kind, a, b)));
            assert!(!is_refused(sorted.unwrap().to_vec(), len) || kind > 1);
        }
    }
    for place in 0..20 {
        let mut keys = Vec::from_iter(shuffled(20).into_iter().map(|key| key as f32));
        keys[place] = f32::NAN;
        let positions = prims::arange(&device, 0u32, 20, 1).unwrap();
        let sorted =
            prims::sort_pairs_by(&upload(&device, &keys), positions, 0, device_fn!(|a: f32, b: f32| a < b));
        is_refused(sorted.unwrap().1.to_vec(), 20);
    }
}

#[test]
fn a_merge_of_unsorted_input_keeps_every_element_or_faults() {
    let device = device();
    for len in [0, 2, 40, 9000] {
        let keys = upload(&device, &shuffled(len));
        let halves = (keys.slice(0, ..len / 2).unwrap(), keys.slice(0, len / 2..).unwrap());
        is_refused(prims::merge(&halves.0, &halves.1, 0).unwrap().to_vec(), len);
    }
}

#[kernel]
fn sort_in_block(keys: &[u32], kind: u32, sorted: &mut [u32], #[comptime] each: usize) {
    let own = Sequence::from_fn(each, |i| keys[(THREAD_POS * each + i) % keys.len()]);
    for (i, (key, _)) in block::sort(&own, keys.len(), |a, b| is_before(kind, a, b)).into_iter().enumerate() {
        if let Some(place) = sorted.get_mut(THREAD_POS * each + i) {
            *place = key;
        }
    }
}

#[kernel]
fn reduce_in_teams(sums: &mut [u32], lanes: usize) {
    sums[THREAD_POS] = block::reduce(prims::warp::reduce(1u32, lanes, |a, b| a + b), |a, b| a + b);
}

#[test]
fn collectives_keep_every_element_or_fault() {
    let device = device();
    let keys = upload(&device, &shuffled(300));
    let sort = |kind: u32, each: usize| {
        let mut sorted = device.zeros([300])?;
        sort_in_block::launch(&device, Grid::new(1, 128), &keys, kind, &mut sorted, each)?;
        sorted.to_vec()
    };
    for kind in 0..KINDS {
        assert!(!is_refused(sort(kind, 3), 300) || kind > 1);
    }
    assert_error(sort(0, 0), &["from 1 to 65536 keys"]);

    let mut sums = device.zeros([32]).unwrap();
    reduce_in_teams::launch(&device, Grid::new(1, 32), &mut sums, 3).unwrap();
    assert_error(sums.to_vec(), &["power of two", "not 3"]);
}

#[test]
fn every_form_refuses_a_target_that_overlaps_itself() {
    let device = device();
    for (side, strides) in [(2, [0, 1]), (2, [1, 1]), (128, [0, 1]), (128, [1, 0]), (128, [1, 1])] {
        let x = device.zeros::<f32>([side, side]).unwrap();
        let across = x.permute([1, 0]).unwrap();
        let row = x.slice(0, ..1).unwrap();
        let flat_row = x.index_axis(0, 0).unwrap();
        let indices = device.zeros::<u8>([1, 1]).unwrap();
        let mut memory = device.zeros::<f32>([2 * side]).unwrap();
        let target = &mut memory.view_mut().into_strided([side, side], strides, 0).unwrap();
        let results = [
            prims::copy(&across, &mut *target),
            prims::copy(prims::Zip((&x, &across)), (&mut device.zeros([side, side]).unwrap(), &mut *target)),
            prims::fill(&mut *target, 1.0),
            prims::update(target, |old| old.add(&across)),
            prims::concat_into(&vec![&row; side], 0, target),
            prims::stack_into(&vec![&flat_row; side], 0, target),
            prims::repeat_into(&row, [side, 1], target),
            prims::pad_into(&row, [(side - 1, 0), (0, 0)], Padding::Edge, target),
            prims::reduce_into(&across.unsqueeze(0).unwrap(), op::Sum, 0, &mut *target),
            prims::scan_into(&across, op::Sum, Scan::along(0), prims::scalar(0.0), &mut *target),
            prims::scatter_in_place(target, 1, &indices, prims::scalar(1.0)),
            prims::scatter_add_unordered(target, 1, &indices, prims::scalar(1.0)),
        ];
        for result in results {
            assert_error(result, &["overlaps itself"]);
        }
    }
}

#[test]
fn an_update_cannot_pick_from_what_it_overwrites() {
    let device = device();
    let (mut x, order) = (upload(&device, &[1, 2, 3]), upload(&device, &[2, 0, 1]));
    prims::update(&mut x, |old| {
        assert_error(prims::indexed(old.neg(), 0, &order).map(drop), &["`index_select`"]);
        old
    })
    .unwrap();
}

#[test]
fn indices_of_every_width_keep_their_value() {
    let device = device();
    let x = upload(&device, &[1, 2, 3]);
    assert_eq!(values(prims::gather(&x, 0, &upload(&device, &[-1i128, 0]))), [3, 1]);
    for index in [1 << 64, -(1 << 64), i128::from(u64::MAX)] {
        let picked = prims::gather(&x, 0, &upload(&device, &[index])).unwrap();
        assert_eq!(fault_of(picked.to_vec()).cause, Cause::OutOfBounds { index, length: 3 });
    }
    let picked = prims::gather(&x, 0, &upload(&device, &[u64::MAX])).unwrap();
    assert_eq!(fault_of(picked.to_vec()).cause, Cause::OutOfBounds { index: u64::MAX.into(), length: 3 });
}

/// It claims every property, has none, and has a state of no bytes.
#[device]
#[derive(Clone, Copy)]
struct Boastful;

#[device]
impl op::Operator<u32> for Boastful {
    type State = ();
    type Output = u32;
    const COMMUTES: bool = true;
    const USES_POSITIONS: bool = false;
    const KEEPS_ONE: bool = true;

    fn identity(&self) {}
    fn lift(&self, _: u32, _: usize) {}
    fn combine(&self, _: (), _: ()) {}

    fn finish(&self, _: (), _: usize) -> u32 {
        7
    }
}

#[test]
fn an_operator_that_lies_writes_only_its_own_results() {
    let device = device();
    let x = device.zeros::<u32>([40_000]).unwrap();
    assert_eq!(values(prims::reduce(&x, Boastful, 0)), [7]);
    assert!(values(prims::scan(&x, Boastful, 0)) == [7; 40_000]);
    let mut target = device.zeros::<u32>([60]).unwrap();
    let indices = x.slice(0, ..2000).unwrap();
    prims::scatter_reduce_in_place(&mut target.slice_mut(0, ..40).unwrap(), 0, &indices, &indices, Boastful)
        .unwrap();
    let found = target.to_vec().unwrap();
    assert_eq!((found[0], &found[40..]), (7, &[0; 20][..]));
}

#[test]
fn a_selection_with_a_false_count_is_an_error() {
    let device = device();
    for counts in [&[][..], &[4], &[-1]] {
        let selection =
            prims::Selection { values: upload(&device, &[1, 2, 3]), count: upload(&device, counts) };
        assert!(selection.to_vec().is_err());
    }
}

#[test]
fn a_function_that_would_end_its_thread_is_refused() {
    let x = upload(&device(), &[1, -1]);
    let positive_only = device_fn!(|x: i32| {
        if x < 0 {
            terminate!();
        }
        x
    });
    let error = prims::map(&x, positive_only).unwrap_err().to_string();
    assert!(error.contains("misuse.rs") && error.contains("cannot use `terminate!()`"), "{error}");
}
