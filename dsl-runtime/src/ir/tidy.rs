//! Rewrites that change nothing but how the printed code reads.

use super::{Action, Kernel, Label, Op, Operand, Role, Stmt, Var, VarId, walk};
use rustc_hash::FxHashMap;

/// Only the latest copies are forwarded, which keeps the pass linear.
const MOST_COPIES: usize = 16;

/// Each jump that becomes an `if` nests the rest of its block one deeper, so a block with more keeps its jumps.
const MOST_NESTED_JUMPS: usize = 32;

/// Turns jumps to the end of a block, as `match` and early returns leave them, into `if` and `else`.
pub(super) fn restructure(body: &mut Vec<Stmt>) {
    let mut jumps = FxHashMap::default();
    walk(body, &mut |stmt| {
        if let Action::Break(label) = stmt.action {
            *jumps.entry(label).or_default() += 1;
        }
    });
    restructure_with(body, &jumps);
}

fn restructure_with(body: &mut Vec<Stmt>, jumps: &FxHashMap<Label, usize>) {
    for mut stmt in std::mem::take(body) {
        stmt.action.bodies_mut().for_each(|inner| restructure_with(inner, jumps));
        if let Action::Block(label, inner) = &mut stmt.action
            && jumps.get(label).is_none_or(|&count| count <= MOST_NESTED_JUMPS)
        {
            remove_final_breaks(inner, *label);
            if !breaks_to(inner, *label) {
                body.append(inner);
                continue;
            }
        }
        body.push(stmt);
    }
}

fn breaks_to(body: &[Stmt], label: Label) -> bool {
    body.iter().any(|stmt| stmt.any(&mut |inner| matches!(inner.action, Action::Break(to) if to == label)))
}

fn diverges(body: &[Stmt]) -> bool {
    body.last().is_some_and(|last| match &last.action {
        Action::Break(_) | Action::Exit => true,
        Action::If(then, otherwise) => diverges(then) && diverges(otherwise),
        _ => false,
    })
}

/// `body` runs on into the end of the block `label`.
fn remove_final_breaks(body: &mut Vec<Stmt>, label: Label) {
    let Some(first) = body.iter().position(|stmt| breaks_to(std::slice::from_ref(stmt), label)) else {
        return;
    };
    let mut rest = body.split_off(first + 1);
    match &mut body[first].action {
        Action::Break(_) => drop(body.pop()),
        Action::If(then, otherwise) if rest.is_empty() || diverges(then) || diverges(otherwise) => {
            if diverges(then) { &mut *otherwise } else { &mut *then }.append(&mut rest);
            remove_final_breaks(then, label);
            remove_final_breaks(otherwise, label);
        }
        _ => {
            remove_final_breaks(&mut rest, label);
            body.append(&mut rest);
        }
    }
}

/// Lowering copies a mutable variable at every read. This reads the variable itself until it changes.
pub(super) fn forward_copies(kernel: &mut Kernel) {
    forward_in(&mut kernel.body, &kernel.vars, Vec::new());
}

/// `copies` holds each temporary that still equals the variable beside it.
fn forward_in(body: &mut [Stmt], vars: &[Var], mut copies: Vec<(VarId, VarId)>) {
    for stmt in body {
        for arg in &mut stmt.args {
            if let Some(&(_, original)) = copies.iter().find(|(copy, _)| arg.var() == Some(*copy)) {
                *arg = Operand::Var(original);
            }
        }
        let at_entry = matches!(stmt.action, Action::If(..) | Action::Block(..)).then(|| copies.clone());
        walk(std::slice::from_ref(stmt), &mut |inner| {
            copies.retain(|(_, original)| !inner.results.contains(original))
        });
        for inner in stmt.action.bodies_mut() {
            forward_in(inner, vars, at_entry.as_ref().unwrap_or(&copies).clone());
        }
        if let (Action::Compute(Op::Copy), &[Operand::Var(original)]) = (&stmt.action, &stmt.args[..])
            && matches!(vars[stmt.results[0].0].role, Role::Temporary | Role::Named)
        {
            copies.push((stmt.results[0], original));
            copies.drain(..copies.len().saturating_sub(MOST_COPIES));
        }
    }
}
