//! Expressions as values.

use super::control::Join;
use super::value::{Form, Place, Value};
use super::{Flow, Lowerer};
use crate::describe::tree::{Constructor, Expr, LabelId, Literal, LocalId, Member, Pat, SlotId, Type};
use crate::describe::{DeviceType, Indirection, RANGE, RANGE_INCLUSIVE, Resolved, Variant};
use crate::error::Location;
use crate::ir::{Constant, Op, Operand, ScalarType};

type Child = Option<&'static Expr>;

/// Whether a condition binds names with `let`.
fn has_bindings(condition: &Expr) -> bool {
    match condition {
        Expr::At(_, inner) => has_bindings(inner),
        Expr::And(left, right) => has_bindings(left) || has_bindings(right),
        _ => matches!(condition, Expr::Matches(..)),
    }
}

impl Lowerer {
    pub(super) fn at_line<T>(&mut self, line: u32, inside: impl FnOnce(&mut Self) -> T) -> T {
        let (outer, function) = (self.at, self.current().function);
        if !function.tracks_caller {
            self.at = Location { file: function.file, line };
        }
        let result = inside(self);
        self.at = outer;
        result
    }

    pub(super) fn local(&mut self, local: LocalId) -> Place {
        self.current().locals[local].clone().expect("a local is bound before it is used")
    }

    fn scalar_type(&mut self, ty: Type) -> ScalarType {
        match ty {
            Type::Written(ty) => ty,
            Type::Inferred(slot) if let Resolved::Type(ty) = self.slot(slot) => ty,
            Type::Inferred(_) => unreachable!("the macro made this slot a type"),
        }
    }

    pub(super) fn count_in(&mut self, slot: SlotId) -> usize {
        let Resolved::Count(count) = self.slot(slot) else {
            unreachable!("the macro made this slot a count")
        };
        count
    }

    pub(super) fn indirection_in(&mut self, slot: SlotId) -> Indirection {
        let Resolved::Indirection(indirection) = self.slot(slot) else {
            unreachable!("the macro made this slot a coercion")
        };
        indirection
    }

    pub(super) fn constant_in(&mut self, slot: SlotId) -> Flow {
        let Resolved::Constant(bind) = self.slot(slot) else {
            unreachable!("the macro made this slot a constant")
        };
        self.constant(bind)
    }

    pub(super) fn literal(&self, literal: Literal, ty: ScalarType) -> Operand {
        let bits = match literal {
            Literal::Int(bits) => bits,
            Literal::Float(narrow, _) if ty == ScalarType::F32 => narrow.to_bits().into(),
            Literal::Float(_, wide) => wide.to_bits().into(),
        };
        self.narrow(Constant::new(ty, bits))
    }

    pub(super) fn values(&mut self, exprs: &'static [Expr]) -> Flow<Vec<Value>> {
        exprs.iter().map(|expr| self.value(expr)).collect()
    }

    fn value_or_unit(&mut self, expr: Child) -> Flow {
        expr.map_or(Ok(Value::unit()), |expr| self.value(expr))
    }

