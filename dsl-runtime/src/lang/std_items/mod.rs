//! The device side of the parts of std that kernels may use.
//!
//! `#[device(mirror)]` emits only twins: the item itself is std's. So the bodies here are type-checked but
//! never run on the host, and are not borrow-checked.

pub(super) mod compare;
mod conversions;
pub mod functions;
mod iter;
mod option;
mod result;
mod searching;
mod slice;
mod traits;

use crate::describe::Intrinsic;
use crate::device;
use crate::lang::Scalar;

pub use compare::OrdMethods;
pub use iter::{Folds, Iterable, iterable, step_by_method};
pub use result::unwrap_or_return;
pub use traits::{binary_operator, unary_operator};

/// Every twin imports these, so that `x.len()` finds `x.len_on_device()`.
pub mod methods {
    pub use super::compare::{
        OrdMethods as _, OrderingMethods as _, PartialEqMethods as _, PartialOrdMethods as _,
    };
    pub use super::conversions::{
        AsciiMethods as _, ByteMethods as _, TryFromMethod as _, TryIntoMethod as _,
    };
    pub use super::iter::{
        AdaptorMethods as _, DoubleEndedMethods as _, FlatteningMethods as _, IntoIterMethods as _,
        IteratorMethods as _, PeekableMethods as _, RangeInclusiveMethods as _, RangeMethods as _,
        ReferenceMethods as _, SumMethods as _,
    };
    pub use super::option::{
        BoolMethods as _, NestedOptionMethods as _, OptionMethods as _, OptionRefMethods as _,
    };
    pub use super::result::{
        HasNoError as _, HasOtherError as _, HasSameError as _, ResultMethods as _, Try as _,
    };
    pub use super::searching::SearchMethods as _;
    pub use super::slice::{ArrayMethods as _, SliceMethods as _};
    pub use super::traits::{CloneMethod as _, DefaultMethod as _, FromMethod as _, IntoMethod};
    pub use crate::describe::choice::{HasEarlierSteps as _, HasUnknownSteps as _};
    pub use crate::describe::twin::{
        HasBuiltInAssign as _, HasConcreteReceiver as _, HasCopy as _, HasIndexMut as _, HasNeither as _,
    };
    pub use crate::lang::{Float as _, Int as _};
}

/// The macros that device code may call. rustc compares what their names mean to the user with these.
pub mod known_macros {
    pub use crate::terminate;
    pub use std::{
        assert, assert_eq, assert_ne, debug_assert, debug_assert_eq, debug_assert_ne, matches, panic, print,
        println, todo, unimplemented, unreachable,
    };
}

/// The same for the traits, and the derives, that have a `Mirror`.
pub mod known_traits {
    pub use std::clone::Clone;
    pub use std::cmp::{Ord, PartialEq, PartialOrd};
    pub use std::convert::From;
    pub use std::default::Default;
    pub use std::iter::{DoubleEndedIterator, IntoIterator, Iterator, Product, Sum};
    pub use std::ops::*;
}

/// An enum's discriminant, for derived orderings.
#[device(mirror)]
#[intrinsic(Intrinsic::Discriminant(Repr::TYPE))]
pub fn discriminant<Repr: Scalar, T>(value: &T) -> Repr {}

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
