//! What runs IR: a CUDA device, or the simulator. Both have memory at addresses, and streams of work.

pub(crate) mod cuda;
mod faults;
mod grid;
pub(crate) mod sim;

pub(crate) use faults::{Raised, SLOT_BYTES, Signal, Signals, Slot, Slots};
pub use grid::Grid;

use crate::error::Result;
use crate::ir::{Kernel, Target};
use std::time::Duration;

/// What a device is and can do.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Properties {
    /// The product name, or "simulator".
    pub name: String,
    /// The architecture, as in 90 for sm_90. `None` for the simulator.
    pub sm: Option<u32>,
    /// Streaming multiprocessors.
    pub multiprocessors: usize,
    /// Threads that one multiprocessor holds at a time.
    pub threads_per_multiprocessor: usize,
    /// The most shared memory that a block can have, in bytes.
    pub shared_bytes_per_block: usize,
    /// The size of the L2 cache, in bytes.
    pub l2_bytes: usize,
    /// The size of device memory, in bytes.
    pub memory_bytes: usize,
}

/// A queue of work. The simulator needs none: it does everything at once.
#[derive(Clone, Default)]
pub(crate) struct Stream(pub Option<cuda::GpuStream>);

/// What a compiled kernel takes of a multiprocessor.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Resources {
    /// Registers for each thread.
    pub registers: usize,
    /// Bytes that a thread stores to local memory for want of registers.
    pub spilled_bytes: usize,
    /// A thread's bytes of local memory, for spills and for arrays with run-time indices.
    pub local_bytes: usize,
    /// A block's bytes of shared memory, without those that a launch adds.
    pub shared_bytes: usize,
    /// The share of a multiprocessor's threads that its blocks can fill, from 0 to 1.
    pub occupancy: f64,
}

/// Addresses that callers pass lie in live allocations, and work on a stream is done in order.
pub(crate) trait Backend: Send + Sync {
    fn properties(&self) -> &Properties;

    fn new_stream(&self) -> Result<Stream>;
    /// Makes later work on `then` wait for the work so far on `first`. Calls must not overlap.
    fn order(&self, first: &Stream, then: &Stream) -> Result<()>;
    fn sync(&self, stream: &Stream) -> Result<()>;
    /// How long the device takes over what `work` queues on `stream`.
    fn time(&self, stream: &Stream, work: &mut dyn FnMut()) -> Result<Duration>;

    /// The address is a multiple of 256.
    fn allocate(&self, bytes: usize, stream: &Stream) -> Result<u64>;
    fn free(&self, address: u64, stream: &Stream) -> Result<()>;
    /// Gives back the memory of finished frees.
    fn trim(&self) -> Result<()>;
    /// Bytes taken from the device, in use or not.
    fn reserved_bytes(&self) -> Result<usize>;
    /// Keeps host memory in place, so that copies reach it directly.
    ///
    /// # Safety
    /// The range is whole pages of one allocation, which lives until `unpin`.
    unsafe fn pin(&self, start: *mut u8, bytes: usize) -> Result<()>;
    /// # Safety
    /// `start` was pinned.
    unsafe fn unpin(&self, start: *mut u8);

    fn zero(&self, address: u64, bytes: usize, stream: &Stream) -> Result<()>;
    /// # Safety
    /// `from` is valid for `bytes` until this returns.
    unsafe fn write(&self, address: u64, from: *const u8, bytes: usize, stream: &Stream) -> Result<()>;
    /// Waits for `stream`.
    ///
    /// # Safety
    /// `to` is valid for `bytes`.
    unsafe fn read(&self, address: u64, to: *mut u8, bytes: usize, stream: &Stream) -> Result<()>;

    fn target(&self) -> Target;
    fn compile(&self, kernel: &Kernel) -> Result<Box<dyn Executable>>;
    /// What `work` queues, as one unit that is cheaper to queue again. `None` if there is no such thing.
    fn capture(&self, work: &dyn Fn(&Stream) -> Result<()>) -> Result<Option<Box<dyn Captured>>>;

    /// At least `count` signals, in any state.
    fn signals(&self, count: usize) -> Result<Box<dyn Signals>>;
    /// Makes the first `count` slots empty, but for their signals. Waits for `stream`.
    fn empty_slots(&self, slots: &Slots, count: usize, stream: &Stream) -> Result<()>;
    /// Puts [`Raised::Stopped`] in the slot of a launch that is about to be queued on `stream`.
    fn stop_in_advance(&self, slot: Slot, stream: &Stream) -> Result<()>;
    /// Whether some launch has faulted or hung since `clear_alarm`. It never waits.
    fn alarm(&self) -> bool;
    /// No launch may be running. Waits for `stream`.
    fn clear_alarm(&self, stream: &Stream) -> Result<()>;
    /// What the first `count` slots hold. Their launches must be done.
    fn faults(&self, slots: &Slots, count: usize, stream: &Stream) -> Result<Vec<Option<Raised>>>;
}

pub(crate) trait Executable: Send + Sync {
    /// # Safety
    /// `values` were bound with the signature that the kernel was lowered for, `grid` has its block shape,
    /// and `slot` outlives the launch.
    unsafe fn launch(&self, grid: &Grid, values: &[u128], slot: Slot, stream: &Stream) -> Result<()>;

    fn resources(&self) -> Result<Option<Resources>>;
}

pub(crate) trait Captured: Send + Sync {
    /// # Safety
    /// All memory that the captured work uses is still allocated, and calls do not overlap.
    unsafe fn replay(&self, stream: &Stream) -> Result<()>;
}
