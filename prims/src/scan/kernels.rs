use super::tree::Tree;
use crate::op::Operator;
use crate::source::Read;
use crate::tile::{Row, Tile};
use crate::{block, warp};
use warpwright::prelude::*;

/// Scans the team's tile at `first`, and writes it behind `prefix` of the tile's own total.
#[device]
fn scan_tile<R: Read, O: Operator<R::Item>>(
    (source, op, output): (&R, &O, &mut LinearView<O::Output>),
    (tile, row, first): (Tile, Row, usize),
    writes: bool,
    prefix: impl FnOnce(O::State) -> O::State,
) {
    let combine = |left, right| op.combine(left, right);
    let (mut runs, mut total) = (tile.load(source, op, row, first), op.identity());
    #[unroll]
    for run in &mut runs {
        #[unroll]
        for i in 1..tile.width {
            run[i] = combine(run[i - 1], run[i]);
        }
        let (in_team, of_team) =
            warp::prefix_and_total(run[tile.width - 1], tile.lanes, op.identity(), combine);
        let before = combine(total, in_team);
        #[unroll]
        for state in run {
            *state = combine(before, *state);
        }
        total = combine(total, of_team);
    }
    let before = prefix(total);
    if writes {
        tile.store(output, row, first, |run, i, position| {
            op.finish(combine(before, runs[run][i]), position + 1)
        });
    }
}

/// A team of lanes for each row, or a whole block.
#[kernel]
pub fn scan_rows<R: Read, O: Operator<R::Item>>(
    source: &R,
    op: &O,
    output: &mut LinearView<O::Output>,
    size: (usize, usize),
    #[comptime] tile: Tile,
    #[comptime] whole_block: bool,
) {
    let (rows, len) = size;
    let (own, first) =
        if whole_block { (BLOCK_POS, WARP_POS * tile.len()) } else { (ABSOLUTE_POS / tile.lanes, 0) };
    // Spare teams redo the last row, because the whole warp must take part in shuffles.
    let row = Row { start: own.min(rows - 1) * len, len };
    scan_tile((source, op, output), (tile, row, first), own < rows, |total| match whole_block {
        true => block::across_warps(total, op.identity(), |left, right| op.combine(left, right)).0,
        false => op.identity(),
    });
}

/// A block for each tile of each row.
#[kernel]
pub fn scan_long_rows<R: Read, O: Operator<R::Item>>(
    source: &R,
    op: &O,
    output: &mut LinearView<O::Output>,
    len: usize,
    #[comptime] tile: Tile,
    tree: Tree,
    words: &[Atomic<u64>],
    #[comptime] cache_line: usize,
) {
    // The ticket is close to `BLOCK_POS`, so this starts the loads that some block is about to make, and hides
    // the wait for the ticket.
    let (span, (row, index)) = (tile.len() * BLOCK_DIM / WARP_SIZE, tree.tiles.div_mod(BLOCK_POS));
    for at in (THREAD_POS * cache_line..span).step_by(BLOCK_DIM * cache_line) {
        source.prefetch(row * len + index * span + at);
    }

    let (row, index) = tree.tiles.div_mod(tree.take_ticket(words));
    let first = index * span + WARP_POS * tile.len();
    scan_tile((source, op, output), (tile, Row { start: row * len, len }, first), true, |total| {
        let (in_block, of_block) =
            block::across_warps(total, op.identity(), |left, right| op.combine(left, right));
        op.combine(tree.prefix(words, op, (row, index), of_block), in_block)
    });
}
