//! The variables that references point to. They are declared ahead, when some expression needs one.
//!
//! Three rules keep the borrow checker content:
//!
//! 1. A shared reference in a variable points to a *lasting* place: one within an *anchor*, which is declared at
//!    the top of the function and never changes. So shared references may be copied anywhere.
//! 2. A mutable reference points to an *owner*, which is borrowed only once. Owners are declared at the top of a
//!    *borrow scope*, and code that can run twice is a scope of its own. Mutable references are exchanged only
//!    between variables of one scope.
//! 3. Any other borrow ends with the statement that makes it, and hides the borrowed variable until then.

use crate::Generator;
use crate::places::{Local, Part, digests};
use crate::types::Type::{self, Float, Int, Mut, Ref, Slice};

#[derive(Default)]
struct Scope {
    declarations: String,
    /// The owners to digest at the end. One that holds references is left out, since it may be borrowed for good.
    digested: Vec<Local>,
}

#[derive(Default)]
pub struct Lenders {
    anchors: Vec<Local>,
    /// The open borrow scopes, outermost first. A helper function has none: its anchors are its parameters.
    scopes: Vec<Scope>,
}

impl Lenders {
    pub fn for_function() -> Self {
        Lenders { anchors: Vec::new(), scopes: vec![Scope::default()] }
    }
}

impl Generator {
    /// The number of the innermost borrow scope. The function's own is 0.
    pub fn scope(&self) -> usize {
        self.lenders.scopes.len().saturating_sub(1)
    }

    /// Generates the block-like statement `inside` as a borrow scope.
    pub fn borrow_scope(&mut self, inside: impl FnOnce(&mut Self) -> String) -> String {
        self.lenders.scopes.push(Scope::default());
        let statement = self.with(&[], inside);
        let scoped = self.close_scope(&statement);
        if scoped == statement { scoped } else { format!("{{\n{scoped}}}") }
    }

    /// Puts `statements` between the declarations and the digests of the innermost scope's owners.
    pub fn close_scope(&mut self, statements: &str) -> String {
        let scope = self.lenders.scopes.pop().expect("a scope is open");
        format!("{}{statements}{}", scope.declarations, digests(&scope.digested))
    }

    /// Generates the body of a helper function. Also returns the parameters that the body came to need.
    pub fn in_helper(&mut self, body: impl FnOnce(&mut Self) -> String) -> (String, Vec<Local>) {
        let outer = std::mem::take(&mut self.lenders);
        let body = self.seeing(Vec::new(), |this| this.in_closure(&[], body));
        (body, std::mem::replace(&mut self.lenders, outer).anchors)
    }

    /// A lasting place of type `ty`.
    pub fn lasting_place(&mut self, ty: &Type) -> String {
        // A `move` closure would copy an anchor that is not behind a reference.
        let in_closure = !self.may_return;
        let anchors = self.lenders.anchors.iter().filter(|anchor| !in_closure || matches!(anchor.ty, Ref(_)));
        let anchors = anchors.map(|anchor| Part::whole(anchor, !in_closure));
        let roots = self.locals.iter().map(|local| Part::whole(local, false)).chain(anchors).collect();
        match (self.part_of(roots, false, |part| part.lasting && part.ty == *ty), ty) {
            (Some(part), _) if !self.one_in(4) => part.text,
            (_, Slice(element)) => {
                let range = self.pick(&["..", "1..", "..2", "hash as usize % 3.."]);
                let array = self.lasting_place(&element.array());
                format!("{}[{range}]", self.receiver(&array))
            }
            _ => self.new_anchor(ty, in_closure),
        }
    }

    fn new_anchor(&mut self, ty: &Type, behind_reference: bool) -> String {
        let name = self.name();
        let (declared, place) =
            if behind_reference { (ty.by_ref(), format!("(*{name})")) } else { (ty.clone(), name.clone()) };
        if !self.lenders.scopes.is_empty() {
            let value = self.first_value(ty, 0);
            let borrow = if behind_reference { "&" } else { "" };
            self.lenders.scopes[0].declarations += &format!("let {name} = {borrow}{value};\n");
        }
        self.lenders.anchors.push(Local { name, ty: declared, mutable: false, scope: 0 });
        place
    }

    /// A mutable reference to a new owner in the borrow scope `scope`.
    pub fn borrow_owner(&mut self, ty: &Type, scope: usize) -> String {
        let (ty, range) = match ty {
            Slice(element) => (element.array(), self.pick(&["[..]", "[1..]"])),
            _ => (ty.clone(), ""),
        };
        let name = self.name();
        let value = self.first_value(&ty, scope);
        self.lenders.scopes[scope].declarations += &format!("let mut {name} = {value};\n");
        let reference = format!("(&mut {name}{range})");
        if !ty.has_reference() {
            self.lenders.scopes[scope].digested.push(Local { name, ty, mutable: true, scope });
        }
        reference
    }

    /// A value that needs no local. Its numbers mostly differ from all others, so that a wrong reference shows.
    fn first_value(&mut self, ty: &Type, scope: usize) -> String {
        self.seeing(Vec::new(), |this| match ty {
            Ref(pointee) => this.borrow(pointee),
            Mut(pointee) => this.borrow_owner(pointee, scope),
            Int(_) | Float(_) if !this.one_in(4) => format!("{}{ty}", this.serial() % 128),
            _ => this.literal(ty, &mut |this, field| this.first_value(field, scope)),
        })
    }
}
