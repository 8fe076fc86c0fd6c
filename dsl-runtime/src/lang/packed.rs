//! Two 16-bit floats in one register.

use super::Float;
use crate::{bf16, device, f16};
use std::ops::{Add, Mul, Neg, Sub};

/// `a * b + c` with one rounding.
#[device(track_caller)]
fn fused<T: Float>(a: T, b: T, c: T) -> T {
    let (product, c) = (a.to_f64() * b.to_f64(), c.to_f64());
    let sum = product + c;
    // The product is exact. If the sum is not, an odd last bit keeps the second rounding from seeing a tie.
    let part = sum - product;
    let error = (product - (sum - part)) + (c - part);
    if error.abs() > 0.0 {
        return T::cast_from(f64::from_bits((sum.to_bits() - u64::from((error < 0.0) != (sum < 0.0))) | 1));
    }
    T::cast_from(sum)
}

macro_rules! packed {
    ($name:ident of $half:ident in $module:ident, $fma:tt from $fma_sm:tt, $($trait:ident $method:ident $op:tt $ptx:tt from $sm:tt),*) => {
        pub use $module::$name;

        mod $module {
            use super::*;

            #[doc = concat!("Two `", stringify!($half), "` values that one instruction works on, each rounded as if alone.")]
            #[device]
            #[derive(Clone, Copy, Debug, Default)]
            #[allow(non_camel_case_types)]
            pub struct $name {
                bits: u32,
            }

            #[device(track_caller)]
            fn unpack(bits: u32) -> [$half; 2] {
                [$half::from_bits(bits as u16), $half::from_bits((bits >> 16) as u16)]
            }

            #[device(track_caller)]
            fn pack([low, high]: [$half; 2]) -> u32 {
                u32::from(low.to_bits()) | u32::from(high.to_bits()) << 16
            }

            #[device(ptx = $fma, min_sm = $fma_sm, effects = "none", track_caller)]
            unsafe fn fma(a: u32, b: u32, c: u32) -> u32 {
                pack(std::array::from_fn(|i| fused(unpack(a)[i], unpack(b)[i], unpack(c)[i])))
            }

            #[device(track_caller)]
            impl $name {
                /// Packs two values.
                pub fn new(values: [$half; 2]) -> Self {
                    Self { bits: pack(values) }
                }

                /// The same value twice.
                pub fn splat(value: $half) -> Self {
                    Self::new([value; 2])
                }

                /// The two values.
                pub fn to_array(self) -> [$half; 2] {
                    unpack(self.bits)
                }

                /// `self * factor + addend`, rounded once.
                pub fn mul_add(self, factor: Self, addend: Self) -> Self {
                    // SAFETY: the instruction computes what its Rust body does, and nothing else.
                    Self { bits: unsafe { fma(self.bits, factor.bits, addend.bits) } }
                }
            }

            #[device(track_caller)]
            impl Neg for $name {
                type Output = Self;

                fn neg(self) -> Self {
                    Self { bits: self.bits ^ 0x8000_8000 }
                }
            }

            $(
                #[device(ptx = $ptx, min_sm = $sm, effects = "none", track_caller)]
                unsafe fn $method(a: u32, b: u32) -> u32 {
                    pack(std::array::from_fn(|i| unpack(a)[i] $op unpack(b)[i]))
                }

                #[device(track_caller)]
                impl $trait for $name {
                    type Output = Self;

                    fn $method(self, other: Self) -> Self {
                        // SAFETY: as in `mul_add`.
                        Self { bits: unsafe { $method(self.bits, other.bits) } }
                    }
                }
            )*
        }
    };
}

packed! {
    f16x2 of f16 in of_f16, "fma.rn.f16x2 {0}, {a}, {b}, {c};" from 53,
    Add add + "add.rn.f16x2 {0}, {a}, {b};" from 53,
    Sub sub - "sub.rn.f16x2 {0}, {a}, {b};" from 53,
    Mul mul * "mul.rn.f16x2 {0}, {a}, {b};" from 53
}

packed! {
    bf16x2 of bf16 in of_bf16, "fma.rn.bf16x2 {0}, {a}, {b}, {c};" from 80,
    Add add + "add.rn.bf16x2 {0}, {a}, {b};" from 90,
    Sub sub - "sub.rn.bf16x2 {0}, {a}, {b};" from 90,
    Mul mul * "mul.rn.bf16x2 {0}, {a}, {b};" from 90
}
