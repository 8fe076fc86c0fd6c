//! Several sources as one, whose elements are tuples.

use super::{At, Layout, Patch, Read, Source, Traversal, broadcast};
use warpwright::prelude::*;
use warpwright::{Binder, Dims, Result};

/// A tuple of up to six sources that broadcast together, as a source of tuples.
///
/// ```
/// # extern crate warpwright_runtime as warpwright;
/// # use {warpwright::prelude::*, warpwright_prims as prims};
/// let x = Device::any()?.upload(&[1, 2], [2])?;
/// assert_eq!(prims::contiguous(prims::Zip((&x, prims::scalar(0.5))))?.to_vec()?, [(1, 0.5), (2, 0.5)]);
/// # Ok::<(), warpwright::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct Zip<Sources>(pub Sources);

/// What a map takes: one source, or a tuple of up to six that broadcast together.
pub trait Operands {
    /// The sources as a tuple.
    type Sources;

    /// The sources as a tuple.
    fn into_sources(self) -> Self::Sources;
}

impl<S: Source> Operands for S {
    type Sources = (S,);

    fn into_sources(self) -> (S,) {
        (self,)
    }
}

macro_rules! arities {
    ($(($($name:ident $index:tt),*))*) => {$(
        impl<$($name: Source),*> Operands for ($($name,)*) {
            type Sources = Self;

            fn into_sources(self) -> Self {
                self
            }
        }

        // SAFETY: it binds a tuple of its sources, whose shapes broadcast to its own.
        unsafe impl<$($name: Source),*> Source for Zip<($($name,)*)> {
            type Item = ($($name::Item,)*);
            type Reader = ($($name::Reader,)*);

            fn widest(&self) -> usize {
                0$(.max(self.0.$index.widest()))*
            }

            fn home(&self) -> Option<&Device> {
                None$(.or(self.0.$index.home()))*
            }

            fn shape(&self) -> Result<Dims> {
                let shape = Dims::new();
                $(let shape = if $index == 0 { self.0.$index.shape()? } else { broadcast(shape, &self.0.$index.shape()?)? };)*
                Ok(shape)
            }

            fn for_each_layout(&self, visit: &mut dyn FnMut(Layout)) {
                $(self.0.$index.for_each_layout(visit);)*
            }

            fn bind_reader(&self, traversal: &Traversal, binder: &mut Binder) {
                binder.tuple([$($index),*].len());
                $(self.0.$index.bind_reader(traversal, binder);)*
            }
        }

        #[device]
        impl<$($name: Read),*> Read for ($($name,)*) {
            type Item = ($($name::Item,)*);

            fn read(&self, at: At) -> Self::Item {
                ($(self.$index.read(at),)*)
            }

            fn read_run(&self, at: At, width: usize) -> Sequence<Self::Item> {
                let runs = ($(self.$index.read_run(at, width),)*);
                Sequence::from_fn(width, |i| ($(runs.$index[i],)*))
            }

            fn prefetch(&self, at: At) {
                $(self.$index.prefetch(at);)*
            }

            fn stage(&self, patch: &Patch) {
                $(self.$index.stage(patch);)*
            }
        }
    )*};
}

/// Calls a macro with the tuples of operands that there can be.
macro_rules! for_arities {
    ($implement:ident) => {
        $implement! {
            (A 0)
            (A 0, B 1)
            (A 0, B 1, C 2)
            (A 0, B 1, C 2, D 3)
            (A 0, B 1, C 2, D 3, E 4)
            (A 0, B 1, C 2, D 3, E 4, G 5)
        }
    };
}

pub(super) use for_arities;

for_arities!(arities);
