//! Paths, calls and closures: everything whose meaning is guessed from a name.

use super::expr::Context;
use super::types::check_path;
use super::{Owner, Target, TargetKind, Translator, check_type, wrapped};
use crate::errors;
use crate::names::{self, Case, case_of, hidden, optional, runtime, twin_of};
use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::{Expr, ExprPath, Ident, Path, PathArguments, ReturnType};

pub(super) fn last_name(path: &Path) -> &Ident {
    &path.segments[path.segments.len() - 1].ident
}

/// The segment before the last.
fn parent_name(path: &Path) -> Option<&Ident> {
    path.segments.iter().rev().nth(1).map(|segment| &segment.ident)
}

fn without_groups(mut expr: &Expr) -> &Expr {
    while let Expr::Group(group) = expr {
        expr = &group.expr;
    }
    expr
}

/// What `self` is called in the copy, which is not a method.
pub(super) fn renamed_self(name: &Ident) -> Ident {
    Ident::new("__self", name.span())
}

impl Translator<'_> {
    fn local(&mut self, path: &ExprPath) -> Option<usize> {
        self.lookup(path.path.get_ident().filter(|_| path.qself.is_none())?)
    }

    pub(super) fn path(&mut self, expr: &mut Expr) -> TokenStream {
        let Expr::Path(path) = expr.clone() else { unreachable!() };
        let name = last_name(&path.path);
        let alone = path.qself.is_none() && path.path.get_ident().is_some();
        if self.captures_host && alone && case_of(name) == Case::Lower && self.local(&path).is_none() {
            self.locals.push(name.clone());
            self.host_captures.push(self.locals.len() - 1);
        }
        if let Some(id) = self.local(&path) {
            if name == "self" {
                *expr = Expr::Verbatim(renamed_self(name).into_token_stream());
            }
            return quote!(Expr::Local(#id));
        }
        if let Some(position) = alone.then(|| self.position(name, expr)).flatten() {
            return position;
        }
        match case_of(name) {
            Case::Upper => self.constant(expr),
            Case::Camel => self.construct(expr, &path, quote!(&[])),
            Case::Lower => {
                let (hole, twin) = (self.hole(), self.twin_path(&path, None));
                *expr = Expr::Verbatim(wrapped(
                    "function",
                    quote!(#hole,),
                    path.to_token_stream(),
                    quote!(, #twin),
                ));
                let slot = self.resolve("callee", &[&hole], name.span());
                quote!(Expr::Function(#slot))
            }
        }
    }

    /// A unit or tuple constructor.
    fn construct(&mut self, expr: &mut Expr, path: &ExprPath, fields: TokenStream) -> TokenStream {
        let (hole, name) = (self.hole(), last_name(&path.path));
        let value = hidden("value");
        let check = quote!(, |#value| if let #path { .. } = #value {});
        *expr = Expr::Verbatim(wrapped("constructed", quote!(#hole,), expr.to_token_stream(), check));
        let (slot, name) = (self.resolve("variants", &[&hole], name.span()), name.unraw().to_string());
        let none = optional(None::<u8>);
        quote!(Expr::Construct(#slot, #name, #fields, #none))
    }

    /// The twin of the function at `path`, which may be called with `arity` arguments.
    fn twin_path(&mut self, path: &ExprPath, arity: Option<usize>) -> TokenStream {
        check_path(path, self.errors);
        let (name, parent) = (last_name(&path.path), parent_name(&path.path));
        let recursive = match (self.owner, parent) {
            (Owner::Free(own), None) => own == name && path.qself.is_none(),
            (Owner::Inherent(own), Some(parent)) => own == name && parent == "Self",
            _ => false,
        };
        if recursive {
            return self.refuse(path, errors::RECURSION);
        }
        if parent.is_some_and(names::is_heap_type) {
            return self.refuse(path, errors::HEAP);
        }

        let (rt, span) = (runtime(), name.span());
        let mut bare = path.clone();
        let last = bare.path.segments.last_mut().expect("a path has a segment");
        let generics = std::mem::replace(&mut last.arguments, PathArguments::None);
        let method = twin_of(name);
        match parent {
            Some(parent) if parent == "Into" || names::mirrored_method(parent).is_some() => {
                let owner = path.qself.as_ref().map_or(quote!(_), |qself| qself.ty.to_token_stream());
                quote_spanned!(span=> <#owner>::#method #generics)
            }
            Some(parent) if names::is_std_function(parent, name) => {
                let sample =
                    if name == "from_fn" { quote!(::<u8, 1, fn(usize) -> u8>) } else { quote!(::<u8>) };
                let verify = quote!(#rt::same(#bare #sample, ::core::#parent::#name #sample););
                quote_spanned!(span=> ({ #verify #rt::std_functions::#name::on_device #generics }))
            }
            None if name == "size_of" || name == "align_of" => {
                let verify = quote!(#rt::same(#bare::<u8>, ::core::mem::#name::<u8>););
                quote_spanned!(span=> ({ #verify #rt::std_functions::#name::on_device #generics }))
            }
            _ if path.qself.is_some() || parent.is_some_and(names::is_type) => {
                last.ident = method;
                quote!(#bare #generics)
            }
            // A misspelled variable ends up here, and an import would put a worse error before rustc's.
            None if arity.is_none() => quote_spanned!(span=> #bare::on_device #generics),
            // A `#[device]` function is also a type. If the import brings none, the outer alias shows through.
            _ => {
                let (alias, arity) = (Ident::new("__Callee", span), arity.unwrap_or(1));
                quote_spanned!(span=> ({ type #alias = #rt::NoTwin<#arity>; { use #bare as #alias; #alias::on_device #generics } }))
            }
        }
    }

    pub(super) fn call(&mut self, expr: &mut Expr) -> TokenStream {
        let Expr::Call(call) = expr else { unreachable!() };
        let path = match without_groups(&call.func) {
            Expr::Path(path) if self.local(path).is_none() => path.clone(),
            _ => {
                let (callee, args) =
                    (self.expr_in(&mut call.func, Context::UNKNOWN), self.exprs(&mut call.args));
                return quote!(Expr::CallValue(&#callee, #args));
            }
        };
        let name = last_name(&path.path);
        if case_of(name) != Case::Lower {
            let fields = call.args.iter_mut().enumerate().map(|(index, arg)| {
                let (name, value) = (index.to_string(), self.expr(arg));
                quote!((#name, #value))
            });
            let fields = quote!(&[#(#fields),*]);
            return self.construct(expr, &path, fields);
        }
        *call.func = Expr::Verbatim(self.twin_path(&path, Some(call.args.len())));
        let args = self.exprs(&mut call.args);
        let hole = self.tie("call", expr);
        let slot = self.resolve("callee", &[&hole], name.span());
        quote!(Expr::Call(#slot, #args))
    }

    pub(super) fn method_call(&mut self, expr: &mut Expr) -> TokenStream {
        let Expr::MethodCall(call) = expr else { unreachable!() };
        if call.method == "expect"
            && let Some(Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(text), .. })) = call.args.first()
        {
            let (option, value) = (&call.receiver, hidden("value"));
            let template = text.value().replace('{', "{{").replace('}', "}}");
            *expr = syn::parse_quote_spanned! {call.method.span()=>
                (match (#option) { ::core::option::Option::Some(#value) => #value, _ => panic!(#template) })
            };
            return self.expr(expr);
        }
        let on_self = matches!(&*call.receiver, Expr::Path(receiver) if receiver.path.is_ident("self"));
        if on_self && matches!(self.owner, Owner::Inherent(own) if *own == call.method) {
            self.refuse(&call.method, errors::RECURSION);
        }
        if ["to_vec", "to_owned", "to_string", "collect"].iter().any(|name| call.method == name) {
            self.refuse(&call.method, errors::HEAP);
        }
        let receiver = self.expr_in(&mut call.receiver, Context::UNKNOWN);
        let args: Vec<_> = call.args.iter_mut().map(|arg| self.expr(arg)).collect();
        call.method = twin_of(&call.method);
        let span = call.method.span();
        let hole = self.tie("call", expr);
        let slot = self.resolve("callee", &[&hole], span);
        quote!(Expr::Method(#slot, &[#receiver, #(#args),*]))
    }

    pub(super) fn closure(&mut self, closure: &mut syn::ExprClosure) -> TokenStream {
        if let Some(token) = closure.asyncness {
            self.refuse(token, errors::ASYNC);
        }
        if let ReturnType::Type(_, ty) = &closure.output {
            check_type(ty, self.errors);
        }
        let label = self.new_label();
        self.targets.push(Target { id: label, name: None, kind: TargetKind::Closure });
        self.closures.push((self.locals.len(), Vec::new()));
        let outer_pending = std::mem::take(&mut self.pending);
        // The closure may be called from any line.
        let outer_line = std::mem::take(&mut self.line);
        let (params, body) = self.scoped(|this| {
            let params: Vec<_> = closure.inputs.iter_mut().map(|param| this.irrefutable(param)).collect();
            (params, this.at_line(closure.or1_token.span, |this| this.scoped_body(&mut closure.body)))
        });
        (self.pending, self.line) = (outer_pending, outer_line);
        self.targets.pop();
        let (_, captures) = self.closures.pop().expect("pushed above");

        // A closure is borrow-checked by itself, so it needs its own `return`.
        let (rt, copy) = (runtime(), &closure.body);
        *closure.body = Expr::Verbatim(quote!({ return #rt::any(); (#copy) }));
        let moves = closure.capture.is_some();
        quote! {
            Expr::Closure(&Closure {
                code: Code { label: #label, params: &[#(#params),*], body: #body },
                captures: &[#(#captures),*],
                moves: #moves,
            })
        }
    }
}
