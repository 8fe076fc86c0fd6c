//! Finding the driver and its GPUs.

use crate::backend::Properties;
use crate::error::{Error, Result};
use cudarc::driver::sys::{self, CUdevice_attribute::*, CUresult};
use cudarc::driver::{CudaContext, DriverError};
use std::sync::OnceLock;

/// The oldest architecture that kernels run on.
const OLDEST_SM: u32 = 75;

impl From<DriverError> for Error {
    fn from(error: DriverError) -> Self {
        let text = error.error_string().map(|text| text.to_string_lossy()).unwrap_or_default();
        Self::Cuda(format!("CUDA failed with {:?}: {text}", error.0))
    }
}

/// A version of CUDA.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version {
    /// The 13 of 13.0.
    pub major: u32,
    /// The 0 of 13.0.
    pub minor: u32,
}

impl std::fmt::Display for Version {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Driver {
    /// With the newest CUDA that it supports, and its number of GPUs.
    Working(Version, usize),
    /// There is no GPU, for this reason.
    Absent(&'static str),
}

impl Driver {
    /// An `Err` means that there may be a GPU, which cannot be used.
    pub fn find() -> Result<Self> {
        static FOUND: OnceLock<Result<Driver>> = OnceLock::new();
        FOUND.get_or_init(Self::start).clone()
    }

    pub fn require() -> Result<(Version, usize)> {
        match Self::find()? {
            Self::Working(version, count) => Ok((version, count)),
            Self::Absent(reason) => Err(Error::Unavailable(reason.into())),
        }
    }

    fn start() -> Result<Self> {
        // SAFETY: loading the driver runs nothing but its own initialisers.
        if !unsafe { sys::is_culib_present() } {
            return Ok(Self::Absent("the NVIDIA driver was not found; install it, version 525 or later"));
        }
        let (mut number, mut count) = (0, 0);
        // SAFETY: the library is there, every driver has these functions, and the pointers are valid.
        unsafe {
            match sys::cuInit(0) {
                CUresult::CUDA_ERROR_NO_DEVICE => {
                    return Ok(Self::Absent(
                        "the NVIDIA driver finds no GPU; install one, or check `CUDA_VISIBLE_DEVICES`",
                    ));
                }
                CUresult::CUDA_ERROR_STUB_LIBRARY => {
                    return Ok(Self::Absent(
                        "only the toolkit's stub of the NVIDIA driver was found; install the driver",
                    ));
                }
                status => status.result().map_err(|error| {
                    let advice = "the NVIDIA driver does not start; reinstall it, or reboot after an update";
                    Error::Unavailable(format!("{advice}. {}", Error::from(error)))
                })?,
            }
            sys::cuDriverGetVersion(&mut number).result()?;
            sys::cuDeviceGetCount(&mut count).result()?;
        }
        let version = Version { major: number as u32 / 1000, minor: number as u32 % 1000 / 10 };
        if version.major < 12 {
            return Err(Error::Unavailable(format!(
                "the NVIDIA driver supports only CUDA {version}; install version 525 or later"
            )));
        }
        Ok(Self::Working(version, count as usize))
    }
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
