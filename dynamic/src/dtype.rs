//! Element types as values.

use warpwright::prelude::*;
use warpwright::{Error, F8E4M3, F8E5M2, Result};

/// An element type that an [`AnyTensor`](crate::AnyTensor) can have.
pub trait Typed: Convert + sealed::Sealed {
    /// The type, as a value.
    const DTYPE: DType;
}

mod sealed {
    /// Other crates cannot name this, so no type can claim the `DType` of another.
    pub trait Sealed {}
}

macro_rules! dtypes {
    ($($variant:ident $ty:ident),*) => {
        /// An element type.
        #[device]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum DType {
            $(#[doc = concat!("`", stringify!($ty), "`")] $variant,)*
        }

        impl DType {
            /// Every element type.
            pub const ALL: [Self; 15] = [$(Self::$variant),*];

            /// The bytes in an element.
            pub fn size(self) -> usize {
                match self {
                    $(Self::$variant => size_of::<$ty>(),)*
                }
            }
        }

        $(impl sealed::Sealed for $ty {})*

        $(impl Typed for $ty {
            const DTYPE: DType = DType::$variant;
        })*

        // A variant is part of the compiled kernel, so only one arm of these is ever lowered.
        #[device]
        impl DType {
            /// The element of this type with the lowest of `bits`, as a `T`.
            pub(crate) fn decode<T: Convert>(self, bits: u64) -> T {
                match self {
                    $(Self::$variant => T::convert(crate::raw::from_bits::<$ty>(bits)),)*
                }
            }

            /// The bits of `value` as an element of this type.
            pub(crate) fn encode<T: Convert>(self, value: T) -> u64 {
                match self {
                    $(Self::$variant => crate::raw::to_bits(<$ty as Convert>::convert(value)),)*
                }
            }
        }
    };
}

dtypes!(Bool bool, I8 i8, I16 i16, I32 i32, I64 i64, U8 u8, U16 u16, U32 u32, U64 u64, F16 f16, BF16 bf16, F32 f32, F64 f64, F8E4M3 F8E4M3, F8E5M2 F8E5M2);

impl DType {
    /// Whether it is `f16`, `bf16`, `f32` or `f64`. The 8-bit floats are for storage only.
    pub fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::BF16 | Self::F32 | Self::F64)
    }

    /// Whether it is a signed integer type.
    pub fn is_signed(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }

    /// Whether it is an unsigned integer type.
    pub fn is_unsigned(self) -> bool {
        matches!(self, Self::U8 | Self::U16 | Self::U32 | Self::U64)
    }

    /// The type in which values of both are combined, as NumPy's `result_type`. `bf16` counts as `f16` does, and the two
    /// together give `f32`. The 8-bit floats go with no other type.
    pub fn promote(self, other: Self) -> Result<Self> {
        let is_integer = |dtype: Self| dtype.is_signed() || dtype.is_unsigned();
        let holding = |kinds: &[Self], size: usize| {
            kinds.iter().copied().find(|kind| kind.size() >= size).unwrap_or(Self::F64)
        };
        let (low, high) = if (self.is_float(), self.is_signed(), self != Self::Bool)
            <= (other.is_float(), other.is_signed(), other != Self::Bool)
        {
            (self, other)
        } else {
            (other, self)
        };
        Ok(match (low, high) {
            _ if low == high => low,
            (Self::F8E4M3 | Self::F8E5M2, _) | (_, Self::F8E4M3 | Self::F8E5M2) => {
                return Err(Error::Type(format!(
                    "{self:?} and {other:?} have no common type; cast the 8-bit float first"
                )));
            }
            (Self::Bool, _) => high,
            (Self::F16 | Self::BF16, Self::F16 | Self::BF16) => Self::F32,
            _ if low.is_float() == high.is_float() && low.is_signed() == high.is_signed() => {
                if low.size() > high.size() { low } else { high }
            }
            // It takes twice an integer's width to hold it in a signed type or a float.
            _ if is_integer(high) => {
                holding(&[high, Self::I16, Self::I32, Self::I64], high.size().max(2 * low.size()))
            }
            _ => holding(&[high, Self::F32], high.size().max(2 * low.size())),
        })
    }

    /// What a float function of it gives.
    pub fn real(self) -> Result<Self> {
        crate::dispatch!(self, Number, |T| Ok(<<T as warpwright_prims::Number>::Real as Typed>::DTYPE))
    }

    /// Whether it has arithmetic, as an error if not.
    pub(crate) fn number(self) -> Result<Self> {
        self.real().map(|_| self)
    }

    #[doc(hidden)]
    pub fn refusal(self, wanted: &str) -> Error {
        Error::Type(format!("this takes {wanted}, not {self:?}"))
    }
}

