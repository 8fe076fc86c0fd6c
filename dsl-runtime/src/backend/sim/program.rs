//! A kernel as a flat list of instructions over numbered registers.

use super::compute::Operation;
use crate::error::Location;
use crate::ir::{
    self, Action, Alignment, Kernel, Label, Memory, MemoryId, Op, Operand, Param, Register, Role, ScalarType,
    Space, Stmt, VarId,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::collections::hash_map::Entry;

pub(super) struct Program {
    /// One for each instruction. They lie apart so that a long kernel stays in the cache.
    pub codes: Vec<Code>,
    pub instructions: Vec<Instruction>,
    /// What a thread's registers start as: constants and zeros.
    pub registers: Vec<u128>,
    /// How many of the first registers a thread may read before it assigns them. It can take over the others from
    /// a thread that has ended.
    pub mutable_registers: usize,
    /// The special registers that the kernel reads, each with the register that holds it from a thread's start.
    pub specials: Vec<(Register, u32)>,
    /// Whether there are barriers or warp operations.
    pub has_meetings: bool,
    pub has_atomics: bool,
    pub memories: Vec<Memory>,
    /// For each local array, its first register.
    pub local_starts: Vec<usize>,
    /// Each parameter, and the register and type of a scalar one.
    pub params: Vec<(Param, usize, ScalarType)>,
    pub fixed_shared_bytes: usize,
}

pub(super) struct Instruction {
    /// `None` for what has a body, which has become jumps.
    pub action: Option<Action>,
    pub args: SmallVec<[u32; 4]>,
    pub results: SmallVec<[u32; 4]>,
    /// The type that is computed on, loaded or stored.
    pub ty: ScalarType,
    pub at: Location,
    /// Whether it lies in a loop with atomics, which may be waiting for another thread.
    pub may_spin: bool,
}

/// What a thread does at an instruction. The common ones have their registers at hand.
#[derive(Clone, Copy)]
pub(super) enum Code {
    Compute {
        operation: Operation,
        args: [u32; 3],
        result: u32,
    },
    /// An operation that is not among the common ones.
    Evaluate {
        op: Op,
        from: ScalarType,
        to: ScalarType,
        args: [u32; 3],
        result: u32,
    },
    Load(Transfer),
    Store(Transfer),
    /// Does the instruction's action only if the condition is false.
    Check(Condition),
    JumpUnless(Condition, usize),
    /// The end of a loop's pass, and whether that loop has atomics.
    Repeat(usize, bool),
    /// A barrier or a warp operation.
    Wait,
    WatchFaults,
    Exit,
    /// Does the instruction's action.
    Do,
}

/// It holds if the first register is below the second. A truth value is compared with `false`.
#[derive(Clone, Copy)]
pub(super) struct Condition(pub u32, pub u32);

/// A load or store of one scalar. `offset` and `value` are registers.
#[derive(Clone, Copy)]
pub(super) struct Transfer {
    pub memory: MemoryId,
    pub ty: ScalarType,
    /// Whether it moves 32 bits of global or shared memory, which is the most common case.
    pub is_word: bool,
    pub offset: u32,
    pub value: u32,
}

struct Builder<'a> {
    kernel: &'a Kernel,
    program: Program,
    registers: FxHashMap<Operand, u32>,
    /// Jumps whose target is still to come.
    breaks: Vec<(Label, usize)>,
    may_spin: bool,
    use_counts: Vec<usize>,
    /// The last instruction that a jump may lead to.
    last_target: usize,
}

