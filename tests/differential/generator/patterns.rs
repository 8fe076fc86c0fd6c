//! Patterns that look through references, with `&` or by the default binding modes.

use crate::Generator;
use crate::places::digests;
use crate::types::Type::{self, *};

/// How a plain name in a pattern binds.
#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Value,
    /// By value too, but behind a `&` pattern, where `ref` gives a lasting reference.
    ValueBehindRef,
    Ref,
    RefMut,
}

impl Generator {
    /// An `if let` or a `match` on references.
    pub fn destructuring(&mut self, depth: u32) -> String {
        let lent = self.part(true, |part| part.ty.is_copy()).filter(|_| self.one_in(3));
        let (matched, ty, mode) = match &lent {
            Some(part) => (format!("&mut {}", part.text), part.ty.clone(), Mode::RefMut),
            None => {
                let ty = self.shared_type();
                (self.copied(&ty, 1), ty, Mode::Value)
            }
        };
        let hidden = lent.map_or(String::new(), |part| part.root.name);
        let block = self.without(&hidden, |this| {
            this.borrow_scope(|this| {
                let outer = this.locals.len();
                let mut guard = String::from("true");
                let pattern = this.pattern(&ty, mode, &mut guard);
                let digests = digests(&this.locals[outer..]);
                let body = format!("{{\n{}\n{digests}}}", this.block(depth));
                match this.rng.bool() {
                    true => format!("if let {pattern} = {matched} && {guard} {body}\n"),
                    false => {
                        format!("match {matched} {{ {pattern} if {guard} => {body} _ => hash = !hash }}\n")
                    }
                }
            })
        });
        block + "\n"
    }

    /// Declares what the pattern binds, and adds to `guard` that no slice among that is empty.
    fn pattern(&mut self, ty: &Type, mode: Mode, guard: &mut String) -> String {
        if self.one_in(5) && ty.is_sized() { self.binding(ty, mode) } else { self.structure(ty, mode, guard) }
    }

    fn structure(&mut self, ty: &Type, mode: Mode, guard: &mut String) -> String {
        let by_value = matches!(mode, Mode::Value | Mode::ValueBehindRef);
        match ty {
            Ref(pointee) if by_value && self.rng.bool() => {
                format!("&({})", self.pattern(pointee, Mode::ValueBehindRef, guard))
            }
            Mut(pointee) if by_value => format!("&mut ({})", self.pattern(pointee, mode, guard)),
            Ref(pointee) | Mut(pointee) if has_structure(pointee) => {
                self.structure(pointee, Mode::Ref, guard)
            }
            Tuple(a, b) => format!("({}, {})", self.pattern(a, mode, guard), self.pattern(b, mode, guard)),
            Both(a, b) => format!(
                "Both {{ first: {}, second: {} }}",
                self.pattern(a, mode, guard),
                self.pattern(b, mode, guard)
            ),
            Pair(inner) => format!(
                "Pair {{ {}: {}, .. }}",
                self.pick(&["left", "right"]),
                self.pattern(inner, mode, guard)
            ),
            Unique(inner) => format!("Unique({})", self.pattern(inner, mode, guard)),
            Option(inner) => format!("Some({})", self.pattern(inner, mode, guard)),
            Array(element, _) | Slice(element) => {
                let end = self.pattern(element, mode, guard);
                let rest = match ty {
                    Array(_, len) if *len > 1 && self.rng.bool() => {
                        self.binding(&Array(element.clone(), len - 1), mode) + " @ .."
                    }
                    Slice(_) if self.rng.bool() => {
                        let binding = self.binding(ty, mode);
                        *guard += &format!(" && !{}.is_empty()", self.locals[self.locals.len() - 1].name);
                        binding + " @ .."
                    }
                    _ => "..".into(),
                };
                if self.rng.bool() { format!("[{end}, {rest}]") } else { format!("[{rest}, {end}]") }
            }
            _ => self.binding(ty, mode),
        }
    }

    fn binding(&mut self, ty: &Type, mode: Mode) -> String {
        let name = self.name();
        match mode {
            Mode::ValueBehindRef if !ty.is_copy() || self.one_in(3) => {
                self.declare(&name, &ty.by_ref(), false);
                format!("ref {name}")
            }
            Mode::Value | Mode::ValueBehindRef => {
                self.declare(&name, ty, true);
                format!("mut {name}")
            }
            Mode::Ref => {
                self.declare(&name, &ty.by_ref(), false);
                name
            }
            Mode::RefMut => {
                self.declare(&format!("(*{name})"), ty, true);
                name
            }
        }
    }
}

/// Whether a pattern can take the type apart, once the references around it are peeled.
fn has_structure(ty: &Type) -> bool {
    match ty {
        Ref(pointee) | Mut(pointee) => has_structure(pointee),
        _ => matches!(ty, Option(_) | Array(..) | Slice(_)) || !ty.fields().is_empty(),
    }
}
