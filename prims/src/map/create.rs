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

/// Evenly spaced values in `f64`.
#[device]
#[derive(Clone, Copy)]
struct Progression {
    start: f64,
    /// A power of two that `step` is measured in. It is 1, unless the distance between the ends is huge or tiny.
    unit: f64,
    start_in_units: f64,
    step: f64,
}

impl Progression {
    /// `step` gets the distance between the ends and the unit, and gives the step. Both lengths are in that unit.
    fn new(start: f64, end: f64, step: impl FnOnce(f64, f64) -> f64) -> Self {
        let unit = match (end - start).abs() {
            f64::INFINITY => 2.0,
            distance if distance > 0.0 && distance < 2f64.powi(-900) => 2f64.powi(-100),
            _ => 1.0,
        };
        Self { start, unit, start_in_units: start / unit, step: step(end / unit - start / unit, unit) }
    }
}

#[device]
impl Progression {
    fn at(&self, position: usize) -> f64 {
        match position {
            0 => self.start,
            _ => (self.start_in_units + position as f64 * self.step) * self.unit,
        }
    }
}

/// The values of an [`arange`] of floats, and their number if it is finite.
fn float_range<T: Numeric>(start: T, end: T, step: T) -> (Progression, Option<usize>) {
    let [from, to, by] = [start, end, step].map(f64::cast_from);
    let values = Progression::new(from, to, |_, unit| by / unit);
    let steps = (to / values.unit - values.start_in_units) / values.step;
    let is_before_end = |value: T| if by > 0.0 { value < end } else { value > end };
    let len = match steps.ceil() as usize {
        _ if !steps.is_finite() => return (values, None),
        0 | 1 => usize::from(is_before_end(start)),
        // A step such as 0.01 is rounded, so a whole number of them can fall just short of `end`, and then round to it.
        len if steps.round() < steps && !is_before_end(T::cast_from(values.at(len - 1))) => len - 1,
        len => len,
    };
    (values, Some(len))
}

/// The number of values in an [`arange`] of integers, unless `step` is zero.
fn integer_count<T: Numeric>(start: T, end: T, step: T) -> Option<usize> {
    let (low, high, stride) = match step > T::ZERO {
        true => (start, end, u128::cast_from(step)),
        false => (end, start, u128::cast_from(step).wrapping_neg()),
    };
    let distance = if low < high { u128::cast_from(high).wrapping_sub(u128::cast_from(low)) } else { 0 };
    (stride > 0).then(|| distance.div_ceil(stride).try_into().unwrap_or(usize::MAX))
}

/// The lazy source `start`, `start + step` and so on, up to but without `end`. Floats are computed in `f64`.
///
/// A last value that lies within half a step of `end` and rounds to it is left out, so `arange(0f32, 1.0, 0.01)` has 100.
#[track_caller]
pub fn arange<T: Numeric>(
    device: &Device,
    start: T,
    end: T,
    step: T,
) -> Result<impl Source<Item = T> + Clone> {
    let _call = warpwright::CallSite::enter();
    let (floats, float_count) = float_range(start, end, step);
    let len = if has_fractions::<T>() { float_count } else { integer_count(start, end, step) };
    let len = len
        .ok_or_else(|| Error::Shape(format!("steps of {step} from {start} to {end} have no finite count")))?;
    let element = device_fn!(|i: usize| match self::has_fractions::<T>() {
        true => T::cast_from(floats.at(i)),
        false => start + T::cast_from(i) * step,
    });
    Ok(generate(device, [len], element))
}

/// A lazy source of `len` evenly spaced values from `start` to `end`, both included. They are computed in `f64`.
pub fn linspace<T: Float>(device: &Device, start: T, end: T, len: usize) -> impl Source<Item = T> + Clone {
    let last = len.saturating_sub(1).max(1);
    let values = Progression::new(start.to_f64(), end.to_f64(), |distance, _| distance / last as f64);
    let element = device_fn!(|i: usize| if i == last { end } else { T::cast_from(values.at(i)) });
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
    // A rounded logarithm could lead past an end, and so past the largest number.
    let (least, most) = (start.abs().min(end.abs()), start.abs().max(end.abs()));
    let element = device_fn!(|i: usize| match i {
        0 => start,
        _ if i == last => end,
        _ => T::cast_from((from + i as f64 * step).exp10()).max(least).min(most).copysign(start),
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
