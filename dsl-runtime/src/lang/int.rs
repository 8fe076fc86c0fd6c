//! std's integer methods. A call on a concrete type is std's own on the host, and this one on the device.

use super::scalar::{Numeric, Scalar, compute};
use crate::describe::Intrinsic;
use crate::device;
use crate::ir::Op;
use std::ops::{
    BitAnd, BitAndAssign, BitOr, BitOrAssign, BitXor, BitXorAssign, Not, Shl, ShlAssign, Shr, ShrAssign,
};

/// An integer type. Its methods do what std's of the same name do in a release build.
#[device(track_caller)]
#[allow(missing_docs, reason = "std documents these")]
#[diagnostic::on_unimplemented(message = "`{Self}` is not an integer type")]
pub trait Int:
    Numeric
    + Ord
    + Not<Output = Self>
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + BitXor<Output = Self>
    + Shl<u32, Output = Self>
    + Shr<u32, Output = Self>
    + BitAndAssign
    + BitOrAssign
    + BitXorAssign
    + ShlAssign<u32>
    + ShrAssign<u32>
{
    type Unsigned: Int;
    type Signed: Int;
    /// Whether the type has negative values.
    const SIGNED: bool = Self::TYPE.is_signed();

    /// The type's width on the device: 32 for `usize` where a kernel runs with narrow addresses.
    #[intrinsic(Intrinsic::BitWidth(Self::TYPE))]
    fn device_bits() -> u32 {
        Self::TYPE.bits()
    }

    #[intrinsic(Intrinsic::Compute(Op::Add))]
    fn wrapping_add(self, other: Self) -> Self {
        compute(Op::Add, [self, other])
    }

    #[intrinsic(Intrinsic::Compute(Op::Sub))]
    fn wrapping_sub(self, other: Self) -> Self {
        compute(Op::Sub, [self, other])
    }

    #[intrinsic(Intrinsic::Compute(Op::Mul))]
    fn wrapping_mul(self, other: Self) -> Self {
        compute(Op::Mul, [self, other])
    }

    #[intrinsic(Intrinsic::Compute(Op::Neg))]
    fn wrapping_neg(self) -> Self {
        compute(Op::Neg, [self])
    }

    #[intrinsic(Intrinsic::Compute(Op::CountOnes))]
    fn count_ones(self) -> u32 {
        compute(Op::CountOnes, [self])
    }

    #[intrinsic(Intrinsic::Compute(Op::LeadingZeros))]
    fn leading_zeros(self) -> u32 {
        compute(Op::LeadingZeros, [self])
    }

    #[intrinsic(Intrinsic::Compute(Op::ReverseBits))]
    fn reverse_bits(self) -> Self {
        compute(Op::ReverseBits, [self])
    }

    fn count_zeros(self) -> u32 {
        (!self).count_ones()
    }

    fn leading_ones(self) -> u32 {
        (!self).leading_zeros()
    }

    fn trailing_zeros(self) -> u32 {
        self.reverse_bits().leading_zeros()
    }

    fn trailing_ones(self) -> u32 {
        (!self).trailing_zeros()
    }

    fn cast_unsigned(self) -> Self::Unsigned {
        Self::Unsigned::cast_from(self)
    }

    fn cast_signed(self) -> Self::Signed {
        Self::Signed::cast_from(self)
    }

    fn wrapping_shl(self, amount: u32) -> Self {
        self << (amount % Self::device_bits())
    }

    fn wrapping_shr(self, amount: u32) -> Self {
        self >> (amount % Self::device_bits())
    }

    fn rotate_left(self, amount: u32) -> Self {
        let bits = self.cast_unsigned();
        Self::cast_from(bits.wrapping_shl(amount) | bits.wrapping_shr(amount.wrapping_neg()))
    }

    fn rotate_right(self, amount: u32) -> Self {
        self.rotate_left(amount.wrapping_neg())
    }

    fn swap_bytes(self) -> Self {
        let mut swapped = Self::ZERO;
        #[unroll]
        for byte in 0..Self::device_bits() / 8 {
            swapped |=
                Self::cast_from(u8::cast_from(self >> (8 * byte))) << (Self::device_bits() - 8 - 8 * byte);
        }
        swapped
    }

    fn is_negative(self) -> bool {
        Self::SIGNED && self < Self::ZERO
    }

    fn is_positive(self) -> bool {
        self > Self::ZERO
    }

    fn signum(self) -> Self {
        Self::cast_from(self.is_positive()) - Self::cast_from(self.is_negative())
    }

    fn abs(self) -> Self {
        self.wrapping_abs()
    }

    fn wrapping_abs(self) -> Self {
        if self.is_negative() { self.wrapping_neg() } else { self }
    }

    fn unsigned_abs(self) -> Self::Unsigned {
        self.wrapping_abs().cast_unsigned()
    }

    fn abs_diff(self, other: Self) -> Self::Unsigned {
        self.max(other).wrapping_sub(self.min(other)).cast_unsigned()
    }

    fn wrapping_div(self, divisor: Self) -> Self {
        if Self::SIGNED && divisor == !Self::ZERO { self.wrapping_neg() } else { self / divisor }
    }

    fn wrapping_rem(self, divisor: Self) -> Self {
        if Self::SIGNED && divisor == !Self::ZERO { Self::ZERO } else { self % divisor }
    }

    fn overflowing_add(self, other: Self) -> (Self, bool) {
        let sum = self.wrapping_add(other);
        (sum, (sum < self) != other.is_negative())
    }

    fn overflowing_sub(self, other: Self) -> (Self, bool) {
        let difference = self.wrapping_sub(other);
        (difference, (difference > self) != other.is_negative())
    }

    fn overflowing_add_signed(self, other: Self::Signed) -> (Self, bool) {
        let sum = self.wrapping_add_signed(other);
        (sum, (sum < self) != other.is_negative())
    }

    fn wrapping_add_signed(self, other: Self::Signed) -> Self {
        self.wrapping_add(Self::cast_from(other))
    }

    fn checked_add_signed(self, other: Self::Signed) -> Option<Self> {
        unless_overflowed(self.overflowing_add_signed(other))
    }

    fn saturating_add_signed(self, other: Self::Signed) -> Self {
        self.checked_add_signed(other).unwrap_or(limit(other.is_negative()))
    }

    fn wrapping_add_unsigned(self, other: Self::Unsigned) -> Self {
        self.wrapping_add(Self::cast_from(other))
    }

    fn checked_add_unsigned(self, other: Self::Unsigned) -> Option<Self> {
        Some(self.wrapping_add_unsigned(other)).filter(|sum| *sum >= self)
    }

    fn saturating_add_unsigned(self, other: Self::Unsigned) -> Self {
        self.checked_add_unsigned(other).unwrap_or(Self::MAX)
    }

    fn wrapping_sub_unsigned(self, other: Self::Unsigned) -> Self {
        self.wrapping_sub(Self::cast_from(other))
    }

    fn checked_sub_unsigned(self, other: Self::Unsigned) -> Option<Self> {
        Some(self.wrapping_sub_unsigned(other)).filter(|difference| *difference <= self)
    }

    fn saturating_sub_unsigned(self, other: Self::Unsigned) -> Self {
        self.checked_sub_unsigned(other).unwrap_or(Self::MIN)
    }

    fn unbounded_shl(self, amount: u32) -> Self {
        self.checked_shl(amount).unwrap_or(Self::ZERO)
    }

    fn unbounded_shr(self, amount: u32) -> Self {
        self.checked_shr(amount).unwrap_or(if self.is_negative() { !Self::ZERO } else { Self::ZERO })
    }

    fn overflowing_mul(self, other: Self) -> (Self, bool) {
        let product = self.wrapping_mul(other);
        let exact = match Self::device_bits() {
            ..=32 => i64::cast_from(self).wrapping_mul(i64::cast_from(other)) == i64::cast_from(product),
            64 => i128::cast_from(self).wrapping_mul(i128::cast_from(other)) == i128::cast_from(product),
            _ => self == Self::ZERO || product.checked_div(self) == Some(other),
        };
        (product, !exact)
    }

    fn overflowing_neg(self) -> (Self, bool) {
        Self::ZERO.overflowing_sub(self)
    }

    fn overflowing_pow(self, mut exponent: u32) -> (Self, bool) {
        let (mut power, mut base, mut overflowed) = (Self::ONE, self, false);
        while exponent > 0 {
            if exponent & 1 == 1 {
                let (product, overflow) = power.overflowing_mul(base);
                (power, overflowed) = (product, overflowed | overflow);
            }
            exponent >>= 1;
            if exponent > 0 {
                let (square, overflow) = base.overflowing_mul(base);
                (base, overflowed) = (square, overflowed | overflow);
            }
        }
        (power, overflowed)
    }

    fn pow(self, exponent: u32) -> Self {
        self.wrapping_pow(exponent)
    }

    fn wrapping_pow(self, mut exponent: u32) -> Self {
        let (mut power, mut base) = (Self::ONE, self);
        while exponent > 0 {
            if exponent & 1 == 1 {
                power = power.wrapping_mul(base);
            }
            (base, exponent) = (base.wrapping_mul(base), exponent >> 1);
        }
        power
    }

    fn checked_add(self, other: Self) -> Option<Self> {
        unless_overflowed(self.overflowing_add(other))
    }

    fn checked_sub(self, other: Self) -> Option<Self> {
        unless_overflowed(self.overflowing_sub(other))
    }

    fn checked_mul(self, other: Self) -> Option<Self> {
        unless_overflowed(self.overflowing_mul(other))
    }

    fn checked_neg(self) -> Option<Self> {
        unless_overflowed(self.overflowing_neg())
    }

    fn checked_pow(self, exponent: u32) -> Option<Self> {
        unless_overflowed(self.overflowing_pow(exponent))
    }

    fn checked_abs(self) -> Option<Self> {
        if self.is_negative() { self.checked_neg() } else { Some(self) }
    }

    fn checked_div(self, divisor: Self) -> Option<Self> {
        if can_divide(self, divisor) { Some(self / divisor) } else { None }
    }

    fn checked_rem(self, divisor: Self) -> Option<Self> {
        if can_divide(self, divisor) { Some(self % divisor) } else { None }
    }

    fn checked_div_euclid(self, divisor: Self) -> Option<Self> {
        if can_divide(self, divisor) { Some(self.div_euclid(divisor)) } else { None }
    }

    fn checked_rem_euclid(self, divisor: Self) -> Option<Self> {
        if can_divide(self, divisor) { Some(self.rem_euclid(divisor)) } else { None }
    }

    fn checked_shl(self, amount: u32) -> Option<Self> {
        if amount < Self::device_bits() { Some(self << amount) } else { None }
    }

    fn checked_shr(self, amount: u32) -> Option<Self> {
        if amount < Self::device_bits() { Some(self >> amount) } else { None }
    }

    fn saturating_add(self, other: Self) -> Self {
        self.checked_add(other).unwrap_or(limit(other.is_negative()))
    }

    fn saturating_sub(self, other: Self) -> Self {
        self.checked_sub(other).unwrap_or(limit(!other.is_negative()))
    }

    fn saturating_mul(self, other: Self) -> Self {
        self.checked_mul(other).unwrap_or(limit(self.is_negative() != other.is_negative()))
    }

    fn saturating_div(self, divisor: Self) -> Self {
        if Self::SIGNED && divisor == !Self::ZERO { self.saturating_neg() } else { self / divisor }
    }

    fn saturating_neg(self) -> Self {
        Self::ZERO.saturating_sub(self)
    }

    fn saturating_abs(self) -> Self {
        self.checked_abs().unwrap_or(Self::MAX)
    }

    fn saturating_pow(self, exponent: u32) -> Self {
        self.checked_pow(exponent).unwrap_or(limit(self.is_negative() && exponent & 1 == 1))
    }

    fn div_euclid(self, divisor: Self) -> Self {
        let quotient = self / divisor;
        if (self % divisor).is_negative() { quotient - divisor.signum() } else { quotient }
    }

    fn rem_euclid(self, divisor: Self) -> Self {
        let remainder = self % divisor;
        if remainder.is_negative() { remainder.wrapping_add(divisor.wrapping_abs()) } else { remainder }
    }

    fn div_ceil(self, divisor: Self) -> Self {
        let rounded_down = self % divisor != Self::ZERO && self.is_negative() == divisor.is_negative();
        self / divisor + Self::cast_from(rounded_down)
    }

    fn next_multiple_of(self, step: Self) -> Self {
        self.div_ceil(step).wrapping_mul(step)
    }

    fn is_multiple_of(self, step: Self) -> bool {
        if step == Self::ZERO { self == Self::ZERO } else { self.wrapping_rem(step) == Self::ZERO }
    }

    fn is_power_of_two(self) -> bool {
        self.is_positive() && self.count_ones() == 1
    }

    fn next_power_of_two(self) -> Self {
        self.checked_next_power_of_two().unwrap_or(Self::ZERO)
    }

    fn checked_next_power_of_two(self) -> Option<Self> {
        if self <= Self::ONE {
            Some(Self::ONE)
        } else {
            Self::ONE.checked_shl((self - Self::ONE).ilog2() + 1)
        }
    }

    fn checked_ilog2(self) -> Option<u32> {
        if self.is_positive() { Some(Self::device_bits() - 1 - self.leading_zeros()) } else { None }
    }

    fn ilog2(self) -> u32 {
        self.checked_ilog2().expect("argument of integer logarithm must be positive")
    }

    fn ilog10(self) -> u32 {
        self.ilog(Self::cast_from(10u8))
    }

    fn ilog(mut self, base: Self) -> u32 {
        assert!(base > Self::ONE, "base of integer logarithm must be at least 2");
        assert!(self.is_positive(), "argument of integer logarithm must be positive");
        let mut digits = 0;
        while self >= base {
            (self, digits) = (self / base, digits + 1);
        }
        digits
    }

    fn isqrt(self) -> Self {
        assert!(!self.is_negative(), "argument of integer square root cannot be negative");
        let (value, mut root) = (self.cast_unsigned(), Self::Unsigned::ZERO);
        for bit in (0..Self::device_bits() / 2).rev() {
            let trial = root | Self::Unsigned::ONE << bit;
            if trial * trial <= value {
                root = trial;
            }
        }
        Self::cast_from(root)
    }

    fn midpoint(self, other: Self) -> Self {
        let floor = (self & other) + ((self ^ other) >> 1);
        floor + (Self::cast_from(floor.is_negative()) & (self ^ other))
    }
}

