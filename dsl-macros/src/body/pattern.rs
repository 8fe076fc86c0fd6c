//! Patterns.

use super::calls::{last_name, renamed_self};
use super::expr::{is_negative, literal, member_name};
use super::{Translator, check_type, is_same};
use crate::names::{Case, case_of, optional};
use proc_macro2::TokenStream;
use quote::quote;
use syn::{Expr, Pat, PatIdent, RangeLimits, UnOp};

/// The state of one whole pattern.
#[derive(Clone, Copy)]
struct Scope {
    /// Its first local: the alternatives of `a | b` share their bindings.
    first_local: usize,
    /// Whether it always matches, so that no name in it can be a constant.
    irrefutable: bool,
}

impl Translator<'_> {
    pub(super) fn pattern(&mut self, pattern: &mut Pat) -> TokenStream {
        self.subpattern(pattern, &Scope { first_local: self.locals.len(), irrefutable: false })
    }

    pub(super) fn irrefutable(&mut self, pattern: &mut Pat) -> TokenStream {
        self.subpattern(pattern, &Scope { first_local: self.locals.len(), irrefutable: true })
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
            Pat::Ident(binding) if is_binding(binding, scope.irrefutable) => self.binding(binding, scope),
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
                let cases = self.subpatterns(&mut choice.cases, scope);
                quote!(Pat::Or(#cases))
            }
            Pat::TupleStruct(record) => {
                let name = self.constructor(&record.path);
                let fields = self.subpatterns(&mut record.elems, scope);
                quote!(Pat::TupleStruct(#name, #fields))
            }
            Pat::Struct(record) => {
                let name = self.constructor(&record.path);
                let fields = record.fields.iter_mut().map(|field| {
                    self.check_attribute_list(&field.attrs);
                    field.colon_token.get_or_insert_default();
                    let (name, pattern) =
                        (member_name(&field.member), self.subpattern(&mut field.pat, scope));
                    quote!((#name, #pattern))
                });
                quote!(Pat::Struct(#name, &[#(#fields),*]))
            }
            Pat::Reference(reference) => {
                let inner = self.subpattern(&mut reference.pat, scope);
                let copy = &reference.pat;
                *reference.pat = Pat::Verbatim(quote!((#copy)));
                quote!(Pat::Reference(&#inner))
            }
            _ => self.unsupported(pattern),
        }
    }

    fn binding(&mut self, binding: &mut PatIdent, scope: &Scope) -> TokenStream {
        let name = &binding.ident;
        let own = |&id: &usize| is_same(&self.locals[id].name, name);
        let can_change = binding.by_ref.is_none() && binding.mutability.is_some();
        let id = (scope.first_local..self.locals.len())
            .find(own)
            .unwrap_or_else(|| self.declare(name, can_change));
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
            let name = self.constructor(&path.path);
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

pub(super) fn is_binding(binding: &PatIdent, irrefutable: bool) -> bool {
    let decorated = binding.by_ref.is_some() || binding.mutability.is_some() || binding.subpat.is_some();
    match case_of(&binding.ident) {
        Case::Lower => true,
        Case::Upper => decorated || irrefutable,
        Case::Camel => decorated,
    }
}
