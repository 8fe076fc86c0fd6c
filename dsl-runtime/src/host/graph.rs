//! Recorded work that is queued again as one.

use super::context::{State, lock};
use super::ledger::empty_slots;
use super::log::{Entry, GraphLog};
use super::pool::Block;
use super::recording::{Recorded, Step, refuse_if_recording};
use super::spoiled::Reason;
use super::{Device, cudarc_interop};
use crate::backend::{Backend, Captured, SLOT_BYTES, Slots, Stream};
use crate::error::{Error, Result};
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::{Arc, Mutex};

/// Launches that are queued again as one, at a fraction of their cost. [`Device::capture`] makes it.
///
/// It keeps the memory of every tensor that it uses. Dropping it waits for the device.
pub struct Graph {
    device: Device,
    steps: Vec<Step>,
    captured: Option<Box<dyn Captured>>,
    uses: Vec<Use>,
    log: Arc<GraphLog>,
    slots: Arc<Block>,
    watches_faults: bool,
    /// Why its results cannot be read before the first replay.
    not_replayed: Reason,
    /// Keeps replays apart.
    turn: Mutex<()>,
}

/// What a graph does with a block.
struct Use {
    block: Arc<Block>,
    writes: bool,
    /// Whether each replay starts it as a new tensor.
    starts_afresh: bool,
    /// Whether it held nothing when the graph was made, and the graph fills it.
    is_result: bool,
}

impl Device {
    /// Records the kernels and primitives that `work` calls on this thread, and runs none of them.
    ///
    /// Each [`Graph::replay`] then runs them on the same memory. What `work` returns comes back beside the graph;
    /// its tensors hold results after a replay. `work` cannot read, wait or copy from the host.
    ///
    /// ```
    /// # extern crate warpwright_runtime as warpwright;
    /// # use warpwright::prelude::*;
    /// #[kernel]
    /// fn double(x: &mut [i32]) {
    ///     x[ABSOLUTE_POS] *= 2;
    /// }
    ///
    /// let device = Device::any()?;
    /// let mut x = device.upload(&[1, 5], [2])?;
    /// let (graph, ()) = device.capture(|| double::launch(&device, Grid::new(1, 2), &mut x))?;
    /// graph.replay()?;
    /// graph.replay()?;
    /// assert_eq!(x.to_vec()?, [4, 20]);
    /// # Ok::<(), warpwright::Error>(())
    /// ```
    pub fn capture<R>(&self, work: impl FnOnce() -> Result<R>) -> Result<(Graph, R)> {
        let device = self.active();
        let (recorded, result) = cudarc_interop::refusing_foreign_work(&device, || self.record(work))?;
        Ok((Graph::new(&device, recorded)?, result))
    }
}

/// Leaves out the allocations that a replay must not repeat: of a tensor that is returned to be filled as an input, and
/// of one that no step uses, whose block is not kept.
fn without_lasting_allocations(backend: &dyn Backend, recorded: Recorded) -> Result<Vec<Step>> {
    let Recorded { mut steps, mut results } = recorded;
    let mut is_read_next = FxHashMap::default();
    let mut kept = Vec::new();
    while let Some(step) = steps.pop() {
        is_read_next.extend(step.blocks().iter().map(|(block, _)| (block.id(), false)));
        match &step {
            Step::Launch(recorded) => {
                let launch = recorded.as_launch();
                is_read_next
                    .extend(launch.inputs(launch.kernel.compiled(backend)?).map(|block| (block.id(), true)));
            }
            Step::Allocate(block) => {
                let is_result = results.remove(block);
                if is_read_next.remove(block).is_none_or(|is_read| is_read && is_result) {
                    continue;
                }
            }
            Step::Zero(..) => {}
        }
        kept.push(step);
    }
    kept.reverse();
    Ok(kept)
}

fn uses(steps: &[Step]) -> Vec<Use> {
    let mut uses = FxHashMap::default();
    let mut allocated = FxHashSet::default();
    for step in steps {
        if let Step::Allocate(block) = step {
            allocated.insert(*block);
        }
        for (block, writes) in step.blocks() {
            let id = block.id();
            let first = Use { block, writes, starts_afresh: allocated.contains(&id), is_result: false };
            let used = uses.entry(id).or_insert(first);
            used.writes |= writes;
            used.is_result = used.writes && !used.block.is_written();
        }
    }
    uses.into_values().collect()
}

