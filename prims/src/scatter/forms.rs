//! The scatters that users call: by element, by slice or by coordinates; assigning or reducing; new or in place.

use super::operators::{FlooredMean, Last, Narrowed};
use super::rehearsal::{is_plain, scatter_rehearsed};
use super::{Along, Job, Updates};
use crate::elementwise::number::has_fractions;
use crate::gather::as_bits;
use crate::gather::index::{positions_of, positions_of_each};
use crate::op::{self, Accumulate, Operator};
use crate::source::{Broadcast, Source, broadcast_all};
use std::marker::PhantomData;
use warpwright::prelude::*;
use warpwright::{Result, Storage, StorageMut, TensorBase};

fn run<T: Element, O: Operator<T, Output = T>>(
    (base, target): (Option<TensorView<T>>, TensorViewMut<T>),
    along: Along,
    indices: impl Source<Item: Int>,
    values: impl Source<Item = T>,
    op: &O,
) -> Result<()> {
    let job = Job::new(target.layout(), along, &indices.shape()?, &values.shape()?)?;
    job.run(base, &Updates { indices: job.padded(indices), values, op }, target)
}

fn assign<T: Element>(
    (base, mut target): (Option<TensorView<T>>, TensorViewMut<T>),
    along: Along,
    indices: impl Source<Item: Int>,
    values: impl Source<Item = T>,
) -> Result<()> {
    match values.as_view() {
        Some(view) => as_bits!(
            T,
            |Bits| {
                let base = base.as_ref().map(|base| base.bitcast::<Bits>()).transpose()?;
                run((base, target.bitcast_mut()?), along, indices, &view.bitcast::<Bits>()?, &Last)
            },
            run((base, target), along, indices, &view, &Last)
        ),
        None => run((base, target), along, indices, &values, &Last),
    }
}

fn run_in_place<T: Element, O: Operator<T, Output = T>>(
    target: TensorViewMut<T>,
    along: Along,
    indices: impl Source<Item: Int>,
    values: impl Source<Item = T>,
    op: &O,
) -> Result<()> {
    if is_plain(&indices) && is_plain(&values) {
        return run((None, target), along, indices, values, op);
    }
    let job = Job::new(target.layout(), along, &indices.shape()?, &values.shape()?)?;
    scatter_rehearsed(&job, indices, values, op, target)
}

fn assign_in_place<T: Element>(
    target: TensorViewMut<T>,
    along: Along,
    indices: impl Source<Item: Int>,
    values: impl Source<Item = T>,
) -> Result<()> {
    match is_plain(&indices) && is_plain(&values) {
        true => assign((None, target), along, indices, values),
        false => run_in_place(target, along, indices, &values, &Last),
    }
}

fn renewed<S: Storage>(
    base: &TensorBase<S>,
    run: impl FnOnce((Option<TensorView<S::Element>>, TensorViewMut<S::Element>)) -> Result<()>,
) -> Result<DeviceTensor<S::Element>> {
    let mut output = base.device().uninit(base.layout().shape())?;
    run((Some(base.view()), output.view_mut())).map(|()| output)
}

/// Evaluates `$body` with `$op` as an operator whose result is of the type `$element`.
macro_rules! narrowed {
    ($op:ident: $operator:ty => $element:ty, $body:expr) => {
        if const { <$operator as Operator<$element>>::IS_MEAN } && !has_fractions::<$element>() {
            let $op = &FlooredMean;
            $body
        } else {
            let $op = &Narrowed(&$op, PhantomData);
            $body
        }
    };
}

