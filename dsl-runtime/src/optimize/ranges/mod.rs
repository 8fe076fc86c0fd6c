//! Finds the range of every integer, and removes the checks, branches and operations that the ranges decide.
//!
//! It goes through the kernel in rounds. The first takes each loop's variables to stay at their initial values, and
//! each round widens those that the last has shown to leave their range. Only when none does is anything changed.

mod facts;
mod order;

use super::edit::{ByVar, with_body};
use super::loops::Counted;
use crate::ir::{
    Action, CheckKind, Interval, Kernel, Label, Op, Operand, Register, ScalarType, Stmt, Target, VarId,
    diverges, has_range,
};
use facts::Facts;
use rustc_hash::FxHashMap;

/// After so many rounds, the variables of loops may have any value.
const MOST_ROUNDS: usize = 8;

/// The distances from a loop's start to its limit that it tries to prove, as for `i..i + 3`.
const NEAR: [i128; 2] = [3, 1024];

/// Which values fit a `u32`, and which may not fit their own type.
#[derive(Default)]
pub(super) struct Widths {
    pub fits: ByVar<()>,
    /// By the result of each operation whose operands all fit there.
    pub operands_fit: ByVar<()>,
    /// By the result of each sum or difference of integers.
    pub may_wrap: ByVar<()>,
}

#[derive(Clone, Copy, PartialEq)]
enum Round {
    Widening,
    GivingUp,
    Rewriting,
}

struct Analysis<'a> {
    kernel: &'a mut Kernel,
    facts: Facts,
    round: Round,
    /// The range that a loop's variable is taken to have.
    assumed: ByVar<Interval>,
    /// The values that jumps have given to the results of blocks and loops in this round.
    received: ByVar<Interval>,
    receivers: FxHashMap<Label, Vec<VarId>>,
    has_widened: bool,
    widths: Widths,
}

pub(super) fn apply(kernel: &mut Kernel) -> Widths {
    let has_loops = kernel.any(|stmt| matches!(stmt.action, Action::Loop(..)));
    with_body(kernel, |kernel, body| {
        let mut analysis = Analysis {
            facts: Facts::new(kernel.vars.iter().map(|var| var.ty).collect()),
            kernel,
            round: Round::Widening,
            assumed: ByVar::default(),
            received: ByVar::default(),
            receivers: FxHashMap::default(),
            has_widened: has_loops,
            widths: Widths::default(),
        };
        let mut rounds = 0;
        while std::mem::take(&mut analysis.has_widened) {
            rounds += 1;
            analysis.round = if rounds < MOST_ROUNDS { Round::Widening } else { Round::GivingUp };
            analysis.received = ByVar::default();
            analysis.body(body);
        }
        // What the last round has seen is true, and narrower than what it assumed.
        analysis.assumed = std::mem::take(&mut analysis.received);
        analysis.round = Round::Rewriting;
        analysis.body(body);
        analysis.widths
    })
}

