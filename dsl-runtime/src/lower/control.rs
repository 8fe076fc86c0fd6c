//! Branches, joins and loops, as IR and as frames that tell storage which updates are certain.

use super::storage::Node;
use super::value::{Place, Value};
use super::{Flow, Lowerer, Stop};
use crate::ir::{Action, Label, Op, Operand, Passes, Role, Stmt, Unroll};

pub(super) struct Frame {
    pub opened: u64,
    pub kind: FrameKind,
}

pub(super) enum FrameKind {
    Branch,
    /// `stale` says that this pass relied on something that it then changed.
    Loop {
        id: LoopId,
        stale: bool,
    },
    /// A block whose end several paths may reach, each with a value.
    Join {
        label: Label,
        edges: usize,
        first: Option<Value>,
        result: Node,
    },
}

/// What stays the same about a loop when the one around it is lowered again: its line, and how many frames are open.
pub(super) type LoopId = (u32, usize);

/// An open `Join` frame.
#[derive(Clone, Copy)]
pub(super) struct Join(usize);

/// Each pass but the last makes some variable less known, so few are needed.
const MOST_PASSES: usize = 200;

/// Far more than NVRTC compiles in reasonable time. It turns runaway unrolling into an error.
const MOST_VALUES: usize = 1_000_000;

/// Branches of up to this many cheap statements become a selection.
const MOST_SPECULATED: usize = 4;

/// Separates an error, which ends lowering, from leaving the block, which does not.
pub(super) fn reached<T>(flow: Flow<T>) -> Flow<Option<T>> {
    match flow {
        Ok(value) => Ok(Some(value)),
        Err(Stop::Diverged) => Ok(None),
        Err(error) => Err(error),
    }
}

impl Lowerer {
    /// Lowers into `block`, under a new frame.
    pub(super) fn nested<T>(
        &mut self,
        kind: FrameKind,
        block: &mut Vec<Stmt>,
        inside: impl FnOnce(&mut Self) -> T,
    ) -> (T, FrameKind) {
        let (opened, mark) = (self.tick(), self.knowledge.mark());
        self.frames.push(Frame { opened, kind });
        std::mem::swap(&mut self.block, block);
        let result = inside(self);
        std::mem::swap(&mut self.block, block);
        let Frame { kind, .. } = self.frames.pop().expect("pushed above");
        if !matches!(kind, FrameKind::Join { edges: 0, .. }) {
            self.knowledge.forget_since(mark);
        }
        (result, kind)
    }

    /// Ends the thread. It also marks code that Rust's rules, or a failed check, make unreachable.
    pub(super) fn exit(&mut self) -> Stop {
        self.emit(Action::Exit, &[], &[]);
        Stop::Diverged
    }

    pub(super) fn branch(
        &mut self,
        condition: Operand,
        then: impl FnOnce(&mut Self) -> Flow,
        otherwise: impl FnOnce(&mut Self) -> Flow,
    ) -> Flow {
        match self.knowledge.decided(condition).bits() {
            Some(0) => return otherwise(self),
            Some(_) => return then(self),
            None => {}
        }
        let (mut first, mut second) = (Vec::new(), Vec::new());
        let a = self.side(&mut first, condition, true, then)?;
        let b = self.side(&mut second, condition, false, otherwise)?;
        let (a, b) = match (a, b) {
            (Some(a), Some(b)) => (a, b),
            (a, b) => {
                self.emit(Action::If(first, second), &[condition], &[]);
                self.knowledge.assume(condition, a.is_some());
                return a.or(b).ok_or(Stop::Diverged);
            }
        };
        if let (Value::Scalar(a), Value::Scalar(b)) = (&a, &b)
            && self.can_speculate(&first)
            && self.can_speculate(&second)
        {
            self.block.extend(first.into_iter().chain(second));
            return Ok(self.compute(Op::Select, &[condition, *a, *b]).into());
        }
        let result = self.variable(None);
        for (block, value) in [(&mut first, a), (&mut second, b)] {
            self.nested(FrameKind::Branch, block, |this| this.store(&result, value)).0?;
        }
        self.emit(Action::If(first, second), &[condition], &[]);
        self.load(&result)
    }

    fn side(
        &mut self,
        block: &mut Vec<Stmt>,
        condition: Operand,
        outcome: bool,
        lower: impl FnOnce(&mut Self) -> Flow,
    ) -> Flow<Option<Value>> {
        let inside = |this: &mut Self| {
            this.knowledge.assume(condition, outcome);
            lower(this)
        };
        reached(self.nested(FrameKind::Branch, block, inside).0)
    }

    fn can_speculate(&self, block: &[Stmt]) -> bool {
        let is_cheap = |stmt: &Stmt| match stmt.action {
            Action::Compute(Op::Div | Op::Rem | Op::Math(_)) => false,
            Action::Compute(_) => self.kernel.vars[stmt.results[0].0].role == Role::Temporary,
            _ => false,
        };
        block.len() <= MOST_SPECULATED && block.iter().all(is_cheap)
    }

    /// Runs `then` if `condition` holds.
    pub(super) fn when(&mut self, condition: Operand, then: impl FnOnce(&mut Self) -> Flow<()>) -> Flow<()> {
        self.branch(condition, |this| then(this).map(|()| Value::unit()), |_| Ok(Value::unit())).map(drop)
    }

