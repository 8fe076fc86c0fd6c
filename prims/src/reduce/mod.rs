//! The reduction engine.
//!
//! A team goes through its part of some lines tile by tile. A few parts are combined in the same launch; the states
//! of many are written out, and reduced in turn.

mod axes;
mod kernels;
pub(crate) mod stages;

pub use axes::{Axes, Keep};

use crate::lines::{Arrangement, Budget, Direction, Exchange, Plan};
use crate::op::Operator;
use crate::source::{Source, Target, Traversal, check_output, full_width, is_mixed, leading_strides, locate};
use crate::tuning::{
    BLOCK, PATCH_FEWEST, REDUCE_BYTES, REDUCE_ELEMENTS, REDUCE_FEWEST_TILES, REDUCE_SCATTERED_LEN,
    REDUCE_STRIP_BYTES, REDUCE_TILES,
};
use crate::{Elementwise, contiguous};
use kernels::{reduce_parts, reduce_together};
use stages::{FromStates, OfNothing, ToStates};
use warpwright::prelude::*;
use warpwright::{Dims, Error, Result, Storage, Strides, TensorBase};

/// Combines the elements of `source` along `axes` with `op`. A tuple of operators gives a tuple of results, in one pass.
///
/// ```
/// # extern crate warpwright_runtime as warpwright;
/// # use {warpwright::prelude::*, warpwright_prims::{self as prims, op}};
/// let x = Device::any()?.upload(&[1u8, 2, 3, 200, 200, 200], [2, 3])?;
/// assert_eq!(prims::reduce(&x, op::Sum, -1)?.to_vec()?, [6, 600]);
/// assert_eq!(prims::reduce(&x, op::ArgMax, prims::Keep(..))?.shape(), [1, 1]);
/// assert_eq!(prims::reduce(&x, (op::Min, op::Max), ..)?.to_vec()?, [(1, 200)]);
/// # Ok::<(), warpwright::Error>(())
/// ```
#[track_caller]
pub fn reduce<S: Source, O: Operator<S::Item>>(
    source: S,
    op: O,
    axes: impl Axes,
) -> Result<DeviceTensor<O::Output>> {
    let _call = warpwright::CallSite::enter();
    let (device, job) = Job::new::<S, O>(&source, &axes)?;
    let mut output = device.uninit(&job.result)?;
    let Some(order) = job.transposing_order() else {
        return job.run(&source, &op, &&mut output).map(|()| output);
    };
    // So many results are worth writing in the order in which they come, and transposing afterwards.
    let stored: Dims = order.iter().map(|&axis| job.result[axis]).collect();
    let back: Dims<isize> = (0..order.len())
        .flat_map(|axis| order.iter().position(|&other| other == axis))
        .map(|at| at as isize)
        .collect();
    let mut results = device.uninit(stored)?.into_permuted(back)?;
    job.run(&source, &op, &&mut results)?;
    results.write_to(&mut output).map(|()| output)
}

/// As [`reduce`], into `target`, which may be a tuple of views if the results are tuples.
#[track_caller]
pub fn reduce_into<S: Source, O: Operator<S::Item>>(
    source: S,
    op: O,
    axes: impl Axes,
    target: impl Target<Item = O::Output>,
) -> Result<()> {
    let _call = warpwright::CallSite::enter();
    let (_, job) = Job::new::<S, O>(&source, &axes)?;
    check_output(&target, &job.result)?;
    job.run(&source, &op, &target)
}

/// The windows of [`reduce_windows`] along one axis.
#[derive(Clone, Copy, Debug)]
pub struct Window {
    /// The axis.
    pub axis: isize,
    /// The elements in a window.
    pub size: usize,
    /// The distance between the starts of neighbours.
    pub step: usize,
}

/// Combines the elements of each window that lies wholly inside `view`, as pooling does. For others, [`pad`](crate::pad) first.
///
/// ```
/// # extern crate warpwright_runtime as warpwright;
/// # use {warpwright::prelude::*, warpwright_prims::{self as prims, op}};
/// let x = Device::any()?.upload(&[1, 5, 2, 0, 3], [5])?;
/// let pairs = [prims::Window { axis: 0, size: 2, step: 1 }];
/// assert_eq!(prims::reduce_windows(&x, op::Max, pairs)?.to_vec()?, [5, 5, 2, 3]);
/// # Ok::<(), warpwright::Error>(())
/// ```
#[track_caller]
pub fn reduce_windows<S: Storage, O: Operator<S::Element>>(
    view: &TensorBase<S>,
    op: O,
    windows: impl AsRef<[Window]>,
) -> Result<DeviceTensor<O::Output>> {
    let _call = warpwright::CallSite::enter();
    let windows = windows.as_ref();
    let axes = view.layout().axes(&Dims::from_iter(windows.iter().map(|window| window.axis)))?;
    let mut windowed = view.view();
    for (axis, window) in axes.into_iter().zip(windows) {
        windowed = windowed.into_windows(axis as isize, window.size, window.step)?;
    }
    reduce(&windowed, op, Vec::from_iter(view.rank() as isize..windowed.rank() as isize))
}

