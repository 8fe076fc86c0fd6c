//! Where items come from: ranges, arrays, slices, options, and the functions of `std::iter`.

use super::{Step, made, state, states};
use crate::describe::mirror::{self, Mirror};
use crate::describe::{Callee, Intrinsic, IterKind};
use crate::device;
use crate::lang::{Int, Scalar, Sequence};
use std::iter::{Empty, FromFn, Once, Repeat, RepeatWith, Successors, Zip};
use std::ops::{Range, RangeFrom, RangeInclusive};
use std::option;
use std::slice::{Chunks, ChunksExact, ChunksExactMut, ChunksMut, Iter, IterMut, Windows};

/// What stands for the step of an iterator that has positions.
fn stepped_by_lowering() -> Callee {
    unreachable!("lowering steps through an indexed iterator itself")
}

macro_rules! indexed {
    ($([$($generics:tt)*] $ty:ty),* $(,)?) => {$(
        mirror!([$($generics)*] Iterator for $ty, stepped_by_lowering());
        mirror!([$($generics)*] DoubleEndedIterator for $ty, stepped_by_lowering());
    )*};
}

macro_rules! collections {
    ($([$($generics:tt)*] $ty:ty),* $(,)?) => {$(
        mirror!([$($generics)*] IntoIterator for $ty, Callee::intrinsic(Intrinsic::Iter(IterKind::Items)));
    )*};
}

macro_rules! mirror {
    ([$($generics:tt)*] $marker:ident for $ty:ty, $callee:expr) => {
        impl<$($generics)*> Mirror<mirror::$marker> for $ty {
            fn callee() -> Callee {
                $callee
            }
        }
    };
}

indexed! {
    [T] Iter<'_, T>, [T] IterMut<'_, T>, [T] Windows<'_, T>,
    [T] Chunks<'_, T>, [T] ChunksMut<'_, T>, [T] ChunksExact<'_, T>, [T] ChunksExactMut<'_, T>,
    [T, const N: usize] std::array::IntoIter<T, N>, [T] smallvec::IntoIter<[T; 8]>,
}

collections! {
    [T] &[T], [T] &mut [T],
    [T, const N: usize] [T; N], [T, const N: usize] &[T; N], [T, const N: usize] &mut [T; N],
    [T] Sequence<T>, [T] &Sequence<T>, [T] &mut Sequence<T>,
}

