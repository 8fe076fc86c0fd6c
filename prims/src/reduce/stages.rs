//! Operators cut in two, for reductions that take several passes.

use crate::op::{Operator, refinish};
use crate::source::Function;
use std::marker::PhantomData;
use warpwright::prelude::*;

/// An operator that stops before `finish`.
#[device]
pub struct ToStates<'a, O>(pub &'a O);

/// An operator on `T` that starts after `lift`.
#[device]
pub struct FromStates<'a, O, T> {
    op: &'a O,
    /// The number of elements behind all the states of one result.
    count: usize,
    element: PhantomData<T>,
}

impl<'a, O, T> FromStates<'a, O, T> {
    pub fn new(op: &'a O, count: usize) -> Self {
        Self { op, count, element: PhantomData }
    }
}

/// An operator by reference.
#[device]
pub struct Borrowed<'a, O>(pub &'a O);

/// The function that gives what an operator on `T` makes of no elements.
#[device]
pub struct OfNothing<'a, O, T>(&'a O, PhantomData<T>);

impl<'a, O, T> OfNothing<'a, O, T> {
    pub fn new(op: &'a O) -> Self {
        Self(op, PhantomData)
    }
}

#[device]
impl<T, O: Operator<T>> Function<()> for OfNothing<'_, O, T> {
    type Output = O::Output;

    fn call(&self, _: ()) -> O::Output {
        self.0.finish(self.0.identity(), 0)
    }
}

refinish! {
    [T, O: Operator<T>] ToStates<'_, O>: |_this, state, _count| -> O::State { state }
    [T, O: Operator<T>] Borrowed<'_, O>: |this, state, count| -> O::Output { this.0.finish(state, count) } {
        this.0.finish_reduction(state, count)
    }
}

#[device]
impl<T, O: Operator<T>> Operator<O::State> for FromStates<'_, O, T> {
    type State = O::State;
    type Output = O::Output;
    const COMMUTES: bool = O::COMMUTES;

    fn identity(&self) -> O::State {
        self.op.identity()
    }

    fn lift(&self, state: O::State, _: usize) -> O::State {
        state
    }

    fn combine(&self, left: O::State, right: O::State) -> O::State {
        self.op.combine(left, right)
    }

    fn finish(&self, state: O::State, _: usize) -> O::Output {
        self.op.finish_reduction(state, self.count)
    }
}
