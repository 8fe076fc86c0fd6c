//! Operators for [`reduce`](crate::reduce) and [`scan`](crate::scan).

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
    /// Whether reducing no elements is an error.
    const NEEDS_ELEMENTS: bool = false;

    /// The state of no elements.
    fn identity(&self) -> Self::State;
    /// The state of one element. `position` is its row-major position within the reduced or scanned axes.
    fn lift(&self, value: T, position: usize) -> Self::State;
    /// The state of two neighbouring ranges. It must be associative.
    fn combine(&self, left: Self::State, right: Self::State) -> Self::State;
    /// The result for a state of `count` elements.
    fn finish(&self, state: Self::State, count: usize) -> Self::Output;
}

/// An element type that can be summed and multiplied.
pub trait Accumulate: Scalar + Element {
    /// What it is accumulated in: 64 bits for integers and `bool`, and at least `f32` for floats.
    type Wide: Numeric;
    /// The result: `Wide` for integers and `bool`, and the type itself for floats.
    type Total: Numeric;
}

macro_rules! accumulate {
    ($($($ty:ty)* => $wide:ty, $total:ty;)*) => {$($(
        impl Accumulate for $ty {
            type Wide = $wide;
            type Total = $total;
        }
    )*)*};
}

accumulate! {
    bool i8 i16 i32 i64 isize => i64, i64;
    u8 u16 u32 u64 usize => u64, u64;
    f16 bf16 f32 => f32, Self;
    f64 => f64, f64;
}

macro_rules! arithmetic {
    ($($(#[$doc:meta])* $name:ident of $($bound:ident)?: $identity:ident, $op:tt, |$total:ident, $count:pat_param| $finish:expr;)*) => {$(
        $(#[$doc])*
        #[device]
        #[derive(Clone, Copy, Debug)]
        pub struct $name;

        #[device]
        impl<T: Accumulate $(+ $bound)?> Operator<T> for $name {
            type State = T::Wide;
            type Output = T::Total;
            const COMMUTES: bool = true;

            fn identity(&self) -> T::Wide {
                T::Wide::$identity
            }

            fn lift(&self, value: T, _: usize) -> T::Wide {
                T::Wide::cast_from(value)
            }

            fn combine(&self, left: T::Wide, right: T::Wide) -> T::Wide {
                left $op right
            }

            fn finish(&self, $total: T::Wide, $count: usize) -> T::Total {
                T::Total::cast_from($finish)
            }
        }
    )*};
}

arithmetic! {
    /// The sum. Integers and `bool` widen to 64 bits; `f16` and `bf16` add in `f32` and round once.
    Sum of: ZERO, +, |sum, _| sum;
    /// The product, in the types of [`Sum`].
    Prod of: ONE, *, |product, _| product;
    /// The mean of floats. Of no elements it is NaN.
    Mean of Float: ZERO, +, |sum, count| sum / T::Wide::cast_from(count);
}

#[device]
#[allow(clippy::eq_op)]
fn is_nan<T: Numeric>(value: T) -> bool {
    value != value
}

macro_rules! extremes {
    ($($name:ident and $arg_name:ident: $word:literal, $beats:tt from $identity:ident;)*) => {$(
        #[doc = concat!("The ", $word, " element, or NaN if there is one.")]
        #[device]
        #[derive(Clone, Copy, Debug)]
        pub struct $name;

        #[device]
        impl<T: Numeric> Operator<T> for $name {
            type State = T;
            type Output = T;
            const COMMUTES: bool = true;
            const NEEDS_ELEMENTS: bool = true;

            fn identity(&self) -> T {
                T::$identity
            }

            fn lift(&self, value: T, _: usize) -> T {
                value
            }

            fn combine(&self, left: T, right: T) -> T {
                if (right $beats left) | is_nan(right) { right } else { left }
            }

            fn finish(&self, state: T, _: usize) -> T {
                state
            }
        }

        #[doc = concat!("The position of the first NaN, or else of the first ", $word, " element.")]
        #[device]
        #[derive(Clone, Copy, Debug)]
        pub struct $arg_name;

        #[device]
        impl<T: Numeric> Operator<T> for $arg_name {
            type State = (T, usize);
            type Output = i64;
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
                let right_wins = if tie { j < i } else { (b $beats a) | is_nan(b) };
                (if right_wins { b } else { a }, if right_wins { j } else { i })
            }

            fn finish(&self, (_, position): (T, usize), _: usize) -> i64 {
                position as i64
            }
        }
    )*};
}

extremes! {
    Max and ArgMax: "largest", > from LOWEST;
    Min and ArgMin: "smallest", < from HIGHEST;
}
