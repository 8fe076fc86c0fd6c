//! The kernel language, on whichever device there is. Expected values come from rustc's own code on the host.

#[path = "../common/mod.rs"]
mod common;

mod abstraction;
mod control;
mod data;
mod hardware;
mod numbers;
mod pitfalls;
mod reports;
