//! Tracks which tensors a fault has spoiled, and who is still to hear of it.
//!
//! Faults are known only after a wait, so launches are logged with the blocks that they touch. *Settling* waits
//! for every stream, and replays the log if anything has faulted. That happens when a wait finds the alarm set,
//! and when the log is full.

use super::kernels::Compiled;
use super::streams::{MOST_STREAMS, StreamId, Streams};
use crate::backend::{Backend, Raised, SLOT_BYTES};
use crate::error::{Error, Fault, Result};
use rustc_hash::FxHashMap;
use std::sync::Arc;
use std::thread::ThreadId;

/// Launches in a full log. Each has its own slot to record a fault in.
const SLOTS: usize = 16_384;
/// Entries in a full log, and room for those of the launch that fills it.
const ENTRIES: usize = 6 * SLOTS;
const SPARE_ENTRIES: usize = 1024;
/// Threads that end without waiting never hear of their faults, so only so many are kept.
const MOST_UNREPORTED: usize = 1024;

/// Blocks go by their `id`.
pub(super) enum Entry {
    /// The entries up to the next launch are this one's: first its reads, then its writes.
    Launch(Arc<Compiled>, ThreadId),
    Read(usize),
    Write(usize),
    /// The launch writes the whole block and reads none of it.
    Overwrite(usize),
    /// The host has overwritten, cleared or freed the block.
    Clear(usize),
    Replay(Arc<GraphLog>, ThreadId, StreamId, Moment),
}

/// The log of one replay of a graph, whose launches have slots of their own.
pub(super) struct GraphLog {
    pub entries: Vec<Entry>,
    pub slots: u64,
    pub launches: usize,
}

/// A count of the replays so far.
pub(super) type Moment = u64;

pub(super) struct Ledger {
    log: Vec<Entry>,
    slots: u64,
    launches: usize,
    replays: Moment,
    /// For each stream, a moment up to which it is known to have run without a fault.
    sound_until: [Moment; MOST_STREAMS],
    spoiled: FxHashMap<usize, Fault>,
    /// The first fault of each thread's launches that no call has returned.
    unreported: Vec<(ThreadId, Fault)>,
}

pub(super) fn this_thread() -> ThreadId {
    thread_local!(static ID: ThreadId = std::thread::current().id());
    ID.with(|id| *id)
}

impl Ledger {
    pub fn new(backend: &dyn Backend, streams: &Streams) -> Result<Self> {
        let slots = backend.allocate(SLOTS * SLOT_BYTES, streams.first())?;
        backend.empty_slots(slots, SLOTS, streams.first())?;
        Ok(Self {
            log: Vec::with_capacity(ENTRIES + SPARE_ENTRIES),
            slots,
            launches: 0,
            replays: 0,
            sound_until: [0; MOST_STREAMS],
            spoiled: FxHashMap::default(),
            unreported: Vec::new(),
        })
    }

    /// Makes room for what a launch, a replay or a new block will log, and gives the next launch's fault slot.
    pub fn next_slot(&mut self, backend: &dyn Backend, streams: &Streams) -> Result<u64> {
        if self.launches == SLOTS || self.log.len() >= ENTRIES {
            self.settle(backend, streams)?;
        }
        Ok(self.slots + (self.launches * SLOT_BYTES) as u64)
    }

    pub fn now(&self) -> Moment {
        self.replays
    }

    pub fn record(&mut self, entry: Entry) {
        match entry {
            Entry::Clear(block) if self.log.is_empty() => return drop(self.spoiled.remove(&block)),
            Entry::Launch(..) => self.launches += 1,
            Entry::Replay(..) => self.replays += 1,
            _ => {}
        }
        self.log.push(entry);
    }

