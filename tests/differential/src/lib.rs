//! The device items that generated functions are built on. They also show that such items cross crates.
#![allow(missing_docs)]

pub mod borrowed;
mod digest;
mod holders;
mod keyed;

pub use digest::Digest;
pub use holders::*;
pub use keyed::Keyed;

use std::ops::{Add, Neg, SubAssign};
use warpwright::prelude::*;

/// Two values of every type.
#[device]
#[derive(Clone, Copy, Debug)]
pub struct Inputs {
    pub bool: [bool; 2],
    pub i8: [i8; 2],
    pub i16: [i16; 2],
    pub i32: [i32; 2],
    pub i64: [i64; 2],
    pub i128: [i128; 2],
    pub isize: [isize; 2],
    pub u8: [u8; 2],
    pub u16: [u16; 2],
    pub u32: [u32; 2],
    pub u64: [u64; 2],
    pub u128: [u128; 2],
    pub usize: [usize; 2],
    pub f16: [f16; 2],
    pub bf16: [bf16; 2],
    pub f32: [f32; 2],
    pub f64: [f64; 2],
}

#[device]
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub struct Pair<T> {
    pub left: T,
    pub right: T,
}

#[device]
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub enum Token {
    #[default]
    Empty,
    Number(i32),
    Span {
        start: u8,
        scale: f32,
    },
}

pub const PRIMES: [u16; 12] = [2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37];

#[device]
impl<T: Add<Output = T>> Add for Pair<T> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { right: self.right + other.left, left: self.left + other.right }
    }
}

#[device]
impl<T> Neg for Pair<T> {
    type Output = Self;

    fn neg(self) -> Self {
        Self { left: self.right, right: self.left }
    }
}

#[device]
impl<T: Numeric> SubAssign<T> for Pair<T> {
    fn sub_assign(&mut self, other: T) {
        self.left -= other;
    }
}

#[device]
pub trait Weigh {
    type Weight: Numeric;
    const FACTOR: u8 = 2;

    fn weight(&self) -> Self::Weight;

    fn doubled_weight(&self) -> Self::Weight {
        self.weight() * Self::Weight::cast_from(Self::FACTOR)
    }
}

#[device]
impl<T: Numeric> Weigh for Pair<T> {
    type Weight = T;

    fn weight(&self) -> T {
        self.left - self.right
    }
}

#[device]
impl<T: Numeric, const N: usize> Weigh for [T; N] {
    type Weight = T;
    const FACTOR: u8 = N as u8;

    // With a closure of this crate in its type, `sum` is compiled here, where it wraps, and not shared with another.
    #[allow(clippy::map_clone)]
    fn weight(&self) -> T {
        self.iter().map(|value| *value).sum()
    }
}

#[device]
pub fn apply_twice<T>(mut function: impl FnMut(T) -> T, value: T) -> T {
    let once = function(value);
    function(once)
}

/// Returns what was there.
#[device]
pub fn exchange<T: Copy>(place: &mut T, value: T) -> T {
    std::mem::replace(place, value)
}

/// One NaN for all, since the sign and payload of a computed one may differ between devices.
#[device]
pub fn canonical<T: Float>(value: T) -> T {
    if value.is_nan() { T::NAN } else { value }
}

#[device]
pub fn call<A, R>(function: impl Fn(u64, A) -> R, hash: u64, argument: A) -> R {
    function(hash, argument)
}

#[device]
pub fn call_mut<A, R>(mut function: impl FnMut(u64, A) -> R, hash: u64, argument: A) -> R {
    function(hash, argument)
}

#[device]
pub fn call_once<A, R>(function: impl FnOnce(u64, A) -> R, hash: u64, argument: A) -> R {
    function(hash, argument)
}
