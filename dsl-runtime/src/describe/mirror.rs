//! std's traits cannot take a twin method, so their device side lives in [`Mirror`].

use super::{Callee, Intrinsic};
use crate::ir::Op;

/// The device side of `impl Trait<Arg> for Self`, where `Trait` is one of the markers in this module.
/// The macro implements it for a `#[device]` impl or derive, and adds it beside every bound on such a trait.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no device implementation of this operator or std trait",
    note = "put `#[device]` on the `impl`, or on the type above its `#[derive]`"
)]
pub trait Mirror<Trait, Arg: ?Sized = Self> {
    fn callee() -> Callee;
}

/// A scalar or a reference to one: an operand of the built-in operators.
pub trait Primitive {}

pub trait Arithmetic {
    const INTRINSIC: Intrinsic;
}

#[diagnostic::do_not_recommend]
impl<Trait: Arithmetic, L: Primitive, R: Primitive> Mirror<Trait, R> for L {
    fn callee() -> Callee {
        Callee::intrinsic(Trait::INTRINSIC)
    }
}

macro_rules! markers {
    ($($name:ident $(= $kind:ident($op:ident))?),*) => {$(
        pub struct $name;
        $(impl Arithmetic for $name {
            const INTRINSIC: Intrinsic = Intrinsic::$kind(Op::$op);
        })?
    )*};
}

markers! {
    Neg = Operator(Neg), Not = Operator(Not),
    Add = Operator(Add), AddAssign = AssignOperator(Add),
    Sub = Operator(Sub), SubAssign = AssignOperator(Sub),
    Mul = Operator(Mul), MulAssign = AssignOperator(Mul),
    Div = Operator(Div), DivAssign = AssignOperator(Div),
    Rem = Operator(Rem), RemAssign = AssignOperator(Rem),
    BitAnd = Operator(And), BitAndAssign = AssignOperator(And),
    BitOr = Operator(Or), BitOrAssign = AssignOperator(Or),
    BitXor = Operator(Xor), BitXorAssign = AssignOperator(Xor),
    Shl = Operator(Shl), ShlAssign = AssignOperator(Shl),
    Shr = Operator(Shr), ShrAssign = AssignOperator(Shr),
    PartialEq, PartialOrd, Ord, Clone, Default, From, Index, IndexMut,
    // The first two have an iterator's steps, and the next two a user's methods that those call.
    Iterator, DoubleEndedIterator, Next, NextBack, IntoIterator, Sum, Product
}
