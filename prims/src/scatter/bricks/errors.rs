//! The rounding errors of a brick's states. Where many updates meet, they are added in sequence, and would lose digits.

use crate::op::Operator;
use std::sync::atomic::Ordering::Relaxed;
use warpwright::prelude::*;
use warpwright::words;

/// A state for each slot of a brick. They lie in the words of the claims, which a crowded block no longer makes, so a block
/// that is not crowded pays nothing for them.
#[device]
pub struct Errors {
    pub words: &'static [Atomic<u32, scope::Block>],
}

#[device]
impl Errors {
    fn get<S: Element>(&self, slot: usize) -> S {
        let count = const { words::count::<S>() };
        words::join(Sequence::from_fn(count, |i| self.words[slot * count + i].load(Relaxed)))
    }

    fn set<S: Element>(&self, slot: usize, error: S) {
        #[unroll]
        for (i, word) in words::split(error).into_iter().enumerate() {
            self.words[slot * const { words::count::<S>() } + i].store(word, Relaxed);
        }
    }

    /// A block's call: starts each of `slots` with no error.
    pub fn clear<T>(&self, op: &impl Operator<T>, slots: usize) {
        #[unroll(1)]
        for slot in (THREAD_POS..slots).step_by(BLOCK_DIM) {
            self.set(slot, op.identity());
        }
        sync_block();
    }

    /// Keeps what combining the `state` of `slot` with `update` loses.
    pub fn keep<T, O: Operator<T>>(&self, op: &O, slot: usize, state: O::State, update: O::State) {
        self.set(slot, op.combine(self.get(slot), op.rounding_error(state, update)));
    }

    /// A block's call: gives each of `states` back what it has lost.
    pub fn restore<T, O: Operator<T>>(&self, op: &O, states: &mut [O::State]) {
        #[unroll(1)]
        for slot in (THREAD_POS..states.len()).step_by(BLOCK_DIM) {
            states[slot] = op.combine(states[slot], self.get(slot));
        }
        sync_block();
    }
}
