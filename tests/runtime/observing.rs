//! Events, dumps, reports and the disk cache, each seen from a process of its own.

use crate::common::*;
use std::ffi::OsStr;
use warpwright::prelude::*;

/// Two builds of one program, which differ in a helper only: names, file and lines are the same.
macro_rules! builds {
    ($($build:ident: $factor:literal),*) => {$(
        mod $build {
            use super::*;

            #[device]
            fn helper(x: i32) -> i32 {
                x * $factor
            }

            #[kernel]
            pub fn edited(x: &mut [i32]) {
                x[0] = helper(x[0]);
            }
        }
    )*};
}

builds!(before: 2, after: 3);

#[test]
fn the_disk_cache_serves_a_second_process_but_never_stale_or_damaged_code() {
    const NAME: &str = "the_disk_cache_serves_a_second_process_but_never_stale_or_damaged_code";
    let device = device();
    if let Some(build) = std::env::var_os("BUILD") {
        tracing::subscriber::set_global_default(events::Lines(|line| println!("{line}"))).unwrap();
        let (mut x, grid) = (upload(&device, &[10]), Grid::new(1, 1));
        if build == "before" {
            before::edited::launch(&device, grid, &mut x)
        } else {
            after::edited::launch(&device, grid, &mut x)
        }
        .unwrap();
        return println!("result {x}");
    }
    if device.is_simulator() && std::env::var_os("WARPWRIGHT_CHECK_SM").is_none() {
        return skip(NAME, "it needs a GPU, or NVRTC and WARPWRIGHT_CHECK_SM");
    }
    let folder = tempfile::tempdir().unwrap();
    let expect = |cache: &OsStr, build: &str, event: &str, result: i32| {
        let printed = run_alone(NAME, &[("WARPWRIGHT_CACHE", cache), ("BUILD", build.as_ref())]);
        let events = Vec::from_iter(printed.lines().filter(|line| line.contains("kernel=\"edited\"")));
        assert!(
            !events.is_empty()
                && events.iter().all(|line| line.contains(event))
                && printed.contains(&format!("result [{result}]")),
            "{printed}"
        );
    };
    let cache = folder.path().as_os_str();
    expect(cache, "before", "compiled", 20);
    expect(cache, "before", "found in the disk cache", 20);
    expect(cache, "after", "compiled", 30);
    for entry in folder.path().join("warpwright-kernels").read_dir().unwrap() {
        std::fs::File::options()
            .write(true)
            .open(entry.unwrap().path())
            .and_then(|file| file.set_len(500))
            .unwrap();
    }
    expect(cache, "before", "compiled", 20);
    expect(cache, "before", "found in the disk cache", 20);
    expect("off".as_ref(), "before", "compiled", 20);
    expect(std::env::current_exe().unwrap().as_os_str(), "before", "compiled", 20);
}

#[test]
fn plans_are_traced_and_sources_are_dumped() {
    if std::env::var_os("RUNNING_ALONE").is_some() {
        tracing::subscriber::set_global_default(events::Lines(|line| println!("{line}"))).unwrap();
        return drop(prims::scan(&upload(&device(), &[1, 2, 3]), op::Sum, 0).unwrap());
    }
    let folder = tempfile::tempdir().unwrap();
    let printed = run_alone(
        "plans_are_traced_and_sources_are_dumped",
        &[("WARPWRIGHT_DUMP", folder.path().as_os_str())],
    );
    assert!(printed.contains("warpwright::plan message=scan outer=1 len=3"), "{printed}");
    let dumped = folder.path().read_dir().unwrap().next().unwrap().unwrap().path();
    assert!(std::fs::read_to_string(dumped).unwrap().contains("scan_lines_kernel("));
}

#[kernel(min_blocks = 2)]
fn hungry(x: &mut [f32]) {
    let values: [f32; 100] = std::array::from_fn(|i| x[THREAD_POS + i * BLOCK_DIM]);
    let tile = shared::<[f32; 1024]>();
    tile[THREAD_POS] = values[0];
    sync_block();
    let neighbour = tile[THREAD_POS ^ 1];
    #[unroll]
    for (i, value) in values.into_iter().rev().enumerate() {
        x[THREAD_POS + i * BLOCK_DIM] = value + neighbour;
    }
}

#[test]
fn kernels_report_registers_spills_and_occupancy() {
    let Some(device) = gpu("kernels_report_registers_spills_and_occupancy") else { return };
    hungry::launch(&device, Grid::new(1, 512), &mut device.zeros([100 * 512]).unwrap()).unwrap();
    let report = device.kernels().unwrap().into_iter().find(|kernel| kernel.name == "hungry").unwrap();
    let used = report.resources.unwrap();
    // Two blocks of 512 threads leave each thread 64 registers for its 100 values.
    assert_eq!((report.block, used.registers, used.shared_bytes), ([512, 1, 1], 64, 4096));
    assert!(used.spilled_bytes >= 36 * 4 && used.local_bytes >= 36 * 4, "{used:?}");
    assert_eq!(used.occupancy, 1024.0 / device.properties().threads_per_multiprocessor as f64);
}
