//! A tensor of any type as a source or a target of one Rust type.
//!
//! Which width is loaded and how it is converted are enum variants, and so constants of the compiled kernel. rustc
//! compiles an engine once for all stored types, and the kernel is the one that a typed call would give.

use crate::tensor::{Widths, each_width};
use crate::{AnyTensor, DType};
use std::marker::PhantomData;
use warpwright::prelude::*;
use warpwright::{Binder, DeviceType, Dims, Result, words};
use warpwright_prims::__private::{At, Layout, Patch, Read, Traversal, ViewReader, ViewWriter, Write};
use warpwright_prims::{Applied, Elementwise, Function, Source, Target};

#[device]
pub fn from_bits<T: Element>(bits: u64) -> T {
    words::join(Sequence::from_fn(const { words::count::<T>() }, |i| (bits >> (32 * i)) as u32))
}

#[device]
pub fn to_bits<T: Element>(value: T) -> u64 {
    let words = words::split(value);
    u64::from(words[0]) | if words.len() > 1 { u64::from(words[words.len() - 1]) << 32 } else { 0 }
}

type Views<'a> = Widths<TensorView<'a, u8>, TensorView<'a, u16>, TensorView<'a, u32>, TensorView<'a, u64>>;
type Reader = Widths<ViewReader<u8>, ViewReader<u16>, ViewReader<u32>, ViewReader<u64>>;
type Writer = Widths<ViewWriter<u8>, ViewWriter<u16>, ViewWriter<u32>, ViewWriter<u64>>;

/// Each element's bits.
pub struct Raw<'a>(Views<'a>);

/// The elements, converted to `T`.
pub type As<'a, T> = Applied<Raw<'a>, Decode<T>>;

#[device]
pub struct Decode<T>(DType, PhantomData<T>);

#[device]
impl<T: Convert> Function<u64> for Decode<T> {
    type Output = T;

    fn call(&self, bits: u64) -> T {
        self.0.decode(bits)
    }
}

impl AnyTensor {
    pub(crate) fn raw(&self) -> Raw<'_> {
        Raw(match self.storage() {
            Widths::One(tensor) => Widths::One(self.view_of(tensor)),
            Widths::Two(tensor) => Widths::Two(self.view_of(tensor)),
            Widths::Four(tensor) => Widths::Four(self.view_of(tensor)),
            Widths::Eight(tensor) => Widths::Eight(self.view_of(tensor)),
        })
    }

    pub(crate) fn read_as<T: Convert>(&self) -> As<'_, T> {
        self.raw().apply(Decode(self.dtype(), PhantomData))
    }

    /// A new tensor that `write` fills with values, which are converted to `dtype`.
    pub(crate) fn written<T: Convert>(
        device: &Device,
        shape: &[usize],
        dtype: DType,
        write: impl FnOnce(Encoded<T>) -> Result<()>,
    ) -> Result<Self> {
        let mut output = Self::uninit(device, shape, dtype)?;
        let cells = match output.storage_mut()? {
            Widths::One(tensor) => Widths::One(tensor.as_cell()),
            Widths::Two(tensor) => Widths::Two(tensor.as_cell()),
            Widths::Four(tensor) => Widths::Four(tensor.as_cell()),
            Widths::Eight(tensor) => Widths::Eight(tensor.as_cell()),
        };
        write(Encoded(cells, dtype, PhantomData)).map(|()| output)
    }
}

fn bind_width<A, B, C, D>(widths: &Widths<A, B, C, D>, binder: &mut Binder) {
    let index = match widths {
        Widths::One(_) => 0,
        Widths::Two(_) => 1,
        Widths::Four(_) => 2,
        Widths::Eight(_) => 3,
    };
    binder.variant(&<Reader as DeviceType>::VARIANTS[index]);
}

