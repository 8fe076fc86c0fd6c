//! Merges the accesses to one element of a buffer into vectors, as far as the elements are aligned.

use super::edit::{Definitions, Emitter, with_body};
use crate::ir::{Action, Alignment, Effect, Kernel, MemoryId, Op, Operand, ScalarType, Stmt, Target, VarId};
use rustc_hash::FxHashMap;

/// The aligned bytes that one instruction could move, as scalars of `size` bytes from `start + first` on.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Window {
    memory: MemoryId,
    size: usize,
    start: Operand,
    first: u128,
    lanes: usize,
}

struct Merger<'a> {
    kernel: &'a mut Kernel,
    definitions: Definitions,
    /// For the windows in scope, the result of their first load. Writable ones count only until memory may change.
    leaders: FxHashMap<(Window, usize), VarId>,
    changes_of_memory: usize,
    /// By that result, the lane and the result of each load from the window.
    groups: FxHashMap<VarId, Vec<(usize, VarId)>>,
    /// For the results of merged loads, the lanes that they now come from.
    lanes: FxHashMap<VarId, VarId>,
}

pub(super) fn merge_accesses(kernel: &mut Kernel) {
    with_body(kernel, |kernel, body| {
        let mut merger = Merger {
            kernel,
            definitions: Definitions::of_body(body),
            leaders: FxHashMap::default(),
            changes_of_memory: 0,
            groups: FxHashMap::default(),
            lanes: FxHashMap::default(),
        };
        merger.group_loads(body);
        merger.rewrite(body);
    });
}

