//! The typed intermediate form that lowering produces, and that the printer and the simulator consume.
//!
//! Its rules:
//! - A kernel is one function of scalars: calls are inlined, and aggregates are split into their fields.
//! - Every statement reads `args` and writes `results`. Operands are constants or variables, never nested.
//! - Control flow is structured: `Break` leaves an enclosing `Block` or `Loop`.
//! - Nothing is implicit: bounds checks, divisor checks and shift masks are statements of their own.
//! - An offset into a memory counts values of the type that is loaded or stored.
//! - `usize` and `isize` do not occur: lowering has chosen their width.
//!
//! The optimiser works on the *single-assignment* form, which has more rules. [`verify`] checks them.
//! - One statement defines each variable, for the rest of the body that holds that statement.
//! - Paths join only at the end of a `Block`. Its results are the arguments of the `Break` that was taken, and its
//!   body has no other way to end.
//! - A `Loop`'s results are defined inside it: they start as its arguments, and the `Continue` that ends its body gives
//!   their next values. Only a `Break` to a block around it leaves it.

mod effect;
mod identity;
mod interval;
mod message;
mod op;
mod premises;
mod scalar;
mod shadow;
mod text;
mod verify;

pub(crate) use effect::Effect;
pub use effect::PtxEffects;
pub(crate) use identity::fold;
pub(crate) use interval::{Interval, has_range};
pub(crate) use message::{Check, CheckKind, FAULT_WORDS, Report};
pub use message::{Message, Shown};
pub use op::{Math, Op};
pub(crate) use op::{cast, cast_step, evaluate};
pub(crate) use premises::{Premises, Step, StepId};
pub(crate) use scalar::Constant;
pub use scalar::ScalarType;
pub(crate) use verify::verify;

use crate::error::Location;
use smallvec::SmallVec;
use std::sync::atomic::Ordering;

/// Threads in a warp.
pub const WARP_SIZE: usize = 32;

/// The widest load and store.
pub(crate) const VECTOR_BYTES: usize = 16;

/// What a kernel is compiled for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Target {
    #[default]
    Simulator,
    /// With the architecture, as in 90 for sm_90.
    Cuda(u32),
}

impl Target {
    /// What the CUDA C is shown for where there is no GPU.
    pub const SHOWN: Self = Self::Cuda(90);
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Kernel {
    pub name: &'static str,
    pub target: Target,
    pub params: Vec<Param>,
    pub vars: Vec<Var>,
    pub memories: Vec<Memory>,
    pub checks: Vec<Check>,
    pub prints: Vec<Report>,
    pub body: Vec<Stmt>,
    /// It may run only where these hold.
    pub premises: Premises,
    /// No label in the body has a higher number.
    pub last_label: usize,
    pub block: [u32; 3],
    pub min_blocks: Option<u32>,
    pub floats: FloatMode,
}

/// How far a kernel's float arithmetic may depart from Rust's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FloatMode {
    #[default]
    Exact,
    /// A product and a sum may be rounded once, together.
    Fused,
    /// NVRTC's `--use_fast_math`.
    Fast,
}

