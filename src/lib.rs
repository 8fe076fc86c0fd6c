#![doc = include_str!("../README.md")]

pub use warpwright_prims::{self as prims, op};
pub use warpwright_runtime::*;

/// The names that most programs need.
pub mod prelude {
    pub use crate::{op, prims};
    pub use warpwright_runtime::prelude::*;
}
