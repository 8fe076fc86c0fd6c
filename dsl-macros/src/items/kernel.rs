//! `#[kernel]`: the launch functions.

use super::bounds::AddMirrors;
use super::function::{Function, explicit_arguments};
use super::{allow_everything, quiet};
use crate::body::Owner;
use crate::errors::{self, Errors};
use crate::names::{hidden, optional, runtime, runtime_at};
use crate::options::{DeviceOptions, KernelOptions};
use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{
    FnArg, Generics, Ident, ItemFn, Pat, ReturnType, Type, TypeParamBound, WherePredicate, parse_quote,
};

/// A parameter as `launch` takes it.
struct Argument {
    name: Ident,
    ty: TokenStream,
    /// A call that binds `name`.
    bind: TokenStream,
}

pub fn expand(mut item: ItemFn, options: &KernelOptions, errors: &mut Errors) -> TokenStream {
    if let Some(receiver) = item.sig.receiver() {
        errors.at(receiver, errors::KERNEL_RECEIVER);
        return item.into_token_stream();
    }
    if let ReturnType::Type(_, ty) = &item.sig.output
        && !matches!(&**ty, Type::Tuple(unit) if unit.elems.is_empty())
    {
        errors.at(ty, errors::KERNEL_RETURNS);
    }
    let comptime: Vec<bool> = typed_inputs(&mut item.sig)
        .map(|input| input.attrs.extract_if(.., |attr| attr.path().is_ident("comptime")).count() > 0)
        .collect();

    // `launch` has to name every type, in order to pass it on.
    let mut sig = item.sig.clone();
    let mut namer = NameImplTraits(&mut sig.generics);
    sig.inputs.iter_mut().for_each(|input| namer.visit_fn_arg_mut(input));
    let (name, errors_before) = (item.sig.ident.clone(), errors.count());
    let mut function = Function { attrs: &mut item.attrs, sig: &mut sig, block: Some(&mut item.block) };
    let describer = function.standalone_describer(Owner::Free(&name), &DeviceOptions::default(), errors);
    let well_formed = errors.count() == errors_before;

    let mut generics = sig.generics.clone();
    AddMirrors.visit_generics_mut(&mut generics);
    let arguments: Vec<_> = typed_inputs(&mut sig)
        .zip(comptime)
        .map(|(input, comptime)| match well_formed {
            true => argument(input, comptime, &mut generics, errors),
            false => {
                Argument { name: parameter_name(input, errors), ty: quote!(impl Sized), bind: quote!(()) }
            }
        })
        .collect();
    let launchers = launchers(&item, &generics, &arguments, options);
    let (rt, vis, quiet, allow) = (runtime(), &item.vis, quiet(), allow_everything());
    let where_clause = &generics.where_clause;
    let summary = format!("Launches the kernel [`{}()`].", name.unraw());
    quote! {
        #[allow(dead_code, clippy::too_many_arguments)]
        #item
        #[doc = #summary]
        #allow
        #vis struct #name {}
        #allow
        impl #name {
            #quiet fn describe #generics() -> #rt::Callee #where_clause { #describer }
            #launchers
        }
    }
}

fn typed_inputs(sig: &mut syn::Signature) -> impl Iterator<Item = &mut syn::PatType> {
    sig.inputs.iter_mut().filter_map(|input| match input {
        FnArg::Typed(input) => Some(input),
        FnArg::Receiver(_) => None,
    })
}

fn parameter_name(input: &syn::PatType, errors: &mut Errors) -> Ident {
    match &*input.pat {
        Pat::Ident(binding) if binding.subpat.is_none() && binding.by_ref.is_none() => binding.ident.clone(),
        pattern => {
            errors.at(pattern, errors::KERNEL_PATTERN);
            hidden(format_args!("unnamed{}", errors.count()))
        }
    }
}

