//! std's floating-point methods. A call on `f32` or `f64` is std's own on the host, and this one on the device.

use super::Int;
use super::scalar::{Numeric, Raw, Scalar, compute};
use crate::describe::Intrinsic;
use crate::ir::{Math, Op};
use crate::{bf16, device, f16};
use std::cmp::Ordering;
use std::ops::Neg;

macro_rules! float_trait {
    ($($(#[$doc:meta])* $name:ident($($arg:ident),*) = $op:expr;)*) => {
        /// A floating-point type. Its methods do what std's of the same name do.
        /// `f16` and `bf16` are computed in `f32` and rounded once.
        #[device(track_caller)]
        #[allow(missing_docs, reason = "std documents these")]
        #[diagnostic::on_unimplemented(message = "`{Self}` is not a floating-point type")]
        pub trait Float: Numeric + Neg<Output = Self> {
            type Bits: Int;
            const INFINITY: Self = Self::HIGHEST;
            const NEG_INFINITY: Self = Self::LOWEST;
            const NAN: Self;
            const EPSILON: Self;
            const MIN_POSITIVE: Self;

            $(
                $(#[$doc])*
                #[intrinsic(Intrinsic::Compute($op))]
                #[inline]
                fn $name(self $(, $arg: Self)*) -> Self {
                    compute($op, [self $(, $arg)*])
                }
            )*

            #[intrinsic(Intrinsic::Bitcast(Self::Bits::TYPE))]
            fn to_bits(self) -> Self::Bits {
                Self::Bits::from_raw(self.to_raw())
            }

            #[intrinsic(Intrinsic::Bitcast(Self::TYPE))]
            fn from_bits(bits: Self::Bits) -> Self {
                Self::from_raw(bits.to_raw())
            }

            fn from_f32(value: f32) -> Self {
                Self::cast_from(value)
            }

            fn to_f32(self) -> f32 {
                f32::cast_from(self)
            }

            fn to_f64(self) -> f64 {
                f64::cast_from(self)
            }

            #[allow(clippy::eq_op)]
            fn is_nan(self) -> bool {
                self != self
            }

            fn is_infinite(self) -> bool {
                self.abs() == Self::INFINITY
            }

            fn is_finite(self) -> bool {
                self.abs() < Self::INFINITY
            }

            fn is_normal(self) -> bool {
                self.is_finite() & (self.abs() >= Self::MIN_POSITIVE)
            }

            fn is_subnormal(self) -> bool {
                (self != Self::ZERO) & (self.abs() < Self::MIN_POSITIVE)
            }

            fn is_sign_negative(self) -> bool {
                self.to_bits().cast_signed().is_negative()
            }

            fn is_sign_positive(self) -> bool {
                !self.is_sign_negative()
            }

            fn signum(self) -> Self {
                if self.is_nan() { Self::NAN } else { Self::ONE.copysign(self) }
            }

            fn fract(self) -> Self {
                self - self.trunc()
            }

            fn recip(self) -> Self {
                Self::ONE / self
            }

            fn log(self, base: Self) -> Self {
                self.ln() / base.ln()
            }

            fn sin_cos(self) -> (Self, Self) {
                (self.sin(), self.cos())
            }

            fn clamp(self, min: Self, max: Self) -> Self {
                assert!(min <= max, "min > max, or either was NaN. min = {min:?}, max = {max:?}");
                let raised = if self < min { min } else { self };
                if raised > max { max } else { raised }
            }

            fn powi(self, exponent: i32) -> Self {
                if size_of::<Self>() < 4 { Self::from_f32(power(self.to_f32(), exponent)) } else { power(self, exponent) }
            }

            fn to_degrees(self) -> Self {
                self * Self::cast_from(const { 1.0f64.to_degrees() })
            }

            fn to_radians(self) -> Self {
                self * (Self::cast_from(std::f64::consts::PI) / Self::cast_from(180u8))
            }

            fn div_euclid(self, divisor: Self) -> Self {
                let quotient = (self / divisor).trunc();
                if self % divisor < Self::ZERO { quotient - Self::ONE.copysign(divisor) } else { quotient }
            }

            fn rem_euclid(self, divisor: Self) -> Self {
                let remainder = self % divisor;
                if remainder < Self::ZERO { remainder + divisor.abs() } else { remainder }
            }

            fn total_cmp(&self, other: &Self) -> Ordering {
                let order = self.to_bits().cast_signed().cmp(&other.to_bits().cast_signed());
                if self.is_sign_negative() && other.is_sign_negative() { order.reverse() } else { order }
            }
        }
    };
}

float_trait! {
    min(other) = Op::Min;
    max(other) = Op::Max;
    abs() = Op::Math(Math::Abs);
    copysign(sign) = Op::Math(Math::CopySign);
    floor() = Op::Math(Math::Floor);
    ceil() = Op::Math(Math::Ceil);
    round() = Op::Math(Math::Round);
    round_ties_even() = Op::Math(Math::RoundTiesEven);
    trunc() = Op::Math(Math::Trunc);
    mul_add(factor, addend) = Op::Math(Math::MulAdd);
    sqrt() = Op::Math(Math::Sqrt);
    /// The reciprocal of the square root.
    rsqrt() = Op::Math(Math::Rsqrt);
    cbrt() = Op::Math(Math::Cbrt);
    hypot(other) = Op::Math(Math::Hypot);
    powf(exponent) = Op::Math(Math::Pow);
    exp() = Op::Math(Math::Exp);
    exp2() = Op::Math(Math::Exp2);
    exp_m1() = Op::Math(Math::ExpM1);
    ln() = Op::Math(Math::Ln);
    log2() = Op::Math(Math::Log2);
    log10() = Op::Math(Math::Log10);
    ln_1p() = Op::Math(Math::Ln1p);
    sin() = Op::Math(Math::Sin);
    cos() = Op::Math(Math::Cos);
    tan() = Op::Math(Math::Tan);
    asin() = Op::Math(Math::Asin);
    acos() = Op::Math(Math::Acos);
    atan() = Op::Math(Math::Atan);
    atan2(x) = Op::Math(Math::Atan2);
    sinh() = Op::Math(Math::Sinh);
    cosh() = Op::Math(Math::Cosh);
    tanh() = Op::Math(Math::Tanh);
    asinh() = Op::Math(Math::Asinh);
    acosh() = Op::Math(Math::Acosh);
    atanh() = Op::Math(Math::Atanh);
    /// The error function.
    erf() = Op::Math(Math::Erf);
    /// One minus the error function, without the cancellation.
    erfc() = Op::Math(Math::Erfc);
    /// Ten to the power of this.
    exp10() = Op::Math(Math::Exp10);
}

#[device(track_caller)]
fn power<T: Float>(mut base: T, exponent: i32) -> T {
    let (mut result, mut rest) = (T::ONE, exponent.unsigned_abs());
    while rest > 0 {
        if rest & 1 == 1 {
            result *= base;
        }
        (base, rest) = (base * base, rest >> 1);
    }
    if exponent < 0 { result.recip() } else { result }
}

macro_rules! floats {
    ($($ty:ident: $bits:ident, $zero:expr, $one:expr;)*) => {$(
        impl Numeric for $ty {
            const ZERO: Self = $zero;
            const ONE: Self = $one;
            const MIN: Self = $ty::MIN;
            const MAX: Self = $ty::MAX;
            const LOWEST: Self = $ty::NEG_INFINITY;
            const HIGHEST: Self = $ty::INFINITY;
        }

        #[device]
        impl Float for $ty {
            type Bits = $bits;
            const NAN: Self = $ty::NAN;
            const EPSILON: Self = $ty::EPSILON;
            const MIN_POSITIVE: Self = $ty::MIN_POSITIVE;
        }
    )*};
}

floats! {
    f16: u16, f16::ZERO, f16::ONE;
    bf16: u16, bf16::ZERO, bf16::ONE;
    f32: u32, 0.0, 1.0;
    f64: u64, 0.0, 1.0;
}