states! {
    [T] RangeFrom<T> = (T, ());
    [T] RangeInclusive<T> = (T, T);
    [T] option::IntoIter<T> = Option<T>;
    ['a, T] option::Iter<'a, T> = Option<&'a T>;
    [T] Once<T> = Option<T>;
    [T] Empty<T> = ();
    [T] Repeat<T> = (T,);
    [F] RepeatWith<F> = (F,);
    [F] FromFn<F> = (F,);
    [T, F] Successors<T, F> = (Option<T>, F);
}

#[device(mirror)]
#[derive(Clone, PartialEq)]
struct Range<T> {
    start: T,
    end: T,
}

#[device(mirror = RangeMethods)]
impl<T: Scalar> Range<T> {
    fn contains(&self, value: &T) -> bool {
        self.start <= *value && *value < self.end
    }

    fn is_empty(&self) -> bool {
        !(self.start < self.end)
    }

    fn len(&self) -> usize {
        if self.is_empty() { 0 } else { usize::cast_from(self.end) - usize::cast_from(self.start) }
    }
}

#[device(mirror)]
impl<T: Int> Iterator for Range<T> {
    fn step(&mut self) -> Step<T> {
        let next = self.start + T::ONE;
        (self.start < self.end).then(|| Some(std::mem::replace(&mut self.start, next)))
    }
}

#[device(mirror)]
impl<T: Int> DoubleEndedIterator for Range<T> {
    fn step_back(&mut self) -> Step<T> {
        (self.start < self.end).then(|| {
            self.end -= T::ONE;
            Some(self.end)
        })
    }
}

#[device(mirror)]
impl<T: Int> Iterator for RangeFrom<T> {
    fn step(&mut self) -> Step<T> {
        let (start, ()) = state(self);
        Some(Some(std::mem::replace(start, *start + T::ONE)))
    }
}

/// The two bounds, whose fields std keeps private.
#[device(mirror)]
#[intrinsic(Intrinsic::Identity)]
fn bounds<T>(range: &RangeInclusive<T>) -> &(T, T) {}

#[device(mirror = RangeInclusiveMethods)]
impl<T: Scalar> RangeInclusive<T> {
    fn start(&self) -> &T {
        let (start, _) = bounds(self);
        start
    }

    fn end(&self) -> &T {
        let (_, end) = bounds(self);
        end
    }

    fn contains(&self, value: &T) -> bool {
        *self.start() <= *value && *value <= *self.end()
    }

    fn is_empty(&self) -> bool {
        !(*self.start() <= *self.end())
    }
}

/// Takes an item if there is one. After the last, the range is made empty: a bound may not pass the end of its type.
#[device(mirror)]
fn step_within<T: Int>(range: &mut RangeInclusive<T>, item: T, rest: (T, T)) -> Step<T> {
    let (start, end) = *bounds(range);
    (start <= end).then(|| {
        *state(range) = if start < end { rest } else { (T::ONE, T::ZERO) };
        Some(item)
    })
}

#[device(mirror)]
impl<T: Int> Iterator for RangeInclusive<T> {
    fn step(&mut self) -> Step<T> {
        let (start, end) = *bounds(self);
        step_within(self, start, (start + T::ONE, end))
    }
}

#[device(mirror)]
impl<T: Int> DoubleEndedIterator for RangeInclusive<T> {
    fn step_back(&mut self) -> Step<T> {
        let (start, end) = *bounds(self);
        step_within(self, end, (start, end - T::ONE))
    }
}

macro_rules! at_most_one {
    ($([$($generics:tt)*] $ty:ty => $item:ty;)*) => {$(
        #[device(mirror)]
        impl<$($generics)*> Iterator for $ty {
            fn step(&mut self) -> Step<$item> {
                state(self).take().map(|item| Some(item))
            }
        }

        mirror!([$($generics)*] DoubleEndedIterator for $ty, <Self as Mirror<mirror::Iterator>>::callee());
    )*};
}

at_most_one! {
    [T] option::IntoIter<T> => T;
    ['a, T] option::Iter<'a, T> => &'a T;
    [T] Once<T> => T;
}

#[device(mirror)]
impl<T> IntoIterator for Option<T> {
    fn into_iter(self) -> option::IntoIter<T> {
        made(self)
    }
}

#[device(mirror)]
impl<'a, T> IntoIterator for &'a Option<T> {
    fn into_iter(self) -> option::Iter<'a, T> {
        made(self.as_ref())
    }
}

#[device(mirror)]
pub fn once<T>(item: T) -> Once<T> {
    made(Some(item))
}

#[device(mirror)]
pub fn empty<T>() -> Empty<T> {
    made(())
}

#[device(mirror)]
impl<T> Iterator for Empty<T> {
    fn step(&mut self) -> Step<T> {
        None
    }
}

#[device(mirror)]
pub fn repeat<T: Clone>(item: T) -> Repeat<T> {
    made((item,))
}

#[device(mirror)]
impl<T: Clone> Iterator for Repeat<T> {
    fn step(&mut self) -> Step<T> {
        Some(Some(state(self).0.clone()))
    }
}

#[device(mirror)]
pub fn repeat_with<T, F: FnMut() -> T>(make: F) -> RepeatWith<F> {
    made((make,))
}

#[device(mirror)]
impl<T, F: FnMut() -> T> Iterator for RepeatWith<F> {
    fn step(&mut self) -> Step<T> {
        Some(Some((state(self).0)()))
    }
}

#[device(mirror)]
pub fn from_fn<T, F: FnMut() -> Option<T>>(next: F) -> FromFn<F> {
    made((next,))
}

#[device(mirror)]
impl<T, F: FnMut() -> Option<T>> Iterator for FromFn<F> {
    fn step(&mut self) -> Step<T> {
        Some(Some((state(self).0)()?))
    }
}

#[device(mirror)]
pub fn successors<T, F: FnMut(&T) -> Option<T>>(first: Option<T>, next: F) -> Successors<T, F> {
    made((first, next))
}

#[device(mirror)]
impl<T, F: FnMut(&T) -> Option<T>> Iterator for Successors<T, F> {
    fn step(&mut self) -> Step<T> {
        let (upcoming, next) = state(self);
        let item = upcoming.take()?;
        *upcoming = next(&item);
        Some(Some(item))
    }
}

#[device(mirror)]
pub fn zip<A: IntoIterator, B: IntoIterator>(a: A, b: B) -> Zip<A::IntoIter, B::IntoIter> {
    a.into_iter().zip(b)
}
