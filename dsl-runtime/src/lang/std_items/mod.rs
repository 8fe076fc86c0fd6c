//! The device side of the parts of std that kernels may use.
//!
//! `#[device(mirror)]` emits only twins: the item itself is std's. So the bodies here are type-checked but
//! never run on the host, and are not borrow-checked.

pub(super) mod compare;
pub mod functions;
mod iter;
mod option;
mod slice;
mod traits;

use crate::describe::Intrinsic;
use crate::device;

/// Every twin imports these, so that `x.len()` finds `x.len_on_device()`.
pub mod methods {
    pub use super::compare::{
        OrdMethods as _, OrderingMethods as _, PartialEqMethods as _, PartialOrdMethods as _,
    };
    pub use super::iter::{
        AdaptorMethods as _, CopiedMethods as _, IntoIterMethods as _, IteratorMethods as _,
        RangeInclusiveMethods as _, RangeMethods as _,
    };
    pub use super::option::{
        BoolMethods as _, OptionMethods as _, OptionRefMethods as _, ResultMethods as _,
    };
    pub use super::slice::{ArrayMethods as _, SliceMethods as _};
    pub use super::traits::{CloneMethod as _, DefaultMethod as _, FromMethod as _, IntoMethod};
    pub use crate::describe::twin::{HasBuiltInAssign as _, HasIndexMut as _, HasNeither as _};
    pub use crate::lang::{Float as _, Int as _};
}

/// An enum's discriminant, for derived orderings.
#[device(mirror)]
#[intrinsic(Intrinsic::Discriminant)]
pub fn discriminant<T>(value: &T) -> i64 {}

/// Calls a macro with the tuples whose std traits work on the device.
macro_rules! for_tuples {
    ($implement:ident) => {
        $implement! {
            ()
            (A 0)
            (A 0, B 1)
            (A 0, B 1, C 2)
            (A 0, B 1, C 2, D 3)
            (A 0, B 1, C 2, D 3, E 4)
            (A 0, B 1, C 2, D 3, E 4, F 5)
        }
    };
}

use for_tuples;
