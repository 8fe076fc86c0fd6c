//! Writes the steps that bound a kernel's integers at one point of it, and foresees which bounds will be tight.
//!
//! Only the steps have to be right. A wrong forecast makes a launch fail its premises, or keeps a check.

use crate::ir::ScalarType::{self, Bool};
use crate::ir::{
    Action, Interval, Kernel, Op, Operand, Param, Premises, Register, Step, StepId, Stmt, VarId, has_range,
    walk,
};
use crate::optimize::edit::{ByVar, Definitions};
use crate::optimize::loops::Counted;
use rustc_hash::FxHashMap;

/// How many definitions deep it follows a value, and a condition.
const VALUE_DEPTH: usize = 16;
const CONDITION_DEPTH: usize = 8;

/// After so many steps no more is claimed, which limits the time of a launch and of this pass.
const MOST_STEPS: usize = 1024;
const MOST_VISITS: usize = 50_000;

/// The step that gives a value's range, and what can be foreseen of that range.
#[derive(Clone, Copy)]
struct Bound {
    step: StepId,
    /// Whether each end follows from the launch, and not just from the type.
    has_low: bool,
    has_high: bool,
    /// It is one number.
    is_uniform: bool,
}

impl Bound {
    fn is_tight(self) -> bool {
        self.has_low && self.has_high
    }
}

/// What to go back to where a branch ends.
pub(super) struct Scope {
    changes: usize,
    is_reached: StepId,
}

pub(super) struct Bounds {
    pub definitions: Definitions,
    types: Vec<ScalarType>,
    premises: Premises,
    numbers: FxHashMap<Step, StepId>,
    /// The arguments, registers and counters, and the values that the open branches have compared.
    known: ByVar<Bound>,
    changes: Vec<(VarId, Option<Bound>)>,
    /// The sums among those, by their terms.
    sums: FxHashMap<[Operand; 2], Operand>,
    /// What has been computed from `known` since that changed.
    derived: FxHashMap<VarId, Bound>,
    visits: usize,
    /// It is `false` if no thread gets here.
    is_reached: StepId,
}

impl Bounds {
    pub fn new(kernel: &Kernel) -> Self {
        let mut bounds = Self {
            definitions: Definitions::of_body(&kernel.body),
            types: kernel.vars.iter().map(|var| var.ty).collect(),
            premises: Premises::default(),
            numbers: FxHashMap::default(),
            known: ByVar::default(),
            changes: Vec::new(),
            sums: FxHashMap::default(),
            derived: FxHashMap::default(),
            visits: 0,
            is_reached: StepId(0),
        };
        bounds.is_reached = bounds.step(Step::Known(Interval::point(1)));
        let mut addresses = FxHashMap::default();
        for &param in &kernel.params {
            match param {
                Param::Scalar(var, index) if has_range(kernel.vars[var.0].ty) => {
                    let bound = bounds.tight(Step::Argument(index, kernel.vars[var.0].ty), true);
                    bounds.known.set(var, bound);
                }
                Param::Scalar(..) => {}
                Param::Buffer(memory, index) => {
                    _ = addresses.insert(memory, Step::Argument(index, ScalarType::U64))
                }
            }
        }
        walk(&kernel.body, &mut |stmt| {
            let step = match stmt.action {
                Action::Read(Register::Thread(axis)) => {
                    Step::Known(Interval::new(0, (kernel.block[axis] - 1).into()))
                }
                Action::Read(Register::Block(axis)) => Step::Block(axis),
                Action::Read(Register::GridDim(axis)) => Step::GridDim(axis),
                Action::Address(memory) if addresses.contains_key(&memory) => addresses[&memory],
                _ => return,
            };
            let bound = bounds.tight(step, matches!(step, Step::GridDim(_) | Step::Argument(..)));
            bounds.known.set(stmt.results[0], bound);
        });
        bounds
    }

    /// The claims, with only the steps that they need.
    pub fn into_premises(self) -> Premises {
        let Premises { mut steps, mut claims } = self.premises;
        let mut is_needed = vec![false; steps.len()];
        claims.iter().for_each(|claim| is_needed[claim.0] = true);
        for (index, step) in steps.iter_mut().enumerate().rev() {
            let needs_inputs = is_needed[index];
            step.inputs_mut().iter().for_each(|input| is_needed[input.0] |= needs_inputs);
        }
        let needed = Vec::from_iter((0..steps.len()).filter(|&index| is_needed[index]));
        let mut steps = Vec::from_iter(needed.iter().map(|&index| steps[index]));
        for step in steps.iter_mut().flat_map(Step::inputs_mut).chain(&mut claims) {
            step.0 = needed.partition_point(|&index| index < step.0);
        }
        Premises { steps, claims }
    }

    pub fn is_uniform(&mut self, value: Operand) -> bool {
        self.of(value).is_uniform
    }

    /// Whether the sides of a check vary apart from each other. Ranges cannot compare them otherwise.
    pub fn are_independent(&mut self, op: Op, a: Operand, b: Operand) -> bool {
        // The length of `&x[start..]`.
        let is_tail = self.definitions.operands(b, Op::Sub).is_some_and(|[len, _]| self.is_uniform(len));
        match op {
            Op::Eq | Op::Ne => self.is_uniform(a) && self.is_uniform(b),
            _ => self.is_uniform(a) || self.is_uniform(b) || is_tail,
        }
    }

