//! Where kernels record their faults.

use crate::backend::{Raised, SLOT_BYTES};
use crate::error::Result;
use crate::ir::FAULT_WORDS;
use cudarc::driver::{result, sys};
use std::sync::atomic::AtomicU32;

/// `ww::Fault` in the generated code.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Slot {
    /// The failed check's number plus one, or zero.
    check: u32,
    alarm: u64,
    words: [u64; FAULT_WORDS],
}

const _: () = assert!(size_of::<Slot>() == SLOT_BYTES);

/// A word in host memory that any fault sets, so that a sync learns of none without a copy.
pub(super) struct Alarm {
    pub word: &'static AtomicU32,
    on_device: u64,
}

impl Alarm {
    /// A context must be current. The word is never freed, and neither is the device that owns it.
    pub fn new() -> Result<Self> {
        let mut on_device = 0;
        // SAFETY: the allocation is aligned, is written before it is shared, and lives for ever.
        unsafe {
            let word = result::malloc_host(size_of::<u32>(), sys::CU_MEMHOSTALLOC_DEVICEMAP)?;
            sys::cuMemHostGetDevicePointer_v2(&mut on_device, word, 0).result()?;
            word.cast::<u32>().write(0);
            Ok(Self { word: AtomicU32::from_ptr(word.cast()), on_device })
        }
    }

    pub fn empty_slots(&self, count: usize) -> Vec<Slot> {
        vec![Slot { check: 0, alarm: self.on_device, words: [0; FAULT_WORDS] }; count]
    }
}

impl Slot {
    pub fn raised(&self) -> Option<Raised> {
        Some(Raised::Check(self.check.checked_sub(1)? as usize, self.words.into()))
    }
}
