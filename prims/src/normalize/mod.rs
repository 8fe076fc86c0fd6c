//! The engine that reduces each line, and then maps its elements with the result, reading them once if it can.

mod kernels;
mod layers;

pub use layers::{layer_norm, layer_norm_into, log_softmax, rms_norm, rms_norm_into, softmax};

use crate::lines::{Arrangement, Budget, Exchange, Plan};
use crate::op::Operator;
use crate::reduce::stages::Borrowed;
use crate::source::{
    Applied, Apply, Function, Source, Target, Zip, applying, full_width, is_transposed, locate,
};
use crate::tuning::{BLOCK, NORMALIZE_BYTES, NORMALIZE_STASH_BYTES, STRIP_BYTES};
use crate::{Axes, Keep, contiguous, reduce};
use kernels::{normalize_lines, normalize_parts};
use warpwright::prelude::*;
use warpwright::{Dims, Result, Strides};

/// Reduces along `axes` with `op`, and applies `function` to each element and its line's result.
///
/// ```
/// # extern crate warpwright_runtime as warpwright;
/// # use {warpwright::prelude::*, warpwright_prims::{self as prims, op}};
/// let x = Device::any()?.upload(&[1.0f32, 3.0, 2.0, 2.0], [2, 2])?;
/// let shares = prims::normalize(&x, op::Sum, -1, device_fn!(|x: f32, sum: f32| x / sum))?;
/// assert_eq!(shares.to_vec()?, [0.25, 0.75, 0.5, 0.5]);
/// # Ok::<(), warpwright::Error>(())
/// ```
#[track_caller]
pub fn normalize<S: Source, O: Operator<S::Item>, F, Out: Element>(
    source: S,
    op: O,
    axes: impl Axes,
    function: F,
) -> Result<DeviceTensor<Out>>
where
    F: Apply<(S::Item, O::Output), OnDevice: Function<(S::Item, O::Output), Output = Out>>,
{
    let _call = warpwright::CallSite::enter();
    let (device, shape) = locate(&source)?;
    let mut output = device.uninit(&shape)?;
    normalize_into(&source, &op, &axes, function, &&mut output).map(|()| output)
}

fn normalize_into<S: Source, O: Operator<S::Item>, F, T: Target>(
    source: &S,
    op: &O,
    axes: &impl Axes,
    function: F,
    target: &T,
) -> Result<()>
where
    F: Apply<(S::Item, O::Output), OnDevice: Function<(S::Item, O::Output), Output = T::Item>>,
{
    let shape = target.first_layout().shape;
    let axes = axes.positions(&Strides::contiguous(shape)?)?;
    match () {
        _ if shape.contains(&0) => Ok(()),
        _ if is_transposed(source, shape) => run(&&contiguous(source)?, op, &axes, function, target),
        _ => run(source, op, &axes, function, target),
    }
}

fn run<S: Source, O: Operator<S::Item>, F, T: Target>(
    source: &S,
    op: &O,
    axes: &[usize],
    function: F,
    target: &T,
) -> Result<()>
where
    F: Apply<(S::Item, O::Output), OnDevice: Function<(S::Item, O::Output), Output = T::Item>>,
{
    let (device, size) = (target.home(), source.widest().max(target.widest()).max(1));
    let arrangement = Arrangement::row_major(target.first_layout().shape, axes, size);
    // Narrow elements take a whole register each once they are converted. More of them pay only if they save the barrier.
    let fits_a_warp = arrangement.lens[2] == 1 && arrangement.lens[1] * 2 <= WARP_SIZE * NORMALIZE_BYTES;
    let budget = Budget {
        width: full_width(size),
        size,
        elements: NORMALIZE_BYTES / size_of::<S::Item>().max(if fits_a_warp { 2 } else { 4 }),
        lanes: WARP_SIZE,
        warps: BLOCK / WARP_SIZE,
        strip_bytes: STRIP_BYTES,
        state: size_of::<O::State>(),
        read: size_of::<S::Item>(),
        written: size_of::<T::Item>().max(1),
        ordered: !O::COMMUTES,
    };
    let mut plan = Plan::new(&arrangement, budget);
    let tiles = (plan.parts() > 1).then(|| {
        let room = NORMALIZE_STASH_BYTES.min(device.properties().shared_bytes_per_block / 3);
        // Each of a thread's columns costs as much to combine as a row does, so it takes more of them at a time.
        let elements = (NORMALIZE_BYTES
            * if arrangement.lens[2] > 1 && room >= 2 * BLOCK * NORMALIZE_BYTES { 2 } else { 1 }
            / size_of::<S::Item>().max(4))
        .max(1);
        // A small job is spread over the multiprocessors.
        let (properties, bytes) = (device.properties(), arrangement.lens.iter().product::<usize>() * size);
        let share = bytes / properties.multiprocessors;
        plan = Plan::new(&arrangement, Budget { elements, ..budget });
        plan.stash(size_of::<S::Item>(), room.min(share))
    });
    plan.lines.parts_together = true;
    let Plan { traversal, tile, lines } = &plan;
    // The blocks that hold one line must run together. One for each multiprocessor leaves room to spare.
    if plan.parts() > (tile.team.lanes * tile.warps).min(device.properties().multiprocessors) {
        let axes: Dims<isize> = axes.iter().map(|&axis| axis as isize).collect();
        let results = reduce(source, Borrowed(op), Keep(&axes[..]))?;
        return crate::map::run(&Applied { source: Zip((source, &results)), function }, target);
    }
    let (reader, function, writer) = (traversal.of(source), applying(&function), traversal.onto(target));
    let Some(tiles) = tiles else {
        return normalize_lines::launch(
            device,
            plan.grid("normalize"),
            reader,
            op,
            function,
            writer,
            lines,
            *tile,
        );
    };
    let (exchange, mut scratch) = Exchange::new::<O::State>(device, &plan, None)?;
    normalize_parts::launch(
        device,
        plan.grid("normalize"),
        reader,
        op,
        function,
        writer,
        lines,
        *tile,
        tiles,
        exchange,
        &mut scratch.words,
    )
}
