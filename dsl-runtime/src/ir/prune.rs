//! Dead-code removal. Lowering emits every store and lets this pass drop those that nothing reads.

use super::{Action, Kernel, Param, Space, Stmt, walk};

struct Live {
    vars: Vec<bool>,
    memories: Vec<bool>,
    grew: bool,
}

impl Live {
    fn needs(&self, stmt: &Stmt) -> bool {
        match &stmt.action {
            Action::Store(memory, _) => self.memories[memory.0],
            Action::If(..) | Action::Block(..) => {
                stmt.action.bodies().flatten().any(|inner| self.needs(inner))
            }
            action if action.is_pure() => stmt.results.iter().any(|var| self.vars[var.0]),
            _ => true,
        }
    }

    /// Goes backwards, so that straight-line code settles in one pass.
    fn mark(&mut self, body: &[Stmt]) {
        for stmt in body.iter().rev() {
            stmt.action.bodies().for_each(|inner| self.mark(inner));
            if self.needs(stmt) {
                for var in stmt.vars_read() {
                    self.grew |= !std::mem::replace(&mut self.vars[var.0], true);
                }
                if let Some(memory) = stmt.action.memory() {
                    self.grew |= !std::mem::replace(&mut self.memories[memory.0], true);
                }
            }
        }
    }

    fn sweep(&self, body: &mut Vec<Stmt>) {
        body.retain(|stmt| self.needs(stmt));
        for stmt in body {
            stmt.action.bodies_mut().for_each(|inner| self.sweep(inner));
        }
    }
}

pub(super) fn remove_dead_code(kernel: &mut Kernel) {
    let memories =
        kernel.memories.iter().map(|memory| !matches!(memory.space, Space::Local { .. })).collect();
    let mut live = Live { vars: vec![false; kernel.vars.len()], memories, grew: true };
    while std::mem::take(&mut live.grew) {
        live.mark(&kernel.body);
    }
    live.sweep(&mut kernel.body);
}

/// Drops unread parameters, and packs the shared arrays that are left.
pub(super) fn remove_unused_declarations(kernel: &mut Kernel) {
    let (reads, used) = (kernel.use_counts(), kernel.memories_in_use());
    kernel.params.retain(|param| match *param {
        Param::Scalar(var, _) => reads[var.0] > 0,
        Param::Buffer(memory, _) => used[memory.0],
    });

    let mut end = 0usize;
    let mut launch_sized_align = 1;
    for (memory, used) in kernel.memories.iter_mut().zip(used) {
        match &mut memory.space {
            Space::Shared { offset, bytes: Some(bytes), align } if used => {
                *offset = end.next_multiple_of(*align);
                *bytes = bytes.next_multiple_of(*align);
                end = *offset + *bytes;
            }
            Space::Shared { bytes: Some(bytes), .. } => *bytes = 0,
            Space::Shared { align, .. } => launch_sized_align = launch_sized_align.max(*align),
            _ => {}
        }
    }
    for memory in &mut kernel.memories {
        if let Space::Shared { offset, bytes: None, .. } = &mut memory.space {
            *offset = end.next_multiple_of(launch_sized_align);
        }
    }

    let mut checks = Vec::new();
    walk(&kernel.body, &mut |stmt| {
        if let Action::Check(check) = stmt.action {
            checks.push(kernel.checks[check].clone());
        }
    });
    kernel.checks = checks;
    renumber_checks(&mut kernel.body, &mut 0);
}

fn renumber_checks(body: &mut [Stmt], next: &mut usize) {
    for stmt in body {
        if let Action::Check(check) = &mut stmt.action {
            *check = *next;
            *next += 1;
        }
        stmt.action.bodies_mut().for_each(|inner| renumber_checks(inner, next));
    }
}
