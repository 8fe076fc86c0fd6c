//! The logarithm of a sum of exponentials.

use super::{Operator, fold_tree, shifted_exp};
use crate::Number;
use crate::elementwise::number::larger;
use warpwright::prelude::*;

/// `ln(sum(e^x))`, without overflow, and without losing terms that are small beside the largest.
#[device]
#[derive(Clone, Copy, Debug)]
pub struct LogSumExp;

/// The state of [`LogSumExp`], which stands for the sum `e^largest * (1 + rest)`.
#[device]
#[derive(Clone, Copy, Debug)]
pub struct Exponentials<F> {
    /// The largest element, or the nearest finite number.
    pub largest: F,
    /// The sum of the other terms, relative to the largest. Adding the 1 to it would round small ones away.
    pub rest: F,
}

#[device]
impl<T: Number> Operator<T> for LogSumExp {
    type State = Exponentials<T::Computed>;
    type Output = T::Real;
    const COMMUTES: bool = true;
    const USES_POSITIONS: bool = false;

    fn identity(&self) -> Exponentials<T::Computed> {
        Exponentials { largest: T::Computed::MIN, rest: -T::Computed::ONE }
    }

    fn lift(&self, value: T, _: usize) -> Exponentials<T::Computed> {
        self.lift_run(&[value], 0, 1)
    }

    fn combine(
        &self,
        left: Exponentials<T::Computed>,
        right: Exponentials<T::Computed>,
    ) -> Exponentials<T::Computed> {
        let (low, high) = if left.largest < right.largest { (left, right) } else { (right, left) };
        let ratio = shifted_exp::<T>(low.largest - high.largest);
        Exponentials { largest: high.largest, rest: (low.rest + T::Computed::ONE).mul_add(ratio, high.rest) }
    }

    fn finish(&self, state: Exponentials<T::Computed>, _: usize) -> T::Real {
        T::Real::cast_from(state.largest + state.rest.ln_1p())
    }

    fn lift_run(&self, values: &[T], _: usize, _: usize) -> Exponentials<T::Computed> {
        // One pass of exchanges moves the largest value to the front.
        let mut values = Sequence::from_fn(values.len(), |i| T::Computed::cast_from(values[i]));
        #[unroll]
        for i in 1..values.len() {
            let (front, other) = (values[0], values[i]);
            values[0] = if other > front { other } else { front };
            values[i] = if other > front { front } else { other };
        }
        let largest = values[0].max(T::Computed::MIN).min(T::Computed::MAX);
        // The front's term less 1 is 0 if it is finite, -1 for minus infinity, and else infinity or NaN.
        let terms = Sequence::from_fn(values.len(), |i| match i {
            0 => larger(values[0] - largest, -T::Computed::ONE),
            _ => shifted_exp::<T>(values[i] - largest),
        });
        Exponentials { largest, rest: fold_tree(&terms, |a, b| a + b) }
    }
}
