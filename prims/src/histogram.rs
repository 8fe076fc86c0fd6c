//! The histogram engine. A block counts in shared memory, in a copy for each lane if there is room, so that it is as
//! quick when all values fall in one bin. With more bins than fit there, it keeps those that it meets first.

use crate::segments::check_flat;
use crate::sort::search::partition_point;
use crate::source::{Read, Source, Traversal, full_width, leading_strides, locate, scalar};
use crate::tuning::{HISTOGRAM_BYTES, HISTOGRAM_RUNS};
use crate::{Key, Number};
use std::cmp::Reverse;
use std::ops::RangeInclusive;
use std::sync::atomic::Ordering::Relaxed;
use warpwright::prelude::*;
use warpwright::{Error, Result, check_index};

pub(crate) const THREADS: usize = 512;

/// The most elements that one block counts, so that 32 bits hold its counts.
const BLOCK_ELEMENTS: usize = 1 << 31;

#[device]
#[derive(Clone, Copy)]
enum Binning {
    /// A value is its bin.
    Direct,
    Even {
        low: f64,
        high: f64,
        step: f64,
        scale: f64,
    },
    Edges,
}

#[device]
impl Binning {
    /// The bin of `value`, or `bins` if it has none.
    fn of<T: Number>(self, value: T, edges: &impl Read<Item = T>, bins: usize) -> usize {
        match self {
            Self::Direct => {
                check_index((u64::cast_from(value) as usize) < bins, i128::cast_from(value), bins);
                usize::cast_from(value)
            }
            Self::Even { low, high, step, scale } => {
                // The edges are NumPy's in `f64`, which holds every float exactly. The first guess may be off by one.
                let x = f64::cast_from(value);
                let reaches = |i: usize| x >= low + i as f64 * step;
                let is_inside = (x >= low) & (x <= high);
                let mut bin = (((x - low) * scale) as u32 as usize).min(bins - 1);
                bin -= usize::from(is_inside & !reaches(bin));
                // Rounding may put several edges at one value.
                while is_inside && bin + 1 < bins && reaches(bin + 1) {
                    bin += 1;
                }
                if is_inside { bin } else { bins }
            }
            Self::Edges => match (value >= edges.read([0, 0, 0])) & (value <= edges.read([0, 0, bins])) {
                true => partition_point(bins - 1, |edge| edges.read([0, 0, edge + 1]) <= value),
                false => bins,
            },
        }
    }
}

/// The block's threads take their share of the `len` elements of one line, and each hands its own to `visit`.
#[device]
pub(crate) fn for_each_element<R: Read>(
    source: &R,
    (line, len): (usize, usize),
    (block, blocks): (usize, usize),
    width: usize,
    mut visit: impl FnMut(R::Item),
) {
    let (whole, step) = (len / width * width, BLOCK_DIM * width);
    #[unroll(1)]
    for first in
        (block * step * HISTOGRAM_RUNS + THREAD_POS * width..whole).step_by(blocks * step * HISTOGRAM_RUNS)
    {
        let runs = Sequence::from_fn(HISTOGRAM_RUNS, |run| {
            source.read_run([line, 0, (first + run * step).min(whole - width)], width)
        });
        #[unroll]
        for (run, values) in runs.iter().enumerate() {
            if first + run * step < whole {
                #[unroll]
                for value in values {
                    visit(*value);
                }
            }
        }
    }
    if block == 0 && whole + THREAD_POS < len {
        visit(source.read([line, 0, whole + THREAD_POS]));
    }
}

/// Counters in shared memory, each in several copies that lie in different banks.
#[device]
pub(crate) struct Counters {
    words: &'static [Atomic<u32, scope::Block>],
    copies: usize,
}

#[device]
impl Counters {
    /// A block's call.
    pub fn new(slots: usize, copies: usize) -> Self {
        let words = shared_slice::<Atomic<u32, scope::Block>>(slots * copies);
        for word in words.iter().skip(THREAD_POS).step_by(BLOCK_DIM) {
            word.store(0, Relaxed);
        }
        sync_block();
        Self { words, copies }
    }

