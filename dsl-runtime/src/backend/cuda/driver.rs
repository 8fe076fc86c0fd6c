//! Finding the driver and its GPUs.

use crate::backend::Properties;
use crate::error::{Error, Result};
use crate::ir::OLDEST_SM;
use cudarc::driver::sys::{self, CUdevice_attribute::*, CUresult};
use cudarc::driver::{CudaContext, DriverError};
use std::sync::OnceLock;

impl From<DriverError> for Error {
    fn from(error: DriverError) -> Self {
        let text = error.error_string().map(|text| text.to_string_lossy()).unwrap_or_default();
        Self::Cuda(format!("CUDA failed with {:?}: {text}", error.0))
    }
}

/// How many GPUs there are, or why there are none. An `Err` means that there may be one that cannot be used.
pub(crate) fn census() -> Result<std::result::Result<usize, &'static str>> {
    static CENSUS: OnceLock<Result<std::result::Result<usize, &'static str>>> = OnceLock::new();
    let take = || {
        // SAFETY: loading the driver runs nothing but its own initialisers.
        if !unsafe { sys::is_culib_present() } {
            return Ok(Err("the NVIDIA driver was not found; install it, version 525 or later"));
        }
        let (mut version, mut count) = (0, 0);
        // SAFETY: the library is there, every driver has these functions, and the pointers are valid.
        unsafe {
            match sys::cuInit(0) {
                CUresult::CUDA_ERROR_NO_DEVICE => {
                    return Ok(Err(
                        "the NVIDIA driver finds no GPU; install one, or check `CUDA_VISIBLE_DEVICES`",
                    ));
                }
                CUresult::CUDA_ERROR_STUB_LIBRARY => {
                    return Ok(Err(
                        "only the toolkit's stub of the NVIDIA driver was found; install the driver",
                    ));
                }
                status => status.result().map_err(|error| {
                    Error::Unavailable(format!(
                        "the NVIDIA driver does not start; reinstall it, or reboot after an update. {}",
                        Error::from(error)
                    ))
                })?,
            }
            sys::cuDriverGetVersion(&mut version).result()?;
            sys::cuDeviceGetCount(&mut count).result()?;
        }
        if version < 12_000 {
            let (major, minor) = (version / 1000, version % 1000 / 10);
            return Err(Error::Unavailable(format!(
                "the NVIDIA driver supports only CUDA {major}.{minor}; install version 525 or later"
            )));
        }
        Ok(Ok(count as usize))
    };
    CENSUS.get_or_init(take).clone()
}

pub(super) fn properties(context: &CudaContext) -> Result<Properties> {
    let get = |attribute| Ok::<_, Error>(context.attribute(attribute)? as usize);
    let (name, (major, minor)) = (context.name()?, context.compute_capability()?);
    let sm = (major * 10 + minor) as u32;
    if sm < OLDEST_SM {
        return Err(Error::Unavailable(format!(
            "the {name} is sm_{sm}, and Warpwright needs sm_{OLDEST_SM} or later"
        )));
    }
    Ok(Properties {
        name,
        sm: Some(sm),
        multiprocessors: get(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
        threads_per_multiprocessor: get(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR)?,
        shared_bytes_per_block: get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?,
        l2_bytes: get(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)?,
        memory_bytes: context.total_mem()?,
    })
}