    pub(super) fn value(&mut self, expr: &'static Expr) -> Flow {
        match *expr {
            Expr::At(line, inner) => self.at_line(line, |this| this.value(inner)),
            Expr::Local(_) | Expr::Field(..) | Expr::Index(..) | Expr::Deref(..) => {
                let place = self.place(expr, false)?;
                self.load(&place)
            }
            Expr::Literal(literal, ty) => {
                let ty = self.scalar_type(ty);
                Ok(self.literal(literal, ty).into())
            }
            Expr::Position(position) => Ok(self.position(position).into()),
            Expr::Constant(slot) => self.constant_in(slot),
            Expr::Coerce(value, slot) => {
                let to = self.indirection_in(slot);
                self.coerced(value, to)
            }
            Expr::Function(name, slot) => {
                Ok(Value::Record(Form::Function(self.chosen(name, slot)?.0), [].into()))
            }
            Expr::Closure(closure) => self.closure(closure),
            Expr::Tuple(fields) => Ok(Value::tuple(self.values(fields)?)),
            Expr::Array(elements) => {
                let elements = self.values(elements)?;
                self.array_of(elements)
            }
            Expr::Repeat(element, len) => Ok(Value::Repeat(self.value(element)?.into(), self.count_in(len))),
            Expr::Construct(slot, name, fields, base) => self.construct(slot, name, fields, base),
            Expr::Range { start, end, inclusive } => {
                // A missing bound is `()`.
                let bounds = [self.value_or_unit(start)?, self.value_or_unit(end)?];
                Ok(Value::Record(
                    Form::Variant(if inclusive { &RANGE_INCLUSIVE } else { &RANGE }),
                    bounds.into(),
                ))
            }
            Expr::Borrow { place, mutable } => {
                let place = self.place(place, mutable)?;
                self.borrow(place, mutable)
            }
            Expr::Unary(op, operand, slot) => self.unary(op, operand, slot),
            Expr::Binary(op, left, right, slot) => self.binary(op, left, right, slot),
            Expr::Compound(place, value, slot, order) => self.compound(place, value, slot, order),
            Expr::And(left, right) => {
                let left = self.value(left)?.operand();
                self.branch(left, |this| this.value(right), |_| Ok(Operand::bool(false).into()))
            }
            Expr::Or(left, right) => {
                let left = self.value(left)?.operand();
                self.branch(left, |_| Ok(Operand::bool(true).into()), |this| this.value(right))
            }
            Expr::Cast(value, ty) => {
                let (value, ty) = (self.value(value)?, self.scalar_type(ty));
                let operand = if let Value::Scalar(operand) = value {
                    operand
                } else {
                    self.discriminant(&value, self.resolve(ty))?
                };
                Ok(self.cast(operand, self.resolve(ty)).into())
            }
            Expr::Assign(place, value) => {
                let value = self.value(value)?;
                self.assign(place, value).map(|()| Value::unit())
            }
            Expr::Call(name, slot, args) => {
                let (_, callee) = self.chosen(name, slot)?;
                self.call_with(callee, Vec::new(), args)
            }
            Expr::Method(name, slot, args) => self.method_call(name, slot, args),
            Expr::CallValue(callee, args) => {
                let callee = self.place(callee, false)?;
                let callee = self.strip(callee)?;
                let args = self.values(args)?;
                self.call_value(callee, args)
            }
            Expr::Block(statements, value) => {
                self.values(statements)?;
                self.value_or_unit(value)
            }
            Expr::Labeled(label, body) => self.with_label(label, false, |this| this.value(body)),
            Expr::Let { pattern, value, otherwise } => {
                self.let_statement(pattern, value, otherwise).map(|()| Value::unit())
            }
            Expr::If(condition, then, otherwise) => self.if_else(condition, then, otherwise),
            Expr::Match(value, arms) => self.match_arms(value, arms),
            Expr::Loop(repeat) => self.loop_statement(repeat),
            Expr::Break(label, value) => {
                let value = self.value_or_unit(value)?;
                Err(self.jump_to(label, false, value))
            }
            Expr::Continue(label) => Err(self.jump_to(label, true, Value::unit())),
            Expr::Try(operand, label, conversion) => self.unwrap_or_return(operand, label, conversion),
            Expr::Panic(message, args) => {
                let args = self.values(args)?;
                self.panic(message, &args)
            }
            Expr::Print(message, args) => {
                let args = self.values(args)?;
                self.print(message, &args)
            }
            Expr::Terminate if self.may_terminate => Err(self.exit()),
            Expr::Terminate => Err(self.error(
                "this kernel needs all its threads to finish, so what it calls cannot use `terminate!()`; \
                 return a value, or `panic!`",
            )),
            Expr::Ignore | Expr::Matches(..) => {
                unreachable!("rustc allows this only in an assignment or a condition")
            }
        }
    }

    fn assign(&mut self, target: &'static Expr, value: Value) -> Flow<()> {
        match target {
            Expr::Ignore => Ok(()),
            Expr::Coerce(target, slot) => {
                let to = self.indirection_in(*slot);
                let value = self.coerce(value, to.references)?;
                self.assign(target, value)
            }
            Expr::Tuple(targets) => targets.iter().enumerate().try_for_each(|(index, target)| {
                let whole = Place::Value(value.clone());
                let part = match value.array_len() {
                    Some(_) => self.element(&whole, self.size(index))?,
                    None => self.field(&whole, None, Member::At(index))?,
                };
                let part = self.load(&part)?;
                self.assign(target, part)
            }),
            _ => {
                let place = self.place(target, true)?;
                self.store(&place, value)
            }
        }
    }

