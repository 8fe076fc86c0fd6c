//! Runs one thread until it ends, faults or must wait.

use super::memory::Bytes;
use super::program::{Code, Instruction, Program};
use super::races::{Known, Order, Shadow, Stamp, Viewpoint};
use super::trouble::Trouble;
use crate::backend::{Grid, Raised};
use crate::error::{Access, Cause, ThreadId};
use crate::ir::{self, Action, Alignment, AtomicOp, MemoryId, Register, ScalarType, Scope, Space};
use rustc_hash::FxHashMap;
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
    pub registers: Vec<u128>,
    pub viewpoint: Viewpoint,
    /// What relaxed reads have seen, for an acquire fence; and what a release fence lets relaxed writes publish.
    unfenced: Known,
    fenced: Known,
    /// Digests of what atomics returned in this pass of a loop, and in the one before.
    seen: [u64; 2],
    troubled_looks: u32,
}

/// Bytes, with what the race detector knows of them.
#[derive(Default)]
pub(super) struct Watched {
    pub bytes: Bytes,
    shadow: Shadow,
    /// What each atomic's last writer released.
    released: FxHashMap<usize, Known>,
}

/// What the threads of a launch share.
pub(super) struct Machine<'a> {
    pub trouble: Trouble<'a>,
    pub program: &'a Program,
    pub grid: &'a Grid,
    /// The allocations in use, each with its address.
    pub allocations: Vec<(u64, Watched)>,
    /// For each global memory, its allocation and its offset in bytes there.
    pub globals: Vec<(usize, usize)>,
    /// The finest unit in which memory is accessed, for each allocation and for shared memory.
    pub grains: Vec<usize>,
    pub shared_grain: usize,
    pub order: Order,
    /// Whether something happened that may end a wait.
    pub progress: bool,
    /// Passes of loops that saw nothing new, and the last such loop.
    pub idle_passes: usize,
    pub idle_loop: usize,
}

impl Watched {
    pub fn new(bytes: Bytes) -> Self {
        Self { bytes, ..Self::default() }
    }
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
fn coordinate(flat: usize, extents: [usize; 3], axis: usize) -> u128 {
    (flat / extents[..axis].iter().product::<usize>() % extents[axis]) as u128
}

/// One scalar access.
#[derive(Clone, Copy)]
struct Request {
    memory: MemoryId,
    offset: u128,
    writes: bool,
    atomic: Option<Scope>,
}

impl Machine<'_> {
    pub fn run(&mut self, thread: &mut Thread, shared: &mut Watched) -> Outcome<()> {
        let (program, mut passes) = (self.program, 0);
        loop {
            let instruction = &program.instructions[thread.next];
            thread.next += 1;
            match instruction.code {
                Code::Compute(op, to, [a, b, c], result) => {
                    let registers = &mut thread.registers;
                    let args = [registers[a as usize], registers[b as usize], registers[c as usize]];
                    registers[result as usize] = ir::evaluate(op, instruction.ty, to, args);
                }
                Code::JumpUnless(_) if thread.arg(instruction, 0) != 0 => {}
                Code::JumpUnless(target) | Code::Jump(target) => thread.next = target,
                Code::Repeat(start, has_atomics) => {
                    let (end, [now, before]) = (std::mem::replace(&mut thread.next, start) - 1, thread.seen);
                    passes += 1;
                    if has_atomics {
                        thread.seen = [0, now];
                        self.progress |= now != before;
                        (self.idle_passes, self.idle_loop) = (self.idle_passes + 1, end);
                    }
                    self.progress |= !instruction.may_spin;
                    if has_atomics || passes == TIME_SLICE {
                        return Ok(());
                    }
                }
                Code::Do(Action::Barrier | Action::Warp(_)) => {
                    (thread.status, thread.next) = (Status::Waiting, thread.next - 1);
                    self.progress |= !instruction.may_spin;
                    return Ok(());
                }
                Code::Do(Action::WatchFaults) if !self.trouble.must_stop(&mut thread.troubled_looks) => {}
                Code::Do(Action::Exit | Action::WatchFaults) => {
                    (thread.status, self.progress) = (Status::Done, true);
                    return Ok(());
                }
                Code::Do(Action::Check(_)) if thread.arg(instruction, 0) != 0 => {}
                Code::Do(ref action) => self.act(action, instruction, thread, shared)?,
            }
        }
    }

