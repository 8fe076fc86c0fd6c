//! Turns a branch whose sides only compute a little into selections.

use super::edit::{Emitter, with_body};
use crate::ir::{Action, Kernel, Label, Op, Operands, Stmt, rewrite_bodies};

/// The most statements that may then run in vain, and the most selections for one branch.
const MOST_SPECULATED: usize = 4;
const MOST_SELECTIONS: usize = 4;

/// Returns whether it has replaced any.
pub(super) fn replace_branches(kernel: &mut Kernel) -> bool {
    let mut has_changed = false;
    with_body(kernel, |kernel, body| {
        rewrite_bodies(body, &mut |body| {
            for stmt in body {
                if let Action::Block(label, inner) = &mut stmt.action {
                    while replace_last_branch(kernel, *label, inner).is_some() {
                        has_changed = true;
                    }
                }
            }
        });
    });
    has_changed
}

/// The values that `side` leaves the block with, if it is cheap.
fn cheap_exit(side: &[Stmt], label: Label) -> Option<Operands> {
    let (exit, work) = side.split_last()?;
    let is_cheap = |stmt: &Stmt| {
        stmt.is_harmless()
            && matches!(stmt.action, Action::Compute(op) if !matches!(op, Op::Div | Op::Rem | Op::Math(_)))
    };
    let leaves = matches!(exit.action, Action::Break(to) if to == label);
    (leaves && work.len() <= MOST_SPECULATED && work.iter().all(is_cheap)).then(|| exit.args.clone())
}

fn replace_last_branch(kernel: &mut Kernel, label: Label, body: &mut Vec<Stmt>) -> Option<()> {
    let position = body.iter().rposition(|stmt| matches!(stmt.action, Action::If(..)))?;
    let Action::If(then, otherwise) = &body[position].action else { return None };
    let rest = &body[position + 1..];
    let sides = match (&then[..], &otherwise[..]) {
        (then, []) => [then, rest],
        ([], otherwise) => [rest, otherwise],
        _ => return None,
    };
    let values = Vec::from_iter(cheap_exit(sides[0], label)?.into_iter().zip(cheap_exit(sides[1], label)?));
    if values.iter().filter(|(a, b)| a != b).count() > MOST_SELECTIONS {
        return None;
    }
    let mut work = Vec::from_iter(sides.iter().flat_map(|side| &side[..side.len() - 1]).cloned());
    let condition = body[position].args[0];
    let mut emitter = Emitter { kernel, body: &mut work, at: body[position].at };
    let chosen: Operands =
        values.iter().map(|&(a, b)| emitter.compute(Op::Select, &[condition, a, b])).collect();
    emitter.push(Action::Break(label), &chosen, &[]);
    body.splice(position.., work);
    Some(())
}
