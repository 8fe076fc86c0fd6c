//! Global and shared memory, which hold values in the host's layout.

use super::value::{Form, Place, Value};
use super::{Flow, Lowerer};
use crate::describe::Layout;
use crate::ir::{
    Action, Alignment, CheckKind, Memory, MemoryId, Op, Operand, Operands, Role, ScalarType, Space,
    VECTOR_BYTES, VarId,
};

/// A run of equal scalars in memory, and how many of them one instruction moves.
struct Run {
    memory: MemoryId,
    ty: ScalarType,
    offset: Operand,
    count: usize,
    width: usize,
}

impl Lowerer {
    pub(super) fn new_memory(&mut self, name: &str, space: Space, layout: &Layout) -> MemoryId {
        let ty = layout.types().max_by_key(|ty| ty.size()).map_or(ScalarType::U8, ScalarType::in_memory);
        let grain = layout.types().map(ScalarType::size).min().unwrap_or(1);
        self.kernel.memories.push(Memory { name: name.into(), space, ty, grain, elements: None });
        MemoryId(self.kernel.memories.len() - 1)
    }

    /// A reference to `len` elements from the start of `memory`.
    pub(super) fn whole_memory(&self, memory: MemoryId, element: &'static Layout, len: Operand) -> Value {
        Place::Slice { of: Box::new(Place::Elements(memory, element)), start: self.size(0), len }.pointer()
    }

    pub(super) fn memory_element(
        &mut self,
        memory: MemoryId,
        element: &'static Layout,
        first: Operand,
        index: Operand,
    ) -> Place {
        let distance = self.compute_with(Op::Mul, index, (element.size() / element.unit()) as u128);
        Place::Memory(memory, element, self.compute(Op::Add, &[first, distance]))
    }

