//! Work that is recorded instead of run: to replay it as a graph, or just to compile it.

use super::Device;
use super::context::State;
use super::kernels::Specialised;
use super::ledger::{Entry, GraphLog, this_thread};
use super::pool::Block;
use crate::backend::{Captured, Grid, SLOT_BYTES, Stream};
use crate::describe::{Binder, BufferArgument};
use crate::error::{Error, Result};
use rustc_hash::FxHashMap;
use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

/// Launches that are queued again as one, at a fraction of their cost. [`Device::capture`] makes it.
///
/// It keeps the memory of every tensor that it uses. Dropping it waits for the device.
pub struct Graph {
    device: Device,
    steps: Vec<Step>,
    captured: Option<Box<dyn Captured>>,
    /// Each block, and whether the graph writes to it.
    blocks: Vec<(Arc<Block>, bool)>,
    log: Arc<GraphLog>,
}

enum Step {
    Launch {
        kernel: Arc<Specialised>,
        grid: Grid,
        values: Vec<u128>,
        buffers: Vec<BufferArgument>,
    },
    Zero(Arc<Block>, usize),
    /// A block that one tensor of the graph has dropped goes to the next.
    Reuse(usize),
}

struct Recording {
    device: Device,
    steps: Vec<Step>,
    /// The blocks that were allocated while recording, and of those, the dropped ones by size.
    own: FxHashMap<usize, Arc<Block>>,
    dropped: FxHashMap<usize, Vec<Arc<Block>>>,
}

thread_local! {
    static RECORDING: RefCell<Option<Recording>> = const { RefCell::new(None) };
}

pub(super) fn is_recording(device: &Device) -> bool {
    RECORDING.try_with(|recording| {
        recording.borrow().as_ref().is_some_and(|recording| recording.device == *device)
    }) == Ok(true)
}

pub(super) fn refuse_if_recording(device: &Device, what: &str) -> Result<()> {
    match is_recording(device) {
        true => Err(Error::Launch(format!(
            "{what} cannot be part of a graph or of `precompile`; do it before or after"
        ))),
        false => Ok(()),
    }
}

fn with_recording<R>(change: impl FnOnce(&mut Recording) -> R) -> R {
    RECORDING.with_borrow_mut(|recording| change(recording.as_mut().expect("the caller has checked")))
}

pub(super) fn record_launch(kernel: Arc<Specialised>, grid: Grid, binder: &Binder) {
    let (values, buffers) = (binder.values.clone(), binder.buffers.clone());
    with_recording(|recording| recording.steps.push(Step::Launch { kernel, grid, values, buffers }));
}

pub(super) fn record_zeroing(block: &Arc<Block>, bytes: usize) {
    with_recording(|recording| recording.steps.push(Step::Zero(block.clone(), bytes)));
}

pub(super) fn allocate(device: &Device, bytes: usize) -> Result<Arc<Block>> {
    with_recording(|recording| {
        if let Some(block) = recording.dropped.get_mut(&device.block_size(bytes)).and_then(Vec::pop) {
            recording.steps.push(Step::Reuse(block.id()));
            return Ok(block);
        }
        let block = device.allocate(bytes)?;
        recording.own.insert(block.id(), block.clone());
        Ok(block)
    })
}

pub(super) fn recycle(block: Arc<Block>) {
    with_recording(|recording| {
        if recording.own.contains_key(&block.id()) {
            recording.dropped.entry(block.bytes).or_default().push(block);
        }
    });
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
        let (steps, result) = self.record(work)?;
        Ok((Graph::new(&self.active(), steps)?, result))
    }

    /// Compiles the kernels and primitives that `work` calls on this thread, on all cores, and runs none of them.
    /// As in [`capture`](Self::capture), `work` cannot read, wait or copy from the host.
    pub fn precompile(&self, work: impl FnOnce() -> Result<()>) -> Result<()> {
        self.record(work).map(drop)
    }

    /// Records `work`, and compiles its kernels.
    fn record<R>(&self, work: impl FnOnce() -> Result<R>) -> Result<(Vec<Step>, R)> {
        struct Stop;
        impl Drop for Stop {
            fn drop(&mut self) {
                RECORDING.take();
            }
        }
        if RECORDING.with_borrow(Option::is_some) {
            return Err(Error::Launch("this thread is recording already".into()));
        }
        RECORDING.set(Some(Recording {
            device: self.clone(),
            steps: Vec::new(),
            own: FxHashMap::default(),
            dropped: FxHashMap::default(),
        }));
        let stop = Stop;
        let (result, steps) = (work()?, with_recording(|recording| std::mem::take(&mut recording.steps)));
        drop(stop);

        let mut pending = Vec::from_iter(steps.iter().filter_map(|step| match step {
            Step::Launch { kernel, .. } if !kernel.is_compiled() => Some(kernel),
            _ => None,
        }));
        pending.sort_unstable_by_key(|kernel| Arc::as_ptr(kernel));
        pending.dedup_by_key(|kernel| Arc::as_ptr(kernel));
        let (next, backend) = (AtomicUsize::new(0), &*self.context().backend);
        let compile = || {
            // Errors come again below, in the order of the calls.
            while let Some(kernel) = pending.get(next.fetch_add(1, Ordering::Relaxed)) {
                let _ = kernel.compiled(backend);
            }
        };
        let workers = std::thread::available_parallelism().map_or(1, usize::from).min(pending.len());
        std::thread::scope(|scope| {
            (0..workers).for_each(|_| drop(std::thread::Builder::new().spawn_scoped(scope, compile)))
        });
        for step in &steps {
            if let Step::Launch { kernel, grid, .. } = step {
                kernel.ready_for(backend, grid)?;
            }
        }
        Ok((steps, result))
    }
}

