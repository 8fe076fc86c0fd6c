//! The operations whose result can be told from their operands alone.

use super::{Math, Op, Operand, ScalarType, evaluate};

/// A constant or an operand that `op` gives anyway. `from` is the type of the first operand, `to` that of the result.
pub(crate) fn fold(op: Op, from: ScalarType, to: ScalarType, args: &[Operand]) -> Option<Operand> {
    if args.iter().all(|arg| arg.bits().is_some()) && is_exact(op) {
        let bits = std::array::from_fn(|i| args.get(i).and_then(|arg| arg.bits()).unwrap_or(0));
        return Some(Operand::new(to, evaluate(op, from, to, bits)));
    }
    match (op, args) {
        (Op::Copy, &[value]) => Some(value),
        (Op::Cast, &[value]) if from == to => Some(value),
        (Op::Select, &[condition, a, b]) => match condition.bits() {
            Some(chosen) => Some(if chosen == 1 { a } else { b }),
            None => (a == b).then_some(a),
        },
        _ if from.is_float() => None,
        (Op::And | Op::Or | Op::Min | Op::Max, &[a, b]) if a == b => Some(a),
        (_, &[a, b]) if a == b && (op.is_comparison() || matches!(op, Op::Sub | Op::Xor)) => {
            Some(Operand::new(to, evaluate(op, from, to, [0; 3])))
        }
        (_, &[a, b]) => with_one_constant(op, from, a, b),
        _ => None,
    }
}

fn with_one_constant(op: Op, ty: ScalarType, a: Operand, b: Operand) -> Option<Operand> {
    match (op, a.bits(), b.bits()) {
        (Op::Add | Op::Sub | Op::Or | Op::Xor | Op::Shl | Op::Shr, _, Some(0)) => Some(a),
        (Op::Add | Op::Or | Op::Xor, Some(0), _) | (Op::Mul, Some(1), _) => Some(b),
        (Op::Mul | Op::Div, _, Some(1)) => Some(a),
        (Op::Mul | Op::And, Some(0), _) | (Op::Mul | Op::And, _, Some(0)) | (Op::Rem, _, Some(1)) => {
            Some(Operand::new(ty, 0))
        }
        (Op::And, Some(all), _) | (Op::Or, _, Some(all)) if all == ty.mask() => Some(b),
        (Op::And, _, Some(all)) | (Op::Or, Some(all), _) if all == ty.mask() => Some(a),
        (Op::Lt | Op::Ge, _, Some(0)) if ty.is_unsigned() => Some(Operand::bool(op == Op::Ge)),
        _ => None,
    }
}

/// Whether the host computes the device's bits. Folding anything else would make a result depend on
/// whether its input was a constant.
fn is_exact(op: Op) -> bool {
    use Math::*;
    match op {
        Op::Math(function) => {
            matches!(function, Abs | CopySign | Floor | Ceil | Round | RoundTiesEven | Trunc | MulAdd | Sqrt)
        }
        _ => true,
    }
}
