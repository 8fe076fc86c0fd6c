//! Reports the driver, NVRTC and the GPUs, says what is missing, and tries a kernel.

use warpwright::Diagnosis;
use warpwright::prelude::*;

fn main() -> warpwright::Result<()> {
    let Diagnosis { driver, nvrtc, gpus, cache, .. } = Diagnosis::of_this_machine();
    let show = |what: &str, found: warpwright::Result<String>| {
        println!("{what:8}{}", found.unwrap_or_else(|error| format!("MISSING: {error}")))
    };
    show("driver", driver.map(|version| format!("for CUDA {version}")));
    show("NVRTC", nvrtc.map(|version| version.to_string()));
    for (ordinal, gpu) in gpus.into_iter().enumerate() {
        show(
            &format!("GPU {ordinal}"),
            gpu.map(|gpu| {
                format!(
                    "{}, {} multiprocessors, {} MiB",
                    gpu.name,
                    gpu.multiprocessors,
                    gpu.memory_bytes >> 20
                )
            }),
        );
    }
    show("cache", Ok(cache.map_or("off".into(), |folder| folder.display().to_string())));

    let device = Device::any()?;
    assert_eq!(prims::reduce(&device.upload(&[1i32, 2, 3], [3])?, op::Sum, ..)?.to_vec()?, [6]);
    println!("A kernel ran on {device}.");
    for kernel in device.kernels()? {
        kernel.resources.inspect(|resources| println!("{}: {resources:?}", kernel.name));
    }
    Ok(())
}
