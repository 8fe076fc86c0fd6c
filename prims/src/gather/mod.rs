//! The gather engine. Every index is checked: a negative one counts from the end, and one out of range is a fault.

pub(crate) mod index;
mod picked;
mod strips;

use crate::op::Operator;
use crate::source::{Padded, Source, Target, leading_strides, locate};
use crate::tuning::SECTOR;
use crate::{Segments, map, reduce_segments};
use picked::Picked;
use std::ops::Range;
use warpwright::prelude::*;
use warpwright::{Dims, Error, Result, Strides};

/// Evaluates `$body` with `$bits` as the unsigned integer type of the width of `$ty`, or else `$otherwise`. Moving elements
/// as their bits compiles one kernel for all types of a width.
macro_rules! as_bits {
    ($ty:ty, |$bits:ident| $body:expr, $otherwise:expr) => {
        as_bits!(@each $ty, $bits, $body, $otherwise, u8 u16 u32 u64)
    };
    (@each $ty:ty, $bits:ident, $body:expr, $otherwise:expr, $($unsigned:ident)*) => {
        $(if const { size_of::<$ty>() == size_of::<$unsigned>() && align_of::<$ty>() == align_of::<$unsigned>() } {
            type $bits = $unsigned;
            $body
        } else)* {
            $otherwise
        }
    };
}

pub(crate) use as_bits;

/// Picks elements of `source` along `axis`: for axis 1, `output[i][j][k] = source[i][indices[i][j][k]][k]`.
///
/// The output has the shape of `indices`. On the other axes, `source` may be longer than `indices`, or have
/// length 1. A negative index counts from the end; one that is out of range is a fault.
///
/// ```
/// # extern crate warpwright_runtime as warpwright;
/// # use {warpwright::prelude::*, warpwright_prims as prims};
/// let device = Device::any()?;
/// let (x, indices) = (device.upload(&[1, 2, 3, 4, 5, 6], [2, 3])?, device.upload(&[-1i64, 0], [2, 1])?);
/// assert_eq!(prims::gather(&x, 1, &indices)?.to_vec()?, [3, 4]);
/// # Ok::<(), warpwright::Error>(())
/// ```
#[track_caller]
pub fn gather<S: Source, I: Source<Item: Int>>(
    source: S,
    axis: isize,
    indices: I,
) -> Result<DeviceTensor<S::Item>> {
    let _call = warpwright::CallSite::enter();
    let ((device, own), shape) = (locate(&source)?, indices.shape()?);
    let axis = Strides::contiguous(&own)?.axis(axis)?;
    let fits = |other: usize| other == axis || own[other] == 1 || own[other] >= shape[other];
    if shape.len() != own.len() || !(0..own.len()).all(fits) {
        return Err(Error::Shape(format!(
            "cannot gather along axis {axis} of the shape {own:?} with indices of the shape {shape:?}: \
             the ranks must be equal, and on other axes the input must be as long as the indices, or of length 1"
        )));
    }
    let (mut output, axis) = (device.uninit(&shape)?, (axis, own[axis]));
    match source.as_view() {
        _ if output.is_empty() => {}
        Some(view) => as_bits!(
            S::Item,
            |Bits| gather_into(&&view.bitcast::<Bits>()?, axis, &indices, &&mut output.bitcast_mut()?),
            gather_into(&&view, axis, &indices, &&mut output)
        )?,
        None => gather_into(&source, axis, &indices, &&mut output)?,
    }
    Ok(output)
}

fn gather_into<S: Source, I: Source<Item: Int>>(
    source: &S,
    (axis, len): (usize, usize),
    indices: &I,
    target: &impl Target<Item = S::Item>,
) -> Result<()> {
    if picks_rows(indices, target.first_layout().shape, axis) {
        let Picked { source, indices, shape, axes, lens, inner } = elements(source, axis, indices)?;
        return map::run(&Picked::<_, _, true> { source, indices, shape, axes, lens, inner }, target);
    }
    strips::try_gather(source, (axis, len), indices, target)
        .unwrap_or_else(|| map::run(&elements(source, axis, indices)?, target))
}

/// Whether there are several positions after `axis`, and `indices` is known to be the same at all of them.
fn picks_rows<I: Source>(indices: &I, shape: &[usize], axis: usize) -> bool {
    let after =
        || leading_strides(indices, shape.len())[axis + 1..].iter().all(|&stride| stride == usize::MAX);
    shape[axis + 1..].iter().any(|&len| len > 1) && indices.as_view().is_some() && after()
}

/// The rows that `indices` picks along `axes`, by their row-major position within those.
pub(crate) fn rows<S: Source, I: Source<Item: Int>>(
    source: S,
    axes: Range<usize>,
    indices: I,
) -> Result<Picked<S, Padded<I>, true>> {
    let own = source.shape()?;
    let shape = index::picked_shape(&own, &axes, &indices.shape()?);
    Strides::contiguous(&shape)?;
    let inner = own.len() - axes.end;
    Ok(Picked { source, indices: Padded(indices, inner), shape, lens: own[axes.clone()].into(), axes, inner })
}

/// A gather as a lazy source. The shapes are known to fit.
pub(crate) fn elements<S: Source, I: Source<Item: Int>>(
    source: S,
    axis: usize,
    indices: I,
) -> Result<Picked<S, I, false>> {
    let (shape, lens) = (indices.shape()?, Dims::from_elem(source.shape()?[axis], 1));
    Ok(Picked { source, indices, inner: shape.len() - axis - 1, shape, axes: axis..axis + 1, lens })
}

