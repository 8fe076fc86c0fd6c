//! Runs IR on the CPU, and reports what a GPU would get wrong in silence.
//!
//! [`program`] flattens a kernel, [`thread`] runs one thread until it must wait, and [`launch`] schedules
//! threads, warps and blocks. Every access goes through [`memory`], which [`races`] watches.

mod launch;
mod memory;
mod program;
mod races;
mod thread;

use super::{Backend, Executable, Grid, Properties, Raised, cuda};
use crate::error::{Error, Result};
use crate::ir::Kernel;
use memory::Heap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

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
}

#[derive(Default)]
struct State {
    heap: Heap,
    faults: Vec<(usize, Raised)>,
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Simulator {
    pub fn new(seed: u64) -> Self {
        let properties = Properties {
            name: "simulator".into(),
            sm: None,
            multiprocessors: MULTIPROCESSORS,
            threads_per_multiprocessor: 2048,
            shared_bytes_per_block: 227 << 10,
            l2_bytes: 1 << 20,
            memory_bytes: MEMORY_BYTES,
        };
        Self { properties, shared: Arc::new(Shared { seed, state: Mutex::default() }) }
    }
}

impl Backend for Simulator {
    fn properties(&self) -> &Properties {
        &self.properties
    }

    fn allocate(&self, bytes: usize) -> Result<u64> {
        let heap = &mut self.shared.lock().heap;
        let free = MEMORY_BYTES - heap.bytes_in_use();
        (bytes <= free).then(|| heap.allocate(bytes)).ok_or(Error::OutOfMemory {
            requested: bytes,
            free,
            total: MEMORY_BYTES,
        })
    }

    fn free(&self, address: u64) {
        self.shared.lock().heap.free(address);
    }

    fn zero(&self, address: u64, bytes: usize) -> Result<()> {
        self.shared.lock().heap.overwrite(address, bytes).fill(0);
        Ok(())
    }

    unsafe fn write(&self, address: u64, from: *const u8, bytes: usize) -> Result<()> {
        // SAFETY: the caller vouches for `from`. Its padding bytes are copied, and never read as scalars.
        unsafe {
            from.copy_to_nonoverlapping(self.shared.lock().heap.overwrite(address, bytes).as_mut_ptr(), bytes)
        };
        Ok(())
    }

    unsafe fn read(&self, address: u64, to: *mut u8, bytes: usize) -> Result<()> {
        // SAFETY: the caller vouches for `to`.
        unsafe {
            to.copy_from_nonoverlapping(self.shared.lock().heap.contents(address, bytes).as_ptr(), bytes)
        };
        Ok(())
    }

    fn compile(&self, kernel: &Kernel) -> Result<Box<dyn Executable>> {
        cuda::check_if_asked(kernel)?;
        Ok(Box::new(Simulated { program: program::Program::new(kernel), shared: self.shared.clone() }))
    }

    fn finish(&self) -> Result<Vec<(usize, Raised)>> {
        Ok(std::mem::take(&mut self.shared.lock().faults))
    }
}

struct Simulated {
    program: program::Program,
    shared: Arc<Shared>,
}

impl Executable for Simulated {
    unsafe fn launch(&self, grid: &Grid, values: &[u128], slot: usize) -> Result<()> {
        let State { heap, faults } = &mut *self.shared.lock();
        if let Err(raised) = launch::run(&self.program, grid, values, heap, self.shared.seed) {
            faults.push((slot, *raised));
        }
        Ok(())
    }
}
