//! The sort engine, and what is built on it. Every sort is stable.
//!
//! Lines that one block holds are merge sorted there. Longer ones take a radix sort, or more merges if there is a comparator.

pub(crate) mod collectives;
mod key;
mod merge;
mod radix;
pub(crate) mod search;
mod top_k;

pub use key::Key;
pub use merge::Comparator;
pub use search::{lower_bound, upper_bound};
pub use top_k::{bottom_k, top_k};

use crate::source::{Broadcast, Source, Traversal, Zip, check_broadcasts, locate, positions, scalar};
use crate::tuning::RADIX_LARGEST_VALUE;
use crate::{Elementwise, Segments, gather, op, scan};
use key::Order;
use std::ops::Range;
use warpwright::prelude::*;
use warpwright::{Dims, Error, Result, Strides};

/// Keys and their values.
pub type Pair<K, V> = (DeviceTensor<K>, DeviceTensor<V>);

/// Which sort to run: `Sort::along(axis)` or `Sort::flat()`, with any of the other methods. An axis alone converts to it.
#[derive(Clone, Copy, Debug)]
pub struct Sort {
    axis: Option<isize>,
    order: Order,
}

impl Sort {
    /// Each line along `axis`, ascending.
    pub fn along(axis: isize) -> Self {
        Self { axis: Some(axis), order: Order::default() }
    }

    /// All elements as one line, ascending. The result has one axis.
    pub fn flat() -> Self {
        Self { axis: None, order: Order::default() }
    }

    /// The largest first. Equal keys still keep their order.
    pub fn descending(self) -> Self {
        Self { order: Order { descending: true, ..self.order }, ..self }
    }

    /// Only by these bits of each key's [`code`](Key::code), which for an unsigned integer is the key. Fewer bits take fewer sweeps.
    pub fn bits(self, range: Range<u32>) -> Self {
        Self {
            order: Order { bits: Some((range.start, range.end.saturating_sub(range.start))), ..self.order },
            ..self
        }
    }

    fn order<K: Key>(&self) -> Result<Order> {
        match (self.order.bits, 8 * size_of::<K>() as u32) {
            (Some((low, count)), all) if count == 0 || low + count > all => Err(Error::Shape(format!(
                "{}..{} is no range of the bits of a key of {all}",
                low,
                low + count
            ))),
            _ => Ok(self.order),
        }
    }
}

impl From<isize> for Sort {
    fn from(axis: isize) -> Self {
        Self::along(axis)
    }
}

/// Some lines to sort.
struct Job {
    lines: usize,
    len: usize,
    is_across: bool,
    /// The result's shape.
    shape: Dims,
    /// By line and position: of the source, and of lines that are stored one after the other.
    traversal: Traversal,
    stored: Traversal,
}

type Stored<'a, K, V> = Zip<(&'a DeviceTensor<K>, &'a DeviceTensor<V>)>;
type Storing<'a, K, V> = (&'a mut DeviceTensor<K>, &'a mut DeviceTensor<V>);

impl Job {
    fn new(shape: &[usize], axis: Option<isize>) -> Result<Self> {
        let (layout, mut traversal) = (Strides::contiguous(shape)?, Traversal::flat(shape, 1));
        let axis = axis.map(|axis| layout.axis(axis)).transpose()?;
        if let Some(axis) = axis {
            traversal.order[axis..].rotate_left(1);
            traversal.cuts = [shape.len() - 1; 2];
        }
        let [lines, _, len] = traversal.lens();
        let stored = Traversal::grouped(&[lines, len], (0..2).collect(), [1, 1], 1);
        let is_across = axis.is_some_and(|axis| layout.strides()[axis] > 1);
        Ok(Self { lines, len, is_across, shape: shape.into(), traversal, stored })
    }

    /// Sorts with `run`, unless there is nothing to sort.
    fn output<K: Source, V: Source>(
        (keys, values): (&K, &V),
        axis: Option<isize>,
        run: impl FnOnce(&Self, &mut Pair<K::Item, V::Item>) -> Result<()>,
    ) -> Result<Pair<K::Item, V::Item>> {
        let (device, shape) = locate(keys)?;
        check_broadcasts(&values.shape()?, &shape)?;
        let (job, mut output) = (Self::new(&shape, axis)?, (device.uninit(&shape)?, device.uninit(&shape)?));
        if !output.0.is_empty() {
            run(&job, &mut output)?;
        }
        if axis.is_some() {
            Ok(output)
        } else {
            Ok((output.0.into_reshaped([job.len])?, output.1.into_reshaped([job.len])?))
        }
    }

