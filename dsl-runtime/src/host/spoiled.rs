//! The blocks that are known to hold garbage, and how much of each has been written since.

use crate::error::Error;
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// What reading a spoiled block returns.
pub(super) type Reason = Arc<Error>;

/// Tells one spoiling of a block from the next.
pub(super) type Serial = u64;

/// By the block's `id`.
#[derive(Default)]
pub(super) struct Spoiled {
    blocks: FxHashMap<usize, Spoiling>,
    serials: Serial,
}

struct Spoiling {
    reason: Reason,
    serial: Serial,
    /// A bit for each element that has been written since. It is empty until one has.
    rewritten: Vec<u64>,
    rewritten_count: usize,
}

impl Spoiled {
    pub fn is_empty(&self) -> bool {
        self.blocks.is_empty()
    }

    pub fn reason(&self, block: usize) -> Option<&Reason> {
        self.blocks.get(&block).map(|spoiling| &spoiling.reason)
    }

    pub fn serial(&self, block: usize) -> Option<Serial> {
        self.blocks.get(&block).map(|spoiling| spoiling.serial)
    }

    pub fn insert(&mut self, block: usize, reason: Reason) {
        self.serials += 1;
        self.blocks.insert(
            block,
            Spoiling { reason, serial: self.serials, rewritten: Vec::new(), rewritten_count: 0 },
        );
    }

    #[inline]
    pub fn remove(&mut self, block: usize) -> Option<Reason> {
        if self.is_empty() { None } else { self.blocks.remove(&block).map(|spoiling| spoiling.reason) }
    }

    /// Notes that `elements`, of the block's `capacity`, hold sound values. The block is sound once all do.
    pub fn rewrite(&mut self, block: usize, capacity: usize, elements: impl Iterator<Item = usize>) {
        let Some(spoiling) = self.blocks.get_mut(&block) else { return };
        spoiling.rewritten.resize(capacity.div_ceil(64), 0);
        for element in elements {
            let word = &mut spoiling.rewritten[element / 64];
            let bit = 1 << (element % 64);
            spoiling.rewritten_count += usize::from(*word & bit == 0);
            *word |= bit;
        }
        if spoiling.rewritten_count == capacity {
            self.blocks.remove(&block);
        }
    }
}
