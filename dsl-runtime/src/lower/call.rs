//! Inlines functions and closures.

use super::control::Join;
use super::place::Member;
use super::value::{Form, Place, Value};
use super::{Flow, Lowerer, Stop};
use crate::describe::tree::{Closure, Code, Expr, Function, LabelId, SlotId};
use crate::describe::{Body, Callee, Resolved};
use crate::error::Location;
use std::rc::Rc;

/// Calls that nest deeper than this are taken to be recursive.
const DEEPEST: usize = 200;

/// A call in progress.
pub(super) struct Activation {
    pub function: &'static Function,
    slots: Rc<[Resolved]>,
    pub locals: Vec<Option<Place>>,
    /// The open targets of `break` and, marked `true`, of `continue`.
    pub labels: Vec<(LabelId, bool, Join)>,
}

pub(super) struct ClosureInstance {
    closure: &'static Closure,
    function: &'static Function,
    slots: Rc<[Resolved]>,
}

impl Lowerer {
    pub(super) fn current(&mut self) -> &mut Activation {
        self.calls.last_mut().expect("lowering is inside the kernel")
    }

    pub(super) fn slot(&mut self, slot: SlotId) -> Resolved {
        self.current().slots[slot]
    }

    pub(super) fn callee(&mut self, slot: SlotId) -> Callee {
        match self.slot(slot) {
            Resolved::Callee(describe) => describe(),
            _ => unreachable!("the macro made this slot a callee"),
        }
    }

    pub(super) fn call(&mut self, callee: Callee, args: Vec<Value>) -> Flow {
        let (function, slots) = match callee.body {
            Body::Intrinsic(intrinsic) => return self.intrinsic(intrinsic, &args),
            Body::Tree(function, slots) => (function, slots.into()),
        };
        let activation =
            Activation { function, slots, locals: vec![None; function.locals.len()], labels: Vec::new() };
        match &function.ptx {
            Some(ptx) => {
                self.inline_ptx(ptx, &args.clone(), |this| this.run(activation, &function.code, args))
            }
            None => self.run(activation, &function.code, args),
        }
    }

    fn run(&mut self, activation: Activation, code: &'static Code, args: Vec<Value>) -> Flow {
        if self.calls.len() == DEEPEST {
            return Err(self.recursion());
        }
        let (caller, function) = (self.at, activation.function);
        if !function.tracks_caller {
            self.at = Location { file: function.file, line: function.line };
        }
        self.calls.push(activation);
        let result = self.with_label(code.label, false, |this| {
            for (param, arg) in code.params.iter().zip(args) {
                this.bind(param, Place::Value(arg), None)?;
            }
            this.value(&code.body)
        });
        self.calls.pop();
        self.at = caller;
        result
    }

    fn recursion(&self) -> Stop {
        let mut names: Vec<_> =
            self.calls[DEEPEST / 2..].iter().map(|call| format!("`{}`", call.function.name)).collect();
        names.sort();
        names.dedup();
        self.error(format!(
            "device functions are inlined, so they cannot be recursive, but these call each other: {}",
            names.join(", ")
        ))
    }

    pub(super) fn with_label(
        &mut self,
        label: LabelId,
        continues: bool,
        inside: impl FnOnce(&mut Self) -> Flow,
    ) -> Flow {
        self.labeled(|this, join| this.naming(label, continues, join, inside))
    }

    /// Makes `join` the target of the tree's `label`.
    pub(super) fn naming<T>(
        &mut self,
        label: LabelId,
        continues: bool,
        join: Join,
        inside: impl FnOnce(&mut Self) -> T,
    ) -> T {
        self.current().labels.push((label, continues, join));
        let result = inside(self);
        self.current().labels.pop();
        result
    }

    pub(super) fn jump_to(&mut self, label: LabelId, continues: bool, value: Value) -> Stop {
        let target =
            self.current().labels.iter().rev().find(|target| (target.0, target.1) == (label, continues));
        let join = target.expect("rustc has checked the label").2;
        self.jump(join, value)
    }

    pub(super) fn method_call(&mut self, slot: SlotId, args: &'static [Expr]) -> Flow {
        let callee = self.callee(slot);
        let (wanted, mutable) = (callee.receiver.references, callee.receiver.mutable);
        let receiver = self.place(&args[0], mutable)?;
        let mut values = vec![match self.strip_to(receiver, wanted)? {
            (place, references) if references == wanted => self.load(&place)?,
            (place, _) => self.borrow(place, mutable)?,
        }];
        values.extend(self.values(&args[1..])?);
        self.call(callee, values)
    }

    pub(super) fn closure(&mut self, closure: &'static Closure) -> Flow {
        let captures = closure.captures.iter().map(|&local| {
            let place = self.local(local);
            if closure.moves { self.load(&place) } else { Ok(place.pointer()) }
        });
        let captures = captures.collect::<Flow<_>>()?;
        let Activation { function, slots, .. } = self.current();
        Ok(Value::Record(
            Form::Closure(Rc::new(ClosureInstance { closure, function, slots: slots.clone() })),
            captures,
        ))
    }

    /// Calls the closure or function at `place`.
    pub(super) fn call_value(&mut self, place: Place, args: Vec<Value>) -> Flow {
        let place = self.strip(place)?;
        self.through(&place, &mut |this, place| match this.load(place)? {
            Value::Record(Form::Function(describer), first) => {
                this.call(describer.0(), [&first[..], &args].concat())
            }
            Value::Record(Form::Closure(instance), _) => {
                this.call_closure(&instance, place.clone(), args.clone())
            }
            _ => Err(this.error("this cannot be called on the device")),
        })
    }

    fn call_closure(&mut self, instance: &ClosureInstance, mut place: Place, args: Vec<Value>) -> Flow {
        let ClosureInstance { closure, function, .. } = *instance;
        if closure.moves
            && let Place::Value(captures) = place
        {
            // A `FnOnce` changes its captures without being `mut`.
            place = self.variable_with(None, captures)?;
        }
        let mut locals = vec![None; function.locals.len()];
        for (index, &local) in closure.captures.iter().enumerate() {
            let capture = self.field(&place, None, Member::At(index))?;
            locals[local] = Some(if closure.moves { capture } else { self.deref(&capture)? });
        }
        self.run(
            Activation { function, slots: instance.slots.clone(), locals, labels: Vec::new() },
            &closure.code,
            args,
        )
    }
}