    /// Runs `count` passes, each from the one before, that alternate between `output` and one copy and end in `output`.
    /// Until the last, lines are stored one after the other.
    fn alternate<K: Element, V: Element>(
        &self,
        output: &mut Pair<K, V>,
        count: usize,
        mut pass: impl FnMut(usize, Option<&Stored<K, V>>, &Storing<K, V>, &Traversal) -> Result<()>,
    ) -> Result<()> {
        let (device, stored) = (output.0.device().clone(), [self.lines, self.len]);
        let nothing = || Ok::<_, Error>((device.uninit([0])?, device.uninit([0])?));
        let reshaped = |pair: Pair<K, V>, shape: &[usize]| {
            Ok::<_, Error>((pair.0.into_reshaped(shape)?, pair.1.into_reshaped(shape)?))
        };
        let mut to = reshaped(std::mem::replace(output, nothing()?), &stored)?;
        let mut from = if count > 1 { (device.uninit(stored)?, device.uninit(stored)?) } else { nothing()? };
        for index in 0..count {
            let is_last = index + 1 == count;
            to = if is_last { reshaped(to, &self.shape)? } else { to };
            let earlier = (index > 0).then_some(Zip((&from.0, &from.1)));
            pass(
                index,
                earlier.as_ref(),
                &(&mut to.0, &mut to.1),
                if is_last { &self.traversal } else { &self.stored },
            )?;
            (from, to) = (to, from);
        }
        *output = from;
        Ok(())
    }
}

/// Sorts `keys`, and moves `values`, which broadcast to their shape, with them.
#[track_caller]
pub fn sort_pairs<K: Source<Item: Key>, V: Source>(
    keys: K,
    values: V,
    how: impl Into<Sort>,
) -> Result<Pair<K::Item, V::Item>> {
    let _call = warpwright::CallSite::enter();
    let (how, source) = (how.into(), (&keys, &values));
    let order = how.order::<K::Item>()?;
    Job::output(source, how.axis, |job, output| {
        if job.len <= merge::longest::<K::Item>() {
            merge::sort_short(job, source, &order, true, output)
        } else if const { size_of::<V::Item>() > RADIX_LARGEST_VALUE } {
            sort_then_gather(job, source, order, output)
        } else {
            radix::sort(job, source, order, output)
        }
    })
}

/// A radix sort for values too large for a block to hold a tile of them. Their positions are sorted in their place.
fn sort_then_gather<K: Source<Item: Key>, V: Source>(
    job: &Job,
    (keys, values): (&K, &V),
    order: Order,
    output: &mut Pair<K::Item, V::Item>,
) -> Result<()> {
    let device = output.0.device().clone();
    let mut sorted = (std::mem::replace(&mut output.0, device.uninit([0])?), device.uninit(&job.shape)?);
    radix::sort(job, (keys, &positions(&device, &job.shape)), order, &mut sorted)?;
    output.0 = sorted.0;
    gather::rows(Broadcast(values, &job.shape), 0..job.shape.len(), &sorted.1)?.write_to(&mut output.1)
}

/// The sorted elements. NaN is the largest, and -0.0 equals 0.0.
///
/// ```
/// # extern crate warpwright_runtime as warpwright;
/// # use {warpwright::prelude::*, warpwright_prims::{self as prims, Sort}};
/// let x = Device::any()?.upload(&[3, 1, 2, 1], [2, 2])?;
/// assert_eq!(prims::sort(&x, -1)?.to_vec()?, [1, 3, 1, 2]);
/// assert_eq!(prims::argsort(&x, Sort::flat().descending())?.to_vec()?, [0, 2, 1, 3]);
/// # Ok::<(), warpwright::Error>(())
/// ```
#[track_caller]
pub fn sort<K: Source<Item: Key>>(source: K, how: impl Into<Sort>) -> Result<DeviceTensor<K::Item>> {
    let _call = warpwright::CallSite::enter();
    Ok(sort_pairs(source, scalar(()), how)?.0)
}

/// The sorted elements, and the positions that they came from.
#[track_caller]
pub fn sort_with_indices<K: Source<Item: Key>>(
    source: K,
    how: impl Into<Sort>,
) -> Result<Pair<K::Item, i64>> {
    let _call = warpwright::CallSite::enter();
    let (how, (device, shape)) = (how.into(), locate(&source)?);
    let all = positions(device, shape);
    sort_pairs(&source, how.axis.map_or(all.clone(), |axis| all.along(axis)).cast::<i64>(), how)
}

/// The positions that the sorted elements come from.
#[track_caller]
pub fn argsort<K: Source<Item: Key>>(source: K, how: impl Into<Sort>) -> Result<DeviceTensor<i64>> {
    let _call = warpwright::CallSite::enter();
    Ok(sort_with_indices(source, how)?.1)
}

/// As [`sort_pairs`] along `axis`, in the strict order that `is_before` gives.
#[track_caller]
pub fn sort_pairs_by<K: Source, V: Source>(
    keys: K,
    values: V,
    axis: isize,
    is_before: impl Comparator<K::Item>,
) -> Result<Pair<K::Item, V::Item>> {
    let _call = warpwright::CallSite::enter();
    let source = (&keys, &values);
    Job::output(source, Some(axis), |job, output| match job.len <= merge::longest::<K::Item>() {
        true => merge::sort_short(job, source, &is_before, false, output),
        false => merge::sort_long(job, source, &is_before, output),
    })
}

