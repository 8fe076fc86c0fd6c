//! Twins of functions and methods.

use super::bounds::AddMirrors;
use super::quiet;
use crate::body::{self, Owner, Source, check_type};
use crate::errors::{self, Errors};
use crate::names::{self, hidden, runtime};
use crate::options::{DeviceOptions, PtxEffects};
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::visit::Visit;
use syn::visit_mut::VisitMut;
use syn::{
    Attribute, Block, Expr, FnArg, Ident, ItemFn, LitStr, Pat, ReturnType, Signature, Type, parse_quote,
};

/// The parts of a function that its twin is made from.
pub struct Function<'a> {
    pub attrs: &'a mut Vec<Attribute>,
    pub sig: &'a mut Signature,
    /// The user's copy, which gets its positions and loses its `#[unroll]`s.
    pub block: Option<&'a mut Block>,
}

/// The function that a twin stands beside.
pub struct Original {
    /// How to name it. One of std's has no path.
    pub path: Option<TokenStream>,
    /// An expression for its `Membership`.
    pub member: TokenStream,
}

impl Original {
    /// A free function or an inherent method.
    pub fn own(path: TokenStream) -> Self {
        let rt = runtime();
        Self { path: Some(path), member: quote!(#rt::choice::Membership::Own) }
    }
}

pub fn expand(mut item: ItemFn, options: &DeviceOptions, errors: &mut Errors) -> TokenStream {
    if let Some(receiver) = item.sig.receiver() {
        errors.at(receiver, errors::DEVICE_METHOD);
        return item.into_token_stream();
    }
    let (name, vis, quiet) = (item.sig.ident.clone(), item.vis.clone(), quiet());
    let mut function = Function { attrs: &mut item.attrs, sig: &mut item.sig, block: Some(&mut item.block) };
    let original = Original::own(name.to_token_stream());
    let twin =
        function.twin(Ident::new("on_device", name.span()), Owner::Free(&name), original, options, errors);
    // The copies of calls need the function's signature, and never run.
    let hide = options.mirror.is_some().then(|| {
        let rt = runtime();
        item.block = parse_quote!({ #rt::any() });
        &quiet
    });
    quote! {
        #hide #item
        #quiet #vis struct #name {}
        #quiet impl #name { #vis #twin }
    }
}

impl Function<'_> {
    /// `fn name(parameters) -> Twin<..>`, with a body if the function has one.
    pub fn twin(
        &mut self,
        name: Ident,
        owner: Owner,
        original: Original,
        options: &DeviceOptions,
        errors: &mut Errors,
    ) -> TokenStream {
        let rt = runtime();
        let describer = self.describer(owner, options, errors);
        let signature = self.twin_signature(name);
        let Some(describer) = describer else { return quote!(#signature;) };
        let slots = Vec::from_iter((0..signature.inputs.len()).map(parameter_slot));
        let values = signature.inputs.iter().map(|input| match input {
            FnArg::Receiver(receiver) => receiver.self_token.to_token_stream(),
            FnArg::Typed(input) => input.pat.to_token_stream(),
        });

        let Original { path, member } = original;
        let item = hidden("item");
        let item_type = names::optional(path.as_ref().map(|_| quote!(#rt::choice::item_type(#item))));
        let generics = explicit_arguments(&self.sig.generics);
        let tie_item = path.map(|path| {
            quote! {
                let #item = #rt::slot();
                if false { unsafe { #rt::pin(#item, #path::<#generics>)(#(#rt::value_of(#slots)),*) }; }
            }
        });
        let mirrors_std = names::is_in_runtime();
        let origin =
            quote!(#rt::choice::Origin { item: #item_type, mirrors_std: #mirrors_std, member: #member });
        quote! {
            #signature {
                #(let #slots = #rt::slot_of(#values);)*
                #tie_item
                #rt::twin(move || -> #rt::Callee { #rt::Callee::with_origin(#describer, #origin) })
            }
        }
    }

    pub fn twin_signature(&self, name: Ident) -> Signature {
        let (rt, result) = (runtime(), self.result_type());
        let mut signature =
            Signature { ident: name, constness: None, asyncness: None, abi: None, ..self.sig.clone() };
        for (index, input) in signature.inputs.iter_mut().enumerate() {
            match input {
                FnArg::Typed(input) => {
                    *input.pat = Pat::Verbatim(hidden(format_args!("arg{index}")).into_token_stream())
                }
                FnArg::Receiver(receiver) if receiver.reference.is_none() => receiver.mutability = None,
                FnArg::Receiver(_) => {}
            }
        }
        AddMirrors.visit_signature_mut(&mut signature);
        let receiver = self.sig.receiver().map_or(quote!(()), |receiver| receiver.ty.to_token_stream());
        signature.output = parse_quote!(-> #rt::Twin<#result, #receiver, impl #rt::Describe>);
        signature
    }

    /// A function body that yields the `Callee`, where the parameters' types can be named.
    pub fn standalone_describer(
        &mut self,
        owner: Owner,
        options: &DeviceOptions,
        errors: &mut Errors,
    ) -> TokenStream {
        let (rt, describer) = (runtime(), self.describer(owner, options, errors));
        let slots = self.sig.inputs.iter().enumerate().map(|(index, input)| {
            let (slot, ty) = match input {
                FnArg::Receiver(receiver) => (parameter_slot(index), &receiver.ty),
                FnArg::Typed(input) => (parameter_slot(index), &input.ty),
            };
            quote!(let #slot = #rt::slot::<#ty>();)
        });
        quote!(#(#slots)* #describer)
    }

    fn result_type(&self) -> Type {
        let rt = runtime();
        match &self.sig.output {
            ReturnType::Type(_, ty) if matches!(**ty, Type::Never(_)) => parse_quote!(#rt::Never),
            ReturnType::Type(_, ty) if find_impl_trait(ty).is_none() => (**ty).clone(),
            _ => parse_quote!(()),
        }
    }

    fn take_attribute(&mut self, name: &str) -> Option<Attribute> {
        self.attrs.extract_if(.., |attr| attr.path().is_ident(name)).last()
    }

    fn describer(
        &mut self,
        owner: Owner,
        options: &DeviceOptions,
        errors: &mut Errors,
    ) -> Option<TokenStream> {
        let (rt, errors_before) = (runtime(), errors.count());
        let slots = (0..self.sig.inputs.len()).map(parameter_slot);
        let with_params = quote!(.with_params(&[#(#rt::Indirection::of(#slots)),*]));
        if names::is_in_runtime()
            && let Some(attr) = self.take_attribute("intrinsic")
        {
            let intrinsic = errors.take(attr.parse_args::<TokenStream>());
            return Some(quote!(#rt::Callee::from(#intrinsic) #with_params));
        }
        self.check_signature(errors);
        let ptx = options.ptx.as_ref().map(|template| self.ptx(template, options, errors));
        let params = self.sig.inputs.iter().enumerate().map(|(index, input)| {
            let slot = parameter_slot(index);
            let pattern = match input {
                FnArg::Typed(input) => (*input.pat).clone(),
                FnArg::Receiver(receiver) => Pat::Ident(syn::PatIdent {
                    attrs: Vec::new(),
                    by_ref: None,
                    mutability: receiver.mutability.filter(|_| receiver.reference.is_none()),
                    ident: receiver.self_token.into(),
                    subpat: None,
                }),
            };
            (pattern, quote!(#rt::value_of(#slot)))
        });
        let (params, result) = (params.collect(), self.result_type());
        let block = self.block.as_deref_mut()?;
        let source = Source {
            name: self.sig.ident.unraw().to_string(),
            span: self.sig.fn_token.span,
            owner,
            params,
            body: Expr::Block(syn::ExprBlock { attrs: Vec::new(), label: None, block: block.clone() }),
            result: quote!(#rt::any::<#result>()),
            tracks_caller: options.track_caller
                || self.attrs.iter().any(|attr| attr.path().is_ident("track_caller")),
            ptx,
            host_captures: None,
        };
        let translation = body::translate(source, errors);
        RemoveUnroll.visit_block_mut(block);
        block.stmts.splice(..0, translation.positions);
        self.attrs.push(allow_future_methods());
        let describer = translation.describer;
        Some(if errors.count() == errors_before {
            quote!(({ #describer }) #with_params)
        } else {
            quote!(#rt::any())
        })
    }

    fn check_signature(&mut self, errors: &mut Errors) {
        if let Some(token) = self.sig.asyncness {
            errors.at(token, errors::ASYNC);
        }
        if let ReturnType::Type(_, ty) = &self.sig.output {
            check_type(ty, errors);
            find_impl_trait(ty).into_iter().for_each(|found| errors.at(found, errors::RETURNS_IMPL));
        }
        for input in &mut self.sig.inputs {
            match input {
                FnArg::Receiver(receiver) if receiver.colon_token.is_some() => {
                    errors.at(receiver, errors::RECEIVER)
                }
                FnArg::Receiver(_) => {}
                FnArg::Typed(input) => {
                    check_type(&input.ty, errors);
                    for attr in input.attrs.extract_if(.., |attr| attr.path().is_ident("comptime")) {
                        errors.at(attr, errors::COMPTIME_PLACE);
                    }
                    for attr in input.attrs.iter().filter(|attr| attr.path().is_ident("cfg")) {
                        errors.at(attr, errors::CONDITIONAL);
                    }
                }
            }
        }
    }

    /// Rewrites `{0}` (a result), and `{name}` or `{name:shared}` (a parameter), as the operands of CUDA's `asm`.
    fn ptx(&self, template: &LitStr, options: &DeviceOptions, errors: &mut Errors) -> TokenStream {
        if self.sig.unsafety.is_none() {
            errors.at(self.sig.fn_token, errors::PTX_UNSAFE);
        }
        let results = match self.result_type() {
            Type::Tuple(tuple) => tuple.elems.len(),
            _ => 1,
        };
        let params = self.sig.inputs.iter().map(|input| match input {
            FnArg::Typed(syn::PatType { pat, .. }) if let Pat::Ident(name) = &**pat => name.ident.to_string(),
            _ => String::new(),
        });
        let operands: Vec<_> = (0..results).map(|index| index.to_string()).chain(params).collect();
        let (text, mut code) = (template.value().replace('%', "%%"), String::new());
        let mut rest = text.as_str();
        let mut is_shared = vec![None; operands.len()];
        while let Some(brace) = rest.find(['{', '}']) {
            code += &rest[..brace];
            rest = &rest[brace..];
            let operand = rest[1..].split_once('}').filter(|_| rest.starts_with('{'));
            if rest.starts_with("{{") || rest.starts_with("}}") {
                code += &rest[..1];
                rest = &rest[2..];
            } else if let Some((name, after)) = operand
                && let Some(index) =
                    operands.iter().position(|known| known == name.trim_end_matches(":shared"))
            {
                let wants_shared = name.ends_with(":shared");
                if *is_shared[index].get_or_insert(wants_shared && index >= results) != wants_shared {
                    errors.at(template, errors::PTX_SHARED);
                }
                code += &format!("%{index}");
                rest = after;
            } else {
                let known: Vec<_> = operands.iter().map(|name| format!("`{{{name}}}`")).collect();
                errors.at(
                    template,
                    format!("unknown operand; write one of {}, or double a literal brace", known.join(", ")),
                );
                break;
            }
        }
        code += rest;
        let effects = match options.effects {
            PtxEffects::None => quote!(None),
            PtxEffects::Warp => quote!(Warp),
            PtxEffects::Shared => quote!(Shared),
            PtxEffects::Any => quote!(Any),
        };
        let min_sm = options.min_sm;
        let shared_params =
            (0..self.sig.inputs.len()).filter(|param| is_shared[results + param] == Some(true));
        quote!(Ptx { code: #code, shared_params: &[#(#shared_params),*], min_sm: #min_sm, effects: PtxEffects::#effects })
    }
}

/// std has an unstable `erf`, so calling ours raises a warning that the user can do nothing about.
pub fn allow_future_methods() -> Attribute {
    parse_quote!(#[allow(unstable_name_collisions)])
}

/// The type and const parameters, as the arguments of a turbofish.
pub fn explicit_arguments(generics: &syn::Generics) -> TokenStream {
    let names = generics.params.iter().filter_map(|param| match param {
        syn::GenericParam::Type(param) => Some(&param.ident),
        syn::GenericParam::Const(param) => Some(&param.ident),
        syn::GenericParam::Lifetime(_) => None,
    });
    quote!(#(#names),*)
}

fn parameter_slot(index: usize) -> Ident {
    hidden(format_args!("param{index}"))
}

fn find_impl_trait(ty: &Type) -> Option<&syn::TypeImplTrait> {
    struct Search<'a>(Option<&'a syn::TypeImplTrait>);
    impl<'a> Visit<'a> for Search<'a> {
        fn visit_type_impl_trait(&mut self, found: &'a syn::TypeImplTrait) {
            self.0 = Some(found);
        }
    }
    let mut search = Search(None);
    search.visit_type(ty);
    search.0
}

/// rustc does not know `#[unroll]`.
pub struct RemoveUnroll;

impl VisitMut for RemoveUnroll {
    fn visit_attributes_mut(&mut self, attrs: &mut Vec<Attribute>) {
        attrs.retain(|attr| !attr.path().is_ident("unroll"));
    }

    /// A nested item has its own `#[device]`.
    fn visit_item_mut(&mut self, _: &mut syn::Item) {}
}
