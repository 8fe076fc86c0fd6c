//! Computes each value once: a statement that repeats one in scope, or that [`algebra`](super::algebra) can shorten, goes.

use super::edit::{Definitions, Replacements, pass_name, with_body};
use crate::error::Location;
use crate::ir::{
    Action, Alignment, Kernel, MemoryId, Op, Operand, Operands, Register, ScalarType, Stmt, VarId, fold,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// The actions that give the same results on the same arguments.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Repeatable {
    Compute(Op),
    Read(Register),
    Address(MemoryId),
    /// With the number of results.
    LoadReadOnly(MemoryId, usize),
}

type Key = (Repeatable, ScalarType, Operands);

pub(super) struct Numberer<'a> {
    pub kernel: &'a mut Kernel,
    pub definitions: Definitions,
    replacements: Replacements,
    known: FxHashMap<Key, SmallVec<[VarId; 2]>>,
    /// The keys of `known`, in the order in which they leave scope.
    log: Vec<Key>,
    body: Vec<Stmt>,
    at: Location,
}

pub(super) fn number_values(kernel: &mut Kernel) {
    with_body(kernel, |kernel, body| {
        let mut numberer = Numberer {
            kernel,
            definitions: Definitions::default(),
            replacements: Replacements::default(),
            known: FxHashMap::default(),
            log: Vec::new(),
            body: Vec::new(),
            at: Location::default(),
        };
        numberer.visit(body);
    });
}

impl Numberer<'_> {
    fn visit(&mut self, body: &mut Vec<Stmt>) {
        let mark = self.log.len();
        let outer = std::mem::replace(&mut self.body, Vec::with_capacity(body.len()));
        for mut stmt in std::mem::take(body) {
            self.replacements.apply(&mut stmt);
            stmt.action.bodies_mut().for_each(|inner| self.visit(inner));
            self.at = stmt.at;
            let simpler = match stmt.action {
                Action::Compute(op) => self.simpler(op, &stmt.args, self.kernel.vars[stmt.results[0].0].ty),
                _ => None,
            };
            match simpler {
                Some(value) => self.replace(stmt.results[0], value),
                None => self.keep_unless_known(stmt),
            }
        }
        *body = std::mem::replace(&mut self.body, outer);
        self.log.drain(mark..).for_each(|key| drop(self.known.remove(&key)));
    }

    /// The result of an operation, for which it emits only what is new.
    pub fn compute(&mut self, op: Op, args: &[Operand], to: ScalarType) -> Operand {
        self.simpler(op, args, to).unwrap_or_else(|| {
            let result = self.kernel.temporary(to);
            self.keep_unless_known(Stmt::new(self.at, Action::Compute(op), args, &[result]));
            self.replacements.of(Operand::Var(result))
        })
    }

    fn simpler(&mut self, op: Op, args: &[Operand], to: ScalarType) -> Option<Operand> {
        fold(op, self.kernel.type_of(args[0]), to, args).or_else(|| self.rewritten(op, args, to))
    }

    fn replace(&mut self, var: VarId, value: Operand) {
        pass_name(self.kernel, var, value);
        self.replacements.set(var, value);
    }

    fn keep_unless_known(&mut self, stmt: Stmt) {
        let action = match stmt.action {
            Action::Compute(op) => Repeatable::Compute(op),
            Action::Read(register) => Repeatable::Read(register),
            Action::Address(memory) => Repeatable::Address(memory),
            Action::Load(memory, Alignment::Whole) if !self.kernel.memories[memory.0].space.is_writable() => {
                Repeatable::LoadReadOnly(memory, stmt.results.len())
            }
            _ => return self.body.push(stmt),
        };
        let key = (action, self.kernel.vars[stmt.results[0].0].ty, stmt.args.clone());
        if let Some(earlier) = self.known.get(&key).cloned() {
            return stmt
                .results
                .iter()
                .zip(earlier)
                .for_each(|(&var, same)| self.replace(var, Operand::Var(same)));
        }
        self.known.insert(key.clone(), stmt.results.clone());
        self.log.push(key);
        self.definitions.note(&stmt);
        self.body.push(stmt);
    }
}
