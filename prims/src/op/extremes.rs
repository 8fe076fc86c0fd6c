//! Operators that pick an element.

use super::{Operator, fold_tree};
use crate::elementwise::number::{has_fractions, is_nan, larger, smaller};
use crate::elementwise::{Number, Unary};
use warpwright::prelude::*;

macro_rules! extremes {
    ($($name:ident, $arg:ident, $both:ident: $word:literal, $beats:tt from $identity:ident, $pick:ident, $quick:ident $ptx:tt, $best:ident;)*) => {$(
        #[device(ptx = $ptx, min_sm = 80, effects = "none")]
        unsafe fn $quick(a: f32, b: f32) -> f32 {
            $pick(a, b)
        }

        #[device]
        fn $best<T: Numeric>(values: &[T]) -> T {
            if size_of::<T>() > 4 || !has_fractions::<T>() {
                return fold_tree(values, |a, b| $pick(a, b));
            }
            // SAFETY: the instruction computes what its Rust body does, but for the sign of zero and the bits of NaN.
            T::cast_from(fold_tree(&Sequence::from_fn(values.len(), |i| f32::cast_from(values[i])), |a, b| unsafe { $quick(a, b) }))
        }

        #[doc = concat!("The ", $word, " element, or NaN if there is one.")]
        #[device]
        #[derive(Clone, Copy, Debug)]
        pub struct $name;

        #[device]
        impl<T: Numeric> Operator<T> for $name {
            type State = T;
            type Output = T;
            const COMMUTES: bool = true;
            const USES_POSITIONS: bool = false;
            const KEEPS_ONE: bool = true;
            const NEEDS_ELEMENTS: bool = true;

            fn identity(&self) -> T {
                T::$identity
            }

            fn lift(&self, value: T, _: usize) -> T {
                value
            }

            fn combine(&self, left: T, right: T) -> T {
                $best(&[left, right])
            }

            fn finish(&self, state: T, _: usize) -> T {
                state
            }

            fn lift_run(&self, values: &[T], _: usize, _: usize) -> T {
                $best(values)
            }
        }

        extremes!(@positions $arg, concat!("The position of the first NaN, or else of the first ", $word, " element."),
            $beats $identity $best, |_value, position| -> i64 { position as i64 });
        extremes!(@positions $both, concat!("[`", stringify!($name), "`] and [`", stringify!($arg), "`], as a pair."),
            $beats $identity $best, |value, position| -> (T, i64) { (value, position as i64) });
    )*};
    (@positions $name:ident, $doc:expr, $beats:tt $identity:ident $best:ident, |$value:ident, $position:ident| -> $output:ty { $finish:expr }) => {
        #[doc = $doc]
        #[device]
        #[derive(Clone, Copy, Debug)]
        pub struct $name;

        #[device]
        impl<T: Numeric> Operator<T> for $name {
            type State = (T, usize);
            type Output = $output;
            const COMMUTES: bool = true;
            const NEEDS_ELEMENTS: bool = true;

            fn identity(&self) -> (T, usize) {
                (T::$identity, usize::MAX)
            }

            fn lift(&self, value: T, position: usize) -> (T, usize) {
                (value, position)
            }

            fn combine(&self, (a, i): (T, usize), (b, j): (T, usize)) -> (T, usize) {
                let tie = (a == b) | (is_nan(a) & is_nan(b));
                let right_wins = (tie & (j < i)) | (!tie & ((b $beats a) | is_nan(b)));
                (if right_wins { b } else { a }, if right_wins { j } else { i })
            }

            fn finish(&self, ($value, $position): (T, usize), _: usize) -> $output {
                $finish
            }

            fn all_missing(&self, nan: T, is_reduction: bool) -> (T, usize) {
                assert!(!is_reduction, "all elements of a line are NaN and are skipped, so its extreme has no position");
                (nan, usize::MAX)
            }

            fn lift_run(&self, values: &[T], first: usize, step: usize) -> (T, usize) {
                let (best, mut found) = ($best(values), values.len() as u32 - 1);
                #[unroll]
                for i in (0..values.len() - 1).rev() {
                    found = if (values[i] == best) | is_nan(values[i]) { i as u32 } else { found };
                }
                (best, first + found as usize * step)
            }
        }
    };
}

extremes! {
    Max, ArgMax, MaxWithIndex: "largest", > from LOWEST, larger, quick_max "max.NaN.f32 {0}, {a}, {b};", largest;
    Min, ArgMin, MinWithIndex: "smallest", < from HIGHEST, smaller, quick_min "min.NaN.f32 {0}, {a}, {b};", smallest;
}

/// The largest absolute value, or NaN if there is one. Of no elements it is 0. That of an integer type's minimum
/// does not fit, and counts as its maximum.
#[device]
#[derive(Clone, Copy, Debug)]
pub struct MaxAbs;

#[device]
impl<T: Numeric + Number> Operator<T> for MaxAbs {
    type State = T;
    type Output = T;
    const COMMUTES: bool = true;
    const USES_POSITIONS: bool = false;

    fn identity(&self) -> T {
        T::ZERO
    }

    fn lift(&self, value: T, _: usize) -> T {
        let size = value.unary(Unary::Abs);
        if size < T::ZERO { T::MAX } else { size }
    }

    fn combine(&self, left: T, right: T) -> T {
        largest(&[left, right])
    }

    fn finish(&self, state: T, _: usize) -> T {
        state
    }
}
