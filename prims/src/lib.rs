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
pub mod source;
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
pub use scan::{Scan, adjacent_difference, scan, scan_seeded, scan_with};
pub use scatter::*;
pub use segments::{Heads, Keys, Offsets, Segments, reduce_segments, scan_segments};
pub use select::{
    Selection, find_first, nonzero, partition, run_lengths, select, select_if, unique, unique_consecutive,
    unravel,
};
pub use sort::*;
pub use source::{Source, Target, Zip, lazy, positions, scalar};
