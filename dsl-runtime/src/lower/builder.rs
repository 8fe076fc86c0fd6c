//! Emits statements, folding constants and reusing what is already computed.
//!
//! What is folded here decides which code exists at all, as with `#[comptime]` values. The rest is left to `optimize`.

use super::Lowerer;
use crate::ir::{self, Action, Op, Operand, Operands, Role, ScalarType, Stmt, VarId};
use rustc_hash::FxHashMap;

#[derive(Clone, PartialEq, Eq, Hash)]
enum Key {
    Result(Op, ScalarType, Operands),
    /// A condition whose outcome is known on this path.
    Condition(VarId),
}

/// What holds at the current point, with a log to forget what held only inside a block.
#[derive(Default)]
pub(super) struct Knowledge {
    known: FxHashMap<Key, Operand>,
    log: Vec<Key>,
    /// The largest value of some unsigned temporaries.
    maxima: FxHashMap<VarId, u128>,
    /// For each `!condition`, that condition.
    negations: FxHashMap<VarId, Operand>,
}

impl Knowledge {
    pub fn mark(&self) -> usize {
        self.log.len()
    }

    pub fn forget_since(&mut self, mark: usize) {
        for key in self.log.drain(mark..) {
            self.known.remove(&key);
        }
    }

    fn learn(&mut self, key: Key, value: Operand) {
        if self.known.insert(key.clone(), value).is_none() {
            self.log.push(key);
        }
    }

    pub fn assume(&mut self, condition: Operand, outcome: bool) {
        if let Operand::Var(var) = condition {
            self.learn(Key::Condition(var), Operand::bool(outcome));
            if let Some(&opposite) = self.negations.get(&var) {
                self.assume(opposite, !outcome);
            }
        }
    }

    /// `operand`, or its outcome if it is a condition that this path has tested.
    pub fn decided(&self, operand: Operand) -> Operand {
        operand.var().and_then(|var| self.known.get(&Key::Condition(var)).copied()).unwrap_or(operand)
    }

    pub fn limit(&mut self, operand: Operand, most: u128) {
        self.maxima.extend(operand.var().map(|var| (var, most)));
    }
}

impl Lowerer {
    pub(super) fn type_of(&self, operand: Operand) -> ScalarType {
        self.kernel.type_of(operand)
    }

    pub(super) fn new_var(&mut self, ty: ScalarType, name: Option<String>, role: Role) -> VarId {
        self.kernel.new_var(ty, name, role)
    }

    pub(super) fn emit(&mut self, action: Action, args: &[Operand], results: &[VarId]) {
        self.block.push(Stmt::new(self.at, action, args, results));
    }

    /// Emits a statement with one result.
    pub(super) fn define(&mut self, action: Action, args: &[Operand], ty: ScalarType) -> Operand {
        let var = self.new_var(ty, None, Role::Temporary);
        self.emit(action, args, &[var]);
        Operand::Var(var)
    }

    /// Tells the optimiser that `op` holds between `a` and `b`.
    pub(super) fn assume(&mut self, op: Op, a: Operand, b: Operand) {
        let holds = self.define(Action::Compute(op), &[a, b], ScalarType::Bool);
        self.emit(Action::Assume, &[holds], &[]);
    }

    pub(super) fn compute(&mut self, op: Op, args: &[Operand]) -> Operand {
        let from = self.type_of(args[0]);
        if from.is_narrow_float() && op != Op::Copy {
            let wide: Operands = args.iter().map(|arg| self.cast(*arg, ScalarType::F32)).collect();
            let result = self.compute(op, &wide);
            return if op.is_comparison() { result } else { self.cast(result, from) };
        }
        let to = match op {
            Op::CountOnes | Op::LeadingZeros => ScalarType::U32,
            Op::Select => self.type_of(args[1]),
            _ if op.is_comparison() => ScalarType::Bool,
            _ => from,
        };
        self.compute_as(op, args, to)
    }