/// A parameter, and the index of its value among those that a launch binds.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Param {
    Scalar(VarId, usize),
    Buffer(MemoryId, usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct VarId(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct MemoryId(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Label(pub usize);

#[derive(Clone, Debug)]
pub(crate) struct Var {
    pub ty: ScalarType,
    pub name: Option<String>,
    pub role: Role,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// Assigned by one statement. The printer may fold it into its only use.
    Temporary,
    /// Assigned by one statement, and bound by the user's `let`.
    Named,
    Mutable,
    /// Mutable, and live from one pass of a loop to the next although it is first assigned inside.
    Carried,
    /// Never assigned, as the payload of an absent variant. Any value may stand for it.
    Undefined,
}

#[derive(Clone, Debug)]
pub(crate) struct Memory {
    pub name: String,
    pub space: Space,
    /// The type that the memory is declared with. Fields of other types are reached through casts.
    pub ty: ScalarType,
    /// The size of the smallest scalar in it.
    pub grain: usize,
    /// What a buffer among the arguments holds.
    pub elements: Option<Elements>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Elements {
    /// The parameter that counts them.
    pub len: VarId,
    pub bytes: usize,
    /// What the address of each is a multiple of, up to [`VECTOR_BYTES`].
    pub align: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Space {
    Global {
        writable: bool,
    },
    /// `offset` is in bytes from the start of the block's shared memory. The launch-sized part has no
    /// size, and comes last.
    Shared {
        offset: usize,
        bytes: Option<usize>,
        align: usize,
    },
    Local {
        len: usize,
        /// Whether it may be copied before it is written, as the payload of an absent variant is.
        /// That is undefined in C++, and the assembler has given wrong values for it.
        starts_zeroed: bool,
    },
    Table(Vec<u128>),
}

impl Memory {
    /// A shared array has no name until a `let` binds it.
    pub fn display_name(&self) -> &str {
        if self.name.is_empty() { "shared" } else { &self.name }
    }
}

impl Space {
    pub fn is_writable(&self) -> bool {
        !matches!(self, Space::Global { writable: false } | Space::Table(_))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Operand {
    Const(Constant),
    Var(VarId),
}

impl Operand {
    pub fn new(ty: ScalarType, bits: u128) -> Self {
        Self::Const(Constant::new(ty, bits))
    }

    pub fn bool(value: bool) -> Self {
        Self::new(ScalarType::Bool, value.into())
    }

    pub fn bits(self) -> Option<u128> {
        match self {
            Self::Const(constant) => Some(constant.bits),
            Self::Var(_) => None,
        }
    }

    pub fn var(self) -> Option<VarId> {
        match self {
            Self::Const(_) => None,
            Self::Var(var) => Some(var),
        }
    }
}

pub(crate) type Operands = SmallVec<[Operand; 3]>;

#[derive(Clone, Debug)]
pub(crate) struct Stmt {
    pub at: Location,
    pub action: Action,
    pub args: Operands,
    pub results: SmallVec<[VarId; 2]>,
}

#[derive(Clone, Debug)]
pub(crate) enum Action {
    Compute(Op),
    Read(Register),
    /// A memory's address: as `u64` the generic one, and as `u32` the one within shared memory.
    Address(MemoryId),
    /// Takes an offset. Several results make one vector access.
    Load(MemoryId, Alignment),
    /// Takes an offset into a read-only buffer, and a condition. If that is false, it reads nothing and gives any values.
    LoadIf(MemoryId),
    /// Takes an offset and the values.
    Store(MemoryId, Alignment),
    /// Takes an address in global memory.
    Prefetch,
    /// Takes an offset and the operation's operands.
    Atomic(MemoryId, AtomicOp, Ordering, Scope),
    Fence(Ordering, Scope),
    Barrier,
    Warp(WarpOp),
    /// Takes a condition and what the fault reports. If it is false, the thread records the fault and exits.
    Check(usize),
    /// Takes a condition that the launch or lowering guarantees, for the optimiser to build on.
    Assume,
    /// Gives its argument, in a way that NVRTC cannot see through.
    Opaque,
    /// Looks whether the launch has faulted or has spoiled inputs, and exits if the thread has seen that for long.
    WatchFaults,
    /// Ends each pass of a `while` or a `loop`, which need not ever end. C++ would assume that it does.
    OpenEnded,
    Ptx(&'static Ptx),
    If(Vec<Stmt>, Vec<Stmt>),
    Block(Label, Vec<Stmt>),
    Loop(Label, Passes, Vec<Stmt>),
    Break(Label),
    Continue(Label),
    Exit,
}

/// What the address of a vector access is a multiple of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Alignment {
    /// The size of the whole access.
    Whole,
    /// The size of one scalar.
    Scalar,
}

/// A special register, read as `u32`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Register {
    Thread(usize),
    Block(usize),
    GridDim(usize),
    /// The launch-sized part of shared memory, in bytes.
    SharedBytes,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AtomicOp {
    Load,
    Store,
    Swap,
    /// Takes the expected and the new value, and compares bits.
    CompareSwap,
    Fetch(Op),
}

/// The threads for which an atomic operation or a fence holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    Block,
    Device,
    System,
}

/// An operation of all lanes of a warp. Shuffles take a `u32` and a lane or distance.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WarpOp {
    Sync,
    Shuffle,
    ShuffleUp,
    ShuffleDown,
    ShuffleXor,
    Ballot,
    MatchAny,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unroll {
    Auto,
    Fully,
    By(u32),
}

/// What is wished and known about the passes of a loop.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Passes {
    pub unroll: Unroll,
    /// There are no more, whatever the data. If the loop has a counter, that rises and does not wrap.
    pub most: Option<u64>,
}

/// Inline PTX in the syntax of CUDA's `asm`: results are numbered first, then arguments.
#[derive(Debug)]
pub struct Ptx {
    pub code: &'static str,
    /// The references that it takes as 32-bit addresses in shared memory.
    pub shared_params: &'static [usize],
    pub min_sm: u32,
    pub effects: PtxEffects,
}

impl Action {
    pub fn bodies(&self) -> impl Iterator<Item = &Vec<Stmt>> {
        let bodies = match self {
            Self::If(then, otherwise) => [Some(then), Some(otherwise)],
            Self::Block(_, body) | Self::Loop(_, _, body) => [Some(body), None],
            _ => [None, None],
        };
        bodies.into_iter().flatten()
    }

    pub fn bodies_mut(&mut self) -> impl Iterator<Item = &mut Vec<Stmt>> {
        let bodies = match self {
            Self::If(then, otherwise) => [Some(then), Some(otherwise)],
            Self::Block(_, body) | Self::Loop(_, _, body) => [Some(body), None],
            _ => [None, None],
        };
        bodies.into_iter().flatten()
    }
}

impl Stmt {
    pub fn new(at: Location, action: Action, args: &[Operand], results: &[VarId]) -> Self {
        Self { at, action, args: args.into(), results: results.into() }
    }

    /// Whether `test` holds for this statement or one nested in it.
    pub fn any(&self, test: &mut impl FnMut(&Stmt) -> bool) -> bool {
        test(self) || self.action.bodies().flatten().any(|inner| inner.any(test))
    }

    pub fn breaks_to(&self, label: Label) -> bool {
        self.any(&mut |inner| matches!(inner.action, Action::Break(to) if to == label))
    }

    pub fn vars_read(&self) -> impl Iterator<Item = VarId> {
        self.args.iter().filter_map(|arg| arg.var())
    }
}

/// Visits every statement, outer ones first.
pub(crate) fn walk<'a>(body: &'a [Stmt], visit: &mut impl FnMut(&'a Stmt)) {
    for stmt in body {
        visit(stmt);
        stmt.action.bodies().for_each(|inner| walk(inner, visit));
    }
}

/// As [`walk`], for changes that leave the nesting as it is.
pub(crate) fn walk_mut(body: &mut [Stmt], visit: &mut impl FnMut(&mut Stmt)) {
    for stmt in body {
        visit(stmt);
        stmt.action.bodies_mut().for_each(|inner| walk_mut(inner, visit));
    }
}

/// Lets `visit` rewrite every body, inner ones first.
pub(crate) fn rewrite_bodies(body: &mut Vec<Stmt>, visit: &mut impl FnMut(&mut Vec<Stmt>)) {
    for stmt in body.iter_mut() {
        stmt.action.bodies_mut().for_each(|inner| rewrite_bodies(inner, visit));
    }
    visit(body);
}

/// Whether the form of its last statement shows that control does not run past it.
pub(crate) fn diverges(body: &[Stmt]) -> bool {
    body.last().is_some_and(|last| match &last.action {
        Action::Break(_) | Action::Continue(_) | Action::Exit => true,
        Action::Loop(_, _, pass) => matches!(pass.last(), Some(Stmt { action: Action::Continue(_), .. })),
        Action::If(then, otherwise) => diverges(then) && diverges(otherwise),
        _ => false,
    })
}

impl Kernel {
    pub fn new_var(&mut self, ty: ScalarType, name: Option<String>, role: Role) -> VarId {
        self.vars.push(Var { ty, name, role });
        VarId(self.vars.len() - 1)
    }

    pub fn temporary(&mut self, ty: ScalarType) -> VarId {
        self.new_var(ty, None, Role::Temporary)
    }

    /// Another variable with the type, name and role of `var`.
    pub fn var_like(&mut self, var: VarId) -> VarId {
        let Var { ty, name, role } = self.vars[var.0].clone();
        self.new_var(ty, name, role)
    }

    /// Takes the user's name from `var`.
    pub fn make_temporary(&mut self, var: VarId) {
        self.vars[var.0].name = None;
        self.vars[var.0].role = Role::Temporary;
    }

    pub fn new_label(&mut self) -> Label {
        self.last_label += 1;
        Label(self.last_label)
    }

    pub fn is_undefined(&self, operand: Operand) -> bool {
        operand.var().is_some_and(|var| self.vars[var.0].role == Role::Undefined)
    }

    pub fn type_of(&self, operand: Operand) -> ScalarType {
        match operand {
            Operand::Const(constant) => constant.ty,
            Operand::Var(var) => self.vars[var.0].ty,
        }
    }

    pub fn any(&self, mut test: impl FnMut(&Stmt) -> bool) -> bool {
        self.body.iter().any(|stmt| stmt.any(&mut test))
    }

    pub fn watches_faults(&self) -> bool {
        self.any(|stmt| matches!(stmt.action, Action::WatchFaults))
    }

    pub fn uses_fault_slot(&self) -> bool {
        self.any(|stmt| matches!(stmt.action, Action::Check(_) | Action::WatchFaults))
    }

    /// How often each variable is read.
    pub fn use_counts(&self) -> Vec<usize> {
        let mut counts = vec![0; self.vars.len()];
        walk(&self.body, &mut |stmt| stmt.vars_read().for_each(|var| counts[var.0] += 1));
        counts
    }

    /// Which memories some statement mentions.
    pub fn memories_in_use(&self) -> Vec<bool> {
        let mut used = vec![false; self.memories.len()];
        walk(&self.body, &mut |stmt| {
            stmt.action.effect().memory().into_iter().for_each(|id| used[id.0] = true)
        });
        used
    }

    /// Bytes of shared memory before the launch-sized part.
    pub fn fixed_shared_bytes(&self) -> usize {
        let end = |memory: &Memory| match memory.space {
            Space::Shared { offset, bytes, .. } => offset + bytes.unwrap_or(0),
            _ => 0,
        };
        self.memories.iter().map(end).max().unwrap_or(0)
    }
}
