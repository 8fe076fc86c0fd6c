//! The order in which an engine visits elements.

use super::{Crossing, Source, Target};
use crate::tuning::{PATCH_FEWEST, SECTOR, VECTOR_BYTES};
use warpwright::{Binder, Dims, Input, Output, Storage, StorageMut, Strides, TensorBase, TensorCell};

/// A row-major position within each of a traversal's three groups of axes. Runs go along the last.
pub type At = [usize; 3];

/// The axes of a shape, put in an order and cut into three groups, any of which may be empty.
#[derive(Clone, Debug)]
pub struct Traversal {
    /// What every source is broadcast to.
    pub(crate) shape: Dims,
    /// The axes of that shape, outermost first, and where the second and third group start among them.
    pub(crate) order: Dims,
    pub(crate) cuts: [usize; 2],
    /// The elements in a run.
    pub(crate) width: usize,
    /// Whether runs start anywhere, and not only at multiples of `width`.
    pub(crate) anywhere: bool,
    /// Whether a run goes on from the end of the third group into the next position of the second.
    pub(crate) wraps: bool,
    pub(crate) crossing: Option<Crossing>,
    /// How many last axes of the shape the source lacks. Broadcasting alone adds axes only in front.
    pub(crate) lacking: usize,
}

/// Where a view's elements lie.
#[derive(Clone, Copy)]
pub struct Layout<'a> {
    pub(crate) shape: &'a [usize],
    pub(crate) strides: &'a [isize],
    /// The bytes in an element.
    pub(crate) size: usize,
    pub(crate) address: usize,
    /// Whether the launch that reads the view writes it too.
    pub(crate) is_updated: bool,
}

impl<'a> Layout<'a> {
    pub(crate) fn of<S: Storage>(view: &'a TensorBase<S>) -> Self {
        Self::new(view.layout(), size_of::<S::Element>(), view.address())
    }

    pub(crate) fn of_cell<S: StorageMut>(cell: TensorCell<'a, S>) -> Self {
        Self { is_updated: true, ..Self::new(cell.layout(), size_of::<S::Element>(), cell.address()) }
    }

    fn new(layout: &'a Strides, size: usize, address: u64) -> Self {
        Self {
            shape: layout.shape(),
            strides: layout.strides(),
            size,
            address: address as usize,
            is_updated: false,
        }
    }

    /// The stride along `axis`, once the view is broadcast to `rank` axes.
    pub(crate) fn stride(&self, axis: usize, rank: usize) -> isize {
        let own = (axis + self.shape.len()).checked_sub(rank);
        own.filter(|&own| self.shape.get(own).is_some_and(|&len| len != 1)).map_or(0, |own| self.strides[own])
    }

    /// The bytes that reading the view moves.
    pub(crate) fn bytes(&self) -> usize {
        let moving = self.shape.iter().zip(self.strides).filter(|(_, stride)| **stride != 0);
        moving.fold(self.size, |bytes, (len, _)| bytes.saturating_mul(*len))
    }
}

impl Traversal {
    /// Row-major order, with every axis in the third group.
    pub(crate) fn flat(shape: &[usize], width: usize) -> Self {
        Self::grouped(shape, (0..shape.len()).collect(), [0, 0], width)
    }

    /// Row-major order, in which `axes` are the second group.
    pub(crate) fn around(shape: &[usize], axes: std::ops::Range<usize>, width: usize) -> Self {
        Self::grouped(shape, (0..shape.len()).collect(), [axes.start, axes.end], width)
    }

    pub(crate) fn grouped(shape: &[usize], order: Dims, cuts: [usize; 2], width: usize) -> Self {
        let shape = Dims::from_slice(shape);
        Self { shape, order, cuts, width, anywhere: false, wraps: false, crossing: None, lacking: 0 }
    }

    pub(crate) fn stride(&self, layout: Layout, axis: usize) -> isize {
        layout.stride(axis, self.shape.len() - self.lacking)
    }

    /// The axes of a group.
    pub(crate) fn group(&self, group: usize) -> &[usize] {
        let bounds = [0, self.cuts[0], self.cuts[1], self.order.len()];
        &self.order[bounds[group]..bounds[group + 1]]
    }

