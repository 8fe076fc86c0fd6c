//! Tracks which tensors a fault has spoiled, and who is still to hear of it.
//!
//! What is known to be spoiled spreads as launches are queued. New faults are known only later, so launches are also
//! logged. *Settling* waits for every stream, and follows any new faults through the log. That happens when a call
//! finds the alarm set, and when the log is full.

use super::context::{Context, lock};
use super::kernels::Compiled;
use super::log::{Entry, GraphLog, Log, Logged, Moment, overlap, this_thread};
use super::spoiled::{Reason, Spoiled};
use super::streams::{MOST_STREAMS, StreamId, Streams};
use super::watchdog;
use crate::backend::{Backend, Raised, SLOT_BYTES, Slot, Slots, Stream};
use crate::error::{Error, Fault, Location, Result};
use rustc_hash::FxHashMap;
use std::ops::Range;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};
use std::thread::ThreadId;

/// Launches in a full log. Each has its own slot to record a fault in.
const SLOTS: usize = 16_384;
/// Entries in a full log, and room for those of the launch that fills it.
const ENTRIES: usize = 6 * SLOTS;
const SPARE_ENTRIES: usize = 1024;
/// Threads that end without waiting never hear of their faults, so only so many are kept.
const MOST_UNREPORTED: usize = 1024;

pub(super) struct Ledger {
    /// It is shared with the watchdog.
    log: Arc<Mutex<Log>>,
    has_watchdog: bool,
    /// The log's slots, and how much is in it, so that a launch need not lock it to ask.
    slots: Arc<Slots>,
    launches: usize,
    entries: usize,
    /// Whether a slot was filled without the alarm.
    has_stopped_launches: bool,
    replays: Moment,
    pub spoiled: Spoiled,
    /// The spoiled addresses of cudarc buffers that are no longer borrowed. They count until their fault is reported.
    returned: Vec<(Range<u64>, Reason)>,
    /// The first fault of each thread's launches that no call has returned.
    unreported: Vec<(ThreadId, Reason)>,
}

/// Makes the first `count` slots empty. No launch may be using them.
pub(super) fn empty_slots(backend: &dyn Backend, slots: &Slots, count: usize, stream: &Stream) -> Result<()> {
    for signal in &slots.signals[..count] {
        signal.has_faulted.store(0, SeqCst);
        signal.must_stop.store(0, SeqCst);
    }
    backend.empty_slots(slots, count, stream)
}

impl Ledger {
    pub fn new(backend: &dyn Backend, streams: &Streams) -> Result<Self> {
        let address = backend.allocate(SLOTS * SLOT_BYTES, streams.first())?;
        let slots = Arc::new(Slots { address, signals: backend.signals(SLOTS)? });
        empty_slots(backend, &slots, SLOTS, streams.first())?;
        backend.clear_alarm(streams.first())?;
        let entries = Vec::with_capacity(ENTRIES + SPARE_ENTRIES);
        Ok(Self {
            log: Arc::new(Mutex::new(Log { entries, slots: slots.clone(), sound_until: [0; MOST_STREAMS] })),
            has_watchdog: false,
            slots,
            launches: 0,
            entries: 0,
            has_stopped_launches: false,
            replays: 0,
            spoiled: Spoiled::default(),
            returned: Vec::new(),
            unreported: Vec::new(),
        })
    }

    /// Must be called before a kernel with watched loops is queued.
    pub fn start_watchdog(&mut self, context: &Arc<Context>) -> Result<()> {
        if !self.has_watchdog {
            watchdog::start(context, self.log.clone())?;
            self.has_watchdog = true;
        }
        Ok(())
    }

    /// Makes room for what a launch, a replay or a new block will log, and takes in any fault that has shown.
    #[inline]
    pub fn catch_up(&mut self, backend: &dyn Backend, streams: &Streams) -> Result<()> {
        let is_due = self.launches == SLOTS || self.entries >= ENTRIES || backend.alarm();
        if is_due { self.settle(backend, streams) } else { Ok(()) }
    }

    pub fn now(&self) -> Moment {
        self.replays
    }

    /// Logs what `add` pushes, and takes that back unless `queue` succeeds. The watchdog must know of work by the
    /// time that it runs.
    fn logging(
        &mut self,
        add: impl FnOnce(&mut Vec<Entry>),
        queue: impl FnOnce(&Slots) -> Result<()>,
    ) -> Result<()> {
        let entries = {
            let entries = &mut lock(&self.log).entries;
            add(entries);
            entries.len()
        };
        queue(&self.slots).inspect_err(|_| lock(&self.log).entries.truncate(self.entries))?;
        self.entries = entries;
        Ok(())
    }

    /// Logs a launch, which `queue` makes with the given slot. One with spoiled inputs is told so beforehand.
    pub fn launch(
        &mut self,
        add: impl FnOnce(&mut Vec<Entry>),
        has_spoiled_inputs: bool,
        queue: impl FnOnce(Slot) -> Result<()>,
    ) -> Result<()> {
        let index = self.launches;
        self.has_stopped_launches |= has_spoiled_inputs;
        let queued = self.logging(add, |slots| queue(slots.get(index)));
        // A failed launch may leave its slot filled, so the next call has to settle.
        self.launches =
            if queued.is_err() && has_spoiled_inputs { SLOTS } else { index + usize::from(queued.is_ok()) };
        queued
    }

    pub fn replay(
        &mut self,
        graph: &Arc<GraphLog>,
        stream: StreamId,
        queue: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let entry = Entry::Replay(graph.clone(), this_thread(), stream, self.replays);
        self.replays += 1;
        self.logging(|entries| entries.push(entry), |_| queue())
    }

