//! Parallel primitives, written in Warpwright's kernel language. Use them through the `warpwright` crate.
//!
//! Each engine reads a [`Source`], which is any view or a [`lazy`] map over views, and returns a new
//! contiguous tensor. [`reduce`] and [`scan`] take an operator from [`op`], or one of your own.
//! They are built on the collectives in [`warp`] and [`block`], which your kernels can call too.

// The macros' output names `::warpwright`.
extern crate warpwright_runtime as warpwright;

pub mod block;
mod gather;
mod map;
pub mod op;
mod reduce;
mod scan;
pub mod source;
mod tile;
mod tuning;
pub mod warp;

pub use gather::gather;
pub use map::{contiguous, map};
pub use reduce::{Axes, Keep, reduce};
pub use scan::scan;
pub use source::{Source, lazy};
