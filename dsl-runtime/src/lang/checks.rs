//! Adding a check, and leaving checks out.

use super::Int;
use crate::describe::Intrinsic;
use crate::device;

/// Faults as an out-of-bounds `index` for `length` does, unless `in_bounds`. An unchecked launch skips it.
#[device]
#[intrinsic(Intrinsic::CheckIndex)]
#[track_caller]
pub fn check_index<I: Int>(in_bounds: bool, index: I, length: usize) {
    assert!(in_bounds, "index {index} is out of bounds for length {length}");
}

/// Runs `work` as `launch_unchecked` runs a whole kernel: without checks of indices, alignment and divisors.
///
/// # Safety
/// None of those checks would have failed.
#[device]
#[intrinsic(Intrinsic::Unchecked)]
pub unsafe fn unchecked<R>(work: impl FnOnce() -> R) -> R {
    work()
}
