//! The mean, the variance and the standard deviation. They overflow or underflow only if the true result does.

use super::units::{inverse_unit, unit_of};
use super::{Operator, fold_tree};
use crate::Number;
use crate::elementwise::number::has_fractions;
use warpwright::prelude::*;

/// More than any number of elements, and a power of two, so that dividing by it is exact.
const MOST_ELEMENTS: f64 = (1u128 << 64) as f64;

/// Whether sums or squares of `T` can leave the range of the type that they are computed in.
#[device]
fn needs_scaling<T: Number>() -> bool {
    has_fractions::<T>() && T::Real::MAX.to_f64() > MOST_ELEMENTS
}

/// The mean, which is divided before it is narrowed. The mean of no elements is NaN.
#[device]
#[derive(Clone, Copy, Debug)]
pub struct Mean;

/// The state of [`Mean`].
#[device]
#[derive(Clone, Copy, Debug)]
pub struct Totals<F> {
    /// The sum of the elements.
    pub sum: F,
    /// The sum of the elements over 2⁶⁴. It cannot overflow, and stands in for a `sum` that has.
    pub shrunk: F,
}

#[device]
impl<T: Number> Operator<T> for Mean {
    type State = Totals<T::Computed>;
    type Output = T::Real;
    const COMMUTES: bool = true;
    const USES_POSITIONS: bool = false;
    const IS_MEAN: bool = true;

    fn identity(&self) -> Totals<T::Computed> {
        Totals { sum: -T::Computed::ZERO, shrunk: -T::Computed::ZERO }
    }

    fn lift(&self, value: T, _: usize) -> Totals<T::Computed> {
        let sum = T::Computed::cast_from(value);
        Totals { sum, shrunk: sum * T::Computed::cast_from(1.0 / MOST_ELEMENTS) }
    }

    fn combine(&self, left: Totals<T::Computed>, right: Totals<T::Computed>) -> Totals<T::Computed> {
        let shrunk = if needs_scaling::<T>() { left.shrunk + right.shrunk } else { T::Computed::ZERO };
        Totals { sum: left.sum + right.sum, shrunk }
    }

    fn finish(&self, state: Totals<T::Computed>, count: usize) -> T::Real {
        let count = T::Computed::cast_from(count);
        if !needs_scaling::<T>() || state.sum.is_finite() {
            return T::Real::cast_from(state.sum / count);
        }
        let mean = state.shrunk / count * T::Computed::cast_from(MOST_ELEMENTS);
        // The mean of finite elements is finite, even where rounding has raised it.
        let finite = mean.max(T::Computed::MIN).min(T::Computed::MAX);
        T::Real::cast_from(if state.shrunk.is_finite() { finite } else { mean })
    }

    fn finish_reduction(&self, state: Totals<T::Computed>, count: usize) -> T::Real {
        <Self as Operator<T>>::finish(self, Totals { sum: state.sum + T::Computed::ZERO, ..state }, count)
    }
}

/// The state of [`Variance`] and [`Std`]. It holds no sum of raw squares, so nothing cancels.
#[device]
#[derive(Clone, Copy, Debug)]
pub struct Moments<F> {
    /// The number of elements.
    pub count: F,
    /// A power of two that `mean` and the distances are measured in, so that their squares stay in range.
    pub unit: F,
    /// The elements' mean.
    pub mean: F,
    /// The sum of their squared distances from it.
    pub squares: F,
}

#[device]
impl<F: Float> Moments<F> {
    /// The same moments, measured in a `unit` that is no smaller than their own.
    pub(crate) fn in_unit(self, unit: F) -> Self {
        let ratio = self.unit * inverse_unit(unit);
        Self { count: self.count, unit, mean: self.mean * ratio, squares: self.squares * ratio * ratio }
    }

    /// The moments of two groups of elements together. Both have one unit.
    fn joined(self, other: Self) -> Self {
        let count = self.count + other.count;
        let apart = other.mean - self.mean;
        let pull = apart * (other.count / count.max(F::ONE));
        let squares = (pull * self.count).mul_add(apart, self.squares + other.squares);
        Self { count, unit: self.unit, mean: self.mean + pull, squares }
    }
}

/// The unit for elements of type `T` whose largest absolute value is `size`.
#[device]
fn unit_for<T: Number>(size: T::Computed) -> T::Computed {
    if needs_scaling::<T>() { unit_of(size) } else { T::Computed::ONE }
}

#[device]
fn moments<T: Number>(values: &[T]) -> Moments<T::Computed> {
    let count = T::Computed::cast_from(values.len());
    let values = Sequence::from_fn(values.len(), |i| T::Computed::cast_from(values[i]));
    let sizes = Sequence::from_fn(values.len(), |i| values[i].abs());
    let unit = unit_for::<T>(fold_tree(&sizes, |a, b| a.max(b)));
    let per_unit = inverse_unit(unit);
    // Distances from one of the values are small, so their mean rounds less than the values' would.
    let origin = values[0] * per_unit;
    let apart = Sequence::from_fn(values.len(), |i| values[i].mul_add(per_unit, -origin));
    let mean = fold_tree(&apart, |a, b| a + b) * count.recip();
    let mut squares = T::Computed::ZERO;
    #[unroll]
    for distance in apart {
        squares = (distance - mean).mul_add(distance - mean, squares);
    }
    Moments { count, unit, mean: origin + mean, squares }
}

macro_rules! spreads {
    ($($(#[$doc:meta])* $name:ident: |$variance:ident, $unit:ident| $finish:expr;)*) => {$(
        $(#[$doc])*
        #[device]
        #[derive(Clone, Copy, Debug)]
        pub struct $name {
            /// What is taken from the count before dividing by it: 0 for a population, 1 for a sample.
            pub ddof: usize,
        }

        #[device]
        impl<T: Number> Operator<T> for $name {
            type State = Moments<T::Computed>;
            type Output = T::Real;
            const COMMUTES: bool = true;
            const USES_POSITIONS: bool = false;

            fn identity(&self) -> Moments<T::Computed> {
                let zero = T::Computed::ZERO;
                Moments { count: zero, unit: unit_for::<T>(zero), mean: zero, squares: zero }
            }

            fn lift(&self, value: T, _: usize) -> Moments<T::Computed> {
                moments(&[value])
            }

            fn combine(&self, left: Moments<T::Computed>, right: Moments<T::Computed>) -> Moments<T::Computed> {
                if !needs_scaling::<T>() {
                    return left.joined(right);
                }
                let unit = left.unit.max(right.unit);
                left.in_unit(unit).joined(right.in_unit(unit))
            }

            fn finish(&self, state: Moments<T::Computed>, count: usize) -> T::Real {
                let $variance = state.squares / T::Computed::cast_from(count.saturating_sub(self.ddof));
                let $unit = state.unit;
                T::Real::cast_from($finish)
            }

            fn lift_run(&self, values: &[T], _: usize, _: usize) -> Moments<T::Computed> {
                moments(values)
            }
        }
    )*};
}

spreads! {
    /// The variance.
    Variance: |variance, unit| variance * unit * unit;
    /// The standard deviation.
    Std: |variance, unit| variance.sqrt() * unit;
}
