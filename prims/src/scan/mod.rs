//! The scan engine. It reads its input once, and the same input gives the same bits.
//!
//! A row that fits a warp's tile is scanned by a team of lanes. A longer one is cut into a tile for each
//! block, and the blocks learn what lies before them through [`tree`].

mod kernels;
mod tree;

use crate::op::Operator;
use crate::source::{Source, Traversal, full_width};
use crate::tile::Tile;
use crate::tuning::{BLOCK, CACHE_LINE, SCAN_RUNS, SCAN_STATE_BYTES};
use kernels::{scan_long_rows, scan_rows};
use tree::Tree;
use warpwright::prelude::*;
use warpwright::{Result, Strides};

/// For each position along `axis`, combines the elements up to and including it with `op`.
///
/// ```
/// # extern crate warpwright_runtime as warpwright;
/// # use {warpwright::prelude::*, warpwright_prims::{self as prims, op}};
/// let x = Device::any()?.upload(&[3, 1, 4, 1, 5], [5])?;
/// assert_eq!(prims::scan(&x, op::Max, 0)?.to_vec()?, [3, 3, 4, 4, 5]);
/// # Ok::<(), warpwright::Error>(())
/// ```
pub fn scan<S: Source, O: Operator<S::Item>>(
    source: S,
    op: O,
    axis: isize,
) -> Result<DeviceTensor<O::Output>> {
    let (device, shape) = (source.device(), source.shape()?);
    let axis = Strides::contiguous(&shape)?.axis(axis)?;
    let mut output = device.uninit(&shape)?;
    if output.is_empty() {
        return Ok(output);
    }
    let (len, rows, width) = (shape[axis], output.len() / shape[axis], full_width::<S, O::Output>());
    let most_runs = (SCAN_STATE_BYTES / (width * size_of::<O::State>().max(4))).clamp(1, SCAN_RUNS);
    let tile = Tile::covering(rows, len, width, most_runs);
    let mut traversal = Traversal::new(&shape, tile.width);
    traversal.order.sort_by_key(|&other| other as usize == axis);
    let (reader, mut target) = (traversal.of(&source), output.permute_mut(&traversal.order)?);

    let warps = len.div_ceil(tile.len()).next_power_of_two().min(BLOCK / WARP_SIZE);
    let tiles = len.div_ceil(tile.len() * warps);
    tracing::debug!(target: "warpwright::plan", rows, len, tiles, warps, lanes = tile.lanes, width = tile.width, "scan");
    if tiles == 1 {
        let grid = if warps == 1 {
            Grid::covering_with(rows * tile.lanes, BLOCK)
        } else {
            Grid::new(rows, warps * WARP_SIZE)
        };
        scan_rows::launch(device, grid, reader, &op, &mut target, (rows, len), tile, warps > 1)?;
    } else {
        let (tree, mut scratch) = Tree::new::<O::State>(device, rows, tiles)?;
        let (grid, line) = (Grid::new(rows * tiles, BLOCK), CACHE_LINE.div_ceil(S::WIDEST.max(1)));
        scan_long_rows::launch(
            device,
            grid,
            reader,
            &op,
            &mut target,
            len,
            tile,
            tree,
            &mut scratch.words,
            line,
        )?;
    }
    Ok(output)
}
