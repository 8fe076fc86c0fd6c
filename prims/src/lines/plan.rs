//! Chooses the tile and the launch for some lines.

use super::{Direction, Lines, Tile};
use crate::source::{Traversal, dividing};
use crate::tuning::{
    BLOCK, COLUMN_FEWEST_SCANNED, COLUMN_MOST_RUNS, PACKED_BYTES, PACKED_LONGEST, PACKED_THREAD_BYTES,
    ROW_FEWEST_LANES, SECTOR, STASH_MOST_TILES, STRIP_STATE_BYTES,
};
use crate::warp::Team;
use std::cmp::Reverse;
use warpwright::Dims;
use warpwright::prelude::*;

/// The axes of a shape as outer ones, those of the line, and inner ones.
#[derive(Clone)]
pub struct Arrangement {
    pub shape: Dims,
    pub order: Dims,
    pub cuts: [usize; 2],
    /// The number of positions in each of the three.
    pub lens: [usize; 3],
}

/// What an engine allows a tile.
#[derive(Clone, Copy)]
pub struct Budget {
    /// The longest run, and the bytes in each of its elements.
    pub width: usize,
    pub size: usize,
    /// The most elements that a thread holds.
    pub elements: usize,
    /// The most lanes of a warp that share columns, and the most warps that work together.
    pub lanes: usize,
    pub warps: usize,
    /// The bytes across that a team takes of columns.
    pub strip_bytes: usize,
    /// The bytes of a state.
    pub state: usize,
    /// The bytes of an element that is read, and of the one that is written for it, if any is.
    pub read: usize,
    pub written: usize,
    /// Whether a thread's elements must be neighbours.
    pub ordered: bool,
}

pub struct Plan {
    pub traversal: Traversal,
    pub tile: Tile,
    pub lines: Lines,
}

impl Arrangement {
    /// Lines along `axes`, for elements of `size` bytes that lie `strides` apart. Other axes are taken in the order of
    /// memory, and so are those of the line unless it is `ordered`.
    pub fn new(shape: &[usize], axes: &[usize], strides: &[usize], size: usize, ordered: bool) -> Self {
        let moving = (0..shape.len()).filter(|&axis| shape[axis] != 1);
        let (mut line, mut kept): (Dims, Dims) = moving.partition(|axis| axes.contains(axis));
        kept.sort_by_key(|&axis| Reverse(strides[axis]));
        if !ordered {
            line.sort_by_key(|&axis| Reverse(strides[axis]));
        }
        let count = |axes: &[usize]| axes.iter().map(|&axis| shape[axis]).product::<usize>();
        let nearest = line.last().map_or(usize::MAX, |&axis| strides[axis]);
        let mut outer = kept.partition_point(|&axis| strides[axis] > nearest);
        // A line in scraps of less than a sector is better read across.
        if let ([_, ..], Some(&next)) =
            (&line[..], kept.get(outer.wrapping_sub(1)).filter(|_| outer == kept.len()))
        {
            let scrap = line.iter().rev().take_while(|&&axis| strides[axis] < strides[next]).count();
            if scrap < line.len() && count(&line[line.len() - scrap..]) * size < SECTOR {
                outer = 0;
            }
        }
        let lens = [count(&kept[..outer]), count(&line), count(&kept[outer..])];
        let cuts = [outer, outer + line.len()];
        kept.insert_from_slice(outer, &line);
        Self { shape: Dims::from_slice(shape), order: kept, cuts, lens }
    }

    /// Lines along `axes` of a row-major tensor.
    pub fn row_major(shape: &[usize], axes: &[usize], size: usize) -> Self {
        Self::new(shape, axes, &Dims::from_iter((1..=shape.len()).rev()), size, true)
    }
}

impl Budget {
    /// With runs that a thread can hold. A lazy source's elements may be larger than any that it loads.
    fn capped(self) -> Self {
        Self { width: self.width.min(1 << self.elements.max(1).ilog2()), ..self }
    }
}

