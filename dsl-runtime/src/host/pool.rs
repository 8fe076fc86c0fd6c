//! Device memory. Small blocks are kept here for reuse, without a call to the driver; large ones go back to the
//! driver's pool, which can merge them.

use super::Device;
use super::context::{Context, State};
use super::cudarc_interop::Foreign;
use super::streams::{StreamId, Usage};
use crate::backend::{Backend, Stream};
use crate::error::{Error, Result};
use rustc_hash::FxHashMap;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Weak};

const LARGEST_KEPT: usize = 16 << 20;
const MOST_KEPT_BYTES: usize = 256 << 20;

/// An allocation. Tensors and graphs share it, and it is freed after the work queued before the last lets go.
pub(crate) struct Block {
    pub(super) address: u64,
    pub(super) bytes: usize,
    pub(super) usage: Usage,
    /// The stream whose next allocation may reuse it.
    home: StreamId,
    pub(super) context: Weak<Context>,
    pub(super) foreign: Option<Foreign>,
    /// Whether anything may have written to it since it became a tensor.
    is_written: AtomicBool,
}

#[derive(Default)]
pub(super) struct Pool {
    kept: FxHashMap<(StreamId, usize), Vec<Arc<Block>>>,
    kept_bytes: usize,
    /// The address and size of each block that was dropped while other code captured its stream.
    unfreed: Vec<(u64, usize)>,
    allocated_bytes: usize,
    peak_bytes: usize,
}

/// How much of a device's memory this library holds, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryUse {
    /// In tensors, graphs and scratch memory.
    pub in_use: usize,
    /// The most that has been in use at one time.
    pub peak: usize,
    /// Taken from the device: what is in use, and what is kept for reuse.
    pub reserved: usize,
}

impl Block {
    pub(super) fn new(device: &Device, address: u64, bytes: usize, foreign: Option<Foreign>) -> Arc<Self> {
        let (home, context) = (device.stream_id(), Arc::downgrade(device.context()));
        Arc::new(Self {
            address,
            bytes,
            usage: Usage::new(home),
            home,
            context,
            foreign,
            is_written: true.into(),
        })
    }

    /// What the ledger knows it by.
    pub(super) fn id(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }

    pub(super) fn addresses(&self) -> Range<u64> {
        self.address..self.address + self.bytes as u64
    }

    pub(super) fn is_written(&self) -> bool {
        self.is_written.load(Relaxed)
    }

    pub(super) fn set_written(&self, is_written: bool) {
        self.is_written.store(is_written, Relaxed);
    }

    pub(super) fn is_borrowed(&self) -> bool {
        self.foreign.as_ref().is_some_and(|foreign| foreign.owner.is_none())
    }

    /// If the block is borrowed, makes the stream that will free it wait for `stream`. That cannot be left to the end
    /// of the borrow, which `mem::forget` would skip. The context must be locked.
    #[inline]
    pub(super) fn order_lender_after(&self, backend: &dyn Backend, stream: &Stream) -> Result<()> {
        match &self.foreign {
            Some(Foreign { stream: lender, owner: None }) => backend.order(stream, lender),
            _ => Ok(()),
        }
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        let Some(context) = self.context.upgrade() else { return };
        let State { streams, ledger, pool, .. } = &mut *context.lock();
        match self.is_borrowed() {
            true => ledger.give_back(self.id(), self.addresses()),
            false => ledger.clear(self.id()),
        }
        let backend = &*context.backend;
        let stream = streams.after_all(backend, &self.usage);
        match &mut self.foreign {
            Some(foreign) => {
                if stream.and_then(|stream| backend.order(stream, &foreign.stream)).is_err() {
                    // Our work may still be using it.
                    std::mem::forget(foreign.owner.take());
                }
            }
            None => match stream.and_then(|stream| backend.free(self.address, stream)) {
                Ok(()) => pool.allocated_bytes -= self.bytes,
                Err(_) => pool.unfreed.push((self.address, self.bytes)),
            },
        }
    }
}

