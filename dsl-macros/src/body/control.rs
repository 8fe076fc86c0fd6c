//! Blocks, statements, branches, loops and jumps.

use super::closure::{Access, CapturedPlace};
use super::coercion::Coercion;
use super::expr::{Context, Usage};
use super::{Target, TargetKind, Translator, Visible, body_label, wrapped};
use crate::errors;
use crate::names::{optional, runtime};
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::{Attribute, Block, Expr, Ident, Item, Label, Lifetime, LitInt, Meta, Pat, Stmt, Type, UseTree};

fn verbatim(tokens: TokenStream) -> Stmt {
    Stmt::Item(Item::Verbatim(tokens))
}

impl Translator<'_> {
    pub(super) fn control(&mut self, expr: &mut Expr, context: Context) -> TokenStream {
        let coercion = context.coercion;
        match expr {
            Expr::Unsafe(block) => self.block(&mut block.block, context),
            Expr::Block(block) if block.label.is_none() => self.block(&mut block.block, context),
            Expr::Block(block) => {
                let (label, body) = self.target(&block.label, TargetKind::Block, coercion, |this| {
                    this.block(&mut block.block, context)
                });
                quote!(Expr::Labeled(#label, &#body))
            }
            Expr::If(branch) => {
                let (condition, then) = self.scoped(|this| {
                    (this.expr(&mut branch.cond), this.guarded_block(&mut branch.then_branch, coercion))
                });
                let otherwise = optional(branch.else_branch.as_mut().map(|(_, other)| {
                    let tree = self.expr_in(other, Context::value(coercion));
                    quote!(&#tree)
                }));
                quote!(Expr::If(&#condition, &#then, #otherwise))
            }
            Expr::Let(test) => {
                let (value, captured) = self.scrutinee(&mut test.expr);
                captured.inspect(|place| self.record_pattern(place, &test.pat, false));
                let pattern = self.pattern(&mut test.pat);
                quote!(Expr::Matches(&#pattern, &#value))
            }
            Expr::Match(branch) => {
                let (value, captured) = self.scrutinee(&mut branch.expr);
                let outer = std::mem::take(&mut self.pending);
                let arm = |arm| self.scoped(|this| this.arm(arm, captured.as_ref(), coercion));
                let arms = Vec::from_iter(branch.arms.iter_mut().map(arm));
                self.pending = outer;
                quote!(Expr::Match(&#value, &[#(#arms),*]))
            }
            Expr::Loop(_) | Expr::While(_) | Expr::ForLoop(_) => {
                let tree = self.any_loop(expr, coercion);
                // Its copy has a label, with which not every expression can start.
                *expr = Expr::Verbatim(quote!((#expr)));
                tree
            }
            Expr::Break(jump) => {
                let (label, coercion) = self.jump_target(&mut jump.label);
                let value = self.jump_value(jump.expr.as_deref_mut(), coercion);
                quote!(Expr::Break(#label, #value))
            }
            Expr::Continue(jump) => {
                let (label, _) = self.jump_target(&mut jump.label);
                quote!(Expr::Continue(#label))
            }
            Expr::Return(jump) => {
                let Target { id: label, coercion, .. } = *self.return_target();
                let value = self.jump_value(jump.expr.as_deref_mut(), coercion);
                if label == 0 {
                    let (target, copy) = (body_label(), jump.expr.iter());
                    *expr =
                        Expr::Verbatim(quote_spanned!(jump.return_token.span=> (break #target #((#copy))*)));
                }
                quote!(Expr::Break(#label, #value))
            }
            Expr::Try(attempt) => {
                let label = self.return_target().id;
                let value = self.expr(&mut attempt.expr);
                let operand = self.tie("pin", &mut attempt.expr);
                let result = self.hole();
                let rt = runtime();
                let slot = self.slot(quote_spanned!(attempt.question_token.span=> (&&#rt::Probe(#operand, #result)).error_conversion()));
                let body = body_label();
                let leave = if label == 0 { quote!(break #body) } else { quote!(return) };
                let payload = wrapped("unwrap_or_return", quote!(), attempt.expr.to_token_stream(), quote!());
                *expr = Expr::Verbatim(quote!(({ if false { #leave #rt::value_of(#result) } #payload })));
                quote!(Expr::Try(&#value, #label, #slot))
            }
            _ => self.unsupported(expr),
        }
    }

    /// What patterns are matched against, and the place that it is if a closure captures that.
    fn scrutinee(&mut self, expr: &mut Expr) -> (TokenStream, Option<CapturedPlace>) {
        let captured = self.captured_place(expr);
        (self.expr_in(expr, Context::place(Usage::Unknown, Access::Recorded)), captured)
    }

    fn jump_value(&mut self, value: Option<&mut Expr>, coercion: Coercion) -> TokenStream {
        optional(value.map(|value| self.expr_in(value, Context::value(coercion))).map(|tree| quote!(&#tree)))
    }

    fn any_loop(&mut self, expr: &mut Expr, coercion: Coercion) -> TokenStream {
        match expr {
            Expr::Loop(syn::ExprLoop { attrs, label, body, .. }) => {
                self.repeat(attrs, label, body, coercion, |_| quote!(LoopHead::Forever))
            }
            Expr::While(syn::ExprWhile { attrs, label, body, cond, .. }) => {
                self.repeat(attrs, label, body, coercion, |this| {
                    let condition = this.expr(cond);
                    quote!(LoopHead::While(#condition))
                })
            }
            Expr::ForLoop(syn::ExprForLoop { attrs, label, body, pat, expr: source, .. }) => {
                let items = self.expr(source);
                let at = syn::spanned::Spanned::span(source);
                let hole = self.tie("pin", source);
                let slot = self.resolve("iterable", &[&hole], at);
                self.repeat(attrs, label, body, coercion, |this| {
                    let pattern = this.irrefutable(pat);
                    quote!(LoopHead::For(#pattern, #items, #slot))
                })
            }
            _ => unreachable!("the caller has checked"),
        }
    }

    fn block(&mut self, block: &mut Block, context: Context) -> TokenStream {
        let outer = std::mem::take(&mut self.pending);
        let (mut statements, mut value) = (Vec::new(), None);
        let count = block.stmts.len();
        self.scoped(|this| {
            this.scope.extend(block.stmts.iter().flat_map(item_names).map(Visible::Item));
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
                        statements.push(this.expr_in(expr, Context::value(Coercion::Discarded)));
                        semicolon.get_or_insert_default();
                    }
                    // Only its copy needs a twin.
                    Stmt::Item(Item::Fn(function))
                        if function.sig.constness.is_none() && !is_device(&function.attrs) =>
                    {
                        function.attrs.insert(0, syn::parse_quote!(#[::warpwright::device]));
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
    fn guarded_block(&mut self, block: &mut Block, coercion: Coercion) -> TokenStream {
        let pending = std::mem::take(&mut self.pending);
        let tree = self.block(block, Context::value(coercion));
        block.stmts.splice(..0, pending.into_iter().map(verbatim));
        tree
    }

    pub(super) fn let_statement(&mut self, local: &mut syn::Local) -> TokenStream {
        self.check_attribute_list(&local.attrs);
        let Some(init) = &mut local.init else {
            let first = self.locals.len();
            let pattern = self.irrefutable(&mut local.pat);
            self.locals[first..].iter_mut().for_each(|local| local.can_change = true);
            let none = optional(None::<u8>);
            return quote!(Expr::Let { pattern: &#pattern, value: #none, otherwise: #none });
        };
        let captured = self.captured_place(&init.expr);
        let context = Context::place(Usage::Unknown, Access::Recorded);
        let value = match coerces_its_value(&local.pat) {
            true => self.coerced_in(&mut init.expr, context),
            false => self.expr_in(&mut init.expr, context),
        };
        let value = optional(Some(quote!(&#value)));
        let irrefutable = init.diverge.is_none();
        let otherwise = init.diverge.as_mut().map(|(_, otherwise)| &mut **otherwise);
        let otherwise = self.jump_value(otherwise, Coercion::Discarded);
        captured.inspect(|place| self.record_pattern(place, &local.pat, irrefutable));
        let pattern =
            if irrefutable { self.irrefutable(&mut local.pat) } else { self.pattern(&mut local.pat) };
        quote!(Expr::Let { pattern: &#pattern, value: #value, otherwise: #otherwise })
    }

    fn arm(
        &mut self,
        arm: &mut syn::Arm,
        captured: Option<&CapturedPlace>,
        coercion: Coercion,
    ) -> TokenStream {
        self.check_attribute_list(&arm.attrs);
        captured.inspect(|place| self.record_pattern(place, &arm.pat, false));
        let pattern = self.pattern(&mut arm.pat);
        let guard = optional(arm.guard.as_mut().map(|(_, guard)| self.expr(guard)));
        let body =
            self.at_line(arm.fat_arrow_token.spans[0], |this| this.scoped_body(&mut arm.body, coercion));
        arm.comma.get_or_insert_default();
        quote!(Arm { pattern: #pattern, guard: #guard, body: #body })
    }

    fn repeat(
        &mut self,
        attrs: &mut Vec<Attribute>,
        name: &mut Option<Label>,
        body: &mut Block,
        coercion: Coercion,
        head: impl FnOnce(&mut Self) -> TokenStream,
    ) -> TokenStream {
        let unroll = match attrs.extract_if(.., |attr| attr.path().is_ident("unroll")).last() {
            None => quote!(Unroll::Auto),
            Some(Attribute { meta: Meta::Path(_), .. }) => quote!(Unroll::Fully),
            Some(attr) => match attr.parse_args::<LitInt>().and_then(|factor| factor.base10_parse::<u32>()) {
                Ok(factor @ 1..=1024) => quote!(Unroll::By(#factor)),
                _ => self.refuse(attr, errors::UNROLL_FORM),
            },
        };
        self.check_attribute_list(attrs);
        let outer = std::mem::take(&mut self.pending);
        // The copy has labelled blocks, which a jump without a label cannot leave.
        name.get_or_insert_with(|| Label {
            name: self.hidden_label(Span::mixed_site()),
            colon_token: Default::default(),
        });
        let (label, (head, body)) = self.target(name, TargetKind::Loop, coercion, |this| {
            this.scoped(|this| (head(this), this.guarded_block(body, Coercion::Discarded)))
        });
        self.pending = outer;
        quote!(Expr::Loop(&Loop { label: #label, unroll: #unroll, head: #head, body: #body }))
    }

    pub(super) fn new_label(&mut self) -> usize {
        self.labels += 1;
        self.labels - 1
    }

    /// A label for the copy. rustc warns of one that shadows another.
    pub(super) fn hidden_label(&mut self, span: Span) -> Lifetime {
        Lifetime::new(&format!("'__label{}", self.new_label()), span)
    }

    fn target<R>(
        &mut self,
        name: &Option<Label>,
        kind: TargetKind,
        coercion: Coercion,
        inside: impl FnOnce(&mut Self) -> R,
    ) -> (usize, R) {
        let id = self.new_label();
        self.targets.push(Target { id, name: name.as_ref().map(|label| label.name.clone()), kind, coercion });
        let result = inside(self);
        self.targets.pop();
        (id, result)
    }

    /// Gives the jump its target's label. rustc reports a jump that has no target.
    fn jump_target(&self, label: &mut Option<Lifetime>) -> (usize, Coercion) {
        let is_meant = |target: &&Target| match (&*label, &target.name) {
            (Some(label), Some(name)) => super::is_same(&label.ident, &name.ident),
            (Some(_), None) => false,
            (None, _) => target.kind == TargetKind::Loop,
        };
        let Some(target) = self.targets.iter().rfind(is_meant) else { return (0, Coercion::Discarded) };
        label.clone_from(&target.name);
        (target.id, target.coercion)
    }

    fn return_target(&self) -> &Target {
        self.targets.iter().rfind(|target| target.kind == TargetKind::Closure).unwrap_or(&self.targets[0])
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

/// Whether a `let` has a type that may be a reference, and no `ref`, with which Rust would coerce nothing.
fn coerces_its_value(pattern: &Pat) -> bool {
    struct RefFinder(bool);
    impl syn::visit::Visit<'_> for RefFinder {
        fn visit_pat_ident(&mut self, binding: &syn::PatIdent) {
            self.0 |= binding.by_ref.is_some();
            syn::visit::visit_pat_ident(self, binding);
        }
    }
    let mut finder = RefFinder(false);
    syn::visit::Visit::visit_pat(&mut finder, pattern);
    !finder.0 && matches!(pattern, Pat::Type(typed) if !matches!(*typed.ty, Type::Tuple(_) | Type::Array(_)))
}

fn is_device(attrs: &[Attribute]) -> bool {
    attrs.iter().any(|attr| attr.path().segments.last().is_some_and(|last| last.ident == "device"))
}

/// For an item, the names that it may give to values, and at least one entry.
fn item_names(stmt: &Stmt) -> Vec<Option<Ident>> {
    fn imported(tree: &UseTree) -> Vec<Option<Ident>> {
        match tree {
            UseTree::Path(path) => imported(&path.tree),
            UseTree::Group(group) => group.items.iter().flat_map(imported).collect(),
            UseTree::Name(name) => vec![Some(name.ident.clone())],
            UseTree::Rename(rename) => vec![Some(rename.rename.clone())],
            UseTree::Glob(_) => vec![None],
        }
    }
    match stmt {
        Stmt::Item(Item::Fn(function)) => vec![Some(function.sig.ident.clone())],
        Stmt::Item(Item::Const(constant)) => vec![Some(constant.ident.clone())],
        Stmt::Item(Item::Use(import)) => imported(&import.tree),
        Stmt::Item(_) => vec![None],
        _ => Vec::new(),
    }
}
