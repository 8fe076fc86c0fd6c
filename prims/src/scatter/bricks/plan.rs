//! Chooses the bricks for a scatter.

use crate::scatter::Job;
use crate::source::{At, dividing, full_width};
use crate::tuning::{
    BLOCK, BRICK_BYTES, BRICK_CHAIN, BRICK_CLAIMS, BRICK_PLAIN_CHAIN, BRICK_RUNS, BRICK_STRIP_BYTES,
    LARGEST_BLOCK, SECTOR,
};
use warpwright::prelude::*;

/// A brick's extents along the middle and the last group, where it has more than one position of the group before.
#[device]
#[derive(Clone, Copy)]
pub struct Sides {
    pub middle: Option<FastDivmod<u32>>,
    pub columns: Option<FastDivmod<u32>>,
}

#[device]
impl Sides {
    /// The place of the element with a row-major `number`, from the brick's corner.
    pub fn place(&self, number: u32) -> [u32; 3] {
        let (rest, column) =
            if let Some(columns) = self.columns { columns.div_mod(number) } else { (number, 0) };
        let (line, middle) = if let Some(middle) = self.middle { middle.div_mod(rest) } else { (0, rest) };
        [line, middle, column]
    }
}

/// How the target is cut into bricks.
#[device]
#[derive(Clone, Copy)]
pub struct Bricks {
    /// The target's lengths, a brick's, and the bricks along the last two.
    pub lens: At,
    pub most: [u32; 3],
    pub counts: [FastDivmod<u32>; 2],
    /// The sides of a brick's elements, and of the updates of its lines, of which there are `count`.
    pub elements: Sides,
    pub updates: Sides,
    pub count: u32,
    #[comptime]
    pub width: usize,
    /// The bits in the number of a brick's element.
    #[comptime]
    pub bits: u32,
    #[comptime]
    pub threads: usize,
    /// The words of shared memory for the rounding errors of the states, or 0 if none are kept.
    #[comptime]
    pub error_words: usize,
}

/// The words for errors come in multiples of this, so that few sizes need a kernel of their own.
const ERROR_WORDS_STEP: usize = 4096;

/// What a device has for bricks, in elements.
#[derive(Clone, Copy)]
struct Room {
    /// The most in a brick, and those in one of which many fit a multiprocessor.
    most: usize,
    small: usize,
    /// Those in a sector, and in a strip that memory moves at full speed.
    sector: usize,
    wide: usize,
    multiprocessors: usize,
}

impl Room {
    /// A brick's outer positions and columns. It takes more lines while it stays small and leaves work for every multiprocessor.
    fn lines(&self, [outer, picks, inner]: At, len: usize) -> (usize, usize) {
        let Self { most, small, sector, wide, multiprocessors } = *self;
        let share = outer * inner / multiprocessors;
        let fewest = if len * wide <= most / 2 && share >= wide { wide } else { sector };
        let lines = (small / len).min(2 * small / picks).min(share).max(fewest);
        match inner.div_ceil(lines / sector * sector) {
            1 => ((lines / inner).min(small / inner / len).clamp(1, outer.div_ceil(multiprocessors)), inner),
            strips => (1, inner.div_ceil(strips).next_multiple_of(sector)),
        }
    }

    /// The positions that a brick takes of lines of `len`, if there are so many `groups` of them. It is a multiple of `grain`.
    fn range(&self, len: usize, columns: usize, groups: usize, grain: usize) -> usize {
        let fewest = len.div_ceil((self.most / columns / grain).max(1) * grain);
        // The last wave of blocks has room for more ranges, which then take no longer.
        let spare = (groups * fewest).next_multiple_of(self.multiprocessors) / groups;
        len.div_ceil(spare.min(len * columns / self.small).max(fewest)).next_multiple_of(grain).min(len)
    }
}

