//! Closures, and what they do with the variables that they capture.
//!
//! Rust captures places, not variables: one field, or what a reference points to. Which place that is depends on
//! types, so the tree lists every use and lowering decides.

use super::coercion::Coercion;
use super::expr::{Context, Usage, member_name};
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
    /// It is the `..base` of a struct.
    Base,
    Borrow,
    Follow,
    /// The parent records the use.
    Recorded,
}

/// A captured variable, or a place that fields and references lead to from there.
#[derive(Clone)]
pub(super) struct CapturedPlace {
    local: usize,
    /// The `Member`s on the way.
    path: Vec<TokenStream>,
    /// The `*`s after the last of them.
    derefs: usize,
    /// The places on the way.
    bases: Vec<PlaceName>,
}

/// A local, and the text of a way from there.
pub(super) type PlaceName = (usize, String);

impl CapturedPlace {
    fn name(&self) -> PlaceName {
        let (local, way) = self.bases.last().cloned().unwrap_or((self.local, String::new()));
        (local, format!("{way}/{:?}{}", self.path.last().map(TokenStream::to_string), self.derefs))
    }

    fn followed(&self, path: Vec<TokenStream>, derefs: usize) -> Self {
        Self { local: self.local, path, derefs, bases: [&self.bases[..], &[self.name()]].concat() }
    }

    fn member(&self, member: TokenStream) -> Self {
        self.followed([&self.path[..], &[member]].concat(), 0)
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

    /// The place that `expr` is, if a closure without `move` captures it.
    pub(super) fn captured_place(&self, expr: &Expr) -> Option<CapturedPlace> {
        match expr {
            _ if self.closures.is_empty() => None,
            Expr::Paren(inner) => self.captured_place(&inner.expr),
            Expr::Group(inner) => self.captured_place(&inner.expr),
            Expr::Field(field) => Some(self.captured_place(&field.base)?.field(&field.member)),
            Expr::Unary(syn::ExprUnary { op: syn::UnOp::Deref(_), expr, .. }) => {
                self.captured_place(expr).map(|place| place.followed(place.path.clone(), place.derefs + 1))
            }
            Expr::Path(path) if path.qself.is_none() => {
                let local = self.find(path.path.get_ident()?)?;
                let is_borrower = |closure: &OpenClosure| !closure.moves && local < closure.first_own_local;
                self.closures.iter().any(is_borrower).then_some(CapturedPlace {
                    local,
                    path: Vec::new(),
                    derefs: 0,
                    bases: Vec::new(),
                })
            }
            _ => None,
        }
    }

    /// Translates what a field is taken from, or what `*` goes through.
    pub(super) fn base_of_place(&mut self, base: &mut Expr, usage: Usage) -> TokenStream {
        let captured =
            self.captured_place(base).filter(|_| self.closures.iter().any(|closure| closure.moves));
        let tree = self.expr_in(base, Context::place(usage, Access::Recorded));
        if let Some(place) = captured {
            let hole = self.tie_place(base);
            self.types_of_bases.insert(place.name(), hole);
        }
        tree
    }

    /// The slot that says whether a `move` closure moves anything for its use of `place`, whose type is in `hole`.
    fn moves_inward(&mut self, place: &CapturedPlace, hole: &Ident) -> usize {
        let rt = runtime();
        let bases = place.bases.iter().filter_map(|base| self.types_of_bases.get(base));
        self.slot(quote!(#rt::moves_inward(&[#(#rt::Indirection::of(#bases)),*], (&#rt::Probe(#hole, #hole)).moves())))
    }

    /// Records what `access` does with `place`, whose translated copy is `expr`.
    pub(super) fn record_access(&mut self, place: &CapturedPlace, expr: &mut Expr, access: Access) {
        let derefs = place.derefs;
        let access = match access {
            Access::Take => {
                let hole = self.tie("pin", expr);
                return self.record_take(place, &hole);
            }
            Access::Base => quote!(Access::Base),
            Access::Borrow => quote!(Access::Borrow(#derefs)),
            Access::Follow => quote!(Access::Follow),
            Access::Recorded => unreachable!("the parent records it"),
        };
        let hole = self.closures.iter().any(|closure| closure.moves).then(|| self.tie_place(expr));
        self.record_use(place, access, hole.as_ref());
    }

    fn record_take(&mut self, place: &CapturedPlace, hole: &Ident) {
        let rt = runtime();
        let slot = self.slot(quote!(#rt::coerced(#hole)));
        self.record_use(place, quote!(Access::Take(#slot)), Some(hole));
    }

    /// `hole` has the type of what would be taken by value.
    pub(super) fn record_use(
        &mut self,
        place: &CapturedPlace,
        mut access: TokenStream,
        hole: Option<&Ident>,
    ) {
        let hole = hole.filter(|_| self.locals[place.local].can_change);
        let mut moves = optional(hole.map(|hole| self.probe(quote!(moves), hole, hole)));
        let has_move_closure = self.closures.iter().any(|closure| closure.moves);
        let moves_inward =
            optional(hole.filter(|_| has_move_closure).map(|hole| self.moves_inward(place, hole)));
        let path = &place.path;
        for closure in
            self.closures.iter_mut().rev().take_while(|closure| place.local < closure.first_own_local)
        {
            let uses = closure.captures.entry(place.local).or_default();
            if closure.moves {
                access = quote!(Access::MoveInward);
                moves = moves_inward.clone();
            } else {
                uses.push(quote!(Use { path: &[#(#path),*], access: #access, moves: #moves }));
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
            Pat::Reference(inner) => return self.record_pattern(place, &inner.pat, irrefutable),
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
        let rt = runtime();
        let hole = self.hole();
        let name = &binding.ident;
        self.pending.push(quote!(#rt::pin_ref(#hole, &#name);));
        self.record_take(place, &hole);
    }
}
