use crate::common::views::Sample;
use crate::common::*;
use crate::{Append, BASE, values};
use fastrand::Rng;
use warpwright::prelude::*;
use warpwright::prims::{Heads, Keys, Offsets, Scan};

/// Offsets of very uneven segments that cover `len`, some of them empty.
fn uneven(rng: &mut Rng, len: usize, longest: usize) -> Vec<u32> {
    let mut next =
        |&start: &usize| (start < len).then(|| len.min(start + [0, 1, 2, 7, 40, longest][rng.usize(..6)]));
    std::iter::successors(Some(0), &mut next).map(|offset| offset as u32).collect()
}

/// What `Append` makes of some elements with their positions.
fn append(elements: impl Iterator<Item = (usize, u32)>) -> u64 {
    let (number, count) = elements.fold((0u64, 0), |(number, count), (position, value)| {
        (number.wrapping_mul(BASE).wrapping_add(u64::from(value) ^ position as u64), count + 1)
    });
    number.wrapping_add(count)
}

#[test]
fn uneven_segments_of_any_view_are_reduced_in_order() {
    let (device, mut rng) = (device(), Rng::with_seed(27));
    events::assert_reaches(
        &[
            "segments levels=0",
            "segments levels=1",
            "segments levels=2",
            "segments lanes=1",
            "segments lanes=32",
        ],
        || {
            for (shape, longest) in [
                ([2, 100, 1], 9),
                ([1, 30_000, 1], 9000),
                ([2, 3000, 3], 700),
                ([1, 9000, 64], 8500),
                ([1, 500, 130], 300),
                ([2, 300, 67], 280),
            ] {
                let (x, offsets) = (
                    Sample::new(&device, &mut rng, &shape, |rng| rng.u32(..)),
                    uneven(&mut rng, shape[1], longest),
                );
                let on_device = upload(&device, &offsets);
                let found = prims::reduce_segments(&x.tensor, Append, 1, Offsets(&on_device)).unwrap();
                let sums = values(prims::reduce_segments(&x.tensor, op::Sum, 1, Offsets(&on_device)));
                assert_eq!(found.shape(), [shape[0], offsets.len() - 1, shape[2]]);
                for ((at, found), sum) in
                    views::coordinates(found.shape()).iter().zip(found.to_vec().unwrap()).zip(sums)
                {
                    let elements = (offsets[at[1]] as usize..offsets[at[1] + 1] as usize)
                        .map(|i| (i, x.values[(at[0] * shape[1] + i) * shape[2] + at[2]]));
                    assert_eq!(
                        (found, sum),
                        (append(elements.clone()), elements.map(|(_, value)| u64::from(value)).sum()),
                        "{at:?} of {shape:?}"
                    );
                }
            }
        },
    );
}

#[test]
fn scans_restart_in_each_segment() {
    let (device, mut rng) = (device(), Rng::with_seed(28));
    for (shape, longest) in [([9001, 1], 60), ([700, 6], 50), ([9, 1], 3)] {
        let (x, offsets) =
            (Sample::new(&device, &mut rng, &shape, |rng| rng.u32(..)), uneven(&mut rng, shape[0], longest));
        let on_device = upload(&device, &offsets);
        let forward = values(prims::scan_segments(&x.tensor, Append, Scan::along(0), Offsets(&on_device)));
        let backward = values(prims::scan_segments(
            &x.tensor,
            Append,
            Scan::along(0).reversed().exclusive(),
            Offsets(&on_device),
        ));
        for (start, end) in offsets.windows(2).map(|ends| (ends[0] as usize, ends[1] as usize)) {
            for at in start * shape[1]..end * shape[1] {
                let (own, element) = (at / shape[1], |i: usize| x.values[i * shape[1] + at % shape[1]]);
                assert_eq!(forward[at], append((start..=own).map(|i| (i, element(i)))));
                assert_eq!(
                    backward[at],
                    append((own + 1..end).rev().map(|i| (shape[0] - 1 - i, element(i))))
                );
            }
        }
    }
}

#[test]
fn heads_and_keys_say_the_same() {
    let device = device();
    let (x, heads) =
        (upload(&device, &[1.0f32, 3.0, 5.0, 2.0, 4.0]), upload(&device, &[false, false, true, true, false]));
    let keys = upload(&device, &[0.0, -0.0, 1.0, f32::NAN, f32::NAN]);
    assert_eq!(values(prims::reduce_segments(&x, op::Mean, 0, Heads(&heads))), [2.0, 5.0, 3.0]);
    assert_eq!(values(prims::reduce_segments(&x, op::ArgMax, 0, Keys(&keys))), [1, 2, 4]);
    assert_eq!(
        values(prims::scan_segments(&x, op::Mean, Scan::along(0), Heads(&heads))),
        [1.0, 2.0, 5.0, 2.0, 3.0]
    );
    assert_eq!(
        values(prims::scan_segments(&x, op::Sum, Scan::along(0).exclusive(), Keys(&keys))),
        [0.0, 1.0, 0.0, 0.0, 2.0]
    );
    let none = x.slice(0, ..0).unwrap();
    assert_eq!(values(prims::reduce_segments(&none, op::Sum, 0, Keys(&none))), []);
    assert_error(prims::reduce_segments(&x, op::Sum, 0, Keys(&none)), &["0 keys", "axis of 5"]);
}

#[test]
fn bad_offsets_and_empty_extremes_are_errors() {
    let device = device();
    let x = upload(&device, &[1, 2, 3]);
    let maxima = |offsets: &[i64]| {
        prims::reduce_segments(&x, op::Max, 0, Offsets(&upload(&device, offsets)))?.to_vec()
    };
    assert_eq!(maxima(&[1, 3]).unwrap(), [3]);
    assert_error(maxima(&[0, 2, 1]), &["1 follows 2"]);
    assert_error(maxima(&[0, 4]), &["index 4", "length 3"]);
    assert_error(maxima(&[0, 0, 3]), &["segment 0", "empty"]);
    assert_error(maxima(&[]), &["one more offset"]);
}

#[test]
fn an_embedding_bag_gathers_and_reduces() {
    let (device, mut rng) = (device(), Rng::with_seed(29));
    let (table, words) = (
        Sample::contiguous(&device, &mut rng, &[9, 24], |rng| rng.i32(-99..99)),
        Sample::new(&device, &mut rng, &[400], |rng| rng.i8(-9..9)),
    );
    let bags = uneven(&mut rng, 400, 200);
    let sum = |at: usize| {
        words.values[bags[at / 24] as usize..bags[at / 24 + 1] as usize]
            .iter()
            .map(|word| i64::from(table.values[word.rem_euclid(9) as usize * 24 + at % 24]))
            .sum::<i64>()
    };
    assert_eq!(
        values(prims::embedding_bag(&table.tensor, &words.tensor, op::Sum, Offsets(&upload(&device, &bags)))),
        Vec::from_iter((0..(bags.len() - 1) * 24).map(sum))
    );
}
