//! `#[device]` on an impl of one of std's traits.

use super::bounds::AddMirrors;
use super::methods::{calls_macro, function, methods};
use super::quiet;
use crate::body::Owner;
use crate::errors::{self, Errors};
use crate::names::{self, runtime};
use crate::options::DeviceOptions;
use proc_macro2::{Ident, TokenStream};
use quote::{quote, quote_spanned};
use syn::visit_mut::{self, VisitMut};
use syn::{ItemImpl, Path, parse_quote};

/// An impl of a std trait stays as it is, and gets an impl of `Mirror` beside it.
pub fn std_impl(
    mut block: ItemImpl,
    path: &Path,
    mirror: TokenStream,
    options: &DeviceOptions,
    errors: &mut Errors,
) -> TokenStream {
    let last = &path.segments[path.segments.len() - 1];
    let mut required = names::mirrored_method(&last.ident).unwrap_or_default();
    // The mirror of an iterator is its step. The runtime writes that itself, and a user's is made from `next`.
    let mut stepped = None;
    match required.as_str() {
        "next" | "next_back" if options.mirror.is_some() => required = required.replace("next", "step"),
        "next" => stepped = Some(quote!(Next)),
        "next_back" => stepped = Some(quote!(NextBack)),
        _ => {}
    }
    if calls_macro(&block) {
        errors.at(path, errors::MACRO_IN_IMPL);
    }
    let mut describer = None;
    for method in methods(&mut block) {
        if method.sig.ident == required {
            QualifyOutput(path).visit_impl_item_fn_mut(method);
            describer = Some(function(method).standalone_describer(Owner::Other, options, errors));
        } else if method.sig.ident != "size_hint" {
            errors.at(&method.sig.ident, errors::provided_method(&method.sig.ident.to_string(), &required));
        }
    }
    let mut generics = block.generics.clone();
    AddMirrors.visit_generics_mut(&mut generics);
    let (impl_generics, _, where_clause) = generics.split_for_impl();
    let (rt, ty, quiet) = (runtime(), &block.self_ty, quiet());
    let describer = describer.unwrap_or(quote!(#rt::any()));
    let original = options.mirror.is_none().then_some(&block);
    // The trait is known only by its spelling, so rustc confirms that it is std's.
    let confirmed = original.map(|_| {
        let method = Ident::new(&required, last.ident.span());
        let rt = names::runtime_at(last.ident.span());
        quote_spanned!(last.ident.span()=> #rt::same(<Self as #path>::#method, <Self as #rt::known_traits::#last>::#method);)
    });
    let implement = |mirror: &TokenStream, callee: TokenStream| quote!(#quiet impl #impl_generics #mirror for #ty #where_clause { fn callee() -> #rt::Callee { #callee } });
    let callee = quote!(#confirmed #describer);
    let mirrors = match stepped.map(|marker| quote!(#rt::mirror::#marker)) {
        None => vec![implement(&mirror, callee)],
        Some(marker) => vec![
            implement(&quote!(#rt::mirror::Mirror<#marker>), callee),
            implement(&mirror, quote!(#rt::step_by_method::<#marker, Self>())),
        ],
    };
    quote!(#original #(#mirrors)*)
}

/// An impl of `Sum` or `Product` stays as it is, and gets an impl of `Folds` beside it.
pub fn folding_impl(
    mut block: ItemImpl,
    folds: TokenStream,
    options: &DeviceOptions,
    errors: &mut Errors,
) -> TokenStream {
    let rt = runtime();
    let callees = Vec::from_iter(methods(&mut block).map(|method| {
        let describer = function(method).standalone_describer(Owner::Other, options, errors);
        let mut generics = method.sig.generics.clone();
        AddMirrors.visit_generics_mut(&mut generics);
        let where_clause = &generics.where_clause;
        quote!(fn fold_callee #generics() -> #rt::Callee #where_clause { #describer })
    }));
    let mut generics = block.generics.clone();
    AddMirrors.visit_generics_mut(&mut generics);
    let (impl_generics, _, where_clause) = generics.split_for_impl();
    let ty = &block.self_ty;
    let quiet = quiet();
    quote!(#block #quiet impl #impl_generics #folds for #ty #where_clause { #(#callees)* })
}

/// Spells out `Self::Output` and its kin, which are ambiguous outside the trait's own impl.
struct QualifyOutput<'a>(&'a Path);

impl VisitMut for QualifyOutput<'_> {
    fn visit_type_path_mut(&mut self, ty: &mut syn::TypePath) {
        visit_mut::visit_type_path_mut(self, ty);
        if ty.qself.is_none()
            && let [owner, name] =
                &Vec::from_iter(ty.path.segments.iter().map(|segment| segment.ident.clone()))[..]
            && owner == "Self"
            && ["Output", "Item", "IntoIter"].iter().any(|known| name == known)
        {
            let (path, last) = (self.0, &self.0.segments[self.0.segments.len() - 1]);
            let arguments = &last.arguments;
            *ty = match last.ident.to_string().as_str() {
                "IndexMut" => parse_quote!(<Self as ::core::ops::Index #arguments>::#name),
                "DoubleEndedIterator" => parse_quote!(<Self as ::core::iter::Iterator>::#name),
                _ => parse_quote!(<Self as #path>::#name),
            };
        }
    }
}
