//! Scatters in shared memory. A block holds a brick of the target, goes through the updates of its lines in their order,
//! and applies those that fall into it. So a line that several blocks share is read by each.

mod conflicts;
mod errors;
mod plan;

pub use plan::Bricks;

use super::{Job, Updates};
use crate::gather::index::{resolve, try_resolve};
use crate::op::Operator;
use crate::source::{At, Read, Source, Target, Traversal, Write};
use crate::tuning::{BRICK_PLAIN_CHAIN, BRICK_RUNS};
use conflicts::{Conflicts, NOWHERE, Update, number_in_batch, take_turns};
use errors::Errors;
use warpwright::Result;
use warpwright::prelude::*;

/// A block's brick.
#[device]
struct Brick {
    plan: Bricks,
    corner: At,
    /// Its lengths, which are shorter at the target's ends.
    filled: [u32; 3],
}

#[device]
impl Brick {
    fn own(plan: Bricks) -> Self {
        let (rest, strip) = plan.counts[1].div_mod(BLOCK_POS as u32);
        let (lines, range) = plan.counts[0].div_mod(rest);
        let place = [lines, range, strip];
        let corner: At = std::array::from_fn(|i| place[i] as usize * plan.most[i] as usize);
        let filled = std::array::from_fn(|i| (plan.lens[i] - corner[i]).min(plan.most[i] as usize) as u32);
        Self { plan, corner, filled }
    }

    /// Where the run from the element `number` lies in the target, and whether it exists. If not, another stands in.
    fn run(&self, number: u32) -> (At, bool) {
        let (place, width) = (self.plan.elements.place(number), self.plan.width as u32);
        let along = |i: usize, width: u32| self.corner[i] + place[i].min(self.filled[i] - width) as usize;
        let at = match self.plan.elements.columns {
            Some(_) => [along(0, 1), along(1, 1), along(2, width)],
            None if self.plan.width == 1 => [along(0, 1), along(1, 1), self.corner[2]],
            None => [along(0, 1), 0, along(1, width)],
        };
        (at, (place[0] < self.filled[0]) & (place[1] < self.filled[1]) & (place[2] < self.filled[2]))
    }

    /// The same for an update, with the slot of its line's first element.
    fn update(&self, number: u32) -> (At, bool, u32) {
        let [line, pick, column] = self.plan.updates.place(number.min(self.plan.count - 1));
        let along = |i: usize, place: u32| self.corner[i] + place.min(self.filled[i] - 1) as usize;
        let exists = (number < self.plan.count) & (line < self.filled[0]) & (column < self.filled[2]);
        let first = line * self.plan.most[1] * self.plan.most[2] + column;
        ([along(0, line), pick as usize, along(2, column)], exists, first)
    }
}

// With more registers, a multiprocessor would hold one block of 512 threads instead of two.
#[kernel(no_terminate, no_premises, max_registers = 64)]
fn scatter_bricks<
    T: Element,
    I: Read<Item: Int>,
    U: Read<Item = T>,
    R: Read<Item = T>,
    O: Operator<T, Output = T>,
    W: Write<Item = T>,
