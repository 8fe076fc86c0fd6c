//! The selection engine, which keeps some elements in their order, and what is built on it.

mod kernels;

use crate::lines::{Arrangement, Budget, Exchange, Plan};
use crate::segments::{changes, check_flat};
use crate::source::{Apply, Function, Source, Target, Traversal, Zip, full_width, lazy, locate, positions};
use crate::tuning::{BLOCK, SCAN_STATE_BYTES};
use crate::{Elementwise, Key, Number, Sort, adjacent_difference, full, op, reduce, sort};
use kernels::{partition_parts, select_parts};
use warpwright::prelude::*;
use warpwright::{Dims, Error, Result, Scratch, Strides};

/// Elements whose number only the device knows so far. Making one never waits.
pub struct Selection<T> {
    /// The elements come first. What follows them is unspecified.
    pub values: DeviceTensor<T>,
    /// Their number, in a tensor without axes.
    pub count: DeviceTensor<i64>,
}

impl<T: Element> Selection<T> {
    /// Waits for the number of elements.
    #[allow(clippy::len_without_is_empty)]
    pub fn len(&self) -> Result<usize> {
        match self.count.to_vec()?[..] {
            [count] => Ok(count as usize),
            ref counts => Err(Error::Shape(format!("a selection has one count, not {}", counts.len()))),
        }
    }

    /// Waits for the number of elements, and cuts `values` to it. The memory behind them stays with the tensor.
    pub fn into_tensor(self) -> Result<DeviceTensor<T>> {
        let len = self.len()?;
        self.values.into_sliced(0, ..len)
    }

    /// The elements, on the host.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        self.values.slice(0, ..self.len()?)?.to_vec()
    }
}

fn plan<S: Source>(device: &Device, source: &S, shape: &[usize]) -> Result<(Plan, Exchange, Scratch)> {
    let (size, len) = (source.widest().max(1), shape.iter().product());
    let elements =
        (SCAN_STATE_BYTES / size_of::<S::Item>().saturating_sub(align_of::<S::Item>()).max(4)).max(1);
    let budget = Budget {
        width: full_width(size),
        size,
        elements,
        lanes: WARP_SIZE,
        warps: BLOCK / WARP_SIZE,
        strip_bytes: 0,
        state: 0,
        read: size,
        written: 0,
        ordered: true,
    };
    let arrangement = Arrangement {
        shape: shape.into(),
        order: (0..shape.len()).collect(),
        cuts: [0, shape.len()],
        lens: [1, len, 1],
    };
    let plan = Plan::for_whole_blocks(&arrangement, budget);
    let (exchange, scratch) = Exchange::new::<u64>(device, &plan, Some(WARP_SIZE))?;
    Ok((plan, exchange, scratch))
}

/// Writes the values whose flag is set to the start of `target`, and returns their number.
fn select_into<T: Element, S: Source<Item = (T, bool)>, W: Target<Item = T>>(
    source: &S,
    target: &W,
) -> Result<DeviceTensor<i64>> {
    let (device, shape) = (target.home(), source.shape()?);
    if shape.contains(&0) {
        return device.zeros([]);
    }
    let ((plan, exchange, mut scratch), mut count) = (plan(device, source, &shape)?, device.uninit([])?);
    let (Plan { traversal, tile, lines }, flat) = (&plan, Traversal::flat(target.first_layout().shape, 1));
    select_parts::launch(
        device,
        plan.grid("select"),
        traversal.of(source),
        flat.onto(target),
        &mut count,
        lines,
        *tile,
        exchange,
        &mut scratch.words,
    )?;
    Ok(count)
}

fn select_flagged<T: Element>(source: impl Source<Item = (T, bool)>) -> Result<Selection<T>> {
    let (device, shape) = locate(&source)?;
    let mut values = device.uninit([Strides::contiguous(&shape)?.len()])?;
    Ok(Selection { count: select_into(&source, &&mut values)?, values })
}

