//! `#[device]` on impls and traits.

use super::bounds::{AddMirrors, add_mirrors, folds_of, mirror_of};
use super::function::{Function, Original};
use super::inherent::lookup;
use super::std_impls::{folding_impl, std_impl};
use super::{conditions, quiet};
use crate::body::Owner;
use crate::errors::{self, Errors};
use crate::names::{runtime, twin_of};
use crate::options::DeviceOptions;
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::visit_mut::VisitMut;
use syn::{ImplItem, ImplItemFn, ItemImpl, ItemTrait, TraitItem, TypeParamBound, parse_quote};

pub(super) fn function(method: &mut ImplItemFn) -> Function<'_> {
    Function { attrs: &mut method.attrs, sig: &mut method.sig, block: Some(&mut method.block) }
}

pub(super) fn methods(block: &mut ItemImpl) -> impl Iterator<Item = &mut ImplItemFn> {
    block.items.iter_mut().filter_map(|item| match item {
        ImplItem::Fn(method) => Some(method),
        _ => None,
    })
}

/// The constant of a `#[device]` trait that says how much the macro has seen of an impl.
fn impl_kind(kind: TokenStream) -> TokenStream {
    let rt = runtime();
    let quiet = quiet();
    quote!(#quiet const __IMPL_KIND: #rt::choice::ImplKind = #rt::choice::ImplKind::#kind;)
}

pub(super) fn calls_macro(block: &ItemImpl) -> bool {
    block.items.iter().any(|item| matches!(item, ImplItem::Macro(_)))
}

/// Whether rustc can be asked for an inherent method that hides `sig` of the trait impl `block`. The question has no
/// generic arguments or lifetimes to give.
fn can_look_up(block: &ItemImpl, sig: &syn::Signature) -> bool {
    block.trait_.is_some()
        && block.generics.params.is_empty()
        && !block.self_ty.to_token_stream().to_string().contains(['&', '\''])
        && sig.receiver().is_some()
        && sig.generics.params.is_empty()
        && !sig.inputs.to_token_stream().to_string().contains("impl ")
}

/// The method `sig` of the impl `block`.
fn original(block: &ItemImpl, sig: &syn::Signature, options: &DeviceOptions) -> Original {
    let rt = runtime();
    let name = &sig.ident;
    let implemented = |hidden| quote!(#rt::choice::Membership::Implemented { hidden: #hidden });
    match &block.trait_ {
        _ if options.mirror.is_some() => Original { path: None, member: implemented(quote!(false)) },
        None => Original::own(quote!(Self::#name)),
        Some((_, path, _)) => {
            let text = name.unraw().to_string();
            let hidden =
                if can_look_up(block, sig) { quote!(__lookup::is_host_method(#text)) } else { quote!(false) };
            Original { path: Some(quote!(<Self as #path>::#name)), member: implemented(hidden) }
        }
    }
}

pub fn expand_trait(mut block: ItemTrait, options: &DeviceOptions, errors: &mut Errors) -> TokenStream {
    add_mirrors(&mut block.supertraits);
    AddMirrors.visit_generics_mut(&mut block.generics);
    // Generic device code can read a constant only if it knows that its type is a device value.
    let (rt, mut twins) = (runtime(), Vec::new());
    let constant_types = Vec::from_iter(block.items.iter().filter_map(|item| match item {
        TraitItem::Const(constant) => Some(constant.ty.to_token_stream().to_string().replace(' ', "")),
        _ => None,
    }));
    let value_bound = |ty: String| {
        constant_types.contains(&ty).then(|| -> TypeParamBound { parse_quote!(#rt::DeviceValue) })
    };
    block.supertraits.extend(value_bound("Self".into()));
    let name = &block.ident;
    let (_, arguments, _) = block.generics.split_for_impl();
    let as_trait = quote!(<Self as #name #arguments>);
    for item in &mut block.items {
        match item {
            TraitItem::Type(ty) => {
                add_mirrors(&mut ty.bounds);
                ty.bounds.extend(value_bound(format!("Self::{}", ty.ident)));
            }
            TraitItem::Fn(method) => {
                let (name, conditions, quiet) =
                    (twin_of(&method.sig.ident), conditions(&method.attrs), quiet());
                let own_name = &method.sig.ident;
                let original = Original {
                    path: Some(quote!(#as_trait::#own_name)),
                    member: quote!(#rt::choice::Membership::Default(#as_trait::__IMPL_KIND)),
                };
                let mut function = Function {
                    attrs: &mut method.attrs,
                    sig: &mut method.sig,
                    block: method.default.as_mut(),
                };
                let twin = function.twin(name, Owner::Other, original, options, errors);
                twins.push(TraitItem::Verbatim(quote!(#conditions #quiet #twin)));
            }
            _ => {}
        }
    }
    block.items.extend(twins);
    block.items.push(TraitItem::Verbatim(impl_kind(quote!(Host))));
    block.into_token_stream()
}

pub fn expand_impl(mut block: ItemImpl, options: &DeviceOptions, errors: &mut Errors) -> TokenStream {
    if let Some((_, path, _)) = block.trait_.clone() {
        if let Some(mirror) = mirror_of(&path) {
            return std_impl(block, &path, mirror, options, errors);
        }
        if let Some(folds) = folds_of(&path) {
            return folding_impl(block, folds, options, errors);
        }
        let name = &path.segments[path.segments.len() - 1].ident;
        if ["Drop", "Deref", "DerefMut", "Display", "Debug", "Hash", "Into"].iter().any(|std| name == std) {
            errors.at(&path, errors::std_trait(&name.to_string()));
            return block.into_token_stream();
        }
        let is_marker = ["Copy", "Eq", "Send", "Sync", "Unpin", "ExactSizeIterator", "FusedIterator"]
            .iter()
            .any(|std| name == std);
        if is_marker && block.items.is_empty() {
            return block.into_token_stream();
        }
        let kind = if calls_macro(&block) { quote!(WithMacro) } else { quote!(Device) };
        block.items.push(ImplItem::Verbatim(impl_kind(kind)));
    }
    AddMirrors.visit_generics_mut(&mut block.generics);
    let (inherent, quiet) = (block.trait_.is_none(), quiet());
    let (mut twins, mut signatures) = (Vec::new(), Vec::new());
    let header = ItemImpl { items: Vec::new(), ..block.clone() };
    for method in methods(&mut block) {
        let (name, vis, conditions) =
            (method.sig.ident.clone(), method.vis.clone(), conditions(&method.attrs));
        let owner = if inherent { Owner::Inherent(&name) } else { Owner::Other };
        let original = original(&header, &method.sig, options);
        let twin = function(method).twin(twin_of(&name), owner, original, options, errors);
        twins.push(quote!(#conditions #quiet #vis #twin));
        signatures.push(function(method).twin_signature(twin_of(&name)));
    }
    let Some(Some(extension)) = &options.mirror else {
        let looked_up = methods(&mut block).filter(|method| can_look_up(&header, &method.sig));
        let mut looked_up = Vec::from_iter(looked_up.map(|method| method.sig.ident.clone()));
        // A method may stand once for each `#[cfg]`.
        looked_up.sort();
        looked_up.dedup();
        block.items.extend(twins.into_iter().map(ImplItem::Verbatim));
        if looked_up.is_empty() {
            return block.into_token_stream();
        }
        let lookup = lookup(&block.self_ty, &looked_up);
        return quote!(const _: () = { #lookup #block };);
    };

    // Methods of a type of std's go into an extension trait.
    let (generics, ty) = (&block.generics, &block.self_ty);
    let (impl_generics, type_generics, where_clause) = generics.split_for_impl();
    let sized = (!matches!(**ty, syn::Type::Slice(_))).then(|| quote!(: ::core::marker::Sized));
    quote! {
        #quiet pub trait #extension #impl_generics #sized #where_clause { #(#signatures;)* }
        #quiet impl #impl_generics #extension #type_generics for #ty #where_clause { #(#twins)* }
    }
}
