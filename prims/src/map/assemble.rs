//! Tensors that are put together from copies of others.

use super::copy;
use super::create::fill;
use crate::source::{Source, check_output, locate};
use warpwright::prelude::*;
use warpwright::{Dims, Error, Result, Storage, StorageMut, Strides, TensorBase};

/// What [`pad`] puts around a tensor. The examples pad `[1, 2, 3]` by two on the left.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Padding<T> {
    /// That value.
    Constant(T),
    /// `[1, 1, 1, 2, 3]`
    Edge,
    /// `[3, 2, 1, 2, 3]`
    Reflect,
    /// `[2, 3, 1, 2, 3]`
    Wrap,
}

fn too_long() -> Error {
    Error::Shape("the result would have too many elements".into())
}

/// The device, the result's shape and the position of `axis` in it. With `stacked`, that axis is a new one.
fn joined<S: Source>(parts: &[S], axis: isize, stacked: bool) -> Result<(&Device, Dims, usize)> {
    let (device, first) = locate(parts.first().ok_or(Error::Shape("there are no tensors to join".into()))?)?;
    let mut shape = first.clone();
    shape.extend(stacked.then_some(0));
    let axis = Strides::contiguous(&shape)?.axis(axis)?;
    shape[axis..].rotate_right(stacked.into());
    shape[axis] = 0;
    for part in parts {
        let own = part.shape()?;
        let agrees = |other: usize| own[other] == first[other] || (other == axis && !stacked);
        if own.len() != first.len() || !(0..own.len()).all(agrees) {
            return Err(Error::Shape(format!(
                "cannot join the shapes {first:?} and {own:?} along axis {axis}"
            )));
        }
        shape[axis] = shape[axis].checked_add(if stacked { 1 } else { own[axis] }).ok_or_else(too_long)?;
    }
    Ok((device, shape, axis))
}

/// Joins `parts` along `axis`, the only one on which their shapes may differ.
///
/// ```
/// # extern crate warpwright_runtime as warpwright;
/// # use {warpwright::prelude::*, warpwright_prims as prims};
/// let x = Device::any()?.upload(&[1, 2, 3, 4], [2, 2])?;
/// assert_eq!(prims::concat(&[&x.view(), &x.slice(1, ..1)?], 1)?.to_vec()?, [1, 2, 1, 3, 4, 3]);
/// # Ok::<(), warpwright::Error>(())
/// ```
#[track_caller]
pub fn concat<S: Source>(parts: &[S], axis: isize) -> Result<DeviceTensor<S::Item>> {
    let _call = warpwright::CallSite::enter();
    let (device, shape, _) = joined(parts, axis, false)?;
    device.uninit(shape).and_then(|mut output| concat_into(parts, axis, &mut output).map(|()| output))
}

/// As [`concat()`], into `target`.
#[track_caller]
pub fn concat_into<S: Source>(
    parts: &[S],
    axis: isize,
    target: &mut TensorBase<impl StorageMut<Element = S::Item>>,
) -> Result<()> {
    let _call = warpwright::CallSite::enter();
    let ((_, shape, position), mut start) = (joined(parts, axis, false)?, 0);
    check_output(&target, &shape)?;
    parts.iter().try_for_each(|part| {
        let len = part.shape()?[position];
        start += len;
        copy(part, &mut target.slice_mut(axis, start - len..start)?)
    })
}

/// Joins `parts` of one shape along a new axis, which is `axis` of the result.
#[track_caller]
pub fn stack<S: Source>(parts: &[S], axis: isize) -> Result<DeviceTensor<S::Item>> {
    let _call = warpwright::CallSite::enter();
    let (device, shape, _) = joined(parts, axis, true)?;
    device.uninit(shape).and_then(|mut output| stack_into(parts, axis, &mut output).map(|()| output))
}

/// As [`stack`], into `target`.
#[track_caller]
pub fn stack_into<S: Source>(
    parts: &[S],
    axis: isize,
    target: &mut TensorBase<impl StorageMut<Element = S::Item>>,
) -> Result<()> {
    let _call = warpwright::CallSite::enter();
    check_output(&target, &joined(parts, axis, true)?.1)?;
    parts.iter().enumerate().try_for_each(|(i, part)| copy(part, &mut target.index_axis_mut(axis, i)?))
}

/// The result's shape, from one setting for each axis.
fn grown<P: Copy>(shape: &[usize], settings: &[P], grow: impl Fn(usize, P) -> Option<usize>) -> Result<Dims> {
    if settings.len() != shape.len() {
        let given = settings.len();
        return Err(Error::Shape(format!(
            "the shape {shape:?} needs an amount for each axis, and {given} were given"
        )));
    }
    shape.iter().zip(settings).map(|(&len, &setting)| grow(len, setting).ok_or_else(too_long)).collect()
}

