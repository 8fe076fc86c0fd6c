//! The built-in elementwise functions, as methods of every source and as values.

mod functions;
pub(crate) mod number;
mod real;

pub use functions::{Arithmetic, Atan2, Bitwise, Cast, Comparison, Not, Select, Test, Unary};
pub use number::{Bits, Number};
pub use real::Real;

use crate::source::{Applied, Apply, Source, Splat, Target, Zip, scalar};
use std::marker::PhantomData;
use warpwright::Result;
use warpwright::prelude::*;

/// An operand with elements of type `T`: a source, or a plain `T`. `Kind` is inferred, and keeps the two apart.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is no operand with elements of type `{T}`",
    note = "pass a tensor by `&`, a lazy source or a scalar, all of one element type; `cast` converts"
)]
pub trait IntoSource<T, Kind> {
    /// The operand as a source.
    type Source: Source<Item = T>;

    /// The operand as a source.
    fn into_source(self) -> Self::Source;
}

/// The `Kind` of an [`IntoSource`] that is a source.
pub struct Many;
/// The `Kind` of an [`IntoSource`] that is one value.
pub struct One;

impl<S: Source> IntoSource<S::Item, Many> for S {
    type Source = S;

    fn into_source(self) -> S {
        self
    }
}

impl<T: Element> IntoSource<T, One> for T {
    type Source = Splat<T>;

    fn into_source(self) -> Splat<T> {
        scalar(self)
    }
}

/// A function of two sources.
pub type Paired<A, B, F> = Applied<Zip<(A, B)>, F>;

macro_rules! unary {
    ($($function:ident of $bound:ident { $($doc:literal $name:ident($($arg:ident: $ty:ty),*) = $value:expr;)* })*) => {$($(
        #[doc = $doc]
        fn $name(self $(, $arg: $ty)*) -> Applied<Self, $function>
        where
            Self::Item: $bound,
        {
            Applied { source: self, function: $value }
        }
    )*)*};
}

macro_rules! binary {
    ($($function:ident of $bound:ident { $($doc:literal $name:ident = $value:expr;)* })*) => {$($(
        #[doc = $doc]
        fn $name<Kind, B: IntoSource<Self::Item, Kind>>(self, other: B) -> Paired<Self, B::Source, $function>
        where
            Self::Item: $bound,
        {
            Applied { source: Zip((self, other.into_source())), function: $value }
        }
    )*)*};
}

/// Elementwise operations on tensors, views and each other's results.
///
/// They are lazy: a chain runs as one kernel when it is evaluated, or inside the primitive that reads it. Operands
/// broadcast together, and the second may be a scalar. For a scalar on the left, start with [`scalar`].
///
/// ```
/// # extern crate warpwright_runtime as warpwright;
/// # use {warpwright::prelude::*, warpwright_prims::{self as prims, Elementwise, op}};
/// let x = Device::any()?.upload(&[-2.0f32, 1.0, 3.0], [3])?;
/// assert_eq!(x.relu().mul(2.0).add(&x).eval()?.to_vec()?, [-2.0, 3.0, 9.0]);
/// assert_eq!(prims::reduce(x.greater(0.0), op::Sum, ..)?.to_vec()?, [2]);
/// # Ok::<(), warpwright::Error>(())
/// ```
#[allow(clippy::wrong_self_convention, reason = "a source is a reference, or is made of them")]
pub trait Elementwise: Source + Sized {
    /// The elements in a new tensor.
    #[track_caller]
    fn eval(self) -> Result<DeviceTensor<Self::Item>> {
        let _call = warpwright::CallSite::enter();
        crate::contiguous(self)
    }

    /// Writes the elements to `target`, as [`copy`](crate::copy) does.
    #[track_caller]
    fn write_to(self, target: impl Target<Item = Self::Item>) -> Result<()> {
        let _call = warpwright::CallSite::enter();
        crate::copy(self, target)
    }

