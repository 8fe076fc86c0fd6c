//! The functions that `lang` declares with `#[intrinsic]`.

use super::value::{Form, Place, Value};
use super::{Flow, Lowerer};
use crate::describe::{Intrinsic, Layout};
use crate::ir::{Action, CheckKind, Op, Operand, Register, ScalarType, Space};

/// The most elements that `from_fn` and vector accesses write out one by one.
const LONGEST_BUILT: usize = 1 << 16;

impl Lowerer {
    /// The value of `operand`, which is `what` and must be a constant.
    pub(super) fn comptime(&self, operand: Operand, what: &str) -> Flow<usize> {
        let unknown = || {
            self.error(format!("{what} must be known when the kernel is compiled; use a constant or a `#[comptime]` parameter"))
        };
        Ok(operand.bits().ok_or_else(unknown)? as usize)
    }

    fn written_out_len(&self, given: Option<usize>, argument: &Value) -> Flow<usize> {
        match given.map_or_else(|| self.comptime(argument.operand(), "the length of a `Sequence`"), Ok)? {
            len @ ..=LONGEST_BUILT => Ok(len),
            len => Err(self.error(format!(
                "{len} elements are more than the {LONGEST_BUILT} that one thread can build"
            ))),
        }
    }

    pub(super) fn intrinsic(&mut self, intrinsic: Intrinsic, args: &[Value]) -> Flow {
        let (first, last) = (
            args.first().cloned().unwrap_or_else(Value::unit),
            args.last().cloned().unwrap_or_else(Value::unit),
        );
        // Most intrinsics work on what their first argument points to.
        let target = self.strip(Place::Value(first.clone()))?;
        Ok(match intrinsic {
            Intrinsic::Identity => first,
            Intrinsic::Operator(op) => self.operator(op, args)?,
            Intrinsic::AssignOperator(op) => self.assign_operator(op, &target, last)?,
            Intrinsic::Compute(op) => {
                let operands = args.iter().map(|arg| self.scalar(arg)).collect::<Flow<Vec<_>>>()?;
                self.compute(op, &operands).into()
            }
            Intrinsic::Cast(ty) => self.cast(first.operand(), self.resolve(ty)).into(),
            Intrinsic::Bitcast(ty) => self.bitcast(first.operand(), ty).into(),
            Intrinsic::BitWidth(ty) => Operand::new(ScalarType::U32, self.resolve(ty).bits().into()).into(),
            Intrinsic::Discriminant => match self.load(&target)? {
                value @ (Value::Record(Form::Variant(_), _) | Value::Choice(..)) => {
                    self.discriminant(&value, ScalarType::I64)?.into()
                }
                _ => unreachable!("only derives call this"),
            },
            Intrinsic::Len => self.len(&target)?.into(),
            Intrinsic::Index => self.index(&target, &last)?.pointer(),
            Intrinsic::IndexUnchecked => self.element(&target, last.operand())?.pointer(),
            Intrinsic::CheckIndex => {
                self.check(CheckKind::Index, first.operand(), &[args[1].operand(), last.operand()])?;
                Value::unit()
            }
            Intrinsic::FromFn(len) => {
                let (len, element) = (self.written_out_len(len, &first)?, self.variable_with(None, last)?);
                let elements =
                    (0..len).map(|index| self.call_value(element.clone(), vec![self.size(index).into()]));
                Value::Array(elements.collect::<Flow<_>>()?)
            }
            Intrinsic::Iter(kind) => Value::Record(Form::Iter(kind), args.into()),
            Intrinsic::Consume => {
                let items = self.load(&target)?;
                if let Place::Local(node, _) = &target {
                    self.spend(node);
                }
                items
            }
            Intrinsic::LoadVector(len, alignment) => {
                let len = self.written_out_len(len, &last)?;
                self.load_vector(&target, args[1].operand(), len, alignment)?
            }
            Intrinsic::StoreVector(alignment) => {
                let values = self.strip(Place::Value(last))?;
                self.store_vector(&target, args[1].operand(), &values, alignment)?
            }
            Intrinsic::Prefetch => self.prefetch(&target, last.operand())?,
            Intrinsic::Unchecked => {
                let (work, checked) =
                    (self.variable_with(None, first)?, std::mem::replace(&mut self.instance.checked, false));
                let result = self.call_value(work, Vec::new());
                self.instance.checked = checked;
                result?
            }
            Intrinsic::ToWords(layout) => {
                let (mut scalars, mut types, mut words) = (Vec::new(), Vec::new(), Vec::new());
                self.flatten(&first, &mut scalars)?;
                layout.for_each_scalar(0, &mut |_, ty| types.push(ty.in_memory()));
                for (scalar, ty) in scalars.into_iter().zip(types) {
                    let stored = self.cast(scalar, ty);
                    words.extend(self.split_words(stored).into_iter().map(Value::Scalar));
                }
                Value::Array(words.into())
            }
            Intrinsic::FromWords(layout) => {
                let mut words = Vec::new();
                self.flatten(&first, &mut words)?;
                if words.len() != layout.words() {
                    return Err(self.error(format!(
                        "`words::join` needs {} words, not {}",
                        layout.words(),
                        words.len()
                    )));
                }
                let mut words = words.into_iter();
                self.assemble(layout, &mut |this, ty| this.join_words(&mut words, ty))
            }
            Intrinsic::Shared(layout) => {
                Place::Memory(self.shared(layout, Some(1))?, layout, self.size(0)).pointer()
            }
            Intrinsic::SharedSlice(element) => {
                let len = self.comptime(first.operand(), "the length of a shared slice")?;
                let memory = self.shared(element, Some(len))?;
                self.whole_memory(memory, element, first.operand())
            }
            Intrinsic::DynamicShared(element) => {
                let (memory, bytes) = (self.shared(element, None)?, self.register(Register::SharedBytes));
                let len = self.compute_with(Op::Div, bytes, element.size().max(1) as u128);
                self.whole_memory(memory, element, len)
            }
            Intrinsic::Barrier => {
                self.emit(Action::Barrier, &[], &[]);
                Value::unit()
            }
            Intrinsic::Warp(op) => self.warp(op, args)?,
            Intrinsic::Atomic(op, scope) => self.atomic(op, scope, &target, &args[1..])?,
            Intrinsic::Fence(scope) => self.fence(scope, &first)?,
        })
    }

    fn shared(&mut self, element: &Layout, len: Option<usize>) -> Flow<crate::ir::MemoryId> {
        let bytes = len.map(|len| len.saturating_mul(element.size()));
        if bytes.is_some_and(|bytes| bytes > i32::MAX as usize) {
            return Err(self.error("this is far more shared memory than any block has"));
        }
        Ok(self.new_memory("", Space::Shared { offset: 0, bytes }, element))
    }
}
