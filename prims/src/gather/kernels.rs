use crate::source::Read;
use crate::tuning::GATHER_RUNS;
use warpwright::prelude::*;
use warpwright::{StrideMap, check_index};

/// Where each output's line along the gathered axis lies in the source.
#[device]
pub struct Anchors {
    /// From a position in the output to that of index 0.
    pub map: StrideMap,
    pub len: usize,
    pub stride: usize,
}

/// The position that `index` means on an axis of `len`, or a fault that shows `index` as it was given.
#[device]
fn resolve<I: Int>(index: I, len: usize) -> usize {
    let position = usize::cast_from(index).wrapping_add(if index.is_negative() { len } else { 0 });
    check_index((position < len) & (I::cast_from(usize::cast_from(index)) == index), index, len);
    position
}

/// A run of outputs for each thread.
#[kernel]
pub fn gather_direct<R: Read, I: Read<Item: Int>>(
    source: &R,
    indices: &I,
    output: &mut [R::Item],
    anchors: Anchors,
    #[comptime] width: usize,
) {
    let start = ABSOLUTE_POS * width;
    if start < output.len() {
        let run = indices.read_run(start, width);
        let pick = |i: usize| {
            source.read(anchors.map.offset(start + i) + resolve(run[i], anchors.len) * anchors.stride)
        };
        output.store_vector(start, &Sequence::from_fn(width, pick));
    }
}

/// The block's threads read the `len` elements from `start` in runs, and each hands its own to `visit`.
#[device]
fn for_each_run<R: Read>(
    source: &R,
    start: usize,
    len: usize,
    width: usize,
    mut visit: impl FnMut(usize, &[R::Item]),
) {
    let step = BLOCK_DIM * width;
    #[unroll(1)]
    for first in (THREAD_POS * width..len).step_by(step * GATHER_RUNS) {
        // As in `Tile::load`, a run past the end is read as the last one and then ignored.
        let runs = Sequence::from_fn(GATHER_RUNS, |run| {
            source.read_run(start + (first + run * step).min(len - width), width)
        });
        #[unroll]
        for (run, values) in runs.iter().enumerate() {
            if first + run * step < len {
                visit(first + run * step, values);
            }
        }
    }
}

/// A block for each row. The row goes to shared memory first, so global memory is read only in order.
#[kernel]
pub fn gather_staged<R: Read, I: Read<Item: Int>>(
    source: &R,
    indices: &I,
    output: &mut [R::Item],
    anchors: Anchors,
    picks: usize,
    #[comptime] widths: (usize, usize),
) {
    let (row, start) = (dynamic_shared::<R::Item>(), BLOCK_POS * picks);
    for_each_run(source, anchors.map.offset(start), row.len(), widths.0, |at, values| {
        row.store_vector(at, values)
    });
    sync_block();
    for_each_run(indices, start, picks, widths.1, |at, run| {
        output.store_vector(start + at, &Sequence::from_fn(run.len(), |i| row[resolve(run[i], row.len())]));
    });
}
