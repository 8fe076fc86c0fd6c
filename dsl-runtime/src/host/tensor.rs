//! Tensors and their views, which share one set of methods.

use super::{Buffer, Device, Storage, StorageMut, Strides};
use crate::error::{Error, Result};
use crate::lang::Element;
use std::ops::RangeBounds;

/// An n-dimensional array on a device. `S` says whether it owns or borrows its memory.
///
/// Views borrow, so the compiler refuses one buffer as both input and output of a launch. Axes are
/// `isize`, and negative ones count from the end.
///
/// ```
/// # use warpwright_runtime::prelude::*;
/// let x = Device::any()?.upload(&[1, 2, 3, 4, 5, 6], [2, 3])?;
/// let corner = x.permute([1, 0])?.flip(0)?.slice(0, ..2)?;
/// assert_eq!(corner.to_vec()?, [3, 6, 2, 5]);
/// # Ok::<(), warpwright_runtime::Error>(())
/// ```
pub struct TensorBase<S> {
    pub(super) storage: S,
    pub(super) layout: Strides,
}

/// A tensor that owns its memory.
pub type DeviceTensor<T> = TensorBase<Buffer<T>>;
/// A view that can be read.
pub type TensorView<'a, T> = TensorBase<&'a Buffer<T>>;
/// A view that can be read and written.
pub type TensorViewMut<'a, T> = TensorBase<&'a mut Buffer<T>>;

impl<S: Storage> TensorBase<S> {
    /// The device that holds the memory.
    pub fn device(&self) -> &Device {
        &self.storage.buffer().device
    }

    /// The shape, strides and offset.
    pub fn layout(&self) -> &Strides {
        &self.layout
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        self.layout.shape()
    }

    /// The distance in elements between neighbours along each axis.
    pub fn strides(&self) -> &[isize] {
        self.layout.strides()
    }

    /// The number of axes.
    pub fn rank(&self) -> usize {
        self.shape().len()
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.layout.len()
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.layout.is_empty()
    }

    /// Whether the elements follow each other in row-major order, without gaps.
    pub fn is_contiguous(&self) -> bool {
        self.layout.is_contiguous()
    }

    /// The device address of the first element.
    pub fn address(&self) -> u64 {
        self.address_of(self.layout.offset())
    }

    pub(super) fn address_of(&self, offset: usize) -> u64 {
        self.storage.buffer().block.address + (offset * size_of::<S::Element>()) as u64
    }

    /// A view of the whole tensor.
    pub fn view(&self) -> TensorView<'_, S::Element> {
        TensorBase { storage: self.storage.buffer(), layout: self.layout.clone() }
    }

    /// A view of the same bits as elements of `U`, which must have the same size and need no more alignment.
    pub fn bitcast<U: Element>(&self) -> Result<TensorView<'_, U>> {
        check_bitcast::<S::Element, U>()?;
        Ok(TensorBase { storage: self.storage.buffer().bitcast(), layout: self.layout.clone() })
    }

    /// Views of neighbouring ranges along `axis`, whose `lengths` add up to the axis's.
    pub fn split(&self, axis: isize, lengths: impl AsRef<[usize]>) -> Result<Vec<TensorBase<S::Shared<'_>>>> {
        let (lengths, mut end) = (lengths.as_ref(), 0);
        if lengths.iter().try_fold(self.shape()[self.layout.axis(axis)?], |left, &len| left.checked_sub(len))
            != Some(0)
        {
            return Err(Error::Shape(format!(
                "{lengths:?} do not add up to axis {axis} of the shape {:?}",
                self.shape()
            )));
        }
        let next = |len| {
            end += len;
            self.slice(axis, end - len..end)
        };
        lengths.iter().map(next).collect()
    }

    /// The same memory with any layout, such as that of another library's tensor. `offset` and `strides` count
    /// elements from the start of the whole buffer, in which the layout must lie.
    pub fn into_strided(
        self,
        shape: impl AsRef<[usize]>,
        strides: impl AsRef<[isize]>,
        offset: usize,
    ) -> Result<Self> {
        let layout = Strides::within(self.storage.buffer().len, shape.as_ref(), strides.as_ref(), offset)?;
        Ok(Self { storage: self.storage, layout })
    }
}

