//! The typed intermediate form that lowering produces, and that the printer and the simulator consume.
//!
//! Its rules:
//! - A kernel is one function of scalars: calls are inlined, and aggregates are split into their fields.
//! - Every statement reads `args` and writes `results`. Operands are constants or variables, never nested.
//! - Control flow is structured: `Break` leaves an enclosing `Block` or `Loop`.
//! - Nothing is implicit: bounds checks, divisor checks and shift masks are statements of their own.
//! - An offset into a memory counts values of the type that is loaded or stored.
//! - `usize` and `isize` do not occur: lowering has chosen their width.

mod influence;
mod loops;
mod message;
mod op;
mod prune;
mod scalar;
mod shadow;
mod tidy;
mod watch;

pub(crate) use message::{Check, CheckKind, FAULT_WORDS, Report};
pub use message::{Message, Shown};
pub use op::{Math, Op};
pub(crate) use op::{cast, cast_step, evaluate};
pub(crate) use scalar::Constant;
pub use scalar::ScalarType;

use crate::error::Location;
use smallvec::SmallVec;
use std::sync::atomic::Ordering;

/// Threads in a warp.
pub const WARP_SIZE: usize = 32;

/// The oldest architecture that kernels run on.
pub(crate) const OLDEST_SM: u32 = 75;

#[derive(Clone, Debug, Default)]
pub(crate) struct Kernel {
    pub name: &'static str,
    pub params: Vec<Param>,
    pub vars: Vec<Var>,
    pub memories: Vec<Memory>,
    pub checks: Vec<Check>,
    pub prints: Vec<Report>,
    pub body: Vec<Stmt>,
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
}

#[derive(Clone, Debug)]
pub(crate) struct Memory {
    pub name: String,
    pub space: Space,
    /// The type that the memory is declared with. Fields of other types are reached through casts.
    pub ty: ScalarType,
    /// The size of the smallest scalar in it.
    pub grain: usize,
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
    /// A memory's address, as `u64`.
    Address(MemoryId),
    /// Takes an offset. Several results make one vector access.
    Load(MemoryId, Alignment),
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
    /// Looks whether the launch has faulted or has spoiled inputs, and exits if the thread has seen that for long.
    WatchFaults,
    /// Ends each pass of a `while` or a `loop`, which need not ever end. C++ would assume that it does.
    OpenEnded,
    /// The Rust body stands in on the simulator and on older cards, and assigns the same results.
    Ptx(&'static Ptx, Vec<Stmt>),
    If(Vec<Stmt>, Vec<Stmt>),
    Block(Label, Vec<Stmt>),
    Loop(Label, Unroll, Vec<Stmt>),
    Break(Label),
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

/// Inline PTX in the syntax of CUDA's `asm`: results are numbered first, then arguments.
#[derive(Debug)]
pub struct Ptx {
    pub code: &'static str,
    pub min_sm: u32,
}

impl Action {
    pub fn bodies(&self) -> impl Iterator<Item = &Vec<Stmt>> {
        let bodies = match self {
            Self::If(then, otherwise) => [Some(then), Some(otherwise)],
            Self::Block(_, body) | Self::Loop(_, _, body) | Self::Ptx(_, body) => [Some(body), None],
            _ => [None, None],
        };
        bodies.into_iter().flatten()
    }

    pub fn bodies_mut(&mut self) -> impl Iterator<Item = &mut Vec<Stmt>> {
        let bodies = match self {
            Self::If(then, otherwise) => [Some(then), Some(otherwise)],
            Self::Block(_, body) | Self::Loop(_, _, body) | Self::Ptx(_, body) => [Some(body), None],
            _ => [None, None],
        };
        bodies.into_iter().flatten()
    }

    pub fn memory(&self) -> Option<MemoryId> {
        match *self {
            Self::Address(memory)
            | Self::Load(memory, _)
            | Self::Store(memory, _)
            | Self::Atomic(memory, ..) => Some(memory),
            _ => None,
        }
    }

    /// Whether the statement does nothing but give its results.
    pub fn is_pure(&self) -> bool {
        matches!(self, Self::Compute(_) | Self::Read(_) | Self::Address(_) | Self::Load(_, _))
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

impl Kernel {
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
        walk(&self.body, &mut |stmt| stmt.action.memory().into_iter().for_each(|id| used[id.0] = true));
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

    /// Removes what lowering left unused, lays out shared memory, and adds the watches for faults.
    pub fn finish(&mut self) {
        prune::remove_dead_code(self);
        tidy::restructure(&mut self.body);
        tidy::forward_copies(self);
        prune::remove_dead_code(self);
        prune::remove_unused_declarations(self);
        watch::watch_loops(self);
    }
}
