//! Elementwise operations. Operands are promoted as they are read, so each is one pass.

use crate::raw::{from_bits, to_bits};
use crate::{AnyTensor, DType};
use warpwright::Result;
use warpwright::prelude::*;
use warpwright_prims::elementwise::{Arithmetic, Atan2, Bits, Bitwise, Comparison, Not, Real, Test, Unary};
use warpwright_prims::{Elementwise, Function, Number, Source, Zip};

macro_rules! operators {
    ($($(#[$doc:meta])* $name:ident { $($variant:ident)* })*) => {$(
        $(#[$doc])*
        #[device]
        #[derive(Clone, Copy, Debug)]
        pub enum $name {
            $(#[doc = concat!("A function of the kind [`", stringify!($variant), "`].")] $variant($variant),)*
        }

        $(impl From<$variant> for $name {
            fn from(function: $variant) -> Self {
                Self::$variant(function)
            }
        })*
    )*};
}

operators! {
    /// Any built-in function of one element. Each kind converts to it.
    UnaryOp { Unary Real Test Not }
    /// Any built-in function of two elements. Each kind converts to it.
    BinaryOp { Arithmetic Comparison Bitwise Atan2 }
}

/// From the bits of a tensor's element to those of the result.
#[device]
enum OfOne {
    Cast { from: DType, to: DType },
    Apply(UnaryOp, DType),
}

/// From the bits of an `F8E5M2` to those of the nearest that is not infinite.
#[device]
struct Saturated;

#[device]
impl Function<u64> for Saturated {
    type Output = u64;

    fn call(&self, bits: u64) -> u64 {
        bits - u64::from(bits & 0x7f == 0x7c)
    }
}

/// The same as [`OfOne`] for two tensors, whose types come first and which are promoted to the third.
#[device]
struct OfTwo(BinaryOp, DType, DType, DType);

#[device]
fn unary<T: Number>(op: UnaryOp, x: T) -> u64 {
    match op {
        UnaryOp::Unary(function) => to_bits(function.call(x)),
        UnaryOp::Real(function) => to_bits(function.call(x)),
        UnaryOp::Test(function) => to_bits(function.call(x)),
        UnaryOp::Not(_) => unreachable!(),
    }
}

#[device]
fn unary_of_bits<T: Bits>(op: UnaryOp, x: T) -> u64 {
    if let UnaryOp::Not(function) = op { to_bits(function.call(x)) } else { unary(op, x) }
}

#[device]
fn binary<T: Number>(op: BinaryOp, pair: (T, T)) -> u64 {
    match op {
        BinaryOp::Arithmetic(function) => to_bits(function.call(pair)),
        BinaryOp::Comparison(function) => to_bits(function.call(pair)),
        BinaryOp::Atan2(function) => to_bits(function.call(pair)),
        BinaryOp::Bitwise(_) => unreachable!(),
    }
}

#[device]
fn binary_of_bits<T: Bits>(op: BinaryOp, pair: (T, T)) -> u64 {
    if let BinaryOp::Bitwise(function) = op { to_bits(function.call(pair)) } else { binary(op, pair) }
}

macro_rules! functions {
    ($($unary:ident $binary:ident: $($variant:ident $ty:ty),*;)* @storage: $($stored:ident),*) => {
        #[device]
        impl Function<u64> for OfOne {
            type Output = u64;

            fn call(&self, bits: u64) -> u64 {
                match *self {
                    Self::Cast { from, to } if from == to => bits,
                    $($(Self::Cast { from: DType::$variant, to } => to.encode(from_bits::<$ty>(bits)),)*)*
                    Self::Cast { from, to } => to.encode(from.decode::<f32>(bits)),
                    $($(Self::Apply(op, DType::$variant) => $unary(op, from_bits::<$ty>(bits)),)*)*
                    Self::Apply(_, $(DType::$stored)|*) => unreachable!(),
                }
            }
        }

        #[device]
        impl Function<(u64, u64)> for OfTwo {
            type Output = u64;

            fn call(&self, (a, b): (u64, u64)) -> u64 {
                match self.3 {
                    $($(DType::$variant => $binary::<$ty>(self.0, (self.1.decode(a), self.2.decode(b))),)*)*
                    $(DType::$stored)|* => unreachable!(),
                }
            }
        }
    };
}

functions! {
    unary_of_bits binary_of_bits: Bool bool, I8 i8, I16 i16, I32 i32, I64 i64, U8 u8, U16 u16, U32 u32, U64 u64;
    unary binary: F16 f16, BF16 bf16, F32 f32, F64 f64;
    @storage: F8E4M3, F8E5M2
}

fn with_bit_operations(dtype: DType) -> Result<DType> {
    if dtype.number()?.is_float() { Err(dtype.refusal("integers or `bool`")) } else { Ok(dtype) }
}

impl AnyTensor {
    fn evaluate(&self, bits: impl Source<Item = u64>, dtype: DType) -> Result<Self> {
        Self::written(self.device(), &bits.shape()?, dtype.bits(), |target| bits.write_to(target))?
            .bitcast(dtype)
    }

    /// A copy whose elements are converted to `dtype`, as [`Elementwise::cast`] does.
    #[track_caller]
    pub fn cast(&self, dtype: DType) -> Result<Self> {
        let _call = warpwright::CallSite::enter();
        let [from, to] =
            [self.dtype(), dtype].map(|own| if dtype == self.dtype() { own.bits() } else { own });
        self.evaluate(self.raw().apply(OfOne::Cast { from, to }), dtype)
    }

    /// As [`cast`](Self::cast), but infinities saturate in both 8-bit floats, as in ONNX's `Cast`.
    pub(crate) fn cast_saturating(&self, dtype: DType) -> Result<Self> {
        if dtype != DType::F8E5M2 || dtype == self.dtype() {
            return self.cast(dtype);
        }
        self.evaluate(self.raw().apply(OfOne::Cast { from: self.dtype(), to: dtype }).apply(Saturated), dtype)
    }

    /// `op` of each element.
    #[track_caller]
    pub fn unary(&self, op: impl Into<UnaryOp>) -> Result<Self> {
        let _call = warpwright::CallSite::enter();
        let (op, own) = (op.into(), self.dtype().number()?);
        let dtype = match op {
            UnaryOp::Unary(_) => own,
            UnaryOp::Real(_) => own.real()?,
            UnaryOp::Test(_) => DType::Bool,
            UnaryOp::Not(_) => with_bit_operations(own)?,
        };
        self.evaluate(self.raw().apply(OfOne::Apply(op, own)), dtype)
    }

    /// `op` of each pair of elements. The tensors broadcast together, and their types are promoted.
    #[track_caller]
    pub fn binary(&self, op: impl Into<BinaryOp>, other: &Self) -> Result<Self> {
        let _call = warpwright::CallSite::enter();
        let (op, common) = (op.into(), self.dtype().promote(other.dtype())?.number()?);
        let dtype = match op {
            BinaryOp::Arithmetic(_) => common,
            BinaryOp::Comparison(_) => DType::Bool,
            BinaryOp::Bitwise(_) => with_bit_operations(common)?,
            BinaryOp::Atan2(_) => common.real()?,
        };
        self.evaluate(
            Zip((self.raw(), other.raw())).apply(OfTwo(op, self.dtype(), other.dtype(), common)),
            dtype,
        )
    }

    /// `then` where this tensor is not zero, and `otherwise` elsewhere, in the type that those promote to.
    #[track_caller]
    pub fn select(&self, then: &Self, otherwise: &Self) -> Result<Self> {
        let _call = warpwright::CallSite::enter();
        let dtype = then.dtype().promote(otherwise.dtype())?;
        let [then, otherwise] = [then, otherwise]
            .map(|tensor| tensor.raw().apply(OfOne::Cast { from: tensor.dtype(), to: dtype }));
        self.evaluate(self.read_as::<bool>().select(then, otherwise), dtype)
    }
}
