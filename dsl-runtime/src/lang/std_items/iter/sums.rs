//! `Sum` and `Product`.

use crate::describe::Callee;
use crate::describe::mirror::{self, Mirror};
use crate::describe::twin::{any, callee_of};
use crate::device;
use crate::lang::{Numeric, Scalar};

/// The device side of `Sum<Item>` or `Product<Item>`. It cannot be a `Mirror`, since their method is generic.
#[diagnostic::on_unimplemented(
    message = "device code cannot add up or multiply `{Item}` into `{Self}`",
    note = "put `#[device]` on the `impl Sum` or `impl Product`, or use `fold`"
)]
pub trait Folds<Trait, Item = Self> {
    fn fold_callee<I: Iterator<Item = Item> + Mirror<mirror::Iterator>>() -> Callee;
}

#[device(mirror = SumMethods)]
impl<I: Iterator> I {
    #[intrinsic(S::fold_callee::<I>())]
    fn sum<S: Folds<mirror::Sum, I::Item>>(self) -> S {}

    #[intrinsic(S::fold_callee::<I>())]
    fn product<S: Folds<mirror::Product, I::Item>>(self) -> S {}
}

/// A number, or a reference to one.
#[device(track_caller)]
pub trait Term<T> {
    fn value(self) -> T;
}

#[device(track_caller)]
impl<T: Numeric> Term<T> for T {
    fn value(self) -> T {
        self
    }
}

#[device(track_caller)]
impl<T: Numeric> Term<T> for &T {
    fn value(self) -> T {
        *self
    }
}

#[diagnostic::do_not_recommend]
impl<T: Numeric, Item: Term<T>> Folds<mirror::Sum, Item> for T {
    fn fold_callee<I: Iterator<Item = Item> + Mirror<mirror::Iterator>>() -> Callee {
        callee_of(|| sum::on_device::<T, I>(any()))
    }
}

#[diagnostic::do_not_recommend]
impl<T: Numeric, Item: Term<T>> Folds<mirror::Product, Item> for T {
    fn fold_callee<I: Iterator<Item = Item> + Mirror<mirror::Iterator>>() -> Callee {
        callee_of(|| product::on_device::<T, I>(any()))
    }
}

#[device(mirror)]
fn sum<T: Numeric, I: Iterator<Item: Term<T>>>(terms: I) -> T {
    // std's sum of no floats is minus zero, and `half` accumulates in `f32`.
    match const { T::TYPE.is_narrow_float() } {
        true => T::cast_from(terms.fold(-0.0, |sum, term| sum + f32::cast_from(term.value()))),
        false => terms.fold(T::cast_from(-0.0f32), |sum, term| sum + term.value()),
    }
}

#[device(mirror)]
fn product<T: Numeric, I: Iterator<Item: Term<T>>>(terms: I) -> T {
    match const { T::TYPE.is_narrow_float() } {
        true => T::cast_from(terms.fold(1.0, |product, term| product * f32::cast_from(term.value()))),
        false => terms.fold(T::ONE, |product, term| product * term.value()),
    }
}
