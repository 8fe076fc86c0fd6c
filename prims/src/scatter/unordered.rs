//! Scatters on atomics.

use super::{Along, Job, Numbering};
use crate::source::{Read, Source};
use std::sync::atomic::Ordering::Relaxed;
use warpwright::prelude::*;
use warpwright::{AtomicValue, Result, StorageMut, TensorBase};

#[kernel(no_terminate, no_premises)]
fn add_atomically<T: AtomicValue, I: Read<Item: Int>, U: Read<Item = T>>(
    indices: &I,
    updates: &U,
    target: &LinearView<Atomic<T>>,
    numbering: Numbering,
) {
    if ABSOLUTE_POS < numbering.count {
        let at = numbering.place(ABSOLUTE_POS);
        let value = updates.read(at);
        target[numbering.destination(indices, at)].fetch_add(value, Relaxed);
    }
}

fn add<T: AtomicValue>(
    target: TensorViewMut<T>,
    along: Along,
    indices: impl Source<Item: Int>,
    updates: impl Source<Item = T>,
) -> Result<()> {
    let job = Job::new(target.layout(), along, &indices.shape()?, &updates.shape()?)?;
    let (numbering, device) = (Numbering::new(job.updates.lens(), job.len), target.device().clone());
    add_atomically::launch(
        &device,
        Grid::covering(numbering.count),
        job.updates.of(&job.padded(indices)),
        job.updates.of(&updates),
        &mut job.reached(target)?,
        numbering,
    )
}

/// As [`scatter_reduce_in_place`](super::scatter_reduce_in_place) with `Sum`, by atomics. Floats are added in any order, so
/// their last bits may change between runs, and subnormal `f32` values are flushed. Busy destinations slow it down.
#[track_caller]
pub fn scatter_add_unordered<T: AtomicValue>(
    target: &mut TensorBase<impl StorageMut<Element = T>>,
    axis: isize,
    indices: impl Source<Item: Int>,
    updates: impl Source<Item = T>,
) -> Result<()> {
    let _call = warpwright::CallSite::enter();
    add(target.view_mut(), Along::Elements(axis), indices, updates)
}

/// As [`index_reduce_in_place`](super::index_reduce_in_place) with `Sum`, in the way of [`scatter_add_unordered`].
#[track_caller]
pub fn index_add_unordered<T: AtomicValue>(
    target: &mut TensorBase<impl StorageMut<Element = T>>,
    axis: isize,
    indices: impl Source<Item: Int>,
    updates: impl Source<Item = T>,
) -> Result<()> {
    let _call = warpwright::CallSite::enter();
    add(target.view_mut(), Along::Rows(axis), indices, updates)
}
