//! Removes the statements, results and local arrays that nothing needs.

use crate::ir::{Action, Effect, Kernel, Label, Space, Stmt, VarId};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// A variable, a memory or a statement, numbered in that order. Statements are counted as they are printed.
type Node = usize;

struct Graph {
    /// What each node needs, if it is needed itself.
    needs: Vec<SmallVec<[Node; 3]>>,
    /// The nodes that are needed in any case.
    roots: Vec<Node>,
    first_memory: Node,
    /// The results that the jumps to each label give values to.
    targets: FxHashMap<Label, SmallVec<[VarId; 2]>>,
}

pub(super) fn remove(kernel: &mut Kernel) {
    let first_memory = kernel.vars.len();
    let mut first_stmt = first_memory + kernel.memories.len();
    let outlasts_thread =
        |node: &Node| !matches!(kernel.memories[node - first_memory].space, Space::Local { .. });
    let mut graph = Graph {
        needs: vec![SmallVec::new(); first_stmt],
        roots: (first_memory..first_stmt).filter(outlasts_thread).collect(),
        first_memory,
        targets: FxHashMap::default(),
    };
    graph.add(&kernel.body, None);
    graph.sweep(&mut kernel.body, &graph.live_nodes(), &mut first_stmt);
}

/// The label whose results take the arguments of `stmt`, if it only passes them on.
fn receiver(stmt: &Stmt) -> Option<Label> {
    match stmt.action {
        Action::Break(label) | Action::Continue(label) | Action::Loop(label, ..) => Some(label),
        _ => None,
    }
}

impl Graph {
    fn add(&mut self, body: &[Stmt], parent: Option<Node>) {
        for stmt in body {
            let node = self.needs.len();
            self.needs.push(parent.into_iter().collect());
            stmt.results.iter().for_each(|var| self.needs[var.0].push(node));
            if let Action::Block(label, _) | Action::Loop(label, ..) = stmt.action {
                self.targets.insert(label, stmt.results.clone());
            }
            let receivers = receiver(stmt).map(|label| &self.targets[&label]);
            for (index, arg) in stmt.args.iter().enumerate() {
                let reader = receivers.map_or(node, |receivers| receivers[index].0);
                self.needs[reader].extend(arg.var().map(|var| var.0));
            }
            let effect = stmt.action.effect();
            self.needs[node].extend(effect.memory().map(|memory| self.first_memory + memory.0));
            match effect {
                Effect::Writes(memory) => self.needs[self.first_memory + memory.0].push(node),
                // A loop ends the body that holds it.
                Effect::Nests if !matches!(stmt.action, Action::Loop(..)) => {}
                _ if effect.is_pure() && effect != Effect::Nests => {}
                _ => self.roots.push(node),
            }
            stmt.action.bodies().for_each(|inner| self.add(inner, Some(node)));
        }
    }

    fn live_nodes(&self) -> Vec<bool> {
        let mut is_live = vec![false; self.needs.len()];
        let mut pending = self.roots.clone();
        while let Some(node) = pending.pop() {
            if !std::mem::replace(&mut is_live[node], true) {
                pending.extend(&self.needs[node]);
            }
        }
        is_live
    }

    fn sweep(&self, body: &mut Vec<Stmt>, is_live: &[bool], next: &mut Node) {
        body.retain_mut(|stmt| {
            let node = *next;
            *next += 1;
            stmt.action.bodies_mut().for_each(|inner| self.sweep(inner, is_live, next));
            if let Some(label) = receiver(stmt) {
                let passed = stmt.args.iter().zip(&self.targets[&label]).filter(|(_, var)| is_live[var.0]);
                stmt.args = passed.map(|(arg, _)| *arg).collect();
            }
            if stmt.action.effect() == Effect::Nests {
                stmt.results.retain(|var| is_live[var.0]);
            }
            is_live[node]
        });
    }
}