impl Plan {
    /// A plan whose teams are as large as the lines need, up to the budget, and hold one tile of one part each.
    pub fn new(arrangement: &Arrangement, budget: Budget) -> Self {
        let [outer, len, inner] = arrangement.lens;
        let budget = budget.capped();
        let tile = if inner > 1 {
            columns(len, inner, budget)
        } else {
            packed(outer, len, budget).unwrap_or_else(|| rows(len, budget))
        };
        Self::with_tile(arrangement, tile, budget.written > 0)
    }

    /// The same for one row, whose team is a block however short it is.
    pub fn for_whole_blocks(arrangement: &Arrangement, budget: Budget) -> Self {
        let (team, warps) = (Team { lanes: WARP_SIZE, stride: 1 }, budget.warps);
        Self::with_tile(
            arrangement,
            Tile { team, warps, ..rows(arrangement.lens[1], budget.capped()) },
            false,
        )
    }

    /// Lets each block hold several tiles of elements of `size` bytes in up to `bytes` of shared memory, and says how many.
    pub fn stash(&mut self, size: usize, bytes: usize) -> usize {
        self.cut(
            (bytes / (self.tile.threads() * self.tile.held() * size.max(1))).clamp(1, STASH_MOST_TILES),
            true,
        );
        self.lines.span / (self.tile.len() * self.tile.warps)
    }

    fn with_tile(arrangement: &Arrangement, tile: Tile, skewed: bool) -> Self {
        let Arrangement { shape, order, cuts, lens: [outer, len, inner] } = arrangement;
        let cuts = match tile.direction {
            Direction::Rows => [cuts[0]; 2],
            Direction::Columns => *cuts,
            Direction::Packed => [0, 0],
        };
        let mut traversal = Traversal::grouped(shape, order.clone(), cuts, tile.width);
        traversal.anywhere = match tile.direction {
            Direction::Rows => tile.ragged,
            Direction::Columns => !inner.is_multiple_of(tile.width),
            Direction::Packed => false,
        };
        let strips = several(inner.div_ceil(tile.team.stride * tile.lines));
        let lines = Lines {
            outer: *outer,
            len: *len,
            inner: *inner,
            span: 0,
            strips,
            parts: None,
            parts_together: false,
        };
        let mut plan = Self { traversal, tile, lines };
        plan.cut(1, skewed);
        plan
    }

    /// The tiles of all its warps that a line fills. If pieces are `skewed`, the first may start before it.
    pub fn tiles(&self, skewed: bool) -> usize {
        let skew = if skewed && self.tile.direction == Direction::Rows && self.tile.ragged {
            self.tile.width - 1
        } else {
            0
        };
        (self.lines.len + skew).div_ceil(self.tile.len() * self.tile.warps)
    }

    /// Cuts the lines into even parts of up to `tiles` tiles.
    pub fn cut(&mut self, tiles: usize, skewed: bool) {
        let parts = self.tiles(skewed).div_ceil(tiles);
        self.lines.span = self.tiles(skewed).div_ceil(parts) * self.tile.len() * self.tile.warps;
        self.lines.parts = several(parts);
    }

    pub fn parts(&self) -> usize {
        self.lines.parts()
    }

    /// The teams that one part of every line takes.
    pub fn groups(&self) -> usize {
        self.lines.outer * self.lines.strips.map_or(1, |strips| strips.divisor())
    }

    /// The grid, for a launch of the engine `name`.
    pub fn grid(&self, name: &str) -> Grid {
        let Self { tile, lines, .. } = self;
        tracing::debug!(
            target: "warpwright::plan",
            outer = lines.outer, len = lines.len, inner = lines.inner, direction = ?tile.direction, width = tile.width,
            ragged = tile.ragged, warps = tile.warps, split = self.parts() > 1, parts = self.parts(), "{name}"
        );
        match tile.direction {
            Direction::Packed => Grid::covering_with(lines.outer.div_ceil(tile.lines), BLOCK / 2),
            _ if tile.warps > 1 => Grid::new(self.groups() * self.parts(), tile.threads()),
            _ => Grid::covering_with(self.groups() * tile.threads(), BLOCK),
        }
    }
}