    pub(super) fn cast(&mut self, value: Operand, to: ScalarType) -> Operand {
        match (self.type_of(value), ir::cast_step(self.type_of(value), to)) {
            (from, _) if from == to => value,
            (_, Some(step)) => {
                let value = self.cast(value, step);
                self.cast(value, to)
            }
            (_, None) => self.compute_as(Op::Cast, &[value], to),
        }
    }

    pub(super) fn bitcast(&mut self, value: Operand, to: ScalarType) -> Operand {
        match self.type_of(value).is_float() || to.is_float() {
            true => self.compute_as(Op::Bitcast, &[value], to),
            false => self.cast(value, to),
        }
    }

    /// `op` with a constant of the same type on the right.
    pub(super) fn compute_with(&mut self, op: Op, left: Operand, right: u128) -> Operand {
        let ty = if matches!(op, Op::Shl | Op::Shr) { ScalarType::U32 } else { self.type_of(left) };
        self.compute(op, &[left, Operand::new(ty, right)])
    }

    fn compute_as(&mut self, op: Op, args: &[Operand], to: ScalarType) -> Operand {
        let from = self.type_of(args[0]);
        if let Some(simpler) = ir::fold(op, from, to, args).or_else(|| self.simplify(op, args, from)) {
            return simpler;
        }
        let key = Key::Result(op, to, args.into());
        if let Some(&known) = self.knowledge.known.get(&key) {
            return known;
        }
        let result = self.define(Action::Compute(op), args, to);
        self.knowledge.learn(key, result);
        if (op, to) == (Op::Not, ScalarType::Bool) {
            self.knowledge.negations.extend(result.var().map(|var| (var, args[0])));
        }
        if let Some(most) = self.maximum_of(op, args).filter(|&most| to.is_unsigned() && most < to.mask()) {
            self.knowledge.limit(result, most);
        }
        result
    }

    fn simplify(&mut self, op: Op, args: &[Operand], ty: ScalarType) -> Option<Operand> {
        match (op, args) {
            (Op::Select, &[condition, a, b]) => match (self.knowledge.decided(condition).bits(), a, b) {
                (Some(chosen), ..) => Some(if chosen == 1 { a } else { b }),
                _ if b == Operand::bool(false) => Some(self.compute(Op::And, &[condition, a])),
                _ if a == Operand::bool(true) => Some(self.compute(Op::Or, &[condition, b])),
                _ => None,
            },
            (_, &[a, b]) if !ty.is_float() => match (op, b.bits()) {
                (Op::Lt | Op::Ge, Some(end)) if self.maximum(a)? < end => Some(Operand::bool(op == Op::Lt)),
                (Op::Le | Op::Gt, Some(last)) if self.maximum(a)? <= last => {
                    Some(Operand::bool(op == Op::Le))
                }
                (Op::Rem, Some(end)) if self.maximum(a)? < end => Some(a),
                _ => None,
            },
            _ => None,
        }
    }

    pub(super) fn maximum(&self, operand: Operand) -> Option<u128> {
        let ty = self.type_of(operand);
        let known = operand.bits().or_else(|| self.knowledge.maxima.get(&operand.var()?).copied());
        ty.is_unsigned().then(|| known.unwrap_or(ty.mask()))
    }

    fn maximum_of(&self, op: Op, args: &[Operand]) -> Option<u128> {
        let (a, b) = (self.maximum(args[0])?, args.get(1).copied());
        match op {
            Op::Cast => Some(a),
            Op::Add => a.checked_add(self.maximum(b?)?),
            Op::Mul => a.checked_mul(self.maximum(b?)?),
            Op::And | Op::Min => Some(a.min(self.maximum(b?)?)),
            Op::Div => a.checked_div(b?.bits()?),
            Op::Rem => b?.bits()?.checked_sub(1),
            Op::Shr => Some(a >> b?.bits()?),
            _ => None,
        }
    }
}
