//! Reading, writing and projecting places of every kind.

use super::value::{Fields, Form, Place, Value};
use super::{Flow, Lowerer};
use crate::describe::{Layout, Variant};
use crate::ir::{Action, Op, Operand, Space, Unroll};

/// Longer arrays are copied by a loop instead of element by element.
const LONGEST_UNROLLED: usize = 64;

/// Up to this length, an array that is a plain value is indexed by a chain of selections.
const LONGEST_SELECTED: usize = 8;

/// A field of a record.
#[derive(Clone, Copy)]
pub(super) enum Member {
    Named(&'static str),
    At(usize),
    FromEnd(usize),
}

impl Place {
    pub(super) fn holds_pointer(&self) -> bool {
        match self {
            Self::Value(value) => value.pointee().is_some(),
            Self::Local(node, _) => node.holds_pointer(),
            Self::Either(_, cases) => alternative(&cases[0]).holds_pointer(),
            _ => false,
        }
    }

    pub(super) fn is_scalar(&self) -> bool {
        match self {
            Self::Value(value) => matches!(value, Value::Scalar(_)),
            Self::Local(node, _) => node.is_scalar(),
            Self::Memory(_, layout, _) => matches!(layout, Layout::Scalar(_)),
            Self::Either(_, cases) => alternative(&cases[0]).is_scalar(),
            _ => false,
        }
    }

    fn array_len(&self) -> Option<usize> {
        match self {
            Self::Value(value) => value.array_len(),
            Self::Local(node, _) => node.array().map(|(len, _)| len),
            Self::Memory(_, Layout::Array(_, len), _) => Some(*len),
            _ => None,
        }
    }
}

fn alternative((form, fields): &(Form, Fields)) -> Place {
    Value::Record(form.clone(), fields.clone()).pointee().expect("an `Either` holds references")
}

/// Whether `variant` is the one called `name`. A struct has any name, since it may go by an alias.
fn is_called(variant: Option<&Variant>, name: Option<&str>) -> bool {
    variant.is_none_or(|variant| variant.family.is_empty() || Some(variant.name) == name)
}

fn variant_of(form: &Form) -> Option<&'static Variant> {
    match form {
        Form::Variant(variant) => Some(variant),
        _ => None,
    }
}

impl Lowerer {
    /// Runs `visit` on `place`, or on each thing that it may be under that one's own condition.
    pub(super) fn through(
        &mut self,
        place: &Place,
        visit: &mut dyn FnMut(&mut Self, &Place) -> Flow,
    ) -> Flow {
        match place {
            Place::Either(tag, cases) => {
                self.choose(*tag, cases, &mut |this, case| visit(this, &alternative(case)))
            }
            _ => visit(self, place),
        }
    }

    /// Runs `visit` on each case of a `Choice`, under the condition that the tag selects it.
    pub(super) fn choose(
        &mut self,
        tag: Operand,
        cases: &[(Form, Fields)],
        visit: &mut dyn FnMut(&mut Self, &(Form, Fields)) -> Flow,
    ) -> Flow {
        let [first, rest @ ..] = cases else { unreachable!("a choice has cases") };
        if rest.is_empty() {
            return visit(self, first);
        }
        let own = self.tag_of(&first.0);
        let (chosen, visit) = (self.compute(Op::Eq, &[tag, own]), std::cell::RefCell::new(visit));
        self.branch(
            chosen,
            |this| visit.borrow_mut()(this, first),
            |this| this.choose(tag, rest, *visit.borrow_mut()),
        )
    }

    fn project(
        &mut self,
        place: &Place,
        mut part: impl FnMut(&mut Self, &Place) -> Flow<Place>,
    ) -> Flow<Place> {
        if !matches!(place, Place::Either(..)) {
            return part(self, place);
        }
        let pointer = self.through(place, &mut |this, place| Ok(part(this, place)?.pointer()))?;
        Ok(pointer.pointee().expect("every path gave a reference"))
    }

