//! Types, constants and pure operations in C, with Rust's meaning.

use crate::ir::Op;
use crate::ir::ScalarType::{self, *};

/// How tightly an expression binds, tightest first.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Level {
    Atom,
    Prefix,
    Product,
    Sum,
    Comparison,
    /// Shifts, and bitwise and logical operators. They are always put in parentheses.
    Other,
}

#[derive(Clone)]
pub(super) struct Text {
    pub text: String,
    level: Level,
    /// The opposite condition, where it can be written without `!`.
    opposite: Option<String>,
}

impl Text {
    pub fn new(level: Level, text: String) -> Self {
        Self { text, level, opposite: None }
    }

    pub fn atom(text: String) -> Self {
        Self::new(Level::Atom, text)
    }

    /// The text, in parentheses if it binds less tightly than `level`.
    pub fn within(&self, level: Level) -> String {
        if self.level > level { format!("({})", self.text) } else { self.text.clone() }
    }

    pub fn negated(&self) -> Self {
        let (level, text) = match &self.opposite {
            Some(opposite) => (Level::Other, opposite.clone()),
            None => (Level::Prefix, format!("!{}", self.within(Level::Prefix))),
        };
        Self { text, level, opposite: Some(self.text.clone()) }
    }

    pub fn cast(&self, ty: ScalarType) -> Self {
        Self::new(Level::Prefix, format!("({}){}", c_type(ty), self.within(Level::Prefix)))
    }
}

pub(super) fn c_type(ty: ScalarType) -> &'static str {
    match ty {
        Bool => "bool",
        I8 => "i8",
        I16 => "i16",
        I32 => "i32",
        I64 | Isize => "i64",
        I128 => "i128",
        U8 => "u8",
        U16 => "u16",
        U32 | Char => "u32",
        U64 | Usize => "u64",
        U128 => "u128",
        F16 => "ww::f16",
        BF16 => "ww::bf16",
        F32 => "float",
        F64 => "double",
    }
}

/// A `bool` in memory is a byte, because unwritten memory holds any bits.
pub(super) fn stored_type(ty: ScalarType) -> &'static str {
    c_type(if ty == Bool { U8 } else { ty })
}

pub(super) fn constant(ty: ScalarType, bits: u128) -> Text {
    let number =
        |text: String| Text::new(if text.starts_with('-') { Level::Prefix } else { Level::Atom }, text);
    let (signed, narrow, wide) =
        (ty.sign_extend(bits), f32::from_bits(bits as u32), f64::from_bits(bits as u64));
    match ty {
        Bool => Text::atom((bits != 0).to_string()),
        F32 if narrow.is_normal() || narrow == 0.0 => number(format!("{narrow:?}f")),
        F64 if wide.is_normal() || wide == 0.0 => number(format!("{wide:?}")),
        F32 => Text::atom(format!("__uint_as_float({bits:#x}u)")),
        F64 => Text::atom(format!("__longlong_as_double({bits:#x}ull)")),
        F16 | BF16 => Text::atom(format!("{}{{{bits:#x}}}", c_type(ty))),
        U32 | Char => Text::atom(format!("{bits}u")),
        U64 if bits <= u32::MAX.into() => Text::atom(format!("{bits}ull")),
        U64 => Text::atom(format!("{bits:#x}ull")),
        // The smallest value has no literal: its magnitude does not fit the type.
        I32 | I64 if bits == ty.limits().0 => constant(ty.unsigned(), bits).cast(ty),
        I32 => number(signed.to_string()),
        I64 => number(format!("{signed}ll")),
        I128 | U128 => {
            Text::new(Level::Other, format!("(u128){:#x}ull << 64 | {:#x}ull", bits >> 64, bits as u64))
                .cast(ty)
        }
        _ => number(signed.to_string()).cast(ty),
    }
}

fn call(function: &str, args: &[Text]) -> Text {
    Text::atom(format!(
        "{function}({})",
        args.iter().map(|arg| arg.text.as_str()).collect::<Vec<_>>().join(", ")
    ))
}

fn infix(symbol: &str, level: Level, [left, right]: [&Text; 2]) -> Text {
    let (left_level, right_level) = match level {
        Level::Product => (Level::Product, Level::Prefix),
        Level::Sum => (Level::Sum, Level::Product),
        Level::Comparison => (Level::Sum, Level::Sum),
        _ if matches!(symbol, "&&" | "||") => (Level::Comparison, Level::Comparison),
        _ => (Level::Prefix, Level::Prefix),
    };
    Text::new(level, format!("{} {symbol} {}", left.within(left_level), right.within(right_level)))
}

pub(super) fn sum(left: &Text, right: &Text) -> Text {
    infix("+", Level::Sum, [left, right])
}

