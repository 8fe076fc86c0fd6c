//! Tensors whose element type is a run-time value, for programs that learn types and operators from a file.
//!
//! Turn on the feature `dynamic` of `warpwright`, and use them as `warpwright::dynamic`. An [`AnyTensor`] has the
//! primitives as methods, which take operators as values and promote as NumPy does. [`onnx`] runs an operator by name,
//! and [`dispatch!`] reaches any typed call or kernel.

// The macros' output names `::warpwright`.
extern crate warpwright_runtime as warpwright;

mod attributes;
mod dtype;
mod elementwise;
mod indexing;
mod normalize;
mod onnx;
mod order;
mod raw;
mod reduce;
mod tensor;

pub use attributes::Attributes;
pub use dtype::{DType, Typed};
pub use elementwise::{BinaryOp, UnaryOp};
pub use indexing::Destinations;
pub use onnx::onnx;
pub use reduce::Reduction;
pub use tensor::AnyTensor;

/// What `dispatch!` names.
#[doc(hidden)]
pub mod __private {
    pub use warpwright::{F8E4M3, F8E5M2, bf16, f16};
}
