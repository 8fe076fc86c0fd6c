//! The macros of Warpwright. Use them through the `warpwright` crate.
//!
//! Each macro emits the user's item unchanged, so that rustc checks it as usual, and beside it a *twin*
//! that describes it to the runtime. `body` turns a function body into the twin's two parts, and
//! `items` builds the rest around it.

mod body;
mod errors;
mod items;
mod names;
mod options;
mod surroundings;

use proc_macro::TokenStream;

/// Makes a function a kernel, with `name::launch`, `name::launch_unchecked` and `name::cuda_source`.
///
/// Options: `fma`, `fast_math`, `no_premises`, `no_terminate`, `address_type = "dynamic"`, `max_registers = N`, `max_threads = N`, `min_blocks = N`.
/// A parameter marked `#[comptime]` is a constant of the compiled kernel.
#[proc_macro_attribute]
pub fn kernel(options: TokenStream, item: TokenStream) -> TokenStream {
    items::kernel(options.into(), item.into()).into()
}

/// Makes a function, struct, enum, trait or impl usable in kernels. On the host it stays the Rust that it is.
///
/// On an `unsafe fn`, `ptx = "..."` gives inline PTX to run in place of the body, and `min_sm = N` the
/// oldest architecture that has it. `track_caller` reports faults inside the item at its callers.
#[proc_macro_attribute]
pub fn device(options: TokenStream, item: TokenStream) -> TokenStream {
    items::device(options.into(), item.into()).into()
}

/// Makes a closure that can be passed to a kernel or a primitive.
///
/// Its parameters need types. The host variables that it names are copied, and travel as launch arguments.
#[proc_macro]
pub fn device_fn(closure: TokenStream) -> TokenStream {
    items::device_fn(closure.into()).into()
}
