//! Reading, writing and projecting places of every kind.

use super::storage::Kind;
use super::value::{Fields, Form, Place, Value};
use super::{Flow, Lowerer};
use crate::describe::Layout;
use crate::describe::tree::Member;
use crate::ir::{Op, Operand, Unroll};

/// Longer arrays are copied by a loop instead of element by element.
pub(super) const LONGEST_UNROLLED: usize = 64;

/// Up to this length, an array that is a plain value is indexed by a chain of selections.
const LONGEST_SELECTED: usize = 8;

impl Place {
    pub(super) fn holds_pointer(&self) -> bool {
        match self {
            Self::Value(value) => value.pointee().is_some(),
            Self::Local(node, _) => node.holds_pointer(),
            Self::Pointing(_) => true,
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

    /// The form and the number of fields, if it is a struct or a tuple outside of memory.
    pub(super) fn record_form(&self) -> Option<(Form, usize)> {
        match self {
            Self::Value(Value::Record(form, fields)) => {
                form.is_product().then(|| (form.clone(), fields.len()))
            }
            Self::Local(node, _) => node.record_form(),
            Self::Parts(form, parts) => Some((form.clone(), parts.len())),
            Self::Either(_, cases) => alternative(&cases[0]).record_form(),
            _ => None,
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

/// Whether `form` is the variant called `name`. A struct has any name, since it may go by an alias.
fn is_called(form: &Form, name: Option<&str>) -> bool {
    !matches!(form, Form::Variant(variant) if !variant.family.is_empty() && Some(variant.name) != name)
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
            (Place::Pointing(target), _) => Ok((**target).clone().pointer()),
            (Place::Parts(form, parts), _) => Ok(Value::Record(
                form.clone(),
                parts.iter().map(|part| self.load(part)).collect::<Flow<_>>()?,
            )),
            (_, Some(len @ ..=LONGEST_UNROLLED)) => {
                let elements = (0..len).map(|index| self.load_element(place, self.size(index)));
                Ok(Value::Array(elements.collect::<Flow<_>>()?))
            }
            (_, Some(len)) => {
                let copy = self.new_node_of(Kind::Snapshot, None);
                self.make_array(&copy, len)?;
                self.copy_elements(&Place::Local(copy.clone(), self.size(0)), place, len)?;
                Ok(Value::Frozen(copy, self.size(0)))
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
            (Place::Value(_) | Place::Parts(..) | Place::Pointing(_), _) => {
                Err(self.unexpected("a place that can be written"))
            }
            (_, Some(len)) => {
                if let Place::Local(node, _) = place {
                    self.make_array(node, len)?;
                }
                self.copy_elements(place, &Place::Value(value), len)
            }
            (Place::Local(node, index), _) => self.store_local(node, *index, value),
            (Place::Memory(memory, layout, offset), _) => self.store_memory(*memory, layout, *offset, value),
            _ => Err(self.unexpected("an array")),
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
        if let Place::Pointing(target) = place {
            return Ok((**target).clone());
        }
        self.load(place)?.pointee().ok_or_else(|| self.unexpected("a reference"))
    }

    /// Follows references until at most `keep` of them are left, and says how many are.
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
        match self.plain(value)? {
            Value::Scalar(operand) => Ok(operand),
            _ => Err(self.unexpected("a number")),
        }
    }

    pub(super) fn borrow(&mut self, place: Place, mutable: bool) -> Flow {
        Ok(match place {
            Place::Value(value) if mutable => self.variable_with(None, value)?,
            _ => place,
        }
        .pointer())
    }

    /// The forms that the record at `place`, which is no `Either`, may have, and the tag that tells them apart.
    fn forms_at(&mut self, place: &Place) -> Flow<(Operand, Vec<Form>)> {
        let only = match place {
            Place::Value(Value::Choice(tag, cases)) => {
                return Ok((*tag, cases.iter().map(|(form, _)| form.clone()).collect()));
            }
            Place::Local(node, index) => {
                let (tag, cases) = self.stored_cases(node, *index)?;
                return Ok((tag, cases.into_iter().map(|(form, _)| form).collect()));
            }
            Place::Value(Value::Record(form, _)) | Place::Parts(form, _) => form.clone(),
            Place::Memory(_, Layout::Record { variant, .. }, _) => variant.map_or(Form::Tuple, Form::Variant),
            _ => return Err(self.unexpected("a struct, tuple or enum")),
        };
        Ok((self.tag_of(&only), vec![only]))
    }

    /// The one of `forms` that is called `name`, or `None` if that variant cannot be here.
    fn form_called<'a>(&self, forms: &'a [Form], name: Option<&str>) -> Flow<Option<&'a Form>> {
        match (forms.iter().find(|form| is_called(form, name)), &forms[0], name) {
            (Some(form), ..) => Ok(Some(form)),
            (None, Form::Variant(variant), Some(name)) if variant.family.contains(&name) => Ok(None),
            (None, _, Some(name)) => Err(self.renamed_variant(name)),
            (None, _, None) => Err(self.unexpected("a struct or tuple")),
        }
    }

    /// Whether the enum at `place` is the variant `name`. It is true of any struct.
    pub(super) fn is_variant(&mut self, place: &Place, name: &str) -> Flow<Operand> {
        let test = &mut |this: &mut Self, place: &Place| {
            let (tag, forms) = this.forms_at(place)?;
            let Some(form) = this.form_called(&forms, Some(name))? else {
                return Ok(Operand::bool(false).into());
            };
            let own = this.tag_of(form);
            Ok(this.compute(Op::Eq, &[tag, own]).into())
        };
        Ok(self.through(place, test)?.operand())
    }

    /// Refuses a name that may have been given to another variant of the enum at `place`.
    pub(super) fn refuse_alias(&mut self, place: &Place, name: &str) -> Flow<()> {
        let refuse = &mut |this: &mut Self, place: &Place| match this.forms_at(place)?.1[0].varies() {
            true => Err(this.renamed_variant(name)),
            false => Ok(Value::unit()),
        };
        self.through(place, refuse).map(drop)
    }

    pub(super) fn renamed_variant(&self, name: &str) -> super::Stop {
        self.error(format!(
            "device code cannot rename a variant with `use ... as`; write `{name}` by its own name, after its enum's"
        ))
    }

    /// A field of a tuple or struct, or of the variant `name` that `place` is known to be.
    pub(super) fn field(&mut self, place: &Place, name: Option<&str>, member: Member) -> Flow<Place> {
        self.project(place, |this, place| {
            let forms = this.forms_at(place)?.1;
            // The last arm of a `match` is lowered without a test, even where its variant is never stored.
            let Some(form) = this.form_called(&forms, name)? else { return Err(this.exit()) };
            let pick = |arity| form.position(member, arity);
            let of_values = |fields: &Fields| Some(Place::Value(fields[pick(fields.len())?].clone()));
            let found = match place {
                Place::Value(Value::Record(_, fields)) => of_values(fields),
                Place::Value(Value::Choice(_, cases)) => {
                    cases.iter().find(|(own, _)| own.is(form)).and_then(|(_, fields)| of_values(fields))
                }
                Place::Parts(_, parts) => pick(parts.len()).map(|position| parts[position].clone()),
                Place::Local(node, index) => {
                    let nodes = node.fields_of(form);
                    pick(nodes.len()).map(|position| Place::Local(nodes[position].clone(), *index))
                }
                Place::Memory(memory, layout @ Layout::Record { fields, .. }, offset) => pick(fields.len())
                    .map(|position| this.memory_field(*memory, layout, *offset, fields[position])),
                _ => None,
            };
            found.ok_or_else(|| this.unexpected("a value with this field"))
        })
    }

    /// The length of an array or a slice.
    pub(super) fn len(&mut self, place: &Place) -> Flow<Operand> {
        let len = self.through(place, &mut |this, place| match (place, place.array_len()) {
            (Place::Slice { len, .. }, _) => Ok((*len).into()),
            (_, Some(len)) => Ok(this.size(len).into()),
            (Place::Local(node, _), _) => Err(this.absent(node, "an array")),
            _ => Err(this.unexpected("an array")),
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
            Place::Value(Value::Frozen(node, zero)) => {
                this.element(&Place::Local(node.clone(), *zero), index)
            }
            Place::Local(node, outer) => {
                let (len, element) = node.array().ok_or_else(|| this.absent(node, "an array"))?;
                let first = this.compute_with(Op::Mul, *outer, len as u128);
                Ok(Place::Local(element, this.compute(Op::Add, &[first, index])))
            }
            Place::Memory(memory, Layout::Array(element, _), offset) => {
                Ok(this.memory_element(*memory, element, *offset, index))
            }
            Place::Elements(memory, element) => {
                Ok(this.memory_element(*memory, element, this.size(0), index))
            }
            _ => Err(this.unexpected("an array")),
        })
    }

    fn element_of_values(&mut self, elements: &Fields, index: Operand) -> Flow<Place> {
        if let Some(known) = index.bits().or((elements.len() <= 1).then_some(0)) {
            // A position past the end lies behind a check or a loop's test that fails.
            return elements.get(known as usize).cloned().map(Place::Value).ok_or_else(|| self.exit());
        }
        if let (Value::Scalar(mut chosen), ..=LONGEST_SELECTED) = (elements[0].clone(), elements.len()) {
            for (position, element) in elements.iter().enumerate().skip(1) {
                let here = self.compute_with(Op::Eq, index, position as u128);
                chosen = self.compute(Op::Select, &[here, element.operand(), chosen]);
            }
            return Ok(Place::Value(chosen.into()));
        }
        let copy = self.store_array(Kind::Snapshot, Value::Array(elements.clone()))?;
        self.element(&Place::Local(copy, self.size(0)), index)
    }
}
