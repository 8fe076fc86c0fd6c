//! In-place scatters whose indices or updates are lazy, and so may fault as they are computed.
//!
//! A faulting thread would take the other updates that it holds with it. So a first launch computes every update and
//! stores none, and the scatter then leaves out those that faulted. The compiler keeps only the loads that a check depends
//! on, so that launch reads little or nothing.

use super::operators::zeroed;
use super::{Job, Numbering, Updates};
use crate::gather::index::{NO_POSITION, resolve};
use crate::op::Operator;
use crate::source::{At, Layout, Read, Source, Traversal, lazy};
use crate::tuning::REHEARSED_ELEMENTS;
use std::sync::atomic::Ordering::Relaxed;
use warpwright::prelude::*;
use warpwright::{Binder, Dims, Result};

/// Whether `source` is a view or a scalar, whose elements cannot fault one by one.
pub fn is_plain(source: &impl Source) -> bool {
    source.as_view().is_some() || source.home().is_none()
}

/// A team of threads for each index computes the elements of its `slice`. Each that gets through counts itself in `passed`.
#[kernel(no_terminate, no_premises)]
fn rehearse<I: Read<Item: Int>, U: Read>(
    indices: &I,
    values: &U,
    picks: Numbering,
    slice: Numbering,
    team: FastDivmod<usize>,
    positions: &mut [u64],
    passed: &[Atomic<u32>],
) {
    let (number, member) = team.div_mod(ABSOLUTE_POS);
    if number >= picks.count {
        return;
    }
    let pick = picks.place(number);
    if member == 0 {
        positions[number] = resolve(indices.read(pick), picks.len) as u64;
    }
    for element in (member..slice.count).step_by(team.divisor()) {
        let [outer, _, inner] = slice.place(element);
        values.read([pick[0] + outer, pick[1], pick[2] + inner]);
    }
    passed[number].fetch_add(1, Relaxed);
}

/// A source that is computed only where `mask` is true. The mask does not change within a run.
#[device]
struct Guarded<M, S> {
    mask: M,
    source: S,
}

// SAFETY: it binds its two sources for the traversal that it gets, and the mask has the shape of the job's indices.
unsafe impl<M: Source<Item = bool>, S: Source> Source for Guarded<M, S> {
    type Item = S::Item;
    type Reader = Guarded<M::Reader, S::Reader>;

    fn widest(&self) -> usize {
        self.source.widest()
    }

    fn home(&self) -> Option<&Device> {
        self.mask.home()
    }

    fn shape(&self) -> Result<Dims> {
        self.source.shape()
    }

    fn for_each_layout(&self, _: &mut dyn FnMut(Layout)) {}

    fn bind_reader(&self, traversal: &Traversal, binder: &mut Binder) {
        binder.record::<Self::Reader>();
        self.mask.bind_reader(traversal, binder);
        self.source.bind_reader(traversal, binder);
    }
}

#[device]
impl<M: Read<Item = bool>, R: Read> Read for Guarded<M, R> {
    type Item = R::Item;

    fn read(&self, at: At) -> R::Item {
        if self.mask.read(at) { self.source.read(at) } else { zeroed() }
    }

    fn read_run(&self, at: At, width: usize) -> Sequence<R::Item> {
        if self.mask.read(at) {
            self.source.read_run(at, width)
        } else {
            Sequence::from_fn(width, |_| zeroed())
        }
    }
}

/// Scatters in place every update whose index and elements can be computed.
pub fn scatter_rehearsed<T: Element>(
    job: &Job,
    indices: impl Source<Item: Int>,
    values: impl Source<Item = T>,
    op: &impl Operator<T, Output = T>,
    target: TensorViewMut<T>,
) -> Result<()> {
    let [outer, picks, inner] = job.updates.lens();
    let [picks, slice] = match job.has_rows {
        true => [[1, picks, 1], [outer, 1, inner]],
        false => [[outer, picks, inner], [1, 1, 1]],
    }
    .map(|lens| Numbering::new(lens, job.len));
    let team = slice.count.div_ceil(REHEARSED_ELEMENTS);

    let (device, shape) = (target.device(), indices.shape()?);
    let mut positions = device.zeros(&shape)?;
    let mut passed = device.zeros(&shape)?;
    rehearse::launch(
        device,
        Grid::covering(picks.count * team),
        job.updates.of(&job.padded(indices)),
        job.updates.of(&values),
        picks,
        slice,
        FastDivmod::new(team),
        &mut positions,
        &mut passed,
    )?;

    let mask = lazy(&passed, device_fn!(|passed: u32| passed as usize == team));
    let kept = device_fn!(|is_sound: bool, position: u64| if is_sound { position } else { NO_POSITION });
    let indices = job.padded(lazy((&mask, &positions), kept));
    let values = Guarded { mask: job.padded(&mask), source: values };
    job.run(None, &Updates { indices, values, op }, target)
}
