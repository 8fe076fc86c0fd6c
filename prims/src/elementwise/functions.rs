//! The built-in functions as values. Each variant compiles to its own kernel; its fields are run-time arguments.
#![allow(missing_docs, reason = "each variant is the method of `Elementwise` with that name")]

use super::number::is_nan;
use super::{Bits, Number};
use crate::source::Function;
use std::marker::PhantomData;
use warpwright::prelude::*;

/// A function from a number to its own type.
#[device]
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unary {
    Neg,
    Abs,
    Sign,
    Square,
    Relu,
    Powi(i32),
    Floor,
    Ceil,
    Round,
    Trunc,
}

/// A function from a number to `bool`.
#[device]
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Test {
    IsNan,
    IsInf,
    LogicalNot,
}

/// A function from two numbers to their type.
#[device]
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Arithmetic {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    ModFloor,
    Pow,
    Maximum,
    Minimum,
    Prelu,
}

/// A function from two integers to their type.
#[device]
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Bitwise {
    And,
    Or,
    Xor,
    Shl,
    Shr,
}

/// A function from two numbers to `bool`.
#[device]
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
    LogicalAnd,
    LogicalOr,
    LogicalXor,
}

/// The function of [`not`](super::Elementwise::not).
#[device]
#[derive(Clone, Copy, Debug)]
pub struct Not;

/// The function of [`atan2`](super::Elementwise::atan2).
#[device]
#[derive(Clone, Copy, Debug)]
pub struct Atan2;

/// The function of [`select`](super::Elementwise::select).
#[device]
#[derive(Clone, Copy, Debug)]
pub struct Select;

/// The function of [`cast`](super::Elementwise::cast).
#[device]
#[derive(Clone, Copy, Debug)]
pub struct Cast<To>(pub PhantomData<To>);

macro_rules! functions {
    ($([$($generics:tt)*] $ty:ty: |$this:pat_param, $element:tt: $from:ty| -> $to:ty { $($body:tt)* })*) => {$(
        #[device]
        impl<$($generics)*> Function<$from> for $ty {
            type Output = $to;

            fn call(&self, $element: $from) -> $to {
                let $this = *self;
                $($body)*
            }
        }
    )*};
}

functions! {
    [T: Number] Unary: |operation, x: T| -> T { x.unary(operation) }
    [T: Number] Arithmetic: |operation, (a, b): (T, T)| -> T { a.binary(operation, b) }
    [T: Bits] Bitwise: |operation, (a, b): (T, T)| -> T { a.bitwise(operation, b) }
    [T: Bits] Not: |_, x: T| -> T { x.inverted() }
    [T: Element] Select: |_, (mask, a, b): (bool, T, T)| -> T { if mask { a } else { b } }
    [T: Convert, To: Convert] Cast<To>: |_, x: T| -> To { To::convert(x) }
    [T: Number] Atan2: |_, (y, x): (T, T)| -> T::Real {
        T::Real::cast_from(T::Computed::cast_from(y).atan2(T::Computed::cast_from(x)))
    }
    [T: Number] Test: |test, x: T| -> bool {
        match test {
            Test::IsNan => is_nan(x),
            Test::IsInf => T::Computed::cast_from(x).is_infinite(),
            Test::LogicalNot => !bool::cast_from(x),
        }
    }
    [T: Number] Comparison: |comparison, (a, b): (T, T)| -> bool {
        match comparison {
            Comparison::Equal => a == b,
            Comparison::NotEqual => a != b,
            Comparison::Less => a < b,
            Comparison::LessEqual => a <= b,
            Comparison::Greater => a > b,
            Comparison::GreaterEqual => a >= b,
            Comparison::LogicalAnd => bool::cast_from(a) & bool::cast_from(b),
            Comparison::LogicalOr => bool::cast_from(a) | bool::cast_from(b),
            Comparison::LogicalXor => bool::cast_from(a) ^ bool::cast_from(b),
        }
    }
}
