use crate::lines::{Exchange, Lines, Place, Stash, Tile};
use crate::op::Operator;
use crate::source::{Function, Read, Write};
use crate::tuning::NORMALIZE_PATIENCE;
use warpwright::prelude::*;

/// For lines that fit one tile.
#[kernel(no_terminate, no_premises)]
pub fn normalize_lines<
    R: Read,
    O: Operator<R::Item>,
    F: Function<(R::Item, O::Output)>,
    W: Write<Item = F::Output>,
>(
    source: &R,
    op: &O,
    function: &F,
    target: &mut W,
    lines: &Lines,
    #[comptime] tile: Tile,
) {
    let place = tile.aligned_to(tile.place(lines, BLOCK_POS), target);
    let pieces = tile.pieces(&place, tile.first(lines, &place));
    let held = tile.load(source, lines, &place, &pieces);
    let totals = tile.total(
        op,
        &tile.across_lanes(op, &Sequence::from_fn(tile.lines, |line| tile.fold(op, &pieces, &held[line]))),
    );
    let results = Sequence::from_fn(tile.lines, |line| op.finish_reduction(totals[line], lines.len));
    tile.store(target, lines, &place, &pieces, |line, piece, i| {
        function.call((held[line][piece][i], results[line]))
    });
}

/// A block for each part of each line. It keeps its `tiles` while it waits for the other parts' states.
///
/// Those blocks may not have started, and might not until this one ends. So if one is late, this block reduces that
/// part too, which gives the same bits.
#[kernel(no_terminate, no_premises)]
pub fn normalize_parts<
    R: Read,
    O: Operator<R::Item>,
    F: Function<(R::Item, O::Output)>,
    W: Write<Item = F::Output>,
>(
    source: &R,
    op: &O,
    function: &F,
    target: &mut W,
    lines: &Lines,
    #[comptime] tile: Tile,
    #[comptime] tiles: usize,
    exchange: Exchange,
    words: &[Atomic<u64>],
) {
    tile.prefetch(source, lines, tiles);
    let place = tile.aligned_to(tile.place(lines, BLOCK_POS), target);
    let (late, mut stash, mut part) =
        (shared_slice::<u32>(BLOCK_DIM / WARP_SIZE), Stash::new(tile, tiles), place.part);
    let totals = loop {
        let keep = |tile: usize, held: &_| {
            if part == place.part {
                stash.put(tile, held);
            }
        };
        let own =
            tile.total(op, &tile.fold_part((source, op), (lines, &Place { part, ..place }), tiles, keep));
        if WARP_POS == 0 {
            exchange.publish(words, place.group, (0, part), &own);
        }
        let (from, count) = exchange.share(place.group);
        let (found, missing) = match exchange.try_merge(words, op, from, count, Some(NORMALIZE_PATIENCE)) {
            Ok(found) => (found, u32::MAX),
            Err(part) => (own, part as u32),
        };
        if LANE_POS == 0 {
            late[WARP_POS] = missing;
        }
        let totals = tile.total(op, &found);
        match late.iter().fold(u32::MAX, |first, part| first.min(*part)) {
            u32::MAX => break totals,
            missing => part = missing as usize,
        }
    };
    let results = Sequence::from_fn(tile.lines, |line| op.finish_reduction(totals[line], lines.len));
    #[unroll(1)]
    for own in 0..tiles {
        let (pieces, held) =
            (tile.pieces(&place, tile.first(lines, &place) + own * tile.len()), stash.get(own));
        tile.store(target, lines, &place, &pieces, |line, piece, i| {
            function.call((held[line][piece][i], results[line]))
        });
    }
}
