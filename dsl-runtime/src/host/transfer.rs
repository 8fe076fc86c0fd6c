//! Making tensors, and moving their elements between the host and the device.

use super::context::State;
use super::pool::Block;
use super::{Buffer, Device, DeviceTensor, Storage, StorageMut, Strides, TensorBase, recording};
use crate::backend::{Grid, Stream};
use crate::error::{Error, Result};
use crate::ir::ScalarType;
use crate::kernel;
use crate::lang::{Element, LinearView};

#[kernel(no_premises)]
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
    /// A tensor for a kernel to fill. Reading it back before anything has written to it is an error, and the simulator
    /// reports a kernel that reads an unwritten element.
    pub fn uninit<T: Element>(&self, shape: impl AsRef<[usize]>) -> Result<DeviceTensor<T>> {
        let layout = Strides::contiguous(shape.as_ref())?;
        Ok(TensorBase { storage: Buffer::new(self, layout.len())?, layout })
    }

    /// A tensor whose bits are all zero.
    pub fn zeros<T: Element>(&self, shape: impl AsRef<[usize]>) -> Result<DeviceTensor<T>> {
        let tensor = self.uninit(shape)?;
        let (device, block, bytes) = (tensor.device(), &tensor.storage.block, tensor.len() * size_of::<T>());
        if recording::is_recording(device) {
            recording::record_zeroing(block, bytes);
        } else {
            device.zero(block, bytes)?;
        }
        Ok(tensor)
    }

    pub(super) fn zero(&self, block: &Block, bytes: usize) -> Result<()> {
        self.acquire(block, true)?;
        block.set_written(true);
        self.context().backend.zero(block.address, bytes, self.stream())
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
    /// The elements in row-major order. It waits for the work that writes them, and returns a fault that has
    /// spoiled this tensor, or one of this thread's launches that no call has returned yet.
    pub fn to_vec(&self) -> Result<Vec<S::Element>> {
        // SAFETY: `download` writes valid elements to all of its target.
        unsafe { self.collect(|target| self.download(target)) }
    }

    /// As [`to_vec`](Self::to_vec), into `target`. That is fastest with [`Pinned`](crate::Pinned) memory.
    pub fn copy_to_slice(&self, target: &mut [S::Element]) -> Result<()> {
        check_len(target.len(), &self.layout)?;
        // SAFETY: the lengths are equal.
        unsafe { self.download(target.as_mut_ptr()) }
    }

    pub(super) fn check_written(&self) -> Result<()> {
        match self.is_empty() || self.storage.buffer().block.is_written() {
            true => Ok(()),
            false => Err(Error::Launch(
                "nothing has written to this tensor since `uninit` made it; if other code has, through its address, \
                 call `clear_fault` first"
                    .into(),
            )),
        }
    }

    /// The elements of a contiguous tensor that only its own stream has used, whatever has faulted.
    pub(super) fn to_vec_unchecked(&self) -> Result<Vec<S::Element>> {
        // SAFETY: `read` writes valid elements to all of its target.
        unsafe { self.collect(|target| self.read(target, self.device().stream())) }
    }

    /// # Safety
    /// If `fill` succeeds, it has written `len` valid elements.
    unsafe fn collect(&self, fill: impl FnOnce(*mut S::Element) -> Result<()>) -> Result<Vec<S::Element>> {
        let mut elements = Vec::new();
        let too_many = |_| Error::Shape(format!("the host has no room for the shape {:?}", self.shape()));
        elements.try_reserve_exact(self.len()).map_err(too_many)?;
        fill(elements.as_mut_ptr())?;
        // SAFETY: the caller vouches for the elements.
        unsafe { elements.set_len(self.len()) };
        Ok(elements)
    }

    /// # Safety
    /// `target` has room for `len` elements.
    unsafe fn download(&self, target: *mut S::Element) -> Result<()> {
        let device = self.device().active();
        recording::refuse_if_recording(&device, "reading")?;
        self.check_written()?;
        if self.is_contiguous() {
            // SAFETY: the caller vouches for `target`.
            return device
                .wait(Some(&self.storage.buffer().block), |stream| unsafe { self.read(target, stream) });
        }
        let mut copy = device.uninit(self.shape())?;
        copy_view::launch(&device, Grid::covering(self.len()), self, &mut copy)?;
        // SAFETY: the copy has the same length.
        unsafe { copy.download(target) }
    }

    /// # Safety
    /// The tensor is contiguous, and `target` has room for `len` elements.
    unsafe fn read(&self, target: *mut S::Element, stream: &Stream) -> Result<()> {
        let (size, layout, bytes) =
            (size_of::<S::Element>(), <S::Element as crate::Stored>::LAYOUT, target.cast::<u8>());
        // SAFETY: both sides hold `len` elements. Any bits are a valid element once its `bool`s are 0 or 1.
        unsafe {
            self.device().context().backend.read(self.address(), bytes, self.len() * size, stream)?;
            for index in 0..if layout.types().any(|ty| ty == ScalarType::Bool) { self.len() } else { 0 } {
                layout.for_each_scalar(index * size, &mut |at, ty| {
                    if ty == ScalarType::Bool {
                        bytes.add(at).write(u8::from(bytes.add(at).read() != 0));
                    }
                });
            }
        }
        Ok(())
    }
}

impl<S: StorageMut> TensorBase<S> {
    /// Overwrites the elements, in row-major order. That is fastest from [`Pinned`](crate::Pinned) memory.
    pub fn copy_from_slice(&mut self, elements: &[S::Element]) -> Result<()> {
        check_len(elements.len(), &self.layout)?;
        let device = self.device().active().into_owned();
        recording::refuse_if_recording(&device, "copying from the host")?;
        if self.is_contiguous() {
            device.acquire(&self.storage.buffer().block, true)?;
            // SAFETY: both sides hold `len` elements.
            unsafe {
                device.context().backend.write(
                    self.address(),
                    elements.as_ptr().cast(),
                    size_of_val(elements),
                    device.stream(),
                )?
            };
            return self.note_written(&device);
        }
        copy_view::launch(&device, Grid::covering(self.len()), &device.upload(elements, self.shape())?, self)
    }

    /// Tells the ledger that the host has written the elements of a contiguous view, on the stream of `device`.
    fn note_written(&self, device: &Device) -> Result<()> {
        let Buffer { block, len: capacity, .. } = self.storage.buffer();
        let backend = &*device.context().backend;
        let State { ledger, streams, .. } = &mut *device.context().lock();
        block.set_written(true);
        if self.len() == *capacity {
            ledger.clear(block.id());
        } else {
            ledger.catch_up(backend, streams)?;
            ledger.spoiled.rewrite(block.id(), *capacity, self.layout.span());
        }
        block.order_lender_after(backend, device.stream())
    }

    /// Lets the tensor be read although it is spoiled or unwritten. It holds whatever was written until then.
    pub fn clear_fault(&mut self) {
        self.storage.buffer().clear_fault();
    }
}
