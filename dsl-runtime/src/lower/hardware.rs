//! Warp operations, atomics, fences and inline PTX.

use super::control::{FrameKind, reached};
use super::value::{Fields, Form, Place, Value};
use super::{Flow, Lowerer};
use crate::ir::{
    Action, AtomicOp, Op, Operand, Ptx, Role, ScalarType, Scope, Space, Target, WARP_SIZE, WarpOp,
};
use std::sync::atomic::Ordering;

impl Lowerer {
    pub(super) fn split_words(&mut self, scalar: Operand) -> Vec<Operand> {
        let ty = self.type_of(scalar);
        let bits = self.bitcast(scalar, ty.unsigned());
        let word = |index: usize| {
            let shifted = self.compute_with(Op::Shr, bits, 32 * index as u128);
            self.cast(shifted, ScalarType::U32)
        };
        (0..ty.size().div_ceil(4)).map(word).collect()
    }

    pub(super) fn join_words(
        &mut self,
        words: &mut impl Iterator<Item = Operand>,
        ty: ScalarType,
    ) -> Operand {
        let mut bits = Operand::new(ty.unsigned(), 0);
        for (index, word) in words.take(ty.size().div_ceil(4)).enumerate() {
            let word = self.cast(word, ty.unsigned());
            let shifted = self.compute_with(Op::Shl, word, 32 * index as u128);
            bits = self.compute(Op::Or, &[bits, shifted]);
        }
        self.bitcast(bits, ty)
    }

    pub(super) fn warp(&mut self, op: WarpOp, args: &[Value]) -> Flow {
        let [value, lane] = args else {
            if let [vote] = args {
                return Ok(self.define(Action::Warp(op), &[vote.operand()], ScalarType::U32).into());
            }
            self.emit(Action::Warp(op), &[], &[]);
            return Ok(Value::unit());
        };
        let lane = self.cast(lane.operand(), ScalarType::U32);
        let lane = self.compute_with(Op::Rem, lane, WARP_SIZE as u128);
        self.map_scalars(value, &mut |this, scalar| {
            let words = this.split_words(scalar);
            let moved: Vec<_> = words
                .into_iter()
                .map(|word| this.define(Action::Warp(op), &[word, lane], ScalarType::U32))
                .collect();
            this.join_words(&mut moved.into_iter(), this.type_of(scalar))
        })
    }

    /// Runs `then` for the `Ordering` that `order` is, or for each that it may be.
    fn with_ordering(&mut self, order: &Value, then: &mut dyn FnMut(&mut Self, Ordering) -> Flow) -> Flow {
        const ORDERINGS: [Ordering; 5] =
            [Ordering::Relaxed, Ordering::Release, Ordering::Acquire, Ordering::AcqRel, Ordering::SeqCst];
        let mut case = |this: &mut Self, (form, _): &(Form, Fields)| match form {
            Form::Variant(variant) => then(this, ORDERINGS[variant.index]),
            _ => unreachable!("rustc has checked that this is an `Ordering`"),
        };
        match order {
            Value::Choice(tag, cases) => self.choose(*tag, cases, &mut case),
            Value::Record(form, fields) => case(self, &(form.clone(), fields.clone())),
            _ => unreachable!("rustc has checked that this is an `Ordering`"),
        }
    }

    /// `args` are the operands, then the ordering.
    pub(super) fn atomic(&mut self, op: AtomicOp, scope: Scope, place: &Place, args: &[Value]) -> Flow {
        let (order, operands) = args.split_last().expect("an atomic operation takes an ordering");
        self.through(place, &mut |this, place| {
            let Place::Memory(memory, layout, offset) = *place else {
                return Err(
                    this.error("an atomic must lie in a buffer or in shared memory, not in a local variable")
                );
            };
            let args: Vec<_> = [offset].into_iter().chain(operands.iter().map(Value::operand)).collect();
            let scope = if matches!(this.kernel.memories[memory.0].space, Space::Shared { .. }) {
                Scope::Block
            } else {
                scope
            };
            this.with_ordering(order, &mut |this, order| {
                let action = Action::Atomic(memory, op, order, scope);
                match (op, order) {
                    (AtomicOp::Load, Ordering::Release | Ordering::AcqRel)
                    | (AtomicOp::Store, Ordering::Acquire | Ordering::AcqRel) => Err(this.error(format!(
                        "an atomic {} cannot have the ordering `{order:?}`",
                        format!("{op:?}").to_lowercase()
                    ))),
                    (AtomicOp::Store, _) => {
                        this.emit(action, &args, &[]);
                        Ok(Value::unit())
                    }
                    _ => Ok(this
                        .define(action, &args, layout.types().next().expect("an atomic is a scalar"))
                        .into()),
                }
            })
        })
    }

