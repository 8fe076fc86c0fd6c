//! One instance of a function, with its generics filled in.

use super::{Binder, Layout, Variant, tree::Function};
use crate::ir::{Alignment, AtomicOp, Op, ScalarType, Scope, WarpOp};

pub struct Callee {
    pub(crate) body: Body,
    pub(crate) receiver: Receiver,
}

pub(crate) enum Body {
    Tree(&'static Function, Vec<Resolved>),
    Intrinsic(Intrinsic),
}

/// The type of the first parameter, as far as a method call needs it to borrow or dereference.
#[derive(Clone, Copy, Default)]
pub(crate) struct Receiver {
    pub references: usize,
    pub mutable: bool,
}

/// What rustc inferred for a slot.
#[derive(Clone, Copy)]
pub enum Resolved {
    Type(ScalarType),
    Callee(fn() -> Callee),
    Constant(fn(&mut Binder)),
    Variants(&'static [Variant]),
    Count(usize),
    Flag(bool),
}

/// A function that lowering knows by itself. Each is declared, with its Rust signature, in `lang`.
#[derive(Clone, Copy)]
pub enum Intrinsic {
    Identity,
    /// An operator on scalars, with the checks and masks that Rust gives it.
    Operator(Op),
    AssignOperator(Op),
    Compute(Op),
    Cast(ScalarType),
    Bitcast(ScalarType),
    BitWidth(ScalarType),
    Discriminant,
    Len,
    Index,
    IndexUnchecked,
    CheckIndex,
    /// Takes a closure, after the length unless that is given here.
    FromFn(Option<usize>),
    Iter(IterKind),
    Consume,
    /// Takes a slice and an index, then the length unless that is given here.
    LoadVector(Option<usize>, Alignment),
    StoreVector(Alignment),
    Prefetch,
    /// Calls its argument as an unchecked launch would.
    Unchecked,
    ToWords(&'static Layout),
    FromWords(&'static Layout),
    Shared(&'static Layout),
    SharedSlice(&'static Layout),
    DynamicShared(&'static Layout),
    Barrier,
    Warp(WarpOp),
    Atomic(AtomicOp, Scope),
    Fence(Scope),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IterKind {
    /// `into_iter` of anything that a `for` loop takes.
    Items,
    Elements,
    Chunks,
    Windows,
    Rev,
    StepBy,
    Skip,
    Take,
    Enumerate,
    Zip,
    Copied,
    Map,
}

impl Callee {
    pub fn function(tree: &'static Function, slots: &[Resolved]) -> Self {
        Self { body: Body::Tree(tree, slots.to_vec()), receiver: Receiver::default() }
    }

    pub fn intrinsic(intrinsic: Intrinsic) -> Self {
        Self { body: Body::Intrinsic(intrinsic), receiver: Receiver::default() }
    }

    pub fn with_receiver<T>(self, _: super::twin::Slot<T>) -> Self {
        self.with_receiver_named(std::any::type_name::<T>())
    }

    fn with_receiver_named(mut self, name: &str) -> Self {
        self.receiver = Receiver { references: leading_references(name), mutable: name.starts_with("&mut ") };
        self
    }
}

impl From<Intrinsic> for Callee {
    fn from(intrinsic: Intrinsic) -> Self {
        Self::intrinsic(intrinsic)
    }
}

/// No trait can tell a reference from another type without specialisation, so this reads the type's name.
pub(super) fn leading_references(mut name: &str) -> usize {
    let mut count = 0;
    while let Some(rest) = name.strip_prefix('&') {
        name = rest.strip_prefix("mut ").unwrap_or(rest);
        count += 1;
    }
    count
}

#[test]
fn type_names_show_their_references() {
    use std::any::type_name;
    assert_eq!(leading_references(type_name::<Option<&u8>>()), 0);
    assert_eq!(leading_references(type_name::<&'static mut &'static [&'static u8]>()), 2);
}
