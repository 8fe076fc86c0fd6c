//! Expressions. Each has its type without help from its context, and binds as tightly as a name.

use crate::Generator;
use crate::types::Type::{self, *};
use crate::types::{U32, USIZE};

impl Generator {
    /// An expression of a `Copy` type.
    pub fn expr(&mut self, ty: &Type, depth: u32) -> String {
        let Some(depth) = depth.checked_sub(1).filter(|_| !self.one_in(7)) else { return self.leaf(ty) };
        match ty {
            _ if ty.has_reference() && self.rng.bool() => self.coercion_site(ty, depth),
            _ if self.one_in(3) => self.of_any_type(ty, depth),
            Bool => self.condition(depth),
            Int(_) | Float(_) | Half(_) if self.one_in(4) => self.conversion(ty, depth),
            Int(_) => self.integer(ty, depth),
            Float(_) | Half(_) => self.float(ty, depth),
            Char => format!("({} as char)", self.expr(&Int("u8"), depth)),
            _ => self.aggregate(ty, depth + 1),
        }
    }

    pub fn leaf(&mut self, ty: &Type) -> String {
        match (self.place(ty, false), ty) {
            (Some(place), _) if !self.one_in(4) => place,
            (_, Bool | Int(_) | Float(_) | Half(_)) if !self.one_in(3) => {
                format!("inputs.{ty}[{}]", self.rng.usize(..2))
            }
            (_, Bool | Char | Int(_) | Float(_) | Half(_)) => self.constant(ty),
            _ => self.aggregate(ty, 0),
        }
    }

    /// A tuple, array, struct or variant, whose fields come from `field`.
    pub fn literal(&mut self, ty: &Type, field: &mut dyn FnMut(&mut Self, &Type) -> String) -> String {
        match ty {
            Tuple(a, b) => format!("({}, {})", field(self, a), field(self, b)),
            Both(a, b) => format!("(Both {{ first: {}, second: {} }})", field(self, a), field(self, b)),
            Pair(inner) => {
                format!("(Pair {{ left: {}, right: {} }})", field(self, inner), field(self, inner))
            }
            Unique(inner) => format!("Unique({})", field(self, inner)),
            Array(element, len) => {
                format!("[{}]", Vec::from_iter((0..*len).map(|_| field(self, element))).join(", "))
            }
            Option(inner) if self.one_in(6) => format!("None::<{inner}>"),
            Option(inner) => format!("Some({})", field(self, inner)),
            // Keys are few, so that they tie.
            Keyed => format!("(Keyed {{ key: {} & 1, id: {} }})", field(self, &Int("u8")), self.serial()),
            Derived(definition) => self.variant(definition, field),
            _ => self.leaf(ty),
        }
    }

    /// A copy, so that nothing stays borrowed while later operands run.
    pub fn copied(&mut self, ty: &Type, depth: u32) -> String {
        format!("({{ {} }})", self.expr(ty, depth))
    }

    fn aggregate(&mut self, ty: &Type, depth: u32) -> String {
        let (simple, depth) = (depth == 0 || self.rng.bool(), depth.saturating_sub(1));
        match ty {
            Ref(pointee) if simple => self.borrow(pointee),
            Ref(pointee) => self.derived_reference(pointee, depth),
            Tuple(..) | Both(..) | Keyed | Derived(_) => {
                self.literal(ty, &mut |this, ty| this.expr(ty, depth))
            }
            Array(element, len) if self.one_in(3) => format!("[{}; {len}]", self.expr(element, depth)),
            Array(element, len) if simple => {
                format!("[{}]", Vec::from_iter((0..*len).map(|_| self.expr(element, depth))).join(", "))
            }
            Array(element, _) => {
                let name = self.name();
                format!(
                    "{}.map(|{name}| {})",
                    self.expr(ty, depth),
                    self.in_closure(&[(&name, element)], |this| this.expr(element, depth))
                )
            }
            Option(inner) if simple && self.one_in(3) => format!("None::<{inner}>"),
            Option(inner) if simple => format!("Some({})", self.expr(inner, depth)),
            Option(inner) if matches!(**inner, Int(_)) && self.rng.bool() => {
                let method = self.pick(&["add", "sub", "mul", "div", "rem", "div_euclid", "rem_euclid"]);
                format!("{}.checked_{method}({})", self.expr(inner, depth), self.expr(inner, depth))
            }
            Option(inner) if self.rng.bool() => {
                format!("{}.then_some({})", self.expr(&Bool, depth), self.expr(inner, depth))
            }
            Option(inner) => {
                let (name, tried) = (self.name(), self.any_type(0));
                let option = self.in_closure(&[], |this| this.expr(&Option(tried.clone().into()), depth));
                let value = self.in_closure(&[(&name, &tried)], |this| this.expr(inner, depth));
                format!("(|| -> {ty} {{ let {name} = {option}?; Some({value}) }})()")
            }
            Pair(inner) if simple => {
                format!("(Pair {{ right: {}, left: {} }})", self.expr(inner, depth), self.expr(inner, depth))
            }
            Pair(inner) if self.rng.bool() => {
                format!("(Pair {{ left: {}, ..-{} }})", self.expr(inner, depth), self.expr(ty, depth))
            }
            Pair(_) => format!("({} + {})", self.expr(ty, depth), self.expr(ty, depth)),
            _ => match self.rng.u32(..3) {
                0 => "Token::Empty".into(),
                1 => format!("Token::Number({})", self.expr(&Int("i32"), depth)),
                _ => format!(
                    "(Token::Span {{ start: {}, scale: {} }})",
                    self.expr(&Int("u8"), depth),
                    self.expr(&Float("f32"), depth)
                ),
            },
        }
    }

