//! Slices, and slices of slices. One that a variable holds is never empty, so that few functions panic.

use crate::Generator;
use crate::places::{Local, Part};
use crate::types::Type::{self, Array, Slice};

impl Generator {
    /// A shared reference into a slice, or from an array to one.
    pub fn derived_reference(&mut self, pointee: &Type, depth: u32) -> String {
        let Slice(element) = pointee else {
            return match self.rng.u32(..4) {
                _ if pointee.has_reference() && self.place(&pointee.slice(), false).is_none() => {
                    self.borrow(pointee)
                }
                0 => format!("{}.first().unwrap()", self.expr(&pointee.slice().by_ref(), depth)),
                1 => format!("{}.last().unwrap()", self.expr(&pointee.slice().by_ref(), depth)),
                _ => {
                    let slice = self.expr(&pointee.slice().by_ref(), depth);
                    format!(
                        "{slice}.get(hash as usize % 4).unwrap_or({})",
                        self.coerced(&pointee.by_ref(), depth)
                    )
                }
            };
        };
        let name = self.name();
        let piece = match self.rng.u32(..5) {
            0 => return format!("{}.as_slice()", self.expr(&element.array().by_ref(), depth)),
            1 => format!("&{name}[middle..]"),
            2 => format!("&{name}[..=middle]"),
            3 => format!("{name}.split_at(middle).1"),
            _ => format!("{name}.split_at(middle + 1).0"),
        };
        let slice = self.expr(&pointee.by_ref(), depth);
        format!("({{ let {name} = {slice}; let middle = hash as usize % {name}.len(); {piece} }})")
    }

    /// An element type, often that of a slice or an array in scope.
    pub fn element_type(&mut self) -> Type {
        match self.part(false, |part| matches!(part.ty, Slice(_) | Array(..))).map(|part| part.ty) {
            Some(Slice(element) | Array(element, _)) if !self.one_in(3) => *element,
            _ if self.one_in(3) => self.palette[0].slice().by_ref(),
            _ => self.palette[0].clone(),
        }
    }

    /// A slice or an array that may be changed, and the type of its elements.
    pub fn mutable_slice(&mut self) -> Option<(Part, Type)> {
        let part = self.part(true, |part| matches!(part.ty, Slice(_) | Array(..)))?;
        let (Slice(element) | Array(element, _)) = part.ty.clone() else { return None };
        Some((part, *element))
    }

    /// A call that changes a slice in place.
    pub fn slice_method(&mut self) -> String {
        let Some((part, element)) = self.mutable_slice() else { return self.reassignment() };
        let slice = self.receiver(&part.text);
        let call = self.without(&part.root.name, |this| match this.rng.u32(..4) {
            0 if element.is_copy() => format!("fill({})", this.coerced(&element, 1)),
            // The source is too short now and then, and both sides must say so.
            1 if element.is_copy() => format!("copy_from_slice(&{}[..len])", this.leaf(&element.array())),
            2 => "reverse()".into(),
            _ => "swap(0, hash as usize % len)".into(),
        });
        format!("{{ let len = {slice}.len(); {slice}.{call}; }}\n")
    }

    /// A loop that shortens a slice in each pass.
    pub fn slice_walk(&mut self, depth: u32) -> String {
        let rest = self.name();
        let label = self.name();
        let head = format!("'{label}: while {rest}.len() > 1");
        if let Some((part, element)) = self.mutable_slice().filter(|_| self.rng.bool()) {
            let front = self.name();
            let body = self.without(&part.root.name, |this| {
                for half in [&front, &rest] {
                    this.locals.push(Local {
                        name: format!("(*{half})"),
                        ty: element.slice(),
                        ..part.root.clone()
                    });
                }
                this.loop_body(&label, &[], depth)
            });
            return format!(
                "let mut {rest}: &mut [{element}] = &mut {};\n\
                 {head} {{ let ({front}, back) = {rest}.split_at_mut(1); {rest} = back; {body} }}\n",
                part.text
            );
        }
        let ty = self.element_type().slice().by_ref();
        let start = self.coerced(&ty, 1);
        let shorter = self.pick(&[
            "&REST[1..]",
            "&REST[..REST.len() - 1]",
            "&REST.split_at(1).1",
            "match REST { [_, tail @ ..] => tail, [] => &REST }",
        ]);
        let body = self.loop_body(&label, &[(&rest, &ty)], depth);
        format!(
            "let mut {rest}: {ty} = {start};\n{head} {{ {rest} = {}; {body} }}\n",
            shorter.replace("REST", &rest)
        )
    }
}
