//! `#[device]` on impls and traits.

use super::bounds::{AddMirrors, add_mirrors, mirror_of};
use super::function::Function;
use super::{conditions, quiet};
use crate::body::Owner;
use crate::errors::{self, Errors};
use crate::names::{self, runtime, twin_of};
use crate::options::DeviceOptions;
use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::visit_mut::{self, VisitMut};
use syn::{ImplItem, ImplItemFn, ItemImpl, ItemTrait, Path, TraitItem, TypeParamBound, parse_quote};

fn function(method: &mut ImplItemFn) -> Function<'_> {
    Function { attrs: &mut method.attrs, sig: &mut method.sig, block: Some(&mut method.block) }
}

fn methods(block: &mut ItemImpl) -> impl Iterator<Item = &mut ImplItemFn> {
    block.items.iter_mut().filter_map(|item| match item {
        ImplItem::Fn(method) => Some(method),
        _ => None,
    })
}

/// Whether `Self` stands in `tokens` as a type of its own, not as the start of a path.
fn mentions_self(tokens: TokenStream) -> bool {
    let tokens: Vec<_> = tokens.into_iter().collect();
    tokens.iter().enumerate().any(|(index, token)| match token {
        TokenTree::Group(group) => mentions_self(group.stream()),
        TokenTree::Ident(name) => {
            name == "Self" && tokens.get(index + 1).is_none_or(|next| next.to_string() != ":")
        }
        _ => false,
    })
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
    for item in &mut block.items {
        match item {
            TraitItem::Type(ty) => {
                add_mirrors(&mut ty.bounds);
                ty.bounds.extend(value_bound(format!("Self::{}", ty.ident)));
            }
            TraitItem::Fn(method) => {
                let (name, conditions, quiet) =
                    (twin_of(&method.sig.ident), conditions(&method.attrs), quiet());
                // A twin's result is a tuple, and only a tuple's last field may be unsized.
                let mut sig = method.sig.clone();
                if mentions_self(sig.output.to_token_stream()) {
                    sig.generics
                        .make_where_clause()
                        .predicates
                        .push(parse_quote!(Self: ::core::marker::Sized));
                }
                let mut function =
                    Function { attrs: &mut method.attrs, sig: &mut sig, block: method.default.as_mut() };
                let twin = function.twin(name, Owner::Other, options, errors);
                twins.push(TraitItem::Verbatim(quote!(#conditions #quiet #twin)));
            }
            _ => {}
        }
    }
    block.items.extend(twins);
    block.into_token_stream()
}

pub fn expand_impl(mut block: ItemImpl, options: &DeviceOptions, errors: &mut Errors) -> TokenStream {
    if let Some((_, path, _)) = block.trait_.clone() {
        if let Some(mirror) = mirror_of(&path) {
            return std_impl(block, &path, mirror, options, errors);
        }
        let name = &path.segments[path.segments.len() - 1].ident;
        if ["Drop", "Deref", "DerefMut", "Iterator", "Display", "Debug", "Hash", "Into"]
            .iter()
            .any(|std| name == std)
        {
            errors.at(&path, errors::std_trait(&name.to_string()));
            return block.into_token_stream();
        }
    }
    AddMirrors.visit_generics_mut(&mut block.generics);
    let (inherent, quiet) = (block.trait_.is_none(), quiet());
    let (mut twins, mut signatures) = (Vec::new(), Vec::new());
    for method in methods(&mut block) {
        let (name, vis, conditions) =
            (method.sig.ident.clone(), method.vis.clone(), conditions(&method.attrs));
        let owner = if inherent { Owner::Inherent(&name) } else { Owner::Other };
        let twin = function(method).twin(twin_of(&name), owner, options, errors);
        twins.push(quote!(#conditions #quiet #vis #twin));
        signatures.push(function(method).twin_signature(twin_of(&name)));
    }
    let Some(Some(extension)) = &options.mirror else {
        block.items.extend(twins.into_iter().map(ImplItem::Verbatim));
        return block.into_token_stream();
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

/// An impl of a std trait stays as it is, and gets an impl of `Mirror` beside it.
fn std_impl(
    mut block: ItemImpl,
    path: &Path,
    mirror: TokenStream,
    options: &DeviceOptions,
    errors: &mut Errors,
) -> TokenStream {
    let required = names::mirrored_method(&path.segments[path.segments.len() - 1].ident).unwrap_or_default();
    let mut describer = None;
    for method in methods(&mut block) {
        if method.sig.ident == required {
            QualifyOutput(path).visit_impl_item_fn_mut(method);
            describer = Some(function(method).standalone_describer(Owner::Other, options, errors));
        } else {
            errors.at(&method.sig.ident, errors::provided_method(&method.sig.ident.to_string(), &required));
        }
    }
    let mut generics = block.generics.clone();
    AddMirrors.visit_generics_mut(&mut generics);
    let (impl_generics, _, where_clause) = generics.split_for_impl();
    let (rt, ty, quiet) = (runtime(), &block.self_ty, quiet());
    let describer = describer.unwrap_or(quote!(#rt::any()));
    let original = options.mirror.is_none().then_some(&block);
    quote! {
        #original
        #quiet impl #impl_generics #mirror for #ty #where_clause {
            fn callee() -> #rt::Callee { #describer }
        }
    }
}

/// Spells out `Self::Output`, which is ambiguous outside the trait's own impl.
struct QualifyOutput<'a>(&'a Path);

impl VisitMut for QualifyOutput<'_> {
    fn visit_type_path_mut(&mut self, ty: &mut syn::TypePath) {
        visit_mut::visit_type_path_mut(self, ty);
        if ty.qself.is_none()
            && ty.path.segments.iter().map(|segment| segment.ident.to_string()).eq(["Self", "Output"])
        {
            let (path, last) = (self.0, &self.0.segments[self.0.segments.len() - 1]);
            let arguments = &last.arguments;
            *ty = match last.ident == "IndexMut" {
                true => parse_quote!(<Self as ::core::ops::Index #arguments>::Output),
                false => parse_quote!(<Self as #path>::Output),
            };
        }
    }
}
