//! The numbers that plans are made from. They were chosen on an H100, and never change a result's meaning.

/// Bytes in the widest load or store.
pub const VECTOR_BYTES: usize = 16;

/// Threads in a block, where no engine says otherwise.
pub const BLOCK: usize = 256;
pub const LARGEST_BLOCK: usize = 1024;

/// The bytes and the most elements that a reducing thread has in flight.
pub const REDUCE_BYTES: usize = 64;
pub const REDUCE_ELEMENTS: usize = 64;

/// The most tiles that a reducing thread adds in sequence. It bounds a sum's rounding error, too.
pub const REDUCE_TILES: usize = 16;

/// So many tiles take less time than passing states between blocks.
pub const REDUCE_FEWEST_TILES: usize = 4;

/// The results of shorter lines are too large a share of the traffic to be written across the grain.
pub const REDUCE_SCATTERED_LEN: usize = 64;

/// The bytes across that a block takes of columns when it reduces them, and when it writes them too.
pub const REDUCE_STRIP_BYTES: usize = 512;
pub const STRIP_BYTES: usize = 128;

/// The most bytes of states that a block has for its columns.
pub const STRIP_STATE_BYTES: usize = 2048;

/// The most loads that a thread has in flight down columns, and the fewest if it scans them.
pub const COLUMN_MOST_RUNS: usize = 16;
pub const COLUMN_FEWEST_SCANNED: usize = 8;

/// The fewest lanes that share a row which has so many runs.
pub const ROW_FEWEST_LANES: usize = 8;

/// The longest row that is packed, in elements and in bytes read and written; and the bytes that a thread should hold.
pub const PACKED_LONGEST: usize = 64;
pub const PACKED_BYTES: usize = 320;
pub const PACKED_THREAD_BYTES: usize = 48;

/// Bytes of state that a scanning thread holds.
pub const SCAN_STATE_BYTES: usize = 128;

/// The fewest children of a node in a scan's tree.
pub const SCAN_FEWEST_CHILDREN: usize = 8;

/// The bytes and the most tiles of long lines that a normalising block keeps in shared memory.
pub const NORMALIZE_STASH_BYTES: usize = 64 << 10;
pub const STASH_MOST_TILES: usize = 8;

/// Bytes that a normalising thread holds.
pub const NORMALIZE_BYTES: usize = 128;

/// How often a normalising block looks for another's state before it computes that itself.
pub const NORMALIZE_PATIENCE: u32 = 64;

/// Loads that a gathering thread has in flight.
pub const GATHER_RUNS: usize = 4;

/// The bytes across that a gathering block takes of columns, if they fit.
pub const GATHER_STRIP_BYTES: usize = 64;

/// A line is staged in shared memory if indices reach at least one in so many of its elements.
pub const STAGED_DENSITY: usize = 4;

/// Each line of a scatter's updates is searched for duplicates directly if it is this short, or if that takes so few steps.
pub const SCATTER_SHORT_LINE: usize = 16;
pub const SCATTER_FEW_STEPS: usize = 1 << 24;
pub const SCATTER_LONGEST_SEARCH: usize = 1024;

/// The most updates of one destination that a searching scatter adds in sequence.
pub const SCATTER_CHAIN: usize = 16;

/// The elements of a slice that one thread computes when an in-place scatter rehearses its lazy updates.
pub const REHEARSED_ELEMENTS: usize = 64;

/// The bytes of states in a brick of a scatter whose lines are short, and the bytes across that it takes if they fit.
pub const BRICK_BYTES: usize = 16 << 10;
pub const BRICK_STRIP_BYTES: usize = 64;

/// The updates that a thread holds at once, the most words for their claims, and the most rounds of those.
pub const BRICK_RUNS: usize = 4;
pub const BRICK_CLAIMS: usize = 8192;
pub const BRICK_ROUNDS: u32 = 6;

/// The most partial sums that a brick adds to one `f32` or `f64` in sequence without keeping the rounding errors. Keeping
/// them slows a block whose updates often meet by about half.
pub const BRICK_PLAIN_CHAIN: usize = 128;

/// The most runs of 32 updates that may meet in one element of a brick. So many roundings in `f32` stay below one of `f16`.
pub const BRICK_CHAIN: usize = 4096;

/// The updates that a multiprocessor takes into bricks in the time of a launch, of a small scatter by sorting, and of each
/// update in its share of a large one.
pub const BRICK_LAUNCH_STEPS: usize = 12 << 10;
pub const BRICK_SORT_STEPS: usize = 96 << 10;
pub const BRICK_SORTED_UPDATE_STEPS: usize = 16;

/// Loads that a thread has in flight within a segment, and its elements in a chunk of a long one.
pub const SEGMENT_RUNS: usize = 4;
pub const SEGMENT_CHUNK: usize = 64;

/// The most keys that a thread of a merge sort holds, and the bytes of them in a block.
pub const MERGE_KEYS: usize = 17;
pub const MERGE_BYTES: usize = 56 << 10;

/// The threads in a block of the radix sort, and the bytes and the most keys that each holds.
pub const RADIX_BLOCK: usize = 384;
pub const RADIX_BYTES: usize = 96;
pub const RADIX_KEYS: usize = 24;

/// The bytes of the largest value that a radix sort moves with its key.
pub const RADIX_LARGEST_VALUE: usize = 64;

/// The tiles that a radix sort looks back at together.
pub const RADIX_LOOKS: usize = 4;

/// The largest `k` that is found by repeated maxima.
pub const TOP_K_PICKED: usize = 8;

/// The longest chunk of a top-k, and the elements for each multiprocessor below which one sort beats several smaller ones.
pub const TOP_K_CHUNK: usize = 128;
pub const TOP_K_SORTED: usize = 2048;

/// Shared memory for a histogram's counters, and the loads that a thread has in flight.
pub const HISTOGRAM_BYTES: usize = 32 << 10;
pub const HISTOGRAM_RUNS: usize = 4;

/// Bytes that memory moves at least.
pub const SECTOR: usize = 32;

/// A stretch of so many runs is worth wide accesses, although the runs at its ends take a slower path.
pub const BROKEN_RUNS: usize = 16;

/// The bytes of all staged views in a patch before the gaps, the side of a square one, and the most runs of it that a thread holds.
pub const PATCH_BYTES: usize = 32 << 10;
pub const PATCH_SIDE: usize = 64;
pub const PATCH_MOST_RUNS: usize = 32;

/// A side up to this long is a constant of the kernel.
pub const PATCH_SHORT_SIDE: usize = 8;

/// With fewer elements, a transposed view stays in the cache, and planning patches costs more than they save.
pub const PATCH_FEWEST: usize = 1 << 14;