struct Job {
    arrangement: Arrangement,
    /// The result's shape, and its axes that belong to the outer and then the inner axes of the arrangement.
    result: Dims,
    order: Dims,
    /// Whether some large view must be read in an order that is not memory's.
    is_scattered: bool,
}

impl Job {
    fn new<'a, S: Source, O: Operator<S::Item>>(
        source: &'a S,
        axes: &impl Axes,
    ) -> Result<(&'a Device, Self)> {
        let (device, shape) = locate(source)?;
        let reduced = axes.positions(&Strides::contiguous(&shape)?)?;
        if O::NEEDS_ELEMENTS && reduced.iter().any(|&axis| shape[axis] == 0) {
            return Err(Error::Shape(format!(
                "this operator has no result for the empty axes {reduced:?} of the shape {shape:?}"
            )));
        }
        let (strides, ordered) = (leading_strides(source, shape.len()), !O::COMMUTES || O::USES_POSITIONS);
        let mut job = Self::arrange(&shape, &reduced, axes.are_kept(), &strides, source.widest(), ordered);
        job.is_scattered |= is_mixed(source, &shape, &strides);
        Ok((device, job))
    }

    fn arrange(
        shape: &[usize],
        reduced: &[usize],
        are_kept: bool,
        strides: &[usize],
        size: usize,
        ordered: bool,
    ) -> Self {
        let arrangement = Arrangement::new(shape, reduced, strides, size, ordered);
        let stays = |axis: &usize| are_kept || !reduced.contains(axis);
        let result = (0..shape.len())
            .filter(stays)
            .map(|axis| if reduced.contains(&axis) { 1 } else { shape[axis] })
            .collect();
        let kept = arrangement.order.iter().filter(|axis| !reduced.contains(axis));
        let order = kept.map(|&axis| (0..axis).filter(stays).count()).collect();
        let densest = arrangement.order.iter().copied().min_by_key(|&axis| strides[axis]);
        let line = &arrangement.order[arrangement.cuts[0]..arrangement.cuts[1]];
        let is_scattered = densest.is_some_and(|axis| {
            line.contains(&axis) && line.last().is_some_and(|&last| strides[last] > strides[axis])
        }) && shape.iter().product::<usize>() >= PATCH_FEWEST;
        Self { arrangement, result, order, is_scattered }
    }

    /// All axes of the result in the order in which it is computed, if writing it directly would be slow.
    fn transposing_order(&self) -> Option<Dims> {
        let [outer, len, inner] = self.arrangement.lens;
        let pays = len < REDUCE_SCATTERED_LEN
            && outer * inner >= PATCH_FEWEST
            && self.order.last() != self.order.iter().max();
        pays.then(|| {
            (0..self.result.len())
                .filter(|axis| !self.order.contains(axis))
                .chain(self.order.iter().copied())
                .collect()
        })
    }

    fn run<S: Source, O: Operator<S::Item>, T: Target<Item = O::Output>>(
        &self,
        source: &S,
        op: &O,
        target: &T,
    ) -> Result<()> {
        let [outer, len, inner] = self.arrangement.lens;
        if outer * inner == 0 || len == 0 {
            return crate::map::run(&crate::scalar(()).apply(OfNothing::new(op)), target);
        }
        if self.is_scattered {
            // A transposing copy is faster than reading across the grain. It keeps the order of the axes.
            let copy = contiguous(source)?;
            let Arrangement { shape, order, cuts, .. } = &self.arrangement;
            let job = Self::arrange(
                shape,
                &order[cuts[0]..cuts[1]],
                true,
                &leading_strides(&&copy, shape.len()),
                source.widest(),
                true,
            );
            let mut kept = self.order.clone();
            kept.sort_unstable();
            return Self { result: self.result.clone(), order: kept, ..job }.passes(&&copy, op, target);
        }
        self.passes(source, op, target)
    }

    fn passes<S: Source, O: Operator<S::Item>, T: Target<Item = O::Output>>(
        &self,
        source: &S,
        op: &O,
        target: &T,
    ) -> Result<()> {
        let (device, [outer, len, inner]) = (target.home(), self.arrangement.lens);
        let results = Traversal::grouped(&self.result, self.order.clone(), [self.arrangement.cuts[0]; 2], 1);
        let mut pass = Pass::new(device, (source, op), &self.arrangement);
        if pass.is_last() {
            return pass.finish(source, op, target, results);
        }
        let (mut states, merge) = (pass.states(device, source, op)?, FromStates::new(op, len));
        loop {
            let lens = [outer, pass.0.parts(), inner];
            let arrangement =
                Arrangement { shape: lens[..].into(), order: (0..3).collect(), cuts: [1, 2], lens };
            pass = Pass::new(device, (&&states, &merge), &arrangement);
            if pass.is_last() {
                return pass.finish(&&states, &merge, target, results);
            }
            states = pass.states(device, &&states, &merge)?;
        }
    }
}

