//! Where engines write: a view, or a tuple of views that each take one field.

use super::addressing::{Access, Addressing};
use super::{At, Layout, Traversal};
use warpwright::prelude::*;
use warpwright::{Binder, Error, Output, Result, Span, StorageMut, Strides, TensorBase, TensorCell};

/// A tensor or view by `&mut`, or a tuple of up to four with one shape, as the output of a primitive.
///
/// # Safety
/// It is not meant to be implemented outside Warpwright. The engines leave out checks, and rely on `bind_writer` to
/// describe a `Writer` for the layout that it reports.
#[diagnostic::on_unimplemented(
    message = "a primitive cannot write to `{Self}`",
    note = "pass a tensor or mutable view by `&mut`, or a tuple of them"
)]
pub unsafe trait Target {
    /// The element type; for a tuple of views, the tuple of theirs.
    type Item: Element;
    /// What a kernel gets.
    #[doc(hidden)]
    type Writer: Write<Item = Self::Item>;

    /// The size of the largest element that is stored.
    #[doc(hidden)]
    fn widest(&self) -> usize;

    /// The device that holds the elements.
    fn home(&self) -> &Device;

    /// The layout of the first view.
    #[doc(hidden)]
    fn first_layout(&self) -> Layout<'_>;

    /// Refuses a view that overlaps itself. A launch does too, but plans rely on it, and a launch may get only a part.
    #[doc(hidden)]
    fn check_writable(&self) -> Result<()> {
        Ok(())
    }

    /// Describes the `Writer` for `traversal` to `binder`.
    #[doc(hidden)]
    fn bind_writer(&self, traversal: &Traversal, binder: &mut Binder);
}

/// Refuses a `target` that cannot take a result of `shape`.
pub(crate) fn check_output(target: &impl Target, shape: &[usize]) -> Result<()> {
    match target.first_layout().shape {
        own if own == shape => target.check_writable(),
        own => Err(Error::Shape(format!("the result has the shape {shape:?}, and the output {own:?}"))),
    }
}

pub(crate) fn check_no_overlap(layout: &Strides) -> Result<()> {
    let (shape, strides) = (layout.shape(), layout.strides());
    match layout.may_overlap() {
        false => Ok(()),
        true => Err(Error::Launch(format!(
            "a view of shape {shape:?} and strides {strides:?} overlaps itself, so it cannot be written"
        ))),
    }
}

/// A target in a kernel.
#[device]
pub trait Write {
    /// The element type.
    type Item: Element;

    /// Writes the element at `at`.
    fn write(&mut self, at: At, value: Self::Item);

    /// Writes a run of the traversal's width, or of one element, from `at`.
    fn write_run(&mut self, at: At, values: &[Self::Item]);

    /// How many elements the run of `width` from `at` starts behind an aligned one.
    fn skew(&self, at: At, width: usize) -> usize;
}

/// A view in a kernel.
#[device]
pub struct ViewWriter<T: 'static> {
    data: Span<T>,
    addressing: Addressing,
    /// The first element's address, counted in elements.
    first: usize,
}

#[device]
impl<T: Element> Write for ViewWriter<T> {
    type Item = T;

    fn write(&mut self, at: At, value: T) {
        self.addressing.store_one(&mut self.data, self.addressing.offset(at), value);
    }

    fn write_run(&mut self, at: At, values: &[T]) {
        self.addressing.store(&mut self.data, at, values);
    }

    fn skew(&self, at: At, width: usize) -> usize {
        self.addressing.skew(self.first, at, width)
    }
}

/// Binds the fields of a [`ViewWriter`] that follow its data.
fn bind_access(layout: Layout, traversal: &Traversal, binder: &mut Binder) {
    Access::new(layout, traversal).bind(binder);
    (layout.address / layout.size.max(1)).bind(binder);
}

macro_rules! views {
    ($($ty:ty: |$view:ident| $layout:expr;)*) => {$(
        // SAFETY: the memory and the addressing come from one view.
        unsafe impl<S: StorageMut> Target for $ty {
            type Item = S::Element;
            type Writer = ViewWriter<S::Element>;

            fn widest(&self) -> usize {
                size_of::<S::Element>()
            }

            fn home(&self) -> &Device {
                self.device()
            }

            fn first_layout(&self) -> Layout<'_> {
                let $view = self;
                $layout
            }

            fn check_writable(&self) -> Result<()> {
                check_no_overlap(self.layout())
            }

            fn bind_writer(&self, traversal: &Traversal, binder: &mut Binder) {
                binder.record::<Self::Writer>();
                Output::<Span<S::Element>>::pass(self, binder);
                bind_access(self.first_layout(), traversal, binder);
            }
        }
    )*};
}

views! {
    &mut TensorBase<S>: |view| Layout::of(view);
    TensorCell<'_, S>: |cell| Layout::of_cell(*cell);
}

macro_rules! tuples {
    ($(($($name:ident $index:tt),*))*) => {$(
        // SAFETY: it binds a tuple of its targets, and refuses them unless they have one shape.
        unsafe impl<$($name: Target),*> Target for ($($name,)*) {
            type Item = ($($name::Item,)*);
            type Writer = ($($name::Writer,)*);

            fn widest(&self) -> usize {
                0$(.max(self.$index.widest()))*
            }

            fn home(&self) -> &Device {
                self.0.home()
            }

            fn first_layout(&self) -> Layout<'_> {
                self.0.first_layout()
            }

            fn check_writable(&self) -> Result<()> {
                $(self.$index.check_writable()?;)*
                Ok(())
            }

            fn bind_writer(&self, traversal: &Traversal, binder: &mut Binder) {
                let shapes = [$(self.$index.first_layout().shape),*];
                if shapes.iter().any(|shape| *shape != shapes[0]) {
                    let message = format!("the outputs must have one shape, not {shapes:?}");
                    return binder.refuse(Error::Shape(message));
                }
                binder.tuple(shapes.len());
                $(self.$index.bind_writer(traversal, binder);)*
            }
        }

        #[device]
        impl<$($name: Write),*> Write for ($($name,)*) {
            type Item = ($($name::Item,)*);

            fn write(&mut self, at: At, value: Self::Item) {
                $(self.$index.write(at, value.$index);)*
            }

            fn write_run(&mut self, at: At, values: &[Self::Item]) {
                $(self.$index.write_run(at, &Sequence::from_fn(values.len(), |i| values[i].$index));)*
            }

            fn skew(&self, at: At, width: usize) -> usize {
                self.0.skew(at, width)
            }
        }
    )*};
}

tuples! {
    (A 0, B 1)
    (A 0, B 1, C 2)
    (A 0, B 1, C 2, D 3)
}
