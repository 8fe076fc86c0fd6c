//! Adds a `Mirror` bound beside each bound on a std trait, so that generic device code can use it.

use crate::names::{self, runtime};
use crate::surroundings::outline_at;
use proc_macro2::TokenStream;
use quote::quote;
use syn::punctuated::Punctuated;
use syn::visit_mut::{self, VisitMut};
use syn::{GenericArgument, Path, PathArguments, Token, TypeParamBound};

/// `Mirror<Trait, Arg>` for the path of a std trait that has one.
pub fn mirror_of(path: &Path) -> Option<TokenStream> {
    let (rt, last) = (runtime(), path.segments.last()?);
    names::mirrored_method(&last.ident)?;
    let name = &last.ident;
    let arg = type_argument(&last.arguments).into_iter();
    Some(quote!(#rt::mirror::Mirror<#rt::mirror::#name #(, #arg)*>))
}

/// `Folds<Trait, Item>` for the path of std's `Sum` or `Product`. Other traits may well have those names.
pub fn folds_of(path: &Path) -> Option<TokenStream> {
    let rt = runtime();
    let mut names = path.segments.iter().rev();
    let last = names.next().filter(|last| last.ident == "Sum" || last.ident == "Product")?;
    let is_std = match names.next() {
        Some(module) => module.ident == "iter",
        None => outline_at(last.ident.span()).std_import(&last.ident.to_string()).is_some(),
    };
    let name = &last.ident;
    let item = type_argument(&last.arguments).into_iter();
    is_std.then(|| quote!(#rt::Folds<#rt::mirror::#name #(, #item)*>))
}

fn type_argument(arguments: &PathArguments) -> Option<&GenericArgument> {
    let PathArguments::AngleBracketed(list) = arguments else { return None };
    list.args.iter().find(|arg| matches!(arg, GenericArgument::Type(_)))
}

pub fn add_mirrors(bounds: &mut Punctuated<TypeParamBound, Token![+]>) {
    let rt = runtime();
    for bound in bounds.clone() {
        let TypeParamBound::Trait(syn::TraitBound { lifetimes, path, .. }) = bound else { continue };
        let Some(last) = path.segments.last() else { continue };
        let own = mirror_of(&path).map(|mirror| quote!(#lifetimes #mirror));
        let implied: &[TokenStream] = match last.ident.to_string().as_str() {
            "Ord" => &[quote!(PartialOrd), quote!(PartialEq)],
            "DoubleEndedIterator" | "ExactSizeIterator" => &[quote!(Iterator)],
            "Eq" => &[quote!(PartialEq)],
            "PartialOrd" if last.arguments.is_none() => &[quote!(PartialEq)],
            _ => &[],
        };
        let implied = implied.iter().map(|name| quote!(#rt::mirror::Mirror<#rt::mirror::#name>));
        let arguments = &last.arguments;
        let other = match last.ident.to_string().as_str() {
            "IntoIterator" => Some(quote!(#rt::Iterable)),
            "Into" => Some(quote!(#rt::methods::IntoMethod #arguments)),
            _ => folds_of(&path).map(|folds| quote!(#lifetimes #folds)),
        };
        bounds.extend(own.into_iter().chain(implied).chain(other).map(TypeParamBound::Verbatim));
    }
}

/// Applies [`add_mirrors`] to every list of bounds that it visits.
pub struct AddMirrors;

impl VisitMut for AddMirrors {
    fn visit_type_param_mut(&mut self, param: &mut syn::TypeParam) {
        add_mirrors(&mut param.bounds);
    }

    fn visit_predicate_type_mut(&mut self, predicate: &mut syn::PredicateType) {
        add_mirrors(&mut predicate.bounds);
    }

    fn visit_type_impl_trait_mut(&mut self, ty: &mut syn::TypeImplTrait) {
        visit_mut::visit_type_impl_trait_mut(self, ty);
        add_mirrors(&mut ty.bounds);
    }
}
