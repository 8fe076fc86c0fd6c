//! One pass of a reduction.

use crate::op::Operator;
use crate::source::Read;
use crate::tile::{Row, Tile, combine_all};
use crate::tuning::REDUCE_RUNS;
use crate::{block, warp};
use warpwright::prelude::*;

/// How the `len` elements behind each result are cut into parts of `span`.
#[device]
pub struct Parts {
    pub len: usize,
    pub span: usize,
    /// The length of the output's inner axis: the parts of a row, or the columns.
    pub per_step: FastDivmod<usize>,
}

/// A team of lanes for each row, or a whole block for each part of each row.
#[kernel]
pub fn reduce_rows<R: Read, O: Operator<R::Item>>(
    source: &R,
    op: &O,
    output: &mut [O::Output],
    parts: Parts,
    #[comptime] tile: Tile,
    #[comptime] whole_block: bool,
) {
    // Spare teams redo the last part, because the whole warp must take part in shuffles.
    let (lanes, warps) = if whole_block { (BLOCK_DIM, BLOCK_DIM / WARP_SIZE) } else { (tile.lanes, 1) };
    let (team, span) = (ABSOLUTE_POS / lanes, parts.span / warps);
    let (row, part) = parts.per_step.div_mod(team.min(output.len() - 1));
    let (row, first) =
        (Row { start: row * parts.len, len: parts.len }, part * parts.span + WARP_POS % warps * span);
    let across_team = |state| warp::reduce(state, tile.lanes, |left, right| op.combine(left, right));

    let mut total = op.identity();
    #[unroll(1)]
    for first in (first..row.len.min(first + span)).step_by(tile.len()) {
        let runs = tile.load(source, op, row, first);
        let runs = Sequence::from_fn(tile.runs, |run| {
            let own = combine_all(op, &runs[run]);
            // Other lanes hold what lies between this lane's runs.
            if O::COMMUTES { own } else { across_team(own) }
        });
        total = op.combine(total, combine_all(op, &runs));
    }
    if O::COMMUTES {
        total = across_team(total);
    }
    if whole_block {
        total = block::across_warps(total, total, |left, right| op.combine(left, right)).1;
    }
    if team < output.len() && ABSOLUTE_POS.is_multiple_of(lanes) {
        output[team] = op.finish(total, row.len);
    }
}

/// A thread for each part of each run of columns.
#[kernel]
pub fn reduce_columns<R: Read, O: Operator<R::Item>>(
    source: &R,
    op: &O,
    output: &mut [O::Output],
    parts: Parts,
    #[comptime] width: usize,
) {
    let start = ABSOLUTE_POS * width;
    if start >= output.len() {
        return;
    }
    let (part, column) = parts.per_step.div_mod(start);
    let (first, end) = (part * parts.span, parts.len.min((part + 1) * parts.span));
    let mut totals = Sequence::from_fn(width, |_| op.identity());
    #[unroll(1)]
    for first in (first..end).step_by(REDUCE_RUNS) {
        // As in `Tile::load`, a row past the end is read as the last one and then ignored.
        let read = |row: usize| {
            source.read_run((first + row).min(end - 1) * parts.per_step.divisor() + column, width)
        };
        let rows = Sequence::from_fn(REDUCE_RUNS, read);
        #[unroll]
        for (i, total) in totals.iter_mut().enumerate() {
            let lift = |row: usize| {
                if first + row < end { op.lift(rows[row][i], first + row) } else { op.identity() }
            };
            *total = op.combine(*total, combine_all(op, &Sequence::from_fn(REDUCE_RUNS, lift)));
        }
    }
    output.store_vector(start, &Sequence::from_fn(width, |i| op.finish(totals[i], parts.len)));
}

/// The results over an empty axis.
#[kernel]
pub fn reduce_nothing<T, O: Operator<T>>(op: &O, output: &mut [O::Output]) {
    if ABSOLUTE_POS < output.len() {
        output[ABSOLUTE_POS] = op.finish(op.identity(), 0);
    }
}
