//! Statements.

use super::Printer;
use super::expr::{self, Level, Text, c_type, stored_type};
use super::names::string_literal;
use crate::ir::{
    Action, Alignment, AtomicOp, Label, MemoryId, Op, Operand, Ptx, Register, Role, ScalarType, Scope, Space,
    Stmt, Unroll, VarId, WarpOp,
};
use std::sync::atomic::Ordering;

pub(super) struct Target {
    label: Label,
    is_loop: bool,
    name: Option<String>,
}

fn scope_name(scope: Scope) -> &'static str {
    match scope {
        Scope::Block => "cta",
        Scope::Device => "gpu",
        Scope::System => "sys",
    }
}

/// What a vector helper's name ends in.
fn suffix(alignment: Alignment) -> &'static str {
    if alignment == Alignment::Whole { "" } else { "_unaligned" }
}

/// An operand of `asm`, with its constraint.
fn asm_operand(prefix: &str, ty: ScalarType, value: &Text) -> String {
    let class = match (ty, ty.size()) {
        (ScalarType::F32, _) => 'f',
        (ScalarType::F64, _) => 'd',
        (_, 2) => 'h',
        (_, 4) => 'r',
        _ => 'l',
    };
    let value =
        if ty.is_narrow_float() { format!("{}.bits", value.within(Level::Atom)) } else { value.text.clone() };
    format!("\"{prefix}{class}\"({value})")
}