    fn of_any_type(&mut self, ty: &Type, depth: u32) -> String {
        let (name, other) = (self.name(), self.any_type(1));
        match self.rng.u32(..11) {
            0 | 1 => format!(
                "(if {} {{ {} }} else {{ {} }})",
                self.expr(&Bool, depth),
                self.expr(ty, depth),
                self.expr(ty, depth)
            ),
            2 => {
                let option = self.expr(&Option(other.clone().into()), depth);
                let then = self.with(&[(&name, &other)], |this| this.expr(ty, depth));
                format!("(if let Some({name}) = {option} {{ {then} }} else {{ {} }})", self.expr(ty, depth))
            }
            3 | 4 => self.matching(ty, depth),
            5 => self.with(&[], |this| {
                format!("({{\n{}{} }})", this.statement(depth.min(1)), this.expr(ty, depth))
            }),
            6 if let Some(place) = self.place(ty, true) => {
                format!("({{ let {name} = {}; exchange(&mut {place}, {name}) }})", self.expr(ty, depth))
            }
            7 => {
                let (start, body) =
                    (self.expr(ty, depth), self.in_closure(&[(&name, ty)], |this| this.expr(ty, depth)));
                format!("({{ let start = {start}; apply_twice(|{name}: {ty}| {body}, start) }})")
            }
            8 => format!(
                "{}.unwrap_or({})",
                self.expr(&Option(ty.clone().into()), depth),
                self.expr(ty, depth)
            ),
            9 => {
                // An unlabelled `break` may not cross a labelled block, and all ours have labels.
                let (test, early, late) =
                    (self.expr(&Bool, depth), self.expr(ty, depth), self.expr(ty, depth));
                format!("('{name}: {{ if {test} {{ break '{name} {early}; }} {late} }})")
            }
            _ => {
                let len = self.rng.usize(1..4);
                // Now and then the index is out of bounds, and both sides must say so.
                let bound = len + usize::from(self.one_in(12));
                format!(
                    "{}[{} % {bound}]",
                    self.copied(&Array(ty.clone().into(), len), depth),
                    self.expr(&USIZE, depth)
                )
            }
        }
    }

    fn matching(&mut self, ty: &Type, depth: u32) -> String {
        let (name, int) = (self.name(), self.int_type());
        let (matched, patterns) = match self.rng.u32(..4) {
            0 => (
                int.clone(),
                vec![
                    ("0 | 3 | 100".into(), None),
                    (format!("{name} @ (1..=31 | {int}::MAX)"), Some(int)),
                    ("..=7".into(), None),
                ],
            ),
            1 => {
                let patterns = vec![
                    (format!("({name}, Some(0..8)) | (1 | 2, Some({name}))"), Some(int.clone())),
                    ("(_, None)".into(), None),
                ];
                (Tuple(int.clone().into(), Option(int.into()).into()), patterns)
            }
            2 => (
                Array(int.clone().into(), 3),
                vec![
                    (format!("[0, {name}, _] | [.., {name}, (1..)]"), Some(int)),
                    ("[(2..), ..]".into(), None),
                ],
            ),
            _ => {
                let span = (format!("Token::Span {{ start: ..100, scale: {name} }}"), Some(Float("f32")));
                (
                    Token,
                    vec![
                        (format!("Token::Number({name})"), Some(Int("i32"))),
                        span,
                        ("Token::Empty".into(), None),
                    ],
                )
            }
        };
        let mut text = format!("(match {} {{\n", self.copied(&matched, depth));
        for (pattern, bound) in patterns {
            let locals = Vec::from_iter(bound.iter().map(|bound| (name.as_str(), bound)));
            text += &self.with(&locals, |this| {
                let guard =
                    if this.one_in(3) { format!(" if {}", this.expr(&Bool, depth)) } else { String::new() };
                format!("{pattern}{guard} => {},\n", this.expr(ty, depth))
            });
        }
        format!("{text}_ => {},\n}})", self.expr(ty, depth))
    }

