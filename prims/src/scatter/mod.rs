//! The scatter engine. A destination's updates are combined in their row-major order, so the bits repeat.
//!
//! Every index is checked. A bad one is a fault, and its update is left out; all others are applied.

mod bricks;
mod forms;
mod operators;
mod rehearsal;
mod searching;
mod sorting;
mod unordered;

pub use forms::*;
pub use unordered::{index_add_unordered, scatter_add_unordered};

use crate::copy;
use crate::gather::index::{picked_shape, resolve};
use crate::op::Operator;
use crate::source::{
    At, Current, Padded, Read, Source, Traversal, check_broadcasts, check_no_overlap, is_transposed,
};
use crate::tuning::{
    BRICK_LAUNCH_STEPS, BRICK_SORT_STEPS, BRICK_SORTED_UPDATE_STEPS, SCATTER_FEW_STEPS,
    SCATTER_LONGEST_SEARCH, SCATTER_SHORT_LINE, SECTOR, STAGED_DENSITY,
};
use bricks::Bricks;
use std::ops::Range;
use warpwright::prelude::*;
use warpwright::{Dims, Error, Result, Strides};

/// Which destinations some indices mean.
#[derive(Clone, Copy)]
enum Along {
    Elements(isize),
    Rows(isize),
    /// The rows along so many first axes, by their row-major position within those.
    FirstAxes(usize),
}

/// Both traversals are by outer position, pick or destination, and inner position.
struct Job {
    updates: Traversal,
    target: Traversal,
    /// The destinations of a line.
    len: usize,
    /// Whether all lines have the same indices.
    has_rows: bool,
}

struct Updates<'a, I, U, O> {
    indices: I,
    values: U,
    op: &'a O,
}

/// The updates of a job in row-major order, for kernels with a thread for each.
#[device]
#[derive(Clone, Copy)]
struct Numbering {
    count: usize,
    picks: FastDivmod<usize>,
    inner: FastDivmod<usize>,
    len: usize,
}

#[device]
impl Numbering {
    fn place(&self, number: usize) -> At {
        let (rest, column) = self.inner.div_mod(number);
        let (outer, pick) = self.picks.div_mod(rest);
        [outer, pick, column]
    }

    /// The row-major position in the target that the index at a place means, or a fault.
    fn destination(&self, indices: &impl Read<Item: Int>, at: At) -> usize {
        (at[0] * self.len + resolve(indices.read(at), self.len)) * self.inner.divisor() + at[2]
    }
}

impl Numbering {
    fn new([outer, picks, inner]: At, len: usize) -> Self {
        Self { count: outer * picks * inner, picks: picks.into(), inner: inner.into(), len }
    }
}

impl Job {
    fn new(target: &Strides, along: Along, indices: &[usize], updates: &[usize]) -> Result<Self> {
        check_no_overlap(target)?;
        match along {
            Along::Elements(axis) => Self::of_elements(target, axis, indices, updates),
            Along::Rows(axis) => {
                let axis = target.axis(axis)?;
                Self::of_rows(target, axis..axis + 1, indices, updates)
            }
            Along::FirstAxes(count) => Self::of_rows(target, 0..count, indices, updates),
        }
    }

    /// `indices`, as a source that broadcasts to the shape of the updates.
    fn padded<I>(&self, indices: I) -> Padded<I> {
        Padded(indices, if self.has_rows { self.updates.group(2).len() } else { 0 })
    }

    /// An index for each update.
    fn of_elements(target: &Strides, axis: isize, indices: &[usize], updates: &[usize]) -> Result<Self> {
        let (axis, own) = (target.axis(axis)?, target.shape());
        let fits = |other: usize| other == axis || own[other] >= indices[other];
        if indices.len() != own.len() || !(0..own.len()).all(fits) {
            return Err(Error::Shape(format!(
                "cannot scatter along axis {axis} of the shape {own:?} with indices of the shape {indices:?}: \
                 the ranks must be equal, and on other axes the target must be as long as the indices"
            )));
        }
        // As in PyTorch, what lies beyond the indices is ignored.
        let cut = updates
            .iter()
            .rev()
            .zip(indices.iter().rev().chain(std::iter::repeat(&1)))
            .map(|(&len, &most)| if len == 1 { 1 } else { len.min(most) });
        check_broadcasts(&cut.collect::<Dims>().into_iter().rev().collect::<Dims>(), indices)
            .or_else(|_| check_broadcasts(updates, indices))?;
        let mut reached = Dims::from_slice(indices);
        reached[axis] = own[axis];
        let [updates, target] = [indices, &reached].map(|shape| Traversal::around(shape, axis..axis + 1, 1));
        Ok(Self { updates, target, len: own[axis], has_rows: false })
    }

