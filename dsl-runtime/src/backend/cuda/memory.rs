//! The driver's stream-ordered allocator.

use crate::error::{Error, Result};
use cudarc::driver::sys::{self, CUmemPool_attribute::*};
use cudarc::driver::{CudaContext, result};
use std::ptr::null_mut;

/// A pool of our own, so that its settings do not touch the program's other allocations.
/// The context must be current in every method.
pub(super) struct DriverPool(
    /// Null where the driver has no pools for the card, as on some virtual GPUs.
    sys::CUmemoryPool,
);

// SAFETY: the driver's handles may be used from any thread.
unsafe impl Send for DriverPool {}
// SAFETY: as above.
unsafe impl Sync for DriverPool {}

impl DriverPool {
    pub fn new(context: &CudaContext) -> Result<Self> {
        let (mut pool, mut keep) = (null_mut(), u64::MAX);
        if !context.has_async_alloc() {
            return Ok(Self(pool));
        }
        // SAFETY: zero is a valid value of every property, and the threshold is a `u64`.
        unsafe {
            let mut properties: sys::CUmemPoolProps = std::mem::zeroed();
            properties.allocType = sys::CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED;
            properties.location.type_ = sys::CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE;
            properties.location.id = context.ordinal() as i32;
            sys::cuMemPoolCreate(&mut pool, &properties).result()?;
            // Otherwise it would give freed memory back at every sync.
            sys::cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, (&raw mut keep).cast())
                .result()?;
        }
        Ok(Self(pool))
    }

    /// The driver would try a size that cannot fit by taking the whole card first, so `total` is checked here.
    pub fn allocate(&self, bytes: usize, total: usize, stream: sys::CUstream) -> Result<u64> {
        const OUT_OF_MEMORY: sys::CUresult = sys::CUresult::CUDA_ERROR_OUT_OF_MEMORY;
        let mut address = 0;
        // SAFETY: the pool and the stream are valid.
        let status = unsafe {
            if bytes >= total {
                OUT_OF_MEMORY
            } else if self.0.is_null() {
                sys::cuMemAlloc_v2(&mut address, bytes)
            } else {
                sys::cuMemAllocFromPoolAsync(&mut address, bytes, self.0, stream)
            }
        };
        if status == OUT_OF_MEMORY {
            // The pool keeps what a failed attempt took.
            self.trim()?;
            let (free, total) = result::mem_get_info()?;
            return Err(Error::OutOfMemory { requested: bytes, free, total });
        }
        Ok(status.result().map(|()| address)?)
    }

    pub fn free(&self, address: u64, stream: sys::CUstream) -> Result<()> {
        // SAFETY: the address came from `allocate`, and its last use is on `stream` or before.
        Ok(unsafe {
            match self.0.is_null() {
                true => result::stream::synchronize(stream).and_then(|()| result::free_sync(address)),
                false => result::free_async(address, stream),
            }
        }?)
    }

    pub fn trim(&self) -> Result<()> {
        // SAFETY: the pool is valid.
        if self.0.is_null() { Ok(()) } else { Ok(unsafe { sys::cuMemPoolTrimTo(self.0, 0) }.result()?) }
    }

    pub fn reserved_bytes(&self) -> Result<usize> {
        let mut bytes = 0u64;
        if !self.0.is_null() {
            // SAFETY: the pool is valid, and the attribute is a `u64`.
            unsafe {
                sys::cuMemPoolGetAttribute(
                    self.0,
                    CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT,
                    (&raw mut bytes).cast(),
                )
            }
            .result()?;
        }
        Ok(bytes as usize)
    }
}
