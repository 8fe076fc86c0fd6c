//! How a map goes through its elements: always in the order in which the target lies in memory.

use crate::source::{Crossing, Extent, Layout, PatchShape, Side, Stretch, Traversal, dividing, full_width};
use crate::tuning::{
    BLOCK, BROKEN_RUNS, PATCH_BYTES, PATCH_FEWEST, PATCH_MOST_RUNS, PATCH_SHORT_SIDE, PATCH_SIDE, SECTOR,
};
use std::cell::Cell;
use warpwright::Dims;
use warpwright::prelude::*;

/// Visits the layouts of a source.
pub type Layouts<'a> = &'a dyn Fn(&mut dyn FnMut(Layout));

pub enum Plan {
    Runs { traversal: Traversal, len: usize, rows: Option<(usize, FastDivmod<usize>)> },
    Patches { traversal: Traversal, shape: PatchShape, shared_bytes: usize },
}

/// The axes along which `layout` moves, from the farthest stride to the nearest.
fn memory_order(layout: Layout, shape: &[usize]) -> Dims {
    let stride = |axis: usize| layout.stride(axis, shape.len()).unsigned_abs();
    let mut order: Dims = (0..shape.len()).filter(|&axis| stride(axis) != 0).collect();
    order.sort_unstable_by_key(|&axis| std::cmp::Reverse(stride(axis)));
    order
}

impl Plan {
    pub fn new(device: &Device, sources: Layouts, target: Layout, width: usize) -> Self {
        let (order, len) = (memory_order(target, target.shape), target.shape.iter().product());
        let mut traversal = Traversal::grouped(target.shape, order, [0, 0], width);
        if len >= PATCH_FEWEST
            && let Some(plan) =
                Self::patches(sources, target, &traversal, len / device.properties().multiprocessors)
        {
            return plan;
        }
        let stretch = Stretch::of(target, &traversal);
        let is_aligned =
            stretch.aligned == width && (stretch.outside == 0 || stretch.len.is_multiple_of(width));
        if stretch.stride == 1 && is_aligned {
            return Self::Runs { traversal, len, rows: None };
        }
        if stretch.stride.abs() == 1 && stretch.len >= BROKEN_RUNS * width {
            (traversal.cuts, traversal.anywhere) = ([0, stretch.outside], true);
            let runs = FastDivmod::new((stretch.len + width - 1).div_ceil(width));
            return Self::Runs { traversal, len: stretch.len, rows: Some((len / stretch.len, runs)) };
        }
        // Neighbouring lanes should write neighbouring elements, since stores are not merged in the cache.
        traversal.width = if stretch.stride == 1 { dividing(stretch.aligned, stretch.len) } else { 1 };
        Self::Runs { traversal, len, rows: None }
    }

