//! The device side of std's derives. Each is written out as the impl that it stands for, and then translated.

use super::data::{Case, Definition};
use super::methods::expand_impl;
use crate::errors::Errors;
use crate::names::runtime;
use crate::options::DeviceOptions;
use proc_macro2::TokenStream;
use quote::quote;
use syn::punctuated::Punctuated;
use syn::{Path, Token, parse_quote};

pub fn mirrors(definition: &Definition, errors: &mut Errors) -> TokenStream {
    let lists = definition.input.attrs.iter().filter(|attr| attr.path().is_ident("derive"));
    let paths = lists.flat_map(|attr| {
        attr.parse_args_with(Punctuated::<Path, Token![,]>::parse_terminated).unwrap_or_default()
    });
    let derived: Vec<_> = paths.filter_map(|path| Some(path.segments.last()?.ident.to_string())).collect();
    let (rt, cases) = (runtime(), &definition.cases);
    let order = quote!(::core::cmp::Ordering);
    let discriminants = quote!(#rt::discriminant(self).cmp(&#rt::discriminant(other)));

    let mirror = |name: &String| {
        let (path, method) = match name.as_str() {
            "Clone" => {
                let arms = cases.iter().map(|case| {
                    let ((pattern, fields), path, members) =
                        (case.pattern("field"), &case.path, case.fields.members());
                    quote!(#pattern => #path { #(#members: #fields.clone()),* },)
                });
                let copies =
                    derived.iter().any(|name| name == "Copy") && definition.input.generics.params.is_empty();
                let body = if copies { quote!(*self) } else { quote!(match self { #(#arms)* }) };
                (quote!(::core::clone::Clone), quote!(fn clone(&self) -> Self { #body }))
            }
            "Default" => {
                let is_default = |case: &&Case| case.attrs.iter().any(|attr| attr.path().is_ident("default"));
                let case = cases.iter().find(is_default).or(cases.first())?;
                let (path, members) = (&case.path, case.fields.members());
                let body = quote!(#path { #(#members: Default::default()),* });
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
                    quote!(partial_cmp),
                    quote!(Some(#order::Equal)),
                    quote!(Some(#discriminants)),
                );
                let method =
                    quote!(fn partial_cmp(&self, other: &Self) -> ::core::option::Option<#order> { #body });
                (quote!(::core::cmp::PartialOrd), method)
            }
            "Ord" => {
                let body = lexicographic(cases, quote!(cmp), quote!(#order::Equal), discriminants.clone());
                (quote!(::core::cmp::Ord), quote!(fn cmp(&self, other: &Self) -> #order { #body }))
            }
            _ => return None,
        };
        let header = definition.impl_header(&path, &definition.bounded(&path));
        let options = DeviceOptions { mirror: Some(None), track_caller: true, ..Default::default() };
        Some(expand_impl(parse_quote!(#header { #method }), &options, errors))
    };
    // An enum without variants has no values to work on.
    derived.iter().filter(|_| !cases.is_empty()).filter_map(mirror).collect()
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
        let steps = pairs.map(|(a, b)| quote!(match #a.#method(#b) { #equal => {} order => return order }));
        quote!({ #(#steps)* #equal })
    });
    quote!(match (self, other) { #arms _ => #otherwise })
}
