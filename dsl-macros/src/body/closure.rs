//! Closures, and what they do with the variables that they capture.
//!
//! Rust captures places, not variables: one field, or what a reference points to. Which place that is depends on
//! types, so the tree lists every use and lowering decides.

use super::coercion::Coercion;
use super::expr::{Context, member_name};
use super::pattern::is_binding;
use super::{Target, TargetKind, Translator, check_type};
use crate::errors;
use crate::names::{optional, runtime};
use proc_macro2::{Ident, TokenStream};
use quote::quote;
use std::collections::BTreeMap;
use syn::{Expr, Pat, ReturnType};

/// A closure that is being translated.
pub(super) struct OpenClosure {
    first_own_local: usize,
    moves: bool,
    /// The `Use`s of each outer local that it names.
    captures: BTreeMap<usize, Vec<TokenStream>>,
}

/// What an expression's parent does with it, if it is a place.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Access {
    #[default]
    Take,
    /// It takes only some fields, as `..base` does.
    TakeParts,
    Borrow,
    Follow,
    /// The parent records the use.
    Recorded,
}

/// A captured variable that can change, or a field within it.
#[derive(Clone)]
pub(super) struct CapturedPlace {
    local: usize,
    /// The `Member`s that lead to it.
    path: Vec<TokenStream>,
}

impl CapturedPlace {
    fn member(&self, member: TokenStream) -> Self {
        Self { local: self.local, path: [&self.path[..], &[member]].concat() }
    }

