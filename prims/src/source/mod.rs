//! What every engine reads from and writes to.
//!
//! An engine chooses a [`Traversal`]. A [`Source`] on the host binds itself for it, and arrives in the kernel as
//! a [`Read`]; a [`Target`] arrives as a [`Write`]. Both are indexed by an [`At`] in that traversal.

mod adaptors;
mod addressing;
mod lazy;
mod made;
mod patch;
mod runs;
mod target;
mod through;
mod traversal;
mod view;
mod zip;

pub(crate) use adaptors::{Broadcast, Owned, Padded};
pub(crate) use addressing::{Access, Addressing, Stretch};
pub(crate) use lazy::applying;
pub use lazy::{Applied, Apply, Function, Lazy, lazy};
pub use made::{Positions, Splat, positions, scalar};
pub use patch::Patch;
pub(crate) use patch::{Crossing, Extent, PatchShape, Side};
pub(crate) use runs::{RowRun, RowRuns};
pub use target::{Target, ViewWriter, Write};
pub(crate) use target::{check_no_overlap, check_output};
pub(crate) use through::Through;
pub use traversal::{At, Layout, Traversal};
pub(crate) use traversal::{dividing, full_width, is_mixed, is_transposed, leading_strides};
pub use view::{Current, ViewReader};
pub use zip::{Operands, Zip};

use warpwright::prelude::*;
use warpwright::{Binder, Dims, Error, Result};

/// A tensor, a view or a lazy map over them, as the input of a primitive.
///
/// # Safety
/// It is not meant to be implemented outside Warpwright; [`lazy`] and [`generate`](crate::generate) make new sources. The
/// engines leave out checks, and rely on `bind_reader` to describe a `Reader` for the shape and layouts that it reports.
#[diagnostic::on_unimplemented(
    message = "a primitive cannot read `{Self}`",
    note = "pass a tensor or view by `&`, or a `prims::lazy` map whose closure takes the operands' element types"
)]
pub unsafe trait Source {
    /// The element type.
    type Item: Element;
    /// What a kernel gets.
    #[doc(hidden)]
    type Reader: Read<Item = Self::Item>;

    /// The size of the largest element that is loaded from memory.
    #[doc(hidden)]
    fn widest(&self) -> usize;

    /// The device that holds the elements. A [`scalar`] has none.
    fn home(&self) -> Option<&Device>;

    /// The shape, or an error if the operands of a map do not broadcast.
    fn shape(&self) -> Result<Dims>;

    /// Visits the layout of each view that is read.
    #[doc(hidden)]
    fn for_each_layout(&self, visit: &mut dyn FnMut(Layout));

    /// The elements as a view, if they lie in memory.
    fn as_view(&self) -> Option<TensorView<'_, Self::Item>> {
        None
    }

    /// Describes the `Reader` for `traversal` to `binder`.
    #[doc(hidden)]
    fn bind_reader(&self, traversal: &Traversal, binder: &mut Binder);
}

/// A source in a kernel.
#[device]
pub trait Read {
    /// The element type.
    type Item: Element;

    /// The element at `at`.
    fn read(&self, at: At) -> Self::Item;

    /// The run from `at`. `width` is the traversal's or 1, and the run lies wholly inside the source.
    fn read_run(&self, at: At, width: usize) -> Sequence<Self::Item>;

    /// Starts to bring what lies at `at` into the cache.
    fn prefetch(&self, _at: At) {}

    /// A block's call: copies `patch` of each view that runs across the traversal to shared memory.
    fn stage(&self, _patch: &Patch) {}
}

// SAFETY: it forwards everything.
unsafe impl<S: Source> Source for &S {
    type Item = S::Item;
    type Reader = S::Reader;

    fn widest(&self) -> usize {
        S::widest(self)
    }

    fn home(&self) -> Option<&Device> {
        S::home(self)
    }

    fn shape(&self) -> Result<Dims> {
        S::shape(self)
    }

    fn for_each_layout(&self, visit: &mut dyn FnMut(Layout)) {
        S::for_each_layout(self, visit);
    }

    fn as_view(&self) -> Option<TensorView<'_, S::Item>> {
        S::as_view(self)
    }

    fn bind_reader(&self, traversal: &Traversal, binder: &mut Binder) {
        S::bind_reader(self, traversal, binder);
    }
}

/// The device to run on, and the shape.
pub(crate) fn locate<S: Source>(source: &S) -> Result<(&Device, Dims)> {
    let homeless = || Error::Launch("scalars alone are on no device; combine them with a tensor".into());
    Ok((source.home().ok_or_else(homeless)?, source.shape()?))
}

/// The shape that NumPy broadcasts both to.
pub(crate) fn broadcast(a: Dims, b: &[usize]) -> Result<Dims> {
    if a[..] == *b {
        return Ok(a);
    }
    let (mut long, short) = if a.len() >= b.len() { (a.clone(), b) } else { (b.into(), &a[..]) };
    for (len, &other) in long.iter_mut().rev().zip(short.iter().rev()) {
        match (*len, other) {
            (1, _) => *len = other,
            (_, 1) => {}
            _ if *len == other => {}
            _ => return Err(Error::Shape(format!("the shapes {a:?} and {b:?} do not broadcast together"))),
        }
    }
    Ok(long)
}

/// The shape that all `sources` broadcast to.
pub(crate) fn broadcast_all(sources: &[impl Source]) -> Result<Dims> {
    sources.iter().try_fold(Dims::new(), |shape, source| broadcast(shape, &source.shape()?))
}

/// Refuses a `shape` that does not broadcast to `whole`.
pub(crate) fn check_broadcasts(shape: &[usize], whole: &[usize]) -> Result<()> {
    let fits = shape.iter().rev().zip(whole.iter().rev()).all(|(len, to)| len == to || *len == 1);
    match fits && shape.len() <= whole.len() {
        true => Ok(()),
        false => Err(Error::Shape(format!("cannot broadcast {shape:?} to {whole:?}"))),
    }
}
