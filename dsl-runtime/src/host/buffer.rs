//! Device memory, owned or borrowed.

use super::pool::Block;
use super::{Device, recording};
use crate::error::Result;
use crate::lang::Element;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::sync::Arc;

/// An allocation of `T`s on a device. It may be dropped while work that uses it is still queued.
#[repr(C)]
pub struct Buffer<T> {
    pub(super) device: Device,
    pub(super) block: ManuallyDrop<Arc<Block>>,
    pub(super) len: usize,
    element: PhantomData<T>,
}

impl<T> Buffer<T> {
    pub(super) fn new(device: &Device, len: usize) -> Result<Self> {
        let (device, bytes) = (device.active(), len.saturating_mul(size_of::<T>()));
        let block = if recording::is_recording(&device) {
            recording::allocate(&device, bytes)
        } else {
            device.allocate(bytes)
        };
        let block = block?;
        block.set_written(bytes == 0);
        Ok(Self::of(&device, block, len))
    }

    pub(super) fn of(device: &Device, block: Arc<Block>, len: usize) -> Self {
        Self { device: device.clone(), block: ManuallyDrop::new(block), len, element: PhantomData }
    }

    pub(super) fn bitcast<U>(&self) -> &Buffer<U> {
        // SAFETY: the layout is fixed, and no field's size depends on the element type.
        unsafe { &*std::ptr::from_ref(self).cast() }
    }

    pub(super) fn into_bitcast<U>(self) -> Buffer<U> {
        // SAFETY: as above, and only the copy is dropped.
        unsafe { std::ptr::read(ManuallyDrop::new(self).bitcast()) }
    }

    pub(super) fn bitcast_mut<U>(&mut self) -> &mut Buffer<U> {
        // SAFETY: as above.
        unsafe { &mut *std::ptr::from_mut(self).cast() }
    }

    pub(super) fn clear_fault(&self) {
        self.block.set_written(true);
        self.device.context().lock().ledger.clear(self.block.id());
    }
}

impl<T> Drop for Buffer<T> {
    fn drop(&mut self) {
        // SAFETY: the field is not used again.
        let block = unsafe { ManuallyDrop::take(&mut self.block) };
        if recording::is_recording(&self.device) {
            recording::recycle(block)
        } else {
            self.device.recycle(block)
        }
    }
}

/// How a [`TensorBase`](crate::TensorBase) holds its memory: as a [`Buffer`], or as a reference to one.
pub trait Storage: sealed::Sealed {
    /// The tensor's element type.
    type Element: Element;
    /// What a view holds. A view of a view borrows the buffer, not the first view.
    type Shared<'a>: Storage<Element = Self::Element> + Copy
    where
        Self: 'a;

    #[doc(hidden)]
    fn buffer(&self) -> &Buffer<Self::Element>;
    #[doc(hidden)]
    fn share(&self) -> Self::Shared<'_>;
}

/// Storage that can be written.
pub trait StorageMut: Storage {
    #[doc(hidden)]
    fn buffer_mut(&mut self) -> &mut Buffer<Self::Element>;
}

pub(super) mod sealed {
    pub trait Sealed {}
}

macro_rules! storage {
    ($($ty:ty => $shared:ty),*) => {$(
        impl<'b, T: Element> sealed::Sealed for $ty {}

        impl<'b, T: Element> Storage for $ty {
            type Element = T;
            type Shared<'a> = $shared where Self: 'a;

            fn buffer(&self) -> &Buffer<T> {
                self
            }

            fn share(&self) -> Self::Shared<'_> {
                self
            }
        }
    )*};
}

storage!(Buffer<T> => &'a Buffer<T>, &'b Buffer<T> => &'b Buffer<T>, &'b mut Buffer<T> => &'a Buffer<T>);

impl<T: Element> StorageMut for Buffer<T> {
    fn buffer_mut(&mut self) -> &mut Self {
        self
    }
}

impl<T: Element> StorageMut for &mut Buffer<T> {
    fn buffer_mut(&mut self) -> &mut Buffer<T> {
        self
    }
}
