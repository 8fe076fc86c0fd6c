//! Views that run across a traversal. A block reads its patch of them along their own dense axis into shared
//! memory, and from there along the traversal's.

use super::addressing::Addressing;
use super::{At, Layout, Traversal, dividing, full_width};
use crate::tuning::VECTOR_BYTES;
use std::cell::Cell;
use warpwright::prelude::*;
use warpwright::{Span, unchecked};

/// The bytes in one bank of shared memory.
const BANK: usize = 4;

/// A patch's extent along the second or third group of a traversal.
#[device]
#[derive(Clone, Copy, Debug)]
pub struct Side {
    /// A power of two.
    #[comptime]
    pub most: usize,
    pub extent: Extent,
}

/// One side at most spans its group. Runs along that one go on past its end.
#[device]
#[derive(Clone, Copy, Debug)]
pub enum Extent {
    Part,
    /// The group's length. So few are this short that each can have its own kernel.
    Short(#[comptime] u32),
    Whole(FastDivmod<u32>),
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

/// Where a view's patch lies in shared memory.
///
/// It is stored in lines along one side: the one that spans its group, or else the rows. Runs along that side move
/// word by word. Those along the other move element by element, and a gap keeps their lanes in different banks.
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
    pub fn spans(&self) -> bool {
        !matches!(self.extent, Extent::Part)
    }

    pub fn len(&self) -> u32 {
        match &self.extent {
            Extent::Part => self.most as u32,
            Extent::Short(len) => *len,
            Extent::Whole(len) => len.divisor(),
        }
    }

    fn div_mod(&self, index: u32) -> (u32, u32) {
        if let Extent::Whole(len) = &self.extent {
            len.div_mod(index)
        } else {
            (index / self.len(), index % self.len())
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
    fn runs(&self, width: usize) -> Sequence<(u32, u32, bool)> {
        let PatchShape { rows, columns } = self.shape;
        let most = |side: Side| if let Extent::Short(len) = side.extent { len as usize } else { side.most };
        Sequence::from_fn((most(rows) * most(columns)).div_ceil(BLOCK_DIM * width), |run| {
            let (own, earlier) = ((THREAD_POS * width) as u32, (run * BLOCK_DIM * width) as u32);
            // Written so, the compiler sees that a thread's runs lie evenly apart.
            let (row, column) = match columns.spans() || columns.most > BLOCK_DIM * width {
                true => columns.div_mod(earlier + own),
                false => (own / columns.len() + earlier / columns.len(), own % columns.len()),
            };
            (row, column, (row < self.filled[0]) & (columns.spans() || column < self.filled[1]))
        })
    }

    /// Whether every run of every thread lies inside the source. It is left to `runs` to tell if a side spans its group.
    fn is_full(&self, width: usize) -> bool {
        let PatchShape { rows, columns } = self.shape;
        let is_even = !rows.spans() && !columns.spans() && rows.most * columns.most >= BLOCK_DIM * width;
        is_even && (self.filled[0] == rows.len()) & (self.filled[1] == columns.len())
    }

    /// Hands `work` the caller's runs, in code of its own where all are known to lie inside, which needs no branches.
    pub(crate) fn with_runs(&self, width: usize, mut work: impl FnMut(&[(u32, u32, bool)])) {
        let runs = self.runs(width);
        if self.is_full(width) {
            work(&Sequence::from_fn(runs.len(), |run| (runs[run].0, runs[run].1, true)))
        } else {
            work(&runs)
        }
    }

    pub(crate) fn at(&self, row: u32, column: u32) -> At {
        [self.corner[0], self.corner[1] + row as usize, self.corner[2] + column as usize]
    }
}

impl PatchShape {
    /// The longest run, up to `width`, that never lies partly outside a source of `rows` by `columns`.
    pub fn run_width(&self, width: usize, rows: usize, columns: usize) -> usize {
        match self.columns.spans() {
            true => dividing(dividing(width, rows * columns), self.rows.most * columns),
            false => dividing(width.min(self.columns.most), columns),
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
        // There is at most one gap in each line.
        let lines = if columns.spans() { rows.most } else { columns.most };
        (rows.most * columns.most * size + lines * size.max(BANK)).next_multiple_of(VECTOR_BYTES)
    }

    /// How to load the view, and where to put it.
    pub fn plan(&self, layout: Layout, traversal: &Traversal) -> (Traversal, Staged) {
        let (PatchShape { rows, columns }, size, lens) = (self.shape, layout.size, traversal.lens());
        let mut width =
            PatchShape { rows: columns, columns: rows }.run_width(full_width(size), lens[2], lens[1]);
        // Lanes that cross the lines are this far apart. A gap makes that an odd number of banks.
        let (apart, along) = match columns.spans() {
            true => (width * columns.len() as usize, traversal.width),
            false => (traversal.width * rows.len() as usize, 1),
        };
        let word = (BANK / size).max(1);
        let gap = if apart.is_multiple_of(along.max(2 * word)) { word } else { 0 };
        if gap > 0 && !columns.spans() {
            width = dividing(width, apart);
        }
        let start = self.taken.replace(self.taken.get() + self.bytes(size)) / size;
        let staged = Staged { shape: self.shape, start, gap, widths: (width, traversal.width) };
        (traversal.transposed(width, rows.spans()), staged)
    }
}

#[device]
impl Staged {
    /// Where the run of `width` at a row and column starts, the distance between its pieces, and their length.
    /// It goes along the rows if it is `loaded`, and along the columns if not.
    fn pieces<T>(&self, (row, column): (u32, u32), width: usize, loaded: bool) -> (usize, usize, usize) {
        let PatchShape { rows, columns } = self.shape;
        let (side, line, place, crossing) = match columns.spans() {
            true => (columns, row, column, self.widths.0),
            false => (rows, column, row, self.widths.1),
        };
        let first = (self.start as u32 + line * side.len() + place + line / crossing as u32 * self.gap as u32)
            as usize;
        let word = (BANK / size_of::<T>()).clamp(1, width);
        if loaded == columns.spans() { (first, side.len() as usize, 1) } else { (first, word, word) }
    }

    pub fn fill<T: Element>(&self, data: &Span<T>, addressing: &Addressing, patch: &Patch) {
        let (patch, width) = (patch.transposed(), self.widths.0);
        patch.with_runs(width, |runs| self.fill_runs(data, addressing, &patch, runs));
    }

    fn fill_runs<T: Element>(
        &self,
        data: &Span<T>,
        addressing: &Addressing,
        patch: &Patch,
        runs: &[(u32, u32, bool)],
    ) {
        let width = self.widths.0;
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
            let (first, apart, len) = self.pieces::<T>((row, column), width, true);
            #[unroll]
            for piece in 0..width / len {
                let piece_values = Sequence::from_fn(len, |i| values[piece * len + i]);
                if inside {
                    // SAFETY: the run lies in the patch, for which `Crossing::bytes` has room, and starts a word.
                    unsafe {
                        unchecked(|| dynamic_shared().store_vector(first + piece * apart, &piece_values))
                    };
                }
            }
        }
    }

    pub fn read_run<T: Element>(&self, at: At, width: usize) -> Sequence<T> {
        let PatchShape { rows, columns } = self.shape;
        let (first, apart, len) = self.pieces::<T>(
            (at[1] as u32 % rows.most as u32, at[2] as u32 % columns.most as u32),
            width,
            false,
        );
        // SAFETY: as in `fill`, since only a patch's kernel has staged views, and it reads the runs of its patch.
        let pieces = Sequence::from_fn(width / len, |piece| unsafe {
            unchecked(|| dynamic_shared::<T>().load_sequence(first + piece * apart, len))
        });
        Sequence::from_fn(width, |i| pieces[i / len][i % len])
    }
}
