//! How the tiles of a row learn what lies before them, in one pass.
//!
//! The tiles are the leaves of a tree with 32 children to a node. Each tile publishes its total, and the last
//! tile under a node publishes the node's. What lies before a tile is then, on each level, the siblings to the
//! left of its ancestor: one load for each lane of a warp.
//!
//! Unlike a look-back to the nearest finished prefix, this combines in a fixed order, so the bits repeat;
//! rounding error grows with the tree's depth only; and no chain of waits is longer than that depth.

use crate::op::Operator;
use crate::warp;
use std::sync::atomic::Ordering::Relaxed;
use warpwright::prelude::*;
use warpwright::{Result, Scratch, words};

/// The first word counts the tiles that have been started. This keeps the others off its cache line.
const FIRST_NODE: usize = 16;

/// The layout of the trees of all rows in a [`Scratch`].
///
/// A state is sent as 32-bit pieces, each in one word with the epoch. A word that shows the epoch is valid by
/// itself, so no fence is needed.
#[device]
pub struct Tree {
    /// The tiles in a row.
    pub tiles: FastDivmod<usize>,
    nodes_per_level: usize,
    epoch: u32,
    #[comptime]
    levels: usize,
}

impl Tree {
    pub fn new<State: Element>(device: &Device, rows: usize, tiles: usize) -> Result<(Self, Scratch)> {
        // At least three levels, so that ordinary lengths share one kernel.
        let (levels, nodes_per_level) = (((tiles - 1).ilog(WARP_SIZE) as usize + 1).max(3), rows * tiles);
        let scratch = device.scratch(FIRST_NODE + levels * nodes_per_level * words::count::<State>())?;
        Ok((Self { tiles: FastDivmod::new(tiles), nodes_per_level, epoch: scratch.epoch, levels }, scratch))
    }
}

#[device]
impl Tree {
    fn tagged(&self, piece: u32) -> u64 {
        u64::from(self.epoch) << 32 | u64::from(piece)
    }

    /// The block's tile among all. Tiles go to blocks in the order in which those start, so a block only ever
    /// waits for ones that are running.
    pub fn take_ticket(&self, words: &[Atomic<u64>]) -> usize {
        let ticket = shared::<u32>();
        if THREAD_POS == 0 {
            words[0].fetch_max(self.tagged(0), Relaxed);
            *ticket = words[0].fetch_add(1, Relaxed) as u32;
        }
        sync_block();
        *ticket as usize
    }

    fn first_word<State: Element>(&self, row: usize, level: usize, node: usize) -> usize {
        FIRST_NODE
            + (level * self.nodes_per_level + row * self.tiles.divisor() + node)
                * const { words::count::<State>() }
    }

    /// A warp's call: what the siblings to the left of `tile`'s ancestor on `level` combine to.
    fn siblings<T, O: Operator<T>>(
        &self,
        words: &[Atomic<u64>],
        op: &O,
        (row, tile): (usize, usize),
        level: usize,
    ) -> O::State {
        let (ancestor, mut state) = (tile >> (WARP_SIZE.ilog2() as usize * level), op.identity());
        if LANE_POS < ancestor % WARP_SIZE {
            let first = self.first_word::<O::State>(row, level, ancestor / WARP_SIZE * WARP_SIZE + LANE_POS);
            state = loop {
                let seen = Sequence::from_fn(const { words::count::<O::State>() }, |i| {
                    words[first + i].load(Relaxed)
                });
                if seen.iter().all(|word| *word >= self.tagged(0)) {
                    break words::join(Sequence::from_fn(seen.len(), |i| seen[i] as u32));
                }
            };
        }
        warp::reduce(state, WARP_SIZE, |left, right| op.combine(left, right))
    }

    /// A warp's call: publishes the tile's total, and that of each node that the tile ends.
    fn publish<T, O: Operator<T>>(
        &self,
        words: &[Atomic<u64>],
        op: &O,
        (row, tile): (usize, usize),
        mut total: O::State,
    ) {
        let mut node = tile;
        #[unroll(1)]
        for level in 0..self.levels {
            if LANE_POS == 0 {
                #[unroll]
                for (i, piece) in words::split(total).into_iter().enumerate() {
                    words[self.first_word::<O::State>(row, level, node) + i]
                        .store(self.tagged(piece), Relaxed);
                }
            }
            if node % WARP_SIZE != WARP_SIZE - 1 {
                return;
            }
            (total, node) =
                (op.combine(self.siblings(words, op, (row, tile), level), total), node / WARP_SIZE);
        }
    }

    /// A block's call: publishes its tile's `total`, and returns what the tiles before it combine to.
    pub fn prefix<T, O: Operator<T>>(
        &self,
        words: &[Atomic<u64>],
        op: &O,
        place: (usize, usize),
        total: O::State,
    ) -> O::State {
        // One warp publishes while the others wait, each on its own level.
        let (parts, waiters) = (shared_slice::<O::State>(self.levels), BLOCK_DIM / WARP_SIZE - 1);
        if WARP_POS == waiters {
            self.publish(words, op, place, total);
        } else {
            for level in (WARP_POS..self.levels).step_by(waiters) {
                let part = self.siblings(words, op, place, level);
                if LANE_POS == 0 {
                    parts[level] = part;
                }
            }
        }
        sync_block();
        parts.iter().fold(op.identity(), |nearer, farther| op.combine(*farther, nearer))
    }
}
