//! The merge sort: of short lines, and of any with a comparator.

use super::collectives::{Share, check_shares, merge_ranges, sort_teams};
use super::search::partition_point;
use super::{Job, Pair};
use crate::source::{Apply, At, Function, Read, Source, Target, Traversal, Write, Zip, applying};
use crate::tuning::{BLOCK, MERGE_BYTES, MERGE_KEYS};
use warpwright::Result;
use warpwright::prelude::*;

/// A comparator on the host.
pub trait Comparator<K>: Apply<(K, K), OnDevice: Function<(K, K), Output = bool>> {}

impl<K, F: Apply<(K, K), OnDevice: Function<(K, K), Output = bool>>> Comparator<K> for F {}

/// The lines are cut into pieces of `span`, and each team of `threads` sorts one.
#[device]
#[derive(Clone, Copy)]
struct Pieces {
    count: usize,
    len: usize,
    span: usize,
    per_line: Option<FastDivmod<usize>>,
    #[comptime]
    threads: usize,
    #[comptime]
    keys: usize,
    /// Whether neighbouring lines lie closer together than the elements of one.
    #[comptime]
    is_across: bool,
    /// Whether the order is the built-in one, which needs no check.
    #[comptime]
    is_trusted: bool,
}

#[device]
impl Pieces {
    /// Where the piece of one of the block's teams starts, and its length.
    fn piece(&self, team: u32) -> (At, u32) {
        let piece = BLOCK_POS * (BLOCK_DIM / self.threads) + team as usize;
        let (line, part) = if let Some(parts) = self.per_line {
            parts.div_mod(piece.min(self.count - 1))
        } else {
            (piece.min(self.count - 1), 0)
        };
        let first = part * self.span;
        ([line, 0, first], if piece < self.count { (self.len - first).min(self.span) as u32 } else { 0 })
    }

    /// The team and the place in its piece of the `i`th element that the caller moves. Neighbours in memory go to neighbouring threads.
    fn moved(&self, i: usize) -> (u32, u32) {
        let (teams, index) = ((BLOCK_DIM / self.threads) as u32, (i * BLOCK_DIM + THREAD_POS) as u32);
        let room = (self.threads * self.keys) as u32;
        match self.threads {
            _ if self.is_across => (index % teams, index / teams),
            ..WARP_SIZE => (index / room, index % room),
            _ => ((THREAD_POS / self.threads) as u32, (i * self.threads + THREAD_POS % self.threads) as u32),
        }
    }
}

#[kernel(no_terminate, no_premises)]
fn sort_pieces<
    K: Read,
    V: Read,
    F: Function<(K::Item, K::Item), Output = bool>,
    W: Write<Item = (K::Item, V::Item)>,
>(
    keys: &K,
    values: &V,
    order: &F,
    target: &mut W,
    pieces: Pieces,
) {
    let (count, room) = (pieces.keys, (pieces.threads * pieces.keys) as u32);
    let (staged, origins) =
        (shared_slice::<K::Item>(BLOCK_DIM * count), shared_slice::<u16>(BLOCK_DIM * count));
    let slot = |(team, place): (u32, u32)| (team * room + place) as usize;
    let loaded = Sequence::from_fn(count, |i| {
        let (team, place) = pieces.moved(i);
        let ([line, _, first], len) = pieces.piece(team);
        keys.read([line, 0, first + if place < len { place as usize } else { 0 }])
    });
    #[unroll]
    for (i, key) in loaded.into_iter().enumerate() {
        staged[slot(pieces.moved(i))] = key;
    }
    sync_block();
    let len = pieces.piece((THREAD_POS / pieces.threads) as u32).1;
    let (sorted, have_met) =
        sort_teams(staged, count, (pieces.threads, len), &|a, b| order.call((a, b)), pieces.is_trusted);
    #[unroll]
    for (i, (key, origin)) in sorted.into_iter().enumerate() {
        (staged[THREAD_POS * count + i], origins[THREAD_POS * count + i]) = (key, origin);
    }
    sync_block();
    #[unroll]
    for i in 0..count {
        let (team, place) = pieces.moved(i);
        let ([line, _, first], len) = pieces.piece(team);
        if place < len {
            let value = if size_of::<V::Item>() == 0 {
                values.read([0; 3])
            } else {
                values.read([line, 0, first + usize::from(origins[slot((team, place))])])
            };
            target.write([line, 0, first + place as usize], (staged[slot((team, place))], value));
        }
    }
    check_shares(have_met);
}

/// Which ranges of two sources are merged.
#[device]
#[derive(Clone, Copy)]
enum Runs {
    /// All of each, which are this long.
    Whole(usize, usize),
    /// Neighbouring runs of this length, in lines of that length. The two sources are the same.
    Pairs(usize, usize),
}

/// The two ranges that one tile of a merge's result comes from.
#[device]
struct Ranges {
    a_start: usize,
    a_len: usize,
    b_start: usize,
    b_len: usize,
    /// The elements of both that come before the tile.
    skipped: usize,
}