    pub(super) fn load(&mut self, place: &Place) -> Flow {
        match (place, place.array_len()) {
            (Place::Value(value), _) => Ok(value.clone()),
            (Place::Either(..), _) => self.through(place, &mut Self::load),
            (_, Some(len @ ..=LONGEST_UNROLLED)) => {
                let elements = (0..len).map(|index| self.load_element(place, self.size(index)));
                Ok(Value::Array(elements.collect::<Flow<_>>()?))
            }
            (_, Some(len)) => {
                let copy = self.new_node(None);
                self.make_array(&copy, len)?;
                self.copy_elements(&Place::Local(copy.clone(), self.size(0)), place, len)?;
                Ok(Value::Frozen(copy))
            }
            (Place::Local(node, index), _) => self.load_local(node, *index),
            (Place::Memory(memory, layout, offset), _) => self.load_memory(*memory, layout, *offset),
            // The middle of an array, bound by `rest @ ..`.
            _ => {
                let len = self.len(place)?;
                let len = self.comptime(len, "the length of a copied slice")?;
                Ok(Value::Array(
                    (0..len).map(|index| self.load_element(place, self.size(index))).collect::<Flow<_>>()?,
                ))
            }
        }
    }

    pub(super) fn load_element(&mut self, place: &Place, index: Operand) -> Flow {
        let element = self.element(place, index)?;
        self.load(&element)
    }

    pub(super) fn store(&mut self, place: &Place, value: Value) -> Flow<()> {
        match (place, value.array_len()) {
            (Place::Either(..), _) => self
                .through(place, &mut |this, place| this.store(place, value.clone()).map(|()| Value::unit()))
                .map(drop),
            (Place::Value(_), _) => Err(self.error("this writes to a value that is not a variable")),
            (_, Some(len)) => {
                if let Place::Local(node, _) = place {
                    self.make_array(node, len)?;
                }
                self.copy_elements(place, &Place::Value(value), len)
            }
            (Place::Local(node, index), _) => self.store_local(node, *index, value),
            (Place::Memory(memory, layout, offset), _) => self.store_memory(*memory, layout, *offset, value),
            _ => unreachable!("a slice takes only an array"),
        }
    }

    pub(super) fn copy_elements(&mut self, to: &Place, from: &Place, len: usize) -> Flow<()> {
        let copy = |this: &mut Self, index| {
            let (value, element) = (this.load_element(from, index)?, this.element(to, index)?);
            this.store(&element, value)
        };
        if len <= LONGEST_UNROLLED || matches!(from, Place::Value(Value::Array(_))) {
            return (0..len).try_for_each(|index| copy(self, self.size(index)));
        }
        self.count("i", (self.size(0), self.size(len)), Unroll::Auto, |this, index, _| copy(this, index))
    }

    /// What the reference in `place` points to.
    pub(super) fn deref(&mut self, place: &Place) -> Flow<Place> {
        self.load(place)?.pointee().ok_or_else(|| self.error("this is not a reference"))
    }

    /// Follows references until `keep` of them are left. A deref coercion leaves more than the type shows.
    pub(super) fn strip_to(&mut self, place: Place, keep: usize) -> Flow<(Place, usize)> {
        let mut chain = vec![place];
        while let Some(last) = chain.last().filter(|last| last.holds_pointer()) {
            let next = self.deref(&last.clone())?;
            chain.push(next);
        }
        let left = keep.min(chain.len() - 1);
        Ok((chain.swap_remove(chain.len() - 1 - left), left))
    }

    pub(super) fn strip(&mut self, place: Place) -> Flow<Place> {
        Ok(self.strip_to(place, 0)?.0)
    }

    /// The value behind any references.
    pub(super) fn plain(&mut self, value: &Value) -> Flow {
        let place = self.strip(Place::Value(value.clone()))?;
        self.load(&place)
    }

