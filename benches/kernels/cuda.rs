//! Compiles and launches the CUDA C side.

use crate::Result;
use std::ffi::{CStr, CString};
use std::sync::Arc;
use warpwright::cudarc::driver::sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
use warpwright::cudarc::driver::{CudaFunction, CudaStream, LaunchConfig, PushKernelArg};
use warpwright::cudarc::nvrtc::{Ptx, result, sys};

/// A kernel in CUDA C, whose entry is called `run`.
pub struct Cuda<'a> {
    source: &'static str,
    arguments: &'a [u64],
    shared_bytes: u32,
    /// Whether NVRTC may fuse multiplications and additions. Set it where our kernel allows that too.
    pub fma: bool,
}

impl<'a> Cuda<'a> {
    /// `arguments` has a word for each parameter but the last, which is the output. A word holds an address,
    /// or a scalar in its low bytes.
    pub fn new(source: &'static str, arguments: &'a [u64]) -> Self {
        Self { source, arguments, shared_bytes: 0, fma: false }
    }

    pub fn with_shared_bytes(self, shared_bytes: usize) -> Self {
        Self { shared_bytes: shared_bytes as u32, ..self }
    }

    pub fn with_fma(self, fma: bool) -> Self {
        Self { fma, ..self }
    }

    pub fn load(
        &self,
        stream: &Arc<CudaStream>,
        blocks: [usize; 3],
        threads: [usize; 3],
    ) -> Result<Loaded<'a>> {
        let (major, minor) = stream.context().compute_capability()?;
        let cubin = self.compile(major * 10 + minor)?;
        let function = stream.context().load_module(Ptx::from_binary(cubin))?.load_function("run")?;
        function.set_attribute(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, self.shared_bytes as i32)?;
        let config = LaunchConfig {
            grid_dim: blocks.map(|count| count as u32).into(),
            block_dim: threads.map(|count| count as u32).into(),
            shared_mem_bytes: self.shared_bytes,
        };
        Ok(Loaded { function, stream: stream.clone(), config, arguments: self.arguments })
    }

    /// Makes a cubin, so that both sides get their machine code from NVRTC and neither from the driver.
    pub fn compile(&self, sm: i32) -> Result<Vec<u8>> {
        let text = CString::new([include_str!("vector.cuh"), self.source].concat())?;
        let options = [format!("--gpu-architecture=sm_{sm}"), format!("--fmad={}", self.fma)];
        let program = result::create_program(&text, None)?;
        // SAFETY: the program and its text live until it is destroyed, the log ends in a NUL, and `cubin` has
        // the size that NVRTC gives.
        unsafe {
            let compiled = result::compile_program(program, &options).and_then(|()| {
                let mut size = 0;
                sys::nvrtcGetCUBINSize(program, &mut size).result()?;
                let mut cubin = vec![0u8; size];
                sys::nvrtcGetCUBIN(program, cubin.as_mut_ptr().cast()).result()?;
                Ok(cubin)
            });
            let log = result::get_program_log(program)?;
            result::destroy_program(program)?;
            let log = CStr::from_ptr(log.as_ptr()).to_string_lossy();
            compiled.map_err(|error| format!("NVRTC refused the CUDA C with {error}:\n{log}").into())
        }
    }
}

/// A compiled kernel with its inputs.
pub struct Loaded<'a> {
    function: CudaFunction,
    stream: Arc<CudaStream>,
    config: LaunchConfig,
    arguments: &'a [u64],
}

impl Loaded<'_> {
    pub fn registers(&self) -> Result<usize> {
        Ok(self.function.num_regs()? as usize)
    }

    /// # Safety
    /// The arguments match the kernel's parameters, and it stays inside their buffers and the one at `output`.
    pub unsafe fn launch(&self, output: u64) -> Result<()> {
        let mut launch = self.stream.launch_builder(&self.function);
        for argument in self.arguments.iter().chain([&output]) {
            launch.arg(argument);
        }
        // SAFETY: the caller vouches for the arguments.
        unsafe { launch.launch(self.config)? };
        Ok(())
    }
}
