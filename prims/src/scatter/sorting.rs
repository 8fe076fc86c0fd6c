//! Scatters that sort the updates by destination, and reduce each destination's as a segment.

use super::operators::{Unfinished, updated};
use super::{Job, Numbering, Updates};
use crate::op::Operator;
use crate::source::{At, Layout, Read, Source, Target, Traversal, Write, positions};
use crate::{Elementwise, Key, Sort, gather, lower_bound, segments, select, sort_pairs};
use warpwright::prelude::*;
use warpwright::{Binder, Input, Result};

/// Writes the destination of each update as a row-major position. That of a bad index is `none`.
#[kernel]
fn find_destinations<I: Read<Item: Int>, K: Int>(
    indices: &I,
    updates: Numbering,
    none: K,
    destinations: &mut [K],
) {
    if ABSOLUTE_POS < updates.count {
        destinations[ABSOLUTE_POS] = none;
        destinations[ABSOLUTE_POS] = K::cast_from(updates.destination(indices, updates.place(ABSOLUTE_POS)));
    }
}

/// A target of the segments' states, which applies each to its destination.
struct Applying<'a, K, O, R, W> {
    /// The sorted destinations and where the segments start among them, unless every destination has a segment.
    sparse: Option<(&'a DeviceTensor<K>, &'a DeviceTensor<i64>)>,
    count: usize,
    op: &'a O,
    old: &'a R,
    target: &'a W,
}

#[device]
struct Applier<K: 'static, O, R, W> {
    sparse: Option<(&'static [K], &'static [i64])>,
    count: usize,
    op: O,
    old: R,
    target: W,
}

impl<K: Int, O: Operator<R::Item, Output = R::Item>, R: Source, W: Target<Item = R::Item>> Target
    for Applying<'_, K, O, R, W>
{
    type Item = (O::State, usize);
    type Writer = Applier<K, O, R::Reader, W::Writer>;

    fn widest(&self) -> usize {
        self.target.widest()
    }

    fn home(&self) -> &Device {
        self.target.home()
    }

    fn first_layout(&self) -> Layout<'_> {
        self.target.first_layout()
    }

    fn bind_writer(&self, traversal: &Traversal, binder: &mut Binder) {
        binder.record::<Self::Writer>();
        self.sparse.map(|(destinations, starts)| Slices(destinations, starts)).bind(binder);
        self.count.bind(binder);
        self.op.bind(binder);
        self.old.bind_reader(traversal, binder);
        self.target.bind_writer(traversal, binder);
    }
}

/// Two tensors as a pair of slices in a kernel.
struct Slices<'a, K>(&'a DeviceTensor<K>, &'a DeviceTensor<i64>);

impl<K: Int> DeviceValue for Slices<'_, K> {
    fn bind(&self, binder: &mut Binder) {
        binder.tuple(2);
        Input::<[K]>::pass(&self.0, binder);
        Input::<[i64]>::pass(&self.1, binder);
    }
}

#[device]
impl<T: Element, K: Int, O: Operator<T, Output = T>, R: Read<Item = T>, W: Write<Item = T>> Write
    for Applier<K, O, R, W>
{
    type Item = (O::State, usize);

    fn write(&mut self, at: At, value: (O::State, usize)) {
        self.write_run(at, &[value]);
    }

    fn write_run(&mut self, at: At, values: &[(O::State, usize)]) {
        if let Some(at) = self.destination(at) {
            let old = self.old.read_run(at, values.len());
            let new = |i: usize| if values[i].1 > 0 { updated(&self.op, old[i], values[i]) } else { old[i] };
            self.target.write_run(at, &Sequence::from_fn(values.len(), new));
        }
    }

    fn skew(&self, at: At, width: usize) -> usize {
        self.destination(at).map_or(0, |at| self.target.skew(at, width))
    }
}

#[device]
impl<K: Int, O, R, W> Applier<K, O, R, W> {
    /// Of sparse segments, those beyond the last and that of the bad indices have none.
    fn destination(&self, at: At) -> Option<At> {
        let Some((destinations, starts)) = self.sparse else { return Some(at) };
        let destination = usize::cast_from(*destinations.get(starts[at[1]] as usize)?);
        if destination < self.count { Some([at[0], destination, at[2]]) } else { None }
    }
}

/// Writes `target` from `old` and the updates: all of it if `is_dense`, and else only where there are updates.
pub fn by_sorting<T: Element, I: Source<Item: Int>, U: Source<Item = T>, O: Operator<T, Output = T>>(
    job: &Job,
    updates: &Updates<I, U, O>,
    tensors: (&impl Source<Item = T>, &impl Target<Item = T>),
    is_dense: bool,
) -> Result<()> {
    let size = |traversal: &Traversal| traversal.lens().iter().product::<usize>();
    match size(&job.updates).max(size(&job.target)) < u32::MAX as usize {
        true => with_keys::<u32, _, _, _, _>(job, updates, tensors, is_dense),
        false => with_keys::<u64, _, _, _, _>(job, updates, tensors, is_dense),
    }
}

/// `K` holds the number of destinations, and that of the updates.
fn with_keys<
    K: Key + Int,
    T: Element,
    I: Source<Item: Int>,
    U: Source<Item = T>,
    O: Operator<T, Output = T>,
>(
    job: &Job,
    Updates { indices, values, op }: &Updates<I, U, O>,
    (old, target): (&impl Source<Item = T>, &impl Target<Item = T>),
    is_dense: bool,
) -> Result<()> {
    let (device, [outer, picks, inner]) = (target.home(), job.updates.lens());
    // With rows, all lines have the same indices. Without, every element is a row of its own.
    let whole = |traversal: &Traversal| {
        if job.has_rows { traversal.cuts[0]..traversal.cuts[1] } else { 0..traversal.shape.len() }
    };
    let (outer, inner) = if job.has_rows { (1, 1) } else { (outer, inner) };
    let (count, len) = (outer * job.len * inner, outer * picks * inner);
    tracing::debug!(target: "warpwright::plan", destinations = count, updates = len, rows = job.has_rows, dense = is_dense, "scatter by sorting");

    let (mut destinations, grid) = (device.uninit::<K>([len])?, Grid::covering(len));
    find_destinations::launch(
        device,
        grid,
        job.updates.of(indices),
        Numbering::new([outer, picks, inner], job.len),
        K::cast_from(count),
        &mut destinations,
    )?;
    let (destinations, order) = sort_pairs(
        &{ destinations },
        positions(device, [len]).cast::<K>(),
        Sort::flat().bits(0..count.max(1).ilog2() + 1),
    )?;
    let starts = match is_dense {
        true => lower_bound(&destinations, positions(device, [count + 1]).cast::<K>())?,
        false => select::starts(segments::changes(&&destinations)?, len.min(count + 1))?.values,
    };

    let (axes, target_axes) = (whole(&job.updates), whole(&job.target));
    let sorted = gather::rows(super::Broadcast(values, &job.updates.shape), axes.clone(), &order)?;
    let target =
        Applying { sparse: (!is_dense).then_some((&destinations, &starts)), count, op: *op, old, target };
    segments::reduce_segments_into(&sorted, &Unfinished(*op), axes.start, &starts, &target, target_axes)
}
