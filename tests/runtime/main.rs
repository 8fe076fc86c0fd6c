//! Devices, tensors, launches and faults.

#[path = "../common/mod.rs"]
mod common;

mod display;
mod faults;
mod graphs;
mod hangs;
mod interop;
mod launches;
mod memory;
mod observing;
mod simulator;
mod spoiling;
mod streams;
mod views;
