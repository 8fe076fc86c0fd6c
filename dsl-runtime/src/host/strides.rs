//! Where a view's elements lie in its buffer.

use crate::error::{Error, Result};
use crate::lang::merge_axes;
use smallvec::SmallVec;
use std::ops::{Bound, Range, RangeBounds};

/// A number for each axis. Up to eight need no allocation.
pub type Dims<T = usize> = SmallVec<[T; 8]>;

/// A view's shape, its strides in elements, and the offset of its first element.
#[derive(Clone, Debug, PartialEq)]
pub struct Strides {
    shape: Dims,
    strides: Dims<isize>,
    offset: usize,
    len: usize,
}

fn count(shape: &[usize]) -> Result<usize> {
    // Lengths of zero are left out, so that the strides beside them cannot overflow either.
    let product =
        shape.iter().try_fold(1isize, |product, &len| product.checked_mul(len.max(1).try_into().ok()?));
    let product =
        product.ok_or_else(|| Error::Shape(format!("the shape {shape:?} has too many elements")))?;
    Ok(if shape.contains(&0) { 0 } else { product as usize })
}

impl Strides {
    /// The row-major layout of `shape`.
    pub fn contiguous(shape: &[usize]) -> Result<Self> {
        let (len, mut strides, mut next) = (count(shape)?, Dims::from_elem(0, shape.len()), 1);
        for (stride, &len) in strides.iter_mut().zip(shape).rev() {
            (*stride, next) = (next, next * len.max(1) as isize);
        }
        Ok(Self { shape: Dims::from_slice(shape), strides, offset: 0, len })
    }