/// The elements of any type along `axis`, in the strict order that `is_before` gives.
///
/// If it contradicts itself, as `<` does with NaN, the result has every element in some order, or is a fault.
///
/// ```
/// # extern crate warpwright_runtime as warpwright;
/// # use {warpwright::prelude::*, warpwright_prims as prims};
/// let x = Device::any()?.upload(&[-3, 2, -1], [3])?;
/// assert_eq!(prims::sort_by(&x, 0, device_fn!(|a: i32, b: i32| a.abs() < b.abs()))?.to_vec()?, [-1, 2, -3]);
/// # Ok::<(), warpwright::Error>(())
/// ```
#[track_caller]
pub fn sort_by<K: Source>(
    source: K,
    axis: isize,
    is_before: impl Comparator<K::Item>,
) -> Result<DeviceTensor<K::Item>> {
    let _call = warpwright::CallSite::enter();
    Ok(sort_pairs_by(source, scalar(()), axis, is_before)?.0)
}

/// As [`sort_pairs`] within each of `segments` of the one axis of `keys`. For no values, pass `scalar(())`.
#[track_caller]
pub fn sort_segments<K: Source<Item: Key>, V: Source>(
    keys: K,
    values: V,
    how: impl Into<Sort>,
    segments: impl Segments,
) -> Result<Pair<K::Item, V::Item>> {
    let _call = warpwright::CallSite::enter();
    let len = crate::segments::check_flat(&keys, "keys that are sorted in segments")?;
    if u32::try_from(len).is_err() {
        return Err(Error::Shape(format!("a sort in segments takes fewer than 2^32 keys, not {len}")));
    }
    // Sorting all keys and then, stably, their segments' numbers costs the same however uneven the segments are.
    let numbers = scan(segments.heads(len)?.cast::<u32>(), op::WrappingSum, 0)?;
    let (keys, carried) = sort_pairs(keys, Zip((&numbers, values)), how)?;
    drop(numbers);
    let numbers = crate::lazy(&carried, device_fn!(|carried: (u32, V::Item)| carried.0));
    let pairs =
        crate::lazy((&keys, &carried), device_fn!(|key: K::Item, carried: (u32, V::Item)| (key, carried.1)));
    crate::unzip(&sort_pairs(numbers, pairs, Sort::flat().bits(0..len.max(1).ilog2() + 1))?.1)
}

/// Merges the keys and values of `a` and `b`, whose lines along `axis` are in the order of `is_before`. Among equals, those of `a` come first.
///
/// If they are not in that order, the result has every element in some order, or is a fault.
#[track_caller]
pub fn merge_pairs_by<K: Element, V: Element>(
    a: (impl Source<Item = K>, impl Source<Item = V>),
    b: (impl Source<Item = K>, impl Source<Item = V>),
    axis: isize,
    is_before: impl Comparator<K>,
) -> Result<Pair<K, V>> {
    let _call = warpwright::CallSite::enter();
    let (a, b) = (Zip(a), Zip(b));
    let ((device, mut shape), other) = (locate(&a)?, b.shape()?);
    let (first, second, position) = (
        Job::new(&shape, Some(axis))?,
        Job::new(&other, Some(axis))?,
        Strides::contiguous(&shape)?.axis(axis)?,
    );
    if shape.len() != other.len()
        || (0..shape.len()).any(|axis| axis != position && shape[axis] != other[axis])
    {
        return Err(Error::Shape(format!(
            "cannot merge the shapes {shape:?} and {other:?} along axis {position}"
        )));
    }
    shape[position] += other[position];
    let mut output = (device.uninit(&shape)?, device.uninit(&shape)?);
    merge::merge_lines(
        (&first, &a),
        (&second, &b),
        &is_before,
        (&Job::new(&shape, Some(axis))?, &mut output),
    )?;
    Ok(output)
}

/// As [`merge_pairs_by`], for keys that are sorted as `how` says. For `Sort::flat()` they have one axis.
#[track_caller]
pub fn merge_pairs<K: Key, V: Element>(
    a: (impl Source<Item = K>, impl Source<Item = V>),
    b: (impl Source<Item = K>, impl Source<Item = V>),
    how: impl Into<Sort>,
) -> Result<Pair<K, V>> {
    let _call = warpwright::CallSite::enter();
    let how = how.into();
    if how.axis.is_none() {
        crate::segments::check_flat(&a.0, "keys that are merged flat")?;
    }
    merge_pairs_by(a, b, how.axis.unwrap_or(0), how.order::<K>()?)
}

/// As [`merge_pairs`], without values.
#[track_caller]
pub fn merge<K: Key>(
    a: impl Source<Item = K>,
    b: impl Source<Item = K>,
    how: impl Into<Sort>,
) -> Result<DeviceTensor<K>> {
    let _call = warpwright::CallSite::enter();
    Ok(merge_pairs((a, scalar(())), (b, scalar(())), how)?.0)
}
