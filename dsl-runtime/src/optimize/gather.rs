//! Gathers the checks that stand between loads, so that those loads are in flight together.
//!
//! If no check needs what is loaded, the loads go after the checks. Otherwise the checks go after the loads, and each
//! load tests for itself that it lies in its buffer. Either way the checks keep their order, and nothing that outlasts
//! a fault changes places with one.

use super::edit::{Definitions, Emitter, all_inside, with_body};
use super::loops::Counted;
use crate::ir::{
    Action, Alignment, Effect, Kernel, MemoryId, Op, Operand, ScalarType, Space, Stmt, Target,
    rewrite_bodies, walk,
};
use rustc_hash::{FxHashMap, FxHashSet};

/// A run takes no more loads, since each keeps values in registers until the end of the run.
const MOST_LOADS: usize = 32;

/// It pays if the loads outnumber their longest chain by so many.
const LEAST_OVERLAP: usize = 2;

/// Returns whether it has moved any.
pub(super) fn gather_checks(kernel: &mut Kernel) -> bool {
    let definitions = Definitions::of_body(&kernel.body);
    let mut has_changed = false;
    with_body(kernel, |kernel, body| {
        rewrite_bodies(body, &mut |body| {
            let mut rest = std::mem::take(body).into_iter();
            while let Some(first) = rest.as_slice().first() {
                let emitter = &mut Emitter { at: first.at, kernel, body };
                let plan = plan(emitter.kernel, rest.as_slice());
                let run = Vec::from_iter(rest.by_ref().take(plan.len));
                has_changed |= plan.order.is_some();
                match plan.order {
                    Some(Order::ChecksFirst(waits)) => sink_loads(emitter, run, &waits),
                    Some(Order::LoadsFirst) => sink_checks(emitter, &definitions, run),
                    None => body.extend(run),
                }
            }
        });
    });
    has_changed
}

/// What to do with the first `len` statements.
pub(super) struct Plan {
    pub len: usize,
    pub order: Option<Order>,
}

pub(super) enum Order {
    /// With whether each statement has to wait for the checks.
    ChecksFirst(Vec<bool>),
    LoadsFirst,
}

pub(super) fn plan(kernel: &Kernel, body: &[Stmt]) -> Plan {
    let waits = waiting_statements(kernel, body);
    let speculated = run_len(kernel, body, |stmt| is_check(stmt) || can_precede_checks(kernel, stmt));
    let len = waits.len().max(speculated).max(1);
    let order = if waits.len() == len { Order::ChecksFirst(waits) } else { Order::LoadsFirst };
    Plan { len, order: pays(kernel, &body[..len]).then_some(order) }
}

fn is_check(stmt: &Stmt) -> bool {
    matches!(stmt.action, Action::Check(_)) && stmt.args[0].var().is_some()
}

/// How many loads from global memory `stmt` is or holds.
fn loads_in(kernel: &Kernel, stmt: &Stmt) -> usize {
    let mut loads = 0;
    walk(std::slice::from_ref(stmt), &mut |inner| {
        let is_global = |memory: MemoryId| matches!(kernel.memories[memory.0].space, Space::Global { .. });
        loads += usize::from(match inner.action.effect() {
            Effect::Reads(memory) => is_global(memory),
            effect => effect == Effect::FillsShared,
        });
    });
    loads
}

fn run_len(kernel: &Kernel, body: &[Stmt], mut belongs: impl FnMut(&Stmt) -> bool) -> usize {
    let mut loads = 0;
    let fits = |stmt: &&Stmt| {
        belongs(stmt) && {
            loads += loads_in(kernel, stmt);
            loads <= MOST_LOADS
        }
    };
    body.iter().take_while(fits).count()
}

/// Whether `stmt` can run before checks that came first, even if they are about to fail.
fn can_precede_checks(kernel: &Kernel, stmt: &Stmt) -> bool {
    match stmt.action {
        Action::Load(memory, Alignment::Whole) => {
            kernel.memories[memory.0].space == Space::Global { writable: false }
                && kernel.vars[stmt.results[0].0].ty != ScalarType::Bool
        }
        _ => {
            all_inside(stmt, &mut Stmt::is_harmless)
                && !stmt.any(&mut |inner| matches!(inner.action, Action::Loop(..)))
        }
    }
}

/// Whether `stmt` can be put off until after checks that came later. What a thread leaves in local and shared memory
/// means nothing once it has faulted.
fn can_follow_checks(kernel: &Kernel, stmt: &Stmt) -> bool {
    let is_private = |inner: &Stmt| match inner.action.effect() {
        Effect::Writes(memory) => !matches!(kernel.memories[memory.0].space, Space::Global { .. }),
        effect => effect.is_pure() || effect == Effect::FillsShared,
    };
    let may_be_long = |inner: &Stmt| {
        matches!(inner.action, Action::Loop(..))
            && Counted::of(inner).and_then(|counted| counted.constant_passes(inner)).is_none()
    };
    all_inside(stmt, &mut { is_private }) && !stmt.any(&mut { may_be_long })
}

/// For the run of statements up to the first check that needs a load, whether each has to wait for the checks.
fn waiting_statements(kernel: &Kernel, body: &[Stmt]) -> Vec<bool> {
    let mut late = FxHashSet::default();
    let mut waits = Vec::new();
    let len = run_len(kernel, body, |stmt| {
        let needs_late = stmt.any(&mut |inner| inner.vars_read().any(|var| late.contains(&var)));
        let has_to_wait = !is_check(stmt) && (needs_late || !stmt.is_harmless());
        late.extend(stmt.results.iter().copied().filter(|_| has_to_wait));
        waits.push(has_to_wait);
        if is_check(stmt) { !needs_late } else { can_follow_checks(kernel, stmt) }
    });
    waits.truncate(len);
    waits
}

