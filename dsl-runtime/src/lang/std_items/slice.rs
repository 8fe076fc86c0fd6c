//! Arrays and slices.

use super::conversions::retyped;
use crate::describe::mirror::{self, Mirror};
use crate::describe::{Callee, Intrinsic, IterKind};
use crate::device;
use crate::lang::Sequence;
use std::ops::{Range, RangeFrom, RangeFull, RangeInclusive, RangeTo, RangeToInclusive};
use std::slice::{Chunks, ChunksExact, ChunksExactMut, ChunksMut, Iter, IterMut, SliceIndex, Windows};

/// What std indexes arrays and slices with. Any other type has an impl of the user's.
#[diagnostic::on_unimplemented(
    message = "the device cannot index an array or a slice with `{Self}`",
    note = "`#[device]` is missing on the `impl Index<{Self}>`"
)]
pub trait Position {}

impl Position for usize {}

// rustc refuses these itself, and its error should stand alone.
impl Position for u8 {}
impl Position for u16 {}
impl Position for u32 {}
impl Position for u64 {}
impl Position for i32 {}
impl Position for i64 {}
impl Position for isize {}

impl Position for Range<usize> {}
impl Position for RangeFrom<usize> {}
impl Position for RangeFull {}
impl Position for RangeInclusive<usize> {}
impl Position for RangeTo<usize> {}
impl Position for RangeToInclusive<usize> {}

macro_rules! indexing {
    ($($marker:ident)*) => {$(
        indexing!(@impl $marker [I: Position, T] [T], Callee::intrinsic(Intrinsic::Index));
        indexing!(@impl $marker [I: Position, T, const N: usize] [T; N], Callee::intrinsic(Intrinsic::IndexArray));
        indexing!(@impl $marker [I: Position, T] Sequence<T>, Callee::intrinsic(Intrinsic::Index));
        indexing!(@impl $marker [I, T: Mirror<mirror::$marker, I> + ?Sized] &T, T::callee());
        indexing!(@impl $marker [I, T: Mirror<mirror::$marker, I> + ?Sized] &mut T, T::callee());
    )*};
    (@impl $marker:ident [$($generics:tt)*] $ty:ty, $callee:expr) => {
        impl<$($generics)*> Mirror<mirror::$marker, I> for $ty {
            fn callee() -> Callee {
                $callee
            }
        }
    };
}

indexing!(Index IndexMut);

#[device(mirror)]
#[intrinsic(Intrinsic::IsWithin)]
fn is_within<T, I>(slice: &[T], index: &I) -> bool {}

#[device(mirror = SliceMethods)]
impl<T> [T] {
    #[intrinsic(Intrinsic::Len)]
    fn len(&self) -> usize {}

    #[intrinsic(Intrinsic::IndexUnchecked)]
    unsafe fn get_unchecked(&self, index: usize) -> &T {}

    #[intrinsic(Intrinsic::IndexUnchecked)]
    unsafe fn get_unchecked_mut(&mut self, index: usize) -> &mut T {}

    #[intrinsic(Intrinsic::Iter(IterKind::Elements))]
    fn iter(&self) -> Iter<'_, T> {}

    #[intrinsic(Intrinsic::Iter(IterKind::Elements))]
    fn iter_mut(&mut self) -> IterMut<'_, T> {}

    #[intrinsic(Intrinsic::Iter(IterKind::Chunks))]
    fn chunks_exact(&self, len: usize) -> ChunksExact<'_, T> {}

    #[intrinsic(Intrinsic::Iter(IterKind::Chunks))]
    fn chunks_exact_mut(&mut self, len: usize) -> ChunksExactMut<'_, T> {}

    #[intrinsic(Intrinsic::Iter(IterKind::RaggedChunks))]
    fn chunks(&self, len: usize) -> Chunks<'_, T> {}

    #[intrinsic(Intrinsic::Iter(IterKind::RaggedChunks))]
    fn chunks_mut(&mut self, len: usize) -> ChunksMut<'_, T> {}

    #[intrinsic(Intrinsic::Iter(IterKind::Windows))]
    fn windows(&self, len: usize) -> Windows<'_, T> {}

    fn is_empty(&self) -> bool {
        self.len() == 0
    }

