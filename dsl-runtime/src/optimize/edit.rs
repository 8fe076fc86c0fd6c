//! What the passes share to read and to build statements.

use crate::error::Location;
use crate::ir::{
    Action, Kernel, Label, Op, Operand, Operands, Role, ScalarType, Stmt, VarId, fold, rewrite_bodies, walk,
    walk_mut,
};
use rustc_hash::FxHashMap;

/// A value for some of a kernel's variables.
#[derive(Clone)]
pub(super) struct ByVar<T>(Vec<Option<T>>);

impl<T> Default for ByVar<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> ByVar<T> {
    pub fn get(&self, var: VarId) -> Option<&T> {
        self.0.get(var.0)?.as_ref()
    }

    /// Returns what it replaces.
    pub fn set(&mut self, var: VarId, value: impl Into<Option<T>>) -> Option<T> {
        if self.0.len() <= var.0 {
            self.0.resize_with(var.0 + 1, || None);
        }
        std::mem::replace(&mut self.0[var.0], value.into())
    }
}

/// What to read in place of some variables.
pub(super) type Replacements = ByVar<Operand>;

impl Replacements {
    pub fn of(&self, operand: Operand) -> Operand {
        operand.var().and_then(|var| self.get(var)).copied().unwrap_or(operand)
    }

    pub fn apply(&self, stmt: &mut Stmt) {
        stmt.args.iter_mut().for_each(|arg| *arg = self.of(*arg));
    }

    pub fn set_all(&mut self, vars: &[VarId], values: &[Operand]) {
        vars.iter().zip(values).for_each(|(&var, &value)| _ = self.set(var, value));
    }
}

/// How variables are computed. The operands of one that is in scope are in scope too.
pub(super) type Definitions = ByVar<(Op, Operands)>;

impl Definitions {
    pub fn of_body(body: &[Stmt]) -> Self {
        let mut definitions = Self::default();
        walk(body, &mut |stmt| definitions.note(stmt));
        definitions
    }

    pub fn note(&mut self, stmt: &Stmt) {
        if let Action::Compute(op) = stmt.action {
            self.set(stmt.results[0], (op, stmt.args.clone()));
        }
    }

    pub fn of(&self, operand: Operand) -> Option<(Op, Operands)> {
        self.get(operand.var()?).cloned()
    }

    /// The operands, if `value` is the result of `op`.
    pub fn operands<const N: usize>(&self, value: Operand, op: Op) -> Option<[Operand; N]> {
        let (own, args) = self.get(value.var()?)?;
        if *own == op { args[..].try_into().ok() } else { None }
    }

    /// The first operand and the constant second one, if `value` is such a result of `op`.
    pub fn with_constant(&self, value: Operand, op: Op) -> Option<(Operand, u128)> {
        let [left, right] = self.operands(value, op)?;
        Some((left, right.bits()?))
    }
}

/// Appends statements to a body.
pub(super) struct Emitter<'a> {
    pub kernel: &'a mut Kernel,
    pub body: &'a mut Vec<Stmt>,
    pub at: Location,
}

