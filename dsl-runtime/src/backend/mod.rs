//! What runs IR: a CUDA device, or the simulator. Both have memory at addresses, and a queue of launches.

pub(crate) mod cuda;
mod grid;
pub(crate) mod sim;

pub use grid::Grid;

use crate::error::{Cause, Location, Result};
use crate::ir::Kernel;

/// Launches between two calls of [`Backend::finish`]. Each has its own slot to record a fault in.
pub(crate) const FAULT_SLOTS: usize = 4096;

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

/// A fault as a backend finds it.
pub(crate) enum Raised {
    /// One of the kernel's checks failed, and reported these words.
    Check(usize, Vec<u64>),
    Found(Location, Cause),
}

pub(crate) trait Backend: Send + Sync {
    fn properties(&self) -> &Properties;

    /// The address is a multiple of 256.
    fn allocate(&self, bytes: usize) -> Result<u64>;

    /// Frees an allocation once the work queued so far is done.
    fn free(&self, address: u64);

    fn zero(&self, address: u64, bytes: usize) -> Result<()>;

    /// # Safety
    /// `from` is valid for `bytes`, and the target lies in one allocation.
    unsafe fn write(&self, address: u64, from: *const u8, bytes: usize) -> Result<()>;

    /// Waits for the work queued so far.
    ///
    /// # Safety
    /// `to` is valid for `bytes`, and the source lies in one allocation.
    unsafe fn read(&self, address: u64, to: *mut u8, bytes: usize) -> Result<()>;

    fn compile(&self, kernel: &Kernel) -> Result<Box<dyn Executable>>;

    /// Waits for the work queued so far, and takes the faults of its launches, by slot.
    fn finish(&self) -> Result<Vec<(usize, Raised)>>;
}

pub(crate) trait Executable: Send + Sync {
    /// # Safety
    /// `values` were bound with the signature that the kernel was lowered for, and `grid` has its block shape.
    unsafe fn launch(&self, grid: &Grid, values: &[u128], slot: usize) -> Result<()>;
}
