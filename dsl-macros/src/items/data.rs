//! `#[device]` on structs and enums.

use super::{derive, inherent, quiet};
use crate::body::check_type;
use crate::errors::{self, Errors};
use crate::names::{self, runtime};
use crate::options::DeviceOptions;
use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::ext::IdentExt;
use syn::visit_mut::VisitMut;
use syn::{Attribute, Data, DeriveInput, Fields, Generics, Ident, Member, Type, parse_quote};

/// A struct, or a variant of an enum.
pub struct Case<'a> {
    pub name: &'a Ident,
    /// `Self` or `Self::Variant`.
    pub path: TokenStream,
    pub attrs: &'a [Attribute],
    pub fields: &'a Fields,
}

impl Case<'_> {
    /// A pattern for this case, and the names that it binds its fields to.
    pub fn pattern(&self, prefix: &str) -> (TokenStream, Vec<Ident>) {
        let (path, members) = (&self.path, self.fields.members());
        let names: Vec<_> = (0..self.fields.len()).map(|index| format_ident!("{prefix}{index}")).collect();
        (quote!(#path { #(#members: #names),* }), names)
    }
}

pub struct Definition<'a> {
    pub input: &'a DeriveInput,
    pub cases: Vec<Case<'a>>,
}

impl Definition<'_> {
    /// The type of an enum's discriminants.
    pub fn discriminant_type(&self) -> TokenStream {
        let reprs = self.input.attrs.iter().filter(|attr| attr.path().is_ident("repr"));
        let mut hints =
            reprs.filter_map(|attr| attr.meta.require_list().ok()).flat_map(|list| list.tokens.clone());
        let integer = hints.find(|hint| names::scalar_type(&hint.to_string()).is_some());
        integer.map_or(quote!(::core::primitive::isize), |integer| quote!(::core::primitive::#integer))
    }

    fn field_types(&self) -> impl Iterator<Item = &Type> {
        self.cases.iter().flat_map(|case| case.fields).map(|field| &field.ty)
    }

    /// The type's generics, with `bound` on every field. With `for<'_>`, a bound that cannot hold leaves
    /// the impl unusable instead of being an error.
    pub fn bounded(&self, bound: &TokenStream) -> Generics {
        let mut generics = self.input.generics.clone();
        let predicates =
            self.field_types().map(|ty| -> syn::WherePredicate { parse_quote!(for<'__any> #ty: #bound) });
        generics.make_where_clause().predicates.extend(predicates);
        generics
    }

    pub fn impl_header(&self, name: &TokenStream, generics: &Generics) -> TokenStream {
        let (ty, (impl_generics, type_generics, where_clause)) =
            (&self.input.ident, generics.split_for_impl());
        quote!(impl #impl_generics #name for #ty #type_generics #where_clause)
    }
}

pub fn expand(input: DeriveInput, options: &DeviceOptions, errors: &mut Errors) -> TokenStream {
    let cases = match &input.data {
        Data::Struct(data) => {
            vec![Case { name: &input.ident, path: quote!(Self), attrs: &[], fields: &data.fields }]
        }
        Data::Enum(data) => Vec::from_iter(data.variants.iter().map(|variant| {
            let name = &variant.ident;
            Case { name, path: quote!(Self::#name), attrs: &variant.attrs, fields: &variant.fields }
        })),
        Data::Union(_) => unreachable!("refused by the caller"),
    };
    let definition = Definition { input: &input, cases };
    let (mut original, errors_before) = (input.clone(), errors.count());
    RemoveComptime.visit_derive_input_mut(&mut original);
    check(&definition, errors);
    if errors.count() > errors_before {
        return original.into_token_stream();
    }

    let (rt, quiet) = (runtime(), quiet());
    let (variants, value) = (variants(&definition, options), device_value(&definition));
    let mirrors = derive::mirrors(&definition, errors);
    let concrete = definition.impl_header(&quote!(#rt::choice::Concrete), &input.generics);
    if options.mirror.is_some() {
        return quote!(#quiet const _: () = { #variants #value #mirrors #concrete {} };);
    }
    let host_methods = inherent::host_methods(&input);
    let element = matches!(input.data, Data::Struct(_)).then(|| element(&definition));
    let guards = [quote!(#rt::DeviceTypesCannotImplementDrop), quote!(#rt::DeviceTypesCannotImplementDeref)];
    let guards = guards.map(|guard| definition.impl_header(&guard, &input.generics));
    quote!(#original #quiet const _: () = { #variants #value #element #mirrors #concrete { #host_methods } #(#guards {})* };)
}

fn is_comptime(attr: &Attribute) -> bool {
    attr.path().is_ident("comptime")
}

struct RemoveComptime;

impl VisitMut for RemoveComptime {
    fn visit_field_mut(&mut self, field: &mut syn::Field) {
        field.attrs.retain(|attr| !is_comptime(attr));
    }
}

fn check(definition: &Definition, errors: &mut Errors) {
    definition.field_types().for_each(|ty| check_type(ty, errors));
    let inner = definition
        .cases
        .iter()
        .flat_map(|case| case.fields.iter().flat_map(|field| &field.attrs).chain(case.attrs));
    inner.filter(|attr| attr.path().is_ident("cfg")).for_each(|attr| errors.at(attr, errors::CONDITIONAL));
    for attr in &definition.input.attrs {
        if attr.path().is_ident("repr") && attr.meta.to_token_stream().to_string().contains("packed") {
            errors.at(attr, errors::PACKED);
        }
    }
}

fn variants(definition: &Definition, options: &DeviceOptions) -> TokenStream {
    let (rt, cases) = (runtime(), &definition.cases);
    let mut family = Vec::new();
    let mut discriminants = vec![quote!(0)];
    if let Data::Enum(data) = &definition.input.data {
        family = cases.iter().map(|case| case.name.unraw().to_string()).collect();
        let castable = cases.iter().all(|case| matches!(case.fields, Fields::Unit));
        let ty = definition.discriminant_type();
        let mut previous = quote!(-1i128);
        discriminants =
            Vec::from_iter(data.variants.iter().zip(cases).map(|(variant, Case { path, .. })| {
                previous = match &variant.discriminant {
                    _ if castable => quote!(#path as i128),
                    Some((_, value)) => quote!(::core::convert::identity::<#ty>(#value) as i128),
                    None => quote!((#previous).wrapping_add(1)),
                };
                previous.clone()
            }));
    }
    // Lowering knows std's ranges by name, and a user's struct may have the same.
    let prefix = if options.mirror.is_some() && family.is_empty() { "std::" } else { "" };
    let family = quote!(&[#(#family),*]);
    let variants = cases.iter().zip(discriminants).enumerate().map(|(index, (case, discriminant))| {
        let name = format!("{prefix}{}", case.name.unraw());
        let fields = case.fields.members().map(|member| match member {
            Member::Named(name) => name.unraw().to_string(),
            Member::Unnamed(position) => position.index.to_string(),
        });
        quote!(#rt::Variant { name: #name, fields: &[#(#fields),*], family: #family, index: #index, discriminant: #discriminant })
    });
    let header = definition.impl_header(&quote!(#rt::DeviceType), &definition.input.generics);
    quote!(#[diagnostic::do_not_recommend] unsafe #header { const VARIANTS: &'static [#rt::Variant] = &[#(#variants),*]; })
}

fn device_value(definition: &Definition) -> TokenStream {
    let rt = runtime();
    let name = quote!(#rt::DeviceValue);
    let arms = definition.cases.iter().enumerate().map(|(index, case)| {
        let (pattern, fields) = case.pattern("field");
        let binds =
            fields.iter().zip(case.fields).map(|(value, field)| match field.attrs.iter().any(is_comptime) {
                true => quote!(binder.comptime(|binder| #name::bind(#value, binder))),
                false => quote!(#name::bind(#value, binder)),
            });
        quote!(#pattern => {
            binder.variant(&<Self as #rt::DeviceType>::VARIANTS[#index]);
            #(#binds;)*
        })
    });
    let header = definition.impl_header(&name, &definition.bounded(&name));
    quote!(unsafe #header { fn bind(&self, binder: &mut #rt::Binder) { match self { #(#arms)* _ => {} } } })
}

fn element(definition: &Definition) -> TokenStream {
    let rt = runtime();
    let (stored, element) = (quote!(#rt::Stored), quote!(#rt::Element));
    let header = |name: &TokenStream, own: TokenStream| {
        let mut generics = definition.bounded(name);
        generics.make_where_clause().predicates.push(parse_quote!(for<'__any> Self: #own));
        definition.impl_header(name, &generics)
    };
    let (stored_header, element_header) =
        (header(&stored, quote!('static)), header(&element, quote!(::core::marker::Copy + 'static)));
    let (members, types) = (definition.cases[0].fields.members(), definition.field_types());
    quote! {
        unsafe #stored_header {
            const LAYOUT: &'static #rt::Layout = &#rt::Layout::Record {
                variant: ::core::option::Option::Some(&<Self as #rt::DeviceType>::VARIANTS[0]),
                size: ::core::mem::size_of::<Self>(),
                align: ::core::mem::align_of::<Self>(),
                fields: &[#((::core::mem::offset_of!(Self, #members), <#types as #stored>::LAYOUT)),*],
            };
        }
        #element_header {}
    }
}