    /// Claims that the comparison holds here, if the launch bounds both sides. Returns whether it has.
    #[must_use]
    pub fn claim(&mut self, op: Op, a: Operand, b: Operand) -> bool {
        let [a, b] = [a, b].map(|side| self.of(side));
        let can_decide = a.is_tight() && b.is_tight();
        if can_decide {
            let holds = self.step(Step::Compute(op, [a.step, b.step], Bool));
            let holds_if_reached = self.step(Step::Compute(Op::Le, [self.is_reached, holds], Bool));
            self.premises.claims.push(holds_if_reached);
        }
        can_decide
    }

    pub fn count(&mut self, repeat: &Stmt, counted: &Counted) {
        let counter = repeat.results[counted.index];
        let [start, step, limit] =
            [repeat.args[counted.index], counted.step, counted.limit].map(|value| self.of(value));
        let ty = self.types[counter.0];
        let step = self.step(Step::Counter { start: start.step, step: step.step, limit: limit.step, ty });
        self.set(counter, Bound { step, has_high: false, is_uniform: false, ..start });
    }

    pub fn scope(&self) -> Scope {
        Scope { changes: self.changes.len(), is_reached: self.is_reached }
    }

    pub fn return_to(&mut self, scope: Scope) {
        self.is_reached = scope.is_reached;
        for (var, before) in self.changes.drain(scope.changes..).rev() {
            self.known.set(var, before);
            self.derived.clear();
        }
    }

    /// Goes on where `condition` has this outcome.
    pub fn branch(&mut self, condition: Operand, outcome: bool) {
        // Learning first shows where the parts of a condition contradict each other.
        self.learn(condition, outcome);
        let sides = [condition, Operand::bool(outcome)].map(|side| self.of(side).step);
        let is_taken = self.step(Step::Compute(Op::Eq, sides, Bool));
        self.is_reached = self.step(Step::Compute(Op::Min, [self.is_reached, is_taken], Bool));
    }

    pub fn learn(&mut self, condition: Operand, outcome: bool) {
        self.learn_within(condition, outcome, CONDITION_DEPTH);
    }

    fn learn_within(&mut self, condition: Operand, outcome: bool, depth: usize) {
        let Some((op, args)) = self.definitions.of(condition).filter(|_| depth > 0) else { return };
        match (op, outcome) {
            (Op::Not, _) => self.learn_within(args[0], !outcome, depth - 1),
            (Op::And, true) | (Op::Or, false) => {
                args.iter().for_each(|&part| self.learn_within(part, outcome, depth - 1))
            }
            _ if op.is_comparison() && has_range(self.type_of(args[0])) => {
                let op = op.opposite().filter(|_| !outcome).unwrap_or(op);
                self.compare(args[0], op, args[1]);
                self.compare(args[1], op.mirrored(), args[0]);
            }
            _ => {}
        }
    }

    fn compare(&mut self, value: Operand, comparison: Op, other: Operand) {
        let [own, other] = [value, other].map(|side| self.of(side));
        let has_low = other.has_low && matches!(comparison, Op::Gt | Op::Ge | Op::Eq);
        let has_high = other.has_high && matches!(comparison, Op::Lt | Op::Le | Op::Eq);
        if !own.is_uniform && (has_low || has_high || other.is_uniform) {
            let step = self.step(Step::Where { value: own.step, comparison, other: other.step });
            let bound =
                Bound { step, has_low: own.has_low || has_low, has_high: own.has_high || has_high, ..own };
            self.restrict(value, bound, CONDITION_DEPTH / 2);
        }
    }

    /// Gives `value` a narrower bound, and passes that on to what it is a cast or a sum of.
    fn restrict(&mut self, value: Operand, sum: Bound, depth: usize) {
        let Operand::Var(var) = value else { return };
        let ty = self.types[var.0];
        let (terms, keeps_value) = match self.definitions.of(value).filter(|_| depth > 0) {
            Some((Op::Cast, args)) if has_range(self.type_of(args[0])) && ty != Bool => {
                (vec![[args[0], Operand::new(ty, 0)]], Interval::of_type(self.type_of(args[0])).fits(ty))
            }
            Some((Op::Add, args)) => {
                let orders = [[args[0], args[1]], [args[1], args[0]]];
                self.sums.extend(orders.map(|terms| (terms, value)));
                (orders.into(), false)
            }
            _ => (Vec::new(), false),
        };
        for operands in terms {
            let [term, other] = operands.map(|operand| self.of(operand));
            if !term.is_uniform {
                let step = self.step(Step::Term { term: term.step, other: other.step, sum: sum.step, ty });
                self.restrict(operands[0], Bound { step, ..if keeps_value { sum } else { term } }, depth - 1);
            }
        }
        self.set(var, sum);
    }

    fn set(&mut self, var: VarId, bound: Bound) {
        self.changes.push((var, self.known.set(var, bound)));
        self.derived.clear();
    }

