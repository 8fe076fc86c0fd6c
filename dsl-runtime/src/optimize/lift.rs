//! Takes the checks out of a short branch that loads a value, so that [`gather`](super::gather) can reach them.

use super::edit::{Emitter, with_body};
use crate::ir::{Action, Effect, Kernel, Op, Stmt, diverges, rewrite_bodies};

/// The most statements that may then run in vain.
const MOST_LIFTED: usize = 12;

pub(super) fn lift_checks(kernel: &mut Kernel) {
    with_body(kernel, |kernel, body| {
        rewrite_bodies(body, &mut |body| {
            for mut stmt in std::mem::take(body) {
                lift(&mut Emitter { kernel, body, at: stmt.at }, &mut stmt);
                body.push(stmt);
            }
        });
    });
}

/// `block` has to be `if condition { ...; check; load } else { value }`, or that with its sides swapped.
fn lift(emitter: &mut Emitter, block: &mut Stmt) -> Option<()> {
    let Action::Block(_, body) = &mut block.action else { return None };
    let (Stmt { action: Action::If(then, otherwise), args, .. }, rest) = body.split_first_mut()? else {
        return None;
    };
    let is_check = |stmt: &Stmt| matches!(stmt.action, Action::Check(_)) && stmt.args[0].var().is_some();
    let is_assumption = |stmt: &Stmt| matches!(stmt.action, Action::Assume);
    let is_plain = |stmt: &Stmt| {
        is_check(stmt)
            || stmt.action.effect().is_pure()
            || matches!(stmt.action, Action::Break(_) | Action::Assume)
    };
    let condition = args[0];
    let skips_if = then.is_empty();
    if !skips_if && !otherwise.is_empty() {
        return None;
    }
    let side = if skips_if { otherwise } else { then };
    if !side.iter().chain(&*rest).all(is_plain) {
        return None;
    }
    let (path, start, skips_if) = match side.iter().any(is_check) {
        true => (side, 0, skips_if),
        false if diverges(side) => (body, 1, !skips_if),
        false => return None,
    };
    let end = path.iter().rposition(is_check)? + 1;
    let loads = path[end..].iter().any(|stmt| matches!(stmt.action.effect(), Effect::Reads(_)));
    if !loads
        || end - start > MOST_LIFTED
        || !path[start..end].iter().all(|stmt| is_check(stmt) || is_assumption(stmt) || stmt.is_harmless())
    {
        return None;
    }
    let is_skipped = if skips_if { condition } else { emitter.compute(Op::Not, &[condition]) };
    for mut stmt in path.drain(start..end).filter(|stmt| !is_assumption(stmt)) {
        if is_check(&stmt) {
            stmt.args[0] = emitter.compute(Op::Or, &[is_skipped, stmt.args[0]]);
        }
        emitter.body.push(stmt);
    }
    Some(())
}
