//! What a twin is written with.
//!
//! A twin has its function's parameters, and returns a [`Twin`]. That holds a *describer*: a closure of size zero
//! that yields the [`Callee`]. Twins never run. A caller's never-run body makes the same call as the original, so
//! that rustc infers and coerces alike, and then calls the twin with arguments of the same types. That ties the
//! describer's type to a [`Slot`], and since that type has one value, the slot is enough to call it.

use super::choice::{Chosen, Concrete};
use super::mirror::{self, Mirror};
use super::{Binder, Callee, DeviceType, DeviceValue, Indirection, Resolved};
use crate::lang::Scalar;
use std::marker::PhantomData;

/// A hole whose type rustc infers.
pub struct Slot<T: ?Sized>(PhantomData<fn() -> Box<T>>);

impl<T: ?Sized> Clone for Slot<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: ?Sized> Copy for Slot<T> {}

pub trait Describe: Fn() -> Callee + Copy {}

impl<D: Fn() -> Callee + Copy> Describe for D {}

/// What a twin returns: the types of its function's result, of `self` if it is a method, and of its describer.
pub struct Twin<Result: ?Sized, Receiver: ?Sized, D>(Slot<Result>, Slot<Receiver>, D);

pub fn twin<Result: ?Sized, Receiver: ?Sized, D>(describer: D) -> Twin<Result, Receiver, D> {
    Twin(slot(), slot(), describer)
}

/// `!`, which stable Rust allows only as a return type.
pub type Never = <fn() -> ! as Returns>::Output;

pub trait Returns {
    type Output;
}

impl<R> Returns for fn() -> R {
    type Output = R;
}

pub fn slot<T: ?Sized>() -> Slot<T> {
    Slot(PhantomData)
}

/// The one value of a closure that captures nothing but slots.
pub(crate) fn conjure<F: Copy>() -> F {
    const { assert!(size_of::<F>() == 0, "this closure may not capture") };
    // SAFETY: `F` has no bytes. Callers pass only the types of closures that the macros write.
    unsafe { std::mem::zeroed() }
}

/// What the host gets for calling something that only a device can do.
#[track_caller]
pub fn device_only(what: &str) -> ! {
    panic!("{what} exists only on the device: launch a kernel instead of calling this function on the host")
}

#[track_caller]
pub fn position(name: &str) -> usize {
    device_only(name)
}

// In the never-run body.

pub fn any<T>() -> T {
    unreachable!("twins are never run")
}

pub fn slot_of<T>(_: T) -> Slot<T> {
    slot()
}

pub fn value_of<T>(_: Slot<T>) -> T {
    any()
}

pub fn pin<T>(_: Slot<T>, value: T) -> T {
    value
}

pub fn pin_ref<T: ?Sized>(_: Slot<T>, place: &T) -> &T {
    place
}

pub fn place_of<'a, T: ?Sized>(_: Slot<T>) -> &'a mut T {
    any()
}

pub fn reference<T: Reference>(operand: &T) -> &T {
    operand
}

/// Hides a type from rustc's expectations: what the context expects of `Output` is not demanded of the arguments.
pub trait Unexpected {
    type Output;
}

impl<T> Unexpected for Slot<T> {
    type Output = T;
}

/// As [`pin`], where the context's type is only a hint.
pub fn observe<T>(_: Slot<T>, _: T) -> <Slot<T> as Unexpected>::Output {
    any()
}

/// `check` holds a pattern that compiles only if the value came from a constructor, not a function.
pub fn constructed<T>(_: Slot<T>, value: T, _check: fn(T)) -> T {
    value
}

/// Ties the describer of a function's twin. `result` is that of a call of the function with the same arguments.
pub fn link_function<R, Receiver: ?Sized, D>(_: Slot<D>, _result: R, _: Twin<R, Receiver, D>) {}

/// The function item that a path names. `_link` holds the call of its twin.
pub fn named<F>(_: Slot<F>, function: F, _link: ()) -> F {
    function
}

/// Ties the describer and the receiver of a method's twin, and gives its result.
pub fn link_method<R, Receiver: ?Sized, D>(
    _: Slot<D>,
    _: Slot<Receiver>,
    _: Twin<R, Receiver, D>,
) -> <Slot<R> as Unexpected>::Output {
    any()
}

pub fn constant<T, F: Fn() -> T>(_: Slot<F>, _: F) -> T {
    any()
}

pub fn same<T>(_: T, _: T) {}

pub fn printable<T: Printable + ?Sized>(value: &T) -> &T {
    value
}

/// Ties a function that is named as a value, and the describer of its twin.
pub fn function<Args, F: Arity<Args>, Receiver: ?Sized, D>(
    _: Slot<D>,
    _: Slot<F>,
    _: F,
    _twin: impl Arity<Args, Output = Twin<F::Output, Receiver, D>>,
) -> F::Function {
    any()
}

pub trait Arity<Args> {
    type Output;
    type Function;
}

macro_rules! arities {
    ($($count:literal ($($arg:ident)*))*) => {$(
        impl<R, F: Fn($($arg),*) -> R, $($arg),*> Arity<($($arg,)*)> for F {
            type Output = R;
            type Function = F;
        }

        impl<T> NoTwin<$count, T> {
            #[allow(clippy::too_many_arguments)]
            pub fn on_device<R, $($arg),*>($(_: $arg),*) -> Twin<R, (), fn() -> Callee>
            where
                T: DeviceFunction,
            {
                any()
            }
        }
    )*};
}

arities! {
    0 () 1 (A) 2 (A B) 3 (A B C) 4 (A B C D) 5 (A B C D E) 6 (A B C D E G) 7 (A B C D E G H) 8 (A B C D E G H I)
}

