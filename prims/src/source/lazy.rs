//! Elementwise maps that run inside whichever primitive reads them.

use super::{Read, Source, Traversal};
use warpwright::prelude::*;
use warpwright::{Binder, DeviceFn, Dims, Error, Result, Storage, TensorBase};

/// The result of [`lazy`].
#[derive(Clone, Copy)]
pub struct Lazy<Sources, F, C> {
    sources: Sources,
    function: DeviceFn<F, C>,
}

/// A [`Lazy`] in a kernel.
#[device]
pub struct Mapped<Readers, F> {
    readers: Readers,
    function: F,
}

/// What a map takes: one source, or a tuple of up to six that broadcast together.
pub trait Operands {
    /// The sources as a tuple.
    type Sources;

    /// The sources as a tuple.
    fn into_sources(self) -> Self::Sources;
}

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
    Lazy { sources: operands.into_sources(), function }
}

impl<S: Storage> Operands for &TensorBase<S> {
    type Sources = (Self,);

    fn into_sources(self) -> (Self,) {
        (self,)
    }
}

impl<Sources, F, C> Operands for Lazy<Sources, F, C> {
    type Sources = (Self,);

    fn into_sources(self) -> (Self,) {
        (self,)
    }
}

/// The shape that NumPy broadcasts both to.
fn broadcast(a: Dims, b: Dims) -> Result<Dims> {
    let (mut long, short) = if a.len() >= b.len() { (a.clone(), &b) } else { (b.clone(), &a) };
    for (len, &other) in long.iter_mut().rev().zip(short.iter().rev()) {
        match (*len, other) {
            (1, _) => *len = other,
            (_, 1) => {}
            _ if *len == other => {}
            _ => return Err(Error::Shape(format!("the shapes {a:?} and {b:?} do not broadcast together"))),
        }
    }
    Ok(long)
}

macro_rules! arities {
    ($(($($name:ident $index:tt),*))*) => {$(
        impl<$($name: Source),*> Operands for ($($name,)*) {
            type Sources = Self;

            fn into_sources(self) -> Self {
                self
            }
        }

        impl<$($name: Source,)* Out: Element, F: Fn($($name::Item),*) -> Out, Captures: DeviceValue> Source
            for Lazy<($($name,)*), F, Captures>
        {
            type Item = Out;
            type Reader = Mapped<($($name::Reader,)*), F>;
            const WIDEST: usize = {
                let mut widest = 0;
                $(if $name::WIDEST > widest { widest = $name::WIDEST })*
                widest
            };

            fn device(&self) -> &Device {
                self.sources.0.device()
            }

            fn shape(&self) -> Result<Dims> {
                [$(self.sources.$index.shape()?),*].into_iter().try_fold(Dims::new(), broadcast)
            }

            fn densest_axis(&self) -> isize {
                self.sources.0.densest_axis()
            }

            fn bind_reader(&self, traversal: &Traversal, binder: &mut Binder) {
                binder.record::<Self::Reader>();
                binder.tuple([$($index),*].len());
                $(self.sources.$index.bind_reader(traversal, binder);)*
                self.function.bind(binder);
            }
        }

        #[device]
        impl<$($name: Read,)* Out: Element, F: Fn($($name::Item),*) -> Out> Read for Mapped<($($name,)*), F> {
            type Item = Out;

            fn read(&self, position: usize) -> Out {
                (self.function)($(self.readers.$index.read(position)),*)
            }

            fn read_run(&self, position: usize, width: usize) -> Sequence<Out> {
                let runs = ($(self.readers.$index.read_run(position, width),)*);
                Sequence::from_fn(width, |i| (self.function)($(runs.$index[i]),*))
            }

            fn prefetch(&self, position: usize) {
                $(self.readers.$index.prefetch(position);)*
            }
        }
    )*};
}

arities! {
    (A 0)
    (A 0, B 1)
    (A 0, B 1, C 2)
    (A 0, B 1, C 2, D 3)
    (A 0, B 1, C 2, D 3, E 4)
    (A 0, B 1, C 2, D 3, E 4, G 5)
}
