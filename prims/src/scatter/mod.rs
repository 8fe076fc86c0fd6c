//! The scatter engine. A destination's updates are combined in their row-major order, so the bits repeat.
//!
//! Every index is checked. A bad one is a fault, and its update is left out; all others are applied.

mod direct;
mod forms;
mod grouped;
mod operators;
mod unordered;

pub use forms::*;
pub use unordered::{index_add_unordered, scatter_add_unordered};

use crate::op::Operator;
use crate::source::{Broadcast, Current, Source, Traversal, check_broadcasts};
use crate::tuning::{
    SCATTER_FEW_STEPS, SCATTER_LINE_BYTES, SCATTER_LINE_UPDATES, SCATTER_LONGEST_SEARCH, SCATTER_SHARED_LINE,
    SCATTER_SHORT_LINE, STAGED_DENSITY,
};
use crate::{Elementwise, copy};
use std::ops::Range;
use warpwright::prelude::*;
use warpwright::{Dims, Error, Result, Strides};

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

impl Job {
    /// An index for each update.
    fn of_elements(target: &Strides, axis: isize, indices: &[usize], updates: &[usize]) -> Result<Self> {
        let (axis, own) = (target.axis(axis)?, target.shape());
        let fits = |longer: &[usize], other: usize| longer[other] >= indices[other];
        if indices.len() != own.len() || !(0..own.len()).all(|other| other == axis || fits(own, other)) {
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
        let shape: Dims = own[..axes.start].iter().chain(indices).chain(&own[axes.end..]).copied().collect();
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

    /// Whether there are enough short lines, with enough updates each, for a warp to hold one in shared memory.
    fn suits_lines<T, O: Operator<T>>(&self, device: &Device) -> bool {
        let [outer, picks, inner] = self.updates.lens();
        let has_one_axis = self.updates.group(1).len() == 1 && self.target.group(1).len() == 1;
        O::KEEPS_ONE
            && has_one_axis
            && (!self.has_rows || (inner == 1 && picks >= SCATTER_SHARED_LINE))
            && (1..=SCATTER_LINE_BYTES).contains(&self.len.saturating_mul(size_of::<O::State>()))
            && (SCATTER_SHORT_LINE + 1..=SCATTER_LINE_UPDATES).contains(&picks)
            && picks * STAGED_DENSITY >= self.len
            && (outer * inner >= device.properties().multiprocessors || picks <= 2 * SCATTER_LONGEST_SEARCH)
    }

    /// Scatters into `target`, which starts as `base` if there is one.
    fn run<T: Element, I: Source<Item: Int>, U: Source<Item = T>, O: Operator<T, Output = T>>(
        &self,
        base: Option<TensorView<T>>,
        updates: &Updates<I, U, O>,
        mut target: TensorViewMut<T>,
    ) -> Result<()> {
        let [outer, picks, inner] = self.updates.lens();
        let (count, in_lines) = (outer * picks * inner, self.suits_lines::<T, O>(target.device()));
        match base {
            Some(base) if in_lines && inner == 1 && count > 0 && base.shape() == &self.target.shape[..] => {
                let updates = Updates {
                    indices: Broadcast(&updates.indices, &self.updates.shape),
                    values: &updates.values,
                    op: updates.op,
                };
                return direct::in_lines(self.target.cuts[0], &updates, &&base, &&mut target);
            }
            Some(base) => copy(&base, &mut target)?,
            None => {}
        }
        let mut target = self.reached(target)?;
        let is_short = picks <= SCATTER_SHORT_LINE
            || (picks <= SCATTER_LONGEST_SEARCH && count * picks <= SCATTER_FEW_STEPS);
        match () {
            _ if count == 0 => Ok(()),
            _ if in_lines => self.run_in_lines(updates, target),
            _ if is_short => direct::by_searching(self, updates, target.as_cell()),
            _ if count.max(target.len()) < u32::MAX as usize => {
                grouped::by_sorting::<u32, _, _, _, _>(self, updates, target.as_cell())
            }
            _ => grouped::by_sorting::<u64, _, _, _, _>(self, updates, target.as_cell()),
        }
    }

    fn run_in_lines<T: Element, I: Source<Item: Int>, U: Source<Item = T>, O: Operator<T, Output = T>>(
        &self,
        updates: &Updates<I, U, O>,
        mut target: TensorViewMut<T>,
    ) -> Result<()> {
        let (axis, shape, op) = (self.target.cuts[0], &self.updates.shape, updates.op);
        let indices = Broadcast(&updates.indices, shape);
        if self.updates.lens()[2] == 1 || target.len() < crate::tuning::PATCH_FEWEST {
            let cell = target.as_cell();
            return direct::in_lines(
                axis,
                &Updates { indices, values: &updates.values, op },
                &Current(cell),
                &cell,
            );
        }
        // Transposing everything there and back is faster than reading across the grain.
        let (indices, values) = (
            stored_along(target.device(), &indices, axis)?,
            stored_along(target.device(), &Broadcast(&updates.values, shape), axis)?,
        );
        let mut lines = stored_along(target.device(), &&target, axis)?;
        let cell = lines.as_cell();
        direct::in_lines(axis, &Updates { indices: &indices, values: &values, op }, &Current(cell), &cell)?;
        lines.write_to(&mut target)
    }
}

/// A copy of `source` in which the neighbours along `axis` lie side by side.
fn stored_along<S: Source>(device: &Device, source: &S, axis: usize) -> Result<DeviceTensor<S::Item>> {
    let mut shape = source.shape()?;
    let mut back = Dims::from_iter(0..shape.len() as isize);
    shape[axis..].rotate_left(1);
    back[axis..].rotate_right(1);
    let mut copy = device.uninit(shape)?.into_permuted(back)?;
    source.write_to(&mut copy).map(|()| copy)
}
