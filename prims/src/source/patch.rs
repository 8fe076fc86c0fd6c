//! Views that run across a traversal. A block reads its patch of them along their own dense axis into shared
//! memory, and from there along the traversal's.

use super::addressing::Addressing;
use super::{At, Layout, Traversal, dividing, full_width};
use crate::tuning::VECTOR_BYTES;
use std::cell::Cell;
use warpwright::Span;
use warpwright::prelude::*;

/// The bytes in one bank of shared memory.
const BANK: usize = 4;

/// A patch's extent along the second or third group of a traversal.
#[device]
#[derive(Clone, Copy, Debug)]
pub struct Side {
    /// A power of two.
    #[comptime]
    pub most: usize,
    /// The group's length, if one patch spans it. Runs may then go on past its end.
    pub whole: Option<FastDivmod<u32>>,
}

#[device]
#[derive(Clone, Copy, Debug)]
pub struct PatchShape {
    pub rows: Side,
    pub columns: Side,
}

/// The part of a traversal that one block works on: rows along the second group, and columns along the third.
#[device]
pub struct Patch {
    pub(crate) shape: PatchShape,
    pub(crate) corner: At,
    /// The rows and columns that lie inside the source.
    pub(crate) filled: [u32; 2],
}

/// The host's plan for the views that run across a traversal.
#[derive(Clone, Debug)]
pub struct Crossing {
    pub shape: PatchShape,
    /// A view is staged if it is denser along the first of these axes than along the second.
    pub axes: [usize; 2],
    /// The bytes of shared memory that the views bound so far have taken.
    pub taken: Cell<usize>,
}

/// Where a view's patch lies in shared memory: column by column, with a gap between those of different lanes.
#[device]
pub struct Staged {
    shape: PatchShape,
    #[comptime]
    start: usize,
    #[comptime]
    gap: usize,
    /// The widths of the runs that are loaded, and of those that are read.
    #[comptime]
    widths: (usize, usize),
}

#[device]
impl Side {
    pub fn len(&self) -> u32 {
        match &self.whole {
            Some(len) => len.divisor(),
            None => self.most as u32,
        }
    }

    fn div_mod(&self, index: u32) -> (u32, u32) {
        match &self.whole {
            Some(len) => len.div_mod(index),
            None => (index / self.most as u32, index % self.most as u32),
        }
    }
}

#[device]
impl Patch {
    fn transposed(&self) -> Self {
        let ([outer, row, column], [rows, columns]) = (self.corner, self.filled);
        let shape = PatchShape { rows: self.shape.columns, columns: self.shape.rows };
        Self { shape, corner: [outer, column, row], filled: [columns, rows] }
    }

    /// The row and column of each of the caller's runs, and whether it lies inside the source.
    pub(crate) fn runs(&self, width: usize) -> Sequence<(u32, u32, bool)> {
        let PatchShape { rows, columns } = self.shape;
        Sequence::from_fn((rows.most * columns.most).div_ceil(BLOCK_DIM * width), |run| {
            let (row, column) = columns.div_mod(((run * BLOCK_DIM + THREAD_POS) * width) as u32);
            (row, column, (row < self.filled[0]) & (columns.whole.is_some() || column < self.filled[1]))
        })
    }

    pub(crate) fn at(&self, row: u32, column: u32) -> At {
        [self.corner[0], self.corner[1] + row as usize, self.corner[2] + column as usize]
    }
}

impl PatchShape {
    /// The longest run, up to `width`, that never lies partly outside a source of `rows` by `columns`.
    pub fn run_width(&self, width: usize, rows: usize, columns: usize) -> usize {
        match self.columns.whole {
            Some(_) => dividing(dividing(width, rows * columns), self.rows.len() as usize * columns),
            None => dividing(width.min(self.columns.most), columns),
        }
    }
}

impl Crossing {
    pub fn stages(&self, layout: Layout, traversal: &Traversal) -> bool {
        let [across, along] = self.axes.map(|axis| traversal.stride(layout, axis).unsigned_abs());
        (1..along).contains(&across) && layout.size.is_power_of_two() && layout.size <= VECTOR_BYTES
    }

    /// The shared memory for one view whose elements have `size` bytes.
    pub fn bytes(&self, size: usize) -> usize {
        let PatchShape { rows, columns } = self.shape;
        (columns.most * (rows.most * size + size.max(BANK))).next_multiple_of(VECTOR_BYTES)
    }

    /// How to load the view, and where to put it.
    pub fn plan(&self, layout: Layout, traversal: &Traversal) -> (Addressing, Staged) {
        let (PatchShape { rows, columns }, size, lens) = (self.shape, layout.size, traversal.lens());
        let mut width =
            PatchShape { rows: columns, columns: rows }.run_width(full_width(size), lens[2], lens[1]);
        // Lanes read this far apart. A gap makes that an odd number of banks.
        let (apart, word) = (traversal.width * rows.len() as usize, (BANK / size).max(1));
        let gap = if apart.is_multiple_of(2 * word) { word } else { 0 };
        if gap > 0 {
            width = dividing(width, apart);
        }
        let start = self.taken.replace(self.taken.get() + self.bytes(size)) / size;
        let staged = Staged { shape: self.shape, start, gap, widths: (width, traversal.width) };
        (Addressing::new(layout, &traversal.transposed(width, rows.whole.is_some())), staged)
    }
}

#[device]
impl Staged {
    fn index(&self, row: u32, column: u32) -> u32 {
        self.start as u32
            + column * self.shape.rows.len()
            + row
            + column / self.widths.1 as u32 * self.gap as u32
    }

    pub fn fill<T: Element>(&self, data: &Span<T>, addressing: &Addressing, patch: &Patch) {
        let (patch, width) = (patch.transposed(), self.widths.0);
        let (runs, word) = (patch.runs(width), (BANK / size_of::<T>()).clamp(1, width));
        // A run outside reads the corner instead. With no branches, all loads are in flight together.
        let values = Sequence::from_fn(runs.len(), |run| {
            let (column, row, inside) = runs[run];
            addressing.load(
                data,
                patch.at(if inside { column } else { 0 }, if inside { row } else { 0 }),
                width,
            )
        });
        #[unroll]
        for (&(column, row, inside), values) in runs.iter().zip(&values) {
            if inside {
                #[unroll]
                for first in (0..width).step_by(word) {
                    let piece = Sequence::from_fn(word, |i| values[first + i]);
                    dynamic_shared().store_vector((self.index(row, column) + first as u32) as usize, &piece);
                }
            }
        }
    }

    pub fn read_run<T: Element>(&self, at: At, width: usize) -> Sequence<T> {
        let PatchShape { rows, columns } = self.shape;
        assert!(width == 1 || width == self.widths.1, "a run has the traversal's width");
        let (row, column) = (at[1] as u32 % rows.most as u32, at[2] as u32 % columns.most as u32);
        Sequence::from_fn(width, |i| {
            let index = if columns.whole.is_some() {
                let (carry, column) = columns.div_mod(column + i as u32);
                self.index((row + carry) % rows.most as u32, column)
            } else {
                self.index(row, column / width as u32 * width as u32) + i as u32 * rows.len()
            };
            // SAFETY: the row and the column are below the sides' `most`, for which `Crossing::bytes` has room.
            unsafe { *dynamic_shared::<T>().get_unchecked(index as usize) }
        })
    }
}
