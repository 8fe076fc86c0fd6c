//! How the blocks that hold the parts of a line pass states to each other, within one launch.
//!
//! A state is sent as 32-bit pieces, each in one word with the epoch of the [`Scratch`]. A word that shows the epoch
//! is valid by itself, so no fence is needed, and no launch has to clear anything.
//!
//! For scans, the parts are the leaves of a tree. Each publishes its total, and the last under a node publishes the
//! node's. What lies before a part is then, on each level, the siblings to the left of its ancestor. Unlike a
//! look-back to the nearest finished prefix, this combines in a fixed order, so the bits repeat; rounding error grows
//! with the tree's depth only; and no chain of waits is longer than that depth.

use super::{Plan, Tile};
use crate::op::{Operator, combine_all};
use crate::warp::Team;
use std::sync::atomic::Ordering::Relaxed;
use warpwright::prelude::*;
use warpwright::{Result, Scratch, unchecked, words};

/// The first word counts the blocks that have started. This keeps the others off its cache line.
const FIRST_GROUP: usize = 16;

/// The layout of a [`Scratch`]. Each group of lines has a counter, and then its nodes, level by level.
#[device]
#[derive(Clone, Copy)]
pub struct Exchange {
    parts: usize,
    words_per_group: usize,
    epoch: u32,
    /// A warp's team reads the children of a node together. Each of its lanes has so many lines.
    #[comptime]
    team: Team,
    #[comptime]
    lines: usize,
    #[comptime]
    children: usize,
    #[comptime]
    levels: usize,
}

impl Exchange {
    /// For the parts of a plan's lines. In a tree, a node has `children`: a power of two, and at least the team's lanes.
    pub fn new<State: Element>(
        device: &Device,
        plan: &Plan,
        children: Option<usize>,
    ) -> Result<(Self, Scratch)> {
        let (parts, Tile { team, lines, .. }) = (plan.parts(), plan.tile);
        let levels = children.map_or(1, |children| (parts - 1).max(1).ilog(children) as usize + 1);
        let children = children.unwrap_or(team.lanes);
        let nodes = parts + (levels - 1) * parts.div_ceil(children);
        let words_per_group = team.stride + nodes * words::count::<State>() * lines * team.stride;
        // SAFETY: kernels write the words only through the methods below, which tag them with the epoch.
        let scratch = unsafe { device.scratch(FIRST_GROUP + plan.groups() * words_per_group) }?;
        Ok((Self { parts, words_per_group, epoch: scratch.epoch, team, lines, children, levels }, scratch))
    }
}

#[device]
impl Exchange {
    fn tagged(&self, piece: u32) -> u64 {
        u64::from(self.epoch) << 32 | u64::from(piece)
    }

    /// The number of earlier calls on `counter` in this launch.
    fn count(&self, counter: &Atomic<u64>) -> u32 {
        counter.fetch_max(self.tagged(0), Relaxed);
        counter.fetch_add(1, Relaxed) as u32
    }

    /// A block's call: its number among all. Numbers go to blocks in the order in which those start, so one that
    /// waits for lower numbers only ever waits for blocks that are running.
    pub fn take_ticket(&self, words: &[Atomic<u64>]) -> usize {
        let ticket = shared::<u32>();
        if THREAD_POS == 0 {
            *ticket = self.count(&words[0]);
        }
        sync_block();
        *ticket as usize
    }

    /// A block's call, one for each part: publishes its `totals`, and tells whether all the others of `group` have.
    pub fn is_last<State: Element>(
        &self,
        words: &[Atomic<u64>],
        (group, part): (usize, usize),
        totals: &[State],
    ) -> bool {
        let before = shared::<u32>();
        if WARP_POS == 0 {
            self.publish(words, group, (0, part), totals);
            if LANE_POS == 0 {
                *before = self.count(&words[FIRST_GROUP + group * self.words_per_group]);
            }
        }
        sync_block();
        *before as usize + 1 == self.parts
    }

