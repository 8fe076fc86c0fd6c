//! A gather as a lazy source, so that any engine can read through indices.

use super::index::resolve;
use crate::source::{Access, Addressing, At, Layout, Patch, Read, Source, Traversal};
use std::ops::Range;
use warpwright::prelude::*;
use warpwright::{Binder, Dims, Result};

/// The elements of a source that indices pick along some of its axes. With `ROWS`, the indices do not change along the
/// axes after those, so each picks a whole row.
#[derive(Clone)]
pub struct Picked<S, I, const ROWS: bool> {
    pub(super) source: S,
    /// They broadcast to the result's shape.
    pub(super) indices: I,
    pub(super) shape: Dims,
    /// The source's axes that are indexed, and their lengths.
    pub(super) axes: Range<usize>,
    pub(super) lens: Dims,
    /// The result's axes after those of the indices.
    pub(super) inner: usize,
}

/// [`Picked`] in a kernel.
#[device]
pub struct Picker<R, I> {
    source: R,
    indices: I,
    /// From a place to its row-major positions within the axes before the indexed ones, and within those after.
    outer: Addressing,
    inner: Addressing,
    len: usize,
    #[comptime]
    in_runs: bool,
}

impl<S: Source, I: Source<Item: Int>, const ROWS: bool> Picked<S, I, ROWS> {
    /// The strides that give the row-major position within `axes` of the result.
    fn strides(&self, axes: Range<usize>) -> Dims<isize> {
        let (mut strides, mut next) = (Dims::from_elem(0, self.shape.len()), 1);
        for axis in axes.rev() {
            (strides[axis], next) = (next, next * self.shape[axis] as isize);
        }
        strides
    }
}

// SAFETY: it binds its source for a traversal of that source's own axes, and its reader checks each index.
unsafe impl<S: Source, I: Source<Item: Int>, const ROWS: bool> Source for Picked<S, I, ROWS> {
    type Item = S::Item;
    type Reader = Picker<S::Reader, I::Reader>;

    fn widest(&self) -> usize {
        self.source.widest().max(if ROWS { 0 } else { self.indices.widest() })
    }

    fn home(&self) -> Option<&Device> {
        self.source.home().or(self.indices.home())
    }

    fn shape(&self) -> Result<Dims> {
        Ok(self.shape.clone())
    }

    fn for_each_layout(&self, visit: &mut dyn FnMut(Layout)) {
        self.indices.for_each_layout(visit);
    }

    fn bind_reader(&self, traversal: &Traversal, binder: &mut Binder) {
        let (before, after) = (0..self.axes.start, self.shape.len() - self.inner..self.shape.len());
        let strides = [self.strides(before.clone()), self.strides(after.clone())];
        let [outer, inner] = strides.each_ref().map(|strides| {
            Access::new(
                Layout { shape: &self.shape, strides, size: 1, address: 0, is_updated: false },
                traversal,
            )
        });
        let in_runs = ROWS && inner.is_dense() && self.shape[after.clone()].iter().any(|&len| len > 1);
        let shape: Dims =
            self.shape[before].iter().chain(&self.lens).chain(&self.shape[after]).copied().collect();
        let mut own = Traversal::around(&shape, self.axes.clone(), if in_runs { traversal.width } else { 1 });
        own.anywhere = !inner.is_aligned();

        binder.record::<Self::Reader>();
        self.source.bind_reader(&own, binder);
        self.indices.bind_reader(traversal, binder);
        outer.bind(binder);
        inner.bind(binder);
        self.lens.iter().product::<usize>().bind(binder);
        binder.comptime(|binder| in_runs.bind(binder));
    }
}

#[device]
impl<R: Read, I: Read<Item: Int>> Picker<R, I> {
    fn place(&self, at: At) -> At {
        [self.outer.offset(at), resolve(self.indices.read(at), self.len), self.inner.offset(at)]
    }
}

#[device]
impl<R: Read, I: Read<Item: Int>> Read for Picker<R, I> {
    type Item = R::Item;

    fn read(&self, at: At) -> R::Item {
        self.source.read(self.place(at))
    }

    fn read_run(&self, at: At, width: usize) -> Sequence<R::Item> {
        if self.in_runs && self.inner.is_unbroken(at, width) {
            return self.source.read_run(self.place(at), width);
        }
        let (outer, indices, inner) =
            (self.outer.offsets(at, width), self.indices.read_run(at, width), self.inner.offsets(at, width));
        let positions = Sequence::from_fn(width, |i| resolve(indices[i], self.len));
        Sequence::from_fn(width, |i| self.source.read([outer[i], positions[i], inner[i]]))
    }

    fn stage(&self, patch: &Patch) {
        self.indices.stage(patch);
    }
}
