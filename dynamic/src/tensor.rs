//! The tensor, its views, and the operations that only move elements.

use crate::{DType, Typed};
use std::ops::RangeBounds;
use std::sync::Arc;
use warpwright::prelude::*;
use warpwright::{Error, Result, Strides};
use warpwright_prims::{self as prims, Padding};

/// One thing for elements of each size in bytes.
#[device]
#[derive(Clone, Copy)]
pub enum Widths<A, B, C, D> {
    One(A),
    Two(B),
    Four(C),
    Eight(D),
}

macro_rules! each_width {
    ($widths:expr, |$inner:ident| $body:expr) => {
        match $widths {
            Widths::One($inner) => $body,
            Widths::Two($inner) => $body,
            Widths::Four($inner) => $body,
            Widths::Eight($inner) => $body,
        }
    };
}

/// Evaluates `$body` with `$bits` as the unsigned type of the size of `$dtype`.
macro_rules! with_bits {
    ($dtype:expr, |$bits:ident| $body:expr) => {
        $crate::dispatch!($dtype.bits(), "bits" [U8 u8, U16 u16, U32 u32, U64 u64], |$bits| $body)
    };
}

pub(crate) use {each_width, with_bits};

type Storage = Widths<DeviceTensor<u8>, DeviceTensor<u16>, DeviceTensor<u32>, DeviceTensor<u64>>;

/// A tensor whose element type is a run-time value. Clones and views share its memory.
///
/// ```
/// # extern crate warpwright_runtime as warpwright;
/// # use {warpwright::prelude::*, warpwright_dynamic::{AnyTensor, DType}, warpwright_prims::elementwise::Arithmetic};
/// let device = Device::any()?;
/// let (a, b) = (AnyTensor::from(device.upload(&[200u8], [1])?), AnyTensor::from(device.upload(&[-1i8], [1])?));
/// let product = a.binary(Arithmetic::Mul, &b)?;
/// assert_eq!((product.dtype(), product.to_vec::<i16>()?), (DType::I16, vec![-200]));
/// # Ok::<(), warpwright::Error>(())
/// ```
#[derive(Clone)]
pub struct AnyTensor {
    dtype: DType,
    storage: Arc<Storage>,
    layout: Strides,
}

impl DType {
    pub(crate) fn bits(self) -> Self {
        [Self::U8, Self::U16, Self::U32, Self::U64][self.size().ilog2() as usize]
    }
}

impl<T: Typed> From<DeviceTensor<T>> for AnyTensor {
    fn from(tensor: DeviceTensor<T>) -> Self {
        let layout = tensor.layout().clone();
        let storage = match size_of::<T>() {
            1 => tensor.into_bitcast().map(Widths::One),
            2 => tensor.into_bitcast().map(Widths::Two),
            4 => tensor.into_bitcast().map(Widths::Four),
            _ => tensor.into_bitcast().map(Widths::Eight),
        };
        Self {
            dtype: T::DTYPE,
            storage: Arc::new(storage.expect("every type has one of these sizes")),
            layout,
        }
    }
}

impl std::fmt::Debug for AnyTensor {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_struct("AnyTensor")
            .field("dtype", &self.dtype)
            .field("shape", &self.shape())
            .field("strides", &self.layout.strides())
            .finish()
    }
}

/// Each view is that of the typed tensors.
macro_rules! views {
    ($($name:ident($($arg:ident: $ty:ty),*);)*) => {$(
        #[doc = concat!("As [`TensorBase::", stringify!($name), "`](warpwright::TensorBase::", stringify!($name), ").")]
        pub fn $name(&self, $($arg: $ty),*) -> Result<Self> {
            let layout = each_width!(&*self.storage, |tensor| self.view_of(tensor).$name($($arg),*)?.layout().clone());
            Ok(Self { layout, ..self.clone() })
        }
    )*};
}