    fn get<I: SliceIndex<[T]> + Position>(&self, index: I) -> Option<&I::Output> {
        if is_within(self, &index) { Some(&self[index]) } else { None }
    }

    fn get_mut<I: SliceIndex<[T]> + Position>(&mut self, index: I) -> Option<&mut I::Output> {
        if is_within(self, &index) { Some(&mut self[index]) } else { None }
    }

    fn first(&self) -> Option<&T> {
        self.get(0)
    }

    fn first_mut(&mut self) -> Option<&mut T> {
        self.get_mut(0)
    }

    fn last(&self) -> Option<&T> {
        self.get(self.len() - 1)
    }

    fn last_mut(&mut self) -> Option<&mut T> {
        self.get_mut(self.len() - 1)
    }

    fn split_first(&self) -> Option<(&T, &[T])> {
        Some((self.first()?, &self[1..]))
    }

    fn split_first_mut(&mut self) -> Option<(&mut T, &mut [T])> {
        Some((self.first_mut()?, &mut self[1..]))
    }

    fn split_last(&self) -> Option<(&T, &[T])> {
        Some((self.last()?, &self[..self.len() - 1]))
    }

    fn split_last_mut(&mut self) -> Option<(&mut T, &mut [T])> {
        Some((self.last_mut()?, &mut self[..self.len() - 1]))
    }

    // A reference to an array is a slice of constant length.

    fn first_chunk<const N: usize>(&self) -> Option<&[T; N]> {
        retyped(self.get(..N))
    }

    fn first_chunk_mut<const N: usize>(&mut self) -> Option<&mut [T; N]> {
        retyped(self.get_mut(..N))
    }

    fn last_chunk<const N: usize>(&self) -> Option<&[T; N]> {
        self[self.len().checked_sub(N)?..].first_chunk()
    }

    fn split_first_chunk<const N: usize>(&self) -> Option<(&[T; N], &[T])> {
        Some((self.first_chunk()?, &self[N..]))
    }

    fn split_at_checked(&self, middle: usize) -> Option<(&[T], &[T])> {
        (middle <= self.len()).then(|| self.split_at(middle))
    }

    fn split_at(&self, middle: usize) -> (&[T], &[T]) {
        (&self[..middle], &self[middle..])
    }

    fn split_at_mut(&mut self, middle: usize) -> (&mut [T], &mut [T]) {
        (&mut self[..middle], &mut self[middle..])
    }

    fn swap(&mut self, a: usize, b: usize) {
        std::mem::swap(&mut self[a], &mut self[b]);
    }

    fn reverse(&mut self) {
        for i in 0..self.len() / 2 {
            self.swap(i, self.len() - 1 - i);
        }
    }

    fn rotate_left(&mut self, count: usize) {
        let (front, back) = self.split_at_mut(count);
        front.reverse();
        back.reverse();
        self.reverse();
    }

    fn rotate_right(&mut self, count: usize) {
        self.rotate_left(self.len() - count);
    }

    fn swap_with_slice(&mut self, other: &mut [T]) {
        assert!(self.len() == other.len(), "destination and source slices have different lengths");
        self.iter_mut().zip(other).for_each(|(a, b)| std::mem::swap(a, b));
    }

    fn fill_with(&mut self, mut value: impl FnMut() -> T) {
        self.iter_mut().for_each(|element| *element = value());
    }

    fn fill(&mut self, value: T)
    where
        T: Copy,
    {
        for element in self {
            *element = value;
        }
    }

    fn copy_from_slice(&mut self, source: &[T])
    where
        T: Copy,
    {
        let (from, to) = (source.len(), self.len());
        assert!(from == to, "source slice length ({from}) does not match destination slice length ({to})");
        for (element, value) in self.iter_mut().zip(source) {
            *element = *value;
        }
    }
}

#[device(mirror = ArrayMethods)]
impl<T, const N: usize> [T; N] {
    fn as_slice(&self) -> &[T] {
        self
    }

    fn as_mut_slice(&mut self) -> &mut [T] {
        self
    }

    fn map<U>(self, mut change: impl FnMut(T) -> U) -> [U; N] {
        std::array::from_fn(|i| change(self[i]))
    }
}
