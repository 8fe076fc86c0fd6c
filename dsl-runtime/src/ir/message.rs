//! What checks and `println!` report. The device records bare 64-bit words; the host formats them.

use super::{Constant, ScalarType::*};
use crate::error::{Cause, Location};
use std::fmt::{self, Formatter};

/// The most words that a fault carries.
pub(crate) const FAULT_WORDS: usize = 14;

/// A format string of the user's, and the host code that applies it.
#[derive(Debug)]
pub struct Message {
    pub template: &'static str,
    pub render: fn(&[Shown]) -> String,
}

/// A device value that formats as the Rust value does.
#[derive(Clone)]
pub enum Shown {
    Scalar(Constant),
    List(Vec<Shown>),
    Tuple(Vec<Shown>),
    /// A value that was not recorded.
    Hidden,
}

/// A message, and the shapes of its arguments.
#[derive(Clone, Debug)]
pub(crate) struct Report {
    pub message: Option<&'static Message>,
    pub args: Vec<Shown>,
}

#[derive(Clone, Debug)]
pub(crate) struct Check {
    pub at: Location,
    pub kind: CheckKind,
    pub report: Report,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum CheckKind {
    Index,
    Range,
    Alignment,
    Divisor,
    Overflow,
    Panic,
    /// The optimiser has shown that it cannot fail. Only the simulator keeps it.
    Proved,
}

impl Check {
    pub fn as_proved(&self) -> Self {
        static WRONG_PROOF: Message = Message {
            template: "",
            render: |_| {
                "a check has failed that the compiler took to be needless; this is a fault in Warpwright, so please report it".into()
            },
        };
        Self {
            at: self.at,
            kind: CheckKind::Proved,
            report: Report { message: Some(&WRONG_PROOF), args: Vec::new() },
        }
    }
}

impl Shown {
    fn fill(&self, words: &mut dyn Iterator<Item = u64>) -> Self {
        match self {
            Self::Scalar(Constant { ty, .. }) => {
                let mut word = || u128::from(words.next().unwrap_or(0));
                Self::Scalar(Constant::new(*ty, if ty.size() > 8 { word() | word() << 64 } else { word() }))
            }
            Self::List(items) => Self::List(items.iter().map(|item| item.fill(words)).collect()),
            Self::Tuple(items) => Self::Tuple(items.iter().map(|item| item.fill(words)).collect()),
            Self::Hidden => Self::Hidden,
        }
    }
}

impl Report {
    fn values(&self, words: &mut dyn Iterator<Item = u64>) -> Vec<Shown> {
        self.args.iter().map(|arg| arg.fill(words)).collect()
    }

    /// Takes as many words as the arguments need.
    pub fn render(&self, words: &mut dyn Iterator<Item = u64>) -> String {
        let values = self.values(words);
        self.message.map(|message| (message.render)(&values)).unwrap_or_default()
    }
}

impl Check {
    pub fn cause(&self, words: &[u64]) -> Cause {
        let values = self.report.values(&mut words.iter().copied());
        let number = |index: usize| match values[index] {
            Shown::Scalar(constant) => constant.signed(),
            _ => unreachable!("built-in checks report integers"),
        };
        match self.kind {
            CheckKind::Index => Cause::OutOfBounds { index: number(0), length: number(1) as u64 },
            CheckKind::Range => {
                Cause::BadRange { start: number(0) as u64, end: number(1) as u64, length: number(2) as u64 }
            }
            CheckKind::Alignment => Cause::Misaligned { index: number(0) as u64, bytes: number(1) as usize },
            CheckKind::Divisor => Cause::DivisionByZero,
            CheckKind::Overflow => Cause::DivisionOverflow,
            CheckKind::Panic | CheckKind::Proved => {
                Cause::Panic(self.report.render(&mut words.iter().copied()))
            }
        }
    }
}

/// Implements a formatting trait for the scalar types that have it; rustc has refused the others.
macro_rules! forward_format {
    ($($format:ident: $($group:ident)*;)*) => {$(
        impl fmt::$format for Shown {
            fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
                match self {
                    Self::Scalar(Constant { ty, bits }) => {
                        $(forward_format!(@$group $format, *ty, *bits, f);)*
                        f.write_str("_")
                    }
                    Self::List(items) => f.debug_list().entries(items).finish(),
                    Self::Tuple(items) if items.is_empty() => f.pad("()"),
                    Self::Tuple(items) => {
                        let mut tuple = f.debug_tuple("");
                        items.iter().fold(&mut tuple, |tuple, item| tuple.field(item)).finish()
                    }
                    Self::Hidden => f.write_str("_"),
                }
            }
        }
    )*};
    (@integers $format:ident, $ty:expr, $bits:expr, $f:ident) => {
        forward_format!(@each $format, $ty, $f, I8 => $bits as i8, I16 => $bits as i16, I32 => $bits as i32,
            I64 => $bits as i64, I128 => $bits as i128, U8 | U16 | U32 | U64 | U128 => $bits)
    };
    (@floats $format:ident, $ty:expr, $bits:expr, $f:ident) => {
        forward_format!(@each $format, $ty, $f, F32 => f32::from_bits($bits as u32), F64 => f64::from_bits($bits as u64),
            F16 => half::f16::from_bits($bits as u16), BF16 => half::bf16::from_bits($bits as u16))
    };
    (@others $format:ident, $ty:expr, $bits:expr, $f:ident) => {
        forward_format!(@each $format, $ty, $f, Bool => $bits != 0, Char => char::from_u32($bits as u32).unwrap_or_default())
    };
    (@each $format:ident, $ty:expr, $f:ident, $($pattern:pat => $value:expr),*) => {
        match $ty {
            $($pattern => return fmt::$format::fmt(&$value, $f),)*
            _ => {}
        }
    };
}

forward_format! {
    Display: integers floats others;
    Debug: integers floats others;
    LowerExp: integers floats;
    UpperExp: integers floats;
    LowerHex: integers;
    UpperHex: integers;
    Octal: integers;
    Binary: integers;
}
