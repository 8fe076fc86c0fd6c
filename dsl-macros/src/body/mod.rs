//! Translates a body into its static tree, and rewrites a copy of it into the twin's never-run body.
//!
//! Every `Translator` method that takes syntax by `&mut` does both at once: it returns the tree, and edits
//! the syntax in place to tie slots to what rustc infers. Edits keep the user's spans, so that rustc can
//! merge an error in the copy with the same error in the original.

mod calls;
mod closure;
mod coercion;
mod control;
mod expr;
mod macros;
mod method;
mod pattern;
mod types;

pub use types::check_type;

use crate::errors::{self, Errors};
use crate::names::{self, hidden, line_of, runtime, runtime_at};
use coercion::Coercion;
use proc_macro2::{Delimiter, Group, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use std::collections::HashMap;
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
    locals: Vec<Local>,
    /// What the body has brought into scope, innermost last.
    scope: Vec<Visible>,
    /// What can be left or continued, innermost last.
    targets: Vec<Target>,
    labels: usize,
    /// Innermost last.
    closures: Vec<closure::OpenClosure>,
    /// The holes of the places that a `move` closure goes through.
    types_of_bases: HashMap<closure::PlaceName, Ident>,
    /// For each type that values are coerced to, its hole and slot if it has them.
    sites: Vec<Option<(Ident, usize)>>,
    /// What is checked after the body: method calls, and the names of macros.
    searches: Vec<method::Search>,
    macros: Vec<Ident>,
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

struct Local {
    name: Ident,
    can_change: bool,
}

enum Visible {
    Local(usize),
    /// An item of a block, with its name if that is a value's. It hides the locals outside the block.
    Item(Option<Ident>),
}

struct Target {
    id: usize,
    name: Option<Lifetime>,
    kind: TargetKind,
    /// What happens to the value that it is left with.
    coercion: Coercion,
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
        targets: Vec::new(),
        labels: 1,
        closures: Vec::new(),
        types_of_bases: HashMap::new(),
        sites: Vec::new(),
        searches: Vec::new(),
        macros: Vec::new(),
        holes: Vec::new(),
        slots: Vec::new(),
        pending: Vec::new(),
        positions: Vec::new(),
        captures_host: source.host_captures.is_some(),
        host_captures: Vec::new(),
    };
    let result_site = translator.new_site();
    let coercion = Coercion::To(result_site);
    translator.targets.push(Target { id: 0, name: None, kind: TargetKind::Function, coercion });
    let mut params: Vec<_> = source.params.iter_mut().map(|(pat, _)| translator.irrefutable(pat)).collect();
    let body = translator.scoped_body(&mut source.body, coercion);

    let rt = runtime();
    let result = source.result;
    let result =
        translator.hole_of(result_site).map_or(result.clone(), |hole| quote!(#rt::pin(#hole, #result)));
    let earlier_steps = method::try_earlier_steps(&translator.searches);
    let macro_checks = macros::check_names(&translator.macros);
    let Translator { errors, locals, holes, slots, positions, host_captures, .. } = translator;
    let captured: Vec<_> = host_captures.iter().map(|&id| locals[id].name.clone()).collect();
    let capture_binding = source.host_captures.map(|tuple| {
        let none = names::optional(None::<u8>);
        params.insert(0, quote!(Pat::Tuple(&[#(Pat::Bind(#host_captures, Binding::Value, #none)),*])));
        quote!(let (#(#captured,)*) = #tuple;)
    });
    let Source { name, body: copy, tracks_caller, .. } = source;
    let (pats, values): (Vec<_>, Vec<_>) = source.params.into_iter().unzip();
    let (file, ptx) = (source.span.unwrap().file(), names::optional(source.ptx));
    let local_names = locals.iter().map(|local| local.name.unraw().to_string());
    let (label, outcome) = (body_label(), hidden("result"));
    let describer = quote! {
        static __FUNCTION: #rt::tree::Function = {
            use #rt::{tree::*, Message, Op, Ptx, PtxEffects, ScalarType, Unroll};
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
            #earlier_steps
            #macro_checks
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
    let tokens = Vec::from_iter(tokens.clone());
    match &tokens[..] {
        // Parentheses that the copy has added lie nowhere in the user's source.
        [TokenTree::Group(group)]
            if group.delimiter() == Delimiter::Parenthesis && is_added(group.span()) =>
        {
            extent(&group.stream())
        }
        [first, .., last] => (first.span(), last.span()),
        [only] => (only.span(), only.span()),
        [] => (Span::call_site(), Span::call_site()),
    }
}

fn is_added(span: Span) -> bool {
    format!("{span:?}") == format!("{:?}", Span::call_site())
}

/// `function(before, inner, after)`, with the extent of `inner`.
fn wrapped(function: &str, before: TokenStream, inner: TokenStream, after: TokenStream) -> TokenStream {
    let (first, last) = extent(&inner);
    let (rt, function) = (runtime_at(first), Ident::new(function, first));
    let mut arguments = Group::new(Delimiter::Parenthesis, quote!(#before #inner #after));
    arguments.set_span(last);
    quote_spanned!(first=> #rt::#function #arguments)
}

/// `expr` in parentheses that an error's span does not show.
fn parenthesized(expr: &Expr) -> Expr {
    Expr::Verbatim(quote_spanned!(syn::spanned::Spanned::span(expr)=> (#expr)))
}

/// The same place as `expr`, through a `function` that takes a reference to it and returns that.
fn place_through(function: &str, before: TokenStream, expr: &Expr) -> Expr {
    let (first, last) = extent(&expr.to_token_stream());
    let inner = quote_spanned!(last=> (#expr));
    let call = wrapped(function, before, quote_spanned!(first=> &#inner), quote!());
    Expr::Unary(syn::ExprUnary {
        attrs: Vec::new(),
        op: syn::UnOp::Deref(syn::Token![*](first)),
        expr: Box::new(Expr::Verbatim(call)),
    })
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
        let hole = self.hole();
        *expr = place_through("pin_ref", quote!(#hole,), expr);
        hole
    }

    fn refuse(&mut self, tokens: impl ToTokens, message: impl std::fmt::Display) -> TokenStream {
        self.errors.at(tokens, message);
        quote!()
    }

    fn unsupported(&mut self, tokens: impl ToTokens) -> TokenStream {
        self.refuse(tokens, errors::UNSUPPORTED)
    }

    fn probe(&mut self, question: TokenStream, left: &Ident, right: &Ident) -> usize {
        let rt = runtime();
        self.slot(quote!((&#rt::Probe(#left, #right)).#question()))
    }

    fn declare(&mut self, name: &Ident, can_change: bool) -> usize {
        self.locals.push(Local { name: name.clone(), can_change });
        self.scope.push(Visible::Local(self.locals.len() - 1));
        self.locals.len() - 1
    }

    fn meaning(&self, name: &Ident) -> Option<&Visible> {
        self.scope.iter().rfind(|visible| match visible {
            Visible::Local(id) => is_same(&self.locals[*id].name, name),
            Visible::Item(item) => item.as_ref().is_some_and(|item| item.unraw() == name.unraw()),
        })
    }

    /// The local that `name` means here.
    fn find(&self, name: &Ident) -> Option<usize> {
        match self.meaning(name) {
            Some(Visible::Local(id)) => Some(*id),
            Some(Visible::Item(_)) => None,
            None => self.host_captures.iter().copied().find(|&id| is_same(&self.locals[id].name, name)),
        }
    }

    /// As [`find`](Self::find). Open closures capture the local.
    fn lookup(&mut self, name: &Ident) -> Option<usize> {
        self.find(name).inspect(|&id| self.capture(id))
    }

    fn is_in_scope(&self, name: &Ident) -> bool {
        self.meaning(name).is_some() || self.find(name).is_some()
    }

    /// Whether the body has items of its own here, so that a name may mean something else after the body.
    fn sees_own_items(&self) -> bool {
        self.scope.iter().any(|visible| matches!(visible, Visible::Item(_)))
    }

    fn scoped<R>(&mut self, translate: impl FnOnce(&mut Self) -> R) -> R {
        let depth = self.scope.len();
        let result = translate(self);
        self.scope.truncate(depth);
        result
    }

    /// Translates what the last pattern's bindings are visible in.
    fn scoped_body(&mut self, body: &mut Expr, coercion: Coercion) -> TokenStream {
        let pending = std::mem::take(&mut self.pending);
        let tree = self.expr_in(body, expr::Context::value(coercion));
        if !pending.is_empty() {
            *body = Expr::Verbatim(quote!({ #(#pending)* #body }));
        }
        tree
    }
}
