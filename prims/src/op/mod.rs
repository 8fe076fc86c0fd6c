//! Operators for [`reduce`](crate::reduce), [`scan`](crate::scan) and their kin.

mod combinators;
mod extremes;
mod log_sum_exp;
mod moments;
mod scaled;
mod sums;
pub(crate) mod units;

pub use combinators::SkipNan;
pub(crate) use combinators::{Finished, refinish};
pub use extremes::{ArgMax, ArgMin, Max, MaxAbs, MaxWithIndex, Min, MinWithIndex};
pub use log_sum_exp::{Exponentials, LogSumExp};
pub use moments::{Mean, Moments, Std, Totals, Variance};
pub use scaled::{L2Norm, LpNorm, Scaled};
pub(crate) use scaled::{SumExp, shifted_exp};
pub use sums::{
    Accumulate, All, Any, CountNonzero, L1Norm, Prod, Sum, SumSquares, WrappingProd, WrappingSum,
};

use warpwright::prelude::*;

/// How elements of type `T` are combined. The built-in operators are written exactly as yours would be.
///
/// ```
/// # extern crate warpwright_runtime as warpwright;
/// # use {warpwright::prelude::*, warpwright_prims::{self as prims, op}};
/// /// h[t] = a[t] * h[t - 1] + b[t]
/// #[device]
/// struct Recurrence;
///
/// #[device]
/// impl op::Operator<(f32, f32)> for Recurrence {
///     type State = (f32, f32);
///     type Output = f32;
///     fn identity(&self) -> (f32, f32) { (1.0, 0.0) }
///     fn lift(&self, step: (f32, f32), _position: usize) -> (f32, f32) { step }
///     fn combine(&self, (a, b): (f32, f32), (c, d): (f32, f32)) -> (f32, f32) { (a * c, b * c + d) }
///     fn finish(&self, (_, h): (f32, f32), _count: usize) -> f32 { h }
/// }
///
/// let steps = Device::any()?.upload(&[(0.5, 4.0), (0.5, 1.0), (2.0, 0.0)], [3])?;
/// assert_eq!(prims::scan(&steps, Recurrence, 0)?.to_vec()?, [4.0, 3.0, 6.0]);
/// # Ok::<(), warpwright::Error>(())
/// ```
#[device]
#[diagnostic::on_unimplemented(message = "`{Self}` is not an operator on `{T}`")]
pub trait Operator<T>: DeviceValue {
    /// What stands for a range of elements.
    type State: Element;
    /// The result's element type.
    type Output: Element;
    /// Whether `combine` may get its operands in either order, which makes reductions faster.
    const COMMUTES: bool = false;
    /// Whether `lift` looks at its position. If it does not and the operator commutes, several axes of a permuted view
    /// are reduced in the order of memory.
    const USES_POSITIONS: bool = true;
    /// Whether the result of one element is that element, and `finish` ignores its count. It makes scatters faster.
    const KEEPS_ONE: bool = false;
    /// Whether reducing no elements is an error.
    const NEEDS_ELEMENTS: bool = false;
    /// Whether a scatter that combines many states in sequence must keep their `rounding_error`.
    #[doc(hidden)]
    const ROUNDS: bool = false;
    /// Whether it is [`Mean`], which a scatter of integers computes exactly instead.
    #[doc(hidden)]
    const IS_MEAN: bool = false;

    /// The state of no elements.
    fn identity(&self) -> Self::State;
    /// The state of one element. `position` is its row-major position within the reduced or scanned axes.
    fn lift(&self, value: T, position: usize) -> Self::State;
    /// The state of two neighbouring ranges. It must be associative.
    fn combine(&self, left: Self::State, right: Self::State) -> Self::State;
    /// The result for a state of `count` elements.
    fn finish(&self, state: Self::State, count: usize) -> Self::Output;

    /// As `finish`, for a whole line or segment rather than a scan's prefix or a scatter's destination.
    #[doc(hidden)]
    fn finish_reduction(&self, state: Self::State, count: usize) -> Self::Output {
        self.finish(state, count)
    }

    /// What `combine` loses of these two states, as a state.
    #[doc(hidden)]
    fn rounding_error(&self, _left: Self::State, _right: Self::State) -> Self::State {
        self.identity()
    }

    /// The state that [`SkipNan`] finishes if every element is `nan`, in a reduction or elsewhere.
    #[doc(hidden)]
    fn all_missing(&self, nan: T, _is_reduction: bool) -> Self::State {
        if Self::NEEDS_ELEMENTS { self.lift(nan, usize::MAX) } else { self.identity() }
    }

    /// The state of a few elements at the positions `first`, `first + step` and so on. Their number is known when the
    /// kernel is compiled. Replace it if there is a quicker way than to lift each and combine them.
    fn lift_run(&self, values: &[T], first: usize, step: usize) -> Self::State
    where
        T: Copy,
    {
        combine_all(self, &Sequence::from_fn(values.len(), |i| self.lift(values[i], first + i * step)))
    }
}

/// Combines one or more values as a balanced tree, which rounds less than a chain and waits less.
#[device]
pub(crate) fn fold_tree<T: Copy>(values: &[T], combine: impl Fn(T, T) -> T) -> T {
    let (mut values, mut distance) = (Sequence::from_fn(values.len(), |i| values[i]), 1);
    #[unroll]
    while distance < values.len() {
        #[unroll]
        for left in (0..values.len() - distance).step_by(2 * distance) {
            values[left] = combine(values[left], values[left + distance]);
        }
        distance *= 2;
    }
    values[0]
}

#[device]
pub(crate) fn combine_all<T, O: Operator<T> + ?Sized>(op: &O, states: &[O::State]) -> O::State {
    fold_tree(states, |left, right| op.combine(left, right))
}
