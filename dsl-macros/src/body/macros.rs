//! The macros that device code may call. Each is rewritten to plain syntax, or to a report of values.

use super::expr::Context;
use super::{Translator, calls::last_name};
use crate::errors;
use crate::names::{hidden, runtime};
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::parse::ParseStream;
use syn::punctuated::Punctuated;
use syn::{Expr, Ident, Lit, LitStr, Macro, Pat, Token, parse_quote, parse_quote_spanned};

/// A format string and its arguments.
#[derive(Default)]
struct Format {
    template: String,
    args: Vec<(Option<Ident>, Expr)>,
}

impl Format {
    fn parse(tokens: impl IntoIterator<Item = Expr>) -> syn::Result<Option<Self>> {
        let mut tokens = tokens.into_iter();
        let Some(mut first) = tokens.next() else { return Ok(None) };
        while let Expr::Group(group) = first {
            first = *group.expr;
        }
        let Expr::Lit(syn::ExprLit { lit: Lit::Str(template), .. }) = first else {
            return Err(syn::Error::new_spanned(first, errors::FORMAT_STRING));
        };
        let named = |arg| match arg {
            Expr::Assign(named) => (syn::parse2(named.left.to_token_stream()).ok(), *named.right),
            arg => (None, arg),
        };
        let mut format = Self { template: template.value(), args: tokens.map(named).collect() };
        format.capture_names(&template)?;
        Ok(Some(format))
    }