/// [`index_select`] as a lazy source, which runs inside the primitive that reads it.
///
/// It refuses the target of an [`update`](crate::update), whose other elements may already be overwritten.
#[track_caller]
pub fn indexed<S: Source, I: Source<Item: Int>>(
    source: S,
    axis: isize,
    indices: I,
) -> Result<impl Source<Item = S::Item>> {
    let _call = warpwright::CallSite::enter();
    let axis = Strides::contiguous(&source.shape()?)?.axis(axis)?;
    let mut is_updated = false;
    source.for_each_layout(&mut |layout| is_updated |= layout.is_updated);
    if is_updated {
        return Err(Error::Launch(
            "`indexed` cannot read a tensor while `update` overwrites it; `index_select` copies it first"
                .into(),
        ));
    }
    rows(source, axis..axis + 1, indices)
}

fn copy_rows<S: Source, I: Source<Item: Int>>(
    source: S,
    axes: Range<usize>,
    indices: I,
) -> Result<DeviceTensor<S::Item>> {
    let picked = rows(&source, axes.clone(), &indices)?;
    let (device, shape) = locate(&picked)?;
    let mut output = device.uninit(shape)?;
    match source.as_view() {
        Some(view) => as_bits!(
            S::Item,
            |Bits| copy_rows_into(
                &rows(&view.bitcast::<Bits>()?, axes, &indices)?,
                &&mut output.bitcast_mut()?
            ),
            copy_rows_into(&picked, &&mut output)
        )?,
        None => copy_rows_into(&picked, &&mut output)?,
    }
    Ok(output)
}

fn copy_rows_into<S: Source, I: Source<Item: Int>>(
    picked: &Picked<S, I, true>,
    target: &impl Target<Item = S::Item>,
) -> Result<()> {
    let Picked { source, indices, shape, axes, lens, inner } = picked;
    let row: usize = shape[shape.len() - inner..].iter().product();
    // Rows of less than a sector are as costly to fetch as single elements.
    let is_narrow = row * size_of::<S::Item>() < SECTOR
        && axes.len() == 1
        && axes.end + inner == shape.len()
        && !shape.contains(&0);
    let in_strips = is_narrow.then(|| strips::try_gather(source, (axes.start, lens[0]), indices, target));
    in_strips.flatten().unwrap_or_else(|| map::run(picked, target))
}

/// The slices of `source` at `indices` along `axis`, as NumPy's `take`. The axes of `indices` stand in for `axis`.
///
/// ```
/// # extern crate warpwright_runtime as warpwright;
/// # use {warpwright::prelude::*, warpwright_prims as prims};
/// let device = Device::any()?;
/// let (table, tokens) = (device.upload(&[1, 2, 3, 4, 5, 6], [3, 2])?, device.upload(&[2u32, 0], [2])?);
/// assert_eq!(prims::index_select(&table, 0, &tokens)?.to_vec()?, [5, 6, 1, 2]);
/// # Ok::<(), warpwright::Error>(())
/// ```
#[track_caller]
pub fn index_select<S: Source, I: Source<Item: Int>>(
    source: S,
    axis: isize,
    indices: I,
) -> Result<DeviceTensor<S::Item>> {
    let _call = warpwright::CallSite::enter();
    let axis = Strides::contiguous(&source.shape()?)?.axis(axis)?;
    copy_rows(source, axis..axis + 1, indices)
}

/// The slices of `source` at some coordinates, as ONNX's `GatherND`.
///
/// The last axis of `indices` holds coordinates along the first axes of `source`. The other axes of `indices` stand in for those.
#[track_caller]
pub fn gather_nd<S: Source, I: Source<Item: Int>>(source: S, indices: I) -> Result<DeviceTensor<S::Item>> {
    let _call = warpwright::CallSite::enter();
    let (positions, count) = index::positions_of(&indices, &source.shape()?)?;
    copy_rows(source, 0..count, &positions)
}

/// Picks the rows of `table` at `indices`, which has one axis, and combines those of each of `bags` with `op`, in one pass.
///
/// ```
/// # extern crate warpwright_runtime as warpwright;
/// # use {warpwright::prelude::*, warpwright_prims::{self as prims, op}};
/// let device = Device::any()?;
/// let (table, words) = (device.upload(&[1.0f32, 2.0, 30.0, 40.0], [2, 2])?, device.upload(&[0, 1, 1], [3])?);
/// let bags = device.upload(&[0, 2, 3], [3])?;
/// assert_eq!(prims::embedding_bag(&table, &words, op::Sum, prims::Offsets(&bags))?.to_vec()?, [31.0, 42.0, 30.0, 40.0]);
/// # Ok::<(), warpwright::Error>(())
/// ```
#[track_caller]
pub fn embedding_bag<S: Source, I: Source<Item: Int>, O: Operator<S::Item>>(
    table: S,
    indices: I,
    op: O,
    bags: impl Segments,
) -> Result<DeviceTensor<O::Output>> {
    let _call = warpwright::CallSite::enter();
    crate::segments::check_flat(&indices, "the indices of bags")?;
    let axis = Strides::contiguous(&table.shape()?)?.axis(0)?;
    reduce_segments(rows(table, axis..axis + 1, indices)?, op, 0, bags)
}
