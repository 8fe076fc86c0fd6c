//! Translates a body into its static tree, and rewrites a copy of it into the twin's never-run body.
//!
//! Every `Translator` method that takes syntax by `&mut` does both at once: it returns the tree, and edits
//! the syntax in place to tie slots to what rustc infers. Edits keep the user's spans, so that rustc can
//! merge an error in the copy with the same error in the original.

mod calls;
mod control;
mod expr;
mod macros;
mod pattern;
mod types;

pub use types::check_type;

use crate::errors::{self, Errors};
use crate::names::{self, hidden, line_of, runtime, runtime_at};
use proc_macro2::{Delimiter, Group, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::{Expr, Ident, Lifetime, Pat};

/// How the function being translated could be named from its own body.
#[derive(Clone, Copy)]
pub enum Owner<'a> {
    Free(&'a Ident),
    Inherent(&'a Ident),
    /// A trait's method or a closure: a call of the same name may mean another function.
    Other,
}

pub struct Translator<'a> {
    errors: &'a mut Errors,
    owner: Owner<'a>,
    line: u32,
    locals: Vec<Ident>,
    /// The locals in scope, innermost last.
    scope: Vec<usize>,
    /// What can be left or continued, innermost last.
    targets: Vec<Target>,
    labels: usize,
    /// For each open closure: its first own local, and the outer ones that it uses.
    closures: Vec<(usize, Vec<usize>)>,
    /// The inference variables that the twin declares.
    holes: Vec<Ident>,
    /// What each slot of the tree resolves to.
    slots: Vec<TokenStream>,
    /// Statements for the start of the scope that the last pattern opened.
    pending: Vec<TokenStream>,
    positions: Vec<Ident>,
    /// Whether unknown lower-case names are captured from the host, as in `device_fn!`.
    captures_host: bool,
    host_captures: Vec<usize>,
}

struct Target {
    id: usize,
    name: Option<Lifetime>,
    kind: TargetKind,
}

#[derive(PartialEq)]
enum TargetKind {
    Function,
    Closure,
    Loop,
    Block,
}

/// A translated function.
pub struct Translation {
    /// Statements that define the tree, infer the slots and yield the `Callee`.
    pub describer: TokenStream,
    /// Statements that give the user's copy its positions.
    pub positions: Vec<syn::Stmt>,
    pub host_captures: Vec<Ident>,
}

/// A function to translate.
pub struct Source<'a> {
    pub name: String,
    pub span: Span,
    pub owner: Owner<'a>,
    /// Each parameter, and an expression of its type.
    pub params: Vec<(Pat, TokenStream)>,
    pub body: Expr,
    /// An expression of the result's type.
    pub result: TokenStream,
    pub tracks_caller: bool,
    pub ptx: Option<TokenStream>,
    /// An expression for the tuple of values captured from the host, which becomes the first parameter.
    pub host_captures: Option<TokenStream>,
}

