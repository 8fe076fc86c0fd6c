//! CUDA C to machine code.

use crate::cuda_c;
use crate::error::{Error, Result};
use crate::ir::Kernel;
use cudarc::nvrtc::{result, sys};
use std::ffi::CString;
use std::sync::OnceLock;

/// Names architectures, as in `75,90`, for which the simulator also has NVRTC compile every kernel.
const CHECK_VARIABLE: &str = "WARPWRIGHT_CHECK_SM";

/// NVRTC's major and minor version.
pub(super) fn version() -> Result<(i32, i32)> {
    static VERSION: OnceLock<Result<(i32, i32)>> = OnceLock::new();
    let find = || {
        let (mut major, mut minor) = (0, 0);
        // SAFETY: loading NVRTC runs nothing but its own initialisers, and the pointers are valid.
        let found =
            unsafe { sys::is_culib_present() && sys::nvrtcVersion(&mut major, &mut minor).result().is_ok() };
        let problem = match found {
            true if major >= 12 => return Ok((major, minor)),
            true => format!("NVRTC {major}.{minor} is too old"),
            false => "NVRTC, which compiles kernels at run time, was not found".into(),
        };
        Err(Error::Unavailable(format!(
            "{problem}. Install the CUDA Toolkit, 12 or 13, or run `pip install nvidia-cuda-nvrtc`; then put the folder \
             with the library on `LD_LIBRARY_PATH` (on Windows, `PATH`)"
        )))
    };
    VERSION.get_or_init(find).clone()
}

struct Program(sys::nvrtcProgram);

impl Drop for Program {
    fn drop(&mut self) {
        // SAFETY: the program was created, and is destroyed once.
        let _ = unsafe { result::destroy_program(self.0) };
    }
}

/// Compiles `source`, the text of `kernel`, to a cubin. PTX would not do: a driver older than NVRTC refuses it.
pub(super) fn compile(kernel: &Kernel, source: &str, sm: u32) -> Result<Vec<u8>> {
    let architecture = format!("--gpu-architecture=sm_{sm}");
    let mut options = vec![&architecture, "--std=c++17", "--generate-line-info", "--disable-warnings"];
    options.push(if kernel.fast_math { "--use_fast_math" } else { "--fmad=false" });
    options.extend(
        ["__int128 i128;", "__int128 u128;"]
            .iter()
            .any(|typedef| source.contains(typedef))
            .then_some("--device-int128"),
    );
    options.extend((version()? >= (12, 4)).then_some("--minimal"));

    let failed = |error| Error::Compile(format!("NVRTC failed on kernel `{}`: {error}", kernel.name));
    let text = CString::new(source).expect("the printer escapes every NUL");
    let program = Program(result::create_program(&text, None).map_err(failed)?);
    // SAFETY: the program and its text live to the end of the block, and `cubin` has the size that NVRTC gives.
    unsafe {
        if result::compile_program(program.0, &options).is_err() {
            let log: Vec<u8> =
                result::get_program_log(program.0).map_err(failed)?.iter().map(|&c| c as u8).collect();
            let log = String::from_utf8_lossy(&log);
            return Err(Error::Compile(format!(
                "NVRTC refused kernel `{}` for sm_{sm}. Unless its inline PTX is the cause, this is a bug in Warpwright:\n{}",
                kernel.name,
                log.trim_end_matches('\0')
            )));
        }
        let mut size = 0;
        sys::nvrtcGetCUBINSize(program.0, &mut size).result().map_err(failed)?;
        let mut cubin = vec![0u8; size];
        sys::nvrtcGetCUBIN(program.0, cubin.as_mut_ptr().cast()).result().map_err(failed)?;
        Ok(cubin)
    }
}

/// Lets a machine without a GPU test that its kernels compile.
pub(crate) fn check_if_asked(kernel: &Kernel) -> Result<()> {
    let Ok(list) = std::env::var(CHECK_VARIABLE) else { return Ok(()) };
    let source = cuda_c::print(kernel).exact();
    list.split(',').filter(|sm| !sm.is_empty()).try_for_each(|sm| {
        let bad = |_| {
            Error::Unavailable(format!(
                "`{CHECK_VARIABLE}` must list architectures, as in `75,90`, not `{list}`"
            ))
        };
        compile(kernel, &source, sm.trim().parse().map_err(bad)?).map(drop)
    })
}