    fn construct(
        &mut self,
        slot: SlotId,
        constructor: Constructor,
        written: &'static [(&'static str, Expr)],
        base: Child,
    ) -> Flow {
        let Resolved::Variants(variants) = self.slot(slot) else {
            unreachable!("the macro made this slot a type")
        };
        let is_meant = |variant: &&Variant| {
            variant.family.is_empty() || (variant.name == constructor.name && !constructor.may_be_alias)
        };
        let variant = variants.iter().find(is_meant).ok_or_else(|| self.renamed_variant(constructor.name))?;
        let values = written.iter().map(|(_, value)| self.value(value)).collect::<Flow<Vec<_>>>()?;
        let base = base.map(|base| self.place(base, false)).transpose()?;
        let fields = variant.fields.iter().map(|field| {
            match (written.iter().position(|(name, _)| name == field), &base) {
                (Some(position), _) => Ok(values[position].clone()),
                (None, base) => {
                    let place = self.field(
                        base.as_ref().expect("rustc has checked the fields"),
                        None,
                        Member::Named(field),
                    )?;
                    self.load(&place)
                }
            }
        });
        Ok(Value::Record(Form::Variant(variant), fields.collect::<Flow<_>>()?))
    }

    /// An enum's discriminant, as a `ty`.
    pub(super) fn discriminant(&mut self, value: &Value, ty: ScalarType) -> Flow<Operand> {
        let of = |this: &Self, form: &Form| match form {
            Form::Variant(variant) => Ok(Operand::new(ty, variant.discriminant as u128)),
            _ => Err(this.error("only numbers and enums can be cast")),
        };
        match value {
            Value::Record(form, _) => of(self, form),
            Value::Choice(tag, cases) => {
                let mut number = of(self, &cases[0].0)?;
                for (form, _) in &cases[1..] {
                    let own = self.tag_of(form);
                    let is_this = self.compute(Op::Eq, &[*tag, own]);
                    number = self.compute(Op::Select, &[is_this, of(self, form)?, number]);
                }
                Ok(number)
            }
            _ => of(self, &Form::Tuple),
        }
    }

    fn let_statement(&mut self, pattern: &'static Pat, value: Child, otherwise: Child) -> Flow<()> {
        let Some(value) = value else {
            self.declare(pattern);
            return Ok(());
        };
        let place = self.scrutinee(value, [pattern])?;
        match otherwise {
            None => self.bind(pattern, place, None)?,
            Some(otherwise) => {
                self.labeled(|this, done| {
                    this.attempt(done, |this, fail| {
                        this.bind(pattern, place, Some(fail)).map(|()| Value::unit())
                    })?;
                    this.value(otherwise)
                })?;
            }
        }
        self.name_bindings(pattern);
        Ok(())
    }

    /// The `?` operator.
    fn unwrap_or_return(&mut self, operand: &'static Expr, label: LabelId, conversion: SlotId) -> Flow {
        let operand = Place::Value(self.value(operand)?);
        let convert =
            if let Resolved::Callee(convert) = self.slot(conversion) { Some(convert) } else { None };
        let [success, failure] = if convert.is_some() { ["Ok", "Err"] } else { ["Some", "None"] };
        let has_failed = self.is_variant(&operand, failure)?;
        self.when(has_failed, |this| {
            let result = match convert {
                None => Value::Record(Form::Variant(&Option::<()>::VARIANTS[0]), [].into()),
                Some(convert) => {
                    let error = this.field(&operand, Some(failure), Member::At(0))?;
                    let error = this.load(&error)?;
                    let converted = this.call(convert(), vec![error])?;
                    Value::Record(Form::Variant(&Result::<(), ()>::VARIANTS[1]), [converted].into())
                }
            };
            Err(this.jump_to(label, false, result))
        })?;
        let payload = self.field(&operand, Some(success), Member::At(0))?;
        self.load(&payload)
    }

    /// Goes on, with the condition's bindings, if it holds; else to the end of `fail`.
    pub(super) fn condition(&mut self, condition: &'static Expr, fail: Join) -> Flow<()> {
        match *condition {
            Expr::At(line, inner) => self.at_line(line, |this| this.condition(inner, fail)),
            Expr::And(left, right) if has_bindings(condition) => {
                self.condition(left, fail)?;
                self.condition(right, fail)
            }
            Expr::Matches(pattern, value) => {
                let place = self.scrutinee(value, [pattern])?;
                self.bind(pattern, place, Some(fail))
            }
            _ => {
                let holds = self.value(condition)?.operand();
                self.require(holds, fail)
            }
        }
    }

    fn if_else(&mut self, condition: &'static Expr, then: &'static Expr, otherwise: Child) -> Flow {
        if !has_bindings(condition) {
            let holds = self.value(condition)?.operand();
            return self.branch(holds, |this| this.value(then), |this| this.value_or_unit(otherwise));
        }
        self.labeled(|this, done| {
            this.attempt(done, |this, fail| {
                this.condition(condition, fail)?;
                this.value(then)
            })?;
            this.value_or_unit(otherwise)
        })
    }

    /// Ends `done` with the value of `path`, unless that fails: then control goes on after this call.
    pub(super) fn attempt(&mut self, done: Join, path: impl FnOnce(&mut Self, Join) -> Flow) -> Flow<()> {
        let failed = self.labeled(|this, fail| {
            let value = path(this, fail)?;
            Err(this.jump(done, value))
        });
        failed.map(drop)
    }
}
