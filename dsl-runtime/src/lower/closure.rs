//! Closures: what they capture, and calls of them.
//!
//! Rust captures places, not variables. A closure that only goes through a reference holds what that pointed to
//! when the closure was made, and one that moves a value owns it. Either variable may then be assigned again.

use super::call::Activation;
use super::value::{Form, Place, Value};
use super::{Flow, Lowerer};
use crate::describe::Resolved;
use crate::describe::tree::{Access, Closure, Function, Member, Use};
use std::any::TypeId;
use std::rc::Rc;

pub(super) struct ClosureInstance {
    closure: &'static Closure,
    function: &'static Function,
    item: Option<TypeId>,
    slots: Rc<[Resolved]>,
    /// One for each captured variable. Their leaves are the fields of the closure's value, in order.
    captures: Vec<Capture>,
}

enum Capture {
    /// The field is a reference to the place, or to a copy that nothing changes.
    Reference,
    /// The field is the value.
    Owned,
    /// A struct or tuple, whose fields are captured each in its own way.
    Parts(Form, Vec<Capture>),
}

/// What one use needs of a place. The greatest need among its uses decides.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Need {
    PresentValue,
    Borrow,
    Move,
}

impl Lowerer {
    pub(super) fn closure(&mut self, closure: &'static Closure) -> Flow {
        let mut fields = Vec::new();
        let mut captures = Vec::new();
        for capture in closure.captures {
            let place = self.local(capture.local);
            captures.push(if closure.moves {
                fields.push(self.load(&place)?);
                Capture::Owned
            } else {
                self.capture(place, capture.uses, &mut fields)?
            });
        }
        let Activation { function, item, slots, .. } = self.current();
        let instance = ClosureInstance { closure, function, item: *item, slots: slots.clone(), captures };
        Ok(Value::Record(Form::Closure(Rc::new(instance)), fields.into()))
    }

    /// Captures `place` for `uses`, whose paths start there, and adds what that takes to `fields`.
    fn capture(&mut self, place: Place, uses: &[Use], fields: &mut Vec<Value>) -> Flow<Capture> {
        let spares_the_whole = |it: &Use| !it.path.is_empty() || matches!(it.access, Access::Inspect);
        if let Some((form, arity)) = place.record_form()
            && (!uses.is_empty() || matches!(place, Place::Parts(..)))
            && uses.iter().all(spares_the_whole)
        {
            let mut parts = Vec::new();
            for index in 0..arity {
                let inner = |it: &Use| {
                    let (first, path) = it.path.split_first()?;
                    (form.position(*first, arity) == Some(index)).then_some(Use { path, ..*it })
                };
                let part = self.field(&place, None, Member::At(index))?;
                parts.push(self.capture(part, &Vec::from_iter(uses.iter().filter_map(inner)), fields)?);
            }
            return Ok(Capture::Parts(form, parts));
        }

        let mut need = if uses.is_empty() || matches!(place, Place::Value(_)) {
            Need::Borrow
        } else {
            Need::PresentValue
        };
        for it in uses {
            need = need.max(self.need(&place, it)?);
        }
        let (field, capture) = match need {
            Need::PresentValue => (Place::Value(self.load(&place)?).pointer(), Capture::Reference),
            Need::Borrow => (place.pointer(), Capture::Reference),
            Need::Move => (self.load(&place)?, Capture::Owned),
        };
        fields.push(field);
        Ok(capture)
    }

    fn need(&mut self, place: &Place, it: &Use) -> Flow<Need> {
        let is_reference = place.holds_pointer();
        Ok(match it.access {
            _ if is_reference && !it.path.is_empty() => Need::PresentValue,
            Access::Receiver { method, moves } => {
                let wanted = self.receiver_of(method)?.references;
                if wanted > self.strip_to(place.clone(), wanted)?.1 {
                    Need::Borrow
                } else {
                    self.need(place, &Use { access: Access::Take(Some(moves)), ..*it })?
                }
            }
            Access::Borrow => Need::Borrow,
            _ if is_reference => Need::PresentValue,
            Access::Follow => Need::Borrow,
            Access::Inspect | Access::Take(None) => Need::PresentValue,
            Access::Take(Some(moves)) => match self.slot(moves) {
                Resolved::Indirection(taken) if taken.references == 0 => Need::Move,
                // A `&mut` is moved or reborrowed, and neither changes the place.
                Resolved::Indirection(_) => Need::PresentValue,
                _ => Need::Borrow,
            },
        })
    }

    /// Calls the closure or function at `place`.
    pub(super) fn call_value(&mut self, place: Place, args: Vec<Value>) -> Flow {
        let place = self.strip(place)?;
        self.through(&place, &mut |this, place| match this.load(place)? {
            Value::Choice(tag, functions) => this.choose(tag, &functions, &mut |this, (form, fields)| {
                this.call_value(Place::Value(Value::Record(form.clone(), fields.clone())), args.clone())
            }),
            Value::Record(Form::Function(describer), first) => {
                this.call(describer.0(), [&first[..], &args].concat())
            }
            Value::Record(Form::Closure(instance), _) => {
                this.call_closure(&instance, place.clone(), args.clone())
            }
            _ => Err(this.unexpected("a function")),
        })
    }

    fn call_closure(&mut self, instance: &ClosureInstance, mut place: Place, args: Vec<Value>) -> Flow {
        let ClosureInstance { closure, function, item, .. } = *instance;
        if let Place::Value(captures) = &place
            && instance.captures.iter().any(Capture::owns)
        {
            // A `FnOnce` changes its captures without being `mut`.
            place = self.variable_with(None, captures.clone())?;
        }
        let mut locals = vec![None; function.locals.len()];
        let mut next_field = 0;
        for (variable, capture) in closure.captures.iter().zip(&instance.captures) {
            locals[variable.local] = Some(self.captured(&place, capture, &mut next_field)?);
        }
        let activation =
            Activation { function, item, slots: instance.slots.clone(), locals, labels: Vec::new() };
        self.run(activation, &closure.code, args)
    }

    /// The place that `capture` gives to the body of `closure`.
    fn captured(&mut self, closure: &Place, capture: &Capture, next_field: &mut usize) -> Flow<Place> {
        if let Capture::Parts(form, parts) = capture {
            let parts = parts.iter().map(|part| self.captured(closure, part, next_field));
            return Ok(Place::Parts(form.clone(), parts.collect::<Flow<_>>()?));
        }
        let field = self.field(closure, None, Member::At(*next_field))?;
        *next_field += 1;
        if capture.owns() { Ok(field) } else { self.deref(&field) }
    }
}

impl ClosureInstance {
    pub fn is(&self, other: &Self) -> bool {
        std::ptr::eq(self.closure, other.closure) && self.item == other.item
    }
}

impl Capture {
    fn owns(&self) -> bool {
        match self {
            Self::Reference => false,
            Self::Owned => true,
            Self::Parts(_, parts) => parts.iter().any(Self::owns),
        }
    }
}