    /// Applies a function that is given as a value, such as `Real::Exp` or a [`Function`](crate::Function) of yours.
    fn apply<F: Apply<Self::Item>>(self, function: F) -> Applied<Self, F> {
        Applied { source: self, function }
    }

    /// Converts as `as` does: floats saturate into integers, NaN gives 0, and `bool` is whether the value is not zero.
    fn cast<To: Convert>(self) -> Applied<Self, Cast<To>>
    where
        Self::Item: Convert,
    {
        self.apply(Cast(PhantomData))
    }

    /// Raises to `low`, then lowers to `high`. NaN stays.
    fn clamp<LowKind, HighKind, L, H>(
        self,
        low: L,
        high: H,
    ) -> Paired<Paired<Self, L::Source, Arithmetic>, H::Source, Arithmetic>
    where
        Self::Item: Number,
        L: IntoSource<Self::Item, LowKind>,
        H: IntoSource<Self::Item, HighKind>,
    {
        self.maximum(low).minimum(high)
    }

    /// `then` where this mask is true, and `otherwise` elsewhere.
    #[allow(clippy::type_complexity)]
    fn select<T, AKind, BKind, A, B>(
        self,
        then: A,
        otherwise: B,
    ) -> Applied<Zip<(Self, A::Source, B::Source)>, Select>
    where
        Self: Source<Item = bool>,
        A: IntoSource<T, AKind>,
        B: IntoSource<T, BKind>,
    {
        Applied { source: Zip((self, then.into_source(), otherwise.into_source())), function: Select }
    }

    /// `value` where `mask` is true, and these elements elsewhere.
    #[allow(clippy::type_complexity)]
    fn masked_fill<M: Source<Item = bool>>(
        self,
        mask: M,
        value: Self::Item,
    ) -> Applied<Zip<(M, Splat<Self::Item>, Self)>, Select> {
        Applied { source: Zip((mask, scalar(value), self)), function: Select }
    }

    unary! {
        Unary of Number {
            "The negation. Integers wrap." neg() = Unary::Neg;
            "The absolute value. Integers wrap." abs() = Unary::Abs;
            "-1, 0 or 1; NaN for NaN." sign() = Unary::Sign;
            "`x * x`." square() = Unary::Square;
            "`x`, or 0 if it is negative." relu() = Unary::Relu;
            "The power by repeated squaring. For an integer, a negative `exponent` is a fault." powi(exponent: i32) = Unary::Powi(exponent);
            "Rounds down." floor() = Unary::Floor;
            "Rounds up." ceil() = Unary::Ceil;
            "Rounds to the nearest whole number, and ties to even." round() = Unary::Round;
            "Rounds toward zero." trunc() = Unary::Trunc;
        }
        Not of Bits {
            "Inverts every bit, or a `bool`." not() = Not;
        }
        Test of Number {
            "Whether it is NaN." is_nan() = Test::IsNan;
            "Whether it is infinite." is_inf() = Test::IsInf;
            "Whether it is zero." logical_not() = Test::LogicalNot;
        }
        Real of Number {
            "The square root." sqrt() = Real::Sqrt;
            "`1 / sqrt(x)`." rsqrt() = Real::Rsqrt;
            "The cube root." cbrt() = Real::Cbrt;
            "`1 / x`." recip() = Real::Recip;
            "`e^x`." exp() = Real::Exp;
            "`2^x`." exp2() = Real::Exp2;
            "`10^x`." exp10() = Real::Exp10;
            "`e^x - 1`, accurate near zero." expm1() = Real::Expm1;
            "The natural logarithm." ln() = Real::Ln;
            "The logarithm to base 2." log2() = Real::Log2;
            "The logarithm to base 10." log10() = Real::Log10;
            "`ln(1 + x)`, accurate near zero." log1p() = Real::Log1p;
            "The sine." sin() = Real::Sin;
            "The cosine." cos() = Real::Cos;
            "The tangent." tan() = Real::Tan;
            "The inverse sine." asin() = Real::Asin;
            "The inverse cosine." acos() = Real::Acos;
            "The inverse tangent." atan() = Real::Atan;
            "The hyperbolic sine." sinh() = Real::Sinh;
            "The hyperbolic cosine." cosh() = Real::Cosh;
            "The hyperbolic tangent." tanh() = Real::Tanh;
            "The inverse hyperbolic sine." asinh() = Real::Asinh;
            "The inverse hyperbolic cosine." acosh() = Real::Acosh;
            "The inverse hyperbolic tangent." atanh() = Real::Atanh;
            "The error function." erf() = Real::Erf;
            "`x`, or `slope * x` if it is negative." leaky_relu(slope: f64) = Real::LeakyRelu(slope);
            "`x`, or `alpha * (e^x - 1)` if it is negative." elu(alpha: f64) = Real::Elu(alpha);
            "`1.0507 * elu(1.6733)`." selu() = Real::Selu;
            "`x`, or `alpha * (e^(x / alpha) - 1)` if it is negative." celu(alpha: f64) = Real::Celu(alpha);
            "`x * (1 + erf(x / sqrt(2))) / 2`." gelu() = Real::Gelu;
            "`x * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x^3))) / 2`." gelu_tanh() = Real::GeluTanh;
            "`x * sigmoid(x)`." silu() = Real::Silu;
            "`x * tanh(softplus(x))`." mish() = Real::Mish;
            "`1 / (1 + e^-x)`." sigmoid() = Real::Sigmoid;
            "`slope * x + offset`, clamped to 0 and 1." hard_sigmoid(slope: f64, offset: f64) = Real::HardSigmoid(slope, offset);
            "`x * hard_sigmoid(1 / 6, 1 / 2)`." hard_swish() = Real::HardSwish;
            "`ln(1 + e^x)`, without overflow." softplus() = Real::Softplus;
            "`x / (1 + |x|)`." softsign() = Real::Softsign;
        }
    }

