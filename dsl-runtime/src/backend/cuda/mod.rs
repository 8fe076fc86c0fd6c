//! The CUDA device: the driver and NVRTC, both loaded at run time.

mod driver;
mod faults;
mod nvrtc;

pub(crate) use driver::census;
pub(crate) use nvrtc::check_if_asked;

use super::{Backend, Executable, Grid, Properties, Raised};
use crate::cuda_c;
use crate::error::{Error, Result};
use crate::ir::{Kernel, Param};
use cudarc::driver::{CudaContext, CudaStream, result, sys};
use smallvec::SmallVec;
use std::ffi::{CString, c_void};
use std::sync::Arc;

/// One GPU. It lives as long as the process, as CUDA's primary context does.
pub(crate) struct Gpu {
    properties: Properties,
    queue: Arc<Queue>,
}

struct Queue {
    context: Arc<CudaContext>,
    stream: Arc<CudaStream>,
    faults: faults::FaultSlots,
}

impl Queue {
    /// Makes the context current on this thread.
    fn enter(&self) -> Result<sys::CUstream> {
        self.context.bind_to_thread()?;
        Ok(self.stream.cu_stream())
    }
}

impl Gpu {
    pub fn new(ordinal: usize) -> Result<Self> {
        let count = census()?.map_err(|reason| Error::Unavailable(reason.into()))?;
        if ordinal >= count {
            return Err(Error::Unavailable(format!("there is no GPU {ordinal}: the driver finds {count}")));
        }
        nvrtc::version()?;
        let context = CudaContext::new(ordinal)?;
        let (properties, stream) = (driver::properties(&context)?, context.new_stream()?);
        // SAFETY: the device is valid, and the attribute takes a `u64`.
        unsafe {
            // Keep freed memory for the next allocation, instead of returning it at every sync.
            let (pool, mut keep) = (result::device::get_default_mem_pool(context.cu_device())?, u64::MAX);
            let threshold = sys::CUmemPool_attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD;
            sys::cuMemPoolSetAttribute(pool, threshold, (&raw mut keep).cast()).result()?;
        }
        Ok(Self {
            properties,
            queue: Arc::new(Queue { context, stream, faults: faults::FaultSlots::new()? }),
        })
    }
}

impl Backend for Gpu {
    fn properties(&self) -> &Properties {
        &self.properties
    }

    fn allocate(&self, bytes: usize) -> Result<u64> {
        // SAFETY: the stream is valid.
        match unsafe { result::malloc_async(self.queue.enter()?, bytes) } {
            Err(error) if error.0 == sys::CUresult::CUDA_ERROR_OUT_OF_MEMORY => {
                let (free, total) = result::mem_get_info()?;
                Err(Error::OutOfMemory { requested: bytes, free, total })
            }
            address => Ok(address?),
        }
    }

    fn free(&self, address: u64) {
        // SAFETY: the address came from `allocate`. If the context is lost, so is its memory.
        let _ = self.queue.enter().map(|stream| unsafe { result::free_async(address, stream) });
    }

    fn zero(&self, address: u64, bytes: usize) -> Result<()> {
        // SAFETY: callers pass a part of an allocation.
        Ok(unsafe { result::memset_d8_async(address, 0, bytes, self.queue.enter()?) }?)
    }

    unsafe fn write(&self, address: u64, from: *const u8, bytes: usize) -> Result<()> {
        // SAFETY: the caller vouches for both ranges. Pageable memory is staged before the call returns.
        Ok(unsafe { sys::cuMemcpyHtoDAsync_v2(address, from.cast(), bytes, self.queue.enter()?) }.result()?)
    }

    unsafe fn read(&self, address: u64, to: *mut u8, bytes: usize) -> Result<()> {
        // SAFETY: the caller vouches for both ranges, and the copy is done before this returns.
        unsafe { sys::cuMemcpyDtoHAsync_v2(to.cast(), address, bytes, self.queue.enter()?) }.result()?;
        Ok(self.queue.stream.synchronize()?)
    }

    fn compile(&self, kernel: &Kernel) -> Result<Box<dyn Executable>> {
        let source = cuda_c::print(kernel);
        let cubin =
            nvrtc::compile(kernel, &source.exact(), self.properties.sm.expect("a GPU has an architecture"))?;
        let entry = CString::new(source.entry).expect("names are ASCII words");
        let in_kernel = kernel.fixed_shared_bytes() - source.launch_shared_bytes;
        self.queue.enter()?;
        // SAFETY: the image is a whole cubin, and holds `entry`.
        let function = unsafe {
            let function =
                result::module::get_function(result::module::load_data(cubin.as_ptr().cast())?, entry)?;
            let limit = sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
            result::function::set_function_attribute(
                function,
                limit,
                (self.properties.shared_bytes_per_block - in_kernel) as i32,
            )?;
            function
        };
        let values =
            kernel.params.iter().map(|&(Param::Scalar(_, value) | Param::Buffer(_, value))| value).collect();
        Ok(Box::new(Function {
            function,
            values,
            shared_bytes: source.launch_shared_bytes,
            queue: self.queue.clone(),
        }))
    }

    fn finish(&self) -> Result<Vec<(usize, Raised)>> {
        self.queue.stream.synchronize()?;
        self.queue.faults.take()
    }
}

struct Function {
    function: sys::CUfunction,
    /// For each parameter, which of a launch's values it takes.
    values: Vec<usize>,
    shared_bytes: usize,
    queue: Arc<Queue>,
}

// SAFETY: the driver's handles may be used from any thread.
unsafe impl Send for Function {}
// SAFETY: as above.
unsafe impl Sync for Function {}

impl Executable for Function {
    unsafe fn launch(&self, grid: &Grid, values: &[u128], slot: usize) -> Result<()> {
        let fault = self.queue.faults.address(slot);
        // The driver reads as many low bytes of each value as its parameter has, and ignores a spare last one.
        let pointers = self.values.iter().map(|&value| (&raw const values[value]).cast::<c_void>());
        let mut params: SmallVec<[*const c_void; 128]> =
            pointers.chain([(&raw const fault).cast()]).collect();
        let triple = |sizes: [usize; 3]| (sizes[0] as u32, sizes[1] as u32, sizes[2] as u32);
        let ((gx, gy, gz), (bx, by, bz)) = (triple(grid.blocks), triple(grid.threads));
        let (shared, stream) = ((self.shared_bytes + grid.shared_bytes) as u32, self.queue.enter()?);
        // SAFETY: the caller vouches that the values are those that the kernel expects.
        let status = unsafe {
            sys::cuLaunchKernel(
                self.function,
                gx,
                gy,
                gz,
                bx,
                by,
                bz,
                shared,
                stream,
                params.as_mut_ptr().cast(),
                std::ptr::null_mut(),
            )
        };
        Ok(status.result()?)
    }
}