    /// Logs an entry that matters only if a launch before it has faulted.
    fn note(&mut self, entry: Entry) {
        if self.entries > 0 {
            lock(&self.log).entries.push(entry);
            self.entries += 1;
        }
    }

    /// The block is freed, or holds nothing that an earlier launch wrote.
    pub fn clear(&mut self, block: usize) {
        self.spoiled.remove(block);
        self.note(Entry::Clear(block));
    }

    /// A new block stands for a cudarc buffer, which an earlier one may have left spoiled.
    pub fn borrow(&mut self, block: usize, addresses: Range<u64>) {
        if let Some((_, reason)) = self.returned.iter().find(|(returned, _)| overlap(returned, &addresses)) {
            self.spoiled.insert(block, reason.clone());
        }
        self.note(Entry::Borrow(block, addresses));
    }

    pub fn give_back(&mut self, block: usize, addresses: Range<u64>) {
        if let Some(reason) = self.spoiled.remove(block) {
            self.keep_returned(addresses.clone(), reason);
        }
        self.note(Entry::Return(block, addresses));
    }

    fn keep_returned(&mut self, addresses: Range<u64>, reason: Reason) {
        self.returned.retain(|(known, _)| *known != addresses);
        self.returned.push((addresses, reason));
        self.forget_reported();
    }

    fn forget_reported(&mut self) {
        self.returned
            .retain(|(_, reason)| self.unreported.iter().any(|(_, unreported)| unreported == reason));
    }

    /// Has the next wait of `thread` return `reason`, unless an earlier one is due.
    pub fn owe(&mut self, thread: ThreadId, reason: &Reason) {
        if self.unreported.iter().all(|(known, _)| *known != thread) {
            self.unreported.drain(..(self.unreported.len() + 1).saturating_sub(MOST_UNREPORTED));
            self.unreported.push((thread, reason.clone()));
        }
    }

    pub fn settle(&mut self, backend: &dyn Backend, streams: &Streams) -> Result<()> {
        streams.sync_all(backend)?;
        let log = self.log.clone();
        let mut log = lock(&log);
        if backend.alarm() || self.has_stopped_launches {
            let graphs = log.entries.iter().filter_map(|entry| match entry {
                Entry::Replay(graph, ..) => Some((&graph.slots, graph.launches)),
                _ => None,
            });
            let all_slots = graphs.chain([(&*self.slots, self.launches)]);
            let all_slots =
                FxHashMap::from_iter(all_slots.map(|(slots, count)| (slots.address, (slots, count))));
            let mut raised = FxHashMap::default();
            for (address, (slots, count)) in all_slots {
                raised.insert(address, backend.faults(slots, count, streams.first())?);
                empty_slots(backend, slots, count, streams.first())?;
            }
            backend.clear_alarm(streams.first())?;
            self.take_in(&log, &raised);
        }
        log.entries.clear();
        (self.launches, self.entries, self.has_stopped_launches) = (0, 0, false);
        Ok(())
    }

    /// `raised` is what each row of slots held, by its address.
    fn take_in(&mut self, log: &Log, raised: &FxHashMap<u64, Vec<Option<Raised>>>) {
        let mut reasons = Vec::<Reason>::new();
        let spread = log.spread(&mut |launch| {
            let Some(raised) = &raised[&launch.slots.address][launch.index] else { return launch.inherited };
            let was_stopped = matches!(raised, Raised::Stopped);
            // Its outputs were spoiled when it was queued.
            if was_stopped && launch.slots.address == self.slots.address {
                return launch.inherited;
            }
            // A launch on spoiled inputs may well fault too, but the first fault is the one to hear of.
            let fault = launch.inherited.unwrap_or_else(|| {
                reasons.push(Arc::new(launch.error(raised)));
                reasons.len() - 1
            });
            if !was_stopped {
                self.owe(launch.thread, &reasons[fault]);
            }
            Some(fault)
        });
        for (block, fault) in spread.blocks {
            self.spoiled.insert(block, reasons[fault].clone());
        }
        for (addresses, fault) in spread.returned {
            self.keep_returned(addresses, reasons[fault].clone());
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
        let mut log = lock(&self.log);
        // It is read under the lock, so that no replay comes to count as sound after the watchdog has blamed it.
        if backend.alarm() {
            drop(log);
            self.settle(backend, streams)?;
        } else {
            log.sound_until[stream] = moment.max(log.sound_until[stream]);
            drop(log);
        }
        let spoiler = block.and_then(|block| self.spoiled.reason(block)).cloned();
        let is_due = |(thread, reason): &mut (ThreadId, Reason)| {
            *thread == this_thread() && spoiler.as_ref().is_none_or(|spoiler| spoiler == reason)
        };
        let own = self.unreported.extract_if(.., is_due).next().map(|(_, reason)| reason);
        self.forget_reported();
        own.or(spoiler).map_or(Ok(()), |reason| Err(Error::clone(&reason)))
    }
}

impl Logged<'_> {
    fn error(&self, raised: &Raised) -> Error {
        let Compiled { name, checks, .. } = self.kernel;
        let (at, cause) = match raised {
            Raised::Check(check, words) => (checks[*check].at, checks[*check].cause(words)),
            Raised::Found(at, cause) => (*at, cause.clone()),
            Raised::Stopped => {
                return Error::Launch(format!(
                    "kernel `{name}` may have been stopped, as another replay of its graph looped on spoiled inputs"
                ));
            }
        };
        let called_at = self.called_at.map(|caller| Location { file: caller.file(), line: caller.line() });
        Error::Fault(Box::new(Fault { kernel: name, at, called_at, cause }))
    }
}
