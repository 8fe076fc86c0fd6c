//! What the threads of a block share: memory and a barrier.

use crate::describe::twin::device_only;
use crate::describe::{Intrinsic, Stored};
use crate::device;

/// The block's own `T` in shared memory, as in `shared::<[[f32; 33]; 32]>()`.
///
/// Every thread of the block gets the same memory, and each call in the source its own. It starts with
/// unspecified contents. Order accesses from different threads with [`sync_block`], or use atomics.
#[device]
#[intrinsic(Intrinsic::Shared(T::LAYOUT))]
pub fn shared<T: Stored>() -> &'static mut T {
    device_only("shared memory")
}

/// As [`shared`], with a length that is known when the kernel is compiled, such as `BLOCK_DIM` or a
/// `#[comptime]` parameter.
#[device]
#[intrinsic(Intrinsic::SharedSlice(T::LAYOUT))]
pub fn shared_slice<T: Stored>(_len: usize) -> &'static mut [T] {
    device_only("shared memory")
}

/// The shared memory that the launch asked for with [`Grid::with_shared`](crate::Grid::with_shared).
/// Every call gives the same memory.
#[device]
#[intrinsic(Intrinsic::DynamicShared(T::LAYOUT))]
pub fn dynamic_shared<T: Stored>() -> &'static mut [T] {
    device_only("shared memory")
}

/// Waits until every thread of the block is here. What they wrote before, all of them can read after.
#[device]
#[intrinsic(Intrinsic::Barrier)]
pub fn sync_block() {
    device_only("`sync_block`")
}
