//! Inlines functions, and coerces their arguments.

use super::control::Join;
use super::value::{Place, Value};
use super::{Flow, Lowerer, Stop};
use crate::describe::tree::{Code, Expr, Function, LabelId, SlotId};
use crate::describe::{Body, Callee, Describer, Resolved};
use crate::error::Location;
use std::any::TypeId;
use std::rc::Rc;

/// Calls that nest deeper than this are taken to be recursive.
const DEEPEST: usize = 200;

/// A call in progress.
pub(super) struct Activation {
    pub function: &'static Function,
    /// The type of the function's item, which tells its generic instances apart.
    pub item: Option<TypeId>,
    pub slots: Rc<[Resolved]>,
    pub locals: Vec<Option<Place>>,
    /// The open targets of `break` and, marked `true`, of `continue`.
    pub labels: Vec<(LabelId, bool, Join)>,
}

impl Lowerer {
    pub(super) fn current(&mut self) -> &mut Activation {
        self.calls.last_mut().expect("lowering is inside the kernel")
    }

    pub(super) fn slot(&mut self, slot: SlotId) -> Resolved {
        self.current().slots[slot]
    }

    /// The impl of an operator.
    pub(super) fn callee(&mut self, slot: SlotId) -> Callee {
        match self.slot(slot) {
            Resolved::Callee(describe) => describe(),
            _ => unreachable!("the macro made this slot a callee"),
        }
    }

    /// The function that rustc chose for `name`, or an error if the twin in `slot` may be another's.
    pub(super) fn chosen(&mut self, name: &str, slot: SlotId) -> Flow<(Describer, Callee)> {
        let Resolved::Call(describe, chosen) = self.slot(slot) else {
            unreachable!("the macro made this slot a call")
        };
        let callee = describe();
        match callee.origin.objection(name, chosen) {
            Some(objection) => Err(self.error(objection)),
            None => Ok((Describer(describe), callee)),
        }
    }

    /// The value of `expr`, coerced to the parameter of `callee` at `position`.
    pub(super) fn argument(&mut self, callee: &Callee, position: usize, expr: &'static Expr) -> Flow {
        match callee.params.get(position) {
            Some(param) => self.coerced(expr, *param),
            None => self.value(expr),
        }
    }

    /// Calls `callee` with `values`, followed by those of `exprs`.
    pub(super) fn call_with(
        &mut self,
        callee: Callee,
        mut values: Vec<Value>,
        exprs: impl IntoIterator<Item = &'static Expr>,
    ) -> Flow {
        for expr in exprs {
            values.push(self.argument(&callee, values.len(), expr)?);
        }
        self.call(callee, values)
    }

    pub(super) fn call(&mut self, callee: Callee, args: Vec<Value>) -> Flow {
        let (function, slots) = match callee.body {
            Body::Intrinsic(intrinsic) => return self.intrinsic(intrinsic, &args),
            Body::Tree(function, slots) => (function, slots.into()),
        };
        let locals = vec![None; function.locals.len()];
        let activation = Activation { function, item: callee.origin.item, slots, locals, labels: Vec::new() };
        match &function.ptx {
            Some(ptx) => {
                self.inline_ptx(ptx, &args.clone(), |this| this.run(activation, &function.code, args))
            }
            None => self.run(activation, &function.code, args),
        }
    }

    pub(super) fn run(&mut self, activation: Activation, code: &'static Code, args: Vec<Value>) -> Flow {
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

    pub(super) fn method_call(&mut self, name: &str, slot: SlotId, args: &'static [Expr]) -> Flow {
        let (_, callee) = self.chosen(name, slot)?;
        let wanted = *callee.params.first().ok_or_else(|| self.unexpected("a method"))?;
        let receiver = self.place(&args[0], wanted.mutable)?;
        let receiver = match self.strip_to(receiver, wanted.references)? {
            (place, references) if references == wanted.references => self.load(&place)?,
            (place, _) => self.borrow(place, wanted.mutable)?,
        };
        self.call_with(callee, vec![receiver], &args[1..])
    }
}