    fn condition(&mut self, depth: u32) -> String {
        let (ty, order) = (self.any_type(1), self.pick(&["==", "!=", "<", "<=", ">", ">="]));
        match self.rng.u32(..8) {
            0 | 1 => format!(
                "({} {} {})",
                self.expr(&Bool, depth),
                self.pick(&["&&", "||", "&&", "||", "&", "|", "^"]),
                self.expr(&Bool, depth)
            ),
            2 => format!("(!{})", self.expr(&Bool, depth)),
            3 if let Float(_) = ty => {
                format!("{}.{}()", self.expr(&ty, depth), self.pick(&["is_nan", "is_finite", "is_normal"]))
            }
            4 => format!("matches!({}, Token::Number(..0) | Token::Empty)", self.expr(&Token, depth)),
            _ if matches!(ty, Bool | Int(_) | Float(_)) => {
                format!("({} {order} {})", self.expr(&ty, depth), self.expr(&ty, depth))
            }
            _ => format!("({} {order} {})", self.copied(&ty, depth), self.expr(&ty, depth)),
        }
    }

    fn conversion(&mut self, ty: &Type, depth: u32) -> String {
        let from = self.pick(&crate::types::NUMBERS);
        match (self.rng.u32(..8), &from, ty) {
            (0, ..) => format!(
                "{}.{}()",
                self.expr(&Pair(ty.clone().into()), depth),
                self.pick(&["weight", "doubled_weight"])
            ),
            (1, ..) => format!("{}.doubled_weight()", self.expr(&Array(ty.clone().into(), 3), depth)),
            (2, _, Int(_)) => {
                let from = self.pick(&[Bool, Char]);
                format!("({} as {ty})", self.expr(&from, depth))
            }
            (3, _, Int(_) | Float(_)) => format!("(PRIMES[{} % 12] as {ty})", self.expr(&USIZE, depth)),
            (_, Half(_), _) | (_, _, Half(_)) => format!("{ty}::cast_from({})", self.expr(&from, depth)),
            _ => format!("({} as {ty})", self.expr(&from, depth)),
        }
    }

    /// The right side of an operator, where a literal needs no suffix.
    pub fn operand(&mut self, ty: &Type, depth: u32) -> String {
        if matches!(ty, Int(_) | Float(_)) && self.one_in(4) {
            self.bare_literal(ty)
        } else {
            self.expr(ty, depth)
        }
    }

    fn integer(&mut self, ty: &Type, depth: u32) -> String {
        let a = self.expr(ty, depth);
        match self.rng.u32(..14) {
            0..=4 => {
                format!("({a} {} {})", self.pick(&["+", "-", "*", "&", "|", "^"]), self.operand(ty, depth))
            }
            5 if self.one_in(6) => format!("({a} {} {})", self.pick(&["/", "%"]), self.expr(ty, depth)),
            5 => format!("({a} {} ({} | 1))", self.pick(&["/", "%"]), self.expr(ty, depth)),
            6 | 7 => {
                let amount = self.int_type();
                format!("({a} {} {})", self.pick(&["<<", ">>"]), self.expr(&amount, depth))
            }
            8 if ty.is_signed() && self.rng.bool() => format!("(-{a})"),
            8 => format!("(!{a})"),
            9 | 10 => {
                let methods = [
                    "min",
                    "max",
                    "wrapping_mul",
                    "saturating_add",
                    "saturating_sub",
                    "saturating_mul",
                    "midpoint",
                ];
                format!("{a}.{}({})", self.pick(&methods), self.operand(ty, depth))
            }
            11 => format!(
                "{a}.{}({} % 70)",
                self.pick(&["rotate_left", "rotate_right", "pow", "saturating_pow"]),
                self.expr(&U32, depth)
            ),
            12 => {
                format!("({a}.{}() as {ty})", self.pick(&["count_ones", "leading_zeros", "trailing_zeros"]))
            }
            _ if ty.is_signed() => {
                format!("{a}.{}()", self.pick(&["abs", "signum", "swap_bytes", "saturating_neg"]))
            }
            _ => {
                format!("{a}.{}()", self.pick(&["next_power_of_two", "reverse_bits", "swap_bytes", "isqrt"]))
            }
        }
    }

    fn float(&mut self, ty: &Type, depth: u32) -> String {
        let a = self.expr(ty, depth);
        match self.rng.u32(..if let Half(_) = ty { 6 } else { 12 }) {
            0..=4 => format!(
                "({a} {} {})",
                self.pick(&["+", "-", "*", "/", "+", "*", "%"]),
                self.operand(ty, depth)
            ),
            5 => format!("(-{a})"),
            6 | 7 => {
                format!(
                    "{a}.{}()",
                    self.pick(&[
                        "abs",
                        "floor",
                        "ceil",
                        "round",
                        "round_ties_even",
                        "trunc",
                        "fract",
                        "sqrt",
                        "recip",
                        "signum"
                    ])
                )
            }
            8 => format!("{a}.mul_add({}, {})", self.operand(ty, depth), self.operand(ty, depth)),
            // Adding zero hides which of two zeros was chosen.
            9 => format!("({a}.{}({}) + 0.0)", self.pick(&["min", "max"]), self.operand(ty, depth)),
            10 => format!(
                "{a}.{}(canonical({}))",
                self.pick(&["copysign", "rem_euclid", "div_euclid"]),
                self.expr(ty, depth)
            ),
            _ => format!("{ty}::from_bits(canonical({a}).to_bits() & !5)"),
        }
    }
}