impl<S: StorageMut> TensorBase<S> {
    /// A view of the whole tensor that can be written.
    pub fn view_mut(&mut self) -> TensorViewMut<'_, S::Element> {
        TensorBase { storage: self.storage.buffer_mut(), layout: self.layout.clone() }
    }

    /// As [`bitcast`](Self::bitcast), for writing.
    pub fn bitcast_mut<U: Element>(&mut self) -> Result<TensorViewMut<'_, U>> {
        check_bitcast::<S::Element, U>()?;
        Ok(TensorBase { storage: self.storage.buffer_mut().bitcast_mut(), layout: self.layout.clone() })
    }
}

impl<T: Element> DeviceTensor<T> {
    /// As [`bitcast`](Self::bitcast), consuming the tensor.
    pub fn into_bitcast<U: Element>(self) -> Result<DeviceTensor<U>> {
        check_bitcast::<T, U>()?;
        Ok(TensorBase { storage: self.storage.into_bitcast(), layout: self.layout })
    }
}

fn check_bitcast<T, U>() -> Result<()> {
    if size_of::<U>() != size_of::<T>() || align_of::<U>() > align_of::<T>() {
        let (from, to) = (std::any::type_name::<T>(), std::any::type_name::<U>());
        return Err(Error::Shape(format!(
            "cannot view `{from}` as `{to}`: their sizes or alignments differ"
        )));
    }
    Ok(())
}

/// Each kind of view in three forms: borrowing, borrowing mutably, and owning.
macro_rules! views {
    ($($(#[$doc:meta])* $view:ident, $view_mut:ident, $into:ident($($arg:ident: $ty:ty),*) => $layout:ident($($value:expr),*);)*) => {
        impl<S: Storage> TensorBase<S> {$(
            $(#[$doc])*
            pub fn $view(&self, $($arg: $ty),*) -> Result<TensorBase<S::Shared<'_>>> {
                Ok(TensorBase { storage: self.storage.share(), layout: self.layout.$layout($($value),*)? })
            }

            #[doc = concat!("As [`", stringify!($view), "`](Self::", stringify!($view), "), consuming the tensor or view.")]
            pub fn $into(self, $($arg: $ty),*) -> Result<Self> {
                Ok(Self { layout: self.layout.$layout($($value),*)?, storage: self.storage })
            }
        )*}

        impl<S: StorageMut> TensorBase<S> {$(
            #[doc = concat!("As [`", stringify!($view), "`](Self::", stringify!($view), "), for writing.")]
            pub fn $view_mut(&mut self, $($arg: $ty),*) -> Result<TensorViewMut<'_, S::Element>> {
                Ok(TensorBase { layout: self.layout.$layout($($value),*)?, storage: self.storage.buffer_mut() })
            }
        )*}
    };
}

views! {
    /// A view whose axis `i` is this tensor's axis `axes[i]`.
    permute, permute_mut, into_permuted(axes: impl AsRef<[isize]>) => permuted(axes.as_ref());
    /// A view of the same elements, in the same order, with another shape. It is an error where that needs a copy.
    reshape, reshape_mut, into_reshaped(shape: impl AsRef<[usize]>) => reshaped(shape.as_ref());
    /// A view that repeats axes of length 1 and adds leading ones, as NumPy does. A launch refuses to write to repeats.
    broadcast_to, broadcast_to_mut, into_broadcast(shape: impl AsRef<[usize]>) => broadcast(shape.as_ref());
    /// A view of `range` along `axis`.
    slice, slice_mut, into_sliced(axis: isize, range: impl RangeBounds<usize>) => sliced(axis, range);
    /// A view of every `step`th position along `axis`.
    step_by, step_by_mut, into_stepped(axis: isize, step: usize) => stepped(axis, step);
    /// A view with `axis` reversed.
    flip, flip_mut, into_flipped(axis: isize) => flipped(axis);
    /// A view with a new axis of length 1, which is `axis` of the result.
    unsqueeze, unsqueeze_mut, into_unsqueezed(axis: isize) => unsqueezed(axis);
    /// A view of one `position` along `axis`, without that axis.
    index_axis, index_axis_mut, into_indexed(axis: isize, position: usize) => indexed(axis, position);
    /// A view of the windows of `size` along `axis` that start `step` apart. `axis` counts them, and a new last axis
    /// runs within each.
    windows, windows_mut, into_windows(axis: isize, size: usize, step: usize) => windowed(axis, size, step);
}

impl<T> Clone for TensorView<'_, T> {
    fn clone(&self) -> Self {
        Self { storage: self.storage, layout: self.layout.clone() }
    }
}
