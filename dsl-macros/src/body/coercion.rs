//! Finds the types that rustc coerces references to.
//!
//! `&&T` becomes `&T` without a word in the source. So every expression that could give such a reference, where
//! Rust may coerce it, is marked in the tree with the type that it ends up with.

use super::calls::last_name;
use super::expr::Context;
use super::{Translator, extent, wrapped};
use crate::names::{self, Case, case_of, runtime};
use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::{Expr, Token};

/// What happens to an expression's value.
#[derive(Clone, Copy, Default)]
pub(super) enum Coercion {
    /// It keeps its type, or a callee's parameter says what it becomes.
    #[default]
    None,
    Discarded,
    To(Site),
}

/// A type that values are coerced to. Its hole is made only if one of them may be a reference.
#[derive(Clone, Copy)]
pub(super) struct Site(usize);

/// Whether `expr` is no branch or block, and its syntax allows a reference to a reference.
/// Lowering refuses one that an operator gives.
pub(super) fn may_be_coerced(expr: &Expr) -> bool {
    use Expr::*;
    let is_constructor = |path: &syn::ExprPath| case_of(last_name(&path.path)) == Case::Camel;
    match expr {
        Path(path) => !is_constructor(path) && names::position(&last_name(&path.path).to_string()).is_none(),
        Call(call) => !matches!(&*call.func, Path(path) if is_constructor(path)),
        Reference(borrow) => !matches!(
            *borrow.expr,
            Tuple(_) | Array(_) | Repeat(_) | Struct(_) | Closure(_) | Cast(_) | Range(_)
        ),
        Unary(unary) => matches!(unary.op, syn::UnOp::Deref(_)),
        Field(_) | Index(_) | MethodCall(_) | Try(_) | Const(_) => true,
        _ => false,
    }
}

impl Translator<'_> {
    /// `value`, typed as it would be in this place, and then `other`, which is coerced to the same type.
    ///
    /// A call would stand between `value` and what its context expects, which a `break` does not.
    pub(super) fn alike(&mut self, value: impl ToTokens, other: TokenStream) -> Expr {
        let value = value.into_token_stream();
        let (first, last) = extent(&value);
        let label = self.hidden_label(first);
        let colon = Token![:](first);
        let block = quote!(break #label (#value); break #label #other;);
        let block = quote_spanned!(last=> { #block });
        Expr::Verbatim(quote!((#label #colon #block)))
    }

    /// Gives `hole` the type of `expr` after any coercion.
    pub(super) fn tie_coerced(&mut self, hole: &Ident, expr: &mut Expr) {
        let rt = runtime();
        *expr = self.alike(&*expr, quote!(#rt::value_of(#hole)));
    }

    pub(super) fn new_site(&mut self) -> Site {
        self.sites.push(None);
        Site(self.sites.len() - 1)
    }

    /// The hole that must get the site's type, if anything needs that.
    pub(super) fn hole_of(&self, site: Site) -> Option<Ident> {
        self.sites[site.0].as_ref().map(|(hole, _)| hole.clone())
    }

    pub(super) fn slot_of(&mut self, site: Site) -> usize {
        if let Some((_, slot)) = self.sites[site.0] {
            return slot;
        }
        let rt = runtime();
        let hole = self.hole();
        let slot = self.slot(quote!(#rt::coerced(#hole)));
        self.sites[site.0] = Some((hole, slot));
        slot
    }

    /// Translates an expression that is coerced to the type which its context expects.
    pub(super) fn coerced(&mut self, expr: &mut Expr) -> TokenStream {
        self.coerced_in(expr, Context::default())
    }

    pub(super) fn coerced_in(&mut self, expr: &mut Expr, context: Context) -> TokenStream {
        let site = self.new_site();
        let tree = self.expr_in(expr, Context { coercion: Coercion::To(site), ..context });
        if let Some(hole) = self.hole_of(site) {
            self.tie_coerced(&hole, expr);
        }
        tree
    }

    pub(super) fn each_coerced<'e>(&mut self, exprs: impl IntoIterator<Item = &'e mut Expr>) -> TokenStream {
        let trees = exprs.into_iter().map(|expr| self.coerced(expr));
        quote!(&[#(#trees),*])
    }

    /// Translates a branch, block or loop, each of whose results is coerced to the type of the whole.
    pub(super) fn joining(
        &mut self,
        expr: &mut Expr,
        coercion: Coercion,
        translate: impl FnOnce(&mut Self, &mut Expr, Coercion) -> TokenStream,
    ) -> TokenStream {
        if !matches!(coercion, Coercion::None) {
            return translate(self, expr, coercion);
        }
        let site = self.new_site();
        let tree = translate(self, expr, Coercion::To(site));
        if let Some(hole) = self.hole_of(site) {
            *expr = Expr::Verbatim(wrapped("pin", quote!(#hole,), expr.to_token_stream(), quote!()));
        }
        tree
    }
}