/// The most partial sums that can meet in one state. A warp merges 32 updates at a time, which lie across the `columns`.
fn longest_chain(picks: usize, columns: usize) -> usize {
    (picks * columns.min(WARP_SIZE)).div_ceil(WARP_SIZE)
}

impl Bricks {
    /// Bricks for elements of `size` bytes and states of `state` bytes, with the updates and elements that the busiest
    /// multiprocessor goes through. `None` if none fit, or too many updates would be added in sequence.
    ///
    /// If the operator `rounds` and many partial sums can meet in one state, the bricks leave room for the errors.
    pub fn plan(
        device: &Device,
        job: &Job,
        size: usize,
        state: usize,
        rounds: bool,
    ) -> Option<(Self, [usize; 2])> {
        let plain = Self::fit(device, job, size, state, false)?;
        let chain = longest_chain(job.updates.lens()[1], plain.0.most[2] as usize);
        if rounds && chain > BRICK_PLAIN_CHAIN {
            Self::fit(device, job, size, state, true)
        } else {
            Some(plain)
        }
    }

    fn fit(
        device: &Device,
        job: &Job,
        size: usize,
        state: usize,
        keeps_errors: bool,
    ) -> Option<(Self, [usize; 2])> {
        let (lens @ [outer, picks, inner], len, properties) =
            (job.updates.lens(), job.len, device.properties());
        // A block counts a brick's elements by the shared memory that their states fill.
        if state == 0 {
            return None;
        }
        let size = size.max(1);
        let bytes = properties.shared_bytes_per_block.saturating_sub(1024);
        let beside_claims = bytes.saturating_sub(4 * BRICK_CLAIMS) / state;
        let beside_errors = bytes / 2 / (4 * ERROR_WORDS_STEP) * (4 * ERROR_WORDS_STEP) / state;
        let most = if keeps_errors { beside_claims.min(beside_errors) } else { beside_claims };
        let room = Room {
            most,
            small: (BRICK_BYTES / state).min(most),
            sector: (SECTOR / size).next_power_of_two(),
            wide: (BRICK_STRIP_BYTES / size).next_power_of_two(),
            multiprocessors: properties.multiprocessors,
        };
        if !(1..u32::MAX as usize).contains(&len) || picks > BRICK_CHAIN * WARP_SIZE || room.small < room.wide
        {
            return None;
        }
        let (lines, columns) = room.lines(lens, len);
        let strips = inner.div_ceil(columns);
        let groups = outer.div_ceil(lines) * strips;
        let range = room.range(len, columns, groups, if inner == 1 { room.sector } else { 1 });
        let (count, elements, ranges) =
            (lines * picks * columns, lines * range * columns, len.div_ceil(range));
        if longest_chain(picks, columns) > BRICK_CHAIN
            || elements > most
            || groups * ranges > i32::MAX as usize
        {
            return None;
        }

        let waves = (groups * ranges).div_ceil(room.multiprocessors);
        let threads = match waves {
            1 => count.max(elements) / BRICK_RUNS,
            _ => properties.threads_per_multiprocessor * elements / beside_claims,
        };
        let divisor = |len: usize| FastDivmod::new(len as u32);
        let sides = |middle: usize| Sides {
            middle: (lines > 1).then(|| divisor(middle)),
            columns: (inner > 1).then(|| divisor(columns)),
        };
        let plan = Self {
            lens: [outer, len, inner],
            most: [lines, range, columns].map(|side| side as u32),
            counts: [ranges, strips].map(divisor),
            elements: sides(range),
            updates: sides(picks),
            count: count as u32,
            width: dividing(full_width(size), if inner == 1 { len } else { inner }),
            bits: elements.next_power_of_two().ilog2().next_multiple_of(4),
            threads: threads.next_power_of_two().clamp(BLOCK, LARGEST_BLOCK),
            error_words: if keeps_errors {
                (elements * state / 4).next_multiple_of(ERROR_WORDS_STEP)
            } else {
                0
            },
        };
        Some((plan, [waves * count, waves * elements]))
    }
}