impl Program {
    pub fn new(kernel: &Kernel) -> Self {
        let program = Self {
            codes: Vec::new(),
            instructions: Vec::new(),
            registers: Vec::new(),
            mutable_registers: 0,
            specials: Vec::new(),
            has_atomics: kernel.any(|stmt| matches!(stmt.action, Action::Atomic(..))),
            has_meetings: kernel.any(|stmt| matches!(stmt.action, Action::Barrier | Action::Warp(_))),
            memories: kernel.memories.clone(),
            local_starts: Vec::new(),
            params: Vec::new(),
            fixed_shared_bytes: kernel.fixed_shared_bytes(),
        };
        let mut builder = Builder {
            kernel,
            program,
            registers: FxHashMap::default(),
            breaks: Vec::new(),
            may_spin: false,
            use_counts: kernel.use_counts(),
            last_target: 0,
        };
        for (memory, used) in kernel.memories.iter().zip(kernel.memories_in_use()) {
            let start = builder.program.registers.len();
            builder.program.local_starts.push(start);
            if let (Space::Local { len, .. }, true) = (&memory.space, used) {
                builder.program.registers.resize(start + len, 0);
            }
        }
        ir::walk(&kernel.body, &mut |stmt| {
            for &var in &stmt.results {
                if kernel.vars[var.0].role == Role::Mutable {
                    builder.register(Operand::Var(var));
                }
            }
        });
        builder.program.mutable_registers = builder.program.registers.len();
        for &param in &kernel.params {
            let (register, ty) = match param {
                Param::Scalar(var, _) => (builder.register(Operand::Var(var)), kernel.vars[var.0].ty),
                Param::Buffer(..) => (0, ScalarType::U64),
            };
            builder.program.params.push((param, register as usize, ty));
        }
        builder.block(&kernel.body);
        builder.push(&Stmt::new(Location::default(), Action::Exit, &[], &[]), Code::Exit);
        builder.program
    }
}

