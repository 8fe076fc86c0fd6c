//! Checks, panics and printing.

use super::value::{Form, Place, Value};
use super::{Flow, Lowerer};
use crate::describe::Layout;
use crate::ir::{
    Action, Alignment, AtomicOp, Check, CheckKind, Constant, FAULT_WORDS, Message, Op, Operand, Param,
    Report, ScalarType, Scope, Shown, Space,
};
use std::sync::atomic::Ordering;

/// The size of the buffer that a kernel prints to. Its first word counts those in use; each message is its
/// number plus one, then its values.
pub(crate) const PRINT_WORDS: usize = 1 << 20;

/// Longer arrays are shown as `_`.
const LONGEST_SHOWN: usize = 256;

impl Lowerer {
    /// Faults, reporting `values`, unless `holds`. An unchecked launch leaves it out.
    pub(super) fn check(&mut self, kind: CheckKind, holds: Operand, values: &[Operand]) -> Flow<()> {
        let holds = self.knowledge.decided(holds);
        if !self.instance.checked || holds == Operand::bool(true) {
            return Ok(());
        }
        let values: Vec<_> = values.iter().copied().map(Value::Scalar).collect();
        self.fault_unless(holds, kind, None, &values)?;
        self.knowledge.assume(holds, true);
        if holds == Operand::bool(false) { Err(self.exit()) } else { Ok(()) }
    }

    pub(super) fn panic(&mut self, message: &'static Message, args: &[Value]) -> Flow {
        self.fault_unless(Operand::bool(false), CheckKind::Panic, Some(message), args)?;
        Err(self.exit())
    }

    fn fault_unless(
        &mut self,
        holds: Operand,
        kind: CheckKind,
        message: Option<&'static Message>,
        args: &[Value],
    ) -> Flow<()> {
        let (report, mut words) = self.report(message, args, FAULT_WORDS)?;
        self.kernel.checks.push(Check { at: self.at, kind, report });
        words.insert(0, holds);
        self.emit(Action::Check(self.kernel.checks.len() - 1), &words, &[]);
        Ok(())
    }

    pub(super) fn print(&mut self, message: &'static Message, args: &[Value]) -> Flow {
        let word = |value: usize| Operand::new(ScalarType::U64, value as u128);
        let (report, mut words) = self.report(Some(message), args, usize::MAX)?;
        self.kernel.prints.push(report);
        words.insert(0, word(self.kernel.prints.len()));
        let buffer = self.print_buffer.unwrap_or_else(|| {
            let buffer = self.new_memory(
                "printed",
                Space::Global { writable: true },
                &Layout::Scalar(ScalarType::U64),
            );
            self.kernel.params.push(Param::Buffer(buffer, self.values_bound));
            *self.print_buffer.insert(buffer)
        });
        let reserve = Action::Atomic(buffer, AtomicOp::Fetch(Op::Add), Ordering::Relaxed, Scope::Device);
        let start = self.define(reserve, &[word(0), word(words.len())], ScalarType::U64);
        let fits = self.compute(Op::Lt, &[start, word(PRINT_WORDS - words.len())]);
        self.when(fits, |this| {
            for (index, value) in words.into_iter().enumerate() {
                let (offset, value) =
                    (this.compute_with(Op::Add, start, index as u128 + 1), this.cast(value, ScalarType::U64));
                this.emit(Action::Store(buffer, Alignment::Whole), &[offset, value], &[]);
            }
            Ok(())
        })?;
        Ok(Value::unit())
    }

    /// The shapes of `args`, and integers of up to 64 bits that carry them. Arguments past `most` words are hidden.
    fn report(
        &mut self,
        message: Option<&'static Message>,
        args: &[Value],
        most: usize,
    ) -> Flow<(Report, Vec<Operand>)> {
        let (mut shapes, mut words) = (Vec::new(), Vec::new());
        for arg in args {
            let before = words.len();
            let shape = self.show(Place::Value(arg.clone()), &mut words)?;
            if words.len() > most {
                words.truncate(before);
                shapes.push(Shown::Hidden);
            } else {
                shapes.push(shape);
            }
        }
        Ok((Report { message, args: shapes }, words))
    }

    fn show(&mut self, place: Place, words: &mut Vec<Operand>) -> Flow<Shown> {
        let place = self.strip(place)?;
        if matches!(place, Place::Slice { .. } | Place::Either(..)) && !place.is_scalar() {
            return Ok(Shown::Hidden);
        }
        let value = self.load(&place)?;
        Ok(match (&value, value.array_len()) {
            (Value::Scalar(scalar), _) => {
                let ty = self.type_of(*scalar);
                let bits = if ty.is_float() { self.bitcast(*scalar, ty.unsigned()) } else { *scalar };
                if ty.size() > 8 {
                    let high = self.compute_with(Op::Shr, bits, 64);
                    words.extend([self.cast(bits, ScalarType::U64), self.cast(high, ScalarType::U64)]);
                } else {
                    words.push(bits);
                }
                Shown::Scalar(Constant::new(ty, 0))
            }
            (Value::Record(Form::Tuple, fields), _) => Shown::Tuple(
                fields
                    .iter()
                    .map(|field| self.show(Place::Value(field.clone()), words))
                    .collect::<Flow<_>>()?,
            ),
            (_, Some(len @ ..=LONGEST_SHOWN)) => {
                let elements = (0..len).map(|index| {
                    let element = self.element(&place, self.size(index))?;
                    self.show(element, words)
                });
                Shown::List(elements.collect::<Flow<_>>()?)
            }
            _ => Shown::Hidden,
        })
    }
}
