//! Finds data races: two accesses to one place, one of them a write, of which neither happens before the other.
//!
//! One clock counts the launch's synchronising events, and each access is stamped with it. An earlier access
//! happens before the present one if it is the same thread's, if a barrier or `warp::sync` of both lies
//! between, or if a chain of releases and acquires leads from it. Those chains form a graph that is searched
//! only when nothing simpler orders two accesses.

use crate::ir::{Scope, WARP_SIZE};
use rustc_hash::FxHashSet;
use std::collections::VecDeque;

const PAGE: usize = 512;

/// An access. A time of zero means that there was none.
#[derive(Clone, Copy, Default)]
pub(super) struct Stamp {
    pub block: u32,
    pub thread: u16,
    pub atomic: Option<Scope>,
    pub time: u32,
    pub instruction: u32,
}

/// The last write of a place, and two reads since that nothing orders.
#[derive(Clone, Copy, Default)]
struct Cell {
    write: Stamp,
    reads: [Stamp; 2],
}

/// The accesses to one memory.
#[derive(Default)]
pub(super) struct Shadow(Vec<Option<Box<[Cell; PAGE]>>>);

/// A node of the graph; zero is none.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct Known(u32);

/// What a thread is ordered after.
#[derive(Clone, Copy, Default)]
pub(super) struct Viewpoint {
    pub block: u32,
    pub thread: u16,
    pub barrier: u32,
    pub warp_sync: u32,
    pub known: Known,
}

struct Node {
    time: u32,
    /// The thread that released here, and whether only its own block can acquire from it.
    release: Option<(Viewpoint, bool)>,
    parents: [Known; 2],
}

pub(super) struct Order {
    pub time: u32,
    nodes: Vec<Node>,
}

impl Viewpoint {
    fn follows(&self, earlier: &Stamp) -> bool {
        let same_warp = earlier.thread as usize / WARP_SIZE == self.thread as usize / WARP_SIZE;
        earlier.block == self.block
            && (earlier.thread == self.thread
                || earlier.time < self.barrier
                || (same_warp && earlier.time < self.warp_sync))
    }
}

impl Order {
    pub fn new() -> Self {
        Self { time: 1, nodes: Vec::new() }
    }

    pub fn tick(&mut self) -> u32 {
        self.time += 1;
        self.time
    }

    fn add(&mut self, release: Option<(Viewpoint, bool)>, parents: [Known; 2]) -> Known {
        let time = self.tick();
        self.nodes.push(Node { time, release, parents });
        Known(self.nodes.len() as u32)
    }

    /// Everything that `by` has done, or is ordered after.
    pub fn release(&mut self, by: Viewpoint, scope: Scope) -> Known {
        self.add(Some((by, scope == Scope::Block)), [by.known, Known(0)])
    }

    /// What a thread of `block` learns by acquiring `released`.
    pub fn visible(&self, released: Known, block: u32) -> Known {
        match released.0.checked_sub(1).and_then(|index| self.nodes[index as usize].release) {
            Some((by, true)) if by.block != block => Known(0),
            _ => released,
        }
    }

    pub fn join(&mut self, a: Known, b: Known) -> Known {
        match (a.0, b.0) {
            (0, _) => b,
            (_, 0) => a,
            _ if a == b => a,
            _ => self.add(None, [a, b]),
        }
    }

    fn happens_before(&self, earlier: &Stamp, now: &Viewpoint) -> bool {
        earlier.time == 0
            || now.follows(earlier)
            || (now.known.0 != 0 && self.is_released(earlier, now.known))
    }

    fn is_released(&self, earlier: &Stamp, known: Known) -> bool {
        let (mut queue, mut seen) = (VecDeque::from([known]), FxHashSet::default());
        while let Some(Known(index)) = queue.pop_front() {
            let node = &self.nodes[index as usize - 1];
            if node.time <= earlier.time {
                continue;
            }
            if node.release.is_some_and(|(by, _)| by.follows(earlier)) {
                return true;
            }
            queue.extend(node.parents.into_iter().filter(|parent| parent.0 != 0 && seen.insert(*parent)));
        }
        false
    }
}

impl Shadow {
    /// Records an access to the place `index`. If it races, returns the other access and whether that wrote.
    pub fn access(
        &mut self,
        index: usize,
        stamp: Stamp,
        writes: bool,
        now: &Viewpoint,
        order: &Order,
    ) -> Option<(Stamp, bool)> {
        if self.0.len() <= index / PAGE {
            self.0.resize(index / PAGE + 1, None);
        }
        let cell =
            &mut self.0[index / PAGE].get_or_insert_with(|| Box::new([Cell::default(); PAGE]))[index % PAGE];
        let races = |earlier: &Stamp| {
            let scope = stamp.atomic.min(earlier.atomic);
            let both_atomic = scope.is_some_and(|scope| scope > Scope::Block || earlier.block == stamp.block);
            !both_atomic && !order.happens_before(earlier, now)
        };
        if races(&cell.write) {
            return Some((cell.write, true));
        }
        if !writes {
            let replaced = cell.reads[0].time != 0 && !now.follows(&cell.reads[0]);
            cell.reads[usize::from(replaced)] = stamp;
            return None;
        }
        cell.write = stamp;
        cell.reads.iter().find(|read| races(read)).map(|read| (*read, false))
    }
}
