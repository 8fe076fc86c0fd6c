//! The elementwise engine: it evaluates a source into a new tensor.

use crate::source::{Lazy, Operands, Read, Source, Traversal, full_width, lazy};
use crate::tuning::BLOCK;
use warpwright::prelude::*;
use warpwright::{DeviceFn, Result};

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
pub fn map<I: Operands, F, C, Out: Element>(
    operands: I,
    function: DeviceFn<F, C>,
) -> Result<DeviceTensor<Out>>
where
    Lazy<I::Sources, F, C>: Source<Item = Out>,
{
    contiguous(lazy(operands, function))
}

/// The elements of `source` in a new tensor, in row-major order.
pub fn contiguous<S: Source>(source: S) -> Result<DeviceTensor<S::Item>> {
    let (device, width) = (source.device(), full_width::<S, S::Item>());
    let traversal = Traversal::new(&source.shape()?, width);
    let mut output = device.uninit(&traversal.shape)?;
    let grid = Grid::covering_with(output.len().div_ceil(width), BLOCK);
    tracing::debug!(target: "warpwright::plan", len = output.len(), width, "map");
    let ragged = !output.len().is_multiple_of(width);
    map_runs::launch(device, grid, traversal.of(&source), &mut output, width, ragged)?;
    Ok(output)
}

/// One run for each thread. The code for a `ragged` end takes long to compile, so it is left out if it can be.
#[kernel]
fn map_runs<R: Read>(source: &R, output: &mut [R::Item], #[comptime] width: usize, #[comptime] ragged: bool) {
    let start = ABSOLUTE_POS * width;
    if start + width <= output.len() {
        output.store_vector(start, &source.read_run(start, width));
    } else if ragged {
        #[unroll(1)]
        for (position, slot) in output.iter_mut().enumerate().skip(start) {
            *slot = source.read(position);
        }
    }
}
