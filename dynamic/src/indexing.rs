//! Gathers and scatters.

use crate::raw::{As, Raw};
use crate::tensor::with_bits;
use crate::{AnyTensor, DType, Reduction, dispatch};
use warpwright::prelude::*;
use warpwright::{Error, Result, Strides, check_index};
use warpwright_prims::{self as prims, Applied, Elementwise, Function, op};

/// What the indices of a scatter mean.
#[derive(Clone, Copy, Debug)]
pub enum Destinations {
    /// One element each along this axis, as for [`prims::scatter`].
    Elements(isize),
    /// One slice each along this axis, as for [`prims::index_copy`].
    Slices(isize),
    /// Coordinates, as for [`prims::scatter_nd`].
    Coordinates,
}

/// Calls the one of three typed functions that `Destinations` means.
macro_rules! scatter {
    ($to:expr, [$elements:ident $slices:ident $coordinates:ident], $base:expr, $indices:expr, $($arg:expr),*) => {
        match $to {
            Destinations::Elements(axis) => {
                prims::$elements($base, axis, $indices.indices_along($base.layout(), axis)?, $($arg),*)
            }
            Destinations::Slices(axis) => {
                prims::$slices($base, axis, $indices.indices_along($base.layout(), axis)?, $($arg),*)
            }
            Destinations::Coordinates => prims::$coordinates($base, $indices.integers()?, $($arg),*),
        }
    };
}

/// From the bits of an index of `dtype` to an `i64`, for an axis of `len`.
#[device]
struct ToIndex {
    dtype: DType,
    len: usize,
}

#[device]
impl Function<u64> for ToIndex {
    type Output = i64;

    fn call(&self, bits: u64) -> i64 {
        // The largest would wrap, and count from the end.
        if self.dtype == DType::U64 {
            check_index(bits <= i64::MAX as u64, bits, self.len);
        }
        self.dtype.decode(bits)
    }
}

impl AnyTensor {
    /// The elements, which must be integers, in a type that holds those of any.
    pub(crate) fn integers(&self) -> Result<As<'_, i128>> {
        dispatch!(self.dtype(), Int, |_T| Ok(self.read_as()))
    }

    /// The elements as indices along `axis` of `layout`. They take half the registers that `integers` would.
    fn indices_along(&self, layout: &Strides, axis: isize) -> Result<Applied<Raw<'_>, ToIndex>> {
        let to_index = ToIndex { dtype: self.dtype(), len: layout.shape()[layout.axis(axis)?] };
        dispatch!(self.dtype(), Int, |_T| Ok(self.raw().apply(to_index)))
    }

    /// As [`prims::gather`].
    #[track_caller]
    pub fn gather(&self, axis: isize, indices: &Self) -> Result<Self> {
        let _call = warpwright::CallSite::enter();
        let indices = indices.indices_along(self.layout(), axis)?;
        with_bits!(self.dtype(), |Bits| Ok(Self::of_bits(
            prims::gather(&self.bits::<Bits>()?, axis, indices)?,
            self.dtype()
        )))
    }

    /// As [`prims::index_select`].
    #[track_caller]
    pub fn index_select(&self, axis: isize, indices: &Self) -> Result<Self> {
        let _call = warpwright::CallSite::enter();
        let indices = indices.indices_along(self.layout(), axis)?;
        with_bits!(self.dtype(), |Bits| Ok(Self::of_bits(
            prims::index_select(&self.bits::<Bits>()?, axis, indices)?,
            self.dtype()
        )))
    }

    /// As [`prims::gather_nd`].
    #[track_caller]
    pub fn gather_nd(&self, indices: &Self) -> Result<Self> {
        let _call = warpwright::CallSite::enter();
        let indices = indices.integers()?;
        with_bits!(self.dtype(), |Bits| Ok(Self::of_bits(
            prims::gather_nd(&self.bits::<Bits>()?, indices)?,
            self.dtype()
        )))
    }

    /// A copy with `updates`, converted to its type, at `indices`. Of several with one destination, the last wins.
    #[track_caller]
    pub fn scatter(&self, to: Destinations, indices: &Self, updates: &Self) -> Result<Self> {
        let _call = warpwright::CallSite::enter();
        let updates = updates.of_type(self.dtype())?;
        with_bits!(self.dtype(), |Bits| {
            let base = self.bits::<Bits>()?;
            let result = scatter!(to, [scatter index_copy scatter_nd], &base, indices, &updates.bits()?);
            Ok(Self::of_bits(result?, self.dtype()))
        })
    }

    /// As [`scatter`](Self::scatter), combining each old element and its updates with `Sum`, `Prod`, `Mean`, `Max` or `Min`.
    ///
    /// Floats of 16 bits, and integers of fewer than 64, go through a wider copy of this tensor.
    #[inline]
    #[track_caller]
    pub fn scatter_reduce(
        &self,
        to: Destinations,
        indices: &Self,
        updates: &Self,
        op: Reduction,
    ) -> Result<Self> {
        let _call = warpwright::CallSite::enter();
        let wide = match self.dtype().number()? {
            DType::F16 | DType::BF16 => DType::F32,
            own @ (DType::F32 | DType::F64 | DType::U64) => own,
            _ => DType::I64,
        };
        let (base, updates) = (self.of_type(wide)?, updates.of_type(self.dtype())?);
        let result: Result<Self> = dispatch!(wide, "wide types" [I64 i64, U64 u64, F32 f32, F64 f64], |T| {
            let (base, updates) = (base.typed::<T>()?, updates.read_as::<T>());
            macro_rules! with {
                ($op:expr) => {
                    scatter!(to, [scatter_reduce index_reduce scatter_nd_reduce], &base, indices, updates, $op)
                };
            }
            let result = match op {
                Reduction::Sum => with!(op::Sum),
                Reduction::Prod => with!(op::Prod),
                Reduction::Mean => with!(op::Mean),
                Reduction::Max => with!(op::Max),
                Reduction::Min => with!(op::Min),
                _ => Err(Error::Type(format!("a scatter reduces with Sum, Prod, Mean, Max or Min, not {op:?}"))),
            };
            Ok(result?.into())
        });
        result?.of_type(self.dtype())
    }
}
