//! Drops the parameters and checks that no statement mentions, and packs the shared arrays that are left.

use crate::ir::{Action, Kernel, Param, Space, walk_mut};

pub(super) fn remove_unused(kernel: &mut Kernel) {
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
    walk_mut(&mut kernel.body, &mut |stmt| {
        if let Action::Check(check) = &mut stmt.action {
            checks.push(kernel.checks[*check].clone());
            *check = checks.len() - 1;
        }
    });
    kernel.checks = checks;
}
