//! The IR as text, for snapshots and for the verifier's complaints. Variables and labels are numbered as they appear.

use super::{Action, Kernel, Label, Operand, ScalarType, Stmt, VarId};
use rustc_hash::FxHashMap;
use std::fmt::{Display, Formatter, Result};

struct Writer<'a> {
    kernel: &'a Kernel,
    vars: FxHashMap<VarId, usize>,
    labels: FxHashMap<Label, usize>,
}

impl Display for Kernel {
    fn fmt(&self, out: &mut Formatter) -> Result {
        Writer { kernel: self, vars: FxHashMap::default(), labels: FxHashMap::default() }
            .body(out, &self.body, 0)
    }
}

fn lower_case(value: impl std::fmt::Debug) -> String {
    format!("{value:?}").to_lowercase()
}

impl Writer<'_> {
    fn body(&mut self, out: &mut Formatter, body: &[Stmt], depth: usize) -> Result {
        let indent = "  ".repeat(depth);
        for stmt in body {
            let result =
                |&var: &VarId| format!("{}: {}", self.var(var), lower_case(self.kernel.vars[var.0].ty));
            let results = Vec::from_iter(stmt.results.iter().map(result)).join(", ");
            let equals = if results.is_empty() { "" } else { " = " };
            write!(out, "{indent}{results}{equals}{}", self.action(&stmt.action))?;
            stmt.args.iter().try_for_each(|&arg| write!(out, " {}", self.operand(arg)))?;
            writeln!(out)?;
            for (index, inner) in stmt.action.bodies().enumerate() {
                if index > 0 && !inner.is_empty() {
                    writeln!(out, "{indent}else")?;
                }
                self.body(out, inner, depth + 1)?;
            }
        }
        Ok(())
    }

    fn action(&mut self, action: &Action) -> String {
        let memory = action.effect().memory().map_or("", |id| self.kernel.memories[id.0].display_name());
        match *action {
            Action::Compute(op) => lower_case(op),
            Action::Address(_) => format!("address {memory}"),
            Action::Load(..) => format!("load {memory}"),
            Action::LoadIf(_) => format!("load_if {memory}"),
            Action::Store(..) => format!("store {memory}"),
            Action::Atomic(_, op, ..) => format!("atomic {} {memory}", lower_case(op)),
            Action::Check(check) => format!("check {}", lower_case(self.kernel.checks[check].kind)),
            Action::Ptx(ptx) => format!("ptx {:?}", ptx.code),
            Action::If(..) => "if".into(),
            Action::Block(label, _) => format!("block {}", self.label(label)),
            Action::Loop(label, ..) => format!("loop {}", self.label(label)),
            Action::Break(label) => format!("break {}", self.label(label)),
            Action::Continue(label) => format!("continue {}", self.label(label)),
            _ => lower_case(action),
        }
    }

    fn operand(&mut self, operand: Operand) -> String {
        match operand {
            Operand::Var(_) if self.kernel.is_undefined(operand) => "undefined".into(),
            Operand::Var(var) => self.var(var),
            Operand::Const(constant) => match constant.ty {
                ScalarType::Bool => (constant.bits == 1).to_string(),
                ty if ty.is_float() => format!("{:#x}", constant.bits),
                ty if ty.is_signed() => constant.signed().to_string(),
                _ => constant.bits.to_string(),
            },
        }
    }

    fn var(&mut self, var: VarId) -> String {
        let next = self.vars.len();
        let number = self.vars.entry(var).or_insert(next);
        format!("{}%{number}", self.kernel.vars[var.0].name.as_deref().unwrap_or_default())
    }

    fn label(&mut self, label: Label) -> String {
        let next = self.labels.len();
        format!("'{}", self.labels.entry(label).or_insert(next))
    }
}
