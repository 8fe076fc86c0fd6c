//! What the host program holds: devices, tensors and launches.

mod arguments;
mod buffer;
mod call_site;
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
mod lending;
mod log;
mod mend;
#[cfg(feature = "ndarray")]
mod ndarray_interop;
mod pinned;
mod pool;
mod queue;
mod recording;
mod scratch;
#[cfg(test)]
mod snapshots;
mod spoiled;
mod streams;
mod strides;
mod tensor;
mod transfer;
mod watchdog;

pub use arguments::{Input, Output, bind_input, bind_output};
pub use buffer::{Buffer, Storage, StorageMut};
pub use call_site::CallSite;
pub use cell::TensorCell;
pub use cudarc_interop::{Borrowed, BorrowedMut, CudarcBuffer};
pub use device::Device;
pub use diagnosis::Diagnosis;
pub use graph::Graph;
pub use kernels::KernelReport;
pub use launch::KernelCall;
pub use lending::Lent;
pub use pinned::Pinned;
pub use pool::MemoryUse;
pub use scratch::Scratch;
pub use strides::{Dims, Strides};
pub use tensor::{DeviceTensor, TensorBase, TensorView, TensorViewMut};
