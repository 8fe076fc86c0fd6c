//! Scatters that find the duplicates among a line's indices without sorting them.

use super::operators::updated;
use super::{Job, Updates};
use crate::gather::index::{resolve, try_resolve};
use crate::op::Operator;
use crate::source::{Current, Read, Source, Target, Traversal, Write, dividing, full_width};
use crate::tuning::{BLOCK, SCATTER_RUNS};
use crate::warp::peers;
use warpwright::prelude::*;
use warpwright::{Result, StorageMut, TensorCell};

/// A thread for each run of updates. It goes through the indices of its line, and if it is the first with its own,
/// applies the updates of all that have it.
#[kernel]
fn scatter_searching<
    T: Element,
    I: Read<Item: Int>,
    U: Read<Item = T>,
    R: Read<Item = T>,
    O: Operator<T, Output = T>,
    W: Write<Item = T>,
>(
    indices: &I,
    updates: &U,
    old: &R,
    op: &O,
    target: &mut W,
    size: (usize, FastDivmod<usize>, FastDivmod<usize>),
    len: usize,
    #[comptime] width: usize,
) {
    let (lines, picks, runs) = size;
    let (rest, run) = runs.div_mod(ABSOLUTE_POS);
    let ((outer, own), column) = (picks.div_mod(rest), run * width);
    if outer >= lines {
        return;
    }
    let position = resolve(indices.read([outer, own, column]), len);
    let (mut is_first, mut last) = (true, own);
    #[unroll(4)]
    for pick in 0..picks.divisor() {
        let is_same = try_resolve(indices.read([outer, pick, column]), len) == (position, true);
        (is_first, last) = (is_first & !(is_same & (pick < own)), if is_same { pick } else { last });
    }
    if !is_first {
        return;
    }
    let (mut states, mut count) = (Sequence::from_fn(width, |_| op.identity()), 0);
    #[unroll(4)]
    for pick in own..last + 1 {
        if try_resolve(indices.read([outer, pick, column]), len) == (position, true) {
            let run = updates.read_run([outer, pick, column], width);
            (states, count) =
                (Sequence::from_fn(width, |i| op.combine(states[i], op.lift(run[i], pick))), count + 1);
        }
    }
    let before = old.read_run([outer, position, column], width);
    target.write_run(
        [outer, position, column],
        &Sequence::from_fn(width, |i| updated(op, before[i], (states[i], count))),
    );
}

pub fn by_searching<
    M: StorageMut,
    I: Source<Item: Int>,
    U: Source<Item = M::Element>,
    O: Operator<M::Element, Output = M::Element>,
>(
    job: &Job,
    Updates { indices, values, op }: &Updates<I, U, O>,
    target: TensorCell<M>,
) -> Result<()> {
    let [outer, picks, inner] = job.updates.lens();
    let width = if job.has_rows {
        dividing(full_width(values.widest().max(size_of::<M::Element>())), inner)
    } else {
        1
    };
    let [reading, writing] =
        [&job.updates, &job.target].map(|traversal| Traversal { width, ..traversal.clone() });
    let (grid, size) = (
        Grid::covering_with(outer * picks * inner / width, BLOCK),
        (outer, FastDivmod::new(picks), FastDivmod::new(inner / width)),
    );
    tracing::debug!(target: "warpwright::plan", outer, picks, inner, width, "scatter by searching");
    scatter_searching::launch(
        target.device(),
        grid,
        job.updates.of(indices),
        reading.of(values),
        writing.of(&Current(target)),
        *op,
        writing.onto(&target),
        size,
        job.len,
        width,
    )
}

/// A block of one warp for each line, which it holds in shared memory. It applies 32 updates at a time, in their order.
#[kernel]
fn scatter_lines<
    T: Element,
    I: Read<Item: Int>,
    U: Read<Item = T>,
    R: Read<Item = T>,
    O: Operator<T, Output = T>,
    W: Write<Item = T>,
