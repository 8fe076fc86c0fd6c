//! Operators that add or multiply.

use super::{Operator, fold_tree};
use crate::elementwise::number::{has_fractions, is_nan};
use crate::elementwise::{Arithmetic, Bits, Number};
use warpwright::prelude::*;

/// An element type that can be summed and multiplied.
pub trait Accumulate: Number {
    /// What it is accumulated in: 64 bits for integers and `bool`, and at least `f32` for floats.
    type Wide: Numeric;
    /// The result: `Wide` for integers and `bool`, and the type itself for floats.
    type Total: Numeric;
    /// Whether it is a float whose partial sums have no more digits than the result.
    #[doc(hidden)]
    const ADDS_IN_OWN_FLOAT: bool;
}

macro_rules! accumulate {
    ($($($ty:ty)* => $wide:ty, $total:ty, $adds_in_own_float:literal;)*) => {$($(
        impl Accumulate for $ty {
            type Wide = $wide;
            type Total = $total;
            const ADDS_IN_OWN_FLOAT: bool = $adds_in_own_float;
        }
    )*)*};
}

accumulate! {
    bool i8 i16 i32 i64 isize => i64, i64, false;
    u8 u16 u32 u64 usize => u64, u64, false;
    f16 bf16 => f32, Self, false;
    f32 f64 => Self, Self, true;
}

/// The sum. Integers and `bool` widen to 64 bits; `f16` and `bf16` add in `f32` and round once.
///
/// Negative zeros add up as in NumPy: to -0.0 in a scan or a scatter, and to 0.0 in a reduction, which starts from 0.0.
#[device]
#[derive(Clone, Copy, Debug)]
pub struct Sum;

#[device]
impl<T: Accumulate> Operator<T> for Sum {
    type State = T::Wide;
    type Output = T::Total;
    const COMMUTES: bool = true;
    const USES_POSITIONS: bool = false;
    const KEEPS_ONE: bool = true;
    const ROUNDS: bool = T::ADDS_IN_OWN_FLOAT;

    /// Adding -0.0 changes no float, while adding 0.0 changes -0.0.
    fn identity(&self) -> T::Wide {
        T::Wide::cast_from(-0.0f32)
    }

    fn lift(&self, value: T, _: usize) -> T::Wide {
        T::Wide::cast_from(value)
    }

    fn combine(&self, left: T::Wide, right: T::Wide) -> T::Wide {
        left + right
    }

    fn finish(&self, sum: T::Wide, count: usize) -> T::Total {
        T::Total::cast_from(if has_fractions::<T>() && count == 0 { sum + T::Wide::ZERO } else { sum })
    }

    fn finish_reduction(&self, sum: T::Wide, _: usize) -> T::Total {
        T::Total::cast_from(sum + T::Wide::ZERO)
    }

    /// Knuth's two-sum. It gives NaN for a sum that is not finite, which has no error to keep.
    fn rounding_error(&self, left: T::Wide, right: T::Wide) -> T::Wide {
        let sum = left + right;
        let kept_of_right = sum - left;
        let error = (left - (sum - kept_of_right)) + (right - kept_of_right);
        if is_nan(error) | (error == T::Wide::ZERO) { <Self as Operator<T>>::identity(self) } else { error }
    }
}

macro_rules! operators {
    ($($(#[$doc:meta])* $name:ident of $bound:ident $(, keeps one $keeps_one:literal)?: $state:ty => $output:ty {
        $identity:expr, |$value:ident| $lift:expr, |$left:ident, $right:ident| $combine:expr, |$total:ident| $finish:expr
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

            fn finish(&self, $total: $state, _: usize) -> $output {
                <$output>::cast_from($finish)
            }
        }
    )*};
}

operators! {
    /// The product, in the types of [`Sum`].
    Prod of Accumulate, keeps one true: T::Wide => T::Total { 1u8, |x| x, |a, b| a * b, |product| product }
    /// The sum of the squares, in the types of [`Sum`].
    SumSquares of Accumulate: T::Wide => T::Total { 0u8, |x| x * x, |a, b| a + b, |sum| sum }
    /// The sum in the element's own type, in which integers wrap.
    WrappingSum of Bits, keeps one true: T => T { 0u8, |x| x, |a, b| a.binary(Arithmetic::Add, b), |sum| sum }
    /// The product in the element's own type, in which integers wrap.
    WrappingProd of Bits, keeps one true: T => T { 1u8, |x| x, |a, b| a.binary(Arithmetic::Mul, b), |product| product }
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
