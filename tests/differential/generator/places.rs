//! The variables in scope, and the places that their fields, elements and references lead to.

use crate::Generator;
use crate::types::Type::{self, Array, Mut, Pair, Ref, Slice};

/// A variable. While a closure or a reference has the rest of it, only a piece of one, such as `(*v1).0`.
#[derive(Clone)]
pub struct Local {
    pub name: String,
    pub ty: Type,
    /// Whether it may be changed. If not, nothing that it refers to may be changed either.
    pub mutable: bool,
    /// The borrow scope whose owners its mutable references point to.
    pub scope: usize,
}

impl Local {
    pub fn is_variable(&self) -> bool {
        !self.is_behind_reference() && !self.name.contains('.')
    }

    pub fn is_behind_reference(&self) -> bool {
        self.name.contains('*')
    }

    /// Whether a `move` closure may use it and leave everything outside as it was.
    pub fn can_be_copied_in(&self) -> bool {
        self.ty.is_copy() && !self.is_behind_reference()
    }

    pub fn frozen(&self) -> Local {
        Local { mutable: false, ..self.clone() }
    }
}

/// Statements that put each of `locals` into `hash`.
pub fn digests<'a>(locals: impl IntoIterator<Item = &'a Local>) -> String {
    locals.into_iter().map(|local| format!("hash = {}.digest(hash);\n", local.name)).collect()
}

/// A place within a local.
#[derive(Clone)]
pub struct Part {
    pub text: String,
    pub ty: Type,
    pub root: Local,
    /// Whether it stays as it is until the function returns.
    pub lasting: bool,
}

impl Part {
    pub fn whole(local: &Local, lasting: bool) -> Part {
        Part { text: local.name.clone(), ty: local.ty.clone(), root: local.clone(), lasting }
    }

    fn inner(&self, text: String, ty: &Type) -> Part {
        Part { text, ty: ty.clone(), ..self.clone() }
    }
}

impl Generator {
    /// A variable of type `ty`, or such a part of one.
    pub fn place(&mut self, ty: &Type, mutable: bool) -> Option<String> {
        self.part(mutable, |part| part.ty == *ty).map(|part| part.text)
    }

    /// A random one of the `wanted` parts of the locals.
    pub fn part(&mut self, mutable: bool, wanted: impl Fn(&Part) -> bool) -> Option<Part> {
        let roots = self.locals.iter().filter(|local| local.mutable || !mutable);
        self.part_of(roots.map(|local| Part::whole(local, false)).collect(), mutable, wanted)
    }

    pub fn part_of(
        &mut self,
        mut open: Vec<Part>,
        mutable: bool,
        wanted: impl Fn(&Part) -> bool,
    ) -> Option<Part> {
        let mut found = Vec::new();
        while let Some(part) = open.pop() {
            let is_wanted = wanted(&part);
            if !is_wanted || part.ty.has_reference() {
                open.extend(self.inner_parts(&part, mutable));
            }
            if is_wanted {
                found.push(part);
            }
        }
        (!found.is_empty()).then(|| self.pick(&found))
    }

    fn inner_parts(&mut self, part: &Part, mutable: bool) -> Vec<Part> {
        let base = self.receiver(&part.text);
        let field = |(name, ty): (&str, &Type)| part.inner(format!("{base}.{name}"), ty);
        match &part.ty {
            Ref(_) if mutable => Vec::new(),
            Ref(pointee) => vec![Part { lasting: true, ..part.inner(format!("(*{})", part.text), pointee) }],
            Mut(pointee) => vec![part.inner(format!("(*{})", part.text), pointee)],
            Pair(_) => vec![field(self.pick(&part.ty.fields()))],
            Array(element, len) => {
                let index = match self.rng.u32(..3) {
                    0 => self.rng.usize(..len).to_string(),
                    1 => format!("inputs.usize[0] % {len}"),
                    _ => format!("hash as usize % {len}"),
                };
                vec![part.inner(format!("{base}[{index}]"), element)]
            }
            Slice(element) if self.rng.bool() => vec![part.inner(format!("{base}[0]"), element)],
            Slice(element) => vec![part.inner(format!("{base}[hash as usize % {base}.len()]"), element)],
            ty => ty.fields().into_iter().map(field).collect(),
        }
    }

    /// `place` as it stands before a field, an index or a method, where rustc dereferences by itself.
    pub fn receiver(&mut self, place: &str) -> String {
        match place.strip_prefix("(*").and_then(|rest| rest.strip_suffix(')')) {
            Some(reference) if !self.one_in(3) => self.receiver(reference),
            _ => place.into(),
        }
    }
}
