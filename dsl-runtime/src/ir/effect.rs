//! What each action does beside giving its results. Whatever moves, merges or removes statements asks here.

use super::{Action, MemoryId, Op, Stmt};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Effect {
    /// Its results depend on its arguments and the thread's position alone.
    None,
    /// As `None`, but inline PTX may reach the memory through the result.
    Exposes(MemoryId),
    Reads(MemoryId),
    Writes(MemoryId),
    /// An atomic operation. It also orders other accesses.
    Updates(MemoryId),
    /// It may reach any exposed memory, or order this thread's accesses with those of others.
    Orders,
    /// It needs the other lanes of the warp, and leaves memory alone.
    Exchanges,
    /// It may read any exposed memory, and writes only to shared memory.
    FillsShared,
    /// It changes no value, but has to stay.
    Hints,
    MayExit,
    Jumps,
    /// It does what its bodies do.
    Nests,
}

/// What the author of inline PTX says that it does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PtxEffects {
    None,
    Warp,
    Any,
    Shared,
}

impl Action {
    pub fn effect(&self) -> Effect {
        match *self {
            Self::Compute(_) | Self::Read(_) | Self::Opaque => Effect::None,
            Self::Address(memory) => Effect::Exposes(memory),
            Self::Load(memory, _) | Self::LoadIf(memory) => Effect::Reads(memory),
            Self::Store(memory, _) => Effect::Writes(memory),
            Self::Atomic(memory, ..) => Effect::Updates(memory),
            Self::Fence(..) | Self::Barrier | Self::Warp(super::WarpOp::Sync) => Effect::Orders,
            Self::Warp(_) => Effect::Exchanges,
            Self::Ptx(ptx) => match ptx.effects {
                PtxEffects::None => Effect::None,
                PtxEffects::Warp => Effect::Exchanges,
                PtxEffects::Shared => Effect::FillsShared,
                PtxEffects::Any => Effect::Orders,
            },
            Self::Prefetch | Self::Assume | Self::OpenEnded => Effect::Hints,
            Self::Check(_) | Self::WatchFaults => Effect::MayExit,
            Self::Break(_) | Self::Continue(_) | Self::Exit => Effect::Jumps,
            Self::If(..) | Self::Block(..) | Self::Loop(..) => Effect::Nests,
        }
    }
}

impl Effect {
    /// The memory that the action names.
    pub fn memory(self) -> Option<MemoryId> {
        match self {
            Self::Exposes(memory) | Self::Reads(memory) | Self::Writes(memory) | Self::Updates(memory) => {
                Some(memory)
            }
            _ => None,
        }
    }

    /// Whether the action does nothing but give its results.
    pub fn is_pure(self) -> bool {
        matches!(self, Self::None | Self::Exposes(_) | Self::Reads(_))
    }

    /// Whether a load from writable memory may give something else afterwards.
    pub fn changes_memory(self) -> bool {
        matches!(self, Self::Writes(_) | Self::Updates(_) | Self::Orders | Self::FillsShared)
    }
}

impl Stmt {
    /// Whether it may run where the program would not have run it, on any arguments.
    pub fn is_harmless(&self) -> bool {
        match self.action {
            Action::Compute(Op::Div | Op::Rem) => {
                matches!(self.args[1], super::Operand::Const(divisor) if divisor.ty.is_float() || divisor.signed() > 0)
            }
            _ => matches!(self.action.effect(), Effect::None | Effect::Exposes(_)),
        }
    }
}
