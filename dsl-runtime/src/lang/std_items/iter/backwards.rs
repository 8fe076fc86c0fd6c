//! The steps from the back of the adaptors that count, where they are not indexed. Each needs its inner length.

use super::{Step, state, step_back};
use crate::describe::Intrinsic;
use crate::device;
use std::iter::{Enumerate, Skip, StepBy, Take, Zip};

#[device(mirror)]
#[intrinsic(Intrinsic::ItemsLeft)]
fn len<I>(items: &I) -> usize {}

#[device(mirror)]
impl<I: DoubleEndedIterator> DoubleEndedIterator for Enumerate<I> {
    fn step_back(&mut self) -> Step<(usize, I::Item)> {
        let (items, given) = state(self);
        Some(step_back(items)?.map(|item| (*given + len(items), item)))
    }
}

#[device(mirror)]
impl<I: DoubleEndedIterator> DoubleEndedIterator for Skip<I> {
    fn step_back(&mut self) -> Step<I::Item> {
        let (items, count, seen) = state(self);
        if len(items) > count.saturating_sub(*seen) { step_back(items) } else { None }
    }
}

#[device(mirror)]
impl<I: DoubleEndedIterator> DoubleEndedIterator for Take<I> {
    fn step_back(&mut self) -> Step<I::Item> {
        let (items, count, given) = state(self);
        if *given >= *count {
            return None;
        }
        Some(step_back(items)?.filter(|_| len(items) < *count - *given))
    }
}

#[device(mirror)]
impl<I: DoubleEndedIterator> DoubleEndedIterator for StepBy<I> {
    fn step_back(&mut self) -> Step<I::Item> {
        let (items, stride, to_pass) = state(self);
        let last = len(items).checked_sub(*to_pass + 1)?;
        Some(step_back(items)?.filter(|_| last % *stride == 0))
    }
}

#[device(mirror)]
impl<A: DoubleEndedIterator, B: DoubleEndedIterator> DoubleEndedIterator for Zip<A, B> {
    fn step_back(&mut self) -> Step<(A::Item, B::Item)> {
        let (left, right, _) = state(self);
        let order = len(left).cmp(&len(right));
        let a = if order.is_ge() { step_back(left)? } else { None };
        let b = if order.is_le() { step_back(right)? } else { None };
        Some(a.zip(b))
    }
}
