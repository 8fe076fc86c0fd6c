//! Runs one thread until it ends, faults or must wait.

use super::access::{Request, Watched, Window};
use super::program::{Code, Condition, Instruction, Program};
use super::races::{Known, Order, Viewpoint};
use super::trouble::Trouble;
use crate::backend::{Grid, Raised};
use crate::error::{Cause, ThreadId};
use crate::ir::{self, Action, Alignment, AtomicOp, Register, ScalarType};
use std::hint::black_box;
use std::sync::atomic::Ordering;

/// Passes of a loop after which the other threads get a turn.
const TIME_SLICE: u32 = 4096;

pub(super) type Outcome<T> = Result<T, Box<Raised>>;

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Status {
    #[default]
    Ready,
    /// At the barrier or warp operation that `next` points to.
    Waiting,
    Done,
}

#[derive(Default)]
pub(super) struct Thread {
    pub status: Status,
    pub next: usize,
    /// Empty until the thread starts.
    pub registers: Box<[u128]>,
    pub viewpoint: Viewpoint,
    /// What relaxed reads have seen, for an acquire fence; and what a release fence lets relaxed writes publish.
    pub unfenced: Known,
    pub fenced: Known,
    /// Digests of what atomics returned in this pass of a loop, and in the one before.
    pub seen: [u64; 2],
    troubled_looks: u32,
}

/// What the threads of a launch share.
pub(super) struct Machine<'a> {
    pub trouble: Trouble<'a>,
    pub program: &'a Program,
    pub grid: &'a Grid,
    /// The allocations in use, each with its address.
    pub allocations: Vec<(u64, Watched)>,
    /// One for each memory. Those of local arrays and tables are empty.
    pub windows: Vec<Window>,
    pub order: Order,
    /// Whether something happened that may end a wait.
    pub progress: bool,
    /// Passes of loops that saw nothing new, and the last such loop.
    pub idle_passes: usize,
    pub idle_loop: usize,
}

impl Thread {
    pub fn new(block: u32, thread: u16) -> Self {
        Self { viewpoint: Viewpoint { block, thread, ..Viewpoint::default() }, ..Self::default() }
    }

    pub fn id(&self) -> ThreadId {
        ThreadId { block: self.viewpoint.block.into(), thread: self.viewpoint.thread.into() }
    }

    #[inline]
    pub fn arg(&self, instruction: &Instruction, index: usize) -> u128 {
        self.registers[instruction.args[index] as usize]
    }

    #[inline]
    pub fn set(&mut self, instruction: &Instruction, index: usize, value: u128) {
        self.registers[instruction.results[index] as usize] = value;
    }
}

pub(super) fn found(instruction: &Instruction, cause: Cause) -> Box<Raised> {
    Box::new(Raised::Found(instruction.at, cause))
}

/// The coordinate along `axis` of the `flat` position within `extents`.
#[inline]
fn coordinate(flat: usize, extents: &[usize; 3], axis: usize) -> usize {
    // Most launches have one axis, and need no division.
    if flat < extents[0] {
        return if axis == 0 { flat } else { 0 };
    }
    flat / extents[..axis].iter().product::<usize>() % extents[axis]
}

/// Runs from `next` for as long as the codes need only registers, and returns where that ends.
#[inline(always)]
fn calculate(codes: &[Code], registers: &mut [u128], mut next: usize) -> usize {
    loop {
        let bits = |register: u32| registers[register as usize] as u64;
        next = match codes[next] {
            Code::Compute { operation, args: [a, b, c], result } => {
                registers[result as usize] = operation.apply(bits(a), bits(b), bits(c)).into();
                next + 1
            }
            Code::Check(Condition(a, b)) | Code::JumpUnless(Condition(a, b), _) if bits(a) < bits(b) => {
                next + 1
            }
            Code::JumpUnless(_, target) => target,
            _ => return next,
        };
    }
}

