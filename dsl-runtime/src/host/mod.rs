//! What the host program holds: devices, tensors and launches.

mod arguments;
mod buffer;
mod device;
mod kernels;
mod launch;
mod ledger;
mod scratch;
mod strides;
mod tensor;
mod transfer;

pub use arguments::{Input, Output, bind_input, bind_output};
pub use buffer::{Buffer, Storage, StorageMut};
pub use device::Device;
pub use launch::KernelCall;
pub use scratch::Scratch;
pub use strides::{Dims, Strides};
pub use tensor::{DeviceTensor, TensorBase, TensorView, TensorViewMut};
