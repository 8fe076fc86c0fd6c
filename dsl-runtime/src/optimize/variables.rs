//! Ends the single-assignment form: the results of blocks and loops become mutable variables, and jumps assign them.
//!
//! Results that are passed to one another share a variable unless both are needed at once. So a sum in nested loops
//! is one variable, as it was in Rust.

use super::edit::{ByVar, Emitter, with_body};
use crate::ir::{Action, Kernel, Label, Op, Operand, Role, Stmt, VarId, walk_mut};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// Where the results of blocks and loops are needed. Positions count statements in the order of the text.
#[derive(Default)]
struct Lives {
    position: usize,
    /// For each of these results, where it is defined and the end of its last use.
    spans: ByVar<(usize, usize)>,
    /// Where each open loop starts, and the results from before it that it reads.
    loops: Vec<(usize, Vec<VarId>)>,
    receivers: FxHashMap<Label, Vec<VarId>>,
    /// Each result that is passed on, and the one that takes it.
    passed: Vec<[VarId; 2]>,
}

pub(super) fn assign_variables(kernel: &mut Kernel) {
    let mut lives = Lives::default();
    lives.visit(&kernel.body);
    let homes = lives.homes();
    let home = |var: &mut VarId| *var = homes.get(var).copied().unwrap_or(*var);
    for var in lives.receivers.values_mut().flatten() {
        let name = kernel.vars[var.0].name.clone();
        home(var);
        let shared = &mut kernel.vars[var.0];
        shared.name = shared.name.take().or(name);
        shared.role = Role::Mutable;
    }
    walk_mut(&mut kernel.body, &mut |stmt| {
        stmt.args.iter_mut().for_each(|arg| {
            if let Operand::Var(var) = arg {
                home(var)
            }
        });
    });
    with_body(kernel, |kernel, body| replace_jumps(kernel, body, &lives.receivers));
}

impl Lives {
    fn visit(&mut self, body: &[Stmt]) {
        for stmt in body {
            self.position += 1;
            stmt.vars_read().for_each(|var| self.read(var));
            if let Action::Block(label, _) | Action::Loop(label, ..) = stmt.action {
                self.receivers.insert(label, stmt.results.to_vec());
            }
            if let Action::Break(label) | Action::Continue(label) | Action::Loop(label, ..) = stmt.action {
                let passed = stmt.args.iter().zip(&self.receivers[&label]);
                self.passed.extend(passed.filter_map(|(arg, &receiver)| Some([arg.var()?, receiver])));
            }
            match &stmt.action {
                Action::Loop(_, _, body) => {
                    self.define(&stmt.results);
                    self.loops.push((self.position, Vec::new()));
                    self.visit(body);
                    self.loops.pop().into_iter().flat_map(|(_, read)| read).for_each(|var| self.read(var));
                }
                Action::Block(_, body) => {
                    self.visit(body);
                    self.define(&stmt.results);
                }
                action => action.bodies().for_each(|inner| self.visit(inner)),
            }
        }
    }

    fn define(&mut self, vars: &[VarId]) {
        self.position += 1;
        vars.iter().for_each(|&var| _ = self.spans.set(var, (self.position, self.position + 1)));
    }

    fn read(&mut self, var: VarId) {
        let Some(&(defined, _)) = self.spans.get(var) else { return };
        self.spans.set(var, (defined, self.position + 1));
        // The next pass needs it too.
        if let Some((_, read)) = self.loops.last_mut().filter(|(start, _)| defined < *start) {
            read.push(var);
        }
    }

    /// For each result that shares another's variable, that one.
    fn homes(&self) -> FxHashMap<VarId, VarId> {
        let mut homes = FxHashMap::<VarId, VarId>::default();
        // For each variable, its spans by their starts: where each ends, and which result it holds.
        let mut tenants = FxHashMap::<VarId, BTreeMap<usize, (usize, VarId)>>::default();
        for pair in self.passed.iter().filter(|[from, _]| self.spans.get(*from).is_some()) {
            let mut pair = pair.map(|var| homes.get(&var).copied().unwrap_or(var));
            for var in pair {
                let own = self.spans.get(var).map(|&(start, end)| (start, (end, var)));
                tenants.entry(var).or_insert_with(|| own.into_iter().collect());
            }
            pair.sort_by_key(|var| tenants[var].len());
            let [guest, host] = pair;
            let is_taken = |start, end| {
                tenants[&host].range(..end).next_back().is_some_and(|(_, other)| other.0 > start)
            };
            if !tenants[&guest].iter().any(|(&start, &(end, _))| is_taken(start, end)) {
                let moved = tenants.remove(&guest).unwrap_or_default();
                homes.extend(moved.values().map(|&(_, var)| (var, host)));
                tenants.entry(host).or_default().extend(moved);
            }
        }
        homes
    }
}

fn replace_jumps(kernel: &mut Kernel, body: &mut Vec<Stmt>, receivers: &FxHashMap<Label, Vec<VarId>>) {
    for mut stmt in std::mem::take(body) {
        stmt.action.bodies_mut().for_each(|inner| replace_jumps(kernel, inner, receivers));
        // A loop's variable has to be declared outside it, so it gets a value in any case.
        let may_skip = matches!(stmt.action, Action::Break(_) | Action::Continue(_));
        for arg in stmt.args.iter_mut().filter(|arg| !may_skip && kernel.is_undefined(**arg)) {
            *arg = Operand::new(kernel.type_of(*arg), 0);
        }
        if let Action::Break(label) | Action::Continue(label) | Action::Loop(label, ..) = stmt.action {
            assign_at_once(
                &mut Emitter { kernel, body, at: stmt.at },
                &receivers[&label],
                &std::mem::take(&mut stmt.args),
            );
        }
        if let Action::Block(..) | Action::Loop(..) = stmt.action {
            stmt.results.clear();
        }
        if !matches!(stmt.action, Action::Continue(_)) {
            body.push(stmt);
        }
    }
}

fn assign_at_once(emitter: &mut Emitter, vars: &[VarId], values: &[Operand]) {
    let is_needed =
        |&(var, value): &(VarId, Operand)| value != Operand::Var(var) && !emitter.kernel.is_undefined(value);
    let mut copies = Vec::from_iter(vars.iter().copied().zip(values.iter().copied()).filter(is_needed));
    let order =
        FxHashMap::from_iter(copies.iter().enumerate().map(|(index, (var, _))| (Operand::Var(*var), index)));
    for (index, (_, value)) in copies.iter_mut().enumerate() {
        if order.get(value).is_some_and(|&overwritten| overwritten < index) {
            *value = emitter.define(Action::Compute(Op::Copy), &[*value], emitter.kernel.type_of(*value));
        }
    }
    copies.into_iter().for_each(|(var, value)| emitter.push(Action::Compute(Op::Copy), &[value], &[var]));
}
