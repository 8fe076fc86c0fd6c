use crate::lines::{Exchange, Lines, Place, Tile};
use crate::op::Sum;
use crate::source::{Read, Write};
use warpwright::prelude::*;

/// Where the elements go.
#[device]
pub struct Outputs<'a, W> {
    pub chosen: &'a mut W,
    pub rest: Option<&'a mut W>,
    pub counts: &'a mut [i64],
}

/// Lines the block's chosen elements up in shared memory, and writes them behind `prefix` of their number.
#[device]
fn select_tile<T: Element>(
    source: &impl Read<Item = (T, bool)>,
    mut outputs: Outputs<impl Write<Item = T>>,
    (lines, tile, place): (&Lines, Tile, Place),
    prefix: impl FnOnce(u64) -> u64,
) {
    let pieces = tile.pieces(&place, tile.first(lines, &place));
    let (held, staged) = (
        tile.load(source, lines, &place, &pieces),
        shared_slice::<T>(BLOCK_DIM * tile.pieces * tile.piece_len),
    );
    let is_chosen = |piece: usize, i: usize| pieces[piece].counts[i] & held[0][piece][i].1;
    // Two pieces' counts share a word, which halves the shuffles.
    let (mut in_warp, add) = (0, |a: u32, b: u32| a + b);
    let count = |piece: usize| match piece < tile.pieces {
        true => {
            crate::op::fold_tree(&Sequence::from_fn(tile.piece_len, |i| u32::from(is_chosen(piece, i))), add)
        }
        false => 0,
    };
    let ranks = Sequence::from_fn(tile.pieces.div_ceil(2), |pair| {
        let (before, total) = tile.team.prefix_and_total(count(2 * pair) | count(2 * pair + 1) << 16, 0, add);
        let ranks = [in_warp + (before & 0xffff), in_warp + (total & 0xffff) + (before >> 16)];
        in_warp += (total & 0xffff) + (total >> 16);
        ranks
    });
    let (in_block, chosen) = crate::block::across_warps(in_warp, 0, add);
    // Clamping to the last slot costs less than a check.
    let (first, last) = (place.part * lines.span, staged.len() as u32 - 1);
    #[unroll]
    for (piece, values) in held[0].iter().enumerate() {
        let mut rank = in_block + ranks[piece / 2][piece % 2];
        #[unroll]
        for (i, value) in values.iter().enumerate() {
            if is_chosen(piece, i) {
                staged[rank.min(last) as usize] = value.0;
                rank += 1;
            } else if outputs.rest.is_some() && pieces[piece].counts[i] {
                staged[(chosen + (pieces[piece].start + i - first) as u32 - rank) as usize] = value.0;
            }
        }
    }
    let (before, len) = (prefix(u64::from(chosen)) as usize, (lines.len - first).min(lines.span));
    #[unroll(4)]
    for index in (THREAD_POS as u32..chosen).step_by(BLOCK_DIM) {
        outputs.chosen.write([0, 0, before + index as usize], staged[index.min(last) as usize]);
    }
    if let Some(rest) = &mut outputs.rest {
        for index in (chosen as usize + THREAD_POS..len).step_by(BLOCK_DIM) {
            rest.write([0, 0, first - before + index - chosen as usize], staged[index]);
        }
    }
    if THREAD_POS == 0 && place.part + 1 == lines.parts() {
        outputs.counts[0] = before as i64 + i64::from(chosen);
    }
}

macro_rules! kernels {
    ($($name:ident($($rest:ident)?) = $outputs:expr;)*) => {$(
        /// A block for each tile.
        #[kernel(no_terminate, no_premises, min_blocks = 4)]
        pub fn $name<T: Element, R: Read<Item = (T, bool)>, W: Write<Item = T>>(
            source: &R,
            chosen: &mut W,
            $($rest: &mut W,)?
            counts: &mut [i64],
            lines: &Lines,
            #[comptime] tile: Tile,
            exchange: Exchange,
            words: &[Atomic<u64>],
        ) {
            tile.prefetch(source, lines, 1);
            let place = tile.place(lines, exchange.take_ticket(words));
            let before = |count: u64| exchange.prefix::<u64, _>(words, &Sum, (0, place.part), &[count])[0];
            select_tile(source, Outputs { chosen, rest: $outputs, counts }, (lines, tile, place), before);
        }
    )*};
}

kernels! {
    select_parts() = None;
    partition_parts(rest) = Some(rest);
}
