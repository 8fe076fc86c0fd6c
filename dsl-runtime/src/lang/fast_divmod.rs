//! Division by a launch argument, as a multiplication (Granlund and Montgomery's round-up method).

use super::Int;
use super::scalar::compute;
use crate::describe::Intrinsic;
use crate::device;
use crate::ir::Op;

/// The types that a [`FastDivmod`] divides: `u32`, `u64` and `usize`.
#[device]
pub trait Divisor: Int {
    /// The upper half of the full product.
    #[intrinsic(Intrinsic::Compute(Op::MulHigh))]
    fn mul_high(self, other: Self) -> Self {
        compute(Op::MulHigh, [self, other])
    }
}

#[device]
impl Divisor for u32 {}
#[device]
impl Divisor for u64 {}
#[device]
impl Divisor for usize {}

/// A divisor prepared on the host, so that the device divides by it in a few instructions.
/// The result is exact for every dividend.
///
/// ```
/// # use warpwright_runtime::prelude::*;
/// assert_eq!(FastDivmod::new(7u32).div_mod(u32::MAX), (613_566_756, 3));
/// ```
#[device]
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FastDivmod<I> {
    divisor: I,
    /// `None` for zero. A variant is part of the compiled kernel, so the check costs nothing.
    magic: Option<Magic>,
}

#[device]
#[derive(Clone, Copy, Debug, PartialEq)]
struct Magic {
    /// The fractional part of `2^ceil(log2 d) / d`. Its leading bits serve for narrower types.
    fraction: u64,
    first_shift: u32,
    second_shift: u32,
}

impl<I: Divisor> FastDivmod<I> {
    /// Prepares `divisor`. Zero is allowed here, since an empty shape has it, but dividing by it is a fault.
    pub fn new(divisor: I) -> Self {
        let wide = divisor.to_raw();
        let magic = (wide != 0).then(|| {
            let log = wide.next_power_of_two().ilog2();
            let fraction = ((((1 << log) - wide) << 64) / wide) as u64;
            Magic { fraction, first_shift: log.min(1), second_shift: log.saturating_sub(1) }
        });
        Self { divisor, magic }
    }
}

#[device(track_caller)]
impl<I: Divisor> FastDivmod<I> {
    /// The divisor.
    pub fn divisor(&self) -> I {
        self.divisor
    }

    /// The quotient and the remainder.
    pub fn div_mod(&self, dividend: I) -> (I, I) {
        self.div_mod_as(dividend)
    }

    /// The same in the type `N`, which the divisor must fit.
    pub(super) fn div_mod_as<N: Divisor>(&self, dividend: N) -> (N, N) {
        let magic = self.magic.expect("attempt to divide by zero");
        let multiplier = N::cast_from(magic.fraction >> (64 - N::device_bits())) + N::ONE;
        let high = multiplier.mul_high(dividend);
        let quotient = (high + ((dividend - high) >> magic.first_shift)) >> magic.second_shift;
        (quotient, dividend - quotient * N::cast_from(self.divisor))
    }
}

impl<I: Divisor> From<I> for FastDivmod<I> {
    fn from(divisor: I) -> Self {
        Self::new(divisor)
    }
}
