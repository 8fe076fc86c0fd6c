//! Closures that are made in one statement and called in a later one, while what they captured from changes.

use crate::Generator;
use crate::places::{Local, digests};
use crate::types::Type::{self, Mut, Ref};

/// The weakest of std's closure traits that a closure must have.
#[derive(Clone, Copy, PartialEq)]
pub enum Bound {
    Fn,
    FnMut,
    FnOnce,
}

/// How the locals are divided between a closure and the code that runs while it lives.
pub struct Captures {
    bound: Bound,
    moves: bool,
    inside: Vec<Local>,
    outside: Vec<Local>,
    /// Places that the closure took or reborrowed from. Each gets a new value before the outside uses it.
    refilled: Vec<Local>,
    /// The statements at the top of the closure that move captured values into its own variables.
    takeovers: String,
}

impl Captures {
    pub fn keyword(&self) -> &'static str {
        if self.moves { "move " } else { "" }
    }
}

impl Generator {
    pub fn captures(&mut self, bound: Bound) -> Captures {
        let mut captures = Captures {
            bound,
            moves: self.one_in(4),
            inside: Vec::new(),
            outside: Vec::new(),
            refilled: Vec::new(),
            takeovers: String::new(),
        };
        for local in self.locals.clone() {
            self.divide(local, &mut captures);
        }
        if bound == Bound::Fn {
            captures.inside = captures.inside.iter().map(Local::frozen).collect();
        }
        captures
    }

    fn divide(&mut self, local: Local, captures: &mut Captures) {
        let piece = |name: String, ty: &Type| Local { name, ty: ty.clone(), ..local.clone() };
        let pointee_of = |ty: &Type| piece(format!("(*{})", local.name), ty);
        let refillable = local.mutable && !local.is_behind_reference() && local.scope == self.scope();
        match &local.ty {
            ty if !ty.fields().is_empty() && self.rng.bool() => {
                for (field, ty) in ty.fields() {
                    self.divide(piece(format!("{}.{field}", local.name), ty), captures);
                }
            }
            _ if self.one_in(5) => captures.outside.push(local),
            ty if !ty.is_copy() && refillable && captures.bound == Bound::FnOnce => {
                let own = self.name();
                captures.takeovers += &format!("let mut {own} = {};\n", local.name);
                captures.inside.push(piece(own, ty));
                captures.refilled.push(local);
            }
            _ if captures.moves && local.can_be_copied_in() => {
                captures.inside.push(local.clone());
                captures.outside.push(local);
            }
            _ if captures.moves && refillable => {
                captures.inside.push(local.clone());
                captures.refilled.push(local);
            }
            _ if captures.moves => captures.outside.push(local),
            // The closure borrows what the reference points to, and leaves the reference itself free.
            Ref(pointee) if !self.one_in(4) => {
                captures.inside.push(pointee_of(pointee).frozen());
                match local.mutable && self.rng.bool() {
                    true => captures.refilled.push(local),
                    false => captures.outside.push(local),
                }
            }
            Mut(pointee) if refillable && !self.one_in(4) => {
                captures.inside.push(pointee_of(pointee));
                captures.refilled.push(local);
            }
            Mut(pointee) if self.rng.bool() => self.divide(pointee_of(pointee), captures),
            _ if self.rng.bool() => captures.inside.push(local),
            _ => {
                captures.inside.push(local.frozen());
                captures.outside.push(local.frozen());
            }
        }
    }

    /// Generates a closure's body, after statements that read some of its captures. It needs its own `hash`.
    pub fn closure_body(
        &mut self,
        captures: &Captures,
        params: &[(&str, &Type)],
        body: impl FnOnce(&mut Self) -> String,
    ) -> String {
        let read = digests(captures.inside.iter().filter(|_| !self.one_in(3)));
        let body = self.seeing(captures.inside.clone(), |this| this.in_closure(params, body));
        format!("{}{read}{body}", captures.takeovers)
    }

    /// Statements for the time between the making of a closure and its use. Then `finish` generates that use.
    pub fn while_captured(
        &mut self,
        captures: Captures,
        depth: u32,
        finish: impl FnOnce(&mut Self) -> String,
    ) -> String {
        self.seeing(captures.outside, |this| {
            let mut text = String::new();
            for local in captures.refilled {
                text += &format!("{} = {};\n", local.name, this.coerced(&local.ty, 0));
                this.locals.push(local);
            }
            text += &if this.rng.bool() { this.reassignment_block() } else { this.block(depth) + "\n" };
            text + &finish(this)
        })
    }

    pub fn held_closure(&mut self, depth: u32) -> String {
        let name = self.name();
        let bound = self.pick(&[Bound::Fn, Bound::FnMut, Bound::FnMut, Bound::FnOnce]);
        let captures = self.captures(bound);
        let keyword = captures.keyword();

        let param = self.name();
        let referent = Some(self.referent_type()).filter(Type::is_copy).unwrap_or(self.palette[0].slice());
        // A reference parameter is not lasting, so the body sees only what it points to.
        let (param_type, seen) = match referent.is_sized() && self.rng.bool() {
            true => (referent.clone(), param.clone()),
            false => (referent.by_ref(), format!("(*{param})")),
        };
        let result_type = if self.one_in(3) { self.shared_type() } else { self.palette[0].clone() };
        let body = self.closure_body(&captures, &[(&seen, &referent)], |this| {
            let block = this.borrow_scope(|this| this.block(depth));
            format!("{block}\n({seen}.digest(hash), {})", this.coerced(&result_type, 1))
        });

        let calls = self.while_captured(captures, depth, |this| {
            let first = this.call(&name, bound, &param_type);
            match bound != Bound::FnOnce && this.rng.bool() {
                true => first + &this.reassignment_block() + &this.call(&name, bound, &param_type),
                false => first,
            }
        });
        let signature = format!("|mut hash: u64, {param}: {param_type}| -> (u64, {result_type})");
        format!("let mut {name} = {keyword}{signature} {{\n{body}\n}};\n{calls}")
    }

    fn call(&mut self, closure: &str, bound: Bound, param: &Type) -> String {
        let argument = self.coerced(param, 1);
        let call = match bound {
            _ if self.rng.bool() => format!("{closure}(hash, {argument})"),
            Bound::Fn => format!("call::<{param}, _>(&{closure}, hash, {argument})"),
            Bound::FnMut => format!("call_mut::<{param}, _>(&mut {closure}, hash, {argument})"),
            Bound::FnOnce => format!("call_once::<{param}, _>({closure}, hash, {argument})"),
        };
        format!("hash = {call}.digest(hash);\n")
    }
}