/// Evaluates an expression that gives a `Result`, with a type name bound to the type that a [`DType`] stands for.
///
/// The second argument says which types it is compiled for: `Float`, `Int`, `Numeric` (both), `Number` (with `bool`) or
/// `Any`. Another is an error.
///
/// ```
/// # extern crate warpwright_runtime as warpwright;
/// # use {warpwright::prelude::*, warpwright_dynamic::{AnyTensor, dispatch}};
/// #[kernel]
/// fn halve<T: Float>(x: &mut LinearView<T>) {
///     if x.is_in_bounds(ABSOLUTE_POS) {
///         x[ABSOLUTE_POS] *= T::from_f32(0.5);
///     }
/// }
///
/// let device = Device::any()?;
/// let mut x = AnyTensor::from(device.upload(&[3.0f64], [1])?);
/// dispatch!(x.dtype(), Float, |T| halve::launch(&device, Grid::covering(x.len()), &mut x.typed_mut::<T>()?))?;
/// assert_eq!(x.to_vec::<f64>()?, [1.5]);
/// # Ok::<(), warpwright::Error>(())
/// ```
#[macro_export]
macro_rules! dispatch {
    ($dtype:expr, Float, $($rest:tt)*) => {
        $crate::dispatch!($dtype, "floats of 16 to 64 bits" [F16 f16, BF16 bf16, F32 f32, F64 f64], $($rest)*)
    };
    ($dtype:expr, Int, $($rest:tt)*) => {
        $crate::dispatch!($dtype, "integers" [I8 i8, I16 i16, I32 i32, I64 i64, U8 u8, U16 u16, U32 u32, U64 u64], $($rest)*)
    };
    ($dtype:expr, Numeric, $($rest:tt)*) => {
        $crate::dispatch!($dtype, "integers, and floats of 16 to 64 bits"
            [I8 i8, I16 i16, I32 i32, I64 i64, U8 u8, U16 u16, U32 u32, U64 u64, F16 f16, BF16 bf16, F32 f32, F64 f64], $($rest)*)
    };
    ($dtype:expr, Number, $($rest:tt)*) => {
        $crate::dispatch!($dtype, "`bool`, integers, and floats of 16 to 64 bits"
            [Bool bool, I8 i8, I16 i16, I32 i32, I64 i64, U8 u8, U16 u16, U32 u32, U64 u64, F16 f16, BF16 bf16, F32 f32, F64 f64], $($rest)*)
    };
    ($dtype:expr, Any, $($rest:tt)*) => {
        $crate::dispatch!($dtype, "any type" [Bool bool, I8 i8, I16 i16, I32 i32, I64 i64, U8 u8, U16 u16, U32 u32, U64 u64, F16 f16,
            BF16 bf16, F32 f32, F64 f64, F8E4M3 F8E4M3, F8E5M2 F8E5M2], $($rest)*)
    };
    ($dtype:expr, $wanted:literal [$($variant:ident $ty:ident),*], |$name:ident| $body:expr) => {
        match $dtype {
            $($crate::DType::$variant => {
                type $name = $crate::dispatch!(@type $ty);
                $body
            })*
            #[allow(unreachable_patterns)]
            other => Err(other.refusal($wanted).into()),
        }
    };
    (@type f16) => { $crate::__private::f16 };
    (@type bf16) => { $crate::__private::bf16 };
    (@type F8E4M3) => { $crate::__private::F8E4M3 };
    (@type F8E5M2) => { $crate::__private::F8E5M2 };
    (@type $ty:ident) => { $ty };
}
