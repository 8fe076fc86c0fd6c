//! Scatters of short lines of indices, which are searched for duplicates.

use super::operators::updated;
use super::{Job, Updates};
use crate::gather::index::{resolve, try_resolve};
use crate::op::{Operator, combine_all};
use crate::source::{Current, Read, RowRuns, Source, Write, full_width};
use crate::tuning::{BLOCK, SCATTER_CHAIN};
use warpwright::prelude::*;
use warpwright::{Result, StorageMut, TensorCell};

/// The states of one level of [`Partials`] that make one of the next, and the levels that the longest search needs.
const GROUP: usize = 8;
const LEVELS: usize = 3;

/// The states of a run of destinations. Updates are combined in groups, and those in groups of groups, so that rounding
/// errors grow as in a tree.
#[device]
struct Partials<S> {
    /// For each destination, the state of the unfinished group on each level. The highest level comes first.
    states: Sequence<Sequence<S>>,
    count: usize,
}

#[device]
impl<S: Element> Partials<S> {
    fn new<T>(op: &impl Operator<T, State = S>, width: usize, levels: usize) -> Self {
        Self { states: Sequence::from_fn(width, |_| Sequence::from_fn(levels, |_| op.identity())), count: 0 }
    }

    /// Takes in one update for each destination.
    fn push<T: Copy>(&mut self, op: &impl Operator<T, State = S>, run: &[T]) {
        self.count += 1;
        #[unroll]
        for (states, value) in self.states.iter_mut().zip(run) {
            let lowest = states.len() - 1;
            states[lowest] = op.combine(states[lowest], op.lift(*value, 0));
            #[unroll]
            for level in (0..lowest).rev() {
                if self.count.is_multiple_of(GROUP.pow((lowest - level) as u32)) {
                    states[level] = op.combine(states[level], states[level + 1]);
                    states[level + 1] = op.identity();
                }
            }
        }
    }

    fn totals<T>(&self, op: &impl Operator<T, State = S>) -> Sequence<S> {
        Sequence::from_fn(self.states.len(), |i| combine_all(op, &self.states[i]))
    }
}

/// A thread for each run of updates. It goes through the indices of its line, and if it is the first with its own,
/// applies the updates of all that have it.
#[kernel(no_terminate, no_premises)]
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
    #[comptime] levels: usize,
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
    let mut partials = Partials::new(op, width, levels);
    #[unroll(4)]
    for pick in own..last + 1 {
        if try_resolve(indices.read([outer, pick, column]), len) == (position, true) {
            partials.push(op, &updates.read_run([outer, pick, own_run.column], width));
        }
    }
    let (states, count) = (partials.totals(op), partials.count);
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
        if picks > SCATTER_CHAIN { LEVELS } else { 1 },
    )
}
