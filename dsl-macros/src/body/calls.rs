//! Paths and calls: everything whose meaning is guessed from a name.

use super::closure::Access;
use super::expr::{Context, Usage};
use super::types::check_path;
use super::{Owner, Translator, wrapped};
use crate::errors;
use crate::names::{self, Case, case_of, hidden, optional, runtime, runtime_at, twin_of};
use crate::surroundings::outline_at;
use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::{Expr, ExprPath, Ident, Path, PathArguments};

pub(super) fn last_name(path: &Path) -> &Ident {
    &path.segments[path.segments.len() - 1].ident
}

/// The segment before the last.
fn parent_name(path: &Path) -> Option<&Ident> {
    path.segments.iter().rev().nth(1).map(|segment| &segment.ident)
}

/// The module and the name that `path` has in std, if it is a function of std's at all.
fn std_function(path: &ExprPath) -> Option<[String; 2]> {
    let name = last_name(&path.path);
    if let Some(parent) = parent_name(&path.path) {
        return Some([parent, name].map(Ident::to_string));
    }
    let outline = outline_at(name.span());
    let name = name.to_string();
    match outline.std_import(&name) {
        _ if outline.device_functions.contains(&name) => None,
        None if name == "size_of" || name == "align_of" => Some(["mem".into(), name]),
        import => import.cloned(),
    }
}

pub(super) fn without_groups(mut expr: &Expr) -> &Expr {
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
        if self.captures_host && alone && case_of(name) == Case::Lower && !self.is_in_scope(name) {
            self.locals.push(super::Local { name: name.clone(), can_change: false });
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
                let describer = self.hole();
                let item = self.hole();
                let twin = self.twin_path(&path, None);
                let holes = quote!(#describer, #item,);
                *expr = Expr::Verbatim(wrapped("function", holes, path.to_token_stream(), quote!(, #twin)));
                let slot = self.resolve("called", &[&describer, &item], name.span());
                let name = name.unraw().to_string();
                quote!(Expr::Function(#name, #slot))
            }
        }
    }

    /// The tree's `Constructor` for the path of a struct or variant.
    pub(super) fn constructor(&self, path: &Path) -> TokenStream {
        let name = last_name(path).unraw().to_string();
        let may_be_alias = !parent_name(path).is_some_and(names::is_type)
            && outline_at(last_name(path).span()).aliases.contains(&name);
        quote!(Constructor { name: #name, may_be_alias: #may_be_alias })
    }

    /// A unit or tuple constructor.
    fn construct(&mut self, expr: &mut Expr, path: &ExprPath, fields: TokenStream) -> TokenStream {
        let (hole, name) = (self.hole(), last_name(&path.path));
        let value = hidden("value");
        let check = quote!(, |#value| if let #path { .. } = #value {});
        *expr = Expr::Verbatim(wrapped("constructed", quote!(#hole,), expr.to_token_stream(), check));
        let slot = self.resolve("variants", &[&hole], name.span());
        let constructor = self.constructor(&path.path);
        let none = optional(None::<u8>);
        quote!(Expr::Construct(#slot, #constructor, #fields, #none))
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
        let owner = path.qself.as_ref().map_or(quote!(_), |qself| qself.ty.to_token_stream());
        let is_binary =
            parent.is_some_and(|parent| names::OPERATORS.iter().any(|operator| parent == operator));
        match parent {
            // `Float` has twins of the same names.
            Some(parent) if parent == "Ord" => {
                quote_spanned!(span=> <#owner as #rt::OrdMethods<_>>::#method #generics)
            }
            Some(parent) if is_binary || parent == "Neg" || parent == "Not" => {
                let trait_path = path.path.segments.iter().rev().skip(1).rev().map(|segment| &segment.ident);
                let root = path.path.leading_colon;
                let verify = quote!(#rt::same(<i8 as #root #(#trait_path)::*>::#name, <i8 as ::core::ops::#parent>::#name););
                let twin = if is_binary {
                    quote!(binary_operator::<#rt::mirror::#parent, _, _, _>)
                } else {
                    quote!(unary_operator::<#rt::mirror::#parent, _, _>)
                };
                quote_spanned!(span=> ({ #verify #rt::#twin }))
            }
            Some(parent) if names::is_std_trait(parent) => quote_spanned!(span=> <#owner>::#method #generics),
            _ if let Some([module, own]) = std_function(path)
                && let Some(sample) = names::std_function_sample(&module, &own) =>
            {
                let [module, own] = [module, own].map(|name| Ident::new(&name, span));
                let verify = quote!(#rt::same(#bare::<#sample>, ::core::#module::#own::<#sample>););
                quote_spanned!(span=> ({ #verify #rt::std_functions::#module::#own::on_device #generics }))
            }
            _ if path.qself.is_some() || parent.is_some_and(names::is_type) => {
                last.ident = method;
                quote!(#bare #generics)
            }
            // A misspelled variable ends up here, and an import would put a worse error before rustc's.
            // An import is also ambiguous where a macro has written the function, and it hides another one.
            None if arity.is_none() || outline_at(span).device_functions.contains(&name.to_string()) => {
                quote_spanned!(span=> #bare::on_device #generics)
            }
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
                let callee = self.expr_in(&mut call.func, Context::place(Usage::Unknown, Access::Follow));
                let args = self.each_coerced(&mut call.args);
                return quote!(Expr::CallValue(&#callee, #args));
            }
        };
        let name = last_name(&path.path);
        if case_of(name) != Case::Lower {
            let fields = call.args.iter_mut().enumerate().map(|(index, arg)| {
                let (name, value) = (index.to_string(), self.coerced(arg));
                quote!((#name, #value))
            });
            let fields = quote!(&[#(#fields),*]);
            return self.construct(expr, &path, fields);
        }
        let rt = runtime_at(name.span());
        let twin = self.twin_path(&path, Some(call.args.len()));
        let item = self.hole();
        let describer = self.hole();
        let stand_ins =
            Vec::from_iter((0..call.args.len()).map(|index| hidden(format_args!("stand_in{index}"))));
        let link = quote_spanned! {name.span()=> , {
            let (#(#stand_ins,)*) = #rt::any();
            #rt::link_function(#describer, #rt::value_of(#item)(#(#stand_ins),*), #twin(#(#stand_ins),*))
        }};
        *call.func = Expr::Verbatim(wrapped("named", quote!(#item,), path.to_token_stream(), link));
        let args = self.exprs(&mut call.args);
        let slot = self.resolve("called", &[&describer, &item], name.span());
        let name = name.unraw().to_string();
        quote!(Expr::Call(#name, #slot, #args))
    }
}