>(
    indices: &I,
    values: &U,
    old: &R,
    op: &O,
    target: &mut W,
    plan: Bricks,
) {
    let (brick, states, width) = (Brick::own(plan), dynamic_shared::<O::State>(), plan.width);
    let fetch = |first: u32| {
        Sequence::from_fn(BRICK_RUNS, |run| {
            let (at, ..) = brick.update(first + number_in_batch(run));
            (indices.read(at), values.read(at))
        })
    };
    let mut next = fetch(0);
    let (len, step) = (states.len() as u32, (BLOCK_DIM * width) as u32);
    let runs = if width == 1 { 2 * BRICK_RUNS } else { BRICK_RUNS };
    #[unroll(1)]
    for first in ((THREAD_POS * width) as u32..len).step_by(step as usize * runs) {
        let loaded =
            Sequence::from_fn(runs, |run| old.read_run(brick.run(first + run as u32 * step).0, width));
        #[unroll]
        for (run, values) in loaded.iter().enumerate() {
            if first + run as u32 * step < len {
                let lifted = Sequence::from_fn(width, |i| op.lift(values[i], 0));
                states.store_vector((first + run as u32 * step) as usize, &lifted);
            }
        }
    }
    let (mut conflicts, mut bad) = (Conflicts::new(plan.error_words), (I::Item::ZERO, false));
    let errors = Errors { words: conflicts.words };
    let keeps_errors = plan.error_words > 0;
    sync_block();

    let batch = (BLOCK_DIM * BRICK_RUNS) as u32;
    #[unroll(1)]
    for first in (0..plan.count).step_by(batch as usize) {
        let mut updates = Sequence::from_fn(BRICK_RUNS, |run| {
            let ((_, exists, line), (index, value)) = (brick.update(first + number_in_batch(run)), next[run]);
            let (position, is_valid) = try_resolve(index, plan.lens[1]);
            bad = (if is_valid { bad.0 } else { index }, bad.1 | !is_valid);
            let within = position.wrapping_sub(brick.corner[1]);
            let step = if plan.elements.columns.is_some() { plan.most[2] } else { 1 };
            let is_own = exists & is_valid & (within < brick.filled[1] as usize);
            Update {
                slot: if is_own { line + within as u32 * step } else { NOWHERE },
                state: op.lift(value, 0),
            }
        });
        if first + batch < plan.count {
            next = fetch(first + batch);
        }
        let mut apply = |update: Update<O::State>| {
            // SAFETY: the slot of a pending update is within the brick.
            let state = unsafe { states.get_unchecked_mut(update.slot as usize) };
            let before = *state;
            *state = op.combine(before, update.state);
            before
        };
        let was_crowded = conflicts.are_crowded;
        // Each round of claims may add to one state once more, and keeps no error.
        conflicts.are_crowded |= keeps_errors && conflicts.round as usize >= BRICK_PLAIN_CHAIN;
        conflicts.claim(&mut updates, |update| {
            apply(update);
        });
        if conflicts.are_crowded {
            if keeps_errors && !was_crowded {
                errors.clear(op, len as usize);
            }
            take_turns(
                &updates,
                plan.bits,
                |left, right| op.combine(left, right),
                |update| {
                    let before = apply(update);
                    if keeps_errors {
                        errors.keep(op, update.slot as usize, before, update.state);
                    }
                },
            );
        }
    }
    if keeps_errors && conflicts.are_crowded {
        errors.restore(op, states);
    }

    #[unroll(4)]
    for first in ((THREAD_POS * width) as u32..len).step_by(step as usize) {
        let ((at, exists), run) = (brick.run(first), states.load_sequence(first as usize, width));
        if exists {
            target.write_run(at, &Sequence::from_fn(width, |i| op.finish(run[i], 1)));
        }
    }
    // The fault comes last, so that every other update is applied.
    if bad.1 {
        resolve(bad.0, plan.lens[1]);
    }
}

impl Bricks {
    /// Writes all that indices can reach of `target`, from `old` and the updates.
    pub fn run<T: Element, I: Source<Item: Int>, U: Source<Item = T>, O: Operator<T, Output = T>>(
        self,
        job: &Job,
        Updates { indices, values, op }: &Updates<I, U, O>,
        old: &impl Source<Item = T>,
        target: &impl Target<Item = T>,
    ) -> Result<()> {
        let mut writing = Traversal { width: self.width, ..job.target.clone() };
        if self.lens[2] == 1 && self.width > 1 {
            writing.cuts[1] = writing.cuts[0];
        }
        let ([lines, range, columns], [ranges, strips]) =
            (self.most.map(|side| side as usize), self.counts.map(|count| count.divisor() as usize));
        tracing::debug!(
            target: "warpwright::plan",
            lines, range, columns, stacked = lines > 1, split = ranges > 1, in_strips = strips > 1, "scatter in bricks"
        );
        let grid = Grid::new(self.lens[0].div_ceil(lines) * ranges * strips, self.threads)
            .with_shared::<O::State>(lines * range * columns);
        scatter_bricks::launch(
            target.home(),
            grid,
            job.updates.of(indices),
            job.updates.of(values),
            writing.of(old),
            *op,
            writing.onto(target),
            self,
        )
    }
}
