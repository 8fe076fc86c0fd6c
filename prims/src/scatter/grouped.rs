//! Scatters that sort the updates by destination, and reduce each destination's as a segment.

use super::operators::{Unfinished, updated};
use super::{Job, Updates};
use crate::gather::index::resolve;
use crate::op::Operator;
use crate::source::{At, Current, Layout, Read, Source, Target, Traversal, Write, positions};
use crate::{Elementwise, Key, Sort, gather, segments, select, sort_pairs};
use warpwright::prelude::*;
use warpwright::{Binder, Input, Result, StorageMut, TensorCell};

/// Writes the destination of each update as a row-major position. That of a bad index is `none`.
#[kernel]
fn find_destinations<I: Read<Item: Int>, K: Int>(
    indices: &I,
    picks: FastDivmod<usize>,
    inner: FastDivmod<usize>,
    len: usize,
    none: K,
    destinations: &mut [K],
) {
    if ABSOLUTE_POS < destinations.len() {
        destinations[ABSOLUTE_POS] = none;
        let (rest, column) = inner.div_mod(ABSOLUTE_POS);
        let (outer, pick) = picks.div_mod(rest);
        destinations[ABSOLUTE_POS] = K::cast_from(
            (outer * len + resolve(indices.read([outer, pick, column]), len)) * inner.divisor() + column,
        );
    }
}

/// A target of the segments' states, which applies each to its destination.
struct Applying<'a, K, O, M> {
    destinations: &'a DeviceTensor<K>,
    starts: &'a DeviceTensor<i64>,
    count: usize,
    op: &'a O,
    target: TensorCell<'a, M>,
}

#[device]
struct Applier<K: 'static, O, R, W> {
    destinations: &'static [K],
    starts: &'static [i64],
    count: usize,
    op: O,
    old: R,
    target: W,
}

impl<'a, K: Int, O: Operator<M::Element, Output = M::Element>, M: StorageMut> Target
    for Applying<'a, K, O, M>
{
    type Item = (O::State, usize);
    type Writer = Applier<K, O, <Current<'a, M> as Source>::Reader, <TensorCell<'a, M> as Target>::Writer>;

    fn widest(&self) -> usize {
        size_of::<M::Element>()
    }

    fn home(&self) -> &Device {
        self.target.device()
    }

    fn first_layout(&self) -> Layout<'_> {
        self.target.first_layout()
    }

    fn bind_writer(&self, traversal: &Traversal, binder: &mut Binder) {
        binder.record::<Self::Writer>();
        Input::<[K]>::pass(&self.destinations, binder);
        Input::<[i64]>::pass(&self.starts, binder);
        self.count.bind(binder);
        self.op.bind(binder);
        Current(self.target).bind_reader(traversal, binder);
        self.target.bind_writer(traversal, binder);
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

    fn write_run(&mut self, [outer, segment, column]: At, values: &[(O::State, usize)]) {
        let Some(&destination) = self.destinations.get(self.starts[segment] as usize) else { return };
        let at = [outer, usize::cast_from(destination), column];
        if at[1] < self.count {
            let old = self.old.read_run(at, values.len());
            self.target
                .write_run(at, &Sequence::from_fn(values.len(), |i| updated(&self.op, old[i], values[i])));
        }
    }

    fn skew(&self, _: At, _: usize) -> usize {
        0
    }
}

/// `K` holds the number of destinations, and that of the updates.
pub fn by_sorting<
    K: Key + Int,
    M: StorageMut,
    I: Source<Item: Int>,
    U: Source<Item = M::Element>,
    O: Operator<M::Element, Output = M::Element>,
>(
    job: &Job,
    Updates { indices, values, op }: &Updates<I, U, O>,
    target: TensorCell<M>,
) -> Result<()> {
    let (device, [outer, picks, inner]) = (target.device(), job.updates.lens());
    // With rows, all lines have the same indices. Without, every element is a row of its own.
    let whole = |traversal: &Traversal| {
        if job.has_rows { traversal.cuts[0]..traversal.cuts[1] } else { 0..traversal.shape.len() }
    };
    let (outer, inner) = if job.has_rows { (1, 1) } else { (outer, inner) };
    let (count, len) = (outer * job.len * inner, outer * picks * inner);
    tracing::debug!(target: "warpwright::plan", destinations = count, updates = len, rows = job.has_rows, "scatter by sorting");

    let (mut destinations, grid) = (device.uninit::<K>([len])?, Grid::covering(len));
    find_destinations::launch(
        device,
        grid,
        job.updates.of(indices),
        picks.into(),
        inner.into(),
        job.len,
        K::cast_from(count),
        &mut destinations,
    )?;
    let (destinations, order) = sort_pairs(
        &{ destinations },
        positions(device, [len]).cast::<K>(),
        Sort::flat().bits(0..count.max(1).ilog2() + 1),
    )?;
    let starts = select::starts(segments::changes(&&destinations)?, len.min(count + 1))?.values;

    let (axes, target_axes) = (whole(&job.updates), whole(&job.target));
    let sorted = gather::rows(super::Broadcast(values, &job.updates.shape), axes.clone(), &order)?;
    let target = Applying { destinations: &destinations, starts: &starts, count, op: *op, target };
    segments::reduce_into(&sorted, &Unfinished(*op), axes.start, &starts, &target, target_axes)
}
