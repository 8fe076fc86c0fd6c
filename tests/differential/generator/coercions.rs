//! The sites where rustc coerces, and expressions that have their type only at such a site.

use crate::Generator;
use crate::types::Type::{self, *};

impl Generator {
    /// An expression that has the type `ty` where rustc expects that type.
    pub fn coerced(&mut self, ty: &Type, depth: u32) -> String {
        let inner = depth.saturating_sub(1);
        if !ty.has_reference() || self.one_in(5) {
            return self.value(ty, depth);
        }
        match (self.rng.u32(..if depth == 0 { 1 } else { 8 }), ty) {
            (5, _) => format!(
                "(if {} {{ {} }} else {{ {} }})",
                self.coin(),
                self.coerced(ty, inner),
                self.coerced(ty, inner)
            ),
            (6, _) => format!(
                "(match {} {{ true => {}, false => {} }})",
                self.coin(),
                self.coerced(ty, inner),
                self.coerced(ty, inner)
            ),
            (7, _) => {
                let label = self.name();
                let kind = self.pick(&["", "loop "]);
                let early = format!("if {} {{ break '{label} {}; }}", self.coin(), self.coerced(ty, inner));
                format!("('{label}: {kind}{{ {early} break '{label} {}; }})", self.coerced(ty, inner))
            }
            (_, Ref(pointee)) => self.coerces_to_shared(pointee),
            (_, Mut(pointee)) => match &**pointee {
                Slice(element) if self.rng.bool() => self.borrow_owner(&element.array(), self.scope()),
                _ => self.borrow_owner(ty, self.scope()),
            },
            _ => self.literal(ty, &mut |this, field| this.coerced(field, inner)),
        }
    }

    /// A place or a borrow of one. In anything larger, the expected type would reach the operands.
    fn coerces_to_shared(&mut self, pointee: &Type) -> String {
        let reference = pointee.by_ref();
        match (self.rng.u32(..10), pointee) {
            // The result does not borrow the variable, which may be reassigned while the result lives.
            (0..=3, _) if let Some(place) = self.place(&reference, false) => {
                format!("{}{place}", self.pick(&["&", "&", "&&"]))
            }
            (4, _) if let Some(place) = self.place(&reference, true) => format!("&mut {place}"),
            (0..=5, _) if let Some(place) = self.place(&reference.by_mut(), false) => place,
            (0..=6, _) if let Some(place) = self.place(&reference.by_ref(), false) => place,
            (0..=7, Slice(element)) => self.leaf(&element.array().by_ref()),
            (8, _) if !pointee.has_reference() => self.leaf(&pointee.by_mut().by_ref()),
            (9, _) => self.leaf(&reference.by_ref()),
            _ => format!("&&{}", self.lasting_place(pointee)),
        }
    }

    /// An expression of exactly the type `ty`, whose value has passed a coercion site.
    pub fn coercion_site(&mut self, ty: &Type, depth: u32) -> String {
        let name = self.name();
        match (self.rng.u32(..14), ty) {
            (0, _) => format!(
                "{}.then_some::<{ty}>({}).unwrap_or({})",
                self.coin(),
                self.coerced(ty, depth),
                self.coerced(ty, depth)
            ),
            (1, _) => format!(
                "({{ let {name}: [{ty}; 2] = [{}, {}]; let [first, second] = {name}; \
                 if {} {{ first }} else {{ second }} }})",
                self.coerced(ty, depth),
                self.coerced(ty, depth),
                self.coin()
            ),
            // Without an expected type, the first arm sets the type of the others.
            // Such an arm would move a mutable reference, so it is reborrowed.
            (2, Ref(pointee)) => format!(
                "({{ let {name} = if {} {{ {} }} else {{ &*{} }}; {name} }})",
                self.coin(),
                self.expr(ty, depth),
                self.coerces_to_shared(pointee)
            ),
            (3 | 4, Ref(pointee)) => {
                let pointer =
                    format!("let mut {name} = Pointer::<{pointee}> {{ target: {} }};", self.coerced(ty, 0));
                let target = self.coerced(ty, depth);
                let change = match self.rng.u32(..3) {
                    0 => format!("{name}.set({target});"),
                    1 => format!("{name} = {name} << {target};"),
                    _ => format!("{name} <<= {target};"),
                };
                let coin = self.coin();
                format!(
                    "({{ {pointer} let before = {name}.get(); {change} \
                     if {coin} {{ before }} else {{ {name}.target }} }})"
                )
            }
            (5, _) if ty.is_copy() => {
                let body = self.in_closure(&[], |this| this.returning(ty, depth));
                format!("(|| -> {ty} {{ {body} }})()")
            }
            (6, _) if ty.is_copy() => self.helper_call(ty, depth),
            _ => {
                let value = self.coerced(ty, depth);
                self.pass_through(ty, &value)
            }
        }
    }

    /// Coerces `value` to `ty` at a site that uses no other value, and so no other borrow.
    pub fn pass_through(&mut self, ty: &Type, value: &str) -> String {
        let name = self.name();
        match self.rng.u32(..13) {
            0 => format!("identity::<{ty}>({value})"),
            1 => format!("Some::<{ty}>({value}).unwrap()"),
            2 => format!("None::<{ty}>.unwrap_or({value})"),
            3 => format!("Unique::<{ty}>({value}).0"),
            4 => format!("(Both::<(), {ty}> {{ first: (), second: {value} }}).second"),
            5 => format!("Variant::<{ty}>::Numbered({value}).into_inner()"),
            6 => format!("(Variant::<{ty}>::Named {{ value: {value} }}).into_inner()"),
            7 => format!("({{ let {name}: {ty}; {name} = {value}; {name} }})"),
            8 => format!("({{ let ({name},): ({ty},) = ({value},); {name} }})"),
            9 => format!("({{ let {name}: Option<{ty}> = Some({value}); {name}.unwrap() }})"),
            10 => format!("({{ let {name}: {ty} = loop {{ break {value}; }}; {name} }})"),
            11 => format!("({{ let [{name}]: [{ty}; 1] = [{value}; 1]; {name} }})"),
            _ => format!("({{ let {name}: {ty} = {value}; {name} }})"),
        }
    }

    /// The body of a function or closure whose result is a `ty`.
    fn returning(&mut self, ty: &Type, depth: u32) -> String {
        let early = if self.rng.bool() {
            format!("if {} {{ return {}; }} ", self.coin(), self.coerced(ty, depth))
        } else {
            String::new()
        };
        early + &self.coerced(ty, depth)
    }

    /// A call of a new function.
    fn helper_call(&mut self, ty: &Type, depth: u32) -> String {
        let name = self.name();
        let (body, params) = self.in_helper(|this| this.returning(ty, depth));
        let with_lifetime = |ty: &Type| ty.to_string().replace('&', "&'a ");
        let declared: String =
            params.iter().map(|param| format!(", {}: {}", param.name, with_lifetime(&param.ty))).collect();
        self.items += &format!(
            "#[device]\nfn {name}<'a>(inputs: &Inputs, mut hash: u64{declared}) -> {} {{\n{body}\n}}\n",
            with_lifetime(ty)
        );
        let arguments: String =
            params.iter().map(|param| format!(", {}", self.coerced(&param.ty, 0))).collect();
        format!("{name}({}inputs, hash{arguments})", self.pick(&["", "&"]))
    }
}
