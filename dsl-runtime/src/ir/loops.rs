//! Recognises the loops whose number of passes can be told from their form.

use super::{Action, Label, Op, Operand, Role, Stmt, Var, VarId, walk};
use rustc_hash::FxHashMap;

/// A loop whose counter rises by a fixed step, up to a limit that does not change.
pub(super) struct Counted {
    pub counter: VarId,
    pub step: Operand,
    pub limit: Operand,
    pub test: Test,
    /// The positions in the loop's body of the one statement that reads the limit, and of the exit that depends on it.
    pub limit_reader: usize,
    pub exit: usize,
}

/// The condition for another pass, in each form that lowering gives a `for` loop. A `while` can have the first.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Test {
    /// `counter < limit`, before the pass.
    Below,
    /// `counter != limit`, after the pass.
    NotLast,
    /// `limit - counter > step`, after the pass.
    RoomForStep,
}

impl Test {
    /// Which operand of the statement that reads the limit it is.
    pub fn limit_position(self) -> usize {
        usize::from(self != Self::RoomForStep)
    }
}

pub(super) struct LoopBody<'a> {
    label: Label,
    statements: &'a [Stmt],
    vars: &'a [Var],
    /// For each variable, the statements in the loop that assign it.
    assignments: FxHashMap<VarId, Vec<&'a Stmt>>,
}

impl<'a> LoopBody<'a> {
    pub fn new(label: Label, statements: &'a [Stmt], vars: &'a [Var]) -> Self {
        let mut assignments = FxHashMap::<_, Vec<_>>::default();
        walk(statements, &mut |stmt| {
            stmt.results.iter().for_each(|var| assignments.entry(*var).or_default().push(stmt))
        });
        Self { label, statements, vars, assignments }
    }

    /// `uses` says how often the kernel reads each variable.
    pub fn counted(&self, uses: &[usize]) -> Option<Counted> {
        let is_while = matches!(self.statements.last()?.action, Action::OpenEnded);
        let statements = &self.statements[..self.statements.len() - usize::from(is_while)];
        let [pass @ .., add, store] = statements else { return None };
        let counter = *store.results.first()?;
        let [current, step] = self.operands(self.only_value_of(counter)?, Op::Add)?;
        let exit = pass.iter().position(|stmt| self.is_exit(stmt) && self.test(stmt, counter).is_some())?;
        let (test, reader) = self.test(&pass[exit], counter)?;
        let limit = reader.args[test.limit_position()];

        // The limit will be replaced, so nothing else may use what is computed from it.
        let limit_reader = pass.iter().position(|stmt| std::ptr::eq(stmt, reader))?;
        let mut private = pass[exit].args[0].var()?;
        while uses[private.0] == 1 && private != reader.results[0] {
            private = self.definition(Operand::Var(private))?.args[0].var()?;
        }
        let has_no_effect = |stmt: &Stmt| {
            matches!(stmt.action, Action::Compute(_))
                && self.definition(Operand::Var(stmt.results[0])).is_some()
        };
        let is_in_place = match test {
            Test::Below => pass[..exit].iter().all(has_no_effect),
            Test::NotLast | Test::RoomForStep => !is_while && exit + 1 == pass.len(),
        };
        let is_fixed =
            |operand: Operand| operand.var().is_none_or(|var| !self.assignments.contains_key(&var));
        // A step too wide for the counter is cut short where it is added.
        let tested_step = self.original(self.definition(pass[exit].args[0])?.args[1]);
        let is_step_right = match test {
            Test::RoomForStep => {
                tested_step == step || (step.bits().is_some() && tested_step.bits() == step.bits())
            }
            Test::Below | Test::NotLast => step.bits() == Some(1),
        };
        let is_counted = current == Operand::Var(counter)
            && matches!(add.action, Action::Compute(Op::Add))
            && uses[private.0] == 1
            && is_in_place
            && is_fixed(limit)
            && is_fixed(step)
            && is_step_right;
        is_counted.then_some(Counted { counter, step, limit, test, limit_reader, exit })
    }

