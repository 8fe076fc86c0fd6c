//! What the macros know by name. Each guess is one that rustc then verifies.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::ext::IdentExt;

/// The runtime's module for generated code, located at `span`.
pub fn runtime_at(span: Span) -> TokenStream {
    quote_spanned!(span=> ::warpwright::__private)
}

pub fn runtime() -> TokenStream {
    runtime_at(Span::call_site())
}

/// The name of a method's twin.
pub fn twin_of(method: &Ident) -> Ident {
    format_ident!("{}_on_device", method.unraw(), span = method.span())
}

/// A local that the user's code cannot name.
pub fn hidden(name: impl std::fmt::Display) -> Ident {
    Ident::new(&format!("__{name}"), Span::mixed_site())
}

pub fn line_of(span: Span) -> u32 {
    span.unwrap().line() as u32
}

/// What Rust's conventions say that a name is.
#[derive(Clone, Copy, PartialEq)]
pub enum Case {
    /// A local, function or module.
    Lower,
    /// A type or variant.
    Camel,
    /// A constant, or a type or variant with a short name.
    Upper,
}

pub fn case_of(name: &Ident) -> Case {
    let name = name.unraw().to_string();
    match name.trim_start_matches('_').starts_with(char::is_uppercase) {
        false => Case::Lower,
        true if name.contains(char::is_lowercase) => Case::Camel,
        true => Case::Upper,
    }
}

const PRIMITIVES: [&str; 16] = [
    "bool", "char", "i8", "i16", "i32", "i64", "i128", "isize", "u8", "u16", "u32", "u64", "u128", "usize",
    "f32", "f64",
];

pub fn is_type(name: &Ident) -> bool {
    case_of(name) != Case::Lower
        || PRIMITIVES.iter().chain(&["f16", "bf16", "f16x2", "bf16x2"]).any(|ty| name == ty)
}

/// The `ScalarType` of a primitive's name.
pub fn scalar_type(name: &str) -> Option<TokenStream> {
    let variant =
        PRIMITIVES.contains(&name).then(|| format_ident!("{}{}", name[..1].to_uppercase(), &name[1..]))?;
    Some(quote!(ScalarType::#variant))
}

pub fn is_heap_type(name: &Ident) -> bool {
    const HEAP: [&str; 11] = [
        "Vec",
        "Box",
        "String",
        "Rc",
        "Arc",
        "VecDeque",
        "BinaryHeap",
        "HashMap",
        "HashSet",
        "BTreeMap",
        "BTreeSet",
    ];
    HEAP.iter().any(|heap| name == heap)
}

/// The tree's `Position` for a name such as `THREAD_POS_X`.
pub fn position(name: &str) -> Option<TokenStream> {
    let axis = ["_X", "_Y", "_Z"].iter().position(|suffix| name.ends_with(suffix));
    let kind = match (&name[..name.len() - axis.map_or(0, |_| 2)], axis) {
        ("ABSOLUTE_POS", _) => quote!(Absolute),
        ("THREAD_POS", _) => quote!(Thread),
        ("BLOCK_POS", _) => quote!(Block),
        ("BLOCK_DIM", _) => quote!(BlockDim),
        ("GRID_DIM", _) => quote!(GridDim),
        ("THREAD_COUNT", _) => quote!(ThreadCount),
        ("WARP_POS", None) => quote!(Warp),
        ("LANE_POS", None) => quote!(Lane),
        _ => return None,
    };
    let axis = optional(axis);
    Some(quote!(Position { name: #name, of: PositionKind::#kind, axis: #axis }))
}

/// If this is a free function of std's that has a twin, generic arguments with which to name it.
pub fn std_function_sample(module: &str, name: &str) -> Option<TokenStream> {
    Some(match (module, name) {
        ("mem", "swap" | "replace" | "take" | "size_of" | "align_of")
        | ("cmp", "min" | "max")
        | ("iter", "once" | "empty" | "repeat") => quote!(u8),
        ("array", "from_fn") => quote!(u8, 1, fn(usize) -> u8),
        ("iter", "from_fn") => quote!(u8, fn() -> ::core::option::Option<u8>),
        ("iter", "repeat_with") => quote!(u8, fn() -> u8),
        ("iter", "successors") => quote!(u8, fn(&u8) -> ::core::option::Option<u8>),
        ("iter", "zip") => quote!([u8; 1], [u8; 1]),
        _ => return None,
    })
}

/// Whether this is a trait of std whose methods have twins.
pub fn is_std_trait(name: &Ident) -> bool {
    mirrored_method(name).is_some() || ["Into", "TryFrom", "TryInto"].iter().any(|known| name == known)
}

/// Whether the crate that is being compiled is the runtime, which alone may speak for std and for lowering.
pub fn is_in_runtime() -> bool {
    std::env::var_os("CARGO_PKG_NAME").is_some_and(|name| name == "warpwright-runtime")
}

pub const OPERATORS: [&str; 10] =
    ["Add", "Sub", "Mul", "Div", "Rem", "BitAnd", "BitOr", "BitXor", "Shl", "Shr"];

/// The one method of a std trait that has a mirror.
pub fn mirrored_method(name: &Ident) -> Option<String> {
    let name = name.to_string();
    Some(match (name.as_str(), name.strip_suffix("Assign")) {
        (_, Some(operator)) if OPERATORS.contains(&operator) => format!("{}_assign", operator.to_lowercase()),
        ("PartialEq", _) => "eq".into(),
        ("PartialOrd", _) => "partial_cmp".into(),
        ("Ord", _) => "cmp".into(),
        ("Iterator", _) => "next".into(),
        ("DoubleEndedIterator", _) => "next_back".into(),
        ("IntoIterator", _) => "into_iter".into(),
        ("IndexMut", _) => "index_mut".into(),
        ("Neg" | "Not" | "Clone" | "Default" | "From" | "Index", _) => name.to_lowercase(),
        (operator, _) if OPERATORS.contains(&operator) => name.to_lowercase(),
        _ => return None,
    })
}

pub fn optional(value: Option<impl ToTokens>) -> TokenStream {
    value.map_or(quote!(::core::option::Option::None), |value| quote!(::core::option::Option::Some(#value)))
}
