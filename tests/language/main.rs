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
mod captures;
mod coercions;
mod control;
mod data;
mod hardware;
mod iterators;
mod library;
mod limits;
mod lookup;
mod numbers;
mod optimizer;
mod pitfalls;
mod premises;
mod reports;
mod std_mirrors;

/// Numbers on both sides of the thresholds that the small programs test.
const SMALL: [i64; 6] = [0, 1, 2, 3, 7, -1];

/// Makes each `fn name(x) { .. }` a device function of an `i64`, and a test that compares it with the host's.
macro_rules! agreeing {
    ($($(#[$attr:meta])* fn $name:ident($x:pat_param) $body:block)*) => {$(
        #[test]
        fn $name() {
            #[device]
            $(#[$attr])*
            fn program($x: i64) -> i64 $body

            crate::common::agree(&crate::SMALL, device_fn!(|x: i64| program(x)));
        }
    )*};
}

use agreeing;
