//! Random views, each with a model of its elements that owes nothing to the library.

use fastrand::Rng;
use warpwright::prelude::*;

pub struct Sample<T> {
    pub tensor: DeviceTensor<T>,
    /// In row-major order.
    pub values: Vec<T>,
}

/// The coordinates of every element of `shape`, in row-major order.
pub fn coordinates(shape: &[usize]) -> Vec<Vec<usize>> {
    shape.iter().fold(vec![vec![]], |outer, &len| {
        outer.iter().flat_map(|start| (0..len).map(move |i| [&start[..], &[i]].concat())).collect()
    })
}

pub fn position(coordinates: &[usize], shape: &[usize]) -> usize {
    coordinates.iter().zip(shape).fold(0, |position, (coordinate, len)| position * len + coordinate)
}

#[derive(Clone, Copy)]
enum Axis {
    Plain,
    Flipped,
    Offset(usize),
    Stepped,
    Repeated,
}

impl<T: Element> Sample<T> {
    pub fn contiguous(device: &Device, rng: &mut Rng, shape: &[usize], make: impl Fn(&mut Rng) -> T) -> Self {
        let values = Vec::from_iter((0..shape.iter().product()).map(|_| make(rng)));
        Self { tensor: device.upload(&values, shape).unwrap(), values }
    }

    /// A view of `shape` whose axes are stored in any order, and may be flipped, offset, stepped or broadcast.
    pub fn new(device: &Device, rng: &mut Rng, shape: &[usize], make: impl Fn(&mut Rng) -> T) -> Self {
        let choices = [
            Axis::Plain,
            Axis::Plain,
            Axis::Plain,
            Axis::Flipped,
            Axis::Offset(3),
            Axis::Offset(4),
            Axis::Stepped,
            Axis::Repeated,
        ];
        let axes = Vec::from_iter(shape.iter().map(|_| choices[rng.usize(..choices.len())]));
        let mut order = Vec::from_iter(0..shape.len());
        if rng.bool() {
            rng.shuffle(&mut order);
        }
        // The stored length of an axis, and where a coordinate lies along it.
        let stored = |axis: usize, i: usize| match (axes[axis], shape[axis]) {
            (Axis::Plain, len) => (len, i),
            (Axis::Flipped, len) => (len, len.wrapping_sub(i + 1)),
            (Axis::Offset(skipped), len) => (len + skipped, i + skipped),
            (Axis::Stepped, len) => (len * 2, i * 2),
            (Axis::Repeated, _) => (1, 0),
        };
        let base_shape = Vec::from_iter(order.iter().map(|&axis| stored(axis, 0).0));
        let base = Self::contiguous(device, rng, &base_shape, make);
        let value = |at: &Vec<usize>| {
            base.values
                [position(&Vec::from_iter(order.iter().map(|&axis| stored(axis, at[axis]).1)), &base_shape)]
        };
        let values = coordinates(shape).iter().map(value).collect();

        let inverse = Vec::from_iter(
            (0..shape.len()).map(|axis| order.iter().position(|&other| other == axis).unwrap() as isize),
        );
        let tensor =
            (0..).zip(&axes).try_fold(base.tensor.into_permuted(inverse).unwrap(), |view, (axis, kind)| {
                match *kind {
                    Axis::Flipped => view.into_flipped(axis),
                    Axis::Offset(skipped) => view.into_sliced(axis, skipped..),
                    Axis::Stepped => view.into_stepped(axis, 2),
                    Axis::Plain | Axis::Repeated => Ok(view),
                }
            });
        Self { tensor: tensor.unwrap().into_broadcast(shape).unwrap(), values }
    }
}
