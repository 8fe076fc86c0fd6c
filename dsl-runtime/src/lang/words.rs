//! Any element as 32-bit words, for generic code that sends values through atomics.
//!
//! Each scalar takes whole words of its own, low word first, in the order of the fields' declaration.

use super::{Element, Sequence};
use crate::describe::Intrinsic;
use crate::describe::twin::device_only;
use crate::device;

/// The number of words in a `T`.
pub const fn count<T: Element>() -> usize {
    T::LAYOUT.words()
}

/// The words of `value`.
#[device]
#[intrinsic(Intrinsic::ToWords(T::LAYOUT))]
pub fn split<T: Element>(_value: T) -> Sequence<u32> {
    device_only("`words::split`")
}

/// The value that [`split`] made these words from.
#[device]
#[intrinsic(Intrinsic::FromWords(T::LAYOUT))]
pub fn join<T: Element>(_words: Sequence<u32>) -> T {
    device_only("`words::join`")
}
