//! Sources that change only how the host sees another.

use super::{Layout, Source, Traversal, ViewReader};
use warpwright::prelude::*;
use warpwright::{Binder, Dims, Result};

/// A source with so many more axes of length 1 at its end.
pub struct Padded<S>(pub S, pub usize);

/// A source as one of a shape that it broadcasts to.
pub struct Broadcast<'a, S>(pub S, pub &'a [usize]);

/// A tensor that a source owns.
pub struct Owned<T>(pub DeviceTensor<T>);

// SAFETY: it tells its source which axes it has added.
unsafe impl<S: Source> Source for Padded<S> {
    type Item = S::Item;
    type Reader = S::Reader;

    fn widest(&self) -> usize {
        self.0.widest()
    }

    fn home(&self) -> Option<&Device> {
        self.0.home()
    }

    fn shape(&self) -> Result<Dims> {
        Ok(self.0.shape()?.into_iter().chain(std::iter::repeat_n(1, self.1)).collect())
    }

    /// With more axes it is broadcast, and so too small to plan for.
    fn for_each_layout(&self, visit: &mut dyn FnMut(Layout)) {
        if self.1 == 0 {
            self.0.for_each_layout(visit);
        }
    }

    fn bind_reader(&self, traversal: &Traversal, binder: &mut Binder) {
        match self.1 {
            0 => self.0.bind_reader(traversal, binder),
            more => self.0.bind_reader(
                &Traversal { lacking: traversal.lacking + more, crossing: None, ..traversal.clone() },
                binder,
            ),
        }
    }
}

// SAFETY: its source is bound for any shape that it broadcasts to.
unsafe impl<S: Source> Source for Broadcast<'_, S> {
    type Item = S::Item;
    type Reader = S::Reader;

    fn widest(&self) -> usize {
        self.0.widest()
    }

    fn home(&self) -> Option<&Device> {
        self.0.home()
    }

    fn shape(&self) -> Result<Dims> {
        Ok(self.1.into())
    }

    fn for_each_layout(&self, visit: &mut dyn FnMut(Layout)) {
        self.0.for_each_layout(visit);
    }

    fn bind_reader(&self, traversal: &Traversal, binder: &mut Binder) {
        self.0.bind_reader(traversal, binder);
    }
}

// SAFETY: it forwards everything to its tensor.
unsafe impl<T: Element> Source for Owned<T> {
    type Item = T;
    type Reader = ViewReader<T>;

    fn widest(&self) -> usize {
        size_of::<T>()
    }

    fn home(&self) -> Option<&Device> {
        Some(self.0.device())
    }

    fn shape(&self) -> Result<Dims> {
        Source::shape(&&self.0)
    }

    fn for_each_layout(&self, visit: &mut dyn FnMut(Layout)) {
        (&self.0).for_each_layout(visit);
    }

    fn as_view(&self) -> Option<TensorView<'_, T>> {
        Some(self.0.view())
    }

    fn bind_reader(&self, traversal: &Traversal, binder: &mut Binder) {
        (&self.0).bind_reader(traversal, binder);
    }
}
