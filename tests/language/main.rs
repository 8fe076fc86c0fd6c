//! The kernel language, on whichever device there is. Expected values come from rustc's own code on the host.
#![allow(
    clippy::needless_late_init,
    clippy::manual_range_patterns,
    clippy::op_ref,
    clippy::unnecessary_cast,
    reason = "these forms are what is tested"
)]

#[path = "../common/mod.rs"]
mod common;

mod abstraction;
mod control;
mod data;
mod hardware;
mod numbers;
mod pitfalls;
mod reports;
