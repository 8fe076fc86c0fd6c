//! Hides values from faults of NVRTC, at little or no cost. The generated tests have found each of them.

use super::edit::{Definitions, Emitter, with_body};
use super::ranges::Widths;
use crate::ir::{Action, Kernel, Op, Operand, ScalarType, Stmt, Target, rewrite_bodies, walk, walk_mut};

pub(super) fn hide_operations(kernel: &mut Kernel) {
    if kernel.target == Target::Simulator {
        return;
    }
    with_body(kernel, |kernel, body| {
        rewrite_bodies(body, &mut |body| {
            for mut stmt in std::mem::take(body) {
                if let Action::Compute(op) = stmt.action {
                    hide_operation(&mut Emitter { kernel, body, at: stmt.at }, op, &mut stmt);
                }
                body.push(stmt);
            }
        });
    });
}

fn hide_operation(emitter: &mut Emitter, op: Op, stmt: &mut Stmt) {
    let from = emitter.kernel.type_of(stmt.args[0]);
    let to = emitter.kernel.vars[stmt.results[0].0].ty;
    let (action, arg) = match op {
        // The optimiser extends the sign of a sum as if that had not wrapped.
        Op::Cast if from == ScalarType::I32 && !to.is_float() && to.size() > from.size() => {
            (Action::Compute(op), hide(emitter, stmt.args[0]))
        }
        // The assembler merges a 16-bit `min` with a comparison of its result, and gets that wrong.
        Op::Min | Op::Max if matches!(from.bits(), 8 | 16) => {
            let widened = [stmt.args[0], stmt.args[1]].map(|arg| {
                let wide = emitter.cast(arg, ScalarType::I32);
                hide(emitter, wide)
            });
            (Action::Compute(Op::Cast), emitter.compute(op, &widened))
        }
        // The optimiser finds `abs` in a negation, and the assembler takes that to be positive.
        _ if negates(op, from, &stmt.args) => {
            (Action::Opaque, emitter.define(Action::Compute(op), &stmt.args, to))
        }
        _ => return,
    };
    *stmt = Stmt::new(stmt.at, action, &[arg], &stmt.results);
}

fn hide(emitter: &mut Emitter, value: Operand) -> Operand {
    emitter.define(Action::Opaque, &[value], emitter.kernel.type_of(value))
}

/// Every way to write a negation, or the sign mask of a branchless `abs`.
fn negates(op: Op, ty: ScalarType, args: &[Operand]) -> bool {
    match op {
        _ if ty.is_float() || !matches!(ty.size(), 4 | 8) => false,
        Op::Neg => true,
        Op::Sub => args[0].bits() == Some(0),
        Op::Mul => args.iter().any(|arg| arg.bits() == Some(ty.mask())),
        Op::Not => ty.is_signed(),
        Op::Shr => ty.is_signed() && args[1].bits() == Some((ty.bits() - 1).into()),
        _ => false,
    }
}

/// The optimiser miscounts the passes of a `while` that ends when its counter wraps, as `while i <= len { i -= 1 }` does.
pub(super) fn hide_wrapping_counters(kernel: &mut Kernel, widths: &Widths) {
    if kernel.target == Target::Simulator {
        return;
    }
    let definitions = Definitions::of_body(&kernel.body);
    let mut is_compared = vec![false; kernel.vars.len()];
    walk(&kernel.body, &mut |stmt| {
        if matches!(stmt.action, Action::Compute(Op::Lt | Op::Le | Op::Gt | Op::Ge)) {
            stmt.vars_read().for_each(|var| is_compared[var.0] = true);
        }
    });
    with_body(kernel, |kernel, body| {
        walk_mut(body, &mut |stmt| {
            let Action::Loop(_, _, pass) = &mut stmt.action else { return };
            if !pass.iter().any(|stmt| matches!(stmt.action, Action::OpenEnded)) {
                return;
            }
            let Some(mut next) = pass.pop() else { return };
            for (value, &counter) in next.args.iter_mut().zip(&stmt.results) {
                let steps = matches!(definitions.of(*value), Some((Op::Add | Op::Sub, terms)) if terms.contains(&Operand::Var(counter)));
                if let Some(sum) = value.var().filter(|&sum| steps && widths.may_wrap.get(sum).is_some())
                    && (is_compared[counter.0] || is_compared[sum.0])
                {
                    *value = hide(&mut Emitter { kernel, body: pass, at: next.at }, *value);
                }
            }
            pass.push(next);
        });
    });
}
