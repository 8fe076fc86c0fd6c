//! The options of `#[kernel(...)]` and `#[device(...)]`.

use crate::errors::Errors;
use proc_macro2::TokenStream;
use syn::meta::ParseNestedMeta;
use syn::parse::Parser;
use syn::{Ident, LitInt, LitStr, Token};

#[derive(Default)]
pub struct KernelOptions {
    pub fast_math: bool,
    pub fma: bool,
    pub no_terminate: bool,
    pub no_premises: bool,
    pub dynamic_addresses: bool,
    pub max_threads: Option<u32>,
    pub min_blocks: Option<u32>,
    pub max_registers: Option<u32>,
}

#[derive(Default)]
pub struct DeviceOptions {
    pub track_caller: bool,
    pub ptx: Option<LitStr>,
    pub min_sm: u32,
    pub effects: PtxEffects,
    /// For the runtime's use: the item belongs to std, so only its twins are emitted. The methods of an
    /// inherent impl go into an extension trait of the given name.
    pub mirror: Option<Option<Ident>>,
}

/// As in the runtime.
#[derive(Clone, Copy, Default)]
pub enum PtxEffects {
    None,
    Warp,
    #[default]
    Any,
    Shared,
}

fn number(meta: &ParseNestedMeta, most: u32) -> syn::Result<u32> {
    let literal: LitInt = meta.value()?.parse()?;
    let number = literal.base10_parse().ok().filter(|number| (1..=most).contains(number));
    number.ok_or_else(|| syn::Error::new(literal.span(), format!("expected a number from 1 to {most}")))
}

impl KernelOptions {
    pub fn parse(tokens: TokenStream, errors: &mut Errors) -> Self {
        let mut options = Self::default();
        let parser = syn::meta::parser(|meta| {
            match meta.path.get_ident().map(Ident::to_string).as_deref() {
                Some("fast_math") => options.fast_math = true,
                Some("fma") => options.fma = true,
                Some("no_terminate") => options.no_terminate = true,
                Some("no_premises") => options.no_premises = true,
                Some("max_threads") => options.max_threads = Some(number(&meta, 1024)?),
                Some("max_registers") => options.max_registers = Some(number(&meta, 255)?),
                Some("min_blocks") => options.min_blocks = Some(number(&meta, 32)?),
                Some("address_type") => {
                    let value: LitStr = meta.value()?.parse()?;
                    options.dynamic_addresses = match value.value().as_str() {
                        "dynamic" => true,
                        "u64" => false,
                        _ => return Err(syn::Error::new(value.span(), r#"expected "u64" or "dynamic""#)),
                    };
                }
                _ => {
                    return Err(meta.error(
                        r#"unknown option; `#[kernel]` takes `fma`, `fast_math`, `no_premises`, `no_terminate`, `address_type = "dynamic"`, `max_registers = N`, `max_threads = N` and `min_blocks = N`"#,
                    ));
                }
            }
            Ok(())
        });
        errors.take(parser.parse2(tokens));
        options
    }
}

impl DeviceOptions {
    pub fn parse(tokens: TokenStream, errors: &mut Errors) -> Self {
        let mut options = Self::default();
        let parser = syn::meta::parser(|meta| {
            match meta.path.get_ident().map(Ident::to_string).as_deref() {
                Some("track_caller") => options.track_caller = true,
                Some("ptx") => options.ptx = Some(meta.value()?.parse()?),
                Some("min_sm") => options.min_sm = number(&meta, 999)?,
                Some("effects") => {
                    let value: LitStr = meta.value()?.parse()?;
                    options.effects = match value.value().as_str() {
                        "none" => PtxEffects::None,
                        "warp" => PtxEffects::Warp,
                        "shared" => PtxEffects::Shared,
                        "any" => PtxEffects::Any,
                        _ => {
                            return Err(syn::Error::new(
                                value.span(),
                                r#"expected "none", "warp", "shared" or "any""#,
                            ));
                        }
                    };
                }
                Some("mirror") if crate::names::is_in_runtime() => {
                    let name = if meta.input.peek(Token![=]) { Some(meta.value()?.parse()?) } else { None };
                    (options.mirror, options.track_caller) = (Some(name), true);
                }
                _ => {
                    return Err(meta.error(
                        r#"unknown option; `#[device]` takes `ptx = "..."`, `min_sm = N`, `effects = "..."` and `track_caller`"#,
                    ));
                }
            }
            Ok(())
        });
        errors.take(parser.parse2(tokens));
        options
    }
}
