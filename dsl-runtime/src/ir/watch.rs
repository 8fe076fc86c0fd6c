//! Makes the loops that a fault could keep from ending look for one.
//!
//! A fault leaves garbage in whatever is loaded or exchanged after it. So a loop is watched if its end depends on such
//! a value, which [`super::influence`] works out. A loop over parameters and positions, or of few passes, is left alone.
//!
//! A watched loop becomes two: the inner one runs a *chunk* of passes, and the outer one looks between chunks. A look
//! inside the passes, however rarely taken, would keep NVRTC from unrolling them. And the assembler would take the loop
//! for a wait, and let lanes that leave it run ahead of their warp. A loop with atomics is such a wait anyway, and
//! takes fewer registers if it stays one loop.

use super::influence::loops_that_data_can_prolong;
use super::loops::{Counted, LoopBody, Test};
use super::{Action, Kernel, Label, Op, Operand, Role, ScalarType, Stmt, Unroll, Var, VarId, walk};
use crate::error::Location;
use rustc_hash::FxHashMap;

/// The passes in a chunk; and those if they hold other loops, and so may take long.
const CHUNK: u32 = 1024;
const OUTER_CHUNK: u32 = 128;

/// A pass of up to so many statements is unrolled so often, to share the cost of counting it.
const SMALL_PASS: usize = 32;
const SMALL_PASS_UNROLL: u32 = 4;

struct Watcher<'a> {
    vars: &'a mut Vec<Var>,
    uses: Vec<usize>,
    /// For each loop still to come, outer ones first, whether data can prolong it.
    prolongable: std::vec::IntoIter<bool>,
    /// Variables that are known to hold a constant at the statement at hand.
    constants: FxHashMap<VarId, u128>,
    unused_label: usize,
    /// Counts the passes of all loops with atomics.
    waits: Option<VarId>,
}

/// Builds the body of the outer loop.
struct Chunker<'a> {
    vars: &'a mut Vec<Var>,
    at: Location,
    outer: Label,
    inner: Label,
    passes: u32,
    body: Vec<Stmt>,
}

pub(super) fn watch_loops(kernel: &mut Kernel) {
    let mut unused_label = 0;
    walk(&kernel.body, &mut |stmt| {
        if let Action::Block(label, _) | Action::Loop(label, ..) = stmt.action {
            unused_label = unused_label.max(label.0 + 1);
        }
    });
    let mut watcher = Watcher {
        uses: kernel.use_counts(),
        prolongable: loops_that_data_can_prolong(kernel).into_iter(),
        constants: FxHashMap::default(),
        vars: &mut kernel.vars,
        unused_label,
        waits: None,
    };
    watcher.visit(&mut kernel.body);
}

fn number(value: u32) -> Operand {
    Operand::new(ScalarType::U32, value.into())
}

impl Watcher<'_> {
    /// Returns whether `body` has a loop that may be long.
    fn visit(&mut self, body: &mut [Stmt]) -> bool {
        let mut has_long_loop = false;
        for stmt in body {
            if let Action::Loop(..) = stmt.action {
                has_long_loop |= self.visit_loop(stmt);
                continue;
            }
            for inner in stmt.action.bodies_mut() {
                has_long_loop |= self.visit(inner);
                self.constants = FxHashMap::default();
            }
            let copied =
                matches!(stmt.action, Action::Compute(Op::Copy)).then(|| stmt.args[0].bits()).flatten();
            for &var in &stmt.results {
                self.constants.remove(&var);
                self.constants.extend(copied.map(|bits| (var, bits)));
            }
        }
        has_long_loop
    }

    fn visit_loop(&mut self, stmt: &mut Stmt) -> bool {
        let Action::Loop(label, unroll, body) = &mut stmt.action else {
            unreachable!("the caller has checked")
        };
        let is_prolongable = self.prolongable.next().expect("there is an answer for each loop");
        let form = LoopBody::new(*label, body, self.vars);
        let counted = form.counted(&self.uses);
        let is_short = form.is_bisection() || counted.as_ref().is_some_and(|counted| self.is_short(counted));
        self.constants = FxHashMap::default();
        let has_long_loop = self.visit(body);
        self.constants = FxHashMap::default();

        // A loop that is known to end needs no such mark, and a look does its work.
        if is_short || counted.is_some() || is_prolongable {
            body.retain(|stmt| !matches!(stmt.action, Action::OpenEnded));
        }
        if is_prolongable && !is_short {
            let mut chunker = Chunker {
                vars: self.vars,
                at: stmt.at,
                outer: *label,
                inner: Label(self.unused_label),
                passes: if has_long_loop { OUTER_CHUNK } else { CHUNK },
                body: Vec::new(),
            };
            self.unused_label += 1;
            let pass = std::mem::take(body);
            let has_atomics =
                pass.iter().any(|stmt| stmt.any(&mut |stmt| matches!(stmt.action, Action::Atomic(..))));
            *body = match counted {
                Some(counted) => {
                    chunker.by_moving_the_limit(pass, std::mem::replace(unroll, Unroll::By(1)), &counted)
                }
                None if has_atomics => {
                    let new_count = || chunker.var(ScalarType::U32, Role::Carried, Some("waits"));
                    let count = *self.waits.get_or_insert_with(new_count);
                    chunker.within_the_pass(pass, count)
                }
                None => chunker.by_counting(pass, std::mem::replace(unroll, Unroll::By(1))),
            };
        }
        has_long_loop || !is_short
    }

    /// Whether it ends within one chunk, whatever the data.
    fn is_short(&self, counted: &Counted) -> bool {
        let ty = self.vars[counted.counter.0].ty;
        let least = (!ty.is_signed() && counted.test == Test::Below).then_some(0);
        let start = self.constants.get(&counted.counter).copied().or(least);
        let passes =
            counted.limit.bits().zip(start).map(|(limit, start)| limit.wrapping_sub(start) & ty.mask());
        ty.size() == 1 || passes.is_some_and(|passes| passes <= CHUNK.into())
    }
}

