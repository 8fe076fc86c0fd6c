//! Sharing streams and memory with a cudarc program, without copies and in the right order.

use super::buffer::sealed::Sealed;
use super::pool::Block;
use super::{Buffer, Device, DeviceTensor, Storage, StorageMut, Strides, TensorBase, recording};
use crate::backend::Stream;
use crate::backend::cuda::{self, GpuStream};
use crate::error::{Error, Result};
use crate::lang::Element;
use cudarc::driver::{
    CudaSlice, CudaStream, CudaView, CudaViewMut, DevicePtr, DevicePtrMut, DeviceSlice, SyncOnDrop,
};
use std::cell::Cell;
use std::sync::Arc;

/// The handle of CUDA's per-thread default stream.
const PER_THREAD_STREAM: usize = 2;

thread_local! {
    /// Whether this thread has held one of our streams as cudarc's, and so could queue work of its own on it.
    static KNOWS_A_STREAM: Cell<bool> = const { Cell::new(false) };
}

/// A `CudaSlice`, `CudaView` or `CudaViewMut`. Any other `DevicePtr` could give an address that is not its own.
pub trait CudarcBuffer<T>: DevicePtr<T> + Sealed {}

impl<T> Sealed for CudaSlice<T> {}
impl<T> Sealed for CudaView<'_, T> {}
impl<T> Sealed for CudaViewMut<'_, T> {}
impl<T> CudarcBuffer<T> for CudaSlice<T> {}
impl<T> CudarcBuffer<T> for CudaView<'_, T> {}
impl<T> CudarcBuffer<T> for CudaViewMut<'_, T> {}

/// Where a block that cudarc allocated came from.
pub(super) struct Foreign {
    /// The stream that will free it, which has to wait for our work first.
    pub stream: Stream,
    /// The slice, if it was handed over.
    pub owner: Option<Box<dyn Send + Sync>>,
}

/// The storage of a tensor that reads a cudarc buffer. Dropping it orders cudarc's later work after ours.
pub struct Borrowed<'a, T> {
    // Dropped in this order: the buffer gathers the work of all streams, and then cudarc's event is recorded.
    buffer: Buffer<T>,
    _recorded: SyncOnDrop<'a>,
}

/// The storage of a tensor that reads and writes a cudarc buffer.
pub struct BorrowedMut<'a, T>(Borrowed<'a, T>);

macro_rules! borrowed_storage {
    ($($ty:ident, |$this:ident| $buffer:expr;)*) => {$(
        impl<T> Sealed for $ty<'_, T> {}

        impl<T: Element> Storage for $ty<'_, T> {
            type Element = T;
            type Shared<'a> = &'a Buffer<T> where Self: 'a;

            fn buffer(&self) -> &Buffer<T> {
                let $this = self;
                $buffer
            }

            fn share(&self) -> &Buffer<T> {
                self.buffer()
            }
        }
    )*};
}

borrowed_storage! {
    Borrowed, |this| &this.buffer;
    BorrowedMut, |this| &this.0.buffer;
}

impl<T: Element> StorageMut for BorrowedMut<'_, T> {
    fn buffer_mut(&mut self) -> &mut Buffer<T> {
        &mut self.0.buffer
    }
}

impl<T> Drop for Borrowed<'_, T> {
    fn drop(&mut self) {
        // If the context is lost, there is nothing left to order.
        let _ = self.buffer.device.acquire(&self.buffer.block, true);
    }
}

impl Device {
    /// A handle that queues its work on a stream of yours. In a GPU's primary context, it can use the tensors
    /// of [`Device::cuda`].
    pub fn from_cudarc(stream: &Arc<CudaStream>) -> Result<Self> {
        if stream.cu_stream().addr() == PER_THREAD_STREAM {
            return Err(Error::Launch(
                "the per-thread stream is another one on each thread; use `new_stream` or `default_stream`"
                    .into(),
            ));
        }
        let shared = GpuStream::new(stream.clone());
        drop(shared.enter()?);
        KNOWS_A_STREAM.set(true);
        // A cudarc context of our own keeps our streams from turning on event tracking in the caller's.
        let theirs = stream.context();
        let ours =
            if theirs.is_primary() { cuda::primary_context(theirs.ordinal())? } else { theirs.clone() };
        Self::in_context(&ours)?.with_stream(Stream(Some(shared)))
    }

