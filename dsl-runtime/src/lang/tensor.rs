//! Tensors as a kernel sees them. The host builds both kinds when it binds a launch's arguments.

use super::{Element, Sequence, Span, StrideMap, Vectors, check_index};
use crate::device;
use std::ops::{Index, IndexMut};

/// A kernel parameter that is indexed by raw offset from the view's first element.
///
/// The element at coordinates `(i, j)` is `x[i * x.stride(0) + j * x.stride(1)]`, on any view.
#[device]
pub struct Tensor<T: 'static> {
    data: Span<T>,
    len: usize,
    shape: Sequence<usize>,
    strides: Sequence<isize>,
}

#[device(track_caller)]
impl<T> Tensor<T> {
    /// The number of axes. It is a constant of the compiled kernel.
    pub fn rank(&self) -> usize {
        self.shape.len()
    }

    /// The length of `axis`.
    pub fn shape(&self, axis: usize) -> usize {
        self.shape[axis]
    }

    /// The distance between neighbours along `axis`. A negative one is wrapped, and so adds up rightly.
    pub fn stride(&self, axis: usize) -> usize {
        self.strides[axis] as usize
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }
}

#[device(track_caller)]
impl<T> Index<usize> for Tensor<T> {
    type Output = T;

    fn index(&self, offset: usize) -> &T {
        &self.data[offset]
    }
}

#[device(track_caller)]
impl<T> IndexMut<usize> for Tensor<T> {
    fn index_mut(&mut self, offset: usize) -> &mut T {
        &mut self.data[offset]
    }
}

#[device(track_caller)]
impl<T: Element> Vectors<T> for Tensor<T> {
    fn load_unaligned(&self, offset: usize, len: usize) -> Sequence<T> {
        self.data.load_unaligned(offset, len)
    }

    fn store_unaligned(&mut self, offset: usize, values: &[T]) {
        self.data.store_unaligned(offset, values);
    }

    fn load_sequence(&self, offset: usize, len: usize) -> Sequence<T> {
        self.data.load_sequence(offset, len)
    }

    fn store_vector(&mut self, offset: usize, values: &[T]) {
        self.data.store_vector(offset, values);
    }

    fn prefetch(&self, offset: usize) {
        self.data.prefetch(offset);
    }
}

/// A kernel parameter that is indexed by row-major position, whatever the view's layout.
///
/// The launch merges the view's axes first. A contiguous view then costs no arithmetic, and any other
/// one [`FastDivmod`](super::FastDivmod) for each axis but the outermost.
#[device]
pub struct LinearView<T: 'static> {
    data: Span<T>,
    len: usize,
    map: StrideMap,
}

#[device(track_caller)]
impl<T> LinearView<T> {
    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Whether there is an element at `position`.
    pub fn is_in_bounds(&self, position: usize) -> bool {
        position < self.len
    }

    /// The memory that the view spans, from its lowest address to its highest.
    pub fn buffer(&self) -> &[T] {
        self.data.data
    }

    /// Where the element at `position` lies in [`buffer`](Self::buffer).
    pub fn offset(&self, position: usize) -> usize {
        self.data.origin.wrapping_add(self.map.offset(position))
    }

    fn checked_offset(&self, position: usize) -> usize {
        check_index(position < self.len, position, self.len);
        self.offset(position)
    }
}

#[device(track_caller)]
impl<T> Index<usize> for LinearView<T> {
    type Output = T;

    fn index(&self, position: usize) -> &T {
        // SAFETY: `data` spans the offsets of all positions below `len`.
        unsafe { self.data.data.get_unchecked(self.checked_offset(position)) }
    }
}

#[device(track_caller)]
impl<T> IndexMut<usize> for LinearView<T> {
    fn index_mut(&mut self, position: usize) -> &mut T {
        let offset = self.checked_offset(position);
        // SAFETY: as in `index`.
        unsafe { self.data.data.get_unchecked_mut(offset) }
    }
}

/// One access where the view is contiguous; element by element, with no need for alignment, where it is not.
#[device(track_caller)]
impl<T: Element> Vectors<T> for LinearView<T> {
    fn load_sequence(&self, position: usize, len: usize) -> Sequence<T> {
        if self.map.is_contiguous() {
            self.data.load_sequence(position, len)
        } else {
            self.load_unaligned(position, len)
        }
    }

    fn load_unaligned(&self, position: usize, len: usize) -> Sequence<T> {
        if self.map.is_contiguous() {
            self.data.load_unaligned(position, len)
        } else {
            Sequence::from_fn(len, |i| self[position + i])
        }
    }

    fn store_vector(&mut self, position: usize, values: &[T]) {
        if self.map.is_contiguous() {
            self.data.store_vector(position, values)
        } else {
            self.store_unaligned(position, values)
        }
    }

    fn store_unaligned(&mut self, position: usize, values: &[T]) {
        if self.map.is_contiguous() {
            return self.data.store_unaligned(position, values);
        }
        #[unroll]
        for (i, value) in values.iter().enumerate() {
            self[position + i] = *value;
        }
    }

    fn prefetch(&self, position: usize) {
        self.data.prefetch(self.map.offset(position));
    }
}
