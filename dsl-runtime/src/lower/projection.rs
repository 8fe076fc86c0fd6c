//! Place expressions, and the coercion of references.

use super::value::{Place, Value};
use super::{Flow, Lowerer};
use crate::describe::tree::{Expr, Indexing, Member};
use crate::describe::{Body, Indirection, Intrinsic, Resolved};
use crate::ir::Operand;

/// A place, and the way to it. Rust follows that way only when it has evaluated every array index on it.
struct Route {
    root: Place,
    steps: Vec<Step>,
    end: Place,
}

#[derive(Clone, Copy)]
enum Step {
    Deref,
    /// These two go through any references first.
    Field(&'static str),
    Element(Operand),
}

impl From<Place> for Route {
    fn from(place: Place) -> Self {
        Self { root: place.clone(), steps: Vec::new(), end: place }
    }
}

fn is_place(expr: &Expr) -> bool {
    match expr {
        Expr::At(_, inner) => is_place(inner),
        _ => matches!(expr, Expr::Local(_) | Expr::Field(..) | Expr::Index(..) | Expr::Deref(..)),
    }
}

impl Lowerer {
    /// `mutable` says that the place may be written.
    pub(super) fn place(&mut self, expr: &'static Expr, mutable: bool) -> Flow<Place> {
        Ok(self.route(expr, mutable)?.end)
    }

    fn route(&mut self, expr: &'static Expr, mutable: bool) -> Flow<Route> {
        let (base, step) = match *expr {
            Expr::At(line, inner) => return self.at_line(line, |this| this.route(inner, mutable)),
            Expr::Local(local) => return Ok(self.local(local).into()),
            Expr::Index(indexing) => return self.indexed(indexing, mutable),
            Expr::Field(base, name) => (base, Step::Field(name)),
            Expr::Deref(pointer) => (pointer, Step::Deref),
            _ => {
                return Ok(Route::from(match self.value(expr)? {
                    value if mutable && value.pointee().is_none() => self.variable_with(None, value)?,
                    value => Place::Value(value),
                }));
            }
        };
        let mut route = self.route(base, mutable)?;
        route.end = self.step(route.end, step)?;
        route.steps.push(step);
        Ok(route)
    }

    fn step(&mut self, place: Place, step: Step) -> Flow<Place> {
        match step {
            Step::Deref => self.deref(&place),
            Step::Field(name) => {
                let record = self.strip(place)?;
                self.field(&record, None, Member::Named(name))
            }
            Step::Element(position) => {
                let array = self.strip(place)?;
                self.element(&array, position)
            }
        }
    }

    fn indexed(&mut self, indexing: &'static Indexing, mutable: bool) -> Flow<Route> {
        let mut route = self.route(&indexing.base, mutable)?;
        let mut base = self.strip(route.end.clone())?;
        let index = self.value(&indexing.index)?;
        let Resolved::Callee(describe) =
            self.slot(if mutable { indexing.exclusive } else { indexing.shared })
        else {
            return Err(self.error("this uses an `impl IndexMut` that lacks `#[device]`"));
        };
        let callee = describe();
        let (Body::Intrinsic(Intrinsic::IndexArray), Value::Scalar(position)) = (&callee.body, &index) else {
            let element = self.call(callee, vec![base.pointer(), index])?;
            return Ok(self.deref(&Place::Value(element))?.into());
        };
        if indexing.has_effects {
            let array =
                route.steps.iter().try_fold(route.root.clone(), |place, step| self.step(place, *step))?;
            base = self.strip(array)?;
        }
        route.end = self.index(&base, &index)?;
        route.steps.push(Step::Element(*position));
        Ok(route)
    }

    /// The value of `expr` as the type `to`.
    pub(super) fn coerced(&mut self, expr: &'static Expr, to: Indirection) -> Flow {
        let value = if to.mutable && is_place(expr) {
            // It is reborrowed, so any index on the way is an `IndexMut`.
            let place = self.place(expr, true)?;
            self.load(&place)?
        } else {
            self.value(expr)?
        };
        self.coerce(value, to.references)
    }

    /// Follows the references that `value` starts with until at most `references` are left.
    pub(super) fn coerce(&mut self, value: Value, references: usize) -> Flow {
        if references == 0 || !value.pointee().is_some_and(|target| target.holds_pointer()) {
            return Ok(value);
        }
        let (place, _) = self.strip_to(Place::Value(value), references)?;
        self.load(&place)
    }

    /// Coerces the elements of an array to the type with the fewest references among them.
    pub(super) fn array_of(&mut self, elements: Vec<Value>) -> Flow {
        let mut fewest = usize::MAX;
        for element in &elements {
            fewest = self.strip_to(Place::Value(element.clone()), fewest)?.1;
        }
        Ok(Value::Array(
            elements.into_iter().map(|element| self.coerce(element, fewest)).collect::<Flow<_>>()?,
        ))
    }
}
