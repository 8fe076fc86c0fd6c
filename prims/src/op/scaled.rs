//! Operators that sum terms which would overflow, and so keep them relative to the largest.

use super::units::{inverse_unit, unit_of};
use super::{Operator, fold_tree};
use crate::Number;
use warpwright::prelude::*;
use warpwright::{Error, Result};

/// The state of [`L2Norm`] and [`LpNorm`].
#[device]
#[derive(Clone, Copy, Debug)]
pub struct Scaled<F> {
    /// About the largest element, and always finite.
    pub scale: F,
    /// The sum of the terms, each relative to that of `scale`.
    pub sum: F,
}

/// The sum of `e^x` relative to the largest term, which is what a softmax divides by.
#[device]
#[derive(Clone, Copy, Debug)]
pub(crate) struct SumExp;

/// `sqrt(sum(x^2))`, without overflow or underflow.
#[device]
#[derive(Clone, Copy, Debug)]
pub struct L2Norm;

/// `sum(|x|^p)^(1 / p)`, without overflow or underflow.
#[device]
#[derive(Clone, Copy, Debug)]
pub struct LpNorm(f64);

impl LpNorm {
    /// The norm of order `p`, which must be positive and finite. For infinity there is [`MaxAbs`](super::MaxAbs).
    pub fn new(p: f64) -> Result<Self> {
        match p > 0.0 && p.is_finite() {
            true => Ok(Self(p)),
            false => Err(Error::Shape(format!("a norm's order must be positive and finite, not {p}"))),
        }
    }
}

/// `e^x` for an `x` that is not positive. A result of 16 bits hides the error of the quicker form.
#[device]
pub(crate) fn shifted_exp<T: Number>(x: T::Computed) -> T::Computed {
    if size_of::<T::Real>() == 2 {
        (x * T::Computed::cast_from(std::f64::consts::LOG2_E)).exp2()
    } else {
        x.exp()
    }
}

#[device]
impl LpNorm {
    /// The order, or the nearest that is positive and finite in `F` too.
    fn order<F: Float>(&self) -> F {
        F::cast_from(self.0).max(F::MIN_POSITIVE).min(F::MAX)
    }
}

/// The smallest subnormal number.
#[device]
fn least_positive<F: Float>() -> F {
    F::from_bits(F::Bits::ONE)
}

/// `(x / scale)^p`.
#[device]
fn relative_power<F: Float>(x: F, scale: F, p: F) -> F {
    let ratio = x / scale;
    // For a small `p`, the ratio may underflow although its power counts.
    if p < F::ONE && ratio < F::MIN_POSITIVE { ((x.log2() - scale.log2()) * p).exp2() } else { ratio.powf(p) }
}

#[device]
fn scaled_root<F: Float>(Scaled { scale, sum }: Scaled<F>, p: F) -> F {
    let root = sum.powf(p.recip());
    // For a small `p`, the root may overflow although the result does not.
    if root.is_finite() { scale * root } else { (scale.log2() + sum.log2() / p).exp2() }
}

macro_rules! scaled {
    ($($name:ident from $least:expr, $this:ident {
        size |$element:ident| $size:expr, round |$largest:ident| $round:expr, term |$x:ident, $scale:ident| $term:expr, |$state:ident| $finish:expr
    })*) => {$(
        #[device]
        impl<T: Number> Operator<T> for $name {
            type State = Scaled<T::Computed>;
            type Output = T::Real;
            const COMMUTES: bool = true;
            const USES_POSITIONS: bool = false;

            fn identity(&self) -> Scaled<T::Computed> {
                Scaled { scale: $least, sum: T::Computed::ZERO }
            }

            fn lift(&self, value: T, _: usize) -> Scaled<T::Computed> {
                self.lift_run(&[value], 0, 1)
            }

            fn combine(&self, left: Scaled<T::Computed>, right: Scaled<T::Computed>) -> Scaled<T::Computed> {
                let ($this, $x, $scale) = (self, left.scale.min(right.scale), left.scale.max(right.scale));
                let (small, large) = if left.scale < right.scale { (left.sum, right.sum) } else { (right.sum, left.sum) };
                Scaled { scale: $scale, sum: small.mul_add($term, large) }
            }

            fn finish(&self, $state: Scaled<T::Computed>, _: usize) -> T::Real {
                let $this = self;
                T::Real::cast_from($finish)
            }

            fn lift_run(&self, values: &[T], _: usize, _: usize) -> Scaled<T::Computed> {
                let sizes = Sequence::from_fn(values.len(), |i| {
                    let $element = T::Computed::cast_from(values[i]);
                    $size
                });
                let $largest = fold_tree(&sizes, |a, b| a.max(b)).max($least).min(T::Computed::MAX);
                let ($this, $scale) = (self, $round);
                let terms = Sequence::from_fn(values.len(), |i| {
                    let $x = sizes[i];
                    $term
                });
                Scaled { scale: $scale, sum: fold_tree(&terms, |a, b| a + b) }
            }
        }
    )*};
}

scaled! {
    SumExp from T::Computed::MIN, _op {
        size |x| x, round |largest| largest, term |x, scale| shifted_exp::<T>(x - scale), |state| state.sum
    }
    L2Norm from T::Computed::MIN_POSITIVE, _op {
        size |x| x.abs(),
        round |largest| unit_of(largest),
        term |x, scale| (x * inverse_unit(scale)) * (x * inverse_unit(scale)),
        |state| state.scale * state.sum.sqrt()
    }
    LpNorm from least_positive::<T::Computed>(), op {
        size |x| x.abs(),
        round |largest| largest,
        term |x, scale| relative_power(x, scale, op.order()),
        |state| scaled_root(state, op.order())
    }
}
