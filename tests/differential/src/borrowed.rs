//! A `Digest` that borrows, for functions whose values cannot all be copied. It looks through references.

use crate::{Both, Keyed, Pair, Token, Unique};
use warpwright::prelude::*;

#[device]
pub trait Digest {
    fn digest(&self, hash: u64) -> u64;
}

macro_rules! by_copy {
    ($($ty:ty),*) => {$(
        #[device]
        impl Digest for $ty {
            fn digest(&self, hash: u64) -> u64 {
                crate::Digest::digest(*self, hash)
            }
        }
    )*};
}

by_copy!(
    bool, char, i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize, f16, bf16, f32, f64, Token
);

#[device]
impl Digest for Keyed {
    fn digest(&self, hash: u64) -> u64 {
        (self.key, self.id).digest(hash)
    }
}

#[device]
impl<A: Digest, B: Digest> Digest for (A, B) {
    fn digest(&self, hash: u64) -> u64 {
        self.1.digest(self.0.digest(hash))
    }
}

#[device]
impl<T: Digest> Digest for Pair<T> {
    fn digest(&self, hash: u64) -> u64 {
        self.right.digest(self.left.digest(hash))
    }
}

#[device]
impl<T: Digest> Digest for Option<T> {
    fn digest(&self, hash: u64) -> u64 {
        if let Some(value) = self { value.digest(hash) } else { !hash }
    }
}

#[device]
impl<T: Digest, const N: usize> Digest for [T; N] {
    fn digest(&self, hash: u64) -> u64 {
        self.as_slice().digest(hash)
    }
}

#[device]
impl<T: Digest> Digest for [T] {
    fn digest(&self, hash: u64) -> u64 {
        self.iter().fold(!hash, |hash, value| value.digest(hash))
    }
}

#[device]
impl<T: Digest + ?Sized> Digest for &T {
    fn digest(&self, hash: u64) -> u64 {
        T::digest(*self, hash)
    }
}

#[device]
impl<T: Digest + ?Sized> Digest for &mut T {
    fn digest(&self, hash: u64) -> u64 {
        T::digest(&**self, hash)
    }
}

#[device]
impl<A: Digest, B: Digest> Digest for Both<A, B> {
    fn digest(&self, hash: u64) -> u64 {
        self.second.digest(self.first.digest(hash))
    }
}

#[device]
impl<T: Digest> Digest for Unique<T> {
    fn digest(&self, hash: u64) -> u64 {
        self.0.digest(hash)
    }
}
