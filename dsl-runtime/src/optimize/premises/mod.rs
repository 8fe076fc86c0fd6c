//! Leaves to the host the checks that follow from a launch's sizes, such as `y * width + x < image.len()`.
//!
//! Each becomes an `Assume` here, and a claim of the kernel's [`Premises`](crate::ir::Premises). A launch that fails
//! any claim runs a form that has not been through this pass. So only what a right program nearly always meets is
//! claimed.

mod bounds;

use super::edit::{Emitter, Replacements, with_body};
use super::loops::Counted;
use super::ranges::Widths;
use crate::ir::ScalarType::{U32, U64};
use crate::ir::{Action, CheckKind, Kernel, Op, Operand, Stmt, VarId, diverges};
use bounds::Bounds;

/// How many operations deep an index is computed anew in 32 bits.
const NARROWED_DEPTH: usize = 5;

/// How many parts of one condition it looks at.
const MOST_PARTS: usize = 16;

struct Claimer<'a> {
    bounds: Bounds,
    widths: &'a Widths,
    /// The indices in scope that a claim has shown to be small, and the cheaper forms of them.
    narrowed: Replacements,
    log: Vec<VarId>,
    /// The counter of the innermost loop.
    counter: Option<Operand>,
}

/// Returns whether it has claimed anything.
pub(super) fn claim_checks(kernel: &mut Kernel, widths: &Widths) -> bool {
    let bounds = Bounds::new(kernel);
    let mut claimer =
        Claimer { bounds, widths, narrowed: Replacements::default(), log: Vec::new(), counter: None };
    with_body(kernel, |kernel, body| claimer.body(kernel, body));
    kernel.premises = claimer.bounds.into_premises();
    !kernel.premises.claims.is_empty()
}

