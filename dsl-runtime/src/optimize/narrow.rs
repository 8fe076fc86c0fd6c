//! Computes in 32 bits the 64-bit integers that fit them. A GPU takes two instructions and registers for the others.
//!
//! Each such value gets a 32-bit twin, and becomes a cast of it. Whichever of the two is not used is dead code.

use super::edit::{ByVar, Emitter, with_body};
use super::loops::Counted;
use super::ranges::Widths;
use crate::ir::ScalarType::{self, U32};
use crate::ir::{Action, Kernel, Label, Op, Operand, Operands, Stmt, VarId, rewrite_bodies};
use rustc_hash::FxHashMap;

struct Narrower<'a> {
    widths: &'a Widths,
    twins: ByVar<Operand>,
    /// The variables of loops, and the sums and multiples of them.
    advancing: ByVar<()>,
    /// For each block and loop, which of its results are narrowed.
    narrowed: FxHashMap<Label, Vec<bool>>,
}

pub(super) fn to_32_bits(kernel: &mut Kernel, widths: &Widths) {
    let mut narrower = Narrower {
        widths,
        twins: ByVar::default(),
        advancing: ByVar::default(),
        narrowed: FxHashMap::default(),
    };
    with_body(kernel, |kernel, body| narrower.body(kernel, body, Vec::new()));
}

/// Lets a counter start no higher than its limit, if only that fits 32 bits. The passes are the same, and it fits too.
pub(super) fn clamp_starts(kernel: &mut Kernel, widths: &Widths) {
    let fits = |value: Operand| value.var().is_none_or(|var| widths.fits.get(var).is_some());
    with_body(kernel, |kernel, body| {
        rewrite_bodies(body, &mut |body| {
            let Some(mut repeat) = body.pop_if(|last| matches!(last.action, Action::Loop(..))) else {
                return;
            };
            if let (Some(counted), Action::Loop(_, _, pass)) = (Counted::of(&repeat), &repeat.action) {
                let start = repeat.args[counted.index];
                let follows_counter = |var| {
                    var == repeat.results[counted.index]
                        || pass[..counted.test].iter().any(|stmt| stmt.results.contains(&var))
                };
                let is_seen_after = counted.exit(pass).vars_read().any(follows_counter);
                if kernel.type_of(start) == ScalarType::U64
                    && fits(counted.limit)
                    && !fits(start)
                    && !is_seen_after
                {
                    repeat.args[counted.index] =
                        Emitter { kernel, body, at: repeat.at }.compute(Op::Min, &[start, counted.limit]);
                }
            }
            body.push(repeat);
        });
    });
}

fn is_wide(ty: ScalarType) -> bool {
    matches!(ty, ScalarType::U64 | ScalarType::I64)
}

