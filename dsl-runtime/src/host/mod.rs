//! What the host program holds: devices, tensors and launches.

mod arguments;
mod buffer;
mod cell;
mod context;
mod cudarc_interop;
mod device;
mod diagnosis;
mod display;
mod graph;
mod kernels;
mod launch;
mod ledger;
#[cfg(feature = "ndarray")]
mod ndarray_interop;
mod pinned;
mod pool;
mod scratch;
mod streams;
mod strides;
mod tensor;
mod transfer;

pub use arguments::{Input, Output, bind_input, bind_output};
pub use buffer::{Buffer, Storage, StorageMut};
pub use cell::TensorCell;
pub use cudarc_interop::{Borrowed, BorrowedMut, Lent};
pub use device::Device;
pub use diagnosis::Diagnosis;
pub use graph::Graph;
pub use kernels::KernelReport;
pub use launch::KernelCall;
pub use pinned::Pinned;
pub use pool::MemoryUse;
pub use scratch::Scratch;
pub use strides::{Dims, Strides};
pub use tensor::{DeviceTensor, TensorBase, TensorView, TensorViewMut};
