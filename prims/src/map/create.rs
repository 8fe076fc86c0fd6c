//! Tensors that are made from nothing.

use super::{contiguous, copy};
use crate::elementwise::Elementwise;
use crate::elementwise::number::has_fractions;
use crate::source::{Lazy, Positions, Source, Target, lazy, positions, scalar};
use warpwright::prelude::*;
use warpwright::{DeviceFn, Error, Result};

/// Sets every element of `target` to `value`.
#[track_caller]
pub fn fill<T: Target>(target: T, value: T::Item) -> Result<()> {
    let _call = warpwright::CallSite::enter();
    copy(scalar(value), target)
}

/// A tensor of `shape` whose elements are all `value`.
#[track_caller]
pub fn full<T: Element>(device: &Device, shape: impl AsRef<[usize]>, value: T) -> Result<DeviceTensor<T>> {
    let _call = warpwright::CallSite::enter();
    let mut output = device.uninit(shape)?;
    fill(&mut output, value)?;
    Ok(output)
}

/// A lazy source of `shape` whose elements are `function` of their row-major positions.
///
/// ```
/// # extern crate warpwright_runtime as warpwright;
/// # use {warpwright::prelude::*, warpwright_prims::{self as prims, Elementwise}};
/// let device = Device::any()?;
/// assert_eq!(prims::generate(&device, [4], device_fn!(|i: usize| 1u8 << i)).eval()?.to_vec()?, [1, 2, 4, 8]);
/// # Ok::<(), warpwright::Error>(())
/// ```
pub fn generate<F, C>(
    device: &Device,
    shape: impl AsRef<[usize]>,
    function: DeviceFn<F, C>,
) -> Lazy<(Positions<'_>,), F, C> {
    lazy(positions(device, shape), function)
}

/// The lazy source `start`, `start + step` and so on, up to but without `end`. Floats are computed in `f64`.
#[track_caller]
pub fn arange<T: Numeric>(
    device: &Device,
    start: T,
    end: T,
    step: T,
) -> Result<impl Source<Item = T> + Clone> {
    let _call = warpwright::CallSite::enter();
    let len = if has_fractions::<T>() {
        let steps = (f64::cast_from(end) - f64::cast_from(start)) / f64::cast_from(step);
        steps.is_finite().then(|| steps.ceil() as usize)
    } else {
        let (distance, step) =
            (i128::cast_from(end).saturating_sub(i128::cast_from(start)), i128::cast_from(step));
        let steps = distance.saturating_add(step - step.signum()).checked_div(step);
        steps.map(|steps| steps.clamp(0, usize::MAX as i128) as usize)
    };
    let len = len
        .ok_or_else(|| Error::Shape(format!("steps of {step} from {start} to {end} have no finite count")))?;
    let element = device_fn!(|i: usize| match self::has_fractions::<T>() {
        true => T::cast_from(f64::cast_from(start) + i as f64 * f64::cast_from(step)),
        false => start + T::cast_from(i) * step,
    });
    Ok(generate(device, [len], element))
}

/// A lazy source of `len` evenly spaced values from `start` to `end`, both included. They are computed in `f64`.
pub fn linspace<T: Float>(device: &Device, start: T, end: T, len: usize) -> impl Source<Item = T> + Clone {
    let (start, end, last) = (start.to_f64(), end.to_f64(), len.saturating_sub(1));
    let step = (end - start) / last as f64;
    let element = device_fn!(|i: usize| T::cast_from(match i {
        0 => start,
        _ if i == last => end,
        _ => start + i as f64 * step,
    }));
    generate(device, [len], element)
}

/// As [`linspace`], with an even ratio between neighbours. The ends must have one sign, and not be zero.
#[track_caller]
pub fn geomspace<T: Float>(
    device: &Device,
    start: T,
    end: T,
    len: usize,
) -> Result<impl Source<Item = T> + Clone> {
    let _call = warpwright::CallSite::enter();
    if !((start > T::ZERO && end > T::ZERO) || (start < T::ZERO && end < T::ZERO)) {
        return Err(Error::Shape(format!("no geometric sequence leads from {start} to {end}")));
    }
    let (from, to, last) = (start.to_f64().abs().log10(), end.to_f64().abs().log10(), len.saturating_sub(1));
    let step = (to - from) / last as f64;
    let element = device_fn!(|i: usize| match i {
        0 => start,
        _ if i == last => end,
        _ => T::cast_from((from + i as f64 * step).exp10()).copysign(start),
    });
    Ok(generate(device, [len], element))
}

/// A lazy mask of the diagonals from `first` to `last`. The main one is 0, and those above it count up.
pub fn band(
    device: &Device,
    shape: [usize; 2],
    first: isize,
    last: isize,
) -> impl Source<Item = bool> + Clone {
    let grid = positions(device, shape);
    let is_inside = device_fn!(|row: usize, column: usize| {
        let diagonal = column as isize - row as isize;
        (first <= diagonal) & (diagonal <= last)
    });
    lazy((grid.along(0), grid.along(1)), is_inside)
}

/// A lazy mask that is true on and below `diagonal`, as a causal mask is for 0.
pub fn tril_mask(device: &Device, shape: [usize; 2], diagonal: isize) -> impl Source<Item = bool> + Clone {
    band(device, shape, isize::MIN, diagonal)
}

/// A lazy mask that is true on and above `diagonal`.
pub fn triu_mask(device: &Device, shape: [usize; 2], diagonal: isize) -> impl Source<Item = bool> + Clone {
    band(device, shape, diagonal, isize::MAX)
}

/// A matrix with ones on the main diagonal, and zeros elsewhere. For a lazy one or another diagonal, cast a [`band`].
pub fn eye<T: Convert>(device: &Device, shape: [usize; 2]) -> Result<DeviceTensor<T>> {
    contiguous(band(device, shape, 0, 0).cast())
}
