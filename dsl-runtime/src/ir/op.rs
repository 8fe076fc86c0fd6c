//! The pure operations, and what each computes. Constant folding, the simulator and the host's
//! `cast_from` all evaluate them here.

use super::ScalarType::{self, *};
use half::{bf16, f16};
use std::cmp::Ordering;

/// A pure operation. Operands share one type, except for the condition of `Select` and a shift's amount.
/// Integer arithmetic wraps. Divisors are not zero, and shift amounts are below the type's width.
/// `f16` and `bf16` are only copied, selected and cast.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Copy,
    Neg,
    Not,
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    And,
    Or,
    Xor,
    Shl,
    Shr,
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
    Min,
    Max,
    /// The upper half of the full product of two unsigned integers.
    MulHigh,
    CountOnes,
    LeadingZeros,
    ReverseBits,
    Select,
    /// Rust's `as`; to `bool`, "is not zero".
    Cast,
    Bitcast,
    Math(Math),
}

impl Op {
    pub(crate) fn is_comparison(self) -> bool {
        matches!(self, Op::Eq | Op::Ne | Op::Lt | Op::Le | Op::Gt | Op::Ge)
    }

    /// The same comparison with its sides swapped.
    pub(crate) fn mirrored(self) -> Self {
        match self {
            Op::Lt => Op::Gt,
            Op::Le => Op::Ge,
            Op::Gt => Op::Lt,
            Op::Ge => Op::Le,
            _ => self,
        }
    }

    /// The comparison of integers that holds when this one does not.
    pub(crate) fn opposite(self) -> Option<Self> {
        const PAIRS: [[Op; 2]; 3] = [[Op::Eq, Op::Ne], [Op::Lt, Op::Ge], [Op::Le, Op::Gt]];
        PAIRS.iter().find(|pair| pair.contains(&self)).map(|pair| pair[usize::from(pair[0] == self)])
    }
}

macro_rules! math_functions {
    ($($name:ident = $c:literal, |$($arg:ident),+| $body:expr;)*) => {
        /// A floating-point function of CUDA's maths library.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Math {
            $($name,)*
        }

        impl Math {
            /// The name of the `double` form.
            pub(crate) fn c_name(self) -> &'static str {
                match self {
                    $(Self::$name => $c,)*
                }
            }

            fn of_f32(self, args: [f32; 3]) -> f32 {
                match self {
                    $(Self::$name => { let [$($arg,)+ ..] = args; $body })*
                }
            }

            fn of_f64(self, args: [f64; 3]) -> f64 {
                match self {
                    $(Self::$name => { let [$($arg,)+ ..] = args; $body })*
                }
            }
        }
    };
}

math_functions! {
    Abs = "fabs", |x| x.abs();
    CopySign = "copysign", |x, y| x.copysign(y);
    Floor = "floor", |x| x.floor();
    Ceil = "ceil", |x| x.ceil();
    Round = "round", |x| x.round();
    RoundTiesEven = "rint", |x| x.round_ties_even();
    Trunc = "trunc", |x| x.trunc();
    MulAdd = "fma", |x, y, z| x.mul_add(y, z);
    Sqrt = "sqrt", |x| x.sqrt();
    Rsqrt = "rsqrt", |x| x.sqrt().recip();
    Cbrt = "cbrt", |x| x.cbrt();
    Hypot = "hypot", |x, y| x.hypot(y);
    Pow = "pow", |x, y| x.powf(y);
    Exp = "exp", |x| x.exp();
    Exp2 = "exp2", |x| x.exp2();
    ExpM1 = "expm1", |x| x.exp_m1();
    Ln = "log", |x| x.ln();
    Log2 = "log2", |x| x.log2();
    Log10 = "log10", |x| x.log10();
    Ln1p = "log1p", |x| x.ln_1p();
    Sin = "sin", |x| x.sin();
    Cos = "cos", |x| x.cos();
    Tan = "tan", |x| x.tan();
    Asin = "asin", |x| x.asin();
    Acos = "acos", |x| x.acos();
    Atan = "atan", |x| x.atan();
    Atan2 = "atan2", |y, x| y.atan2(x);
    Sinh = "sinh", |x| x.sinh();
    Cosh = "cosh", |x| x.cosh();
    Tanh = "tanh", |x| x.tanh();
    // std computes these three by formulas that lose many bits near 1.
    Asinh = "asinh", |x| libm::asinh(x as _) as _;
    // libm's gives numbers for some negative inputs.
    Acosh = "acosh", |x| if x < 1.0 { f64::NAN } else { libm::acosh(x as _) } as _;
    Atanh = "atanh", |x| libm::atanh(x as _) as _;
    Erf = "erf", |x| libm::erf(x as _) as _;
    Erfc = "erfc", |x| libm::erfc(x as _) as _;
    Exp10 = "exp10", |x| libm::exp10(x as _) as _;
}

/// The bits of `op` applied to `args`. `from` is the type of the first operand, `to` that of the result.
#[inline(always)]
pub(crate) fn evaluate(op: Op, from: ScalarType, to: ScalarType, args: [u128; 3]) -> u128 {
    let [a, b, c] = args;
    match (op, from) {
        (Op::Copy | Op::Bitcast, _) => a,
        (Op::Select, _) => [c, b][a as usize],
        (Op::Cast, _) => cast(from, to, a),
        (_, F32) => evaluate_f32(op, args),
        (_, F64) => evaluate_f64(op, args),
        _ => evaluate_integer(op, from, a, b) & to.mask(),
    }
}

