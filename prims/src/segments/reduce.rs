//! The axis is cut into chunks, those into chunks of chunks, and so on. The state of each chunk that lies within one
//! segment is computed first, level by level. A segment is then a few items at each of its ends on each level. So
//! no team has much to do, each element is read once, and the order of combining is fixed.

use super::Segments;
use crate::op::{Operator, combine_all};
use crate::source::{Read, RowRun, RowRuns, Source, Target, Traversal, Write, full_width, locate};
use crate::tuning::{BLOCK, SEGMENT_CHUNK, SEGMENT_RUNS};
use crate::warp::Team;
use std::ops::Range;
use warpwright::prelude::*;
use warpwright::{Result, Strides};

/// Combines the elements of each of `segments` along `axis` with `op`. The result has a position there for each segment.
///
/// An operator gets positions along the whole axis. An empty segment is a fault if the operator has no result for it.
///
/// ```
/// # extern crate warpwright_runtime as warpwright;
/// # use {warpwright::prelude::*, warpwright_prims::{self as prims, op}};
/// let device = Device::any()?;
/// let (x, offsets) = (device.upload(&[1i32, 2, 3, 4], [4])?, device.upload(&[0, 3, 3, 4], [4])?);
/// assert_eq!(prims::reduce_segments(&x, op::Sum, 0, prims::Offsets(&offsets))?.to_vec()?, [6, 0, 4]);
/// # Ok::<(), warpwright::Error>(())
/// ```
#[track_caller]
pub fn reduce_segments<S: Source, O: Operator<S::Item>>(
    source: S,
    op: O,
    axis: isize,
    segments: impl Segments,
) -> Result<DeviceTensor<O::Output>> {
    let _call = warpwright::CallSite::enter();
    let (device, mut shape) = locate(&source)?;
    let axis = Strides::contiguous(&shape)?.axis(axis)?;
    let offsets = segments.offsets(shape[axis])?;
    shape[axis] = offsets.len() - 1;
    let mut output = device.uninit(&shape)?;
    reduce_segments_into(&source, &op, axis, &offsets, &&mut output, axis..axis + 1).map(|()| output)
}

/// Writes the result of each segment at its number in the second group, which `axes` of `target` are.
pub fn reduce_segments_into<S: Source, O: Operator<S::Item>, T: Target<Item = O::Output>>(
    source: &S,
    op: &O,
    axis: usize,
    offsets: &DeviceTensor<i64>,
    target: &T,
    axes: Range<usize>,
) -> Result<()> {
    let (device, reading) = (target.home(), Traversal::around(&source.shape()?, axis..axis + 1, 1));
    let ([outer, len, inner], segments) = (reading.lens(), offsets.len() - 1);
    if outer * inner * segments == 0 {
        return Ok(());
    }
    let row = RowRuns::of(inner, full_width(source.widest().max(target.widest())));
    let stride = row.count().next_power_of_two().min(WARP_SIZE);
    let team =
        Team { lanes: (len / segments / SEGMENT_RUNS).next_power_of_two().min(WARP_SIZE / stride), stride };
    let chunk = SEGMENT_CHUNK * team.lanes;
    let counts = std::iter::successors(Some(len), |&count| (count > 2 * chunk).then_some(count / chunk));
    let (levels, chunks) = (counts.clone().count() - 1, counts.clone().skip(1).sum::<usize>());
    tracing::debug!(target: "warpwright::plan", segments, len, inner, levels, lanes = team.lanes, "reduce segments");

    let mut states = device.uninit([outer, chunks, inner])?;
    let writing = row.along(Traversal::around(target.first_layout().shape, axes, 1));
    let (reading, strips) = (row.along(reading), FastDivmod::new(row.count().div_ceil(stride)));
    let job = |items: usize| {
        let job = Job {
            outer,
            len,
            inner,
            chunks,
            levels,
            items: FastDivmod::new(items),
            strips,
            team,
            row,
            chunk,
        };
        (Grid::covering_with(outer * items * strips.divisor() * team.lanes * stride, BLOCK / 2), job)
    };
    for (level, count) in counts.enumerate().skip(1) {
        let (grid, job) = job(count);
        reduce_chunks::launch(device, grid, reading.of(source), op, offsets, &mut states, job, level)?;
    }
    let (grid, job) = job(segments);
    reduce_ends::launch(device, grid, reading.of(source), op, offsets, &states, writing.onto(target), job)
}

#[device]
#[derive(Clone, Copy)]
struct Job {
    outer: usize,
    len: usize,
    inner: usize,
    /// The chunks on all levels above the elements, and those levels.
    chunks: usize,
    levels: usize,
    /// What the launch has teams for: chunks or segments, and strips across `inner`.
    items: FastDivmod<usize>,
    strips: FastDivmod<usize>,
    row: RowRuns,
    #[comptime]
    team: Team,
    #[comptime]
    chunk: usize,
}

#[device]
impl Job {
    /// The caller's outer position, item and run, and whether it has any. `skew` gives that of an item's row.
    fn place(&self, skew: impl FnOnce([usize; 3]) -> usize) -> ([usize; 3], RowRun, bool) {
        let (rest, strip) = self.strips.div_mod(ABSOLUTE_POS / (self.team.lanes * self.team.stride));
        let ((outer, item), number) =
            (self.items.div_mod(rest), strip * self.team.stride + LANE_POS % self.team.stride);
        let own_run = self.row.get(number, || skew([outer, item, 0]));
        ([outer, item, own_run.column], own_run, (outer < self.outer) & (number < self.row.count()))
    }

    /// Where the states of a chunk lie.
    fn slot(&self, [outer, _, column]: [usize; 3], level: usize, chunk: usize) -> usize {
        let (mut first, mut count) = (0, self.len);
        for _ in 1..level {
            count /= self.chunk;
            first += count;
        }
        (outer * self.chunks + first + chunk) * self.inner + column
    }

