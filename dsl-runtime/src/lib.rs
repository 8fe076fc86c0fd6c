//! The kernel language, compiler and devices of Warpwright. Use them through the `warpwright` crate.
//!
//! Each module depends only on those above it in this list:
//!
//! | Module | Holds |
//! |---|---|
//! | `ir` | The typed intermediate form |
//! | `optimize` | The passes over it |
//! | `describe` | What the macros emit: a function's tree, its slots, and its arguments' signature |
//! | `lang` | The types and functions that kernels use |
//! | `lower` | Tree and signature to IR |
//! | `cuda_c` | IR to CUDA C |
//! | `backend` | What runs the IR: the CUDA device and the simulator |
//! | `host` | Devices, tensors and launches |

// The macros' output names `::warpwright`.
extern crate self as warpwright;

mod backend;
mod cuda_c;
#[allow(missing_docs, reason = "public only for the macros' output")]
mod describe;
mod error;
mod host;
#[allow(missing_docs, reason = "public only for the macros' output")]
mod ir;
mod lang;
mod lower;
mod optimize;

pub use backend::cuda::Version;
pub use backend::{Grid, Properties, Resources};
pub use cudarc;
pub use describe::{Binder, DeviceType, DeviceValue, Stored};
pub use error::{Access, Cause, Error, Fault, Location, Result, ThreadId};
pub use float8::{F8E4M3, F8E5M2};
pub use half::{bf16, f16};
#[doc(hidden)]
pub use host::Scratch;
pub use host::{
    Borrowed, BorrowedMut, Buffer, CallSite, CudarcBuffer, Device, DeviceTensor, Diagnosis, Dims, Graph,
    Input, KernelReport, Lent, MemoryUse, Output, Pinned, Storage, StorageMut, Strides, TensorBase,
    TensorCell, TensorView, TensorViewMut,
};
pub use ir::{ScalarType, WARP_SIZE};
pub use lang::{
    Atomic, AtomicValue, Callable, Convert, DeviceFn, Divisor, Element, FastDivmod, Float, Int, LinearView,
    Numeric, Scalar, Sequence, Span, StrideMap, Tensor, Vectors, bf16x2, check_index, dynamic_shared, f16x2,
    fence, scope, shared, shared_slice, sync_block, unchecked, warp, words,
};
pub use warpwright_macros::{device, device_fn, kernel};

/// The names that most kernels and their launches need.
pub mod prelude {
    pub use crate::{
        Atomic, Convert, Device, DeviceTensor, DeviceValue, Element, FastDivmod, Float, Grid, Int,
        LinearView, Numeric, Scalar, Sequence, Tensor, TensorView, TensorViewMut, Vectors, WARP_SIZE, bf16,
        bf16x2, device, device_fn, dynamic_shared, f16, f16x2, fence, kernel, scope, shared, shared_slice,
        sync_block, terminate, warp,
    };
}

/// What the macros' output uses. It may change in any release.
#[doc(hidden)]
pub mod __private {
    pub use crate::describe::twin::*;
    pub use crate::describe::{
        Binder, Callee, DeviceType, DeviceValue, Indirection, Layout, Stored, Variant, choice, mirror, tree,
    };
    pub use crate::host::{KernelCall, bind_input, bind_output};
    pub use crate::ir::{FloatMode, Message, Op, Ptx, PtxEffects, ScalarType, Unroll};
    pub use crate::lang::std_items::{
        Folds, Iterable, OrdMethods, binary_operator, discriminant, functions as std_functions, iterable,
        known_macros, known_traits, methods, step_by_method, unary_operator, unwrap_or_return,
    };
    pub use crate::lower::KernelOptions;
    pub use crate::{Callable, Device, DeviceFn, Element, Grid, Input, Output, Result};
}
