//! Schedules the blocks, warps and threads of one launch, and carries out what they do together.

use super::access::{Watched, Window};
use super::memory::{Bytes, Heap};
use super::program::{Instruction, Program};
use super::races::{Known, Order, Viewpoint};
use super::thread::{Machine, Outcome, Status, Thread, found};
use super::trouble::Trouble;
use crate::backend::{Grid, Raised};
use crate::error::Cause;
use crate::ir::{Action, Memory, Param, Space, WARP_SIZE, WarpOp};
use fastrand::Rng;

/// Blocks that take turns at first. More join only while these wait, up to what a small card holds.
const RESIDENT: usize = 3;
const MOST_RESIDENT: usize = super::MULTIPROCESSORS * 8;

/// It is a deadlock when loops with atomics make this many passes, in this many rounds, with no change.
const IDLE_PASSES: usize = 200_000;
const IDLE_ROUNDS: usize = 16;

struct Block {
    threads: Vec<Thread>,
    shared: Watched,
}

struct Scheduler<'a> {
    machine: Machine<'a>,
    /// The registers that a thread starts with, and those of threads that have ended.
    registers: Box<[u128]>,
    spare_registers: Vec<Box<[u128]>>,
    /// `None` runs everything in ascending order.
    rng: Option<Rng>,
}

pub(super) fn run<'a>(
    program: &'a Program,
    grid: &'a Grid,
    values: &[u128],
    heap: &mut Heap,
    trouble: Trouble<'a>,
    seed: u64,
) -> Trouble<'a> {
    let mut machine = Machine {
        trouble,
        program,
        grid,
        allocations: Vec::new(),
        windows: shared_windows(program, grid),
        order: Order::new(program.has_atomics),
        progress: false,
        idle_passes: 0,
        idle_loop: 0,
    };
    let mut registers = program.registers.clone().into_boxed_slice();
    let mut grains = Vec::new();
    for &(param, register, ty) in &program.params {
        match param {
            Param::Scalar(_, value) => registers[register] = values[value] & ty.mask(),
            Param::Buffer(memory, value) => {
                // The launch borrows each allocation from the heap, once.
                let (start, bytes) = heap.find(values[value] as u64);
                let index =
                    machine.allocations.iter().position(|(known, _)| *known == start).unwrap_or_else(|| {
                        machine.allocations.push((start, Watched::new(std::mem::take(bytes))));
                        grains.push(program.memories[memory.0].grain);
                        machine.allocations.len() - 1
                    });
                let offset = (values[value] as u64 - start) as usize;
                machine.windows[memory.0] = Window {
                    allocation: Some(index),
                    start: offset,
                    len: machine.allocations[index].1.bytes.len().saturating_sub(offset),
                    grain: grains[index],
                    is_writable: program.memories[memory.0].space.is_writable(),
                };
            }
        }
    }
    let mut scheduler = Scheduler {
        machine,
        registers,
        spare_registers: Vec::new(),
        rng: (seed != 0).then(|| Rng::with_seed(seed)),
    };
    if let Err(raised) = scheduler.run() {
        scheduler.machine.trouble.raise(*raised);
    }
    for (start, watched) in scheduler.machine.allocations {
        *heap.find(start).1 = watched.bytes;
    }
    scheduler.machine.trouble
}

/// A window for each memory, empty unless it is shared.
fn shared_windows(program: &Program, grid: &Grid) -> Vec<Window> {
    let shared = program.memories.iter().filter(|memory| matches!(memory.space, Space::Shared { .. }));
    let grain = shared.map(|memory| memory.grain).min().unwrap_or(1);
    let end = program.fixed_shared_bytes + grid.shared_bytes;
    let window = |memory: &Memory| match memory.space {
        Space::Shared { offset, bytes, .. } => {
            let len = bytes.unwrap_or(end.saturating_sub(offset));
            Window { allocation: None, start: offset, len, grain, is_writable: true }
        }
        _ => Window::default(),
    };
    program.memories.iter().map(window).collect()
}

