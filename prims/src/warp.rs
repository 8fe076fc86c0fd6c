//! Collectives of a warp. Every lane must call them, and `combine` must be associative.
//!
//! The warp is split into teams of `lanes` neighbouring lanes, each with its own result. `lanes` is a power
//! of two up to 32, best known when the kernel is compiled. Operands keep their order.

use warpwright::prelude::*;

/// Combines the values of a team. Every lane gets the result.
#[device]
pub fn reduce<T: Element>(mut value: T, lanes: usize, combine: impl Fn(T, T) -> T) -> T {
    let mut distance = 1;
    #[unroll]
    while distance < lanes {
        value = combine(value, warp::shuffle_down(value, distance));
        distance *= 2;
    }
    if lanes > 1 { warp::shuffle(value, LANE_POS / lanes * lanes) } else { value }
}

/// Combines the values of a team up to and including the caller's.
#[device]
pub fn scan<T: Element>(mut value: T, lanes: usize, combine: impl Fn(T, T) -> T) -> T {
    let mut distance = 1;
    #[unroll]
    while distance < lanes {
        let before = warp::shuffle_up(value, distance);
        if LANE_POS % lanes >= distance {
            value = combine(before, value);
        }
        distance *= 2;
    }
    value
}

/// What a team's values combine to before the caller's, and in all.
#[device]
pub fn prefix_and_total<T: Element>(
    value: T,
    lanes: usize,
    identity: T,
    combine: impl Fn(T, T) -> T,
) -> (T, T) {
    if lanes == 1 {
        return (identity, value);
    }
    let through = scan(value, lanes, combine);
    let before = warp::shuffle_up(through, 1);
    (
        if LANE_POS.is_multiple_of(lanes) { identity } else { before },
        warp::shuffle(through, LANE_POS | (lanes - 1)),
    )
}
