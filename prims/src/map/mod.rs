//! The elementwise engine: it evaluates a source into a target.

pub(crate) mod assemble;
pub(crate) mod create;
mod kernels;
mod plan;

use crate::sealed::Sealed;
use crate::source::{Current, Lazy, Operands, Source, Target, check_broadcasts, full_width, lazy, locate};
use crate::tuning::BLOCK;
use kernels::{map_patches, map_runs};
use plan::Plan;
use warpwright::prelude::*;
use warpwright::{DeviceFn, Result, StorageMut, TensorBase};

/// Applies `function` to each element of one source, or of a tuple of sources that broadcast together.
///
/// ```
/// # extern crate warpwright_runtime as warpwright;
/// # use {warpwright::prelude::*, warpwright_prims as prims};
/// let device = Device::any()?;
/// let (x, bias) = (device.upload(&[1, 2, 3, 4], [2, 2])?, device.upload(&[10, 20], [2])?);
/// let scale = 2;
/// let y = prims::map((&x, &bias), device_fn!(|x: i32, b: i32| x * scale + b))?;
/// assert_eq!(y.to_vec()?, [12, 24, 16, 28]);
/// # Ok::<(), warpwright::Error>(())
/// ```
#[track_caller]
pub fn map<I: Operands, F, C, Out: Element>(
    operands: I,
    function: DeviceFn<F, C>,
) -> Result<DeviceTensor<Out>>
where
    Lazy<I::Sources, F, C>: Source<Item = Out>,
{
    let _call = warpwright::CallSite::enter();
    contiguous(lazy(operands, function))
}

/// The elements of `source` in a new tensor, in row-major order.
#[track_caller]
pub fn contiguous<S: Source>(source: S) -> Result<DeviceTensor<S::Item>> {
    let _call = warpwright::CallSite::enter();
    let (device, shape) = locate(&source)?;
    let mut output = device.uninit(&shape)?;
    run(&source, &&mut output)?;
    Ok(output)
}

/// Writes `source`, broadcast to the shape of `target`, to `target`. A source of tuples can go to a tuple of targets.
///
/// ```
/// # extern crate warpwright_runtime as warpwright;
/// # use {warpwright::prelude::*, warpwright_prims as prims};
/// let device = Device::any()?;
/// let mut x = device.zeros([2, 3])?;
/// prims::copy(&device.upload(&[7, 8], [2])?, &mut x.step_by_mut(1, 2)?)?;
/// assert_eq!(x.to_vec()?, [7, 0, 8, 7, 0, 8]);
/// # Ok::<(), warpwright::Error>(())
/// ```
#[track_caller]
pub fn copy<S: Source, T: Target<Item = S::Item>>(source: S, target: T) -> Result<()> {
    let _call = warpwright::CallSite::enter();
    check_broadcasts(&source.shape()?, target.first_layout().shape)?;
    target.check_writable()?;
    run(&source, &target)
}

/// Replaces each element of `target`, in one pass. `change` gets its elements as a source, and returns the new ones.
///
/// ```
/// # extern crate warpwright_runtime as warpwright;
/// # use {warpwright::prelude::*, warpwright_prims::{self as prims, Elementwise}};
/// let mut x = Device::any()?.upload(&[-1.0f32, 2.0], [2])?;
/// prims::update(&mut x, |x| x.relu().mul(3.0))?;
/// assert_eq!(x.to_vec()?, [0.0, 6.0]);
/// # Ok::<(), warpwright::Error>(())
/// ```
#[track_caller]
pub fn update<'a, M: StorageMut, S: Source<Item = M::Element>>(
    target: &'a mut TensorBase<M>,
    change: impl FnOnce(Current<'a, M>) -> S,
) -> Result<()> {
    let _call = warpwright::CallSite::enter();
    let cell = target.as_cell();
    copy(change(Current(cell)), cell)
}

/// A tuple of up to four elements.
pub trait Fields: Element + Sealed {
    /// A tensor for each field.
    type Tensors;

    #[doc(hidden)]
    fn unzip(source: impl Source<Item = Self>) -> Result<Self::Tensors>;
}

/// A new tensor for each field of the tuples in `source`, in one pass.
///
/// ```
/// # extern crate warpwright_runtime as warpwright;
/// # use {warpwright::prelude::*, warpwright_prims as prims};
/// let x = Device::any()?.upload(&[7, 12], [2])?;
/// let (tens, is_odd) = prims::unzip(prims::lazy(&x, device_fn!(|x: i32| (x / 10, x % 2 == 1))))?;
/// assert_eq!((tens.to_vec()?, is_odd.to_vec()?), (vec![0, 1], vec![true, false]));
/// # Ok::<(), warpwright::Error>(())
/// ```
#[track_caller]
pub fn unzip<S: Source<Item: Fields>>(source: S) -> Result<<S::Item as Fields>::Tensors> {
    let _call = warpwright::CallSite::enter();
    Fields::unzip(source)
}

macro_rules! fields {
    ($(($($name:ident $index:tt),*))*) => {$(
        impl<$($name),*> Sealed for ($($name,)*) {}

        impl<$($name: Element),*> Fields for ($($name,)*) {
            type Tensors = ($(DeviceTensor<$name>,)*);

            fn unzip(source: impl Source<Item = Self>) -> Result<Self::Tensors> {
                let (device, shape) = locate(&source)?;
                let mut outputs = ($(device.uninit::<$name>(&shape)?,)*);
                run(&source, &($(&mut outputs.$index,)*))?;
                Ok(outputs)
            }
        }
    )*};
}

fields! {
    (A 0, B 1)
    (A 0, B 1, C 2)
    (A 0, B 1, C 2, D 3)
}

pub(crate) fn run<S: Source, T: Target<Item = S::Item>>(source: &S, target: &T) -> Result<()> {
    let (device, layout) = (target.home(), target.first_layout());
    if layout.shape.contains(&0) {
        return Ok(());
    }
    match Plan::new(
        device,
        &|visit| source.for_each_layout(visit),
        layout,
        full_width(source.widest().max(target.widest())),
    ) {
        Plan::Runs { traversal, len, rows } => {
            let width = traversal.width;
            tracing::debug!(target: "warpwright::plan", len, width, skewed = rows.is_some(), "map");
            let threads = rows.map_or(len.div_ceil(width), |(count, runs)| count * runs.divisor());
            let (grid, ragged) =
                (Grid::covering_with(threads, BLOCK), rows.is_some() || !len.is_multiple_of(width));
            map_runs::launch(
                device,
                grid,
                traversal.of(source),
                traversal.onto(target),
                len,
                rows,
                width,
                ragged,
            )
        }
        Plan::Patches { traversal, shape, shared_bytes } => {
            let ([outer, rows, columns], width) = (traversal.lens(), traversal.width);
            tracing::debug!(target: "warpwright::plan", outer, rows, columns, width, "map in patches");
            let counts = [rows.div_ceil(shape.rows.most), columns.div_ceil(shape.columns.most)];
            let grid = Grid::new(outer * counts[0] * counts[1], BLOCK).with_shared::<u8>(shared_bytes);
            let counts = counts.map(|count| FastDivmod::new(count as u32));
            map_patches::launch(
                device,
                grid,
                traversal.of(source),
                traversal.onto(target),
                shape,
                [rows, columns],
                counts,
                width,
            )
        }
    }
}