impl AnyTensor {
    /// A tensor with unspecified contents.
    pub fn uninit(device: &Device, shape: impl AsRef<[usize]>, dtype: DType) -> Result<Self> {
        with_bits!(dtype, |Bits| Ok(Self::of_bits(device.uninit::<Bits>(shape)?, dtype)))
    }

    /// A tensor of the elements in `bytes`, in row-major order and little-endian, as files hold them.
    pub fn from_bytes(
        device: &Device,
        bytes: &[u8],
        shape: impl AsRef<[usize]>,
        dtype: DType,
    ) -> Result<Self> {
        let (shape, given) = (shape.as_ref(), bytes.len());
        if Strides::contiguous(shape)?.len().checked_mul(dtype.size()) != Some(given) {
            return Err(Error::Shape(format!(
                "{given} bytes are not the elements of the shape {shape:?} in {dtype:?}"
            )));
        }
        with_bits!(dtype, |Bits| {
            let elements =
                Vec::from_iter(bytes.as_chunks().0.iter().map(|bytes| Bits::from_le_bytes(*bytes)));
            Ok(Self::of_bits(device.upload(&elements, shape)?, dtype))
        })
    }

    /// The elements as [`from_bytes`](Self::from_bytes) takes them.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        Ok(each_width!(&*self.storage, |tensor| self
            .view_of(tensor)
            .to_vec()?
            .into_iter()
            .flat_map(|bits| bits.to_le_bytes())
            .collect()))
    }

    /// The elements in row-major order, which must be of the type `T`.
    pub fn to_vec<T: Typed>(&self) -> Result<Vec<T>> {
        self.typed()?.to_vec()
    }

    /// The element type.
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// The device that holds the memory.
    pub fn device(&self) -> &Device {
        each_width!(&*self.storage, |tensor| tensor.device())
    }

    /// The shape, strides and offset.
    pub fn layout(&self) -> &Strides {
        &self.layout
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        self.layout.shape()
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.layout.len()
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.layout.is_empty()
    }

    /// The tensor as a view of `T`, which must be its element type.
    pub fn typed<T: Typed>(&self) -> Result<TensorView<'_, T>> {
        self.check_type(T::DTYPE)?;
        self.bits()
    }

    /// As [`typed`](Self::typed), for writing. It is an error while a clone or a view shares the memory.
    pub fn typed_mut<T: Typed>(&mut self) -> Result<TensorViewMut<'_, T>> {
        self.check_type(T::DTYPE)?;
        self.bits_mut()
    }

    /// The same bits as elements of `dtype`, which has the same size.
    pub fn bitcast(&self, dtype: DType) -> Result<Self> {
        match dtype.size() == self.dtype.size() {
            true => Ok(Self { dtype, ..self.clone() }),
            false => {
                Err(Error::Type(format!("cannot view {:?} as {dtype:?}: their sizes differ", self.dtype)))
            }
        }
    }

    views! {
        permute(axes: impl AsRef<[isize]>);
        reshape(shape: impl AsRef<[usize]>);
        broadcast_to(shape: impl AsRef<[usize]>);
        slice(axis: isize, range: impl RangeBounds<usize>);
        step_by(axis: isize, step: usize);
        flip(axis: isize);
        unsqueeze(axis: isize);
        index_axis(axis: isize, position: usize);
        windows(axis: isize, size: usize, step: usize);
    }

    /// A row-major copy.
    pub fn contiguous(&self) -> Result<Self> {
        self.cast(self.dtype)
    }

    /// Overwrites the elements with those of `source`, which are broadcast and converted.
    pub fn assign(&mut self, source: &Self) -> Result<()> {
        let source = source.of_type(self.dtype)?;
        with_bits!(self.dtype, |Bits| prims::copy(&source.bits::<Bits>()?, &mut self.bits_mut()?))
    }

    /// As [`prims::concat()`], in the type that all parts promote to.
    pub fn concat(parts: &[&Self], axis: isize) -> Result<Self> {
        // Starting from a float, two integer types do not widen each other first.
        let first =
            parts.iter().map(|part| part.dtype).max_by_key(|dtype| dtype.is_float()).unwrap_or(DType::U8);
        let dtype = parts.iter().try_fold(first, |dtype, part| dtype.promote(part.dtype))?;
        let parts = parts.iter().map(|part| part.of_type(dtype)).collect::<Result<Vec<_>>>()?;
        with_bits!(dtype, |Bits| {
            let views = parts.iter().map(Self::bits::<Bits>).collect::<Result<Vec<_>>>()?;
            Ok(Self::of_bits(prims::concat(&Vec::from_iter(&views), axis)?, dtype))
        })
    }

    /// As [`prims::stack`], in the type that all parts promote to.
    pub fn stack(parts: &[&Self], axis: isize) -> Result<Self> {
        let parts = parts.iter().map(|part| part.unsqueeze(axis)).collect::<Result<Vec<_>>>()?;
        Self::concat(&Vec::from_iter(&parts), axis)
    }

    /// As [`prims::repeat`].
    pub fn repeat(&self, counts: &[usize]) -> Result<Self> {
        with_bits!(self.dtype, |Bits| Ok(Self::of_bits(
            prims::repeat(&self.bits::<Bits>()?, counts)?,
            self.dtype
        )))
    }

    /// As [`prims::pad`]. A constant is converted to the element type.
    pub fn pad<T: Convert>(&self, amounts: &[(usize, usize)], padding: Padding<T>) -> Result<Self> {
        crate::dispatch!(self.dtype, Any, |Own| {
            let padding = match padding {
                Padding::Constant(value) => Padding::Constant(Own::convert(value)),
                Padding::Edge => Padding::Edge,
                Padding::Reflect => Padding::Reflect,
                Padding::Wrap => Padding::Wrap,
            };
            Ok(prims::pad(&self.typed::<Own>()?, amounts, padding)?.into())
        })
    }

    fn check_type(&self, wanted: DType) -> Result<()> {
        if self.dtype == wanted {
            Ok(())
        } else {
            Err(Error::Type(format!("the tensor holds {:?}, not {wanted:?}", self.dtype)))
        }
    }

    pub(crate) fn of_bits<Bits: Typed>(tensor: DeviceTensor<Bits>, dtype: DType) -> Self {
        Self { dtype, ..tensor.into() }
    }

    /// This tensor, or a copy if it has another type.
    pub(crate) fn of_type(&self, dtype: DType) -> Result<Self> {
        if self.dtype == dtype { Ok(self.clone()) } else { self.cast(dtype) }
    }

    pub(crate) fn storage(&self) -> &Storage {
        &self.storage
    }

    pub(crate) fn storage_mut(&mut self) -> Result<&mut Storage> {
        Arc::get_mut(&mut self.storage).ok_or_else(|| {
            Error::Launch("a tensor cannot be written while a clone or a view shares its memory".into())
        })
    }

    pub(crate) fn view_of<'a, T: Element>(&self, tensor: &'a DeviceTensor<T>) -> TensorView<'a, T> {
        tensor.view().into_layout(&self.layout).expect("the layout is that of a view of this memory")
    }

    /// A view as any type of the same size.
    pub(crate) fn bits<T: Element>(&self) -> Result<TensorView<'_, T>> {
        each_width!(&*self.storage, |tensor| tensor.bitcast()?.into_layout(&self.layout))
    }

    pub(crate) fn bits_mut<T: Element>(&mut self) -> Result<TensorViewMut<'_, T>> {
        let layout = self.layout.clone();
        each_width!(self.storage_mut()?, |tensor| tensor.bitcast_mut()?.into_layout(&layout))
    }
}

trait IntoLayout: Sized {
    fn into_layout(self, layout: &Strides) -> Result<Self>;
}

impl<S: warpwright::Storage> IntoLayout for warpwright::TensorBase<S> {
    fn into_layout(self, layout: &Strides) -> Result<Self> {
        if self.layout() == layout {
            Ok(self)
        } else {
            self.into_strided(layout.shape(), layout.strides(), layout.offset())
        }
    }
}
