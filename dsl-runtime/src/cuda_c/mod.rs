//! Prints IR as CUDA C, with the user's names and lines.

mod expr;
mod names;
mod plan;
mod stmt;

use crate::error::Location;
use crate::ir::{Action, Kernel, Memory, Param, Register, ScalarType, Space};
use expr::{Text, c_type, stored_type};
use rustc_hash::FxHashSet;
use std::fmt::Write;

/// More shared memory than this must be asked for at launch.
const STATIC_SHARED_BYTES: usize = 48 << 10;

/// A kernel's CUDA C.
pub(crate) struct Source {
    /// The name of the `__global__` function.
    pub entry: String,
    /// Bytes that a launch must add to its dynamic shared memory, for the arrays that lie there.
    pub launch_shared_bytes: usize,
    head: String,
    lines: Vec<(Option<Location>, String)>,
}

struct Printer<'a> {
    kernel: &'a Kernel,
    plan: plan::Plan,
    names: names::Names,
    /// How each variable is written: its name, or the expression that is folded into its use.
    texts: Vec<Option<Text>>,
    memories: Vec<String>,
    lines: Vec<(Option<Location>, String)>,
    depth: usize,
    /// The open blocks and loops, each with the label that a `goto` has given it.
    targets: Vec<stmt::Target>,
    launch_shared_bytes: usize,
}

pub(crate) fn print(kernel: &Kernel) -> Source {
    let mut names = names::Names::default();
    let entry = names.entry(kernel.name);
    let is_dynamic = |memory: &Memory| matches!(memory.space, Space::Shared { bytes: None, .. });
    let all_dynamic =
        kernel.memories.iter().any(is_dynamic) || kernel.fixed_shared_bytes() > STATIC_SHARED_BYTES;
    let mut printer = Printer {
        kernel,
        plan: plan::Plan::new(kernel),
        names,
        texts: vec![None; kernel.vars.len()],
        memories: vec![String::new(); kernel.memories.len()],
        lines: Vec::new(),
        depth: 0,
        targets: Vec::new(),
        launch_shared_bytes: if all_dynamic { kernel.fixed_shared_bytes() } else { 0 },
    };
    printer.signature(&entry);
    printer.depth = 1;
    printer.line(None, format!("if (!ww::follow_previous_kernel({})) return;", is_late_block(kernel)));
    printer.declare_memories(all_dynamic);
    if kernel.watches_faults() {
        printer.line(None, "u32 troubled_since = 0;");
    }
    printer.function_body();
    printer.depth = 0;
    printer.line(None, "}");
    let Printer { lines, launch_shared_bytes, .. } = printer;
    Source { entry, launch_shared_bytes, head: head(&lines), lines }
}

/// A cheap test whether few blocks start after this one, along the slowest axis that the kernel reads.
fn is_late_block(kernel: &Kernel) -> &'static str {
    let reads =
        |axis| kernel.any(|stmt| matches!(stmt.action, Action::Read(Register::Block(own)) if own == axis));
    match (reads(1), reads(2)) {
        (_, true) => "blockIdx.z + 8 >= gridDim.z",
        (true, _) => "blockIdx.y + 64 >= gridDim.y",
        _ => "blockIdx.x + 8192 >= gridDim.x",
    }
}

