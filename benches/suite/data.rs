//! Random inputs. Each element is a function of its position, so the host knows it without a copy.

use crate::Result;
use crate::case::{Values, View};
use warpwright::prelude::*;

/// Floats lie in -2..2. Integers lie in `0..bound`.
#[device]
#[derive(Clone, Copy)]
struct Random {
    seed: u64,
    bound: Option<u64>,
    values: Values,
    len: usize,
}

#[device]
impl Random {
    fn at<T: Numeric>(self, position: usize) -> T {
        let mixed = (position as u64 + (self.seed << 40)).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        let bits = (mixed ^ (mixed >> 31)).wrapping_mul(0xBF58_476D_1CE4_E5B9) >> 32;
        let bits = match self.values {
            Values::Random => bits,
            Values::Sorted => (position as f64 / self.len as f64 * 4_294_967_296.0) as u64,
            Values::Constant => 0xAAAA_AAAA,
            Values::Few => bits >> 30 << 30,
            Values::Skewed => (0..3).fold(bits, |bits, _| (bits * bits) >> 32),
        };
        match self.bound {
            Some(bound) => T::cast_from((bits * bound) >> 32),
            None => T::cast_from((bits as i64 - (1 << 31)) as f32 / (1 << 30) as f32),
        }
    }
}

#[kernel]
fn fill<T: Numeric>(output: &mut [T], random: Random) {
    if ABSOLUTE_POS < output.len() {
        output[ABSOLUTE_POS] = random.at(ABSOLUTE_POS);
    }
}

pub fn is_float<T: Numeric>() -> bool {
    T::cast_from(0.5) != T::ZERO
}

/// A tensor on the device, and the means to compute its elements on the host.
pub struct Operand<T> {
    pub tensor: DeviceTensor<T>,
    random: Random,
    /// Worked out here, so that the reference does not rest on the library's views.
    strides: Vec<usize>,
    offset: usize,
}

impl<T: Numeric> Operand<T> {
    /// Integers lie below `bound`, if they can reach it.
    pub fn values(
        device: &Device,
        base: &[usize],
        view: &View,
        (seed, values): (u64, Values),
        bound: u64,
    ) -> Result<Self> {
        let bound = (!is_float::<T>()).then_some(bound.min(if size_of::<T>() == 1 { 256 } else { u64::MAX }));
        Self::new(device, base, view, Random { seed, bound, values, len: base.iter().product() })
    }

    pub fn indices(device: &Device, shape: &[usize], bound: usize, values: Values) -> Result<Self> {
        Self::new(
            device,
            shape,
            &View::Whole,
            Random { seed: 3, bound: Some(bound as u64), values, len: shape.iter().product() },
        )
    }

    fn new(device: &Device, base: &[usize], view: &View, random: Random) -> Result<Self> {
        let mut tensor = device.uninit(base)?;
        fill::launch(device, Grid::covering(tensor.len()), &mut tensor, random)?;
        let strides: Vec<usize> = (1..=base.len()).map(|next| base[next..].iter().product()).collect();
        Ok(match view {
            View::Whole => Self { tensor, random, strides, offset: 0 },
            View::Skipping(count) => {
                Self { tensor: tensor.into_sliced(0, count..)?, random, offset: count * strides[0], strides }
            }
            View::Permuted(axes) => {
                let tensor = tensor.into_permuted(Vec::from_iter(axes.iter().map(|&axis| axis as isize)))?;
                Self { tensor, random, strides: axes.iter().map(|&axis| strides[axis]).collect(), offset: 0 }
            }
        })
    }

    /// The bounds of the elements.
    pub fn range(&self) -> (f64, f64) {
        self.random.bound.map_or((-2.0, 2.0), |bound| (0.0, bound as f64))
    }

    /// The element at `coordinates`, which are broadcast against the tensor's shape.
    pub fn at(&self, coordinates: &[usize]) -> f64 {
        let axes = coordinates.iter().rev().zip(self.tensor.shape().iter().zip(&self.strides).rev());
        let offset: usize =
            axes.map(|(&coordinate, (&len, stride))| if len == 1 { 0 } else { coordinate * stride }).sum();
        f64::cast_from(self.random.at::<T>(self.offset + offset))
    }
}

/// The coordinates of a row-major `position`.
pub fn coordinates(mut position: usize, shape: &[usize]) -> Vec<usize> {
    let mut coordinates = vec![0; shape.len()];
    for (coordinate, len) in coordinates.iter_mut().zip(shape).rev() {
        (*coordinate, position) = (position % len, position / len);
    }
    coordinates
}

/// Visits `count` elements in row-major order of `axes`, starting from `at`, which is zero on those.
pub fn walk(
    mut at: Vec<usize>,
    shape: &[usize],
    axes: &[usize],
    count: usize,
    mut visit: impl FnMut(&[usize]),
) {
    for _ in 0..count {
        visit(&at);
        for &axis in axes.iter().rev() {
            at[axis] += 1;
            if at[axis] < shape[axis] {
                break;
            }
            at[axis] = 0;
        }
    }
}
