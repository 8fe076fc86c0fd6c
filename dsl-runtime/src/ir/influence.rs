//! Finds the loops whose end depends on data: on anything that is loaded, or comes from another thread.
//!
//! Variables, local arrays and *constructs* (branches, blocks and loops) are the nodes of a graph, whose edges say
//! "has an influence on". The order of statements is ignored, which can only find too many loops.

use super::{Action, Kernel, Label, Operand, Role, Space, Stmt, walk};
use std::ops::Range;

/// The node that stands for all data.
const DATA: usize = 0;

/// A construct around the statement at hand.
struct Open {
    node: usize,
    label: Option<Label>,
    /// Its statements, numbered as `walk` visits them.
    statements: Range<usize>,
    /// Whether a jump leaves it for somewhere beyond its own end.
    is_jumped_over: bool,
    is_jumped_to: bool,
}

struct Graph<'a> {
    kernel: &'a Kernel,
    influenced: Vec<Vec<usize>>,
    /// For each variable, from the first statement that mentions it to the last.
    lives: Vec<Range<usize>>,
    /// For each statement, the number of the next one that is not nested in it.
    ends: Vec<usize>,
    next_statement: usize,
    open: Vec<Open>,
    loops: Vec<usize>,
}

/// An answer for each loop, outer ones first. A loop that nothing but a fault can end counts too.
pub(super) fn loops_that_data_can_prolong(kernel: &Kernel) -> Vec<bool> {
    let mut ends = Vec::new();
    number(&kernel.body, &mut ends);
    let mut graph = Graph {
        kernel,
        influenced: vec![Vec::new(); 1 + kernel.vars.len() + kernel.memories.len()],
        lives: lives(kernel),
        ends,
        next_statement: 0,
        open: Vec::new(),
        loops: Vec::new(),
    };
    graph.add(&kernel.body);

    let mut is_reached = vec![false; graph.influenced.len()];
    let mut pending = vec![DATA];
    while let Some(node) = pending.pop() {
        if !std::mem::replace(&mut is_reached[node], true) {
            pending.extend(&graph.influenced[node]);
        }
    }
    graph.loops.iter().map(|&node| is_reached[node]).collect()
}

fn number(body: &[Stmt], ends: &mut Vec<usize>) {
    for stmt in body {
        let own = ends.len();
        ends.push(0);
        stmt.action.bodies().for_each(|inner| number(inner, ends));
        ends[own] = ends.len();
    }
}

fn lives(kernel: &Kernel) -> Vec<Range<usize>> {
    let mut lives = vec![None::<Range<usize>>; kernel.vars.len()];
    let mut position = 0;
    walk(&kernel.body, &mut |stmt| {
        for var in stmt.vars_read().chain(stmt.results.iter().copied()) {
            lives[var.0].get_or_insert(position..position).end = position + 1;
        }
        position += 1;
    });
    let whole = 0..usize::MAX;
    let lives = lives.into_iter().zip(&kernel.vars);
    lives.map(|(life, var)| life.filter(|_| var.role != Role::Carried).unwrap_or(whole.clone())).collect()
}

impl Graph<'_> {
    fn add(&mut self, body: &[Stmt]) {
        let mut has_faulted = false;
        for stmt in body {
            let position = self.next_statement;
            self.next_statement += 1;
            self.add_values(stmt);
            match stmt.action {
                Action::Break(label) => self.add_jump(Some(label)),
                // The exit of a panic is not one that a sound run waits for.
                Action::Exit if !has_faulted => self.add_jump(None),
                _ if stmt.action.bodies().next().is_some() => self.add_construct(stmt, position),
                _ => {}
            }
            has_faulted = matches!(stmt.action, Action::Check(_)) && stmt.args[0] == Operand::bool(false);
        }
    }

    /// What `stmt` assigns depends on what it reads, and on whether it runs.
    fn add_values(&mut self, stmt: &Stmt) {
        let kernel = self.kernel;
        let array = |memory: super::MemoryId| match kernel.memories[memory.0].space {
            Space::Local { .. } | Space::Table(_) => Some(1 + kernel.vars.len() + memory.0),
            Space::Global { .. } | Space::Shared { .. } => None,
        };
        let (source, stored) = match stmt.action {
            Action::Load(memory, _) => (Some(array(memory).unwrap_or(DATA)), None),
            Action::Store(memory, _) => (None, array(memory)),
            Action::Compute(_) | Action::Read(_) | Action::Address(_) => (None, None),
            _ => (Some(DATA), None),
        };
        let results = stmt.results.iter().map(|var| (1 + var.0, self.lives[var.0].clone()));
        for (target, life) in results.chain(stored.map(|array| (array, 0..usize::MAX))) {
            let outlived = self.open.iter().rev().take_while(|construct| {
                life.start < construct.statements.start || life.end > construct.statements.end
            });
            let read = stmt.vars_read().map(|var| 1 + var.0);
            for cause in read.chain(source).chain(outlived.map(|construct| construct.node)) {
                self.influenced[cause].push(target);
            }
        }
    }

    fn add_construct(&mut self, stmt: &Stmt, position: usize) {
        let node = self.influenced.len();
        self.influenced.push(Vec::new());
        stmt.vars_read().for_each(|condition| self.influenced[1 + condition.0].push(node));
        let is_loop = matches!(stmt.action, Action::Loop(..));
        self.loops.extend(is_loop.then_some(node));
        self.open.push(Open {
            node,
            label: match stmt.action {
                Action::Block(label, _) | Action::Loop(label, ..) => Some(label),
                _ => None,
            },
            statements: position..self.ends[position],
            is_jumped_over: false,
            is_jumped_to: false,
        });
        stmt.action.bodies().for_each(|inner| self.add(inner));

        let closed = self.open.pop().expect("it was pushed above");
        if is_loop && !closed.is_jumped_over && !closed.is_jumped_to {
            self.influenced[DATA].push(node);
        }
        // Whatever decides on the jump also decides how much of the construct around this one runs.
        if let Some(outer) = self.open.last().filter(|_| closed.is_jumped_over) {
            self.influenced[node].push(outer.node);
        }
    }

    /// A jump to the end of `target`, or else of the kernel.
    fn add_jump(&mut self, target: Option<Label>) {
        for construct in self.open.iter_mut().rev() {
            if target.is_some() && construct.label == target {
                construct.is_jumped_to = true;
                return;
            }
            construct.is_jumped_over = true;
        }
    }
}