impl Printer<'_> {
    fn line(&mut self, at: Option<Location>, text: impl AsRef<str>) {
        self.lines.push((at, "    ".repeat(self.depth) + text.as_ref()));
    }

    fn signature(&mut self, entry: &str) {
        let kernel = self.kernel;
        let mut params = Vec::from_iter(kernel.params.iter().map(|param| match *param {
            Param::Scalar(var, _) => format!("const {} {}", c_type(kernel.vars[var.0].ty), self.name(var)),
            Param::Buffer(id, _) => {
                let (memory, name) = (&kernel.memories[id.0], self.names.fresh(&kernel.memories[id.0].name));
                self.memories[id.0].clone_from(&name);
                // `__restrict__` on a written buffer would let NVRTC move its accesses across barriers.
                match memory.space.is_writable() {
                    true => format!("{}* {name}", stored_type(memory.ty)),
                    false => format!("const {}* __restrict__ {name}", stored_type(memory.ty)),
                }
            }
        }));
        params.extend(kernel.uses_fault_slot().then(|| "ww::Fault* fault".into()));
        let threads = kernel.block.iter().product::<u32>();
        let blocks = kernel.min_blocks.map(|blocks| format!(", {blocks}")).unwrap_or_default();
        let params = params.iter().map(|param| format!("\n    {param}")).collect::<Vec<_>>().join(",");
        self.line(
            None,
            format!(
                "extern \"C\" __global__ void __launch_bounds__({threads}{blocks}) {entry}({params})\n{{"
            ),
        );
    }

    fn declare_memories(&mut self, all_dynamic: bool) {
        if all_dynamic {
            let align_of =
                |memory: &Memory| if let Space::Shared { align, .. } = memory.space { align } else { 1 };
            let align = self.kernel.memories.iter().map(align_of).max().unwrap_or(1);
            self.line(None, format!("extern __shared__ __align__({align}) u8 shared_memory[];"));
        }
        for (id, (memory, used)) in self.kernel.memories.iter().zip(self.kernel.memories_in_use()).enumerate()
        {
            if !used || matches!(memory.space, Space::Global { .. }) {
                continue;
            }
            let (name, ty) = (self.names.fresh(memory.display_name()), stored_type(memory.ty));
            let declaration = match &memory.space {
                Space::Shared { bytes: Some(bytes), align, .. } if !all_dynamic => {
                    format!(
                        "__shared__ __align__({align}) {ty} {name}[{}];",
                        (bytes / memory.ty.size()).max(1)
                    )
                }
                Space::Shared { offset, .. } => {
                    format!("{ty}* const {name} = ({ty}*)(shared_memory + {offset});")
                }
                // It is a loop, since NVRTC 12.1 can hang on 128-bit arrays that have only constant stores.
                Space::Local { len, starts_zeroed: true } => {
                    let i = self.names.fresh("zeroed");
                    format!(
                        "{ty} {name}[{}]; for (int {i} = 0; {i} < {len}; ++{i}) {name}[{i}] = {{}};",
                        len.max(&1)
                    )
                }
                Space::Local { len, .. } => format!("{ty} {name}[{}];", len.max(&1)),
                Space::Table(values) => {
                    // Not every float has a literal.
                    let bits = memory.ty.unsigned();
                    let values: Vec<_> =
                        values.iter().map(|value| expr::constant(bits, *value).text).collect();
                    let table = self.names.fresh(&format!("{name}_bits"));
                    self.line(
                        None,
                        format!("static const {} {table}[] = {{{}}};", c_type(bits), values.join(", ")),
                    );
                    format!("const {ty}* const {name} = (const {ty}*){table};")
                }
                Space::Global { .. } => unreachable!("skipped above"),
            };
            self.line(None, declaration);
            self.memories[id] = name;
        }
    }
}

/// The identifiers in `text`, with their namespaces.
fn identifiers(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_' && c != ':').filter(|word| !word.is_empty())
}

/// The type names and helpers that `lines` need.
fn head(lines: &[(Option<Location>, String)]) -> String {
    let mut used: FxHashSet<&str> = lines.iter().flat_map(|(_, line)| identifiers(line)).collect();
    let mut helpers = Vec::new();
    for section in include_str!("helpers.cuh").rsplit("//// ") {
        let (name, text) = section.split_once('\n').unwrap_or_default();
        if used.contains(&*format!("ww::{name}")) {
            used.extend(identifiers(text));
            helpers.push(text.trim_end());
        }
    }
    helpers.reverse();

    use ScalarType::*;
    let integers = [
        (I8, U8, "char"),
        (I16, U16, "short"),
        (I32, U32, "int"),
        (I64, U64, "long long"),
        (I128, U128, "__int128"),
    ];
    let mut head = String::new();
    for (signed, unsigned, c_name) in integers {
        for (ty, sign) in [(signed, "signed"), (unsigned, "unsigned")]
            .into_iter()
            .filter(|(ty, _)| used.contains(c_type(*ty)))
        {
            let _ = writeln!(head, "typedef {sign} {c_name} {};", c_type(ty));
        }
    }
    if !helpers.is_empty() {
        let _ = write!(head, "\nnamespace ww {{\n{}\n}}\n", helpers.join("\n\n"));
    }
    head + "\n"
}

impl Source {
    /// For people: a `#line` wherever the Rust line changes.
    pub fn readable(&self) -> String {
        self.render(false)
    }

    /// For NVRTC: a `#line` before every statement, since C counts on from the last one.
    pub fn exact(&self) -> String {
        self.render(true)
    }

    fn render(&self, exact: bool) -> String {
        let (mut text, mut last) = (self.head.clone(), Location::default());
        for (at, line) in &self.lines {
            if let Some(at) = at.filter(|at| at.line > 0 && (exact || *at != last)) {
                let file = if at.file == last.file {
                    String::new()
                } else {
                    format!(" {}", names::string_literal(at.file))
                };
                let _ = writeln!(text, "#line {}{file}", at.line);
                last = at;
            }
            let _ = writeln!(text, "{line}");
        }
        text
    }
}
