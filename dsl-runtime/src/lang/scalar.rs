//! The traits of all scalars, and of all numbers.

use super::Element;
use super::std_items::compare;
use crate::describe::choice::Concrete;
use crate::describe::mirror::{self, Mirror, Primitive};
use crate::describe::twin::{BuiltIn, CastTarget, Printable, any, callee_of};
use crate::describe::{Binder, Callee, DeviceValue, Intrinsic, Layout, Stored};
use crate::ir::{self, Constant, Op, ScalarType};
use crate::{bf16, device, f16};
use std::fmt::{Debug, Display};
use std::iter::{Product, Sum};
use std::ops::{Add, AddAssign, Div, DivAssign, Mul, MulAssign, Rem, RemAssign, Sub, SubAssign};

/// A number, `bool` or `char`.
#[device]
#[diagnostic::on_unimplemented(message = "`{Self}` is not a scalar type")]
pub trait Scalar:
    Copy + Clone + Default + PartialEq + PartialOrd + Debug + Display + Send + Sync + DeviceValue + Raw + 'static
{
    /// Converts as `as` does, also between type parameters and to and from `f16` and `bf16`.
    /// To `bool`, the result is whether the value is not zero.
    ///
    /// ```
    /// # use warpwright_runtime::prelude::*;
    /// assert_eq!(u8::cast_from(400.0f32), 255);
    /// ```
    #[intrinsic(Intrinsic::Cast(Self::TYPE))]
    #[inline]
    fn cast_from<T: Scalar>(value: T) -> Self {
        Self::from_raw(ir::cast(T::TYPE, Self::TYPE, value.to_raw()))
    }
}

/// A scalar's type and bits. It cannot be named outside, which seals `Scalar`.
pub trait Raw: Primitive + Printable {
    /// The type, as a value.
    const TYPE: ScalarType;
    fn to_raw(self) -> u128;
    fn from_raw(bits: u128) -> Self;
}

/// An integer or floating-point type.
#[device]
#[diagnostic::on_unimplemented(message = "`{Self}` is not a number type")]
pub trait Numeric:
    Scalar
    + Element
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Rem<Output = Self>
    + AddAssign
    + SubAssign
    + MulAssign
    + DivAssign
    + RemAssign
    + Sum
    + Product
    + for<'a> Sum<&'a Self>
    + for<'a> Product<&'a Self>
{
    /// Zero.
    const ZERO: Self;
    /// One.
    const ONE: Self;
    /// The smallest finite value.
    const MIN: Self;
    /// The largest finite value.
    const MAX: Self;
    /// The value that no other is below: `MIN`, or minus infinity.
    const LOWEST: Self;
    /// The value that no other is above: `MAX`, or infinity.
    const HIGHEST: Self;
}

/// What the device computes for `op`, on the host. Narrow floats go through `f32`.
#[inline]
pub(super) fn compute<T: Scalar, R: Scalar, const N: usize>(op: Op, args: [T; N]) -> R {
    let widen = |ty: ScalarType| if ty.is_narrow_float() { ScalarType::F32 } else { ty };
    let raw =
        std::array::from_fn(|i| args.get(i).map_or(0, |arg| ir::cast(T::TYPE, widen(T::TYPE), arg.to_raw())));
    R::from_raw(ir::cast(widen(R::TYPE), R::TYPE, ir::evaluate(op, widen(T::TYPE), widen(R::TYPE), raw)))
}

#[device(mirror)]
fn zero<T: Scalar>() -> T {
    T::cast_from(0u8)
}

impl<T: Scalar> Primitive for &T {}

/// Every `From` between scalars is lossless, and so equal to the cast.
impl<T: Scalar, U: Scalar> Mirror<mirror::From, U> for T {
    fn callee() -> Callee {
        Callee::intrinsic(Intrinsic::Cast(T::TYPE))
    }
}

macro_rules! scalars {
    ($($ty:ident = $name:ident, literals($int:ty, $float:ty), |$value:ident| $to:expr, |$bits:ident| $from:expr;)*) => {$(
        #[device]
        impl Scalar for $ty {}
        impl Concrete for $ty {}
        impl Primitive for $ty {}
        impl Printable for $ty {}

        impl Raw for $ty {
            const TYPE: ScalarType = ScalarType::$name;

            #[inline]
            fn to_raw(self) -> u128 {
                let $value = self;
                $to as u128 & Self::TYPE.mask()
            }

            #[inline]
            fn from_raw($bits: u128) -> Self {
                $from
            }
        }

        impl CastTarget for $ty {
            type Int = $int;
            type Float = $float;
        }

        // SAFETY: these are the type and the bits of the value.
        unsafe impl DeviceValue for $ty {
            #[inline]
            fn bind(&self, binder: &mut Binder) {
                binder.scalar(Constant::new(Self::TYPE, self.to_raw()));
            }
        }

        scalars!(@mirror [] Clone, $ty, $ty, Callee::intrinsic(Intrinsic::Compute(Op::Copy)));
        scalars!(@mirror [] Default, $ty, $ty, callee_of(zero::on_device::<$ty>));
        scalars!(@mirror [] Ord, $ty, $ty, callee_of(|| compare::total::on_device::<$ty>(any(), any())));
        // Any right side: where it is wrong, rustc's error about the real operator is enough.
        scalars!(@mirror [R: Scalar] PartialEq, $ty, R, Callee::intrinsic(Intrinsic::Operator(Op::Eq)));
        scalars!(@mirror [R: Scalar] PartialOrd, $ty, R, callee_of(|| compare::partial::on_device::<$ty>(any(), any())));
    )*};
    (@mirror [$($generics:tt)*] $marker:ident, $ty:ty, $arg:ty, $callee:expr) => {
        impl<$($generics)*> Mirror<mirror::$marker, $arg> for $ty {
            fn callee() -> Callee {
                $callee
            }
        }
    };
}

macro_rules! integers {
    ($($ty:ident = $name:ident),*) => {
        scalars!($($ty = $name, literals($ty, f64), |value| value, |bits| bits as $ty;)*);
    };
}

integers!(i8 = I8, i16 = I16, i32 = I32, i64 = I64, i128 = I128, isize = Isize);
integers!(u8 = U8, u16 = U16, u32 = U32, u64 = U64, u128 = U128, usize = Usize);

scalars! {
    bool = Bool, literals(i32, f64), |value| value, |bits| bits != 0;
    char = Char, literals(u8, f64), |value| value, |bits| char::from_u32(bits as u32).unwrap_or_default();
    f16 = F16, literals(i32, f64), |value| value.to_bits(), |bits| f16::from_bits(bits as u16);
    bf16 = BF16, literals(i32, f64), |value| value.to_bits(), |bits| bf16::from_bits(bits as u16);
    f32 = F32, literals(i32, f32), |value| value.to_bits(), |bits| f32::from_bits(bits as u32);
    f64 = F64, literals(i32, f64), |value| value.to_bits(), |bits| f64::from_bits(bits as u64);
}

macro_rules! each {
    (impl Element for $($ty:ty)*) => {$(
        impl Element for $ty {}

        // SAFETY: the layout is that of the type. `char`, in which not all bits are valid, is left out.
        unsafe impl Stored for $ty {
            const LAYOUT: &'static Layout = &Layout::Scalar(Self::TYPE);
        }
    )*};
    (impl $name:ident for $($ty:ty)*) => { $(impl $name for $ty {})* };
}

each!(impl Element for bool i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize f16 bf16 f32 f64);
each!(impl BuiltIn for bool i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize f32 f64);