/// The elements of `source` where `mask` is true, in row-major order. The two broadcast together.
///
/// ```
/// # extern crate warpwright_runtime as warpwright;
/// # use {warpwright::prelude::*, warpwright_prims::{self as prims, Elementwise}};
/// let x = Device::any()?.upload(&[3, -1, 4, -1, 5], [5])?;
/// assert_eq!(prims::select(&x, x.greater(0))?.to_vec()?, [3, 4, 5]);
/// assert_eq!(prims::select_if(&x, device_fn!(|x: i32| x % 2 == 0))?.to_vec()?, [4]);
/// # Ok::<(), warpwright::Error>(())
/// ```
#[track_caller]
pub fn select<S: Source>(source: S, mask: impl Source<Item = bool>) -> Result<Selection<S::Item>> {
    let _call = warpwright::CallSite::enter();
    select_flagged(Zip((source, mask)))
}

/// A function's result, beside the element that it is of.
#[device]
struct Beside<F>(F);

#[device]
impl<T: Element, F: Function<(T,), Output = bool>> Function<T> for Beside<F> {
    type Output = (T, bool);

    fn call(&self, element: T) -> (T, bool) {
        (element, self.0.call((element,)))
    }
}

struct Judged<F>(F);

// SAFETY: it binds a `Beside`, whose one field is the function.
unsafe impl<T: Element, F: Apply<(T,), OnDevice: Function<(T,), Output = bool>>> Apply<T> for Judged<F> {
    type OnDevice = Beside<F::OnDevice>;

    fn bind_function(&self, binder: &mut warpwright::Binder) {
        binder.record::<Self::OnDevice>();
        self.0.bind_function(binder);
    }
}

/// The elements of `source` for which `predicate` is true, in row-major order.
#[track_caller]
pub fn select_if<S: Source, F>(source: S, predicate: F) -> Result<Selection<S::Item>>
where
    F: Apply<(S::Item,), OnDevice: Function<(S::Item,), Output = bool>>,
{
    let _call = warpwright::CallSite::enter();
    select_flagged(source.apply(Judged(predicate)))
}

/// What [`select`] gives, and the other elements, also in their order.
#[track_caller]
pub fn partition<T: Element>(
    source: impl Source<Item = T>,
    mask: impl Source<Item = bool>,
) -> Result<(Selection<T>, Selection<T>)> {
    let _call = warpwright::CallSite::enter();
    let source = Zip((source, mask));
    let (device, shape) = locate(&source)?;
    let len = Strides::contiguous(&shape)?.len();
    let (mut chosen, mut rest, mut count) = (device.uninit([len])?, device.uninit([len])?, device.zeros([])?);
    if len > 0 {
        let (plan, exchange, mut scratch) = plan(device, &source, &shape)?;
        let (Plan { traversal, tile, lines }, flat, targets) =
            (&plan, Traversal::flat(&[len], 1), (&mut chosen, &mut rest));
        let (reader, words) = (traversal.of(&source), &mut scratch.words);
        partition_parts::launch(
            device,
            plan.grid("select"),
            reader,
            flat.onto(&targets.0),
            flat.onto(&targets.1),
            &mut count,
            lines,
            *tile,
            exchange,
            words,
        )?;
    }
    let others = Selection { values: rest, count: crate::scalar(len as i64).sub(&count).eval()? };
    Ok((Selection { values: chosen, count }, others))
}

/// The row-major positions of the elements that are not zero. [`unravel`] turns them into coordinates.
#[track_caller]
pub fn nonzero<T: Number>(source: impl Source<Item = T>) -> Result<Selection<i64>> {
    let _call = warpwright::CallSite::enter();
    let (device, shape) = locate(&source)?;
    select_flagged(lazy(
        (positions(device, shape), &source),
        device_fn!(|position: usize, x: T| (position as i64, bool::cast_from(x))),
    ))
}