>(
    indices: &I,
    updates: &U,
    old: &R,
    op: &O,
    target: &mut W,
    picks: u32,
    #[comptime] bits: u32,
    #[comptime] width: usize,
    #[comptime] runs: usize,
) {
    let states = dynamic_shared::<O::State>();
    let (len, step) = (states.len(), WARP_SIZE * width);
    let fetch = |first: u32| {
        let at = |run: usize| {
            [BLOCK_POS, 0, (first + (run * WARP_SIZE + LANE_POS) as u32).min(picks - 1) as usize]
        };
        Sequence::from_fn(runs, |run| (indices.read(at(run)), updates.read(at(run))))
    };
    let mut next = fetch(0);
    #[unroll(1)]
    for first in (LANE_POS * width..len).step_by(step * runs) {
        let loaded = Sequence::from_fn(runs, |run| {
            old.read_run([BLOCK_POS, 0, (first + run * step).min(len - width)], width)
        });
        #[unroll]
        for (run, values) in loaded.iter().enumerate() {
            if first + run * step < len {
                states.store_vector(first + run * step, &Sequence::from_fn(width, |i| op.lift(values[i], 0)));
            }
        }
    }
    warp::sync();

    let mut bad = (I::Item::ZERO, false);
    #[unroll(1)]
    for first in (0..picks).step_by(runs * WARP_SIZE) {
        // So few warps fit that each must keep memory busy by itself.
        let own = std::mem::replace(&mut next, fetch(first + (runs * WARP_SIZE) as u32));
        #[unroll]
        for (run, (index, value)) in own.into_iter().enumerate() {
            let pick = first + (run * WARP_SIZE + LANE_POS) as u32;
            let ((position, is_valid), mut state) = (try_resolve(index, len), op.lift(value, pick as usize));
            bad = (if is_valid { bad.0 } else { index }, bad.1 | !is_valid);
            let counts = is_valid & (pick < picks);
            let same = peers(position as u32, bits) & warp::ballot(counts);
            let leads = counts & (same.trailing_zeros() == LANE_POS as u32);
            // Each lane takes in the next with its position, then the one after what it has taken in, and so on.
            let later = same >> LANE_POS as u32 >> 1;
            let mut next =
                if counts & (later != 0) { LANE_POS as u32 + 1 + later.trailing_zeros() } else { 0 };
            while warp::any(next != 0) {
                let (other, after) = warp::shuffle((state, next), next as usize);
                (state, next) = if next != 0 { (op.combine(state, other), after) } else { (state, 0) };
            }
            if leads {
                // SAFETY: the position is valid.
                let slot = unsafe { states.get_unchecked_mut(position) };
                *slot = op.combine(*slot, state);
            }
            warp::sync();
        }
    }

    #[unroll(4)]
    for first in (LANE_POS * width..len).step_by(step) {
        let run = states.load_sequence(first, width);
        target.write_run([BLOCK_POS, 0, first], &Sequence::from_fn(width, |i| op.finish(run[i], 1)));
    }
    // The fault comes last, so that every other update is applied.
    if bad.1 {
        resolve(bad.0, len);
    }
}

/// Writes all of `target`, from `old` and the updates. Lines go along `axis`.
pub fn in_lines<T: Element, I: Source<Item: Int>, U: Source<Item = T>, O: Operator<T, Output = T>>(
    axis: usize,
    Updates { indices, values, op }: &Updates<I, U, O>,
    old: &impl Source<Item = T>,
    target: &impl Target<Item = T>,
) -> Result<()> {
    let along = |shape: &[usize], width: usize| {
        let order = (0..shape.len()).filter(|&other| other != axis).chain([axis]).collect();
        Traversal::grouped(shape, order, [shape.len() - 1; 2], width)
    };
    let (mut shape, picks) = (old.shape()?, indices.shape()?[axis]);
    let (len, width) = (shape[axis], dividing(full_width(size_of::<T>()), shape[axis]));
    let writing = along(&shape, width);
    shape[axis] = picks;
    let (reading, grid) =
        (along(&shape, 1), Grid::new(writing.lens()[0], WARP_SIZE).with_shared::<O::State>(len));
    let (bits, runs) =
        (len.next_power_of_two().ilog2(), picks.div_ceil(WARP_SIZE).next_power_of_two().min(SCATTER_RUNS));
    tracing::debug!(target: "warpwright::plan", len, picks, "scatter in lines");
    scatter_lines::launch(
        target.home(),
        grid,
        reading.of(indices),
        reading.of(values),
        writing.of(old),
        *op,
        writing.onto(target),
        picks as u32,
        bits,
        width,
        runs,
    )
}
