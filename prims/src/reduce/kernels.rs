//! One pass of a reduction.

use crate::lines::{Direction, Exchange, Lines, Place, Tile};
use crate::op::Operator;
use crate::source::{Read, Write};
use warpwright::prelude::*;

/// The states of the team's part of its lines.
#[device]
fn reduce_part<R: Read, O: Operator<R::Item>>(
    source: &R,
    op: &O,
    lines: &Lines,
    tile: Tile,
    place: &Place,
) -> Sequence<O::State> {
    // Warps past the end of the line have nothing to do. A block packs its lines together, so all its threads go once.
    let left = lines.len.saturating_sub(tile.first(lines, place)).min(lines.span / tile.warps);
    let tiles = if tile.direction == Direction::Packed { 1 } else { left.div_ceil(tile.len()) };
    tile.total(op, &tile.fold_part((source, op), (lines, place), tiles, |_, _| {}))
}

/// The first thread of each line writes its result, at the position of its `part`.
#[device]
fn write_results<T, O: Operator<T>>(
    (op, target): (&O, &mut impl Write<Item = O::Output>),
    (lines, tile, place): (&Lines, Tile, &Place),
    part: usize,
    totals: &[O::State],
) {
    if THREAD_POS % tile.threads() >= tile.team.stride {
        return;
    }
    let result = |line: usize| op.finish_reduction(totals[line], lines.len);
    if tile.direction == Direction::Columns && place.spare == 0 {
        return target.write_run([place.outer, part, place.column], &Sequence::from_fn(tile.lines, result));
    }
    #[unroll]
    for line in 0..tile.lines {
        let (outer, inner, is_own) = tile.line(lines, place, line);
        if is_own {
            target.write([outer, part, inner], result(line));
        }
    }
}

/// Writes a result for each part of each line.
#[kernel(no_terminate, no_premises)]
pub fn reduce_parts<R: Read, O: Operator<R::Item>, W: Write<Item = O::Output>>(
    source: &R,
    op: &O,
    target: &mut W,
    lines: &Lines,
    #[comptime] tile: Tile,
) {
    let place = tile.place(lines, BLOCK_POS);
    write_results(
        (op, target),
        (lines, tile, &place),
        place.part,
        &reduce_part(source, op, lines, tile, &place),
    );
}

/// Writes a result for each line. The block that ends last combines the parts, in their order.
#[kernel(no_terminate, no_premises)]
pub fn reduce_together<R: Read, O: Operator<R::Item>, W: Write<Item = O::Output>>(
    source: &R,
    op: &O,
    target: &mut W,
    lines: &Lines,
    #[comptime] tile: Tile,
    exchange: Exchange,
    words: &[Atomic<u64>],
) {
    let place = tile.place(lines, BLOCK_POS);
    let totals = reduce_part(source, op, lines, tile, &place);
    if exchange.is_last(words, (place.group, place.part), &totals) {
        let (from, count) = exchange.share(place.group);
        let merged = tile.total(op, &exchange.merge(words, op, from, count));
        write_results((op, target), (lines, tile, &place), 0, &merged);
    }
}
