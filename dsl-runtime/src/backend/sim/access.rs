//! Loads, stores and atomics, with the checks that each goes through.

use super::memory::Bytes;
use super::program::{Instruction, Program, Transfer};
use super::races::{Event, Known, Shadow, Stamp};
use super::thread::{Machine, Outcome, Thread, found};
use crate::backend::Raised;
use crate::error::{Access, Cause, ThreadId};
use crate::ir::{self, AtomicOp, MemoryId, ScalarType, Scope, Space};
use rustc_hash::FxHashMap;
use std::sync::atomic::Ordering;

/// Bytes, with what the race detector knows of them.
#[derive(Default)]
pub(super) struct Watched {
    pub bytes: Bytes,
    shadow: Shadow,
    /// What each atomic's last writer released.
    released: FxHashMap<usize, Known>,
}

impl Watched {
    pub fn new(bytes: Bytes) -> Self {
        Self { bytes, ..Self::default() }
    }
}

/// Where a global or shared memory lies during a launch.
#[derive(Clone, Copy, Default)]
pub(super) struct Window {
    /// `None` is the block's shared memory.
    pub allocation: Option<usize>,
    /// Its start in the allocation and its length, in bytes.
    pub start: usize,
    pub len: usize,
    /// The finest unit in which the allocation is accessed.
    pub grain: usize,
    pub is_writable: bool,
}

/// One scalar access, by the instruction that its thread has just begun.
#[derive(Clone, Copy)]
pub(super) struct Request {
    pub memory: MemoryId,
    pub ty: ScalarType,
    pub offset: usize,
    pub writes: bool,
    pub atomic: Option<Scope>,
}

impl Transfer {
    #[inline]
    pub fn request(self, thread: &Thread, ty: ScalarType, writes: bool) -> Request {
        let offset = thread.registers[self.offset as usize] as usize;
        Request { memory: self.memory, ty, offset, writes, atomic: None }
    }
}

