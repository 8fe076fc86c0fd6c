use super::{Element, Sequence, Vectors};
use crate::device;
use std::ops::{Index, IndexMut};

/// A kernel parameter for the memory that a view spans, indexed by raw offset from the view's first element.
///
/// It is a [`Tensor`](super::Tensor) without a shape, for kernels that are given the layout in a form of their own.
#[device]
pub struct Span<T: 'static> {
    /// From the view's lowest address to its highest.
    pub(super) data: &'static mut [T],
    /// Where the first element lies in `data`: zero, unless a stride is negative.
    pub(super) origin: usize,
}

#[device(track_caller)]
impl<T> Index<usize> for Span<T> {
    type Output = T;

    fn index(&self, offset: usize) -> &T {
        &self.data[self.origin.wrapping_add(offset)]
    }
}

#[device(track_caller)]
impl<T> IndexMut<usize> for Span<T> {
    fn index_mut(&mut self, offset: usize) -> &mut T {
        &mut self.data[self.origin.wrapping_add(offset)]
    }
}

#[device(track_caller)]
impl<T: Element> Vectors<T> for Span<T> {
    fn load_sequence(&self, offset: usize, len: usize) -> Sequence<T> {
        self.data.load_sequence(self.origin.wrapping_add(offset), len)
    }

    fn load_unaligned(&self, offset: usize, len: usize) -> Sequence<T> {
        self.data.load_unaligned(self.origin.wrapping_add(offset), len)
    }

    fn store_vector(&mut self, offset: usize, values: &[T]) {
        self.data.store_vector(self.origin.wrapping_add(offset), values);
    }

    fn store_unaligned(&mut self, offset: usize, values: &[T]) {
        self.data.store_unaligned(self.origin.wrapping_add(offset), values);
    }

    fn prefetch(&self, offset: usize) {
        self.data.prefetch(self.origin.wrapping_add(offset));
    }
}