    pub(super) fn memory_field(
        &mut self,
        memory: MemoryId,
        record: &Layout,
        offset: Operand,
        (at, field): (usize, &'static Layout),
    ) -> Place {
        let start = self.compute_with(Op::Mul, offset, (record.unit() / field.unit()) as u128);
        Place::Memory(memory, field, self.compute_with(Op::Add, start, (at / field.unit()) as u128))
    }

    /// Loads anything but an array.
    pub(super) fn load_memory(&mut self, memory: MemoryId, layout: &'static Layout, offset: Operand) -> Flow {
        match *layout {
            Layout::Scalar(ty) => {
                let stored = self.define(Action::Load(memory, Alignment::Whole), &[offset], ty.in_memory());
                Ok(self.cast(stored, self.resolve(ty)).into())
            }
            Layout::Record { variant, fields, .. } => {
                let values = fields.iter().map(|field| {
                    let place = self.memory_field(memory, layout, offset, *field);
                    self.load(&place)
                });
                Ok(Value::Record(variant.map_or(Form::Tuple, Form::Variant), values.collect::<Flow<_>>()?))
            }
            Layout::Array(..) => unreachable!("arrays are loaded element by element"),
        }
    }

    pub(super) fn store_memory(
        &mut self,
        memory: MemoryId,
        layout: &'static Layout,
        offset: Operand,
        value: Value,
    ) -> Flow<()> {
        match (layout, value) {
            (Layout::Scalar(ty), Value::Scalar(value)) => {
                let stored = self.cast(value, ty.in_memory());
                self.emit(Action::Store(memory, Alignment::Whole), &[offset, stored], &[]);
            }
            (Layout::Record { fields, .. }, Value::Record(_, values)) => {
                for (field, value) in fields.iter().zip(values.iter()) {
                    let place = self.memory_field(memory, layout, offset, *field);
                    self.store(&place, value.clone())?;
                }
            }
            _ => unreachable!("rustc has checked the value's type"),
        }
        Ok(())
    }

    /// The generic address of a place in memory.
    pub(super) fn address(&mut self, memory: MemoryId, layout: &Layout, offset: Operand) -> Operand {
        self.address_as(ScalarType::U64, memory, layout, offset)
    }

    pub(super) fn address_as(
        &mut self,
        ty: ScalarType,
        memory: MemoryId,
        layout: &Layout,
        offset: Operand,
    ) -> Operand {
        let base = self.define(Action::Address(memory), &[], ty);
        let offset = self.cast(offset, ty);
        let bytes = self.compute_with(Op::Mul, offset, layout.unit() as u128);
        self.compute(Op::Add, &[base, bytes])
    }

    /// The scalars of a value of an element type, in the order of [`Layout::for_each_scalar`].
    pub(super) fn flatten(&mut self, value: &Value, scalars: &mut Vec<Operand>) -> Flow<()> {
        match value {
            Value::Scalar(operand) => scalars.push(*operand),
            Value::Record(_, fields) => fields.iter().try_for_each(|field| self.flatten(field, scalars))?,
            _ => {
                for index in 0..value.array_len().ok_or_else(|| self.error("an enum cannot be used here"))? {
                    let element = self.load_element(&Place::Value(value.clone()), self.size(index))?;
                    self.flatten(&element, scalars)?;
                }
            }
        }
        Ok(())
    }

    /// `value` with `change` applied to each scalar.
    pub(super) fn map_scalars(
        &mut self,
        value: &Value,
        change: &mut dyn FnMut(&mut Self, Operand) -> Operand,
    ) -> Flow {
        Ok(match value {
            Value::Scalar(operand) => change(self, *operand).into(),
            Value::Record(form, fields) => Value::Record(
                form.clone(),
                fields.iter().map(|field| self.map_scalars(field, change)).collect::<Flow<_>>()?,
            ),
            _ => {
                let elements = (0..value
                    .array_len()
                    .ok_or_else(|| self.error("an enum cannot be used here"))?)
                    .map(|index| {
                        let element = self.load_element(&Place::Value(value.clone()), self.size(index))?;
                        self.map_scalars(&element, change)
                    });
                Value::Array(elements.collect::<Flow<_>>()?)
            }
        })
    }

    /// Builds a value of `layout` from its scalars.
    pub(super) fn assemble(
        &mut self,
        layout: &Layout,
        next: &mut dyn FnMut(&mut Self, ScalarType) -> Operand,
    ) -> Value {
        match *layout {
            Layout::Scalar(ty) => {
                let stored = next(self, ty.in_memory());
                self.cast(stored, self.resolve(ty)).into()
            }
            Layout::Array(element, len) => {
                Value::Array((0..len).map(|_| self.assemble(element, next)).collect())
            }
            Layout::Record { variant, fields, .. } => {
                let values = fields.iter().map(|(_, field)| self.assemble(field, next)).collect();
                Value::Record(variant.map_or(Form::Tuple, Form::Variant), values)
            }
        }
    }

    /// Checks that `len` elements from `index` lie in `slice`, and gives that part.
    fn vector_place(&mut self, slice: &Place, index: Operand, len: usize) -> Flow<Place> {
        // `index + len` may wrap, so this compares `index` with a bound that is the same in every thread.
        let total = self.len(slice)?;
        let tail = self.compute_with(Op::Min, total, len.saturating_sub(1) as u128);
        let starts = self.compute(Op::Sub, &[total, tail]);
        let fits = self.compute(if len == 0 { Op::Le } else { Op::Lt }, &[index, starts]);
        let end = self.compute_with(Op::Add, index, len as u128);
        self.check(CheckKind::Range, fits, &[index, end, total])?;
        self.subslice(slice, index, self.size(len))
    }

    /// `part` as vector accesses, if it lies in memory and its scalars are of one type, in order and unpadded.
    fn as_run(
        &mut self,
        part: &Place,
        index: Operand,
        len: usize,
        alignment: Alignment,
    ) -> Flow<Option<(Run, &'static Layout)>> {
        let Some(Place::Memory(memory, element, offset)) =
            (len > 0).then(|| self.element(part, self.size(0))).transpose()?
        else {
            return Ok(None);
        };
        let Some(ty) = element.types().next() else { return Ok(None) };
        let (mut count, mut regular) = (0, true);
        element.for_each_scalar(0, &mut |at, other| {
            regular &= other == ty && at == count * ty.size();
            count += 1;
        });
        let bytes = VECTOR_BYTES.min(1 << (len * element.size()).trailing_zeros().min(8));
        if !regular || count * ty.size() != element.size() || bytes <= ty.size() {
            return Ok(None);
        }
        if alignment == Alignment::Whole {
            let address = match self.kernel.memories[memory.0].space {
                Space::Shared { .. } => self.compute_with(Op::Mul, offset, ty.size() as u128),
                _ => self.address(memory, element, offset),
            };
            let misalignment = self.compute_with(Op::Rem, address, bytes as u128);
            let aligned = self.compute_with(Op::Eq, misalignment, 0);
            self.check(CheckKind::Alignment, aligned, &[index, self.size(bytes)])?;
        }
        let ty = if ty == ScalarType::Bool { ScalarType::U8 } else { ty };
        Ok(Some((
            Run { memory, ty: ty.in_memory(), offset, count: count * len, width: bytes / ty.size() },
            element,
        )))
    }

    pub(super) fn load_vector(
        &mut self,
        slice: &Place,
        index: Operand,
        len: usize,
        alignment: Alignment,
    ) -> Flow {
        let part = self.vector_place(slice, index, len)?;
        self.through(&part, &mut |this, part| {
            let Some((run, element)) = this.as_run(part, index, len, alignment)? else {
                return Ok(Value::Array(
                    (0..len).map(|i| this.load_element(part, this.size(i))).collect::<Flow<_>>()?,
                ));
            };
            let vars: Vec<VarId> =
                (0..run.count).map(|_| this.new_var(run.ty, None, Role::Temporary)).collect();
            for (piece, results) in vars.chunks(run.width).enumerate() {
                let offset = this.compute_with(Op::Add, run.offset, (piece * run.width) as u128);
                this.emit(Action::Load(run.memory, alignment), &[offset], results);
            }
            let mut vars = vars.into_iter().map(Operand::Var);
            Ok(this.assemble(&Layout::Array(element, len), &mut |_, _| {
                vars.next().expect("one for each scalar")
            }))
        })
    }

    pub(super) fn store_vector(
        &mut self,
        slice: &Place,
        index: Operand,
        values: &Place,
        alignment: Alignment,
    ) -> Flow {
        let len = self.len(values)?;
        let len = self.comptime(len, "the length of a vector")?;
        let values =
            Value::Array((0..len).map(|i| self.load_element(values, self.size(i))).collect::<Flow<_>>()?);
        let part = self.vector_place(slice, index, len)?;
        self.through(&part, &mut |this, part| {
            let Some((run, _)) = this.as_run(part, index, len, alignment)? else {
                return this.copy_elements(part, &Place::Value(values.clone()), len).map(|()| Value::unit());
            };
            let mut scalars = Vec::new();
            this.flatten(&values, &mut scalars)?;
            for (piece, scalars) in scalars.chunks(run.width).enumerate() {
                let mut args = Operands::from_elem(
                    this.compute_with(Op::Add, run.offset, (piece * run.width) as u128),
                    1,
                );
                args.extend(scalars.iter().map(|scalar| this.cast(*scalar, run.ty)));
                this.emit(Action::Store(run.memory, alignment), &args, &[]);
            }
            Ok(Value::unit())
        })
    }
}