impl Chunker<'_> {
    /// The passes stay as they are, and test the chunk's limit instead of the loop's.
    fn by_moving_the_limit(mut self, mut pass: Vec<Stmt>, unroll: Unroll, counted: &Counted) -> Vec<Stmt> {
        let &Counted { limit, step, test, .. } = counted;
        let counter = Operand::Var(counted.counter);
        let ty = self.vars[counted.counter.0].ty;
        let end = if test == Test::Below { self.compute(Op::Max, &[limit, counter], ty) } else { limit };
        let left = self.compute(Op::Sub, &[end, counter], ty);
        let [left, unsigned_step] = [left, step].map(|operand| match ty.is_signed() {
            true => self.compute(Op::Cast, &[operand], ty.unsigned()),
            false => operand,
        });
        // It divides, because a chunk's length could overflow.
        let passes = self.passes.into();
        let room = self.compute(Op::Div, &[left, Operand::new(ty.unsigned(), passes)], ty.unsigned());
        let is_last = self.var(ScalarType::Bool, Role::Named, Some("is_last_chunk"));
        self.push(Action::Compute(Op::Le), &[room, unsigned_step], &[is_last]);
        let length = self.compute(Op::Mul, &[step, Operand::new(ty, passes)], ty);
        let full_chunk = self.compute(Op::Add, &[counter, length], ty);
        let chunk_limit = self.var(ty, Role::Named, Some("chunk_limit"));
        self.push(Action::Compute(Op::Select), &[Operand::Var(is_last), limit, full_chunk], &[chunk_limit]);

        pass[counted.limit_reader].args[test.limit_position()] = Operand::Var(chunk_limit);
        pass[counted.exit].action = Action::If(Vec::new(), self.leave(self.inner));
        self.push(Action::Loop(self.inner, unroll, pass), &[], &[]);
        self.push(Action::If(self.leave(self.outer), Vec::new()), &[Operand::Var(is_last)], &[]);
        if test != Test::Below {
            self.push(Action::Compute(Op::Add), &[counter, step], &[counted.counter]);
        }
        self.finish()
    }

    /// The passes get a counter of their own.
    fn by_counting(mut self, pass: Vec<Stmt>, unroll: Unroll) -> Vec<Stmt> {
        let mut size = 0;
        let mut is_plain = true;
        walk(&pass, &mut |stmt| {
            size += 1;
            is_plain &= !matches!(stmt.action, Action::Loop(..) | Action::Barrier | Action::Ptx(..));
        });
        // NVRTC now knows a bound, and must not unroll up to it.
        let unroll = match unroll {
            Unroll::By(_) => unroll,
            _ if is_plain && size <= SMALL_PASS => Unroll::By(SMALL_PASS_UNROLL),
            _ => Unroll::By(1),
        };
        let count = self.var(ScalarType::U32, Role::Mutable, Some("passes"));
        self.push(Action::Compute(Op::Copy), &[number(0)], &[count]);

        let before = std::mem::replace(&mut self.body, pass);
        self.push(Action::Compute(Op::Add), &[Operand::Var(count), number(1)], &[count]);
        let is_done = self.compute(Op::Eq, &[Operand::Var(count), number(self.passes)], ScalarType::Bool);
        self.push(Action::If(self.leave(self.inner), Vec::new()), &[is_done], &[]);
        let pass = std::mem::replace(&mut self.body, before);
        self.push(Action::Loop(self.inner, unroll, pass), &[], &[]);
        self.finish()
    }

    /// One loop stays one, and looks whenever `count` has reached a chunk.
    fn within_the_pass(mut self, pass: Vec<Stmt>, count: VarId) -> Vec<Stmt> {
        self.body = pass;
        self.push(Action::Compute(Op::Add), &[Operand::Var(count), number(CHUNK / self.passes)], &[count]);
        let is_due = self.compute(Op::Ge, &[Operand::Var(count), number(CHUNK)], ScalarType::Bool);
        let reset = Stmt::new(self.at, Action::Compute(Op::Copy), &[number(0)], &[count]);
        let look = Stmt::new(self.at, Action::WatchFaults, &[], &[]);
        self.push(Action::If(vec![reset, look], Vec::new()), &[is_due], &[]);
        self.body
    }

    fn finish(mut self) -> Vec<Stmt> {
        self.push(Action::WatchFaults, &[], &[]);
        self.body
    }

    fn leave(&self, label: Label) -> Vec<Stmt> {
        vec![Stmt::new(self.at, Action::Break(label), &[], &[])]
    }

    fn var(&mut self, ty: ScalarType, role: Role, name: Option<&str>) -> VarId {
        self.vars.push(Var { ty, name: name.map(String::from), role });
        VarId(self.vars.len() - 1)
    }

    fn push(&mut self, action: Action, args: &[Operand], results: &[VarId]) {
        self.body.push(Stmt::new(self.at, action, args, results));
    }

    fn compute(&mut self, op: Op, args: &[Operand], ty: ScalarType) -> Operand {
        let result = self.var(ty, Role::Temporary, None);
        self.push(Action::Compute(op), args, &[result]);
        Operand::Var(result)
    }
}