pub(super) fn operation(op: Op, from: ScalarType, to: ScalarType, args: &[Text]) -> Text {
    let (a, b) = (&args[0], &args[args.len() - 1]);
    let maths = |name: &str| call(&format!("::{name}{}", if from == F32 { "f" } else { "" }), args);
    // C computes narrow integers as `int`, and leaves signed overflow undefined.
    let narrowed = |text: Text| if from.size() < 4 && from != Bool { text.cast(from) } else { text };
    let binary = |symbol, level| narrowed(infix(symbol, level, [a, b]));
    let wraps = !from.is_float() && (from.is_signed() || from.size() < 4);
    let compare = |symbol, opposite| Text {
        // With a NaN, an ordering and its opposite are both false.
        opposite: (!from.is_float() || matches!(op, Op::Eq | Op::Ne))
            .then(|| infix(opposite, Level::Comparison, [a, b]).text),
        ..infix(symbol, Level::Comparison, [a, b])
    };
    let unsigned = || if from.is_signed() { [a.cast(from.unsigned())] } else { [a.clone()] };
    match op {
        Op::Copy => a.clone(),
        Op::Neg if from.is_float() => Text::new(Level::Prefix, format!("-{}", a.within(Level::Atom))),
        Op::Neg => call("ww::wrapping_neg", args),
        Op::Not if from == Bool => a.negated(),
        Op::Not => narrowed(Text::new(Level::Prefix, format!("~{}", a.within(Level::Prefix)))),
        Op::Add if wraps => call("ww::wrapping_add", args),
        Op::Sub if wraps => call("ww::wrapping_sub", args),
        Op::Mul if wraps => call("ww::wrapping_mul", args),
        Op::Shl if from.size() == 16 => call("ww::wide_shl", args),
        Op::Shr if from.size() == 16 => call("ww::wide_shr", args),
        Op::Shl if wraps => call("ww::wrapping_shl", args),
        Op::Add => binary("+", Level::Sum),
        Op::Sub => binary("-", Level::Sum),
        Op::Mul => binary("*", Level::Product),
        Op::Div => binary("/", Level::Product),
        Op::Rem if from.is_float() => maths("fmod"),
        Op::Rem => binary("%", Level::Product),
        Op::And => binary(if from == Bool { "&&" } else { "&" }, Level::Other),
        Op::Or => binary(if from == Bool { "||" } else { "|" }, Level::Other),
        Op::Xor if from == Bool => compare("!=", "=="),
        Op::Xor => binary("^", Level::Other),
        Op::Shl => binary("<<", Level::Other),
        Op::Shr => binary(">>", Level::Other),
        Op::Eq => compare("==", "!="),
        Op::Ne => compare("!=", "=="),
        Op::Lt => compare("<", ">="),
        Op::Le => compare("<=", ">"),
        Op::Gt => compare(">", "<="),
        Op::Ge => compare(">=", "<"),
        Op::Min if from.is_float() => maths("fmin"),
        Op::Max if from.is_float() => maths("fmax"),
        Op::Min => call("ww::min", args),
        Op::Max => call("ww::max", args),
        Op::MulHigh => call(if from == U32 { "__umulhi" } else { "__umul64hi" }, args),
        Op::CountOnes => call("ww::count_ones", &unsigned()),
        Op::LeadingZeros => call("ww::leading_zeros", &unsigned()),
        Op::ReverseBits => call("ww::reverse_bits", &unsigned()).cast(to),
        Op::Select => {
            let [condition, then, otherwise] = [a, &args[1], b].map(|arg| arg.within(Level::Comparison));
            Text::new(Level::Other, format!("{condition} ? {then} : {otherwise}"))
        }
        Op::Math(function) => maths(function.c_name()),
        Op::Cast => cast(from, to, a),
        Op::Bitcast => match (from, to) {
            (F16 | BF16, _) => Text::atom(format!("{}.bits", a.within(Level::Atom))),
            (_, F16 | BF16) => Text::atom(format!("{}{{{}}}", c_type(to), a.text)),
            (F32, _) => call("__float_as_uint", args),
            (_, F32) => call("__uint_as_float", args),
            (F64, _) => call("__double_as_longlong", args).cast(to),
            _ => call("__longlong_as_double", args),
        },
    }
}

pub(super) fn cast(from: ScalarType, to: ScalarType, value: &Text) -> Text {
    let args = std::slice::from_ref(value);
    match (from, to) {
        (F16, _) => call("ww::from_f16", args),
        (BF16, _) => call("ww::from_bf16", args),
        (F64, F16 | BF16) => cast(F32, to, &call("ww::round_to_odd", args)),
        (_, F16) => call("ww::to_f16", args),
        (_, BF16) => call("ww::to_bf16", args),
        (_, Bool) => operation(Op::Ne, from, Bool, &[value.clone(), Text::atom("0".into())]),
        (F32 | F64, _) if !to.is_float() => call(&format!("ww::saturating_cast<{}>", c_type(to)), args),
        (_, I16 | U16) if from.size() > 2 => call(&format!("ww::narrow<{}>", c_type(to)), args),
        _ => value.cast(to),
    }
}
