//! Tensors and views as sources.

use super::addressing::{Access, Addressing};
use super::patch::Staged;
use super::{At, Layout, Patch, Read, Source, Traversal};
use warpwright::prelude::*;
use warpwright::{Binder, Dims, Input, Result, Span, Storage, StorageMut, TensorBase, TensorCell};

/// A view in a kernel.
#[device]
pub struct ViewReader<T: 'static> {
    data: Span<T>,
    addressing: Addressing,
    staged: Option<Staged>,
}

/// What the target of an [`update`](crate::update) holds, as a source.
pub struct Current<'a, S>(pub(crate) TensorCell<'a, S>);

#[device]
impl<T: Element> Read for ViewReader<T> {
    type Item = T;

    fn read(&self, at: At) -> T {
        match &self.staged {
            Some(staged) => staged.read_run(at, 1)[0],
            None => self.addressing.load_one(&self.data, self.addressing.offset(at)),
        }
    }

    fn read_run(&self, at: At, width: usize) -> Sequence<T> {
        match &self.staged {
            Some(staged) => staged.read_run(at, width),
            None => self.addressing.load(&self.data, at, width),
        }
    }

    fn prefetch(&self, at: At) {
        self.data.prefetch(self.addressing.offset(at));
    }

    fn stage(&self, patch: &Patch) {
        if let Some(staged) = &self.staged {
            staged.fill(&self.data, &self.addressing, patch);
        }
    }
}

/// Binds the fields of a [`ViewReader`] that follow its data.
fn bind_access(layout: Layout, traversal: &Traversal, binder: &mut Binder) {
    match traversal.crossing.as_ref().filter(|crossing| crossing.stages(layout, traversal)) {
        Some(crossing) => {
            let (across, staged) = crossing.plan(layout, traversal);
            Access::new(layout, &across).bind(binder);
            Some(staged).bind(binder);
        }
        None => {
            Access::new(layout, traversal).bind(binder);
            None::<Staged>.bind(binder);
        }
    }
}

// SAFETY: the memory and the addressing come from one view.
unsafe impl<S: Storage> Source for &TensorBase<S> {
    type Item = S::Element;
    type Reader = ViewReader<S::Element>;

    fn widest(&self) -> usize {
        size_of::<S::Element>()
    }

    fn home(&self) -> Option<&Device> {
        Some(self.device())
    }

    fn shape(&self) -> Result<Dims> {
        Ok(Dims::from_slice(self.layout().shape()))
    }

    fn for_each_layout(&self, visit: &mut dyn FnMut(Layout)) {
        visit(Layout::of(self));
    }

    fn as_view(&self) -> Option<TensorView<'_, S::Element>> {
        Some(self.view())
    }

    fn bind_reader(&self, traversal: &Traversal, binder: &mut Binder) {
        binder.record::<Self::Reader>();
        Input::<Span<S::Element>>::pass(self, binder);
        bind_access(Layout::of(self), traversal, binder);
    }
}

// SAFETY: the memory and the addressing come from one view.
unsafe impl<S: StorageMut> Source for Current<'_, S> {
    type Item = S::Element;
    type Reader = ViewReader<S::Element>;

    fn widest(&self) -> usize {
        size_of::<S::Element>()
    }

    fn home(&self) -> Option<&Device> {
        Some(self.0.device())
    }

    fn shape(&self) -> Result<Dims> {
        Ok(Dims::from_slice(self.0.layout().shape()))
    }

    fn for_each_layout(&self, visit: &mut dyn FnMut(Layout)) {
        visit(Layout::of_cell(self.0));
    }

    fn bind_reader(&self, traversal: &Traversal, binder: &mut Binder) {
        binder.record::<Self::Reader>();
        self.0.pass(binder);
        bind_access(Layout::of_cell(self.0), traversal, binder);
    }
}

impl<S> Clone for Current<'_, S> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<S> Copy for Current<'_, S> {}