// SAFETY: it binds the variant of its width, and then forwards to that view.
unsafe impl Source for Raw<'_> {
    type Item = u64;
    type Reader = Reader;

    fn widest(&self) -> usize {
        each_width!(&self.0, |view| view.widest())
    }

    fn home(&self) -> Option<&Device> {
        Some(each_width!(&self.0, |view| view.device()))
    }

    fn shape(&self) -> Result<Dims> {
        each_width!(&self.0, |view| Source::shape(&view))
    }

    fn for_each_layout(&self, visit: &mut dyn FnMut(Layout)) {
        each_width!(&self.0, |view| view.for_each_layout(visit));
    }

    fn bind_reader(&self, traversal: &Traversal, binder: &mut Binder) {
        bind_width(&self.0, binder);
        each_width!(&self.0, |view| view.bind_reader(traversal, binder));
    }
}

type Cell<'a, T> = warpwright::TensorCell<'a, warpwright::Buffer<T>>;

/// A target of `T`, which it converts to the tensor's type.
pub struct Encoded<'a, T>(
    Widths<Cell<'a, u8>, Cell<'a, u16>, Cell<'a, u32>, Cell<'a, u64>>,
    DType,
    PhantomData<T>,
);

#[device]
pub struct Encoder<T>(Writer, DType, PhantomData<T>);

// SAFETY: it binds the fields of its writer in their order, and forwards to the one tensor that it holds.
unsafe impl<T: Convert> Target for Encoded<'_, T> {
    type Item = T;
    type Writer = Encoder<T>;

    fn widest(&self) -> usize {
        self.1.size()
    }

    fn home(&self) -> &Device {
        each_width!(&self.0, |cell| cell.device())
    }

    fn first_layout(&self) -> Layout<'_> {
        each_width!(&self.0, |cell| cell.first_layout())
    }

    fn bind_writer(&self, traversal: &Traversal, binder: &mut Binder) {
        binder.record::<Encoder<T>>();
        bind_width(&self.0, binder);
        each_width!(&self.0, |cell| cell.bind_writer(traversal, binder));
        self.1.bind(binder);
        self.2.bind(binder);
    }
}

#[device]
fn widened<T: Int>(run: Sequence<T>) -> Sequence<u64> {
    Sequence::from_fn(run.len(), |i| u64::cast_from(run[i]))
}

#[device]
fn narrowed<T: Int>(run: &[u64]) -> Sequence<T> {
    Sequence::from_fn(run.len(), |i| T::cast_from(run[i]))
}

macro_rules! on_device {
    ($($width:ident)*) => {
        #[device]
        impl Read for Reader {
            type Item = u64;

            fn read(&self, at: At) -> u64 {
                match self { $(Widths::$width(reader) => u64::cast_from(reader.read(at)),)* }
            }

            fn read_run(&self, at: At, width: usize) -> Sequence<u64> {
                match self { $(Widths::$width(reader) => widened(reader.read_run(at, width)),)* }
            }

            fn prefetch(&self, at: At) {
                match self { $(Widths::$width(reader) => reader.prefetch(at),)* }
            }

            fn stage(&self, patch: &Patch) {
                match self { $(Widths::$width(reader) => reader.stage(patch),)* }
            }
        }

        #[device]
        impl<T: Convert> Write for Encoder<T> {
            type Item = T;

            fn write(&mut self, at: At, value: T) {
                let bits = self.1.encode(value);
                match &mut self.0 { $(Widths::$width(writer) => writer.write(at, narrowed(&[bits])[0]),)* }
            }

            fn write_run(&mut self, at: At, values: &[T]) {
                let bits = Sequence::from_fn(values.len(), |i| self.1.encode(values[i]));
                match &mut self.0 { $(Widths::$width(writer) => writer.write_run(at, &narrowed(&bits)),)* }
            }

            fn skew(&self, at: At, width: usize) -> usize {
                match &self.0 { $(Widths::$width(writer) => writer.skew(at, width),)* }
            }
        }
    };
}

on_device!(One Two Four Eight);
