use super::Device;
use crate::backend::Properties;
use crate::backend::cuda::{DiskCache, Driver, Nvrtc, Version};
use crate::error::Result;
use std::path::PathBuf;

/// What this machine has of what a GPU needs. Each error says what to install.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Diagnosis {
    /// The newest CUDA that the driver supports.
    pub driver: Result<Version>,
    /// NVRTC's version.
    pub nvrtc: Result<Version>,
    /// Each GPU, or why it cannot be used.
    pub gpus: Vec<Result<Properties>>,
    /// The folder of the kernel cache, unless that is off.
    pub cache: Option<PathBuf>,
}

impl Diagnosis {
    /// Looks at the driver, NVRTC, the cache and every GPU.
    pub fn of_this_machine() -> Self {
        let driver = Driver::require();
        let count = driver.as_ref().map_or(0, |(_, count)| *count);
        Self {
            driver: driver.map(|(version, _)| version),
            nvrtc: Nvrtc::find().map(|nvrtc| nvrtc.version),
            gpus: (0..count).map(|ordinal| Ok(Device::cuda(ordinal)?.properties().clone())).collect(),
            cache: DiskCache::of_user().map(|cache| cache.folder().into()),
        }
    }
}
