//! Softmax and the norms of layers.

use crate::{AnyTensor, dispatch};
use warpwright::Result;
use warpwright_prims as prims;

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

    /// As [`prims::layer_norm`]. `weight` and `bias` are converted to the result's type.
    #[track_caller]
    pub fn layer_norm(&self, axes: &[isize], weight: &Self, bias: &Self, epsilon: f64) -> Result<Self> {
        let _call = warpwright::CallSite::enter();
        dispatch!(self.dtype().real()?, Float, |T| Ok(prims::layer_norm(
            self.read_as::<T>(),
            axes,
            weight.read_as::<T>(),
            bias.read_as::<T>(),
            epsilon
        )?
        .into()))
    }

    /// As [`prims::rms_norm`]. `weight` is converted to the result's type.
    #[track_caller]
    pub fn rms_norm(&self, axes: &[isize], weight: &Self, epsilon: f64) -> Result<Self> {
        let _call = warpwright::CallSite::enter();
        dispatch!(self.dtype().real()?, Float, |T| Ok(prims::rms_norm(
            self.read_as::<T>(),
            axes,
            weight.read_as::<T>(),
            epsilon
        )?
        .into()))
    }
}