#[device]
impl Runs {
    /// The ranges of the tile that starts at `position` of its line.
    fn at(self, position: usize) -> Ranges {
        match self {
            Self::Whole(a_len, b_len) => Ranges { a_start: 0, a_len, b_start: 0, b_len, skipped: position },
            Self::Pairs(run, len) => {
                let a_start = position / (2 * run) * (2 * run);
                let b_start = len.min(a_start + run);
                let b_len = run.min(len - b_start);
                Ranges { a_start, a_len: b_start - a_start, b_start, b_len, skipped: position - a_start }
            }
        }
    }
}

/// A thread for each tile of `span` finds how many elements of the first range come before that tile. Neighbouring tiles
/// share the answer, so they agree on it whatever the comparator does.
#[kernel(no_terminate, no_premises)]
fn find_splits<
    K: Element,
    V: Element,
    A: Read<Item = (K, V)>,
    B: Read<Item = (K, V)>,
    F: Function<(K, K), Output = bool>,
>(
    a: &A,
    b: &B,
    order: &F,
    runs: Runs,
    tiles: FastDivmod<usize>,
    span: usize,
    splits: &mut [usize],
) {
    let Some(split) = splits.get_mut(ABSOLUTE_POS) else { return };
    let (line, tile) = tiles.div_mod(ABSOLUTE_POS);
    let ranges = runs.at(tile * span);
    let (least, most) = (ranges.skipped.saturating_sub(ranges.b_len), ranges.skipped.min(ranges.a_len));
    let comes_first = |i: usize| {
        let of_b = b.read([line, 0, ranges.b_start + ranges.skipped - 1 - least - i]).0;
        !order.call((of_b, a.read([line, 0, ranges.a_start + least + i]).0))
    };
    // If the comparator faults, this stays.
    *split = least;
    *split += partition_point(most - least, comes_first);
}

/// A block for each tile of the result.
#[kernel(no_terminate, no_premises)]
fn merge_tiles<
    K: Element,
    V: Element,
    A: Read<Item = (K, V)>,
    B: Read<Item = (K, V)>,
    F: Function<(K, K), Output = bool>,
    W: Write<Item = (K, V)>,
>(
    a: &A,
    b: &B,
    order: &F,
    target: &mut W,
    runs: Runs,
    tiles: FastDivmod<usize>,
    splits: &[usize],
    #[comptime] count: usize,
) {
    let (line, tile) = tiles.div_mod(BLOCK_POS);
    let span = BLOCK_DIM * count;
    let ranges = runs.at(tile * span);
    let len = span.min(ranges.a_len + ranges.b_len - ranges.skipped);
    let is_last = ranges.skipped + len == ranges.a_len + ranges.b_len;
    let split = splits[BLOCK_POS];
    let next_split = if is_last { ranges.a_len } else { splits[BLOCK_POS + 1] };
    // Unsorted input may put the splits in any order, and must not lead outside the sources.
    let from_a = next_split.saturating_sub(split).min(len);
    let read = |index: usize| match index < from_a {
        true => a.read([line, 0, ranges.a_start + split + index]),
        false => b.read([line, 0, ranges.b_start + ranges.skipped - split + index - from_a]),
    };
    let (keys, origins) = (shared_slice::<K>(span), shared_slice::<u16>(span));
    #[unroll]
    for (i, key) in Sequence::from_fn(count, |i| read((i * BLOCK_DIM + THREAD_POS).min(len - 1)).0)
        .into_iter()
        .enumerate()
    {
        keys[i * BLOCK_DIM + THREAD_POS] = key;
    }
    sync_block();
    let bounds = [0, from_a as u32, len as u32];
    let Share { elements, from, to } =
        merge_ranges(keys, bounds, ((THREAD_POS * count) as u32, count), &|a, b| order.call((a, b)));
    #[unroll]
    for (i, (_, origin)) in elements.into_iter().enumerate() {
        origins[THREAD_POS * count + i] = origin as u16;
    }
    let share_starts = shared_slice::<u32>(BLOCK_DIM);
    share_starts[THREAD_POS] = from;
    sync_block();
    #[unroll(4)]
    for index in (THREAD_POS..len).step_by(BLOCK_DIM) {
        let origin = usize::from(origins[index]).min(len - 1);
        target.write([line, 0, tile * span + index], (keys[origin], read(origin).1));
    }
    let next_start = if THREAD_POS + 1 < BLOCK_DIM { share_starts[THREAD_POS + 1] } else { to };
    check_shares((next_start == to) & (split + from_a == next_split));
}

/// The most keys that each of `threads` holds: an odd number.
fn most_keys<K>(threads: usize) -> usize {
    ((MERGE_BYTES / threads / (size_of::<K>() + 4)).clamp(1, MERGE_KEYS) - 1) | 1
}

