use super::{Segments, shifted};
use crate::op::Operator;
use crate::source::{Padded, Source, Through, Zip, locate, scalar};
use crate::{Scan, scan};
use warpwright::prelude::*;
use warpwright::{Result, Strides};

/// An operator that starts afresh at each head.
#[device]
struct Restarting<'a, O>(&'a O);

#[device]
impl<T, O: Operator<T>> Operator<(T, bool)> for Restarting<'_, O> {
    /// With the position of the last head, or zero. Nothing lies before a head at zero, so that is as good as none.
    type State = (O::State, usize);
    type Output = O::Output;

    fn identity(&self) -> (O::State, usize) {
        (self.0.identity(), 0)
    }

    fn lift(&self, (value, is_head): (T, bool), position: usize) -> (O::State, usize) {
        (self.0.lift(value, position), if is_head { position } else { 0 })
    }

    fn combine(&self, left: (O::State, usize), right: (O::State, usize)) -> (O::State, usize) {
        let both = (self.0.combine(left.0, right.0), left.1);
        if right.1 == 0 { both } else { right }
    }

    fn finish(&self, (state, head): (O::State, usize), count: usize) -> O::Output {
        self.0.finish(state, count - head)
    }
}

/// As [`scan_with`](crate::scan_with), afresh in each of `segments`. An operator gets positions along the whole axis.
///
/// Elements before the first of some [`Offsets`](crate::Offsets), and those after the last, form segments too.
///
/// ```
/// # extern crate warpwright_runtime as warpwright;
/// # use {warpwright::prelude::*, warpwright_prims::{self as prims, op}};
/// let device = Device::any()?;
/// let (x, keys) = (device.upload(&[1i32, 2, 3, 4], [4])?, device.upload(&[7, 7, 5, 5], [4])?);
/// assert_eq!(prims::scan_segments(&x, op::Sum, prims::Scan::along(0), prims::Keys(&keys))?.to_vec()?, [1, 3, 3, 7]);
/// # Ok::<(), warpwright::Error>(())
/// ```
#[track_caller]
pub fn scan_segments<S: Source, O: Operator<S::Item>>(
    source: S,
    op: O,
    how: Scan,
    segments: impl Segments,
) -> Result<DeviceTensor<O::Output>> {
    let _call = warpwright::CallSite::enter();
    let shape = source.shape()?;
    let axis = Strides::contiguous(&shape)?.axis(how.axis)?;
    let (heads, after) = (segments.heads(shape[axis])?, shape.len() - axis - 1);
    match how.reversed {
        true => scan_from_heads(&source, &op, axis, how, &Padded(shifted(&heads, 1)?, after)),
        false => scan_from_heads(&source, &op, axis, how, &Padded(&heads, after)),
    }
}

fn scan_from_heads<S: Source, O: Operator<S::Item>>(
    source: &S,
    op: &O,
    axis: usize,
    how: Scan,
    heads: &impl Source<Item = bool>,
) -> Result<DeviceTensor<O::Output>> {
    let (device, shape) = locate(source)?;
    let mut output = device.uninit(shape)?;
    // An exclusive scan has not seen the head yet when it gives that one's result.
    let nothing = how.exclusive.then(|| op.finish(op.identity(), 0));
    let restart = device_fn!(|result: O::Output, is_head: bool| match nothing {
        Some(nothing) if is_head => nothing,
        _ => result,
    });
    let (seed, target) = (scalar((op.identity(), 0)), Through::new(heads, restart, &mut output));
    scan::run(&Zip((source, heads)), &seed, &Restarting(op), &target, axis, how)?;
    Ok(output)
}
