//! What an index means.

use crate::source::{Read, Source, Traversal, locate};
use std::ops::Range;
use warpwright::prelude::*;
use warpwright::{Dims, Error, Result, check_index};

/// The position that `index` means on an axis of `len`, and whether there is one.
#[device]
pub fn try_resolve<I: Int>(index: I, len: usize) -> (usize, bool) {
    let position = usize::cast_from(index).wrapping_add(if index.is_negative() { len } else { 0 });
    (position, (position < len) & (I::cast_from(usize::cast_from(index)) == index))
}

/// That position, or a fault that shows `index` as it was given.
#[device]
pub fn resolve<I: Int>(index: I, len: usize) -> usize {
    let (position, is_valid) = try_resolve(index, len);
    check_index(is_valid, index, len);
    position
}

/// A bad coordinate leaves a position that is out of range too, so that a scatter skips it.
#[kernel]
fn flatten<R: Read<Item: Int>>(coordinates: &R, lens: Sequence<usize>, positions: &mut [u64]) {
    if ABSOLUTE_POS < positions.len() {
        positions[ABSOLUTE_POS] = u64::MAX;
        let mut position = 0;
        #[unroll]
        for (axis, &len) in lens.iter().enumerate() {
            position = position * len + resolve(coordinates.read([0, ABSOLUTE_POS, axis]), len);
        }
        positions[ABSOLUTE_POS] = position as u64;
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
