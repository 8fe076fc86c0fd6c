//! Elementwise maps that run inside whichever primitive reads them.

use super::zip::for_arities;
use super::{At, Layout, Operands, Patch, Read, Source, Traversal, Zip};
use std::marker::PhantomData;
use warpwright::prelude::*;
use warpwright::{Binder, DeviceFn, Dims, Input, Result};

/// A source with a function applied to each element. Nothing runs until a primitive reads it.
#[device]
#[derive(Clone, Copy)]
#[must_use = "nothing runs until a primitive reads it; call `eval` for a tensor"]
pub struct Applied<S, F> {
    pub(crate) source: S,
    pub(crate) function: F,
}

/// The result of [`lazy`].
pub type Lazy<Sources, F, C> = Applied<Zip<Sources>, DeviceFn<F, C>>;

/// A function of one element, as a `#[device]` value.
#[device]
pub trait Function<T> {
    /// The result's element type.
    type Output: Element;

    /// The result for `element`.
    fn call(&self, element: T) -> Self::Output;
}

/// A host value that arrives in a kernel as a [`Function`]: one of those itself, or a `device_fn!`.
///
/// # Safety
/// `bind_function` must describe an `OnDevice`. To add a function, implement [`Function`] instead.
#[diagnostic::on_unimplemented(
    message = "this function cannot be applied to operands of the types `{T}`",
    note = "a `device_fn!` must take each operand's element type, and return an element type"
)]
pub unsafe trait Apply<T> {
    /// What the kernel gets.
    type OnDevice: Function<T>;

    /// Describes that to `binder`.
    fn bind_function(&self, binder: &mut Binder);
}

/// A closure that takes the fields of a tuple.
#[device]
pub struct Spread<F>(F);

/// Applies `function` to each element of `operands` when a primitive reads it, with no tensor in between.
///
/// ```
/// # extern crate warpwright_runtime as warpwright;
/// # use {warpwright::prelude::*, warpwright_prims::{self as prims, op}};
/// let x = Device::any()?.upload(&[3.0f32, 4.0], [2])?;
/// let squares = prims::lazy(&x, device_fn!(|x: f32| x * x));
/// assert_eq!(prims::reduce(squares, op::Sum, ..)?.to_vec()?, [25.0]);
/// # Ok::<(), warpwright::Error>(())
/// ```
pub fn lazy<I: Operands, F, C>(operands: I, function: DeviceFn<F, C>) -> Lazy<I::Sources, F, C> {
    Applied { source: Zip(operands.into_sources()), function }
}

/// `function` as a launch argument.
pub(crate) fn applying<T, F: Apply<T>>(function: &F) -> impl Input<F::OnDevice> {
    struct Argument<'a, T, F>(&'a F, PhantomData<T>);

    // SAFETY: `Apply` binds its `OnDevice`.
    unsafe impl<T, F: Apply<T>> Input<F::OnDevice> for Argument<'_, T, F> {
        fn pass(&self, binder: &mut Binder) {
            self.0.bind_function(binder);
        }
    }
    Argument(function, PhantomData)
}

// SAFETY: a device value binds its own type.
#[diagnostic::do_not_recommend]
unsafe impl<T, F: Function<T> + DeviceValue> Apply<T> for F {
    type OnDevice = F;

    fn bind_function(&self, binder: &mut Binder) {
        self.bind(binder);
    }
}

macro_rules! closures {
    ($(($($name:ident $index:tt),*))*) => {$(
        // SAFETY: it binds a `Spread`, whose one field is the closure.
        unsafe impl<$($name,)* Out: Element, F: Fn($($name),*) -> Out, Captures: DeviceValue> Apply<($($name,)*)> for DeviceFn<F, Captures> {
            type OnDevice = Spread<F>;

            fn bind_function(&self, binder: &mut Binder) {
                binder.record::<Spread<F>>();
                self.bind(binder);
            }
        }

        #[device]
        impl<$($name,)* Out: Element, F: Fn($($name),*) -> Out> Function<($($name,)*)> for Spread<F> {
            type Output = Out;

            fn call(&self, operands: ($($name,)*)) -> Out {
                (self.0)($(operands.$index),*)
            }
        }
    )*};
}

for_arities!(closures);

// SAFETY: it binds the two fields of its reader in their order.
unsafe impl<S: Source, F: Apply<S::Item>> Source for Applied<S, F> {
    type Item = <F::OnDevice as Function<S::Item>>::Output;
    type Reader = Applied<S::Reader, F::OnDevice>;

    fn widest(&self) -> usize {
        self.source.widest()
    }

    fn home(&self) -> Option<&Device> {
        self.source.home()
    }

    fn shape(&self) -> Result<Dims> {
        self.source.shape()
    }

    fn for_each_layout(&self, visit: &mut dyn FnMut(Layout)) {
        self.source.for_each_layout(visit);
    }

    fn bind_reader(&self, traversal: &Traversal, binder: &mut Binder) {
        binder.record::<Self::Reader>();
        self.source.bind_reader(traversal, binder);
        self.function.bind_function(binder);
    }
}

#[device]
impl<R: Read, F: Function<R::Item>> Read for Applied<R, F> {
    type Item = F::Output;

    fn read(&self, at: At) -> F::Output {
        self.function.call(self.source.read(at))
    }

    fn read_run(&self, at: At, width: usize) -> Sequence<F::Output> {
        let run = self.source.read_run(at, width);
        Sequence::from_fn(width, |i| self.function.call(run[i]))
    }

    fn prefetch(&self, at: At) {
        self.source.prefetch(at);
    }

    fn stage(&self, patch: &Patch) {
        self.source.stage(patch);
    }
}
