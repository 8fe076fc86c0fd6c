//! Sharing streams and memory with a cudarc program, without copies and in the right order.

use super::buffer::sealed::Sealed;
use super::pool::Block;
use super::{Buffer, Device, DeviceTensor, Storage, StorageMut, Strides, TensorBase, graph};
use crate::backend::{Stream, cuda};
use crate::error::{Error, Result};
use crate::lang::Element;
use cudarc::driver::{CudaEvent, CudaSlice, CudaStream, DevicePtr, DevicePtrMut, DeviceSlice, SyncOnDrop};
use std::marker::PhantomData;
use std::sync::{Arc, OnceLock};

/// The handle of CUDA's per-thread default stream.
const PER_THREAD_STREAM: usize = 2;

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
        // A cudarc context of our own keeps our streams from turning on event tracking in the caller's.
        let theirs = stream.context();
        let ours =
            if theirs.is_primary() { cuda::primary_context(theirs.ordinal())? } else { theirs.clone() };
        Self::in_context(&ours)?.with_stream(Stream(Some(stream.clone())))
    }

    /// This handle's stream, for work of your own. It is an error on the simulator.
    pub fn cudarc_stream(&self) -> Result<&Arc<CudaStream>> {
        self.stream()
            .0
            .as_ref()
            .ok_or_else(|| Error::Unavailable("the simulator shares nothing with cudarc".into()))
    }

    /// A tensor of one axis that reads a `CudaSlice` or `CudaView`. [`into_reshaped`](TensorBase::into_reshaped) and
    /// [`into_strided`](TensorBase::into_strided) give it its layout.
    pub fn borrow<'a, T: Element>(
        &'a self,
        slice: &'a impl DevicePtr<T>,
    ) -> Result<TensorBase<Borrowed<'a, T>>> {
        let (stream, len) = (self.follow(slice)?, slice.len());
        let (address, _recorded) = slice.device_ptr(self.cudarc_stream()?);
        self.foreign(address, len, Foreign { stream, owner: None }, |buffer| Borrowed { buffer, _recorded })
    }

    /// As [`borrow`](Self::borrow), for writing.
    pub fn borrow_mut<'a, T: Element>(
        &'a self,
        slice: &'a mut impl DevicePtrMut<T>,
    ) -> Result<TensorBase<BorrowedMut<'a, T>>> {
        let (stream, len) = (self.follow(slice)?, slice.len());
        let (address, _recorded) = slice.device_ptr_mut(self.cudarc_stream()?);
        self.foreign(address, len, Foreign { stream, owner: None }, |buffer| {
            BorrowedMut(Borrowed { buffer, _recorded })
        })
    }

    /// A tensor of one axis that owns `slice`.
    pub fn adopt<T: Element>(&self, mut slice: CudaSlice<T>) -> Result<DeviceTensor<T>> {
        let (stream, len) = (self.follow(&slice)?, slice.len());
        let (address, _) = slice.device_ptr_mut(self.cudarc_stream()?);
        self.foreign(address, len, Foreign { stream, owner: Some(Box::new(slice)) }, |buffer| buffer)
    }

    /// Makes this stream wait for the slice's own, which holds even where cudarc's event tracking is off.
    fn follow<T>(&self, slice: &impl DeviceSlice<T>) -> Result<Stream> {
        let (ours, theirs) = (self.cudarc_stream()?, slice.stream());
        if ours.context().cu_ctx() != theirs.context().cu_ctx() {
            return Err(Error::Launch("this buffer belongs to another CUDA context than the device".into()));
        }
        if ours.cu_stream() != theirs.cu_stream() {
            ours.join(theirs)?;
        }
        Ok(Stream(Some(theirs.clone())))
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
        Ok(TensorBase { storage: hold(Buffer::of(self, block, len)), layout: Strides::contiguous(&[len])? })
    }
}

/// A tensor as a cudarc buffer, for cuBLAS and other calls that take a `DevicePtr` or `DevicePtrMut`, on any
/// stream. Dropping it orders our later work after theirs. `A` is `&()` or `&mut ()`, for the kind of access.
pub struct Lent<T, A> {
    address: u64,
    len: usize,
    stream: Arc<CudaStream>,
    /// Marks the end of its uses on other streams, if there were any.
    elsewhere: OnceLock<CudaEvent>,
    borrow: PhantomData<(T, A)>,
}

impl<S: Storage> TensorBase<S> {
    /// Lends the memory that the view spans, from its lowest address on, to be read.
    /// It does not look for faults: [`Device::sync`] does.
    pub fn as_cudarc(&self) -> Result<Lent<S::Element, &()>> {
        self.lend(false)
    }

    fn lend<A>(&self, writes: bool) -> Result<Lent<S::Element, A>> {
        let (device, span) = (self.device().active(), self.layout.span());
        graph::refuse_if_recording(&device, "a call through cudarc")?;
        let stream = device.cudarc_stream()?.clone();
        device.acquire(&self.storage.buffer().block, writes)?;
        Ok(Lent {
            address: self.address_of(span.start),
            len: span.len(),
            stream,
            elsewhere: OnceLock::new(),
            borrow: PhantomData,
        })
    }
}

impl<S: StorageMut> TensorBase<S> {
    /// As [`as_cudarc`](Self::as_cudarc), to be written.
    pub fn as_cudarc_mut(&mut self) -> Result<Lent<S::Element, &mut ()>> {
        self.lend(true)
    }
}

impl<T, A> DeviceSlice<T> for Lent<T, A> {
    fn len(&self) -> usize {
        self.len
    }

    fn stream(&self) -> &Arc<CudaStream> {
        &self.stream
    }
}

impl<T, A> DevicePtr<T> for Lent<T, A> {
    fn device_ptr<'a>(&'a self, stream: &'a CudaStream) -> (u64, SyncOnDrop<'a>) {
        self.follow_other_stream();
        if stream.cu_stream() == self.stream.cu_stream() {
            return (self.address, SyncOnDrop::Record(None));
        }
        let context = stream.context();
        context.record_err(stream.join(&self.stream));
        // cudarc records an event only while it tracks them, and one event marks only one use.
        let event =
            context.is_managing_stream_synchronization().then(|| context.new_event(None).ok()).flatten();
        match event.map(|event| self.elsewhere.set(event)) {
            Some(Ok(())) => {
                (self.address, SyncOnDrop::Record(self.elsewhere.get().map(|event| (event, stream))))
            }
            _ => (self.address, SyncOnDrop::sync_stream(stream)),
        }
    }
}

impl<T> DevicePtrMut<T> for Lent<T, &mut ()> {
    fn device_ptr_mut<'a>(&'a mut self, stream: &'a CudaStream) -> (u64, SyncOnDrop<'a>) {
        self.device_ptr(stream)
    }
}

impl<T, A> Lent<T, A> {
    fn follow_other_stream(&self) {
        if let Some(event) = self.elsewhere.get() {
            self.stream.context().record_err(self.stream.wait(event));
        }
    }
}

impl<T, A> Drop for Lent<T, A> {
    fn drop(&mut self) {
        self.follow_other_stream();
    }
}
