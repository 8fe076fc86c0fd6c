//! Expressions that make references, and statements that hold, reassign, swap and lend them.

use crate::Generator;
use crate::places::{Local, Part, digests};
use crate::types::Type::{self, Array, Bool, Mut, Slice};

/// A mutable borrow of a part of a local.
pub struct Loan {
    /// An expression that coerces to a reference to `pointee`, mutable or shared.
    pub source: String,
    pub pointee: Type,
    pub root: Local,
}

impl Generator {
    /// A shared reference to a lasting place.
    pub fn borrow(&mut self, pointee: &Type) -> String {
        format!("(&{})", self.lasting_place(pointee))
    }

    /// An expression of any sized type. Unless the type is `Copy`, it may borrow the scope's owners.
    pub fn value(&mut self, ty: &Type, depth: u32) -> String {
        match ty {
            _ if ty.is_copy() => self.expr(ty, depth),
            _ if depth > 0 && self.rng.bool() => self.coercion_site(ty, depth - 1),
            _ if depth > 0
                && let Some(part) = self.replaceable(|part| part.ty == *ty) =>
            {
                self.take_from(&part)
            }
            Mut(pointee) => self.borrow_owner(pointee, self.scope()),
            _ => self.literal(ty, &mut |this, field| this.value(field, depth.saturating_sub(1))),
        }
    }

    /// A sized part that may be given a new value here.
    fn replaceable(&mut self, wanted: impl Fn(&Part) -> bool) -> Option<Part> {
        let scope = self.scope();
        self.part(true, |part| {
            part.ty.is_sized() && (part.ty.is_copy() || part.root.scope == scope) && wanted(part)
        })
    }

    /// The value of `part`, which gets another.
    fn take_from(&mut self, part: &Part) -> String {
        let Part { text, ty, .. } = part;
        let name = self.name();
        if *text == part.root.name && part.root.is_variable() {
            // A reference is reborrowed here, and the reborrow outlives the assignment.
            let next = self.without(text, |this| this.coerced(ty, 0));
            format!("({{ let {name}: {ty} = {text}; {text} = {next}; {name} }})")
        } else {
            format!("({{ let {name} = {}; std::mem::replace(&mut {text}, {name}) }})", self.value(ty, 0))
        }
    }

    pub fn let_borrowing(&mut self) -> String {
        let name = self.name();
        let ty = match self.part(false, |part| part.ty.is_sized() && part.ty.has_reference()) {
            Some(part) if self.one_in(3) => part.ty,
            _ if self.one_in(8) => Type::Unique(self.referent_type().into()),
            _ => self.borrowing_type(2),
        };
        let text = match &ty {
            // The owner stays borrowed wherever this reference is copied to, so the statement must not run twice.
            Type::Ref(pointee) if self.scope() == 0 && self.one_in(8) => {
                format!("let mut {name}: {ty} = {};\n", self.borrow_owner(pointee, 0))
            }
            _ if self.one_in(3) => format!("let mut {name} = {};\n", self.value(&ty, 1)),
            _ => format!("let mut {name}: {ty} = {};\n", self.coerced(&ty, 1)),
        };
        self.declare(&name, &ty, true);
        text
    }

    /// Points a reference elsewhere, or writes through a mutable one.
    pub fn reassignment(&mut self) -> String {
        let Some(part) = self.replaceable(|part| part.root.ty.has_reference()) else {
            return self.let_borrowing();
        };
        let Part { text, ty, root, .. } = &part;
        let statement = match self.rng.u32(..6) {
            0 | 1 if let Some(other) = self.swap_partner(&part) => {
                format!("std::mem::swap(&mut {text}, &mut {other});")
            }
            2 => {
                let next = self.without(&root.name, |this| this.coerced(ty, 1));
                format!(
                    "hash = {{ let before = std::mem::replace(&mut {text}, {next}); before.digest(hash) }};"
                )
            }
            _ => format!("{text} = {};", self.coerced(ty, 1)),
        };
        if self.one_in(3) { format!("if {} {{ {statement} }}\n", self.coin()) } else { statement + "\n" }
    }

    /// A condition that only the run decides, and that holds about half the time.
    pub fn coin(&mut self) -> String {
        match self.rng.u32(..4) {
            0 => self.expr(&Bool, 1),
            1 => format!("inputs.bool[{}]", self.rng.usize(..2)),
            _ => format!("((hash ^ inputs.u64[0]) & {} == 0)", 1 << self.rng.u32(..8)),
        }
    }

    fn swap_partner(&mut self, part: &Part) -> Option<String> {
        let same_scope = |other: &Part| part.ty.is_copy() || other.root.scope == part.root.scope;
        let fits =
            |other: &Part| other.ty == part.ty && other.root.name != part.root.name && same_scope(other);
        self.part(true, fits).map(|other| other.text)
    }

    /// A loan of one of the `wanted` parts, if any may be changed.
    pub fn loan(&mut self, wanted: impl Fn(&Type) -> bool) -> Option<Loan> {
        let Part { text, ty, root, .. } = self.part(true, |part| wanted(&part.ty))?;
        let (source, mut pointee) = match ty {
            Mut(pointee) if self.rng.bool() => (text, *pointee),
            ty => (format!("&mut {text}"), ty),
        };
        if let Array(element, _) = &pointee
            && self.rng.bool()
        {
            pointee = Slice(element.clone());
        }
        while let Mut(inner) = &pointee
            && !self.one_in(3)
        {
            pointee = (**inner).clone();
        }
        Some(Loan { source, pointee, root })
    }

    /// Reads a variable through a mutable borrow that is coerced to a shared one.
    pub fn transient_use(&mut self) -> String {
        let Some(loan) = self.loan(|_| true) else { return self.let_borrowing() };
        format!("hash = {}.digest(hash);\n", self.pass_through(&loan.pointee.by_ref(), &loan.source))
    }

    /// A block that works on a part of a variable through a reference.
    pub fn lending(&mut self, depth: u32) -> String {
        let Some(Loan { source, pointee, root }) = self.loan(|_| true) else { return self.let_borrowing() };
        let name = self.name();
        let ty = pointee.by_mut();
        let reference = if self.rng.bool() { self.pass_through(&ty, &source) } else { source };
        let binding = format!("let mut {name}: {ty} = {reference};\n");
        let block = self.without(&root.name, |this| {
            if pointee.has_reference() {
                // What is stored through the reference stays after the block, so no new scope may lend it.
                this.locals.push(Local { name: format!("(*{name})"), ty: pointee, ..root.clone() });
                format!("{{\n{binding}{}{}}}", this.reassignment_block(), this.block(depth))
            } else {
                this.borrow_scope(|this| {
                    this.declare(&name, &ty, true);
                    let digest = digests(this.locals.last());
                    format!("{{\n{binding}{}\n{digest}}}", this.block(depth))
                })
            }
        });
        block + "\n"
    }

    /// A reassignment in a block, since it turns into a `let` where there is nothing to reassign.
    pub fn reassignment_block(&mut self) -> String {
        format!("{{ {} }}\n", self.with(&[], Self::reassignment))
    }
}
