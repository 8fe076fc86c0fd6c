use crate::lines::{Exchange, Held, Lines, Piece, Place, Stash, Tile};
use crate::op::Operator;
use crate::source::{Read, Write};
use warpwright::prelude::*;

/// Scans a warp's tile, and writes it behind what `before` makes of its totals.
#[device]
fn scan_tile<T: Element, O: Operator<T>>(
    (op, target): (&O, &mut impl Write<Item = O::Output>),
    (lines, tile, place): (&Lines, Tile, &Place),
    (pieces, held): (&[Piece], &Held<T>),
    exclusive: bool,
    before: impl FnOnce(&[O::State]) -> Sequence<O::State>,
) {
    let (mut totals, combine) =
        (Sequence::from_fn(tile.lines, |_| op.identity()), |left, right| op.combine(left, right));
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
    // What lies before the tile is large beside its elements, so adding it last rounds least.
    let before = before(&totals);
    tile.store(target, lines, place, pieces, |line, piece, i| {
        // The maximum changes nothing, but shows the compiler which counts cannot be zero.
        let in_piece = i + usize::from(!exclusive);
        let count = (pieces[piece].start + in_piece).max(in_piece);
        op.finish(combine(before[line], scanned[line][piece][i]), count)
    });
}

#[device]
fn seed_of<S: Read>(seed: &S, (lines, tile, place): (&Lines, Tile, &Place), line: usize) -> S::Item {
    let (outer, inner, _) = tile.line(lines, place, line);
    seed.read(tile.at(place, (outer.min(lines.outer - 1), inner), 0, 1))
}

/// For lines that fit one tile.
#[kernel(no_terminate, no_premises)]
pub fn scan_lines<R: Read, S: Read<Item = O::State>, O: Operator<R::Item>, W: Write<Item = O::Output>>(
    source: &R,
    seed: &S,
    op: &O,
    target: &mut W,
    lines: &Lines,
    #[comptime] tile: Tile,
    #[comptime] exclusive: bool,
) {
    let place = tile.aligned_to(tile.place(lines, BLOCK_POS), target);
    let (pieces, layout) = (tile.pieces(&place, tile.first(lines, &place)), (lines, tile, &place));
    scan_tile(
        (op, target),
        layout,
        (&pieces, &tile.load(source, lines, &place, &pieces)),
        exclusive,
        |totals| {
            let of_block = tile.across_warps(op, totals);
            Sequence::from_fn(tile.lines, |line| op.combine(seed_of(seed, layout, line), of_block[line].0))
        },
    );
}

/// A block for each tile of each line. It reduces the tile first, since all later blocks wait for that.
#[kernel(no_terminate, no_premises)]
pub fn scan_parts<R: Read, S: Read<Item = O::State>, O: Operator<R::Item>, W: Write<Item = O::Output>>(
    source: &R,
    seed: &S,
    op: &O,
    target: &mut W,
    lines: &Lines,
    #[comptime] tile: Tile,
    #[comptime] exclusive: bool,
    exchange: Exchange,
    words: &[Atomic<u64>],
) {
    tile.prefetch(source, lines, 1);
    // One piece at a time comes back from the stash, so that registers leave room for many blocks.
    let (place, single) =
        (tile.aligned_to(tile.place(lines, exchange.take_ticket(words)), target), Tile { pieces: 1, ..tile });
    let mut stash = Stash::new(single, tile.pieces);
    let own = tile.fold_part((source, op), (lines, &place), 1, |_, held| {
        #[unroll]
        for piece in 0..tile.pieces {
            stash.put(piece, &single.hold(|line, _, i| held[line][piece][i]));
        }
    });
    let of_block = tile.across_warps(op, &own);
    let earlier = exchange.prefix(
        words,
        op,
        (place.group, place.part),
        &Sequence::from_fn(tile.lines, |line| of_block[line].1),
    );
    let (layout, mut within) =
        ((lines, single, &place), Sequence::from_fn(tile.lines, |line| of_block[line].0));
    let earlier =
        Sequence::from_fn(tile.lines, |line| op.combine(seed_of(seed, layout, line), earlier[line]));
    #[unroll(1)]
    for piece in 0..tile.pieces {
        let pieces = single.pieces(&place, tile.first(lines, &place) + piece * single.len());
        scan_tile((op, target), layout, (&pieces, &stash.get(piece)), exclusive, |totals| {
            let before = Sequence::from_fn(tile.lines, |line| op.combine(earlier[line], within[line]));
            within = Sequence::from_fn(tile.lines, |line| op.combine(within[line], totals[line]));
            before
        });
    }
}