    /// The number of positions in each group.
    pub(crate) fn lens(&self) -> At {
        std::array::from_fn(|group| self.group(group).iter().map(|&axis| self.shape[axis]).product())
    }

    /// The same with the second and third group exchanged.
    pub(super) fn transposed(&self, width: usize, wraps: bool) -> Self {
        let order = [0, 2, 1].into_iter().flat_map(|group| self.group(group)).copied().collect();
        let cuts = [self.cuts[0], self.cuts[0] + self.group(2).len()];
        Self { wraps, ..Self::grouped(&self.shape, order, cuts, width) }
    }

    /// `source` as a launch argument.
    pub(crate) fn of<'a, S: Source>(&'a self, source: &'a S) -> impl Input<S::Reader> + 'a {
        Traversed(source, self)
    }

    /// `target` as a launch argument.
    pub(crate) fn onto<'a, T: Target>(&'a self, target: &'a T) -> impl Output<T::Writer> + 'a {
        Traversed(target, self)
    }
}

struct Traversed<'a, S>(&'a S, &'a Traversal);

// SAFETY: a `Source` binds its `Reader`.
unsafe impl<S: Source> Input<S::Reader> for Traversed<'_, S> {
    fn pass(&self, binder: &mut Binder) {
        self.0.bind_reader(self.1, binder);
    }
}

// SAFETY: a `Target` binds its `Writer`.
unsafe impl<T: Target> Output<T::Writer> for Traversed<'_, T> {
    fn pass(&self, binder: &mut Binder) {
        self.0.bind_writer(self.1, binder);
    }
}

/// How far apart neighbours lie along each of `rank` axes, in the view that `source` reads most of. Along an axis
/// where they do not move, they count as farthest. With no view, they are in row-major order.
pub(crate) fn leading_strides<S: Source>(source: &S, rank: usize) -> Dims {
    let (mut most, mut strides) = (0, Dims::from_iter((1..=rank).rev()));
    source.for_each_layout(&mut |layout| {
        if layout.bytes() > most {
            most = layout.bytes();
            for (axis, stride) in strides.iter_mut().enumerate() {
                *stride = layout.stride(axis, rank).unsigned_abs().wrapping_sub(1).saturating_add(1);
            }
        }
    });
    strides
}

/// Whether `source` runs across the row-major order of `shape`, so that copying it first is faster than reading it.
pub(crate) fn is_transposed<S: Source>(source: &S, shape: &[usize]) -> bool {
    let Some(last) =
        shape.iter().rposition(|&len| len > 1).filter(|_| shape.iter().product::<usize>() >= PATCH_FEWEST)
    else {
        return false;
    };
    let strides = leading_strides(source, shape.len());
    (strides[last] != usize::MAX && strides.iter().any(|&stride| stride < strides[last]))
        || is_mixed(source, shape, &strides)
}

/// Whether a large view of `source` runs across the one with the `leading` strides, so that no order suits both.
pub(crate) fn is_mixed<S: Source>(source: &S, shape: &[usize], leading: &[usize]) -> bool {
    let (len, mut is_mixed) = (shape.iter().product::<usize>(), false);
    let Some(densest) = (0..shape.len()).min_by_key(|&axis| leading[axis]).filter(|_| len >= PATCH_FEWEST)
    else {
        return false;
    };
    source.for_each_layout(&mut |layout| {
        let stride = |axis: usize| layout.stride(axis, shape.len()).unsigned_abs();
        let runs_across = stride(densest) * layout.size >= SECTOR
            && (0..shape.len()).any(|axis| (1..stride(densest)).contains(&stride(axis)));
        is_mixed |= runs_across && layout.bytes() >= len * layout.size / 2;
    });
    is_mixed
}

/// The longest run in which elements of up to `size` bytes fill no more than one vector.
#[warpwright::device]
pub(crate) fn full_width(size: usize) -> usize {
    1 << (VECTOR_BYTES / size.clamp(1, VECTOR_BYTES)).ilog2()
}

/// The longest run, up to `width`, that divides `len`.
#[warpwright::device]
pub(crate) fn dividing(width: usize, len: usize) -> usize {
    1 << (width | len).trailing_zeros()
}