impl Emitter<'_> {
    pub fn push(&mut self, action: Action, args: &[Operand], results: &[VarId]) {
        self.body.push(Stmt::new(self.at, action, args, results));
    }

    pub fn define(&mut self, action: Action, args: &[Operand], ty: ScalarType) -> Operand {
        let result = self.kernel.temporary(ty);
        self.push(action, args, &[result]);
        Operand::Var(result)
    }

    /// An operation whose result is a truth value, or has the type of its last operand.
    pub fn compute(&mut self, op: Op, args: &[Operand]) -> Operand {
        let ty =
            if op.is_comparison() { ScalarType::Bool } else { self.kernel.type_of(args[args.len() - 1]) };
        self.compute_as(op, args, ty)
    }

    pub fn cast(&mut self, value: Operand, to: ScalarType) -> Operand {
        self.compute_as(Op::Cast, &[value], to)
    }

    pub fn compute_as(&mut self, op: Op, args: &[Operand], to: ScalarType) -> Operand {
        let folded = fold(op, self.kernel.type_of(args[0]), to, args);
        folded.unwrap_or_else(|| self.define(Action::Compute(op), args, to))
    }

    /// Goes on if `condition` holds, and else leaves the block `label` with `values`.
    pub fn break_unless(&mut self, condition: Operand, label: Label, values: &[Operand]) {
        let leave = Stmt::new(self.at, Action::Break(label), values, &[]);
        self.push(Action::If(Vec::new(), vec![leave]), &[condition], &[]);
    }

    /// Appends a copy of `body` with variables and labels of its own, and adds those variables to `renamed`.
    pub fn copy(&mut self, body: &[Stmt], renamed: &mut FxHashMap<VarId, Operand>) {
        let start = self.body.len();
        let mut labels = FxHashMap::default();
        self.body.extend_from_slice(body);
        walk_mut(&mut self.body[start..], &mut |stmt| {
            stmt.args.iter_mut().for_each(|arg| *arg = renaming(renamed, *arg));
            for var in &mut stmt.results {
                let copy = self.kernel.var_like(*var);
                renamed.insert(std::mem::replace(var, copy), Operand::Var(copy));
            }
            match &mut stmt.action {
                Action::Block(label, _) | Action::Loop(label, ..) => {
                    *label = *labels.entry(*label).or_insert(self.kernel.new_label());
                }
                Action::Break(label) | Action::Continue(label) => {
                    *label = *labels.get(label).unwrap_or(label)
                }
                _ => {}
            }
        });
    }
}

/// What [`Emitter::copy`] has made of `operand`.
pub(super) fn renaming(renamed: &FxHashMap<VarId, Operand>, operand: Operand) -> Operand {
    operand.var().and_then(|var| renamed.get(&var)).copied().unwrap_or(operand)
}

pub(super) fn operands(vars: &[VarId]) -> Operands {
    vars.iter().copied().map(Operand::Var).collect()
}

/// Runs `pass` on the kernel's body, which is taken out meanwhile so that `pass` can add variables.
pub(super) fn with_body<T>(kernel: &mut Kernel, pass: impl FnOnce(&mut Kernel, &mut Vec<Stmt>) -> T) -> T {
    let mut body = std::mem::take(&mut kernel.body);
    let result = pass(kernel, &mut body);
    kernel.body = body;
    result
}

pub(super) fn remove_assumptions(body: &mut Vec<Stmt>) {
    rewrite_bodies(body, &mut |body| body.retain(|stmt| !matches!(stmt.action, Action::Assume)));
}

/// The arguments of each `Break` to `label`.
pub(super) fn edges(body: &[Stmt], label: Label) -> Vec<&Operands> {
    let mut edges = Vec::new();
    walk(body, &mut |stmt| {
        if matches!(stmt.action, Action::Break(to) if to == label) {
            edges.push(&stmt.args);
        }
    });
    edges
}

/// Whether `test` holds for every statement in `stmt` that nests none, other than the jumps that stay inside it.
pub(super) fn all_inside(stmt: &Stmt, test: &mut impl FnMut(&Stmt) -> bool) -> bool {
    fn visit(stmt: &Stmt, inner: &mut Vec<Label>, test: &mut impl FnMut(&Stmt) -> bool) -> bool {
        match &stmt.action {
            Action::Break(label) | Action::Continue(label) if inner.contains(label) => true,
            Action::Block(label, body) | Action::Loop(label, _, body) => {
                inner.push(*label);
                let holds = body.iter().all(|stmt| visit(stmt, inner, test));
                inner.pop();
                holds
            }
            Action::If(then, otherwise) => then.iter().chain(otherwise).all(|stmt| visit(stmt, inner, test)),
            _ => test(stmt),
        }
    }
    visit(stmt, &mut Vec::new(), test)
}

/// Lets `value` take over the user's name from `var`, which it replaces, unless it has one.
pub(super) fn pass_name(kernel: &mut Kernel, var: VarId, value: Operand) {
    if let Some(heir) = value.var().filter(|heir| kernel.vars[heir.0].role == Role::Temporary)
        && kernel.vars[var.0].role == Role::Named
    {
        kernel.vars[heir.0].name = kernel.vars[var.0].name.clone();
        kernel.vars[heir.0].role = Role::Named;
    }
}
