//! A launch's fault, and what it means for the threads that are left. It mirrors `ww::must_stop` of the CUDA C.

use crate::backend::{Raised, Signal};
use crate::ir::WATCH_PERIOD;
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

/// One thread's counts.
#[derive(Default)]
pub(super) struct Watch {
    costs: u32,
    troubled_looks: u32,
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

    pub fn must_stop(&mut self, watch: &mut Watch, cost: u32) -> bool {
        watch.costs += cost;
        if watch.costs < WATCH_PERIOD {
            return false;
        }
        watch.costs = 0;
        if !self.has_faulted() && self.signal.must_stop.load(SeqCst) == 0 {
            return false;
        }
        watch.troubled_looks += 1;
        self.has_hung |= watch.troubled_looks > PATIENCE;
        if self.has_hung {
            self.raise(Raised::Stopped);
        }
        self.has_hung
    }
}
