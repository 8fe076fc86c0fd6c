//! Float functions and activations.

use super::Number;
use super::number::{larger, smaller};
use crate::source::Function;
use warpwright::prelude::*;

/// A function from any number to its [`Number::Real`]. It is computed in at least `f32`, and rounded once.
#[device]
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs, reason = "each is the method of `Elementwise` with that name")]
pub enum Real {
    Sqrt,
    Rsqrt,
    Cbrt,
    Recip,
    Exp,
    Exp2,
    Exp10,
    Expm1,
    Ln,
    Log2,
    Log10,
    Log1p,
    Sin,
    Cos,
    Tan,
    Asin,
    Acos,
    Atan,
    Sinh,
    Cosh,
    Tanh,
    Asinh,
    Acosh,
    Atanh,
    Erf,
    LeakyRelu(f64),
    Elu(f64),
    Selu,
    Celu(f64),
    Gelu,
    GeluTanh,
    Silu,
    Mish,
    Sigmoid,
    HardSigmoid(f64, f64),
    HardSwish,
    Softplus,
    Softsign,
}

#[device]
impl<T: Number> Function<T> for Real {
    type Output = T::Real;

    fn call(&self, x: T) -> T::Real {
        T::Real::cast_from(self.of(T::Computed::cast_from(x), size_of::<T::Real>() == 2))
    }
}

#[device]
impl Real {
    /// A `coarse` result is rounded to 16 bits, which hides the error of quicker forms.
    fn of<F: Float>(self, x: F, coarse: bool) -> F {
        let (zero, one) = (F::ZERO, F::ONE);
        let number = |value: f64| F::cast_from(value);
        let unit = |x: F| smaller(larger(x, zero), one);
        match self {
            Self::Sqrt => x.sqrt(),
            Self::Rsqrt => x.rsqrt(),
            Self::Cbrt => x.cbrt(),
            Self::Recip => x.recip(),
            Self::Exp => x.exp(),
            Self::Exp2 => x.exp2(),
            Self::Exp10 => x.exp10(),
            Self::Expm1 => x.exp_m1(),
            Self::Ln => x.ln(),
            Self::Log2 => x.log2(),
            Self::Log10 => x.log10(),
            Self::Log1p => x.ln_1p(),
            Self::Sin => x.sin(),
            Self::Cos => x.cos(),
            Self::Tan => x.tan(),
            Self::Asin => x.asin(),
            Self::Acos => x.acos(),
            Self::Atan => x.atan(),
            Self::Sinh => x.sinh(),
            Self::Cosh => x.cosh(),
            Self::Tanh => x.tanh(),
            Self::Asinh => x.asinh(),
            Self::Acosh => x.acosh(),
            Self::Atanh => x.atanh(),
            Self::Erf => x.erf(),
            Self::LeakyRelu(slope) => {
                if x < zero {
                    x * number(slope)
                } else {
                    x
                }
            }
            Self::Elu(alpha) => {
                if x < zero {
                    number(alpha) * x.exp_m1()
                } else {
                    x
                }
            }
            Self::Selu => {
                if x < zero {
                    number(1.758_099_340_847_376_8) * x.exp_m1()
                } else {
                    number(1.050_700_987_355_480_5) * x
                }
            }
            Self::Celu(alpha) => {
                if x < zero {
                    number(alpha) * (x / number(alpha)).exp_m1()
                } else {
                    x
                }
            }
            Self::Gelu if coarse => F::cast_from(coarse_gelu(x.to_f32())),
            Self::Gelu => gated(x, number(0.5) * (x * number(-std::f64::consts::FRAC_1_SQRT_2)).erfc()),
            Self::GeluTanh => {
                let slope =
                    (x * x).mul_add(number(0.071_354_816_272_600_25), number(1.595_769_121_605_730_8));
                gated(x, sigmoid(x * slope, coarse))
            }
            Self::Silu => gated(x, sigmoid(x, coarse)),
            Self::Mish => {
                // tanh(ln(1 + e)) is a ratio of polynomials in e, and rounds to 1 long before they overflow.
                let e = x.min(number(20.0)).exp();
                let rise = e * (e + number(2.0));
                gated(x, rise / (rise + number(2.0)))
            }
            Self::Sigmoid => sigmoid(x, coarse),
            Self::HardSigmoid(slope, offset) => unit(x.mul_add(number(slope), number(offset))),
            Self::HardSwish => gated(x, unit((x + number(3.0)) * number(1.0 / 6.0))),
            Self::Softplus => x.max(zero) + (-x.abs()).exp().ln_1p(),
            Self::Softsign => {
                if x.is_infinite() {
                    one.copysign(x)
                } else {
                    x / (one + x.abs())
                }
            }
        }
    }
}

/// `x * gate`, for a gate that falls to zero faster than `x` falls to minus infinity.
#[device]
fn gated<F: Float>(x: F, gate: F) -> F {
    larger(x, F::MIN) * gate
}

#[device]
fn sigmoid<F: Float>(x: F, coarse: bool) -> F {
    // The exponential is at most 1, so it cannot overflow, and a tiny result keeps its digits.
    let small =
        if coarse { (-x.abs() * F::cast_from(std::f64::consts::LOG2_E)).exp2() } else { (-x.abs()).exp() };
    let above = if x < F::ZERO { small } else { F::ONE };
    if coarse {
        // SAFETY: the instruction computes a reciprocal, and nothing else.
        above * F::cast_from(unsafe { quick_recip(1.0 + small.to_f32()) })
    } else {
        above / (F::ONE + small)
    }
}

/// Within one ulp, for a normal input and result.
#[device(ptx = "rcp.approx.ftz.f32 {0}, {x};", effects = "none")]
unsafe fn quick_recip(x: f32) -> f32 {
    1.0 / x
}

#[device]
fn coarse_gelu(x: f32) -> f32 {
    // A minimax fit to log2 of the normal distribution's tail. The tail is right to 6.4e-5 of itself up to 5.5,
    // where `f16` runs out, and to six times that beyond.
    const FIT: [f32; 9] = [
        3.255_497e-8,
        -2.015_949e-6,
        5.358_443_7e-5,
        -8.090_820_6e-4,
        7.803_592e-3,
        -0.052_007_03,
        -0.460_974_84,
        -1.150_047_5,
        -1.000_092_4,
    ];
    let (distance, mut log) = (x.abs().min(14.0), FIT[0]);
    #[unroll]
    for coefficient in FIT.into_iter().skip(1) {
        log = log.mul_add(distance, coefficient);
    }
    (-distance).mul_add(log.exp2(), larger(x, 0.0))
}
