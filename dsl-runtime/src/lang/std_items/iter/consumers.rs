//! The methods that take items out of an iterator.

use super::{pass_over, step, step_back};
use crate::device;
use std::cmp::Ordering;

#[device(mirror = IteratorMethods)]
impl<I: Iterator> I {
    fn next(&mut self) -> Option<I::Item> {
        loop {
            if let Some(item) = step(self)? {
                return Some(item);
            }
        }
    }

    fn fold<A>(self, mut state: A, mut combine: impl FnMut(A, I::Item) -> A) -> A {
        for item in self {
            state = combine(state, item);
        }
        state
    }

    fn for_each(self, mut visit: impl FnMut(I::Item)) {
        self.fold((), |(), item| visit(item));
    }

    fn reduce(mut self, combine: impl FnMut(I::Item, I::Item) -> I::Item) -> Option<I::Item> {
        let first = self.next()?;
        Some(self.fold(first, combine))
    }

    fn count(self) -> usize {
        self.fold(0, |count, _| count + 1)
    }

    fn last(self) -> Option<I::Item> {
        self.fold(None, |_, item| Some(item))
    }

    fn find_map<U>(&mut self, mut change: impl FnMut(I::Item) -> Option<U>) -> Option<U> {
        for item in self {
            if let Some(found) = change(item) {
                return Some(found);
            }
        }
        None
    }

    fn find(&mut self, mut test: impl FnMut(&I::Item) -> bool) -> Option<I::Item> {
        self.find_map(|item| test(&item).then_some(item))
    }

    fn position(&mut self, mut test: impl FnMut(I::Item) -> bool) -> Option<usize> {
        self.enumerate().find_map(|(index, item)| test(item).then_some(index))
    }

    fn nth(&mut self, count: usize) -> Option<I::Item> {
        let left = pass_over(self, count);
        self.skip(left).next()
    }

    fn any(&mut self, mut test: impl FnMut(I::Item) -> bool) -> bool {
        self.find_map(|item| test(item).then_some(())).is_some()
    }

    fn all(&mut self, mut test: impl FnMut(I::Item) -> bool) -> bool {
        !self.any(|item| !test(item))
    }

    // Of equal items, the least is the first and the greatest is the last.

    fn min_by(self, mut compare: impl FnMut(&I::Item, &I::Item) -> Ordering) -> Option<I::Item> {
        self.reduce(|best, item| if compare(&best, &item).is_gt() { item } else { best })
    }

    fn max_by(self, mut compare: impl FnMut(&I::Item, &I::Item) -> Ordering) -> Option<I::Item> {
        self.reduce(|best, item| if compare(&best, &item).is_gt() { best } else { item })
    }

    fn min_by_key<K: Ord>(self, mut key: impl FnMut(&I::Item) -> K) -> Option<I::Item> {
        Some(self.map(|item| (key(&item), item)).min_by(|a, b| K::cmp(&a.0, &b.0))?.1)
    }

    fn max_by_key<K: Ord>(self, mut key: impl FnMut(&I::Item) -> K) -> Option<I::Item> {
        Some(self.map(|item| (key(&item), item)).max_by(|a, b| K::cmp(&a.0, &b.0))?.1)
    }

    fn min(self) -> Option<I::Item>
    where
        I::Item: Ord,
    {
        self.min_by(|a, b| <I::Item>::cmp(a, b))
    }

    fn max(self) -> Option<I::Item>
    where
        I::Item: Ord,
    {
        self.max_by(|a, b| <I::Item>::cmp(a, b))
    }

    fn is_sorted_by(mut self, mut are_in_order: impl FnMut(&I::Item, &I::Item) -> bool) -> bool {
        let Some(mut last) = self.next() else { return true };
        self.all(|item| are_in_order(&std::mem::replace(&mut last, item), &last))
    }

    fn is_sorted(self) -> bool
    where
        I::Item: PartialOrd,
    {
        self.is_sorted_by(|a, b| *a <= *b)
    }
}

#[device(mirror = DoubleEndedMethods)]
impl<I: DoubleEndedIterator> I {
    fn next_back(&mut self) -> Option<I::Item> {
        loop {
            if let Some(item) = step_back(self)? {
                return Some(item);
            }
        }
    }

    fn rfind(&mut self, test: impl FnMut(&I::Item) -> bool) -> Option<I::Item> {
        self.rev().find(test)
    }

    fn rfold<A>(self, state: A, combine: impl FnMut(A, I::Item) -> A) -> A {
        self.rev().fold(state, combine)
    }
}
