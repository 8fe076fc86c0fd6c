//! Types and functions that hold or pass on references. Each argument and field is a site where rustc coerces.

use std::ops::{Shl, ShlAssign};
use warpwright::prelude::*;

#[device]
#[derive(Clone, Copy)]
pub struct Both<A, B> {
    pub first: A,
    pub second: B,
}

/// Never `Copy`, so that using it moves it.
#[device]
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Unique<T>(pub T);

#[device]
pub enum Variant<T> {
    Numbered(T),
    Named { value: T },
}

#[device]
impl<T> Variant<T> {
    pub fn into_inner(self) -> T {
        let (Variant::Numbered(value) | Variant::Named { value }) = self;
        value
    }
}

#[device]
pub fn identity<T>(value: T) -> T {
    value
}

/// `set`, `<<` and `<<=` all replace the target.
#[device]
pub struct Pointer<'a, T: ?Sized> {
    pub target: &'a T,
}

#[device]
impl<'a, T: ?Sized> Pointer<'a, T> {
    /// The binding is a `&&T`, which the tail coerces.
    pub fn get(&self) -> &'a T {
        let Pointer { target } = self;
        target
    }

    pub fn set(&mut self, target: &'a T) {
        self.target = target;
    }
}

#[device]
impl<'a, T: ?Sized> Shl<&'a T> for Pointer<'a, T> {
    type Output = Self;

    fn shl(self, target: &'a T) -> Self {
        Pointer { target }
    }
}

#[device]
impl<'a, T: ?Sized> ShlAssign<&'a T> for Pointer<'a, T> {
    fn shl_assign(&mut self, target: &'a T) {
        self.target = target;
    }
}
