//! Recognises the loops whose number of passes can be told from their form.

use super::edit::Definitions;
use crate::ir::{Action, Kernel, Op, Operand, Passes, Stmt, walk_mut};

/// A loop that starts by leaving unless `counter < limit`, and adds `step` in each pass. Those two do not change.
pub(super) struct Counted {
    /// Which of the loop's variables the counter is.
    pub index: usize,
    pub limit: Operand,
    pub step: Operand,
    /// The position of the test in the loop's body. What comes before it only computes.
    pub test: usize,
}

/// The position of the test at the top of a loop's body, and the operands of its `<`.
fn top_test(body: &[Stmt]) -> Option<(usize, [Operand; 2])> {
    let position = body.iter().position(|stmt| !stmt.is_harmless())?;
    let Action::If(then, otherwise) = &body[position].action else { return None };
    let (stays_if, exit) = if then.is_empty() { (Op::Lt, otherwise) } else { (Op::Ge, then) };
    let is_exit =
        matches!(exit[..], [Stmt { action: Action::Break(_), .. }]) && then.len() + otherwise.len() == 1;
    let comparison = definition(body, body[position].args[0]).filter(|_| is_exit)?;
    matches!(comparison.action, Action::Compute(op) if op == stays_if)
        .then(|| (position, [comparison.args[0], comparison.args[1]]))
}

fn definition(body: &[Stmt], value: Operand) -> Option<&Stmt> {
    let var = value.var()?;
    body.iter().find(|stmt| stmt.results.contains(&var))
}

fn index_of(repeat: &Stmt, value: Operand) -> Option<usize> {
    repeat.results.iter().position(|&var| Operand::Var(var) == value)
}

impl Counted {
    pub fn of(repeat: &Stmt) -> Option<Self> {
        let Action::Loop(_, _, body) = &repeat.action else { return None };
        let (test, [counter, limit]) = top_test(body)?;
        let index = index_of(repeat, counter)?;
        let step = match definition(body, body.last()?.args[index])? {
            Stmt { action: Action::Compute(Op::Add), args, .. } if args[0] == counter => args[1],
            _ => return None,
        };
        let is_fixed = |value| index_of(repeat, value).is_none() && definition(body, value).is_none();
        (is_fixed(limit) && is_fixed(step)).then_some(Self { index, limit, step, test })
    }

    /// The number of passes, if it is a constant.
    pub fn constant_passes(&self, repeat: &Stmt) -> Option<u64> {
        let number =
            |operand| if let Operand::Const(constant) = operand { Some(constant.signed()) } else { None };
        let Action::Loop(_, Passes { most: Some(_), .. }, _) = repeat.action else { return None };
        let distance = (number(self.limit)? - number(repeat.args[self.index])?).max(0);
        Some(distance.unsigned_abs().div_ceil(number(self.step)?.unsigned_abs().max(1)) as u64)
    }

    /// The `Break` that the test takes.
    pub fn exit<'a>(&self, body: &'a [Stmt]) -> &'a Stmt {
        body[self.test].action.bodies().flatten().next().expect("one side is the exit")
    }
}

/// Notes that a bisection takes a pass for each bit at most.
pub(super) fn bound_bisections(kernel: &mut Kernel) {
    let definitions = Definitions::of_body(&kernel.body);
    walk_mut(&mut kernel.body, &mut |stmt| {
        let ty = bisected(stmt, &definitions).and_then(Operand::var).map(|low| kernel.vars[low.0].ty);
        if let (Some(ty), Action::Loop(_, passes, _)) = (ty.filter(|ty| ty.is_unsigned()), &mut stmt.action) {
            passes.most = Some(ty.bits().into());
        }
    });
}

/// `low`, if it is `while low < high`, and each pass ends in `high = probe` or `low = probe + 1`, where `probe` is
/// `low + (high - low) / 2`. With `(low + high) / 2`, the sum could wrap.
fn bisected(repeat: &Stmt, definitions: &Definitions) -> Option<Operand> {
    let Action::Loop(_, _, body) = &repeat.action else { return None };
    let (_, [low, high]) = top_test(body)?;
    let choice = |bound| definitions.operands::<3>(body.last()?.args[index_of(repeat, bound)?], Op::Select);
    let [lows, highs] = [choice(low)?, choice(high)?];
    let [rises, falls] = if lows[2] == low { [1, 2] } else { [2, 1] };
    let probe = highs[falls];
    let [start, half] = definitions.operands(probe, Op::Add)?;
    let halved = |op, amount| definitions.with_constant(half, op).filter(|&(_, by)| by == amount);
    let (width, _) = halved(Op::Div, 2).or(halved(Op::Shr, 1))?;
    let is_bisection = [lows[0], lows[falls], highs[rises], start] == [highs[0], low, high, low]
        && definitions.with_constant(lows[rises], Op::Add)? == (probe, 1)
        && definitions.operands(width, Op::Sub)? == [high, low];
    is_bisection.then_some(low)
}