impl Merger<'_> {
    /// The window and the lane of a scalar access.
    fn locate(&self, stmt: &Stmt) -> Option<(Window, usize)> {
        let (memory, ty) = match (&stmt.action, &stmt.args[..], &stmt.results[..]) {
            (Action::Load(memory, _), _, [result]) => (*memory, self.kernel.vars[result.0].ty),
            (Action::Store(memory, _), [_, value], _) => (*memory, self.kernel.type_of(*value)),
            _ => return None,
        };
        let lanes = self.kernel.memories[memory.0].elements?.align / ty.size();
        let offset = stmt.args[0];
        let (start, field) = match offset {
            Operand::Const(constant) => (Operand::new(constant.ty, 0), constant.bits),
            Operand::Var(_) => self.definitions.with_constant(offset, Op::Add).unwrap_or((offset, 0)),
        };
        let factor =
            start.bits().or(self.definitions.with_constant(start, Op::Mul).map(|(_, factor)| factor))?;
        (lanes > 1 && ty != ScalarType::Bool && factor % lanes as u128 == 0).then(|| {
            let lane = field % lanes as u128;
            (Window { memory, size: ty.size(), start, first: field - lane, lanes }, lane as usize)
        })
    }

    /// The simulator would report a load of what the program does not read, if that is unwritten or being written.
    fn may_read_more(&self) -> bool {
        self.kernel.target != Target::Simulator
    }

    fn group_loads(&mut self, body: &[Stmt]) {
        let mut opened = Vec::new();
        for stmt in body {
            let effect = stmt.action.effect();
            let separates = if self.may_read_more() {
                matches!(stmt.action, Action::Loop(..))
            } else {
                !effect.is_pure()
            };
            self.changes_of_memory += usize::from(effect.changes_memory() || separates);
            stmt.action.bodies().for_each(|inner| self.group_loads(inner));
            if let (Some((window, lane)), [result]) = (self.locate(stmt), &stmt.results[..]) {
                let is_writable = self.kernel.memories[window.memory.0].space.is_writable();
                let key =
                    (window, if is_writable || !self.may_read_more() { self.changes_of_memory } else { 0 });
                let leader = *self.leaders.entry(key).or_insert_with(|| {
                    opened.push(key);
                    *result
                });
                self.groups.entry(leader).or_default().push((lane, *result));
            }
        }
        opened.iter().for_each(|key| _ = self.leaders.remove(key));
    }

    fn rewrite(&mut self, body: &mut Vec<Stmt>) {
        // The stores to one window that nothing has needed yet, with their lanes.
        let mut stores: Vec<(usize, Stmt)> = Vec::new();
        let mut open = None;
        for mut stmt in std::mem::take(body) {
            let place = self.locate(&stmt);
            let stored = place.filter(|_| stmt.results.is_empty());
            let continues = match (stored, stmt.action.effect()) {
                (Some((window, lane)), _) => {
                    open == Some(window) && stores.iter().all(|(other, _)| *other != lane)
                }
                (_, Effect::Reads(memory)) => !self.kernel.memories[memory.0].space.is_writable(),
                (_, effect) => matches!(effect, Effect::None | Effect::Hints),
            };
            if !continues && let Some(window) = open.take() {
                self.flush(window, &mut stores, body);
            }
            stmt.action.bodies_mut().for_each(|inner| self.rewrite(inner));
            match (stored, place) {
                (Some((window, lane)), _) => {
                    open = Some(window);
                    stores.push((lane, stmt));
                }
                (_, Some((window, _))) => self.load(window, stmt, body),
                _ => body.push(stmt),
            }
        }
        open.into_iter().for_each(|window| self.flush(window, &mut stores, body));
    }

    fn load(&mut self, window: Window, stmt: Stmt, body: &mut Vec<Stmt>) {
        let result = stmt.results[0];
        let ty = self.kernel.vars[result.0].ty;
        let group = self.groups.remove(&result).unwrap_or_default();
        // The smallest aligned part of the window that holds them all.
        let width =
            (group.iter().fold(0, |bits, (lane, _)| bits | (lane ^ group[0].0)) + 1).next_power_of_two();
        let is_read = |wanted| group.iter().any(|(lane, _)| lane % width == wanted);
        let merges = width > 1 && (self.may_read_more() || (0..width).all(is_read));
        let emitter = &mut Emitter { kernel: self.kernel, body, at: stmt.at };
        if merges {
            let first = group[0].0 / width * width;
            let vector = Vec::from_iter((0..width).map(|_| emitter.kernel.temporary(ty)));
            self.lanes.extend(group.iter().map(|&(lane, member)| (member, vector[lane - first])));
            let offset = window.offset(emitter, first);
            emitter.push(stmt.action.clone(), &[offset], &vector);
        }
        match self.lanes.get(&result) {
            Some(&lane) => {
                let value = reinterpret(emitter, Operand::Var(lane), ty);
                emitter.push(Action::Compute(Op::Copy), &[value], &[result]);
            }
            None => emitter.body.push(stmt),
        }
    }

    /// Emits `stores` as the widest vectors that they fill.
    fn flush(&mut self, window: Window, stores: &mut Vec<(usize, Stmt)>, body: &mut Vec<Stmt>) {
        stores.sort_by_key(|(lane, _)| *lane);
        while let Some((lane, first)) = stores.first() {
            let fills = |&width: &usize| {
                lane % width == 0 && stores.get(width - 1).is_some_and(|last| last.0 == lane + width - 1)
            };
            let width = [16, 8, 4, 2].into_iter().find(fills).unwrap_or(1);
            let emitter = &mut Emitter { kernel: self.kernel, body, at: first.at };
            let ty = emitter.kernel.type_of(first.args[1]);
            let mut args = vec![first.args[0]];
            args.extend(stores[..width].iter().map(|(_, store)| reinterpret(emitter, store.args[1], ty)));
            emitter.push(Action::Store(window.memory, Alignment::Whole), &args, &[]);
            stores.drain(..width);
        }
    }
}

impl Window {
    fn offset(&self, emitter: &mut Emitter, lane: usize) -> Operand {
        let ty = emitter.kernel.type_of(self.start);
        emitter.compute(Op::Add, &[self.start, Operand::new(ty, self.first + lane as u128)])
    }
}

/// The bits of `value` as `to`, which has its size.
fn reinterpret(emitter: &mut Emitter, value: Operand, to: ScalarType) -> Operand {
    let convert = |emitter: &mut Emitter, value, to: ScalarType| match emitter.kernel.type_of(value) {
        from if from.is_float() || to.is_float() => emitter.compute_as(Op::Bitcast, &[value], to),
        _ => emitter.cast(value, to),
    };
    if emitter.kernel.type_of(value) == to {
        return value;
    }
    let bits = convert(emitter, value, to.unsigned());
    convert(emitter, bits, to)
}