    /// What the exit asks of `counter`, and the statement that reads the limit for that.
    fn test(&self, exit: &Stmt, counter: VarId) -> Option<(Test, &'a Stmt)> {
        let comparison = self.definition(exit.args[0])?;
        let is_counter = |operand| self.original(operand) == Operand::Var(counter);
        match comparison.action {
            Action::Compute(Op::Lt) if is_counter(comparison.args[0]) => Some((Test::Below, comparison)),
            Action::Compute(Op::Ne) if is_counter(comparison.args[0]) => Some((Test::NotLast, comparison)),
            Action::Compute(Op::Gt) => {
                let mut left = self.definition(comparison.args[0])?;
                while let Action::Compute(Op::Cast) = left.action {
                    left = self.definition(left.args[0])?;
                }
                let is_distance = matches!(left.action, Action::Compute(Op::Sub)) && is_counter(left.args[1]);
                is_distance.then_some((Test::RoomForStep, left))
            }
            _ => None,
        }
    }

    /// Whether it is `while low < high`, and each pass ends in `high = probe` or `low = probe + 1`, where `probe` is
    /// `low + (high - low) / 2`. That takes a pass for each bit at most. With `(low + high) / 2`, the sum could wrap.
    pub fn is_bisection(&self) -> bool {
        self.match_bisection().is_some()
    }

    fn match_bisection(&self) -> Option<()> {
        let [pass @ .., choice, Stmt { action: Action::OpenEnded, .. }] = self.statements else {
            return None;
        };
        let [low, high] = self.operands(pass.iter().find(|stmt| self.is_exit(stmt))?.args[0], Op::Lt)?;
        let [low_var, high_var] = [low.var()?, high.var()?];
        let Action::If(then, otherwise) = &choice.action else { return None };
        let last_results = [then.last()?.results.first()?, otherwise.last()?.results.first()?];

        let probe = self.only_value_of(high_var)?;
        let [before, one] = self.operands(self.only_value_of(low_var)?, Op::Add)?;
        let [start, half] = self.operands(probe, Op::Add)?;
        let halved = |op, amount| self.operands(half, op).filter(|[_, by]| by.bits() == Some(amount));
        let [width, _] = halved(Op::Div, 2).or(halved(Op::Shr, 1))?;
        let is_bisection = (last_results == [&low_var, &high_var] || last_results == [&high_var, &low_var])
            && (before, one.bits(), start) == (probe, Some(1), low)
            && self.operands(width, Op::Sub)? == [high, low]
            && !self.vars[low_var.0].ty.is_signed()
            && !self.vars[low_var.0].ty.is_float();
        is_bisection.then_some(())
    }

    /// Whether it leaves the loop unless its condition holds.
    fn is_exit(&self, stmt: &Stmt) -> bool {
        let Action::If(then, otherwise) = &stmt.action else { return false };
        then.is_empty()
            && matches!(otherwise[..], [Stmt { action: Action::Break(to), .. }] if to == self.label)
    }

    /// The statement in the loop that gives `operand` its value, if it has only one.
    fn definition(&self, operand: Operand) -> Option<&'a Stmt> {
        let var =
            operand.var().filter(|var| matches!(self.vars[var.0].role, Role::Temporary | Role::Named))?;
        self.assignments.get(&var).map(|assignments| assignments[0])
    }

    /// What `operand` is a copy of, or else itself.
    fn original(&self, operand: Operand) -> Operand {
        match self.definition(operand) {
            Some(Stmt { action: Action::Compute(Op::Copy), args, .. }) => self.original(args[0]),
            _ => operand,
        }
    }

    /// The two operands, if `value` is the result of `op`.
    fn operands(&self, value: Operand, op: Op) -> Option<[Operand; 2]> {
        let Stmt { action, args, .. } = self.definition(self.original(value))?;
        matches!(action, Action::Compute(own) if *own == op)
            .then(|| [args[0], args[1]].map(|arg| self.original(arg)))
    }

    /// What is copied to `var`, if one statement in the loop assigns it.
    fn only_value_of(&self, var: VarId) -> Option<Operand> {
        match self.assignments.get(&var)?[..] {
            [Stmt { action: Action::Compute(Op::Copy), args, .. }] => Some(self.original(args[0])),
            _ => None,
        }
    }
}
