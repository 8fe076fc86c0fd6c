//! The rules that shorten an operation by looking at how its operands are computed. None changes a float's rounding.

use super::numbering::Numberer;
use crate::ir::ScalarType::{self, Bool};
use crate::ir::{Op, Operand, Role};

/// How many operations deep it looks into an operand.
const MOST_DEPTH: usize = 6;

/// The type that offsets have until they are narrowed.
const OFFSET: ScalarType = ScalarType::U64;

impl Numberer<'_> {
    pub(super) fn rewritten(&mut self, op: Op, args: &[Operand], to: ScalarType) -> Option<Operand> {
        let from = self.kernel.type_of(args[0]);
        match (op, args) {
            (Op::Select, &[condition, a, b]) => self.selection(condition, a, b, to),
            (Op::Cast, &[value]) if self.kernel.is_undefined(value) => {
                Some(Operand::Var(self.kernel.new_var(to, None, Role::Undefined)))
            }
            _ if from.is_float() => None,
            (Op::Not, &[condition]) if from == Bool => self.negation(condition),
            (Op::Cast, &[value]) => self.cast_of_cast(value, to),
            (Op::Add | Op::Mul, &[a @ Operand::Const(_), b]) => Some(self.compute(op, &[b, a], to)),
            (Op::Add | Op::Sub, &[a, b]) => self.sum(op, a, b, to),
            (Op::Mul, &[a, Operand::Const(factor)]) => self.product(a, factor.bits, to),
            (Op::Rem, &[a, b]) if from.is_unsigned() => self.remainder(a, b, to),
            (_, &[a, b]) if op.is_comparison() => self.comparison(op, a, b, from),
            _ => None,
        }
    }

    fn not(&mut self, condition: Operand) -> Operand {
        self.compute(Op::Not, &[condition], Bool)
    }

    fn negation(&mut self, condition: Operand) -> Option<Operand> {
        match self.definitions.of(condition)? {
            (Op::Not, args) => Some(args[0]),
            (_, args) if self.kernel.type_of(args[0]).is_float() => None,
            (op, args) => Some(self.compute(op.opposite()?, &args, Bool)),
        }
    }

    fn selection(&mut self, condition: Operand, a: Operand, b: Operand, ty: ScalarType) -> Option<Operand> {
        if let Some([opposite]) = self.definitions.operands(condition, Op::Not) {
            return Some(self.compute(Op::Select, &[opposite, b, a], ty));
        }
        // An inner choice on the same condition is made already.
        let decided = |value, side: usize| {
            self.definitions
                .operands::<3>(value, Op::Select)
                .filter(|inner| inner[0] == condition)
                .map(|inner| inner[side])
        };
        if let chosen @ ([Some(_), _] | [_, Some(_)]) = [decided(a, 1), decided(b, 2)] {
            return Some(self.compute(
                Op::Select,
                &[condition, chosen[0].unwrap_or(a), chosen[1].unwrap_or(b)],
                ty,
            ));
        }
        let (op, condition, other) = match (a.bits(), b.bits()) {
            _ if self.kernel.is_undefined(a) => return Some(b),
            _ if self.kernel.is_undefined(b) => return Some(a),
            _ if ty != Bool => {
                return self
                    .extreme(condition, a, b, ty)
                    .or_else(|| self.saturating_difference(condition, a, b, ty));
            }
            (_, Some(0)) => (Op::And, condition, a),
            (Some(1), _) => (Op::Or, condition, b),
            (Some(_), _) => (Op::And, self.not(condition), b),
            (_, Some(_)) => (Op::Or, self.not(condition), a),
            _ => return None,
        };
        Some(self.compute(op, &[condition, other], Bool))
    }

    /// `if a < b { a } else { b }` and its kin, of integers.
    fn extreme(&mut self, condition: Operand, a: Operand, b: Operand, ty: ScalarType) -> Option<Operand> {
        let (test, compared) = self.definitions.of(condition).filter(|_| !ty.is_float())?;
        let is_less = match test {
            Op::Lt | Op::Le => true,
            Op::Gt | Op::Ge => false,
            _ => return None,
        };
        let is_in_order = compared[..] == [a, b];
        (is_in_order || compared[..] == [b, a])
            .then(|| self.compute(if is_less == is_in_order { Op::Min } else { Op::Max }, &[a, b], ty))
    }

    /// `if x < y { 0 } else { x - y }` is `max(x, y) - y`, whose range is plain to see.
    fn saturating_difference(
        &mut self,
        condition: Operand,
        a: Operand,
        b: Operand,
        ty: ScalarType,
    ) -> Option<Operand> {
        let (test, difference) = match (a.bits(), b.bits()) {
            _ if !ty.is_unsigned() => return None,
            (Some(0), _) => (Op::Lt, b),
            (_, Some(0)) => (Op::Ge, a),
            _ => return None,
        };
        let [x, y] = self.definitions.operands(difference, Op::Sub)?;
        (self.definitions.operands(condition, test)? == [x, y]).then(|| {
            let larger = self.compute(Op::Max, &[x, y], ty);
            self.compute(Op::Sub, &[larger, y], ty)
        })
    }

    fn comparison(&mut self, op: Op, a: Operand, b: Operand, ty: ScalarType) -> Option<Operand> {
        match (op, b.bits(), self.definitions.of(a)) {
            (Op::Eq | Op::Ne, Some(bits), _) if ty == Bool => {
                Some(if (op == Op::Eq) == (bits == 1) { a } else { self.not(a) })
            }
            // This is how the tag of an enum is tested.
            (_, Some(_), Some((Op::Select, choice))) if self.is_tag(a) => {
                let [then, otherwise] = [choice[1], choice[2]].map(|side| self.compute(op, &[side, b], Bool));
                Some(self.compute(Op::Select, &[choice[0], then, otherwise], Bool))
            }
            // This is how a subtraction finds that it has wrapped.
            (Op::Gt, _, Some((Op::Sub, terms))) if ty.is_unsigned() && terms[0] == b => {
                Some(self.compute(Op::Lt, &terms, Bool))
            }
            _ => None,
        }
    }

    /// Whether `value` is a short chain of choices, each with a constant on one side.
    fn is_tag(&self, value: Operand) -> bool {
        let other_side = |&value: &Operand| match self.definitions.operands(value, Op::Select)? {
            [_, Operand::Const(_), other] | [_, other, Operand::Const(_)] => Some(other),
            _ => None,
        };
        let choices = std::iter::successors(other_side(&value), other_side).take(MOST_DEPTH + 1).count();
        (1..=MOST_DEPTH).contains(&choices)
    }

    fn cast_of_cast(&mut self, value: Operand, to: ScalarType) -> Option<Operand> {
        let [original] = self.definitions.operands(value, Op::Cast)?;
        let [from, middle] = [original, value].map(|operand| self.kernel.type_of(operand));
        let keeps_the_value = middle.size() > from.size() && (middle.is_signed() || from.is_unsigned());
        let is_plain = |ty: ScalarType| !ty.is_float() && ty != Bool;
        (is_plain(from) && is_plain(to) && keeps_the_value).then(|| self.compute(Op::Cast, &[original], to))
    }

    fn product(&mut self, value: Operand, factor: u128, ty: ScalarType) -> Option<Operand> {
        let times = |constant: u128| Operand::new(ty, constant.wrapping_mul(factor));
        if let Some((rest, inner)) = self.definitions.with_constant(value, Op::Mul) {
            return Some(self.compute(Op::Mul, &[rest, times(inner)], ty));
        }
        let (rest, term) = self.definitions.with_constant(value, Op::Add).filter(|_| ty == OFFSET)?;
        let scaled = self.compute(Op::Mul, &[rest, times(1)], ty);
        Some(self.compute(Op::Add, &[scaled, times(term)], ty))
    }

    /// Gathers constants at the end of a sum. In an offset, they then become part of the instruction.
    fn sum(&mut self, op: Op, a: Operand, b: Operand, ty: ScalarType) -> Option<Operand> {
        let signed = |op, bits: u128| if op == Op::Sub { bits.wrapping_neg() } else { bits };
        let split = |value| {
            let with =
                |op| self.definitions.with_constant(value, op).map(|(rest, bits)| (rest, signed(op, bits)));
            with(Op::Add).or_else(|| with(Op::Sub))
        };
        let (rest, constant) = match (split(a), split(b), b.bits()) {
            (Some((rest, inner)), _, Some(outer)) => (rest, inner.wrapping_add(signed(op, outer))),
            (_, Some((rest, constant)), _) if op == Op::Add && ty == OFFSET => {
                (self.compute(Op::Add, &[a, rest], ty), constant)
            }
            (Some((rest, constant)), ..) if op == Op::Add && ty == OFFSET => {
                (self.compute(Op::Add, &[rest, b], ty), constant)
            }
            _ => return None,
        };
        let op = if constant & ty.mask() > ty.mask() / 2 + 1 { Op::Sub } else { Op::Add };
        Some(self.compute(op, &[rest, Operand::new(ty, signed(op, constant))], ty))
    }

    /// Leaves out the terms that a power of two divides. That settles most checks of alignment, or takes them out of loops.
    fn remainder(&mut self, value: Operand, divisor: Operand, ty: ScalarType) -> Option<Operand> {
        let zeros = divisor.bits().filter(|divisor| divisor.is_power_of_two())?.trailing_zeros();
        let divides = |term| self.trailing_zeros(term, MOST_DEPTH) >= zeros;
        let rest = match self.definitions.operands(value, Op::Add) {
            _ if divides(value) => return Some(Operand::new(ty, 0)),
            Some([rest, term]) if divides(term) => rest,
            Some([term, rest]) if divides(term) => rest,
            _ => return None,
        };
        Some(self.compute(Op::Rem, &[rest, divisor], ty))
    }

    /// How many of the lowest bits are zero, at least.
    fn trailing_zeros(&self, value: Operand, depth: usize) -> u32 {
        let Some((op, args)) = self.definitions.of(value).filter(|_| depth > 0) else {
            return value.bits().map_or(0, u128::trailing_zeros);
        };
        let of = |index: usize| self.trailing_zeros(args[index], depth - 1);
        match op {
            _ if self.kernel.type_of(args[0]).is_float() || self.kernel.type_of(value) == Bool => 0,
            Op::Add | Op::Sub | Op::Min | Op::Max => of(0).min(of(1)),
            Op::Mul => of(0) + of(1),
            Op::Cast => of(0),
            _ => 0,
        }
    }
}