impl Scheduler<'_> {
    /// `0..len`, in the order that the seed gives.
    fn order(&mut self, len: usize) -> impl Iterator<Item = usize> + use<> {
        let (start, reversed) =
            self.rng.as_mut().map_or((0, false), |rng| (rng.usize(..len.max(1)), rng.bool()));
        (0..len).map(move |step| {
            let position = start + if reversed { len - step } else { step };
            if position < len { position } else { position - len }
        })
    }

    fn run(&mut self) -> Outcome<()> {
        let (grid, program) = (self.machine.grid, self.machine.program);
        let (mut waiting, mut resident, mut room, mut idle_rounds) =
            (self.order(grid.block_count()), Vec::new(), RESIDENT, 0);
        loop {
            resident.extend(waiting.by_ref().take(room - resident.len()).map(|block| {
                Block {
                    threads: (0..grid.threads_per_block())
                        .map(|thread| Thread::new(block as u32, thread as u16))
                        .collect(),
                    shared: Watched::new(Bytes::new(program.fixed_shared_bytes + grid.shared_bytes)),
                }
            }));
            if resident.is_empty() {
                return Ok(());
            }
            for block in self.order(resident.len()) {
                self.step_block(&mut resident[block])?;
            }
            resident.retain(|block| block.threads.iter().any(|thread| thread.status != Status::Done));

            idle_rounds += 1;
            if std::mem::take(&mut self.machine.progress) {
                (idle_rounds, self.machine.idle_passes) = (0, 0);
            } else if room < MOST_RESIDENT {
                room += 1;
            } else if idle_rounds > IDLE_ROUNDS
                && self.machine.idle_passes > IDLE_PASSES
                && !self.machine.trouble.has_faulted()
            {
                return Err(found(&program.instructions[self.machine.idle_loop], Cause::Deadlock));
            }
        }
    }

    /// Runs each warp for a turn, and then the barrier if all have reached one.
    fn step_block(&mut self, Block { threads, shared }: &mut Block) -> Outcome<()> {
        for warp in self.order(threads.len().div_ceil(WARP_SIZE)) {
            let end = threads.len().min((warp + 1) * WARP_SIZE);
            self.step_warp(&mut threads[warp * WARP_SIZE..end], shared)?;
        }
        if let Some(barrier) = self.meeting(threads, "barrier", |action| matches!(action, Action::Barrier))? {
            let time = self.synchronize(threads);
            threads.iter_mut().for_each(|thread| thread.viewpoint.barrier = time);
            self.machine.progress |= !barrier.may_spin;
        }
        Ok(())
    }

    fn step_warp(&mut self, lanes: &mut [Thread], shared: &mut Watched) -> Outcome<()> {
        loop {
            self.step_lanes(lanes, shared)?;
            let Some(instruction) =
                self.meeting(lanes, "warp operation", |action| matches!(action, Action::Warp(_)))?
            else {
                return Ok(());
            };
            self.warp_operation(instruction, lanes)?;
            if instruction.may_spin {
                return Ok(());
            }
        }
    }

    // Most of the time goes here, so it gets the machine's registers to itself.
    #[inline(never)]
    fn step_lanes(&mut self, lanes: &mut [Thread], shared: &mut Watched) -> Outcome<()> {
        for lane in self.order(lanes.len()) {
            self.step_thread(&mut lanes[lane], shared)?;
        }
        Ok(())
    }

    #[inline]
    fn starting_registers(&mut self, viewpoint: &Viewpoint) -> Box<[u128]> {
        let mut registers = self.spare_registers.pop().unwrap_or_else(|| self.registers.clone());
        let mutable = self.machine.program.mutable_registers;
        if mutable > 0 {
            registers[..mutable].copy_from_slice(&self.registers[..mutable]);
        }
        for &(special, register) in &self.machine.program.specials {
            registers[register as usize] = self.machine.read(special, viewpoint) as u128;
        }
        registers
    }

    fn step_thread(&mut self, thread: &mut Thread, shared: &mut Watched) -> Outcome<()> {
        if thread.status != Status::Ready {
            return Ok(());
        }
        if thread.registers.is_empty() {
            thread.registers = self.starting_registers(&thread.viewpoint);
        }
        match self.machine.run(thread, shared) {
            // As on a GPU, a failed check ends its thread only.
            Err(raised) if matches!(*raised, Raised::Check(..)) || self.machine.trouble.has_faulted() => {
                self.machine.trouble.raise(*raised);
                thread.status = Status::Done;
            }
            outcome => outcome?,
        }
        if thread.status == Status::Done {
            self.spare_registers.push(std::mem::take(&mut thread.registers));
        }
        Ok(())
    }
}

