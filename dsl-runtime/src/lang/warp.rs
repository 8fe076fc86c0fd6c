//! Operations among the 32 lanes of a warp. Every lane of the warp must reach the same call.
//!
//! Lanes, distances and masks are taken modulo 32.

use super::{Element, words};
use crate::describe::Intrinsic;
use crate::describe::twin::device_only;
use crate::device;
use crate::ir::WarpOp;

/// Waits for all lanes. What they wrote before, all of them can read after.
#[device]
#[intrinsic(Intrinsic::Warp(WarpOp::Sync))]
pub fn sync() {
    device_only("`warp::sync`")
}

/// The `value` of lane `lane`.
#[device]
#[intrinsic(Intrinsic::Warp(WarpOp::Shuffle))]
pub fn shuffle<T: Element>(_value: T, _lane: usize) -> T {
    device_only("`warp::shuffle`")
}

/// The `value` of the lane `distance` below, or the caller's own if there is none.
#[device]
#[intrinsic(Intrinsic::Warp(WarpOp::ShuffleUp))]
pub fn shuffle_up<T: Element>(_value: T, _distance: usize) -> T {
    device_only("`warp::shuffle_up`")
}

/// The `value` of the lane `distance` above, or the caller's own if there is none.
#[device]
#[intrinsic(Intrinsic::Warp(WarpOp::ShuffleDown))]
pub fn shuffle_down<T: Element>(_value: T, _distance: usize) -> T {
    device_only("`warp::shuffle_down`")
}

/// The `value` of lane `LANE_POS ^ mask`.
#[device]
#[intrinsic(Intrinsic::Warp(WarpOp::ShuffleXor))]
pub fn shuffle_xor<T: Element>(_value: T, _mask: usize) -> T {
    device_only("`warp::shuffle_xor`")
}

/// A bit for each lane whose `vote` is true; lane 0 is the lowest bit.
#[device]
#[intrinsic(Intrinsic::Warp(WarpOp::Ballot))]
pub fn ballot(_vote: bool) -> u32 {
    device_only("`warp::ballot`")
}

/// Whether some lane's `vote` is true.
#[device(track_caller)]
pub fn any(vote: bool) -> bool {
    ballot(vote) != 0
}

/// Whether every lane's `vote` is true.
#[device(track_caller)]
pub fn all(vote: bool) -> bool {
    ballot(!vote) == 0
}

#[device]
#[intrinsic(Intrinsic::Warp(WarpOp::MatchAny))]
fn match_word(_word: u32) -> u32 {
    device_only("`warp::match_any`")
}

/// A bit for each lane whose `value` has the same bits as the caller's.
#[device(track_caller)]
pub fn match_any<T: Element>(value: T) -> u32 {
    let mut lanes = ballot(true);
    #[unroll]
    for word in words::split(value) {
        lanes &= match_word(word);
    }
    lanes
}

/// Whether `value` has the same bits in every lane.
#[device(track_caller)]
pub fn match_all<T: Element>(value: T) -> bool {
    match_any(value) == ballot(true)
}
