//! Scatters of short lines of indices, which are searched for duplicates.

use super::operators::updated;
use super::{Job, Updates};
use crate::gather::index::{resolve, try_resolve};
use crate::op::Operator;
use crate::source::{Current, Read, RowRuns, Source, Write, full_width};
use crate::tuning::BLOCK;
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
    row: RowRuns,
) {
    let ((lines, picks, runs), width) = (size, row.width);
    let (rest, run) = runs.div_mod(ABSOLUTE_POS);
    // A run is wider than one element only where all its indices are the same.
    let ((outer, own), column) = (picks.div_mod(rest), if width == 1 { run } else { 0 });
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
    let own_run = row.get(run, || target.skew([outer, position, 0], width));
    let (mut states, mut count) = (Sequence::from_fn(width, |_| op.identity()), 0);
    #[unroll(4)]
    for pick in own..last + 1 {
        if try_resolve(indices.read([outer, pick, column]), len) == (position, true) {
            let run = updates.read_run([outer, pick, own_run.column], width);
            (states, count) =
                (Sequence::from_fn(width, |i| op.combine(states[i], op.lift(run[i], 0))), count + 1);
        }
    }
    own_run.hand_over(&states, |column, states| {
        let before = old.read_run([outer, position, column], states.len());
        let after = Sequence::from_fn(states.len(), |i| updated(op, before[i], (states[i], count)));
        target.write_run([outer, position, column], &after);
    });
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
    let widest = if job.has_rows { full_width(values.widest().max(size_of::<M::Element>())) } else { 1 };
    let row = RowRuns::of(inner, widest);
    let [reading, writing] = [&job.updates, &job.target].map(|traversal| row.along(traversal.clone()));
    let (grid, size) = (
        Grid::covering_with(outer * picks * row.count(), BLOCK),
        (outer, FastDivmod::new(picks), FastDivmod::new(row.count())),
    );
    tracing::debug!(target: "warpwright::plan", outer, picks, inner, width = row.width, "scatter by searching");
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
        row,
    )
}
