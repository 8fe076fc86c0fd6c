//! Scatters that sort the updates by destination, and reduce each destination's as a segment.

use super::operators::{Unfinished, updated, zeroed};
use super::{Job, Numbering, Updates};
use crate::op::Operator;
use crate::sort::Pair;
use crate::source::{At, Broadcast, Layout, Read, Source, Target, Traversal, Write, positions, scalar};
use crate::tuning::SECTOR;
use crate::{Elementwise, Key, Sort, gather, lower_bound, segments, select, sort_pairs};
use warpwright::prelude::*;
use warpwright::{Binder, Error, Input, Result};

/// Writes the destination of each update as a row-major position, or `none` if it faults, and a copy of its value.
#[kernel(no_terminate, no_premises)]
fn find_destinations<I: Read<Item: Int>, V: Read, K: Int>(
    indices: &I,
    values: &V,
    updates: Numbering,
    none: K,
    destinations: &mut [K],
    copies: &mut [V::Item],
) {
    if ABSOLUTE_POS < updates.count {
        let at = updates.place(ABSOLUTE_POS);
        destinations[ABSOLUTE_POS] = none;
        copies[ABSOLUTE_POS] = zeroed();
        copies[ABSOLUTE_POS] = values.read(at);
        destinations[ABSOLUTE_POS] = K::cast_from(updates.destination(indices, at));
    }
}

/// A target of the segments' states, which applies each to its destination.
struct Applying<'a, K, O, R, W> {
    /// The sorted destinations, unless every destination has a segment, and where the segments start.
    sorted: Option<DeviceTensor<K>>,
    starts: DeviceTensor<i64>,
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

// SAFETY: it binds the fields of its writer in their order, and has the layout of its target.
unsafe impl<K: Int, O: Operator<R::Item, Output = R::Item>, R: Source, W: Target<Item = R::Item>> Target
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
        self.sorted.as_ref().map(|destinations| Slices(destinations, &self.starts)).bind(binder);
        self.count.bind(binder);
        self.op.bind(binder);
        self.old.bind_reader(traversal, binder);
        self.target.bind_writer(traversal, binder);
    }
}

/// Two tensors as a pair of slices in a kernel.
struct Slices<'a, K>(&'a DeviceTensor<K>, &'a DeviceTensor<i64>);

// SAFETY: no kernel names this type. It binds two slices that may be read.
unsafe impl<K: Int> DeviceValue for Slices<'_, K> {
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
    // A narrow value that has an index to itself goes through the sort. To fetch it afterwards would cost a sector.
    let carries = (!job.has_rows || outer * inner == 1) && size_of::<T>() <= SECTOR / 4;
    let (outer, inner) = if job.has_rows { (1, 1) } else { (outer, inner) };
    let (count, len) = (outer * job.len * inner, outer * picks * inner);
    tracing::debug!(target: "warpwright::plan", destinations = count, updates = len, rows = job.has_rows, dense = is_dense, carries, "scatter by sorting");

    let numbering = Numbering::new([outer, picks, inner], job.len);
    let how = Sort::flat().bits(0..count.max(1).ilog2() + 1);
    let grouped = |destinations: DeviceTensor<K>| {
        let starts = match is_dense {
            true => lower_bound(&destinations, positions(device, [count + 1]).cast::<K>())?,
            false => select::starts(segments::changes(&&destinations)?, len.min(count + 1))?.values,
        };
        Ok::<_, Error>(Applying {
            sorted: (!is_dense).then_some(destinations),
            starts,
            count,
            op: *op,
            old,
            target,
        })
    };
    let (op, axes, target_axes) = (Unfinished(*op), whole(&job.updates), whole(&job.target));
    if carries {
        let (destinations, copies) = destinations_of(device, job, numbering, count, indices, values)?;
        let (destinations, sorted) = sort_pairs(&{ destinations }, &{ copies }, how)?;
        let target = grouped(destinations)?;
        segments::reduce_segments_into(&&sorted, &op, 0, &target.starts, &target, target_axes)
    } else {
        let (destinations, _) = destinations_of(device, job, numbering, count, indices, &scalar(()))?;
        let (destinations, order) = sort_pairs(&{ destinations }, positions(device, [len]).cast::<K>(), how)?;
        let sorted = gather::rows(Broadcast(values, &job.updates.shape), axes.clone(), &order)?;
        let target = grouped(destinations)?;
        segments::reduce_segments_into(&sorted, &op, axes.start, &target.starts, &target, target_axes)
    }
}

/// The destination of each of `updates`, or `none`, and a copy of `values`.
fn destinations_of<K: Int, V: Source>(
    device: &Device,
    job: &Job,
    updates: Numbering,
    none: usize,
    indices: &impl Source<Item: Int>,
    values: &V,
) -> Result<Pair<K, V::Item>> {
    let (mut destinations, mut copies) = (device.uninit([updates.count])?, device.uninit([updates.count])?);
    find_destinations::launch(
        device,
        Grid::covering(updates.count),
        job.updates.of(indices),
        job.updates.of(values),
        updates,
        K::cast_from(none),
        &mut destinations,
        &mut copies,
    )?;
    Ok((destinations, copies))
}
