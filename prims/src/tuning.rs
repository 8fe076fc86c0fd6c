//! The numbers that plans are made from. They were chosen on an H100, and never change a result's meaning.

/// Bytes in the widest load or store.
pub const VECTOR_BYTES: usize = 16;

/// Threads in a block, where no engine says otherwise.
pub const BLOCK: usize = 256;

/// Full-width loads that a reducing thread has in flight, and the most narrow ones.
pub const REDUCE_RUNS: usize = 4;
pub const REDUCE_MOST_RUNS: usize = 16;

/// The most tiles that a reducing thread adds in sequence. It bounds a sum's rounding error, too.
pub const REDUCE_PASSES: usize = 16;

/// The fewest: so many take less time than another launch.
pub const REDUCE_FEWEST_PASSES: usize = 4;

/// Reducing down columns needs this many of them to fill a warp's loads.
pub const REDUCE_FEWEST_COLUMNS: usize = 8;

/// Bytes of state that a scanning thread holds, and the most runs.
pub const SCAN_STATE_BYTES: usize = 128;
pub const SCAN_RUNS: usize = 16;

/// Bytes that one prefetch brings.
pub const CACHE_LINE: usize = 128;

/// Loads that a gathering thread has in flight.
pub const GATHER_RUNS: usize = 4;

/// A row is staged in shared memory if it is at most this long, and indices reach at least one in so many elements.
pub const GATHER_STAGED_BYTES: usize = 48 << 10;
pub const GATHER_STAGED_DENSITY: usize = 4;