impl Device {
    /// The size of the block for `bytes`. Those that may be kept come in eight sizes for each power of two.
    pub(super) fn block_size(&self, bytes: usize) -> usize {
        // The simulator finds overruns and unwritten memory only in fresh blocks of the exact size.
        match bytes {
            _ if self.is_simulator() => bytes.max(1),
            // An unaligned load reads whole vectors.
            _ if bytes > LARGEST_KEPT => bytes.checked_next_multiple_of(16).unwrap_or(bytes),
            _ => bytes.max(1).next_multiple_of((bytes.next_power_of_two() / 16).max(512)),
        }
    }

    /// A block for work on this handle's stream.
    pub(super) fn allocate(&self, requested: usize) -> Result<Arc<Block>> {
        let (context, bytes) = (self.context(), self.block_size(requested));
        let count =
            |pool: &mut Pool| pool.peak_bytes = pool.peak_bytes.max(pool.allocated_bytes - pool.kept_bytes);
        {
            let State { pool, ledger, streams, .. } = &mut *context.lock();
            ledger.catch_up(&*context.backend, streams)?;
            if let Some(block) = pool.kept.get_mut(&(self.stream_id(), bytes)).and_then(Vec::pop) {
                pool.kept_bytes -= bytes;
                count(pool);
                return Ok(block);
            }
        }
        let total = self.properties().memory_bytes;
        let attempt = || context.backend.allocate(bytes, self.stream());
        let address = match attempt() {
            Err(Error::OutOfMemory { .. }) if bytes <= total => {
                self.release_memory().and_then(|()| attempt())
            }
            result => result,
        };
        let address = address.map_err(|error| match error {
            Error::OutOfMemory { free, total, .. } => Error::OutOfMemory { requested, free, total },
            error => error,
        })?;
        let pool = &mut context.lock().pool;
        pool.allocated_bytes += bytes;
        count(pool);
        Ok(Block::new(self, address, bytes, None))
    }

    /// Keeps `block` for reuse if it can, and else drops it.
    pub(super) fn recycle(&self, block: Arc<Block>) {
        if Arc::strong_count(&block) > 1
            || block.foreign.is_some()
            || block.bytes > LARGEST_KEPT
            || self.is_simulator()
        {
            return;
        }
        let mut state = self.context().lock();
        let State { pool, ledger, .. } = &mut *state;
        // Starting afresh when full lets the sizes in use now replace those of long ago.
        let evicted = (pool.kept_bytes + block.bytes > MOST_KEPT_BYTES).then(|| pool.take_kept());
        ledger.clear(block.id());
        pool.kept_bytes += block.bytes;
        pool.kept.entry((block.home, block.bytes)).or_default().push(block);
        drop(state);
        drop(evicted);
    }

    /// Waits for the device, and gives back all memory that is not in use. An allocation that finds no room
    /// does this by itself.
    pub fn release_memory(&self) -> Result<()> {
        let mut state = self.context().lock();
        let unused = (state.pool.take_kept(), std::mem::take(&mut state.scratch));
        drop(state);
        drop(unused);
        let backend = &*self.context().backend;
        let State { ledger, streams, pool, .. } = &mut *self.context().lock();
        ledger.settle(backend, streams)?;
        while let Some(&(address, bytes)) = pool.unfreed.last() {
            backend.free(address, streams.first())?;
            backend.sync(streams.first())?;
            pool.unfreed.pop();
            pool.allocated_bytes -= bytes;
        }
        backend.trim()
    }

    /// How much memory the device's tensors take, over all its streams.
    pub fn memory_use(&self) -> Result<MemoryUse> {
        let reserved = self.context().backend.reserved_bytes()?;
        let Pool { allocated_bytes, kept_bytes, peak_bytes, .. } = self.context().lock().pool;
        Ok(MemoryUse {
            in_use: allocated_bytes - kept_bytes,
            peak: peak_bytes,
            reserved: reserved.max(allocated_bytes),
        })
    }
}

impl Pool {
    fn take_kept(&mut self) -> impl Sized + use<> {
        self.kept_bytes = 0;
        std::mem::take(&mut self.kept)
    }
}
