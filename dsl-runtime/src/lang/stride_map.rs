use super::{Divisor, FastDivmod, Sequence};
use crate::device;
use smallvec::SmallVec;

/// Turns row-major positions into offsets. It is a launch argument, and the arithmetic behind `LinearView`.
///
/// ```
/// # use warpwright_runtime::StrideMap;
/// // The transpose of a 2 by 3 matrix.
/// assert_eq!(StrideMap::new(&[3, 2], &[1, 3]).offset(3), 4);
/// ```
#[device]
pub struct StrideMap {
    /// Each axis but the outermost, innermost first.
    axes: Sequence<(FastDivmod<usize>, Stride)>,
    outer: Stride,
    /// Whether positions and offsets fit 32 bits, in which a division costs a quarter.
    #[comptime]
    narrow: bool,
}

/// An enum, so that the two strides that need no multiplication compile to their own kernels.
#[device]
#[derive(Clone, Copy)]
enum Stride {
    Zero,
    One,
    Other(isize),
}

/// The length and stride of the fewest axes that give the same offsets in the same order, innermost first.
/// There is always one.
#[inline(always)]
pub(crate) fn merge_axes(shape: &[usize], strides: &[isize]) -> SmallVec<[(usize, isize); 8]> {
    let (mut axes, empty) = (SmallVec::<[(usize, isize); 8]>::new(), shape.contains(&0));
    for (&len, &stride) in shape.iter().zip(strides).rev().filter(|(len, _)| **len != 1 && !empty) {
        match axes.last_mut() {
            Some((inner, step)) if step.checked_mul(*inner as isize) == Some(stride) => {
                *inner = inner.saturating_mul(len)
            }
            _ => axes.push((len, stride)),
        }
    }
    if axes.is_empty() {
        axes.push((usize::from(!empty), 1));
    }
    axes
}

impl StrideMap {
    /// The map for a view of `shape` with `strides`.
    pub fn new(shape: &[usize], strides: &[isize]) -> Self {
        let axes = merge_axes(shape, strides);
        let stride = |stride| match stride {
            0 => Stride::Zero,
            1 => Stride::One,
            _ => Stride::Other(stride),
        };
        let (&(_, outer), inner) = axes.split_last().expect("there is always a merged axis");
        // Leaving early saves every launch some large copies.
        if inner.is_empty() {
            return Self { axes: Sequence::default(), outer: stride(outer), narrow: false };
        }
        let (len, reach) = axes.iter().fold((1usize, 0usize), |(len, reach), &(extent, stride)| {
            (len.saturating_mul(extent), reach.saturating_add(extent.saturating_mul(stride.unsigned_abs())))
        });
        Self {
            axes: inner.iter().map(|&(len, step)| (FastDivmod::new(len), stride(step))).collect(),
            outer: stride(outer),
            narrow: len.max(reach) <= i32::MAX as usize,
        }
    }
}

#[device(track_caller)]
impl StrideMap {
    /// Whether every offset equals its position. It is a constant of the compiled kernel.
    pub fn is_contiguous(&self) -> bool {
        self.axes.is_empty() && matches!(self.outer, Stride::One)
    }

    /// The offset of the element at `position` from the first. A negative one is wrapped.
    pub fn offset(&self, position: usize) -> usize {
        if self.narrow { self.offset_as(position as u32) as i32 as usize } else { self.offset_as(position) }
    }

    fn offset_as<I: Divisor>(&self, position: I) -> I {
        let (mut rest, mut offset) = (position, I::ZERO);
        #[unroll]
        for (len, stride) in &self.axes {
            let (quotient, coordinate) = len.div_mod_as(rest);
            (rest, offset) = (quotient, offset.wrapping_add(stride.times(coordinate)));
        }
        offset.wrapping_add(self.outer.times(rest))
    }
}

#[device(track_caller)]
impl Stride {
    fn times<I: Divisor>(self, coordinate: I) -> I {
        match self {
            Stride::Zero => I::ZERO,
            Stride::One => coordinate,
            Stride::Other(stride) => coordinate.wrapping_mul(I::cast_from(stride)),
        }
    }
}
