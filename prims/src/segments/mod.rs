//! Reductions and scans within segments of an axis. Their work is even, however uneven the segments are.

mod reduce;
mod scan;

pub use reduce::reduce_segments;
pub(crate) use reduce::reduce_segments_into;
pub use scan::scan_segments;

use crate::elementwise::number::is_nan;
use crate::sealed::Sealed;
use crate::source::{Owned, Read, Source, Traversal, lazy, locate, positions};
use crate::{Elementwise, select};
use warpwright::prelude::*;
use warpwright::{Error, Result, check_index};

/// How an axis is cut into segments: by [`Offsets`], [`Heads`] or [`Keys`], each of a source with one axis.
pub trait Segments: Sealed {
    /// The start of each segment of an axis of `len`, and the end of the last.
    fn offsets(&self, len: usize) -> Result<DeviceTensor<i64>>;

    /// Whether a segment starts at each position of an axis of `len`. The first position may say either.
    fn heads(&self, len: usize) -> Result<impl Source<Item = bool>>;
}

/// Segment `i` goes from `offsets[i]` up to `offsets[i + 1]`. Offsets that fall, or lie outside the axis, are a fault.
#[derive(Clone, Copy, Debug)]
pub struct Offsets<S>(pub S);

/// A segment starts at the first position, and wherever this is true. Reducing waits for the device to count them.
#[derive(Clone, Copy, Debug)]
pub struct Heads<S>(pub S);

/// A segment is a run of equal keys, among which NaN equals NaN. Reducing waits for the device to count them.
#[derive(Clone, Copy, Debug)]
pub struct Keys<S>(pub S);

impl<S> Sealed for Offsets<S> {}
impl<S> Sealed for Heads<S> {}
impl<S> Sealed for Keys<S> {}

/// The length of `source`, which must have one axis.
pub(crate) fn check_flat(source: &impl Source, what: &str) -> Result<usize> {
    match source.shape()?[..] {
        [len] => Ok(len),
        ref shape => Err(Error::Shape(format!("{what} must have one axis, not the shape {shape:?}"))),
    }
}

fn check_len(source: &impl Source, what: &str, len: usize) -> Result<()> {
    match check_flat(source, what)? {
        own if own == len => Ok(()),
        own => Err(Error::Shape(format!("there are {own} {what} for an axis of {len}"))),
    }
}

/// What is written is safe to use even after a fault.
#[kernel(no_terminate, no_premises)]
fn check_offsets<R: Read<Item: Int>>(given: &R, len: usize, offsets: &mut [i64]) {
    if ABSOLUTE_POS < offsets.len() {
        offsets[ABSOLUTE_POS] = 0;
        let (before, own) =
            (given.read([0, 0, ABSOLUTE_POS.saturating_sub(1)]), given.read([0, 0, ABSOLUTE_POS]));
        check_index(!own.is_negative() & (u128::cast_from(own) <= len as u128), own, len);
        assert!(before <= own, "the offsets of segments must not fall, and {own} follows {before}");
        offsets[ABSOLUTE_POS] = i64::cast_from(own);
    }
}

#[kernel(no_terminate, no_premises)]
fn mark_heads(offsets: &[i64], heads: &mut [bool]) {
    let Some(&own) = offsets.get(ABSOLUTE_POS) else { return };
    if (own as usize) < heads.len() && (ABSOLUTE_POS == 0 || offsets[ABSOLUTE_POS - 1] != own) {
        heads[own as usize] = true;
    }
}

impl<S: Source<Item: Int>> Segments for Offsets<S> {
    fn offsets(&self, len: usize) -> Result<DeviceTensor<i64>> {
        let (device, shape) = locate(&self.0)?;
        if check_flat(&self.0, "offsets")? == 0 {
            return Err(Error::Shape(
                "there must be one more offset than segments, and there is none".into(),
            ));
        }
        let mut offsets = device.uninit(&shape)?;
        check_offsets::launch(
            device,
            Grid::covering(shape[0]),
            Traversal::flat(&shape, 1).of(&self.0),
            len,
            &mut offsets,
        )?;
        Ok(offsets)
    }

    fn heads(&self, len: usize) -> Result<impl Source<Item = bool>> {
        let offsets = self.offsets(len)?;
        let mut heads = offsets.device().zeros([len])?;
        mark_heads::launch(offsets.device(), Grid::covering(offsets.len()), &offsets, &mut heads)?;
        Ok(Owned(heads))
    }
}

impl<S: Source<Item = bool>> Segments for Heads<S> {
    fn offsets(&self, len: usize) -> Result<DeviceTensor<i64>> {
        let starts = select::starts(self.heads(len)?, len)?;
        let count = starts.len()?;
        starts.values.into_sliced(0, ..=count)
    }

    fn heads(&self, len: usize) -> Result<impl Source<Item = bool>> {
        check_len(&self.0, "head flags", len).map(|()| &self.0)
    }
}

impl<S: Source<Item: Scalar>> Segments for Keys<S> {
    fn offsets(&self, len: usize) -> Result<DeviceTensor<i64>> {
        Heads(self.heads(len)?).offsets(len)
    }

    fn heads(&self, len: usize) -> Result<impl Source<Item = bool>> {
        check_len(&self.0, "keys", len)?;
        changes(&self.0)
    }
}

/// The element `distance` further along the one axis of `source`, or the nearest that there is.
pub(crate) fn shifted<S: Source>(source: &S, distance: isize) -> Result<impl Source<Item = S::Item>> {
    let (device, shape) = locate(source)?;
    let last = shape[0] as isize - 1;
    crate::gather::rows(
        source,
        0..1,
        lazy(
            positions(device, shape),
            device_fn!(|i: usize| (i as isize + distance).min(last).max(0) as usize),
        ),
    )
}

/// Whether each element of the one axis of `keys` differs from the one before.
pub(crate) fn changes<T: Scalar + Element>(keys: &impl Source<Item = T>) -> Result<impl Source<Item = bool>> {
    Ok(crate::Zip((keys, shifted(keys, -1)?))
        .apply(device_fn!(|a: T, b: T| (a != b) & !(is_nan(a) & is_nan(b)))))
}
