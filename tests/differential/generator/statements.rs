//! Statements. Every variable goes into `hash` before it leaves its scope.

use crate::Generator;
use crate::places::digests;
use crate::types::Type::{self, *};
use crate::types::USIZE;

/// How deep the expressions of a statement nest.
const DEPTH: u32 = 2;

impl Generator {
    /// `count` statements, in which others nest up to `depth` deep.
    pub fn statements(&mut self, count: usize, depth: u32) -> String {
        let outer = Vec::from_iter(self.locals.iter().map(|local| local.name.clone()));
        self.with(&[], |this| {
            let text: String = (0..count).map(|_| this.any_statement(depth + 1)).collect();
            let own = this.locals.iter().filter(|local| !outer.contains(&local.name));
            text + &digests(own)
        })
    }

    pub fn block(&mut self, depth: u32) -> String {
        let count = self.rng.usize(1..if self.only_values { 4 } else { 3 });
        format!("{{\n{}}}", self.statements(count, depth.saturating_sub(2)))
    }

    /// A statement of any kind. Those that borrow mutably stand only in blocks, never inside expressions.
    fn any_statement(&mut self, depth: u32) -> String {
        if self.only_values {
            return self.statement(depth);
        }
        match self.rng.u32(..if depth < 2 { 12 } else { 28 }) {
            0 | 1 => self.let_borrowing(),
            2..=5 => self.reassignment(),
            6 => self.transient_use(),
            7 => self.slice_method(),
            8 => self.reduction(),
            12 | 13 => self.lending(depth),
            14 | 15 => self.destructuring(depth),
            16..=19 => self.held_closure(depth),
            20 => self.lazy_map(depth),
            21 => self.iterator_loop(depth),
            22 => self.slice_walk(depth),
            23 => self.derived_traits(),
            24 if self.one_in(2) => self.trait_calls(),
            25 => self.branching(depth),
            _ => self.statement(depth),
        }
    }

    fn branching(&mut self, depth: u32) -> String {
        let test = self.expr(&Bool, DEPTH);
        format!("if {test} {} else {}\n", self.block(depth), self.block(depth))
    }

    /// A statement on `Copy` values. With a `depth` below 2 it holds no block, and with 0 only the simplest expressions.
    pub fn statement(&mut self, depth: u32) -> String {
        let (name, ty, inner) = (self.name(), self.any_type(2), DEPTH.min(depth));
        let changed =
            Vec::from_iter(self.locals.iter().filter(|local| local.mutable && local.ty.is_copy()).cloned());
        let (target, number) =
            (if changed.is_empty() { ty.clone() } else { self.pick(&changed).ty }, self.number_type());
        match self.rng.u32(..if depth < 2 { 14 } else { 22 }) {
            0 | 1 if let Some(place) = self.place(&target, true) => {
                format!("{place} = {};\n", self.expr(&target, inner))
            }
            2..=4 if let Some(place) = self.place(&number, true) => {
                let op = if let Int(_) = number {
                    self.pick(&["+", "-", "*", "^", "|"])
                } else {
                    self.pick(&["+", "-", "*", "/"])
                };
                match number {
                    // Such an operator borrows its left side while the right one runs.
                    Half(_) => {
                        format!("let {name} = {};\n{place} {op}= {name};\n", self.expr(&number, inner))
                    }
                    _ => format!("{place} {op}= {};\n", self.operand(&number, inner)),
                }
            }
            5 if let Some(place) = self.place(&Pair(number.clone().into()), true) => {
                format!("let {name} = {};\n{place} -= {name};\n", self.expr(&number, inner))
            }
            6 if let (Some(a), Some(b)) = (self.place(&target, true), self.place(&target, true)) => {
                let (test, value) = (self.expr(&Bool, inner), self.expr(&target, inner));
                format!(
                    "let {name} = {value};\nlet chosen = if {test} {{ &mut {a} }} else {{ &mut {b} }};\nlet before = *chosen;\n*chosen = {name};\nhash = before.digest(hash);\n"
                )
            }
            7 if !self.loops.is_empty() => {
                let label = self.pick(&self.loops.clone());
                format!(
                    "if {} {{ {} '{label}; }}\n",
                    self.expr(&Bool, inner),
                    self.pick(&["break", "continue"])
                )
            }
            8 if self.may_return && self.one_in(3) => {
                let text = format!(
                    "let Some({name}) = {} else {{ return !hash; }};\n",
                    self.expr(&Option(ty.clone().into()), inner)
                );
                self.declare(&name, &ty, false);
                text
            }
            9 => {
                let (second, other) = (self.name(), self.any_type(1));
                let text = format!(
                    "let ({name}, mut {second}) = {};\n",
                    self.expr(&Tuple(ty.clone().into(), other.clone().into()), inner)
                );
                self.declare(&name, &ty, false);
                self.declare(&second, &other, true);
                text
            }
            10 if let Some(shadowed) = self.locals.last().filter(|local| local.is_variable()).cloned() => {
                let text = format!(
                    "hash = {0}.digest(hash);\nlet mut {0} = {1};\n",
                    shadowed.name,
                    self.expr(&ty, inner)
                );
                self.declare(&shadowed.name, &ty, true);
                text
            }
            14 | 15 => self.branching(depth),
            16..=20 => self.repeat(&name, &target, depth),
            21 => {
                let (param, moves) = (self.name(), self.pick(&["", "move "]));
                let (first, second) = (self.expr(&ty, inner), self.expr(&ty, inner));
                let mut captured = self.locals.clone();
                captured.retain(|local| moves.is_empty() || local.can_be_copied_in());
                let body = self.seeing(captured, |this| {
                    this.in_closure(&[(&param, &ty)], |this| this.borrow_scope(|this| this.block(depth)))
                });
                format!(
                    "let args = ({first}, {second});\nlet mut {name} = {moves}|{param}: {ty}| {{ {body} hash }};\nlet results = ({name}(args.0), {name}(args.1));\nhash = results.digest(hash);\n"
                )
            }
            _ => {
                let (mutable, value) = (
                    !self.one_in(4),
                    if ty.is_number() { self.operand(&ty, inner + 1) } else { self.expr(&ty, inner) },
                );
                self.declare(&name, &ty, mutable);
                format!("let {}{name}: {ty} = {value};\n", if mutable { "mut " } else { "" })
            }
        }
    }

