//! The functions that `lang` declares with `#[intrinsic]`.

use super::indexed::{has_positions, is_countable};
use super::value::{Place, Value};
use super::{Flow, Lowerer};
use crate::describe::{Intrinsic, Layout};
use crate::ir::{Action, CheckKind, Op, Operand, Register, ScalarType, Space, Unroll, VECTOR_BYTES};

/// The most elements of a `Sequence` or a vector, which are written out one by one.
const LONGEST_BUILT: usize = 1 << 16;

/// `from_fn` writes out this many elements, those of the calls around it counted. Beyond that it is a loop.
const MOST_WRITTEN_OUT: usize = 1024;

/// So few are always written out, so that they can stay in registers.
const FEW: usize = 32;

/// From sm_80 on, the system keeps this many bytes before a block's shared memory.
const MOST_SHARED_ALIGN: usize = 1024;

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

    fn build_array(&mut self, len: usize, element: Value) -> Flow {
        let element = self.variable_with(None, element)?;
        let copies = self.written_out.saturating_mul(len);
        if len <= FEW || copies <= MOST_WRITTEN_OUT {
            let outer = std::mem::replace(&mut self.written_out, copies);
            let elements =
                (0..len).map(|index| self.call_value(element.clone(), vec![self.size(index).into()]));
            let elements = elements.collect::<Flow<_>>();
            self.written_out = outer;
            return Ok(Value::Array(elements?));
        }
        let node = self.new_node(None);
        self.make_array(&node, len)?;
        let array = Place::Local(node.clone(), self.size(0));
        self.count("i", (self.size(0), self.size(len)), Unroll::Auto, |this, index, _| {
            let value = this.call_value(element.clone(), vec![index.into()])?;
            let place = this.element(&array, index)?;
            this.store(&place, value)
        })?;
        Ok(Value::Frozen(node, self.size(0)))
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
            Intrinsic::Discriminant(ty) => {
                let value = self.load(&target)?;
                self.discriminant(&value, self.resolve(ty))?.into()
            }
            Intrinsic::Len => self.len(&target)?.into(),
            Intrinsic::Index | Intrinsic::IndexArray => self.index(&target, &last)?.pointer(),
            Intrinsic::IndexUnchecked => self.element(&target, last.operand())?.pointer(),
            Intrinsic::IsWithin => {
                let index = self.plain(&last)?;
                self.is_within(&target, &index)?.into()
            }
            Intrinsic::CheckIndex => {
                self.check(CheckKind::Index, first.operand(), &[args[1].operand(), last.operand()])?;
                Value::unit()
            }
            Intrinsic::FromFn(len) => {
                let len = len.map_or_else(|| self.written_out_len(None, &first), Ok)?;
                self.build_array(len, last)?
            }
            Intrinsic::Iter(kind) => self.iterator(kind, args)?,
            Intrinsic::HasPositions => Operand::bool(has_positions(&target)).into(),
            Intrinsic::IsCountable => Operand::bool(is_countable(&self.borrowing_arrays(&target)?)).into(),
            Intrinsic::PassOver => {
                self.through(&target, &mut |this, place| this.pass_over(place, last.operand()))?
            }
            Intrinsic::ItemsLeft => self.through(&target, &mut Self::items_left)?,
            Intrinsic::HasItems => self.through(&target, &mut Self::has_items)?,
            Intrinsic::TakeItem(end) => {
                self.through(&target, &mut |this, place| this.take_item(place, end))?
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
                let bytes = self.cast(bytes, self.usize());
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
        if element.align() > MOST_SHARED_ALIGN {
            return Err(self.error(format!(
                "this type is aligned to {} bytes, and shared memory to at most {MOST_SHARED_ALIGN}",
                element.align()
            )));
        }
        // Every array starts where a vector may.
        let align = element.align().max(VECTOR_BYTES);
        Ok(self.new_memory("", Space::Shared { offset: 0, bytes, align }, element))
    }
}
