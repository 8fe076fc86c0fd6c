//! Arithmetic that differs between integers and floats.

use super::{Arithmetic, Bitwise, Unary};
use warpwright::prelude::*;

/// An element type with arithmetic: an integer of up to 64 bits, a float or `bool`.
#[device]
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no arithmetic",
    note = "`cast` it to a number type first"
)]
pub trait Number: Scalar + Element {
    /// What a float function of it gives: the type itself for floats, `f32` for up to 16 bits, and `f64` above.
    type Real: Float + Number;
    /// What such a function is computed in: at least `f32`.
    type Computed: Float;

    /// `operation` of the value.
    fn unary(self, operation: Unary) -> Self;

    /// `operation` of the two values.
    fn binary(self, operation: Arithmetic, other: Self) -> Self;
}

/// An integer type or `bool`.
#[device]
#[diagnostic::on_unimplemented(message = "`{Self}` has no bit operations")]
pub trait Bits: Number {
    /// Every bit inverted.
    fn inverted(self) -> Self;

    /// `operation` of the two values.
    fn bitwise(self, operation: Bitwise, other: Self) -> Self;
}

#[device]
#[allow(clippy::eq_op)]
pub(crate) fn is_nan<T: Scalar>(value: T) -> bool {
    value != value
}

/// Whether `T` is a float.
#[device]
pub(crate) fn has_fractions<T: Scalar>() -> bool {
    f32::cast_from(T::cast_from(0.5f32)) == 0.5
}

/// The larger value, or NaN if one is.
#[device]
pub(crate) fn larger<T: Scalar>(a: T, b: T) -> T {
    if (b > a) | is_nan(b) { b } else { a }
}

#[device]
pub(crate) fn smaller<T: Scalar>(a: T, b: T) -> T {
    if (b < a) | is_nan(b) { b } else { a }
}

#[device]
fn integer_unary<T: Int>(x: T, operation: Unary) -> T {
    match operation {
        Unary::Neg => x.wrapping_neg(),
        Unary::Abs => x.wrapping_abs(),
        Unary::Sign => x.signum(),
        Unary::Square => x.wrapping_mul(x),
        Unary::Relu => x.max(T::ZERO),
        Unary::Powi(exponent) => integer_power(x, exponent),
        Unary::Floor | Unary::Ceil | Unary::Round | Unary::Trunc => x,
    }
}

#[device]
fn integer_power<T: Int, E: Int>(mut base: T, mut exponent: E) -> T {
    assert!(!exponent.is_negative(), "an integer cannot be raised to the negative power {exponent}");
    let mut power = T::ONE;
    while exponent > E::ZERO {
        if exponent & E::ONE == E::ONE {
            power = power.wrapping_mul(base);
        }
        (base, exponent) = (base.wrapping_mul(base), exponent >> 1);
    }
    power
}

#[device]
fn integer_binary<T: Int>(a: T, operation: Arithmetic, b: T) -> T {
    match operation {
        Arithmetic::Add => a.wrapping_add(b),
        Arithmetic::Sub => a.wrapping_sub(b),
        Arithmetic::Mul => a.wrapping_mul(b),
        Arithmetic::Div => a.wrapping_div(b),
        Arithmetic::Rem => a.wrapping_rem(b),
        Arithmetic::ModFloor => {
            let rest = a.wrapping_rem(b);
            if (rest != T::ZERO) & (rest.is_negative() != b.is_negative()) { rest + b } else { rest }
        }
        Arithmetic::Pow => integer_power(a, b),
        Arithmetic::Maximum => a.max(b),
        Arithmetic::Minimum => a.min(b),
        Arithmetic::Prelu => {
            if a.is_negative() {
                a.wrapping_mul(b)
            } else {
                a
            }
        }
    }
}

#[device]
fn integer_bitwise<T: Int>(a: T, operation: Bitwise, b: T) -> T {
    let fits = u64::cast_from(b) < u64::from(T::device_bits());
    match operation {
        Bitwise::And => a & b,
        Bitwise::Or => a | b,
        Bitwise::Xor => a ^ b,
        Bitwise::Shl => {
            if fits {
                a.wrapping_shl(u32::cast_from(b))
            } else {
                T::ZERO
            }
        }
        Bitwise::Shr => {
            if fits {
                a.wrapping_shr(u32::cast_from(b))
            } else {
                T::ZERO - T::cast_from(a.is_negative())
            }
        }
    }
}

#[device]
fn float_unary<T: Float>(x: T, operation: Unary) -> T {
    match operation {
        Unary::Neg => -x,
        Unary::Abs => x.abs(),
        Unary::Sign => {
            if x == T::ZERO {
                T::ZERO
            } else {
                x.signum()
            }
        }
        Unary::Square => x * x,
        Unary::Relu => larger(x, T::ZERO),
        Unary::Powi(exponent) => x.powi(exponent),
        Unary::Floor => x.floor(),
        Unary::Ceil => x.ceil(),
        Unary::Round => x.round_ties_even(),
        Unary::Trunc => x.trunc(),
    }
}

#[device]
fn float_binary<T: Float>(a: T, operation: Arithmetic, b: T) -> T {
    match operation {
        Arithmetic::Add => a + b,
        Arithmetic::Sub => a - b,
        Arithmetic::Mul => a * b,
        Arithmetic::Div => a / b,
        Arithmetic::Rem => a % b,
        Arithmetic::ModFloor => match a % b {
            rest if rest == T::ZERO => T::ZERO.copysign(b),
            rest if (rest < T::ZERO) != (b < T::ZERO) => rest + b,
            rest => rest,
        },
        Arithmetic::Pow => a.powf(b),
        Arithmetic::Maximum => larger(a, b),
        Arithmetic::Minimum => smaller(a, b),
        Arithmetic::Prelu => {
            if a < T::ZERO {
                a * b
            } else {
                a
            }
        }
    }
}

/// Each type is computed as another, and converted back.
macro_rules! numbers {
    ($($($ty:ident)* => $as:ty: $real:ty, $computed:ty, $unary:ident, $binary:ident;)*) => {$($(
        #[device]
        impl Number for $ty {
            type Real = $real;
            type Computed = $computed;

            fn unary(self, operation: Unary) -> Self {
                Self::cast_from($unary(<$as>::cast_from(self), operation))
            }

            fn binary(self, operation: Arithmetic, other: Self) -> Self {
                Self::cast_from($binary(<$as>::cast_from(self), operation, <$as>::cast_from(other)))
            }
        }
    )*)*};
}

numbers! {
    bool => u8: f32, f32, integer_unary, integer_binary;
    i8 u8 i16 u16 => Self: f32, f32, integer_unary, integer_binary;
    i32 u32 i64 u64 isize usize => Self: f64, f64, integer_unary, integer_binary;
    f16 bf16 f32 f64 => Self: Self, <Self as crate::op::Accumulate>::Wide, float_unary, float_binary;
}

macro_rules! bits {
    ($($($ty:ident)* => $as:ty;)*) => {$($(
        #[device]
        impl Bits for $ty {
            fn inverted(self) -> Self {
                !self
            }

            fn bitwise(self, operation: Bitwise, other: Self) -> Self {
                Self::cast_from(integer_bitwise(<$as>::cast_from(self), operation, <$as>::cast_from(other)))
            }
        }
    )*)*};
}

bits! {
    bool => u8;
    i8 u8 i16 u16 i32 u32 i64 u64 isize usize => Self;
}
