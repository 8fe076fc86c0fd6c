//! Rewrites that change nothing but how the printed code reads.

use crate::ir::{Action, Label, Stmt, diverges, walk, walk_mut};
use rustc_hash::FxHashMap;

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
            if !inner.iter().any(|stmt| stmt.breaks_to(*label)) {
                body.append(inner);
                continue;
            }
        }
        body.push(stmt);
    }
}

/// `body` runs on into the end of the block `label`.
fn remove_final_breaks(body: &mut Vec<Stmt>, label: Label) {
    let Some(first) = body.iter().position(|stmt| stmt.breaks_to(label)) else {
        return;
    };
    let mut rest = body.split_off(first + 1);
    match &mut body[first].action {
        Action::Break(_) => drop(body.pop()),
        Action::Loop(own, _, pass) if rest.is_empty() => walk_mut(pass, &mut |stmt| {
            if matches!(stmt.action, Action::Break(to) if to == label) {
                stmt.action = Action::Break(*own);
            }
        }),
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
