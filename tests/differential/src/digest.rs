//! Mixes a value into a hash.

use crate::{Pair, Token, canonical};
use warpwright::prelude::*;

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
