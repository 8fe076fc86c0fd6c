//! Work that is recorded instead of run: to replay it as a graph, or just to compile it.

use super::Device;
use super::kernels::Specialised;
use super::pool::Block;
use super::queue::Launch;
use super::spoiled::Reason;
use crate::backend::Grid;
use crate::describe::BufferArgument;
use crate::error::{Error, Result};
use rustc_hash::{FxHashMap, FxHashSet};
use std::cell::RefCell;
use std::panic::Location;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

pub(super) enum Step {
    Launch(RecordedLaunch),
    Zero(Arc<Block>, usize),
    /// A block becomes a new tensor.
    Allocate(usize),
}

pub(super) struct RecordedLaunch {
    kernel: Arc<Specialised>,
    grid: Grid,
    values: Vec<u128>,
    buffers: Vec<BufferArgument>,
    called_at: Option<&'static Location<'static>>,
}

/// Steps whose kernels are compiled.
pub(super) struct Recorded {
    pub steps: Vec<Step>,
    /// The blocks of the tensors that were made while recording, and not dropped.
    pub results: FxHashSet<usize>,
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

pub(super) fn record_launch(kernel: &Arc<Specialised>, launch: Launch) {
    let Launch { grid, values, buffers, called_at, .. } = launch;
    let launch = RecordedLaunch {
        kernel: kernel.clone(),
        grid: *grid,
        values: values.into(),
        buffers: buffers.into(),
        called_at,
    };
    with_recording(|recording| recording.steps.push(Step::Launch(launch)));
}

pub(super) fn record_zeroing(block: &Arc<Block>, bytes: usize) {
    with_recording(|recording| recording.steps.push(Step::Zero(block.clone(), bytes)));
}

pub(super) fn allocate(device: &Device, bytes: usize) -> Result<Arc<Block>> {
    with_recording(|recording| {
        let reused = recording.dropped.get_mut(&device.block_size(bytes)).and_then(Vec::pop);
        let block = reused.map_or_else(|| device.allocate(bytes), Ok)?;
        recording.steps.push(Step::Allocate(block.id()));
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

impl RecordedLaunch {
    pub fn as_launch(&self) -> Launch<'_> {
        let Self { kernel, grid, values, buffers, called_at } = self;
        Launch { kernel, grid, values, buffers, called_at: *called_at }
    }
}

impl Step {
    /// Each block that it uses, and whether it may write to it.
    pub fn blocks(&self) -> Vec<(Arc<Block>, bool)> {
        let of_buffer = |buffer: &BufferArgument| {
            (buffer.block.clone().downcast().expect("only tensors bind buffers"), buffer.writable)
        };
        match self {
            Self::Launch(launch) => launch.buffers.iter().map(of_buffer).collect(),
            Self::Zero(block, _) => vec![(block.clone(), true)],
            Self::Allocate(_) => Vec::new(),
        }
    }
}

impl Device {
    /// Compiles the kernels and primitives that `work` calls on this thread, on all cores, and runs none of them.
    /// As in [`capture`](Self::capture), `work` cannot read, wait or copy from the host.
    pub fn precompile(&self, work: impl FnOnce() -> Result<()>) -> Result<()> {
        let (Recorded { steps, results }, ()) = self.record(work)?;
        let reason =
            "this tensor was made in `precompile`, which runs nothing, or is computed from one that was";
        let blocks = steps.iter().flat_map(Step::blocks).map(|(block, _)| block);
        self.spoil_unwritten(&Vec::from_iter(blocks.filter(|block| results.contains(&block.id()))), reason);
        Ok(())
    }

    /// Has reads of blocks that only recorded work writes to, and of whatever is computed from them, give an error.
    pub(super) fn spoil_unwritten(&self, blocks: &[Arc<Block>], reason: &str) -> Reason {
        let reason = Arc::new(Error::Launch(reason.into()));
        let spoiled = &mut self.context().lock().ledger.spoiled;
        for block in blocks {
            spoiled.insert(block.id(), reason.clone());
            block.set_written(true);
        }
        reason
    }

    /// Records `work`, and compiles its kernels.
    pub(super) fn record<R>(&self, work: impl FnOnce() -> Result<R>) -> Result<(Recorded, R)> {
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
        let result = work()?;
        let Recording { steps, own, dropped, .. } = RECORDING.take().expect("it was set above");
        drop(stop);
        let mut results = FxHashSet::from_iter(own.into_keys());
        for block in dropped.values().flatten() {
            results.remove(&block.id());
        }

        let mut pending = Vec::from_iter(steps.iter().filter_map(|step| match step {
            Step::Launch(RecordedLaunch { kernel, .. }) if !kernel.is_compiled() => Some(kernel),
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
            if let Step::Launch(RecordedLaunch { kernel, grid, .. }) = step {
                kernel.ready_for(backend, grid)?;
            }
        }
        Ok((Recorded { steps, results }, result))
    }
}