/// The longest line that one block sorts.
pub fn longest<K>() -> usize {
    2 * BLOCK * most_keys::<K>(2 * BLOCK)
}

fn sort_in_pieces<K: Source, V: Source, T: Target<Item = (K::Item, V::Item)>>(
    job: &Job,
    (keys, values): (&K, &V),
    order: &impl Comparator<K::Item>,
    (target, writing): (&T, &Traversal),
    span: usize,
    is_trusted: bool,
) -> Result<()> {
    let (parts, device) = (job.len.div_ceil(span), target.home());
    // Few lines leave most of the device idle, so more threads share each.
    let is_few = job.lines * job.len < device.properties().multiprocessors * BLOCK * MERGE_KEYS;
    let fits = |threads: &usize| {
        span <= threads * most_keys::<K::Item>(BLOCK.max(*threads)).min(if is_few { 5 } else { MERGE_KEYS })
    };
    let threads = (0..=BLOCK.ilog2())
        .map(|log| 1 << log)
        .find(fits)
        .unwrap_or(if span <= longest::<K::Item>() { 2 * BLOCK } else { BLOCK });
    let (per_line, is_across) = ((parts > 1).then(|| FastDivmod::new(parts)), job.is_across && parts == 1);
    let pieces = Pieces {
        count: job.lines * parts,
        len: job.len,
        span,
        per_line,
        threads,
        keys: span.div_ceil(threads) | 1,
        is_across,
        is_trusted,
    };
    let grid =
        Grid::covering_with(pieces.count * threads, threads.max(if is_across { BLOCK } else { BLOCK / 2 }));
    tracing::debug!(target: "warpwright::plan", lines = job.lines, len = job.len, threads, parts, "merge sort");
    sort_pieces::launch(
        device,
        grid,
        job.traversal.of(keys),
        job.traversal.of(values),
        applying(order),
        writing.onto(target),
        pieces,
    )
}

/// Sorts lines that one block holds. An order that `is_trusted` is known to be consistent.
pub fn sort_short<K: Source, V: Source>(
    job: &Job,
    source: (&K, &V),
    order: &impl Comparator<K::Item>,
    is_trusted: bool,
    output: &mut Pair<K::Item, V::Item>,
) -> Result<()> {
    sort_in_pieces(job, source, order, (&(&mut output.0, &mut output.1), &job.traversal), job.len, is_trusted)
}

pub fn sort_long<K: Source, V: Source>(
    job: &Job,
    source: (&K, &V),
    order: &impl Comparator<K::Item>,
    output: &mut Pair<K::Item, V::Item>,
) -> Result<()> {
    let span = BLOCK * most_keys::<K::Item>(BLOCK);
    let merges = job.len.div_ceil(span).next_power_of_two().ilog2() as usize;
    job.alternate(output, 1 + merges, |pass, from, target, writing| match from {
        None => sort_in_pieces(job, source, order, (target, writing), span, false),
        Some(from) => {
            let from = (from, &job.stored);
            merge_runs(from, from, order, (target, writing), Runs::Pairs(span << (pass - 1), job.len))
        }
    })
}

fn merge_runs<K: Element, V: Element, T: Target<Item = (K, V)>>(
    a: (&impl Source<Item = (K, V)>, &Traversal),
    b: (&impl Source<Item = (K, V)>, &Traversal),
    order: &impl Comparator<K>,
    (target, writing): (&T, &Traversal),
    runs: Runs,
) -> Result<()> {
    let ([lines, _, len], count) = (writing.lens(), most_keys::<K>(BLOCK));
    let tiles = len.div_ceil(BLOCK * count);
    let device = target.home();
    let mut splits = device.uninit([lines * tiles])?;
    find_splits::launch(
        device,
        Grid::covering(lines * tiles),
        a.1.of(a.0),
        b.1.of(b.0),
        applying(order),
        runs,
        FastDivmod::new(tiles),
        BLOCK * count,
        &mut splits,
    )?;
    merge_tiles::launch(
        device,
        Grid::new(lines * tiles, BLOCK),
        a.1.of(a.0),
        b.1.of(b.0),
        applying(order),
        writing.onto(target),
        runs,
        FastDivmod::new(tiles),
        &splits,
        count,
    )
}

/// Merges the sorted lines of `a` and `b`.
pub fn merge_lines<K: Element, V: Element>(
    a: (&Job, &Zip<(impl Source<Item = K>, impl Source<Item = V>)>),
    b: (&Job, &Zip<(impl Source<Item = K>, impl Source<Item = V>)>),
    order: &impl Comparator<K>,
    (job, output): (&Job, &mut Pair<K, V>),
) -> Result<()> {
    let target = (&mut output.0, &mut output.1);
    merge_runs(
        (a.1, &a.0.traversal),
        (b.1, &b.0.traversal),
        order,
        (&target, &job.traversal),
        Runs::Whole(a.0.len, b.0.len),
    )
}
