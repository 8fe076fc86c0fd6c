//! The adaptors of one iterator, and `zip`.

use super::{Step, has_items, is_countable, made, state, states, step, step_back};
use crate::describe::{Intrinsic, IterKind};
use crate::device;
use std::iter::{
    Cloned, Copied, Enumerate, Filter, FilterMap, Fuse, Inspect, Map, MapWhile, Peekable, Rev, Scan, Skip,
    SkipWhile, StepBy, Take, TakeWhile, Zip,
};

// Where these are not indexed, lowering makes them of their arguments and a counter that starts at 0.
states! {
    [I] Rev<I> = (I, usize);
    [I] Copied<I> = (I, usize);
    [I] Enumerate<I> = (I, usize);
    [I] Skip<I> = (I, usize, usize);
    [I] Take<I> = (I, usize, usize);
    [I] StepBy<I> = (I, usize, usize);
    [A, B] Zip<A, B> = (A, B, usize);
}

states! {
    [I, F] Map<I, F> = (I, F);
    [I] Cloned<I> = (I,);
    [I, F] Inspect<I, F> = (I, F);
    [I, F] Filter<I, F> = (I, F);
    [I, F] FilterMap<I, F> = (I, F);
    [I, F] MapWhile<I, F> = (I, F);
    [I, S, F] Scan<I, S, F> = (I, S, F);
    // With whether the test has failed.
    [I, F] TakeWhile<I, F> = (I, F, bool);
    [I, F] SkipWhile<I, F> = (I, F, bool);
    // With whether it has ended.
    [I] Fuse<I> = (I, bool);
    // With what `peek` has taken.
    [I: Iterator] Peekable<I> = (I, Option<Option<I::Item>>);
}

#[device(mirror)]
#[intrinsic(Intrinsic::Iter(IterKind::Zip))]
fn zipped<A, B>(a: A, b: B) -> Zip<A, B> {}

#[device(mirror = AdaptorMethods)]
impl<I: Iterator> I {
    #[intrinsic(Intrinsic::Iter(IterKind::Rev))]
    fn rev(self) -> Rev<I>
    where
        I: DoubleEndedIterator,
    {
    }

    #[intrinsic(Intrinsic::Iter(IterKind::StepBy))]
    fn step_by(self, step: usize) -> StepBy<I> {}

    #[intrinsic(Intrinsic::Iter(IterKind::Skip))]
    fn skip(self, count: usize) -> Skip<I> {}

    #[intrinsic(Intrinsic::Iter(IterKind::Take))]
    fn take(self, count: usize) -> Take<I> {}

    #[intrinsic(Intrinsic::Iter(IterKind::Enumerate))]
    fn enumerate(self) -> Enumerate<I> {}

    #[intrinsic(Intrinsic::Iter(IterKind::Map))]
    fn map<U, F: FnMut(I::Item) -> U>(self, change: F) -> Map<I, F> {}

    fn zip<J: IntoIterator>(self, other: J) -> Zip<I, J::IntoIter> {
        zipped(self, other.into_iter())
    }

    fn by_ref(&mut self) -> &mut I {
        self
    }

    fn inspect<F: FnMut(&I::Item)>(self, visit: F) -> Inspect<I, F> {
        made((self, visit))
    }

    fn filter<F: FnMut(&I::Item) -> bool>(self, keep: F) -> Filter<I, F> {
        made((self, keep))
    }

    fn filter_map<U, F: FnMut(I::Item) -> Option<U>>(self, change: F) -> FilterMap<I, F> {
        made((self, change))
    }

    fn map_while<U, F: FnMut(I::Item) -> Option<U>>(self, change: F) -> MapWhile<I, F> {
        made((self, change))
    }

    fn scan<S, U, F: FnMut(&mut S, I::Item) -> Option<U>>(self, initial: S, change: F) -> Scan<I, S, F> {
        made((self, initial, change))
    }

    fn take_while<F: FnMut(&I::Item) -> bool>(self, test: F) -> TakeWhile<I, F> {
        made((self, test, false))
    }

    fn skip_while<F: FnMut(&I::Item) -> bool>(self, test: F) -> SkipWhile<I, F> {
        made((self, test, false))
    }

    fn fuse(self) -> Fuse<I> {
        made((self, false))
    }

    fn peekable(self) -> Peekable<I> {
        made((self, None))
    }
}

#[device(mirror = ReferenceMethods)]
impl<'a, T: 'a, I: Iterator<Item = &'a T>> I {
    #[intrinsic(Intrinsic::Iter(IterKind::Copied))]
    fn copied(self) -> Copied<I> {}

    fn cloned(self) -> Cloned<I> {
        made((self,))
    }
}

/// The adaptors that treat each item by itself, and so work from either end.
macro_rules! item_by_item {
    ($($generics:tt $adaptor:ty => $output:ty, |$item:ident, $state:ident| $change:expr;)*) => {$(
        item_by_item!(@end Iterator step $generics $adaptor => $output, |$item, $state| $change);
        item_by_item!(@end DoubleEndedIterator step_back $generics $adaptor => $output, |$item, $state| $change);
    )*};
    (@end $end:ident $step:ident [$($generics:tt)*] $adaptor:ty => $output:ty, |$item:ident, $state:ident| $change:expr) => {
        #[device(mirror)]
        impl<$($generics)*> $end for $adaptor where I: $end {
            fn $step(&mut self) -> Step<$output> {
                let $state = state(self);
                Some($step(&mut $state.0)?.and_then(|$item| $change))
            }
        }
    };
}

