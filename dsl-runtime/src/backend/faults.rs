//! How launches and the host tell each other of faults.

use crate::error::{Cause, Location};
use std::ops::Deref;
use std::sync::atomic::AtomicU32;

/// Bytes in the slot where a launch records its fault.
pub(crate) const SLOT_BYTES: usize = 144;

/// What a slot holds, if it is not empty.
#[derive(Clone)]
pub(crate) enum Raised {
    /// One of the kernel's checks failed, and reported these words.
    Check(usize, Vec<u64>),
    Found(Location, Cause),
    /// The launch was told to stop, because of another one's fault.
    Stopped,
}

/// The part of a slot that lies in host memory. The host uses it without the driver, any call of which may wait for
/// the very kernel that has to be stopped.
#[derive(Default)]
#[repr(C)]
pub(crate) struct Signal {
    /// The launch sets it when it faults.
    pub has_faulted: AtomicU32,
    /// The host sets it when the launch's inputs are spoiled.
    pub must_stop: AtomicU32,
}

pub(crate) trait Signals: Deref<Target = [Signal]> + Send + Sync {
    /// Where kernels find the first.
    fn address(&self) -> u64;
}

/// A row of slots, one for each launch.
pub(crate) struct Slots {
    pub address: u64,
    pub signals: Box<dyn Signals>,
}

#[derive(Clone, Copy)]
pub(crate) struct Slot<'a> {
    pub address: u64,
    pub signal: &'a Signal,
}

impl Slots {
    pub fn get(&self, index: usize) -> Slot<'_> {
        Slot { address: self.address + (index * SLOT_BYTES) as u64, signal: &self.signals[index] }
    }
}
