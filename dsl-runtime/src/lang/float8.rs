//! The 8-bit floats, which are stored and converted but never computed in.

use super::{Element, Scalar};
use crate::describe::{Binder, DeviceValue, Intrinsic, Layout, Stored};
use crate::ir::ScalarType;
use crate::{F8E4M3, F8E5M2, device, f16};

/// An element type that converts to and from every other: a scalar, [`F8E4M3`] or [`F8E5M2`].
///
/// ```
/// # use warpwright_runtime::{F8E4M3, prelude::*};
/// assert_eq!(i32::convert(F8E4M3::convert(1000.0f32)), 448);
/// ```
#[device(track_caller)]
#[diagnostic::on_unimplemented(message = "`{Self}` is neither a scalar nor an 8-bit float")]
pub trait Convert: Element {
    /// A scalar type that holds every value exactly.
    type Exact: Scalar;

    /// The same value as a scalar.
    fn to_exact(self) -> Self::Exact;

    /// As [`Scalar::cast_from`]. An 8-bit float rounds to even, and finite values saturate. An infinity stays one in
    /// [`F8E5M2`], and saturates in [`F8E4M3`], which has none.
    fn from_scalar<T: Scalar>(value: T) -> Self;

    /// Converts with one rounding.
    fn convert<T: Convert>(value: T) -> Self {
        Self::from_scalar(value.to_exact())
    }
}

#[device(track_caller)]
impl<S: Scalar + Element> Convert for S {
    type Exact = S;

    fn to_exact(self) -> S {
        self
    }

    fn from_scalar<T: Scalar>(value: T) -> S {
        S::cast_from(value)
    }
}

/// `value` in `f32`, with an odd last bit if it is inexact, so that a second rounding sees no false tie.
#[device(track_caller)]
fn rounded_to_odd<T: Scalar>(value: T) -> f32 {
    let near = f32::cast_from(value);
    if size_of::<T>() < 8 {
        return near;
    }
    let (exact, kept) = (f64::cast_from(value).abs(), f64::from(near).abs());
    f32::from_bits((near.to_bits() - u32::from(kept > exact)) | u32::from(kept != exact))
}

/// The bits of the nearest float of that format, up to `largest`. An infinite `value` gets the bits `infinity`.
#[device(track_caller)]
fn encode(value: f32, fraction_bits: u32, bias: u32, largest: f32, infinity: u32) -> u8 {
    // Adding a power of two whose last place is the result's last place has the hardware do the rounding.
    let size = value.abs().min(largest);
    let exponent = (size.to_bits() >> 23).max(128 - bias);
    let ruler = f32::from_bits((exponent + 23 - fraction_bits) << 23);
    let bits = (size + ruler).to_bits() - ruler.to_bits() + ((exponent + bias - 128) << fraction_bits);
    let bits = if value.is_infinite() { infinity } else { bits };
    (if value.is_nan() { 0x7f } else { bits } | value.to_bits() >> 31 << 7) as u8
}

#[device(track_caller)]
fn decode_e4m3(bits: u8) -> f32 {
    let (sign, size) = (u16::from(bits & 0x80), u16::from(bits & 0x7f));
    if size == 0x7f { f32::NAN } else { f32::from(f16::from_bits(sign << 8 | size << 7)) * 256.0 }
}

#[device(track_caller)]
fn decode_e5m2(bits: u8) -> f32 {
    f32::from(f16::from_bits(u16::from(bits) << 8))
}

macro_rules! formats {
    ($($ty:ident: $fraction_bits:literal, $bias:literal, $largest:literal, $infinity:literal, $decode:ident, $to:ident, $from:ident;)*) => {$(
        impl Element for $ty {}

        // SAFETY: it is a transparent wrapper of a `u8`.
        unsafe impl Stored for $ty {
            const LAYOUT: &'static Layout = &Layout::Scalar(ScalarType::U8);
        }

        // SAFETY: on the device it is its byte.
        unsafe impl DeviceValue for $ty {
            fn bind(&self, binder: &mut Binder) {
                self.to_bits().bind(binder);
            }
        }

        #[device]
        #[intrinsic(Intrinsic::Identity)]
        fn $to(value: $ty) -> u8 {
            value.to_bits()
        }

        #[device]
        #[intrinsic(Intrinsic::Identity)]
        fn $from(bits: u8) -> $ty {
            $ty::from_bits(bits)
        }

        #[device(track_caller)]
        impl Convert for $ty {
            type Exact = f32;

            fn to_exact(self) -> f32 {
                $decode($to(self))
            }

            fn from_scalar<T: Scalar>(value: T) -> Self {
                $from(encode(rounded_to_odd(value), $fraction_bits, $bias, $largest, $infinity))
            }
        }
    )*};
}

formats! {
    F8E4M3: 3, 7, 448.0, 0x7e, decode_e4m3, e4m3_bits, e4m3_from_bits;
    F8E5M2: 2, 15, 57344.0, 0x7c, decode_e5m2, e5m2_bits, e5m2_from_bits;
}
