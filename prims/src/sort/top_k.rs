//! Top-k. Its work does not depend on the values.
//!
//! A long line is cut into chunks. The best `k` elements lie in the `k` chunks whose own best ones are best, so after
//! one pass over the line, only two much shorter problems are left.

use super::key::{Key, Order};
use super::{Job, Pair, Sort, sort, sort_pairs};
use crate::op::Operator;
use crate::source::{Function, Read, Source, Write, lazy, locate, positions};
use crate::tuning::{BLOCK, TOP_K_CHUNK, TOP_K_PICKED, TOP_K_SORTED};
use crate::warp::Team;
use crate::{Elementwise, contiguous, gather, reduce};
use warpwright::prelude::*;
use warpwright::{Dims, Error, Result, Strides};

/// The most elements that a thread holds when it picks.
const HELD: usize = 16;

/// The `k` largest elements along `axis` in descending order, and their positions. Among equals the first come first,
/// and NaN is the largest.
///
/// ```
/// # extern crate warpwright_runtime as warpwright;
/// # use {warpwright::prelude::*, warpwright_prims as prims};
/// let (values, indices) = prims::top_k(&Device::any()?.upload(&[6, 3, 9, 6], [4])?, 2, 0)?;
/// assert_eq!((values.to_vec()?, indices.to_vec()?), (vec![9, 6], vec![2, 0]));
/// # Ok::<(), warpwright::Error>(())
/// ```
#[track_caller]
pub fn top_k<K: Key>(source: impl Source<Item = K>, k: usize, axis: isize) -> Result<Pair<K, i64>> {
    let _call = warpwright::CallSite::enter();
    first_k(source, k, axis, Order { descending: true, bits: None })
}

/// As [`top_k`], for the smallest in ascending order.
#[track_caller]
pub fn bottom_k<K: Key>(source: impl Source<Item = K>, k: usize, axis: isize) -> Result<Pair<K, i64>> {
    let _call = warpwright::CallSite::enter();
    first_k(source, k, axis, Order::default())
}

fn first_k<K: Key>(
    source: impl Source<Item = K>,
    k: usize,
    axis: isize,
    order: Order,
) -> Result<Pair<K, i64>> {
    let (device, mut shape) = locate(&source)?;
    let axis = Strides::contiguous(&shape)?.axis(axis)?;
    if k > shape[axis] {
        return Err(Error::Shape(format!(
            "cannot take {k} elements along axis {axis} of the shape {shape:?}"
        )));
    }
    shape[axis] = k;
    if shape.contains(&0) {
        return Ok((device.uninit(&shape)?, device.uninit(&shape)?));
    }
    let (values, indices) = match source.as_view() {
        Some(view) => select(&view, k, axis, order)?,
        None => select(&contiguous(&source)?.view(), k, axis, order)?,
    };
    Ok((trimmed(values, k, axis)?, trimmed(indices, k, axis)?))
}

/// The first `k` along `axis`. A sort leaves them at the start of its whole result.
fn trimmed<T: Element>(found: DeviceTensor<T>, k: usize, axis: usize) -> Result<DeviceTensor<T>> {
    if found.shape()[axis] == k { Ok(found) } else { found.slice(axis as isize, ..k)?.eval() }
}

/// At least the first `k` of the sorted lines.
fn select<K: Key>(view: &TensorView<K>, k: usize, axis: usize, order: Order) -> Result<Pair<K, i64>> {
    let (device, len, along) = (view.device(), view.shape()[axis], axis as isize);
    if k <= TOP_K_PICKED && len <= HELD * WARP_SIZE {
        return pick(view, k, axis, order);
    }
    // Equal halves of the work, with chunks that fill whole loads.
    let chunk = (1 << ((len / k).isqrt().ilog2())).min(TOP_K_CHUNK);
    if chunk < 4 || view.len() < TOP_K_SORTED * device.properties().multiprocessors {
        return sort_pairs(
            view,
            positions(device, view.shape()).along(along).cast::<i64>(),
            Sort { axis: Some(along), order },
        );
    }
    tracing::debug!(target: "warpwright::plan", len, k, chunk, "top-k by chunks");
    let bests = reduce(&view.windows(along, chunk, chunk)?, First(order), -1)?;
    let chosen = sort(&select(&bests.view(), k, axis, order)?.1.slice(along, ..k)?, Sort::along(along))?;

    // The candidates are the chosen chunks in their order, and what is left behind the last whole chunk.
    let mut shape = Dims::from_slice(view.shape());
    shape[axis] = k * chunk + len % chunk;
    let places = positions(device, &shape).along(along);
    let candidates = gather(view, along, origins(&chosen, along, places, chunk, len)?)?;
    let (values, places) = select(&candidates.view(), k, axis, order)?;
    let indices = origins(&chosen, along, places.slice(along, ..k)?.cast::<usize>(), chunk, len)?.eval()?;
    Ok((trimmed(values, k, axis)?, indices))
}

