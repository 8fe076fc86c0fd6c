//! The structure of types: their variants and fields, and their layout in memory.

use crate::ir::ScalarType;

/// A struct, or one variant of an enum.
#[derive(Debug, PartialEq, Eq)]
pub struct Variant {
    pub name: &'static str,
    pub fields: &'static [&'static str],
    /// The names of all variants of the enum. Empty for a struct.
    pub family: &'static [&'static str],
    pub index: usize,
    pub discriminant: i128,
}

impl Variant {
    pub(crate) const fn of_struct(name: &'static str, fields: &'static [&'static str]) -> Self {
        Self { name, fields, family: &[], index: 0, discriminant: 0 }
    }

    /// Unlike `==`, this holds between a variant's descriptions in different crates at little cost.
    pub(crate) fn is(&self, other: &Self) -> bool {
        self.index == other.index && self.name == other.name
    }
}

pub(crate) static RANGE: Variant = Variant::of_struct("std::Range", &["start", "end"]);
pub(crate) static RANGE_INCLUSIVE: Variant = Variant::of_struct("std::RangeInclusive", &["start", "end"]);

/// A struct or enum that device code can build. `#[device]` implements it.
///
/// # Safety
/// `VARIANTS` lists the type's own variants and fields.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a device type",
    note = "put `#[device]` on its definition, above any `#[derive]`"
)]
pub unsafe trait DeviceType {
    #[doc(hidden)]
    const VARIANTS: &'static [Variant];
}

/// Where a type's scalars lie in memory.
#[derive(Debug, PartialEq, Eq)]
pub enum Layout {
    Scalar(ScalarType),
    Array(&'static Layout, usize),
    /// A struct, or a tuple if there is no variant. Fields come with their offsets.
    Record {
        variant: Option<&'static Variant>,
        size: usize,
        align: usize,
        fields: &'static [(usize, &'static Layout)],
    },
}

/// A type that can lie in a buffer or in shared memory: an [`Element`](crate::Element), or one with atomics.
///
/// # Safety
/// `LAYOUT` is the type's layout on the host, and any bits are valid in its scalars other than `bool`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be stored in device memory",
    note = "buffers hold numbers, `bool`, and arrays, tuples and `#[device]` structs of them; an enum has no known layout"
)]
pub unsafe trait Stored: 'static {
    #[doc(hidden)]
    const LAYOUT: &'static Layout;
}

impl Layout {
    pub(crate) fn size(&self) -> usize {
        match *self {
            Self::Scalar(ty) => ty.size(),
            Self::Array(element, len) => element.size() * len,
            Self::Record { size, .. } => size,
        }
    }

    pub(crate) fn align(&self) -> usize {
        match *self {
            Self::Scalar(ty) => ty.size(),
            Self::Array(element, _) => element.align(),
            Self::Record { align, .. } => align,
        }
    }

    /// The 32-bit words that the scalars take, if each has its own.
    pub(crate) const fn words(&self) -> usize {
        match *self {
            Self::Scalar(ty) => ty.size().div_ceil(4),
            Self::Array(element, len) => element.words() * len,
            Self::Record { mut fields, .. } => {
                let mut words = 0;
                while let [(_, first), rest @ ..] = fields {
                    (words, fields) = (words + first.words(), rest);
                }
                words
            }
        }
    }

    /// Whether there is a `usize` or `isize` in it, which narrow addresses would cut short.
    pub(crate) fn holds_addresses(&self) -> bool {
        match *self {
            Self::Scalar(ty) => ty != ty.in_memory(),
            Self::Array(element, _) => element.holds_addresses(),
            Self::Record { fields, .. } => fields.iter().any(|(_, field)| field.holds_addresses()),
        }
    }

    /// The largest scalar's size. Offsets of values of this layout are counted in it.
    pub(crate) fn unit(&self) -> usize {
        self.types().map(ScalarType::size).max().unwrap_or(1)
    }

    /// The scalar types that occur, with an array's listed once.
    pub(crate) fn types(&self) -> impl Iterator<Item = ScalarType> + use<> {
        let types: Vec<_> = match *self {
            Self::Scalar(ty) => vec![ty],
            Self::Array(element, _) => element.types().collect(),
            Self::Record { fields, .. } => fields.iter().flat_map(|(_, field)| field.types()).collect(),
        };
        types.into_iter()
    }

    /// Visits every scalar with its offset, in the order of the fields' declaration.
    pub(crate) fn for_each_scalar(&self, offset: usize, visit: &mut impl FnMut(usize, ScalarType)) {
        match *self {
            Self::Scalar(ty) => visit(offset, ty),
            Self::Array(element, len) => {
                (0..len).for_each(|i| element.for_each_scalar(offset + i * element.size(), visit))
            }
            Self::Record { fields, .. } => {
                fields.iter().for_each(|(at, field)| field.for_each_scalar(offset + at, visit))
            }
        }
    }
}