    /// This handle's stream, for work of your own. It is an error on the simulator, and while recording.
    pub fn cudarc_stream(&self) -> Result<&Arc<CudaStream>> {
        recording::refuse_if_recording(self, "work on `cudarc_stream`")?;
        KNOWS_A_STREAM.set(true);
        let stream = self.gpu_stream()?;
        if !stream.is_shared() {
            let _no_launches = self.context().lock();
            stream.share();
        }
        Ok(&stream.cudarc)
    }

    pub(super) fn gpu_stream(&self) -> Result<&GpuStream> {
        self.stream()
            .0
            .as_ref()
            .ok_or_else(|| Error::Unavailable("the simulator shares nothing with cudarc".into()))
    }

    /// A tensor of one axis that reads a `CudaSlice` or `CudaView`. [`into_reshaped`](TensorBase::into_reshaped) and
    /// [`into_strided`](TensorBase::into_strided) give it its layout.
    pub fn borrow<'a, T: Element>(
        &'a self,
        slice: &'a impl CudarcBuffer<T>,
    ) -> Result<TensorBase<Borrowed<'a, T>>> {
        let (stream, len) = (self.follow(slice)?, slice.len());
        let (address, _recorded) = slice.device_ptr(self.gpu_stream()?.enter()?.cudarc());
        self.foreign(address, len, Foreign { stream, owner: None }, |buffer| Borrowed { buffer, _recorded })
    }

    /// As [`borrow`](Self::borrow), for writing.
    pub fn borrow_mut<'a, T: Element>(
        &'a self,
        slice: &'a mut (impl CudarcBuffer<T> + DevicePtrMut<T>),
    ) -> Result<TensorBase<BorrowedMut<'a, T>>> {
        let (stream, len) = (self.follow(slice)?, slice.len());
        let (address, _recorded) = slice.device_ptr_mut(self.gpu_stream()?.enter()?.cudarc());
        self.foreign(address, len, Foreign { stream, owner: None }, |buffer| {
            BorrowedMut(Borrowed { buffer, _recorded })
        })
    }

    /// A tensor of one axis that owns `slice`.
    pub fn adopt<T: Element>(&self, mut slice: CudaSlice<T>) -> Result<DeviceTensor<T>> {
        let (stream, len) = (self.follow(&slice)?, slice.len());
        let (address, _) = slice.device_ptr_mut(self.gpu_stream()?.enter()?.cudarc());
        self.foreign(address, len, Foreign { stream, owner: Some(Box::new(slice)) }, |buffer| buffer)
    }

    /// Makes this stream wait for the slice's own, which holds even where cudarc's event tracking is off.
    fn follow<T>(&self, slice: &impl DeviceSlice<T>) -> Result<Stream> {
        let (ours, theirs) = (&self.gpu_stream()?.cudarc, slice.stream());
        if ours.context().cu_ctx() != theirs.context().cu_ctx() {
            return Err(Error::Launch("this buffer belongs to another CUDA context than the device".into()));
        }
        let theirs = Stream(Some(GpuStream::new(theirs.clone())));
        let backend = &*self.context().backend;
        let state = &mut *self.context().lock();
        state.ledger.catch_up(backend, &state.streams)?;
        backend.order(&theirs, self.stream())?;
        Ok(theirs)
    }

    fn foreign<T, S>(
        &self,
        address: u64,
        len: usize,
        foreign: Foreign,
        hold: impl FnOnce(Buffer<T>) -> S,
    ) -> Result<TensorBase<S>> {
        if !address.is_multiple_of(align_of::<T>() as u64) {
            return Err(Error::Launch(format!(
                "this buffer is not aligned for `{}`",
                std::any::type_name::<T>()
            )));
        }
        let block = Block::new(self, address, len * size_of::<T>(), Some(foreign));
        self.context().lock().ledger.borrow(block.id(), block.addresses());
        Ok(TensorBase { storage: hold(Buffer::of(self, block, len)), layout: Strides::contiguous(&[len])? })
    }
}

/// Runs `record`. Work that other code queues on the device's stream meanwhile would run once and be missing from the
/// graph, so it is caught, and is an error.
pub(super) fn refusing_foreign_work<R>(device: &Device, record: impl FnOnce() -> Result<R>) -> Result<R> {
    let Some(stream) = device.stream().0.as_ref().filter(|stream| stream.is_shared() && KNOWS_A_STREAM.get())
    else {
        return record();
    };
    let trapping = stream.set_trap()?;
    let recorded = record();
    match trapping.has_caught_work()? {
        true => Err(Error::Launch(
            "other code used `cudarc_stream` during `capture`; such work cannot be part of a graph, and has not run; \
             do it before or after"
                .into(),
        )),
        false => recorded,
    }
}
