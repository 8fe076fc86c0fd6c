//! The gather engine. Every index is checked.

mod kernels;

use crate::source::{Source, Traversal, dividing, full_width};
use crate::tuning::{BLOCK, GATHER_STAGED_BYTES, GATHER_STAGED_DENSITY};
use kernels::{Anchors, gather_direct, gather_staged};
use warpwright::prelude::*;
use warpwright::{Dims, Error, Result, StrideMap, Strides};

/// Picks elements of `source` along `axis`: for axis 1, `output[i][j][k] = source[i][indices[i][j][k]][k]`.
///
/// The output has the shape of `indices`. On the other axes, `source` may be longer than `indices`, or have
/// length 1. A negative index counts from the end; one that is out of range is a fault.
///
/// ```
/// # extern crate warpwright_runtime as warpwright;
/// # use {warpwright::prelude::*, warpwright_prims as prims};
/// let device = Device::any()?;
/// let (x, indices) = (device.upload(&[1, 2, 3, 4, 5, 6], [2, 3])?, device.upload(&[-1i64, 0], [2, 1])?);
/// assert_eq!(prims::gather(&x, 1, &indices)?.to_vec()?, [3, 4]);
/// # Ok::<(), warpwright::Error>(())
/// ```
pub fn gather<S: Source, I: Source<Item: Int>>(
    source: S,
    axis: isize,
    indices: I,
) -> Result<DeviceTensor<S::Item>> {
    let (device, layout, shape) = (source.device(), Strides::contiguous(&source.shape()?)?, indices.shape()?);
    let axis = layout.axis(axis)?;
    let anchors = anchors(&layout, axis, &shape)?;
    let mut output = device.uninit(&shape)?;
    if output.is_empty() {
        return Ok(output);
    }

    // Staging pays where rows are contiguous, fit, keep a block busy, and are mostly used.
    let (len, picks) = (anchors.len, shape[axis]);
    let staged = axis + 1 == shape.len()
        && (1..=GATHER_STAGED_BYTES).contains(&len.saturating_mul(size_of::<S::Item>()))
        && picks >= BLOCK.max(len / GATHER_STAGED_DENSITY)
        && output.len() / picks >= device.properties().multiprocessors;
    tracing::debug!(target: "warpwright::plan", outputs = output.len(), len, staged, "gather");
    if staged {
        let widths = (dividing(full_width::<S, S::Item>(), len), dividing(full_width::<I, S::Item>(), picks));
        let (of_source, of_indices) =
            (Traversal::new(layout.shape(), widths.0), Traversal::new(&shape, widths.1));
        let grid = Grid::new(output.len() / picks, BLOCK).with_shared::<S::Item>(len);
        gather_staged::launch(
            device,
            grid,
            of_source.of(&source),
            of_indices.of(&indices),
            &mut output,
            anchors,
            picks,
            widths,
        )?;
    } else {
        let width = dividing(full_width::<I, S::Item>(), output.len());
        let (of_source, of_indices) = (Traversal::new(layout.shape(), 1), Traversal::new(&shape, width));
        let grid = Grid::covering_with(output.len() / width, BLOCK);
        gather_direct::launch(
            device,
            grid,
            of_source.of(&source),
            of_indices.of(&indices),
            &mut output,
            anchors,
            width,
        )?;
    }
    Ok(output)
}

fn anchors(source: &Strides, axis: usize, indices: &[usize]) -> Result<Anchors> {
    let (shape, strides) = (source.shape(), source.strides());
    let fits = |other: usize| other == axis || shape[other] == 1 || shape[other] >= indices[other];
    if indices.len() != shape.len() || !(0..shape.len()).all(fits) {
        return Err(Error::Shape(format!(
            "cannot gather along axis {axis} of the shape {shape:?} with indices of the shape {indices:?}: \
             the ranks must be equal, and on other axes the input must be as long as the indices, or of length 1"
        )));
    }
    let steps: Dims<isize> = (0..shape.len())
        .map(|other| if other == axis || shape[other] == 1 { 0 } else { strides[other] })
        .collect();
    Ok(Anchors { map: StrideMap::new(indices, &steps), len: shape[axis], stride: strides[axis] as usize })
}
