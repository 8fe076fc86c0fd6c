//! The radix sort of long lines. One launch counts every digit, and then each digit takes one sweep.
//!
//! In a sweep, a block publishes how many keys of its tile have each digit, and looks back through the tiles before
//! it until one knows how many precede it. Sums of integers are the same in any order, so the result repeats.

use super::collectives::Ranks;
use super::key::{Key, Order};
use super::{Job, Pair};
use crate::block;
use crate::histogram::{self, Counters, for_each_element};
use crate::source::{Read, Source, Target, Traversal, Write, Zip, dividing, full_width};
use crate::tuning::{HISTOGRAM_BYTES, RADIX_BLOCK, RADIX_BYTES, RADIX_KEYS, RADIX_LOOKS};
use std::sync::atomic::Ordering::Relaxed;
use warpwright::Result;
use warpwright::prelude::*;

const BITS: u32 = 8;
const RADIX: usize = 1 << BITS;

/// A tile's word for a digit has a count below this bit. Above it is `2 * pass + 1` if that is of the tile alone, and one
/// more if it is the position behind the tile's last key with that digit.
const STAGE: u32 = 56;

/// The words start with a ticket counter for each pass. Then come the counts of each line's digits, and the tiles' words.
const FIRST_COUNT: usize = 16;

#[device]
#[derive(Clone, Copy)]
struct Sweep {
    order: Order,
    len: usize,
    lines: usize,
    /// The blocks of a line.
    tiles: FastDivmod<usize>,
    #[comptime]
    passes: usize,
    /// Whether positions need more than 32 bits.
    #[comptime]
    is_huge: bool,
}

#[device]
impl Sweep {
    fn digit<K: Key>(&self, key: K, pass: usize) -> u32 {
        u32::cast_from(self.order.code(key) >> (pass as u32 * BITS)) % RADIX as u32
    }
}

#[kernel(no_terminate, no_premises)]
fn count_digits<R: Read<Item: Key>>(keys: &R, sweep: Sweep, words: &[Atomic<u64>], #[comptime] width: usize) {
    let (line, block) = sweep.tiles.div_mod(BLOCK_POS);
    let counters =
        Counters::new(sweep.passes * RADIX, HISTOGRAM_BYTES / 4 / RADIX / sweep.passes.next_power_of_two());
    for_each_element(keys, (line, sweep.len), (block, sweep.tiles.divisor()), width, |key| {
        #[unroll]
        for pass in 0..sweep.passes {
            counters.add((pass * RADIX) as u32 + sweep.digit(key, pass));
        }
    });
    counters.drain(|slot, count| {
        words[FIRST_COUNT + line * sweep.passes * RADIX + slot].fetch_add(u64::from(count), Relaxed);
    });
}

/// The position behind the keys with one digit in the tiles before the one whose word is `own`, of which there are `tiles`.
#[device]
fn look_back(words: &[Atomic<u64>], own: usize, tiles: usize, alone: u64) -> u64 {
    let (mut sum, mut back) = (0, 1);
    loop {
        let seen =
            Sequence::from_fn(RADIX_LOOKS, |i| words[own - (back + i).min(tiles) * RADIX].load(Relaxed));
        #[unroll]
        for word in seen {
            if word < alone {
                break;
            }
            (sum, back) = (sum + word % (1 << STAGE), back + 1);
            if word >= alone + (1 << STAGE) {
                return sum;
            }
        }
    }
}

