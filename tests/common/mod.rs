//! What the tests share.
#![allow(dead_code, reason = "each test binary uses a part")]

pub mod views;

use std::fmt::Debug;
use warpwright::prelude::*;
use warpwright::{DeviceFn, Fault, Result};

pub fn device() -> Device {
    Device::any().unwrap()
}

/// The GPU, or `None` after saying that the test was skipped.
pub fn gpu(test: &str) -> Option<Device> {
    let gpu = Some(device()).filter(|device| !device.is_simulator());
    if gpu.is_none() {
        // Not `eprintln!`, which the test harness would hide.
        std::io::Write::write_all(
            &mut std::io::stderr(),
            format!("skipped {test}: it needs a GPU\n").as_bytes(),
        )
        .unwrap();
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
