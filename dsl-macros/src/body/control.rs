//! Blocks, statements, branches, loops and jumps.

use super::expr::{Context, Usage};
use super::{Target, TargetKind, Translator, body_label, wrapped};
use crate::errors;
use crate::names::optional;
use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::{Attribute, Block, Expr, Item, Label, Lifetime, LitInt, Meta, Stmt};

fn verbatim(tokens: TokenStream) -> Stmt {
    Stmt::Item(Item::Verbatim(tokens))
}

impl Translator<'_> {
    pub(super) fn control(&mut self, expr: &mut Expr, context: Context) -> TokenStream {
        let context = Context { usage: Usage::Read, ..context };
        match expr {
            Expr::Unsafe(block) => self.block(&mut block.block, context),
            Expr::Block(block) if block.label.is_none() => self.block(&mut block.block, context),
            Expr::Block(block) => {
                let (label, body) = self
                    .target(&block.label, TargetKind::Block, |this| this.block(&mut block.block, context));
                quote!(Expr::Labeled(#label, &#body))
            }
            Expr::If(branch) => {
                let (condition, then) = self.scoped(|this| {
                    (this.expr(&mut branch.cond), this.guarded_block(&mut branch.then_branch))
                });
                let otherwise = optional(branch.else_branch.as_mut().map(|(_, other)| {
                    let tree = self.expr(other);
                    quote!(&#tree)
                }));
                quote!(Expr::If(&#condition, &#then, #otherwise))
            }
            Expr::Let(test) => {
                let (value, pattern) =
                    (self.expr_in(&mut test.expr, Context::UNKNOWN), self.pattern(&mut test.pat));
                quote!(Expr::Matches(&#pattern, &#value))
            }
            Expr::Match(branch) => {
                let value = self.expr_in(&mut branch.expr, Context::UNKNOWN);
                let outer = std::mem::take(&mut self.pending);
                let arms: Vec<_> =
                    branch.arms.iter_mut().map(|arm| self.scoped(|this| this.arm(arm))).collect();
                self.pending = outer;
                quote!(Expr::Match(&#value, &[#(#arms),*]))
            }
            Expr::Loop(repeat) => {
                self.repeat(&mut repeat.attrs, &repeat.label, &mut repeat.body, |_| quote!(LoopHead::Forever))
            }
            Expr::While(repeat) => self.repeat(&mut repeat.attrs, &repeat.label, &mut repeat.body, |this| {
                let condition = this.expr(&mut repeat.cond);
                quote!(LoopHead::While(#condition))
            }),
            Expr::ForLoop(repeat) => {
                let items = self.expr(&mut repeat.expr);
                *repeat.expr =
                    Expr::Verbatim(wrapped("iterable", quote!(), repeat.expr.to_token_stream(), quote!()));
                self.repeat(&mut repeat.attrs, &repeat.label, &mut repeat.body, |this| {
                    let pattern = this.irrefutable(&mut repeat.pat);
                    quote!(LoopHead::For(#pattern, #items))
                })
            }
            Expr::Break(jump) => {
                let (label, value) =
                    (self.jump_target(&jump.label), self.optional_expr(jump.expr.as_deref_mut()));
                quote!(Expr::Break(#label, #value))
            }
            Expr::Continue(jump) => {
                let label = self.jump_target(&jump.label);
                quote!(Expr::Continue(#label))
            }
            Expr::Return(jump) => {
                let (label, value) = (self.return_target(), self.optional_expr(jump.expr.as_deref_mut()));
                if label == 0 {
                    let (target, copy) = (body_label(), jump.expr.iter());
                    *expr =
                        Expr::Verbatim(quote_spanned!(jump.return_token.span=> (break #target #((#copy))*)));
                }
                quote!(Expr::Break(#label, #value))
            }
            Expr::Try(attempt) => {
                let (label, value) = (self.return_target(), self.expr(&mut attempt.expr));
                *expr = Expr::Verbatim(wrapped(
                    "unwrap_or_return",
                    quote!(),
                    attempt.expr.to_token_stream(),
                    quote!(),
                ));
                quote!(Expr::Try(&#value, #label))
            }
            _ => self.unsupported(expr),
        }
    }

    fn block(&mut self, block: &mut Block, context: Context) -> TokenStream {
        let outer = std::mem::take(&mut self.pending);
        let (mut statements, mut value) = (Vec::new(), None);
        let count = block.stmts.len();
        self.scoped(|this| {
            for (index, stmt) in std::mem::take(&mut block.stmts).into_iter().enumerate() {
                let mut stmt = match stmt {
                    Stmt::Macro(call) => Stmt::Expr(
                        Expr::Macro(syn::ExprMacro { attrs: call.attrs, mac: call.mac }),
                        call.semi_token,
                    ),
                    stmt => stmt,
                };
                match &mut stmt {
                    Stmt::Local(local) => {
                        statements.push(this.at_line(local.let_token.span, |this| this.let_statement(local)))
                    }
                    Stmt::Expr(expr, None) if index + 1 == count => value = Some(this.expr_in(expr, context)),
                    Stmt::Expr(expr, semicolon) => {
                        statements.push(this.expr(expr));
                        semicolon.get_or_insert_default();
                    }
                    Stmt::Item(item @ (Item::Static(_) | Item::Macro(_))) => {
                        drop(this.refuse(item, errors::ITEM))
                    }
                    _ => {}
                }
                block.stmts.push(stmt);
                block.stmts.extend(this.pending.drain(..).map(verbatim));
            }
        });
        self.pending = outer;
        let value = optional(value.map(|value| quote!(&#value)));
        quote!(Expr::Block(&[#(#statements),*], #value))
    }

    /// A block in which the bindings of the last patterns are visible.
    fn guarded_block(&mut self, block: &mut Block) -> TokenStream {
        let pending = std::mem::take(&mut self.pending);
        let tree = self.block(block, Context::default());
        block.stmts.splice(..0, pending.into_iter().map(verbatim));
        tree
    }

    pub(super) fn let_statement(&mut self, local: &mut syn::Local) -> TokenStream {
        self.check_attribute_list(&local.attrs);
        let (value, otherwise) = match &mut local.init {
            Some(init) => {
                let value = self.expr_in(
                    &mut init.expr,
                    if borrows_mutably(&local.pat) { Context::UNKNOWN } else { Context::default() },
                );
                (Some(quote!(&#value)), init.diverge.as_mut().map(|(_, otherwise)| &mut **otherwise))
            }
            None => (None, None),
        };
        let refutable = otherwise.is_some();
        let (value, otherwise) = (optional(value), self.optional_expr(otherwise));
        let pattern = if refutable { self.pattern(&mut local.pat) } else { self.irrefutable(&mut local.pat) };
        quote!(Expr::Let { pattern: &#pattern, value: #value, otherwise: #otherwise })
    }

    fn arm(&mut self, arm: &mut syn::Arm) -> TokenStream {
        self.check_attribute_list(&arm.attrs);
        let pattern = self.pattern(&mut arm.pat);
        let guard = optional(arm.guard.as_mut().map(|(_, guard)| self.expr(guard)));
        let body = self.at_line(arm.fat_arrow_token.spans[0], |this| this.scoped_body(&mut arm.body));
        arm.comma.get_or_insert_default();
        quote!(Arm { pattern: #pattern, guard: #guard, body: #body })
    }

    fn repeat(
        &mut self,
        attrs: &mut Vec<Attribute>,
        name: &Option<Label>,
        body: &mut Block,
        head: impl FnOnce(&mut Self) -> TokenStream,
    ) -> TokenStream {
        let unroll = match attrs.extract_if(.., |attr| attr.path().is_ident("unroll")).last() {
            None => quote!(Unroll::Auto),
            Some(Attribute { meta: Meta::Path(_), .. }) => quote!(Unroll::Fully),
            Some(attr) => match attr.parse_args::<LitInt>().and_then(|factor| factor.base10_parse::<u32>()) {
                Ok(factor @ 1..) => quote!(Unroll::By(#factor)),
                _ => self.refuse(attr, errors::UNROLL_FORM),
            },
        };
        self.check_attribute_list(attrs);
        let outer = std::mem::take(&mut self.pending);
        let (label, (head, body)) = self.target(name, TargetKind::Loop, |this| {
            this.scoped(|this| (head(this), this.guarded_block(body)))
        });
        self.pending = outer;
        quote!(Expr::Loop(&Loop { label: #label, unroll: #unroll, head: #head, body: #body }))
    }

    pub(super) fn new_label(&mut self) -> usize {
        self.labels += 1;
        self.labels - 1
    }

    fn target<R>(
        &mut self,
        name: &Option<Label>,
        kind: TargetKind,
        inside: impl FnOnce(&mut Self) -> R,
    ) -> (usize, R) {
        let id = self.new_label();
        self.targets.push(Target { id, name: name.as_ref().map(|label| label.name.clone()), kind });
        let result = inside(self);
        self.targets.pop();
        (id, result)
    }

    /// rustc reports a jump that has no target.
    fn jump_target(&self, label: &Option<Lifetime>) -> usize {
        let is_meant = |target: &&Target| match (label, &target.name) {
            (Some(label), Some(name)) => super::is_same(&label.ident, &name.ident),
            (Some(_), None) => false,
            (None, _) => target.kind == TargetKind::Loop,
        };
        self.targets.iter().rev().find(is_meant).map_or(0, |target| target.id)
    }

    fn return_target(&self) -> usize {
        self.targets
            .iter()
            .rev()
            .find(|target| target.kind == TargetKind::Closure)
            .map_or(0, |target| target.id)
    }

    pub(super) fn check_attributes(&mut self, expr: &Expr) {
        macro_rules! attributes {
            ($($kind:ident)*) => {
                match expr {
                    $(Expr::$kind(expr) => &expr.attrs[..],)*
                    _ => &[],
                }
            };
        }
        let attrs = attributes!(Array Assign Binary Block Break Call Cast Closure Continue Field If Index Lit Macro Match
            MethodCall Paren Path Reference Repeat Return Struct Try Tuple Unary Unsafe);
        self.check_attribute_list(attrs);
    }

    pub(super) fn check_attribute_list(&mut self, attrs: &[Attribute]) {
        for attr in attrs {
            if attr.path().is_ident("cfg") {
                self.refuse(attr, errors::CONDITIONAL);
            } else if attr.path().is_ident("unroll") {
                self.refuse(attr, errors::UNROLL_PLACE);
            }
        }
    }
}

/// Whether a pattern may take a `&mut` into what it matches.
fn borrows_mutably(pattern: &syn::Pat) -> bool {
    match pattern {
        syn::Pat::Type(typed) => borrows_mutably(&typed.pat),
        syn::Pat::Ident(binding) => binding.by_ref.is_some() || binding.subpat.is_some(),
        _ => true,
    }
}
