//! Making tensors, and moving their elements between the host and the device.

use super::{Buffer, Device, DeviceTensor, Storage, StorageMut, Strides, TensorBase};
use crate::backend::Grid;
use crate::error::{Error, Result};
use crate::ir::ScalarType;
use crate::kernel;
use crate::lang::{Element, LinearView};

#[kernel]
fn copy_view<T: Element>(from: &LinearView<T>, to: &mut LinearView<T>) {
    if to.is_in_bounds(ABSOLUTE_POS) {
        to[ABSOLUTE_POS] = from[ABSOLUTE_POS];
    }
}

fn check_len(len: usize, layout: &Strides) -> Result<()> {
    match layout.len() {
        expected if expected == len => Ok(()),
        expected => Err(Error::Shape(format!(
            "the shape {:?} has {expected} elements, and {len} were given",
            layout.shape()
        ))),
    }
}

impl Device {
    /// A tensor with unspecified contents, for a kernel to fill. The simulator reports a kernel that reads them.
    pub fn uninit<T: Element>(&self, shape: impl AsRef<[usize]>) -> Result<DeviceTensor<T>> {
        let layout = Strides::contiguous(shape.as_ref())?;
        Ok(TensorBase { storage: Buffer::new(self, layout.len())?, layout })
    }

    /// A tensor whose bits are all zero.
    pub fn zeros<T: Element>(&self, shape: impl AsRef<[usize]>) -> Result<DeviceTensor<T>> {
        let tensor = self.uninit(shape)?;
        self.context.backend.zero(tensor.address(), tensor.len() * size_of::<T>())?;
        Ok(tensor)
    }

    /// A tensor of `elements`, in row-major order.
    pub fn upload<T: Element>(&self, elements: &[T], shape: impl AsRef<[usize]>) -> Result<DeviceTensor<T>> {
        check_len(elements.len(), &Strides::contiguous(shape.as_ref())?)?;
        let mut tensor = self.uninit(shape)?;
        tensor.copy_from_slice(elements)?;
        Ok(tensor)
    }
}

impl<S: Storage> TensorBase<S> {
    /// The elements in row-major order. It waits for the device, and returns a fault that has spoiled this
    /// tensor, or one of this thread's launches that no call has returned yet.
    pub fn to_vec(&self) -> Result<Vec<S::Element>> {
        let device = self.device();
        let elements = if self.is_contiguous() {
            self.download()?
        } else {
            let mut copy = device.uninit(self.shape())?;
            copy_view::launch(device, Grid::covering(self.len()), self, &mut copy)?;
            copy.download()?
        };
        device.ledger().report(&*device.context.backend, Some(self.storage.buffer().address))?;
        Ok(elements)
    }

    /// The elements of a contiguous tensor, whatever has faulted.
    pub(super) fn download(&self) -> Result<Vec<S::Element>> {
        let (size, layout) = (size_of::<S::Element>(), <S::Element as crate::Stored>::LAYOUT);
        let mut elements = Vec::<S::Element>::with_capacity(self.len());
        let bytes = elements.as_mut_ptr().cast::<u8>();
        // SAFETY: both sides hold `len` elements. Any bits are a valid element once its `bool`s are 0 or 1.
        unsafe {
            self.device().context.backend.read(self.address(), bytes, self.len() * size)?;
            for index in 0..if layout.types().any(|ty| ty == ScalarType::Bool) { self.len() } else { 0 } {
                layout.for_each_scalar(index * size, &mut |at, ty| {
                    if ty == ScalarType::Bool {
                        bytes.add(at).write(u8::from(bytes.add(at).read() != 0));
                    }
                });
            }
            elements.set_len(self.len());
        }
        Ok(elements)
    }
}

impl<S: StorageMut> TensorBase<S> {
    /// Overwrites the elements, in row-major order.
    pub fn copy_from_slice(&mut self, elements: &[S::Element]) -> Result<()> {
        check_len(elements.len(), &self.layout)?;
        let device = self.device().clone();
        if !self.is_contiguous() {
            return copy_view::launch(
                &device,
                Grid::covering(self.len()),
                &device.upload(elements, self.shape())?,
                self,
            );
        }
        // SAFETY: both sides hold `len` elements.
        unsafe {
            device.context.backend.write(self.address(), elements.as_ptr().cast(), size_of_val(elements))?
        };
        if self.len() == self.storage.buffer().len {
            self.clear_fault();
        }
        Ok(())
    }

    /// Lets the tensor be read again after a fault has spoiled it. It holds whatever was written until then.
    pub fn clear_fault(&mut self) {
        self.storage.buffer().clear_fault();
    }
}