    /// An index for each slice along `axes`.
    fn of_rows(target: &Strides, axes: Range<usize>, indices: &[usize], updates: &[usize]) -> Result<Self> {
        let own = target.shape();
        let shape = picked_shape(own, &axes, indices);
        check_broadcasts(updates, &shape)?;
        Strides::contiguous(&shape)?;
        let (updates, target) = (
            Traversal::around(&shape, axes.start..axes.start + indices.len(), 1),
            Traversal::around(own, axes, 1),
        );
        Ok(Self { len: target.lens()[1], updates, target, has_rows: true })
    }

    /// The part of `target` that indices can reach.
    fn reached<'a, T: Element>(&self, target: TensorViewMut<'a, T>) -> Result<TensorViewMut<'a, T>> {
        (0..).zip(&self.target.shape).try_fold(target, |view, (axis, &len)| view.into_sliced(axis, ..len))
    }

    /// Whether each line of indices is best searched for its duplicates, rather than sorted.
    fn is_short(&self) -> bool {
        let [outer, picks, inner] = self.updates.lens();
        picks <= SCATTER_SHORT_LINE
            || (picks <= SCATTER_LONGEST_SEARCH && outer * picks * inner * picks <= SCATTER_FEW_STEPS)
    }

    /// Whether so many destinations have updates that a sort may as well give each a segment.
    fn is_dense(&self) -> bool {
        self.updates.lens()[1] * STAGED_DENSITY >= self.len
    }

    /// Bricks, if they are faster than the other way. They copy the target, which that does too if it `is_new`.
    fn bricks<T, O: Operator<T>>(&self, device: &Device, is_new: bool) -> Option<Bricks> {
        let [outer, picks, inner] = self.updates.lens();
        let (bricks, [updates, elements]) =
            Bricks::plan(device, self, size_of::<T>(), size_of::<O::State>(), O::ROUNDS)
                .filter(|_| O::KEEPS_ONE)?;
        let share = outer * picks * inner / device.properties().multiprocessors;
        // The other ways move whole rows at the speed of memory, and pay for single elements by the sector.
        let has_wide_rows = self.has_rows && inner * size_of::<T>() >= SECTOR;
        let other = match (self.is_short(), has_wide_rows) {
            (true, true) => BRICK_LAUNCH_STEPS * usize::from(is_new),
            (true, false) => BRICK_LAUNCH_STEPS * usize::from(is_new) + 2 * share,
            (false, true) => BRICK_SORT_STEPS + share / 2,
            (false, false) => BRICK_SORT_STEPS + BRICK_SORTED_UPDATE_STEPS * share,
        };
        (updates + elements / if is_new { 8 } else { 2 } <= other).then_some(bricks)
    }

    /// Scatters into `target`, which starts as `base` if there is one.
    fn run<T: Element, I: Source<Item: Int>, U: Source<Item = T>, O: Operator<T, Output = T>>(
        &self,
        base: Option<TensorView<T>>,
        updates: &Updates<I, U, O>,
        mut target: TensorViewMut<T>,
    ) -> Result<()> {
        let count = self.updates.lens().iter().product::<usize>();
        if let Some(base) = base {
            let is_read_once =
                count > 0 && base.shape() == &self.target.shape[..] && !is_transposed(&&base, base.shape());
            if is_read_once && let Some(bricks) = self.bricks::<T, O>(target.device(), true) {
                return bricks.run(self, updates, &&base, &&mut target);
            }
            if is_read_once && !self.is_short() && self.is_dense() {
                return sorting::by_sorting(self, updates, (&&base, &&mut target), true);
            }
            copy(&base, &mut target)?;
        }
        if count == 0 {
            return Ok(());
        }
        let mut target = self.reached(target)?;
        let target = target.as_cell();
        match self.bricks::<T, O>(target.device(), false) {
            Some(bricks) => bricks.run(self, updates, &Current(target), &target),
            None if self.is_short() => searching::by_searching(self, updates, target),
            None => sorting::by_sorting(self, updates, (&Current(target), &target), false),
        }
    }
}
