//! Device memory, owned or borrowed.

use super::Device;
use super::ledger::Entry;
use crate::error::{Error, Result};
use crate::lang::Element;
use std::marker::PhantomData;

/// An allocation of `T`s on a device. It is freed once the work that was queued before its drop is done.
pub struct Buffer<T> {
    pub(super) device: Device,
    pub(super) address: u64,
    pub(super) len: usize,
    element: PhantomData<T>,
}

impl<T> Buffer<T> {
    pub(super) fn new(device: &Device, len: usize) -> Result<Self> {
        let (bytes, total) = (len.saturating_mul(size_of::<T>()), device.properties().memory_bytes);
        if bytes > isize::MAX as usize {
            return Err(Error::OutOfMemory { requested: bytes, free: total, total });
        }
        // Even an empty buffer has an address of its own, which identifies it.
        Ok(Self::at(device, device.context.backend.allocate(bytes.max(1))?, len))
    }

    /// Takes over an allocation.
    pub(super) fn at(device: &Device, address: u64, len: usize) -> Self {
        Self { device: device.clone(), address, len, element: PhantomData }
    }

    /// Gives up the allocation without freeing it.
    pub(super) fn leak(&mut self) -> u64 {
        self.clear_fault();
        std::mem::take(&mut self.address)
    }

    pub(super) fn clear_fault(&self) {
        self.device.ledger().record(Entry::Clear(self.address));
    }
}

impl<T> Drop for Buffer<T> {
    fn drop(&mut self) {
        if self.address != 0 {
            let address = self.leak();
            self.device.context.backend.free(address);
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

mod sealed {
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
