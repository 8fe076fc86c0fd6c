//! Softmax and the norms of layers.

use crate::raw::Encoded;
use crate::{AnyTensor, DType, dispatch};
use warpwright::Result;
use warpwright_prims::__private::{layer_norm_into, rms_norm_into};
use warpwright_prims::{self as prims, Number};

/// A target of what `T` is computed in.
type Computed<'a, T> = Encoded<'a, <T as Number>::Computed>;

impl AnyTensor {
    /// As [`prims::softmax`].
    #[track_caller]
    pub fn softmax(&self, axes: &[isize]) -> Result<Self> {
        let _call = warpwright::CallSite::enter();
        dispatch!(self.dtype().real()?, Float, |T| Ok(prims::softmax(self.read_as::<T>(), axes)?.into()))
    }

    /// As [`prims::log_softmax`].
    #[track_caller]
    pub fn log_softmax(&self, axes: &[isize]) -> Result<Self> {
        let _call = warpwright::CallSite::enter();
        dispatch!(self.dtype().real()?, Float, |T| Ok(prims::log_softmax(self.read_as::<T>(), axes)?.into()))
    }

    /// As [`prims::layer_norm`]. `weight` and `bias` may have any type, and are not narrowed to the result's.
    #[track_caller]
    pub fn layer_norm(&self, axes: &[isize], weight: &Self, bias: &Self, epsilon: f64) -> Result<Self> {
        let _call = warpwright::CallSite::enter();
        let dtype = self.dtype().real()?;
        dispatch!(self.type_beside(&[weight, bias])?, Float, |T| Self::written(
            self.device(),
            self.shape(),
            dtype,
            |target: Computed<T>| {
                layer_norm_into(self.read_as::<T>(), axes, weight.read_as(), bias.read_as(), epsilon, target)
            }
        ))
    }

    /// As [`prims::rms_norm`]. `weight` may have any type, and is not narrowed to the result's.
    #[track_caller]
    pub fn rms_norm(&self, axes: &[isize], weight: &Self, epsilon: f64) -> Result<Self> {
        let _call = warpwright::CallSite::enter();
        self.rms_norm_as(axes, weight, epsilon, self.dtype().real()?)
    }

    pub(crate) fn rms_norm_as(
        &self,
        axes: &[isize],
        weight: &Self,
        epsilon: f64,
        dtype: DType,
    ) -> Result<Self> {
        dispatch!(self.type_beside(&[weight])?, Float, |T| Self::written(
            self.device(),
            self.shape(),
            dtype,
            |target: Computed<T>| rms_norm_into(self.read_as::<T>(), axes, weight.read_as(), epsilon, target)
        ))
    }

    /// The float type to read this tensor as, so that what it is computed in has the range of `weights` too.
    fn type_beside(&self, weights: &[&Self]) -> Result<DType> {
        let own = self.dtype().real()?;
        Ok(if weights.iter().any(|weight| weight.dtype() == DType::F64) { DType::F64 } else { own })
    }
}
