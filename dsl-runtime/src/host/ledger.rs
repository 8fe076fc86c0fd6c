//! Tracks which tensors a fault has spoiled, and who is still to hear of it.
//!
//! Faults are known only after a sync, so launches are logged with the buffers that they touch. A sync that
//! finds a fault replays the log; any other sync just clears it.

use super::kernels::Compiled;
use crate::backend::{Backend, FAULT_SLOTS, Raised};
use crate::error::{Error, Fault, Result};
use rustc_hash::FxHashMap;
use std::sync::Arc;
use std::thread::ThreadId;

/// A log this long is settled, however few launches it holds.
const MOST_ENTRIES: usize = 16 * FAULT_SLOTS;

/// Buffers go by the address of their allocation.
pub(super) enum Entry {
    /// The entries up to the next launch are this one's: first its reads, then its writes.
    Launch(Arc<Compiled>, ThreadId),
    Read(u64),
    Write(u64),
    /// The launch writes the whole buffer and reads none of it.
    Overwrite(u64),
    /// The host has overwritten, cleared or freed the buffer.
    Clear(u64),
}

#[derive(Default)]
pub(super) struct Ledger {
    log: Vec<Entry>,
    launches: usize,
    spoiled: FxHashMap<u64, Fault>,
    /// The first fault of each thread's launches that no call has returned.
    unreported: Vec<(ThreadId, Fault)>,
}

impl Ledger {
    /// The fault slot for the next launch.
    pub fn next_slot(&mut self, backend: &dyn Backend) -> Result<usize> {
        if self.launches == FAULT_SLOTS || self.log.len() >= MOST_ENTRIES {
            self.settle(backend)?;
        }
        Ok(self.launches)
    }

    pub fn record(&mut self, entry: Entry) {
        match entry {
            Entry::Clear(buffer) if self.launches == 0 => drop(self.spoiled.remove(&buffer)),
            _ => {
                self.launches += usize::from(matches!(entry, Entry::Launch(..)));
                self.log.push(entry);
            }
        }
    }

    /// Waits for the device, and works out what its faults have spoiled.
    fn settle(&mut self, backend: &dyn Backend) -> Result<()> {
        let mut faults = backend.finish()?.into_iter().peekable();
        self.launches = 0;
        if faults.peek().is_none() && self.spoiled.is_empty() {
            self.log.clear();
            return Ok(());
        }
        let (mut slots, mut cause) = (0.., None);
        // A launch on spoiled inputs may well fault too, but the first fault is the one to hear of.
        for entry in self.log.drain(..) {
            match entry {
                Entry::Launch(kernel, thread) => {
                    let slot = slots.next();
                    cause = faults
                        .next_if(|(faulted, _)| Some(*faulted) == slot)
                        .map(|(_, raised)| kernel.fault(raised));
                    if let Some(fault) =
                        cause.as_ref().filter(|_| self.unreported.iter().all(|(known, _)| *known != thread))
                    {
                        self.unreported.push((thread, fault.clone()));
                    }
                }
                Entry::Read(buffer) => cause = self.spoiled.get(&buffer).cloned().or(cause),
                Entry::Write(buffer) | Entry::Overwrite(buffer) if let Some(fault) = &cause => {
                    self.spoiled.insert(buffer, fault.clone());
                }
                Entry::Write(_) => {}
                Entry::Overwrite(buffer) | Entry::Clear(buffer) => drop(self.spoiled.remove(&buffer)),
            }
        }
        Ok(())
    }

    /// Waits for the device. Returns the fault that spoiled `buffer`, or one that this thread has yet to hear of.
    pub fn report(&mut self, backend: &dyn Backend, buffer: Option<u64>) -> Result<()> {
        self.settle(backend)?;
        let spoiler = buffer.and_then(|buffer| self.spoiled.get(&buffer));
        let is_due = |(thread, fault): &mut (ThreadId, Fault)| {
            *thread == std::thread::current().id() && spoiler.is_none_or(|spoiler| spoiler == fault)
        };
        let own = self.unreported.extract_if(.., is_due).next().map(|(_, fault)| fault);
        own.or_else(|| spoiler.cloned()).map_or(Ok(()), |fault| Err(Error::Fault(Box::new(fault))))
    }
}

impl Compiled {
    fn fault(&self, raised: Raised) -> Fault {
        let (at, cause) = match raised {
            Raised::Check(check, words) => (self.checks[check].at, self.checks[check].cause(&words)),
            Raised::Found(at, cause) => (at, cause),
        };
        Fault { kernel: self.name, at, cause }
    }
}
