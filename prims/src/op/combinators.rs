//! Operators that are made of others.

use super::Operator;
use crate::elementwise::number::is_nan;
use crate::source::Function;
use warpwright::prelude::*;

/// Implements `Operator<T>` for a wrapper whose first field is an `O`, and which differs from that only in `finish`.
/// A second block is its `finish_reduction`.
macro_rules! refinish {
    ($([$($generics:tt)*] $ty:ty: |$this:ident, $state:ident, $count:ident| -> $output:ty { $finish:expr } $({ $reduction:expr })?)*) => {$(
        #[device]
        impl<$($generics)*> Operator<T> for $ty {
            type State = O::State;
            type Output = $output;
            const COMMUTES: bool = O::COMMUTES;
            const USES_POSITIONS: bool = O::USES_POSITIONS;
            const KEEPS_ONE: bool = O::KEEPS_ONE;
            const NEEDS_ELEMENTS: bool = O::NEEDS_ELEMENTS;
            const ROUNDS: bool = O::ROUNDS;

            fn identity(&self) -> O::State {
                self.0.identity()
            }

            fn lift(&self, value: T, position: usize) -> O::State {
                self.0.lift(value, position)
            }

            fn combine(&self, left: O::State, right: O::State) -> O::State {
                self.0.combine(left, right)
            }

            fn finish(&self, $state: O::State, $count: usize) -> $output {
                let $this = self;
                $finish
            }

            $(fn finish_reduction(&self, $state: O::State, $count: usize) -> $output {
                let $this = self;
                $reduction
            })?

            fn rounding_error(&self, left: O::State, right: O::State) -> O::State {
                self.0.rounding_error(left, right)
            }

            fn lift_run(&self, values: &[T], first: usize, step: usize) -> O::State
            where
                T: Copy,
            {
                self.0.lift_run(values, first, step)
            }
        }
    )*};
}

pub(crate) use refinish;

/// An operator whose result is a function of its state and count.
#[device]
pub struct Finished<O, F>(pub O, pub F);

refinish! {
    [T, O: Operator<T>, F: Function<(O::State, usize)> + DeviceValue] Finished<O, F>: |this, state, count| -> F::Output {
        this.1.call((state, count))
    }
}

/// An operator that leaves NaN out, as NumPy's `nansum`, `nanmax` and so on: `SkipNan(Sum)`.
///
/// If all elements are NaN, an extreme is NaN, and a reduction to its position is a fault, as it is an error in NumPy.
/// A scan gives the position -1 until it has met a number.
#[device]
#[derive(Clone, Copy, Debug)]
pub struct SkipNan<O>(pub O);

#[device]
impl<T: Scalar, O: Operator<T>> Operator<T> for SkipNan<O> {
    /// With the number of elements that were not left out.
    type State = (O::State, usize);
    type Output = O::Output;
    const COMMUTES: bool = O::COMMUTES;
    const USES_POSITIONS: bool = O::USES_POSITIONS;
    const NEEDS_ELEMENTS: bool = O::NEEDS_ELEMENTS;

    fn identity(&self) -> (O::State, usize) {
        (self.0.identity(), 0)
    }

    fn lift(&self, value: T, position: usize) -> (O::State, usize) {
        if is_nan(value) { (self.0.identity(), 0) } else { (self.0.lift(value, position), 1) }
    }

    fn combine(&self, left: (O::State, usize), right: (O::State, usize)) -> (O::State, usize) {
        (self.0.combine(left.0, right.0), left.1 + right.1)
    }

    fn finish(&self, (state, count): (O::State, usize), _: usize) -> O::Output {
        let state = if count == 0 { self.0.all_missing(T::cast_from(f32::NAN), false) } else { state };
        self.0.finish(state, count)
    }

    fn finish_reduction(&self, (state, count): (O::State, usize), _: usize) -> O::Output {
        let state = if count == 0 { self.0.all_missing(T::cast_from(f32::NAN), true) } else { state };
        self.0.finish_reduction(state, count)
    }
}

macro_rules! tuples {
    ($(($($name:ident $index:tt),*))*) => {$(
        /// Several operators in one pass.
        #[device]
        impl<T: Copy, $($name: Operator<T>),*> Operator<T> for ($($name,)*) {
            type State = ($($name::State,)*);
            type Output = ($($name::Output,)*);
            const COMMUTES: bool = $($name::COMMUTES)&&*;
            const USES_POSITIONS: bool = $($name::USES_POSITIONS)||*;
            const NEEDS_ELEMENTS: bool = $($name::NEEDS_ELEMENTS)||*;

            fn identity(&self) -> Self::State {
                ($(self.$index.identity(),)*)
            }

            fn lift(&self, value: T, position: usize) -> Self::State {
                ($(self.$index.lift(value, position),)*)
            }

            fn combine(&self, left: Self::State, right: Self::State) -> Self::State {
                ($(self.$index.combine(left.$index, right.$index),)*)
            }

            fn finish(&self, state: Self::State, count: usize) -> Self::Output {
                ($(self.$index.finish(state.$index, count),)*)
            }

            fn finish_reduction(&self, state: Self::State, count: usize) -> Self::Output {
                ($(self.$index.finish_reduction(state.$index, count),)*)
            }

            fn all_missing(&self, nan: T, is_reduction: bool) -> Self::State {
                ($(self.$index.all_missing(nan, is_reduction),)*)
            }

            fn lift_run(&self, values: &[T], first: usize, step: usize) -> Self::State {
                ($(self.$index.lift_run(values, first, step),)*)
            }
        }
    )*};
}

tuples! {
    (A 0, B 1)
    (A 0, B 1, C 2)
    (A 0, B 1, C 2, D 3)
}