impl Builder<'_> {
    fn register(&mut self, operand: Operand) -> u32 {
        *self.registers.entry(operand).or_insert_with(|| {
            self.program.registers.push(operand.bits().unwrap_or(0));
            self.program.registers.len() as u32 - 1
        })
    }

    fn push(&mut self, stmt: &Stmt, code: Code) -> usize {
        let typed = match stmt.action {
            Action::Compute(_) => stmt.args.first().copied(),
            _ => stmt.results.first().copied().map(Operand::Var).or(stmt.args.last().copied()),
        };
        let instruction = Instruction {
            action: stmt.action.bodies().next().is_none().then(|| stmt.action.clone()),
            args: stmt.args.iter().map(|arg| self.register(*arg)).collect(),
            results: stmt.results.iter().map(|var| self.register(Operand::Var(*var))).collect(),
            ty: typed.map_or(ScalarType::U32, |operand| self.kernel.type_of(operand)),
            at: stmt.at,
            may_spin: self.may_spin,
        };
        self.program.codes.push(code);
        self.program.instructions.push(instruction);
        self.program.instructions.len() - 1
    }

    /// The condition for the next instruction. It takes the place of a `<` just before that nothing else uses.
    fn condition(&mut self, truth: Operand) -> Condition {
        let register = self.register(truth);
        if let Some(&Code::Compute { operation, args: [a, b, _], result }) = self.program.codes.last()
            && operation.is(Op::Lt)
            && result == register
            && truth.var().is_some_and(|var| self.use_counts[var.0] == 1)
            && self.last_target < self.program.codes.len()
        {
            self.program.codes.pop();
            self.program.instructions.pop();
            return Condition(a, b);
        }
        Condition(self.register(Operand::bool(false)), register)
    }

    /// A jump that is always taken.
    fn jump(&mut self, stmt: &Stmt) -> usize {
        let never = self.condition(Operand::bool(false));
        self.push(stmt, Code::JumpUnless(never, 0))
    }

    /// Points the jump at `from` to the next instruction.
    fn land(&mut self, from: usize) {
        let here = self.program.instructions.len();
        self.last_target = here;
        if let Code::JumpUnless(_, target) = &mut self.program.codes[from] {
            *target = here;
        }
    }

    fn land_breaks(&mut self, label: Label) {
        for (_, from) in Vec::from_iter(self.breaks.extract_if(.., |(to, _)| *to == label)) {
            self.land(from);
        }
    }

    /// The code of a statement that does not jump, unless it needs none.
    fn code(&mut self, stmt: &Stmt) -> Option<Code> {
        Some(match (&stmt.action, &stmt.args[..], &stmt.results[..]) {
            (&Action::Compute(op), args, &[result]) => {
                let from = self.kernel.type_of(args[0]);
                let args = std::array::from_fn(|index| self.register(args[index.min(args.len() - 1)]));
                return self.compute(op, from, args, result);
            }
            (&Action::Read(special), _, &[result]) => {
                let register = self.special(special);
                return self.compute(Op::Copy, ScalarType::U32, [register; 3], result);
            }
            (&Action::Load(memory, _), &[offset], &[result]) => {
                Code::Load(self.transfer(memory, offset, Operand::Var(result)))
            }
            (&Action::Store(memory, _), &[offset, value], _) => {
                Code::Store(self.transfer(memory, offset, value))
            }
            (Action::Check(_), &[condition, ..], _) => Code::Check(self.condition(condition)),
            (Action::Barrier | Action::Warp(_), ..) => Code::Wait,
            (Action::WatchFaults, ..) => Code::WatchFaults,
            (Action::Exit, ..) => Code::Exit,
            _ => Code::Do,
        })
    }

    fn compute(&mut self, op: Op, from: ScalarType, args: [u32; 3], result: VarId) -> Option<Code> {
        let to = self.kernel.vars[result.0].ty;
        let result = Operand::Var(result);
        let operation = Operation::find(op, from, to);
        // A special register never changes, so a copy can share it. Mutable variables have their registers by now.
        if operation.is_some_and(|operation| operation.is(Op::Copy))
            && self.program.specials.iter().any(|&(_, register)| register == args[0])
            && let Entry::Vacant(entry) = self.registers.entry(result)
        {
            entry.insert(args[0]);
            return None;
        }
        let result = self.register(result);
        Some(match operation {
            Some(operation) => Code::Compute { operation, args, result },
            None => Code::Evaluate { op, from, to, args, result },
        })
    }

    fn special(&mut self, special: Register) -> u32 {
        let Program { specials, registers, .. } = &mut self.program;
        let index = specials.iter().position(|&(known, _)| known == special).unwrap_or_else(|| {
            specials.push((special, registers.len() as u32));
            registers.push(0);
            specials.len() - 1
        });
        specials[index].1
    }

    fn transfer(&mut self, memory: MemoryId, offset: Operand, value: Operand) -> Transfer {
        let ty = self.kernel.type_of(value);
        let space = &self.kernel.memories[memory.0].space;
        let is_word = ty.size() == 4 && matches!(space, Space::Global { .. } | Space::Shared { .. });
        Transfer { memory, ty, is_word, offset: self.register(offset), value: self.register(value) }
    }

    fn block(&mut self, body: &[Stmt]) {
        for stmt in body {
            match &stmt.action {
                Action::If(then, otherwise) => {
                    let condition = self.condition(stmt.args[0]);
                    let test = self.push(stmt, Code::JumpUnless(condition, 0));
                    self.block(then);
                    let skip = (!otherwise.is_empty()).then(|| self.jump(stmt));
                    self.land(test);
                    self.block(otherwise);
                    skip.into_iter().for_each(|skip| self.land(skip));
                }
                Action::Block(label, inner) => {
                    self.block(inner);
                    self.land_breaks(*label);
                }
                Action::Loop(label, _, inner) => {
                    let has_atomics = stmt.any(&mut |stmt| matches!(stmt.action, Action::Atomic(..)));
                    let (start, outer) = (self.program.instructions.len(), self.may_spin);
                    self.may_spin |= has_atomics;
                    self.last_target = start;
                    self.block(inner);
                    self.push(stmt, Code::Repeat(start, has_atomics));
                    self.may_spin = outer;
                    self.land_breaks(*label);
                }
                Action::Break(label) => {
                    let jump = self.jump(stmt);
                    self.breaks.push((*label, jump));
                }
                Action::LoadIf(memory) => {
                    let condition = self.condition(stmt.args[1]);
                    let test = self.push(stmt, Code::JumpUnless(condition, 0));
                    let load = Action::Load(*memory, Alignment::Whole);
                    self.block(&[Stmt::new(stmt.at, load, &stmt.args[..1], &stmt.results)]);
                    self.land(test);
                }
                // There is no optimiser and no cache.
                Action::OpenEnded | Action::Prefetch => {}
                _ => {
                    if let Some(code) = self.code(stmt) {
                        self.push(stmt, code);
                    }
                }
            }
        }
    }
}
