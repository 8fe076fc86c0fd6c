//! Sources that read no memory.

use super::addressing::{Access, Addressing};
use super::{At, Layout, Read, Source, Traversal};
use warpwright::prelude::*;
use warpwright::{Binder, Dims, Result, Strides};

/// The result of [`scalar`].
#[device]
#[derive(Clone, Copy)]
pub struct Splat<T>(T);

/// One value as a source without axes, which broadcasts to any shape. A new value is not a new compile.
///
/// ```
/// # extern crate warpwright_runtime as warpwright;
/// # use {warpwright::prelude::*, warpwright_prims::{self as prims, Elementwise}};
/// let x = Device::any()?.upload(&[1, 2], [2])?;
/// assert_eq!(prims::scalar(10).sub(&x).eval()?.to_vec()?, [9, 8]);
/// # Ok::<(), warpwright::Error>(())
/// ```
pub fn scalar<T: Element>(value: T) -> Splat<T> {
    Splat(value)
}

// SAFETY: it is its own reader, and reads no memory.
unsafe impl<T: Element> Source for Splat<T> {
    type Item = T;
    type Reader = Self;

    fn widest(&self) -> usize {
        0
    }

    fn home(&self) -> Option<&Device> {
        None
    }

    fn shape(&self) -> Result<Dims> {
        Ok(Dims::new())
    }

    fn for_each_layout(&self, _: &mut dyn FnMut(Layout)) {}

    fn bind_reader(&self, _: &Traversal, binder: &mut Binder) {
        self.bind(binder);
    }
}

#[device]
impl<T: Element> Read for Splat<T> {
    type Item = T;

    fn read(&self, _: At) -> T {
        self.0
    }

    fn read_run(&self, _: At, width: usize) -> Sequence<T> {
        Sequence::from_fn(width, |_| self.0)
    }
}

/// The result of [`positions`].
#[derive(Clone)]
pub struct Positions<'a> {
    device: &'a Device,
    shape: Dims,
    /// The axis whose coordinate stands in for the position.
    axis: Option<isize>,
}

/// [`Positions`] in a kernel.
#[device]
pub struct Counter(Addressing);

/// A source of `shape` whose elements are their own row-major positions.
///
/// ```
/// # extern crate warpwright_runtime as warpwright;
/// # use {warpwright::prelude::*, warpwright_prims as prims};
/// let device = Device::any()?;
/// let grid = prims::positions(&device, [2, 3]);
/// let sums = prims::map((grid.along(0), grid.along(1)), device_fn!(|i: usize, j: usize| (10 * i + j) as u8))?;
/// assert_eq!(sums.to_vec()?, [0, 1, 2, 10, 11, 12]);
/// # Ok::<(), warpwright::Error>(())
/// ```
pub fn positions(device: &Device, shape: impl AsRef<[usize]>) -> Positions<'_> {
    Positions { device, shape: Dims::from_slice(shape.as_ref()), axis: None }
}

impl Positions<'_> {
    /// The coordinates along `axis` instead.
    pub fn along(&self, axis: isize) -> Self {
        Self { axis: Some(axis), ..self.clone() }
    }

    fn strides(&self) -> Result<Dims<isize>> {
        let layout = Strides::contiguous(&self.shape)?;
        let Some(axis) = self.axis else { return Ok(layout.strides().into()) };
        let axis = layout.axis(axis)?;
        Ok((0..self.shape.len()).map(|other| isize::from(other == axis)).collect())
    }
}

// SAFETY: it binds a `Counter`, which reads no memory.
unsafe impl Source for Positions<'_> {
    type Item = usize;
    type Reader = Counter;

    fn widest(&self) -> usize {
        0
    }

    fn home(&self) -> Option<&Device> {
        Some(self.device)
    }

    fn shape(&self) -> Result<Dims> {
        self.strides().map(|_| self.shape.clone())
    }

    fn for_each_layout(&self, _: &mut dyn FnMut(Layout)) {}

    fn bind_reader(&self, traversal: &Traversal, binder: &mut Binder) {
        match self.strides() {
            Ok(strides) => {
                let layout =
                    Layout { shape: &self.shape, strides: &strides, size: 0, address: 0, is_updated: false };
                binder.record::<Counter>();
                Access::new(layout, traversal).bind(binder);
            }
            Err(error) => binder.refuse(error),
        }
    }
}

#[device]
impl Read for Counter {
    type Item = usize;

    fn read(&self, at: At) -> usize {
        self.0.offset(at)
    }

    fn read_run(&self, at: At, width: usize) -> Sequence<usize> {
        self.0.offsets(at, width)
    }
}
