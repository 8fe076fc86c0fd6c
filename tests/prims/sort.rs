use crate::common::views::Sample;
use crate::common::*;
use crate::{lines, random_shape, rounds, values};
use fastrand::Rng;
use std::cmp::Ordering;
use warpwright::prelude::*;
use warpwright::prims::{Key, Offsets, Sort};

/// NaN is the largest, and the zeros are equal.
fn compare<K: Key>(a: K, b: K) -> Ordering {
    let is_nan = |x: K| x.partial_cmp(&x).is_none();
    a.partial_cmp(&b).unwrap_or(is_nan(a).cmp(&is_nan(b)))
}

/// Many are equal, and among those are NaN and zero of both signs.
fn awkward<K: Float>(rng: &mut Rng) -> K {
    let size = [
        K::ZERO,
        K::NAN,
        K::INFINITY,
        K::cast_from(rng.u8(..9)),
        K::cast_from(rng.f64() * 1e3),
        K::cast_from(rng.f64()),
    ][rng.usize(..6)];
    if rng.bool() { size } else { -size }
}

/// Both tell the zeros apart, and the signs of NaN.
fn is_same<K: Key>(a: K, b: K) -> bool {
    f64::cast_from(a).to_bits() == f64::cast_from(b).to_bits() && compare(a, b).is_eq()
}

/// Each line's positions in the order of std's stable sort.
fn orders<K: Key>(
    x: &Sample<K>,
    axis: usize,
    descending: bool,
) -> impl Iterator<Item = (Vec<usize>, Vec<usize>)> {
    lines(x.tensor.shape(), &[axis]).into_iter().map(move |line| {
        let (mut order, key) = (Vec::from_iter(0..line.len()), |i: &usize| x.values[line[*i]]);
        order.sort_by(|a, b| if descending { compare(key(b), key(a)) } else { compare(key(a), key(b)) });
        (line, order)
    })
}

fn check<K: Key>(x: &Sample<K>, axis: usize, descending: bool) {
    let how = if descending { Sort::along(axis as isize).descending() } else { Sort::along(axis as isize) };
    let (sorted, indices) = (values(prims::sort(&x.tensor, how)), values(prims::argsort(&x.tensor, how)));
    for (line, order) in orders(x, axis, descending) {
        let is_right = |(&at, &from): (&usize, &usize)| {
            indices[at] == from as i64 && is_same(sorted[at], x.values[line[from]])
        };
        assert!(line.iter().zip(&order).all(is_right), "{:?} along {axis}", x.tensor);
    }
}

#[test]
fn any_axis_of_any_view() {
    let (device, mut rng) = (device(), Rng::with_seed(34));
    for round in 0..rounds(&device, 8) {
        let shape = random_shape(&mut rng, 1);
        let axis = rng.usize(..shape.len());
        check(&Sample::new(&device, &mut rng, &shape, awkward::<f32>), axis, round % 2 == 1);
    }
}

#[test]
fn lengths_around_the_tiles() {
    let (device, mut rng) = (device(), Rng::with_seed(35));
    let quick = [1, 20, 1025, 6655, 6656, 6657, 8193];
    let edges = [5, 17, 40, 160, 544, 1280, 1536, 2176, 3072, 4352, 9216, 18_432, 150_000]
        .into_iter()
        .flat_map(|len| [len - 1, len, len + 1]);
    events::assert_reaches(&["merge", "radix"], || {
        for len in quick.into_iter().chain(edges.filter(|_| !device.is_simulator())) {
            // With many lines, threads hold more keys each.
            for lines in
                [1, 200].into_iter().filter(|&lines| lines == 1 || (!device.is_simulator() && len < 20_000))
            {
                check(&Sample::contiguous(&device, &mut rng, &[lines, len], awkward::<f32>), 1, len % 2 == 0);
            }
        }
    });
    check(&Sample::contiguous(&device, &mut rng, &[20, 1024], awkward::<f32>), 1, false);
}

#[test]
fn every_kind_of_key_in_long_lines_and_columns() {
    let (device, mut rng) = (device(), Rng::with_seed(36));
    check(&Sample::new(&device, &mut rng, &[8800, 2], |rng| rng.i8(..)), 0, true);
    check(&Sample::new(&device, &mut rng, &[2, 8800], awkward::<bf16>), 1, false);
    check(&Sample::contiguous(&device, &mut rng, &[4700], |rng| rng.i64(..) >> rng.u8(..64)), 0, false);
    check(&Sample::contiguous(&device, &mut rng, &[90], awkward::<f64>), 0, true);
    check(&Sample::contiguous(&device, &mut rng, &[90], Rng::bool), 0, false);
    assert_eq!(values(prims::sort(&device.zeros::<f32>([0, 3]).unwrap(), Sort::flat())), []);
}

#[test]
fn a_range_of_bits_and_values_of_any_type() {
    let (device, mut rng) = (device(), Rng::with_seed(37));
    for len in [100, 7000] {
        let (keys, extras) = (
            Sample::contiguous(&device, &mut rng, &[len], |rng| rng.u32(..)),
            Sample::contiguous(&device, &mut rng, &[len], |rng| (rng.u8(..), rng.f64())),
        );
        let mut expected = Vec::from_iter(keys.values.iter().copied().zip(extras.values));
        expected.sort_by_key(|(key, _)| key >> 5 & 0x7ff);
        let (keys, extras) =
            prims::sort_pairs(&keys.tensor, &extras.tensor, Sort::flat().bits(5..16)).unwrap();
        assert!(keys.to_vec().unwrap().into_iter().zip(extras.to_vec().unwrap()).eq(expected));
        assert_error(prims::sort(&keys, Sort::flat().bits(30..33)), &["30..33", "32"]);
    }
}

