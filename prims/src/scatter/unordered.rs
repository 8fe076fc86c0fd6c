//! Scatters on atomics.

use super::{Job, Numbering};
use crate::source::{Broadcast, Padded, Read, Source};
use std::sync::atomic::Ordering::Relaxed;
use warpwright::prelude::*;
use warpwright::{AtomicValue, Result, StorageMut, TensorBase};

#[kernel]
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
    job: &Job,
    indices: &impl Source<Item: Int>,
    updates: &impl Source<Item = T>,
    target: &mut TensorViewMut<T>,
) -> Result<()> {
    let (numbering, device) = (Numbering::new(job.updates.lens(), job.len), target.device().clone());
    let updates = Broadcast(updates, &job.updates.shape);
    add_atomically::launch(
        &device,
        Grid::covering(numbering.count),
        job.updates.of(indices),
        job.updates.of(&updates),
        target,
        numbering,
    )
}

/// As [`scatter_reduce_in_place`](super::scatter_reduce_in_place) with `Sum`, by atomics. Floats are added in any order, so
/// their last bits may change between runs, and subnormal `f32` values are flushed. Busy destinations slow it down.
pub fn scatter_add_unordered<T: AtomicValue>(
    target: &mut TensorBase<impl StorageMut<Element = T>>,
    axis: isize,
    indices: impl Source<Item: Int>,
    updates: impl Source<Item = T>,
) -> Result<()> {
    let job = Job::of_elements(target.layout(), axis, &indices.shape()?, &updates.shape()?)?;
    add(&job, &indices, &updates, &mut job.reached(target.view_mut())?)
}

/// As [`index_reduce_in_place`](super::index_reduce_in_place) with `Sum`, in the way of [`scatter_add_unordered`].
pub fn index_add_unordered<T: AtomicValue>(
    target: &mut TensorBase<impl StorageMut<Element = T>>,
    axis: isize,
    indices: impl Source<Item: Int>,
    updates: impl Source<Item = T>,
) -> Result<()> {
    let axis = target.layout().axis(axis)?;
    let job = Job::of_rows(target.layout(), axis..axis + 1, &indices.shape()?, &updates.shape()?)?;
    add(&job, &Padded(indices, job.updates.group(2).len()), &updates, &mut target.view_mut())
}
