//! Prepares `if a && b` and `if a || b` for [`tags`](super::tags), so that what `a` shows still holds in the branch.
//!
//! The condition is a join of constants and of `b`. The path that gives `b` tests it, and then gives constants too.

use super::edit::{edges, with_body};
use crate::ir::{Action, Kernel, Label, Operand, Stmt, diverges, rewrite_bodies};

/// Returns whether it has changed anything.
pub(super) fn split(kernel: &mut Kernel) -> bool {
    let uses = kernel.use_counts();
    let mut has_changed = false;
    with_body(kernel, |kernel, body| {
        rewrite_bodies(body, &mut |body| {
            for start in 1..body.len() {
                let [join, user] = &mut body[start - 1..=start] else { continue };
                let (Action::Block(label, paths), &[condition]) = (&mut join.action, &join.results[..])
                else {
                    continue;
                };
                let edges = edges(paths, *label);
                let variables = edges.iter().filter(|edge| edge[0].var().is_some()).count();
                let lone_outcome = edges.iter().all(|edge| edge[0] != Operand::bool(true));
                let branch = if let Action::Block(_, inner) = &user.action { &inner[0] } else { &*user };
                let is_tested =
                    matches!(branch.action, Action::If(..)) && branch.args[0] == Operand::Var(condition);
                if is_tested && uses[condition.0] == 1 && variables <= 1 && edges.len() > 1 {
                    test_on_path(paths, *label);
                    enclose(kernel, user);
                    turn(user, lone_outcome);
                    has_changed = true;
                }
            }
        });
    });
    has_changed
}

fn test_on_path(paths: &mut Vec<Stmt>, join: Label) {
    rewrite_bodies(paths, &mut |path| {
        let gives_variable = |last: &mut Stmt| {
            matches!(last.action, Action::Break(to) if to == join) && last.args[0].var().is_some()
        };
        if let Some(Stmt { at, args, .. }) = path.pop_if(gives_variable) {
            let jump = |value| Stmt::new(at, Action::Break(join), &[Operand::bool(value)], &[]);
            path.extend([Stmt::new(at, Action::If(Vec::new(), vec![jump(false)]), &args, &[]), jump(true)]);
        }
    });
}

/// Puts a branch whose sides both run on into a block, which its second side leaves by a jump.
fn enclose(kernel: &mut Kernel, branch: &mut Stmt) {
    let Action::If(then, otherwise) = &mut branch.action else { return };
    if diverges(then) || diverges(otherwise) {
        return;
    }
    let label = kernel.new_label();
    let jump = Stmt::new(branch.at, Action::Break(label), &[], &[]);
    otherwise.push(jump.clone());
    let rest = std::mem::take(then);
    let test = std::mem::replace(branch, Stmt::new(branch.at, Action::Exit, &[], &[]));
    branch.action = Action::Block(label, [test].into_iter().chain(rest).chain([jump]).collect());
}

/// Makes `outcome` the side that the branch at the start of `block` holds, since that side moves to its path.
fn turn(block: &mut Stmt, outcome: bool) {
    let Action::Block(_, body) = &mut block.action else { return };
    let mut rest = body.split_off(1);
    if let Action::If(then, otherwise) = &mut body[0].action {
        let (wanted, other) = if outcome { (then, otherwise) } else { (otherwise, then) };
        if wanted.is_empty() && diverges(other) {
            *wanted = std::mem::replace(&mut rest, std::mem::take(other));
        }
    }
    body.append(&mut rest);
}
