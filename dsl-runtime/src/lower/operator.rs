//! Operators: built in on scalars, and calls on anything else.

use super::value::{Form, Place, Value};
use super::{Flow, Lowerer};
use crate::describe::tree::{Expr, Member, SlotId};
use crate::describe::{RANGE_INCLUSIVE, Resolved, Variant};
use crate::ir::{CheckKind, Op, Operand, ScalarType};

impl Lowerer {
    /// An operator on scalars or references to them, with Rust's checks and masks.
    pub(super) fn operator(&mut self, op: Op, args: &[Value]) -> Flow {
        let mut args = args.iter().map(|arg| self.scalar(arg)).collect::<Flow<Vec<_>>>()?;
        let ty = self.type_of(args[0]);
        match op {
            Op::Shl | Op::Shr => {
                let amount = self.cast(args[1], ScalarType::U32);
                args[1] = self.compute_with(Op::And, amount, (ty.bits() - 1).into());
            }
            Op::Div | Op::Rem if !ty.is_float() => {
                let nonzero = self.compute_with(Op::Ne, args[1], 0);
                self.check(CheckKind::Divisor, nonzero, &[])?;
                if ty.is_signed() {
                    let dividend = self.compute_with(Op::Ne, args[0], ty.limits().0);
                    let divisor = self.compute_with(Op::Ne, args[1], u128::MAX);
                    let fits = self.compute(Op::Select, &[divisor, Operand::bool(true), dividend]);
                    self.check(CheckKind::Overflow, fits, &[])?;
                }
            }
            _ => {}
        }
        Ok(self.compute(op, &args).into())
    }

    pub(super) fn assign_operator(&mut self, op: Op, place: &Place, value: Value) -> Flow {
        let before = self.load(place)?;
        let after = self.operator(op, &[before, value])?;
        self.store(place, after).map(|()| Value::unit())
    }

    pub(super) fn unary(&mut self, op: Op, operand: &'static Expr, slot: SlotId) -> Flow {
        match self.value(operand)? {
            scalar @ Value::Scalar(_) => self.operator(op, &[scalar]),
            value => {
                let callee = self.callee(slot);
                let result = self.call(callee, vec![value])?;
                self.operator_result(result)
            }
        }
    }

    /// The macro marks no coercion around an operator, so what could need one is refused.
    fn operator_result(&mut self, result: Value) -> Flow {
        match result.pointee() {
            Some(target) if target.holds_pointer() => {
                Err(self.error("on the device, an operator cannot give a reference to a reference"))
            }
            _ => Ok(result),
        }
    }

    pub(super) fn binary(&mut self, op: Op, left: &'static Expr, right: &'static Expr, slot: SlotId) -> Flow {
        if !op.is_comparison() {
            let callee = self.callee(slot);
            let result = self.call_with(callee, Vec::new(), [left, right])?;
            return self.operator_result(result);
        }
        // A comparison borrows its operands, except that a scalar is read before the right side runs.
        let mut operand = |expr| -> Flow<Place> {
            let place = self.place(expr, false)?;
            Ok(if place.is_scalar() { Place::Value(self.load(&place)?) } else { place })
        };
        let (left, right) = (operand(left)?, operand(right)?);
        let scalars = self.strip(left.clone())?.is_scalar() && self.strip(right.clone())?.is_scalar();
        let args = vec![left.pointer(), right.pointer()];
        if scalars {
            return self.operator(op, &args);
        }
        let callee = self.callee(slot);
        let outcome = self.call(callee, args)?;
        let accepted: &[&str] = match op {
            Op::Eq => return Ok(outcome),
            Op::Ne => return self.operator(Op::Not, &[outcome]),
            Op::Lt => &["Less"],
            Op::Le => &["Less", "Equal"],
            Op::Gt => &["Greater"],
            _ => &["Greater", "Equal"],
        };
        let outcome = Place::Value(outcome);
        let ordered = self.is_variant(&outcome, "Some")?;
        let is_accepted = |this: &mut Self| {
            let order = this.field(&outcome, Some("Some"), Member::At(0))?;
            let mut any = Operand::bool(false);
            for name in accepted {
                let is_this = this.is_variant(&order, name)?;
                any = this.compute(Op::Or, &[any, is_this]);
            }
            Ok(any.into())
        };
        self.branch(ordered, is_accepted, |_| Ok(Operand::bool(false).into()))
    }

    pub(super) fn compound(
        &mut self,
        place: &'static Expr,
        value: &'static Expr,
        slot: SlotId,
        order: Option<SlotId>,
    ) -> Flow {
        let value_first = order.is_none_or(|order| matches!(self.slot(order), Resolved::Flag(true)));
        let callee = self.callee(slot);
        let early = value_first.then(|| self.argument(&callee, 1, value)).transpose()?;
        let place = self.place(place, true)?;
        let value = early.map_or_else(|| self.argument(&callee, 1, value), Ok)?;
        self.call(callee, vec![place.pointer(), value])
    }

    /// `array[index]`, for a position or a range.
    pub(super) fn index(&mut self, array: &Place, index: &Value) -> Flow<Place> {
        let len = self.len(array)?;
        let Value::Record(Form::Variant(range), bounds) = index else {
            let position = index.operand();
            let inside = self.compute(Op::Lt, &[position, len]);
            self.check(CheckKind::Index, inside, &[position, len])?;
            return self.element(array, position);
        };
        let ([start, end], valid) = self.span(range, bounds, len);
        self.check(CheckKind::Range, valid, &[start, end, len])?;
        let len = self.compute(Op::Sub, &[end, start]);
        self.subslice(array, start, len)
    }

    /// Whether [`index`](Self::index) would succeed.
    pub(super) fn is_within(&mut self, array: &Place, index: &Value) -> Flow<Operand> {
        let len = self.len(array)?;
        Ok(match index {
            Value::Record(Form::Variant(range), bounds) => self.span(range, bounds, len).1,
            _ => self.compute(Op::Lt, &[index.operand(), len]),
        })
    }

    /// Where a range starts and ends among `len` elements, and whether it lies among them.
    fn span(&mut self, range: &Variant, bounds: &[Value], len: Operand) -> ([Operand; 2], Operand) {
        let bound = |value: &Value, missing| if let Value::Scalar(bound) = value { *bound } else { missing };
        let start = bound(&bounds[0], self.size(0));
        let written_end = bound(&bounds[1], len);
        let inclusive = range.is(&RANGE_INCLUSIVE);
        let ends_inside = self.compute(if inclusive { Op::Lt } else { Op::Le }, &[written_end, len]);
        let end = self.compute_with(Op::Add, written_end, inclusive.into());
        let ordered = self.compute(Op::Le, &[start, end]);
        ([start, end], self.compute(Op::And, &[ordered, ends_inside]))
    }
}