    fn act(
        &mut self,
        action: &Action,
        instruction: &Instruction,
        thread: &mut Thread,
        shared: &mut Watched,
    ) -> Outcome<()> {
        let request = |memory, thread: &Thread, index: usize, writes| Request {
            memory,
            offset: thread.arg(instruction, 0) + index as u128,
            writes,
            atomic: None,
        };
        match *action {
            Action::Check(check) => {
                let words = (1..instruction.args.len()).map(|index| thread.arg(instruction, index) as u64);
                return Err(Box::new(Raised::Check(check, words.collect())));
            }
            Action::Read(register) => {
                let Viewpoint { block, thread: position, .. } = thread.viewpoint;
                let value = match register {
                    Register::Thread(axis) => coordinate(position.into(), self.grid.threads, axis),
                    Register::Block(axis) => coordinate(block as usize, self.grid.blocks, axis),
                    Register::GridDim(axis) => self.grid.blocks[axis] as u128,
                    Register::SharedBytes => self.grid.shared_bytes as u128,
                };
                thread.set(instruction, 0, value);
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
                    let value =
                        self.load(request(memory, thread, index, false), instruction, thread, shared)?;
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
                        instruction,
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

    fn address(&self, memory: MemoryId) -> u64 {
        match self.program.memories[memory.0].space {
            Space::Shared { offset, .. } => offset as u64,
            _ => self.allocations[self.globals[memory.0].0].0 + self.globals[memory.0].1 as u64,
        }
    }

    /// Catches a vector of `count` scalars whose check was left out. On a GPU it would destroy the context.
    fn check_aligned(&self, request: Request, count: usize, instruction: &Instruction) -> Outcome<()> {
        let (size, index) = (instruction.ty.size(), request.offset as u64);
        let address = self.address(request.memory).wrapping_add(index.wrapping_mul(size as u64));
        match address.is_multiple_of((count * size) as u64) {
            true => Ok(()),
            false => Err(found(instruction, Cause::Misaligned { index, bytes: count * size })),
        }
    }

    /// The register of an element of a local array.
    fn local(&self, request: Request, len: usize, instruction: &Instruction) -> Outcome<usize> {
        match request.offset < len as u128 {
            true => Ok(self.program.local_starts[request.memory.0] + request.offset as usize),
            false => Err(found(
                instruction,
                Cause::OutOfBounds { index: request.offset as i128, length: len as u64 },
            )),
        }
    }

    fn load(
        &mut self,
        request: Request,
        instruction: &Instruction,
        thread: &Thread,
        shared: &mut Watched,
    ) -> Outcome<u128> {
        let memory = &self.program.memories[request.memory.0];
        let value = match &memory.space {
            Space::Local { len } => Some(thread.registers[self.local(request, *len, instruction)?]),
            Space::Table(values) => self
                .local(request, values.len(), instruction)
                .map(|_| Some(values[request.offset as usize]))?,
            _ => {
                let (watched, at) = self.reach(request, instruction, thread, shared)?;
                watched.bytes.read(at, instruction.ty.size())
            }
        };
        let value = value.unwrap_or_else(|| {
            if !self.trouble.has_faulted() {
                let cause = Cause::Uninitialized {
                    memory: memory.display_name().into(),
                    index: request.offset as u64,
                };
                self.trouble.raise(Raised::Found(instruction.at, cause));
            }
            self.trouble.garbage & instruction.ty.mask()
        });
        Ok(if instruction.ty == ScalarType::Bool { (value != 0).into() } else { value })
    }

    fn store(
        &mut self,
        request: Request,
        value: u128,
        instruction: &Instruction,
        thread: &mut Thread,
        shared: &mut Watched,
    ) -> Outcome<()> {
        if let Space::Local { len } = self.program.memories[request.memory.0].space {
            thread.registers[self.local(request, len, instruction)?] = value;
            return Ok(());
        }
        let (watched, at) = self.reach(request, instruction, thread, shared)?;
        let changed = watched.bytes.write(at, instruction.ty.size(), value);
        self.progress |= changed;
        Ok(())
    }

    /// Checks an access to global or shared memory, and gives the bytes with its position in them.
    fn reach<'m>(
        &'m mut self,
        request: Request,
        instruction: &Instruction,
        thread: &Thread,
        shared: &'m mut Watched,
    ) -> Outcome<(&'m mut Watched, usize)> {
        let (memory, size) = (&self.program.memories[request.memory.0], instruction.ty.size());
        let (watched, start, end, grain) = match memory.space {
            Space::Shared { offset, bytes, .. } => {
                let end = bytes.map_or(shared.bytes.len(), |bytes| offset + bytes);
                (shared, offset, end, self.shared_grain)
            }
            _ => {
                let (allocation, start) = self.globals[request.memory.0];
                let watched = &mut self.allocations[allocation].1;
                let end = watched.bytes.len();
                (watched, start, end, self.grains[allocation])
            }
        };
        if (request.offset + 1) * size as u128 > (end - start) as u128 {
            let length = ((end - start) / size) as u64;
            return Err(found(instruction, Cause::OutOfBounds { index: request.offset as i128, length }));
        }
        let at = start + request.offset as usize * size;
        let Viewpoint { block, thread: position, .. } = thread.viewpoint;
        let stamp = Stamp {
            block,
            thread: position,
            atomic: request.atomic,
            time: self.order.time,
            instruction: thread.next as u32 - 1,
        };
        let shift = grain.trailing_zeros();
        // After a fault, races are its consequences.
        let finds_races = memory.space.is_writable() && !self.trouble.has_faulted();
        for place in (at >> shift..(at + size) >> shift).filter(|_| finds_races) {
            if let Some((other, wrote)) =
                watched.shadow.access(place, stamp, request.writes, &thread.viewpoint, &self.order)
            {
                let access = |stamp: Stamp, writes| Access {
                    thread: ThreadId { block: stamp.block.into(), thread: stamp.thread.into() },
                    writes,
                    at: self.program.instructions[stamp.instruction as usize].at,
                };
                let (memory, index) = (memory.display_name().into(), request.offset as u64);
                return Err(found(
                    instruction,
                    Cause::DataRace {
                        memory,
                        index,
                        this: access(stamp, request.writes),
                        other: access(other, wrote),
                    },
                ));
            }
        }
        Ok((watched, at))
    }

    fn atomic(
        &mut self,
        request: Request,
        op: AtomicOp,
        order: Ordering,
        instruction: &Instruction,
        thread: &mut Thread,
        shared: &mut Watched,
    ) -> Outcome<()> {
        let (reading, operand) =
            (Request { writes: false, ..request }, thread.arg(instruction, instruction.args.len() - 1));
        let (watched, at) = self.reach(reading, instruction, thread, shared)?;
        let mut released = watched.released.get(&at).copied().unwrap_or_default();
        let mut stored = Some(operand);
        if op == AtomicOp::Store {
            released = Known::default();
        } else {
            let before = self.load(reading, instruction, thread, shared)?;
            stored = match op {
                AtomicOp::Load => None,
                AtomicOp::CompareSwap => stored.filter(|_| before == thread.arg(instruction, 1)),
                AtomicOp::Fetch(op) => {
                    Some(ir::evaluate(op, instruction.ty, instruction.ty, [before, operand, 0]))
                }
                _ => stored,
            };
            thread.set(instruction, 0, before);
            thread.seen[0] = (thread.seen[0].rotate_left(5) ^ before as u64 ^ (at as u64) << 32)
                .wrapping_mul(0x9E37_79B9_7F4A_7C15)
                | 1;
            let learner = match order {
                Ordering::Relaxed | Ordering::Release => &mut thread.unfenced,
                _ => &mut thread.viewpoint.known,
            };
            *learner = self.order.join(*learner, self.order.visible(released, thread.viewpoint.block));
        }
        let Some(stored) = stored else { return Ok(()) };
        self.store(request, stored, instruction, thread, shared)?;
        let own = match order {
            Ordering::Relaxed | Ordering::Acquire => thread.fenced,
            _ => self.order.release(thread.viewpoint, request.atomic.unwrap_or(Scope::Block)),
        };
        let (released, places) = (
            self.order.join(released, own),
            &mut self.reach(request, instruction, thread, shared)?.0.released,
        );
        if released != Known::default() || !places.is_empty() {
            places.insert(at, released);
        }
        Ok(())
    }
}
