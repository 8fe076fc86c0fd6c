//! CUDA C to machine code.

use super::Version;
use super::disk_cache::DiskCache;
use crate::cuda_c::{self, Source};
use crate::error::{Error, Result};
use crate::ir::{self, FloatMode, Kernel};
use cudarc::nvrtc::{result, sys};
use std::ffi::CString;
use std::path::Path;
use std::sync::OnceLock;
use std::time::Instant;
use xxhash_rust::xxh3::xxh3_64;

/// Names architectures, as in `75,90`, for which the simulator also has NVRTC compile every kernel.
const CHECK_VARIABLE: &str = "WARPWRIGHT_CHECK_SM";
/// Names a folder that gets each kernel's CUDA C.
const DUMP_VARIABLE: &str = "WARPWRIGHT_DUMP";

pub(crate) struct Nvrtc {
    pub version: Version,
    architectures: Vec<u32>,
}

/// What to compile to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Target {
    Cubin(u32),
    /// Only for a card that NVRTC does not know: a driver older than NVRTC refuses its PTX.
    Ptx(u32),
}

/// A cubin, or PTX that ends in a NUL.
pub(super) struct Image {
    pub code: Vec<u8>,
    pub spilled_bytes: u32,
}

impl Nvrtc {
    pub fn find() -> Result<&'static Self> {
        static FOUND: OnceLock<Result<Nvrtc>> = OnceLock::new();
        FOUND.get_or_init(Self::load).as_ref().map_err(Clone::clone)
    }

    fn load() -> Result<Self> {
        let (mut major, mut minor, mut count) = (0, 0, 0);
        // SAFETY: loading NVRTC runs nothing but its own initialisers, and the pointers are valid.
        let found =
            unsafe { sys::is_culib_present() && sys::nvrtcVersion(&mut major, &mut minor).result().is_ok() };
        let version = Version { major: major as u32, minor: minor as u32 };
        if version.major < 12 {
            let problem = if found {
                format!("NVRTC {version} is too old")
            } else {
                "NVRTC, which compiles kernels at run time, was not found".into()
            };
            return Err(Error::Unavailable(format!(
                "{problem}. Install the CUDA Toolkit, 12 or 13, or run `pip install nvidia-cuda-nvrtc`; then put the folder \
                 with the library on `LD_LIBRARY_PATH` (on Windows, `PATH`)"
            )));
        }
        // SAFETY: the list has the length that NVRTC gives.
        let architectures = unsafe {
            sys::nvrtcGetNumSupportedArchs(&mut count).result()?;
            let mut architectures = vec![0u32; count as usize];
            sys::nvrtcGetSupportedArchs(architectures.as_mut_ptr().cast()).result()?;
            architectures
        };
        Ok(Self { version, architectures })
    }

    pub(super) fn target(&self, sm: u32, driver: Version) -> Result<Target> {
        let version = self.version;
        let refuse = |advice: String| {
            Err(Error::Unavailable(format!(
                "NVRTC {version} and a driver for CUDA {driver} cannot run kernels on sm_{sm}; {advice}"
            )))
        };
        match self.architectures.iter().copied().filter(|&known| known <= sm).max() {
            _ if version.major > driver.major => {
                refuse(format!("update the driver, or install NVRTC {}", driver.major))
            }
            // A cubin runs on later cards of the same generation.
            Some(known) if known / 10 == sm / 10 => Ok(Target::Cubin(known)),
            Some(known) if version <= driver => Ok(Target::Ptx(known)),
            _ => refuse("install an NVRTC that knows this card".into()),
        }
    }

    /// Compiles `source`, the text of `kernel`, or finds it in the disk cache.
    pub(super) fn compile(&self, kernel: &Kernel, source: &Source, target: Target) -> Result<Image> {
        let (text, name, start) = (source.exact(), kernel.name, Instant::now());
        let architecture = match target {
            Target::Cubin(sm) => format!("--gpu-architecture=sm_{sm}"),
            Target::Ptx(sm) => format!("--gpu-architecture=compute_{sm}"),
        };
        let mut options = vec![
            &architecture,
            "--std=c++17",
            "--generate-line-info",
            "--disable-warnings",
            "--ptxas-options=-v",
        ];
        options.push(match kernel.floats {
            FloatMode::Exact => "--fmad=false",
            FloatMode::Fused => "--fmad=true",
            FloatMode::Fast => "--use_fast_math",
        });
        options.extend(
            ["__int128 i128;", "__int128 u128;"]
                .iter()
                .any(|typedef| text.contains(typedef))
                .then_some("--device-int128"),
        );
        options.extend((self.version >= Version { major: 12, minor: 4 }).then_some("--minimal"));
        // NVRTC's own cache would hold a second copy, and its hits leave out the report of spills.
        options.extend((self.version >= Version { major: 12, minor: 9 }).then_some("--no-cache"));

        let (cache, key) =
            (DiskCache::of_user(), format!("NVRTC {} {}\n{text}", self.version, options.join(" ")));
        if let Some((spilled, code)) =
            cache.and_then(|cache| cache.get(&key)).as_ref().and_then(|entry| entry.split_first_chunk())
        {
            tracing::debug!(target: "warpwright::compile", kernel = name, ?target, "found in the disk cache");
            return Ok(Image { code: code.into(), spilled_bytes: u32::from_le_bytes(*spilled) });
        }
        let image = run(&text, &options, target)
            .map_err(|error| Error::Compile(format!("cannot compile kernel `{name}`: {error}")))?;
        tracing::info!(target: "warpwright::compile", kernel = name, ?target, elapsed = ?start.elapsed(), "compiled");
        if let Some(cache) = cache {
            cache.put(&key, &[&image.spilled_bytes.to_le_bytes()[..], &image.code].concat());
        }
        Ok(image)
    }
}

