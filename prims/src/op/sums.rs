//! Operators that add or multiply.

use super::{Operator, fold_tree};
use crate::elementwise::{Arithmetic, Bits, Number};
use warpwright::prelude::*;

/// An element type that can be summed and multiplied.
pub trait Accumulate: Number {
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

macro_rules! operators {
    ($($(#[$doc:meta])* $name:ident of $bound:ident $(, keeps one $keeps_one:literal)?: $state:ty => $output:ty {
        $identity:expr, |$value:ident| $lift:expr, |$left:ident, $right:ident| $combine:expr, |$total:ident $(, $count:ident)?| $finish:expr
    })*) => {$(
        $(#[$doc])*
        #[device]
        #[derive(Clone, Copy, Debug)]
        pub struct $name;

        #[device]
        impl<T: $bound> Operator<T> for $name {
            type State = $state;
            type Output = $output;
            const COMMUTES: bool = true;
            const USES_POSITIONS: bool = false;
            $(const KEEPS_ONE: bool = $keeps_one;)?

            fn identity(&self) -> $state {
                <$state>::cast_from($identity)
            }

            fn lift(&self, value: T, _: usize) -> $state {
                let $value = <$state>::cast_from(value);
                $lift
            }

            fn combine(&self, $left: $state, $right: $state) -> $state {
                $combine
            }

            fn finish(&self, $total: $state, _count: usize) -> $output {
                $(let $count = _count;)?
                <$output>::cast_from($finish)
            }
        }
    )*};
}

operators! {
    /// The sum. Integers and `bool` widen to 64 bits; `f16` and `bf16` add in `f32` and round once.
    Sum of Accumulate, keeps one true: T::Wide => T::Total { 0u8, |x| x, |a, b| a + b, |sum| sum }
    /// The product, in the types of [`Sum`].
    Prod of Accumulate, keeps one true: T::Wide => T::Total { 1u8, |x| x, |a, b| a * b, |product| product }
    /// The sum of the squares, in the types of [`Sum`].
    SumSquares of Accumulate: T::Wide => T::Total { 0u8, |x| x * x, |a, b| a + b, |sum| sum }
    /// The sum in the element's own type, in which integers wrap.
    WrappingSum of Bits, keeps one true: T => T { 0u8, |x| x, |a, b| a.binary(Arithmetic::Add, b), |sum| sum }
    /// The product in the element's own type, in which integers wrap.
    WrappingProd of Bits, keeps one true: T => T { 1u8, |x| x, |a, b| a.binary(Arithmetic::Mul, b), |product| product }
    /// The mean, which is divided before it is narrowed. Of no elements it is NaN.
    Mean of Number: T::Computed => T::Real { 0u8, |x| x, |a, b| a + b, |sum, count| sum / T::Computed::cast_from(count) }
    /// The sum of the absolute values, as a float.
    L1Norm of Number: T::Computed => T::Real { 0u8, |x| x.abs(), |a, b| a + b, |sum| sum }
    /// Whether no element is zero.
    All of Number: bool => bool { true, |x| x, |a, b| a & b, |all| all }
    /// Whether some element is not zero.
    Any of Number: bool => bool { false, |x| x, |a, b| a | b, |any| any }
}

/// The number of elements that are not zero.
#[device]
#[derive(Clone, Copy, Debug)]
pub struct CountNonzero;

#[device]
impl<T: Number> Operator<T> for CountNonzero {
    type State = i64;
    type Output = i64;
    const COMMUTES: bool = true;
    const USES_POSITIONS: bool = false;

    fn identity(&self) -> i64 {
        0
    }

    fn lift(&self, value: T, _: usize) -> i64 {
        i64::from(bool::cast_from(value))
    }

    fn combine(&self, left: i64, right: i64) -> i64 {
        left + right
    }

    fn finish(&self, count: i64, _: usize) -> i64 {
        count
    }

    fn lift_run(&self, values: &[T], _: usize, _: usize) -> i64 {
        i64::from(fold_tree(
            &Sequence::from_fn(values.len(), |i| u32::from(bool::cast_from(values[i]))),
            |a, b| a + b,
        ))
    }
}

/// The state of [`Variance`] and [`Std`]. It holds no sum of raw squares, so nothing cancels.
#[device]
#[derive(Clone, Copy, Debug)]
pub struct Moments<F> {
    /// The number of elements.
    pub count: F,
    /// Their mean.
    pub mean: F,
    /// The sum of their squared distances from it.
    pub squares: F,
}

macro_rules! spreads {
    ($($(#[$doc:meta])* $name:ident: |$variance:ident| $finish:expr;)*) => {$(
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
                Moments { count: T::Computed::ZERO, mean: T::Computed::ZERO, squares: T::Computed::ZERO }
            }

            fn lift(&self, value: T, _: usize) -> Moments<T::Computed> {
                moments(&[value])
            }

            fn combine(&self, left: Moments<T::Computed>, right: Moments<T::Computed>) -> Moments<T::Computed> {
                let (count, apart) = (left.count + right.count, right.mean - left.mean);
                let pull = apart * (right.count / count.max(T::Computed::ONE));
                let squares = (pull * left.count).mul_add(apart, left.squares + right.squares);
                Moments { count, mean: left.mean + pull, squares }
            }

            fn finish(&self, state: Moments<T::Computed>, count: usize) -> T::Real {
                let $variance = state.squares / T::Computed::cast_from(count.saturating_sub(self.ddof));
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
    Variance: |variance| variance;
    /// The standard deviation.
    Std: |variance| variance.sqrt();
}

#[device]
fn moments<T: Number>(values: &[T]) -> Moments<T::Computed> {
    // Distances from one of the values are small, so their mean rounds less than the values' would.
    let (count, origin) = (T::Computed::cast_from(values.len()), T::Computed::cast_from(values[0]));
    let apart = Sequence::from_fn(values.len(), |i| T::Computed::cast_from(values[i]) - origin);
    let (mean, mut squares) = (fold_tree(&apart, |a, b| a + b) * count.recip(), T::Computed::ZERO);
    #[unroll]
    for distance in apart {
        squares = (distance - mean).mul_add(distance - mean, squares);
    }
    Moments { count, mean: origin + mean, squares }
}
