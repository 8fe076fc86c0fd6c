//! Iterators. Each has one device function, its *step*, which every loop and method here is built on.
//!
//! A step is `next`, except that it may pass over an item and give nothing yet. So a `filter` needs no loop of its own,
//! and a chain of adaptors becomes the one flat loop that you would write by hand.
//!
//! Lowering itself keeps the *indexed* iterators, of which it can compute any item directly: those of ranges, arrays
//! and slices, under the adaptors that take no closure. They skip in one move, and `for` counts through them.

mod adaptors;
mod backwards;
mod consumers;
mod flattening;
pub mod sources;
mod sums;

use crate::describe::mirror::{self, Mirror};
use crate::describe::twin::{Slot, any, callee_of};
use crate::describe::{Callee, End, Intrinsic, Resolved};
use crate::device;

pub use adaptors::{AdaptorMethods, PeekableMethods, ReferenceMethods};
pub use consumers::{DoubleEndedMethods, IteratorMethods};
pub use flattening::FlatteningMethods;
pub use sources::{RangeInclusiveMethods, RangeMethods};
pub use sums::{Folds, SumMethods};

/// `None` at the end, and `Some(None)` where it has passed over an item.
type Step<T> = Option<Option<T>>;

/// What `for` takes.
#[diagnostic::on_unimplemented(
    message = "device code cannot loop over `{Self}`",
    note = "if the type is yours, put `#[device]` on its `impl Iterator` or `impl IntoIterator`"
)]
pub trait Iterable: IntoIterator<IntoIter: Mirror<mirror::Iterator>> + Mirror<mirror::IntoIterator> {}

#[diagnostic::do_not_recommend]
impl<T: IntoIterator<IntoIter: Mirror<mirror::Iterator>> + Mirror<mirror::IntoIterator>> Iterable for T {}

#[diagnostic::do_not_recommend]
impl<I: Iterator + Mirror<mirror::Iterator>> Mirror<mirror::IntoIterator> for I {
    fn callee() -> Callee {
        Callee::intrinsic(Intrinsic::Identity)
    }
}

/// Resolves the slot of a `for` loop.
pub fn iterable<T: Iterable>(_: Slot<T>) -> Resolved {
    Resolved::Iterable {
        start: <T as Mirror<mirror::IntoIterator>>::callee,
        step: || callee_of(|| step::on_device::<T::IntoIter>(any())),
    }
}

#[device(mirror = IntoIterMethods)]
impl<T: IntoIterator> T {
    #[intrinsic(<T as Mirror<mirror::IntoIterator>>::callee())]
    fn into_iter(self) -> T::IntoIter {}
}

/// One of std's iterators, whose fields are private, and what stands for them on the device.
pub trait Adaptor {
    type State;
}

#[device(mirror)]
#[intrinsic(Intrinsic::Identity)]
fn made<A: Adaptor>(state: A::State) -> A {}

#[device(mirror)]
#[intrinsic(Intrinsic::Identity)]
fn state<A: Adaptor>(adaptor: &mut A) -> &mut A::State {}

#[device(mirror)]
#[intrinsic(Intrinsic::HasPositions)]
fn has_positions<I>(items: &I) -> bool {}

#[device(mirror)]
#[intrinsic(Intrinsic::IsCountable)]
fn is_countable<I>(items: &I) -> bool {}

/// Skips `count` items in one move if it can, and gives how many are still to be skipped.
#[device(mirror)]
#[intrinsic(Intrinsic::PassOver)]
fn pass_over<I>(items: &mut I, count: usize) -> usize {}

#[device(mirror)]
#[intrinsic(Intrinsic::HasItems)]
fn has_items<I>(items: &I) -> bool {}

#[device(mirror)]
#[intrinsic(Intrinsic::TakeItem(End::Front))]
fn take_front<I: Iterator>(items: &mut I) -> I::Item {}

#[device(mirror)]
#[intrinsic(Intrinsic::TakeItem(End::Back))]
fn take_back<I: Iterator>(items: &mut I) -> I::Item {}

#[device(mirror)]
#[intrinsic(<I as Mirror<mirror::Iterator>>::callee())]
fn own_step<I: Iterator>(items: &mut I) -> Step<I::Item> {}

#[device(mirror)]
#[intrinsic(<I as Mirror<mirror::DoubleEndedIterator>>::callee())]
fn own_step_back<I: DoubleEndedIterator>(items: &mut I) -> Step<I::Item> {}

#[device(mirror)]
fn step<I: Iterator>(items: &mut I) -> Step<I::Item> {
    if has_positions(items) { has_items(items).then(|| Some(take_front(items))) } else { own_step(items) }
}

#[device(mirror)]
fn step_back<I: DoubleEndedIterator>(items: &mut I) -> Step<I::Item> {
    if has_positions(items) { has_items(items).then(|| Some(take_back(items))) } else { own_step_back(items) }
}

/// The step of an iterator whose `next` or `next_back`, which `Method` marks, is the user's.
pub fn step_by_method<Method, I: Iterator + Mirror<Method>>() -> Callee {
    callee_of(|| step_of_user::on_device::<Method, I, I::Item>(any()))
}

#[device(mirror)]
#[intrinsic(<I as Mirror<Method>>::callee())]
fn call_user<Method, I: Mirror<Method>, T>(items: &mut I) -> Option<T> {}

#[device(mirror)]
fn step_of_user<Method, I: Mirror<Method>, T>(items: &mut I) -> Step<T> {
    Some(Some(call_user::<Method, I, T>(items)?))
}

#[device(mirror)]
impl<I: Iterator> Iterator for &mut I {
    fn step(&mut self) -> Step<I::Item> {
        step(&mut **self)
    }
}

#[device(mirror)]
impl<I: DoubleEndedIterator> DoubleEndedIterator for &mut I {
    fn step_back(&mut self) -> Step<I::Item> {
        step_back(&mut **self)
    }
}

/// Declares the state of each adaptor.
macro_rules! states {
    ($([$($generics:tt)*] $adaptor:ty = $state:ty;)*) => {$(
        impl<$($generics)*> super::Adaptor for $adaptor {
            type State = $state;
        }
    )*};
}

use states;
