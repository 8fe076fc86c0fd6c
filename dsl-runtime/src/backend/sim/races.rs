//! Finds data races: two accesses to one place, one of them a write, of which neither happens before the other.
//!
//! One clock counts the launch's synchronising events, and each access is stamped with it. An earlier access
//! happens before the present one if it is the same thread's, if a barrier or `warp::sync` of both lies
//! between, or if a chain of releases and acquires leads from it. Those chains form a graph that is searched
//! only when nothing simpler orders two accesses.

use crate::ir::{Scope, WARP_SIZE};
use rustc_hash::FxHashSet;
use std::collections::VecDeque;
use std::ops::Range;

const PAGE: usize = 256;

/// What an access does, and where in the program.
#[derive(Clone, Copy)]
pub(super) struct Event {
    pub instruction: u32,
    pub writes: bool,
    pub atomic: Option<Scope>,
}

/// An access. A time of zero means that there was none.
#[derive(Clone, Copy, Default)]
pub(super) struct Stamp {
    pub block: u32,
    pub thread: u16,
    pub writes: bool,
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

/// The accesses to `PAGE` neighbouring places.
#[derive(Clone)]
enum Page {
    Untouched,
    /// One access for each place, which stands for all before it. This is enough for most of global memory.
    Latest(Box<[Stamp; PAGE]>),
    Full(Box<[Cell; PAGE]>),
}

/// The accesses to one memory.
#[derive(Default)]
pub(super) struct Shadow(Vec<Page>);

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
    has_atomics: bool,
}

impl Viewpoint {
    #[inline]
    fn follows(&self, earlier: &Stamp) -> bool {
        let same_warp = earlier.thread as usize / WARP_SIZE == self.thread as usize / WARP_SIZE;
        earlier.block == self.block
            && (earlier.thread == self.thread
                || earlier.time < self.barrier
                || (same_warp && earlier.time < self.warp_sync))
    }
}

impl Order {
    pub fn new(has_atomics: bool) -> Self {
        Self { time: 1, nodes: Vec::new(), has_atomics }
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

    #[inline]
    fn happens_before(&self, earlier: &Stamp, now: &Viewpoint) -> bool {
        earlier.time == 0
            || now.follows(earlier)
            || (now.known.0 != 0 && self.is_released(earlier, now.known))
    }

    #[inline(never)]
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

impl Event {
    #[inline(always)]
    pub fn stamp(self, now: &Viewpoint, order: &Order) -> Stamp {
        let Self { instruction, writes, atomic } = self;
        Stamp { block: now.block, thread: now.thread, writes, atomic, time: order.time, instruction }
    }

    #[inline(always)]
    fn races_with(self, earlier: &Stamp, now: &Viewpoint, order: &Order) -> bool {
        let scope = self.atomic.min(earlier.atomic);
        let both_atomic = scope.is_some_and(|scope| scope > Scope::Block || earlier.block == now.block);
        !both_atomic && !order.happens_before(earlier, now)
    }

    /// Whether this access needs no record of an `earlier` one that happens before it.
    #[inline]
    fn replaces(self, earlier: &Stamp, order: &Order) -> bool {
        // Whatever races with a read also races with a plain write that follows it, unless an atomic write
        // takes the place of that one.
        self.writes == earlier.writes || (self.writes && !order.has_atomics)
    }
}

impl Cell {
    fn holding(stamp: Stamp) -> Self {
        match stamp.writes {
            true => Self { write: stamp, ..Self::default() },
            false => Self { reads: [stamp, Stamp::default()], ..Self::default() },
        }
    }

    #[inline(never)]
    fn access(&mut self, event: Event, now: &Viewpoint, order: &Order) -> Option<Stamp> {
        if event.races_with(&self.write, now, order) {
            return Some(self.write);
        }
        if !event.writes {
            let replaced = self.reads[0].time != 0 && !now.follows(&self.reads[0]);
            self.reads[usize::from(replaced)] = event.stamp(now, order);
            return None;
        }
        self.write = event.stamp(now, order);
        self.reads.iter().find(|read| event.races_with(read, now, order)).copied()
    }
}

impl Shadow {
    /// Records an access to the place `index`. If it races, returns the other access.
    #[inline(always)]
    pub fn access(&mut self, index: usize, event: Event, now: &Viewpoint, order: &Order) -> Option<Stamp> {
        match self.0.get_mut(index / PAGE) {
            Some(Page::Latest(stamps)) => {
                let latest = &mut stamps[index % PAGE];
                if latest.time == 0 || (now.follows(latest) && event.replaces(latest, order)) {
                    *latest = event.stamp(now, order);
                    return None;
                }
            }
            Some(Page::Full(cells)) => return cells[index % PAGE].access(event, now, order),
            Some(Page::Untouched) | None => {}
        }
        self.grow_and_access(index, event, now, order)
    }

    /// The same for several places.
    #[inline(never)]
    pub fn access_all(
        &mut self,
        mut places: Range<usize>,
        event: Event,
        now: &Viewpoint,
        order: &Order,
    ) -> Option<Stamp> {
        places.find_map(|index| self.access(index, event, now, order))
    }

    /// Gives the page of `index` its next larger form, and tries again.
    #[cold]
    #[inline(never)]
    fn grow_and_access(
        &mut self,
        index: usize,
        event: Event,
        now: &Viewpoint,
        order: &Order,
    ) -> Option<Stamp> {
        let page = index / PAGE;
        if self.0.len() <= page {
            self.0.resize(page + 1, Page::Untouched);
        }
        self.0[page] = match &self.0[page] {
            Page::Untouched => Page::Latest(Box::new([Stamp::default(); PAGE])),
            Page::Latest(stamps) => Page::Full(Box::new(stamps.map(Cell::holding))),
            Page::Full(_) => unreachable!("a full page takes any access"),
        };
        self.access(index, event, now, order)
    }
}
