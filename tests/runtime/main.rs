//! Devices, tensors, launches and faults.

#[path = "../common/mod.rs"]
mod common;

mod faults;
mod launches;
mod simulator;
mod views;