    fn type_of(&self, value: Operand) -> ScalarType {
        match value {
            Operand::Const(constant) => constant.ty,
            Operand::Var(var) => self.types[var.0],
        }
    }

    fn step(&mut self, step: Step) -> StepId {
        *self.numbers.entry(step).or_insert_with(|| {
            self.premises.steps.push(step);
            StepId(self.premises.steps.len() - 1)
        })
    }

    fn tight(&mut self, step: Step, is_uniform: bool) -> Bound {
        Bound { step: self.step(step), has_low: true, has_high: true, is_uniform }
    }

    fn unknown(&mut self, ty: ScalarType) -> Bound {
        let whole = self.tight(Step::Known(Interval::of_type(ty)), false);
        Bound { has_low: ty.is_unsigned(), has_high: false, ..whole }
    }

    fn of(&mut self, value: Operand) -> Bound {
        self.within_depth(value, VALUE_DEPTH)
    }

    fn within_depth(&mut self, value: Operand, depth: usize) -> Bound {
        let ty = self.type_of(value);
        self.visits += 1;
        let var = match value {
            _ if !has_range(ty) || self.premises.steps.len() > MOST_STEPS || self.visits > MOST_VISITS => {
                return self.unknown(ty);
            }
            Operand::Const(constant) => {
                return self.tight(Step::Known(Interval::point(constant.signed())), true);
            }
            Operand::Var(var) => var,
        };
        if let Some(&bound) = self.known.get(var).or(self.derived.get(&var)) {
            return bound;
        }
        let bound = match self.definitions.of(value).filter(|_| depth > 0) {
            Some((Op::Select, args)) => self.selection(args[0], [args[1], args[2]], depth - 1),
            Some((op, args)) if has_range(self.type_of(args[0])) && args.len() <= 2 => {
                let operands = self
                    .regrouped(op, [args[0], args[args.len() - 1]])
                    .map(|arg| self.within_depth(arg, depth - 1));
                self.operation(op, operands, ty)
            }
            _ => self.unknown(ty),
        };
        self.derived.insert(var, bound);
        bound
    }

    /// Reads `(a + b) + c` as `a + (b + c)`, if an open branch has compared `b + c`.
    fn regrouped(&self, op: Op, [left, c]: [Operand; 2]) -> [Operand; 2] {
        let compared = |b| {
            self.sums.get(&[b, c]).filter(|sum| sum.var().is_some_and(|sum| self.known.get(sum).is_some()))
        };
        let terms = self.definitions.operands(left, Op::Add).filter(|_| op == Op::Add);
        let groupings = terms.into_iter().flat_map(|[a, b]| [[a, b], [b, a]]);
        groupings.filter_map(|[a, b]| Some([a, *compared(b)?])).next().unwrap_or([left, c])
    }

    fn selection(&mut self, condition: Operand, sides: [Operand; 2], depth: usize) -> Bound {
        let [a, b] = [(true, sides[0]), (false, sides[1])].map(|(outcome, side)| {
            let scope = self.scope();
            self.learn(condition, outcome);
            let bound = self.within_depth(side, depth);
            self.return_to(scope);
            bound
        });
        let condition = self.within_depth(condition, depth);
        Bound {
            step: self.step(Step::Select { condition: condition.step, sides: [a.step, b.step] }),
            has_low: a.has_low && b.has_low,
            has_high: a.has_high && b.has_high,
            is_uniform: condition.is_uniform && a.is_uniform && b.is_uniform,
        }
    }

    fn operation(&mut self, op: Op, [a, b]: [Bound; 2], ty: ScalarType) -> Bound {
        let both = a.is_tight() && b.is_tight();
        let either = a.is_tight() || b.is_tight();
        let (op, b) = match op {
            Op::And if ty == Bool => (Op::Min, b),
            Op::Or if ty == Bool => (Op::Max, b),
            Op::Not if ty == Bool => (Op::Eq, self.of(Operand::bool(false))),
            _ => (op, b),
        };
        let [has_low, has_high] = match op {
            Op::Min => [a.has_low && b.has_low, a.has_high || b.has_high],
            Op::Max => [a.has_low || b.has_low, a.has_high && b.has_high],
            Op::And => [either; 2],
            Op::Rem => [both || (b.is_tight() && ty.is_unsigned()); 2],
            // Two values that vary mostly do so together, as in `i - j` for `j` in `0..i`.
            Op::Sub => [both && (a.is_uniform || b.is_uniform); 2],
            Op::Add | Op::Mul | Op::Div | Op::Shl | Op::Shr | Op::Or | Op::Xor | Op::Neg | Op::Cast => {
                [both; 2]
            }
            _ => [both && op.is_comparison(); 2],
        };
        // A cast from a narrow type says something even of an unknown value.
        if !(has_low || has_high || op == Op::Cast) {
            return self.unknown(ty);
        }
        let step = self.step(Step::Compute(op, [a.step, b.step], ty));
        Bound {
            step,
            has_low: has_low || ty.is_unsigned(),
            has_high,
            is_uniform: a.is_uniform && b.is_uniform,
        }
    }
}
