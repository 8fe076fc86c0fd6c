//! Times what surrounds a kernel: launches, graphs, loops that watch for faults, copies and the simulator. Each line is a name, a figure and its unit.

#[path = "../suite/timing.rs"]
mod timing;

use std::time::Instant;
use timing::median_micros;
use warpwright::Result;
use warpwright::prelude::*;

#[kernel]
fn saxpy(a: f32, x: &LinearView<f32>, y: &mut LinearView<f32>) {
    if y.is_in_bounds(ABSOLUTE_POS) {
        y[ABSOLUTE_POS] += a * x[ABSOLUTE_POS];
    }
}

#[kernel]
fn nothing() {}

#[kernel]
fn sparse_product(rows: &[u32], columns: &[u32], values: &[f32], x: &[f32], y: &mut [f32]) {
    let mut sum = 0.0;
    for i in rows[ABSOLUTE_POS]..rows[ABSOLUTE_POS + 1] {
        sum += values[i as usize] * x[columns[i as usize] as usize];
    }
    y[ABSOLUTE_POS] = sum;
}

#[kernel]
fn search(sorted: &[u32], keys: &[u32], places: &mut [u32]) {
    let key = keys[ABSOLUTE_POS];
    let mut low = 0;
    let mut high = sorted.len();
    while low < high {
        let middle = low + (high - low) / 2;
        if sorted[middle] < key { low = middle + 1 } else { high = middle }
    }
    places[ABSOLUTE_POS] = low as u32;
}

#[kernel]
fn collatz(starts: &[u32], counts: &mut [u32]) {
    let mut n = u64::from(starts[ABSOLUTE_POS]) + 1;
    let mut count = 0;
    while n != 1 {
        n = if n % 2 == 0 { n / 2 } else { 3 * n + 1 };
        count += 1;
    }
    counts[ABSOLUTE_POS] = count;
}

fn show(name: &str, figure: f64, unit: &str) {
    println!("{name}\t{figure:.2}\t{unit}");
}

fn main() -> Result<()> {
    let simulator = Device::simulator();
    let (x, mut y) = (simulator.zeros([1_000_000])?, simulator.zeros([1_000_000])?);
    let elapsed = simulator.time(|| saxpy::launch(&simulator, Grid::covering(x.len()), 2.0, &x, &mut y))?;
    show("simulator_saxpy_1m", elapsed.as_secs_f64() * 1e3, "ms");

    let device = Device::any()?;
    if device.is_simulator() {
        eprintln!("the other figures need a GPU");
        return Ok(());
    }
    launches(&device)?;
    loops(&device)?;
    copies(&device)
}

fn loops(device: &Device) -> Result<()> {
    const ENTRIES: u32 = 1 << 24;
    const WIDTH: u32 = 1 << 16;
    let upload = |values: Vec<u32>| device.upload(&values, [values.len()]);
    let columns = upload((0..ENTRIES).map(|_| fastrand::u32(..WIDTH)).collect())?;
    let values = device.zeros([ENTRIES as usize])?;
    let x = device.zeros([WIDTH as usize])?;
    for row_len in [4u32, 32] {
        let rows = upload(
            (0..=ENTRIES)
                .step_by(row_len as usize)
                .map(|start| start.saturating_sub(fastrand::u32(..row_len)))
                .collect(),
        )?;
        let mut y = device.zeros([rows.len() - 1])?;
        let grid = Grid::covering(y.len());
        let mut product = || sparse_product::launch(device, grid, &rows, &columns, &values, &x, &mut y);
        show(&format!("sparse_rows_of_{row_len}"), median_micros(device, &mut product)?, "us");
    }
    let sorted = upload((0..WIDTH).collect())?;
    let mut places = device.zeros([columns.len()])?;
    let mut find = || search::launch(device, Grid::covering(columns.len()), &sorted, &columns, &mut places);
    show("binary_search", median_micros(device, &mut find)?, "us");
    let mut count = || collatz::launch(device, Grid::covering(columns.len()), &columns, &mut places);
    show("collatz", median_micros(device, &mut count)?, "us");
    Ok(())
}

fn launches(device: &Device) -> Result<()> {
    let (x, mut y, grid) = (device.zeros([32, 32])?, device.zeros([32, 32])?, Grid::covering(1024));
    show("launch_empty", median_micros(device, &mut || nothing::launch(device, grid))?, "us");
    show("launch", median_micros(device, &mut || saxpy::launch(device, grid, 2.0, &x, &mut y))?, "us");
    show(
        "launch_strided",
        median_micros(device, &mut || saxpy::launch(device, grid, 2.0, &x.permute([1, 0])?, &mut y))?,
        "us",
    );

    let (graph, ()) =
        device.capture(|| (0..200).try_for_each(|_| saxpy::launch(device, grid, 2.0, &x, &mut y)))?;
    show("graph_kernel", median_micros(device, &mut || graph.replay())? / 200.0, "us");
    let step = |y: DeviceTensor<f32>, _| prims::map((&x, &y), device_fn!(|x: f32, y: f32| x + y));
    let (graph, _sum) = device.capture(|| (1..200).try_fold(prims::contiguous(&x)?, step))?;
    show("graph_primitive", median_micros(device, &mut || graph.replay())? / 200.0, "us");

    // Launches go on while another thread compiles.
    std::thread::scope(|scope| {
        let compiling = scope.spawn(|| prims::scan(&device.zeros::<u16>([1 << 20])?, op::Prod, 0).map(drop));
        let (start, mut count) = (Instant::now(), 0);
        while !compiling.is_finished() {
            saxpy::launch(device, grid, 2.0, &x, &mut y)?;
            count += 1;
        }
        show("launch_beside_compile", start.elapsed().as_secs_f64() * 1e6 / f64::from(count.max(1)), "us");
        compiling.join().expect("it does not panic")
    })
}

fn copies(device: &Device) -> Result<()> {
    let stream = device.cudarc_stream()?;
    for megabytes in [1, 256] {
        let bytes = megabytes << 20;
        let (mut pinned, mut x) = (device.pinned::<u8>(bytes)?, device.zeros::<u8>([bytes])?);
        // SAFETY: any bits are a valid `u8`.
        let (mut raw_pinned, mut raw) = (
            unsafe { stream.context().alloc_pinned_with_flags::<u8>(bytes, 0)? },
            stream.alloc_zeros::<u8>(bytes)?,
        );
        let raw_pinned = raw_pinned.as_mut_slice()?;
        let rate = |name: &str, copy: &mut dyn FnMut() -> Result<()>| {
            median_micros(device, copy)
                .map(|micros| show(&format!("{name}_{megabytes}_mib"), bytes as f64 / micros / 1e3, "GB/s"))
        };
        rate("upload", &mut || x.copy_from_slice(&pinned))?;
        rate("upload_raw", &mut || {
            Ok(stream.memcpy_htod(raw_pinned, &mut raw).and_then(|()| stream.synchronize())?)
        })?;
        rate("download", &mut || x.copy_to_slice(&mut pinned))?;
        rate("download_raw", &mut || {
            Ok(stream.memcpy_dtoh(&raw, raw_pinned).and_then(|()| stream.synchronize())?)
        })?;
    }
    Ok(())
}
