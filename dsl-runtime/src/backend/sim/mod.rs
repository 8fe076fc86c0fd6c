//! Runs IR on the CPU, and reports what a GPU would get wrong in silence.
//!
//! [`program`] flattens a kernel and takes its arithmetic from [`compute`]. [`thread`] runs one thread until it must
//! wait, and [`launch`] schedules threads, warps and blocks. Every [`access`] goes to [`memory`], which [`races`]
//! watches. After a fault, the other threads run on as a GPU's do, until [`trouble`] stops their loops.

mod access;
mod compute;
mod launch;
mod memory;
mod program;
mod races;
mod thread;
mod trouble;

use super::{
    Backend, Captured, Executable, Grid, Properties, Raised, Resources, Signal, Signals, Slot, Slots, Stream,
};
use crate::error::{Error, Result};
use crate::ir::{Kernel, Target};
use memory::Heap;
use std::collections::BTreeMap;
use std::ops::Deref;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use trouble::Trouble;

/// A small card, so that tests reach the plans for large inputs.
const MULTIPROCESSORS: usize = 4;
const MEMORY_BYTES: usize = 16 << 30;

pub(crate) struct Simulator {
    properties: Properties,
    shared: Arc<Shared>,
}

struct Shared {
    seed: u64,
    state: Mutex<State>,
    /// It is not in `state`, which a launch holds for as long as it runs.
    alarm: AtomicBool,
}

#[derive(Default)]
struct State {
    heap: Heap,
    /// By the address of their slot.
    faults: BTreeMap<u64, Raised>,
    /// Whether a loop has been stopped since the alarm was cleared.
    has_hung: bool,
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Simulator {
    pub fn new(seed: u64, shared_bytes_per_block: usize) -> Self {
        let properties = Properties {
            name: "simulator".into(),
            sm: None,
            multiprocessors: MULTIPROCESSORS,
            threads_per_multiprocessor: 2048,
            shared_bytes_per_block,
            l2_bytes: 1 << 20,
            memory_bytes: MEMORY_BYTES,
        };
        Self { properties, shared: Arc::new(Shared { seed, state: Mutex::default(), alarm: false.into() }) }
    }
}

impl Backend for Simulator {
    fn properties(&self) -> &Properties {
        &self.properties
    }

    fn new_stream(&self) -> Result<Stream> {
        Ok(Stream::default())
    }

    fn order(&self, _: &Stream, _: &Stream) -> Result<()> {
        Ok(())
    }

    fn sync(&self, _: &Stream) -> Result<()> {
        Ok(())
    }

    fn time(&self, _: &Stream, work: &mut dyn FnMut()) -> Result<Duration> {
        let start = Instant::now();
        work();
        Ok(start.elapsed())
    }

    fn allocate(&self, bytes: usize, _: &Stream) -> Result<u64> {
        let heap = &mut self.shared.lock().heap;
        let free = MEMORY_BYTES - heap.bytes_in_use();
        (bytes <= free).then(|| heap.allocate(bytes)).ok_or(Error::OutOfMemory {
            requested: bytes,
            free,
            total: MEMORY_BYTES,
        })
    }

    fn free(&self, address: u64, _: &Stream) -> Result<()> {
        self.shared.lock().heap.free(address);
        Ok(())
    }

    fn trim(&self) -> Result<()> {
        Ok(())
    }

    fn reserved_bytes(&self) -> Result<usize> {
        Ok(self.shared.lock().heap.bytes_in_use())
    }

    unsafe fn pin(&self, _: *mut u8, _: usize) -> Result<()> {
        Ok(())
    }

    unsafe fn unpin(&self, _: *mut u8) {}

    fn zero(&self, address: u64, bytes: usize, _: &Stream) -> Result<()> {
        self.shared.lock().heap.overwrite(address, bytes).fill(0);
        Ok(())
    }

    unsafe fn write(&self, address: u64, from: *const u8, bytes: usize, _: &Stream) -> Result<()> {
        // SAFETY: the caller vouches for `from`. Its padding bytes are copied, and never read as scalars.
        unsafe {
            from.copy_to_nonoverlapping(self.shared.lock().heap.overwrite(address, bytes).as_mut_ptr(), bytes)
        };
        Ok(())
    }

    unsafe fn read(&self, address: u64, to: *mut u8, bytes: usize, _: &Stream) -> Result<()> {
        // SAFETY: the caller vouches for `to`.
        unsafe {
            to.copy_from_nonoverlapping(self.shared.lock().heap.contents(address, bytes).as_ptr(), bytes)
        };
        Ok(())
    }

    fn target(&self) -> Target {
        Target::Simulator
    }

    fn compile(&self, kernel: &Kernel) -> Result<Box<dyn Executable>> {
        Ok(Box::new(Simulated { program: program::Program::new(kernel), shared: self.shared.clone() }))
    }

    fn capture(&self, _: &dyn Fn(&Stream) -> Result<()>) -> Result<Option<Box<dyn Captured>>> {
        Ok(None)
    }

    fn signals(&self, count: usize) -> Result<Box<dyn Signals>> {
        Ok(Box::new(HostSignals(std::iter::repeat_with(Signal::default).take(count).collect())))
    }

    fn empty_slots(&self, slots: &Slots, count: usize, _: &Stream) -> Result<()> {
        let addresses = slots.address..slots.address + (count * super::SLOT_BYTES) as u64;
        self.shared.lock().faults.retain(|slot, _| !addresses.contains(slot));
        Ok(())
    }

    fn stop_in_advance(&self, slot: Slot, _: &Stream) -> Result<()> {
        self.shared.lock().faults.insert(slot.address, Raised::Stopped);
        Ok(())
    }

    fn alarm(&self) -> bool {
        self.shared.alarm.load(SeqCst)
    }

    fn clear_alarm(&self, _: &Stream) -> Result<()> {
        self.shared.lock().has_hung = false;
        self.shared.alarm.store(false, SeqCst);
        Ok(())
    }

    fn faults(&self, slots: &Slots, count: usize, _: &Stream) -> Result<Vec<Option<Raised>>> {
        let state = self.shared.lock();
        Ok((0..count).map(|index| state.faults.get(&slots.get(index).address).cloned()).collect())
    }
}

struct HostSignals(Vec<Signal>);

impl Deref for HostSignals {
    type Target = [Signal];

    fn deref(&self) -> &[Signal] {
        &self.0
    }
}

impl Signals for HostSignals {
    fn address(&self) -> u64 {
        self.0.as_ptr().addr() as u64
    }
}

struct Simulated {
    program: program::Program,
    shared: Arc<Shared>,
}

impl Executable for Simulated {
    unsafe fn launch(&self, grid: &Grid, values: &[u128], slot: Slot, _: &Stream) -> Result<()> {
        let State { heap, faults, has_hung } = &mut *self.shared.lock();
        let earlier = faults.remove(&slot.address);
        let was_empty = earlier.is_none();
        let trouble = Trouble::new(earlier, slot.signal, *has_hung, self.shared.seed);
        let trouble = launch::run(&self.program, grid, values, heap, trouble, self.shared.seed);
        *has_hung = trouble.has_hung;
        let is_new = was_empty && trouble.raised.is_some();
        if is_new {
            slot.signal.has_faulted.store(1, SeqCst);
        }
        self.shared.alarm.fetch_or(is_new || *has_hung, SeqCst);
        faults.extend(trouble.raised.map(|raised| (slot.address, raised)));
        Ok(())
    }

    fn resources(&self) -> Result<Option<Resources>> {
        Ok(None)
    }
}