    /// The caller's words of a node.
    fn node<'a, State: Element>(
        &self,
        words: &'a [Atomic<u64>],
        group: usize,
        (level, node): (usize, usize),
    ) -> Sequence<&'a Atomic<u64>> {
        let below =
            if level == 0 { 0 } else { self.parts + (level - 1) * self.parts.div_ceil(self.children) };
        let (count, stride) = (const { words::count::<State>() } * self.lines, self.team.stride);
        let first = FIRST_GROUP
            + group * self.words_per_group
            + (1 + (below + node) * count) * stride
            + LANE_POS % stride;
        let first = first.min(words.len() - count * stride + stride - 1);
        // SAFETY: there are words for at least one node, and the last of these is at most the last of all.
        Sequence::from_fn(count, |i| unsafe { unchecked(|| &words[first + i * stride]) })
    }

    /// A warp's call: publishes the states of a node's lines.
    pub fn publish<State: Element>(
        &self,
        words: &[Atomic<u64>],
        group: usize,
        node: (usize, usize),
        states: &[State],
    ) {
        let node = self.node::<State>(words, group, node);
        if LANE_POS < self.team.stride {
            #[unroll]
            for (line, state) in states.iter().enumerate() {
                #[unroll]
                for (i, piece) in words::split(*state).into_iter().enumerate() {
                    node[line * const { words::count::<State>() } + i].store(self.tagged(piece), Relaxed);
                }
            }
        }
    }

    /// A warp's call: what `count` neighbouring nodes from `first` on combine to, or the first that is not published
    /// after looking so many times. `count` is at most `children`.
    pub fn try_merge<T, O: Operator<T>>(
        &self,
        words: &[Atomic<u64>],
        op: &O,
        (group, level, first): (usize, usize, usize),
        count: usize,
        patience: Option<u32>,
    ) -> std::result::Result<Sequence<O::State>, usize> {
        let (each, size) = (self.children / self.team.lanes, const { words::count::<O::State>() });
        let (child, mut looks) = (|i: usize| self.team.own() * each + i, 0);
        let is_valid = |word: &u64| (*word >> 32) as u32 >= self.epoch;
        let mut seen = Sequence::from_fn(each, |i| {
            Sequence::from_fn(self.lines * size, |_| if child(i) < count { 0 } else { u64::MAX })
        });
        loop {
            #[unroll]
            for (i, own) in seen.iter_mut().enumerate() {
                if !is_valid(&own.iter().fold(u64::MAX, |all, word| all.min(*word))) {
                    let node = self.node::<O::State>(words, group, (level, first + child(i)));
                    *own = Sequence::from_fn(node.len(), |word| node[word].load(Relaxed));
                }
            }
            let mut missing = u32::MAX;
            #[unroll]
            for (i, node) in seen.iter().enumerate().rev() {
                #[unroll]
                for word in node {
                    missing = if is_valid(word) { missing } else { child(i) as u32 };
                }
            }
            let waiting = warp::ballot(missing != u32::MAX);
            if waiting == 0 {
                break;
            }
            looks += 1;
            if patience.is_some_and(|patience| looks > patience) {
                return Err(first + warp::shuffle(missing, waiting.trailing_zeros() as usize) as usize);
            }
        }
        Ok(Sequence::from_fn(self.lines, |line| {
            let states = Sequence::from_fn(each, |i| match child(i) < count {
                true => words::join(Sequence::from_fn(size, |word| seen[i][line * size + word] as u32)),
                false => op.identity(),
            });
            self.team.reduce(combine_all(op, &states), |left, right| op.combine(left, right))
        }))
    }

    /// As `try_merge`, for nodes whose blocks are known to be running.
    pub fn merge<T, O: Operator<T>>(
        &self,
        words: &[Atomic<u64>],
        op: &O,
        from: (usize, usize, usize),
        count: usize,
    ) -> Sequence<O::State> {
        match self.try_merge(words, op, from, count, None) {
            Ok(states) => states,
            Err(_) => unreachable!(),
        }
    }

    /// Which parts the caller's warp reads when a block reads them all: from where, and how many.
    pub fn share(&self, group: usize) -> ((usize, usize, usize), usize) {
        (
            (group, 0, WARP_POS * self.children),
            self.parts.saturating_sub(WARP_POS * self.children).min(self.children),
        )
    }

    /// A warp's call: what the siblings to the left of a node combine to.
    fn siblings<T, O: Operator<T>>(
        &self,
        words: &[Atomic<u64>],
        op: &O,
        group: usize,
        (level, node): (usize, usize),
    ) -> Sequence<O::State> {
        self.merge(words, op, (group, level, node - node % self.children), node % self.children)
    }

    /// A block's call: publishes the `totals` of its part's lines, and returns what the parts before it combine to.
    pub fn prefix<T, O: Operator<T>>(
        &self,
        words: &[Atomic<u64>],
        op: &O,
        (group, part): (usize, usize),
        totals: &[O::State],
    ) -> Sequence<O::State> {
        let found = shared_slice::<O::State>(self.levels * self.lines * self.team.stride);
        let slot = |level: usize, line: usize| {
            (level * self.lines + line) * self.team.stride + LANE_POS % self.team.stride
        };
        // One warp publishes while the others wait, each on its own level.
        let waiters = BLOCK_DIM / WARP_SIZE - 1;
        if WARP_POS == waiters {
            let (mut node, mut totals) = (part, Sequence::from_fn(self.lines, |line| totals[line]));
            #[unroll(1)]
            for level in 0..self.levels {
                self.publish(words, group, (level, node), &totals);
                if node % self.children != self.children - 1 {
                    break;
                }
                let before = self.siblings(words, op, group, (level, node));
                (totals, node) = (
                    Sequence::from_fn(self.lines, |line| op.combine(before[line], totals[line])),
                    node / self.children,
                );
            }
        } else {
            #[unroll(1)]
            for level in (WARP_POS..self.levels).step_by(waiters) {
                let before = self.siblings(
                    words,
                    op,
                    group,
                    (level, part >> (self.children.ilog2() as usize * level)),
                );
                if LANE_POS < self.team.stride {
                    #[unroll]
                    for (line, state) in before.into_iter().enumerate() {
                        found[slot(level, line)] = state;
                    }
                }
            }
        }
        sync_block();
        Sequence::from_fn(self.lines, |line| {
            combine_all(
                op,
                &Sequence::from_fn(self.levels, |depth| found[slot(self.levels - 1 - depth, line)]),
            )
        })
    }
}
