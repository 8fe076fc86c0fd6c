//! Values, places and operators.

use super::closure::Access;
use super::coercion::{Coercion, Site, may_be_coerced};
use super::{Translator, check_type, extent, place_through, wrapped};
use crate::errors;
use crate::names::{self, line_of, optional, runtime, runtime_at};
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::visit::Visit;
use syn::{BinOp, Expr, Ident, Lit, Member, RangeLimits, Type, UnOp};

pub(super) fn member_name(member: &Member) -> String {
    match member {
        Member::Named(name) => name.unraw().to_string(),
        Member::Unnamed(index) => index.index.to_string(),
    }
}

/// The tree's `Literal`, and its type if the token shows it.
pub(super) fn literal(lit: &Lit) -> syn::Result<(TokenStream, Option<TokenStream>)> {
    let int = |value: u128, ty: &str| (quote!(Literal::Int(#value)), names::scalar_type(ty));
    let float = |digits: &str, ty: &str| {
        let digits = digits.trim_start_matches('-');
        let (narrow, wide) = (digits.parse().map_or(0, f32::to_bits), digits.parse().map_or(0, f64::to_bits));
        (quote!(Literal::Float(f32::from_bits(#narrow), f64::from_bits(#wide))), names::scalar_type(ty))
    };
    Ok(match lit {
        Lit::Bool(lit) => int(lit.value.into(), "bool"),
        Lit::Char(lit) => int(lit.value().into(), "char"),
        Lit::Byte(lit) => int(lit.value().into(), "u8"),
        Lit::Float(lit) => float(lit.base10_digits(), lit.suffix()),
        Lit::Int(lit) if lit.suffix().starts_with('f') => float(lit.base10_digits(), lit.suffix()),
        // rustc reports one that is too large.
        Lit::Int(lit) => int(lit.base10_digits().trim_start_matches('-').parse().unwrap_or(0), lit.suffix()),
        _ => return Err(syn::Error::new(lit.span(), errors::STRING)),
    })
}

/// The parser folds a minus sign into the literal where a macro passed it as one token.
pub(super) fn is_negative(lit: &Lit) -> bool {
    lit.to_token_stream().to_string().starts_with('-')
}

/// The `Op` and the std trait of an operator.
fn operator(op: &BinOp) -> Option<(&'static str, String)> {
    use BinOp::*;
    let (name, std_trait) = match op {
        Add(_) | AddAssign(_) => ("Add", "Add"),
        Sub(_) | SubAssign(_) => ("Sub", "Sub"),
        Mul(_) | MulAssign(_) => ("Mul", "Mul"),
        Div(_) | DivAssign(_) => ("Div", "Div"),
        Rem(_) | RemAssign(_) => ("Rem", "Rem"),
        BitAnd(_) | BitAndAssign(_) => ("And", "BitAnd"),
        BitOr(_) | BitOrAssign(_) => ("Or", "BitOr"),
        BitXor(_) | BitXorAssign(_) => ("Xor", "BitXor"),
        Shl(_) | ShlAssign(_) => ("Shl", "Shl"),
        Shr(_) | ShrAssign(_) => ("Shr", "Shr"),
        Eq(_) => ("Eq", "PartialEq"),
        Ne(_) => ("Ne", "PartialEq"),
        Lt(_) => ("Lt", "PartialOrd"),
        Le(_) => ("Le", "PartialOrd"),
        Gt(_) => ("Gt", "PartialOrd"),
        Ge(_) => ("Ge", "PartialOrd"),
        _ => return None,
    };
    let assigns = !std_trait.starts_with("Partial") && op.to_token_stream().to_string().ends_with('=');
    Some((name, format!("{std_trait}{}", if assigns { "Assign" } else { "" })))
}

/// Whether evaluating `expr` may change a variable.
fn may_have_effects(expr: &Expr) -> bool {
    struct Search(bool);
    impl Visit<'_> for Search {
        fn visit_expr(&mut self, expr: &Expr) {
            use Expr::*;
            self.0 |= !matches!(
                expr,
                Lit(_) | Path(_) | Field(_) | Index(_) | Paren(_) | Cast(_) | Unary(_) | Binary(_)
            );
            syn::visit::visit_expr(self, expr);
        }
    }
    let mut search = Search(false);
    search.visit_expr(expr);
    search.0
}

fn without_parentheses(expr: &Expr) -> &Expr {
    match expr {
        Expr::Paren(inner) => without_parentheses(&inner.expr),
        Expr::Group(inner) => without_parentheses(&inner.expr),
        _ => expr,
    }
}

/// The token whose line a fault in `expr` is reported at.
fn anchor(expr: &Expr) -> Option<Span> {
    Some(match expr {
        Expr::Binary(binary) => binary.op.span(),
        Expr::Index(index) => index.bracket_token.span.open(),
        Expr::MethodCall(call) => call.method.span(),
        Expr::Assign(assign) => assign.eq_token.span,
        Expr::Call(call) => call.func.span(),
        Expr::Macro(call) => call.mac.bang_token.span,
        Expr::Unary(unary) => unary.op.span(),
        Expr::Cast(cast) => cast.as_token.span,
        Expr::If(branch) => branch.if_token.span,
        Expr::Match(branch) => branch.match_token.span,
        Expr::ForLoop(repeat) => repeat.for_token.span,
        Expr::While(repeat) => repeat.while_token.span,
        Expr::Loop(repeat) => repeat.loop_token.span,
        Expr::Break(jump) => jump.break_token.span,
        Expr::Continue(jump) => jump.continue_token.span,
        Expr::Return(jump) => jump.return_token.span,
        _ => return None,
    })
}

/// What the context says about an expression.
#[derive(Clone, Copy, Default)]
pub(super) struct Context<'a> {
    pub usage: Usage,
    pub access: Access,
    pub coercion: Coercion,
    /// It stands directly under a cast to this type, which a literal then takes.
    pub cast_to: Option<&'a Type>,
}

/// Whether a place is written.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Usage {
    /// Only the types tell. Even a plain read may reborrow a `&mut`.
    #[default]
    Unknown,
    Written,
}

impl Context<'_> {
    pub fn place(usage: Usage, access: Access) -> Self {
        Self { usage, access, ..Self::default() }
    }

    pub fn value(coercion: Coercion) -> Self {
        Self { coercion, ..Self::default() }
    }

    pub fn borrowed(mutably: bool) -> Self {
        Self::place(if mutably { Usage::Written } else { Usage::Unknown }, Access::Borrow)
    }
}

impl Translator<'_> {
    pub(super) fn expr(&mut self, expr: &mut Expr) -> TokenStream {
        self.expr_in(expr, Context::default())
    }

    pub(super) fn exprs<'e>(&mut self, exprs: impl IntoIterator<Item = &'e mut Expr>) -> TokenStream {
        let trees = exprs.into_iter().map(|expr| self.expr(expr));
        quote!(&[#(#trees),*])
    }

    pub(super) fn optional_expr(&mut self, expr: Option<&mut Expr>) -> TokenStream {
        optional(expr.map(|expr| self.expr(expr)).map(|tree| quote!(&#tree)))
    }

    pub(super) fn expr_in(&mut self, expr: &mut Expr, context: Context) -> TokenStream {
        match expr {
            Expr::Paren(inner) if inner.attrs.is_empty() => return self.expr_in(&mut inner.expr, context),
            Expr::Group(inner) => return self.expr_in(&mut inner.expr, context),
            _ => {}
        }
        let captured = self.captured_place(expr).filter(|_| context.access != Access::Recorded);
        let may_be_coerced = may_be_coerced(expr);
        let tree = match anchor(expr) {
            Some(span) => self.at_line(span, |this| this.expr_here(expr, context)),
            None => self.expr_here(expr, context),
        };
        if let Some(place) = captured {
            self.record_access(&place, expr, context.access);
        }
        match context.coercion {
            Coercion::To(site) if may_be_coerced => {
                let slot = self.slot_of(site);
                quote!(Expr::Coerce(&#tree, #slot))
            }
            _ => tree,
        }
    }

    pub(super) fn at_line(
        &mut self,
        span: Span,
        translate: impl FnOnce(&mut Self) -> TokenStream,
    ) -> TokenStream {
        let line = line_of(span);
        let outer = std::mem::replace(&mut self.line, line);
        let tree = translate(self);
        self.line = outer;
        if line == outer { tree } else { quote!(Expr::At(#line, &#tree)) }
    }

    fn expr_here(&mut self, expr: &mut Expr, context: Context) -> TokenStream {
        self.check_attributes(expr);
        match expr {
            Expr::Paren(inner) => self.expr_in(&mut inner.expr, context),
            Expr::Lit(_) => self.literal(expr, context.cast_to),
            Expr::Path(_) => self.path(expr),
            Expr::Const(_) => self.constant(expr),
            Expr::Tuple(tuple) => {
                let fields = self.each_coerced(&mut tuple.elems);
                quote!(Expr::Tuple(#fields))
            }
            Expr::Array(array) => self.array(array),
            Expr::Repeat(repeat) => {
                let (element, span) = (self.coerced(&mut repeat.expr), repeat.span());
                let hole = self.tie("pin", expr);
                let slot = self.resolve("array_len", &[&hole], span);
                quote!(Expr::Repeat(&#element, #slot))
            }
            Expr::Struct(_) => self.struct_literal(expr),
            Expr::Range(range) => {
                let start = self.optional_expr(range.start.as_deref_mut());
                let end = self.optional_expr(range.end.as_deref_mut());
                let inclusive = matches!(range.limits, RangeLimits::Closed(_));
                quote!(Expr::Range { start: #start, end: #end, inclusive: #inclusive })
            }
            Expr::Field(field) => {
                let base = self.base_of_place(&mut field.base, context.usage);
                let name = member_name(&field.member);
                quote!(Expr::Field(&#base, #name))
            }
            Expr::Index(index) => self.index(index, context.usage),
            Expr::Reference(borrow) => {
                let mutable = borrow.mutability.is_some();
                let is_method_call = matches!(without_parentheses(&borrow.expr), Expr::MethodCall(_));
                let place = self.expr_in(&mut borrow.expr, Context::borrowed(mutable));
                if is_method_call {
                    // The copy of the call would take the type that the borrow is coerced to as its own.
                    self.tie("observe", &mut borrow.expr);
                }
                quote!(Expr::Borrow { place: &#place, mutable: #mutable })
            }
            Expr::Unary(unary) => self.unary(unary, context),
            Expr::Binary(binary) => self.binary(binary),
            Expr::Assign(assign) => self.assign(assign),
            Expr::Cast(_) => self.cast(expr),
            Expr::Call(_) => self.call(expr),
            Expr::MethodCall(_) => self.method_call(expr),
            Expr::Closure(closure) => self.closure(closure),
            Expr::Macro(_) => self.macro_call(expr),
            Expr::Async(block) => self.refuse(block.async_token, errors::ASYNC),
            Expr::Await(wait) => self.refuse(wait.await_token, errors::ASYNC),
            Expr::RawAddr(_) => self.refuse(expr, errors::RAW_POINTER),
            Expr::Block(_) | Expr::Unsafe(_) | Expr::If(_) | Expr::Match(_) | Expr::Loop(_) => {
                self.joining(expr, context.coercion, |this, expr, coercion| {
                    this.control(expr, Context { cast_to: context.cast_to, ..Context::value(coercion) })
                })
            }
            _ => self.control(expr, Context::value(Coercion::Discarded)),
        }
    }

    /// The elements are coerced to the type of the first. Where a later one has fewer references, lowering sees that.
    fn array(&mut self, array: &mut syn::ExprArray) -> TokenStream {
        let site = self.new_site();
        let context = Context::value(Coercion::To(site));
        let elements = Vec::from_iter(array.elems.iter_mut().map(|element| self.expr_in(element, context)));
        if let Some(hole) = self.hole_of(site) {
            self.tie_coerced(&hole, &mut array.elems[0]);
        }
        quote!(Expr::Array(&[#(#elements),*]))
    }

    fn literal(&mut self, expr: &mut Expr, cast_to: Option<&Type>) -> TokenStream {
        let Expr::Lit(syn::ExprLit { lit, .. }) = expr.clone() else { unreachable!() };
        if let Lit::ByteStr(bytes) = &lit {
            *expr = syn::parse_quote!(const { #bytes });
            return self.constant(expr);
        }
        let Some((value, written)) = self.errors.take(literal(&lit)) else { return quote!() };
        let ty = written.map(|ty| quote!(Type::Written(#ty))).unwrap_or_else(|| {
            let hole = self.tie("pin", expr);
            if let Some(target) = cast_to {
                let (rt, kind) =
                    (runtime(), if matches!(lit, Lit::Int(_)) { quote!(Int) } else { quote!(Float) });
                *expr = Expr::Verbatim(quote!(#rt::pin::<<#target as #rt::CastTarget>::#kind>(#hole, #lit)));
            }
            let slot = self.resolve("scalar", &[&hole], lit.span());
            quote!(Type::Inferred(#slot))
        });
        let tree = quote!(Expr::Literal(#value, #ty));
        if is_negative(&lit) { quote!(Expr::Unary(Op::Neg, &#tree, usize::MAX)) } else { tree }
    }

    /// A constant: the host evaluates it, and lowering gets its value.
    pub(super) fn constant(&mut self, expr: &mut Expr) -> TokenStream {
        let slot = self.constant_slot(expr);
        quote!(Expr::Constant(#slot))
    }

    pub(super) fn constant_slot(&mut self, expr: &mut Expr) -> usize {
        let (hole, span) = (self.hole(), expr.span());
        let (first, last) = extent(&expr.to_token_stream());
        let block = quote_spanned!(last=> { #expr });
        *expr = Expr::Verbatim(wrapped(
            "constant",
            quote!(#hole,),
            quote_spanned!(first=> || const #block),
            quote!(),
        ));
        self.resolve("value", &[&hole], span)
    }

    fn struct_literal(&mut self, expr: &mut Expr) -> TokenStream {
        let Expr::Struct(literal) = expr else { unreachable!() };
        let fields = literal.fields.iter_mut().map(|field| {
            self.check_attribute_list(&field.attrs);
            field.colon_token.get_or_insert_default();
            let (name, value) = (member_name(&field.member), self.coerced(&mut field.expr));
            quote!((#name, #value))
        });
        let fields = quote!(&[#(#fields),*]);
        let base = Context::place(Usage::Unknown, Access::Base);
        let rest = literal.rest.as_deref_mut().map(|rest| self.expr_in(rest, base));
        let rest = optional(rest.map(|tree| quote!(&#tree)));
        let constructor = self.constructor(&literal.path);
        let span = super::calls::last_name(&literal.path).span();
        let hole = self.tie("pin", expr);
        let slot = self.resolve("variants", &[&hole], span);
        quote!(Expr::Construct(#slot, #constructor, #fields, #rest))
    }

    fn mirror(&mut self, std_trait: &str, left: &Ident, right: &Ident, at: Span) -> usize {
        let (rt, std_trait) = (runtime(), format_ident!("{std_trait}"));
        self.resolve("operator", &[&quote!(#rt::mirror::#std_trait), left, right], at)
    }

    fn index(&mut self, index: &mut syn::ExprIndex, usage: Usage) -> TokenStream {
        let span = index.bracket_token.span.join();
        let has_effects = may_have_effects(&index.index);
        let base = self.expr_in(&mut index.expr, Context::place(usage, Access::Follow));
        let position = self.expr(&mut index.index);
        let (left, right) = (self.tie_place(&mut index.expr), self.tie("pin", &mut index.index));
        *index.expr = super::parenthesized(&index.expr);
        let slot = self.mirror("Index", &left, &right, span);
        let exclusive = match usage {
            Usage::Unknown => self.probe(quote!(mutable_index), &left, &right),
            Usage::Written => self.mirror("IndexMut", &left, &right, span),
        };
        quote! {
            Expr::Index(&Indexing {
                base: #base,
                index: #position,
                shared: #slot,
                exclusive: #exclusive,
                has_effects: #has_effects,
            })
        }
    }

    fn unary(&mut self, unary: &mut syn::ExprUnary, context: Context) -> TokenStream {
        let span = unary.op.span();
        let name = match unary.op {
            UnOp::Neg(_) => "Neg",
            UnOp::Not(_) => "Not",
            _ => {
                let operand = self.base_of_place(&mut unary.expr, context.usage);
                *unary.expr = place_through("reference", quote!(), &unary.expr);
                return quote!(Expr::Deref(&#operand));
            }
        };
        let operand =
            self.expr_in(&mut unary.expr, Context { cast_to: context.cast_to, ..Context::default() });
        let hole = self.tie("observe", &mut unary.expr);
        let (slot, op) = (self.mirror(name, &hole, &hole, span), format_ident!("{name}"));
        quote!(Expr::Unary(Op::#op, &#operand, #slot))
    }

    fn binary(&mut self, binary: &mut syn::ExprBinary) -> TokenStream {
        let Some((op, std_trait)) = operator(&binary.op) else {
            let (left, right) = (self.expr(&mut binary.left), self.expr(&mut binary.right));
            let kind = if matches!(binary.op, BinOp::And(_)) { quote!(And) } else { quote!(Or) };
            return quote!(Expr::#kind(&#left, &#right));
        };
        let (assigns, compares) = (std_trait.ends_with("Assign"), std_trait.starts_with("Partial"));
        let order_matters = assigns && (may_have_effects(&binary.left) || may_have_effects(&binary.right));
        let context =
            |borrowed, written| if borrowed { Context::borrowed(written) } else { Context::default() };
        let left = self.expr_in(&mut binary.left, context(assigns || compares, assigns));
        let right = self.expr_in(&mut binary.right, context(compares, false));
        let mut tie =
            |operand, borrowed| if borrowed { self.tie_place(operand) } else { self.tie("pin", operand) };
        let (left_hole, right_hole) =
            (tie(&mut binary.left, assigns || compares), tie(&mut binary.right, compares));
        let (slot, op) =
            (self.mirror(&std_trait, &left_hole, &right_hole, binary.op.span()), format_ident!("{op}"));
        if !assigns {
            return quote!(Expr::Binary(Op::#op, &#left, &#right, #slot));
        }
        let order =
            optional(order_matters.then(|| self.probe(quote!(built_in_assign), &left_hole, &right_hole)));
        quote!(Expr::Compound(&#left, &#right, #slot, #order))
    }

    fn assign(&mut self, assign: &mut syn::ExprAssign) -> TokenStream {
        if matches!(without_parentheses(&assign.left), Expr::Tuple(_) | Expr::Array(_) | Expr::Infer(_)) {
            let value = self.expr(&mut assign.right);
            let places = self.assignees(&mut assign.left);
            return quote!(Expr::Assign(&#places, &#value));
        }
        let site = self.new_site();
        let value = self.expr_in(&mut assign.right, Context::value(Coercion::To(site)));
        let place = self.assignee(&mut assign.left, site);
        quote!(Expr::Assign(&#place, &#value))
    }

    /// The left side of an assignment that takes its value apart. Each part is coerced by itself.
    fn assignees(&mut self, expr: &mut Expr) -> TokenStream {
        match expr {
            Expr::Tuple(syn::ExprTuple { elems, .. }) | Expr::Array(syn::ExprArray { elems, .. }) => {
                let places = elems.iter_mut().map(|place| self.assignees(place));
                quote!(Expr::Tuple(&[#(#places),*]))
            }
            Expr::Paren(inner) => self.assignees(&mut inner.expr),
            Expr::Infer(_) => quote!(Expr::Ignore),
            _ => {
                let site = self.new_site();
                let slot = self.slot_of(site);
                let place = self.assignee(expr, site);
                quote!(Expr::Coerce(&#place, #slot))
            }
        }
    }

    /// A place that is assigned to, whose type is that of `site`.
    fn assignee(&mut self, expr: &mut Expr, site: Site) -> TokenStream {
        if matches!(expr, Expr::Struct(_) | Expr::Call(_) | Expr::Range(_)) {
            return self.refuse(expr, errors::ASSIGN_PATTERN);
        }
        let place = self.expr_in(expr, Context::borrowed(true));
        if let Some(hole) = self.hole_of(site) {
            *expr = place_through("pin_ref", quote!(#hole,), expr);
        }
        place
    }

    fn cast(&mut self, expr: &mut Expr) -> TokenStream {
        let Expr::Cast(cast) = expr else { unreachable!() };
        check_type(&cast.ty, self.errors);
        let cast_to = (!matches!(*cast.ty, Type::Infer(_))).then_some(&*cast.ty);
        let value = self.expr_in(&mut cast.expr, Context { cast_to, ..Context::default() });
        let span = cast.ty.span();
        let hole = self.tie("pin", expr);
        let slot = self.resolve("scalar", &[&hole], span);
        quote!(Expr::Cast(&#value, Type::Inferred(#slot)))
    }

    /// A position such as `ABSOLUTE_POS`, which the user's copy gets as a local.
    pub(super) fn position(&mut self, name: &Ident, expr: &mut Expr) -> Option<TokenStream> {
        let position = names::position(&name.to_string())?;
        if !self.positions.iter().any(|known| super::is_same(known, name)) {
            self.positions.push(name.clone());
        }
        let rt = runtime_at(name.span());
        *expr = Expr::Verbatim(quote_spanned!(name.span()=> #rt::any::<usize>()));
        Some(quote!(Expr::Position(#position)))
    }
}
