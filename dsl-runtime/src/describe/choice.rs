//! Makes sure that the twin which a name leads to describes the function that rustc chose for that name.
//!
//! A function without `#[device]` has no twin, so the search for one would pass it by and could find another's.
//!
//! | The function without `#[device]` | Shows by |
//! |---|---|
//! | Is named by a path | The type of the function item, which is compared with that of the twin's original |
//! | Overrides a trait's default | A constant of the trait that only a `#[device]` impl sets: [`ImplKind`] |
//! | Is a method that Rust's search meets at an earlier receiver type | A decoy method at each of those types, with which it conflicts: [`Search`] |
//! | Is an inherent method that hides a trait's | A lookup of its name on the type, where no trait is in scope: [`is_host_only`] |

use super::twin::{Slot, any};
use crate::lang::Sequence;
use std::any::{TypeId, type_name};

/// What a call site knows of the function that rustc chose.
#[derive(Clone, Copy)]
pub enum Chosen {
    /// A path named the function item with this type and name.
    Item(TypeId, &'static str),
    /// A method was called on a type with these inherent methods that lack `#[device]`.
    /// A type parameter has `None`, since rustc sees only the methods of its bounds.
    Method(Option<HostMethods>),
}

/// Whether a type has an inherent method of this name that lacks `#[device]`.
pub type HostMethods = fn(&str) -> bool;

/// What a twin knows of the function that it stands beside.
#[derive(Clone, Copy)]
pub struct Origin {
    /// The type of its function item.
    pub item: Option<TypeId>,
    /// Whether it also stands for the function of its name in std.
    pub mirrors_std: bool,
    pub member: Membership,
}

#[derive(Clone, Copy)]
pub enum Membership {
    /// A free function or an inherent method.
    Own,
    /// A method in the impl of a trait. It is `hidden` if its type has an inherent one without `#[device]`.
    Implemented { hidden: bool },
    /// A trait's default method, for a type whose impl is of this kind.
    Default(ImplKind),
}

/// How much `#[device]` has seen of the impl of a trait.
#[derive(Clone, Copy)]
pub enum ImplKind {
    Device,
    /// It lacks the attribute.
    Host,
    /// It calls a macro, which may write methods.
    WithMacro,
}

impl Origin {
    pub const STD: Self =
        Self { item: None, mirrors_std: true, member: Membership::Implemented { hidden: false } };

    /// Why this may not be the function that rustc chose for `name`.
    pub(crate) fn objection(&self, name: &str, chosen: Chosen) -> Option<String> {
        match (chosen, self.member) {
            (Chosen::Item(item, path), _)
                if self.item != Some(item) && !(self.mirrors_std && is_std(path)) =>
            {
                Some(format!("`{name}` means `{path}` here, which lacks `#[device]`"))
            }
            (
                Chosen::Method(Some(is_host_method)),
                Membership::Implemented { .. } | Membership::Default(_),
            ) if is_host_method(name) || matches!(self.member, Membership::Implemented { hidden: true }) => {
                Some(format!(
                    "`{name}` means the type's own method here, whose `impl` lacks `#[device]`; \
                     add that, or call the trait's method as `Trait::{name}(..)`"
                ))
            }
            (_, Membership::Default(ImplKind::Host)) => Some(format!(
                "the `impl` of the trait that has `{name}` lacks `#[device]`, so it may replace that method unseen"
            )),
            (_, Membership::Default(ImplKind::WithMacro)) => Some(format!(
                "the `impl` of the trait that has `{name}` calls a macro, whose methods `#[device]` cannot see; \
                 let the macro write the whole `#[device] impl`"
            )),
            _ => None,
        }
    }
}

/// Whether the function with this type name is declared in std, or in the crate of the 16-bit floats.
fn is_std(function: &str) -> bool {
    let declared_at = trait_of(function).unwrap_or(function);
    ["core::", "std::", "half::"].iter().any(|root| declared_at.starts_with(root))
}

/// The text from `Trait` on in `<Type as Trait>::method`.
fn trait_of(function: &str) -> Option<&str> {
    let inside = function.strip_prefix('<')?;
    let mut depth = 0;
    inside.char_indices().find_map(|(at, c)| {
        depth += i32::from(c == '<') - i32::from(c == '>' && !inside[..at].ends_with('-'));
        inside[at..].strip_prefix(" as ").filter(|_| depth == 0)
    })
}

pub fn item_type<F>(_: Slot<F>) -> TypeId {
    typeid::of::<F>()
}

impl Chosen {
    pub(super) fn item<F>(function: Slot<F>) -> Self {
        Self::Item(item_type(function), type_name::<F>())
    }
}

/// What a lookup of a name on a type finds if the type has no inherent item of that name.
pub struct Absent;

/// Takes what the names of a method and of its twin mean on a type.
pub fn is_host_only<Method, Twin>(_: Method, _: Twin) -> bool {
    typeid::of::<Method>() != typeid::of::<Absent>() && typeid::of::<Twin>() == typeid::of::<Absent>()
}

/// A type that can have inherent methods. No bound asks for this, so a type parameter never has it.
pub trait Concrete {
    const HOST_METHODS: HostMethods = |_| false;
}

impl<T: Concrete + ?Sized> Concrete for &T {
    const HOST_METHODS: HostMethods = T::HOST_METHODS;
}

impl<T: Concrete + ?Sized> Concrete for &mut T {
    const HOST_METHODS: HostMethods = T::HOST_METHODS;
}

impl<T> Concrete for [T] {}
impl<T, const N: usize> Concrete for [T; N] {}

/// Rust's search for a method, from the receiver's type to the type of `self` in the twin that was found.
///
/// As with [`Probe`](super::twin::Probe), `(&Search(..)).method()` falls back to the impl for `&Search`.
pub struct Search<Receiver: ?Sized, Found: ?Sized>(pub Slot<Receiver>, pub Slot<Found>);

pub trait HasEarlierSteps {
    /// Three of the types that are tried for `self` before the one that was found. `NoStep` fills the list.
    type Steps<NoStep>;

