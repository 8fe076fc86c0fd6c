//! The types of generated values, and their literals.

use crate::Generator;
use std::fmt;

#[derive(Clone, PartialEq)]
pub enum Type {
    Bool,
    Char,
    Int(&'static str),
    Float(&'static str),
    /// `f16` or `bf16`, which have operators but neither literals nor `as`.
    Half(&'static str),
    Tuple(Box<Type>, Box<Type>),
    Array(Box<Type>, usize),
    Option(Box<Type>),
    Pair(Box<Type>),
    Token,
}

use Type::*;

pub const USIZE: Type = Int("usize");
pub const U32: Type = Int("u32");

#[rustfmt::skip]
pub const NUMBERS: [Type; 20] = [
    Int("i8"), Int("i16"), Int("i32"), Int("i32"), Int("i64"), Int("i128"), Int("isize"),
    Int("u8"), Int("u16"), U32, Int("u64"), Int("u128"), USIZE,
    Float("f32"), Float("f32"), Float("f32"), Float("f64"), Float("f64"), Half("f16"), Half("bf16"),
];

impl Type {
    pub fn is_signed(&self) -> bool {
        !matches!(self, Int(name) if name.starts_with('u'))
    }

    pub fn is_number(&self) -> bool {
        matches!(self, Int(_) | Float(_) | Half(_))
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Bool => write!(f, "bool"),
            Char => write!(f, "char"),
            Int(name) | Float(name) | Half(name) => write!(f, "{name}"),
            Tuple(a, b) => write!(f, "({a}, {b})"),
            Array(element, len) => write!(f, "[{element}; {len}]"),
            Option(inner) => write!(f, "Option<{inner}>"),
            Pair(inner) => write!(f, "Pair<{inner}>"),
            Token => write!(f, "Token"),
        }
    }
}

impl Generator {
    pub fn number_type(&mut self) -> Type {
        self.pick(&self.palette.clone())
    }

    pub fn int_type(&mut self) -> Type {
        Some(self.number_type()).filter(|ty| matches!(ty, Int(_))).unwrap_or(Int("i32"))
    }

    pub fn any_type(&mut self, depth: u32) -> Type {
        match self.rng.u32(..if depth == 0 { 9 } else { 16 }) {
            0 => Bool,
            1 if self.one_in(3) => Char,
            9 => Tuple(self.any_type(depth - 1).into(), self.any_type(depth - 1).into()),
            10..=12 => Array(self.any_type(depth - 1).into(), self.rng.usize(1..5)),
            13 => Option(self.any_type(depth - 1).into()),
            14 => Pair(self.number_type().into()),
            15 => Token,
            _ => self.number_type(),
        }
    }

    /// A literal without a suffix, for where the context gives its type.
    pub fn bare_literal(&mut self, ty: &Type) -> String {
        let digits = match ty {
            Int(_) => self.pick(&["0", "1", "2", "3", "7", "8", "31", "64", "100", "127"]),
            _ => {
                self.pick(&["0.0", "0.1", "0.5", "1.0", "2.5", "3.0", "1e-40", "255.5", "16777217.0", "1e30"])
            }
        };
        if ty.is_signed() && self.one_in(3) { format!("-{digits}") } else { digits.into() }
    }

    /// A constant of a scalar type.
    pub fn constant(&mut self, ty: &Type) -> String {
        match ty {
            Bool => self.pick(&["true", "false"]).into(),
            Char => self.pick(&["'a'", "'ö'", "'\\0'", "char::MAX"]).into(),
            Int(_) if self.one_in(4) => format!("{ty}::{}", self.pick(&["MIN", "MAX"])),
            Float(_) | Half(_) if self.one_in(4) => {
                format!("{ty}::{}", self.pick(&["MAX", "MIN_POSITIVE", "INFINITY", "NEG_INFINITY", "NAN"]))
            }
            Half(_) => format!("{ty}::from_f32({})", self.bare_literal(ty)),
            _ => format!("({}{ty})", self.bare_literal(ty)),
        }
    }
}