pub fn translate(mut source: Source, errors: &mut Errors) -> Translation {
    let errors_before = errors.count();
    let line = line_of(source.span);
    let mut translator = Translator {
        errors,
        owner: source.owner,
        line,
        locals: Vec::new(),
        scope: Vec::new(),
        targets: vec![Target { id: 0, name: None, kind: TargetKind::Function }],
        labels: 1,
        closures: Vec::new(),
        holes: Vec::new(),
        slots: Vec::new(),
        pending: Vec::new(),
        positions: Vec::new(),
        captures_host: source.host_captures.is_some(),
        host_captures: Vec::new(),
    };
    let mut params: Vec<_> = source.params.iter_mut().map(|(pat, _)| translator.irrefutable(pat)).collect();
    let body = translator.scoped_body(&mut source.body);
    let Translator { errors, locals, holes, slots, positions, host_captures, .. } = translator;

    let rt = runtime();
    let captured: Vec<_> = host_captures.iter().map(|&id| locals[id].clone()).collect();
    let capture_binding = source.host_captures.map(|tuple| {
        let none = names::optional(None::<u8>);
        params.insert(0, quote!(Pat::Tuple(&[#(Pat::Bind(#host_captures, Binding::Value, #none)),*])));
        quote!(let (#(#captured,)*) = #tuple;)
    });
    let Source { name, body: copy, result, tracks_caller, .. } = source;
    let (pats, values): (Vec<_>, Vec<_>) = source.params.into_iter().unzip();
    let (file, ptx) = (source.span.unwrap().file(), names::optional(source.ptx));
    let local_names = locals.iter().map(|local| local.unraw().to_string());
    let (label, outcome) = (body_label(), hidden("result"));
    let describer = quote! {
        static __FUNCTION: #rt::tree::Function = {
            use #rt::{tree::*, Message, Op, Ptx, ScalarType, Unroll};
            Function {
                name: #name,
                file: #file,
                line: #line,
                locals: &[#(#local_names),*],
                code: Code { label: 0, params: &[#(#params),*], body: #body },
                tracks_caller: #tracks_caller,
                ptx: #ptx,
            }
        };
        use #rt::methods::*;
        #(let #holes = #rt::slot();)*
        if false {
            // Code after a `return` is type-checked but not borrow-checked.
            return #rt::any();
            #capture_binding
            #(let #pats = #values;)*
            let mut #outcome = #result;
            #outcome = #label: { #copy };
        }
        #rt::Callee::function(&__FUNCTION, &[#(#slots),*])
    };
    let positions = positions.iter().map(|name| {
        let text = format!("`{name}`");
        // `@ _` makes a constant of the same name an error, where it would otherwise be a pattern.
        syn::parse_quote!(#[allow(non_snake_case, clippy::redundant_pattern)] let #name @ _ = #rt::position(#text);)
    });
    Translation {
        // After an error, a copy of the body would only bring more of them.
        describer: if errors.count() == errors_before { describer } else { quote!(#rt::any()) },
        positions: positions.collect(),
        host_captures: captured,
    }
}

/// What `return` breaks to in the copy.
fn body_label() -> Lifetime {
    Lifetime::new("'__body", Span::mixed_site())
}

/// The spans of the first and last token.
fn extent(tokens: &TokenStream) -> (Span, Span) {
    let mut spans = tokens.clone().into_iter().map(|token| token.span());
    let first = spans.next().unwrap_or_else(Span::call_site);
    (first, spans.last().unwrap_or(first))
}

/// `function(before, inner, after)`, with the extent of `inner`.
fn wrapped(function: &str, before: TokenStream, inner: TokenStream, after: TokenStream) -> TokenStream {
    let (first, last) = extent(&inner);
    let (rt, function) = (runtime_at(first), Ident::new(function, first));
    let mut arguments = Group::new(Delimiter::Parenthesis, quote!(#before #inner #after));
    arguments.set_span(last);
    quote_spanned!(first=> #rt::#function #arguments)
}

/// Whether two names are equal and come from the same macro expansion, which only a span's `Debug` form shows.
fn is_same(a: &Ident, b: &Ident) -> bool {
    let context = |name: &Ident| format!("{:?}", Span::call_site().resolved_at(name.span()));
    a.unraw() == b.unraw() && context(a) == context(b)
}

impl Translator<'_> {
    fn hole(&mut self) -> Ident {
        self.holes.push(hidden(format_args!("slot{}", self.holes.len())));
        self.holes[self.holes.len() - 1].clone()
    }

    fn slot(&mut self, resolved: TokenStream) -> usize {
        self.slots.push(resolved);
        self.slots.len() - 1
    }

    /// A slot that the runtime's `resolver` fills from `arguments`. Its errors point at `at`.
    fn resolve(&mut self, resolver: &str, arguments: &[&dyn ToTokens], at: Span) -> usize {
        let (rt, resolver) = (runtime_at(at), Ident::new(resolver, at));
        let arguments = arguments.iter().map(|argument| quote_spanned!(at=> #rt::blamed(#argument)));
        self.slot(quote_spanned!(at=> #rt::#resolver(#(#arguments),*)))
    }

    /// Passes `expr` through the runtime's `function`, which ties a new hole to it.
    fn tie(&mut self, function: &str, expr: &mut Expr) -> Ident {
        let hole = self.hole();
        *expr = Expr::Verbatim(wrapped(function, quote!(#hole,), expr.to_token_stream(), quote!()));
        hole
    }

    /// Ties a hole to the type of `expr`, which stays a place and is not moved.
    fn tie_place(&mut self, expr: &mut Expr) -> Ident {
        let (hole, (first, last)) = (self.hole(), extent(&expr.to_token_stream()));
        let inner = quote_spanned!(last=> (#expr));
        let pinned = wrapped("pin_ref", quote!(#hole,), quote_spanned!(first=> &#inner), quote!());
        *expr = Expr::Verbatim(quote_spanned!(first=> *#pinned));
        hole
    }

    fn refuse(&mut self, tokens: impl ToTokens, message: impl std::fmt::Display) -> TokenStream {
        self.errors.at(tokens, message);
        quote!()
    }

    fn unsupported(&mut self, tokens: impl ToTokens) -> TokenStream {
        self.refuse(tokens, errors::UNSUPPORTED)
    }

    fn declare(&mut self, name: &Ident) -> usize {
        self.locals.push(name.clone());
        self.scope.push(self.locals.len() - 1);
        self.locals.len() - 1
    }

    /// The local that `name` means here. Open closures capture it.
    fn lookup(&mut self, name: &Ident) -> Option<usize> {
        let mut visible = self.scope.iter().rev().chain(&self.host_captures).copied();
        let id = visible.find(|&id| is_same(&self.locals[id], name))?;
        for (first_own, captures) in &mut self.closures {
            if (id < *first_own || self.host_captures.contains(&id)) && !captures.contains(&id) {
                captures.push(id);
            }
        }
        Some(id)
    }

    fn scoped<R>(&mut self, translate: impl FnOnce(&mut Self) -> R) -> R {
        let depth = self.scope.len();
        let result = translate(self);
        self.scope.truncate(depth);
        result
    }

    /// Translates what the last pattern's bindings are visible in.
    fn scoped_body(&mut self, body: &mut Expr) -> TokenStream {
        let pending = std::mem::take(&mut self.pending);
        let tree = self.expr(body);
        if !pending.is_empty() {
            *body = Expr::Verbatim(quote!({ #(#pending)* #body }));
        }
        tree
    }
}