    binary! {
        Arithmetic of Number {
            "The sum. Integers wrap." add = Arithmetic::Add;
            "The difference." sub = Arithmetic::Sub;
            "The product." mul = Arithmetic::Mul;
            "The quotient. That of integers is truncated, and a zero divisor is a fault." div = Arithmetic::Div;
            "The remainder with the sign of the dividend, as Rust's `%`." rem = Arithmetic::Rem;
            "The remainder with the sign of the divisor, as NumPy's `mod`." mod_floor = Arithmetic::ModFloor;
            "The power. For integers, a negative exponent is a fault." pow = Arithmetic::Pow;
            "The larger, or NaN if one is." maximum = Arithmetic::Maximum;
            "The smaller, or NaN if one is." minimum = Arithmetic::Minimum;
            "`x`, or `x * other` if it is negative." prelu = Arithmetic::Prelu;
        }
        Atan2 of Number {
            "The angle of the point (`other`, `self`)." atan2 = Atan2;
        }
        Bitwise of Bits {
            "Bitwise and." bit_and = Bitwise::And;
            "Bitwise or." bit_or = Bitwise::Or;
            "Bitwise exclusive or." bit_xor = Bitwise::Xor;
            "Shifts left. A negative amount, or one past the width, shifts every bit out." shl = Bitwise::Shl;
            "Shifts right, and keeps the sign. Amounts are as for `shl`." shr = Bitwise::Shr;
        }
        Comparison of Number {
            "`==`." equal = Comparison::Equal;
            "`!=`." not_equal = Comparison::NotEqual;
            "`<`." less = Comparison::Less;
            "`<=`." less_equal = Comparison::LessEqual;
            "`>`." greater = Comparison::Greater;
            "`>=`." greater_equal = Comparison::GreaterEqual;
            "Whether neither is zero." logical_and = Comparison::LogicalAnd;
            "Whether either is not zero." logical_or = Comparison::LogicalOr;
            "Whether just one is zero." logical_xor = Comparison::LogicalXor;
        }
    }
}

impl<S: Source> Elementwise for S {}
