//! Parallel primitives, written in Warpwright's kernel language. Use them through the `warpwright` crate.
//!
//! Each engine reads a [`Source`], which is any view or a lazy map over views, and returns a new contiguous tensor.
//! [`reduce`] and [`scan`] take an operator from [`op`], or one of your own. They are built on the collectives in
//! [`warp`] and [`block`], which your kernels can call too.

// The macros' output names `::warpwright`.
extern crate warpwright_runtime as warpwright;

pub mod block;
pub mod elementwise;
mod gather;
mod histogram;
mod lines;
mod map;
mod normalize;
pub mod op;
mod reduce;
mod scan;
mod scatter;
mod segments;
mod select;
mod sort;
mod source;
mod tuning;
pub mod warp;

pub use elementwise::{Elementwise, Number};
pub use gather::{embedding_bag, gather, gather_nd, index_select, indexed};
pub use histogram::{bincount, histogram, histogram_edges};
pub use map::assemble::{
    Padding, concat, concat_into, pad, pad_into, repeat, repeat_into, stack, stack_into,
};
pub use map::create::{arange, band, eye, fill, full, generate, geomspace, linspace, tril_mask, triu_mask};
pub use map::{Fields, contiguous, copy, map, unzip, update};
pub use normalize::{layer_norm, log_softmax, normalize, rms_norm, softmax};
pub use reduce::{Axes, Keep, Window, reduce, reduce_into, reduce_windows};
pub use scan::{Scan, adjacent_difference, scan, scan_into, scan_seeded, scan_with};
pub use scatter::{
    coordinates, index_add, index_add_unordered, index_copy, index_copy_in_place, index_put,
    index_put_in_place, index_reduce, index_reduce_in_place, scatter, scatter_add, scatter_add_unordered,
    scatter_in_place, scatter_nd, scatter_nd_in_place, scatter_nd_reduce, scatter_nd_reduce_in_place,
    scatter_reduce, scatter_reduce_in_place,
};
pub use segments::{Heads, Keys, Offsets, Segments, reduce_segments, scan_segments};
pub use select::{
    Selection, find_first, nonzero, partition, run_lengths, select, select_if, unique, unique_consecutive,
    unravel,
};
pub use sort::{
    Comparator, Key, Pair, Sort, argsort, bottom_k, lower_bound, merge, merge_pairs, merge_pairs_by, sort,
    sort_by, sort_pairs, sort_pairs_by, sort_segments, sort_with_indices, top_k, upper_bound,
};
pub use source::{
    Applied, Apply, Current, Function, Lazy, Operands, Positions, Source, Splat, Target, Zip, lazy,
    positions, scalar,
};

mod sealed {
    /// Other crates cannot name this, and so cannot implement the traits that need it. The engines trust their answers.
    pub trait Sealed {}
}

/// What `warpwright-dynamic` needs beyond the public items. It may change in any release.
#[doc(hidden)]
pub mod __private {
    pub use crate::normalize::{layer_norm_into, rms_norm_into};
    pub use crate::source::{At, Layout, Patch, Read, Traversal, ViewReader, ViewWriter, Write};
}