impl Graph {
    fn new(device: &Device, recorded: Recorded) -> Result<Self> {
        let backend = &*device.context().backend;
        let steps = without_lasting_allocations(backend, recorded)?;
        let mut entries = Vec::new();
        let mut launches = 0;
        let mut watches_faults = false;
        for step in &steps {
            match step {
                Step::Launch(recorded) => {
                    let launch = recorded.as_launch();
                    let kernel = launch.kernel.compiled(backend)?;
                    let refuse = |reason| {
                        Err(Error::Launch(format!(
                            "kernel `{}` cannot be part of a graph: {reason}",
                            kernel.name
                        )))
                    };
                    if !kernel.prints.is_empty() {
                        return refuse("it prints");
                    }
                    if launch.buffers.iter().any(|buffer| buffer.block().is_borrowed()) {
                        return refuse(
                            "a graph cannot keep a borrowed buffer alive; hand it over with `Device::adopt`",
                        );
                    }
                    launch.log(kernel, &mut entries);
                    watches_faults |= kernel.watches_faults;
                    launches += 1;
                }
                Step::Zero(..) => {}
                Step::Allocate(block) => entries.push(Entry::Clear(*block)),
            }
        }
        let block = device.allocate(launches * SLOT_BYTES)?;
        let slots = Slots { address: block.address, signals: backend.signals(launches)? };
        device.acquire(&block, true)?;
        empty_slots(backend, &slots, launches, device.stream())?;
        let captured = backend.capture(&|stream| queue_steps(backend, &steps, &slots, stream))?;

        let uses = uses(&steps);
        let results =
            Vec::from_iter(uses.iter().filter(|used| used.is_result).map(|used| used.block.clone()));
        let reason =
            "this tensor is the result of a graph that has not been replayed, or is computed from one";
        Ok(Self {
            device: device.clone(),
            steps,
            captured,
            uses,
            log: Arc::new(GraphLog { entries, slots, launches }),
            slots: block,
            watches_faults,
            not_replayed: device.spoil_unwritten(&results, reason),
            turn: Mutex::default(),
        })
    }

    /// Queues the graph's work, on the stream that captured it or that of a [`scope`](Device::scope).
    pub fn replay(&self) -> Result<()> {
        let device = self.device.active();
        let backend = &*device.context().backend;
        refuse_if_recording(&device, "a replay")?;
        let _turn = lock(&self.turn);
        let mut state = device.context().lock();
        let State { ledger, streams, .. } = &mut *state;
        ledger.catch_up(backend, streams)?;
        if self.watches_faults {
            ledger.start_watchdog(device.context())?;
        }
        streams.acquire(backend, &self.slots.usage, device.stream_id(), true)?;
        for Use { block, writes, .. } in &self.uses {
            streams.acquire(backend, &block.usage, device.stream_id(), *writes)?;
        }

        let spoiled = if ledger.spoiled.is_empty() { &[][..] } else { &self.uses };
        let is_replaced = |used: &Use, reason: &Reason| {
            used.starts_afresh || (used.is_result && Arc::ptr_eq(reason, &self.not_replayed))
        };
        let (replaced, lasting): (Vec<_>, Vec<_>) = spoiled
            .iter()
            .filter_map(|used| {
                Some((used.block.id(), is_replaced(used, ledger.spoiled.reason(used.block.id())?)))
            })
            .partition(|(_, is_replaced)| *is_replaced);
        if lasting.is_empty() {
            ledger.replay(&self.log, device.stream_id(), || match &self.captured {
                // SAFETY: `uses` keeps the memory, and `turn` keeps replays apart.
                Some(captured) => unsafe { captured.replay(device.stream()) },
                None => queue_steps(backend, &self.steps, &self.log.slots, device.stream()),
            })?;
        }
        for (block, _) in replaced {
            ledger.spoiled.remove(block);
        }
        drop(state);
        if lasting.is_empty() { Ok(()) } else { self.launch_steps(&device) }
    }

    /// Ordinary launches know what to do about spoiled tensors.
    fn launch_steps(&self, device: &Device) -> Result<()> {
        for step in &self.steps {
            match step {
                Step::Launch(recorded) => recorded.as_launch().queue(device)?,
                Step::Zero(block, bytes) => device.zero(block, *bytes)?,
                Step::Allocate(block) => device.context().lock().ledger.clear(*block),
            }
        }
        Ok(())
    }
}

fn queue_steps(backend: &dyn Backend, steps: &[Step], slots: &Slots, stream: &Stream) -> Result<()> {
    let mut launches = 0;
    for step in steps {
        match step {
            Step::Launch(recorded) => {
                let launch = recorded.as_launch();
                let executable = &launch.kernel.compiled(backend)?.executable;
                // SAFETY: a `Launch` has the values and the grid that its kernel expects.
                unsafe { executable.launch(launch.grid, launch.values, slots.get(launches), stream)? };
                launches += 1;
            }
            Step::Zero(block, bytes) => backend.zero(block.address, *bytes, stream)?,
            Step::Allocate(_) => {}
        }
    }
    Ok(())
}

impl Drop for Graph {
    fn drop(&mut self) {
        // The log refers to this graph's fault slots until it is settled.
        if self.device.context().settle().is_err() {
            std::mem::forget(self.slots.clone());
        }
    }
}

impl std::fmt::Debug for Graph {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Graph({} launches on {})", self.log.launches, self.device)
    }
}
