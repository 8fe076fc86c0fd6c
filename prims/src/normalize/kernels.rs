use crate::lines::{Exchange, Lines, Tile};
use crate::op::Operator;
use crate::source::{Function, Read, Write};
use crate::tuning::NORMALIZE_PATIENCE;
use warpwright::prelude::*;

/// For lines that fit one tile.
#[kernel]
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
    let totals = tile.total(op, &Sequence::from_fn(tile.lines, |line| tile.fold(op, &pieces, &held[line])));
    let results = Sequence::from_fn(tile.lines, |line| op.finish(totals[line], lines.len));
    tile.store(target, lines, &place, &pieces, |line, piece, i| {
        function.call((held[line][piece][i], results[line]))
    });
}

/// A block for each tile of each line. It keeps its tile in registers while it waits for the others' states.
///
/// Those blocks may not have started, and might not until this one ends. So if one is late, this block reduces its
/// tile for it, which gives the same bits, and reads its own again afterwards.
#[kernel]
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
    exchange: Exchange,
    words: &[Atomic<u64>],
) {
    let (results, late) = (shared_slice::<O::Output>(tile.lines * tile.team.stride), shared::<usize>());
    let slot = |line: usize| line * tile.team.stride + LANE_POS % tile.team.stride;
    let mut place = tile.aligned_to(tile.place(lines, BLOCK_POS), target);
    let own = place.part;
    loop {
        let pieces = tile.pieces(&place, tile.first(lines, &place));
        let held = tile.load(source, lines, &place, &pieces);
        let totals =
            tile.total(op, &Sequence::from_fn(tile.lines, |line| tile.fold(op, &pieces, &held[line])));
        if WARP_POS == 0 {
            exchange.publish(words, place.group, (0, place.part), &totals);
            let found =
                exchange.try_merge(words, op, (place.group, 0, 0), lines.parts(), Some(NORMALIZE_PATIENCE));
            if LANE_POS == 0 {
                *late = if let Err(part) = found { part } else { usize::MAX };
            }
            if let (Ok(totals), true) = (found, LANE_POS < tile.team.stride) {
                #[unroll]
                for (line, total) in totals.into_iter().enumerate() {
                    results[slot(line)] = op.finish(total, lines.len);
                }
            }
        }
        sync_block();
        if *late == usize::MAX && place.part == own {
            let results = Sequence::from_fn(tile.lines, |line| results[slot(line)]);
            return tile.store(target, lines, &place, &pieces, |line, piece, i| {
                function.call((held[line][piece][i], results[line]))
            });
        }
        place.part = if *late == usize::MAX { own } else { *late };
    }
}
