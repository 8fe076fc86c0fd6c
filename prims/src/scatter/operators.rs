//! How a destination's old element and its updates become its new one.

use crate::elementwise::number::has_fractions;
use crate::op::{Operator, refinish};
use std::marker::PhantomData;
use warpwright::prelude::*;
use warpwright::words;

/// A stand-in for an element that is moved and never used.
#[device]
pub fn zeroed<T: Element>() -> T {
    words::join(Sequence::from_fn(const { words::count::<T>() }, |_| 0))
}

/// The last element.
#[device]
pub struct Last;

#[device]
impl<T: Element> Operator<T> for Last {
    /// With whether there is one.
    type State = (T, bool);
    type Output = T;
    const KEEPS_ONE: bool = true;

    fn identity(&self) -> (T, bool) {
        (zeroed(), false)
    }

    fn lift(&self, value: T, _: usize) -> (T, bool) {
        (value, true)
    }

    fn combine(&self, left: (T, bool), right: (T, bool)) -> (T, bool) {
        if right.1 { right } else { left }
    }

    fn finish(&self, (value, _): (T, bool), _: usize) -> T {
        value
    }
}

/// An operator whose result is converted back to `T`. A fraction is rounded down to an integer, as in PyTorch.
#[device]
pub struct Narrowed<'a, O, T>(pub &'a O, pub PhantomData<T>);

refinish! {
    [T: Scalar + Element, O: Operator<T, Output: Scalar>] Narrowed<'_, O, T>: |this, state, count| -> T {
        match this.0.finish(state, count) {
            result if has_fractions::<O::Output>() && !has_fractions::<T>() => T::cast_from(f64::cast_from(result).floor()),
            result => T::cast_from(result),
        }
    }
}

/// The mean of integers, rounded down. A mean in floats may fall just short of a whole number, and would then lose 1.
#[device]
pub struct FlooredMean;

#[device]
impl<T: Scalar + Element> Operator<T> for FlooredMean {
    type State = i128;
    type Output = T;
    const COMMUTES: bool = true;

    fn identity(&self) -> i128 {
        0
    }

    fn lift(&self, value: T, _: usize) -> i128 {
        i128::cast_from(value)
    }

    fn combine(&self, left: i128, right: i128) -> i128 {
        left + right
    }

    fn finish(&self, sum: i128, count: usize) -> T {
        T::cast_from(sum.div_euclid(count as i128))
    }
}

/// An operator that gives its state and count, also for no elements. Positions among sorted updates mean nothing to it.
#[device]
pub struct Unfinished<'a, O>(pub &'a O);

#[device]
impl<T, O: Operator<T>> Operator<T> for Unfinished<'_, O> {
    type State = O::State;
    type Output = (O::State, usize);
    const COMMUTES: bool = O::COMMUTES;

    fn identity(&self) -> O::State {
        self.0.identity()
    }

    fn lift(&self, value: T, _: usize) -> O::State {
        self.0.lift(value, 0)
    }

    fn combine(&self, left: O::State, right: O::State) -> O::State {
        self.0.combine(left, right)
    }

    fn finish(&self, state: O::State, count: usize) -> (O::State, usize) {
        (state, count)
    }
}

/// What `old` becomes with `count` updates that combine to `state`.
#[device]
pub fn updated<T, O: Operator<T, Output = T>>(op: &O, old: T, (state, count): (O::State, usize)) -> T {
    op.finish(op.combine(op.lift(old, 0), state), count + 1)
}