    /// Makes each `{name}` an explicit argument.
    fn capture_names(&mut self, template: &LitStr) -> syn::Result<()> {
        let text = self.template.replace("{{", "");
        for placeholder in text.split('{').skip(1).filter_map(|rest| rest.split('}').next()) {
            let (name, spec) = placeholder.split_once(':').unwrap_or((placeholder, ""));
            if spec.contains(".*") || spec.chars().skip(1).any(|c| c == '$') {
                return Err(syn::Error::new(template.span(), errors::FORMAT_WIDTH));
            }
            if let Ok(mut name) = syn::parse_str::<Ident>(name.trim())
                && !self.args.iter().any(|(known, _)| known.as_ref() == Some(&name))
            {
                name.set_span(template.span());
                self.args.push((Some(name.clone()), parse_quote!(#name)));
            }
        }
        Ok(())
    }

    fn text(text: &str) -> Self {
        Self { template: text.replace('{', "{{").replace('}', "}}"), args: Vec::new() }
    }

    /// This, or with `message` after a colon.
    fn followed_by(self, message: Option<Self>) -> Self {
        match message {
            Some(message) => Self { template: format!("{}: {}", self.template, message.template), ..message },
            None => self,
        }
    }
}

fn arguments(call: &Macro) -> syn::Result<std::vec::IntoIter<Expr>> {
    Ok(Vec::from_iter(call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated)?).into_iter())
}

fn matches_arguments(input: ParseStream) -> syn::Result<Expr> {
    let (value, _, pattern): (Expr, Token![,], _) =
        (input.parse()?, input.parse()?, Pat::parse_multi_with_leading_vert(input)?);
    let guard = input.parse::<Option<Token![if]>>()?.map(|_| input.parse::<Expr>()).transpose()?.into_iter();
    input.parse::<Option<Token![,]>>()?;
    Ok(parse_quote!((match (#value) { #pattern #(if #guard)* => true, _ => false })))
}

/// A statement that is ambiguous, and so an error, if one of these names means another macro than std's or ours.
pub(super) fn check_names(names: &[Ident]) -> TokenStream {
    let rt = runtime();
    let calls = names.iter().map(|name| {
        let args = match name.to_string().trim_start_matches("debug_") {
            "assert" => quote!(true),
            "assert_eq" | "assert_ne" => quote!(0, 0),
            "matches" => quote!(0, _),
            "print" => quote!(""),
            _ => quote!(),
        };
        quote_spanned!(name.span()=> if false { #name!(#args); })
    });
    if names.is_empty() { quote!() } else { quote!({ use #rt::known_macros::*; #(#calls)* }) }
}

/// Whether a path of several segments leads into std or into Warpwright.
fn is_known_root(path: &syn::Path) -> bool {
    ["std", "core", "warpwright"].iter().any(|root| path.segments[0].ident == root)
}

impl Translator<'_> {
    pub(super) fn macro_call(&mut self, expr: &mut Expr) -> TokenStream {
        let Expr::Macro(syn::ExprMacro { mac: call, .. }) = expr.clone() else { unreachable!() };
        let translated = self.known_macro(&call, expr);
        let Some(tree) = self.errors.take(translated) else { return quote!() };
        match call.path.get_ident() {
            // rustc itself evaluates this one.
            _ if last_name(&call.path) == "cfg" => {}
            Some(name) if self.sees_own_items() => {
                let check = check_names(std::slice::from_ref(name));
                *expr = Expr::Verbatim(quote!(({ #check #expr })));
            }
            Some(name) if !self.macros.contains(name) => self.macros.push(name.clone()),
            None if !is_known_root(&call.path) => {
                self.refuse(
                    &call.path,
                    errors::unknown_macro(&call.path.to_token_stream().to_string().replace(' ', "")),
                );
            }
            _ => {}
        }
        tree
    }

    fn known_macro(&mut self, call: &Macro, expr: &mut Expr) -> syn::Result<TokenStream> {
        let (name, span, tokens) = (last_name(&call.path).to_string(), call.bang_token.span, &call.tokens);
        let message = || Format::parse(arguments(call)?);
        let format = match name.as_str() {
            "terminate" => {
                *expr = parse_quote!((loop {}));
                return Ok(quote!(Expr::Terminate));
            }
            "cfg" => return Ok(self.constant(expr)),
            "matches" => {
                *expr = call.parse_body_with(matches_arguments)?;
                return Ok(self.expr(expr));
            }
            "debug_assert" | "debug_assert_eq" | "debug_assert_ne" => {
                let plain = Ident::new(&name["debug_".len()..], span);
                *expr = parse_quote_spanned!(span=> if ::core::cfg!(debug_assertions) { ::core::#plain!(#tokens) });
                return Ok(self.expr(expr));
            }
            "assert" | "assert_eq" | "assert_ne" => return self.assertion(&name, call, expr),
            "print" | "println" => {
                let mut format = message()?.unwrap_or_default();
                format.template += if name == "println" { "\n" } else { "" };
                let (report, copy) = self.report(format, &[], span);
                *expr = Expr::Verbatim(quote!({ #copy }));
                return Ok(quote!(Expr::Print #report));
            }
            "panic" => message()?.unwrap_or(Format::text("explicit panic")),
            "unreachable" => Format::text("internal error: entered unreachable code").followed_by(message()?),
            "todo" => Format::text("not yet implemented").followed_by(message()?),
            "unimplemented" => Format::text("not implemented").followed_by(message()?),
            "vec" | "format" => return Err(syn::Error::new_spanned(call, errors::HEAP)),
            _ => return Err(syn::Error::new_spanned(&call.path, errors::unknown_macro(&name))),
        };
        let (report, copy) = self.report(format, &[], span);
        *expr = Expr::Verbatim(quote!(({ #copy loop {} })));
        Ok(quote!(Expr::Panic #report))
    }

    fn assertion(&mut self, name: &str, call: &Macro, expr: &mut Expr) -> syn::Result<TokenStream> {
        let (mut args, span) = (arguments(call)?, call.bang_token.span);
        let mut operand =
            || args.next().ok_or_else(|| syn::Error::new_spanned(call, "this assertion lacks an operand"));
        let (mut bindings, mut compared) = (Vec::new(), Vec::new());
        let (mut condition, format) = if name == "assert" {
            let condition = operand()?;
            let text = Format::text(&format!("assertion failed: {}", condition.to_token_stream()));
            (condition, Format::parse(args)?.unwrap_or(text))
        } else {
            compared = vec![hidden("left"), hidden("right")];
            for (side, value) in compared.iter().zip([operand()?, operand()?]) {
                bindings.push(parse_quote_spanned!(span=> let #side = &(#value);));
            }
            let op = if name == "assert_eq" { quote_spanned!(span=> ==) } else { quote_spanned!(span=> !=) };
            let mut format = Format::text(&format!("assertion `left {op} right` failed"))
                .followed_by(Format::parse(args)?);
            format.template += "\n  left: {__left:?}\n right: {__right:?}";
            let [left, right] = [&compared[0], &compared[1]];
            (parse_quote_spanned!(span=> *#left #op *#right), format)
        };
        Ok(self.scoped(|this| {
            let lets: Vec<_> = bindings
                .iter_mut()
                .map(|binding| match binding {
                    syn::Stmt::Local(local) => this.let_statement(local),
                    _ => unreachable!("written above"),
                })
                .collect();
            let test = this.expr(&mut condition);
            let (report, copy) = this.report(format, &compared, span);
            *expr = Expr::Verbatim(quote!({ #(#bindings)* if (#condition) {} else { #copy } }));
            let (otherwise, none) = (
                crate::names::optional(Some(quote!(&Expr::Panic #report))),
                crate::names::optional(None::<u8>),
            );
            quote!(Expr::Block(&[#(#lets,)* Expr::If(&#test, &Expr::Tuple(&[]), #otherwise)], #none))
        }))
    }

    /// The tree's message and values in parentheses, and the statements that stand for them in the copy.
    /// The locals `compared` are shown if they can be; other arguments must be printable.
    fn report(&mut self, format: Format, compared: &[Ident], span: Span) -> (TokenStream, TokenStream) {
        let (rt, shown, template) = (runtime(), hidden("shown"), format.template);
        let checked = format.args.len();
        let extra = compared.iter().map(|name| (Some(name.clone()), parse_quote!(#name)));
        let (names, mut values): (Vec<_>, Vec<Expr>) = format.args.into_iter().chain(extra).unzip();
        let trees =
            Vec::from_iter(values.iter_mut().map(|value| self.expr_in(value, Context::borrowed(false))));
        let trees = quote!(&[#(#trees),*]);
        let args = names.iter().enumerate().map(|(index, name)| match name {
            Some(name) => quote!(#name = #shown[#index]),
            None => quote!(#shown[#index]),
        });
        let message =
            quote!(Message { template: #template, render: |#shown| ::std::format!(#template, #(#args),*) });
        let printable = values[..checked].iter().map(|value| quote_spanned!(syn::spanned::Spanned::span(value).resolved_at(span)=> printable(&(#value))));
        (quote!((&#message, #trees)), quote!(#(#rt::#printable;)*))
    }
}
