//! Replaces lowering's mutable variables with the results of blocks and loops.

use super::edit::{ByVar, operands, pass_name, with_body};
use crate::ir::{
    Action, Kernel, Label, Op, Operand, Operands, Param, Role, ScalarType, Stmt, VarId, diverges, walk,
};
use rustc_hash::FxHashMap;
use std::ops::Range;

struct Builder<'a> {
    kernel: &'a mut Kernel,
    /// For each branch, block and loop still to come, what it assigns that is mentioned outside it.
    outputs: FxHashMap<*const Stmt, Vec<VarId>>,
    values: ByVar<Operand>,
    /// The values that assignments have replaced, to restore at the end of each body.
    replaced: Vec<(VarId, Option<Operand>)>,
    /// The outputs of the open blocks.
    blocks: FxHashMap<Label, Vec<VarId>>,
    undefined: FxHashMap<ScalarType, VarId>,
}

pub(super) fn build(kernel: &mut Kernel) {
    let mut outputs = FxHashMap::default();
    find_outputs(&kernel.body, &lives(kernel), &mut 0, &mut outputs);
    with_body(kernel, |kernel, body| {
        let mut values = ByVar::default();
        for param in &kernel.params {
            if let Param::Scalar(var, _) = *param {
                values.set(var, Operand::Var(var));
            }
        }
        let mut builder = Builder {
            kernel,
            outputs,
            values,
            replaced: Vec::new(),
            blocks: FxHashMap::default(),
            undefined: FxHashMap::default(),
        };
        *body = builder.body(body, None);
    });
}

/// For each variable, from the first statement that mentions it to the last, as `walk` counts them.
fn lives(kernel: &Kernel) -> Vec<Range<usize>> {
    let mut lives = vec![None::<Range<usize>>; kernel.vars.len()];
    let mut position = 0;
    walk(&kernel.body, &mut |stmt| {
        for var in stmt.vars_read().chain(stmt.results.iter().copied()) {
            lives[var.0].get_or_insert(position..position).end = position + 1;
        }
        position += 1;
    });
    let lives = lives.into_iter().zip(&kernel.vars);
    lives.map(|(life, var)| life.filter(|_| var.role != Role::Carried).unwrap_or(0..usize::MAX)).collect()
}

/// Returns the outputs of the statements in `body`.
fn find_outputs(
    body: &[Stmt],
    lives: &[Range<usize>],
    position: &mut usize,
    outputs: &mut FxHashMap<*const Stmt, Vec<VarId>>,
) -> Vec<VarId> {
    let mut assigned = Vec::new();
    for stmt in body {
        let start = *position;
        *position += 1;
        assigned.extend(&stmt.results);
        let mut own = Vec::from_iter(
            stmt.action.bodies().flat_map(|inner| find_outputs(inner, lives, position, outputs)),
        );
        own.retain(|var| lives[var.0].start < start || lives[var.0].end > *position);
        own.sort_unstable_by_key(|var| var.0);
        own.dedup();
        if !own.is_empty() {
            assigned.extend(&own);
            outputs.insert(stmt, own);
        }
    }
    assigned
}

