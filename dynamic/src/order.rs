//! Sorting, selecting and counting.

use crate::tensor::with_bits;
use crate::{AnyTensor, dispatch};
use std::ops::RangeInclusive;
use warpwright::Result;
use warpwright_prims::{self as prims, Pair, Sort};

fn pair<K: crate::Typed>((values, indices): Pair<K, i64>) -> (AnyTensor, AnyTensor) {
    (values.into(), indices.into())
}

// What is `#[inline]` is compiled, for every type, only into the programs that call it.
impl AnyTensor {
    /// As [`prims::sort`].
    #[inline]
    #[track_caller]
    pub fn sort(&self, how: Sort) -> Result<Self> {
        let _call = warpwright::CallSite::enter();
        dispatch!(self.dtype(), Number, |T| Ok(prims::sort(&self.typed::<T>()?, how)?.into()))
    }

    /// As [`prims::sort_with_indices`].
    #[inline]
    #[track_caller]
    pub fn sort_with_indices(&self, how: Sort) -> Result<(Self, Self)> {
        let _call = warpwright::CallSite::enter();
        dispatch!(self.dtype(), Number, |T| prims::sort_with_indices(&self.typed::<T>()?, how).map(pair))
    }

    /// As [`prims::top_k`] if `largest`, and else as [`prims::bottom_k`].
    #[inline]
    #[track_caller]
    pub fn top_k(&self, k: usize, axis: isize, largest: bool) -> Result<(Self, Self)> {
        let _call = warpwright::CallSite::enter();
        dispatch!(self.dtype(), Number, |T| if largest { prims::top_k } else { prims::bottom_k }(
            &self.typed::<T>()?,
            k,
            axis
        )
        .map(pair))
    }

    /// As [`prims::unique`]. It waits for the count.
    #[inline]
    #[track_caller]
    pub fn unique(&self) -> Result<Self> {
        let _call = warpwright::CallSite::enter();
        dispatch!(self.dtype(), Number, |T| Ok(prims::unique(&self.typed::<T>()?)?.into_tensor()?.into()))
    }

    /// As [`prims::upper_bound`] if `upper`, and else as [`prims::lower_bound`], in the type that both tensors promote to.
    #[inline]
    #[track_caller]
    pub fn search_sorted(&self, queries: &Self, upper: bool) -> Result<Self> {
        let _call = warpwright::CallSite::enter();
        dispatch!(self.dtype().promote(queries.dtype())?, Number, |T| {
            Ok(if upper { prims::upper_bound } else { prims::lower_bound }(
                self.read_as::<T>(),
                queries.read_as::<T>(),
            )?
            .into())
        })
    }

    /// As [`prims::select`], where `mask` is not zero. It waits for the count.
    #[track_caller]
    pub fn compress(&self, mask: &Self) -> Result<Self> {
        let _call = warpwright::CallSite::enter();
        with_bits!(self.dtype(), |Bits| Ok(Self::of_bits(
            prims::select(&self.bits::<Bits>()?, mask.read_as())?.into_tensor()?,
            self.dtype()
        )))
    }

    /// The coordinates of the elements that are not zero, one row for each. It waits for the count.
    #[track_caller]
    pub fn nonzero(&self) -> Result<Self> {
        let _call = warpwright::CallSite::enter();
        Ok(prims::unravel(&prims::nonzero(self.read_as::<bool>())?.into_tensor()?, self.shape())?.into())
    }

    /// As [`prims::histogram`].
    #[inline]
    #[track_caller]
    pub fn histogram(&self, bins: usize, range: RangeInclusive<f64>) -> Result<Self> {
        let _call = warpwright::CallSite::enter();
        dispatch!(self.dtype(), Number, |T| Ok(prims::histogram(&self.typed::<T>()?, bins, range)?.into()))
    }

    /// As [`prims::bincount`].
    #[inline]
    #[track_caller]
    pub fn bincount(&self, bins: usize) -> Result<Self> {
        let _call = warpwright::CallSite::enter();
        dispatch!(self.dtype(), Int, |T| Ok(prims::bincount(&self.typed::<T>()?, bins)?.into()))
    }
}
