//! Dense gathers. A block works on one line, or on a strip of neighbouring ones, which it copies to shared memory if
//! they fit. If not, the blocks that run together work on one strip, which stays in the L2 cache.

use super::index::resolve;
use crate::source::{At, Read, Source, Target, Traversal, Write, dividing, full_width};
use crate::tuning::{BLOCK, GATHER_RUNS, GATHER_STRIP_BYTES, LARGEST_BLOCK, SECTOR, STAGED_DENSITY};
use warpwright::prelude::*;
use warpwright::{Dims, Result};

#[device]
#[derive(Clone, Copy)]
pub struct Strips {
    len: usize,
    picks: usize,
    inner: usize,
    /// The strips across `inner`, the blocks that share one, and the picks of each.
    strips: FastDivmod<usize>,
    blocks: FastDivmod<usize>,
    span: usize,
    /// The lines in a strip. With one, runs go along it.
    #[comptime]
    lines: usize,
    #[comptime]
    is_staged: bool,
    /// The widths of the source's runs, and of those of the indices and the output.
    #[comptime]
    widths: (usize, usize),
}

#[device]
impl Strips {
    /// The block's threads read the elements from `first` to `end` of the strip at `corner`, and each hands its own runs to `visit`.
    fn for_each_run<R: Read>(
        &self,
        source: &R,
        corner: At,
        (first, end): (usize, usize),
        width: usize,
        mut visit: impl FnMut(usize, At, &[R::Item]),
    ) {
        let (step, column) = (BLOCK_DIM * width, corner[2] + THREAD_POS * width % self.lines);
        if column >= self.inner {
            return;
        }
        let at = |index: usize| {
            if self.lines == 1 { [corner[0], 0, index] } else { [corner[0], index / self.lines, column] }
        };
        #[unroll(1)]
        for first in (first + THREAD_POS * width..end).step_by(step * GATHER_RUNS) {
            // A run past the end is read as the last one and then ignored, so that all loads are in flight together.
            let runs = Sequence::from_fn(GATHER_RUNS, |run| {
                source.read_run(at((first + run * step).min(end - width)), width)
            });
            #[unroll]
            for (run, values) in runs.iter().enumerate() {
                if first + run * step < end {
                    visit(first + run * step, at(first + run * step), values);
                }
            }
        }
    }
}

#[kernel(no_terminate, no_premises)]
fn gather_strips<R: Read, I: Read<Item: Int>, W: Write<Item = R::Item>>(
    source: &R,
    indices: &I,
    target: &mut W,
    plan: Strips,
) {
    let (rest, block) = plan.blocks.div_mod(BLOCK_POS);
    let (outer, strip) = plan.strips.div_mod(rest);
    let (corner, staged) = ([outer, 0, strip * plan.lines], dynamic_shared::<R::Item>());
    if plan.is_staged {
        plan.for_each_run(source, corner, (0, plan.len * plan.lines), plan.widths.0, |index, _, values| {
            staged.store_vector(index, values)
        });
        sync_block();
    }
    let range = (block * plan.span * plan.lines, plan.picks.min((block + 1) * plan.span) * plan.lines);
    plan.for_each_run(indices, corner, range, plan.widths.1, |index, at, run| {
        let positions = Sequence::from_fn(run.len(), |i| resolve(run[i], plan.len));
        let pick = |i: usize| match plan.is_staged {
            true => staged[positions[i] * plan.lines + (index + i) % plan.lines],
            false => source.read([outer, positions[i], at[2] + i]),
        };
        target.write_run(at, &Sequence::from_fn(run.len(), pick));
    });
}

impl Strips {
    /// `None` if the picks are too few or too sparse for it to pay.
    fn plan(
        device: &Device,
        [outer, picks, inner]: [usize; 3],
        len: usize,
        size: usize,
        widths: (usize, usize),
    ) -> Option<(Self, Grid)> {
        let (properties, bytes) = (device.properties(), len.saturating_mul(size));
        let (room, widest) = (
            properties.shared_bytes_per_block,
            inner.next_power_of_two().min((GATHER_STRIP_BYTES / size).max(1).next_power_of_two()),
        );
        let lines = if bytes.saturating_mul(widest) <= room / 2 {
            widest
        } else {
            widest.min((SECTOR / size).max(2).next_power_of_two())
        };
        let is_staged = bytes.saturating_mul(lines) <= room;
        let lines = if is_staged { lines } else { widest };
        let (strips, few) = (inner.div_ceil(lines), properties.multiprocessors);
        let is_worthwhile = if is_staged {
            picks * lines >= BLOCK && outer * strips * picks >= few * len
        } else {
            strips > 1
        };
        if len == 0 || picks * STAGED_DENSITY < len || !is_worthwhile || (lines == 1 && inner > 1) {
            return None;
        }
        let widths = match inner {
            1 => (dividing(widths.0, len), dividing(widths.1, picks)),
            _ => (dividing(widths.0.min(lines), inner), dividing(widths.1.min(lines), inner)),
        };
        let shared = if is_staged { len * lines } else { 0 };
        let threads = (properties.threads_per_multiprocessor * shared * size / room)
            .next_power_of_two()
            .clamp(BLOCK, LARGEST_BLOCK);
        // Each block of a strip stages it again, so there are only as many as it takes to fill the device.
        let least = threads * widths.1 * GATHER_RUNS / lines;
        let span = if is_staged {
            picks.div_ceil((8 * few).div_ceil(outer * strips)).max(len).max(least)
        } else {
            least
        }
        .next_multiple_of(widths.1);
        let (strips, blocks) = (FastDivmod::new(strips), FastDivmod::new(picks.div_ceil(span)));
        let grid =
            Grid::new(outer * strips.divisor() * blocks.divisor(), threads).with_shared::<u8>(shared * size);
        Some((Self { len, picks, inner, strips, blocks, span, lines, is_staged, widths }, grid))
    }
}

/// Gathers along `axis`, which has `len` elements, if this way pays.
pub fn try_gather<S: Source, I: Source<Item: Int>, T: Target<Item = S::Item>>(
    source: &S,
    (axis, len): (usize, usize),
    indices: &I,
    target: &T,
) -> Option<Result<()>> {
    let (shape, size) = (target.first_layout().shape, size_of::<S::Item>().max(1));
    let mut picks = Traversal::around(shape, axis..axis + 1, 1);
    let widths = (full_width(source.widest().max(size)), full_width(indices.widest().max(size)));
    let (plan, grid) = Strips::plan(target.home(), picks.lens(), len, size, widths)?;
    tracing::debug!(target: "warpwright::plan", len, lines = plan.lines, staged = plan.is_staged, "gather in strips");
    if plan.inner == 1 {
        picks.cuts[1] = axis;
    }
    let mut own = Dims::from_slice(shape);
    own[axis] = len;
    let lines =
        Traversal { shape: own, width: if plan.is_staged { plan.widths.0 } else { 1 }, ..picks.clone() };
    picks.width = plan.widths.1;
    Some(gather_strips::launch(
        target.home(),
        grid,
        lines.of(source),
        picks.of(indices),
        picks.onto(target),
        plan,
    ))
}