    /// A warp's call: what the team's items from `first` to `end` combine to.
    fn fold<T, O: Operator<T>, U: Copy>(
        &self,
        op: &O,
        (mut first, end): (usize, usize),
        load: impl Fn(usize) -> Sequence<U>,
        lift: impl Fn(U, usize) -> O::State,
    ) -> Sequence<O::State> {
        let (mut totals, combine) =
            (Sequence::from_fn(self.row.width, |_| op.identity()), |left, right| op.combine(left, right));
        while if self.team.lanes == 1 { first < end } else { warp::any(first < end) } {
            let mut states =
                Sequence::from_fn(self.row.width, |_| Sequence::from_fn(SEGMENT_RUNS, |_| op.identity()));
            if first < end {
                let position = |run: usize| first + run * self.team.lanes + self.team.own();
                let runs = Sequence::from_fn(SEGMENT_RUNS, |run| load(position(run).min(end - 1)));
                let state = |i: usize, run: usize| {
                    if position(run) < end { lift(runs[run][i], position(run)) } else { op.identity() }
                };
                states = Sequence::from_fn(self.row.width, |i| {
                    Sequence::from_fn(SEGMENT_RUNS, |run| state(i, run))
                });
            }
            totals = Sequence::from_fn(self.row.width, |i| {
                let ordered = |run: usize| {
                    if O::COMMUTES { states[i][run] } else { self.team.reduce(states[i][run], combine) }
                };
                combine(totals[i], combine_all(op, &Sequence::from_fn(SEGMENT_RUNS, ordered)))
            });
            first += SEGMENT_RUNS * self.team.lanes;
        }
        Sequence::from_fn(self.row.width, |i| {
            if O::COMMUTES { self.team.reduce(totals[i], combine) } else { totals[i] }
        })
    }

    /// The same for items of `level`, which on level zero are elements.
    fn fold_level<R: Read, O: Operator<R::Item>>(
        &self,
        (source, op, states): (&R, &O, &[O::State]),
        at: [usize; 3],
        level: usize,
        range: (usize, usize),
    ) -> Sequence<O::State> {
        if level == 0 {
            return self.fold(
                op,
                range,
                |position| source.read_run([at[0], position, at[2]], self.row.width),
                |value, position| op.lift(value, position),
            );
        }
        let first = self.slot(at, level, 0);
        self.fold(
            op,
            range,
            |chunk| states.load_unaligned(first + chunk * self.inner, self.row.width),
            |state, _| state,
        )
    }
}

#[kernel(no_terminate, no_premises)]
fn reduce_chunks<R: Read, O: Operator<R::Item>>(
    source: &R,
    op: &O,
    offsets: &[i64],
    states: &mut [O::State],
    job: Job,
    level: usize,
) {
    let ((at, own_run, exists), span) = (job.place(|_| 0), job.chunk.pow(level as u32));
    let next = crate::sort::search::partition_point(offsets.len(), |i| offsets[i] as usize <= at[1] * span);
    let is_within =
        exists && next > 0 && offsets.get(next).is_some_and(|&end| end as usize >= (at[1] + 1) * span);
    let totals = job.fold_level(
        (source, op, states),
        at,
        level - 1,
        (at[1] * job.chunk, if is_within { (at[1] + 1) * job.chunk } else { 0 }),
    );
    if is_within && job.team.own() == 0 {
        own_run.hand_over(&totals, |column, totals| {
            states.store_unaligned(job.slot([at[0], 0, column], level, at[1]), totals)
        });
    }
}

#[kernel(no_terminate, no_premises)]
fn reduce_ends<R: Read, O: Operator<R::Item>, W: Write<Item = O::Output>>(
    source: &R,
    op: &O,
    offsets: &[i64],
    states: &[O::State],
    target: &mut W,
    job: Job,
) {
    let (at, own_run, exists) = job.place(|row| target.skew(row, job.row.width));
    let (mut first, mut end) =
        if exists { (offsets[at[1]] as usize, (offsets[at[1] + 1] as usize).min(job.len)) } else { (0, 0) };
    let (count, nothing) =
        (end.saturating_sub(first), || Sequence::from_fn(job.row.width, |_| op.identity()));
    let (mut left, mut right) = (nothing(), nothing());
    #[unroll(1)]
    for level in 0..=job.levels {
        let (above, above_end) = (first.div_ceil(job.chunk), end / job.chunk);
        let goes_on = (level < job.levels) & (above < above_end);
        #[unroll(1)]
        for side in 0..2 {
            let range = match (side, goes_on) {
                (0, _) => (first, if goes_on { above * job.chunk } else { end }),
                (_, true) => (above_end * job.chunk, end),
                _ => (0, 0),
            };
            let part = job.fold_level((source, op, states), at, level, range);
            if side == 0 {
                left = Sequence::from_fn(job.row.width, |i| op.combine(left[i], part[i]));
            } else {
                right = Sequence::from_fn(job.row.width, |i| op.combine(part[i], right[i]));
            }
            if !warp::any(goes_on) {
                break;
            }
        }
        if !warp::any(goes_on) {
            break;
        }
        (first, end) = if goes_on { (above, above_end) } else { (0, 0) };
    }
    if exists && job.team.own() == 0 {
        assert!(
            count > 0 || !O::NEEDS_ELEMENTS,
            "this operator has no result for segment {}, which is empty",
            at[1]
        );
        let results =
            Sequence::from_fn(job.row.width, |i| op.finish_reduction(op.combine(left[i], right[i]), count));
        own_run.hand_over(&results, |column, results| target.write_run([at[0], at[1], column], results));
    }
}
