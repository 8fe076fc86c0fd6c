#![forbid(unsafe_code)]

use warpwright::cudarc::driver::DevicePtr;
use warpwright::prelude::*;

/// Safe code can implement `DevicePtr` with any address.
fn borrow_any(device: &Device, buffer: &impl DevicePtr<u32>) {
    let _ = device.borrow(buffer);
}

fn take_scratch(device: &Device) {
    let _ = device.scratch(1);
}

fn main() {}
