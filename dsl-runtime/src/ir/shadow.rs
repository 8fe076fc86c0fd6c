//! Makes a kernel show which bytes of a buffer it writes.

use super::{Action, Kernel, MemoryId, Operand, Param, Stmt};

impl Kernel {
    /// Gives the buffer among the launch's values at `value` a *shadow* at `shadow_value`: a buffer of the same size and
    /// alignment, in which every store to the first one sets all bits.
    pub fn add_shadow(&mut self, value: usize, shadow_value: usize) {
        let original = self.params.iter().find_map(|param| match *param {
            Param::Buffer(memory, own) if own == value => Some(memory),
            _ => None,
        });
        let Some(original) = original else { return };
        let shadow = MemoryId(self.memories.len());
        let mut memory = self.memories[original.0].clone();
        memory.name += "_shadow";
        self.memories.push(memory);
        self.params.push(Param::Buffer(shadow, shadow_value));

        let mut body = std::mem::take(&mut self.body);
        self.repeat_stores(&mut body, original, shadow);
        self.body = body;
    }

    fn repeat_stores(&self, body: &mut Vec<Stmt>, original: MemoryId, shadow: MemoryId) {
        for mut stmt in std::mem::take(body) {
            stmt.action.bodies_mut().for_each(|inner| self.repeat_stores(inner, original, shadow));
            if let Action::Store(memory, alignment) = stmt.action
                && memory == original
            {
                let ty = self.type_of(stmt.args[1]).unsigned();
                let mut args = stmt.args.clone();
                args[1..].fill(Operand::new(ty, ty.mask()));
                body.push(Stmt::new(stmt.at, Action::Store(shadow, alignment), &args, &[]));
            }
            body.push(stmt);
        }
    }
}