    fn field(&self, name: &syn::Member) -> Self {
        let name = member_name(name);
        self.member(quote!(Member::Named(#name)))
    }
}

impl Translator<'_> {
    pub(super) fn closure(&mut self, closure: &mut syn::ExprClosure) -> TokenStream {
        if let Some(token) = closure.asyncness {
            self.refuse(token, errors::ASYNC);
        }
        if let ReturnType::Type(_, ty) = &closure.output {
            check_type(ty, self.errors);
        }
        let label = self.new_label();
        let result = self.new_site();
        let coercion = Coercion::To(result);
        let moves = closure.capture.is_some();
        self.targets.push(Target { id: label, name: None, kind: TargetKind::Closure, coercion });
        self.closures.push(OpenClosure {
            first_own_local: self.locals.len(),
            moves,
            captures: BTreeMap::new(),
        });
        let outer_pending = std::mem::take(&mut self.pending);
        // The closure may be called from any line.
        let outer_line = std::mem::take(&mut self.line);
        let (params, body) = self.scoped(|this| {
            let params: Vec<_> = closure.inputs.iter_mut().map(|param| this.irrefutable(param)).collect();
            (
                params,
                this.at_line(closure.or1_token.span, |this| this.scoped_body(&mut closure.body, coercion)),
            )
        });
        self.pending = outer_pending;
        self.line = outer_line;
        self.targets.pop();
        let captures = self.closures.pop().expect("pushed above").captures;
        let captures =
            captures.iter().map(|(local, uses)| quote!(Capture { local: #local, uses: &[#(#uses),*] }));

        // A closure is borrow-checked by itself, so it needs its own `return`.
        let rt = runtime();
        let returned = self.hole_of(result).map_or(quote!(#rt::any()), |hole| quote!(#rt::value_of(#hole)));
        let copy = &closure.body;
        *closure.body = Expr::Verbatim(quote!({ return #returned; (#copy) }));
        quote! {
            Expr::Closure(&Closure {
                code: Code { label: #label, params: &[#(#params),*], body: #body },
                captures: &[#(#captures),*],
                moves: #moves,
            })
        }
    }

    /// Has every open closure that `local` lies outside of capture it.
    pub(super) fn capture(&mut self, local: usize) {
        let from_host = self.host_captures.contains(&local);
        for closure in self.closures.iter_mut().filter(|closure| from_host || local < closure.first_own_local)
        {
            closure.captures.entry(local).or_default();
        }
    }

    /// The place that `expr` is, if a closure without `move` captures it and it can change.
    pub(super) fn captured_place(&self, expr: &Expr) -> Option<CapturedPlace> {
        match expr {
            _ if self.closures.is_empty() => None,
            Expr::Paren(inner) => self.captured_place(&inner.expr),
            Expr::Group(inner) => self.captured_place(&inner.expr),
            Expr::Field(field) => Some(self.captured_place(&field.base)?.field(&field.member)),
            Expr::Path(path) if path.qself.is_none() => {
                let local =
                    self.find(path.path.get_ident()?).filter(|&local| self.locals[local].can_change)?;
                let is_borrower = |closure: &OpenClosure| !closure.moves && local < closure.first_own_local;
                self.closures.iter().any(is_borrower).then_some(CapturedPlace { local, path: Vec::new() })
            }
            _ => None,
        }
    }

    /// The slot that says whether using a value of the type of `hole` moves it.
    pub(super) fn moves(&mut self, hole: &Ident) -> usize {
        self.probe(quote!(moves), hole, hole)
    }

    /// Records what `context` does with `place`, whose translated copy is `expr`.
    pub(super) fn record_access(&mut self, place: &CapturedPlace, expr: &mut Expr, context: Context) {
        let may_move = context.access == Access::Take || self.closures.iter().any(|closure| closure.moves);
        let moves = may_move.then(|| {
            let hole = self.tie_place(expr);
            self.moves(&hole)
        });
        let access = match context.access {
            Access::Take => return self.record_take(place, moves),
            Access::TakeParts => return self.record_take(place, None),
            Access::Borrow => quote!(Access::Borrow),
            Access::Follow => quote!(Access::Follow),
            Access::Recorded => unreachable!("the parent records it"),
        };
        self.record_use(place, access, moves);
    }

    fn record_take(&mut self, place: &CapturedPlace, moves: Option<usize>) {
        let slot = optional(moves);
        self.record_use(place, quote!(Access::Take(#slot)), moves);
    }

    pub(super) fn record_use(
        &mut self,
        place: &CapturedPlace,
        mut access: TokenStream,
        moves: Option<usize>,
    ) {
        let path = &place.path;
        for closure in
            self.closures.iter_mut().rev().take_while(|closure| place.local < closure.first_own_local)
        {
            let uses = closure.captures.entry(place.local).or_default();
            if closure.moves {
                // To the closures around it, a `move` closure takes whatever it names.
                let moves = optional(moves);
                access = quote!(Access::Take(#moves));
            } else {
                uses.push(quote!(Use { path: &[#(#path),*], access: #access }));
            }
        }
    }

    /// Records what matching `place` against `pattern`, which is not yet translated, does with its parts.
    pub(super) fn record_pattern(&mut self, place: &CapturedPlace, pattern: &Pat, irrefutable: bool) {
        let positional = |parts: &syn::punctuated::Punctuated<Pat, syn::Token![,]>| {
            let rest = parts.iter().position(|part| matches!(part, Pat::Rest(_))).unwrap_or(parts.len());
            let member = |position: usize| match parts.len() - position {
                back if position > rest => quote!(Member::FromEnd(#back)),
                _ => quote!(Member::At(#position)),
            };
            let placed = |(position, part): (usize, &Pat)| (place.member(member(position)), part.clone());
            Vec::from_iter(parts.iter().enumerate().map(placed))
        };
        let parts = match pattern {
            Pat::Wild(_) | Pat::Rest(_) => return,
            Pat::Paren(inner) => return self.record_pattern(place, &inner.pat, irrefutable),
            Pat::Type(typed) => return self.record_pattern(place, &typed.pat, irrefutable),
            Pat::Or(choice) => {
                return choice.cases.iter().for_each(|case| self.record_pattern(place, case, irrefutable));
            }
            Pat::Ident(binding) if is_binding(binding, irrefutable) => {
                self.record_binding(place, binding);
                return binding
                    .subpat
                    .iter()
                    .for_each(|(_, inner)| self.record_pattern(place, inner, irrefutable));
            }
            Pat::Tuple(tuple) => positional(&tuple.elems),
            Pat::TupleStruct(record) => positional(&record.elems),
            Pat::Struct(record) => {
                record.fields.iter().map(|field| (place.field(&field.member), (*field.pat).clone())).collect()
            }
            // An array is captured whole, so any member will do.
            Pat::Slice(slice) => positional(&slice.elems),
            _ => Vec::new(),
        };
        self.record_use(place, quote!(Access::Inspect), None);
        parts.iter().for_each(|(place, part)| self.record_pattern(place, part, irrefutable));
    }

    fn record_binding(&mut self, place: &CapturedPlace, binding: &syn::PatIdent) {
        if binding.by_ref.is_some() {
            return self.record_use(place, quote!(Access::Borrow), None);
        }
        let rt = runtime();
        let hole = self.hole();
        let name = &binding.ident;
        self.pending.push(quote!(#rt::pin_ref(#hole, &#name);));
        let moves = self.moves(&hole);
        self.record_take(place, Some(moves));
    }
}
