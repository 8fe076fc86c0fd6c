//! Makes the loops that a fault could keep from ending look for one.
//!
//! A fault leaves garbage in whatever is loaded or exchanged after it. So a loop is watched if its end depends on such
//! a value, which [`super::influence`] works out. A loop over parameters and positions, or of few passes, is left alone.
//!
//! A watched loop becomes two: the inner one runs a *chunk* of passes, and the outer one looks between chunks. A look
//! inside the passes, however rarely taken, would keep NVRTC from unrolling them. And the assembler would take the loop
//! for a wait, and let lanes that leave it run ahead of their warp. A loop with atomics is such a wait anyway, and
//! takes fewer registers if it stays one loop.

use super::edit::{Emitter, operands, with_body};
use super::influence::loops_that_data_can_prolong;
use super::loops::Counted;
use crate::ir::ScalarType::U32;
use crate::ir::{
    Action, Alignment, Effect, Kernel, Label, Memory, MemoryId, Op, Operand, Operands, Passes, Role, Space,
    Stmt, Unroll, VarId, walk,
};
use rustc_hash::{FxHashMap, FxHashSet};

/// The passes in a chunk; and those if they hold other loops, and so may take long.
const CHUNK: u32 = 1024;
const OUTER_CHUNK: u32 = 128;

/// A pass of up to so many statements is unrolled so often, to share the cost of counting it.
const SMALL_PASS: usize = 32;
const SMALL_PASS_UNROLL: u32 = 4;

/// A counted loop with up to so many statements gets a second form without chunks.
const COPIED_PASS: usize = 64;

struct Watcher<'a> {
    kernel: &'a mut Kernel,
    prolongable: FxHashSet<Label>,
    /// One word, which counts the passes of all loops with atomics.
    waits: Option<MemoryId>,
}

/// Builds the body of the outer loop.
struct Chunker<'a> {
    emitter: Emitter<'a>,
    /// The loop as it was, which becomes the inner one.
    inner: Stmt,
    /// The outer loop's variables, and their values after a chunk.
    before: Vec<VarId>,
    after: Vec<VarId>,
    /// The block that the inner loop leaves after a chunk.
    chunk: Label,
    passes: u32,
}

pub(super) fn watch_loops(kernel: &mut Kernel) {
    let prolongable = loops_that_data_can_prolong(kernel);
    with_body(kernel, |kernel, body| {
        let mut watcher = Watcher { kernel, prolongable, waits: None };
        watcher.visit(body);
        if let Some(waits) = watcher.waits {
            body.insert(
                0,
                Stmt::new(Default::default(), Action::Store(waits, Alignment::Whole), &[number(0); 2], &[]),
            );
        }
    });
}

fn number(value: u32) -> Operand {
    Operand::new(U32, value.into())
}