    /// Columns are the target's dense axes, and rows those of the largest view that runs across it. A patch has no more
    /// than a multiprocessor's `share` of the elements, unless that is too few for a block.
    fn patches(sources: Layouts, target: Layout, flat: &Traversal, share: usize) -> Option<Self> {
        let (shape, own) = (target.shape, &flat.order);
        let count = |axes: &[usize]| axes.iter().map(|&axis| shape[axis]).product::<usize>();
        let mut largest: Option<(usize, Dims, [usize; 2])> = None;
        sources(&mut |layout| {
            let other = memory_order(layout, shape);
            let moving: Dims = own.iter().copied().filter(|axis| other.contains(axis)).collect();
            let shared = moving.iter().rev().zip(other.iter().rev()).take_while(|(a, b)| a == b).count();
            let (rest, common) = other.split_at(other.len() - shared);
            if let Some(&across) = rest.last()
                && count(common) * layout.size < 2 * SECTOR
                && largest.as_ref().is_none_or(|(bytes, ..)| layout.bytes() > *bytes)
            {
                largest = Some((layout.bytes(), rest.into(), [across, moving[rest.len() - 1]]));
            }
        });
        let (_, other, axes) = largest?;

        // Each side takes axes until it is long enough for little to be wasted at its end.
        let is_long =
            |axes: &[usize]| count(axes).is_multiple_of(PATCH_SIDE * 2) || count(axes) >= PATCH_SIDE * 16;
        let (mut rows, mut columns) = (Dims::from_elem(axes[0], 1), Dims::<usize>::new());
        let (mut next_rows, mut next_columns) =
            (other.iter().rev().skip(1).peekable(), own.iter().rev().peekable());
        loop {
            let row = next_rows.peek().is_some_and(|axis| !columns.contains(axis)) && !is_long(&rows);
            let column = next_columns.peek().is_some_and(|axis| !rows.contains(axis)) && !is_long(&columns);
            match (row, column) {
                (_, true) if !row || !columns.contains(&axes[1]) || count(&columns) <= count(&rows) => {
                    columns.insert_many(0, next_columns.next().copied())
                }
                (true, _) => rows.insert_many(0, next_rows.next().copied()),
                _ => break,
            }
        }
        // Two short sides would leave a block idle. Further axes do not lie beside theirs, but fill it.
        let mut outer: Dims =
            own.iter().copied().filter(|axis| !rows.contains(axis) && !columns.contains(axis)).collect();
        while count(&rows) * count(&columns) < PATCH_SIDE * PATCH_SIDE && !outer.is_empty() {
            rows.insert_many(0, outer.pop());
        }
        let (lens, cuts) = ([count(&rows), count(&columns)], [outer.len(), outer.len() + rows.len()]);
        let mut traversal = Traversal::grouped(
            shape,
            [outer, rows, columns].into_iter().flatten().collect(),
            cuts,
            flat.width,
        );

        let side = |most: usize, len: usize, is_shorter: bool| {
            let extent = match len {
                _ if len > most || !is_shorter => Extent::Part,
                ..=PATCH_SHORT_SIDE => Extent::Short(len as u32),
                _ => Extent::Whole(FastDivmod::new(len as u32)),
            };
            Side { most, extent }
        };
        let none = PatchShape { rows: side(1, 1, false), columns: side(1, 1, false) };
        let mut crossing = Crossing { shape: none, axes, taken: Cell::new(0) };
        let mut sizes = Dims::<usize>::new();
        sources(&mut |layout| sizes.extend(crossing.stages(layout, flat).then_some(layout.size)));
        let widest = *sizes.iter().max()?;
        let mut elements =
            1 << (PATCH_BYTES / sizes.iter().sum::<usize>()).min(share.max(4 * BLOCK)).max(BLOCK).ilog2();
        let shared_bytes = loop {
            let [rows, columns] = split(elements, lens);
            crossing.shape = PatchShape {
                rows: side(rows, lens[0], lens[0] <= lens[1]),
                columns: side(columns, lens[1], lens[0] > lens[1]),
            };
            (traversal.width, traversal.wraps) =
                (crossing.shape.run_width(flat.width, lens[0], lens[1]), crossing.shape.columns.spans());
            let stretch = Stretch::of(target, &traversal);
            let is_whole = stretch.outside == cuts[usize::from(!traversal.wraps)];
            traversal.width = if is_whole { stretch.aligned } else { dividing(stretch.aligned, stretch.len) };
            let across = PatchShape { rows: crossing.shape.columns, columns: crossing.shape.rows };
            let narrowest = traversal.width.min(across.run_width(full_width(widest), lens[1], lens[0]));
            // Short sides make long lines, whose elements take a register each on their way.
            let is_short = lens[0].min(lens[1]) <= PATCH_SHORT_SIDE;
            let bytes: usize = sizes.iter().map(|&size| crossing.bytes(size)).sum();
            if elements <= BLOCK * PATCH_MOST_RUNS * if is_short { narrowest.min(2) } else { narrowest }
                && (bytes <= PATCH_BYTES * 3 / 2 || elements == 1)
            {
                break bytes;
            }
            elements /= 2;
        };
        let shape = crossing.shape;
        traversal.crossing = Some(crossing);
        Some(Self::Patches { traversal, shape, shared_bytes })
    }
}

/// The sides of a patch of `elements`: about square, unless the source is short along one, which it then spans.
fn split(elements: usize, [rows, columns]: [usize; 2]) -> [usize; 2] {
    let square = 1 << elements.ilog2().div_ceil(2);
    let spanning = |len: usize| len.next_power_of_two();
    match rows.min(columns) {
        short if short > square => [elements / square, square],
        short if short == rows => [spanning(rows), elements / spanning(rows)],
        _ => [elements / spanning(columns), spanning(columns)],
    }
}
