//! Decides where each variable is declared, and which temporaries are folded into the expression that uses them.

use crate::ir::{Action, Kernel, Param, Role, Stmt, VarId};
use rustc_hash::FxHashMap;

/// A temporary is folded only into a statement this close, which also bounds how deep expressions nest.
const REACH: usize = 100;

pub(super) struct Plan {
    pub folded: Vec<bool>,
    pub uses: Vec<usize>,
    /// For each statement, the variables that it is the first to mention in the block that holds all their uses.
    first_mentions: FxHashMap<*const Stmt, Vec<VarId>>,
}

/// The blocks around a statement, each with its statement on the way there.
type Path = Vec<(*const Stmt, *const Stmt)>;

impl Plan {
    pub fn new(kernel: &Kernel) -> Self {
        let mut plan = Self {
            folded: vec![false; kernel.vars.len()],
            uses: kernel.use_counts(),
            first_mentions: FxHashMap::default(),
        };
        let mut homes = vec![None; kernel.vars.len()];
        plan.visit(kernel, &kernel.body, &mut Vec::new(), &mut homes);
        for param in &kernel.params {
            if let Param::Scalar(var, _) = param {
                homes[var.0] = None;
            }
        }
        for (var, home) in homes.into_iter().enumerate() {
            if let Some((_, stmt)) = home.and_then(|path: Path| path.last().copied()) {
                plan.first_mentions.entry(stmt).or_default().push(VarId(var));
            }
        }
        plan
    }

    pub fn first_mentioned_in(&self, stmt: &Stmt) -> Vec<VarId> {
        self.first_mentions.get(&std::ptr::from_ref(stmt)).cloned().unwrap_or_default()
    }

    fn visit(&mut self, kernel: &Kernel, body: &[Stmt], path: &mut Path, homes: &mut [Option<Path>]) {
        for stmt in body {
            path.push((body.as_ptr(), stmt));
            for var in stmt.vars_read().chain(stmt.results.iter().copied()) {
                let home = homes[var.0].get_or_insert_with(|| path.clone());
                home.truncate(home.iter().zip(&*path).take_while(|(a, b)| a.0 == b.0).count());
            }
            stmt.action.bodies().for_each(|inner| self.visit(kernel, inner, path, homes));
            path.pop();
        }
        self.fold(kernel, body);
    }

    /// Goes backwards, so that each statement knows where its user is finally printed.
    fn fold(&mut self, kernel: &Kernel, body: &[Stmt]) {
        let mut printed_at = FxHashMap::default();
        for (index, stmt) in body.iter().enumerate().rev() {
            let user = match stmt.results[..] {
                [var]
                    if stmt.action.effect().is_pure()
                        && !matches!(stmt.action, Action::Ptx(_) | Action::LoadIf(_))
                        && kernel.vars[var.0].role == Role::Temporary
                        && self.uses[var.0] == 1 =>
                {
                    printed_at.get(&var).copied()
                }
                _ => None,
            };
            let user = user.filter(|&user: &usize| {
                user - index <= REACH
                    && !body[index + 1..user]
                        .iter()
                        .any(|between| between.any(&mut |other| changes(kernel, other, stmt)))
            });
            if user.is_some() {
                self.folded[stmt.results[0].0] = true;
            }
            printed_at.extend(stmt.vars_read().map(|var| (var, user.unwrap_or(index))));
        }
    }
}

/// Whether `other` may change what the pure statement `stmt` gives.
fn changes(kernel: &Kernel, other: &Stmt, stmt: &Stmt) -> bool {
    let reads_memory =
        matches!(stmt.action, Action::Load(memory, _) if kernel.memories[memory.0].space.is_writable());
    (reads_memory && other.action.effect().changes_memory())
        || stmt.vars_read().any(|var| other.results.contains(&var))
}
