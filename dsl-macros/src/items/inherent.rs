//! Asks rustc whether a type has an inherent method that lacks `#[device]`, which would hide a trait's.

use super::quiet;
use crate::names::{runtime, twin_of};
use crate::surroundings::{HostMethod, host_methods_of};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote};
use std::collections::BTreeSet;
use syn::ext::IdentExt;
use syn::{DeriveInput, GenericParam};

/// Items that define `__lookup::is_host_method(name)`, which knows `names`, for a type without parameters.
///
/// The lookup stands in a module of its own, where the only trait in scope is one that says "absent". Inside the
/// impl of a trait, that trait would be in scope too.
pub fn lookup(ty: &dyn ToTokens, names: &[Ident]) -> TokenStream {
    let rt = runtime();
    let quiet = quiet();
    let texts = names.iter().map(|name| name.unraw().to_string());
    let twins = Vec::from_iter(names.iter().map(twin_of));
    quote! {
        #quiet
        #[no_implicit_prelude]
        mod __lookup {
            use #rt::choice::{Absent, is_host_only};
            pub(super) trait Subject { type Type: ?::core::marker::Sized; }
            pub(super) struct Of;
            type Type = <Of as Subject>::Type;
            trait Fallback { #(const #names: Absent = Absent; const #twins: Absent = Absent;)* }
            impl<T: ?::core::marker::Sized> Fallback for T {}
            pub(super) fn is_host_method(name: &str) -> bool {
                #((name == #texts && is_host_only(Type::#names, Type::#twins)) ||)* false
            }
        }
        #quiet impl __lookup::Subject for __lookup::Of { type Type = #ty; }
    }
}

/// The items of the type's impl of `Concrete`. The source files give the names. rustc confirms each that it can
/// without generic arguments, since another type may have the same name.
pub fn host_methods(input: &DeriveInput) -> TokenStream {
    let methods = host_methods_of(&input.ident);
    if methods.is_empty() {
        return quote!();
    }
    let params = &input.generics.params;
    let is_generic = params.iter().any(|param| !matches!(param, GenericParam::Lifetime(_)));
    let names = |keep: &dyn Fn(&HostMethod) -> bool| {
        BTreeSet::from_iter(
            methods.iter().filter(|method| keep(method)).map(|method| method.name.trim_start_matches("r#")),
        )
    };
    let unconfirmed = names(&|method| is_generic || method.is_generic);
    let others = names(&|_| true).into_iter().filter(|name| !unconfirmed.contains(name));
    let others = Vec::from_iter(others.map(|name| Ident::new_raw(name, Span::call_site())));
    let confirmed = (!others.is_empty()).then(|| {
        let name = &input.ident;
        let lifetimes = params.iter().map(|_| quote!('static));
        let lookup = lookup(&quote!(#name<#(#lifetimes),*>), &others);
        quote!(|| { #lookup __lookup::is_host_method(name) })
    });
    let rt = runtime();
    quote!(const HOST_METHODS: #rt::choice::HostMethods = |name| false #(|| name == #unconfirmed)* #confirmed;)
}
