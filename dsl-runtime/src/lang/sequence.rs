use crate::describe::{Binder, DeviceValue, Intrinsic};
use crate::device;
use smallvec::SmallVec;
use std::ops::{Deref, DerefMut, Index, IndexMut};
use std::slice::SliceIndex;

/// A list whose length is fixed per compiled kernel: an array whose length is not part of its type.
///
/// It has the methods of a slice. As a launch argument, each length compiles its own kernel, and the
/// elements travel as kernel parameters.
///
/// ```
/// # use warpwright_runtime::prelude::*;
/// let strides: Sequence<usize> = [12, 4, 1].into_iter().collect();
/// assert_eq!(strides.len(), 3);
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Sequence<T>(SmallVec<[T; 8]>);

impl<T> Default for Sequence<T> {
    fn default() -> Self {
        Self(SmallVec::new())
    }
}

#[device]
impl<T> Sequence<T> {
    /// The values of `element` at `0..len`. In a kernel, `len` must be known when it is compiled.
    #[intrinsic(Intrinsic::FromFn(None))]
    pub fn from_fn(len: usize, element: impl FnMut(usize) -> T) -> Self {
        (0..len).map(element).collect()
    }
}

// SAFETY: on the device it is an array.
unsafe impl<T: DeviceValue> DeviceValue for Sequence<T> {
    fn bind(&self, binder: &mut Binder) {
        self.0.as_slice().bind(binder);
    }
}

impl<T> FromIterator<T> for Sequence<T> {
    fn from_iter<I: IntoIterator<Item = T>>(elements: I) -> Self {
        Self(elements.into_iter().collect())
    }
}

impl<T: Clone> From<&[T]> for Sequence<T> {
    fn from(elements: &[T]) -> Self {
        elements.iter().cloned().collect()
    }
}

impl<T, const N: usize> From<[T; N]> for Sequence<T> {
    fn from(elements: [T; N]) -> Self {
        elements.into_iter().collect()
    }
}

impl<T> Deref for Sequence<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T> DerefMut for Sequence<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.0
    }
}

impl<T, I: SliceIndex<[T]>> Index<I> for Sequence<T> {
    type Output = I::Output;

    fn index(&self, index: I) -> &I::Output {
        &self.0[index]
    }
}

impl<T, I: SliceIndex<[T]>> IndexMut<I> for Sequence<T> {
    fn index_mut(&mut self, index: I) -> &mut I::Output {
        &mut self.0[index]
    }
}

impl<T> IntoIterator for Sequence<T> {
    type Item = T;
    type IntoIter = smallvec::IntoIter<[T; 8]>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl<'a, T> IntoIterator for &'a Sequence<T> {
    type Item = &'a T;
    type IntoIter = std::slice::Iter<'a, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl<'a, T> IntoIterator for &'a mut Sequence<T> {
    type Item = &'a mut T;
    type IntoIter = std::slice::IterMut<'a, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter_mut()
    }
}
