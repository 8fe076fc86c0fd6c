//! Loaded kernels, and captured graphs of them.

use super::nvrtc::{self, Nvrtc};
use super::{Gpu, GpuStream, Version, enter, gpu_stream};
use crate::backend::{Captured, Executable, Grid, Resources, Slot, Stream};
use crate::error::Result;
use crate::ir::{Kernel, Param};
use cudarc::driver::sys::{self, CUfunction_attribute::*};
use cudarc::driver::{CudaContext, result};
use smallvec::SmallVec;
use std::ffi::{CString, c_void};
use std::ptr::null_mut;
use std::sync::Arc;

pub(super) struct Function {
    function: sys::CUfunction,
    context: Arc<CudaContext>,
    /// For each parameter, which of a launch's values it takes.
    values: Vec<usize>,
    launch_shared_bytes: usize,
    /// Whether it may start while the kernel before it still runs.
    overlaps: bool,
    threads: usize,
    threads_per_multiprocessor: usize,
    spilled_bytes: usize,
}

// SAFETY: the driver's handles may be used from any thread.
unsafe impl Send for Function {}
// SAFETY: as above.
unsafe impl Sync for Function {}

impl Function {
    pub fn new(gpu: &Gpu, kernel: &Kernel) -> Result<Self> {
        let source = nvrtc::print(kernel)?;
        let image = Nvrtc::find()?.compile(kernel, &source, gpu.target)?;
        let entry = CString::new(source.entry).expect("names are ASCII words");
        gpu.context.bind_to_thread()?;
        // SAFETY: the image is whole, and holds `entry`.
        let function = unsafe {
            let function =
                result::module::get_function(result::module::load_data(image.code.as_ptr().cast())?, entry)?;
            // The assembler pads the static arrays as it likes, so only it knows what is left.
            let taken =
                result::function::get_function_attribute(function, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)?;
            result::function::set_function_attribute(
                function,
                CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                gpu.properties.shared_bytes_per_block as i32 - taken,
            )?;
            function
        };
        let (nvrtc::Target::Cubin(sm) | nvrtc::Target::Ptx(sm)) = gpu.target;
        Ok(Self {
            function,
            context: gpu.context.clone(),
            values: kernel
                .params
                .iter()
                .map(|&(Param::Scalar(_, value) | Param::Buffer(_, value))| value)
                .collect(),
            launch_shared_bytes: source.launch_shared_bytes,
            // Only code for sm_90 waits by itself, and older drivers cannot capture such a launch.
            overlaps: sm >= 90 && gpu.driver >= Version { major: 12, minor: 3 },
            threads: kernel.block.iter().product::<u32>() as usize,
            threads_per_multiprocessor: gpu.properties.threads_per_multiprocessor,
            spilled_bytes: image.spilled_bytes as usize,
        })
    }
}

impl Executable for Function {
    unsafe fn launch(&self, grid: &Grid, values: &[u128], slot: Slot, stream: &Stream) -> Result<()> {
        // The driver reads as many low bytes of each value as its parameter has, and ignores a spare last one.
        let pointers = self.values.iter().map(|&value| (&raw const values[value]).cast::<c_void>());
        let mut params: SmallVec<[*const c_void; 256]> = SmallVec::new();
        params.extend(pointers.chain([(&raw const slot.address).cast()]));
        let mut overlap = sys::CUlaunchAttribute {
            id: sys::CUlaunchAttributeID::CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
            pad: [0; 4],
            value: sys::CUlaunchAttributeValue { programmaticStreamSerializationAllowed: 1 },
        };
        let stream = gpu_stream(stream);
        let _entered = stream.enter_to_launch()?;
        let config = sys::CUlaunchConfig {
            gridDimX: grid.blocks[0] as u32,
            gridDimY: grid.blocks[1] as u32,
            gridDimZ: grid.blocks[2] as u32,
            blockDimX: grid.threads[0] as u32,
            blockDimY: grid.threads[1] as u32,
            blockDimZ: grid.threads[2] as u32,
            sharedMemBytes: (self.launch_shared_bytes + grid.shared_bytes) as u32,
            hStream: stream.cudarc.cu_stream(),
            attrs: &raw mut overlap,
            numAttrs: self.overlaps.into(),
        };
        // SAFETY: the caller vouches that the values are those that the kernel expects.
        Ok(unsafe { sys::cuLaunchKernelEx(&config, self.function, params.as_mut_ptr().cast(), null_mut()) }
            .result()?)
    }

    fn resources(&self) -> Result<Option<Resources>> {
        self.context.bind_to_thread()?;
        // SAFETY: the function is loaded.
        unsafe {
            let get = |attribute| {
                result::function::get_function_attribute(self.function, attribute).map(|value| value as usize)
            };
            let blocks = result::occupancy::max_active_block_per_multiprocessor(
                self.function,
                self.threads as i32,
                self.launch_shared_bytes,
            )?;
            Ok(Some(Resources {
                registers: get(CU_FUNC_ATTRIBUTE_NUM_REGS)?,
                spilled_bytes: self.spilled_bytes,
                local_bytes: get(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES)?,
                shared_bytes: get(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)? + self.launch_shared_bytes,
                occupancy: (blocks as usize * self.threads) as f64 / self.threads_per_multiprocessor as f64,
            }))
        }
    }
}

pub(super) struct Graph {
    executable: sys::CUgraphExec,
    context: Arc<CudaContext>,
}

// SAFETY: the handle may be used from any thread, and callers of `replay` take turns.
unsafe impl Send for Graph {}
// SAFETY: as above.
unsafe impl Sync for Graph {}

impl Graph {
    /// Captures on a stream of its own, so that other threads' work is neither captured nor disturbed.
    pub fn new(context: &Arc<CudaContext>, work: &dyn Fn(&Stream) -> Result<()>) -> Result<Self> {
        let stream = Stream(Some(GpuStream::to_capture(context.new_stream()?)));
        let raw = enter(&stream)?.raw();
        let mut executable = null_mut();
        // SAFETY: the stream is valid, capture ends before it is dropped, and the graph is destroyed once.
        unsafe {
            result::stream::begin_capture(raw, sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED)?;
            let (queued, graph) = (work(&stream), result::stream::end_capture(raw)?);
            let made = queued
                .and_then(|()| Ok(sys::cuGraphInstantiateWithFlags(&mut executable, graph, 0).result()?));
            result::graph::destroy(graph)?;
            made.map(|()| Self { executable, context: context.clone() })
        }
    }
}

impl Captured for Graph {
    unsafe fn replay(&self, stream: &Stream) -> Result<()> {
        // SAFETY: the caller vouches for the graph's memory.
        Ok(unsafe { result::graph::launch(self.executable, enter(stream)?.raw()) }?)
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        // SAFETY: it is destroyed once, and the driver lets a running replay finish.
        let _ = self
            .context
            .bind_to_thread()
            .and_then(|()| unsafe { result::graph::exec_destroy(self.executable) });
    }
}
