//! Where kernels record their faults.

use super::stream::Relaxed;
use crate::backend::{Raised, SLOT_BYTES, Signal, Signals, Slots};
use crate::error::Result;
use crate::ir::FAULT_WORDS;
use cudarc::driver::{result, sys};
use std::ops::Deref;
use std::sync::atomic::AtomicU32;
use std::sync::{Arc, Mutex, PoisonError};

/// What `check` is in the slot of a launch that has to stop.
pub(super) const STOPPED: u32 = u32::MAX;

/// `ww::Fault` in the generated code.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(super) struct Record {
    /// The failed check's number plus one, `STOPPED`, or zero.
    check: u32,
    alarm: u64,
    signal: u64,
    trouble: u64,
    words: [u64; FAULT_WORDS],
}

const _: () = assert!(size_of::<Record>() == SLOT_BYTES);

/// The size of `ww::Trouble` in the generated code.
pub(super) const TROUBLE_BYTES: usize = 8;

/// Host memory that kernels can reach. It is never freed, because freeing waits for the whole GPU.
#[derive(Clone, Copy)]
struct Mapped {
    signals: &'static [Signal],
    on_device: u64,
}

/// Mapped memory that goes back to `spare` when it is dropped.
struct Leased {
    mapped: Mapped,
    spare: Arc<Mutex<Vec<Mapped>>>,
}

/// What all the slots of a GPU share. A context must be current in every method.
pub(super) struct Alarm {
    /// Any fault sets it, so that a sync learns of none without a copy.
    in_host: Mapped,
    /// The address of the `ww::Trouble`, which is the same in device memory, where loops can look quickly.
    pub trouble: u64,
    spare: Arc<Mutex<Vec<Mapped>>>,
}

impl Mapped {
    fn new(count: usize) -> Result<Self> {
        let mut on_device = 0;
        let _relaxed = Relaxed::new();
        // SAFETY: the allocation is aligned, is zeroed before it is shared, and lives for ever.
        unsafe {
            let start = result::malloc_host(count * size_of::<Signal>(), sys::CU_MEMHOSTALLOC_DEVICEMAP)?;
            sys::cuMemHostGetDevicePointer_v2(&mut on_device, start, 0).result()?;
            start.cast::<Signal>().write_bytes(0, count);
            Ok(Self { signals: std::slice::from_raw_parts(start.cast(), count), on_device })
        }
    }
}

impl Alarm {
    pub fn new() -> Result<Self> {
        let _relaxed = Relaxed::new();
        // SAFETY: nothing reads the memory before `Backend::clear_alarm` has zeroed it.
        let trouble = unsafe { result::malloc_sync(TROUBLE_BYTES)? };
        Ok(Self { in_host: Mapped::new(1)?, trouble, spare: Arc::default() })
    }

    pub fn word(&self) -> &AtomicU32 {
        &self.in_host.signals[0].has_faulted
    }

    pub fn signals(&self, count: usize) -> Result<Box<dyn Signals>> {
        let count = count.next_power_of_two();
        let mut spare = self.spare.lock().unwrap_or_else(PoisonError::into_inner);
        let reused = spare.extract_if(.., |mapped| mapped.signals.len() == count).next();
        let mapped = reused.map_or_else(|| Mapped::new(count), Ok)?;
        Ok(Box::new(Leased { mapped, spare: self.spare.clone() }))
    }

    pub fn empty_records(&self, slots: &Slots, count: usize) -> Vec<Record> {
        let signals = (slots.signals.address()..).step_by(size_of::<Signal>());
        let empty = |signal| Record {
            check: 0,
            alarm: self.in_host.on_device,
            signal,
            trouble: self.trouble,
            words: [0; FAULT_WORDS],
        };
        signals.take(count).map(empty).collect()
    }
}

impl Deref for Leased {
    type Target = [Signal];

    fn deref(&self) -> &[Signal] {
        self.mapped.signals
    }
}

impl Signals for Leased {
    fn address(&self) -> u64 {
        self.mapped.on_device
    }
}

impl Drop for Leased {
    fn drop(&mut self) {
        self.spare.lock().unwrap_or_else(PoisonError::into_inner).push(self.mapped);
    }
}

impl Record {
    pub fn raised(&self) -> Option<Raised> {
        match self.check {
            0 => None,
            STOPPED => Some(Raised::Stopped),
            number => Some(Raised::Check(number as usize - 1, self.words.into())),
        }
    }
}
