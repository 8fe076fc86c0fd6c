//! A kernel as a flat list of instructions over numbered registers.

use crate::error::Location;
use crate::ir::{Action, Kernel, Label, Memory, Op, Operand, Param, ScalarType, Space, Stmt};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub(super) struct Program {
    pub instructions: Vec<Instruction>,
    /// What a thread's registers start as: constants and zeros.
    pub registers: Vec<u128>,
    pub memories: Vec<Memory>,
    /// For each local array, its first register.
    pub local_starts: Vec<usize>,
    /// Each parameter, and the register and type of a scalar one.
    pub params: Vec<(Param, usize, ScalarType)>,
    pub fixed_shared_bytes: usize,
}

pub(super) struct Instruction {
    pub code: Code,
    pub args: SmallVec<[u32; 4]>,
    pub results: SmallVec<[u32; 4]>,
    /// The type that is computed on, loaded or stored.
    pub ty: ScalarType,
    pub at: Location,
    /// Whether it lies in a loop with atomics, which may be waiting for another thread.
    pub may_spin: bool,
}

pub(super) enum Code {
    /// With the type of the result. The most common instruction has its registers at hand.
    Compute(Op, ScalarType, [u32; 3], u32),
    JumpUnless(usize),
    Jump(usize),
    /// The end of a loop's pass, and whether that loop has atomics.
    Repeat(usize, bool),
    /// Any other action without a body.
    Do(Action),
}

struct Builder<'a> {
    kernel: &'a Kernel,
    program: Program,
    registers: FxHashMap<Operand, u32>,
    /// Jumps whose target is still to come.
    breaks: Vec<(Label, usize)>,
    may_spin: bool,
}

impl Program {
    pub fn new(kernel: &Kernel) -> Self {
        let program = Self {
            instructions: Vec::new(),
            registers: Vec::new(),
            memories: kernel.memories.clone(),
            local_starts: Vec::new(),
            params: Vec::new(),
            fixed_shared_bytes: kernel.fixed_shared_bytes(),
        };
        let mut builder =
            Builder { kernel, program, registers: FxHashMap::default(), breaks: Vec::new(), may_spin: false };
        for (memory, used) in kernel.memories.iter().zip(kernel.memories_in_use()) {
            let start = builder.program.registers.len();
            builder.program.local_starts.push(start);
            if let (Space::Local { len }, true) = (&memory.space, used) {
                builder.program.registers.resize(start + len, 0);
            }
        }
        for &param in &kernel.params {
            let (register, ty) = match param {
                Param::Scalar(var, _) => (builder.register(Operand::Var(var)), kernel.vars[var.0].ty),
                Param::Buffer(..) => (0, ScalarType::U64),
            };
            builder.program.params.push((param, register as usize, ty));
        }
        builder.block(&kernel.body);
        builder.push(&Stmt::new(Location::default(), Action::Exit, &[], &[]), Code::Do(Action::Exit));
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
            code,
            args: stmt.args.iter().map(|arg| self.register(*arg)).collect(),
            results: stmt.results.iter().map(|var| self.register(Operand::Var(*var))).collect(),
            ty: typed.map_or(ScalarType::U32, |operand| self.kernel.type_of(operand)),
            at: stmt.at,
            may_spin: self.may_spin,
        };
        self.program.instructions.push(instruction);
        self.program.instructions.len() - 1
    }

    /// Points the jump at `from` to the next instruction.
    fn land(&mut self, from: usize) {
        let here = self.program.instructions.len();
        if let Code::Jump(target) | Code::JumpUnless(target) = &mut self.program.instructions[from].code {
            *target = here;
        }
    }

    fn land_breaks(&mut self, label: Label) {
        for (_, from) in Vec::from_iter(self.breaks.extract_if(.., |(to, _)| *to == label)) {
            self.land(from);
        }
    }

    fn block(&mut self, body: &[Stmt]) {
        for stmt in body {
            match &stmt.action {
                Action::Compute(op) => {
                    let args =
                        std::array::from_fn(|index| self.register(stmt.args[index.min(stmt.args.len() - 1)]));
                    let (ty, result) = (
                        self.kernel.vars[stmt.results[0].0].ty,
                        self.register(Operand::Var(stmt.results[0])),
                    );
                    self.push(stmt, Code::Compute(*op, ty, args, result));
                }
                Action::If(then, otherwise) => {
                    let test = self.push(stmt, Code::JumpUnless(0));
                    self.block(then);
                    let skip = (!otherwise.is_empty()).then(|| self.push(stmt, Code::Jump(0)));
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
                    self.block(inner);
                    self.push(stmt, Code::Repeat(start, has_atomics));
                    self.may_spin = outer;
                    self.land_breaks(*label);
                }
                Action::Break(label) => {
                    let jump = self.push(stmt, Code::Jump(0));
                    self.breaks.push((*label, jump));
                }
                Action::Ptx(_, fallback) => self.block(fallback),
                // There is no optimiser and no cache.
                Action::OpenEnded | Action::Prefetch => {}
                action => drop(self.push(stmt, Code::Do(action.clone()))),
            }
        }
    }
}
