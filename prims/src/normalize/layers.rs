//! The normalisations of neural networks.

use super::{normalize, normalize_into};
use crate::elementwise::IntoSource;
use crate::op::{Finished, L2Norm, LogSumExp, Moments, Scaled, Variance, shifted_exp};
use crate::source::{Function, Source, Through, Zip, check_broadcasts, locate};
use crate::{Axes, Number};
use warpwright::Result;
use warpwright::prelude::*;

type Real<S> = <<S as Source>::Item as Number>::Real;
type Computed<S> = <<S as Source>::Item as Number>::Computed;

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
    normalize(source, Finished(LogSumExp, Shares::Plain), axes, share)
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
    normalize(source, Finished(LogSumExp, Shares::Logarithmic), axes, share)
}

/// From the state of `LogSumExp`, what to subtract, and then what to multiply by or to subtract.
#[device]
enum Shares {
    Plain,
    Logarithmic,
}

#[device]
impl<F: Float> Function<(Scaled<F>, usize)> for Shares {
    type Output = (F, F);

    fn call(&self, (state, _): (Scaled<F>, usize)) -> (F, F) {
        let sum = if state.sum.is_finite() { state.sum } else { F::NAN };
        (state.scale, if let Shares::Plain = self { sum.recip() } else { sum.ln() })
    }
}

/// From a state, what to subtract and what to multiply by, with this added under the root.
#[device]
struct Spread<F>(F);

#[device]
impl<F: Float> Function<(Moments<F>, usize)> for Spread<F> {
    type Output = (F, F);

    fn call(&self, (state, _): (Moments<F>, usize)) -> (F, F) {
        (state.mean, (state.squares / state.count + self.0).sqrt().recip())
    }
}

#[device]
impl<F: Float> Function<(Scaled<F>, usize)> for Spread<F> {
    type Output = (F, F);

    fn call(&self, (state, count): (Scaled<F>, usize)) -> (F, F) {
        (F::ZERO, ((state.sum / F::cast_from(count)).sqrt() * state.scale).hypot(self.0.sqrt()).recip())
    }
}

/// `(x - mean) / sqrt(variance + epsilon) * weight + bias` along `axes`, rounded once.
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
    let finish = Spread(T::Computed::cast_from(epsilon));
    standardize(
        &source,
        &Finished(Variance { ddof: 0 }, finish),
        &axes,
        weight.into_source(),
        bias.into_source(),
    )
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
    let finish = Spread(T::Computed::cast_from(epsilon));
    standardize(
        &source,
        &Finished(L2Norm, finish),
        &axes,
        weight.into_source(),
        crate::scalar(-T::Real::ZERO),
    )
}

/// `op` gives what to subtract, and then what to multiply by.
fn standardize<T: Number, S: Source<Item = T>>(
    source: &S,
    op: &impl crate::op::Operator<T, Output = (Computed<S>, Computed<S>)>,
    axes: &impl Axes,
    weight: impl Source<Item = Real<S>>,
    bias: impl Source<Item = Real<S>>,
) -> Result<DeviceTensor<Real<S>>> {
    let ((device, shape), affine) = (locate(source)?, Zip((weight, bias)));
    check_broadcasts(&affine.shape()?, &shape)?;
    let mut output = device.uninit(&shape)?;
    let standard =
        device_fn!(|x: T, line: (T::Computed, T::Computed)| (T::Computed::cast_from(x) - line.0) * line.1);
    let scale = device_fn!(|x: T::Computed, affine: (T::Real, T::Real)| {
        T::Real::cast_from(x.mul_add(T::Computed::cast_from(affine.0), T::Computed::cast_from(affine.1)))
    });
    normalize_into(source, op, axes, standard, &Through::new(affine, scale, &mut output)).map(|()| output)
}