impl From<result::NvrtcError> for Error {
    fn from(error: result::NvrtcError) -> Self {
        Self::Compile(format!("NVRTC failed with {:?}", error.0))
    }
}

struct Program(sys::nvrtcProgram);

impl Drop for Program {
    fn drop(&mut self) {
        // SAFETY: the program was created, and is destroyed once.
        let _ = unsafe { result::destroy_program(self.0) };
    }
}

fn run(text: &str, options: &[&str], target: Target) -> Result<Image> {
    let text = CString::new(text).expect("the printer escapes every NUL");
    let program = Program(result::create_program(&text, None)?);
    let bytes = |characters: Vec<std::ffi::c_char>| Vec::from_iter(characters.into_iter().map(|c| c as u8));
    // SAFETY: the program and its text live to the end of the block, and `cubin` has the size that NVRTC gives.
    unsafe {
        let status = result::compile_program(program.0, options);
        let log = String::from_utf8_lossy(&bytes(result::get_program_log(program.0)?)).replace('\0', "");
        if status.is_err() {
            return Err(Error::Compile(format!(
                "NVRTC refused it for {target:?}. Unless inline PTX or a broken NVRTC is the cause, this is a bug in Warpwright:\n{log}"
            )));
        }
        let spills = log
            .match_indices(" bytes spill stores")
            .filter_map(|(at, _)| log[..at].rsplit(' ').next()?.parse::<u32>().ok());
        let (spilled_bytes, mut size) = (spills.sum(), 0);
        if let Target::Ptx(_) = target {
            return Ok(Image { code: bytes(result::get_ptx(program.0)?), spilled_bytes });
        }
        sys::nvrtcGetCUBINSize(program.0, &mut size).result()?;
        let mut code = vec![0u8; size];
        sys::nvrtcGetCUBIN(program.0, code.as_mut_ptr().cast()).result()?;
        Ok(Image { code, spilled_bytes })
    }
}

/// Prints `kernel`, and writes the text to the folder that the user may have named.
pub(super) fn print(kernel: &Kernel) -> Result<Source> {
    let source = cuda_c::print(kernel);
    if let Some(folder) = std::env::var_os(DUMP_VARIABLE).filter(|folder| !folder.is_empty()) {
        let text = source.readable();
        let path = Path::new(&folder).join(format!("{}-{:016x}.cu", source.entry, xxh3_64(text.as_bytes())));
        let failed =
            |error| Error::Compile(format!("cannot write {} for `{DUMP_VARIABLE}`: {error}", path.display()));
        std::fs::create_dir_all(&folder).and_then(|()| std::fs::write(&path, text)).map_err(failed)?;
    }
    Ok(source)
}

/// Lets a machine without a GPU see a kernel's CUDA C, and test that it compiles.
pub(crate) fn inspect_if_asked(lower_for: &dyn Fn(ir::Target) -> Result<Kernel>) -> Result<()> {
    let list = std::env::var(CHECK_VARIABLE).unwrap_or_default();
    if list.is_empty() && std::env::var_os(DUMP_VARIABLE).is_some() {
        print(&lower_for(ir::Target::SHOWN)?)?;
    }
    list.split(',').filter(|sm| !sm.is_empty()).try_for_each(|sm| {
        let sm = sm.trim().parse().map_err(|_| {
            Error::Unavailable(format!(
                "`{CHECK_VARIABLE}` must list architectures, as in `75,90`, not `{list}`"
            ))
        })?;
        let kernel = lower_for(ir::Target::Cuda(sm))?;
        Nvrtc::find()?.compile(&kernel, &print(&kernel)?, Target::Cubin(sm)).map(drop)
    })
}

#[test]
fn a_card_or_driver_that_does_not_match_nvrtc_falls_back_or_names_both_versions() {
    let version = |major, minor| Version { major, minor };
    let nvrtc = Nvrtc { version: version(12, 4), architectures: vec![75, 80, 86, 90] };
    assert_eq!(nvrtc.target(90, version(12, 0)), Ok(Target::Cubin(90)));
    assert_eq!(nvrtc.target(89, version(13, 0)), Ok(Target::Cubin(86)));
    assert_eq!(nvrtc.target(120, version(13, 0)), Ok(Target::Ptx(90)));
    let error =
        Nvrtc { version: version(13, 0), ..nvrtc }.target(90, version(12, 2)).unwrap_err().to_string();
    assert!(
        error.contains("NVRTC 13.0") && error.contains("CUDA 12.2") && error.contains("install NVRTC 12"),
        "{error}"
    );
}
