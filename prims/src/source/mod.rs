//! What every engine reads from: a view, or a lazy map over views.
//!
//! An engine chooses a [`Traversal`]. The [`Source`] on the host binds itself for it, and arrives in the
//! kernel as a [`Read`], which is indexed by position in that traversal.

mod lazy;
mod view;

pub use lazy::{Lazy, Mapped, Operands, lazy};
pub use view::ViewReader;

use crate::tuning::VECTOR_BYTES;
use warpwright::prelude::*;
use warpwright::{Binder, Dims, Input, Result};

/// The order in which an engine visits a source's elements.
#[derive(Clone, Debug)]
pub struct Traversal {
    /// What the source is broadcast to.
    pub shape: Dims,
    /// The axes of that shape, outermost first.
    pub order: Dims<isize>,
    /// The elements in a run. Runs start at its multiples.
    pub width: usize,
}

/// A tensor, a view or a [`Lazy`] map, as the input of a primitive.
#[diagnostic::on_unimplemented(
    message = "a primitive cannot read `{Self}`",
    note = "pass a tensor or view by `&`, or a `prims::lazy` map whose closure takes the operands' element types"
)]
pub trait Source {
    /// The element type.
    type Item: Element;
    /// What a kernel gets.
    type Reader: Read<Item = Self::Item>;
    /// The size of the largest element that is loaded from memory.
    const WIDEST: usize;

    /// The device that holds the elements.
    fn device(&self) -> &Device;

    /// The shape, or an error if the operands of a map do not broadcast.
    fn shape(&self) -> Result<Dims>;

    /// The axis along which elements lie closest in memory, counted from the end as a negative number.
    fn densest_axis(&self) -> isize;

    /// Describes the `Reader` for `traversal` to `binder`.
    fn bind_reader(&self, traversal: &Traversal, binder: &mut Binder);
}

/// A source in a kernel.
#[device]
pub trait Read {
    /// The element type.
    type Item: Element;

    /// The element at `position`.
    fn read(&self, position: usize) -> Self::Item;

    /// The run at `position`. `width` is the traversal's, and the run lies wholly inside the source.
    fn read_run(&self, position: usize, width: usize) -> Sequence<Self::Item>;

    /// Starts to bring what lies at `position` into the cache.
    fn prefetch(&self, position: usize);
}

impl Traversal {
    /// Row-major order.
    pub fn new(shape: &[usize], width: usize) -> Self {
        Self { shape: shape.into(), order: (0..shape.len() as isize).collect(), width }
    }

    /// `source` as a launch argument.
    pub fn of<'a, S: Source>(&'a self, source: &'a S) -> impl Input<S::Reader> + 'a {
        Traversed(source, self)
    }
}

struct Traversed<'a, S>(&'a S, &'a Traversal);

impl<S: Source> Input<S::Reader> for Traversed<'_, S> {
    fn pass(&self, binder: &mut Binder) {
        self.0.bind_reader(self.1, binder);
    }
}

/// The longest run in which neither a load from `S` nor a store of `Out` exceeds one vector.
pub(crate) fn full_width<S: Source, Out>() -> usize {
    1 << (VECTOR_BYTES / S::WIDEST.max(size_of::<Out>()).clamp(1, VECTOR_BYTES)).ilog2()
}

/// The longest run, up to `width`, that divides `len`.
pub(crate) fn dividing(width: usize, len: usize) -> usize {
    1 << (width | len).trailing_zeros()
}
