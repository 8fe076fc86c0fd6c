use super::{Device, Input, Output, StorageMut, Strides, TensorBase};
use crate::describe::Binder;
use crate::lang::Span;

/// A tensor that one launch may take several times, to read and to write, as a `Cell` may be shared.
///
/// It is passed by value for a [`Span`]. The kernel must order the accesses of different threads to one element.
pub struct TensorCell<'a, S>(&'a TensorBase<S>);

impl<S: StorageMut> TensorBase<S> {
    /// Shares the exclusive borrow among several arguments.
    pub fn as_cell(&mut self) -> TensorCell<'_, S> {
        TensorCell(self)
    }
}

impl<'a, S: StorageMut> TensorCell<'a, S> {
    /// The device that holds the memory.
    pub fn device(&self) -> &'a Device {
        self.0.device()
    }

    /// The shape, strides and offset.
    pub fn layout(&self) -> &'a Strides {
        self.0.layout()
    }

    /// The device address of the first element.
    pub fn address(&self) -> u64 {
        self.0.address()
    }
}

// SAFETY: the cell holds an exclusive borrow of a view that lies inside its buffer.
/// It is bound as writable here too, or the compiler would take its memory to be constant.
unsafe impl<S: StorageMut> Input<Span<S::Element>> for TensorCell<'_, S> {
    fn pass(&self, binder: &mut Binder) {
        self.0.bind_span(binder, true);
    }
}

// SAFETY: as for `Input`.
unsafe impl<S: StorageMut> Output<Span<S::Element>> for TensorCell<'_, S> {
    fn pass(&self, binder: &mut Binder) {
        self.0.bind_span(binder, true);
    }
}

impl<S> Clone for TensorCell<'_, S> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<S> Copy for TensorCell<'_, S> {}
