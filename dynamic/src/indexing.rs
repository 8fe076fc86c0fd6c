//! Gathers and scatters.

use crate::tensor::with_bits;
use crate::{AnyTensor, DType, Reduction, dispatch};
use warpwright::{Error, Result};
use warpwright_prims::elementwise::Arithmetic;
use warpwright_prims::{self as prims, op};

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
    ($to:expr, [$elements:ident $slices:ident $coordinates:ident], $base:expr, $($arg:expr),*) => {
        match $to {
            Destinations::Elements(axis) => prims::$elements($base, axis, $($arg),*),
            Destinations::Slices(axis) => prims::$slices($base, axis, $($arg),*),
            Destinations::Coordinates => prims::$coordinates($base, $($arg),*),
        }
    };
}

impl AnyTensor {
    /// This tensor, in a form that can be read as `i64` indices.
    pub(crate) fn indices(&self) -> Result<Self> {
        match self.dtype() {
            // The largest would wrap, and count from the end. Their error shows `i64::MAX` instead.
            DType::U64 => {
                self.binary(Arithmetic::Minimum, &self.device().upload(&[i64::MAX as u64], [])?.into())
            }
            dtype => dispatch!(dtype, Int, |_T| Ok(self.clone())),
        }
    }

    /// As [`prims::gather`].
    #[track_caller]
    pub fn gather(&self, axis: isize, indices: &Self) -> Result<Self> {
        let _call = warpwright::CallSite::enter();
        let indices = indices.indices()?;
        with_bits!(self.dtype(), |Bits| Ok(Self::of_bits(
            prims::gather(&self.bits::<Bits>()?, axis, indices.read_as::<i64>())?,
            self.dtype()
        )))
    }

    /// As [`prims::index_select`].
    #[track_caller]
    pub fn index_select(&self, axis: isize, indices: &Self) -> Result<Self> {
        let _call = warpwright::CallSite::enter();
        let indices = indices.indices()?;
        with_bits!(self.dtype(), |Bits| Ok(Self::of_bits(
            prims::index_select(&self.bits::<Bits>()?, axis, indices.read_as::<i64>())?,
            self.dtype()
        )))
    }

    /// As [`prims::gather_nd`].
    #[track_caller]
    pub fn gather_nd(&self, indices: &Self) -> Result<Self> {
        let _call = warpwright::CallSite::enter();
        let indices = indices.indices()?;
        with_bits!(self.dtype(), |Bits| Ok(Self::of_bits(
            prims::gather_nd(&self.bits::<Bits>()?, indices.read_as::<i64>())?,
            self.dtype()
        )))
    }

    /// A copy with `updates`, converted to its type, at `indices`. Of several with one destination, the last wins.
    #[track_caller]
    pub fn scatter(&self, to: Destinations, indices: &Self, updates: &Self) -> Result<Self> {
        let _call = warpwright::CallSite::enter();
        let (indices, updates) = (indices.indices()?, updates.of_type(self.dtype())?);
        with_bits!(self.dtype(), |Bits| {
            let result = scatter!(to, [scatter index_copy scatter_nd], &self.bits::<Bits>()?, indices.read_as::<i64>(), &updates.bits()?);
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
        let (base, indices, updates) =
            (self.of_type(wide)?, indices.indices()?, updates.of_type(self.dtype())?);
        let result: Result<Self> = dispatch!(wide, "wide types" [I64 i64, U64 u64, F32 f32, F64 f64], |T| {
            let (base, indices, updates) = (base.typed::<T>()?, indices.read_as::<i64>(), updates.read_as::<T>());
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