    pub(super) fn fence(&mut self, scope: Scope, order: &Value) -> Flow {
        self.with_ordering(order, &mut |this, order| {
            if order == Ordering::Relaxed {
                return Err(this.error("a fence cannot have the ordering `Relaxed`"));
            }
            this.emit(Action::Fence(order, scope), &[], &[]);
            Ok(Value::unit())
        })
    }

    pub(super) fn prefetch(&mut self, slice: &Place, index: Operand) -> Flow {
        self.through(slice, &mut |this, slice| {
            let len = this.len(slice)?;
            let inside = this.compute(Op::Lt, &[index, len]);
            this.when(inside, |this| {
                if let Place::Memory(memory, layout, offset) = this.element(slice, index)?
                    && matches!(this.kernel.memories[memory.0].space, Space::Global { .. })
                {
                    let address = this.address(memory, layout, offset);
                    this.emit(Action::Prefetch, &[address], &[]);
                }
                Ok(())
            })?;
            Ok(Value::unit())
        })
    }

    /// A call of a function with inline PTX, whose Rust `body` gives the results their types.
    pub(super) fn inline_ptx(
        &mut self,
        ptx: &'static Ptx,
        args: &[Value],
        body: impl FnOnce(&mut Self) -> Flow,
    ) -> Flow {
        let mut operands = Vec::new();
        for (index, arg) in args.iter().enumerate() {
            let wants_shared = ptx.shared_params.contains(&index);
            operands.push(match (arg, self.strip(Place::Value(arg.clone()))?) {
                (_, Place::Memory(memory, layout, offset))
                    if wants_shared
                        && matches!(self.kernel.memories[memory.0].space, Space::Shared { .. }) =>
                {
                    self.address_as(ScalarType::U32, memory, layout, offset)
                }
                _ if wants_shared => {
                    return Err(self.error("a `:shared` operand of inline PTX must refer to shared memory"));
                }
                (Value::Scalar(operand), _) => *operand,
                (_, Place::Memory(memory, layout, offset)) => self.address(memory, layout, offset),
                _ => {
                    return Err(self.error(
                        "inline PTX takes scalars, and references to elements of global or shared memory",
                    ));
                }
            });
        }
        let (mut fallback, mut results) = (Vec::new(), Vec::new());
        let (value, _) = self.nested(FrameKind::Branch, &mut fallback, |this| {
            let value = reached(body(this))?
                .ok_or_else(|| this.error("the Rust body beside inline PTX must return"))?;
            this.map_scalars(&value, &mut |this, scalar| {
                results.push(this.new_var(this.type_of(scalar), None, Role::Mutable));
                this.emit(Action::Compute(Op::Copy), &[scalar], &results[results.len() - 1..]);
                Operand::Var(results[results.len() - 1])
            })
        });
        let mut types = operands
            .iter()
            .copied()
            .chain(results.iter().copied().map(Operand::Var))
            .map(|operand| self.type_of(operand));
        if let Some(ty) = types.find(|ty| !matches!(ty.size(), 2 | 4 | 8)) {
            return Err(self.error(format!(
                "PTX has no register for `{}`; use a type of 16, 32 or 64 bits",
                format!("{ty:?}").to_lowercase()
            )));
        }
        match self.kernel.target {
            Target::Cuda(sm) if sm >= ptx.min_sm => self.emit(Action::Ptx(ptx), &operands, &results),
            _ => self.block.extend(fallback),
        }
        self.map_scalars(&value?, &mut |this, result| {
            this.define(Action::Compute(Op::Copy), &[result], this.type_of(result))
        })
    }
}
