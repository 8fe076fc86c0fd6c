//! How the blocks that hold the parts of a line pass states to each other, within one launch.
//!
//! A state is sent as 32-bit pieces, each in one word with the epoch of the [`Scratch`]. A word that shows the epoch
//! is valid by itself, so no fence is needed, and no launch has to clear anything.
//!
//! For scans, the parts are the leaves of a tree. Each publishes its total, and the last under a node publishes the
//! node's. What lies before a part is then, on each level, the siblings to the left of its ancestor. Unlike a
//! look-back to the nearest finished prefix, this combines in a fixed order, so the bits repeat; rounding error grows
//! with the tree's depth only; and no chain of waits is longer than that depth.

use crate::op::{Operator, combine_all};
use crate::warp::Team;
use std::sync::atomic::Ordering::Relaxed;
use warpwright::prelude::*;
use warpwright::{Result, Scratch, words};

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
    /// For `groups` groups of lines in `parts` parts. `children` is a power of two, and at least the team's lanes.
    pub fn new<State: Element>(
        device: &Device,
        (groups, parts): (usize, usize),
        (team, lines): (Team, usize),
        children: usize,
    ) -> Result<(Self, Scratch)> {
        let levels = (parts - 1).max(1).ilog(children) as usize + 1;
        let nodes = parts + (levels - 1) * parts.div_ceil(children);
        let words_per_group = team.stride + nodes * words::count::<State>() * lines * team.stride;
        let scratch = device.scratch(FIRST_GROUP + groups * words_per_group)?;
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

    /// A warp's call, one for each part: whether all the others of `group` have been here.
    pub fn is_last(&self, words: &[Atomic<u64>], group: usize) -> bool {
        let before =
            if LANE_POS == 0 { self.count(&words[FIRST_GROUP + group * self.words_per_group]) } else { 0 };
        warp::shuffle(before, 0) as usize + 1 == self.parts
    }

    /// Where the caller's `i`th word of a node lies.
    fn word<State: Element>(&self, group: usize, (level, node): (usize, usize), i: usize) -> usize {
        let below =
            if level == 0 { 0 } else { self.parts + (level - 1) * self.parts.div_ceil(self.children) };
        let slot = 1 + (below + node) * const { words::count::<State>() } * self.lines + i;
        FIRST_GROUP + group * self.words_per_group + slot * self.team.stride + LANE_POS % self.team.stride
    }

    /// A warp's call: publishes the states of a node's lines.
    pub fn publish<State: Element>(
        &self,
        words: &[Atomic<u64>],
        group: usize,
        node: (usize, usize),
        states: &[State],
    ) {
        if LANE_POS < self.team.stride {
            #[unroll]
            for (line, state) in states.iter().enumerate() {
                #[unroll]
                for (i, piece) in words::split(*state).into_iter().enumerate() {
                    let word = self.word::<State>(group, node, line * const { words::count::<State>() } + i);
                    words[word].store(self.tagged(piece), Relaxed);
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
        let seen = loop {
            let seen = Sequence::from_fn(each, |i| {
                Sequence::from_fn(self.lines * size, |word| match child(i) < count {
                    true => {
                        words[self.word::<O::State>(group, (level, first + child(i)), word)].load(Relaxed)
                    }
                    false => u64::MAX,
                })
            });
            let mut missing = u32::MAX;
            #[unroll]
            for (i, node) in seen.iter().enumerate().rev() {
                #[unroll]
                for word in node {
                    missing = if ((*word >> 32) as u32) < self.epoch { child(i) as u32 } else { missing };
                }
            }
            let waiting = warp::ballot(missing != u32::MAX);
            if waiting == 0 {
                break seen;
            }
            looks += 1;
            if patience.is_some_and(|patience| looks > patience) {
                return Err(first + warp::shuffle(missing, waiting.trailing_zeros() as usize) as usize);
            }
        };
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
