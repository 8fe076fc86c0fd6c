//! How a block applies a batch of updates of which several may have one destination.
//!
//! Its loops are `for` loops. Another block's bad index would end a `while`, which might be waiting for that block.

use crate::tuning::{BRICK_CLAIMS, BRICK_ROUNDS, BRICK_RUNS};
use crate::warp::peers;
use std::sync::atomic::Ordering::Relaxed;
use warpwright::prelude::*;

/// An update on its way to the state in `slot`.
#[device]
#[derive(Clone, Copy)]
pub struct Update<S> {
    pub slot: u32,
    pub state: S,
}

/// The slot of an update that is applied, or is not the block's.
pub const NOWHERE: u32 = u32::MAX;

#[device]
impl<S> Update<S> {
    fn is_pending(&self) -> bool {
        self.slot != NOWHERE
    }
}

/// The number within a batch of the caller's update `run`. A warp's are neighbours.
#[device]
pub fn number_in_batch(run: usize) -> u32 {
    ((WARP_POS * BRICK_RUNS + run) * WARP_SIZE + LANE_POS) as u32
}

/// The words that a block's claims use.
#[device]
fn claim_words() -> usize {
    (BLOCK_DIM * BRICK_RUNS * 4).min(BRICK_CLAIMS)
}

/// Settles who is first at a destination. In each round the pending updates claim theirs, and the earliest wins.
#[device]
pub struct Conflicts {
    /// Destinations that share a word only wait for each other. The round is in the high bits, so no word needs clearing.
    pub words: &'static [Atomic<u32, scope::Block>],
    /// Twice the last round that left updates pending, and one more if it left so many that claims do not pay.
    outcome: &'static Atomic<u32, scope::Block>,
    pub round: u32,
    pub are_crowded: bool,
}

#[device]
impl Conflicts {
    /// A block's call, which a barrier must follow. It has at least `fewest_words`, which claims need not all use.
    pub fn new(fewest_words: usize) -> Self {
        let words = shared_slice::<Atomic<u32, scope::Block>>(claim_words().max(fewest_words));
        let outcome = shared::<Atomic<u32, scope::Block>>();
        #[unroll]
        for first in (0..claim_words()).step_by(BLOCK_DIM) {
            words[first + THREAD_POS].store(0, Relaxed);
        }
        outcome.store(0, Relaxed);
        Self { words, outcome, round: 0, are_crowded: false }
    }

    /// A block's call: gives `apply` a batch's updates for a few rounds, those with one slot in their order.
    /// Unless the claims are crowded after that, none is pending.
    pub fn claim<S: Element>(&mut self, updates: &mut Sequence<Update<S>>, mut apply: impl FnMut(Update<S>)) {
        let batch = (BLOCK_DIM * BRICK_RUNS) as u32;
        // The pending updates of the caller's warp.
        let mut left = BRICK_RUNS * WARP_SIZE;
        #[unroll(1)]
        for rounds_left in (0..BRICK_ROUNDS).rev() {
            if self.are_crowded {
                break;
            }
            self.round += 1;
            let claim = |run: usize| self.round * batch + (batch - 1 - number_in_batch(run));
            let word = |slot: u32| &self.words[slot as usize % claim_words()];
            if left > 0 {
                #[unroll]
                for run in 0..BRICK_RUNS {
                    if updates[run].is_pending() {
                        word(updates[run].slot).fetch_max(claim(run), Relaxed);
                    }
                }
            }
            sync_block();
            if left > 0 {
                left = 0;
                #[unroll]
                for run in 0..BRICK_RUNS {
                    if updates[run].is_pending() && word(updates[run].slot).load(Relaxed) == claim(run) {
                        apply(updates[run]);
                        updates[run].slot = NOWHERE;
                    }
                    left += warp::ballot(updates[run].is_pending()).count_ones() as usize;
                }
            }
            if left > 0 && LANE_POS == 0 {
                let gives_up = (rounds_left == 0) | (left * 8 > BRICK_RUNS * WARP_SIZE * 3);
                self.outcome.fetch_max(2 * self.round + u32::from(gives_up), Relaxed);
            }
            sync_block();
            let outcome = self.outcome.load(Relaxed);
            if outcome < 2 * self.round {
                break;
            }
            self.are_crowded = outcome % 2 == 1;
        }
    }
}

/// A block's call: gives `apply` each pending update, or several that `combine` has merged, so that those with one slot come
/// in their order. Slots have up to `bits` bits.
///
/// This takes the same time however many updates meet: each warp merges its own, and the warps take turns.
#[device]
pub fn take_turns<S: Element>(
    updates: &[Update<S>],
    bits: u32,
    combine: impl Fn(S, S) -> S,
    mut apply: impl FnMut(Update<S>),
) {
    let updates = Sequence::from_fn(BRICK_RUNS, |run| merged(updates[run], bits, &combine));
    #[unroll(1)]
    for turn in 0..BLOCK_DIM / WARP_SIZE {
        if turn == WARP_POS {
            #[unroll]
            for update in updates.iter() {
                if update.is_pending() {
                    apply(*update);
                }
                warp::sync();
            }
        }
        sync_block();
    }
}

/// A warp's call: the first of the updates that have one slot takes in the others.
#[device]
fn merged<S: Element>(update: Update<S>, bits: u32, combine: impl Fn(S, S) -> S) -> Update<S> {
    let (Update { slot, mut state }, is_pending) = (update, update.is_pending());
    let same = peers(slot, bits) & warp::ballot(is_pending);
    // Each lane takes in the next with its slot, then the one after what it has taken in, and so on.
    let later = same >> LANE_POS as u32 >> 1;
    let mut next = if is_pending & (later != 0) { LANE_POS as u32 + 1 + later.trailing_zeros() } else { 0 };
    #[unroll(1)]
    for _ in 0..WARP_SIZE.ilog2() {
        if !warp::any(next != 0) {
            break;
        }
        let (other, after) = warp::shuffle((state, next), next as usize);
        (state, next) = if next != 0 { (combine(state, other), after) } else { (state, 0) };
    }
    Update { slot: if same.trailing_zeros() == LANE_POS as u32 { slot } else { NOWHERE }, state }
}