    pub fn add(&self, slot: u32) {
        self.words[(slot * self.copies as u32 + (LANE_POS % self.copies) as u32) as usize]
            .fetch_add(1, Relaxed);
    }

    /// A block's call: hands each slot whose count is not zero to `visit` in some thread.
    pub fn drain(&self, mut visit: impl FnMut(usize, u32)) {
        sync_block();
        for slot in (THREAD_POS..self.words.len() / self.copies).step_by(BLOCK_DIM) {
            let count: u32 = (0..self.copies)
                .map(|copy| self.words[slot * self.copies + (copy + slot) % self.copies].load(Relaxed))
                .sum();
            if count > 0 {
                visit(slot, count);
            }
        }
    }
}

#[kernel(no_terminate, no_premises)]
fn count<T: Number, R: Read<Item = T>, E: Read<Item = T>>(
    source: &R,
    len: usize,
    binning: Binning,
    edges: &E,
    totals: &[Atomic<i64>],
    #[comptime] width: usize,
    #[comptime] slots: usize,
    #[comptime] is_hashed: bool,
) {
    let (bins, counters) = (
        totals.len(),
        Counters::new(slots, (HISTOGRAM_BYTES / 4 / slots).min(WARP_SIZE) / if is_hashed { 2 } else { 1 }),
    );
    // One more than the bin that has taken each slot.
    let owners = Counters::new(if is_hashed { slots } else { 0 }, 1).words;
    for_each_element(source, (0, len), (BLOCK_POS, GRID_DIM), width, |value| {
        // Bytes are counted as they are, and put into bins afterwards.
        if size_of::<T>() == 1 {
            return counters.add(u32::from(u8::cast_from(value)));
        }
        let bin = binning.of(value, edges, bins);
        let (slot, mark) = (
            if is_hashed {
                (bin as u32).wrapping_mul(0x9e37_79b9) >> (32 - slots.ilog2())
            } else {
                bin as u32
            },
            bin as u32 + 1,
        );
        let takes_slot = || match owners[slot as usize].load(Relaxed) {
            0 => owners[slot as usize].compare_exchange(0, mark, Relaxed, Relaxed).is_ok(),
            owner => owner == mark,
        };
        if bin < bins && (!is_hashed || takes_slot()) {
            counters.add(slot);
        } else if bin < bins {
            totals[bin].fetch_add(1, Relaxed);
        }
    });
    counters.drain(|slot, count| {
        let bin = match is_hashed {
            _ if size_of::<T>() == 1 => binning.of(T::cast_from(slot as u8), edges, bins),
            true => owners[slot].load(Relaxed) as usize - 1,
            false => slot,
        };
        if bin < bins {
            totals[bin].fetch_add(i64::from(count), Relaxed);
        }
    });
}

/// The blocks that share each of `lines` lines of `len` elements, which they read in runs of `width`.
pub(crate) fn blocks_per_line(device: &Device, lines: usize, len: usize, width: usize) -> usize {
    let resident =
        device.properties().multiprocessors * device.properties().threads_per_multiprocessor / THREADS;
    len.div_ceil(THREADS * width * HISTOGRAM_RUNS)
        .min(resident.div_ceil(lines).max(len.div_ceil(BLOCK_ELEMENTS)))
}

