//! Selection and histograms.

use crate::common::views::Sample;
use crate::common::*;
use crate::{assert_same, values};
use fastrand::Rng;
use warpwright::prelude::*;

#[test]
fn selection_keeps_the_order_of_any_view() {
    let (device, mut rng) = (device(), Rng::with_seed(42));
    for (shape, bound) in [([1, 1], 100), ([3, 7], 0), ([64, 128], 50), ([1, 8193], 100), ([301, 99], 3)] {
        let x = Sample::new(&device, &mut rng, &shape, |rng| rng.i32(0..100));
        let (chosen, rest): (Vec<_>, Vec<_>) = x.values.iter().partition(|&&value| value < bound);
        assert!(
            prims::select_if(&x.tensor, device_fn!(|x: i32| x < bound))
                .unwrap()
                .into_tensor()
                .unwrap()
                .to_vec()
                .unwrap()
                == chosen
        );
        let (first, second) = prims::partition(&x.tensor, x.tensor.less(bound)).unwrap();
        assert!((first.to_vec().unwrap(), second.to_vec().unwrap()) == (chosen, rest));
        let positions =
            Vec::from_iter((0..).zip(&x.values).filter(|(_, value)| **value >= bound).map(|(at, _)| at));
        assert!(prims::nonzero(x.tensor.greater_equal(bound)).unwrap().to_vec().unwrap() == positions);
        assert_eq!(
            values(prims::find_first(x.tensor.greater_equal(bound))),
            [positions.first().copied().unwrap_or(x.values.len() as i64)]
        );
    }
    let none = device.zeros::<bool>([0, 2]).unwrap();
    assert_eq!(
        (prims::select(&none, &none).unwrap().len().unwrap(), values(prims::find_first(&none))),
        (0, vec![0])
    );
    assert_eq!(values(prims::unravel(&upload(&device, &[5, 1]), [2, 3])), [1, 2, 0, 1]);
}

#[test]
fn runs_and_distinct_elements() {
    let (device, mut rng) = (device(), Rng::with_seed(43));
    let x = Sample::contiguous(&device, &mut rng, &[9000], |rng| rng.u8(..7) / 5);
    let runs = x.values.chunk_by(|a, b| a == b).map(|run| (run[0], run.len() as i64));
    let (firsts, lengths) = prims::run_lengths(&x.tensor).unwrap();
    assert!(firsts.to_vec().unwrap().into_iter().zip(lengths.to_vec().unwrap()).eq(runs));
    let floats = device.upload(&[f32::NAN, 2.0, 0.0, -f32::NAN, -0.0, 2.0], [2, 3]).unwrap();
    assert_same(&prims::unique(&floats).unwrap().to_vec().unwrap(), &[0.0, 2.0, f32::NAN], "unique");
    assert_error(prims::unique_consecutive(&floats).map(drop), &["one axis", "[2, 3]"]);
}

fn counted(bins: usize, found: impl Iterator<Item = Option<usize>>) -> Vec<i64> {
    let mut counts = vec![0; bins];
    found.flatten().for_each(|bin| counts[bin] += 1);
    counts
}

#[test]
fn histograms_agree_with_their_edges() {
    let (device, mut rng) = (device(), Rng::with_seed(44));
    let x = Sample::new(&device, &mut rng, &[30, 301], |rng| {
        if rng.u8(..) == 0 { f64::NAN } else { f64::from(rng.i8(..)) / 100.0 }
    });
    for bins in [1, 20, 9000] {
        let edges = Vec::from_iter(
            (0..=bins).map(|i| if i == bins { 1.1 } else { -0.9 + i as f64 * (2.0 / bins as f64) }),
        );
        let bin = |&value: &f64| {
            (-0.9..=1.1)
                .contains(&value)
                .then(|| (edges.partition_point(|&edge| edge <= value) - 1).min(bins - 1))
        };
        let expected = counted(bins, x.values.iter().map(bin));
        assert!(values(prims::histogram(&x.tensor, bins, -0.9..=1.1)) == expected, "{bins}");
        assert!(values(prims::histogram_edges(&x.tensor, &upload(&device, &edges))) == expected, "{bins}");
    }
    // In `f32`, both lie just above their decimal values.
    assert_eq!(values(prims::histogram(&upload(&device, &[0.07f32, 0.1]), 10, 0.0..=0.1))[6..], [0, 1, 0, 0]);
    assert_error(prims::histogram(&x.tensor, 0, 0.0..=1.0), &["0 bins"]);
    assert_error(
        prims::histogram_edges(&x.tensor, &upload(&device, &[0.0, 2.0, 1.0])).unwrap().to_vec(),
        &["1 follows 2"],
    );
}

#[test]
fn bincount_of_bytes_and_of_many_bins() {
    let (device, mut rng) = (device(), Rng::with_seed(45));
    let bytes = Sample::contiguous(&device, &mut rng, &[70_003], |rng| rng.i8(0..100));
    assert_eq!(
        values(prims::bincount(&bytes.tensor, 100)),
        counted(100, bytes.values.iter().map(|&byte| Some(byte as usize)))
    );
    assert_eq!(
        values(prims::histogram(bytes.tensor.neg(), 2, -99.0..=0.0)),
        counted(2, bytes.values.iter().map(|&byte| Some(usize::from(byte < 50))))
    );
    let words =
        Sample::contiguous(
            &device,
            &mut rng,
            &[30_000],
            |rng| if rng.bool() { 7 } else { rng.u32(..50_000) },
        );
    events::assert_reaches(&["hashed=true"], || {
        assert!(
            values(prims::bincount(&words.tensor, 50_000))
                == counted(50_000, words.values.iter().map(|&word| Some(word as usize)))
        );
    });
    assert_error(
        prims::bincount(&upload(&device, &[1i8, -1]), 300).unwrap().to_vec(),
        &["index -1", "length 300"],
    );
    assert_eq!(values(prims::bincount(&upload::<u32>(&device, &[]), 2)), [0, 0]);
}
