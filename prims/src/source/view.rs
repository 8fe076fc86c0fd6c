//! Tensors and views as sources.

use super::{Read, Source, Traversal};
use crate::tuning::VECTOR_BYTES;
use warpwright::prelude::*;
use warpwright::{Binder, Dims, Input, Result, Storage, TensorBase};

/// A view in a kernel.
#[device]
pub struct ViewReader<T: 'static> {
    view: LinearView<T>,
    runs: Runs,
}

/// How a run lies in memory.
#[device]
enum Runs {
    /// Side by side, and aligned.
    Vector,
    /// All at one place.
    Repeated,
    Scattered,
}

#[device]
impl<T: Element> Read for ViewReader<T> {
    type Item = T;

    fn read(&self, position: usize) -> T {
        self.view[position]
    }

    fn read_run(&self, position: usize, width: usize) -> Sequence<T> {
        match self.runs {
            Runs::Vector => self.view.buffer().load_sequence(self.view.offset(position), width),
            Runs::Repeated => {
                let value = self.view[position];
                Sequence::from_fn(width, |_| value)
            }
            Runs::Scattered => Sequence::from_fn(width, |i| self.view[position + i]),
        }
    }

    fn prefetch(&self, position: usize) {
        self.view.prefetch(position);
    }
}

impl Runs {
    fn of<T: Element>(view: &TensorView<T>, width: usize) -> Self {
        let axes = view.layout().merged();
        let ((len, stride), outer) = (axes[0], &axes[1..]);
        let alignment = super::dividing(VECTOR_BYTES, width * size_of::<T>());
        let mut starts = outer
            .iter()
            .map(|(_, stride)| stride.unsigned_abs() * size_of::<T>())
            .chain([view.address() as usize]);
        match stride {
            _ if !outer.is_empty() && !len.is_multiple_of(width) => Self::Scattered,
            0 => Self::Repeated,
            1 if starts.all(|start| start.is_multiple_of(alignment)) => Self::Vector,
            _ => Self::Scattered,
        }
    }
}

impl<S: Storage> Source for &TensorBase<S> {
    type Item = S::Element;
    type Reader = ViewReader<S::Element>;
    const WIDEST: usize = size_of::<S::Element>();

    fn device(&self) -> &Device {
        TensorBase::device(self)
    }

    fn shape(&self) -> Result<Dims> {
        Ok(TensorBase::shape(self).into())
    }

    fn densest_axis(&self) -> isize {
        let axes = TensorBase::shape(self).iter().zip(self.strides()).rev().zip(1..);
        let moving = axes.filter(|((len, stride), _)| **len > 1 && **stride != 0);
        moving.min_by_key(|((_, stride), _)| stride.unsigned_abs()).map_or(-1, |(_, back)| -back)
    }

    fn bind_reader(&self, traversal: &Traversal, binder: &mut Binder) {
        match self
            .view()
            .into_broadcast(&traversal.shape)
            .and_then(|view| view.into_permuted(&traversal.order))
        {
            Ok(view) => {
                binder.record::<Self::Reader>();
                Input::<LinearView<S::Element>>::pass(&&view, binder);
                Runs::of(&view, traversal.width).bind(binder);
            }
            Err(error) => binder.refuse(error),
        }
    }
}
