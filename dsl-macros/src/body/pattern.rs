//! Patterns.

use super::calls::{last_name, renamed_self};
use super::expr::{is_negative, literal, member_name};
use super::{Translator, check_type, is_same};
use crate::names::{Case, case_of, hidden, optional, runtime};
use proc_macro2::TokenStream;
use quote::quote;
use syn::ext::IdentExt;
use syn::{Expr, Pat, PatIdent, RangeLimits, UnOp};

/// The state of one whole pattern.
#[derive(Clone, Copy)]
struct Scope {
    /// Its first local: the alternatives of `a | b` share their bindings.
    first_local: usize,
    /// Whether it always matches, so that no name in it can be a constant.
    irrefutable: bool,
    /// Whether this part is an alternative, to which no binding can be added.
    alternative: bool,
}

impl Translator<'_> {
    pub(super) fn pattern(&mut self, pattern: &mut Pat) -> TokenStream {
        self.subpattern(
            pattern,
            &Scope { first_local: self.locals.len(), irrefutable: false, alternative: false },
        )
    }

    pub(super) fn irrefutable(&mut self, pattern: &mut Pat) -> TokenStream {
        self.subpattern(
            pattern,
            &Scope { first_local: self.locals.len(), irrefutable: true, alternative: false },
        )
    }

    fn subpatterns<'p>(
        &mut self,
        patterns: impl IntoIterator<Item = &'p mut Pat>,
        scope: &Scope,
    ) -> TokenStream {
        let trees = patterns.into_iter().map(|pattern| self.subpattern(pattern, scope));
        quote!(&[#(#trees),*])
    }

    fn subpattern(&mut self, pattern: &mut Pat, scope: &Scope) -> TokenStream {
        match pattern {
            Pat::Wild(_) => quote!(Pat::Wild),
            Pat::Rest(_) => quote!(Pat::Rest),
            Pat::Paren(inner) => self.subpattern(&mut inner.pat, scope),
            Pat::Type(typed) => {
                check_type(&typed.ty, self.errors);
                self.subpattern(&mut typed.pat, scope)
            }
            Pat::Ident(binding) if is_binding(binding, scope) => self.binding(binding, scope),
            Pat::Ident(_) | Pat::Path(_) => self.path_pattern(pattern),
            Pat::Lit(lit) => {
                let bound = self.bound(&Expr::Lit(lit.clone()));
                quote!(Pat::Equals(#bound))
            }
            Pat::Range(range) => {
                let start = optional(range.start.as_deref().map(|start| self.bound(start)));
                let end = optional(range.end.as_deref().map(|end| self.bound(end)));
                let inclusive = matches!(range.limits, RangeLimits::Closed(_));
                quote!(Pat::Range { start: #start, end: #end, inclusive: #inclusive })
            }
            Pat::Tuple(tuple) => {
                let fields = self.subpatterns(&mut tuple.elems, scope);
                quote!(Pat::Tuple(#fields))
            }
            Pat::Slice(slice) => {
                let elements = self.subpatterns(&mut slice.elems, scope);
                quote!(Pat::Slice(#elements))
            }
            Pat::Or(choice) => {
                let cases = self.subpatterns(&mut choice.cases, &Scope { alternative: true, ..*scope });
                quote!(Pat::Or(#cases))
            }
            Pat::TupleStruct(record) => {
                let (name, fields) =
                    (last_name(&record.path).unraw().to_string(), self.subpatterns(&mut record.elems, scope));
                quote!(Pat::TupleStruct(#name, #fields))
            }
            Pat::Struct(record) => {
                let name = last_name(&record.path).unraw().to_string();
                let fields = record.fields.iter_mut().map(|field| {
                    self.check_attribute_list(&field.attrs);
                    field.colon_token.get_or_insert_default();
                    let (name, pattern) =
                        (member_name(&field.member), self.subpattern(&mut field.pat, scope));
                    quote!((#name, #pattern))
                });
                quote!(Pat::Struct(#name, &[#(#fields),*]))
            }
            Pat::Reference(reference) => self.reference(&mut reference.pat, scope),
            _ => self.unsupported(pattern),
        }
    }

    /// `&inner`. After a deref coercion, only the type of `inner` tells how many references this takes away.
    fn reference(&mut self, inner: &mut Pat, scope: &Scope) -> TokenStream {
        let (rt, tree, added) =
            (runtime(), self.subpattern(inner, scope), hidden(format_args!("inner{}", self.holes.len())));
        let (copy, place) = match &*inner {
            Pat::Ident(PatIdent { ident, by_ref: None, subpat: Some(_), .. }) => {
                (quote!((#inner)), Some(quote!(&#ident)))
            }
            _ if scope.alternative => (quote!((#inner)), None),
            _ => (quote!((ref #added @ (#inner))), Some(quote!(#added))),
        };
        *inner = Pat::Verbatim(copy);
        let depth = optional(place.map(|place| {
            let hole = self.hole();
            self.pending.push(quote!(#rt::pin_ref(#hole, #place);));
            self.resolve("references", &[&hole], proc_macro2::Span::call_site())
        }));
        quote!(Pat::Reference(&#tree, #depth))
    }

    fn binding(&mut self, binding: &mut PatIdent, scope: &Scope) -> TokenStream {
        let name = &binding.ident;
        let own = |&id: &usize| is_same(&self.locals[id], name);
        let id = (scope.first_local..self.locals.len()).find(own).unwrap_or_else(|| self.declare(name));
        if name == "self" {
            binding.ident = renamed_self(name);
        }
        let mode = match (binding.by_ref, binding.mutability) {
            (None, None) => quote!(Value),
            (None, Some(_)) => quote!(Mutable),
            (Some(_), None) => quote!(Ref),
            (Some(_), Some(_)) => quote!(RefMut),
        };
        let inner = optional(binding.subpat.as_mut().map(|(_, inner)| {
            let tree = self.subpattern(inner, scope);
            quote!(&#tree)
        }));
        // With `@ _`, rustc refuses a name that is really a constant or a variant.
        binding.subpat.get_or_insert_with(|| (Default::default(), syn::parse_quote!(_)));
        quote!(Pat::Bind(#id, Binding::#mode, #inner))
    }

    fn path_pattern(&mut self, pattern: &mut Pat) -> TokenStream {
        let path: syn::ExprPath = syn::parse_quote!(#pattern);
        let name = last_name(&path.path);
        if case_of(name) == Case::Camel {
            // With braces, rustc refuses a name that is really a constant or a binding.
            *pattern = Pat::Verbatim(quote!(#path { .. }));
            let name = name.unraw().to_string();
            return quote!(Pat::Struct(#name, &[]));
        }
        let bound = self.bound(&Expr::Path(path));
        quote!(Pat::Equals(#bound))
    }

    fn bound(&mut self, value: &Expr) -> TokenStream {
        let (lit, negative) = match value {
            Expr::Group(group) => return self.bound(&group.expr),
            Expr::Lit(lit) => (&lit.lit, is_negative(&lit.lit)),
            Expr::Unary(syn::ExprUnary { op: UnOp::Neg(_), expr, .. }) if let Expr::Lit(lit) = &**expr => {
                (&lit.lit, true)
            }
            _ => {
                let mut constant = value.clone();
                let slot = self.constant_slot(&mut constant);
                self.pending.push(quote!(#constant;));
                return quote!(Bound::Constant(#slot));
            }
        };
        let value = self.errors.take(literal(lit)).map(|(value, _)| value);
        if negative { quote!(Bound::Negative(#value)) } else { quote!(Bound::Literal(#value)) }
    }
}

fn is_binding(binding: &PatIdent, scope: &Scope) -> bool {
    let decorated = binding.by_ref.is_some() || binding.mutability.is_some() || binding.subpat.is_some();
    match case_of(&binding.ident) {
        Case::Lower => true,
        Case::Upper => decorated || scope.irrefutable,
        Case::Camel => decorated,
    }
}
