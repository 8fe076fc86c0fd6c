//! Operators cut in two, for reductions that take several passes.

use crate::op::Operator;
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

#[device]
impl<T, O: Operator<T>> Operator<T> for ToStates<'_, O> {
    type State = O::State;
    type Output = O::State;
    const COMMUTES: bool = O::COMMUTES;

    fn identity(&self) -> O::State {
        self.0.identity()
    }

    fn lift(&self, value: T, position: usize) -> O::State {
        self.0.lift(value, position)
    }

    fn combine(&self, left: O::State, right: O::State) -> O::State {
        self.0.combine(left, right)
    }

    fn finish(&self, state: O::State, _: usize) -> O::State {
        state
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
        self.op.finish(state, self.count)
    }
}