impl Graph {
    fn new(device: &Device, steps: Vec<Step>) -> Result<Self> {
        let backend = &*device.context().backend;
        let (mut entries, mut blocks, mut launches) = (Vec::new(), FxHashMap::default(), 0);
        let mut uses =
            |block: Arc<Block>, writes: bool| blocks.entry(block.id()).or_insert((block, false)).1 |= writes;
        for step in &steps {
            match step {
                Step::Launch { kernel, buffers, .. } => {
                    let kernel = kernel.compiled(backend)?;
                    let refuse = |reason| {
                        Err(Error::Launch(format!(
                            "kernel `{}` cannot be part of a graph: {reason}",
                            kernel.name
                        )))
                    };
                    if !kernel.prints.is_empty() {
                        return refuse("it prints");
                    }
                    if buffers.iter().any(|buffer| {
                        buffer.block().foreign.as_ref().is_some_and(|foreign| foreign.owner.is_none())
                    }) {
                        return refuse(
                            "a graph cannot keep a borrowed buffer alive; hand it over with `Device::adopt`",
                        );
                    }
                    kernel.log(buffers, |entry| entries.push(entry));
                    buffers.iter().for_each(|buffer| {
                        uses(
                            buffer.block.clone().downcast().expect("only tensors bind buffers"),
                            buffer.writable,
                        )
                    });
                    launches += 1;
                }
                Step::Zero(block, _) => {
                    entries.push(Entry::Clear(block.id()));
                    uses(block.clone(), true);
                }
                Step::Reuse(block) => entries.push(Entry::Clear(*block)),
            }
        }
        // A block that no step uses is not kept, and its id may come to mean another.
        let slots = device.allocate(launches * SLOT_BYTES)?;
        uses(slots.clone(), true);
        entries.retain(|entry| !matches!(entry, Entry::Clear(block) if !blocks.contains_key(block)));
        device.acquire(&slots, true)?;
        backend.empty_slots(slots.address, launches, device.stream())?;

        let log = Arc::new(GraphLog { entries, slots: slots.address, launches });
        let mut graph = Self {
            device: device.clone(),
            steps,
            captured: None,
            blocks: blocks.into_values().collect(),
            log,
        };
        graph.captured = backend.capture(&|stream| graph.queue_steps(stream))?;
        Ok(graph)
    }

    fn queue_steps(&self, stream: &Stream) -> Result<()> {
        let (backend, mut slots) = (&*self.device.context().backend, (self.log.slots..).step_by(SLOT_BYTES));
        self.steps.iter().try_for_each(|step| match step {
            // SAFETY: each kernel was found by the signature of its values, and by its grid's block.
            Step::Launch { kernel, grid, values, .. } => unsafe {
                kernel.compiled(backend)?.executable.launch(
                    grid,
                    values,
                    slots.next().expect("the range has no end"),
                    stream,
                )
            },
            Step::Zero(block, bytes) => backend.zero(block.address, *bytes, stream),
            Step::Reuse(_) => Ok(()),
        })
    }

    /// Queues the graph's work, on the stream that captured it or that of a [`scope`](Device::scope).
    pub fn replay(&self) -> Result<()> {
        let (device, backend) = (self.device.active(), &*self.device.context().backend);
        refuse_if_recording(&device, "a replay")?;
        let State { ledger, streams, .. } = &mut *device.context().lock();
        ledger.next_slot(backend, streams)?;
        for (block, writes) in &self.blocks {
            streams.acquire(backend, &block.usage, device.stream_id(), *writes)?;
        }
        match &self.captured {
            // SAFETY: `blocks` keeps the memory, and the lock keeps replays apart.
            Some(captured) => unsafe { captured.replay(device.stream())? },
            None => self.queue_steps(device.stream())?,
        }
        ledger.record(Entry::Replay(self.log.clone(), this_thread(), device.stream_id(), ledger.now()));
        Ok(())
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        // The log refers to this graph's fault slots. If the context is lost, nothing will read it.
        let _ = self.device.context().settle();
    }
}

impl std::fmt::Debug for Graph {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Graph({} launches on {})", self.log.launches, self.device)
    }
}
