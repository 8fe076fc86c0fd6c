//! Carries constants through joins: where each path sets a tag that is tested at once, it jumps to its outcome instead.
//!
//! That is what remains of a function that returns an `Option`, and of the `if let` around its call.

use super::edit::{Emitter, edges, operands, with_body};
use crate::ir::{
    Action, Effect, Kernel, Label, Op, Operand, ScalarType, Stmt, VarId, diverges, fold, rewrite_bodies,
    walk, walk_mut,
};
use rustc_hash::FxHashMap;

/// The most statements that it copies to several paths, and the most such paths.
const MOST_COPIED: usize = 4;

/// Returns whether it has changed anything.
pub(super) fn thread(kernel: &mut Kernel) -> bool {
    let mut uses = kernel.use_counts();
    let mut has_changed = false;
    with_body(kernel, |kernel, body| {
        rewrite_bodies(body, &mut |body| {
            let mut rest = std::mem::take(body).into_iter();
            while let Some(mut join) = rest.next() {
                let outcomes = outcomes(kernel, &join, rest.as_slice(), &uses);
                let Some((tests, outcomes)) = outcomes else {
                    body.push(join);
                    continue;
                };
                rest.by_ref().take(tests).for_each(drop);
                let mut user = rest.next().expect("`outcomes` has seen it");
                if let Action::Block(_, inner) = &mut user.action {
                    redirect(kernel, &mut join, &outcomes, inner.remove(0), &mut uses);
                    inner.insert(0, join);
                    body.push(user);
                } else {
                    redirect(kernel, &mut join, &outcomes, user, &mut uses);
                    body.push(join);
                }
                has_changed = true;
            }
        });
    });
    has_changed
}

/// If the branch after `join` has a known outcome on each path: how many statements compute its condition, and for
/// each path whether it takes the side that jumps away. The branch may be the start of a block.
fn outcomes(kernel: &Kernel, join: &Stmt, after: &[Stmt], uses: &[usize]) -> Option<(usize, Vec<bool>)> {
    let Action::Block(label, body) = &join.action else { return None };
    let is_private = |var: VarId| uses.get(var.0) == Some(&1);
    let test =
        after.first().filter(|test| matches!(test.action, Action::Compute(_)) && is_private(test.results[0]));
    let tests = usize::from(test.is_some());
    let user = after.get(tests)?;
    let branch = if let Action::Block(_, inner) = &user.action { inner.first()? } else { user };
    let leaves_if = match &branch.action {
        Action::If(then, otherwise) if otherwise.is_empty() && diverges(then) => true,
        Action::If(then, otherwise) if then.is_empty() && diverges(otherwise) => false,
        _ => return None,
    };
    let (op, tag, constant) = match test {
        Some(Stmt { action: Action::Compute(op), args, results, .. })
            if branch.args[0] == Operand::Var(results[0]) =>
        {
            (*op, args[0], *args.get(1).filter(|_| op.is_comparison())?)
        }
        Some(_) => return None,
        None => (Op::Eq, branch.args[0], Operand::bool(true)),
    };
    let index = join.results.iter().position(|&result| Operand::Var(result) == tag)?;
    let outcome = |value: Operand| {
        let holds = fold(op, kernel.type_of(tag), ScalarType::Bool, &[value, constant])?.bits()?;
        Some((holds == 1) == leaves_if)
    };
    let outcomes: Vec<_> =
        edges(body, *label).iter().map(|edge| outcome(edge[index])).collect::<Option<_>>()?;

    // The join will move into the block, so nothing else may use its results.
    let mut inside = 0;
    walk(&after[..=tests], &mut |stmt| {
        inside += stmt.vars_read().filter(|var| join.results.contains(var)).count()
    });
    let all: Option<usize> = join.results.iter().map(|var| uses.get(var.0)).sum();
    (std::ptr::eq(branch, user) || all? == inside).then_some((tests, outcomes))
}

/// Sends the paths for which `leaves` is true to the side of `branch` that jumps away.
fn redirect(kernel: &mut Kernel, join: &mut Stmt, leaves: &[bool], mut branch: Stmt, uses: &mut [usize]) {
    let Action::Block(label, body) = &mut join.action else { return };
    let side = Vec::from_iter(branch.action.bodies_mut().flat_map(std::mem::take));
    let inner = kernel.new_label();
    let mut leaves_next = leaves.iter();
    walk_mut(body, &mut |stmt| {
        if matches!(stmt.action, Action::Break(to) if to == *label) && leaves_next.next() == Some(&true) {
            stmt.action = Action::Break(inner);
        }
    });

    let leaving = leaves.iter().filter(|leaves| **leaves).count();
    // Threads that meet have to do so at one instruction.
    let is_plain = |stmt: &Stmt| {
        !matches!(
            stmt.action.effect(),
            Effect::Nests | Effect::Orders | Effect::Exchanges | Effect::FillsShared
        )
    };
    let may_copy = leaving == 1 || (side.len().max(leaving) <= MOST_COPIED && side.iter().all(is_plain));
    if may_copy {
        for var in side.iter().flat_map(Stmt::vars_read) {
            uses.get_mut(var.0).into_iter().for_each(|count| *count += leaving.saturating_sub(1));
        }
    }
    for _ in 0..leaving {
        let results = Vec::from_iter(join.results.iter().map(|&var| kernel.var_like(var)));
        let mut renamed = FxHashMap::from_iter(join.results.iter().copied().zip(operands(&results)));
        let Some(path) = body_ending_in(body, inner).filter(|_| may_copy) else {
            *body = vec![Stmt::new(join.at, Action::Block(inner, std::mem::take(body)), &[], &results)];
            return Emitter { kernel, body, at: join.at }.copy(&side, &mut renamed);
        };
        let jump = path.pop().expect("it ends in the jump");
        let copy = |(&value, &result)| Stmt::new(jump.at, Action::Compute(Op::Copy), &[value], &[result]);
        path.extend(jump.args.iter().zip(&results).map(copy));
        Emitter { kernel, body: path, at: join.at }.copy(&side, &mut renamed);
    }
}

/// The body outside any loop whose last statement is a `Break` to `label`.
fn body_ending_in(body: &mut Vec<Stmt>, label: Label) -> Option<&mut Vec<Stmt>> {
    if matches!(body.last()?.action, Action::Break(to) if to == label) {
        return Some(body);
    }
    let outside_loops = body.iter_mut().filter(|stmt| !matches!(stmt.action, Action::Loop(..)));
    outside_loops.flat_map(|stmt| stmt.action.bodies_mut()).find_map(|inner| body_ending_in(inner, label))
}