impl Claimer<'_> {
    fn body(&mut self, kernel: &mut Kernel, body: &mut Vec<Stmt>) {
        let scope = self.bounds.scope();
        let logged = self.log.len();
        for mut stmt in std::mem::take(body) {
            self.statement(&mut Emitter { kernel, body, at: stmt.at }, &mut stmt);
            self.narrowed.apply(&mut stmt);
            body.push(stmt);
        }
        self.bounds.return_to(scope);
        self.log.drain(logged..).for_each(|var| _ = self.narrowed.set(var, None));
    }

    fn statement(&mut self, emitter: &mut Emitter, stmt: &mut Stmt) {
        let outer_counter = self.counter;
        if let Some(counted) = Counted::of(stmt) {
            self.bounds.count(stmt, &counted);
            self.counter = Some(Operand::Var(stmt.results[counted.index]));
        }
        match &mut stmt.action {
            Action::Assume => self.bounds.learn(stmt.args[0], true),
            Action::Check(check) => match emitter.kernel.checks[*check].kind {
                CheckKind::Proved => {}
                kind => self.require(emitter, stmt.args[0], true, kind),
            },
            // The `n - 1` of a guard fits 32 bits unless `n` is 0.
            Action::Compute(Op::Sub)
                if stmt.args[1] == Operand::new(U64, 1) && !self.fits(Operand::Var(stmt.results[0])) =>
            {
                let size = stmt.args[0];
                if self.fits(size)
                    && self.bounds.is_uniform(size)
                    && self.bounds.claim(Op::Ge, size, stmt.args[1])
                {
                    assume(emitter, Op::Ge, size, stmt.args[1]);
                }
            }
            Action::If(then, otherwise) => {
                if panics(then) != panics(otherwise) {
                    self.require(emitter, stmt.args[0], panics(otherwise), CheckKind::Panic);
                }
                let runs_on = [(true, then), (false, otherwise)].map(|(outcome, side)| {
                    let scope = self.bounds.scope();
                    self.bounds.branch(stmt.args[0], outcome);
                    self.body(emitter.kernel, side);
                    self.bounds.return_to(scope);
                    !diverges(side)
                });
                if runs_on[0] != runs_on[1] {
                    self.bounds.branch(stmt.args[0], runs_on[0]);
                }
            }
            action => action.bodies_mut().for_each(|inner| self.body(emitter.kernel, inner)),
        }
        self.counter = outer_counter;
    }

    fn fits(&self, value: Operand) -> bool {
        value.var().map_or(value.bits() <= Some(u32::MAX.into()), |var| self.widths.fits.get(var).is_some())
    }

    /// Claims the parts of `condition` that it can, of which a check requires this outcome.
    fn require(&mut self, emitter: &mut Emitter, condition: Operand, outcome: bool, kind: CheckKind) {
        let mut parts = vec![(condition, outcome)];
        for _ in 0..MOST_PARTS {
            let Some((part, outcome)) = parts.pop() else { return };
            match (self.bounds.definitions.of(part), outcome) {
                (Some((Op::Not, args)), _) => parts.push((args[0], !outcome)),
                (Some((Op::And, args)), true) | (Some((Op::Or, args)), false) => {
                    parts.extend(args.iter().map(|&arg| (arg, outcome)));
                }
                (Some((op, args)), _) if op.is_comparison() => {
                    let op = op.opposite().filter(|_| !outcome).unwrap_or(op);
                    if self.claim(emitter, op, [args[0], args[1]], kind) {
                        let holds = if outcome { part } else { emitter.compute(Op::Not, &[part]) };
                        emitter.push(Action::Assume, &[holds], &[]);
                    }
                }
                _ => {}
            }
        }
    }

    /// Returns whether it has claimed the comparison.
    fn claim(&mut self, emitter: &mut Emitter, op: Op, [a, b]: [Operand; 2], kind: CheckKind) -> bool {
        let is_likely = kind == CheckKind::Alignment || self.bounds.are_independent(op, a, b);
        let is_claimed = is_likely && self.bounds.claim(op, a, b);
        if is_claimed
            && matches!(op, Op::Lt | Op::Le)
            && self.fits(b)
            && let Some(index) = self.narrow(emitter, a)
        {
            assume(emitter, op, index, self.narrowed.of(b));
        }
        is_claimed
    }

    /// Has the rest of the body compute `index`, which is below a length, in 32 bits.
    fn narrow(&mut self, emitter: &mut Emitter, index: Operand) -> Option<Operand> {
        let var = index.var().filter(|&var| self.narrowed.get(var).is_none())?;
        // NVRTC folds a constant, and the steps of a loop, into an address only if they stay wide.
        let (rest, constant) = self.bounds.definitions.with_constant(index, Op::Add).unwrap_or((index, 0));
        let terms = self.bounds.definitions.operands(rest, Op::Add).unwrap_or([rest; 2]);
        let advances = self.counter.is_some_and(|counter| terms.contains(&counter));
        let gains = emitter.kernel.type_of(index) == U64 && !self.fits(rest) && !advances;
        if !gains || !self.bounds.claim(Op::Le, rest, Operand::new(U64, u32::MAX.into())) {
            return None;
        }
        let low = self.low_bits(emitter, rest, NARROWED_DEPTH);
        let wide = emitter.cast(low, U64);
        let narrowed = emitter.compute(Op::Add, &[wide, Operand::new(U64, constant)]);
        self.narrowed.set(var, narrowed);
        self.log.push(var);
        Some(narrowed)
    }

    fn low_bits(&self, emitter: &mut Emitter, value: Operand, depth: usize) -> Operand {
        match self.bounds.definitions.of(value) {
            Some((op @ (Op::Add | Op::Sub | Op::Mul), args)) if depth > 0 && !self.fits(value) => {
                let lows = [args[0], args[1]].map(|arg| self.low_bits(emitter, arg, depth - 1));
                emitter.compute(op, &lows)
            }
            _ => emitter.cast(value, U32),
        }
    }
}

fn panics(body: &[Stmt]) -> bool {
    let first = body.iter().find(|stmt| !stmt.is_harmless());
    first.is_some_and(|stmt| matches!(stmt.action, Action::Check(_)) && stmt.args[0] == Operand::bool(false))
}

fn assume(emitter: &mut Emitter, comparison: Op, a: Operand, b: Operand) {
    let condition = emitter.compute(comparison, &[a, b]);
    emitter.push(Action::Assume, &[condition], &[]);
}
