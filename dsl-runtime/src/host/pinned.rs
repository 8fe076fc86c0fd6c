use super::Device;
use crate::error::{Error, Result};
use crate::lang::Element;
use std::alloc::{Layout, alloc_zeroed, dealloc};
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;

/// The largest page size of the systems that CUDA runs on. The driver pins whole pages.
const PAGE: usize = 64 << 10;

/// Host memory that the device copies to and from directly, several times faster than a `Vec`'s.
///
/// It is a slice: pass it to `upload`, `copy_from_slice` or `copy_to_slice`. Making one is slow, so keep it.
pub struct Pinned<T> {
    elements: NonNull<[T]>,
    layout: Layout,
    device: Device,
}

// SAFETY: it owns its elements, as a `Box<[T]>` does.
unsafe impl<T: Send> Send for Pinned<T> {}
// SAFETY: as above.
unsafe impl<T: Sync> Sync for Pinned<T> {}

impl Device {
    /// `len` elements of [`Pinned`] host memory, whose bits are zero.
    pub fn pinned<T: Element>(&self, len: usize) -> Result<Pinned<T>> {
        let no_room = || Error::Shape(format!("the host has no room for {len} pinned elements"));
        let layout = Layout::array::<T>(len)
            .and_then(|layout| Layout::from_size_align(layout.size().max(1), PAGE.max(layout.align())));
        let layout = layout.map_err(|_| no_room())?.pad_to_align();
        // SAFETY: the size is not zero, and the range is whole pages that live until they are unpinned.
        unsafe {
            let start = NonNull::new(alloc_zeroed(layout)).ok_or_else(no_room)?;
            self.context()
                .backend
                .pin(start.as_ptr(), layout.size())
                .inspect_err(|_| dealloc(start.as_ptr(), layout))?;
            Ok(Pinned {
                elements: NonNull::slice_from_raw_parts(start.cast(), len),
                layout,
                device: self.clone(),
            })
        }
    }
}

impl<T> Deref for Pinned<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: the memory is this value's, and zero bits are a valid element.
        unsafe { self.elements.as_ref() }
    }
}

impl<T> DerefMut for Pinned<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as in `deref`.
        unsafe { self.elements.as_mut() }
    }
}

impl<T> Drop for Pinned<T> {
    fn drop(&mut self) {
        let start = self.elements.as_ptr().cast();
        // SAFETY: it was pinned and allocated with this layout, and every copy has waited for its end.
        unsafe {
            self.device.context().backend.unpin(start);
            dealloc(start, self.layout);
        }
    }
}