    pub(super) fn scalar(&mut self, value: &Value) -> Flow<Operand> {
        Ok(self.plain(value)?.operand())
    }

    pub(super) fn borrow(&mut self, place: Place, mutable: bool) -> Flow {
        Ok(match place {
            Place::Value(value) if mutable => self.variable_with(None, value)?,
            // Coerced, this borrow may outlast the variable's present value.
            _ if !mutable && place.holds_pointer() => Place::Value(self.load(&place)?),
            _ => place,
        }
        .pointer())
    }

    /// Whether the enum at `place` is the variant `name`. It is true of any struct.
    pub(super) fn is_variant(&mut self, place: &Place, name: &str) -> Flow<Operand> {
        let test = &mut |this: &mut Self, place: &Place| {
            let (tag, forms): (_, Vec<_>) = match place {
                Place::Value(Value::Record(form, _)) => (this.tag_of(form), vec![form.clone()]),
                Place::Value(Value::Choice(tag, cases)) => {
                    (*tag, cases.iter().map(|(form, _)| form.clone()).collect())
                }
                Place::Local(node, index) => {
                    let (tag, cases) = this.stored_cases(node, *index)?;
                    (tag, cases.into_iter().map(|(form, _)| form).collect())
                }
                _ => return Ok(Operand::bool(true).into()),
            };
            if let Some(form) = forms.iter().find(|form| is_called(variant_of(form), Some(name))) {
                let own = this.tag_of(form);
                return Ok(this.compute(Op::Eq, &[tag, own]).into());
            }
            match variant_of(&forms[0]).is_some_and(|variant| variant.family.contains(&name)) {
                true => Ok(Operand::bool(false).into()),
                false => Err(this.renamed_variant(name)),
            }
        };
        Ok(self.through(place, test)?.operand())
    }

    pub(super) fn renamed_variant(&self, name: &str) -> super::Stop {
        self.error(format!(
            "`{name}` is not the variant's own name; device code cannot rename one with `use ... as`"
        ))
    }

    /// A field of a tuple or struct, or of the variant `name` that `place` is known to be.
    pub(super) fn field(&mut self, place: &Place, name: Option<&str>, member: Member) -> Flow<Place> {
        let position = |variant: Option<&Variant>, arity: usize| match member {
            Member::At(index) => index,
            Member::FromEnd(back) => arity - back,
            Member::Named(field) => variant
                .and_then(|variant| variant.fields.iter().position(|known| *known == field))
                .or_else(|| field.parse().ok())
                .expect("rustc has checked the field's name"),
        };
        let is_meant = |form: &Form| is_called(variant_of(form), name);
        self.project(place, |this, place| {
            let of_value = |form: &Form, fields: &Fields| {
                Place::Value(fields[position(variant_of(form), fields.len())].clone())
            };
            let found = match place {
                Place::Value(Value::Record(form, fields)) => is_meant(form).then(|| of_value(form, fields)),
                Place::Value(Value::Choice(_, cases)) => {
                    cases.iter().find(|(form, _)| is_meant(form)).map(|(form, fields)| of_value(form, fields))
                }
                Place::Local(node, index) => {
                    let case =
                        this.stored_cases(node, *index)?.1.into_iter().find(|(form, _)| is_meant(form));
                    case.map(|(form, nodes)| {
                        Place::Local(nodes[position(variant_of(&form), nodes.len())].clone(), *index)
                    })
                }
                Place::Memory(memory, layout @ Layout::Record { variant, fields, .. }, offset) => Some(
                    this.memory_field(*memory, layout, *offset, fields[position(*variant, fields.len())]),
                ),
                _ => return Err(this.error("this value has no fields on the device")),
            };
            found.ok_or_else(|| this.exit())
        })
    }

