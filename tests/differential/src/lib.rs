//! The device items that generated functions are built on. They also show that such items cross crates.
#![allow(missing_docs)]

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
pub trait Digest: Sized {
    fn digest(self, hash: u64) -> u64;
}

#[device]
impl Digest for u64 {
    fn digest(self, hash: u64) -> u64 {
        (hash ^ self).wrapping_mul(0x9E37_79B9_7F4A_7C15).rotate_left(29)
    }
}

macro_rules! digests {
    ($($($ty:ty),* => |$value:ident, $hash:ident| $body:expr;)*) => {$($(
        #[device]
        impl Digest for $ty {
            fn digest(self, $hash: u64) -> u64 {
                let $value = self;
                $body
            }
        }
    )*)*};
}

digests! {
    bool, char, i8, i16, i32, i64, isize, u8, u16, u32, usize => |value, hash| (value as u64).digest(hash);
    i128, u128 => |value, hash| (value as u64, (value >> 64) as u64).digest(hash);
    f16, bf16, f32, f64 => |value, hash| canonical(value).to_bits().digest(hash);
    Token => |value, hash| match value {
        Token::Empty => !hash,
        Token::Number(number) => number.digest(hash),
        Token::Span { start, scale } => (start, scale).digest(hash),
    };
}

#[device]
impl<A: Digest, B: Digest> Digest for (A, B) {
    fn digest(self, hash: u64) -> u64 {
        self.1.digest(self.0.digest(hash))
    }
}

#[device]
impl<T: Digest> Digest for Pair<T> {
    fn digest(self, hash: u64) -> u64 {
        (self.left, self.right).digest(hash)
    }
}

#[device]
impl<T: Digest> Digest for Option<T> {
    fn digest(self, hash: u64) -> u64 {
        self.map_or(!hash, |value| value.digest(hash))
    }
}

#[device]
impl<T: Digest, const N: usize> Digest for [T; N] {
    fn digest(self, hash: u64) -> u64 {
        self.into_iter().fold(hash, |hash, value| value.digest(hash))
    }
}
