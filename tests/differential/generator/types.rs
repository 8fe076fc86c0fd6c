//! The types of generated values, and their literals.

use crate::Generator;
use crate::derives::Definition;
use std::fmt;
use std::rc::Rc;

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
    Ref(Box<Type>),
    Mut(Box<Type>),
    Slice(Box<Type>),
    /// A struct of two fields, which may hold references.
    Both(Box<Type>, Box<Type>),
    /// A tuple struct that is never `Copy`.
    Unique(Box<Type>),
    /// A struct whose order looks at only one of its fields.
    Keyed,
    /// A generated struct or enum.
    Derived(Rc<Definition>),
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

    pub fn is_sized(&self) -> bool {
        !matches!(self, Slice(_))
    }

    pub fn is_copy(&self) -> bool {
        match self {
            Ref(_) => true,
            Mut(_) | Slice(_) | Unique(_) => false,
            Derived(definition) => definition.is_copy,
            _ => self.arguments().into_iter().all(Type::is_copy),
        }
    }

    pub fn has_reference(&self) -> bool {
        matches!(self, Ref(_) | Mut(_)) || self.arguments().into_iter().any(Type::has_reference)
    }

    /// The types that are spelled inside this one.
    fn arguments(&self) -> Vec<&Type> {
        match self {
            Bool | Char | Int(_) | Float(_) | Half(_) | Token | Keyed | Derived(_) => Vec::new(),
            Tuple(a, b) | Both(a, b) => vec![a, b],
            Array(inner, _)
            | Option(inner)
            | Pair(inner)
            | Ref(inner)
            | Mut(inner)
            | Slice(inner)
            | Unique(inner) => vec![inner],
        }
    }

    /// The names and types of the fields of a tuple or a generic struct.
    pub fn fields(&self) -> Vec<(&'static str, &Type)> {
        match self {
            Tuple(a, b) => vec![("0", a), ("1", b)],
            Both(a, b) => vec![("first", a), ("second", b)],
            Pair(inner) => vec![("left", inner), ("right", inner)],
            Unique(inner) => vec![("0", inner)],
            _ => Vec::new(),
        }
    }

    pub fn by_ref(&self) -> Type {
        Ref(self.clone().into())
    }

    pub fn by_mut(&self) -> Type {
        Mut(self.clone().into())
    }

    pub fn slice(&self) -> Type {
        Slice(self.clone().into())
    }

    /// An array of the length that arrays behind references have.
    pub fn array(&self) -> Type {
        Array(self.clone().into(), 3)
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
            Ref(pointee) => write!(f, "&{pointee}"),
            Mut(pointee) => write!(f, "&mut {pointee}"),
            Slice(element) => write!(f, "[{element}]"),
            Both(a, b) => write!(f, "Both<{a}, {b}>"),
            Unique(inner) => write!(f, "Unique<{inner}>"),
            Keyed => write!(f, "Keyed"),
            Derived(definition) => write!(f, "{}", definition.name),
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

    /// A sized type without references. There are few of them, so that a function's references meet.
    pub fn referent_type(&mut self) -> Type {
        let number = self.palette[0].clone();
        match self.rng.u32(..10) {
            0 | 1 => number.array(),
            2 => Pair(number.into()),
            3 if let Some(definition) = &self.definition => Derived(definition.clone()),
            4 => Unique(number.into()),
            _ => number,
        }
    }

    /// A reference, with up to `depth` more references or holders behind it.
    fn reference_type(&mut self, depth: u32) -> Type {
        let pointee = match self.rng.u32(..if depth == 0 { 3 } else { 7 }) {
            0 | 1 => self.referent_type(),
            2 => self.palette[0].slice(),
            3 => self.palette[0].slice().by_ref().slice(),
            4 => self.borrowing_type(depth - 1),
            _ => self.reference_type(depth - 1),
        };
        if self.one_in(3) { pointee.by_mut() } else { pointee.by_ref() }
    }

    /// A reference, or something that holds one.
    pub fn borrowing_type(&mut self, depth: u32) -> Type {
        let reference = Box::new(self.reference_type(depth));
        match self.rng.u32(..12) {
            0 => Tuple(reference, self.referent_type().into()),
            1 => Both(self.reference_type(0).into(), reference),
            2 => Array(reference, 2),
            3 => Option(reference),
            4 => Unique(reference),
            _ => *reference,
        }
    }

    /// A `Copy` type that holds a reference, and often the type of something in scope.
    pub fn shared_type(&mut self) -> Type {
        match self.part(false, |part| part.ty.is_copy() && part.ty.has_reference()) {
            Some(part) if !self.one_in(4) => part.ty,
            _ => Some(self.borrowing_type(1)).filter(Type::is_copy).unwrap_or(self.palette[0].by_ref()),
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
