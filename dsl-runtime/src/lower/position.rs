//! `ABSOLUTE_POS` and its kin. Each is computed once, at the top of the kernel.

use super::Lowerer;
use crate::describe::tree::{Position, PositionKind};
use crate::ir::{Action, Op, Operand, Register, Role, ScalarType, WARP_SIZE};

impl Lowerer {
    pub(super) fn position(&mut self, position: Position) -> Operand {
        if let Some(&known) = self.positions.get(&position) {
            return known;
        }
        // The top of the kernel cannot use what is computed here, nor the other way round.
        let (here, knowledge) = (std::mem::take(&mut self.block), std::mem::take(&mut self.knowledge));
        let value = self.compute_position(position.of, position.axis);
        if self.instance.is_small && value.var().is_some() {
            let counts_blocks = matches!(position.of, PositionKind::Block | PositionKind::GridDim);
            let threads_each = if counts_blocks { self.instance.block.iter().product() } else { 1 };
            self.assume(Op::Le, value, self.extent(i32::MAX as u32 / threads_each));
        }
        let value = self.cast(value, self.usize());
        let most = self.maximum(value);
        self.prologue.extend(std::mem::replace(&mut self.block, here));
        self.knowledge = knowledge;
        if let Operand::Var(var) = value {
            self.knowledge.limit(value, most.unwrap_or(u128::MAX));
            let var = &mut self.kernel.vars[var.0];
            (var.name, var.role) = (Some(position.name.to_lowercase()), Role::Named);
        }
        self.positions.insert(position, value);
        value
    }

    fn compute_position(&mut self, kind: PositionKind, axis: Option<usize>) -> Operand {
        use PositionKind::*;
        let (block, grid) = (self.instance.block, self.instance.grid_axes);
        match (kind, axis) {
            (Thread, Some(axis)) if block[axis] > 1 => {
                let index = self.register(Register::Thread(axis));
                self.knowledge.limit(index, (block[axis] - 1).into());
                index
            }
            (Block, Some(axis)) if grid[axis] => self.register(Register::Block(axis)),
            (GridDim, Some(axis)) if grid[axis] => self.register(Register::GridDim(axis)),
            (Thread | Block, Some(_)) => self.extent(0),
            (GridDim, Some(_)) => self.extent(1),
            (BlockDim, Some(axis)) => self.extent(block[axis]),
            (Thread | Block, None) => (0..3).rev().fold(self.extent(0), |outer, axis| {
                self.nest(outer, if kind == Thread { BlockDim } else { GridDim }, kind, Some(axis))
            }),
            (BlockDim | GridDim, None) => {
                (0..3).fold(self.extent(1), |product, axis| self.scale(product, kind, Some(axis)))
            }
            (Absolute, _) => {
                let block = self.compute_position(Block, axis);
                self.nest(block, BlockDim, Thread, axis)
            }
            (ThreadCount, _) => {
                let blocks = self.compute_position(GridDim, axis);
                self.scale(blocks, BlockDim, axis)
            }
            (Warp | Lane, _) => {
                let thread = self.compute_position(Thread, None);
                self.compute_with(if kind == Warp { Op::Div } else { Op::Rem }, thread, WARP_SIZE as u128)
            }
        }
    }

    fn scale(&mut self, value: Operand, extent: PositionKind, axis: Option<usize>) -> Operand {
        let extent = self.compute_position(extent, axis);
        self.compute(Op::Mul, &[value, extent])
    }

    /// `outer * extent + inner`.
    fn nest(
        &mut self,
        outer: Operand,
        extent: PositionKind,
        inner: PositionKind,
        axis: Option<usize>,
    ) -> Operand {
        let (first, inner) = (self.scale(outer, extent, axis), self.compute_position(inner, axis));
        self.compute(Op::Add, &[first, inner])
    }

    pub(super) fn register(&mut self, register: Register) -> Operand {
        let value = self.define(Action::Read(register), &[], ScalarType::U32);
        self.cast(value, self.position_type())
    }

    fn position_type(&self) -> ScalarType {
        if self.instance.is_small { ScalarType::U32 } else { self.usize() }
    }

    fn extent(&self, value: u32) -> Operand {
        Operand::new(self.position_type(), value.into())
    }
}
