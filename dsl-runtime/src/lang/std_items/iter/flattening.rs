//! The adaptors that run through one iterator after another.

use super::{Step, made, state, states, step, step_back};
use crate::device;
use std::iter::{Chain, FlatMap, Flatten, Fuse, Map};

states! {
    // With whether each has ended.
    [A, B] Chain<A, B> = ((A, bool), (B, bool));
    // With the iterator that is running.
    [I: Iterator<Item: IntoIterator>] Flatten<I> = (Fuse<I>, Option<<I::Item as IntoIterator>::IntoIter>);
    [I: Iterator, U: IntoIterator, F: FnMut(I::Item) -> U] FlatMap<I, U, F> = Flatten<Map<I, F>>;
}

#[device(mirror = FlatteningMethods)]
impl<I: Iterator> I {
    fn chain<J: IntoIterator<Item = I::Item>>(self, other: J) -> Chain<I, J::IntoIter> {
        made(((self, false), (other.into_iter(), false)))
    }

    fn flatten(self) -> Flatten<I>
    where
        I::Item: IntoIterator,
    {
        made((self.fuse(), None))
    }

    fn flat_map<U: IntoIterator, F: FnMut(I::Item) -> U>(self, change: F) -> FlatMap<I, U, F> {
        made(self.map(change).flatten())
    }
}

/// Takes a step in one half of a chain, unless that has ended.
#[device(mirror)]
fn step_in<I, T>(half: &mut (I, bool), advance: impl FnOnce(&mut I) -> Step<T>) -> Step<T> {
    let found = if half.1 { None } else { advance(&mut half.0) };
    half.1 = found.is_none();
    found
}

#[device(mirror)]
impl<A: Iterator, B: Iterator<Item = A::Item>> Iterator for Chain<A, B> {
    fn step(&mut self) -> Step<A::Item> {
        let (first, second) = state(self);
        step_in(first, |items| step(items)).or_else(|| step(&mut second.0))
    }
}

#[device(mirror)]
impl<A: DoubleEndedIterator, B: DoubleEndedIterator<Item = A::Item>> DoubleEndedIterator for Chain<A, B> {
    fn step_back(&mut self) -> Step<A::Item> {
        let (first, second) = state(self);
        step_in(second, |items| step_back(items)).or_else(|| step_back(&mut first.0))
    }
}

#[device(mirror)]
impl<I: Iterator<Item = U>, U: IntoIterator> Iterator for Flatten<I> {
    fn step(&mut self) -> Step<U::Item> {
        let (outer, running) = state(self);
        if let Some(inner) = running
            && let Some(found) = step(inner)
        {
            return Some(found);
        }
        *running = None;
        *running = step(outer)?.map(|inner| inner.into_iter());
        Some(None)
    }
}

#[device(mirror)]
impl<I: Iterator, U: IntoIterator, F: FnMut(I::Item) -> U> Iterator for FlatMap<I, U, F> {
    fn step(&mut self) -> Step<U::Item> {
        step(state(self))
    }
}