/// The coordinates of row-major `positions` in `shape`, along a new last axis, as [`gather_nd`](crate::gather_nd) takes them.
#[track_caller]
pub fn unravel<I: Int>(
    positions: impl Source<Item = I>,
    shape: impl AsRef<[usize]>,
) -> Result<DeviceTensor<i64>> {
    let _call = warpwright::CallSite::enter();
    let (layout, (device, mut own)): (_, (_, Dims)) =
        (Strides::contiguous(shape.as_ref())?, locate(&positions)?);
    own.push(layout.shape().len());
    let (mut output, all) = (device.uninit(own)?, layout.len());
    for (axis, (&len, &stride)) in layout.shape().iter().zip(layout.strides()).enumerate() {
        let coordinate = device_fn!(|position: I| (crate::gather::index::resolve(position, all)
            / stride as usize
            % len) as i64);
        lazy(&positions, coordinate).write_to(&mut output.index_axis_mut(-1, axis)?)?;
    }
    Ok(output)
}

/// The row-major position of the first true element of `mask`, or the number of elements if there is none.
#[track_caller]
pub fn find_first(mask: impl Source<Item = bool>) -> Result<DeviceTensor<i64>> {
    let _call = warpwright::CallSite::enter();
    let (device, shape) = locate(&mask)?;
    match Strides::contiguous(&shape)?.len() as i64 {
        0 => device.zeros([]),
        len => reduce((&mask).select(positions(device, shape).cast::<i64>(), len), op::Min, ..),
    }
}

/// The positions where up to `most` runs start. All that follow them, at least one, are the length of `heads`.
pub(crate) fn starts(heads: impl Source<Item = bool>, most: usize) -> Result<Selection<i64>> {
    let (device, shape) = locate(&heads)?;
    let mut values = full(device, [most + 1], shape[0] as i64)?;
    let flagged = lazy(
        (positions(device, shape), &heads),
        device_fn!(|position: usize, is_head: bool| (position as i64, is_head | (position == 0))),
    );
    Ok(Selection { count: select_into(&flagged, &&mut values)?, values })
}

/// The first element of each run of equal ones, among which NaN equals NaN. `source` has one axis.
#[track_caller]
pub fn unique_consecutive<T: Scalar + Element>(source: impl Source<Item = T>) -> Result<Selection<T>> {
    let _call = warpwright::CallSite::enter();
    let (len, (device, _)) = (check_flat(&source, "the elements of runs")?, locate(&source)?);
    select(&source, changes(&source)?.logical_or(positions(device, [len]).equal(0)))
}

/// The distinct elements in ascending order, with one NaN at most, as NumPy's `unique`.
#[track_caller]
pub fn unique<T: Key>(source: impl Source<Item = T>) -> Result<Selection<T>> {
    let _call = warpwright::CallSite::enter();
    unique_consecutive(&sort(source, Sort::flat())?)
}

/// What [`unique_consecutive`] gives, and the length of each run.
///
/// ```
/// # extern crate warpwright_runtime as warpwright;
/// # use {warpwright::prelude::*, warpwright_prims as prims};
/// let (values, lengths) = prims::run_lengths(&Device::any()?.upload(&[7, 7, 2, 7], [4])?)?;
/// assert_eq!((values.to_vec()?, lengths.to_vec()?), (vec![7, 2, 7], vec![2, 1, 1]));
/// # Ok::<(), warpwright::Error>(())
/// ```
#[track_caller]
pub fn run_lengths<T: Scalar + Element>(
    source: impl Source<Item = T>,
) -> Result<(Selection<T>, Selection<i64>)> {
    let _call = warpwright::CallSite::enter();
    let values = unique_consecutive(&source)?;
    let Selection { values: starts, count } = starts(changes(&source)?, values.values.len())?;
    Ok((values, Selection { values: adjacent_difference(&starts, 0)?, count }))
}
