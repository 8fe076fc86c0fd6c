//! The reduction engine.
//!
//! A reduction is `outputs` results of `len` elements each. One pass cuts every result's elements into parts
//! and reduces each part; passes over the parts' states follow until one is left. The parts depend only on
//! the shape and the device, so the same input gives the same bits.

mod axes;
mod kernels;
mod stages;

pub use axes::{Axes, Keep};

use crate::op::Operator;
use crate::source::{Source, Traversal, dividing, full_width};
use crate::tile::Tile;
use crate::tuning::{
    BLOCK, REDUCE_FEWEST_COLUMNS, REDUCE_FEWEST_PASSES, REDUCE_MOST_RUNS, REDUCE_PASSES, REDUCE_RUNS,
};
use kernels::{Parts, reduce_columns, reduce_nothing, reduce_rows};
use stages::{FromStates, ToStates};
use warpwright::prelude::*;
use warpwright::{Dims, Error, Result, Strides};

/// Combines the elements of `source` along `axes` with `op`.
///
/// ```
/// # extern crate warpwright_runtime as warpwright;
/// # use {warpwright::prelude::*, warpwright_prims::{self as prims, op}};
/// let x = Device::any()?.upload(&[1u8, 2, 3, 200, 200, 200], [2, 3])?;
/// assert_eq!(prims::reduce(&x, op::Sum, -1)?.to_vec()?, [6, 600]);
/// assert_eq!(prims::reduce(&x, op::ArgMax, prims::Keep(..))?.shape(), [1, 1]);
/// # Ok::<(), warpwright::Error>(())
/// ```
pub fn reduce<S: Source, O: Operator<S::Item>>(
    source: S,
    op: O,
    axes: impl Axes,
) -> Result<DeviceTensor<O::Output>> {
    let (device, shape) = (source.device(), source.shape()?);
    let reduced = axes.positions(&Strides::contiguous(&shape)?)?;
    let result_len =
        |(axis, &len)| if reduced.contains(&axis) { axes.are_kept().then_some(1) } else { Some(len) };
    let result_shape: Dims = shape.iter().enumerate().filter_map(result_len).collect();
    let count: usize = reduced.iter().map(|&axis| shape[axis]).product();
    if count == 0 && O::NEEDS_ELEMENTS {
        return Err(Error::Shape(format!(
            "this operator has no result for the empty axes {reduced:?} of the shape {shape:?}"
        )));
    }
    let mut output = device.uninit(&result_shape)?;
    if count == 0 || output.is_empty() {
        reduce_nothing::launch::<S::Item, O>(device, Grid::covering(output.len()), &op, &mut output)?;
        return Ok(output);
    }

    let mut pass = Pass::plan(&source, &shape, &reduced);
    if pass.count == 1 {
        pass.run(&source, &op, &mut output)?;
        return Ok(output);
    }
    let (mut states, merge) = (pass.states(&source, &op)?, FromStates::new(&op, count));
    loop {
        pass = Pass::plan(&&states, states.shape(), &[pass.parts_axis()]);
        if pass.count == 1 {
            pass.run(&&states, &merge, &mut output)?;
            return Ok(output);
        }
        states = pass.states(&&states, &merge)?;
    }
}

/// One launch.
struct Pass {
    traversal: Traversal,
    /// With a tile, teams go along rows of the reduced axes. Without, each thread goes down a run of columns.
    tile: Option<Tile>,
    /// The warps that share a part.
    warps: usize,
    outputs: usize,
    len: usize,
    /// The elements in a part, and the number of parts.
    span: usize,
    count: usize,
}

impl Pass {
    fn plan<S: Source>(source: &S, shape: &[usize], reduced: &[usize]) -> Self {
        let len: usize = reduced.iter().map(|&axis| shape[axis]).product();
        let (outputs, width) = (shape.iter().product::<usize>() / len, full_width::<S, ()>());
        let densest = shape.len().saturating_add_signed(source.densest_axis());
        let along_rows = reduced.contains(&densest) || outputs < REDUCE_FEWEST_COLUMNS;
        let tile = along_rows.then(|| {
            // Where odd rows force narrow loads, more of them keep as many bytes in flight.
            let narrowing = width / Tile::covering(outputs, len, width, 1).width;
            let runs = (REDUCE_RUNS * narrowing).min(REDUCE_MOST_RUNS);
            let tile = Tile::covering(outputs, len, width, runs);
            if narrowing > 1 { tile.deepened(runs) } else { tile }
        });
        let mut traversal = Traversal::new(shape, tile.map_or(dividing(width, outputs), |tile| tile.width));
        traversal.order.sort_by_key(|&axis| reduced.contains(&(axis as usize)) == along_rows);

        // A row goes to a whole block unless there are rows enough for every warp, each short enough for one pass.
        let properties = source.device().properties();
        let resident = properties.multiprocessors * properties.threads_per_multiprocessor;
        let is_long =
            |tile: Tile| len > tile.len() * if outputs * WARP_SIZE >= resident { REDUCE_PASSES } else { 1 };
        let warps = if tile.is_some_and(is_long) { BLOCK / WARP_SIZE } else { 1 };

        // Parts are as long as they can be while there are still threads enough to fill the device.
        let (step, threads) = tile.map_or((REDUCE_RUNS, outputs / traversal.width), |tile| {
            (tile.len() * warps, outputs * tile.lanes * warps)
        });
        let steps = len.div_ceil(step);
        let count = steps.div_ceil((threads * steps / resident).clamp(REDUCE_FEWEST_PASSES, REDUCE_PASSES));
        // Even parts, since a block shares its span among its warps whether or not the row fills it.
        let span = step * steps.div_ceil(count);
        tracing::debug!(target: "warpwright::plan", outputs, len, parts = count, along_rows, warps, width = traversal.width, "reduce");
        Self { traversal, tile, warps, outputs, len, span, count }
    }

    fn parts_axis(&self) -> usize {
        self.tile.is_some().into()
    }

    fn states<S: Source, O: Operator<S::Item>>(&self, source: &S, op: &O) -> Result<DeviceTensor<O::State>> {
        let mut shape = [self.outputs; 2];
        shape[self.parts_axis()] = self.count;
        let mut states = source.device().uninit(shape)?;
        self.run(source, &ToStates(op), &mut states)?;
        Ok(states)
    }

    fn run<S: Source, O: Operator<S::Item>>(
        &self,
        source: &S,
        op: &O,
        output: &mut DeviceTensor<O::Output>,
    ) -> Result<()> {
        let (device, reader, width) = (source.device(), self.traversal.of(source), self.traversal.width);
        let parts = |per_step| Parts { len: self.len, span: self.span, per_step: FastDivmod::new(per_step) };
        match self.tile {
            Some(tile) => {
                let grid = Grid::covering_with(output.len() * tile.lanes * self.warps, BLOCK);
                reduce_rows::launch(device, grid, reader, op, output, parts(self.count), tile, self.warps > 1)
            }
            None => {
                let grid = Grid::covering_with(output.len() / width, BLOCK);
                reduce_columns::launch(device, grid, reader, op, output, parts(self.outputs), width)
            }
        }
    }
}
