//! Symbolic values and places.

use super::closure::ClosureInstance;
use super::storage::{Kind, Node};
use crate::describe::tree::Member;
use crate::describe::{Describer, IterKind, Layout, Variant};
use crate::ir::{MemoryId, Operand};
use std::rc::Rc;

pub(super) type Fields = Rc<[Value]>;

/// An immutable value. The variables at its leaves are not assigned again while it is in use.
#[derive(Clone)]
pub(super) enum Value {
    Scalar(Operand),
    Record(Form, Fields),
    /// One of several variants or functions, or a reference to one of several things, as the tag says at run time.
    Choice(Operand, Rc<[(Form, Fields)]>),
    Array(Fields),
    Repeat(Rc<Value>, usize),
    /// A long array, in storage that nothing changes, and a zero to index that with.
    Frozen(Node, Operand),
}

/// What a record is.
#[derive(Clone)]
pub(super) enum Form {
    Tuple,
    Variant(&'static Variant),
    /// The fields are its captures.
    Closure(Rc<ClosureInstance>),
    /// The fields are its first arguments.
    Function(Describer),
    /// The fields are what changes at run time about the place: indices and lengths.
    Pointer(Target),
    /// The fields are its method's arguments and, unless it is a `Map`, how many items have left at each end.
    Iter(IterKind),
}

/// Something that can be read, and unless it is a `Value`, written.
#[derive(Clone)]
pub(super) enum Place {
    Value(Value),
    /// A variable or a part of one, and its flat index within the arrays around it.
    Local(Node, Operand),
    /// The offset counts the layout's unit.
    Memory(MemoryId, &'static Layout, Operand),
    /// All the elements of a memory. It stands only inside a `Slice`.
    Elements(MemoryId, &'static Layout),
    Slice {
        of: Box<Place>,
        start: Operand,
        len: Operand,
    },
    /// What a `Choice` of references points to.
    Either(Operand, Rc<[(Form, Fields)]>),
    /// A struct or tuple of which a closure has captured each field by itself. It is never borrowed or assigned.
    Parts(Form, Rc<[Place]>),
    /// A reference that a closure has captured by what it points to. It is never assigned.
    Pointing(Rc<Place>),
}

/// The part of a place that is fixed when the kernel is compiled.
#[derive(Clone, PartialEq)]
pub(super) enum Target {
    /// With the length of an array: slices of arrays of different lengths have one type.
    Value(Option<usize>),
    Local(Node),
    Memory(MemoryId, &'static Layout),
    Elements(MemoryId, &'static Layout),
    Slice(Box<Target>),
}

impl Value {
    pub fn tuple(fields: impl Into<Fields>) -> Self {
        Self::Record(Form::Tuple, fields.into())
    }

    pub fn unit() -> Self {
        Self::tuple([])
    }

    pub fn array_len(&self) -> Option<usize> {
        match self {
            Self::Array(elements) => Some(elements.len()),
            Self::Repeat(_, len) => Some(*len),
            Self::Frozen(node, _) => node.array().map(|(len, _)| len),
            _ => None,
        }
    }

    /// What this points to, if it is a reference.
    pub fn pointee(&self) -> Option<Place> {
        match self {
            Self::Record(Form::Pointer(target), fields) => Some(target.with(fields)),
            Self::Choice(tag, cases) if matches!(cases[0].0, Form::Pointer(_)) => {
                Some(Place::Either(*tag, cases.clone()))
            }
            _ => None,
        }
    }

    /// The operand of a value that is known to be a scalar.
    pub fn operand(&self) -> Operand {
        match self {
            Self::Scalar(operand) => *operand,
            _ => unreachable!("rustc has checked that this is a scalar"),
        }
    }
}

impl From<Operand> for Value {
    fn from(operand: Operand) -> Self {
        Self::Scalar(operand)
    }
}

impl Form {
    /// Whether other values of the same type may have another form.
    pub fn varies(&self) -> bool {
        match self {
            Self::Variant(variant) => !variant.family.is_empty(),
            // Rust gives two functions one type by coercing both to a function pointer.
            Self::Pointer(_) | Self::Function(_) | Self::Closure(_) => true,
            Self::Tuple | Self::Iter(_) => false,
        }
    }

    /// Whether it is a struct, a tuple or an iterator.
    pub fn is_product(&self) -> bool {
        !self.varies()
    }

    /// Whether two forms of one type are the same case.
    pub fn is(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Variant(a), Self::Variant(b)) => a.is(b),
            (Self::Pointer(a), Self::Pointer(b)) => a == b,
            (Self::Function(a), Self::Function(b)) => a == b,
            (Self::Closure(a), Self::Closure(b)) => a.is(b),
            _ => !self.varies() && !other.varies(),
        }
    }

    /// The variable that a reference of this form points into.
    pub fn pointee_node(&self) -> Option<&Node> {
        match self {
            Self::Pointer(Target::Local(node)) => Some(node),
            Self::Pointer(Target::Slice(of)) if let Target::Local(node) = &**of => Some(node),
            _ => None,
        }
    }

    /// Which of the record's `arity` fields `member` is.
    pub fn position(&self, member: Member, arity: usize) -> Option<usize> {
        let position = match (member, self) {
            (Member::At(index), _) => Some(index),
            (Member::FromEnd(back), _) => arity.checked_sub(back),
            (Member::Named(name), Self::Variant(variant)) => {
                variant.fields.iter().position(|known| *known == name)
            }
            (Member::Named(number), _) => number.parse().ok(),
        };
        position.filter(|&position| position < arity)
    }

    pub fn field_name(&self, index: usize) -> String {
        match self {
            Self::Variant(variant) => variant.fields[index].into(),
            _ => index.to_string(),
        }
    }
}

impl Place {
    /// A reference to this place.
    pub fn pointer(self) -> Value {
        match self {
            Self::Either(tag, cases) => return Value::Choice(tag, cases),
            Self::Pointing(target) => return Self::Value((*target).clone().pointer()).pointer(),
            _ => {}
        }
        let mut fields = Vec::new();
        let target = self.split(&mut fields);
        Value::Record(Form::Pointer(target), fields.into())
    }

    fn split(self, fields: &mut Vec<Value>) -> Target {
        let (target, field) = match self {
            // A table outlives every reference to it, so a variable that holds one needs no copy.
            Self::Value(Value::Frozen(node, zero)) if node.kind() == Kind::Table => {
                (Target::Local(node), zero.into())
            }
            Self::Value(value) => (Target::Value(value.array_len()), value),
            Self::Local(node, index) => (Target::Local(node), index.into()),
            Self::Memory(memory, layout, offset) => (Target::Memory(memory, layout), offset.into()),
            Self::Elements(memory, layout) => return Target::Elements(memory, layout),
            Self::Slice { of, start, len } => {
                fields.extend([start.into(), len.into()]);
                return Target::Slice(Box::new(of.split(fields)));
            }
            Self::Either(..) => unreachable!("slices are taken inside each alternative"),
            Self::Parts(..) | Self::Pointing(_) => {
                unreachable!("a closure that borrows a place captures all of it")
            }
        };
        fields.push(field);
        target
    }
}

impl Target {
    pub fn with(&self, fields: &[Value]) -> Place {
        match self {
            Self::Value(_) => Place::Value(fields[0].clone()),
            Self::Local(node) => Place::Local(node.clone(), fields[0].operand()),
            Self::Memory(memory, layout) => Place::Memory(*memory, layout, fields[0].operand()),
            Self::Elements(memory, layout) => Place::Elements(*memory, layout),
            Self::Slice(of) => Place::Slice {
                of: Box::new(of.with(&fields[2..])),
                start: fields[0].operand(),
                len: fields[1].operand(),
            },
        }
    }
}
