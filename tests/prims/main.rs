//! The primitives, against plain Rust on the host.

#[path = "../common/mod.rs"]
mod common;

mod gather;
mod map;
mod reduce;
mod scan;

use fastrand::Rng;
use warpwright::prelude::*;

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
