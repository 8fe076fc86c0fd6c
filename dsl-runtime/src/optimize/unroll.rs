//! Unrolls the loops whose checks stand between their loads, so that [`gather`](super::gather) can gather those checks.
//!
//! NVRTC would unroll them too, but it cannot start a pass's loads until the checks of the pass before are through.

use super::edit::{Emitter, operands, remove_assumptions, renaming, with_body};
use super::gather;
use super::loops::Counted;
use crate::ir::{Action, Kernel, Op, Operand, Operands, Passes, Stmt, Unroll, rewrite_bodies, walk};
use rustc_hash::FxHashMap;

const FACTOR: u64 = 4;

/// A loop of up to so many passes, if that is a constant, is written out.
const MOST_WRITTEN_OUT: u64 = 9;

/// The most statements that all the copies of a pass may have.
const MOST_STATEMENTS: u64 = 512;

/// Returns whether it has unrolled any.
pub(super) fn unroll_checked_loops(kernel: &mut Kernel) -> bool {
    let mut has_changed = false;
    with_body(kernel, |kernel, body| {
        rewrite_bodies(body, &mut |body| {
            let mut unrolled = Vec::new();
            let Some(repeat) = body.last() else { return };
            if unroll(&mut Emitter { kernel, body: &mut unrolled, at: repeat.at }, repeat).is_some() {
                body.pop();
                body.append(&mut unrolled);
                has_changed = true;
            }
        });
    });
    has_changed
}

fn unroll(emitter: &mut Emitter, repeat: &Stmt) -> Option<()> {
    let Action::Loop(label, Passes { unroll: Unroll::Auto, most: Some(most) }, body) = &repeat.action else {
        return None;
    };
    let counted = Counted::of(repeat)?;
    let mut size = 0;
    walk(body, &mut |_| size += 1);
    if size > MOST_STATEMENTS {
        return None;
    }
    let has_room_for = |copies: u64| copies.saturating_mul(size) <= MOST_STATEMENTS;
    let mut pass = body[counted.test + 1..body.len() - 1].to_vec();
    // They are gone by the time that checks are gathered.
    remove_assumptions(&mut pass);
    let step = counted.step.bits()?;
    let is_one_run = gather::plan(emitter.kernel, &pass).len == pass.len();
    let has_check = pass.iter().any(|stmt| matches!(stmt.action, Action::Check(_)));
    let loads = |stmt: &Stmt| matches!(stmt.action, Action::Load(memory, _) if emitter.kernel.memories[memory.0].elements.is_some());
    if !is_one_run || !has_check || !pass.iter().any(|stmt| stmt.any(&mut { loads })) {
        return None;
    }

    if let Some(count @ ..=MOST_WRITTEN_OUT) =
        counted.constant_passes(repeat).filter(|&count| has_room_for(count))
    {
        let last = copy_passes(emitter, repeat, &counted, repeat.args.clone(), count);
        let mut renamed = FxHashMap::from_iter(repeat.results.iter().copied().zip(last));
        emitter.copy(&body[..counted.test], &mut renamed);
        emitter.copy(std::slice::from_ref(counted.exit(body)), &mut renamed);
        return Some(());
    }
    let ty = emitter.kernel.type_of(counted.limit);
    let reach = step.checked_mul((FACTOR - 1).into()).filter(|&reach| reach < ty.limits().1)?;
    if *most < FACTOR || !has_room_for(FACTOR) {
        return None;
    }

    // Whole groups of passes come first, and the loop as it was does the rest.
    let floor = Operand::new(ty, ty.limits().0.wrapping_add(reach));
    let limit = emitter.compute(Op::Max, &[counted.limit, floor]);
    let limit = emitter.compute(Op::Sub, &[limit, Operand::new(ty, reach)]);
    let [carried, left] =
        [(); 2].map(|()| Vec::from_iter(repeat.results.iter().map(|&var| emitter.kernel.var_like(var))));
    let [groups, done] = [(); 2].map(|()| emitter.kernel.new_label());
    let mut group = Vec::new();
    let inner = &mut Emitter { kernel: emitter.kernel, body: &mut group, at: repeat.at };
    let has_group = inner.compute(Op::Lt, &[Operand::Var(carried[counted.index]), limit]);
    inner.break_unless(has_group, done, &operands(&carried));
    let next = copy_passes(inner, repeat, &counted, operands(&carried), FACTOR);
    inner.push(Action::Continue(groups), &next, &[]);

    let passes = |most| Passes { unroll: Unroll::By(1), most: Some(most) };
    let groups =
        Stmt::new(repeat.at, Action::Loop(groups, passes(most / FACTOR), group), &repeat.args, &carried);
    emitter.push(Action::Block(done, vec![groups]), &[], &left);
    emitter.push(Action::Loop(*label, passes(FACTOR - 1), body.clone()), &operands(&left), &repeat.results);
    Some(())
}

/// Writes out `count` passes without their tests, from the loop's variables at `values`. Returns their last values.
fn copy_passes(
    emitter: &mut Emitter,
    repeat: &Stmt,
    counted: &Counted,
    mut values: Operands,
    count: u64,
) -> Operands {
    let Some((next, pass)) = repeat.action.bodies().next().and_then(|body| body.split_last()) else {
        return values;
    };
    for _ in 0..count {
        let mut renamed = FxHashMap::from_iter(repeat.results.iter().copied().zip(values));
        emitter.copy(&pass[..counted.test], &mut renamed);
        emitter.copy(&pass[counted.test + 1..], &mut renamed);
        values = next.args.iter().map(|&value| renaming(&renamed, value)).collect();
    }
    values
}
