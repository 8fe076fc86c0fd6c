//! The device side of std's derives. Each is written out as the impl that it stands for, and then translated.

use super::data::{Case, Definition};
use super::methods::expand_impl;
use crate::errors::Errors;
use crate::names::runtime;
use crate::options::DeviceOptions;
use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::punctuated::Punctuated;
use syn::{Path, Token, parse_quote};

pub fn mirrors(definition: &Definition, errors: &mut Errors) -> TokenStream {
    let lists = definition.input.attrs.iter().filter(|attr| attr.path().is_ident("derive"));
    let paths = lists.flat_map(|attr| {
        attr.parse_args_with(Punctuated::<Path, Token![,]>::parse_terminated).unwrap_or_default()
    });
    // A derive of another crate may have the name of one of std's.
    let is_std = |path: &Path| {
        path.segments.len() == 1 || ["std", "core"].iter().any(|std| path.segments[0].ident == std)
    };
    let paths = Vec::from_iter(paths.filter(is_std));
    let derived =
        Vec::from_iter(paths.iter().filter_map(|path| Some(path.segments.last()?.ident.to_string())));
    let (rt, cases) = (runtime(), &definition.cases);
    let order = quote!(::core::cmp::Ordering);
    let some = quote!(::core::option::Option::Some);
    let ty = definition.discriminant_type();
    let discriminants = quote!(::core::cmp::Ord::cmp(&#rt::discriminant::<#ty, _>(self), &#rt::discriminant::<#ty, _>(other)));

    let mirror = |name: &String| {
        let (path, method) = match name.as_str() {
            "Clone" => {
                let arms = cases.iter().map(|case| {
                    let ((pattern, fields), path, members) =
                        (case.pattern("field"), &case.path, case.fields.members());
                    quote!(#pattern => #path { #(#members: ::core::clone::Clone::clone(#fields)),* },)
                });
                let copies = derived.iter().any(|name| name == "Copy")
                    && definition.input.generics.type_params().next().is_none();
                let body = if copies { quote!(*self) } else { quote!(match self { #(#arms)* }) };
                (quote!(::core::clone::Clone), quote!(fn clone(&self) -> Self { #body }))
            }
            "Default" => {
                let is_default = |case: &&Case| case.attrs.iter().any(|attr| attr.path().is_ident("default"));
                let case = cases.iter().find(is_default).or(cases.first())?;
                let (path, members) = (&case.path, case.fields.members());
                let body = quote!(#path { #(#members: ::core::default::Default::default()),* });
                (quote!(::core::default::Default), quote!(fn default() -> Self { #body }))
            }
            "PartialEq" => {
                let arms = pairwise(cases, |pairs| {
                    let tests = pairs.map(|(a, b)| quote!(*#a == *#b));
                    quote!(true #(&& #tests)*)
                });
                let body = quote!(match (self, other) { #arms _ => false });
                (quote!(::core::cmp::PartialEq), quote!(fn eq(&self, other: &Self) -> bool { #body }))
            }
            "PartialOrd" => {
                let body = lexicographic(
                    cases,
                    quote!(::core::cmp::PartialOrd::partial_cmp),
                    quote!(#some(#order::Equal)),
                    quote!(#some(#discriminants)),
                );
                let method =
                    quote!(fn partial_cmp(&self, other: &Self) -> ::core::option::Option<#order> { #body });
                (quote!(::core::cmp::PartialOrd), method)
            }
            "Ord" => {
                let body = lexicographic(
                    cases,
                    quote!(::core::cmp::Ord::cmp),
                    quote!(#order::Equal),
                    discriminants.clone(),
                );
                (quote!(::core::cmp::Ord), quote!(fn cmp(&self, other: &Self) -> #order { #body }))
            }
            _ => return None,
        };
        let header = definition.impl_header(&path, &definition.bounded(&path));
        let options = DeviceOptions { mirror: Some(None), track_caller: true, ..Default::default() };
        Some(expand_impl(parse_quote!(#header { #method }), &options, errors))
    };
    // An enum without variants has no values to work on.
    let mirrors = TokenStream::from_iter(derived.iter().filter(|_| !cases.is_empty()).filter_map(mirror));
    let check = (!mirrors.is_empty()).then(|| check_names(&paths));
    quote!(#mirrors #check)
}

/// An item that is ambiguous, and so an error, if a bare name among `paths` means another derive than std's.
fn check_names(paths: &[Path]) -> TokenStream {
    let rt = runtime();
    let derives = ["Clone", "Default", "PartialEq", "PartialOrd", "Ord"].map(|name| {
        let written = paths.iter().find(|path| path.is_ident(name));
        let name = format_ident!("{name}");
        written.map_or(quote!(#rt::known_traits::#name), ToTokens::to_token_stream)
    });
    quote!(const _: () = { use #rt::known_traits::*; #[derive(#(#derives,)* ::core::cmp::Eq)] struct Derived; };)
}

type Pairs<'a> = &'a mut dyn Iterator<Item = (syn::Ident, syn::Ident)>;

/// Match arms for two values of the same case, with `body` given their fields in pairs.
fn pairwise(cases: &[Case], body: impl Fn(Pairs) -> TokenStream) -> TokenStream {
    let arm = |case: &Case| {
        let ((left, left_fields), (right, right_fields)) = (case.pattern("left"), case.pattern("right"));
        let body = body(&mut left_fields.into_iter().zip(right_fields));
        quote!((#left, #right) => #body,)
    };
    cases.iter().map(arm).collect()
}

fn lexicographic(
    cases: &[Case],
    method: TokenStream,
    equal: TokenStream,
    otherwise: TokenStream,
) -> TokenStream {
    let arms = pairwise(cases, |pairs| {
        let steps = pairs.map(|(a, b)| quote!(match #method(#a, #b) { #equal => {} order => return order }));
        quote!({ #(#steps)* #equal })
    });
    quote!(match (self, other) { #arms _ => #otherwise })
}