#[inline(always)]
fn compare(op: Op, order: Option<Ordering>) -> u128 {
    u128::from(match op {
        Op::Eq => matches!(order, Some(Ordering::Equal)),
        Op::Ne => !matches!(order, Some(Ordering::Equal)),
        Op::Lt => matches!(order, Some(Ordering::Less)),
        Op::Le => matches!(order, Some(Ordering::Less | Ordering::Equal)),
        Op::Gt => matches!(order, Some(Ordering::Greater)),
        Op::Ge => matches!(order, Some(Ordering::Greater | Ordering::Equal)),
        _ => unreachable!("{op:?} does not apply to this type"),
    })
}

macro_rules! float_evaluator {
    ($name:ident, $float:ident, $math:ident) => {
        #[inline(always)]
        fn $name(op: Op, [a, b, c]: [u128; 3]) -> u128 {
            let (a, b) = ($float::from_bits(a as _), $float::from_bits(b as _));
            let result = match op {
                Op::Neg => -a,
                Op::Add => a + b,
                Op::Sub => a - b,
                Op::Mul => a * b,
                Op::Div => a / b,
                Op::Rem => a % b,
                Op::Min => a.min(b),
                Op::Max => a.max(b),
                Op::Math(function) => function.$math([a, b, $float::from_bits(c as _)]),
                _ => return compare(op, a.partial_cmp(&b)),
            };
            result.to_bits().into()
        }
    };
}

float_evaluator!(evaluate_f32, f32, of_f32);
float_evaluator!(evaluate_f64, f64, of_f64);

#[inline(always)]
fn evaluate_integer(op: Op, ty: ScalarType, a: u128, b: u128) -> u128 {
    let signed = |bits| ty.sign_extend(bits);
    let order = || if ty.is_signed() { signed(a).cmp(&signed(b)) } else { a.cmp(&b) };
    match op {
        Op::Neg => a.wrapping_neg(),
        Op::Not => !a,
        Op::Add => a.wrapping_add(b),
        Op::Sub => a.wrapping_sub(b),
        Op::Mul => a.wrapping_mul(b),
        // Only an unchecked launch, or code that a failed check makes unreachable, gets here.
        Op::Div | Op::Rem if b == 0 => 0,
        Op::Div if ty.is_signed() => signed(a).wrapping_div(signed(b)) as u128,
        Op::Rem if ty.is_signed() => signed(a).wrapping_rem(signed(b)) as u128,
        Op::Div => a / b,
        Op::Rem => a % b,
        Op::And => a & b,
        Op::Or => a | b,
        Op::Xor => a ^ b,
        Op::Shl => a << b,
        Op::Shr if ty.is_signed() => (signed(a) >> b) as u128,
        Op::Shr => a >> b,
        Op::Min => [b, a][usize::from(order().is_le())],
        Op::Max => [b, a][usize::from(order().is_ge())],
        Op::MulHigh => (a * b) >> ty.bits(),
        Op::CountOnes => a.count_ones().into(),
        Op::LeadingZeros => (a.leading_zeros() - (128 - ty.bits())).into(),
        Op::ReverseBits => a.reverse_bits() >> (128 - ty.bits()),
        _ => compare(op, Some(order())),
    }
}

/// The type that a cast between `from` and `to` passes through, if the hardware has no direct form.
pub(crate) const fn cast_step(from: ScalarType, to: ScalarType) -> Option<ScalarType> {
    match (from, to) {
        (F16 | BF16, F32) | (F32 | F64, F16 | BF16) => None,
        (F16 | BF16, _) | (_, F16) => Some(F32),
        // Wider integers would be rounded twice on their way through `f32`.
        (_, BF16) => Some(if from.size() <= 2 { F32 } else { F64 }),
        _ => None,
    }
}

#[inline]
pub(crate) fn cast(from: ScalarType, to: ScalarType, bits: u128) -> u128 {
    match cast_step(from, to) {
        _ if from == to => bits,
        Some(step) => cast_directly(step, to, cast_directly(from, step, bits)),
        None => cast_directly(from, to, bits),
    }
}

#[inline]
fn cast_directly(from: ScalarType, to: ScalarType, bits: u128) -> u128 {
    let float: f64 = match (from, to) {
        (F16, _) => f16::from_bits(bits as u16).into(),
        (BF16, _) => bf16::from_bits(bits as u16).into(),
        (F32, _) => f32::from_bits(bits as u32).into(),
        (F64, _) => f64::from_bits(bits as u64),
        (_, Bool) => return u128::from(bits != 0),
        (_, F32) if from.is_signed() => return (from.sign_extend(bits) as f32).to_bits().into(),
        (_, F64) if from.is_signed() => return (from.sign_extend(bits) as f64).to_bits().into(),
        (_, F32) => return (bits as f32).to_bits().into(),
        (_, F64) => return (bits as f64).to_bits().into(),
        _ => return from.sign_extend(bits) as u128 & to.mask(),
    };
    let (least, most) = to.limits();
    match to {
        Bool => u128::from(float != 0.0),
        F16 => f16::from_f32(round_to_odd(float)).to_bits().into(),
        BF16 => bf16::from_f32(round_to_odd(float)).to_bits().into(),
        F32 => (float as f32).to_bits().into(),
        F64 => float.to_bits().into(),
        _ if to.is_signed() => (float as i128).clamp(to.sign_extend(least), most as i128) as u128 & to.mask(),
        _ => (float as u128).min(most),
    }
}

/// Narrows so that a second rounding, to a 16-bit float, gives the correctly rounded result.
#[inline]
fn round_to_odd(value: f64) -> f32 {
    let nearest = value as f32;
    if f64::from(nearest) == value || value.is_nan() {
        return nearest;
    }
    let rounded_away = f64::from(nearest).abs() > value.abs();
    f32::from_bits((nearest.to_bits() - u32::from(rounded_away)) | 1)
}
