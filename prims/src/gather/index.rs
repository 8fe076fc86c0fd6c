//! What an index means.

use crate::source::{Read, Source, Traversal, broadcast_all, locate};
use std::ops::Range;
use warpwright::prelude::*;
use warpwright::{Dims, Error, Result, check_index};

/// A position that lies on no axis, so that a scatter skips its update.
pub const NO_POSITION: u64 = u64::MAX;

/// The position that `index` means on an axis of `len`, and whether there is one.
#[device]
pub fn try_resolve<I: Int>(index: I, len: usize) -> (usize, bool) {
    let position = usize::cast_from(index).wrapping_add(if index.is_negative() { len } else { 0 });
    let fits = size_of::<I>() <= size_of::<isize>() || I::cast_from(isize::cast_from(index)) == index;
    (position, (position < len) & fits)
}

/// That position, or a fault that shows `index` as it was given.
#[device]
pub fn resolve<I: Int>(index: I, len: usize) -> usize {
    let (position, is_valid) = try_resolve(index, len);
    check_index(is_valid, index, len);
    position
}

/// A bad coordinate leaves [`NO_POSITION`].
#[kernel(no_terminate, no_premises)]
fn flatten<R: Read<Item: Int>>(coordinates: &R, lens: Sequence<usize>, positions: &mut [u64]) {
    if ABSOLUTE_POS < positions.len() {
        positions[ABSOLUTE_POS] = NO_POSITION;
        let mut position = 0;
        #[unroll]
        for (axis, &len) in lens.iter().enumerate() {
            position = position * len + resolve(coordinates.read([0, ABSOLUTE_POS, axis]), len);
        }
        positions[ABSOLUTE_POS] = position as u64;
    }
}

/// Takes one more axis of `len` into row-major `positions`. A fault leaves [`NO_POSITION`], which stays.
#[kernel(no_terminate, no_premises)]
fn append_axis<R: Read<Item: Int>>(indices: &R, len: usize, positions: &mut [u64]) {
    let Some(position) = positions.get_mut(ABSOLUTE_POS) else { return };
    let before = std::mem::replace(position, NO_POSITION);
    if before != NO_POSITION {
        *position = before * len as u64 + resolve(indices.read([0, 0, ABSOLUTE_POS]), len) as u64;
    }
}

/// The shape of the rows that `indices` pick from `own`: their axes stand in for `axes`.
pub fn picked_shape(own: &[usize], axes: &Range<usize>, indices: &[usize]) -> Dims {
    own[..axes.start].iter().chain(indices).chain(&own[axes.end..]).copied().collect()
}

/// Row-major positions within the first axes of `shape`, from the coordinates along the last axis of `indices`, and
/// the number of those axes.
pub fn positions_of<I: Source<Item: Int>>(
    indices: &I,
    shape: &[usize],
) -> Result<(DeviceTensor<u64>, usize)> {
    let (device, own): (_, Dims) = locate(indices)?;
    let Some((&count, rows)) = own.split_last().filter(|(count, _)| **count <= shape.len()) else {
        return Err(Error::Shape(format!(
            "indices of the shape {own:?} must end in an axis of coordinates into the shape {shape:?}"
        )));
    };
    let (mut positions, traversal) = (device.uninit(rows)?, Traversal::around(&own, 0..rows.len(), 1));
    flatten::launch(
        device,
        Grid::covering(positions.len()),
        traversal.of(indices),
        shape[..count].into(),
        &mut positions,
    )?;
    Ok((positions, count))
}

/// Row-major positions within the first axes of `shape`, from one source of indices for each of those axes.
pub fn positions_of_each<I: Source<Item: Int>>(
    device: &Device,
    indices: &[I],
    shape: &[usize],
) -> Result<DeviceTensor<u64>> {
    if indices.is_empty() || indices.len() > shape.len() {
        return Err(Error::Shape(format!("cannot index the shape {shape:?} along {} axes", indices.len())));
    }
    let mut positions = device.zeros(broadcast_all(indices)?)?;
    let (grid, flat) = (Grid::covering(positions.len()), Traversal::flat(positions.shape(), 1));
    for (index, &len) in indices.iter().zip(shape) {
        append_axis::launch(device, grid, flat.of(index), len, &mut positions)?;
    }
    Ok(positions)
}