#[kernel(no_terminate, no_premises, min_blocks = 2)]
fn sweep_digit<K: Key, V: Element, R: Read<Item = (K, V)>, W: Write<Item = (K, V)>>(
    source: &R,
    target: &mut W,
    sweep: Sweep,
    pass: usize,
    words: &[Atomic<u64>],
    #[comptime] count: usize,
) {
    let (span, ticket) = (BLOCK_DIM * count, shared::<u32>());
    // The ticket is close to the block's number, so this starts loads that some block is about to make.
    let (line, tile) = sweep.tiles.div_mod(BLOCK_POS);
    source.prefetch([line, 0, tile * span + THREAD_POS * count]);
    if THREAD_POS == 0 {
        // Tiles go to blocks in the order in which those start, so a block only ever waits for ones that are running.
        *ticket = words[pass].fetch_add(1, Relaxed) as u32;
    }
    sync_block();
    let (line, tile) = sweep.tiles.div_mod(*ticket as usize);
    let filled = (sweep.len - tile * span).min(span) as u32;
    let place = |i: usize| ((WARP_POS * count + i) * WARP_SIZE + LANE_POS) as u32;
    let read = |place: u32| source.read([line, 0, tile * span + place as usize]);
    let own = match filled == span as u32 {
        true => Sequence::from_fn(count, |i| read(place(i))),
        false => Sequence::from_fn(count, |i| read(place(i).min(filled - 1))),
    };
    // What lies past the end gets the last digit, and so stays behind everything else.
    let left = filled.saturating_sub(place(0));
    let digits = Sequence::from_fn(count, |i| {
        if ((i * WARP_SIZE) as u32) < left { sweep.digit(own[i].0, pass) } else { RADIX as u32 - 1 }
    });
    let (mut ranks, smaller, total) = Ranks::count(&digits, BITS);

    let word = FIRST_COUNT + (sweep.lines * sweep.passes + *ticket as usize) * RADIX + THREAD_POS;
    let alone = (2 * pass as u64 + 1) << STAGE;
    if THREAD_POS < RADIX && tile > 0 {
        words[word].store(alone | u64::from(total), Relaxed);
    }
    sync_block();
    let (keys, values, shifts) =
        (shared_slice::<K>(span), shared_slice::<V>(span), shared::<[[u32; RADIX]; 2]>());
    #[unroll]
    for (i, (key, value)) in own.iter().enumerate() {
        // The clamp costs less than a check. It matters only after a fault.
        let rank = ranks.next(digits[i]).min(span as u32 - 1) as usize;
        (keys[rank], values[rank]) = (*key, *value);
    }

    let mut before = 0;
    if tile == 0 {
        let counted = FIRST_COUNT + (line * sweep.passes + pass) * RADIX + THREAD_POS;
        before = block::prefix_and_total(
            if THREAD_POS < RADIX { words[counted].load(Relaxed) } else { 0 },
            0,
            |a: u64, b| a + b,
        )
        .0;
    }
    if THREAD_POS < RADIX {
        before = if tile == 0 { before } else { look_back(words, word, tile, alone) };
        words[word].store((alone + (1 << STAGE)) | (before + u64::from(total)), Relaxed);
        let shift = before.wrapping_sub(u64::from(smaller));
        (shifts[0][THREAD_POS % RADIX], shifts[1][THREAD_POS % RADIX]) = (shift as u32, (shift >> 32) as u32);
    }
    sync_block();
    #[unroll]
    for i in 0..count {
        let index = i * BLOCK_DIM + THREAD_POS;
        let digit = sweep.digit(keys[index], pass) as usize;
        let position = match sweep.is_huge {
            true => ((shifts[1][digit] as usize) << 32 | shifts[0][digit] as usize).wrapping_add(index),
            false => shifts[0][digit].wrapping_add(index as u32) as usize,
        };
        if (index as u32) < filled {
            target.write([line, 0, position], (keys[index], values[index]));
        }
    }
}

pub fn sort<K: Source<Item: Key>, V: Source>(
    job: &Job,
    (keys, values): (&K, &V),
    order: Order,
    output: &mut Pair<K::Item, V::Item>,
) -> Result<()> {
    let (device, threads) = (output.0.device().clone(), RADIX_BLOCK);
    let passes = order.bits.map_or(size_of::<K::Item>(), |(_, count)| count.div_ceil(BITS) as usize);
    let (properties, size) = (device.properties(), size_of::<K::Item>().max(4) + size_of::<V::Item>());
    // A short job is cut finer, to give every multiprocessor a part.
    let fine = (job.lines * job.len / (properties.multiprocessors * threads)).next_power_of_two().max(4);
    let count = (RADIX_BYTES / size).clamp(1, RADIX_KEYS).min(fine);
    let tiles = job.len.div_ceil(threads * count);
    let mut words = device.zeros::<u64>([FIRST_COUNT + job.lines * (passes + tiles) * RADIX])?;
    tracing::debug!(target: "warpwright::plan", lines = job.lines, len = job.len, passes, tiles, "radix sort");

    let width =
        if job.lines == 1 { full_width(keys.widest()) } else { dividing(full_width(keys.widest()), job.len) };
    let blocks = histogram::blocks_per_line(&device, job.lines, job.len, width);
    let sweep = |tiles: usize| Sweep {
        order,
        len: job.len,
        lines: job.lines,
        tiles: FastDivmod::new(tiles),
        passes,
        is_huge: job.len > u32::MAX as usize,
    };
    let wide = Traversal { width, ..job.traversal.clone() };
    count_digits::launch(
        &device,
        Grid::new(job.lines * blocks, histogram::THREADS),
        wide.of(keys),
        sweep(blocks),
        &mut words,
        width,
    )?;

    let (grid, sweep) = (Grid::new(job.lines * tiles, threads), sweep(tiles));
    job.alternate(output, passes, |pass, from, target, writing| match from {
        None => sweep_digit::launch(
            target.home(),
            grid,
            job.traversal.of(&Zip((keys, values))),
            writing.onto(target),
            sweep,
            pass,
            &mut words,
            count,
        ),
        Some(from) => sweep_digit::launch(
            target.home(),
            grid,
            job.stored.of(from),
            writing.onto(target),
            sweep,
            pass,
            &mut words,
            count,
        ),
    })
}