    /// Any layout that lies within a buffer of `room` elements.
    pub(super) fn within(room: usize, shape: &[usize], strides: &[isize], offset: usize) -> Result<Self> {
        let len = count(shape)?;
        let reach = |down: bool| {
            let reaches = shape.iter().zip(strides).filter(|(_, stride)| (**stride < 0) == down);
            reaches.fold(offset as i128, |at, (&len, &stride)| {
                at.saturating_add((len as i128 - 1) * stride as i128)
            })
        };
        if shape.len() != strides.len() || (len > 0 && (reach(true) < 0 || reach(false) >= room as i128)) {
            return Err(Error::Shape(format!(
                "the shape {shape:?} with strides {strides:?} from offset {offset} does not fit a buffer of {room} elements"
            )));
        }
        if len == 0 {
            return Self::contiguous(shape);
        }
        Ok(Self { shape: Dims::from_slice(shape), strides: Dims::from_slice(strides), offset, len })
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The distance between neighbours along each axis.
    pub fn strides(&self) -> &[isize] {
        &self.strides
    }

    /// Where the first element lies in the buffer.
    pub fn offset(&self) -> usize {
        self.offset
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The position of `axis`, which counts from the end if it is negative.
    pub fn axis(&self, axis: isize) -> Result<usize> {
        let rank = self.shape.len();
        let position = if axis < 0 { rank.checked_add_signed(axis) } else { Some(axis as usize) };
        let missing = || Error::Shape(format!("there is no axis {axis} in the shape {:?}", self.shape));
        position.filter(|&position| position < rank).ok_or_else(missing)
    }

    /// The positions of `axes`, none of which may be repeated.
    pub fn axes(&self, axes: &[isize]) -> Result<Dims> {
        let mut positions = Dims::new();
        for &axis in axes {
            match self.axis(axis)? {
                position if positions.contains(&position) => {
                    return Err(Error::Shape(format!("axis {position} is repeated in {axes:?}")));
                }
                position => positions.push(position),
            }
        }
        Ok(positions)
    }

    /// The length and stride of the fewest axes that give the same elements in the same order, innermost first.
    /// There is always one.
    pub fn merged(&self) -> Dims<(usize, isize)> {
        merge_axes(&self.shape, &self.strides)
    }

    /// Whether the elements follow each other in row-major order, without gaps.
    pub fn is_contiguous(&self) -> bool {
        matches!(self.merged()[..], [(_, 1)])
    }

    /// From the lowest offset in use to just past the highest.
    pub(super) fn span(&self) -> Range<usize> {
        if self.len == 0 {
            return 0..0;
        }
        let reaches = self.shape.iter().zip(&self.strides).map(|(&len, &stride)| (len as isize - 1) * stride);
        let (down, up) = reaches.fold((0, 0), |(down, up), reach| (down + reach.min(0), up + reach.max(0)));
        self.offset.wrapping_add_signed(down)..self.offset.wrapping_add_signed(up) + 1
    }

    /// Whether two positions may share an element: some stride does not clear all the smaller ones.
    pub fn may_overlap(&self) -> bool {
        let mut axes = self.merged();
        axes.sort_unstable_by_key(|(_, stride)| stride.unsigned_abs());
        let extend = |reach: usize, &(len, stride): &(usize, isize)| {
            (stride.unsigned_abs() > reach).then(|| reach + len.saturating_sub(1) * stride.unsigned_abs())
        };
        axes.iter().try_fold(0, extend).is_none()
    }

    pub(super) fn permuted(&self, order: &[isize]) -> Result<Self> {
        let axes = self.axes(order)?;
        if axes.len() != self.shape.len() {
            return Err(Error::Shape(format!(
                "{order:?} does not name every axis of the shape {:?}",
                self.shape
            )));
        }
        let (shape, strides) = axes.iter().map(|&axis| (self.shape[axis], self.strides[axis])).unzip();
        Ok(Self { shape, strides, ..*self })
    }

    pub(super) fn reshaped(&self, shape: &[usize]) -> Result<Self> {
        let mut reshaped = Self { offset: self.offset, ..Self::contiguous(shape)? };
        let refuse = |reason| Error::Shape(format!("cannot reshape {:?} to {shape:?}: {reason}", self.shape));
        if reshaped.len != self.len {
            return Err(refuse("the numbers of elements differ"));
        }
        // Each merged axis must split into whole new ones.
        let (mut runs, mut run) = (self.merged().into_iter(), (1, 1));
        for (stride, &len) in
            reshaped.strides.iter_mut().zip(shape).rev().filter(|(_, len)| **len != 1 && self.len > 0)
        {
            let (left, step) = if run.0 == 1 { runs.next().unwrap_or(run) } else { run };
            if left % len != 0 {
                return Err(refuse("this view would need a copy; make one with `prims::contiguous`"));
            }
            (*stride, run) = (step, (left / len, step * len as isize));
        }
        Ok(reshaped)
    }

    pub(super) fn broadcast(&self, shape: &[usize]) -> Result<Self> {
        let mismatch = || Error::Shape(format!("cannot broadcast {:?} to {shape:?}", self.shape));
        let added = shape.len().checked_sub(self.shape.len()).ok_or_else(mismatch)?;
        let mut strides = Dims::from_elem(0, shape.len());
        for (axis, (&len, &stride)) in self.shape.iter().zip(&self.strides).enumerate() {
            match len {
                _ if len == shape[added + axis] => strides[added + axis] = stride,
                1 => {}
                _ => return Err(mismatch()),
            }
        }
        Ok(Self { shape: Dims::from_slice(shape), strides, offset: self.offset, len: count(shape)? })
    }

    pub(super) fn sliced(&self, axis: isize, range: impl RangeBounds<usize>) -> Result<Self> {
        let axis = self.axis(axis)?;
        let start = match range.start_bound() {
            Bound::Included(&start) => start,
            Bound::Excluded(&before) => before.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(&last) => last.saturating_add(1),
            Bound::Excluded(&end) => end,
            Bound::Unbounded => self.shape[axis],
        };
        if start > end || end > self.shape[axis] {
            return Err(Error::Shape(format!(
                "{start}..{end} does not fit axis {axis} of the shape {:?}",
                self.shape
            )));
        }
        Ok(self.strided(axis, start, end - start, 1))
    }

    pub(super) fn stepped(&self, axis: isize, step: usize) -> Result<Self> {
        let axis = self.axis(axis)?;
        if step == 0 {
            return Err(Error::Shape("a step cannot be zero".into()));
        }
        Ok(self.strided(axis, 0, self.shape[axis].div_ceil(step), step.min(self.shape[axis]) as isize))
    }

    pub(super) fn flipped(&self, axis: isize) -> Result<Self> {
        let axis = self.axis(axis)?;
        Ok(self.strided(axis, self.shape[axis].saturating_sub(1), self.shape[axis], -1))
    }

    pub(super) fn unsqueezed(&self, axis: isize) -> Result<Self> {
        let mut view = self.clone();
        view.shape.push(1);
        view.strides.push(1);
        let missing = |_| Error::Shape(format!("cannot add an axis {axis} to the shape {:?}", self.shape));
        let axis = view.axis(axis).map_err(missing)?;
        view.shape[axis..].rotate_right(1);
        view.strides[axis..].rotate_right(1);
        Ok(view)
    }

    pub(super) fn indexed(&self, axis: isize, position: usize) -> Result<Self> {
        let (mut view, axis) = (self.sliced(axis, position..=position)?, self.axis(axis)?);
        view.shape.remove(axis);
        view.strides.remove(axis);
        Ok(view)
    }

    pub(super) fn windowed(&self, axis: isize, size: usize, step: usize) -> Result<Self> {
        let position = self.axis(axis)?;
        if size == 0 || size > self.shape[position] {
            return Err(Error::Shape(format!(
                "a window of {size} does not fit axis {position} of the shape {:?}",
                self.shape
            )));
        }
        let mut view = self.sliced(axis, ..=self.shape[position] - size)?.stepped(axis, step)?;
        view.shape.push(size);
        view.strides.push(self.strides[position]);
        Ok(Self { len: count(&view.shape)?, ..view })
    }

    /// `len` positions of `axis`, from `first` on, `step` apart.
    fn strided(&self, axis: usize, first: usize, len: usize, step: isize) -> Self {
        let mut view = self.clone();
        (view.shape[axis], view.strides[axis]) =
            (len, if len > 1 { self.strides[axis] * step } else { self.strides[axis] });
        view.len = view.shape.iter().product();
        view.offset = if view.len == 0 {
            0
        } else {
            self.offset.wrapping_add_signed(first as isize * self.strides[axis])
        };
        view
    }
}