impl<'a> Scheduler<'a> {
    /// If all `threads` wait at one instruction of the given kind, lets them go on and returns it.
    /// It is a fault if some do and the others can no longer come. After a fault, those that wait there go on alone.
    fn meeting(
        &self,
        threads: &mut [Thread],
        operation: &'static str,
        is_kind: impl Fn(&Action) -> bool,
    ) -> Outcome<Option<&'a Instruction>> {
        if !self.machine.program.has_meetings {
            return Ok(None);
        }
        let instructions = &self.machine.program.instructions;
        let waits_here = |thread: &&Thread| {
            thread.status == Status::Waiting
                && instructions[thread.next].action.as_ref().is_some_and(&is_kind)
        };
        let Some(place) = threads.iter().find(waits_here).map(|thread| thread.next) else { return Ok(None) };
        if threads.iter().any(|thread| thread.status == Status::Ready) {
            return Ok(None);
        }
        let is_absent = |thread: &Thread| thread.status == Status::Done || thread.next != place;
        if let Some(absent) = threads.iter().find(|thread| is_absent(thread))
            && !self.machine.trouble.has_faulted()
        {
            let elsewhere = (absent.status == Status::Waiting).then(|| instructions[absent.next].at);
            return Err(found(
                &instructions[place],
                Cause::Divergence { operation, thread: absent.id(), elsewhere },
            ));
        }
        for thread in threads.iter_mut().filter(|thread| !is_absent(thread)) {
            (thread.status, thread.next) = (Status::Ready, place + 1);
        }
        Ok(Some(&instructions[place]))
    }

    /// Lets `threads` share what each has acquired, and returns the time.
    fn synchronize(&mut self, threads: &mut [Thread]) -> u32 {
        let (mut all, mut last) = (Known::default(), Known::default());
        for known in threads.iter().map(|thread| thread.viewpoint.known) {
            if known != std::mem::replace(&mut last, known) {
                all = self.machine.order.join(all, known);
            }
        }
        threads.iter_mut().for_each(|thread| thread.viewpoint.known = all);
        self.machine.order.tick()
    }

    fn warp_operation(&mut self, instruction: &Instruction, lanes: &mut [Thread]) -> Outcome<()> {
        let Some(Action::Warp(op)) = instruction.action else {
            unreachable!("the lanes met at a warp operation")
        };
        if op == WarpOp::Sync {
            let time = self.synchronize(lanes);
            lanes.iter_mut().for_each(|lane| lane.viewpoint.warp_sync = time);
            return Ok(());
        }
        // Only after a fault are there lanes that the meeting has not let go on.
        let takes_part = |lane: &Thread| lane.status == Status::Ready;
        let is_vote = matches!(op, WarpOp::Ballot);
        let garbage = if is_vote { 0 } else { self.machine.trouble.garbage & instruction.ty.mask() };
        let value = |lane: &Thread| if takes_part(lane) { lane.arg(instruction, 0) } else { garbage };
        let values: smallvec::SmallVec<[u128; WARP_SIZE]> = lanes.iter().map(value).collect();
        let lanes_with =
            |wanted| values.iter().rev().fold(0, |mask, value| mask << 1 | u128::from(*value == wanted));
        for (own, lane) in lanes.iter_mut().enumerate().filter(|(_, lane)| takes_part(lane)) {
            let operand = lane.arg(instruction, instruction.args.len() - 1) as usize;
            let source = match op {
                WarpOp::Ballot | WarpOp::MatchAny => {
                    lane.set(instruction, 0, lanes_with(if is_vote { 1 } else { values[own] }));
                    continue;
                }
                WarpOp::ShuffleUp => own.checked_sub(operand).unwrap_or(own),
                WarpOp::ShuffleDown => {
                    Some(own + operand).filter(|&source| source < WARP_SIZE).unwrap_or(own)
                }
                WarpOp::ShuffleXor => own ^ operand,
                _ => operand,
            };
            // The last warp of a block may be short.
            let absent = || {
                found(instruction, Cause::OutOfBounds { index: source as i128, length: values.len() as u64 })
            };
            lane.set(instruction, 0, *values.get(source).ok_or_else(absent)?);
        }
        Ok(())
    }
}
