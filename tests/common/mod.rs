//! What the tests share.
#![allow(dead_code, reason = "each test binary uses a part")]

pub mod events;
pub mod views;

use std::fmt::Debug;
use warpwright::prelude::*;
use warpwright::{DeviceFn, Fault, Result};

pub fn device() -> Device {
    Device::any().unwrap()
}

/// Not through `eprintln!`, which the test harness would hide.
pub fn skip(test: &str, reason: &str) {
    std::io::Write::write_all(&mut std::io::stderr(), format!("skipped {test}: {reason}\n").as_bytes())
        .unwrap();
}

/// The GPU, or `None` after saying that the test was skipped.
pub fn gpu(test: &str) -> Option<Device> {
    let gpu = Some(device()).filter(|device| !device.is_simulator());
    if gpu.is_none() {
        skip(test, "it needs a GPU");
    }
    gpu
}

pub fn upload<T: Element>(device: &Device, values: &[T]) -> DeviceTensor<T> {
    device.upload(values, [values.len()]).unwrap()
}

#[kernel]
fn apply<I: Element, O: Element, F: Fn(I) -> O>(inputs: &[I], outputs: &mut [O], function: F) {
    if ABSOLUTE_POS < inputs.len() {
        outputs[ABSOLUTE_POS] = function(inputs[ABSOLUTE_POS]);
    }
}

/// `function` of each input, on the device.
pub fn try_run<I: Element, O: Element, F: Fn(I) -> O, C: DeviceValue>(
    inputs: &[I],
    function: DeviceFn<F, C>,
) -> Result<Vec<O>> {
    let device = device();
    let mut outputs = device.uninit([inputs.len()])?;
    apply::launch(&device, Grid::covering(inputs.len()), &upload(&device, inputs), &mut outputs, function)?;
    outputs.to_vec()
}

#[track_caller]
pub fn run<I: Element, O: Element, F: Fn(I) -> O, C: DeviceValue>(
    inputs: &[I],
    function: DeviceFn<F, C>,
) -> Vec<O> {
    try_run(inputs, function).unwrap()
}

/// Asserts that the device computes what rustc's code does. It compares text, so that NaN equals NaN and -0.0 is not 0.0.
#[track_caller]
pub fn agree<I: Element + Debug, O: Element + Debug, F: Fn(I) -> O, C: DeviceValue>(
    inputs: &[I],
    function: DeviceFn<F, C>,
) {
    let expected: Vec<O> = inputs.iter().copied().map(function.on_host()).collect();
    for ((input, found), expected) in inputs.iter().zip(run(inputs, function)).zip(expected) {
        assert_eq!(format!("{found:?}"), format!("{expected:?}"), "on the input {input:?}");
    }
}

#[track_caller]
pub fn fault_of<T: Debug>(result: Result<T>) -> Fault {
    let error = result.unwrap_err();
    error.fault().unwrap_or_else(|| panic!("not a fault: {error}")).clone()
}

#[track_caller]
pub fn assert_error<T: Debug>(result: Result<T>, parts: &[&str]) {
    let message = result.unwrap_err().to_string();
    assert!(parts.iter().all(|part| message.contains(part)), "`{message}` lacks one of {parts:?}");
}

/// The number of the line of `source` that ends in `// marker`.
pub fn line_of(source: &str, marker: &str) -> u32 {
    source.lines().position(|line| line.ends_with(&format!("// {marker}"))).expect("the marker is there")
        as u32
        + 1
}

/// Every pair of `values`.
pub fn pairs<T: Copy>(values: &[T]) -> Vec<(T, T)> {
    values.iter().flat_map(|&a| values.iter().map(move |&b| (a, b))).collect()
}

/// Copies `from` to `to` only after many steps of arithmetic, so that anything unordered overtakes it.
#[kernel]
fn copy_late(from: &[u32], to: &mut [u32], steps: u32) {
    let mut state = ABSOLUTE_POS as u32 | 1;
    for _ in 0..steps {
        state = state * state + 2;
    }
    // `state` stays odd, which the compiler cannot know.
    let at = ABSOLUTE_POS + usize::from(state == 0);
    if at < to.len() {
        to[at] = from[at];
    }
}

pub fn slow_copy(device: &Device, from: impl warpwright::Input<[u32]>, to: impl warpwright::Output<[u32]>) {
    let steps = if device.is_simulator() { 2 } else { 2_000_000 };
    copy_late::launch(device, Grid::covering(256), from, to, steps).unwrap();
}

/// Whether this is a process that runs only the test `name`. If not, it starts one, and checks that it passes.
pub fn is_alone(name: &str) -> bool {
    if std::env::var_os("RUNNING_ALONE").is_some() {
        return true;
    }
    run_alone(name, &[]);
    false
}

/// Runs the test `name` in a new process with `variables`, and returns what it printed.
pub fn run_alone(name: &str, variables: &[(&str, &std::ffi::OsStr)]) -> String {
    let mut child = std::process::Command::new(std::env::current_exe().unwrap());
    let output = child
        .args([name, "--nocapture"])
        .env("RUNNING_ALONE", "1")
        .envs(variables.iter().copied())
        .output()
        .unwrap();
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success() && printed.contains("1 passed"), "{printed}");
    printed
}