impl Builder<'_> {
    /// `end` is the jump to take if control runs off the end, with the variables that it passes.
    fn body(&mut self, body: &[Stmt], end: Option<(Action, &[VarId])>) -> Vec<Stmt> {
        let mark = self.replaced.len();
        let mut built = Vec::with_capacity(body.len());
        let runs_on = body.iter().all(|stmt| self.statement(stmt, &mut built));
        if let Some((jump, passed)) = end.filter(|_| runs_on) {
            let at = body.last().map(|last| last.at).unwrap_or_default();
            built.push(Stmt::new(at, jump, &self.values_of(passed), &[]));
        }
        for (var, value) in self.replaced.drain(mark..).rev() {
            self.values.set(var, value);
        }
        built
    }

    /// Returns whether control may run on.
    fn statement(&mut self, stmt: &Stmt, built: &mut Vec<Stmt>) -> bool {
        let mut args: Operands =
            stmt.args.iter().map(|arg| arg.var().map_or(*arg, |var| self.value_of(var))).collect();
        let outputs = self.outputs.remove(&std::ptr::from_ref(stmt)).unwrap_or_default();
        let new = |action, args: &[Operand], results: &[VarId]| Stmt::new(stmt.at, action, args, results);
        let (action, assigned) = match &stmt.action {
            Action::Compute(Op::Copy) => {
                pass_name(self.kernel, stmt.results[0], args[0]);
                self.assign(stmt.results[0], args[0]);
                return true;
            }
            Action::If(then, otherwise) => {
                let label = (!outputs.is_empty()).then(|| self.kernel.new_label());
                let [then, otherwise] = [then, otherwise]
                    .map(|side| self.body(side, label.map(|label| (Action::Break(label), &outputs[..]))));
                let branch = Action::If(then, otherwise);
                match label {
                    Some(label) => (
                        Action::Block(label, vec![new(branch, &std::mem::take(&mut args), &[])]),
                        &outputs[..],
                    ),
                    None => (branch, &outputs[..]),
                }
            }
            Action::Block(label, body) => {
                self.blocks.insert(*label, outputs.clone());
                (
                    Action::Block(*label, self.body(body, Some((Action::Break(*label), &outputs)))),
                    &outputs[..],
                )
            }
            Action::Loop(label, passes, body) => {
                self.blocks.insert(*label, outputs.clone());
                let own = self.kernel.new_label();
                let initial = self.values_of(&outputs);
                let carried = self.redefine(&outputs, true);
                let mut pass = self.body(body, Some((Action::Continue(own), &outputs)));
                let repeats = matches!(pass.last(), Some(Stmt { action: Action::Continue(_), .. }));
                if repeats {
                    pass = vec![new(Action::Loop(own, *passes, pass), &initial, &carried)];
                } else {
                    let copies = initial
                        .iter()
                        .zip(&carried)
                        .map(|(&from, &to)| new(Action::Compute(Op::Copy), &[from], &[to]));
                    pass.splice(..0, copies);
                }
                (Action::Block(*label, pass), &outputs[..])
            }
            Action::Break(label) => {
                args = self.values_of(&self.blocks[label].clone());
                (stmt.action.clone(), &outputs[..])
            }
            action => (action.clone(), &stmt.results[..]),
        };
        let results = self.redefine(assigned, matches!(action, Action::Block(..)));
        built.push(new(action, &args, &results));
        !diverges(built)
    }

    /// Gives `vars` new values. One that a single statement assigns stays itself, except at a join.
    fn redefine(&mut self, vars: &[VarId], is_join: bool) -> Vec<VarId> {
        let define = |&var: &VarId| match self.kernel.vars[var.0].role {
            Role::Temporary | Role::Named if !is_join => var,
            _ => {
                let copy = self.kernel.var_like(var);
                let copied = &mut self.kernel.vars[copy.0];
                copied.role = if copied.name.is_some() { Role::Named } else { Role::Temporary };
                copy
            }
        };
        let defined = Vec::from_iter(vars.iter().map(define));
        vars.iter().zip(operands(&defined)).for_each(|(&var, value)| self.assign(var, value));
        defined
    }

    fn assign(&mut self, var: VarId, value: Operand) {
        self.replaced.push((var, self.values.set(var, value)));
    }

    fn values_of(&mut self, vars: &[VarId]) -> Operands {
        vars.iter().map(|&var| self.value_of(var)).collect()
    }

    fn value_of(&mut self, var: VarId) -> Operand {
        self.values.get(var).copied().unwrap_or_else(|| {
            let ty = self.kernel.vars[var.0].ty;
            Operand::Var(
                *self.undefined.entry(ty).or_insert_with(|| self.kernel.new_var(ty, None, Role::Undefined)),
            )
        })
    }
}
