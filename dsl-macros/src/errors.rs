//! The sink that collects every error, and the catalogue of what device code may not contain.

use proc_macro2::TokenStream;
use quote::ToTokens;
use std::fmt::Display;

#[derive(Default)]
pub struct Errors(Vec<syn::Error>);

impl Errors {
    pub fn at(&mut self, tokens: impl ToTokens, message: impl Display) {
        self.0.push(syn::Error::new_spanned(tokens, message));
    }

    pub fn take<T>(&mut self, result: syn::Result<T>) -> Option<T> {
        result.map_err(|error| self.0.push(error)).ok()
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }
}

impl ToTokens for Errors {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        tokens.extend(self.0.iter().map(syn::Error::to_compile_error));
    }
}

pub const HEAP: &str = "device code has no heap; use an array, a slice, a `Sequence` or shared memory";
pub const DYN: &str = "device code has no `dyn`; use a generic parameter or an enum";
pub const RAW_POINTER: &str = "device code has no raw pointers; use a reference or a slice";
pub const FN_POINTER: &str =
    "device code has no function pointers; use a generic parameter such as `impl Fn(f32) -> f32`";
pub const STRING: &str =
    "device code has no strings; text can only be the format string of `println!`, `panic!` or an assertion";
pub const ASYNC: &str =
    "device code cannot be `async`; write a plain function, since a launch is already asynchronous";
pub const RECURSION: &str =
    "device functions are inlined, so they cannot be recursive; use a loop, with an array as its stack";
pub const RETURNS_IMPL: &str = "device functions cannot return `impl Trait`; return a `#[device]` struct";
pub const KERNEL_RETURNS: &str = "a kernel returns nothing; write its result through a `&mut` parameter";
pub const KERNEL_RECEIVER: &str = "a kernel is a free function; pass the value as an ordinary parameter";
pub const KERNEL_PATTERN: &str = "a kernel's parameter needs a name; destructure it in the body";
pub const KERNEL_ITEM: &str = "`#[kernel]` goes on a function; for types, traits and impls write `#[device]`";
pub const DEVICE_ITEM: &str =
    "`#[device]` goes on a function, struct, enum, trait or impl; constants and aliases need nothing";
pub const DEVICE_METHOD: &str = "put `#[device]` on the whole `impl` block instead of the method";
pub const MACRO_IN_IMPL: &str =
    "`#[device]` cannot see the methods that a macro writes; let the macro write the whole `#[device] impl`";
pub const RECEIVER: &str = "device methods take `self`, `&self` or `&mut self`";
pub const COMPTIME_PLACE: &str = "`#[comptime]` goes on a kernel's parameter; remove it, since device functions see constants by themselves";
pub const COMPTIME_REFERENCE: &str = "a `#[comptime]` parameter is passed by value; remove the `&`";
pub const CONDITIONAL: &str =
    "`#[cfg]` does not work inside device code; write `if cfg!(...)`, or put it on the whole item";
pub const UNROLL_PLACE: &str = "`#[unroll]` goes on a `for`, `while` or `loop`";
pub const UNROLL_FORM: &str = "write `#[unroll]`, or `#[unroll(4)]` with a number from 1 to 1024";
pub const ITEM: &str = "device code cannot define statics or macros; use a `const` or a `#[device]` function";
pub const ASSIGN_PATTERN: &str =
    "device code can only assign to places, and to tuples and arrays of them; use `let` to take this apart";
pub const FORMAT_STRING: &str = "the format string must be a string literal";
pub const FORMAT_WIDTH: &str = "on the device, a width or precision must be written in the format string";
pub const PACKED: &str = "device types cannot be packed, since the GPU needs aligned fields; remove `packed`";
pub const UNION: &str = "device code has no unions; use an enum, or `to_bits` and `from_bits`";
pub const CLOSURE_TYPES: &str = "give this parameter a type, as in `|x: f32| ...`";
pub const CLOSURE_EXPECTED: &str = "`device_fn!` takes a closure, as in `device_fn!(|x: f32| x * 2.0)`";
pub const PTX_SHARED: &str = "`:shared` goes on every use of a parameter or on none, and not on a result";
pub const PTX_UNSAFE: &str = "nothing checks inline PTX, so its function must be an `unsafe fn`";
pub const PTX_PLACE: &str = "`ptx` goes on a free function";
pub const UNSUPPORTED: &str = "device code does not support this syntax";

pub fn unknown_macro(name: &str) -> String {
    format!(
        "device code cannot use `{name}!`; it has `assert!`, `debug_assert!` and their kin, `panic!`, `unreachable!`, \
         `todo!`, `print!`, `println!`, `matches!`, `cfg!` and `terminate!`. Write your own as a `#[device]` function"
    )
}

pub fn std_trait(name: &str) -> String {
    format!("device code cannot use `{name}`; remove `#[device]` from this impl, or write an inherent method")
}

pub fn provided_method(name: &str, required: &str) -> String {
    format!("the device derives `{name}` from `{required}`; remove this method")
}