impl Analysis<'_> {
    fn body(&mut self, body: &mut [Stmt]) {
        let mark = self.facts.mark();
        body.iter_mut().for_each(|stmt| self.statement(stmt));
        self.facts.forget_since(mark);
    }

    fn statement(&mut self, stmt: &mut Stmt) {
        match &mut stmt.action {
            Action::Compute(_) => self.compute(stmt),
            Action::Read(Register::Thread(axis)) => {
                self.define(stmt.results[0], Interval::new(0, i128::from(self.kernel.block[*axis]) - 1));
            }
            Action::Read(register) => {
                let least = matches!(register, Register::GridDim(_)).into();
                self.define(stmt.results[0], Interval::new(least, i32::MAX.into()));
            }
            Action::Assume => self.facts.learn(stmt.args[0], true),
            Action::Check(_) => self.check(stmt),
            Action::If(then, otherwise) => {
                let condition = stmt.args[0];
                stmt.args[0] = self.decide(condition);
                let runs_on = [(true, then), (false, otherwise)].map(|(outcome, side)| {
                    let mark = self.facts.mark();
                    self.facts.learn(condition, outcome);
                    self.body(side);
                    self.facts.forget_since(mark);
                    !diverges(side)
                });
                if runs_on[0] != runs_on[1] {
                    self.facts.learn(condition, runs_on[0]);
                }
            }
            Action::Block(label, body) => {
                self.receivers.insert(*label, stmt.results.to_vec());
                self.body(body);
                for &var in &stmt.results {
                    self.define(var, self.received.get(var).copied().unwrap_or(self.whole_range(var)));
                }
            }
            Action::Loop(..) => self.repeat(stmt),
            Action::Break(label) | Action::Continue(label) => self.send(*label, &stmt.args),
            _ => {}
        }
    }

    fn whole_range(&self, var: VarId) -> Interval {
        Interval::of_type(self.kernel.vars[var.0].ty)
    }

    fn define(&mut self, var: VarId, range: Interval) {
        self.facts.define(var, range);
        if self.round == Round::Rewriting && range.fits(ScalarType::U32) {
            self.widths.fits.set(var, ());
        }
    }

    fn send(&mut self, label: Label, values: &[Operand]) {
        for (&var, &value) in self.receivers[&label].iter().zip(values) {
            if !self.kernel.is_undefined(value) {
                let range = self.facts.range(value);
                self.received.set(var, self.received.get(var).map_or(range, |known| known.hull(range)));
            }
        }
    }

    fn decide(&mut self, condition: Operand) -> Operand {
        if self.round == Round::Rewriting { self.facts.undecided_part(condition) } else { condition }
    }

    fn check(&mut self, stmt: &mut Stmt) {
        let Action::Check(check) = &mut stmt.action else { return };
        if self.kernel.checks[*check].kind == CheckKind::Proved {
            return;
        }
        let condition = stmt.args[0];
        match self.decide(condition) {
            // The simulator tests the proof.
            Operand::Const(holds) if holds.bits == 1 && self.kernel.target == Target::Simulator => {
                self.kernel.checks.push(self.kernel.checks[*check].as_proved());
                *check = self.kernel.checks.len() - 1;
                stmt.args.truncate(1);
            }
            part => stmt.args[0] = part,
        }
        self.facts.learn(condition, true);
    }

    fn compute(&mut self, stmt: &mut Stmt) {
        let Action::Compute(op) = stmt.action else { return };
        let result = stmt.results[0];
        let ty = self.kernel.vars[result.0].ty;
        let chosen = self.chosen_operand(op, &mut stmt.args, ty);
        let range = match chosen {
            Some(operand) => self.facts.range(operand),
            None => self.facts.result(op, &stmt.args, ty),
        };
        self.facts.definitions.note(stmt);
        self.define(result, range);
        if self.round != Round::Rewriting {
            return;
        }
        if stmt.args.iter().all(|&arg| self.facts.range(arg).fits(ScalarType::U32)) {
            self.widths.operands_fit.set(result, ());
        }
        if matches!(op, Op::Add | Op::Sub) && !ty.is_float() && !self.facts.is_exact(op, &stmt.args) {
            self.widths.may_wrap.set(result, ());
        }
        if let Some(value) = range.only_value().map(|value| Operand::new(ty, value as u128)).or(chosen) {
            *stmt = Stmt::new(stmt.at, Action::Compute(Op::Copy), &[value], &[result]);
        }
    }

    /// The operand that the operation always gives.
    fn chosen_operand(&mut self, op: Op, args: &mut [Operand], ty: ScalarType) -> Option<Operand> {
        match (op, args) {
            (Op::Select, [condition, ..]) => {
                *condition = self.decide(*condition);
                None
            }
            _ if !has_range(ty) || self.round != Round::Rewriting => None,
            (Op::Min | Op::Max, &mut [a, b]) => {
                let ordered =
                    [[a, b], [b, a]].into_iter().find(|&[low, high]| self.facts.proves(low, 0, high))?;
                Some(ordered[usize::from(op == Op::Max)])
            }
            (Op::Rem, &mut [a, b]) => {
                (self.facts.range(a).low >= 0 && self.facts.proves(a, 1, b)).then_some(a)
            }
            _ => None,
        }
    }

    fn repeat(&mut self, stmt: &mut Stmt) {
        let counted =
            Counted::of(stmt).and_then(|counted| Some((self.most_passes(stmt, &counted)?, counted.index)));
        let Action::Loop(label, passes, body) = &mut stmt.action else { return };
        self.receivers.insert(*label, stmt.results.to_vec());
        self.send(*label, &stmt.args);
        for &var in &stmt.results {
            let assumed = match self.round {
                Round::GivingUp => None,
                _ => self.assumed.get(var).or(self.received.get(var)).copied(),
            };
            let unknown =
                if self.round == Round::Widening { Interval::point(0) } else { self.whole_range(var) };
            let assumed = assumed.filter(|_| has_range(self.kernel.vars[var.0].ty));
            self.assumed.set(var, assumed.unwrap_or(unknown));
            self.define(var, assumed.unwrap_or(unknown));
        }
        let mark = self.facts.mark();
        if let Some((most, index)) = counted {
            self.facts.learn_order(stmt.args[index], 0, Operand::Var(stmt.results[index]));
            if self.round == Round::Rewriting {
                passes.most = Some(passes.most.map_or(most, |known| known.min(most)));
                body.retain(|stmt| !matches!(stmt.action, Action::OpenEnded));
            }
        }
        self.body(body);
        self.facts.forget_since(mark);

        for &var in stmt.results.iter().filter(|var| has_range(self.kernel.vars[var.0].ty)) {
            if let (Some(&assumed), Some(&received)) = (self.assumed.get(var), self.received.get(var))
                && !assumed.contains(received)
            {
                self.assumed.set(var, assumed.widened(received, self.kernel.vars[var.0].ty));
                self.has_widened = true;
            }
        }
    }

    /// A bound on the passes of `repeat`, if its counter rises and cannot wrap.
    fn most_passes(&mut self, repeat: &Stmt, counted: &Counted) -> Option<u64> {
        let [start, limit, step] =
            [repeat.args[counted.index], counted.limit, counted.step].map(|value| self.facts.range(value));
        let highest = Interval::point(limit.high - 1 + step.high);
        let is_sound = step.low > 0 && highest.fits(self.facts.type_of(counted.limit));
        is_sound.then(|| {
            let is_near =
                |&reach: &i128| self.facts.proves(counted.limit, -reach, repeat.args[counted.index]);
            let farthest = (limit.high - start.low).max(0);
            let reach = NEAR.into_iter().filter(|&reach| reach < farthest).find(is_near).unwrap_or(farthest);
            (reach as u128).div_ceil(step.low as u128) as u64
        })
    }
}
