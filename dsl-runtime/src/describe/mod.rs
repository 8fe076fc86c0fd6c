//! How a Rust function and its arguments are described to lowering. The macros' output calls into this.
//!
//! A function is a static [`tree`] with numbered slots for what only rustc knows. Beside each function
//! stands a *twin*, whose never-run copy of the body makes rustc infer the slots; see [`twin`].
//! [`choice`] makes sure that a call's twin is that of the function which rustc chose.
//! Arguments and constants are described by a [`Binder`].

mod binder;
mod callee;
pub mod choice;
pub mod mirror;
mod shape;
pub mod tree;
pub mod twin;

pub use binder::{Binder, DeviceValue};
pub(crate) use binder::{BufferArgument, Describer, Token};
pub(crate) use callee::Body;
pub use callee::{Callee, End, Indirection, Intrinsic, IterKind, Resolved};
pub use shape::{DeviceType, Layout, Stored, Variant};
pub(crate) use shape::{RANGE, RANGE_INCLUSIVE};
