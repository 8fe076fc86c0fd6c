//! Turns a kernel's tree, with the signature of a launch, into IR, and hands that to the optimiser.
//!
//! Lowering runs the function on *symbolic* values: an aggregate is a tree whose leaves are constants or IR
//! variables, and a reference names the place that it points to. A value has exactly the references that its Rust
//! type has. So lowering needs no types beyond the slots, inlines every call and closure, and folds whatever is known, `#[comptime]` values among it.
//!
//! [`builder`] emits and folds statements; [`control`] joins paths; [`storage`], [`memory`] and [`place`]
//! hold values; the other modules each lower one kind of syntax.

mod arguments;
mod builder;
mod call;
mod closure;
mod constant;
mod control;
mod expr;
mod hardware;
mod indexed;
mod intrinsic;
mod iterate;
mod memory;
mod operator;
mod pattern;
mod place;
mod position;
mod projection;
mod report;
mod storage;
mod value;

pub(crate) use report::PRINT_WORDS;

use crate::describe::tree::Position;
use crate::describe::{Describer, Token};
use crate::error::{Error, Location, Result};
use crate::ir::{FloatMode, Kernel, MemoryId, Operand, ScalarType, Stmt, Target};
use crate::optimize::optimize;
use rustc_hash::{FxHashMap, FxHashSet};

/// The options of `#[kernel]`.
#[allow(missing_docs)]
pub struct KernelOptions {
    pub name: &'static str,
    pub floats: FloatMode,
    pub no_terminate: bool,
    pub no_premises: bool,
    pub dynamic_addresses: bool,
    pub max_threads: u32,
    pub min_blocks: Option<u32>,
    pub max_registers: Option<u32>,
}

impl KernelOptions {
    /// A number of blocks that fit a multiprocessor only within `max_registers`. Every NVRTC takes a limit in this form.
    fn blocks_to_limit_registers(&self, block: [u32; 3]) -> Option<u32> {
        const REGISTERS: u32 = 1 << 16;
        let threads = block.iter().product::<u32>().next_multiple_of(crate::ir::WARP_SIZE as u32);
        Some(REGISTERS.div_ceil(self.max_registers? * threads))
    }
}

/// What selects a compiled kernel, beside the arguments' signature.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Instance {
    pub describer: Describer,
    pub block: [u32; 3],
    /// Along which axes the grid has more than one block. The first always counts as such.
    pub grid_axes: [bool; 3],
    /// Whether the number of threads, every length and every `usize` argument fit 31 bits.
    pub is_small: bool,
    /// Whether `usize` has 32 bits.
    pub narrow_addresses: bool,
    pub checked: bool,
    /// Whether the kernel may leave checks to the host, which has to confirm them for each launch.
    pub may_have_premises: bool,
}

impl Instance {
    pub fn without_premises(self) -> Self {
        Self { may_have_premises: false, ..self }
    }
}

/// Why a piece of code yields no value.
enum Stop {
    /// Control has left: the rest of the block is unreachable.
    Diverged,
    Error(Error),
}

type Flow<T = value::Value> = std::result::Result<T, Stop>;

struct Lowerer {
    instance: Instance,
    may_terminate: bool,
    kernel: Kernel,
    at: Location,
    /// The statements of the innermost open block.
    block: Vec<Stmt>,
    /// Statements for the top of the kernel.
    prologue: Vec<Stmt>,
    knowledge: builder::Knowledge,
    frames: Vec<control::Frame>,
    calls: Vec<call::Activation>,
    /// Orders the creation of frames and variables, and reads of the latter.
    clock: u64,
    positions: FxHashMap<Position, Operand>,
    /// The targets of references, and the functions, that have a tag. It is an index into this.
    numbered_forms: Vec<value::Form>,
    /// By the address of the function that describes each.
    constants: FxHashMap<usize, value::Value>,
    /// The names of the variables that open loops were found to change, each with that loop.
    changed_in_loops: FxHashSet<(control::LoopId, String)>,
    /// The launch values that the parameters have taken.
    values_bound: usize,
    print_buffer: Option<MemoryId>,
    /// The product of the lengths of the arrays whose elements are being written out.
    written_out: usize,
}

/// Lowering recurses as deep as the user's calls and expressions nest, which a caller's stack may not allow.
const STACK_BYTES: usize = 256 << 20;

pub(crate) fn lower(
    options: &KernelOptions,
    instance: Instance,
    signature: &[Token],
    target: Target,
) -> Result<Kernel> {
    let run = || {
        let KernelOptions { name, floats, .. } = *options;
        let min_blocks = options.min_blocks.max(options.blocks_to_limit_registers(instance.block));
        let mut lowerer = Lowerer {
            instance,
            may_terminate: !options.no_terminate,
            kernel: Kernel { name, target, floats, min_blocks, block: instance.block, ..Kernel::default() },
            at: Location::default(),
            block: Vec::new(),
            prologue: Vec::new(),
            knowledge: builder::Knowledge::default(),
            frames: Vec::new(),
            calls: Vec::new(),
            clock: 0,
            positions: FxHashMap::default(),
            numbered_forms: Vec::new(),
            constants: FxHashMap::default(),
            changed_in_loops: FxHashSet::default(),
            values_bound: 0,
            print_buffer: None,
            written_out: 1,
        };
        if let Err(Stop::Error(error)) = lowerer.entry(signature) {
            return Err(error);
        }
        let Lowerer { mut kernel, prologue, block, clock, .. } = lowerer;
        kernel.body = [prologue, block].concat();
        kernel.last_label = clock as usize;
        optimize(&mut kernel, instance.may_have_premises);
        storage::check_local_bytes(&kernel)?;
        Ok(kernel)
    };
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, run);
        let thread = thread
            .map_err(|error| Error::Compile(format!("cannot start a thread to compile on: {error}")))?;
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

impl Lowerer {
    fn error(&self, message: impl std::fmt::Display) -> Stop {
        Stop::Error(Error::Compile(format!(
            "cannot compile kernel `{}`: {}: {message}",
            self.kernel.name, self.at
        )))
    }

    /// Lowering has found something else than rustc's types promise.
    fn unexpected(&self, expected: &str) -> Stop {
        self.error(format!("expected {expected} here; this is a fault in Warpwright, so please report it"))
    }

    /// `ty`, with `usize` and `isize` at this kernel's width.
    fn resolve(&self, ty: ScalarType) -> ScalarType {
        match (ty, self.instance.narrow_addresses) {
            (ScalarType::Usize, true) => ScalarType::U32,
            (ScalarType::Isize, true) => ScalarType::I32,
            _ => ty.in_memory(),
        }
    }

    fn usize(&self) -> ScalarType {
        self.resolve(ScalarType::Usize)
    }

    fn size(&self, value: usize) -> Operand {
        Operand::new(self.usize(), value as u128)
    }

    fn tick(&mut self) -> u64 {
        self.clock += 1;
        self.clock
    }
}
