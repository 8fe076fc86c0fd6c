//! One instance of a function, with its generics filled in.

use super::choice::{Chosen, Origin};
use super::{Binder, Layout, Variant, tree::Function};
use crate::ir::{Alignment, AtomicOp, Op, ScalarType, Scope, WarpOp};
use smallvec::SmallVec;

pub struct Callee {
    pub(crate) body: Body,
    /// Empty for a built-in operator, which looks through any references.
    pub(crate) params: SmallVec<[Indirection; 4]>,
    pub(crate) origin: Origin,
}

pub(crate) enum Body {
    Tree(&'static Function, Vec<Resolved>),
    Intrinsic(Intrinsic),
}

/// The references that a type starts with: all that lowering needs of it to borrow, dereference and coerce.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Indirection {
    pub(crate) references: usize,
    /// Whether the outermost is `&mut`.
    pub(crate) mutable: bool,
}

/// What rustc inferred for a slot.
#[derive(Clone, Copy)]
pub enum Resolved {
    Type(ScalarType),
    /// The impl of an operator.
    Callee(fn() -> Callee),
    /// The twin that a name led to, and what is known of the function that rustc chose for that name.
    Call(fn() -> Callee, Chosen),
    /// The `into_iter` of what a `for` loop takes, and the step of its result.
    Iterable {
        start: fn() -> Callee,
        step: fn() -> Callee,
    },
    Indirection(Indirection),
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
    /// Gives an enum's discriminant as this type, which is that of its `repr`.
    Discriminant(ScalarType),
    Len,
    Index,
    /// As `Index`, where Rust finds the array only after it has evaluated the position.
    IndexArray,
    IndexUnchecked,
    CheckIndex,
    /// Whether a slice has a position or a range of them.
    IsWithin,
    /// Takes a closure, after the length unless that is given here.
    FromFn(Option<usize>),
    Iter(IterKind),
    /// Whether an iterator is indexed, other than a bare range. The next works on such a one.
    HasPositions,
    TakeItem(End),
    /// Whether an iterator is indexed, or a `map` of one. The next works on such a one.
    IsCountable,
    HasItems,
    ItemsLeft,
    PassOver,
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
    /// `into_iter` of an array, a slice or a `Sequence`.
    Items,
    Elements,
    Chunks,
    /// The last chunk may be shorter.
    RaggedChunks,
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

#[derive(Clone, Copy, PartialEq)]
pub enum End {
    Front,
    Back,
}

impl Callee {
    pub fn function(tree: &'static Function, slots: &[Resolved]) -> Self {
        Self::of(Body::Tree(tree, slots.to_vec()))
    }

    pub fn intrinsic(intrinsic: Intrinsic) -> Self {
        Self::of(Body::Intrinsic(intrinsic))
    }

    fn of(body: Body) -> Self {
        Self { body, params: SmallVec::new(), origin: Origin::STD }
    }

    pub fn with_params(self, params: &[Indirection]) -> Self {
        Self { params: params.into(), ..self }
    }

    pub fn with_origin(self, origin: Origin) -> Self {
        Self { origin, ..self }
    }
}

impl From<Intrinsic> for Callee {
    fn from(intrinsic: Intrinsic) -> Self {
        Self::intrinsic(intrinsic)
    }
}

impl Indirection {
    /// No trait can tell a reference from another type without specialisation, so this reads the type's name.
    pub fn of<T: ?Sized>(_: super::twin::Slot<T>) -> Self {
        Self::of_name(std::any::type_name::<T>())
    }

    fn of_name(mut name: &str) -> Self {
        let mutable = name.starts_with("&mut ");
        let mut references = 0;
        while let Some(rest) = name.strip_prefix('&') {
            name = rest.strip_prefix("mut ").unwrap_or(rest);
            references += 1;
        }
        Self { references, mutable }
    }
}

#[test]
fn type_names_show_their_references() {
    use super::twin::slot;
    assert_eq!(Indirection::of(slot::<Option<&u8>>()), Indirection { references: 0, mutable: false });
    assert_eq!(Indirection::of(slot::<&mut &[&u8]>()), Indirection { references: 2, mutable: true });
}
