//! Constants, and the tables in global memory that hold arrays of them.

use super::place::LONGEST_UNROLLED;
use super::storage::{Kind, Node};
use super::value::{Form, Place, Target, Value};
use super::{Flow, Lowerer};
use crate::describe::Binder;
use crate::ir::{Action, Operand, Space, Stmt};

/// The most values in one constant. NVRTC needs several seconds for as many.
const MOST_CONSTANT_VALUES: usize = 1 << 20;

fn count_scalars(value: &Value) -> usize {
    match value {
        Value::Record(_, parts) | Value::Array(parts) => parts.iter().map(count_scalars).sum(),
        _ => 1,
    }
}

impl Lowerer {
    /// The value that `bind` describes. It is built once, however often it is named.
    pub(super) fn constant(&mut self, bind: fn(&mut Binder)) -> Flow {
        if let Some(known) = self.constants.get(&(bind as usize)) {
            return Ok(known.clone());
        }
        let mut binder = Binder::default();
        binder.comptime(bind);
        let value = self.parse_constant(&binder.signature)?;
        let count = count_scalars(&value);
        if count > MOST_CONSTANT_VALUES {
            return Err(self.error(format!(
                "this constant has {count} values, and at most {MOST_CONSTANT_VALUES} fit; pass it as a tensor"
            )));
        }
        let value = self.with_tables(value)?;
        self.constants.insert(bind as usize, value.clone());
        Ok(value)
    }

    /// A constant with each of its long arrays in a table.
    fn with_tables(&mut self, value: Value) -> Flow {
        Ok(match value {
            _ if count_scalars(&value) <= LONGEST_UNROLLED => value,
            Value::Record(Form::Pointer(Target::Value(_)), target) => {
                Place::Value(self.with_tables(target[0].clone())?).pointer()
            }
            Value::Record(form, fields) => Value::Record(
                form,
                fields.iter().map(|field| self.with_tables(field.clone())).collect::<Flow<_>>()?,
            ),
            array => Value::Frozen(self.store_array(Kind::Table, array)?, self.size(0)),
        })
    }

    /// Stores an array where a run-time position can index it: in tables if all of it is constant.
    pub(super) fn store_array(&mut self, kind: Kind, array: Value) -> Flow<Node> {
        let first_memory = self.kernel.memories.len();
        let first_stmt = self.block.len();
        let node = self.new_node_of(kind, Some("table"));
        self.store(&Place::Local(node.clone(), self.size(0)), array)?;

        let is_constant =
            |stmt: &Stmt| matches!(stmt.action, Action::Store(..)) && stmt.vars_read().next().is_none();
        if !self.block[first_stmt..].iter().all(is_constant) {
            return Ok(node);
        }
        for memory in &mut self.kernel.memories[first_memory..] {
            if let Space::Local { len, .. } = memory.space {
                memory.space = Space::Table(vec![0; len]);
            }
        }
        for stmt in self.block.drain(first_stmt..) {
            if let (Action::Store(memory, _), [Operand::Const(index), Operand::Const(value)]) =
                (stmt.action, &stmt.args[..])
                && let Space::Table(values) = &mut self.kernel.memories[memory.0].space
            {
                values[index.bits as usize] = value.bits;
            }
        }
        Ok(node)
    }
}
