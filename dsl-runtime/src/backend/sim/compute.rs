//! Copies of [`evaluate`] for the common operations, which the compiler reduces to a few instructions each.

use crate::ir::Op::{self, *};
use crate::ir::ScalarType::{self, *};
use crate::ir::evaluate;

/// Each operation, with the types of its first operand and of its result.
#[rustfmt::skip]
const COMMON: [(Op, ScalarType, ScalarType); 64] = [
    (Copy, U64, U64), (Select, Bool, U64), (Not, Bool, Bool),
    (Add, U64, U64), (Sub, U64, U64), (Mul, U64, U64), (MulHigh, U64, U64), (Div, U64, U64), (Rem, U64, U64),
    (And, U64, U64), (Or, U64, U64), (Xor, U64, U64), (Shl, U64, U64), (Shr, U64, U64),
    (Min, U64, U64), (Max, U64, U64),
    (Eq, U64, Bool), (Ne, U64, Bool), (Lt, U64, Bool), (Le, U64, Bool), (Gt, U64, Bool), (Ge, U64, Bool),
    (Add, U32, U32), (Sub, U32, U32), (Mul, U32, U32), (MulHigh, U32, U32),
    (Not, U32, U32), (Shl, U32, U32), (CountOnes, U32, U32),
    (Shr, I32, I32), (Min, I32, I32), (Max, I32, I32),
    (Lt, I32, Bool), (Le, I32, Bool), (Gt, I32, Bool), (Ge, I32, Bool),
    (Lt, I64, Bool), (Le, I64, Bool), (Gt, I64, Bool), (Ge, I64, Bool),
    (Neg, F32, F32), (Add, F32, F32), (Sub, F32, F32), (Mul, F32, F32), (Div, F32, F32),
    (Min, F32, F32), (Max, F32, F32),
    (Eq, F32, Bool), (Ne, F32, Bool), (Lt, F32, Bool), (Le, F32, Bool), (Gt, F32, Bool), (Ge, F32, Bool),
    (Add, F64, F64), (Sub, F64, F64), (Mul, F64, F64), (Div, F64, F64),
    (Ne, F64, Bool), (Lt, F64, Bool), (Gt, F64, Bool),
    (Cast, U64, U32), (Cast, I32, I64), (Cast, U32, F32), (Cast, I32, F32),
];

/// An index into [`COMMON`].
#[derive(Clone, Copy)]
pub(super) struct Operation(u8);

/// Tests each of `$bits` of `$index` in turn, and evaluates the entry that they lead to.
macro_rules! descend {
    ($index:expr, $args:ident, $entry:expr, []) => {
        evaluate(const { COMMON[$entry].0 }, const { COMMON[$entry].1 }, const { COMMON[$entry].2 }, $args) as u64
    };
    ($index:expr, $args:ident, $entry:expr, [$bit:literal $($bits:literal)*]) => {
        if $index & $bit == 0 {
            descend!($index, $args, $entry, [$($bits)*])
        } else {
            descend!($index, $args, $entry + $bit, [$($bits)*])
        }
    };
}

impl Operation {
    /// A common operation that gives the same bits as `op`, if there is one. The types are as for [`evaluate`].
    pub fn find(op: Op, from: ScalarType, to: ScalarType) -> Option<Self> {
        if from.size().max(to.size()) > size_of::<u64>() {
            return None;
        }
        let has_float = from.is_float() || to.is_float();
        let is_unsigned = !from.is_signed();
        // Bits above a type's width are zero, so many operations are the same for several types.
        let wanted = match op {
            Copy | Bitcast => (Copy, U64, U64),
            Select => (Select, Bool, U64),
            _ if has_float => (op, from, to),
            Cast if is_unsigned && to.bits() >= from.bits() => (Copy, U64, U64),
            Cast if to.bits() == 32 && from.bits() >= 32 => (Cast, U64, U32),
            And | Or | Xor => (op, U64, U64),
            Eq | Ne => (op, U64, Bool),
            Lt | Le | Gt | Ge if is_unsigned => (op, U64, Bool),
            Div | Rem | Shr | Min | Max if is_unsigned => (op, U64, U64),
            Add | Sub | Mul | Shl => (op, from.unsigned(), to.unsigned()),
            _ => (op, from, to),
        };
        COMMON.iter().position(|entry| *entry == wanted).map(|index| Self(index as u8))
    }

    /// Whether this is `op` on unsigned integers.
    pub fn is(self, op: Op) -> bool {
        matches!(COMMON[usize::from(self.0)], (own, U64, _) if own == op)
    }

    /// A `match` would become a computed jump. Processors that are hardened against speculation mispredict those,
    /// which costs more than six branches.
    #[inline(always)]
    pub fn apply(self, a: u64, b: u64, c: u64) -> u64 {
        let args = [a.into(), b.into(), c.into()];
        descend!(self.0, args, 0, [32 16 8 4 2 1])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn common_operations_give_the_bits_of_evaluate() {
        let types = [Bool, Char, I8, I16, I32, I64, U8, U16, U32, U64, F16, BF16, F32, F64];
        let ops = COMMON.map(|(op, ..)| op).into_iter().chain([Bitcast]);
        let cases = ops.flat_map(|op| types.into_iter().flat_map(move |from| types.map(|to| (op, from, to))));
        let mut rng = fastrand::Rng::with_seed(1);
        for (op, from, to) in cases {
            let is_valid = match op {
                Cast => true,
                Bitcast => from.bits() == to.bits(),
                Select => from == Bool,
                _ => to == if op.is_comparison() { Bool } else { from },
            };
            let Some(operation) = Operation::find(op, from, to).filter(|_| is_valid) else { continue };
            for _ in 0..100 {
                let mut bits = |ty: ScalarType| {
                    let (least, most) = ty.limits();
                    [0, 1, least, most, ty.mask(), rng.u128(..), rng.u128(..)][rng.usize(..7)] & ty.mask()
                };
                let [a, b, c] = match op {
                    Select => [bits(Bool), bits(to), bits(to)],
                    Shl | Shr => [bits(from), bits(from) % u128::from(from.bits()), 0],
                    _ => [bits(from), bits(from), 0],
                };
                let actual = u128::from(operation.apply(a as u64, b as u64, c as u64));
                let expected = evaluate(op, from, to, [a, b, c]);
                // Rust leaves a NaN's payload open, and which of two zeros `min` and `max` give.
                let are_equal = |a, b| evaluate(Eq, to, Bool, [a, b, 0]) == 1;
                let is_nan = |bits| !are_equal(bits, bits);
                let is_open = matches!(to, F32 | F64)
                    && ((is_nan(actual) && is_nan(expected))
                        || (matches!(op, Min | Max) && are_equal(actual, expected)));
                assert!(
                    actual == expected || is_open,
                    "{op:?} from {from:?} to {to:?} of {a:#x}, {b:#x}, {c:#x}"
                );
            }
        }
    }
}