#[device(track_caller)]
fn unless_overflowed<T>((value, overflowed): (T, bool)) -> Option<T> {
    if overflowed { None } else { Some(value) }
}

#[device(track_caller)]
fn can_divide<T: Int>(dividend: T, divisor: T) -> bool {
    divisor != T::ZERO && !(T::SIGNED && dividend == T::MIN && divisor == !T::ZERO)
}

#[device(track_caller)]
fn limit<T: Int>(lower: bool) -> T {
    if lower { T::MIN } else { T::MAX }
}

macro_rules! integers {
    ($($signed:ident $unsigned:ident),*) => {$(
        integers!(@one $signed, $signed $unsigned);
        integers!(@one $unsigned, $signed $unsigned);
    )*};
    (@one $ty:ident, $signed:ident $unsigned:ident) => {
        impl Numeric for $ty {
            const ZERO: Self = 0;
            const ONE: Self = 1;
            const MIN: Self = $ty::MIN;
            const MAX: Self = $ty::MAX;
            const LOWEST: Self = $ty::MIN;
            const HIGHEST: Self = $ty::MAX;
        }

        #[device]
        impl Int for $ty {
            type Signed = $signed;
            type Unsigned = $unsigned;
        }
    };
}

integers!(i8 u8, i16 u16, i32 u32, i64 u64, i128 u128, isize usize);