#[diagnostic::on_unimplemented(
    message = "device code cannot format `{Self}`",
    note = "format scalars, and arrays and tuples of them; write text into the format string"
)]
pub trait Printable {}

#[diagnostic::on_unimplemented(
    message = "device code cannot dereference `{Self}`",
    note = "only references can be dereferenced"
)]
pub trait Reference {}

impl<T: ?Sized> Reference for &T {}
impl<T: ?Sized> Reference for &mut T {}

/// The types that literals directly under a cast to `Self` take.
pub trait CastTarget {
    type Int;
    type Float;
}

/// Stands in for the twin of a function that has none, so that the error can say so.
pub struct NoTwin<const ARITY: usize, T = HostFunction>(T);

pub struct HostFunction;

#[diagnostic::on_unimplemented(
    message = "device code can only call `#[device]` functions",
    label = "this function is not `#[device]`",
    note = "put `#[device]` on its definition, or call it on the host and pass the result to the kernel"
)]
pub trait DeviceFunction {}

// After the body: each slot's meaning.

/// rustc blames an unmet bound on the argument, and this call gives the argument the user's span.
pub fn blamed<T>(argument: T) -> T {
    argument
}

pub fn scalar<T: Scalar>(_: Slot<T>) -> Resolved {
    Resolved::Type(T::TYPE)
}

pub fn called<D: Describe, F>(_: Slot<D>, function: Slot<F>) -> Resolved {
    Resolved::Call(describe::<D>, Chosen::item(function))
}

pub fn describe<D: Describe>() -> Callee {
    conjure::<D>()()
}

pub fn value<T: DeviceValue, F: Fn() -> T + Copy>(_: Slot<F>) -> Resolved {
    Resolved::Constant(|binder: &mut Binder| conjure::<F>()().bind(binder))
}

pub fn variants<T: DeviceType>(_: Slot<T>) -> Resolved {
    Resolved::Variants(T::VARIANTS)
}

pub fn array_len<T, const N: usize>(_: Slot<[T; N]>) -> Resolved {
    Resolved::Count(N)
}

pub fn coerced<T: ?Sized>(target: Slot<T>) -> Resolved {
    Resolved::Indirection(Indirection::of(target))
}

/// A `move` closure takes the first reference among the `bases` of a place, and only otherwise the place itself.
pub fn moves_inward(bases: &[Indirection], moves_place: Resolved) -> Resolved {
    bases
        .iter()
        .find(|base| base.references > 0)
        .map_or(moves_place, |reference| Resolved::Flag(reference.mutable))
}

pub fn operator<Trait, L: Mirror<Trait, R> + ?Sized, R: ?Sized>(
    _: Trait,
    _: Slot<L>,
    _: Slot<R>,
) -> Resolved {
    Resolved::Callee(L::callee)
}

/// Asks whether two slots' types have some property, where the answer may be no.
/// `(&Probe(..)).method()` finds the impl for `Probe` if its bounds hold, and else the one for `&Probe`.
pub struct Probe<L: ?Sized, R: ?Sized>(pub Slot<L>, pub Slot<R>);

/// The types whose `a op= b` evaluates `b` first. A type parameter is never one, whatever it stands for.
pub trait BuiltIn {}

pub trait HasBuiltInAssign {
    fn built_in_assign(&self) -> Resolved {
        Resolved::Flag(true)
    }
}

pub trait HasIndexMut {
    fn mutable_index(&self) -> Resolved;
}

pub trait HasConcreteReceiver {
    fn method_call(&self) -> Resolved;
}

pub trait HasCopy {
    fn moves(&self) -> Resolved {
        Resolved::Flag(false)
    }
}

/// The answers for types that lack the property.
pub trait HasNeither<L: ?Sized, R: ?Sized> {
    fn built_in_assign(&self) -> Resolved {
        Resolved::Flag(false)
    }

    fn mutable_index(&self) -> Resolved {
        Resolved::Flag(false)
    }

    fn method_call(&self) -> Resolved
    where
        R: Describe + Sized,
    {
        Resolved::Call(describe::<R>, Chosen::Method(None))
    }

    fn moves(&self) -> Resolved {
        Resolved::Flag(true)
    }
}

impl<L: Concrete + ?Sized, D: Describe> HasConcreteReceiver for Probe<L, D> {
    fn method_call(&self) -> Resolved {
        Resolved::Call(describe::<D>, Chosen::Method(Some(L::HOST_METHODS)))
    }
}

impl<L: Copy, R: ?Sized> HasCopy for Probe<L, R> {}

impl<L: BuiltIn, R: BuiltIn> HasBuiltInAssign for Probe<L, R> {}

impl<L: Mirror<mirror::IndexMut, R> + ?Sized, R> HasIndexMut for Probe<L, R> {
    fn mutable_index(&self) -> Resolved {
        Resolved::Callee(L::callee)
    }
}

impl<L: ?Sized, R: ?Sized> HasNeither<L, R> for &Probe<L, R> {}

/// `#[device]` implements these for its type, which conflicts with the blanket impls if it has the std trait.
pub trait DeviceTypesCannotImplementDrop {}
pub trait DeviceTypesCannotImplementDeref {}

#[allow(drop_bounds, reason = "a hand-written `Drop` is exactly what this detects")]
impl<T: Drop> DeviceTypesCannotImplementDrop for T {}
impl<T: std::ops::Deref> DeviceTypesCannotImplementDeref for T {}

/// The callee of the twin that `call` would call.
pub(crate) fn callee_of<R, D: Describe>(_call: impl FnOnce() -> Twin<R, (), D>) -> Callee {
    describe::<D>()
}
