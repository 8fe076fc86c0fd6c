//! Computes before a loop what its test needs and no pass changes, so that [`Counted`](super::loops::Counted) sees a fixed limit.

use crate::ir::{Action, Kernel, Stmt, rewrite_bodies};
use rustc_hash::FxHashSet;

pub(super) fn hoist_limits(kernel: &mut Kernel) {
    rewrite_bodies(&mut kernel.body, &mut |body| {
        let Some(Stmt { action: Action::Loop(_, _, pass), results, .. }) = body.last_mut() else { return };
        // These run at least once, so even a division can move.
        let leading = pass.iter().take_while(|stmt| matches!(stmt.action, Action::Compute(_))).count();
        let mut changing = FxHashSet::from_iter(results.iter().copied());
        let fixed = Vec::from_iter(pass.extract_if(..leading, |stmt| {
            let changes = stmt.vars_read().any(|var| changing.contains(&var));
            changing.extend(stmt.results.iter().filter(|_| changes));
            !changes
        }));
        let position = body.len() - 1;
        body.splice(position..position, fixed);
    });
}