    /// Goes on if `condition` holds, and else to the end of `fail`.
    pub(super) fn require(&mut self, condition: Operand, fail: Join) -> Flow<()> {
        self.branch(condition, |_| Ok(Value::unit()), |this| Err(this.jump(fail, Value::unit()))).map(drop)
    }

    /// A block that [`jump`](Self::jump) can leave. Its value is that of whichever path ends it.
    pub(super) fn labeled(&mut self, inside: impl FnOnce(&mut Self, Join) -> Flow) -> Flow {
        if self.kernel.vars.len() > MOST_VALUES || self.clock > 8 * MOST_VALUES as u64 {
            return Err(self.error(format!(
                "the kernel has over {MOST_VALUES} operations once it is inlined and unrolled; unroll less"
            )));
        }
        let (label, result) = (Label(self.tick() as usize), self.new_node(None));
        let (join, mut body) = (Join(self.frames.len()), Vec::new());
        let frame = FrameKind::Join { label, edges: 0, first: None, result };
        let (end, frame) = self.nested(frame, &mut body, |this| {
            let end = reached(inside(this, join))?;
            if let Some(value) = end.clone().filter(|_| this.is_jumped_to(join)) {
                this.arrive(join, value)?;
            }
            Ok(end)
        });
        let (end, FrameKind::Join { edges, first, result, .. }) = (end?, frame) else {
            unreachable!("opened above")
        };
        let is_own_loop = matches!(body[..], [Stmt { action: Action::Loop(own, ..), .. }] if own == label);
        if edges == 0 || is_own_loop {
            self.block.append(&mut body);
        } else {
            self.emit(Action::Block(label, body), &[], &[]);
        }
        match edges {
            0 | 1 => first.or(end).ok_or(Stop::Diverged),
            _ => self.load(&Place::Local(result, self.size(0))),
        }
    }

    /// How many jumps lead out of the open blocks.
    pub(super) fn open_jumps(&self) -> usize {
        self.frames
            .iter()
            .map(|frame| if let FrameKind::Join { edges, .. } = frame.kind { edges } else { 0 })
            .sum()
    }

    fn is_jumped_to(&self, join: Join) -> bool {
        !matches!(self.frames[join.0].kind, FrameKind::Join { edges: 0, .. })
    }

    fn arrive(&mut self, join: Join, value: Value) -> Flow<Label> {
        let FrameKind::Join { label, edges, first, result } = &mut self.frames[join.0].kind else {
            unreachable!("a `Join` names a join frame")
        };
        *edges += 1;
        first.get_or_insert_with(|| value.clone());
        let (label, result) = (*label, result.clone());
        self.store(&Place::Local(result, self.size(0)), value)?;
        Ok(label)
    }

    pub(super) fn jump(&mut self, join: Join, value: Value) -> Stop {
        match self.arrive(join, value) {
            Ok(label) => self.emit(Action::Break(label), &[], &[]),
            Err(stop) => return stop,
        }
        Stop::Diverged
    }

    /// A loop of `pass`, which gets the join that leaves it.
    ///
    /// The first try takes every variable to keep what is known about it. If the pass then changes one that
    /// it has read, it is lowered again.
    pub(super) fn repeat(
        &mut self,
        unroll: Unroll,
        mut pass: impl FnMut(&mut Self, Join) -> Flow<()>,
    ) -> Flow {
        self.labeled(|this, exit| {
            let FrameKind::Join { label, .. } = this.frames[exit.0].kind else { unreachable!("just opened") };
            let id = (this.at.line, this.frames.len());
            if !this.frames.iter().any(|frame| matches!(frame.kind, FrameKind::Loop { .. })) {
                this.changed_in_loops.clear();
            }
            for _ in 0..MOST_PASSES {
                let mut body = Vec::new();
                let (flow, frame) =
                    this.nested(FrameKind::Loop { id, stale: false }, &mut body, |this| pass(this, exit));
                if !matches!(frame, FrameKind::Loop { stale: true, .. }) {
                    reached(flow)?;
                    this.emit(Action::Loop(label, Passes { unroll, most: None }, body), &[], &[]);
                    return Err(Stop::Diverged);
                }
            }
            Err(this.error("a reference in this loop points to something new on every pass"))
        })
    }

    /// Runs `body` on `start..end`.
    pub(super) fn count(
        &mut self,
        name: &str,
        bounds: (Operand, Operand),
        unroll: Unroll,
        body: impl FnMut(&mut Self, Operand, Join) -> Flow<()>,
    ) -> Flow<()> {
        self.count_by(name, bounds, unroll, |this, current| this.compute_with(Op::Add, current, 1), body)
    }

    /// As [`count`](Self::count), where `advance` gives each next value.
    pub(super) fn count_by(
        &mut self,
        name: &str,
        (start, end): (Operand, Operand),
        unroll: Unroll,
        advance: impl Fn(&mut Self, Operand) -> Operand,
        mut body: impl FnMut(&mut Self, Operand, Join) -> Flow<()>,
    ) -> Flow<()> {
        let counter = self.counter(name, start)?;
        let flow = self.repeat(unroll, |this, exit| {
            let current = this.load(&counter)?.operand();
            let more = this.compute(Op::Lt, &[current, end]);
            this.require(more, exit)?;
            if let Some(end @ 1..) = end.bits() {
                this.knowledge.limit(current, end - 1);
            }
            body(this, current, exit)?;
            let next = advance(this, current);
            this.store(&counter, next.into())
        });
        flow.map(drop)
    }
}
