//! Sorting and ranking within a block.

use crate::block;
use crate::warp::{count_before, peers};
use std::sync::atomic::Ordering::Relaxed;
use warpwright::prelude::*;

/// One thread's share of a merge.
#[device]
pub(super) struct Share<T> {
    /// Each element, and where it lay. Past the end of both ranges, they are unspecified.
    pub elements: Sequence<(T, u32)>,
    /// The part of the first range that they come from. If each thread's ends where the next one's starts, the merge keeps
    /// every element. Only a consistent order guarantees that.
    pub from: u32,
    pub to: u32,
}

/// Faults unless the shares of a merge have met.
#[device]
pub(super) fn check_shares(have_met: bool) {
    assert!(
        have_met,
        "the keys are in no consistent order: a comparator contradicts itself, as `<` does with NaN, or a merge's input is not sorted"
    );
}

/// The caller's `count` elements of the merge of two sorted ranges of `keys`, from the `skipped`th on. Among equals, those of
/// the first range come first.
#[device]
pub(super) fn merge_ranges<T: Element>(
    keys: &[T],
    [start, middle, end]: [u32; 3],
    (skipped, count): (u32, usize),
    is_before: &impl Fn(T, T) -> bool,
) -> Share<T> {
    // SAFETY: the callers' ranges start inside `keys` and end within it, and no index below leaves them.
    let key = |index: u32| unsafe { *keys.get_unchecked(index as usize) };
    let skipped = skipped.min(end - start);
    let (mut low, mut high) = (start + skipped.saturating_sub(end - middle), middle.min(start + skipped));
    while low < high {
        let probe = low + (high - low) / 2;
        if is_before(key(middle + start + skipped - 1 - probe), key(probe)) {
            high = probe
        } else {
            low = probe + 1
        }
    }
    let (mut left, mut right) = (low, middle + start + skipped - low);
    let (mut a, mut b) =
        (key(if left < middle { left } else { start }), key(if right < end { right } else { start }));
    let elements = Sequence::from_fn(count, |_| {
        let takes_right = (right < end) & ((left >= middle) | is_before(b, a));
        let taken = if takes_right { (b, right) } else { (a, left) };
        let next = key((taken.1 + 1).min(end.max(start + 1) - 1));
        (left, right) = (left + u32::from(!takes_right), right + u32::from(takes_right));
        (a, b) = (if takes_right { a } else { next }, if takes_right { next } else { b });
        taken
    });
    Share { elements, from: low, to: left.min(middle) }
}

/// A block's call: each team of `threads` sorts its first `len` keys in `keys`, which has `count` for every thread.
/// Returns the caller's `count` of the result, each with the place within the team that it came from. Unless the order
/// `is_trusted`, it also finds out whether the caller's shares have met its neighbour's, for [`check_shares`].
///
/// An odd `count` keeps neighbouring threads in different banks. There must be a barrier after `keys` is written, and
/// one before it is written again.
#[device]
pub(super) fn sort_teams<T: Element>(
    keys: &mut [T],
    count: usize,
    (threads, len): (usize, u32),
    is_before: &impl Fn(T, T) -> bool,
    is_trusted: bool,
) -> (Sequence<(T, u16)>, bool) {
    let (origins, items) = (shared_slice::<u16>(keys.len()), count as u32);
    let (member, base) = ((THREAD_POS % threads) as u32, (THREAD_POS / threads * threads * count) as u32);
    let mut own =
        Sequence::from_fn(count, |i| (keys[THREAD_POS * count + i], (member * items + i as u32) as u16));
    let valid = len.saturating_sub(member * items);
    // Only neighbours are exchanged, which keeps equal keys in order.
    #[unroll]
    for round in 0..count {
        #[unroll]
        for i in (round % 2..count - 1).step_by(2) {
            let (pair, swaps) =
                ((own[i], own[i + 1]), (i as u32 + 1 < valid) & is_before(own[i + 1].0, own[i].0));
            (own[i], own[i + 1]) = (if swaps { pair.1 } else { pair.0 }, if swaps { pair.0 } else { pair.1 });
        }
    }
    let share_starts = shared_slice::<u32>(if is_trusted { 0 } else { BLOCK_DIM });
    let mut have_met = true;
    let mut group = 2;
    #[unroll(1)]
    while group <= threads as u32 {
        let sync = || if group <= WARP_SIZE as u32 { warp::sync() } else { sync_block() };
        #[unroll]
        for (i, (key, origin)) in own.iter().enumerate() {
            (keys[THREAD_POS * count + i], origins[THREAD_POS * count + i]) = (*key, *origin);
        }
        sync();
        let first = (member & !(group - 1)) * items;
        let filled = len.saturating_sub(first).min(group * items);
        let bounds = [base + first, base + first + filled.min(group / 2 * items), base + first + filled];
        let Share { elements: merged, from, to } =
            merge_ranges(keys, bounds, (member * items - first, count), is_before);
        own = Sequence::from_fn(count, |i| {
            (merged[i].0, origins[merged[i].1.min(base + first + group * items - 1) as usize])
        });
        if !is_trusted {
            share_starts[THREAD_POS] = from;
        }
        sync();
        if !is_trusted && (member + 1) & (group - 1) != 0 {
            have_met &= share_starts[THREAD_POS + 1] == to;
        }
        group *= 2;
    }
    (own, have_met)
}

