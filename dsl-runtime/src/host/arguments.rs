//! How host values become a kernel's reference parameters.

use super::pool::Block;
use super::{Storage, StorageMut, TensorBase};
use crate::describe::{Binder, BufferArgument, DeviceValue, Stored};
use crate::error::Error;
use crate::lang::{Atomic, AtomicValue, LinearView, Span, StrideMap, Tensor};
use std::sync::Arc;

/// A launch argument for a kernel parameter of type `&K`.
///
/// # Safety
/// `pass` describes exactly one `K`, with memory that may be read and with fields that keep the rules of `K`.
/// Device code relies on those rules in place of checks.
#[diagnostic::on_unimplemented(
    message = "the host's `{Self}` cannot be passed for the kernel's `&{K}`",
    note = "pass a tensor or view of the same element type by `&`, or by `&mut` if the kernel takes atomics"
)]
pub unsafe trait Input<K: ?Sized> {
    /// Describes the `K` to `binder`.
    fn pass(&self, binder: &mut Binder);
}

/// A launch argument for a kernel parameter of type `&mut K`.
///
/// # Safety
/// `pass` describes exactly one `K`, with memory that may be written and with fields that keep the rules of `K`.
/// Device code relies on those rules in place of checks.
#[diagnostic::on_unimplemented(
    message = "the host's `{Self}` cannot be passed for the kernel's `&mut {K}`",
    note = "pass a tensor or mutable view of the same element type by `&mut`, for a slice, a `Tensor` or a `LinearView`"
)]
pub unsafe trait Output<K: ?Sized> {
    /// Describes the `K` to `binder`.
    fn pass(&self, binder: &mut Binder);
}

/// Binds a `&K` parameter.
pub fn bind_input<K: ?Sized>(argument: &impl Input<K>, binder: &mut Binder) {
    binder.reference(false);
    argument.pass(binder);
}

/// Binds a `&mut K` parameter.
pub fn bind_output<K: ?Sized>(argument: &impl Output<K>, binder: &mut Binder) {
    binder.reference(true);
    argument.pass(binder);
}

// SAFETY: a `DeviceValue` describes itself.
#[diagnostic::do_not_recommend]
unsafe impl<T: DeviceValue> Input<T> for &T {
    fn pass(&self, binder: &mut Binder) {
        T::bind(self, binder);
    }
}

macro_rules! tensor_arguments {
    ($($plain:ty, $atomic:ty => $bind:ident;)*) => {$(
        // SAFETY: the view lies inside its buffer, and each `$bind` gives the fields of its type.
        unsafe impl<T, S: Storage<Element = T>> Input<$plain> for &TensorBase<S> {
            fn pass(&self, binder: &mut Binder) {
                self.$bind(binder, false);
            }
        }

        // SAFETY: as above, and the borrow is exclusive.
        unsafe impl<T, S: StorageMut<Element = T>> Output<$plain> for &mut TensorBase<S> {
            fn pass(&self, binder: &mut Binder) {
                self.$bind(binder, true);
            }
        }

        // SAFETY: as above, and an `Atomic<T>` has the layout of a `T`.
        unsafe impl<T: AtomicValue, S: StorageMut<Element = T>> Input<$atomic> for &mut TensorBase<S> {
            fn pass(&self, binder: &mut Binder) {
                self.$bind(binder, true);
            }
        }
    )*};
}

tensor_arguments! {
    [T], [Atomic<T>] => bind_slice;
    Span<T>, Span<Atomic<T>> => bind_span;
    Tensor<T>, Tensor<Atomic<T>> => bind_tensor;
    LinearView<T>, LinearView<Atomic<T>> => bind_linear_view;
}

impl<S: Storage> TensorBase<S> {
    /// Binds the memory that the view spans, and returns where its first element lies in that.
    fn bind_memory(&self, binder: &mut Binder, writable: bool) -> usize {
        if writable && self.layout.may_overlap() {
            let (shape, strides) = (self.shape(), self.strides());
            binder.refuse(Error::Launch(format!(
                "a view of shape {shape:?} and strides {strides:?} overlaps itself, so it cannot be written"
            )));
        }
        let (buffer, span) = (self.storage.buffer(), self.layout.span());
        let argument = BufferArgument {
            block: Arc::<Block>::clone(&buffer.block),
            value: 0,
            writable,
            element: S::Element::LAYOUT,
            capacity: buffer.len,
        };
        binder.buffer(argument, S::Element::LAYOUT, self.address_of(span.start), span.len());
        if self.is_empty() { 0 } else { self.layout.offset() - span.start }
    }

    fn bind_slice(&self, binder: &mut Binder, writable: bool) {
        if !self.is_contiguous() {
            let (shape, strides) = (self.shape(), self.strides());
            binder.refuse(Error::Launch(format!(
                "a view of shape {shape:?} and strides {strides:?} is not contiguous, so it is no slice; take it as a `LinearView`"
            )));
        }
        self.bind_memory(binder, writable);
    }

    pub(super) fn bind_span(&self, binder: &mut Binder, writable: bool) {
        binder.record::<Span<S::Element>>();
        let origin = self.bind_memory(binder, writable);
        if origin == 0 { binder.comptime(|binder| origin.bind(binder)) } else { origin.bind(binder) }
    }

    fn bind_tensor(&self, binder: &mut Binder, writable: bool) {
        binder.record::<Tensor<S::Element>>();
        self.bind_span(binder, writable);
        self.len().bind(binder);
        <[usize]>::bind(self.shape(), binder);
        <[isize]>::bind(self.strides(), binder);
    }

    fn bind_linear_view(&self, binder: &mut Binder, writable: bool) {
        binder.record::<LinearView<S::Element>>();
        self.bind_span(binder, writable);
        self.len().bind(binder);
        StrideMap::new(self.shape(), self.strides()).bind(binder);
    }
}
