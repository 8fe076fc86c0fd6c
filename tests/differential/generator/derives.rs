//! Structs and enums with std's derives, and statements that clone, default, compare and order them.

use crate::Generator;
use crate::types::Type::{self, *};
use std::rc::Rc;

/// A struct, or a variant of an enum.
#[derive(PartialEq)]
struct Shape {
    path: String,
    fields: Vec<Type>,
    has_names: bool,
}

#[derive(PartialEq)]
pub struct Definition {
    pub name: String,
    pub is_copy: bool,
    /// Whether it has `Ord`, and not only `PartialOrd`.
    is_total: bool,
    shapes: Vec<Shape>,
}

impl Shape {
    /// The brackets after the path, with `field` in the place of each field.
    fn brackets(&self, mut field: impl FnMut(usize, &Type) -> String) -> String {
        let label = |index| if self.has_names { format!("f{index}: ") } else { String::new() };
        let list = Vec::from_iter(
            self.fields.iter().enumerate().map(|(index, ty)| label(index) + &field(index, ty)),
        );
        match self.has_names {
            _ if list.is_empty() => String::new(),
            true => format!(" {{ {} }}", list.join(", ")),
            false => format!("({})", list.join(", ")),
        }
    }

    fn declaration(&self) -> String {
        self.brackets(|_, ty| ty.to_string())
    }

    /// The arm of `Digest::digest` for this shape.
    fn digest_arm(&self, number: usize) -> String {
        let start = format!("{number}u64.digest(hash)");
        let digest = (0..self.fields.len()).fold(start, |hash, index| format!("x{index}.digest({hash})"));
        format!("{}{} => {digest}, ", self.path, self.brackets(|index, _| format!("x{index}")))
    }
}

impl Generator {
    fn field_type(&mut self, is_copy: bool, is_total: bool) -> Type {
        match self.rng.u32(..10) {
            0 => Bool,
            1 | 2 => Keyed,
            3 => Option(self.int_type().into()),
            4 => Array(self.int_type().into(), 2),
            5 => Tuple(Keyed.into(), self.int_type().into()),
            6 | 7 if !is_total => Float("f32"),
            8 if !is_copy => Unique(self.int_type().into()),
            _ => self.int_type(),
        }
    }

    fn define(&mut self) -> Rc<Definition> {
        let name = format!("Data{}", self.serial());
        let is_copy = self.rng.bool();
        let is_total = !self.one_in(3);
        // `V0` is the default of an enum, so it has no fields.
        let field_counts = match self.rng.u32(..6) {
            0 | 1 => vec![self.rng.usize(1..4)],
            2 => vec![0, 0, 0],
            _ => vec![0, self.rng.usize(1..3), self.rng.usize(1..3)],
        };
        let mut shapes = Vec::new();
        for (index, &count) in field_counts.iter().enumerate() {
            shapes.push(Shape {
                path: if field_counts.len() == 1 { name.clone() } else { format!("{name}::V{index}") },
                fields: (0..count).map(|_| self.field_type(is_copy, is_total)).collect(),
                has_names: self.rng.bool(),
            });
        }
        self.rng.shuffle(&mut shapes);

        let declaration = match &shapes[..] {
            [only] => format!("struct {name}{}{}", only.declaration(), if only.has_names { "" } else { ";" }),
            variants => self.enum_declaration(&name, variants),
        };
        let copy = if is_copy { ", Copy" } else { "" };
        let total = if is_total { ", Eq, Ord" } else { "" };
        let arms: String =
            shapes.iter().enumerate().map(|(number, shape)| shape.digest_arm(number)).collect();
        self.items += &format!(
            "#[device]\n#[derive(Clone, Default, PartialEq, PartialOrd{copy}{total})]\n{declaration}\n\
             #[device]\nimpl Digest for {name} {{\n\
             fn digest(&self, hash: u64) -> u64 {{ match self {{ {arms}}} }} }}\n"
        );
        let definition = Rc::new(Definition { name, is_copy, is_total, shapes });
        self.definition = Some(definition.clone());
        definition
    }

