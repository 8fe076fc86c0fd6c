//! Closures: what they capture, and calls of them.
//!
//! Rust captures places, not variables. A closure that only goes through a reference holds what that pointed to
//! when the closure was made, at every depth, and one that moves a value owns it. Either variable may then be assigned again.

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
    /// The field is a reference to the place.
    Borrowed,
    /// The field is a reference to a copy, which nothing changes.
    Copied,
    /// The field is the value.
    Owned,
    /// A struct or tuple, whose fields are captured each in its own way.
    Parts(Form, Vec<Capture>),
    /// A reference that the closure only goes through, and how it captures what that pointed to.
    Through(Box<Capture>),
}

/// What one use needs of a place that holds no reference. The greatest need among its uses decides.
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
                self.capture(place, capture.uses, false, &mut fields)?
            });
        }
        let Activation { function, item, slots, .. } = self.current();
        let instance = ClosureInstance { closure, function, item: *item, slots: slots.clone(), captures };
        Ok(Value::Record(Form::Closure(Rc::new(instance)), fields.into()))
    }

    /// Captures `place` for `uses`, whose paths start there, and adds what that takes to `fields`.
    /// Nothing can be moved from `behind` a reference.
    fn capture(
        &mut self,
        place: Place,
        uses: &[Use],
        behind: bool,
        fields: &mut Vec<Value>,
    ) -> Flow<Capture> {
        let first_field = fields.len();
        let spares_the_whole = |it: &Use| !it.path.is_empty() || matches!(it.access, Access::Inspect);
        let capture = if place.holds_pointer() {
            self.capture_through(&place, uses, fields)?
        } else if let Some((form, arity)) = place.record_form()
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
                parts.push(self.capture(
                    part,
                    &Vec::from_iter(uses.iter().filter_map(inner)),
                    behind,
                    fields,
                )?);
            }
            let borrows_all = parts.iter().all(|part| matches!(part, Capture::Borrowed));
            if borrows_all && !matches!(place, Place::Parts(..)) {
                Capture::Borrowed
            } else {
                Capture::Parts(form, parts)
            }
        } else {
            let may_change = !behind && !matches!(place, Place::Value(_));
            match uses.iter().filter(|_| may_change).map(|it| self.need(it)).max() {
                None | Some(Need::Borrow) => Capture::Borrowed,
                Some(Need::PresentValue) => {
                    fields.push(Place::Value(self.load(&place)?).pointer());
                    Capture::Copied
                }
                Some(Need::Move) => {
                    fields.push(self.load(&place)?);
                    Capture::Owned
                }
            }
        };
        if matches!(capture, Capture::Borrowed) {
            fields.truncate(first_field);
            fields.push(place.pointer());
        }
        Ok(capture)
    }

    /// The same for a place that holds a reference.
    fn capture_through(&mut self, place: &Place, uses: &[Use], fields: &mut Vec<Value>) -> Flow<Capture> {
        let mut onward = Vec::new();
        for it in uses {
            let access = match it.access {
                Access::MoveInward => {
                    onward.push(Use { path: &[], access: Access::Borrow(0), moves: None });
                    continue;
                }
                access if !it.path.is_empty() => access,
                Access::Borrow(0) => return Ok(Capture::Borrowed),
                Access::Borrow(derefs) => Access::Borrow(derefs - 1),
                access => {
                    let wanted = self.references_wanted(access);
                    if self.strip_to(place.clone(), wanted)?.1 < wanted {
                        return Ok(Capture::Borrowed);
                    }
                    access
                }
            };
            onward.push(Use { access, ..*it });
        }
        let target = self.deref(place)?;
        Ok(match self.capture(target, &onward, true, fields)? {
            Capture::Borrowed if matches!(place, Place::Value(_)) => Capture::Borrowed,
            inner => Capture::Through(inner.into()),
        })
    }

    /// How many references the value has that `access` makes of a place.
    fn references_wanted(&mut self, access: Access) -> usize {
        match access {
            Access::Take(slot) => self.indirection_in(slot).references,
            Access::Receiver(slot) if let Resolved::Call(describe, _) = self.slot(slot) => {
                describe().params.first().map_or(0, |receiver| receiver.references)
            }
            _ => 0,
        }
    }

    fn need(&mut self, it: &Use) -> Need {
        let moves = it.moves.is_some_and(|slot| matches!(self.slot(slot), Resolved::Flag(true)));
        match it.access {
            Access::Inspect | Access::Base => Need::PresentValue,
            Access::Take(_) | Access::Receiver(_) | Access::MoveInward if moves => {
                match self.references_wanted(it.access) {
                    0 => Need::Move,
                    // A `&mut` in an enum is moved or reborrowed, and neither changes the enum.
                    _ if !it.path.is_empty() => Need::PresentValue,
                    _ => Need::Borrow,
                }
            }
            _ => Need::Borrow,
        }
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
        match capture {
            Capture::Parts(form, parts) => {
                let parts = parts.iter().map(|part| self.captured(closure, part, next_field));
                return Ok(Place::Parts(form.clone(), parts.collect::<Flow<_>>()?));
            }
            Capture::Through(target) => {
                return Ok(Place::Pointing(self.captured(closure, target, next_field)?.into()));
            }
            _ => {}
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
            Self::Borrowed | Self::Copied | Self::Through(_) => false,
            Self::Owned => true,
            Self::Parts(_, parts) => parts.iter().any(Self::owns),
        }
    }
}