impl Printer<'_> {
    pub(super) fn function_body(&mut self) {
        let kernel = self.kernel;
        let ends_anyway = matches!(kernel.body.last(), Some(Stmt { action: Action::Exit, .. }));
        self.statements(&kernel.body[..kernel.body.len() - usize::from(ends_anyway)]);
    }

    pub(super) fn name(&mut self, var: VarId) -> String {
        let name = match &self.kernel.vars[var.0].name {
            Some(name) => self.names.fresh(name),
            None => self.names.temporary(),
        };
        self.texts[var.0] = Some(Text::atom(name.clone()));
        name
    }

    /// With a value, because the payload of an absent variant may be copied.
    fn declare(&mut self, var: VarId) {
        let (ty, name) = (c_type(self.kernel.vars[var.0].ty), self.name(var));
        self.line(None, format!("{ty} {name}{{}};"));
    }

    fn text(&self, operand: Operand) -> Text {
        match operand {
            Operand::Const(constant) => expr::constant(constant.ty, constant.bits),
            Operand::Var(var) => self.texts[var.0].clone().expect("a variable is declared before its use"),
        }
    }

    fn assign(&mut self, stmt: &Stmt, var: VarId, value: Text) {
        let line = match &self.texts[var.0] {
            _ if self.plan.folded[var.0] => return self.texts[var.0] = Some(value),
            _ if self.plan.uses[var.0] == 0 => format!("{};", value.text),
            Some(name) => format!("{} = {};", name.text, value.text),
            None => {
                let crate::ir::Var { ty, role, .. } = self.kernel.vars[var.0];
                format!(
                    "{}{} {} = {};",
                    if role == Role::Mutable { "" } else { "const " },
                    c_type(ty),
                    self.name(var),
                    value.text
                )
            }
        };
        self.line(Some(stmt.at), line);
    }

    /// The start of `memory`, as a pointer to `ty`.
    fn pointer(&self, memory: MemoryId, ty: ScalarType) -> Text {
        let (name, memory) = (&self.memories[memory.0], &self.kernel.memories[memory.0]);
        if stored_type(ty) == stored_type(memory.ty) {
            return Text::atom(name.clone());
        }
        Text::new(
            Level::Prefix,
            format!("({}{}*){name}", if memory.space.is_writable() { "" } else { "const " }, stored_type(ty)),
        )
    }

    fn statements(&mut self, body: &[Stmt]) {
        let mut faulted = false;
        for stmt in body {
            // A check that always fails has returned already.
            if !(faulted && matches!(stmt.action, Action::Exit)) {
                self.statement(stmt);
            }
            faulted = matches!(stmt.action, Action::Check(_)) && stmt.args[0] == Operand::bool(false);
        }
    }

    fn indented(&mut self, body: &[Stmt]) {
        self.depth += 1;
        self.statements(body);
        self.depth -= 1;
    }

    fn statement(&mut self, stmt: &Stmt) {
        let (kernel, at) = (self.kernel, Some(stmt.at));
        let assigns_in_asm = matches!(stmt.action, Action::Atomic(..) | Action::Ptx(..));
        for var in self.plan.first_mentioned_in(stmt) {
            if assigns_in_asm || !stmt.results.contains(&var) {
                self.declare(var);
            }
        }
        let args: Vec<_> = stmt.args.iter().map(|arg| self.text(*arg)).collect();
        let result_type = stmt.results.first().map(|var| kernel.vars[var.0].ty);
        let value = match (&stmt.action, result_type) {
            (Action::Compute(op), Some(ty)) => expr::operation(*op, kernel.type_of(stmt.args[0]), ty, &args),
            (Action::Read(register), _) => self.register(*register),
            (Action::Address(memory), Some(ScalarType::U32)) => {
                Text::atom(format!("__cvta_generic_to_shared({})", self.memories[memory.0]))
                    .cast(ScalarType::U32)
            }
            (Action::Address(memory), _) => Text::atom(self.memories[memory.0].clone()).cast(ScalarType::U64),
            (Action::Load(memory, _), Some(ty)) if stmt.results.len() == 1 => {
                let element = Text::atom(format!(
                    "{}[{}]",
                    self.pointer(*memory, ty).within(Level::Atom),
                    args[0].text
                ));
                if ty == ScalarType::Bool { expr::cast(ScalarType::U8, ty, &element) } else { element }
            }
            (Action::Opaque, _) => Text::atom(format!("ww::opaque({})", args[0].text)),
            (Action::Load(memory, alignment), Some(ty)) => {
                return self.load_vector(stmt, *memory, suffix(*alignment), ty, &args);
            }
            (Action::LoadIf(memory), Some(ty)) => {
                return self.load_vector(stmt, *memory, "_if", ty, &args);
            }
            (Action::Warp(op), Some(_)) => {
                let function = match op {
                    WarpOp::Shuffle => "shfl",
                    WarpOp::ShuffleUp => "shfl_up",
                    WarpOp::ShuffleDown => "shfl_down",
                    WarpOp::ShuffleXor => "shfl_xor",
                    WarpOp::Ballot => "ballot",
                    _ => "match_any",
                };
                Text::atom(format!("__{function}_sync(~0u, {})", list(&args)))
            }
            (Action::Atomic(memory, op, order, scope), _) => {
                return self.atomic(stmt, *memory, *op, *order, *scope, &args);
            }
            (Action::Ptx(ptx), _) => return self.ptx(stmt, ptx, &args),
            (Action::If(then, otherwise), _) => return self.branch(stmt, &args[0], then, otherwise),
            (Action::Block(label, body), _) => {
                return self.target(*label, false, |this| this.braced(None, "", body));
            }
            (Action::Loop(label, passes, body), _) => {
                return self.target(*label, true, |this| this.repeat(stmt, *label, passes.unroll, body));
            }
            _ => {
                let line = self.effect(stmt, &args);
                return self.line(at, line);
            }
        };
        self.assign(stmt, stmt.results[0], value);
    }

    /// A statement of one line, without results.
    fn effect(&mut self, stmt: &Stmt, args: &[Text]) -> String {
        match stmt.action {
            Action::Store(memory, alignment) => {
                let pointer = self.pointer(memory, self.kernel.type_of(stmt.args[1]));
                match args {
                    [offset, value] => {
                        format!("{}[{}] = {};", pointer.within(Level::Atom), offset.text, value.text)
                    }
                    _ => format!(
                        "ww::store{}({}, {});",
                        suffix(alignment),
                        expr::sum(&pointer, &args[0]).text,
                        list(&args[1..])
                    ),
                }
            }
            Action::Prefetch => {
                format!("asm volatile(\"prefetch.global.L2 [%0];\" :: \"l\"({}));", args[0].text)
            }
            Action::Fence(order, scope) => {
                let strength = if order == Ordering::SeqCst { "sc" } else { "acq_rel" };
                format!("asm volatile(\"fence.{strength}.{};\" ::: \"memory\");", scope_name(scope))
            }
            Action::Barrier => "__syncthreads();".into(),
            Action::Warp(_) => "__syncwarp();".into(),
            Action::Check(check) => {
                let words: String = args[1..].iter().map(|word| format!(", {}", word.text)).collect();
                let report = format!("return ww::report(fault, {check}{words});");
                if stmt.args[0].bits().is_some() {
                    report
                } else {
                    format!("if ({}) {report}", args[0].negated().text)
                }
            }
            Action::WatchFaults => "if (ww::must_stop(fault, troubled_since)) return;".into(),
            Action::OpenEnded => "asm volatile(\"\");".into(),
            Action::Break(label) => {
                if self
                    .targets
                    .iter()
                    .rfind(|target| target.is_loop)
                    .is_some_and(|target| target.label == label)
                {
                    return "break;".into();
                }
                let target = self
                    .targets
                    .iter_mut()
                    .rfind(|target| target.label == label)
                    .expect("a break lies inside its target");
                format!("goto {};", target.name.get_or_insert_with(|| self.names.fresh("done")))
            }
            Action::Exit => "return;".into(),
            _ => unreachable!("printed by `statement`"),
        }
    }

    fn register(&self, register: Register) -> Text {
        let axis = |name: &str, axis: usize| Text::atom(format!("{name}.{}", ["x", "y", "z"][axis]));
        match register {
            Register::Thread(index) => axis("threadIdx", index),
            Register::Block(index) => axis("blockIdx", index),
            Register::GridDim(index) => axis("gridDim", index),
            Register::SharedBytes => {
                Text::new(Level::Sum, format!("ww::launch_shared_bytes() - {}u", self.launch_shared_bytes))
            }
        }
    }

    fn load_vector(&mut self, stmt: &Stmt, memory: MemoryId, suffix: &str, ty: ScalarType, args: &[Text]) {
        let (name, address) = (
            self.names.fresh(&format!("{}_vector", self.memories[memory.0])),
            expr::sum(&self.pointer(memory, ty), &args[0]),
        );
        self.line(
            Some(stmt.at),
            format!(
                "const auto {name} = ww::load{suffix}<{}>({});",
                stmt.results.len(),
                list(&[&[address], &args[1..]].concat())
            ),
        );
        for (index, &var) in stmt.results.iter().enumerate() {
            let element = Text::atom(format!("{name}[{index}]"));
            match self.texts[var.0] {
                Some(_) => self.assign(stmt, var, element),
                None => self.texts[var.0] = Some(element),
            }
        }
    }

    fn atomic(
        &mut self,
        stmt: &Stmt,
        memory: MemoryId,
        op: AtomicOp,
        order: Ordering,
        scope: Scope,
        args: &[Text],
    ) {
        let ty = stmt
            .results
            .first()
            .map_or_else(|| self.kernel.type_of(stmt.args[1]), |var| self.kernel.vars[var.0].ty);
        let address = expr::sum(&self.pointer(memory, ty), &args[0]).text;
        let (space, address) = match self.kernel.memories[memory.0].space {
            Space::Shared { .. } => ("shared", format!("\"r\"((u32)__cvta_generic_to_shared({address}))")),
            _ => ("global", format!("\"l\"(__cvta_generic_to_global({address}))")),
        };
        let number = if ty.is_float() { 'f' } else { 'u' };
        let (instruction, operation, class, operands) = match op {
            AtomicOp::Load => ("ld", String::new(), 'b', "%0, [%1]"),
            AtomicOp::Store => ("st", String::new(), 'b', "[%0], %1"),
            AtomicOp::Swap => ("atom", ".exch".into(), 'b', "%0, [%1], %2"),
            AtomicOp::CompareSwap => ("atom", ".cas".into(), 'b', "%0, [%1], %2, %3"),
            AtomicOp::Fetch(op) => {
                let class = match op {
                    Op::Min | Op::Max if ty.is_signed() => 's',
                    Op::Add | Op::Min | Op::Max => number,
                    _ => 'b',
                };
                ("atom", format!(".{op:?}").to_lowercase(), class, "%0, [%1], %2")
            }
        };
        let semantics = match (order, op) {
            (Ordering::Relaxed, _) => "relaxed",
            (Ordering::Acquire, _) | (_, AtomicOp::Load) => "acquire",
            (Ordering::Release, _) | (_, AtomicOp::Store) => "release",
            _ => "acq_rel",
        };
        let scope = scope_name(scope);
        let fence = if order == Ordering::SeqCst { format!("fence.sc.{scope}; ") } else { String::new() };
        let code = format!(
            "{fence}{instruction}.{semantics}.{scope}.{space}{operation}.{class}{} {operands};",
            ty.bits()
        );
        let inputs = [address].into_iter().chain(args[1..].iter().map(|arg| asm_operand("", ty, arg)));
        self.asm(stmt, &code, inputs.collect());
    }

    fn asm(&mut self, stmt: &Stmt, code: &str, inputs: Vec<String>) {
        let output =
            |&var: &VarId| asm_operand("=", self.kernel.vars[var.0].ty, &self.text(Operand::Var(var)));
        let outputs: Vec<_> = stmt.results.iter().map(output).collect();
        let effect = stmt.action.effect();
        let volatile = if effect.is_pure() { "" } else { " volatile" };
        let clobber = if effect.changes_memory() { " : \"memory\"" } else { "" };
        self.line(
            Some(stmt.at),
            format!(
                "asm{volatile}({} : {} : {}{clobber});",
                string_literal(code),
                outputs.join(", "),
                inputs.join(", ")
            ),
        );
    }

    fn ptx(&mut self, stmt: &Stmt, ptx: &Ptx, args: &[Text]) {
        let inputs =
            stmt.args.iter().zip(args).map(|(arg, text)| asm_operand("", self.kernel.type_of(*arg), text));
        self.asm(stmt, ptx.code, inputs.collect());
    }

    fn braced(&mut self, stmt: Option<&Stmt>, head: &str, body: &[Stmt]) {
        self.line(stmt.map(|stmt| stmt.at), format!("{head}{{"));
        self.indented(body);
        self.line(None, "}");
    }

    fn branch(&mut self, stmt: &Stmt, condition: &Text, then: &[Stmt], otherwise: &[Stmt]) {
        if then.is_empty() && !otherwise.is_empty() {
            return self.branch(stmt, &condition.negated(), otherwise, then);
        }
        let head = format!("if ({}) ", condition.text);
        if let ([jump @ Stmt { action: Action::Break(_) | Action::Exit, .. }], []) = (then, otherwise) {
            let jump = self.effect(jump, &[]);
            return self.line(Some(stmt.at), head + &jump);
        }
        self.braced(Some(stmt), &head, then);
        if !otherwise.is_empty() {
            self.lines.pop();
            self.braced(None, "} else ", otherwise);
        }
    }

    fn target(&mut self, label: Label, is_loop: bool, inside: impl FnOnce(&mut Self)) {
        self.targets.push(Target { label, is_loop, name: None });
        inside(self);
        if let Some(Target { name: Some(name), .. }) = self.targets.pop() {
            self.line(None, format!("{name}:;"));
        }
    }

    fn repeat(&mut self, stmt: &Stmt, label: Label, unroll: Unroll, body: &[Stmt]) {
        // A loop that starts by testing whether to leave is a `while`.
        let folded = body
            .iter()
            .take_while(|stmt| matches!(stmt.results[..], [var] if self.plan.folded[var.0]))
            .count();
        let (mut condition, mut rest) = ("true".into(), body);
        if let Some(Stmt { action: Action::If(then, otherwise), args, .. }) = body.get(folded)
            && let ([], [Stmt { action: Action::Break(to), .. }]) = (&then[..], &otherwise[..])
            && *to == label
            && body[..=folded]
                .iter()
                .flat_map(|stmt| self.plan.first_mentioned_in(stmt))
                .all(|var| self.plan.folded[var.0])
        {
            self.statements(&body[..folded]);
            (condition, rest) = (self.text(args[0]).text, &body[folded + 1..]);
        }
        match unroll {
            Unroll::Auto => {}
            Unroll::Fully => self.line(None, "#pragma unroll"),
            Unroll::By(factor) => self.line(None, format!("#pragma unroll {factor}")),
        }
        self.braced(Some(stmt), &format!("while ({condition}) "), rest);
    }
}

fn list(args: &[Text]) -> String {
    args.iter().map(|arg| arg.text.as_str()).collect::<Vec<_>>().join(", ")
}