impl Watcher<'_> {
    /// Returns whether `body` has a loop that may be long.
    fn visit(&mut self, body: &mut Vec<Stmt>) -> bool {
        let mut has_long_loop = false;
        for mut stmt in std::mem::take(body) {
            let holds_long_loop =
                stmt.action.bodies_mut().fold(false, |found, inner| self.visit(inner) | found);
            has_long_loop |= holds_long_loop;
            if let Action::Loop(label, passes, pass) = &mut stmt.action {
                let is_short = passes.most.is_some_and(|most| most <= CHUNK.into());
                let is_watched = !is_short && self.prolongable.contains(label);
                has_long_loop |= !is_short;
                // A loop that is known to end needs no such mark, and a look does its work.
                if is_short || is_watched {
                    pass.retain(|stmt| !matches!(stmt.action, Action::OpenEnded));
                }
                if is_watched {
                    add_short_form(&mut Emitter { kernel: self.kernel, body, at: stmt.at }, &stmt);
                    self.watch(&mut stmt, if holds_long_loop { OUTER_CHUNK } else { CHUNK });
                }
            }
            body.push(stmt);
        }
        has_long_loop
    }

    fn watch(&mut self, repeat: &mut Stmt, passes: u32) {
        let is_bounded = matches!(repeat.action, Action::Loop(_, Passes { most: Some(_), .. }, _));
        let counted = Counted::of(repeat).filter(|_| is_bounded);
        if counted.is_none() && repeat.any(&mut |stmt| matches!(stmt.action.effect(), Effect::Updates(_))) {
            return self.within_the_pass(repeat, passes);
        }
        let [before, after] =
            [(); 2].map(|()| Vec::from_iter(repeat.results.iter().map(|&var| self.kernel.var_like(var))));
        let [outer, chunk] = [(); 2].map(|()| self.kernel.new_label());
        let outer_loop = Action::Loop(outer, Passes { unroll: Unroll::By(1), most: None }, Vec::new());
        let mut inner = Stmt::new(repeat.at, outer_loop, &operands(&before), &before);
        std::mem::swap(&mut inner.action, &mut repeat.action);
        std::mem::swap(&mut inner.results, &mut repeat.results);

        let next = operands(&after);
        let body = repeat.action.bodies_mut().next().expect("a loop has a body");
        let emitter = Emitter { kernel: self.kernel, body, at: repeat.at };
        let chunker = Chunker { emitter, inner, before, after, chunk, passes };
        let mut emitter = match counted {
            Some(counted) => chunker.by_moving_the_limit(&counted),
            None => chunker.by_counting(),
        };
        emitter.push(Action::WatchFaults, &[], &[]);
        emitter.push(Action::Continue(outer), &next, &[]);
    }

    /// One loop stays one, and looks whenever the count of waits has reached a chunk.
    fn within_the_pass(&mut self, repeat: &mut Stmt, passes: u32) {
        let waits = *self.waits.get_or_insert_with(|| {
            let space = Space::Local { len: 1, starts_zeroed: false };
            self.kernel.memories.push(Memory {
                name: "waits".into(),
                space,
                ty: U32,
                grain: 4,
                elements: None,
            });
            MemoryId(self.kernel.memories.len() - 1)
        });
        let store =
            |value| Stmt::new(repeat.at, Action::Store(waits, Alignment::Whole), &[number(0), value], &[]);
        let body = repeat.action.bodies_mut().next().expect("a loop has a body");
        let next = body.pop();
        let mut emitter = Emitter { kernel: self.kernel, body, at: repeat.at };
        let count = emitter.define(Action::Load(waits, Alignment::Whole), &[number(0)], U32);
        let count = emitter.compute(Op::Add, &[count, number(CHUNK / passes)]);
        emitter.body.push(store(count));
        let is_due = emitter.compute(Op::Ge, &[count, number(CHUNK)]);
        let look = vec![store(number(0)), Stmt::new(repeat.at, Action::WatchFaults, &[], &[])];
        emitter.push(Action::If(look, Vec::new()), &[is_due], &[]);
        body.extend(next);
    }
}

/// Lets a small counted loop run as it is when it ends within one chunk.
fn add_short_form(emitter: &mut Emitter, repeat: &Stmt) -> Option<()> {
    let Action::Loop(_, Passes { unroll: Unroll::Auto, most: Some(_) }, pass) = &repeat.action else {
        return None;
    };
    let counted = Counted::of(repeat).filter(|_| small_size(pass).is_some_and(|size| size <= COPIED_PASS))?;
    let end = end_of_chunk(emitter, repeat.args[counted.index], counted.step, CHUNK);
    let is_short = emitter.compute(Op::Le, &[counted.limit, end]);
    let mut short = Vec::new();
    Emitter { kernel: emitter.kernel, body: &mut short, at: repeat.at }
        .copy(std::slice::from_ref(repeat), &mut FxHashMap::default());
    emitter.push(Action::If(short, Vec::new()), &[is_short], &[]);
    Some(())
}

/// The number of statements in `pass`, unless some of them take long or wait for other threads.
fn small_size(pass: &[Stmt]) -> Option<usize> {
    let mut size = 0;
    let mut is_plain = true;
    walk(pass, &mut |stmt| {
        let effect = stmt.action.effect();
        size += usize::from(!matches!(effect, Effect::Nests | Effect::Jumps));
        is_plain &= !matches!(stmt.action, Action::Loop(..))
            && !matches!(effect, Effect::Orders | Effect::FillsShared | Effect::Exchanges);
    });
    is_plain.then_some(size)
}

