//! Ranges and iterators. Lowering builds the adaptors; what consumes them is a `for` loop here.

use crate::describe::twin::Iterable;
use crate::describe::{Intrinsic, IterKind};
use crate::device;
use crate::lang::{Int, Numeric, Scalar, Sequence};
use std::iter::{Copied, Enumerate, Map, Rev, Skip, StepBy, Take, Zip};
use std::ops::{Range, RangeInclusive};
use std::slice::{ChunksExact, ChunksExactMut, Iter, IterMut, Windows};

/// An iterable whose items come without side effects, so that lowering may compute any one directly.
#[diagnostic::on_unimplemented(
    message = "device code cannot apply this adaptor to `{Self}`",
    note = "adaptors apply to ranges, arrays and slices, and `map` comes last"
)]
pub trait Indexed: Iterable {}

macro_rules! indexed {
    ($([$($generics:tt)*] $ty:ty),* $(,)?) => {$(
        impl<$($generics)*> Iterable for $ty {}
        impl<$($generics)*> Indexed for $ty {}
    )*};
}

indexed! {
    [T: Int] Range<T>, [T: Int] RangeInclusive<T>,
    [T] &[T], [T] &mut [T], [T] Iter<'_, T>, [T] IterMut<'_, T>,
    [T] ChunksExact<'_, T>, [T] ChunksExactMut<'_, T>, [T] Windows<'_, T>,
    [T, const N: usize] [T; N], [T, const N: usize] &[T; N], [T, const N: usize] &mut [T; N],
    [T, const N: usize] std::array::IntoIter<T, N>,
    [T] Sequence<T>, [T] &Sequence<T>, [T] &mut Sequence<T>, [T] smallvec::IntoIter<[T; 8]>,
    // The methods that make these check what they are made from.
    [I] Rev<I>, [I] StepBy<I>, [I] Skip<I>, [I] Take<I>, [I] Enumerate<I>, [I] Copied<I>, [A, B] Zip<A, B>,
}

impl<I: Iterable, F> Iterable for Map<I, F> {}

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

/// The two bounds, whose fields std keeps private.
#[device(mirror)]
#[intrinsic(Intrinsic::Identity)]
fn bounds<T>(range: &RangeInclusive<T>) -> &Range<T> {}

#[device(mirror = RangeInclusiveMethods)]
impl<T: Scalar> RangeInclusive<T> {
    fn contains(&self, value: &T) -> bool {
        bounds(self).start <= *value && *value <= bounds(self).end
    }
}

#[device(mirror = IntoIterMethods)]
impl<I: IntoIterator> I {
    #[intrinsic(Intrinsic::Iter(IterKind::Items))]
    fn into_iter(self) -> I::IntoIter {}
}

#[device(mirror = AdaptorMethods)]
impl<I: Iterator> I {
    #[intrinsic(Intrinsic::Iter(IterKind::Rev))]
    fn rev(self) -> Rev<I>
    where
        I: Indexed,
    {
    }

    #[intrinsic(Intrinsic::Iter(IterKind::StepBy))]
    fn step_by(self, step: usize) -> StepBy<I>
    where
        I: Indexed,
    {
    }

    #[intrinsic(Intrinsic::Iter(IterKind::Skip))]
    fn skip(self, count: usize) -> Skip<I>
    where
        I: Indexed,
    {
    }

    #[intrinsic(Intrinsic::Iter(IterKind::Take))]
    fn take(self, count: usize) -> Take<I>
    where
        I: Indexed,
    {
    }

    #[intrinsic(Intrinsic::Iter(IterKind::Enumerate))]
    fn enumerate(self) -> Enumerate<I>
    where
        I: Indexed,
    {
    }

    #[intrinsic(Intrinsic::Iter(IterKind::Zip))]
    fn zip<J: IntoIterator + Indexed>(self, other: J) -> Zip<I, J::IntoIter>
    where
        I: Indexed,
    {
    }

    #[intrinsic(Intrinsic::Iter(IterKind::Map))]
    fn map<U, F: FnMut(I::Item) -> U>(self, change: F) -> Map<I, F> {}
}

#[device(mirror = CopiedMethods)]
impl<'a, T: Copy + 'a, I: Iterator<Item = &'a T> + Indexed> I {
    #[intrinsic(Intrinsic::Iter(IterKind::Copied))]
    fn copied(self) -> Copied<I> {}
}

/// What `sum` and `product` take: a number, or a reference to one.
#[device(track_caller)]
pub trait Term<T> {
    fn value(self) -> T;
}

#[device(track_caller)]
impl<T: Numeric> Term<T> for T {
    fn value(self) -> T {
        self
    }
}

#[device(track_caller)]
impl<T: Numeric> Term<T> for &T {
    fn value(self) -> T {
        *self
    }
}

/// Device iterators keep no state, so one that std would leave partly used is taken for good.
#[device(mirror)]
#[intrinsic(Intrinsic::Consume)]
fn consume<I>(items: &mut I) -> I {}

#[device(mirror = IteratorMethods)]
impl<I: Iterator> I {
    fn fold<A>(self, mut state: A, mut step: impl FnMut(A, I::Item) -> A) -> A {
        for item in self {
            state = step(state, item);
        }
        state
    }

    fn for_each(self, mut visit: impl FnMut(I::Item)) {
        self.fold((), |(), item| visit(item));
    }

    fn sum<T: Numeric>(self) -> T
    where
        I::Item: Term<T>,
    {
        // std's sum of no floats is minus zero, and `half` accumulates in `f32`.
        match const { T::TYPE.is_narrow_float() } {
            true => T::cast_from(self.fold(-0.0, |sum, term| sum + f32::cast_from(term.value()))),
            false => self.fold(T::cast_from(-0.0f32), |sum, term| sum + term.value()),
        }
    }

    fn product<T: Numeric>(self) -> T
    where
        I::Item: Term<T>,
    {
        match const { T::TYPE.is_narrow_float() } {
            true => T::cast_from(self.fold(1.0, |product, term| product * f32::cast_from(term.value()))),
            false => self.fold(T::ONE, |product, term| product * term.value()),
        }
    }

    fn position(&mut self, mut test: impl FnMut(I::Item) -> bool) -> Option<usize> {
        let mut index = 0;
        for item in consume(self) {
            if test(item) {
                return Some(index);
            }
            index += 1;
        }
        None
    }

    fn any(&mut self, test: impl FnMut(I::Item) -> bool) -> bool {
        self.position(test).is_some()
    }

    fn all(&mut self, mut test: impl FnMut(I::Item) -> bool) -> bool {
        !self.any(|item| !test(item))
    }
}
