//! Where kernels record their faults.

use crate::backend::{FAULT_SLOTS, Raised};
use crate::error::Result;
use crate::ir::FAULT_WORDS;
use cudarc::driver::{result, sys};

/// `ww::Fault` in the generated code.
#[derive(Clone, Copy)]
#[repr(C)]
struct Slot {
    /// The failed check's number plus one, or zero.
    check: u32,
    alarm: u64,
    words: [u64; FAULT_WORDS],
}

/// A slot in device memory for each launch, and one word in host memory that any fault sets.
pub(super) struct FaultSlots {
    slots: u64,
    alarm: *mut u32,
    alarm_on_device: u64,
}

// SAFETY: `alarm` points to pinned memory that this owns, and is accessed only by volatile operations.
unsafe impl Send for FaultSlots {}
// SAFETY: as above.
unsafe impl Sync for FaultSlots {}

impl FaultSlots {
    /// A context must be current, here and in every other method.
    pub fn new() -> Result<Self> {
        let mut alarm_on_device = 0;
        // SAFETY: both allocations are written by `reset` before anything reads them.
        let (slots, alarm) = unsafe {
            let alarm = result::malloc_host(size_of::<u32>(), sys::CU_MEMHOSTALLOC_DEVICEMAP)?;
            sys::cuMemHostGetDevicePointer_v2(&mut alarm_on_device, alarm, 0).result()?;
            (result::malloc_sync(FAULT_SLOTS * size_of::<Slot>())?, alarm.cast())
        };
        let this = Self { slots, alarm, alarm_on_device };
        this.reset()?;
        Ok(this)
    }

    pub fn address(&self, slot: usize) -> u64 {
        self.slots + (slot * size_of::<Slot>()) as u64
    }

    fn empty(&self) -> Vec<Slot> {
        vec![Slot { check: 0, alarm: self.alarm_on_device, words: [0; FAULT_WORDS] }; FAULT_SLOTS]
    }

    fn reset(&self) -> Result<()> {
        // SAFETY: both allocations are this value's own, and have these sizes.
        unsafe {
            self.alarm.write_volatile(0);
            result::memcpy_htod_sync(self.slots, &self.empty())?;
            // A copy from pageable memory may return before it has landed.
            Ok(result::stream::synchronize(std::ptr::null_mut())?)
        }
    }

    /// Takes the recorded faults. No kernel may be running.
    pub fn take(&self) -> Result<Vec<(usize, Raised)>> {
        // SAFETY: the word is this value's own.
        if unsafe { self.alarm.read_volatile() } == 0 {
            return Ok(Vec::new());
        }
        let mut slots = self.empty();
        // SAFETY: the allocation has this size, and any bits are a valid `Slot`.
        unsafe { result::memcpy_dtoh_sync(&mut slots, self.slots)? };
        self.reset()?;
        let faults = slots.iter().enumerate().filter(|(_, slot)| slot.check != 0);
        Ok(faults
            .map(|(index, slot)| (index, Raised::Check(slot.check as usize - 1, slot.words.into())))
            .collect())
    }
}
