//! A function's body as static data. The macro has resolved locals and labels to numbers, and nothing else.

use crate::ir::{Message, Op, Ptx, ScalarType, Unroll};

/// An index into the function's `Resolved` list.
pub type SlotId = usize;
pub type LocalId = usize;
/// A block, loop, function or closure that can be left. `return` is a `Break`.
pub type LabelId = usize;

type Child = &'static Expr;

pub struct Function {
    pub name: &'static str,
    pub file: &'static str,
    pub line: u32,
    pub locals: &'static [&'static str],
    pub code: Code,
    /// Whether faults inside are reported at the call.
    pub tracks_caller: bool,
    pub ptx: Option<Ptx>,
}

/// What functions and closures share.
pub struct Code {
    pub label: LabelId,
    pub params: &'static [Pat],
    pub body: Expr,
}

pub struct Closure {
    pub code: Code,
    pub captures: &'static [Capture],
    pub moves: bool,
}

/// A variable that a closure names.
pub struct Capture {
    pub local: LocalId,
    /// What the closure does with it. A `move` closure lists none.
    pub uses: &'static [Use],
}

/// One mention of a captured variable, or of a field within it.
#[derive(Clone, Copy)]
pub struct Use {
    /// Each field lies behind any references.
    pub path: &'static [Member],
    pub access: Access,
    /// Says whether a use by value moves the place. Only a variable that can change needs it.
    pub moves: Option<SlotId>,
}

#[derive(Clone, Copy)]
pub enum Access {
    /// It is borrowed, compared or assigned to, after so many `*`.
    Borrow(usize),
    /// It is indexed or called.
    Follow,
    /// It is matched against a pattern that looks inside it.
    Inspect,
    /// It is used as a value of the type in the slot.
    Take(SlotId),
    /// It is the receiver of the method in the slot.
    Receiver(SlotId),
    /// It is the `..base` of a struct.
    Base,
    /// A `move` closure inside takes it, or the first reference on the way to it.
    MoveInward,
}

/// A field of a tuple, struct or variant.
#[derive(Clone, Copy)]
pub enum Member {
    Named(&'static str),
    At(usize),
    FromEnd(usize),
}

/// The last segment of the path of a struct or variant.
#[derive(Clone, Copy)]
pub struct Constructor {
    pub name: &'static str,
    /// Whether some `use ... as` gives this name, so that it may not be the variant's own.
    pub may_be_alias: bool,
}

pub struct Indexing {
    pub base: Expr,
    pub index: Expr,
    /// The `Index` impl.
    pub shared: SlotId,
    /// The `IndexMut` impl, if there is one.
    pub exclusive: SlotId,
    /// Whether evaluating the index may change a variable.
    pub has_effects: bool,
}

pub enum Expr {
    /// An expression on another line than its parent.
    At(u32, Child),
    Literal(Literal, Type),
    Local(LocalId),
    Position(Position),
    Constant(SlotId),
    /// An expression where rustc may have coerced a reference. The slot has the type that it was coerced to.
    /// A call's arguments need none, since the callee knows its parameters' types.
    Coerce(Child, SlotId),
    /// A function named as a value.
    Function(&'static str, SlotId),
    Closure(&'static Closure),
    Tuple(&'static [Expr]),
    Array(&'static [Expr]),
    Repeat(Child, SlotId),
    /// A struct or the named variant of an enum, its fields in written order, and the `..base`.
    Construct(SlotId, Constructor, &'static [(&'static str, Expr)], Option<Child>),
    Range {
        start: Option<Child>,
        end: Option<Child>,
        inclusive: bool,
    },
    Field(Child, &'static str),
    Index(&'static Indexing),
    Deref(Child),
    Borrow {
        place: Child,
        mutable: bool,
    },
    Unary(Op, Child, SlotId),
    Binary(Op, Child, Child, SlotId),
    And(Child, Child),
    Or(Child, Child),
    Cast(Child, Type),
    Assign(Child, Child),
    /// `place op= value`. Where the order of the two can matter, the last slot says if the value goes first.
    Compound(Child, Child, SlotId, Option<SlotId>),
    /// `_` on the left of an assignment.
    Ignore,
    Call(&'static str, SlotId, &'static [Expr]),
    /// The receiver is the first argument.
    Method(&'static str, SlotId, &'static [Expr]),
    CallValue(Child, &'static [Expr]),
    /// Statements, and the value.
    Block(&'static [Expr], Option<Child>),
    Labeled(LabelId, Child),
    Let {
        pattern: &'static Pat,
        value: Option<Child>,
        otherwise: Option<Child>,
    },
    /// `let` in a condition.
    Matches(&'static Pat, Child),
    If(Child, Child, Option<Child>),
    Match(Child, &'static [Arm]),
    Loop(&'static Loop),
    Break(LabelId, Option<Child>),
    Continue(LabelId),
    /// `?`. The slot has the conversion of the error, if there is one.
    Try(Child, LabelId, SlotId),
    Panic(&'static Message, &'static [Expr]),
    Print(&'static Message, &'static [Expr]),
    Terminate,
}

#[derive(Clone, Copy)]
pub enum Literal {
    Int(u128),
    /// Parsed at both widths, because narrowing would round twice.
    Float(f32, f64),
}

#[derive(Clone, Copy)]
pub enum Type {
    Written(ScalarType),
    Inferred(SlotId),
}

pub struct Arm {
    pub pattern: Pat,
    pub guard: Option<Expr>,
    pub body: Expr,
}

pub struct Loop {
    pub label: LabelId,
    pub unroll: Unroll,
    pub head: LoopHead,
    pub body: Expr,
}

pub enum LoopHead {
    Forever,
    While(Expr),
    For(Pat, Expr, SlotId),
}

pub enum Pat {
    Wild,
    /// `..` among the elements of a tuple or slice.
    Rest,
    Bind(LocalId, Binding, Option<&'static Pat>),
    Equals(Bound),
    Range {
        start: Option<Bound>,
        end: Option<Bound>,
        inclusive: bool,
    },
    Tuple(&'static [Pat]),
    Slice(&'static [Pat]),
    TupleStruct(Constructor, &'static [Pat]),
    Struct(Constructor, &'static [(&'static str, Pat)]),
    Reference(&'static Pat),
    Or(&'static [Pat]),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Binding {
    Value,
    Mutable,
    Ref,
    RefMut,
}

/// A value in a pattern. A literal takes the type of what it is matched against.
#[derive(Clone, Copy)]
pub enum Bound {
    Literal(Literal),
    Negative(Literal),
    Constant(SlotId),
}

/// A position or size, along one axis or over all three.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Position {
    pub name: &'static str,
    pub of: PositionKind,
    pub axis: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum PositionKind {
    Absolute,
    Thread,
    Block,
    BlockDim,
    GridDim,
    ThreadCount,
    Warp,
    Lane,
}