/// Sorts the first `len` of the block's keys stably. Each thread has neighbouring ones in `own`, at best an odd number,
/// and gets as many of the result, each with the position that it came from.
///
/// The block's size is a power of two, and it holds from 1 to 65,536 keys. `is_before` is a strict order, and is also
/// given keys past `len`. If it contradicts itself, the result has every key in some order, or the kernel faults.
#[device]
pub fn sort<T: Element>(own: &[T], len: usize, is_before: impl Fn(T, T) -> bool) -> Sequence<(T, usize)> {
    assert!(
        BLOCK_DIM.is_power_of_two() && (1..=1 << 16).contains(&(BLOCK_DIM * own.len())),
        "a sorting block has a power of two of threads, and from 1 to 65536 keys"
    );
    let keys = shared_slice::<T>(BLOCK_DIM * own.len());
    #[unroll]
    for (i, key) in own.iter().enumerate() {
        keys[THREAD_POS * own.len() + i] = *key;
    }
    let (sorted, have_met) =
        sort_teams(keys, own.len(), (BLOCK_DIM, len.min(keys.len()) as u32), &is_before, false);
    check_shares(have_met);
    Sequence::from_fn(own.len(), |i| (sorted[i].0, usize::from(sorted[i].1)))
}

/// Each warp's count of each digit, which becomes the rank of its next key with that digit.
#[device]
pub(super) struct Ranks {
    counters: &'static mut [u32],
    bits: u32,
}

#[device]
impl Ranks {
    /// A block's call: counts the `digits` of all threads. For the digit that equals `THREAD_POS`, it also returns how
    /// many are smaller, and how many there are. A barrier must follow.
    pub fn count(digits: &[u32], bits: u32) -> (Self, u32, u32) {
        let (radix, warps) = (1 << bits, BLOCK_DIM / WARP_SIZE);
        assert!(bits < u32::BITS && radix <= BLOCK_DIM, "a ranking block has a thread for each digit");
        let counters = shared_slice::<u32>(warps * radix);
        #[unroll]
        for i in 0..radix.div_ceil(WARP_SIZE) {
            if i * WARP_SIZE + LANE_POS < radix {
                counters[WARP_POS * radix + i * WARP_SIZE + LANE_POS] = 0;
            }
        }
        warp::sync();
        #[unroll]
        for &digit in digits {
            Atomic::from_mut(&mut counters[WARP_POS * radix + digit as usize % radix])
                .scoped::<scope::Block>()
                .fetch_add(1, Relaxed);
        }
        sync_block();
        let counts = Sequence::from_fn(warps, |warp| {
            if THREAD_POS < radix { counters[warp * radix + THREAD_POS % radix] } else { 0 }
        });
        let total = crate::op::fold_tree(&counts, |a, b| a + b);
        let smaller = block::prefix_and_total(total, 0, |a: u32, b| a + b).0;
        if THREAD_POS < radix {
            let mut next = smaller;
            #[unroll]
            for (warp, count) in counts.into_iter().enumerate() {
                counters[warp * radix + THREAD_POS % radix] = next;
                next += count;
            }
        }
        (Self { counters, bits }, smaller, total)
    }

    /// A warp's call, for each of the counted digits in turn: the rank of the caller's.
    pub fn next(&mut self, digit: u32) -> u32 {
        let (radix, same) = (1 << self.bits, peers(digit, self.bits));
        let slot = WARP_POS * radix + digit as usize % radix;
        let rank = self.counters[slot] + count_before(same);
        warp::sync();
        if same >> LANE_POS as u32 == 1 {
            self.counters[slot] = rank + 1;
        }
        warp::sync();
        rank
    }
}

/// The position of each of the caller's `digits` in a stable sort of the block's by their lowest `bits` bits.
///
/// The block has at least `2^bits` threads. Equal digits are ordered by warp, then by their place in `digits`, then by lane.
#[device]
pub fn rank(digits: &[u32], bits: u32) -> Sequence<u32> {
    let (mut ranks, ..) = Ranks::count(digits, bits);
    sync_block();
    Sequence::from_fn(digits.len(), |i| ranks.next(digits[i]))
}