/// The positions in a line of `len` of the candidates at `places`.
fn origins(
    chosen: &DeviceTensor<i64>,
    axis: isize,
    places: impl Source<Item = usize> + Clone,
    chunk: usize,
    len: usize,
) -> Result<impl Source<Item = i64>> {
    let (k, shift) = (chosen.shape()[axis as usize], chunk.ilog2());
    let chunks = crate::gather::elements(
        chosen,
        axis as usize,
        lazy(places.clone(), device_fn!(|place: usize| (place >> shift).min(k - 1))),
    )?;
    let origin = device_fn!(|chosen: i64, place: usize| {
        let chunk = if place >> shift < k { chosen as usize } else { len >> shift };
        ((chunk << shift) + (place & ((1 << shift) - 1))) as i64
    });
    Ok(lazy((chunks, places), origin))
}

/// The element that comes first. Its state says whether there is one.
#[device]
struct First(Order);

#[device]
impl<K: Key> Operator<K> for First {
    type State = (K, bool);
    type Output = K;
    const COMMUTES: bool = true;
    const USES_POSITIONS: bool = false;

    fn identity(&self) -> (K, bool) {
        (K::default(), false)
    }

    fn lift(&self, key: K, _: usize) -> (K, bool) {
        (key, true)
    }

    fn combine(&self, left: (K, bool), right: (K, bool)) -> (K, bool) {
        (
            if right.1 & (!left.1 | self.0.call((right.0, left.0))) { right.0 } else { left.0 },
            left.1 | right.1,
        )
    }

    fn finish(&self, (key, _): (K, bool), _: usize) -> K {
        key
    }
}

/// A team holds a line, and takes its best element `k` times.
#[kernel(no_terminate, no_premises)]
fn pick_repeatedly<K: Key, R: Read<Item = K>, W: Write<Item = (K, i64)>>(
    source: &R,
    target: &mut W,
    order: Order,
    size: [usize; 3],
    #[comptime] lanes: usize,
    #[comptime] count: usize,
) {
    let ([lines, len, k], team, line) = (size, Team { lanes, stride: 1 }, ABSOLUTE_POS / lanes);
    let position = |i: usize| (i * lanes + team.own()) as u32;
    let read = |position: u32| source.read([line.min(lines - 1), 0, position.min(len as u32 - 1) as usize]);
    let keys = Sequence::from_fn(count, |i| read(position(i)));
    let codes = Sequence::from_fn(count, |i| order.code(keys[i]));
    // A bit for each of the thread's elements that is still to be had.
    let mut left = (0..count).map(|i| u32::from((position(i) as usize) < len) << i).sum::<u32>();
    #[unroll(1)]
    for rank in 0..k {
        let mut best = (K::Code::MAX, u32::MAX);
        #[unroll]
        for i in (0..count).rev() {
            let wins = (left & 1 << i != 0) & (codes[i] <= best.0);
            best = (if wins { codes[i] } else { best.0 }, if wins { position(i) } else { best.1 });
        }
        let (_, found) =
            team.reduce(best, |a, b| if (b.0 < a.0) | ((b.0 == a.0) & (b.1 < a.1)) { b } else { a });
        if found as usize % lanes == team.own() {
            left &= !(1 << (found / lanes as u32));
            if line < lines {
                target.write([line, 0, rank], (read(found), i64::from(found)));
            }
        }
    }
}

fn pick<K: Key>(view: &TensorView<K>, k: usize, axis: usize, order: Order) -> Result<Pair<K, i64>> {
    let (device, mut shape) = (view.device(), Dims::from_slice(view.shape()));
    let job = Job::new(&shape, Some(axis as isize))?;
    shape[axis] = k;
    let (mut output, results) =
        ((device.uninit(&shape)?, device.uninit(&shape)?), Job::new(&shape, Some(axis as isize))?);
    let lanes = job.len.div_ceil(HELD).next_power_of_two().max(if job.is_across {
        1
    } else {
        job.len.div_ceil(4).next_power_of_two().min(8)
    });
    tracing::debug!(target: "warpwright::plan", len = job.len, k, lanes, "top-k by picking");
    let (grid, target) = (Grid::covering_with(job.lines * lanes, BLOCK), (&mut output.0, &mut output.1));
    pick_repeatedly::launch(
        device,
        grid,
        job.traversal.of(&view),
        results.traversal.onto(&target),
        order,
        [job.lines, job.len, k],
        lanes,
        job.len.div_ceil(lanes),
    )?;
    Ok(output)
}