    pub fn settle(&mut self, backend: &dyn Backend, streams: &Streams) -> Result<()> {
        streams.sync_all(backend)?;
        let alarm = backend.alarm();
        if alarm || !self.spoiled.is_empty() {
            let mut found = FxHashMap::default();
            let graphs = self.log.iter().filter_map(|entry| {
                if let Entry::Replay(graph, ..) = entry { Some((graph.slots, graph.launches)) } else { None }
            });
            for (slots, count) in graphs.chain([(self.slots, self.launches)]) {
                if alarm && !found.contains_key(&slots) {
                    found.insert(slots, backend.faults(slots, count, streams.first())?);
                    backend.empty_slots(slots, count, streams.first())?;
                }
            }
            backend.clear_alarm();
            let log = std::mem::take(&mut self.log);
            self.replay(&log, found.get(&self.slots).map_or(&[], Vec::as_slice), None, &found);
            self.log = log;
        }
        self.log.clear();
        self.launches = 0;
        Ok(())
    }

    /// `faults` are those of `entries`, by launch. `caller` stands in for the threads that recorded a graph.
    fn replay(
        &mut self,
        entries: &[Entry],
        faults: &[(usize, Raised)],
        caller: Option<ThreadId>,
        all: &FxHashMap<u64, Vec<(usize, Raised)>>,
    ) {
        let (mut faults, mut slots, mut cause) = (faults.iter().peekable(), 0.., None);
        for entry in entries {
            match entry {
                Entry::Launch(kernel, thread) => {
                    let (slot, thread) = (slots.next(), caller.unwrap_or(*thread));
                    cause = faults
                        .next_if(|(faulted, _)| Some(*faulted) == slot)
                        .map(|(_, raised)| kernel.fault(raised));
                    if let Some(fault) =
                        cause.as_ref().filter(|_| self.unreported.iter().all(|(known, _)| *known != thread))
                    {
                        self.unreported.drain(..(self.unreported.len() + 1).saturating_sub(MOST_UNREPORTED));
                        self.unreported.push((thread, fault.clone()));
                    }
                }
                // A launch on spoiled inputs may well fault too, but the first fault is the one to hear of.
                Entry::Read(block) => cause = self.spoiled.get(block).cloned().or(cause),
                Entry::Write(block) | Entry::Overwrite(block) if let Some(fault) = &cause => {
                    self.spoiled.insert(*block, fault.clone());
                }
                Entry::Write(_) => {}
                Entry::Overwrite(block) | Entry::Clear(block) => drop(self.spoiled.remove(block)),
                // Replays share their slots, so a fault there counts against all that are not known to be sound.
                Entry::Replay(graph, thread, stream, moment) => {
                    let faults = all.get(&graph.slots).filter(|_| *moment >= self.sound_until[*stream]);
                    self.replay(&graph.entries, faults.map_or(&[], Vec::as_slice), Some(*thread), all);
                }
            }
        }
    }

    /// After a wait for what a stream had been given up to a moment: the fault that has spoiled `block`, or one
    /// that this thread has yet to hear of.
    pub fn report(
        &mut self,
        backend: &dyn Backend,
        streams: &Streams,
        (stream, moment): (StreamId, Moment),
        block: Option<usize>,
    ) -> Result<()> {
        let alarm = backend.alarm();
        if !alarm {
            self.sound_until[stream] = self.sound_until[stream].max(moment);
        }
        if alarm || (block.is_some() && !self.spoiled.is_empty() && !self.log.is_empty()) {
            self.settle(backend, streams)?;
        }
        let spoiler = block.and_then(|block| self.spoiled.get(&block));
        let is_due = |(thread, fault): &mut (ThreadId, Fault)| {
            *thread == this_thread() && spoiler.is_none_or(|spoiler| spoiler == fault)
        };
        let own = self.unreported.extract_if(.., is_due).next().map(|(_, fault)| fault);
        own.or_else(|| spoiler.cloned()).map_or(Ok(()), |fault| Err(Error::Fault(Box::new(fault))))
    }
}

impl Compiled {
    fn fault(&self, raised: &Raised) -> Fault {
        let (at, cause) = match raised {
            Raised::Check(check, words) => (self.checks[*check].at, self.checks[*check].cause(words)),
            Raised::Found(at, cause) => (*at, cause.clone()),
        };
        Fault { kernel: self.name, at, cause }
    }
}
