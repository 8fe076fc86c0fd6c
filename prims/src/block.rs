//! Collectives of a block, whose size must be a multiple of 32. Every thread must call them, and `combine`
//! must be associative. Operands keep their order.
//!
//! Each call in the source has its own shared memory. To repeat one in a loop, put a `sync_block` between passes.
//!
//! ```
//! # extern crate warpwright_runtime as warpwright;
//! # use {warpwright::prelude::*, warpwright_prims::block};
//! /// The running sum of up to 128 values, four to a thread.
//! #[kernel]
//! fn running_sum(input: &[u32], output: &mut [u32]) {
//!     let mut own = block::load(4, |i| input.get(i).copied().unwrap_or(0));
//!     let (mut sum, _) = block::prefix_and_total(own.iter().sum(), 0, |a: u32, b| a + b);
//!     for value in &mut own {
//!         sum += *value;
//!         *value = sum;
//!     }
//!     block::store(&own, |i, sum| if i < output.len() { output[i] = sum });
//! }
//!
//! let device = Device::any()?;
//! let mut sums = device.zeros([6])?;
//! running_sum::launch(&device, Grid::new(1, 32), &device.upload(&[1; 6], [6])?, &mut sums)?;
//! assert_eq!(sums.to_vec()?, [1, 2, 3, 4, 5, 6]);
//! # Ok::<(), warpwright::Error>(())
//! ```

pub use crate::sort::collectives::{rank, sort};

use crate::warp::{self, Team};
use warpwright::prelude::*;

/// As [`across_warps`] for several values at once, with one result for each team of a warp.
#[device]
pub(crate) fn across_teams<T: Element>(
    team: Team,
    own: &[T],
    identity: T,
    combine: impl Fn(T, T) -> T,
) -> Sequence<(T, T)> {
    assert!(BLOCK_DIM.is_multiple_of(WARP_SIZE), "a block's collectives need a multiple of 32 threads");
    let (warps, columns) = (BLOCK_DIM / WARP_SIZE, own.len() * team.stride);
    let (values, column) =
        (shared_slice::<T>((warps + 1) * columns), |i: usize| i * team.stride + LANE_POS % team.stride);
    if LANE_POS < team.stride {
        #[unroll]
        for (i, value) in own.iter().enumerate() {
            values[WARP_POS * columns + column(i)] = *value;
        }
    }
    sync_block();
    if own.len() == 1 && warps <= team.lanes {
        // Lanes past the last warp repeat it, and nothing that they compute is used.
        let team = Team { lanes: warps.next_power_of_two(), ..team };
        let through = team.scan(values[team.own().min(warps - 1) * columns + column(0)], &combine);
        let before = team.of(through, WARP_POS.saturating_sub(1));
        let result = (if WARP_POS == 0 { identity } else { before }, team.of(through, warps - 1));
        return Sequence::from_fn(1, |_| result);
    }
    // One thread goes down each column, which saves more than another barrier costs.
    #[unroll]
    for first in (0..columns).step_by(BLOCK_DIM) {
        if first + THREAD_POS < columns {
            let own = (first + THREAD_POS).min(columns - 1);
            let mut total = std::mem::replace(&mut values[own], identity);
            #[unroll]
            for warp in 1..warps {
                total = combine(total, std::mem::replace(&mut values[warp * columns + own], total));
            }
            values[warps * columns + own] = total;
        }
    }
    sync_block();
    Sequence::from_fn(own.len(), |i| {
        (values[WARP_POS * columns + column(i)], values[warps * columns + column(i)])
    })
}

/// Given one value for each warp, the same in all its lanes: what they combine to before the caller's warp, and in all.
#[device]
pub fn across_warps<T: Element>(value: T, identity: T, combine: impl Fn(T, T) -> T) -> (T, T) {
    across_teams(Team { lanes: WARP_SIZE, stride: 1 }, &[value], identity, combine)[0]
}

/// Combines the block's values. Every thread gets the result.
#[device]
pub fn reduce<T: Element>(value: T, combine: impl Fn(T, T) -> T) -> T {
    across_warps(warp::reduce(value, WARP_SIZE, &combine), value, &combine).1
}

/// Combines the block's values up to and including the caller's.
#[device]
pub fn scan<T: Element>(value: T, combine: impl Fn(T, T) -> T) -> T {
    let in_warp = warp::scan(value, WARP_SIZE, &combine);
    let before = across_warps(warpwright::warp::shuffle(in_warp, WARP_SIZE - 1), value, &combine).0;
    if WARP_POS == 0 { in_warp } else { combine(before, in_warp) }
}

/// What the block's values combine to before the caller's, and in all.
#[device]
pub fn prefix_and_total<T: Element>(value: T, identity: T, combine: impl Fn(T, T) -> T) -> (T, T) {
    let (in_warp, of_warp) = warp::prefix_and_total(value, WARP_SIZE, identity, &combine);
    let (before, total) = across_warps(of_warp, identity, &combine);
    (combine(before, in_warp), total)
}

/// Where element `index` of a tile lies in shared memory. The gaps put neighbouring threads' elements in different banks.
#[device]
pub(crate) fn spread(index: usize) -> usize {
    index + index / WARP_SIZE
}

/// Gives each thread `count` neighbouring elements of a tile. `read` gets each index in the tile once, and neighbouring
/// threads get neighbouring ones, as memory likes it.
#[device]
pub fn load<T: Element>(count: usize, mut read: impl FnMut(usize) -> T) -> Sequence<T> {
    let tile = shared_slice::<T>(spread(BLOCK_DIM * count));
    #[unroll]
    for (i, value) in Sequence::from_fn(count, |i| read(i * BLOCK_DIM + THREAD_POS)).into_iter().enumerate() {
        tile[spread(i * BLOCK_DIM + THREAD_POS)] = value;
    }
    sync_block();
    Sequence::from_fn(count, |i| tile[spread(THREAD_POS * count + i)])
}

/// The reverse of [`load`]: `write` gets each index in the tile with its element.
#[device]
pub fn store<T: Element>(own: &[T], mut write: impl FnMut(usize, T)) {
    let tile = shared_slice::<T>(spread(BLOCK_DIM * own.len()));
    #[unroll]
    for (i, value) in own.iter().enumerate() {
        tile[spread(THREAD_POS * own.len() + i)] = *value;
    }
    sync_block();
    #[unroll]
    for i in 0..own.len() {
        write(i * BLOCK_DIM + THREAD_POS, tile[spread(i * BLOCK_DIM + THREAD_POS)]);
    }
}
