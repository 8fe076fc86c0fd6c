//! Removes the branches, blocks and loops that have only one way through, and the results that have only one value.
//!
//! It leaves code flat: what follows a side that jumps away is not nested in the other side. So its values stay in
//! scope, and what the condition says holds for the rest of the body.

use super::edit::{Replacements, edges, pass_name, with_body};
use crate::ir::{Action, Kernel, Label, Operand, Stmt, diverges, walk};
use rustc_hash::FxHashSet;

struct Flattener<'a> {
    kernel: &'a mut Kernel,
    replacements: Replacements,
    innermost_block: Option<Label>,
    has_changed: bool,
}

/// Returns whether it has replaced a result.
pub(super) fn flatten(kernel: &mut Kernel) -> bool {
    with_body(kernel, |kernel, body| {
        let mut flattener = Flattener {
            kernel,
            replacements: Replacements::default(),
            innermost_block: None,
            has_changed: false,
        };
        *body = flattener.nested(std::mem::take(body));
        flattener.has_changed
    })
}

impl Flattener<'_> {
    fn nested(&mut self, body: Vec<Stmt>) -> Vec<Stmt> {
        let mut flat = Vec::with_capacity(body.len());
        self.append(body, &mut flat);
        flat
    }

    fn append(&mut self, body: Vec<Stmt>, flat: &mut Vec<Stmt>) {
        for mut stmt in body {
            if diverges(flat) {
                return;
            }
            self.replacements.apply(&mut stmt);
            match stmt.action {
                Action::If(..) => self.branch(stmt, flat),
                Action::Block(..) => self.block(stmt, flat),
                Action::Loop(..) => self.repeat(stmt, flat),
                Action::Check(_) | Action::Assume if stmt.args[0] == Operand::bool(true) => {}
                Action::Check(_) if stmt.args[0] == Operand::bool(false) => {
                    let exit = Stmt::new(stmt.at, Action::Exit, &[], &[]);
                    flat.extend([stmt, exit]);
                }
                _ => flat.push(stmt),
            }
        }
    }

    fn branch(&mut self, mut stmt: Stmt, flat: &mut Vec<Stmt>) {
        let Action::If(then, otherwise) = &mut stmt.action else { return };
        if let Some(outcome) = stmt.args[0].bits() {
            return self.append(std::mem::take(if outcome == 1 { then } else { otherwise }), flat);
        }
        let ends_the_block = |side: &[Stmt]| matches!(side.last(), Some(Stmt { action: Action::Break(to), .. }) if Some(*to) == self.innermost_block);
        let rest = match diverges(then) {
            true if diverges(otherwise) && ends_the_block(then) && !ends_the_block(otherwise) => {
                std::mem::take(then)
            }
            true => std::mem::take(otherwise),
            false if diverges(otherwise) => std::mem::take(then),
            false => Vec::new(),
        };
        for side in [then, otherwise] {
            *side = self.nested(std::mem::take(side));
        }
        flat.push(stmt);
        self.append(rest, flat);
    }

    fn block(&mut self, mut stmt: Stmt, flat: &mut Vec<Stmt>) {
        let Action::Block(label, body) = &mut stmt.action else { return };
        let outer = self.innermost_block.replace(*label);
        *body = self.nested(std::mem::take(body));
        self.innermost_block = outer;

        shrink(*label, body, flat);
        if body.is_empty() {
            return;
        }
        let edges = edges(body, *label);
        let mut inner = FxHashSet::default();
        walk(body, &mut |stmt| inner.extend(stmt.results.iter().copied()));
        for (index, &result) in stmt.results.iter().enumerate() {
            let mut values =
                edges.iter().map(|edge| edge[index]).filter(|value| !self.kernel.is_undefined(*value));
            let first = values.next().unwrap_or(edges[0][index]);
            if values.all(|value| value == first) && first.var().is_none_or(|var| !inner.contains(&var)) {
                pass_name(self.kernel, result, first);
                self.replacements.set(result, first);
                self.has_changed = true;
            }
        }
        if !matches!(body[0].action, Action::Break(_)) {
            flat.push(stmt);
        }
    }

    fn repeat(&mut self, mut stmt: Stmt, flat: &mut Vec<Stmt>) {
        let Action::Loop(_, _, body) = &mut stmt.action else { return };
        if let Some(Stmt { action: Action::Continue(_), args: next, .. }) = body.last() {
            for ((&carried, &initial), &next) in stmt.results.iter().zip(&stmt.args).zip(next) {
                if next == Operand::Var(carried) || self.replacements.of(next) == initial {
                    self.replacements.set(carried, initial);
                    self.has_changed = true;
                }
            }
        }
        *body = self.nested(std::mem::take(body));
        if matches!(body.last(), Some(Stmt { action: Action::Continue(_), .. })) {
            return flat.push(stmt);
        }
        self.replacements.set_all(&stmt.results, &stmt.args);
        self.has_changed = true;
        self.append(std::mem::take(body), flat);
    }
}

/// Moves to `flat` what comes before the first jump to the end of the block `label`, and the paths that have none.
fn shrink(label: Label, body: &mut Vec<Stmt>, flat: &mut Vec<Stmt>) {
    loop {
        let first_jump = body.iter().position(|stmt| stmt.breaks_to(label)).unwrap_or(body.len());
        flat.extend(body.drain(..first_jump));
        let [Stmt { action: Action::If(then, otherwise), .. }, rest @ ..] = &body[..] else { return };
        if !(diverges(then) && otherwise.is_empty() || diverges(otherwise) && then.is_empty())
            || rest.iter().any(|stmt| stmt.breaks_to(label))
        {
            return;
        }
        // The side that jumps and the rest of the block change places.
        let mut branch = body.remove(0);
        let mut sides = Vec::from_iter(branch.action.bodies_mut());
        sides.sort_by_key(|side| side.len());
        std::mem::swap(sides[0], body);
        std::mem::swap(sides[1], body);
        flat.push(branch);
    }
}
