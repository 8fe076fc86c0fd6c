//! A launch's fault, and what it means for the threads that are left. It mirrors `ww::must_stop` of the CUDA C.

use crate::backend::{Raised, Signal};
use std::sync::atomic::Ordering::SeqCst;

/// Looks that find a fault before a thread stops. They stand for a GPU's fraction of a second.
const PATIENCE: u32 = 4;

pub(super) struct Trouble<'a> {
    /// What the launch's slot holds.
    pub raised: Option<Raised>,
    pub has_hung: bool,
    /// What unwritten memory and absent lanes give. Zero makes some loops endless and a large number others, so
    /// the seed chooses.
    pub garbage: u128,
    signal: &'a Signal,
}

impl<'a> Trouble<'a> {
    pub fn new(raised: Option<Raised>, signal: &'a Signal, has_hung: bool, seed: u64) -> Self {
        let garbage = if seed.is_multiple_of(2) { 0 } else { u128::from_le_bytes([0x5A; 16]) };
        Self { raised, has_hung, garbage, signal }
    }

    /// Only the first fault is kept.
    pub fn raise(&mut self, raised: Raised) {
        self.raised.get_or_insert(raised);
    }

    pub fn has_faulted(&self) -> bool {
        self.raised.is_some()
    }

    /// `troubled_looks` is the thread's count of looks that have found a fault.
    pub fn must_stop(&mut self, troubled_looks: &mut u32) -> bool {
        if !self.has_faulted() && self.signal.must_stop.load(SeqCst) == 0 {
            return false;
        }
        *troubled_looks += 1;
        self.has_hung |= *troubled_looks > PATIENCE;
        if self.has_hung {
            self.raise(Raised::Stopped);
        }
        self.has_hung
    }
}
