//! Binary search.

use super::key::{Key, Order};
use crate::source::{Function, Read, Source, Traversal, locate};
use warpwright::prelude::*;
use warpwright::{Error, Result};

/// The first of `len` positions for which `is_below` is false, if it is true for all before that.
#[device]
pub fn partition_point(len: usize, is_below: impl Fn(usize) -> bool) -> usize {
    let (mut low, mut high) = (0, len);
    while low < high {
        let probe = low + (high - low) / 2;
        if is_below(probe) { low = probe + 1 } else { high = probe }
    }
    low
}

#[kernel(no_terminate, no_premises)]
fn search<K: Key, S: Read<Item = K>, Q: Read<Item = K>>(
    sorted: &S,
    len: usize,
    queries: &Q,
    per_line: FastDivmod<usize>,
    #[comptime] upper: bool,
    found: &mut [i64],
) {
    if ABSOLUTE_POS < found.len() {
        let (line, order, query) = (
            per_line.div_mod(ABSOLUTE_POS).0,
            Order { descending: false, bits: None },
            queries.read([0, 0, ABSOLUTE_POS]),
        );
        let is_below = |position: usize| match upper {
            true => !order.call((query, sorted.read([0, line, position]))),
            false => order.call((sorted.read([0, line, position]), query)),
        };
        found[ABSOLUTE_POS] = partition_point(len, is_below) as i64;
    }
}

fn bound<K: Key>(
    sorted: impl Source<Item = K>,
    queries: impl Source<Item = K>,
    upper: bool,
) -> Result<DeviceTensor<i64>> {
    let ((device, own), shape) = (locate(&sorted)?, queries.shape()?);
    let Some((&len, lines)) = own.split_last().filter(|(_, lines)| shape.starts_with(lines)) else {
        return Err(Error::Shape(format!(
            "cannot search the lines of the shape {own:?} for queries of the shape {shape:?}: the axes before the last must start the queries' too"
        )));
    };
    let (mut found, per_line) =
        (device.uninit(&shape)?, FastDivmod::new(shape[lines.len()..].iter().product()));
    let (along, flat) = (Traversal::around(&own, 0..lines.len(), 1), Traversal::flat(&shape, 1));
    search::launch(
        device,
        Grid::covering(found.len()),
        along.of(&sorted),
        len,
        flat.of(&queries),
        per_line,
        upper,
        &mut found,
    )?;
    Ok(found)
}

/// For each of `queries`, how many elements of `sorted` are smaller. `sorted` ascends along its last axis, and if it has
/// others, each of its lines has its own queries.
///
/// ```
/// # extern crate warpwright_runtime as warpwright;
/// # use {warpwright::prelude::*, warpwright_prims as prims};
/// let device = Device::any()?;
/// let (sorted, queries) = (device.upload(&[1, 3, 3, 8], [4])?, device.upload(&[3, 9], [2])?);
/// assert_eq!(prims::lower_bound(&sorted, &queries)?.to_vec()?, [1, 4]);
/// assert_eq!(prims::upper_bound(&sorted, &queries)?.to_vec()?, [3, 4]);
/// # Ok::<(), warpwright::Error>(())
/// ```
#[track_caller]
pub fn lower_bound<K: Key>(
    sorted: impl Source<Item = K>,
    queries: impl Source<Item = K>,
) -> Result<DeviceTensor<i64>> {
    let _call = warpwright::CallSite::enter();
    bound(sorted, queries, false)
}

/// As [`lower_bound`], for the elements that are smaller or equal.
#[track_caller]
pub fn upper_bound<K: Key>(
    sorted: impl Source<Item = K>,
    queries: impl Source<Item = K>,
) -> Result<DeviceTensor<i64>> {
    let _call = warpwright::CallSite::enter();
    bound(sorted, queries, true)
}
