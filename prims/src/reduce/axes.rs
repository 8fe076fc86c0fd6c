use crate::sealed::Sealed;
use std::ops::RangeFull;
use warpwright::{Dims, Result, Strides};

/// The axes to reduce: one axis, an array or slice of them, or `..` for all. Negative axes count from the end.
pub trait Axes: Sealed {
    /// Their positions in `layout`, or an error if one is missing or repeated.
    fn positions(&self, layout: &Strides) -> Result<Dims>;

    /// Whether they stay in the result, with length 1.
    fn are_kept(&self) -> bool {
        false
    }
}

/// Axes that stay in the result with length 1, as in `Keep(-1)`, so that it broadcasts against the input.
#[derive(Clone, Copy, Debug)]
pub struct Keep<A>(pub A);

impl<A> Sealed for Keep<A> {}

impl<A: Axes> Axes for Keep<A> {
    fn positions(&self, layout: &Strides) -> Result<Dims> {
        self.0.positions(layout)
    }

    fn are_kept(&self) -> bool {
        true
    }
}

impl Sealed for RangeFull {}

impl Axes for RangeFull {
    fn positions(&self, layout: &Strides) -> Result<Dims> {
        Ok((0..layout.shape().len()).collect())
    }
}

impl Sealed for isize {}

impl Axes for isize {
    fn positions(&self, layout: &Strides) -> Result<Dims> {
        layout.axes(&[*self])
    }
}

macro_rules! lists {
    ($([$($generics:tt)*] $ty:ty),*) => {$(
        impl<$($generics)*> Sealed for $ty {}

        impl<$($generics)*> Axes for $ty {
            fn positions(&self, layout: &Strides) -> Result<Dims> {
                layout.axes(&self[..])
            }
        }
    )*};
}

lists!([const N: usize] [isize; N], [const N: usize] &[isize; N], [] &[isize], [] Vec<isize>, [] &Vec<isize>);