/// One launch, and the most parts that it can combine itself.
struct Pass(Plan, usize);

impl Pass {
    fn new<S: Source, O: Operator<S::Item>>(
        device: &Device,
        (source, _): (&S, &O),
        arrangement: &Arrangement,
    ) -> Self {
        let (size, read) = (source.widest().max(1), size_of::<S::Item>());
        let budget = Budget {
            width: full_width(size),
            size,
            elements: (REDUCE_BYTES / size * if arrangement.lens[2] > 1 { 2 } else { 1 })
                .clamp(1, REDUCE_ELEMENTS),
            lanes: WARP_SIZE,
            warps: BLOCK / WARP_SIZE,
            strip_bytes: REDUCE_STRIP_BYTES,
            state: size_of::<O::State>(),
            read,
            written: 0,
            ordered: !O::COMMUTES,
        };
        Self::plan(device, arrangement, budget)
    }

    fn plan(device: &Device, arrangement: &Arrangement, budget: Budget) -> Self {
        let properties = device.properties();
        let busy = properties.multiprocessors * properties.threads_per_multiprocessor;
        // Single warps need no barrier, and single threads no shuffles. They will do if there are lines enough, each short
        // enough for one part.
        for lanes in [1, WARP_SIZE].into_iter().filter(|&lanes| lanes > 1 || arrangement.lens[2] > 1) {
            let mut plan = Plan::new(arrangement, Budget { warps: 1, lanes, ..budget });
            let tiles = plan.tiles(false);
            if tiles == 1 || (tiles <= REDUCE_TILES && plan.groups() * plan.tile.threads() >= 2 * busy) {
                plan.cut(tiles, false);
                return Self(plan, 1);
            }
        }
        let mut plan = Plan::new(arrangement, budget);
        let (tiles, Plan { tile, .. }) = (plan.tiles(false), &plan);
        let most_parts = tile.team.lanes * tile.warps;
        // Parts are as long as they can be while there are blocks enough to even out the last wave.
        let wanted = (plan.groups() * tile.threads()).saturating_mul(tiles) / busy;
        let each = if tiles <= REDUCE_FEWEST_TILES {
            tiles
        } else {
            match tiles.div_ceil(most_parts) {
                fewest @ ..=REDUCE_TILES => wanted.clamp(fewest, REDUCE_TILES),
                // It takes another launch anyway, and short parts end more evenly.
                _ => REDUCE_FEWEST_TILES,
            }
        };
        plan.cut(each, false);
        Self(plan, most_parts)
    }

    fn is_last(&self) -> bool {
        self.0.parts() <= self.1
    }

    /// `results`, with the runs that this pass writes.
    fn writing(&self, mut results: Traversal) -> Traversal {
        if self.0.tile.direction == Direction::Columns {
            results.width = self.0.tile.width;
        }
        results
    }

    fn states<S: Source, O: Operator<S::Item>>(
        &self,
        device: &Device,
        source: &S,
        op: &O,
    ) -> Result<DeviceTensor<O::State>> {
        let Plan { traversal, tile, lines } = &self.0;
        let shape = [lines.outer, self.0.parts(), lines.inner];
        let (mut states, parts) = (device.uninit(shape)?, self.writing(Traversal::around(&shape, 1..2, 1)));
        reduce_parts::launch(
            device,
            self.0.grid("reduce"),
            traversal.of(source),
            &ToStates(op),
            parts.onto(&&mut states),
            lines,
            *tile,
        )?;
        Ok(states)
    }

    fn finish<S: Source, O: Operator<S::Item>, T: Target<Item = O::Output>>(
        &self,
        source: &S,
        op: &O,
        target: &T,
        results: Traversal,
    ) -> Result<()> {
        let (Self(plan @ Plan { traversal, tile, lines }, _), results) = (self, self.writing(results));
        let (device, reader, writer) = (target.home(), traversal.of(source), results.onto(target));
        if plan.parts() == 1 {
            return reduce_parts::launch(device, plan.grid("reduce"), reader, op, writer, lines, *tile);
        }
        let (exchange, mut scratch) = Exchange::new::<O::State>(device, plan, None)?;
        reduce_together::launch(
            device,
            plan.grid("reduce"),
            reader,
            op,
            writer,
            lines,
            *tile,
            exchange,
            &mut scratch.words,
        )
    }
}
