//! Finds the loops whose end depends on data: on anything that is loaded, or comes from another thread.
//!
//! Variables, local arrays and *constructs* (branches, blocks and loops) are the nodes of a graph, whose edges say
//! "has an influence on". The order of statements is ignored, which can only find too many loops.

use crate::ir::{Action, Effect, Kernel, Label, MemoryId, Operand, Space, Stmt, VarId};
use rustc_hash::FxHashSet;

/// The node that stands for all data.
const DATA: usize = 0;

/// A construct around the statement at hand.
struct Open<'a> {
    node: usize,
    label: Option<Label>,
    results: &'a [VarId],
    /// Whether a jump leaves it for somewhere beyond its own end.
    is_jumped_over: bool,
}

struct Graph<'a> {
    kernel: &'a Kernel,
    influenced: Vec<Vec<usize>>,
    open: Vec<Open<'a>>,
    loops: Vec<(Label, usize)>,
}

/// A loop that nothing but a fault can end counts too.
pub(super) fn loops_that_data_can_prolong(kernel: &Kernel) -> FxHashSet<Label> {
    let influenced = vec![Vec::new(); 1 + kernel.vars.len() + kernel.memories.len()];
    let mut graph = Graph { kernel, influenced, open: Vec::new(), loops: Vec::new() };
    graph.add(&kernel.body);

    let mut is_reached = vec![false; graph.influenced.len()];
    let mut pending = vec![DATA];
    while let Some(node) = pending.pop() {
        if !std::mem::replace(&mut is_reached[node], true) {
            pending.extend(&graph.influenced[node]);
        }
    }
    graph.loops.iter().filter(|(_, node)| is_reached[*node]).map(|(label, _)| *label).collect()
}

fn node_of(var: VarId) -> usize {
    1 + var.0
}

impl<'a> Graph<'a> {
    fn add(&mut self, body: &'a [Stmt]) {
        let mut has_faulted = false;
        for stmt in body {
            match stmt.action {
                Action::Break(label) | Action::Continue(label) => self.add_jump(Some(label), &stmt.args),
                // The exit of a panic is not one that a sound run waits for.
                Action::Exit if !has_faulted => self.add_jump(None, &[]),
                _ if stmt.action.effect() == Effect::Nests => self.add_construct(stmt),
                _ => self.add_values(stmt),
            }
            has_faulted = matches!(stmt.action, Action::Check(_)) && stmt.args[0] == Operand::bool(false);
        }
    }

    /// What `stmt` gives depends on what it reads. What it stores also depends on whether it runs.
    fn add_values(&mut self, stmt: &Stmt) {
        let kernel = self.kernel;
        let array = |memory: MemoryId| match kernel.memories[memory.0].space {
            Space::Local { .. } | Space::Table(_) => Some(1 + kernel.vars.len() + memory.0),
            Space::Global { .. } | Space::Shared { .. } => None,
        };
        let (source, stored) = match stmt.action.effect() {
            Effect::Reads(memory) => (Some(array(memory).unwrap_or(DATA)), None),
            Effect::Writes(memory) => (None, array(memory)),
            Effect::None | Effect::Exposes(_) => (None, None),
            _ => (Some(DATA), None),
        };
        for cause in stmt.vars_read().map(node_of).chain(source) {
            self.influenced[cause].extend(stmt.results.iter().copied().map(node_of).chain(stored));
        }
        if let Some(array) = stored {
            self.open.iter().for_each(|construct| self.influenced[construct.node].push(array));
        }
    }

    fn add_construct(&mut self, stmt: &'a Stmt) {
        let node = self.influenced.len();
        self.influenced.push(Vec::new());
        let label = match stmt.action {
            Action::Block(label, _) => {
                self.influenced[node].extend(stmt.results.iter().copied().map(node_of));
                Some(label)
            }
            Action::Loop(label, ..) => {
                self.pass(&stmt.args, &stmt.results);
                self.loops.push((label, node));
                Some(label)
            }
            _ => {
                stmt.vars_read().for_each(|condition| self.influenced[node_of(condition)].push(node));
                None
            }
        };
        self.open.push(Open { node, label, results: &stmt.results, is_jumped_over: false });
        stmt.action.bodies().for_each(|inner| self.add(inner));

        let closed = self.open.pop().expect("it was pushed above");
        if matches!(stmt.action, Action::Loop(..)) && !closed.is_jumped_over {
            self.influenced[DATA].push(node);
        }
        // Whatever decides on the jump also decides how much of the construct around this one runs.
        if let Some(outer) = self.open.last().filter(|_| closed.is_jumped_over) {
            self.influenced[node].push(outer.node);
        }
    }

    /// A jump to `target`, or else to the end of the kernel.
    fn add_jump(&mut self, target: Option<Label>, values: &[Operand]) {
        for construct in self.open.iter_mut().rev() {
            if target.is_some() && construct.label == target {
                let results = construct.results;
                return self.pass(values, results);
            }
            construct.is_jumped_over = true;
        }
    }

    fn pass(&mut self, values: &[Operand], results: &[VarId]) {
        for (value, &result) in values.iter().zip(results) {
            value.var().into_iter().for_each(|var| self.influenced[node_of(var)].push(node_of(result)));
        }
    }
}
