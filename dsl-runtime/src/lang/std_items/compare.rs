//! Equality and order.

use crate::describe::Indirection;
use crate::describe::mirror::{self, Mirror};
use crate::describe::twin::{Describe, Twin, slot, twin};
use crate::device;
use crate::lang::Scalar;
use std::cmp::Ordering;

#[device(mirror)]
#[derive(Clone, Copy, PartialEq, PartialOrd, Ord)]
enum Ordering {
    Less,
    Equal,
    Greater,
}

#[device(mirror = OrderingMethods)]
impl Ordering {
    fn is_eq(self) -> bool {
        matches!(self, Ordering::Equal)
    }

    fn is_ne(self) -> bool {
        !self.is_eq()
    }

    fn is_lt(self) -> bool {
        matches!(self, Ordering::Less)
    }

    fn is_gt(self) -> bool {
        matches!(self, Ordering::Greater)
    }

    fn is_le(self) -> bool {
        !self.is_gt()
    }

    fn is_ge(self) -> bool {
        !self.is_lt()
    }

    fn reverse(self) -> Ordering {
        0.cmp(&(self as i32))
    }

    fn then(self, other: Ordering) -> Ordering {
        if self.is_eq() { other } else { self }
    }

    fn then_with(self, other: impl FnOnce() -> Ordering) -> Ordering {
        if self.is_eq() { other() } else { self }
    }
}

#[device(mirror)]
pub fn total<T: Scalar>(a: &T, b: &T) -> Ordering {
    if *a < *b {
        Ordering::Less
    } else if *a == *b {
        Ordering::Equal
    } else {
        Ordering::Greater
    }
}

#[device(mirror)]
pub fn partial<T: Scalar>(a: &T, b: &T) -> Option<Ordering> {
    if *a <= *b || *a > *b { Some(total(a, b)) } else { None }
}

fn borrowed<L: ?Sized, R: ?Sized>() -> [Indirection; 2] {
    [Indirection::of(slot::<&L>()), Indirection::of(slot::<&R>())]
}

pub trait PartialEqMethods<R: ?Sized>: PartialEq<R> {
    fn eq_on_device(&self, _: &R) -> Twin<bool, &Self, impl Describe>
    where
        Self: Mirror<mirror::PartialEq, R>,
    {
        twin(|| Self::callee().with_params(&borrowed::<Self, R>()))
    }
}

pub trait PartialOrdMethods<R: ?Sized>: PartialOrd<R> {
    fn partial_cmp_on_device(&self, _: &R) -> Twin<Option<Ordering>, &Self, impl Describe>
    where
        Self: Mirror<mirror::PartialOrd, R>,
    {
        twin(|| Self::callee().with_params(&borrowed::<Self, R>()))
    }
}

impl<T: PartialEq<R> + ?Sized, R: ?Sized> PartialEqMethods<R> for T {}
impl<T: PartialOrd<R> + ?Sized, R: ?Sized> PartialOrdMethods<R> for T {}

#[device(mirror = OrdMethods)]
impl<T: Ord> T {
    #[intrinsic(<T as Mirror<mirror::Ord>>::callee())]
    fn cmp(&self, other: &T) -> Ordering {}

    fn min(self, other: T) -> T {
        if other < self { other } else { self }
    }

    fn max(self, other: T) -> T {
        if other < self { self } else { other }
    }

    fn clamp(self, min: T, max: T) -> T {
        assert!(min <= max, "min > max");
        let raised = if self < min { min } else { self };
        if raised > max { max } else { raised }
    }
}

macro_rules! through_references {
    ($(($($left:tt)*) ($($right:tt)*)),*) => {$(
        #[device(mirror)]
        impl<A: PartialEq<B> + ?Sized, B: ?Sized> PartialEq<$($right)* B> for $($left)* A {
            fn eq(&self, other: &$($right)* B) -> bool {
                **self == **other
            }
        }

        #[device(mirror)]
        impl<A: PartialOrd<B> + ?Sized, B: ?Sized> PartialOrd<$($right)* B> for $($left)* A {
            fn partial_cmp(&self, other: &$($right)* B) -> Option<Ordering> {
                A::partial_cmp(&**self, &**other)
            }
        }
    )*};
}

through_references!((&) (&), (&mut) (&mut), (&) (&mut), (&mut) (&));

#[device(mirror)]
impl<T: Ord> Ord for &T {
    fn cmp(&self, other: &Self) -> Ordering {
        T::cmp(*self, *other)
    }
}

#[device(mirror)]
impl<T: PartialEq> PartialEq for [T] {
    fn eq(&self, other: &[T]) -> bool {
        self.len() == other.len() && self.iter().zip(other).all(|(a, b)| *a == *b)
    }
}

macro_rules! as_slices {
    ($($left:ty, $right:ty;)*) => {$(
        #[device(mirror)]
        impl<T: PartialEq, const N: usize> PartialEq<$right> for $left {
            fn eq(&self, other: &$right) -> bool {
                self[..] == other[..]
            }
        }
    )*};
}

as_slices!([T; N], [T; N]; [T; N], [T]; [T], [T; N];);

#[device(mirror)]
impl<T: PartialOrd, const N: usize> PartialOrd for [T; N] {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        for (a, b) in self.iter().zip(other) {
            match T::partial_cmp(a, b) {
                Some(Ordering::Equal) => {}
                order => return order,
            }
        }
        Some(Ordering::Equal)
    }
}

#[device(mirror)]
impl<T: Ord, const N: usize> Ord for [T; N] {
    fn cmp(&self, other: &Self) -> Ordering {
        self.iter().zip(other).fold(Ordering::Equal, |order, (a, b)| order.then_with(|| T::cmp(a, b)))
    }
}

macro_rules! tuples {
    ($(($($name:ident $index:tt),*))*) => {$(
        #[device(mirror)]
        impl<$($name: PartialEq),*> PartialEq for ($($name,)*) {
            fn eq(&self, other: &Self) -> bool {
                true $(&& self.$index == other.$index)*
            }
        }

        #[device(mirror)]
        impl<$($name: PartialOrd),*> PartialOrd for ($($name,)*) {
            fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
                $(match $name::partial_cmp(&self.$index, &other.$index) {
                    Some(Ordering::Equal) => {}
                    order => return order,
                })*
                Some(Ordering::Equal)
            }
        }

        #[device(mirror)]
        impl<$($name: Ord),*> Ord for ($($name,)*) {
            fn cmp(&self, other: &Self) -> Ordering {
                Ordering::Equal$(.then_with(|| $name::cmp(&self.$index, &other.$index)))*
            }
        }
    )*};
}

super::for_tuples!(tuples);
