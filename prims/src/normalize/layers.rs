//! The normalisations of neural networks.

use super::{normalize, normalize_into};
use crate::elementwise::IntoSource;
use crate::op::units::{inverse_unit, unit_of};
use crate::op::{
    Exponentials, Finished, L2Norm, LogSumExp, Moments, Operator, Scaled, SumExp, Variance, shifted_exp,
};
use crate::source::{Function, Source, Target, Through, Zip, check_broadcasts, check_output, locate};
use crate::{Axes, Elementwise, Number};
use warpwright::Result;
use warpwright::prelude::*;

/// `e^x` over its sum along `axes`, without overflow. Minus infinity gives 0, and a line of nothing else NaN.
///
/// ```
/// # extern crate warpwright_runtime as warpwright;
/// # use {warpwright::prelude::*, warpwright_prims as prims};
/// let x = Device::any()?.upload(&[f32::NEG_INFINITY, 300.0, 300.0], [3])?;
/// assert_eq!(prims::softmax(&x, -1)?.to_vec()?, [0.0, 0.5, 0.5]);
/// # Ok::<(), warpwright::Error>(())
/// ```
#[track_caller]
pub fn softmax<T: Number>(source: impl Source<Item = T>, axes: impl Axes) -> Result<DeviceTensor<T::Real>> {
    let _call = warpwright::CallSite::enter();
    let share = device_fn!(|x: T, line: (T::Computed, T::Computed)| T::Real::cast_from(
        shifted_exp::<T>(T::Computed::cast_from(x) - line.0) * line.1
    ));
    normalize(source, Finished(SumExp, Shares), axes, share)
}

/// The logarithm of [`softmax`], computed directly.
#[track_caller]
pub fn log_softmax<T: Number>(
    source: impl Source<Item = T>,
    axes: impl Axes,
) -> Result<DeviceTensor<T::Real>> {
    let _call = warpwright::CallSite::enter();
    let share = device_fn!(|x: T, line: (T::Computed, T::Computed)| T::Real::cast_from(
        T::Computed::cast_from(x) - line.0 - line.1
    ));
    normalize(source, Finished(LogSumExp, Shares), axes, share)
}

/// From the state of a line, what to subtract from each element, and then what to multiply by or to subtract.
#[device]
struct Shares;

/// Beside an infinite term, no share is defined.
#[device]
fn finite_or_nan<F: Float>(sum: F) -> F {
    if sum.is_finite() { sum } else { F::NAN }
}

#[device]
impl<F: Float> Function<(Scaled<F>, usize)> for Shares {
    type Output = (F, F);

    fn call(&self, (state, _): (Scaled<F>, usize)) -> (F, F) {
        (state.scale, finite_or_nan(state.sum).recip())
    }
}

#[device]
impl<F: Float> Function<(Exponentials<F>, usize)> for Shares {
    type Output = (F, F);

    fn call(&self, (state, _): (Exponentials<F>, usize)) -> (F, F) {
        (state.largest, finite_or_nan(state.rest).ln_1p())
    }
}

/// How a line's elements are standardised: `(x * per_unit - mean) * factor`. In the line's unit, no step overflows.
#[device]
#[derive(Clone, Copy)]
struct Standard<F> {
    per_unit: F,
    mean: F,
    factor: F,
}

/// The function from the state of a line to its [`Standard`].
#[device]
struct Epsilon<F> {
    /// The square root of epsilon's absolute value, with its sign. It is a length, and so scales as the elements do.
    root: F,
    /// Keeps a positive epsilon from vanishing beside a large unit, which would make a constant line NaN.
    is_positive: bool,
}

impl<F: Float> Epsilon<F> {
    fn new(epsilon: f64) -> Self {
        Self { root: F::cast_from(epsilon.abs().sqrt().copysign(epsilon)), is_positive: epsilon > 0.0 }
    }
}

#[device]
impl<F: Float> Epsilon<F> {
    fn standard(&self, line: Moments<F>) -> Standard<F> {
        let line = line.in_unit(line.unit.max(unit_of(self.root.abs())));
        let per_unit = inverse_unit(line.unit);
        let root = self.root * per_unit;
        let epsilon = if self.is_positive { (root * root).max(F::MIN_POSITIVE) } else { root * root.abs() };
        Standard { per_unit, mean: line.mean, factor: (line.squares / line.count + epsilon).sqrt().recip() }
    }
}

#[device]
impl<F: Float> Function<(Moments<F>, usize)> for Epsilon<F> {
    type Output = Standard<F>;

    fn call(&self, (state, _): (Moments<F>, usize)) -> Standard<F> {
        self.standard(state)
    }
}

