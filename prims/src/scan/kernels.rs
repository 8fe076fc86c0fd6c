use crate::lines::{Exchange, Lines, Place, Tile};
use crate::op::Operator;
use crate::source::{Read, Write};
use warpwright::prelude::*;

/// Scans the team's tile, and writes it behind the seed and `prefix` of the tile's own totals.
#[device]
fn scan_tile<R: Read, O: Operator<R::Item>, W: Write<Item = O::Output>>(
    (source, seed, op, target): (&R, &impl Read<Item = O::State>, &O, &mut W),
    (lines, tile, place): (&Lines, Tile, Place),
    exclusive: bool,
    prefix: impl FnOnce(&[O::State]) -> Sequence<O::State>,
) {
    let (place, combine) = (tile.aligned_to(place, target), |left, right| op.combine(left, right));
    let pieces = tile.pieces(&place, tile.first(lines, &place));
    let held = tile.load(source, lines, &place, &pieces);
    let mut totals = Sequence::from_fn(tile.lines, |_| op.identity());
    // Each piece is scanned by itself. What lies before it is added only at the end, with all that lies before the warp.
    let scanned = Sequence::from_fn(tile.lines, |line| {
        Sequence::from_fn(tile.pieces, |piece| {
            let mut states = tile.lift(op, &pieces[piece], &held[line][piece]);
            #[unroll]
            for i in 1..tile.piece_len {
                states[i] = combine(states[i - 1], states[i]);
            }
            let (in_team, of_team) =
                tile.team.prefix_and_total(states[tile.piece_len - 1], op.identity(), combine);
            let before = combine(totals[line], in_team);
            totals[line] = combine(totals[line], of_team);
            Sequence::from_fn(tile.piece_len, |i| match (exclusive, i) {
                (true, 0) => before,
                _ => combine(before, states[i - usize::from(exclusive)]),
            })
        })
    });
    let of_block = tile.across_warps(op, &totals);
    let earlier = prefix(&Sequence::from_fn(tile.lines, |line| of_block[line].1));
    let before = Sequence::from_fn(tile.lines, |line| {
        let (outer, inner, _) = tile.line(lines, &place, line);
        let seed = seed.read(tile.at(&place, (outer.min(lines.outer - 1), inner), 0, 1));
        combine(combine(seed, earlier[line]), of_block[line].0)
    });
    tile.store(target, lines, &place, &pieces, |line, piece, i| {
        op.finish(
            combine(before[line], scanned[line][piece][i]),
            pieces[piece].start + i + usize::from(!exclusive),
        )
    });
}

/// For lines that fit one tile.
#[kernel]
pub fn scan_lines<R: Read, S: Read<Item = O::State>, O: Operator<R::Item>, W: Write<Item = O::Output>>(
    source: &R,
    seed: &S,
    op: &O,
    target: &mut W,
    lines: &Lines,
    #[comptime] tile: Tile,
    #[comptime] exclusive: bool,
) {
    let nothing = |totals: &[O::State]| Sequence::from_fn(totals.len(), |_| op.identity());
    scan_tile((source, seed, op, target), (lines, tile, tile.place(lines, BLOCK_POS)), exclusive, nothing);
}

/// A block for each tile of each line.
#[kernel]
pub fn scan_parts<R: Read, S: Read<Item = O::State>, O: Operator<R::Item>, W: Write<Item = O::Output>>(
    source: &R,
    seed: &S,
    op: &O,
    target: &mut W,
    lines: &Lines,
    #[comptime] tile: Tile,
    #[comptime] exclusive: bool,
    exchange: (Exchange, usize),
    words: &[Atomic<u64>],
) {
    let (exchange, lead) = exchange;
    tile.prefetch_ahead(source, lines, lead);
    let place = tile.place(lines, exchange.take_ticket(words));
    let earlier = |totals: &[O::State]| exchange.prefix(words, op, (place.group, place.part), totals);
    scan_tile((source, seed, op, target), (lines, tile, place), exclusive, earlier);
}
