//! Patterns and `match`. A pattern is a series of tests, each of which jumps away if it fails.

use super::control::Join;
use super::value::{Form, Place, Value};
use super::{Flow, Lowerer};
use crate::describe::tree::{Arm, Binding, Bound, Constructor, Expr, LocalId, Member, Pat};
use crate::ir::{Op, Operand, Role, Space};

/// Or-patterns side by side multiply, so a short pattern can have very many.
const MOST_ALTERNATIVES: usize = 4096;

/// Where a pattern is, within the whole.
#[derive(Clone, Copy)]
struct Context {
    /// Where to go if it does not match; `None` if it must.
    fail: Option<Join>,
    /// Whether it was reached through a reference, so that its bindings borrow.
    borrows: bool,
    /// Whether a guard follows, which runs once for each alternative that matches.
    guarded: bool,
}

fn children(pattern: &'static Pat) -> Vec<&'static Pat> {
    match pattern {
        Pat::Bind(_, _, inner) => inner.iter().copied().collect(),
        Pat::Reference(inner) => vec![inner],
        Pat::Tuple(parts) | Pat::Slice(parts) | Pat::TupleStruct(_, parts) | Pat::Or(parts) => {
            parts.iter().collect()
        }
        Pat::Struct(_, fields) => fields.iter().map(|(_, field)| field).collect(),
        _ => Vec::new(),
    }
}

fn bindings(pattern: &'static Pat) -> Vec<(LocalId, Binding)> {
    match pattern {
        Pat::Or(cases) => bindings(&cases[0]),
        Pat::Bind(local, mode, inner) => {
            [(*local, *mode)].into_iter().chain(inner.iter().copied().flat_map(bindings)).collect()
        }
        _ => children(pattern).into_iter().flat_map(bindings).collect(),
    }
}

/// Whether an or-pattern is tried one alternative at a time, instead of as one test.
fn is_expanded(pattern: &'static Pat, guarded: bool) -> bool {
    matches!(pattern, Pat::Or(_)) && (guarded || !bindings(pattern).is_empty())
}

/// Every way to choose among the expanded or-patterns, in Rust's order. Each lists its choices as they are met.
fn alternatives(pattern: &'static Pat, guarded: bool) -> Vec<Vec<usize>> {
    let each = children(pattern).into_iter().map(|child| alternatives(child, guarded));
    match pattern {
        _ if is_expanded(pattern, guarded) => each
            .enumerate()
            .flat_map(|(case, ways)| ways.into_iter().map(move |way| [vec![case], way].concat()))
            .collect(),
        Pat::Or(_) => vec![Vec::new()],
        _ => each.fold(vec![Vec::new()], |firsts, lasts| {
            firsts
                .iter()
                .flat_map(|first| lasts.iter().map(move |last| [&first[..], last].concat()))
                .collect()
        }),
    }
}

fn count_alternatives(pattern: &'static Pat, guarded: bool) -> usize {
    let each = children(pattern).into_iter().map(|child| count_alternatives(child, guarded));
    match pattern {
        _ if is_expanded(pattern, guarded) => each.fold(0, usize::saturating_add),
        Pat::Or(_) => 1,
        _ => each.fold(1, usize::saturating_mul),
    }
}

fn is_rest(pattern: &Pat) -> bool {
    matches!(pattern, Pat::Rest | Pat::Bind(_, _, Some(Pat::Rest)))
}

type Choices<'a> = std::slice::Iter<'a, usize>;

impl Lowerer {
    /// The place that `patterns` are matched against.
    pub(super) fn scrutinee(
        &mut self,
        value: &'static Expr,
        patterns: impl IntoIterator<Item = &'static Pat>,
    ) -> Flow<Place> {
        let mutable = patterns.into_iter().flat_map(bindings).any(|(_, mode)| mode == Binding::RefMut);
        self.place(value, mutable)
    }

    /// `let pattern;`
    pub(super) fn declare(&mut self, pattern: &'static Pat) {
        for (local, _) in bindings(pattern) {
            let name = self.current().function.locals[local];
            self.current().locals[local] = Some(self.variable(Some(name)));
        }
    }

    pub(super) fn first_name(&mut self, pattern: &'static Pat) -> Option<&'static str> {
        bindings(pattern).first().map(|(local, _)| self.current().function.locals[*local])
    }

    /// Gives the names of a `let` to the temporaries and shared arrays that it binds.
    pub(super) fn name_bindings(&mut self, pattern: &'static Pat) {
        let function = self.current().function;
        for (local, _) in bindings(pattern) {
            let (name, Place::Value(value)) = (function.locals[local], self.local(local)) else { continue };
            if let Value::Scalar(Operand::Var(var)) = value {
                let var = &mut self.kernel.vars[var.0];
                // The user's name wins over one from inside the library.
                if var.role == Role::Temporary {
                    var.name = Some(name.into());
                    var.role = if function.tracks_caller { Role::Temporary } else { Role::Named };
                }
            }
            let place =
                value.pointee().map(|place| if let Place::Slice { of, .. } = place { *of } else { place });
            if let Some(Place::Memory(memory, ..) | Place::Elements(memory, _)) = place
                && let memory = &mut self.kernel.memories[memory.0]
                && matches!(memory.space, Space::Shared { .. })
                && memory.name.is_empty()
            {
                memory.name = name.into();
            }
        }
    }

    pub(super) fn match_arms(&mut self, value: &'static Expr, arms: &'static [Arm]) -> Flow {
        let place = self.scrutinee(value, arms.iter().map(|arm| &arm.pattern))?;
        let Some((last, others)) = arms.split_last() else { return Err(self.exit()) };
        let arm = |this: &mut Self, arm: &'static Arm, fail| {
            this.bind_guarded(&arm.pattern, place.clone(), arm.guard.as_ref(), fail)?;
            this.value(&arm.body)
        };
        self.labeled(|this, done| {
            for other in others {
                this.attempt(done, |this, fail| arm(this, other, Some(fail)))?;
            }
            // A match is exhaustive, so whatever gets here fits the last arm.
            arm(this, last, None)
        })
    }

    pub(super) fn bind(&mut self, pattern: &'static Pat, place: Place, fail: Option<Join>) -> Flow<()> {
        self.bind_guarded(pattern, place, None, fail)
    }

    fn bind_guarded(
        &mut self,
        pattern: &'static Pat,
        place: Place,
        guard: Option<&'static Expr>,
        fail: Option<Join>,
    ) -> Flow<()> {
        let guarded = guard.is_some();
        let try_way = |this: &mut Self, way: &[usize], fail: Option<Join>| {
            this.pattern(pattern, place.clone(), Context { fail, borrows: false, guarded }, &mut way.iter())?;
            guard.zip(fail).map_or(Ok(()), |(guard, fail)| this.condition(guard, fail))
        };
        if count_alternatives(pattern, guarded) > MOST_ALTERNATIVES {
            return Err(self.error(format!(
                "this pattern has over {MOST_ALTERNATIVES} ways to match, each of which would be written out"
            )));
        }
        let ways = alternatives(pattern, guarded);
        let (last, others) = ways.split_last().expect("a pattern has an alternative");
        if others.is_empty() {
            return try_way(self, last, fail);
        }

        // Each way binds its own places, so references to them are what the paths join on.
        let locals = bindings(pattern);
        let bound = |this: &mut Self, way: &[usize], fail| {
            try_way(this, way, fail)?;
            Ok(Value::tuple(Vec::from_iter(locals.iter().map(|(local, _)| this.local(*local).pointer()))))
        };
        let pointers = self.labeled(|this, done| {
            for way in others {
                this.attempt(done, |this, fail| bound(this, way, Some(fail)))?;
            }
            bound(this, last, fail)
        })?;
        let Value::Record(_, pointers) = pointers else { unreachable!("every path gave a tuple") };
        for ((local, _), pointer) in locals.iter().zip(pointers.iter()) {
            self.current().locals[*local] = pointer.pointee();
        }
        Ok(())
    }

    fn expect(&mut self, context: Context, test: impl FnOnce(&mut Self) -> Flow<Operand>) -> Flow<()> {
        let Some(fail) = context.fail else { return Ok(()) };
        let holds = test(self)?;
        self.require(holds, fail)
    }

    fn pattern(
        &mut self,
        pattern: &'static Pat,
        place: Place,
        mut context: Context,
        choices: &mut Choices,
    ) -> Flow<()> {
        match *pattern {
            Pat::Wild | Pat::Rest => return Ok(()),
            Pat::Bind(local, mode, inner) => {
                if let Some(inner) = inner {
                    self.pattern(inner, place.clone(), context, choices)?;
                }
                let value = match mode {
                    Binding::Ref | Binding::RefMut => place.pointer(),
                    Binding::Value if context.borrows => place.pointer(),
                    _ => self.load(&place)?,
                };
                let name = self.current().function.locals[local];
                let bound = if mode == Binding::Mutable {
                    self.variable_with(Some(name), value)?
                } else {
                    Place::Value(value)
                };
                self.current().locals[local] = Some(bound);
                return Ok(());
            }
            Pat::Reference(inner) => {
                let place = self.deref(&place)?;
                return self.pattern(inner, place, Context { borrows: false, ..context }, choices);
            }
            Pat::Or(cases) if is_expanded(pattern, context.guarded) => {
                let case = &cases[*choices.next().expect("one choice for each or-pattern")];
                return self.pattern(case, place, context, choices);
            }
            Pat::Or(_) | Pat::Equals(_) | Pat::Range { .. } => {
                return self.expect(context, |this| this.test(pattern, place));
            }
            _ => {}
        }

        context.borrows |= place.holds_pointer();
        let place = self.strip(place)?;
        let (name, fields): (_, Vec<_>) = match *pattern {
            Pat::Slice(elements) => return self.slice_pattern(elements, &place, context, choices),
            Pat::Struct(name, fields) => {
                (Some(name), fields.iter().map(|(field, part)| (Member::Named(field), part)).collect())
            }
            Pat::TupleStruct(name, parts) => (Some(name), positional(parts)),
            Pat::Tuple(parts) => (None, positional(parts)),
            _ => unreachable!("handled above"),
        };
        let name = name.map(|constructor| self.variant_name(&place, constructor)).transpose()?;
        if let Some(name) = name {
            self.expect(context, |this| this.is_variant(&place, name))?;
        }
        for (member, part) in fields {
            let field = self.field(&place, name, member)?;
            self.pattern(part, field, context, choices)?;
        }
        Ok(())
    }

    fn variant_name(&mut self, place: &Place, constructor: Constructor) -> Flow<&'static str> {
        if constructor.may_be_alias {
            self.refuse_alias(place, constructor.name)?;
        }
        Ok(constructor.name)
    }

    fn slice_pattern(
        &mut self,
        parts: &'static [Pat],
        place: &Place,
        context: Context,
        choices: &mut Choices,
    ) -> Flow<()> {
        let (len, rest) = (self.len(place)?, parts.iter().position(is_rest));
        let fixed = parts.len() - usize::from(rest.is_some());
        self.expect(context, |this| {
            Ok(this.compute_with(if rest.is_some() { Op::Ge } else { Op::Eq }, len, fixed as u128))
        })?;
        for (position, part) in parts.iter().enumerate() {
            let part_place = match rest {
                Some(rest) if position == rest => {
                    let len = self.compute_with(Op::Sub, len, fixed as u128);
                    self.subslice(place, self.size(rest), len)?
                }
                Some(rest) if position > rest => {
                    let index = self.compute_with(Op::Sub, len, (parts.len() - position) as u128);
                    self.element(place, index)?
                }
                _ => self.element(place, self.size(position))?,
            };
            self.pattern(part, part_place, context, choices)?;
        }
        Ok(())
    }

    /// Whether a pattern without bindings matches.
    fn test(&mut self, pattern: &'static Pat, place: Place) -> Flow<Operand> {
        let mut all = Operand::bool(true);
        match *pattern {
            Pat::Or(cases) => {
                let mut any = Operand::bool(false);
                for case in cases {
                    let matches = self.test(case, place.clone())?;
                    any = self.compute(Op::Or, &[any, matches]);
                }
                return Ok(any);
            }
            Pat::Equals(Bound::Constant(slot)) => {
                let constant = self.constant_in(slot)?;
                return self.equals(place, &constant);
            }
            Pat::Equals(bound) => return self.compare(Op::Eq, &place, bound),
            Pat::Struct(constructor, []) => {
                let place = self.strip(place)?;
                let name = self.variant_name(&place, constructor)?;
                return self.is_variant(&place, name);
            }
            Pat::Range { start, end, inclusive } => {
                for (op, bound) in [(Op::Ge, start), (if inclusive { Op::Le } else { Op::Lt }, end)] {
                    let Some(bound) = bound else { continue };
                    let holds = self.compare(op, &place, bound)?;
                    all = self.compute(Op::And, &[all, holds]);
                }
                return Ok(all);
            }
            _ => {}
        }
        let matches = self.labeled(|this, done| {
            this.attempt(done, |this, fail| this.bind(pattern, place, Some(fail)).map(|()| all.into()))?;
            Ok(Operand::bool(false).into())
        });
        Ok(matches?.operand())
    }

    fn compare(&mut self, op: Op, place: &Place, bound: Bound) -> Flow<Operand> {
        let value = self.scalar(&place.clone().pointer())?;
        let bound = match bound {
            Bound::Literal(literal) => self.literal(literal, self.type_of(value)),
            Bound::Negative(literal) => self.compute(Op::Neg, &[self.literal(literal, self.type_of(value))]),
            Bound::Constant(slot) => self.constant_in(slot)?.operand(),
        };
        Ok(self.compute(op, &[value, bound]))
    }

    /// Whether `place` has the structure of `constant`.
    fn equals(&mut self, place: Place, constant: &Value) -> Flow<Operand> {
        let place = self.strip(place)?;
        let mut constant = self.plain(constant)?;
        if let Some(len) = constant.array_len() {
            let array = Place::Value(constant);
            let elements = (0..len).map(|index| self.load_element(&array, self.size(index)));
            constant = Value::Array(elements.collect::<Flow<_>>()?);
        }
        let (alike, name, parts) = match &constant {
            Value::Record(Form::Variant(variant), fields) => {
                (self.is_variant(&place, variant.name)?, Some(variant.name), fields)
            }
            Value::Record(_, fields) => (Operand::bool(true), None, fields),
            Value::Array(elements) => {
                let len = self.len(&place)?;
                (self.compute_with(Op::Eq, len, elements.len() as u128), None, elements)
            }
            _ => return Ok(self.operator(Op::Eq, &[place.pointer(), constant])?.operand()),
        };
        let same_parts = |this: &mut Self| {
            let mut all = Operand::bool(true);
            for (index, expected) in parts.iter().enumerate() {
                let part = match constant {
                    Value::Array(_) => this.element(&place, this.size(index))?,
                    _ => this.field(&place, name, Member::At(index))?,
                };
                let same = this.equals(part, expected)?;
                all = this.compute(Op::And, &[all, same]);
            }
            Ok(all.into())
        };
        Ok(self.branch(alike, same_parts, |_| Ok(Operand::bool(false).into()))?.operand())
    }
}

/// The fields that the parts of a tuple pattern stand for.
fn positional(parts: &'static [Pat]) -> Vec<(Member, &'static Pat)> {
    let rest = parts.iter().position(is_rest).unwrap_or(parts.len());
    let member = |position| {
        if position < rest { Member::At(position) } else { Member::FromEnd(parts.len() - position) }
    };
    parts
        .iter()
        .enumerate()
        .filter(|(position, _)| *position != rest)
        .map(|(position, part)| (member(position), part))
        .collect()
}