impl Machine<'_> {
    /// Runs the most common codes, and returns the position of the first other one, which the thread has then begun.
    #[inline(always)]
    fn run_common(&mut self, thread: &mut Thread, shared: &mut Watched) -> Outcome<usize> {
        let codes = &self.program.codes[..];
        loop {
            let here = calculate(codes, &mut thread.registers, thread.next);
            thread.next = here + 1;
            // `black_box` keeps the short matches from merging into one computed jump; see `Operation::apply`.
            black_box(());
            match codes[here] {
                Code::Load(transfer) => {
                    let request = |ty| transfer.request(thread, ty, false);
                    // A constant type lets the compiler drop the cases of other sizes.
                    thread.registers[transfer.value as usize] = match transfer.is_word {
                        true => self.load_bytes(request(ScalarType::U32), thread, shared)?,
                        false => self.load(request(transfer.ty), thread, shared)?,
                    };
                }
                Code::Store(transfer) => {
                    let request = |ty| transfer.request(thread, ty, true);
                    let value = thread.registers[transfer.value as usize];
                    match transfer.is_word {
                        true => self.store_bytes(request(ScalarType::U32), value, thread, shared)?,
                        false => self.store(request(transfer.ty), value, thread, shared)?,
                    }
                }
                _ => return Ok(here),
            }
        }
    }

    #[inline(always)]
    pub fn run(&mut self, thread: &mut Thread, shared: &mut Watched) -> Outcome<()> {
        let program = self.program;
        let mut passes = 0;
        loop {
            let here = self.run_common(thread, shared)?;
            match program.codes[here] {
                Code::Evaluate { op, from, to, args, result } => {
                    let args = args.map(|register| thread.registers[register as usize]);
                    thread.registers[result as usize] = ir::evaluate(op, from, to, args);
                }
                Code::Repeat(start, has_atomics) => {
                    thread.next = start;
                    passes += 1;
                    if has_atomics {
                        let [now, before] = thread.seen;
                        thread.seen = [0, now];
                        self.progress |= now != before;
                        (self.idle_passes, self.idle_loop) = (self.idle_passes + 1, here);
                    }
                    self.progress |= !program.instructions[here].may_spin;
                    if has_atomics || passes == TIME_SLICE {
                        return Ok(());
                    }
                }
                Code::Wait => {
                    (thread.status, thread.next) = (Status::Waiting, here);
                    self.progress |= !program.instructions[here].may_spin;
                    return Ok(());
                }
                Code::WatchFaults if !self.trouble.must_stop(&mut thread.troubled_looks) => {}
                Code::Exit | Code::WatchFaults => {
                    (thread.status, self.progress) = (Status::Done, true);
                    return Ok(());
                }
                Code::Check(_) | Code::Do => self.act(&program.instructions[here], thread, shared)?,
                _ => unreachable!("`run_common` runs these"),
            }
        }
    }

    #[inline]
    pub fn read(&self, register: Register, viewpoint: &Viewpoint) -> usize {
        match register {
            Register::Thread(axis) => coordinate(viewpoint.thread.into(), &self.grid.threads, axis),
            Register::Block(axis) => coordinate(viewpoint.block as usize, &self.grid.blocks, axis),
            _ => self.read_size(register),
        }
    }

    /// It stands apart so that `read` has no computed jump.
    #[inline(never)]
    fn read_size(&self, register: Register) -> usize {
        if let Register::GridDim(axis) = register { self.grid.blocks[axis] } else { self.grid.shared_bytes }
    }

    // Inlined, it would take machine registers from the common codes.
    #[inline(never)]
    fn act(&mut self, instruction: &Instruction, thread: &mut Thread, shared: &mut Watched) -> Outcome<()> {
        let request = |memory, thread: &Thread, index: usize, writes| Request {
            memory,
            ty: instruction.ty,
            offset: thread.arg(instruction, 0) as usize + index,
            writes,
            atomic: None,
        };
        let Some(action) = &instruction.action else { unreachable!("what has a body is flattened") };
        match *action {
            Action::Check(check) => {
                let words = (1..instruction.args.len()).map(|index| thread.arg(instruction, index) as u64);
                return Err(Box::new(Raised::Check(check, words.collect())));
            }
            Action::Address(memory) => thread.set(instruction, 0, self.address(memory).into()),
            Action::Load(memory, alignment) => {
                if alignment == Alignment::Whole && instruction.results.len() > 1 {
                    self.check_aligned(
                        request(memory, thread, 0, false),
                        instruction.results.len(),
                        instruction,
                    )?;
                }
                for index in 0..instruction.results.len() {
                    let value = self.load(request(memory, thread, index, false), thread, shared)?;
                    thread.set(instruction, index, value);
                }
            }
            Action::Store(memory, alignment) => {
                if alignment == Alignment::Whole && instruction.args.len() > 2 {
                    self.check_aligned(
                        request(memory, thread, 0, true),
                        instruction.args.len() - 1,
                        instruction,
                    )?;
                }
                for index in 1..instruction.args.len() {
                    self.store(
                        request(memory, thread, index - 1, true),
                        thread.arg(instruction, index),
                        thread,
                        shared,
                    )?;
                }
            }
            Action::Atomic(memory, op, order, scope) => {
                let request =
                    Request { atomic: Some(scope), ..request(memory, thread, 0, op != AtomicOp::Load) };
                self.atomic(request, op, order, instruction, thread, shared)?;
            }
            Action::Fence(order, scope) => {
                if order != Ordering::Release {
                    thread.viewpoint.known = self.order.join(thread.viewpoint.known, thread.unfenced);
                }
                if order != Ordering::Acquire {
                    thread.fenced = self.order.release(thread.viewpoint, scope);
                }
            }
            _ => unreachable!("flattened, or run by the caller"),
        }
        Ok(())
    }
}