macro_rules! forms {
    ($($(#[$doc:meta])* $assign:ident, $assign_in_place:ident, $reduce:ident, $reduce_in_place:ident($($axis:ident)?) = |$shape:pat_param, $indices:ident| $found:expr;)*) => {$(
        $(#[$doc])*
        #[track_caller]
        pub fn $assign<T: Element>(base: &TensorBase<impl Storage<Element = T>>, $($axis: isize,)? $indices: impl Source<Item: Int>, updates: impl Source<Item = T>) -> Result<DeviceTensor<T>> {
            let _call = warpwright::CallSite::enter();
            let $shape = base.layout().shape();
            let (along, indices) = $found;
            renewed(base, |tensors| assign(tensors, along, &indices, updates))
        }

        #[doc = concat!("As [`", stringify!($assign), "`], in place. After a bad index or a fault in a lazy operand, every other update is applied, and all else is as it was.")]
        #[track_caller]
        pub fn $assign_in_place<T: Element>(target: &mut TensorBase<impl StorageMut<Element = T>>, $($axis: isize,)? $indices: impl Source<Item: Int>, updates: impl Source<Item = T>) -> Result<()> {
            let _call = warpwright::CallSite::enter();
            let $shape = target.layout().shape();
            let (along, indices) = $found;
            assign_in_place(target.view_mut(), along, &indices, updates)
        }

        #[doc = concat!("As [`", stringify!($assign), "`], combining each old element and all its updates with `op`: `Sum`, `Prod`, `Max`, `Min`, `Mean` or yours.")]
        ///
        /// The result is converted back to the element type, so integers wrap, and their mean is rounded down.
        /// The operator gets 0 as every position.
        #[track_caller]
        pub fn $reduce<T: Scalar + Element, O: Operator<T, Output: Scalar>>(
            base: &TensorBase<impl Storage<Element = T>>,
            $($axis: isize,)?
            $indices: impl Source<Item: Int>,
            updates: impl Source<Item = T>,
            op: O,
        ) -> Result<DeviceTensor<T>> {
            let _call = warpwright::CallSite::enter();
            let $shape = base.layout().shape();
            let (along, indices) = $found;
            renewed(base, |tensors| narrowed!(op: O => T, run(tensors, along, &indices, &updates, op)))
        }

        #[doc = concat!("As [`", stringify!($reduce), "`], in place. After a bad index or a fault in a lazy operand, every other update is applied, and all else is as it was.")]
        #[track_caller]
        pub fn $reduce_in_place<T: Scalar + Element, O: Operator<T, Output: Scalar>>(
            target: &mut TensorBase<impl StorageMut<Element = T>>,
            $($axis: isize,)?
            $indices: impl Source<Item: Int>,
            updates: impl Source<Item = T>,
            op: O,
        ) -> Result<()> {
            let _call = warpwright::CallSite::enter();
            let $shape = target.layout().shape();
            let (along, indices) = $found;
            narrowed!(op: O => T, run_in_place(target.view_mut(), along, &indices, &updates, op))
        }
    )*};
}

forms! {
    /// A copy of `base` with `updates` at `indices` along `axis`: for axis 1, `output[i][indices[i][j][k]][k] = updates[i][j][k]`.
    ///
    /// `updates` broadcast to the shape of `indices`, or are longer. Of several with one destination, the last wins.
    ///
    /// ```
    /// # extern crate warpwright_runtime as warpwright;
    /// # use {warpwright::prelude::*, warpwright_prims::{self as prims, op}};
    /// let device = Device::any()?;
    /// let (zeros, indices, updates) = (device.zeros([3])?, device.upload(&[2, 2, 0, 2], [4])?, device.upload(&[5, 6, 7, 8], [4])?);
    /// assert_eq!(prims::scatter(&zeros, 0, &indices, &updates)?.to_vec()?, [7, 0, 8]);
    /// assert_eq!(prims::scatter_reduce(&zeros, 0, &indices, &updates, op::Sum)?.to_vec()?, [7, 0, 19]);
    /// # Ok::<(), warpwright::Error>(())
    /// ```
    scatter, scatter_in_place, scatter_reduce, scatter_reduce_in_place(axis) = |_, indices| (Along::Elements(axis), indices);
    /// A copy of `base` with the slices of `updates` at `indices` along `axis`: the reverse of [`index_select`](crate::index_select).
    index_copy, index_copy_in_place, index_reduce, index_reduce_in_place(axis) = |_, indices| (Along::Rows(axis), indices);
    /// A copy of `base` with the slices of `updates` at some coordinates: the reverse of [`gather_nd`](crate::gather_nd).
    scatter_nd, scatter_nd_in_place, scatter_nd_reduce, scatter_nd_reduce_in_place() = |shape, indices| {
        positions_of(&indices, shape).map(|(positions, count)| (Along::FirstAxes(count), crate::source::Owned(positions)))?
    };
}

/// [`scatter_reduce`] with `Sum`.
#[track_caller]
pub fn scatter_add<T: Accumulate>(
    base: &TensorBase<impl Storage<Element = T>>,
    axis: isize,
    indices: impl Source<Item: Int>,
    updates: impl Source<Item = T>,
) -> Result<DeviceTensor<T>> {
    let _call = warpwright::CallSite::enter();
    scatter_reduce(base, axis, indices, updates, op::Sum)
}

/// [`index_reduce`] with `Sum`.
#[track_caller]
pub fn index_add<T: Accumulate>(
    base: &TensorBase<impl Storage<Element = T>>,
    axis: isize,
    indices: impl Source<Item: Int>,
    updates: impl Source<Item = T>,
) -> Result<DeviceTensor<T>> {
    let _call = warpwright::CallSite::enter();
    index_reduce(base, axis, indices, updates, op::Sum)
}

/// The coordinates that the `_nd` forms take, from one source for each axis. They broadcast together.
#[track_caller]
pub fn coordinates<I: Source<Item: Int>>(indices: &[I]) -> Result<DeviceTensor<I::Item>> {
    let _call = warpwright::CallSite::enter();
    let shape = broadcast_all(indices)?;
    crate::stack(&Vec::from_iter(indices.iter().map(|index| Broadcast(index, &shape))), -1)
}

/// NumPy's `base[indices[0], indices[1], ...] = updates`, in a copy. To reduce, pass [`coordinates`] to [`scatter_nd_reduce`].
#[track_caller]
pub fn index_put<T: Element>(
    base: &TensorBase<impl Storage<Element = T>>,
    indices: &[impl Source<Item: Int>],
    updates: impl Source<Item = T>,
) -> Result<DeviceTensor<T>> {
    let _call = warpwright::CallSite::enter();
    scatter_nd(base, &coordinates(indices)?, updates)
}

/// As [`index_put`], in place.
#[track_caller]
pub fn index_put_in_place<T: Element>(
    target: &mut TensorBase<impl StorageMut<Element = T>>,
    indices: &[impl Source<Item: Int>],
    updates: impl Source<Item = T>,
) -> Result<()> {
    let _call = warpwright::CallSite::enter();
    let positions = positions_of_each(target.device(), indices, target.layout().shape())?;
    assign_in_place(target.view_mut(), Along::FirstAxes(indices.len()), &positions, updates)
}
