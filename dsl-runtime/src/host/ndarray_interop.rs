//! Conversions to and from ndarray's arrays.

use super::{Device, DeviceTensor, Storage, TensorBase};
use crate::error::{Error, Result};
use crate::lang::Element;
use ndarray::{ArrayD, ArrayRef, Dimension};

impl Device {
    /// A contiguous tensor with the shape and elements of any array or view.
    pub fn upload_array<T: Element, D: Dimension>(&self, array: &ArrayRef<T, D>) -> Result<DeviceTensor<T>> {
        let in_order = array.as_standard_layout();
        self.upload(in_order.as_slice().expect("a standard layout is one slice"), array.shape())
    }
}

impl<S: Storage> TensorBase<S> {
    /// An array with this tensor's shape and elements. It waits, as [`to_vec`](Self::to_vec) does.
    pub fn to_array(&self) -> Result<ArrayD<S::Element>> {
        ArrayD::from_shape_vec(self.shape(), self.to_vec()?).map_err(|error| Error::Shape(error.to_string()))
    }
}