fn argument(input: &syn::PatType, comptime: bool, generics: &mut Generics, errors: &mut Errors) -> Argument {
    let (name, span) = (parameter_name(input, errors), input.ty.span());
    let (rt, binder) = (runtime_at(span), hidden("binder"));
    let mut ty = &*input.ty;
    while let Type::Group(syn::TypeGroup { elem, .. }) | Type::Paren(syn::TypeParen { elem, .. }) = ty {
        ty = elem;
    }
    let (host, bind) = match ty {
        Type::Reference(reference) => {
            if comptime {
                errors.at(ty, errors::COMPTIME_REFERENCE);
            }
            let (target, kind) =
                (&reference.elem, if reference.mutability.is_some() { "Output" } else { "Input" });
            let (bind, kind) =
                (format_ident!("bind_{}", kind.to_lowercase(), span = span), Ident::new(kind, span));
            (
                quote_spanned!(span=> impl #rt::#kind<#target>),
                quote_spanned!(span=> #rt::#bind::<#target>(&#name, #binder)),
            )
        }
        _ => {
            let host = if is_closure(ty, generics) {
                quote_spanned!(span=> impl #rt::Callable<#ty>)
            } else {
                let bound = quote_spanned!(span=> #ty: #rt::DeviceValue);
                generics.make_where_clause().predicates.push(parse_quote!(#bound));
                ty.to_token_stream()
            };
            let bind = quote!(#rt::DeviceValue::bind(&#name, #binder));
            (host, if comptime { quote!(#binder.comptime(|#binder| #bind)) } else { bind })
        }
    };
    Argument { name, ty: host, bind }
}

/// Whether `ty` is a type parameter with an `Fn` bound.
fn is_closure(ty: &Type, generics: &Generics) -> bool {
    let name = ty.to_token_stream().to_string();
    let declared = generics.type_params().filter(|param| param.ident == name).flat_map(|param| &param.bounds);
    let predicates = generics.where_clause.iter().flat_map(|clause| &clause.predicates);
    let required = predicates.filter_map(|predicate| match predicate {
        WherePredicate::Type(bounded) if bounded.bounded_ty.to_token_stream().to_string() == name => {
            Some(&bounded.bounds)
        }
        _ => None,
    });
    declared.chain(required.flatten()).any(|bound| match bound {
        TypeParamBound::Trait(bound) => bound
            .path
            .segments
            .iter()
            .any(|segment| matches!(segment.arguments, syn::PathArguments::Parenthesized(_))),
        _ => false,
    })
}

fn launchers(
    item: &ItemFn,
    generics: &Generics,
    arguments: &[Argument],
    options: &KernelOptions,
) -> TokenStream {
    let (rt, vis, where_clause) = (runtime(), &item.vis, &generics.where_clause);
    let taken = |name: &str| arguments.iter().any(|argument| argument.name == name);
    let own = |name: &str| if taken(name) { hidden(name) } else { format_ident!("{name}") };
    let (device, grid, binder) = (own("device"), own("grid"), hidden("binder"));
    let (names, types) =
        (arguments.iter().map(|argument| &argument.name), arguments.iter().map(|argument| &argument.ty));
    let inputs = quote!(#device: &#rt::Device, #grid: #rt::Grid, #(#names: #types),*);

    let KernelOptions { no_terminate, no_premises, dynamic_addresses, .. } = options;
    let floats = match options {
        KernelOptions { fast_math: true, .. } => quote!(Fast),
        KernelOptions { fma: true, .. } => quote!(Fused),
        _ => quote!(Exact),
    };
    let (max_threads, min_blocks) = (options.max_threads.unwrap_or(1024), optional(options.min_blocks));
    let max_registers = optional(options.max_registers);
    let explicit = explicit_arguments(generics);
    let (name, binds) = (item.sig.ident.unraw().to_string(), arguments.iter().map(|argument| &argument.bind));
    let call = quote! {
        #rt::KernelCall {
            describe: Self::describe::<#explicit>,
            options: {
                static OPTIONS: #rt::KernelOptions = #rt::KernelOptions {
                    name: #name,
                    floats: #rt::FloatMode::#floats,
                    no_terminate: #no_terminate,
                    no_premises: #no_premises,
                    dynamic_addresses: #dynamic_addresses,
                    max_threads: #max_threads,
                    min_blocks: #min_blocks,
                    max_registers: #max_registers,
                };
                &OPTIONS
            },
            device: #device,
            grid: #grid,
            bind: &|#binder| { #(#binds;)* },
        }
    };
    let unsafety = item.sig.unsafety;
    quote! {
        /// Queues the kernel on `device`. A fault inside it comes back from the next read or sync.
        #vis #unsafety fn launch #generics(#inputs) -> #rt::Result<()> #where_clause {
            unsafe { #call.launch() }
        }

        /// Queues the kernel without its checks of indices, alignment and divisors.
        ///
        /// # Safety
        /// None of those checks would have failed.
        #vis unsafe fn launch_unchecked #generics(#inputs) -> #rt::Result<()> #where_clause {
            unsafe { #call.launch_unchecked() }
        }

        /// The CUDA C that `launch` runs for these arguments.
        #vis fn cuda_source #generics(#inputs) -> #rt::Result<::std::string::String> #where_clause {
            #call.cuda_source()
        }
    }
}

/// Replaces each `impl Trait` by a new type parameter.
struct NameImplTraits<'a>(&'a mut Generics);

impl VisitMut for NameImplTraits<'_> {
    fn visit_type_mut(&mut self, ty: &mut Type) {
        visit_mut::visit_type_mut(self, ty);
        if let Type::ImplTrait(syn::TypeImplTrait { bounds, .. }) = ty {
            let name = format_ident!("Impl{}", self.0.params.len());
            self.0.params.push(parse_quote!(#name: #bounds));
            *ty = parse_quote!(#name);
        }
    }
}
