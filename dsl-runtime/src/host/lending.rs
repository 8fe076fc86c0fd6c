//! Lending tensors to cudarc's calls.

use super::pool::Block;
use super::{Storage, StorageMut, TensorBase, recording};
use crate::error::{Error, Result};
use cudarc::driver::{CudaEvent, CudaStream, DevicePtr, DevicePtrMut, DeviceSlice, SyncOnDrop};
use std::marker::PhantomData;
use std::sync::{Arc, OnceLock};

/// A tensor as a cudarc buffer, for cuBLAS and other calls that take a `DevicePtr` or `DevicePtrMut`, on any
/// stream. Dropping it orders our later work after theirs. `A` is `&()` or `&mut ()`, for the kind of access.
pub struct Lent<T, A> {
    address: u64,
    len: usize,
    stream: Arc<CudaStream>,
    /// Marks the end of its uses on other streams, if there were any.
    elsewhere: OnceLock<CudaEvent>,
    /// If this is forgotten, nothing waits for those uses, so the memory must never be freed.
    block: Arc<Block>,
    borrow: PhantomData<(T, A)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Faults {
    /// Waits until all are known.
    Await,
    KnownOnly,
}

impl<S: Storage> TensorBase<S> {
    /// Lends the memory that the view spans, from its lowest address on, to be read.
    /// It waits for the work that writes it, and returns the errors that [`to_vec`](Self::to_vec) would.
    pub fn as_cudarc(&self) -> Result<Lent<S::Element, &()>> {
        self.lend(false, Faults::Await)
    }

    /// As [`as_cudarc`](Self::as_cudarc), without the wait. A fault in work that is still queued then comes back only
    /// from the next [`sync`](crate::Device::sync) or read, and does not spoil what the other side computes.
    pub fn as_cudarc_no_wait(&self) -> Result<Lent<S::Element, &()>> {
        self.lend(false, Faults::KnownOnly)
    }

    fn lend<A>(&self, writes: bool, faults: Faults) -> Result<Lent<S::Element, A>> {
        let device = self.device().active();
        let backend = &*device.context().backend;
        let block = &*self.storage.buffer().block;
        recording::refuse_if_recording(&device, "a call through cudarc")?;
        let stream = device.cudarc_stream()?.clone();
        drop(device.gpu_stream()?.enter()?);
        device.acquire(block, writes)?;
        if faults == Faults::Await {
            device.wait(Some(block), |stream| backend.sync(stream))?;
        } else {
            let state = &mut *device.context().lock();
            state.ledger.catch_up(backend, &state.streams)?;
            state.ledger.spoiled.reason(block.id()).map_or(Ok(()), |reason| Err(Error::clone(reason)))?;
        }
        if writes {
            block.set_written(true)
        } else {
            self.check_written()?
        }
        let span = self.layout.span();
        Ok(Lent {
            address: self.address_of(span.start),
            len: span.len(),
            stream,
            elsewhere: OnceLock::new(),
            block: block.clone(),
            borrow: PhantomData,
        })
    }
}

impl<S: StorageMut> TensorBase<S> {
    /// As [`as_cudarc`](Self::as_cudarc), to be written. A spoiled tensor needs [`clear_fault`](Self::clear_fault) first.
    pub fn as_cudarc_mut(&mut self) -> Result<Lent<S::Element, &mut ()>> {
        self.lend(true, Faults::Await)
    }

    /// As [`as_cudarc_no_wait`](Self::as_cudarc_no_wait), to be written.
    pub fn as_cudarc_mut_no_wait(&mut self) -> Result<Lent<S::Element, &mut ()>> {
        self.lend(true, Faults::KnownOnly)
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
        let context = stream.context();
        let is_ours = stream.cu_stream() == self.stream.cu_stream();
        if !is_ours {
            context.record_err(stream.join(&self.stream));
        }
        // We cannot keep a borrowed buffer from being freed.
        if self.block.is_borrowed() {
            return (self.address, SyncOnDrop::sync_stream(stream));
        }
        if is_ours {
            return (self.address, SyncOnDrop::Record(None));
        }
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