fn several(count: usize) -> Option<FastDivmod<usize>> {
    (count > 1).then(|| FastDivmod::new(count))
}

const SINGLE: Tile = Tile {
    direction: Direction::Rows,
    width: 1,
    lines: 1,
    pieces: 1,
    piece_len: 1,
    step: 1,
    team: Team { lanes: 1, stride: 1 },
    warps: 1,
    ragged: false,
    reversed: false,
};

/// For many short rows that whole runs do not fill.
fn packed(outer: usize, len: usize, Budget { width, read, written, elements, .. }: Budget) -> Option<Tile> {
    let pays = !len.is_multiple_of(width)
        && outer >= BLOCK
        && len <= PACKED_LONGEST
        && len * (read + written) <= PACKED_BYTES;
    let lines = (PACKED_THREAD_BYTES / read.max(1)).min(elements).div_ceil(len).max(1);
    let ragged = !(outer * len).is_multiple_of(width);
    pays.then_some(Tile { direction: Direction::Packed, width, lines, piece_len: len, ragged, ..SINGLE })
}

fn rows(len: usize, budget: Budget) -> Tile {
    let width = budget.width.min(1 << len.ilog2());
    let ragged = !len.is_multiple_of(width);
    let runs = (len + if ragged && budget.written > 0 { width - 1 } else { 0 }).div_ceil(width);
    let most = (budget.elements / width).max(1);
    // Fewer lanes shuffle less, but a team's load should still fill a line of the cache.
    let fewest = ROW_FEWEST_LANES.min(1 << (runs / if budget.written > 0 { 1 } else { 2 }).max(1).ilog2());
    let threads = runs.div_ceil(most).next_power_of_two().clamp(fewest, WARP_SIZE * budget.warps);
    let (team, warps) = (Team { lanes: threads.min(WARP_SIZE), stride: 1 }, threads.div_ceil(WARP_SIZE));
    Tile { width, pieces: runs.div_ceil(threads).min(most), piece_len: width, team, warps, ragged, ..SINGLE }
}

fn columns(len: usize, inner: usize, budget: Budget) -> Tile {
    // Warps pass each other the states of all their columns through shared memory.
    let most_columns = 1 << (STRIP_STATE_BYTES / budget.state.max(1)).max(WARP_SIZE).ilog2();
    let budget = Budget { width: budget.width.min(most_columns / ROW_FEWEST_LANES), ..budget };
    // A scan passes on a state for each piece, so its pieces must not be short.
    let is_scan = budget.ordered && budget.written > 0;
    let narrower = 1 << (budget.elements / len.min(COLUMN_FEWEST_SCANNED)).max(1).ilog2();
    let budget = Budget { width: if is_scan { budget.width.min(narrower) } else { budget.width }, ..budget };
    // The last run of a row may overlap the one before it, but only if it is not written.
    let width =
        if budget.written > 0 { dividing(budget.width, inner) } else { budget.width.min(1 << inner.ilog2()) };
    let (runs, most) =
        (inner.div_ceil(width).next_power_of_two(), (budget.elements / width).clamp(1, COLUMN_MOST_RUNS));
    // Even pieces waste least of a short line.
    let piece_len = if len < 4 * most { len.div_ceil(len.div_ceil(most)) } else { most };
    let along = len.div_ceil(piece_len).next_power_of_two().min(budget.lanes * budget.warps);
    let across = (budget.strip_bytes / (width * budget.size))
        .next_power_of_two()
        .min(most_columns / width)
        .max(WARP_SIZE / along)
        .min(WARP_SIZE)
        .min(runs);
    let lanes = along.min(WARP_SIZE / across);
    let (warps, step) = ((along / lanes).min(budget.warps), if budget.ordered { 1 } else { lanes });
    let (team, ragged) = (Team { lanes, stride: across }, !len.is_multiple_of(piece_len * step));
    Tile {
        direction: Direction::Columns,
        width,
        lines: width,
        piece_len,
        step,
        team,
        warps,
        ragged,
        ..SINGLE
    }
}