impl Machine<'_> {
    pub fn address(&self, memory: MemoryId) -> u64 {
        let window = &self.windows[memory.0];
        window.allocation.map_or(0, |allocation| self.allocations[allocation].0) + window.start as u64
    }

    /// Catches a vector of `count` scalars whose check was left out. On a GPU it would destroy the context.
    pub fn check_aligned(&self, request: Request, count: usize, instruction: &Instruction) -> Outcome<()> {
        let (size, index) = (instruction.ty.size(), request.offset as u64);
        let address = self.address(request.memory).wrapping_add(index.wrapping_mul(size as u64));
        match address.is_multiple_of((count * size) as u64) {
            true => Ok(()),
            false => Err(found(instruction, Cause::Misaligned { index, bytes: count * size })),
        }
    }

    /// The offset of a request into a memory that holds `len` such scalars.
    #[inline(always)]
    fn index(&self, request: Request, len: usize, thread: &Thread) -> Outcome<usize> {
        match request.offset < len {
            true => Ok(request.offset),
            false => Err(self.out_of_bounds(request.offset, len, thread)),
        }
    }

    /// The register of an element of a local array.
    #[inline]
    fn local(&self, request: Request, len: usize, thread: &Thread) -> Outcome<usize> {
        Ok(self.program.local_starts[request.memory.0] + self.index(request, len, thread)?)
    }

    #[inline(never)]
    pub fn load(&mut self, request: Request, thread: &Thread, shared: &mut Watched) -> Outcome<u128> {
        let bits = match &self.program.memories[request.memory.0].space {
            Space::Local { len, .. } => thread.registers[self.local(request, *len, thread)?],
            Space::Table(values) => values[self.index(request, values.len(), thread)?],
            _ => return self.load_bytes(request, thread, shared),
        };
        Ok(as_value(request.ty, bits))
    }

    #[inline(never)]
    pub fn store(
        &mut self,
        request: Request,
        value: u128,
        thread: &mut Thread,
        shared: &mut Watched,
    ) -> Outcome<()> {
        if let Space::Local { len, .. } = self.program.memories[request.memory.0].space {
            let register = self.local(request, len, thread)?;
            thread.registers[register] = value;
            return Ok(());
        }
        self.store_bytes(request, value, thread, shared)
    }

    /// Loads from global or shared memory.
    #[inline(always)]
    pub fn load_bytes(&mut self, request: Request, thread: &Thread, shared: &mut Watched) -> Outcome<u128> {
        let (watched, at) = self.reach(request, thread, shared)?;
        let bits = match watched.bytes.read(at, request.ty.size()) {
            Some(bits) => bits,
            None => self.read_unwritten(request.memory, request.offset, thread),
        };
        Ok(as_value(request.ty, bits))
    }

    /// Stores to global or shared memory.
    #[inline(always)]
    pub fn store_bytes(
        &mut self,
        request: Request,
        value: u128,
        thread: &Thread,
        shared: &mut Watched,
    ) -> Outcome<()> {
        let (watched, at) = self.reach(request, thread, shared)?;
        let changed = watched.bytes.write(at, request.ty.size(), value);
        self.progress |= changed;
        Ok(())
    }

    /// Checks an access to global or shared memory, and gives the bytes with its position in them.
    #[inline(always)]
    fn reach<'m>(
        &'m mut self,
        request: Request,
        thread: &Thread,
        shared: &'m mut Watched,
    ) -> Outcome<(&'m mut Watched, usize)> {
        let window = &self.windows[request.memory.0];
        let size = request.ty.size();
        let at = window.start + self.index(request, window.len >> size.trailing_zeros(), thread)? * size;
        let watched = match window.allocation {
            Some(allocation) => &mut self.allocations[allocation].1,
            None => shared,
        };
        // After a fault, races are its consequences.
        if window.is_writable && !self.trouble.has_faulted() {
            let event =
                Event { instruction: thread.next as u32 - 1, writes: request.writes, atomic: request.atomic };
            let now = &thread.viewpoint;
            let shift = window.grain.trailing_zeros();
            let other = match window.grain == size {
                true => watched.shadow.access(at >> size.trailing_zeros(), event, now, &self.order),
                false => {
                    watched.shadow.access_all(at >> shift..(at + size) >> shift, event, now, &self.order)
                }
            };
            if let Some(other) = other {
                let this = event.stamp(now, &self.order);
                return Err(race(self.program, request.memory, request.offset, this, other));
            }
        }
        Ok((watched, at))
    }

    #[cold]
    fn out_of_bounds(&self, offset: usize, len: usize, thread: &Thread) -> Box<Raised> {
        let cause = Cause::OutOfBounds { index: offset as i128, length: len as u64 };
        found(&self.program.instructions[thread.next - 1], cause)
    }

    /// Raises the fault, and gives the garbage that the thread runs on with.
    #[cold]
    fn read_unwritten(&mut self, memory: MemoryId, offset: usize, thread: &Thread) -> u128 {
        let instruction = &self.program.instructions[thread.next - 1];
        if !self.trouble.has_faulted() {
            let memory = self.program.memories[memory.0].display_name().into();
            let cause = Cause::Uninitialized { memory, index: offset as u64 };
            self.trouble.raise(Raised::Found(instruction.at, cause));
        }
        self.trouble.garbage & instruction.ty.mask()
    }

    pub fn atomic(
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
        let (watched, at) = self.reach(reading, thread, shared)?;
        let mut released = watched.released.get(&at).copied().unwrap_or_default();
        let mut stored = Some(operand);
        if op == AtomicOp::Store {
            released = Known::default();
        } else {
            let before = self.load(reading, thread, shared)?;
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
        self.store(request, stored, thread, shared)?;
        let own = match order {
            Ordering::Relaxed | Ordering::Acquire => thread.fenced,
            _ => self.order.release(thread.viewpoint, request.atomic.unwrap_or(Scope::Block)),
        };
        let (released, places) =
            (self.order.join(released, own), &mut self.reach(request, thread, shared)?.0.released);
        if released != Known::default() || !places.is_empty() {
            places.insert(at, released);
        }
        Ok(())
    }
}

/// Any byte but zero is `true`.
#[inline]
fn as_value(ty: ScalarType, bits: u128) -> u128 {
    if ty == ScalarType::Bool { (bits != 0).into() } else { bits }
}

#[cold]
fn race(program: &Program, memory: MemoryId, offset: usize, this: Stamp, other: Stamp) -> Box<Raised> {
    let access = |stamp: Stamp| Access {
        thread: ThreadId { block: stamp.block.into(), thread: stamp.thread.into() },
        writes: stamp.writes,
        at: program.instructions[stamp.instruction as usize].at,
    };
    let memory = program.memories[memory.0].display_name().into();
    let cause = Cause::DataRace { memory, index: offset as u64, this: access(this), other: access(other) };
    found(&program.instructions[this.instruction as usize], cause)
}