fn pays(kernel: &Kernel, run: &[Stmt]) -> bool {
    let has_load = |stmt: &Stmt| loads_in(kernel, stmt) > 0;
    let first_load = run.iter().position(has_load).unwrap_or(0);
    let last_load = run.iter().rposition(has_load).unwrap_or(0);
    if !run[first_load..last_load].iter().any(is_check) {
        return false;
    }
    // For each value, the longest chain of loads that leads to it.
    let mut chains = FxHashMap::default();
    for stmt in run {
        let before = stmt.vars_read().filter_map(|var| chains.get(&var).copied()).max().unwrap_or(0);
        chains.extend(stmt.results.iter().map(|&var| (var, before + usize::from(has_load(stmt)))));
    }
    run.iter().filter(|stmt| has_load(stmt)).count()
        >= chains.into_values().max().unwrap_or(0) + LEAST_OVERLAP
}

/// Checks that have been taken out of a run.
struct Gathered {
    checks: Vec<Stmt>,
    all_hold: Operand,
}

impl Gathered {
    fn new() -> Self {
        Self { checks: Vec::new(), all_hold: Operand::bool(true) }
    }

    fn add(&mut self, emitter: &mut Emitter, check: Stmt) {
        emitter.at = check.at;
        self.all_hold = emitter.compute(Op::And, &[self.all_hold, check.args[0]]);
        self.checks.push(check);
    }

    /// One branch, and behind it the search for the first that has failed.
    fn emit(mut self, emitter: &mut Emitter) {
        if let Some(last) = self.checks.last_mut() {
            last.args[0] = Operand::bool(false);
            self.checks.push(Stmt::new(emitter.at, Action::Exit, &[], &[]));
            emitter.push(Action::If(Vec::new(), self.checks), &[self.all_hold], &[]);
        }
    }
}

fn sink_loads(emitter: &mut Emitter, mut run: Vec<Stmt>, waits: &[bool]) {
    let after = run.split_off(run.iter().rposition(is_check).map_or(0, |last| last + 1));
    let mut gathered = Gathered::new();
    let mut late = Vec::new();
    for (stmt, &waits) in run.into_iter().zip(waits) {
        match waits {
            true => late.push(stmt),
            false if is_check(&stmt) => gathered.add(emitter, stmt),
            false => emitter.body.push(stmt),
        }
    }
    gathered.emit(emitter);
    emitter.body.extend(late.into_iter().chain(after));
}

fn sink_checks(emitter: &mut Emitter, definitions: &Definitions, mut run: Vec<Stmt>) {
    let after = run.split_off(
        run.iter().rposition(|stmt| matches!(stmt.action, Action::Load(..))).map_or(0, |last| last + 1),
    );
    let mut gathered = Gathered::new();
    for mut stmt in run {
        if is_check(&stmt) {
            gathered.add(emitter, stmt);
            continue;
        }
        if let (Action::Load(memory, _), false) = (&stmt.action, gathered.checks.is_empty()) {
            emitter.at = stmt.at;
            // The simulator would report what a failing thread reads, and must see the bad offsets of unchecked code.
            let own_test = (emitter.kernel.target != Target::Simulator)
                .then(|| lies_in_buffer(emitter, definitions, *memory, &stmt));
            stmt.args.push(own_test.flatten().unwrap_or(gathered.all_hold));
            stmt.action = Action::LoadIf(*memory);
        }
        emitter.body.push(stmt);
    }
    gathered.emit(emitter);
    emitter.body.extend(after);
}

/// A condition that makes `load` safe by itself, if it reads an aligned part of one element.
/// Unlike the checks before it, that does not wait for other loads.
fn lies_in_buffer(
    emitter: &mut Emitter,
    definitions: &Definitions,
    memory: MemoryId,
    load: &Stmt,
) -> Option<Operand> {
    let elements = emitter.kernel.memories[memory.0].elements?;
    let size = emitter.kernel.vars[load.results[0].0].ty.size();
    let (scale, lanes) = ((elements.bytes / size) as u128, load.results.len() as u128);
    // The offset is `(index + skipped) * scale + field`.
    let (start, constant) = definitions.with_constant(load.args[0], Op::Add).unwrap_or((load.args[0], 0));
    let (skipped, field) = (constant / scale, constant % scale);
    let index = match scale {
        1 => start,
        _ => definitions.with_constant(start, Op::Mul).filter(|&(_, factor)| factor == scale)?.0,
    };
    if field + lanes > scale || field % lanes != 0 || load.results.len() * size > elements.align.max(size) {
        return None;
    }
    let narrow = definitions
        .operands(index, Op::Cast)
        .map(|[narrow]| narrow)
        .filter(|&narrow| emitter.kernel.type_of(narrow) == ScalarType::U32 && skipped <= u32::MAX.into());
    let len = Operand::Var(elements.len);
    let Some(index) = narrow else {
        // A wide index may have wrapped, so only the offset tells where the load goes.
        let [offset, len] = [load.args[0], len].map(|operand| emitter.cast(operand, ScalarType::U64));
        let end = emitter.compute(Op::Mul, &[len, Operand::new(ScalarType::U64, scale)]);
        return Some(emitter.compute(Op::Lt, &[offset, end]));
    };
    let ty = emitter.kernel.type_of(len);
    // On this side, what is skipped does not change in a loop.
    let skipped = Operand::new(ty, skipped);
    let at_least_skipped = emitter.compute(Op::Max, &[len, skipped]);
    let rest = if constant < scale { len } else { emitter.compute(Op::Sub, &[at_least_skipped, skipped]) };
    let index = emitter.cast(index, ty);
    Some(emitter.compute(Op::Lt, &[index, rest]))
}