    /// The length of an array or a slice.
    pub(super) fn len(&mut self, place: &Place) -> Flow<Operand> {
        let len = self.through(place, &mut |this, place| match (place, place.array_len()) {
            (Place::Slice { len, .. }, _) => Ok((*len).into()),
            (_, Some(len)) => Ok(this.size(len).into()),
            _ => Err(this.exit()),
        });
        Ok(len?.operand())
    }

    /// A part of an array or a slice, unchecked.
    pub(super) fn subslice(&mut self, place: &Place, start: Operand, len: Operand) -> Flow<Place> {
        self.project(place, |this, place| {
            Ok(match place {
                Place::Slice { of, start: base, .. } => {
                    Place::Slice { of: of.clone(), start: this.compute(Op::Add, &[*base, start]), len }
                }
                _ => Place::Slice { of: Box::new(place.clone()), start, len },
            })
        })
    }

    /// An element of an array or a slice, unchecked.
    pub(super) fn element(&mut self, place: &Place, index: Operand) -> Flow<Place> {
        self.project(place, |this, place| match place {
            Place::Slice { of, start, .. } => {
                let index = this.compute(Op::Add, &[*start, index]);
                this.element(of, index)
            }
            Place::Value(Value::Array(elements)) => this.element_of_values(elements, index),
            Place::Value(Value::Repeat(element, _)) => Ok(Place::Value((**element).clone())),
            Place::Value(Value::Frozen(node)) => {
                this.element(&Place::Local(node.clone(), this.size(0)), index)
            }
            Place::Local(node, outer) => {
                let (len, element) = node.array().ok_or_else(|| this.exit())?;
                let first = this.compute_with(Op::Mul, *outer, len as u128);
                Ok(Place::Local(element, this.compute(Op::Add, &[first, index])))
            }
            Place::Memory(memory, Layout::Array(element, _), offset) => {
                Ok(this.memory_element(*memory, element, *offset, index))
            }
            Place::Elements(memory, element) => {
                Ok(this.memory_element(*memory, element, this.size(0), index))
            }
            _ => unreachable!("rustc has checked that this can be indexed"),
        })
    }

    fn element_of_values(&mut self, elements: &Fields, index: Operand) -> Flow<Place> {
        if let Some(known) = index.bits().or((elements.len() <= 1).then_some(0)) {
            return elements.get(known as usize).cloned().map(Place::Value).ok_or_else(|| self.exit());
        }
        if let (Value::Scalar(mut chosen), ..=LONGEST_SELECTED) = (elements[0].clone(), elements.len()) {
            for (position, element) in elements.iter().enumerate().skip(1) {
                let here = self.compute_with(Op::Eq, index, position as u128);
                chosen = self.compute(Op::Select, &[here, element.operand(), chosen]);
            }
            return Ok(Place::Value(chosen.into()));
        }
        let (first_memory, first_stmt) = (self.kernel.memories.len(), self.block.len());
        let copy = self.variable_with(Some("table"), Value::Array(elements.clone()))?;
        self.make_tables(first_memory, first_stmt);
        self.element(&copy, index)
    }

    /// If the statements from `first_stmt` on only fill the new memories with constants, makes those tables.
    fn make_tables(&mut self, first_memory: usize, first_stmt: usize) {
        let is_constant = |stmt: &crate::ir::Stmt| {
            matches!(stmt.action, Action::Store(_, _)) && stmt.vars_read().next().is_none()
        };
        if !self.block[first_stmt..].iter().all(is_constant) {
            return;
        }
        for memory in &mut self.kernel.memories[first_memory..] {
            if let Space::Local { len } = memory.space {
                memory.space = Space::Table(vec![0; len]);
            }
        }
        for stmt in self.block.drain(first_stmt..) {
            if let (Action::Store(memory, _), [Operand::Const(index), Operand::Const(value)]) =
                (stmt.action, &stmt.args[..])
                && let Space::Table(values) = &mut self.kernel.memories[memory.0].space
            {
                values[index.bits as usize] = value.bits;
            }
        }
    }
}
