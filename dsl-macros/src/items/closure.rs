//! `device_fn!`.

use super::function::{RemoveUnroll, allow_future_methods};
use crate::body::{self, Owner, Source};
use crate::errors::{self, Errors};
use crate::names::{hidden, runtime};
use proc_macro2::TokenStream;
use quote::quote;
use syn::visit_mut::VisitMut;
use syn::{ExprClosure, Pat};

pub fn device_fn(tokens: TokenStream) -> TokenStream {
    let Ok(mut closure) = syn::parse2::<ExprClosure>(tokens.clone()) else {
        return syn::Error::new_spanned(tokens, errors::CLOSURE_EXPECTED).into_compile_error();
    };
    let (rt, mut errors) = (runtime(), Errors::default());
    let (function, captures) = (hidden("function"), hidden("captures"));
    if let Some(token) = closure.asyncness {
        errors.at(token, errors::ASYNC);
    }
    for param in closure.inputs.iter().filter(|param| !matches!(param, Pat::Type(_))) {
        errors.at(param, errors::CLOSURE_TYPES);
    }
    let args = closure.inputs.iter().map(|_| quote!(#rt::any()));
    let source = Source {
        name: "closure".into(),
        span: closure.or1_token.span,
        owner: Owner::Other,
        params: closure.inputs.iter().map(|param| (param.clone(), quote!(#rt::any()))).collect(),
        body: (*closure.body).clone(),
        result: quote!(#rt::value_of(#function)(#(#args),*)),
        tracks_caller: false,
        ptx: None,
        host_captures: Some(quote!(#rt::value_of(#captures))),
    };
    let body::Translation { describer, positions, host_captures } = body::translate(source, &mut errors);
    if errors.count() > 0 {
        return quote!({ #errors });
    }

    RemoveUnroll.visit_expr_closure_mut(&mut closure);
    closure.capture.get_or_insert_default();
    if !positions.is_empty() {
        let body = &closure.body;
        *closure.body = syn::parse_quote!({ #(#positions)* #body });
    }
    let (quiet, allow, values) = (super::allow_everything(), allow_future_methods(), hidden("values"));
    quote!({
        let #values = (#(::core::clone::Clone::clone(&#host_captures),)*);
        #allow
        let #function = { #(let #host_captures = ::core::clone::Clone::clone(&#host_captures);)* #closure };
        #quiet
        let #function = #rt::DeviceFn::new(#function, #values, |#function, #captures| -> #rt::Callee { #describer });
        #function
    })
}
