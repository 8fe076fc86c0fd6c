//! The primitives, against plain Rust on the host.

#[path = "../common/mod.rs"]
mod common;

mod accuracy;
mod collectives;
mod elementwise;
mod exact;
mod gather;
mod huge;
mod layout;
mod map;
mod misuse;
mod normalize;
mod operators;
mod ranges;
mod reduce;
mod scan;
mod scatter;
mod segments;
mod select;
mod small_cards;
mod sort;

use fastrand::Rng;
use warpwright::prelude::*;

/// How many random cases a property test tries. A GPU has time for more.
fn rounds(device: &Device, on_simulator: usize) -> usize {
    if device.is_simulator() { on_simulator } else { 4 * on_simulator }
}

/// Compares text, so that NaN equals NaN and -0.0 is not 0.0.
#[track_caller]
fn assert_same<T: std::fmt::Debug>(found: &[T], expected: &[T], what: impl std::fmt::Debug) {
    assert_eq!(found.len(), expected.len(), "{what:?}");
    for (position, (found, expected)) in found.iter().zip(expected).enumerate() {
        assert_eq!(format!("{found:?}"), format!("{expected:?}"), "at {position} of {what:?}");
    }
}

#[track_caller]
fn assert_close(found: f64, expected: f64, tolerance: f64, what: impl std::fmt::Debug) {
    let is_same = found == expected || (found.is_nan() && expected.is_nan());
    assert!(is_same || (found - expected).abs() <= tolerance, "{found} is not {expected}: {what:?}");
}

#[track_caller]
fn values<T: Element>(tensor: warpwright::Result<DeviceTensor<T>>) -> Vec<T> {
    tensor.unwrap().to_vec().unwrap()
}

/// Shapes and axes that reach every kind of tile, with one part and with several.
const LINES: [(&[usize], usize); 14] = [
    (&[300, 3], 1),
    (&[257, 7], 1),
    (&[70, 8], 1),
    (&[9, 101], 1),
    (&[3, 2048], 1),
    (&[3, 2049], 1),
    (&[2, 20_000], 1),
    (&[40_003], 0),
    (&[3, 500], 0),
    (&[2, 37, 36], 1),
    (&[70, 67], 0),
    (&[2100, 12], 0),
    (&[2, 4099, 3], 1),
    (&[600, 40], 0),
];

const LINE_PLANS: [&str; 8] = [
    "direction=Packed ragged=true",
    "direction=Rows ragged=false warps=1",
    "direction=Rows ragged=true warps=1",
    "direction=Rows warps=8",
    "direction=Columns warps=1",
    "direction=Columns warps=8 ragged=true",
    "direction=Rows split=true",
    "direction=Columns split=true",
];

/// A shape of up to four axes and a few thousand elements.
fn random_shape(rng: &mut Rng, least_rank: usize) -> Vec<usize> {
    let (rank, mut room) = (rng.usize(least_rank..=4), 3000);
    let mut axis = |_| {
        let len = [1, 2, 3, 4, 5, 8, 16, 33, 64, 257][rng.usize(..10)].min(room);
        room /= len;
        len
    };
    (0..rank).map(&mut axis).collect()
}

/// Appends digits to a number. It is associative and does not commute, so any change of order shows.
#[device]
#[derive(Clone, Copy)]
struct Append;

const BASE: u64 = 1_000_003;

#[device]
impl op::Operator<u32> for Append {
    type State = (u64, u64);
    type Output = u64;

    fn identity(&self) -> (u64, u64) {
        (0, 1)
    }

    fn lift(&self, value: u32, position: usize) -> (u64, u64) {
        (u64::from(value) ^ position as u64, BASE)
    }

    fn combine(&self, (a, m): (u64, u64), (b, n): (u64, u64)) -> (u64, u64) {
        (a.wrapping_mul(n).wrapping_add(b), m.wrapping_mul(n))
    }

    fn finish(&self, (number, _): (u64, u64), count: usize) -> u64 {
        number.wrapping_add(count as u64)
    }
}

/// What `Append` gives after each of `values`.
fn appended(values: &[u32]) -> Vec<u64> {
    let mut number = 0u64;
    let mut append = |(position, &value): (u64, &u32)| {
        number = number.wrapping_mul(BASE).wrapping_add(u64::from(value) ^ position);
        number.wrapping_add(position + 1)
    };
    (0..).zip(values).map(&mut append).collect()
}

/// For each result of working along `axes`, the positions of its elements. Both are in row-major order.
fn lines(shape: &[usize], axes: &[usize]) -> Vec<Vec<usize>> {
    let kept =
        Vec::from_iter((0..shape.len()).map(|axis| if axes.contains(&axis) { 1 } else { shape[axis] }));
    let mut lines = vec![Vec::new(); kept.iter().product()];
    for position in 0..shape.iter().product() {
        let (mut rest, mut line, mut stride) = (position, 0, 1);
        for (len, kept) in shape.iter().zip(&kept).rev() {
            (rest, line, stride) = (rest / len, line + rest % len % kept * stride, stride * kept);
        }
        lines[line].push(position);
    }
    lines
}
