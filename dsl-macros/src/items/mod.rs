//! Expands the items that the macros stand on.

mod bounds;
mod closure;
mod data;
mod derive;
mod function;
mod inherent;
mod kernel;
mod methods;
mod std_impls;

pub use closure::device_fn;

use crate::errors::{self, Errors};
use crate::options::{DeviceOptions, KernelOptions};
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::Item;

pub fn kernel(options: TokenStream, item: TokenStream) -> TokenStream {
    expand(item, |item, errors| match item {
        Item::Fn(function) => kernel::expand(function, &KernelOptions::parse(options, errors), errors),
        item => refuse(item, errors::KERNEL_ITEM, errors),
    })
}

pub fn device(options: TokenStream, item: TokenStream) -> TokenStream {
    expand(item, |item, errors| {
        let options = DeviceOptions::parse(options, errors);
        if let Some(ptx) = options.ptx.as_ref().filter(|_| !matches!(item, Item::Fn(_))) {
            errors.at(ptx, errors::PTX_PLACE);
        }
        match item {
            Item::Fn(function) => function::expand(function, &options, errors),
            Item::Impl(block) => methods::expand_impl(block, &options, errors),
            Item::Trait(block) => methods::expand_trait(block, &options, errors),
            Item::Struct(data) => data::expand(data.into(), &options, errors),
            Item::Enum(data) => data::expand(data.into(), &options, errors),
            Item::Union(_) => refuse(item, errors::UNION, errors),
            item => refuse(item, errors::DEVICE_ITEM, errors),
        }
    })
}

fn expand(item: TokenStream, expand: impl FnOnce(Item, &mut Errors) -> TokenStream) -> TokenStream {
    let mut errors = Errors::default();
    // rustc has reported what does not parse, and an editor does best with the item as it is.
    let expanded = errors.take(syn::parse2(item.clone())).map_or(item, |item| expand(item, &mut errors));
    quote!(#errors #expanded)
}

/// Reports the attribute itself, and keeps the item so that no second error follows.
fn refuse(item: Item, message: &str, errors: &mut Errors) -> TokenStream {
    errors.at(quote!(), message);
    item.into_token_stream()
}

/// The attributes of generated items that users never name.
fn quiet() -> TokenStream {
    let allow = allow_everything();
    quote!(#[doc(hidden)] #allow)
}

/// The user's copy raises every warning, so generated code raises none.
fn allow_everything() -> TokenStream {
    quote! {
        #[allow(warnings, unused, nonstandard_style, unreachable_code, unreachable_patterns, irrefutable_let_patterns)]
        #[allow(unsafe_op_in_unsafe_fn, unused_qualifications, unused_results, overflowing_literals, private_bounds)]
        #[allow(clippy::all, clippy::pedantic, clippy::nursery, clippy::restriction)]
    }
}

/// The `#[cfg]`s among `attrs`, which generated items must share.
fn conditions(attrs: &[syn::Attribute]) -> TokenStream {
    attrs.iter().filter(|attr| attr.path().is_ident("cfg")).flat_map(ToTokens::to_token_stream).collect()
}