/// The whole of `view`, `counts[axis]` times along each axis, as NumPy's `tile`.
///
/// To repeat each element instead, `unsqueeze`, `broadcast_to` and copy.
#[track_caller]
pub fn repeat<S: Storage>(
    view: &TensorBase<S>,
    counts: impl AsRef<[usize]>,
) -> Result<DeviceTensor<S::Element>> {
    let _call = warpwright::CallSite::enter();
    let mut output =
        view.device().uninit(grown(view.layout().shape(), counts.as_ref(), usize::checked_mul)?)?;
    repeat_into(view, counts, &mut output).map(|()| output)
}

/// As [`repeat`], into `target`.
#[track_caller]
pub fn repeat_into<S: Storage>(
    view: &TensorBase<S>,
    counts: impl AsRef<[usize]>,
    target: &mut TensorBase<impl StorageMut<Element = S::Element>>,
) -> Result<()> {
    let _call = warpwright::CallSite::enter();
    let (shape, counts) = (view.layout().shape(), counts.as_ref());
    check_output(&target, &grown(shape, counts, usize::checked_mul)?)?;
    let once: Dims = shape.iter().flat_map(|&len| [1, len]).collect();
    let often: Dims = shape.iter().zip(counts).flat_map(|(&len, &count)| [count, len]).collect();
    copy(&view.reshape(once)?, &mut target.reshape_mut(often)?)
}

fn padded(shape: &[usize], amounts: &[(usize, usize)]) -> Result<Dims> {
    grown(shape, amounts, |len, (before, after)| len.checked_add(before)?.checked_add(after))
}

/// `view` with `amounts[axis]` more elements before and after it along each axis.
///
/// `Reflect` adds less than an axis's length on each side, and `Wrap` no more than it.
///
/// ```
/// # extern crate warpwright_runtime as warpwright;
/// # use {warpwright::prelude::*, warpwright_prims as prims};
/// let x = Device::any()?.upload(&[1, 2, 3], [3])?;
/// assert_eq!(prims::pad(&x, [(2, 1)], prims::Padding::Reflect)?.to_vec()?, [3, 2, 1, 2, 3, 2]);
/// # Ok::<(), warpwright::Error>(())
/// ```
#[track_caller]
pub fn pad<S: Storage>(
    view: &TensorBase<S>,
    amounts: impl AsRef<[(usize, usize)]>,
    padding: Padding<S::Element>,
) -> Result<DeviceTensor<S::Element>> {
    let _call = warpwright::CallSite::enter();
    let mut output = view.device().uninit(padded(view.layout().shape(), amounts.as_ref())?)?;
    pad_into(view, amounts, padding, &mut output).map(|()| output)
}

/// As [`pad`], into `target`.
#[track_caller]
pub fn pad_into<S: Storage>(
    view: &TensorBase<S>,
    amounts: impl AsRef<[(usize, usize)]>,
    padding: Padding<S::Element>,
    target: &mut TensorBase<impl StorageMut<Element = S::Element>>,
) -> Result<()> {
    let _call = warpwright::CallSite::enter();
    let (shape, amounts) = (view.layout().shape(), amounts.as_ref());
    check_output(&target, &padded(shape, amounts)?)?;
    for (axis, (&len, &(before, after))) in shape.iter().zip(amounts).enumerate() {
        let (name, most) = match padding {
            Padding::Constant(_) => continue,
            Padding::Edge => ("Edge", if len == 0 { 0 } else { usize::MAX }),
            Padding::Reflect => ("Reflect", len.saturating_sub(1)),
            Padding::Wrap => ("Wrap", len),
        };
        if before.max(after) > most {
            return Err(Error::Shape(format!(
                "`{name}` pads axis {axis} of the shape {shape:?} by at most {most}"
            )));
        }
    }
    pad_from(0, view.view(), amounts, padding, target.view_mut())
}

/// Cuts `axis` into the part before, the view's own and the part after, and pads the later axes of each.
fn pad_from<T: Element>(
    axis: isize,
    view: TensorView<T>,
    amounts: &[(usize, usize)],
    padding: Padding<T>,
    mut target: TensorViewMut<T>,
) -> Result<()> {
    let Some((&(before, after), later)) = amounts.split_first() else { return copy(&view, &mut target) };
    let len = view.layout().shape()[axis as usize];
    for (start, count, is_after) in [(0, before, false), (before + len, after, true)] {
        let mut border = target.slice_mut(axis, start..start + count)?;
        let ends = |skipped: usize, count: usize, last: bool| match last {
            true => view.slice(axis, len - skipped - count..len - skipped),
            false => view.slice(axis, skipped..skipped + count),
        };
        match padding {
            _ if count == 0 => {}
            Padding::Constant(value) => fill(&mut border, value)?,
            Padding::Edge => pad_from(axis + 1, ends(0, 1, is_after)?, later, padding, border)?,
            Padding::Reflect => {
                pad_from(axis + 1, ends(1, count, is_after)?.flip(axis)?, later, padding, border)?
            }
            Padding::Wrap => pad_from(axis + 1, ends(0, count, !is_after)?, later, padding, border)?,
        }
    }
    pad_from(axis + 1, view, later, padding, target.slice_mut(axis, before..before + len)?)
}