#[device]
impl<F: Float> Function<(Scaled<F>, usize)> for Epsilon<F> {
    type Output = Standard<F>;

    fn call(&self, (state, count): (Scaled<F>, usize)) -> Standard<F> {
        self.standard(Moments {
            count: F::cast_from(count),
            unit: state.scale,
            mean: F::ZERO,
            squares: state.sum,
        })
    }
}

/// `(x - mean) / sqrt(variance + epsilon) * weight + bias` along `axes`, rounded once and without overflow.
///
/// `weight` and `bias` are scalars, or sources that broadcast to the shape of `source`.
///
/// ```
/// # extern crate warpwright_runtime as warpwright;
/// # use {warpwright::prelude::*, warpwright_prims as prims};
/// let device = Device::any()?;
/// let (x, weight) = (device.upload(&[1.0f32, 5.0], [1, 2])?, device.upload(&[2.0, 3.0], [2])?);
/// assert_eq!(prims::layer_norm(&x, -1, &weight, 0.5, 0.0)?.to_vec()?, [-1.5, 3.5]);
/// # Ok::<(), warpwright::Error>(())
/// ```
#[track_caller]
pub fn layer_norm<T: Number, WeightKind, BiasKind>(
    source: impl Source<Item = T>,
    axes: impl Axes,
    weight: impl IntoSource<T::Real, WeightKind>,
    bias: impl IntoSource<T::Real, BiasKind>,
    epsilon: f64,
) -> Result<DeviceTensor<T::Real>> {
    let _call = warpwright::CallSite::enter();
    let (device, shape) = locate(&source)?;
    let mut output = device.uninit(&shape)?;
    layer_norm_into(
        source,
        axes,
        weight.into_source().cast(),
        bias.into_source().cast(),
        epsilon,
        &mut output,
    )?;
    Ok(output)
}

/// As [`layer_norm`], with weights of the type that is computed in, into any float `target` of the shape of `source`.
#[track_caller]
pub fn layer_norm_into<T: Number>(
    source: impl Source<Item = T>,
    axes: impl Axes,
    weight: impl Source<Item = T::Computed>,
    bias: impl Source<Item = T::Computed>,
    epsilon: f64,
    target: impl Target<Item: Float>,
) -> Result<()> {
    let _call = warpwright::CallSite::enter();
    let op = Finished(Variance { ddof: 0 }, Epsilon::<T::Computed>::new(epsilon));
    standardize(&source, &op, &axes, Zip((weight, bias)), target)
}

/// `x / sqrt(mean(x^2) + epsilon) * weight` along `axes`, rounded once and without overflow.
#[track_caller]
pub fn rms_norm<T: Number, WeightKind>(
    source: impl Source<Item = T>,
    axes: impl Axes,
    weight: impl IntoSource<T::Real, WeightKind>,
    epsilon: f64,
) -> Result<DeviceTensor<T::Real>> {
    let _call = warpwright::CallSite::enter();
    let (device, shape) = locate(&source)?;
    let mut output = device.uninit(&shape)?;
    rms_norm_into(source, axes, weight.into_source().cast(), epsilon, &mut output)?;
    Ok(output)
}

/// As [`rms_norm`], in the way of [`layer_norm_into`].
#[track_caller]
pub fn rms_norm_into<T: Number>(
    source: impl Source<Item = T>,
    axes: impl Axes,
    weight: impl Source<Item = T::Computed>,
    epsilon: f64,
    target: impl Target<Item: Float>,
) -> Result<()> {
    let _call = warpwright::CallSite::enter();
    let op = Finished(L2Norm, Epsilon::<T::Computed>::new(epsilon));
    standardize(&source, &op, &axes, Zip((weight, crate::scalar(-T::Computed::ZERO))), target)
}

/// Standardises each line, multiplies by the first field of `affine` and adds the second.
fn standardize<T: Number, Out: Float>(
    source: &impl Source<Item = T>,
    op: &impl Operator<T, Output = Standard<T::Computed>>,
    axes: &impl Axes,
    affine: impl Source<Item = (T::Computed, T::Computed)>,
    target: impl Target<Item = Out>,
) -> Result<()> {
    let shape = source.shape()?;
    check_broadcasts(&affine.shape()?, &shape)?;
    check_output(&target, &shape)?;
    let standard = device_fn!(|x: T, line: Standard<T::Computed>| {
        T::Computed::cast_from(x).mul_add(line.per_unit, -line.mean) * line.factor
    });
    let scale = device_fn!(|x: T::Computed, affine: (T::Computed, T::Computed)| {
        Out::cast_from(x.mul_add(affine.0, affine.1))
    });
    normalize_into(source, op, axes, standard, &Through::new(affine, scale, target))
}
