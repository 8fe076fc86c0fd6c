//! `Clone`, `Default`, `From` and `Into`: their methods, and their impls for std's compound types.

use crate::describe::Indirection;
use crate::describe::mirror::{self, Mirror};
use crate::describe::twin::{Describe, Twin, slot, twin};
use crate::device;
use crate::lang::Sequence;
use std::marker::PhantomData;

// Each trait applies wherever std's does, so that a twin's call picks the same receiver as the original.

pub trait CloneMethod: Clone {
    fn clone_on_device(&self) -> Twin<Self, &Self, impl Describe>
    where
        Self: Mirror<mirror::Clone>,
    {
        twin(|| Self::callee().with_params(&[Indirection::of(slot::<&Self>())]))
    }
}

pub trait DefaultMethod: Default {
    fn default_on_device() -> Twin<Self, (), impl Describe>
    where
        Self: Mirror<mirror::Default>,
    {
        twin(Self::callee)
    }
}

pub trait FromMethod<T>: From<T> + Mirror<mirror::From, T> {
    fn from_on_device(_: T) -> Twin<Self, (), impl Describe> {
        twin(Self::callee)
    }
}

pub trait IntoMethod<T>: Sized {
    fn into_on_device(self) -> Twin<T, Self, impl Describe>;
}

impl<T: Clone> CloneMethod for T {}
impl<T: Default> DefaultMethod for T {}
impl<T, U: From<T> + Mirror<mirror::From, T>> FromMethod<T> for U {}

impl<T, U: From<T> + Mirror<mirror::From, T>> IntoMethod<U> for T {
    fn into_on_device(self) -> Twin<U, Self, impl Describe> {
        twin(|| U::callee().with_params(&[Indirection::of(slot::<Self>())]))
    }
}

/// The twin of an operator's method that is called by its trait's path, as in `Add::add`.
pub fn binary_operator<Trait, L: Mirror<Trait, R>, R, Output>(_: L, _: R) -> Twin<Output, (), impl Describe> {
    twin(L::callee)
}

pub fn unary_operator<Trait, T: Mirror<Trait>, Output>(_: T) -> Twin<Output, (), impl Describe> {
    twin(T::callee)
}

#[device(mirror)]
#[derive(Clone, Default, PartialEq, PartialOrd, Ord)]
struct PhantomData<T>;

#[device(mirror)]
impl<T: ?Sized> Clone for &T {
    fn clone(&self) -> Self {
        *self
    }
}

#[device(mirror)]
impl<T: Clone, const N: usize> Clone for [T; N] {
    fn clone(&self) -> Self {
        std::array::from_fn(|i| self[i].clone())
    }
}

#[device(mirror)]
impl<T: Clone> Clone for Sequence<T> {
    fn clone(&self) -> Self {
        Self::from_fn(self.len(), |i| self[i].clone())
    }
}

#[device(mirror)]
impl<T: Default, const N: usize> Default for [T; N] {
    fn default() -> Self {
        std::array::from_fn(|_| T::default())
    }
}

macro_rules! tuples {
    ($(($($name:ident $index:tt),*))*) => {$(
        #[device(mirror)]
        impl<$($name: Clone),*> Clone for ($($name,)*) {
            fn clone(&self) -> Self {
                ($(self.$index.clone(),)*)
            }
        }

        #[device(mirror)]
        impl<$($name: Default),*> Default for ($($name,)*) {
            fn default() -> Self {
                ($($name::default(),)*)
            }
        }
    )*};
}

super::for_tuples!(tuples);
