//! Collectives of a block, whose size must be a multiple of 32. Every thread must call them, and `combine`
//! must be associative. Operands keep their order.
//!
//! Each call in the source has its own shared memory. To repeat one in a loop, put a `sync_block` between passes.

use crate::warp;
use warpwright::prelude::*;

/// Given one value for each warp, the same in all its lanes: what they combine to before the caller's warp, and in all.
#[device]
pub fn across_warps<T: Element>(value: T, identity: T, combine: impl Fn(T, T) -> T) -> (T, T) {
    let values = shared_slice::<T>(BLOCK_DIM / WARP_SIZE);
    if LANE_POS == 0 {
        values[WARP_POS] = value;
    }
    sync_block();
    let (mut before, mut total) = (identity, values[0]);
    #[unroll]
    for (other, value) in values.iter().enumerate().skip(1) {
        before = if other == WARP_POS { total } else { before };
        total = combine(total, *value);
    }
    (before, total)
}

/// Combines the block's values. Every thread gets the result.
#[device]
pub fn reduce<T: Element>(value: T, combine: impl Fn(T, T) -> T) -> T {
    across_warps(warp::reduce(value, WARP_SIZE, &combine), value, &combine).1
}

/// What the block's values combine to before the caller's, and in all.
#[device]
pub fn prefix_and_total<T: Element>(value: T, identity: T, combine: impl Fn(T, T) -> T) -> (T, T) {
    let (in_warp, of_warp) = warp::prefix_and_total(value, WARP_SIZE, identity, &combine);
    let (before, total) = across_warps(of_warp, identity, &combine);
    (combine(before, in_warp), total)
}