item_by_item! {
    ['a, T: Copy + 'a, I: Iterator<Item = &'a T>] Copied<I> => T, |item, own| Some(*item);
    ['a, T: Clone + 'a, I: Iterator<Item = &'a T>] Cloned<I> => T, |item, own| Some(T::clone(item));
    [I: Iterator, U, F: FnMut(I::Item) -> U] Map<I, F> => U, |item, own| Some((own.1)(item));
    [I: Iterator, F: FnMut(&I::Item)] Inspect<I, F> => I::Item, |item, own| Some(item).inspect(&mut own.1);
    [I: Iterator, F: FnMut(&I::Item) -> bool] Filter<I, F> => I::Item, |item, own| (own.1)(&item).then_some(item);
    [I: Iterator, U, F: FnMut(I::Item) -> Option<U>] FilterMap<I, F> => U, |item, own| (own.1)(item);
}

#[device(mirror)]
impl<I: DoubleEndedIterator> Iterator for Rev<I> {
    fn step(&mut self) -> Step<I::Item> {
        step_back(&mut state(self).0)
    }
}

#[device(mirror)]
impl<I: DoubleEndedIterator> DoubleEndedIterator for Rev<I> {
    fn step_back(&mut self) -> Step<I::Item> {
        step(&mut state(self).0)
    }
}

/// The value of `counter`, which then rises by one.
#[device(mirror)]
fn count_up(counter: &mut usize) -> usize {
    std::mem::replace(counter, *counter + 1)
}

#[device(mirror)]
impl<I: Iterator> Iterator for Enumerate<I> {
    fn step(&mut self) -> Step<(usize, I::Item)> {
        let (items, given) = state(self);
        Some(step(items)?.map(|item| (count_up(given), item)))
    }
}

#[device(mirror)]
impl<I: Iterator> Iterator for Skip<I> {
    fn step(&mut self) -> Step<I::Item> {
        let (items, count, seen) = state(self);
        let Some(found) = step(items) else {
            *seen = *count;
            return None;
        };
        Some(found.filter(|_| count_up(seen) >= *count))
    }
}

#[device(mirror)]
impl<I: Iterator> Iterator for Take<I> {
    fn step(&mut self) -> Step<I::Item> {
        let (items, count, given) = state(self);
        if *given >= *count {
            return None;
        }
        let found = step(items);
        *given += usize::from(!matches!(found, Some(None)));
        found
    }
}

#[device(mirror)]
impl<I: Iterator> Iterator for StepBy<I> {
    fn step(&mut self) -> Step<I::Item> {
        let (items, stride, to_pass) = state(self);
        Some(step(items)?.filter(|_| {
            let is_due = *to_pass == 0;
            *to_pass = if is_due { *stride } else { *to_pass } - 1;
            is_due
        }))
    }
}

#[device(mirror)]
impl<A: Iterator, B: Iterator> Iterator for Zip<A, B> {
    fn step(&mut self) -> Step<(A::Item, B::Item)> {
        let (left, right, _) = state(self);
        // Where std can count both sides, it computes no item that lacks a partner.
        if is_countable(left) && is_countable(right) && !has_items(right) {
            return None;
        }
        let Some(item) = step(left)? else { return Some(None) };
        Some(Some((item, right.next()?)))
    }
}

#[device(mirror)]
impl<I: Iterator, U, F: FnMut(I::Item) -> Option<U>> Iterator for MapWhile<I, F> {
    fn step(&mut self) -> Step<U> {
        let (items, change) = state(self);
        let Some(item) = step(items)? else { return Some(None) };
        Some(Some(change(item)?))
    }
}

#[device(mirror)]
impl<I: Iterator, S, U, F: FnMut(&mut S, I::Item) -> Option<U>> Iterator for Scan<I, S, F> {
    fn step(&mut self) -> Step<U> {
        let (items, running, change) = state(self);
        let Some(item) = step(items)? else { return Some(None) };
        Some(Some(change(running, item)?))
    }
}

#[device(mirror)]
impl<I: Iterator, F: FnMut(&I::Item) -> bool> Iterator for TakeWhile<I, F> {
    fn step(&mut self) -> Step<I::Item> {
        let (items, test, has_failed) = state(self);
        if *has_failed {
            return None;
        }
        let Some(item) = step(items)? else { return Some(None) };
        if test(&item) {
            return Some(Some(item));
        }
        *has_failed = true;
        None
    }
}

#[device(mirror)]
impl<I: Iterator, F: FnMut(&I::Item) -> bool> Iterator for SkipWhile<I, F> {
    fn step(&mut self) -> Step<I::Item> {
        let (items, test, has_failed) = state(self);
        Some(step(items)?.filter(|item| {
            *has_failed = *has_failed || !test(item);
            *has_failed
        }))
    }
}

#[device(mirror)]
impl<I: Iterator> Iterator for Fuse<I> {
    fn step(&mut self) -> Step<I::Item> {
        let (items, has_ended) = state(self);
        let found = if *has_ended { None } else { step(items) };
        *has_ended = found.is_none();
        found
    }
}

#[device(mirror)]
impl<I: Iterator> Iterator for Peekable<I> {
    fn step(&mut self) -> Step<I::Item> {
        let (items, peeked) = state(self);
        match peeked.take() {
            Some(item) => Some(Some(item?)),
            None => step(items),
        }
    }
}

#[device(mirror = PeekableMethods)]
impl<I: Iterator> Peekable<I> {
    fn peek(&mut self) -> Option<&I::Item> {
        let (items, peeked) = state(self);
        peeked.get_or_insert_with(|| items.next()).as_ref()
    }

    fn next_if(&mut self, test: impl FnOnce(&I::Item) -> bool) -> Option<I::Item> {
        if test(self.peek()?) { self.next() } else { None }
    }
}