#[test]
fn a_comparator_sorts_and_merges_stably() {
    let (device, mut rng) = (device(), Rng::with_seed(38));
    let by_first = device_fn!(|a: (u8, u32), b: (u8, u32)| a.0 > b.0);
    for len in [77, 14_001] {
        let mut x = Sample::contiguous(&device, &mut rng, &[2, len], |rng| (rng.u8(..50), rng.u32(..)));
        let sorted = prims::sort_by(&x.tensor, 1, by_first).unwrap();
        x.values.chunks_mut(len).for_each(|line| line.sort_by_key(|pair| std::cmp::Reverse(pair.0)));
        assert!(sorted.to_vec().unwrap() == x.values);

        let (a, b) =
            (sorted.index_axis(0, 0).unwrap(), sorted.index_axis(0, 1).unwrap().slice(0, 9..).unwrap());
        let (merged, sides) =
            prims::merge_pairs_by((&a, prims::scalar(0)), (&b, prims::scalar(1)), 0, by_first).unwrap();
        let mut expected = Vec::from_iter(
            x.values
                .iter()
                .enumerate()
                .filter(|(i, _)| !(len..len + 9).contains(i))
                .map(|(i, &pair)| (pair, i32::from(i >= len))),
        );
        expected.sort_by_key(|(pair, _)| std::cmp::Reverse(pair.0));
        assert!(merged.to_vec().unwrap().into_iter().zip(sides.to_vec().unwrap()).eq(expected));
    }
    let (some, none) = (upload(&device, &[1.0, f32::NAN]), upload(&device, &[]));
    assert_eq!(
        format!("{:?}", [values(prims::merge(&some, &some, 0)), values(prims::merge(&none, &some, 0))]),
        "[[1.0, 1.0, NaN, NaN], [1.0, NaN]]"
    );
}

#[test]
fn segments_are_sorted_apart() {
    let (device, mut rng) = (device(), Rng::with_seed(39));
    let (mut x, offsets) =
        (Sample::contiguous(&device, &mut rng, &[300], |rng| rng.i16(..)), [0, 1, 1, 40, 290, 300]);
    let (sorted, origins) = prims::sort_segments(
        &x.tensor,
        prims::positions(&device, [300]),
        Sort::flat().descending(),
        Offsets(&upload(&device, &offsets)),
    )
    .unwrap();
    assert_eq!(values(prims::gather(&x.tensor, 0, &origins)), sorted.to_vec().unwrap());
    offsets.windows(2).for_each(|ends| x.values[ends[0]..ends[1]].sort_by(|a, b| b.cmp(a)));
    assert_eq!(sorted.to_vec().unwrap(), x.values);
}

#[test]
fn top_k_is_the_start_of_a_stable_sort() {
    let (device, mut rng) = (device(), Rng::with_seed(40));
    let many = device.properties().multiprocessors / 2;
    events::assert_reaches(&["picking", "chunks", "merge"], || {
        for (shape, axis, k) in [
            ([90, 5], 1, 5),
            ([3, 500], 1, 8),
            ([40, 7], 0, 2),
            ([2, 300], 1, 40),
            ([many, 20_011], 1, 50),
            ([9001, many], 0, 3),
        ] {
            let x = Sample::new(&device, &mut rng, &shape, |rng| {
                if rng.u8(..) < 200 { f32::from(rng.i8(..)) } else { awkward::<f32>(rng).min(200.0) }
            });
            let descending = k != 40;
            let (found, indices) = if descending {
                prims::top_k(&x.tensor, k, axis as isize)
            } else {
                prims::bottom_k(&x.tensor, k, axis as isize)
            }
            .unwrap();
            let (results, found, indices) =
                (lines(found.shape(), &[axis]), found.to_vec().unwrap(), indices.to_vec().unwrap());
            for (result, (line, order)) in results.iter().zip(orders(&x, axis, descending)) {
                assert_eq!(
                    Vec::from_iter(result.iter().map(|&at| indices[at] as usize)),
                    order[..k],
                    "{shape:?}"
                );
                assert!(result.iter().zip(order).all(|(&at, from)| is_same(found[at], x.values[line[from]])));
            }
        }
    });
    let top = |x: &[f32], k| prims::top_k(&upload(&device, x), k, 0)?.1.to_vec();
    assert_eq!(
        (top(&[6.0, 3.0, 6.0, 6.0], 3).unwrap(), top(&[1.0, -f32::NAN], 1).unwrap(), top(&[1.0], 0).unwrap()),
        (vec![0, 2, 3], vec![1], vec![])
    );
    assert_error(top(&[1.0], 2), &["2 elements", "[1]"]);
}

#[test]
fn bounds_count_the_smaller_elements_of_each_line() {
    let (device, mut rng) = (device(), Rng::with_seed(41));
    let sorted =
        prims::sort(&Sample::contiguous(&device, &mut rng, &[3, 50], awkward::<f32>).tensor, 1).unwrap();
    let (queries, elements) =
        (Sample::new(&device, &mut rng, &[3, 20], awkward::<f32>), sorted.to_vec().unwrap());
    let count =
        |is_below: fn(Ordering) -> bool| {
            let line = |at: usize| &elements[at / 20 * 50..][..50];
            Vec::from_iter((0..60).map(|at| {
                line(at).iter().filter(|&&x| is_below(compare(x, queries.values[at]))).count() as i64
            }))
        };
    assert_eq!(values(prims::lower_bound(&sorted, &queries.tensor)), count(Ordering::is_lt));
    assert_eq!(values(prims::upper_bound(&sorted, &queries.tensor)), count(Ordering::is_le));
    assert_error(prims::lower_bound(&sorted, &upload(&device, &[1.0])), &["[3, 50]", "[1]"]);
}
