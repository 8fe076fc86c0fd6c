#![doc = include_str!("../README.md")]

#[cfg(feature = "dynamic")]
pub use warpwright_dynamic as dynamic;
pub use warpwright_prims::{self as prims, op};
pub use warpwright_runtime::*;

/// The names that most programs need.
pub mod prelude {
    pub use crate::prims::Elementwise;
    pub use crate::{op, prims};
    pub use warpwright_runtime::prelude::*;
}

/// Has the manual's examples compiled and run.
#[cfg(doctest)]
#[doc = include_str!("../docs/tutorial.md")]
#[doc = include_str!("../docs/language.md")]
#[doc = include_str!("../docs/primitives.md")]
#[doc = include_str!("../docs/runtime.md")]
#[cfg_attr(feature = "dynamic", doc = include_str!("../docs/dynamic.md"))]
struct Manual;
