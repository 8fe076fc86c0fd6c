//! The scan engine. It reads its input once, and the same input gives the same bits.
//!
//! A line that fits a tile is scanned by one team. A longer one is cut into a tile for each block, and the blocks learn
//! what lies before them through an [`Exchange`].

mod kernels;

use crate::lines::{Arrangement, Budget, Exchange, Plan, Tile};
use crate::op::Operator;
use crate::source::{
    Source, Target, check_broadcasts, check_output, full_width, is_transposed, locate, scalar,
};
use crate::tuning::{BLOCK, SCAN_FEWEST_CHILDREN, SCAN_STATE_BYTES, STRIP_BYTES};
use crate::{Elementwise, Number, contiguous};
use kernels::{scan_lines, scan_parts};
use warpwright::prelude::*;
use warpwright::{Result, Storage, Strides, TensorBase};

/// Which scan to run: `Scan::along(axis)`, with any of the other methods.
#[derive(Clone, Copy, Debug)]
pub struct Scan {
    pub(crate) axis: isize,
    pub(crate) exclusive: bool,
    pub(crate) reversed: bool,
}

impl Scan {
    /// The inclusive scan from the start of `axis`.
    pub fn along(axis: isize) -> Self {
        Self { axis, exclusive: false, reversed: false }
    }

    /// Leaves each element out of its own result.
    pub fn exclusive(self) -> Self {
        Self { exclusive: true, ..self }
    }

    /// Whether [`exclusive`](Self::exclusive) was called.
    pub fn is_exclusive(self) -> bool {
        self.exclusive
    }

    /// Starts from the end, as if the input and the result were flipped.
    pub fn reversed(self) -> Self {
        Self { reversed: true, ..self }
    }
}

/// For each position along `axis`, combines the elements up to and including it with `op`.
///
/// ```
/// # extern crate warpwright_runtime as warpwright;
/// # use {warpwright::prelude::*, warpwright_prims::{self as prims, op}};
/// let x = Device::any()?.upload(&[3i32, 1, 4, 1, 5], [5])?;
/// assert_eq!(prims::scan(&x, op::Max, 0)?.to_vec()?, [3, 3, 4, 4, 5]);
/// assert_eq!(prims::scan_with(&x, op::Sum, prims::Scan::along(0).exclusive().reversed())?.to_vec()?, [11, 10, 6, 5, 0]);
/// # Ok::<(), warpwright::Error>(())
/// ```
#[track_caller]
pub fn scan<S: Source, O: Operator<S::Item>>(
    source: S,
    op: O,
    axis: isize,
) -> Result<DeviceTensor<O::Output>> {
    let _call = warpwright::CallSite::enter();
    scan_with(source, op, Scan::along(axis))
}

/// As [`scan`], exclusive or reversed if `how` says so.
#[track_caller]
pub fn scan_with<S: Source, O: Operator<S::Item>>(
    source: S,
    op: O,
    how: Scan,
) -> Result<DeviceTensor<O::Output>> {
    let _call = warpwright::CallSite::enter();
    let identity = scalar(op.identity());
    scan_seeded(source, op, how, identity)
}

/// As [`scan_with`], with `seed` before each line's first element.
///
/// `seed` holds the operator's states: a [`scalar`], or a source that broadcasts to the shape of `source` with
/// length 1 along the axis. For `Sum` and `Prod` a state is of the type that is accumulated in, and for `Max` and `Min` an element.
#[track_caller]
pub fn scan_seeded<S: Source, O: Operator<S::Item>>(
    source: S,
    op: O,
    how: Scan,
    seed: impl Source<Item = O::State>,
) -> Result<DeviceTensor<O::Output>> {
    let _call = warpwright::CallSite::enter();
    let (device, shape) = locate(&source)?;
    let mut output = device.uninit(&shape)?;
    scan_into(source, op, how, seed, &mut output).map(|()| output)
}

/// As [`scan_seeded`], into `target`. For no seed, pass `scalar(op.identity())`.
#[track_caller]
pub fn scan_into<S: Source, O: Operator<S::Item>>(
    source: S,
    op: O,
    how: Scan,
    seed: impl Source<Item = O::State>,
    target: impl Target<Item = O::Output>,
) -> Result<()> {
    let _call = warpwright::CallSite::enter();
    let shape = source.shape()?;
    let (axis, mut seeds) = (Strides::contiguous(&shape)?.axis(how.axis)?, shape.clone());
    seeds[axis] = 1;
    check_broadcasts(&seed.shape()?, &seeds)?;
    check_output(&target, &shape)?;
    match is_transposed(&source, &shape) {
        true => run(&&contiguous(source)?, &seed, &op, &target, axis, how),
        false => run(&source, &seed, &op, &target, axis, how),
    }
}

/// The difference of each element along `axis` from the one before it, as NumPy's `diff`. The axis gets shorter by one.
#[track_caller]
pub fn adjacent_difference<S: Storage<Element: Number>>(
    view: &TensorBase<S>,
    axis: isize,
) -> Result<DeviceTensor<S::Element>> {
    let _call = warpwright::CallSite::enter();
    let len = view.layout().shape()[view.layout().axis(axis)?];
    view.slice(axis, len.min(1)..)?.sub(&view.slice(axis, ..len.saturating_sub(1))?).eval()
}

pub(crate) fn run<S: Source, O: Operator<S::Item>, T: Target<Item = O::Output>>(
    source: &S,
    seed: &impl Source<Item = O::State>,
    op: &O,
    target: &T,
    axis: usize,
    how: Scan,
) -> Result<()> {
    let (device, shape, size) =
        (target.home(), target.first_layout().shape, source.widest().max(target.widest()).max(1));
    if shape.contains(&0) {
        return Ok(());
    }
    let budget = Budget {
        width: full_width(size),
        size,
        elements: (SCAN_STATE_BYTES / size_of::<O::State>().max(size_of::<S::Item>()).max(4)).max(1),
        lanes: WARP_SIZE,
        warps: BLOCK / WARP_SIZE,
        strip_bytes: STRIP_BYTES,
        state: size_of::<O::State>(),
        read: size_of::<S::Item>(),
        written: size_of::<O::Output>().max(1),
        ordered: true,
    };
    let plan = Plan::new(&Arrangement::row_major(shape, &[axis], size), budget);
    let (Plan { traversal, lines, .. }, tile) = (&plan, Tile { reversed: how.reversed, ..plan.tile });
    let (reader, seed, writer) = (traversal.of(source), traversal.of(seed), traversal.onto(target));
    if plan.parts() == 1 {
        return scan_lines::launch(
            device,
            plan.grid("scan"),
            reader,
            seed,
            op,
            writer,
            lines,
            tile,
            how.exclusive,
        );
    }
    let children = tile.team.lanes.max(SCAN_FEWEST_CHILDREN);
    let (exchange, mut scratch) = Exchange::new::<O::State>(device, &plan, Some(children))?;
    scan_parts::launch(
        device,
        plan.grid("scan"),
        reader,
        seed,
        op,
        writer,
        lines,
        tile,
        how.exclusive,
        exchange,
        &mut scratch.words,
    )
}