fn run<T: Number, S: Source<Item = T>>(
    source: &S,
    binning: Binning,
    edges: &impl Source<Item = T>,
    bins: usize,
) -> Result<DeviceTensor<i64>> {
    let (device, shape) = locate(source)?;
    if bins >= u32::MAX as usize {
        return Err(Error::Shape(format!("a histogram has fewer than {} bins, not {bins}", u32::MAX)));
    }
    let (mut totals, len, width) = (
        device.zeros([bins])?,
        warpwright::Strides::contiguous(&shape)?.len(),
        full_width(source.widest().max(size_of::<T>())),
    );
    let (mut traversal, strides) = (Traversal::flat(&shape, width), leading_strides(source, shape.len()));
    traversal.order.sort_by_key(|&axis| Reverse(strides[axis]));
    let is_hashed = size_of::<T>() > 1 && bins > HISTOGRAM_BYTES / 4;
    let slots = if size_of::<T>() == 1 {
        256
    } else if is_hashed {
        HISTOGRAM_BYTES / 8
    } else {
        bins.next_power_of_two().max(256)
    };
    let grid = Grid::new(blocks_per_line(device, 1, len, width), THREADS);
    tracing::debug!(target: "warpwright::plan", len, bins, hashed = is_hashed, "histogram");
    count::launch(
        device,
        grid,
        traversal.of(source),
        len,
        binning,
        Traversal::flat(&[bins + 1], 1).of(edges),
        &mut totals,
        width,
        slots,
        is_hashed,
    )?;
    Ok(totals)
}

/// How many elements fall in each of `bins` even parts of `range`, as NumPy's `histogram`.
///
/// A bin holds its lower edge, and the last its upper edge too. NaN and elements outside `range` are not counted.
/// Edges and elements are compared in `f64`, whatever the element type. A range of one value is widened by 0.5 each way.
///
/// ```
/// # extern crate warpwright_runtime as warpwright;
/// # use {warpwright::prelude::*, warpwright_prims as prims};
/// let x = Device::any()?.upload(&[0.0f32, 0.2, 0.5, 1.0, 7.0], [5])?;
/// assert_eq!(prims::histogram(&x, 2, 0.0..=1.0)?.to_vec()?, [2, 2]);
/// # Ok::<(), warpwright::Error>(())
/// ```
#[track_caller]
pub fn histogram<T: Number>(
    source: impl Source<Item = T>,
    bins: usize,
    range: RangeInclusive<f64>,
) -> Result<DeviceTensor<i64>> {
    let _call = warpwright::CallSite::enter();
    let (low, high) = match range.into_inner() {
        (low, high) if low == high => (low - 0.5, high + 0.5),
        ends => ends,
    };
    let (step, scale) = ((high - low) / bins as f64, bins as f64 / (high - low));
    if !(step > 0.0 && step.is_finite() && scale.is_finite()) {
        return Err(Error::Shape(format!("cannot cut the range from {low} to {high} into {bins} bins")));
    }
    run(&source, Binning::Even { low, high, step, scale }, &scalar(T::default()), bins)
}

#[kernel(no_terminate, no_premises)]
fn check_rising<R: Read<Item: Key>>(edges: &R, bins: usize, totals: &mut [i64]) {
    if ABSOLUTE_POS < bins {
        let (low, high) = (edges.read([0, 0, ABSOLUTE_POS]), edges.read([0, 0, ABSOLUTE_POS + 1]));
        assert!(low <= high, "the edges of bins must not fall, and {high} follows {low}");
    }
    let _ = totals;
}

/// As [`histogram`], with the bins between neighbouring `edges`. Edges that fall are a fault.
#[track_caller]
pub fn histogram_edges<T: Key>(
    source: impl Source<Item = T>,
    edges: impl Source<Item = T>,
) -> Result<DeviceTensor<i64>> {
    let _call = warpwright::CallSite::enter();
    let bins = check_flat(&edges, "the edges of bins")?.checked_sub(1).filter(|&bins| bins > 0);
    let bins = bins.ok_or_else(|| Error::Shape("a histogram needs at least two edges".into()))?;
    let mut totals = run(&source, Binning::Edges, &edges, bins)?;
    // A fault spoils the tensors that its launch may write.
    check_rising::launch(
        &totals.device().clone(),
        Grid::covering(bins),
        Traversal::flat(&[bins + 1], 1).of(&edges),
        bins,
        &mut totals,
    )?;
    Ok(totals)
}

/// How often each of the values from 0 up to `bins` occurs. Any other value is a fault.
#[track_caller]
pub fn bincount<T: Number + Int>(source: impl Source<Item = T>, bins: usize) -> Result<DeviceTensor<i64>> {
    let _call = warpwright::CallSite::enter();
    run(&source, Binning::Direct, &scalar(T::ZERO), bins)
}