    pub fn loop_body(&mut self, label: &str, locals: &[(&str, &Type)], depth: u32) -> String {
        self.loops.push(label.into());
        let body = self.with(locals, |this| this.borrow_scope(|this| this.block(depth)));
        self.loops.pop();
        let digests: String =
            locals.iter().map(|(name, _)| format!("hash = {name}.digest(hash); ")).collect();
        format!("{digests}{body}")
    }

    fn repeat(&mut self, label: &str, target: &Type, depth: u32) -> String {
        let (item, second, int) = (self.name(), self.name(), self.int_type());
        let unroll = self.pick(&["", "", "#[unroll] ", "#[unroll(2)] "]);
        let adaptor = self.pick(&[
            "",
            "",
            ".rev()",
            ".step_by(2)",
            ".rev().step_by(3)",
            ".skip(1)",
            ".step_by(2).rev()",
        ]);
        match (self.rng.u32(..6), target) {
            (0, _) => {
                let (test, body) = (self.expr(&Bool, 1), self.loop_body(label, &[], depth));
                format!(
                    "let mut {item} = 0;\n{unroll}'{label}: while {item} < 3 && {test} {{ {item} += 1; {body} }}\n"
                )
            }
            (1, _) => {
                let (value, body) = (self.expr(&int, 1), self.loop_body(label, &[], depth));
                format!(
                    "let mut {item} = 0;\nlet {second} = '{second}: loop {{ {unroll}'{label}: loop {{ {item} += 1; if {item} > 2 {{ break '{second} {value}; }} {body} }} }};\nhash = {second}.digest(hash);\n"
                )
            }
            (2 | 3, Array(element, len)) if let Some(place) = self.place(target, true) => {
                // The loop works on a copy, so that its body may use the original.
                let (start, body) = (
                    self.expr(&USIZE, 1),
                    self.loop_body(label, &[(&item, element), (&second, &USIZE)], depth),
                );
                let value = self.with(&[(&item, element), (&second, &USIZE)], |this| this.expr(element, 1));
                format!(
                    "let (start, mut copy) = ({start} % {}, {place});\n{unroll}'{label}: for ({second}, (slot, &{item})) in copy[start..].iter_mut().zip({{ {place} }}.iter().rev()).enumerate(){adaptor} {{ {body} *slot = {value}; }}\n{place} = copy;\n",
                    len + 1
                )
            }
            _ => {
                let range = match self.rng.u32(..3) {
                    0 => format!("0..3{int}"),
                    1 => format!("{} % 4..{} % 5", self.expr(&int, 1), self.expr(&int, 1)),
                    _ => format!("{int}::MAX - ({} & 3)..={int}::MAX", self.expr(&int, 1)),
                };
                // Reversing a stepped range needs a length, which std has only for some types.
                let adaptor =
                    adaptor.strip_suffix(".rev()").filter(|rest| !rest.is_empty()).unwrap_or(adaptor);
                format!(
                    "{unroll}'{label}: for {item} in ({range}){adaptor} {{ {} }}\n",
                    self.loop_body(label, &[(&item, &int)], depth)
                )
            }
        }
    }
}
