//! The types and functions that kernels use.
//!
//! Most are written in the kernel language itself. A function marked `#[intrinsic(...)]` is one that
//! lowering knows; its body is what the host runs.

mod atomic;
mod block;
mod checks;
mod device_fn;
mod element;
mod fast_divmod;
mod float;
mod float8;
mod int;
mod packed;
mod scalar;
mod sequence;
mod span;
#[allow(missing_docs, reason = "std documents these")]
pub mod std_items;
mod stride_map;
mod tensor;
mod vector;
pub mod warp;
pub mod words;

pub use atomic::{Atomic, AtomicValue, fence, scope};
pub use block::{dynamic_shared, shared, shared_slice, sync_block};
pub use checks::{check_index, unchecked};
pub use device_fn::{Callable, DeviceFn};
pub use element::Element;
pub use fast_divmod::{Divisor, FastDivmod};
pub use float::Float;
pub use float8::Convert;
pub use int::Int;
pub use packed::{bf16x2, f16x2};
pub use scalar::{Numeric, Scalar};
pub use sequence::Sequence;
pub use span::Span;
pub use stride_map::StrideMap;
pub(crate) use stride_map::merge_axes;
pub use tensor::{LinearView, Tensor};
pub use vector::Vectors;

/// Ends the calling thread, from any depth of device functions.
#[macro_export]
macro_rules! terminate {
    () => {
        $crate::__private::device_only("`terminate!()`")
    };
}