    fn earlier_steps<NoStep>(&self) -> Self::Steps<NoStep> {
        any()
    }
}

pub trait HasUnknownSteps {
    fn earlier_steps<NoStep>(&self) -> (NoStep, NoStep, NoStep) {
        any()
    }
}

impl<Receiver: ?Sized, Found: ?Sized> HasUnknownSteps for &Search<Receiver, Found> {}

macro_rules! steps {
    ($([$($generics:tt)*] $receiver:ty, $found:ty => $steps:ty;)*) => {$(
        impl<'a, $($generics)*> HasEarlierSteps for Search<$receiver, $found> {
            type Steps<NoStep> = $steps;
        }
    )*};
}

steps! {
    [T] T, &'a T => (T, NoStep, NoStep);
    [T] T, &'a mut T => (T, &'a T, NoStep);
    [T] &'a T, T => (&'a T, &'a &'a T, NoStep);
    [T] &'a mut T, T => (&'a mut T, &'a &'a mut T, NoStep);
    [T] &'a mut T, &'a T => (&'a mut T, &'a &'a mut T, T);
    [T] &'a mut [T], &'a [T] => (&'a mut [T], &'a &'a mut [T], NoStep);
    [T] &'a &'a T, T => (&'a &'a T, &'a T, NoStep);
    [T] &'a &'a mut T, &'a T => (&'a &'a mut T, &'a mut T, T);
    [T] &'a mut &'a mut T, &'a T => (&'a mut &'a mut T, &'a mut T, T);
}

/// A container has its own three steps before those of the slice that it coerces to.
macro_rules! steps_to_slice {
    ($([$($generics:tt)*] $own:ty;)*) => {$(
        steps! {
            [$($generics)*] $own, &'a [T] => ($own, &'a $own, &'a mut $own);
            [$($generics)*] $own, &'a mut [T] => ($own, &'a $own, &'a mut $own);
            [$($generics)*] &'a $own, &'a [T] => ($own, &'a $own, &'a mut $own);
            [$($generics)*] &'a mut $own, &'a [T] => ($own, &'a $own, &'a mut $own);
            [$($generics)*] &'a mut $own, &'a mut [T] => ($own, &'a $own, &'a mut $own);
        }
    )*};
}

steps_to_slice! {
    [T, const N: usize] [T; N];
    [T] Sequence<T>;
}

/// What a decoy method returns.
pub struct Decoy;

#[diagnostic::on_unimplemented(
    message = "Rust chooses a method here that lacks `#[device]`",
    label = "this is not the `#[device]` method of the same name",
    note = "put `#[device]` on its `impl`, or call the other method by its path"
)]
pub trait IsDecoy {}

impl IsDecoy for Decoy {}

pub fn decoy(_: impl IsDecoy) {}

#[test]
fn a_function_belongs_to_where_it_is_declared() {
    use std::any::type_name_of_val as name;
    assert!(is_std(name(&f32::sqrt)));
    assert!(is_std(name(&<Absent as Into<Absent>>::into)));
    assert!(is_std(name(&<Option<fn() -> u8> as Default>::default)));
    assert!(!is_std(name(&<u8 as crate::Int>::rotate_left)));
    assert!(!is_std(name(&is_host_only::<u8, u8>)));
}
