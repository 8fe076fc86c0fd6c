//! The launches whose faults are not known yet, with the blocks that they touch, and how a fault spreads along them.

use super::kernels::Compiled;
use super::streams::{MOST_STREAMS, StreamId};
use crate::backend::Slots;
use rustc_hash::FxHashMap;
use std::ops::Range;
use std::panic::Location;
use std::sync::Arc;
use std::thread::ThreadId;

pub(super) struct Log {
    pub entries: Vec<Entry>,
    pub slots: Arc<Slots>,
    /// For each stream, a moment up to which it is known to have run without a fault.
    pub sound_until: [Moment; MOST_STREAMS],
}

/// Blocks go by their `id`. A launch's reads come before it, and its writes after it.
pub(super) enum Entry {
    Read(usize),
    Launch(Arc<Compiled>, ThreadId, Option<&'static Location<'static>>),
    Write(usize),
    /// The block is freed, or holds nothing that an earlier launch wrote.
    Clear(usize),
    /// The block stands for these addresses of a cudarc buffer from here on, or no longer.
    Borrow(usize, Range<u64>),
    Return(usize, Range<u64>),
    Replay(Arc<GraphLog>, ThreadId, StreamId, Moment),
}

/// The log of one replay of a graph. Its launches have slots of their own, which all replays share.
pub(super) struct GraphLog {
    pub entries: Vec<Entry>,
    pub slots: Slots,
    pub launches: usize,
}

/// A count of the replays so far.
pub(super) type Moment = u64;

/// The number of a fault. Earlier ones have lower numbers.
pub(super) type FaultId = usize;

/// A launch that may have faulted.
pub(super) struct Logged<'a> {
    pub kernel: &'a Compiled,
    pub thread: ThreadId,
    pub called_at: Option<&'static Location<'static>>,
    pub slots: &'a Slots,
    pub index: usize,
    /// The first of the faults that have spoiled its inputs.
    pub inherited: Option<FaultId>,
}

/// What the log's faults have spoiled by its end.
#[derive(Default)]
pub(super) struct Spread {
    pub blocks: FxHashMap<usize, FaultId>,
    pub returned: Vec<(Range<u64>, FaultId)>,
}

/// Who has queued a replay, and whether that is known to have run without a fault.
#[derive(Clone, Copy)]
struct Replay {
    thread: ThreadId,
    is_sound: bool,
}

pub(super) fn this_thread() -> ThreadId {
    thread_local!(static ID: ThreadId = std::thread::current().id());
    ID.with(|id| *id)
}

pub(super) fn overlap(a: &Range<u64>, b: &Range<u64>) -> bool {
    a.start < b.end && b.start < a.end
}

impl Log {
    /// Goes through the launches in order. `fault_of` gives the fault that spoils what one writes.
    pub fn spread(&self, fault_of: &mut dyn FnMut(Logged) -> Option<FaultId>) -> Spread {
        let mut spread = Spread::default();
        self.follow(&self.entries, &self.slots, None, &mut spread, fault_of);
        spread
    }

    fn follow(
        &self,
        entries: &[Entry],
        slots: &Slots,
        replay: Option<Replay>,
        spread: &mut Spread,
        fault_of: &mut dyn FnMut(Logged) -> Option<FaultId>,
    ) {
        let mut index = 0;
        let mut of_inputs = None;
        let mut of_outputs = None;
        for entry in entries {
            match entry {
                Entry::Read(block) => {
                    of_inputs = spread.blocks.get(block).copied().into_iter().chain(of_inputs).min()
                }
                &Entry::Launch(ref kernel, recorder, called_at) => {
                    let inherited = of_inputs.take();
                    let thread = replay.map_or(recorder, |replay| replay.thread);
                    of_outputs = match replay {
                        Some(Replay { is_sound: true, .. }) => inherited,
                        _ => fault_of(Logged { kernel, thread, called_at, slots, index, inherited }),
                    };
                    index += 1;
                }
                Entry::Write(block) => spread.blocks.extend(of_outputs.map(|fault| (*block, fault))),
                Entry::Clear(block) => drop(spread.blocks.remove(block)),
                Entry::Borrow(block, addresses) => {
                    let spoiled = spread.returned.iter().find(|(returned, _)| overlap(returned, addresses));
                    spread.blocks.extend(spoiled.map(|&(_, fault)| (*block, fault)));
                }
                Entry::Return(block, addresses) => {
                    let returned = spread.blocks.remove(block).map(|fault| (addresses.clone(), fault));
                    let is_new =
                        returned.as_ref().is_some_and(|returned| !spread.returned.contains(returned));
                    spread.returned.extend(returned.filter(|_| is_new));
                }
                // Replays share their slots, so a fault there counts against all that are not known to be sound.
                &Entry::Replay(ref graph, thread, stream, moment) => {
                    let replay = Replay { thread, is_sound: moment < self.sound_until[stream] };
                    self.follow(&graph.entries, &graph.slots, Some(replay), spread, fault_of);
                }
            }
        }
    }
}