    fn enum_declaration(&mut self, name: &str, variants: &[Shape]) -> String {
        let repr = self.pick(&["", "u8", "i8", "i16", "u32", "i32", "u64", "i64"]);
        // No value follows another, since a variant without a discriminant takes the next one.
        let mut discriminants = match repr {
            "" if variants.iter().any(|variant| !variant.fields.is_empty()) => Vec::new(),
            "" => vec!["-7".to_string(), "isize::MIN".into(), "5".into(), "1 << 40".into()],
            _ if repr.starts_with('u') => {
                vec!["5".into(), "100".into(), "!0 - 2".into(), format!("{repr}::MAX / 2")]
            }
            _ => vec!["5".into(), "-7".into(), format!("{repr}::MIN"), format!("{repr}::MAX - 2")],
        };
        self.rng.shuffle(&mut discriminants);
        let mut list = String::new();
        for variant in variants {
            let own_name = &variant.path[name.len() + "::".len()..];
            let default = if own_name == "V0" { "#[default] " } else { "" };
            let discriminant = discriminants
                .pop()
                .filter(|_| !self.one_in(3))
                .map_or(String::new(), |value| format!(" = {value}"));
            list += &format!("{default}{own_name}{}{discriminant}, ", variant.declaration());
        }
        let attribute = if repr.is_empty() { String::new() } else { format!("#[repr({repr})]\n") };
        format!("{attribute}enum {name} {{ {list}}}")
    }

    /// A value of a generated type. Its integers are often 0 or 1, so that later fields decide an order too.
    pub fn variant(
        &mut self,
        definition: &Definition,
        field: &mut dyn FnMut(&mut Self, &Type) -> String,
    ) -> String {
        let shape = &definition.shapes[self.rng.usize(..definition.shapes.len())];
        let brackets = shape.brackets(|_, ty| match ty {
            Int(_) if !self.one_in(3) => field(self, ty) + " & 1",
            _ => field(self, ty),
        });
        format!("({}{brackets})", shape.path)
    }

    /// Declares three values of an ordered type, and applies its traits to them.
    pub fn derived_traits(&mut self) -> String {
        let (ty, is_total) = if self.one_in(3) {
            (Keyed, true)
        } else {
            let definition = self.definition.clone().unwrap_or_else(|| self.define());
            (Derived(definition.clone()), definition.is_total)
        };
        let names = [self.name(), self.name(), self.name()];
        let mut text = String::new();
        for name in &names {
            let other = if self.one_in(3) { format!("{ty}::default()") } else { self.value(&ty, 0) };
            text += &format!(
                "let mut {name} = if {} {{ {} }} else {{ {other} }};\n",
                self.coin(),
                self.value(&ty, 0)
            );
            self.declare(name, &ty, true);
        }
        for _ in 0..3 {
            let result = self.ordering(names.clone(), is_total);
            text += &format!("hash = {result}.digest(hash);\n");
        }
        text
    }

    fn ordering(&mut self, mut names: [String; 3], is_total: bool) -> String {
        self.rng.shuffle(&mut names);
        let [a, b, c] = names;
        let extreme = self.pick(&["min", "max"]);
        match self.rng.u32(..if is_total { 11 } else { 4 }) {
            0 | 1 => {
                let borrow = self.pick(&["", "", "&", "&&"]);
                format!("({borrow}{a} {} {borrow}{b})", self.pick(&["==", "!=", "<", "<=", ">", ">="]))
            }
            2 => format!("{a}.partial_cmp(&{b}).map(|order| order as i8)"),
            3 => format!("std::mem::take(&mut {a}).clone()"),
            4 => format!("({a}.cmp(&{b}) as i8)"),
            5 => format!("{a}.clone().{extreme}({b}.clone())"),
            6 => format!("std::cmp::{extreme}({a}.clone(), {b}.clone())"),
            7 => format!("std::cmp::{extreme}(&{a}, &{b})"),
            // The bounds are crossed at times, and both sides must say so.
            8 => format!("{a}.clone().clamp({b}.clone(), {c}.clone())"),
            _ => format!("({b} <= {c}).then(|| {a}.clone().clamp({b}.clone(), {c}.clone()))"),
        }
    }
}