impl Narrower<'_> {
    /// `narrow` is what comes first in the new body.
    fn body(&mut self, kernel: &mut Kernel, body: &mut Vec<Stmt>, mut narrow: Vec<Stmt>) {
        for stmt in std::mem::take(body) {
            let emitter = &mut Emitter { kernel, body: &mut narrow, at: stmt.at };
            match stmt.action {
                Action::Compute(op) => self.compute(emitter, op, stmt),
                _ => self.control(emitter, stmt),
            }
        }
        *body = narrow;
    }

    fn should_narrow(&self, kernel: &Kernel, var: VarId) -> bool {
        is_wide(kernel.vars[var.0].ty) && self.widths.fits.get(var).is_some()
    }

    /// The low 32 bits of a wide value, and any other as it is.
    fn low(&self, emitter: &mut Emitter, value: Operand) -> Operand {
        match value.var().and_then(|var| self.twins.get(var)) {
            Some(&twin) => twin,
            None if is_wide(emitter.kernel.type_of(value)) => emitter.cast(value, U32),
            None => value,
        }
    }

    /// Makes the twin of `var`, and the statement that defines `var` by it.
    fn twin(&mut self, emitter: &mut Emitter, var: VarId) -> (VarId, Stmt) {
        let twin = emitter.kernel.var_like(var);
        emitter.kernel.vars[twin.0].ty = U32;
        emitter.kernel.make_temporary(var);
        self.twins.set(var, Operand::Var(twin));
        (twin, Stmt::new(emitter.at, Action::Compute(Op::Cast), &[Operand::Var(twin)], &[var]))
    }

    fn compute(&mut self, emitter: &mut Emitter, op: Op, mut stmt: Stmt) {
        let result = stmt.results[0];
        let from = emitter.kernel.type_of(stmt.args[0]);
        let to = emitter.kernel.vars[result.0].ty;
        let has_constant = stmt.args[stmt.args.len() - 1].bits().is_some();
        let is_linear = matches!(op, Op::Add | Op::Sub) || (op == Op::Mul && has_constant);
        let advances = is_linear && stmt.vars_read().any(|var| self.advancing.get(var).is_some());
        self.advancing.set(result, advances.then_some(()));
        let operands_fit = self.widths.operands_fit.get(result).is_some();
        let low_bits_suffice = match op {
            Op::Add
            | Op::Sub
            | Op::Mul
            | Op::And
            | Op::Or
            | Op::Xor
            | Op::Not
            | Op::Neg
            | Op::Select
            | Op::Copy => true,
            Op::Cast => !from.is_float(),
            Op::Div | Op::Rem | Op::Min | Op::Max => operands_fit,
            Op::Shl | Op::Shr => {
                (operands_fit || op == Op::Shl) && stmt.args[1].bits().is_some_and(|by| by < 32)
            }
            _ => false,
        };
        let lows =
            |emitter: &mut Emitter| stmt.args.iter().map(|&arg| self.low(emitter, arg)).collect::<Operands>();
        if is_wide(to) && self.widths.fits.get(result).is_some() && low_bits_suffice {
            let args = lows(emitter);
            let (twin, widening) = self.twin(emitter, result);
            emitter.push(Action::Compute(op), &args, &[twin]);
            // NVRTC folds constants, and the steps of a loop that it unrolls, into an address only if they stay wide.
            let stays_wide = advances || (is_linear && has_constant);
            return emitter.body.push(if stays_wide { stmt } else { widening });
        }
        if is_wide(from) && !is_wide(to) && operands_fit && (op.is_comparison() || op == Op::Cast) {
            stmt.args = lows(emitter);
        }
        emitter.body.push(stmt);
        // Made here, it does not change in the loops that use it.
        if self.should_narrow(emitter.kernel, result) {
            self.twins.set(result, emitter.cast(Operand::Var(result), U32));
        }
    }

    fn control(&mut self, emitter: &mut Emitter, mut stmt: Stmt) {
        let mut widenings = Vec::new();
        let is_loop = matches!(stmt.action, Action::Loop(..));
        stmt.results.iter().for_each(|&var| _ = self.advancing.set(var, is_loop.then_some(())));
        if let Action::Block(label, _) | Action::Loop(label, ..) = stmt.action {
            let narrowed =
                Vec::from_iter(stmt.results.iter().map(|&var| self.should_narrow(emitter.kernel, var)));
            for (var, _) in stmt.results.iter_mut().zip(&narrowed).filter(|(_, narrowed)| **narrowed) {
                let (twin, widening) = self.twin(emitter, *var);
                *var = twin;
                widenings.push(widening);
            }
            self.narrowed.insert(label, narrowed);
        }
        match &stmt.action {
            Action::Break(label) | Action::Continue(label) | Action::Loop(label, ..) => {
                for (arg, _) in
                    stmt.args.iter_mut().zip(&self.narrowed[label]).filter(|(_, narrowed)| **narrowed)
                {
                    *arg = self.low(emitter, *arg);
                }
            }
            // A fault's words are widened when it is reported.
            Action::Check(_) => {
                for word in stmt.args[1..].iter_mut() {
                    *word = word.var().and_then(|var| self.twins.get(var)).copied().unwrap_or(*word);
                }
            }
            _ => {}
        }
        for inner in stmt.action.bodies_mut() {
            self.body(
                emitter.kernel,
                inner,
                if is_loop { std::mem::take(&mut widenings) } else { Vec::new() },
            );
        }
        emitter.body.push(stmt);
        emitter.body.append(&mut widenings);
    }
}