/// About `counter + step * passes`. The bounds keep the product and the sum from wrapping.
fn end_of_chunk(emitter: &mut Emitter, counter: Operand, step: Operand, passes: u32) -> Operand {
    let ty = emitter.kernel.type_of(counter);
    let [largest, passes] = [ty.limits().1, u128::from(passes)];
    let step = emitter.compute(Op::Min, &[step, Operand::new(ty, largest / passes)]);
    let length = emitter.compute(Op::Mul, &[step, Operand::new(ty, passes)]);
    let last_start = emitter.compute(Op::Sub, &[Operand::new(ty, largest), length]);
    let start = emitter.compute(Op::Min, &[counter, last_start]);
    emitter.compute(Op::Add, &[start, length])
}

impl<'a> Chunker<'a> {
    /// The passes stay as they are, and test the chunk's limit instead of the loop's.
    fn by_moving_the_limit(mut self, counted: &Counted) -> Emitter<'a> {
        let &Counted { index, limit, step, test } = counted;
        let emitter = &mut self.emitter;
        let counter = Operand::Var(self.before[index]);
        let ty = emitter.kernel.type_of(counter);
        let end = end_of_chunk(emitter, counter, step, self.passes);
        let chunk_limit = emitter.kernel.new_var(ty, Some("chunk_limit".into()), Role::Named);
        emitter.push(Action::Compute(Op::Min), &[limit, end], &[chunk_limit]);

        let carried = operands(&self.inner.results);
        let pass = self.inner.action.bodies_mut().next().expect("a loop has a body");
        let exit = Vec::from_iter(pass[..test].iter().chain([counted.exit(pass)]).cloned());
        let rest = pass.split_off(test + 1);
        pass.pop();
        let mut inside = Emitter { kernel: emitter.kernel, body: pass, at: emitter.at };
        let has_pass = inside.compute(Op::Lt, &[carried[index], Operand::Var(chunk_limit)]);
        inside.break_unless(has_pass, self.chunk, &carried);
        pass.extend(rest);

        let mut leave = Vec::new();
        let mut renamed = FxHashMap::from_iter(self.inner.results.iter().copied().zip(operands(&self.after)));
        Emitter { kernel: emitter.kernel, body: &mut leave, at: emitter.at }.copy(&exit, &mut renamed);
        let counter = Operand::Var(self.after[index]);
        let mut emitter = self.run_chunk();
        let is_last = emitter.compute(Op::Ge, &[counter, limit]);
        emitter.push(Action::If(leave, Vec::new()), &[is_last], &[]);
        emitter
    }

    /// The passes get a counter of their own.
    fn by_counting(mut self) -> Emitter<'a> {
        let Action::Loop(_, Passes { unroll, .. }, pass) = &mut self.inner.action else {
            unreachable!("it is a loop")
        };
        // NVRTC now knows a bound, and must not unroll up to it.
        if !matches!(unroll, Unroll::By(_)) {
            *unroll = Unroll::By(if small_size(pass).is_some_and(|size| size <= SMALL_PASS) {
                SMALL_PASS_UNROLL
            } else {
                1
            });
        }
        let count = self.emitter.kernel.new_var(U32, Some("passes".into()), Role::Named);
        self.inner.args.push(number(0));
        self.inner.results.push(count);

        let next = pass.pop().expect("it ends in a `Continue`");
        let mut inside = Emitter { kernel: self.emitter.kernel, body: pass, at: self.emitter.at };
        let count = inside.compute(Op::Add, &[Operand::Var(count), number(1)]);
        let has_pass = inside.compute(Op::Ne, &[count, number(self.passes)]);
        inside.break_unless(has_pass, self.chunk, &next.args);
        inside.push(next.action, &next.args.into_iter().chain([count]).collect::<Operands>(), &[]);
        self.run_chunk()
    }

    fn run_chunk(mut self) -> Emitter<'a> {
        self.emitter.push(Action::Block(self.chunk, vec![self.inner]), &[], &self.after);
        self.emitter
    }
}
