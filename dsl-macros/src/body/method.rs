//! Method calls, and the check that Rust's search for the method meets none without `#[device]` first.

use super::calls::without_groups;
use super::closure::Access;
use super::expr::{Context, Usage};
use super::{Owner, Translator};
use crate::errors;
use crate::names::{hidden, runtime, runtime_at, twin_of};
use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use std::collections::BTreeMap;
use syn::Expr;
use syn::ext::IdentExt;
use syn::visit::Visit;

/// A method call whose earlier receiver types are still to be tried.
pub(super) struct Search {
    method: Ident,
    /// The holes of the receiver's type, and of the type of `self` in the twin.
    receiver: Ident,
    found: Ident,
    /// Expressions of the arguments' types.
    args: Vec<TokenStream>,
}

/// Statements that call each method on the types that Rust tries before the twin's. A decoy of the same name is
/// there for every type: a trait's method conflicts with it, and an inherent one wins and returns something else.
pub(super) fn try_earlier_steps(searches: &[Search]) -> TokenStream {
    let rt = runtime();
    let mut by_signature = BTreeMap::<_, Vec<_>>::new();
    for search in searches {
        by_signature.entry((search.method.to_string(), search.args.len())).or_default().push(search);
    }
    let block = |searches: &Vec<&Search>| {
        let name = Ident::new_raw(&searches[0].method.unraw().to_string(), proc_macro2::Span::call_site());
        let types = Vec::from_iter((0..searches[0].args.len()).map(|index| format_ident!("__A{index}")));
        let calls = searches.iter().map(|Search { method, receiver, found, args }| {
            let span = method.span();
            let at = runtime_at(span);
            let steps = Ident::new("__steps", span);
            let call = |step| quote_spanned!(span=> #at::choice::decoy(#steps.#step.#method(#(#args),*)););
            let calls = (0..3).map(|index| syn::Index { index, span }).map(call);
            quote!(let #steps = (&#rt::choice::Search(#receiver, #found)).earlier_steps::<__NoStep>(); #(#calls)*)
        });
        let decoy =
            quote!(fn #name<#(#types),*>(self, #(_: #types),*) -> #rt::choice::Decoy { #rt::choice::Decoy });
        quote!({
            trait TheOtherCandidateLacksTheDeviceAttribute: ::core::marker::Sized { #decoy }
            impl<T> TheOtherCandidateLacksTheDeviceAttribute for T {}
            struct __NoStep;
            impl __NoStep { #decoy }
            #(#calls)*
        })
    };
    by_signature.values().map(block).collect()
}

fn holds_closure(expr: &Expr) -> bool {
    struct Finder(bool);
    impl Visit<'_> for Finder {
        fn visit_expr_closure(&mut self, _: &syn::ExprClosure) {
            self.0 = true;
        }
    }
    let mut finder = Finder(false);
    finder.visit_expr(expr);
    finder.0
}

impl Translator<'_> {
    pub(super) fn method_call(&mut self, expr: &mut Expr) -> TokenStream {
        let Expr::MethodCall(call) = expr else { unreachable!() };
        if call.method == "expect"
            && let Some(Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(text), .. })) = call.args.first()
        {
            let (option, value) = (&call.receiver, hidden("value"));
            let template = text.value().replace('{', "{{").replace('}', "}}");
            *expr = syn::parse_quote_spanned! {call.method.span()=>
                (match (#option).into_payload() { ::core::option::Option::Some(#value) => #value, _ => ::core::panic!(#template) })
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

        let captured = self.captured_place(&call.receiver);
        let receiver_tree =
            self.expr_in(&mut call.receiver, Context::place(Usage::Unknown, Access::Recorded));
        let receiver = self.tie_place(&mut call.receiver);
        *call.receiver = super::parenthesized(&call.receiver);
        let describer = self.hole();
        let slot = self.probe(quote!(method_call), &receiver, &describer);
        if let Some(place) = captured {
            self.record_use(&place, quote!(Access::Receiver(#slot)), Some(&receiver));
        }

        let name = call.method.unraw().to_string();
        let args = self.call_with_twin(expr, receiver, describer);
        quote!(Expr::Method(#name, #slot, &[#receiver_tree, #(#args),*]))
    }

    /// Translates the arguments of the method call `expr`, and has its copy call the twin too.
    fn call_with_twin(&mut self, expr: &mut Expr, receiver: Ident, describer: Ident) -> Vec<TokenStream> {
        let Expr::MethodCall(call) = expr else { unreachable!() };
        let rt = runtime_at(call.method.span());
        // rustc types an argument that is a closure after the others, but not if it is wrapped. Where that
        // changes the order, the copy calls the twin alone.
        let closures =
            Vec::from_iter(call.args.iter().map(|arg| matches!(without_groups(arg), Expr::Closure(_))));
        let twin_alone = !closures.is_sorted();

        let mut trees = Vec::new();
        let mut args = Vec::new();
        for arg in &mut call.args {
            let needs_expectation = holds_closure(arg);
            trees.push(self.expr(arg));
            if twin_alone {
                args.push(quote!(()));
                continue;
            }
            let hole = if needs_expectation { self.hole() } else { self.tie("pin", arg) };
            if needs_expectation {
                self.tie_coerced(&hole, arg);
            }
            args.push(quote!(#rt::value_of(#hole)));
        }

        let method = call.method.clone();
        let twin = twin_of(&method);
        let found = self.hole();
        let link = |twin_call: TokenStream| quote!(#rt::link_method(#describer, #found, #twin_call));
        *expr = if twin_alone {
            call.method = twin;
            Expr::Verbatim(link(call.to_token_stream()))
        } else {
            let generics = &call.turbofish;
            self.alike(&*call, link(quote!((*#rt::place_of(#receiver)).#twin #generics(#(#args),*))))
        };

        let search = Search { method, receiver, found, args };
        if self.sees_own_items() {
            let check = try_earlier_steps(&[search]);
            *expr = self.alike(&*expr, quote!(({ #check loop {} })));
        } else {
            self.searches.push(search);
        }
        trees
    }
}
