//! What is known of the integers and conditions at one point of a kernel: their ranges, and which are below which.

use crate::ir::{Interval, Op, Operand, Operands, ScalarType, VarId, has_range};
use crate::optimize::edit::Definitions;
use smallvec::SmallVec;

/// How many definitions deep a range is computed anew, since its operands may be better known by now.
const RECOMPUTED: usize = 2;

/// How many `&&`, `||` and `!` deep it looks into a condition.
const CONDITION_DEPTH: usize = 8;

/// Only the latest bounds of a variable are used, which keeps the analysis linear.
const MOST_BOUNDS: usize = 6;

/// Some variable plus `gap` is at most `value`.
#[derive(Clone, Copy)]
pub(super) struct Bound {
    pub gap: i128,
    pub value: Operand,
}

enum Change {
    Range(VarId, Interval),
    Bound(VarId),
}

pub(super) struct Facts {
    types: Vec<ScalarType>,
    pub definitions: Definitions,
    ranges: Vec<Interval>,
    bounds: Vec<SmallVec<[Bound; 1]>>,
    /// What conditions have added, to take back where they no longer hold.
    changes: Vec<Change>,
    /// The steps that the proof at hand may still take.
    pub fuel: usize,
}

impl Facts {
    pub fn new(types: Vec<ScalarType>) -> Self {
        Self {
            definitions: Definitions::default(),
            ranges: types.iter().map(|&ty| Interval::of_type(ty)).collect(),
            bounds: vec![SmallVec::new(); types.len()],
            changes: Vec::new(),
            fuel: 0,
            types,
        }
    }

    pub fn type_of(&self, operand: Operand) -> ScalarType {
        match operand {
            Operand::Const(constant) => constant.ty,
            Operand::Var(var) => self.types[var.0],
        }
    }

    pub fn define(&mut self, var: VarId, range: Interval) {
        self.ranges[var.0] = range;
    }

    pub fn bounds(&self, operand: Operand) -> &[Bound] {
        let all = operand.var().map_or(&[][..], |var| &self.bounds[var.0]);
        &all[all.len().saturating_sub(MOST_BOUNDS)..]
    }

    pub fn range(&self, operand: Operand) -> Interval {
        self.range_within(operand, RECOMPUTED)
    }

    fn range_within(&self, operand: Operand, depth: usize) -> Interval {
        let var = match operand {
            _ if !has_range(self.type_of(operand)) => return Interval::ANY,
            Operand::Const(constant) => return Interval::point(constant.signed()),
            Operand::Var(var) => var,
        };
        let mut range = self.ranges[var.0];
        if depth == 0 {
            return range;
        }
        for bound in self.bounds(operand) {
            range =
                range.within(Interval::new(range.low, self.range_within(bound.value, 0).high - bound.gap));
        }
        match self.definitions.get(var) {
            Some((op, args)) => range.within(self.result_within(*op, args, self.types[var.0], depth - 1)),
            None => range,
        }
    }

    fn result_within(&self, op: Op, args: &[Operand], ty: ScalarType, depth: usize) -> Interval {
        if op.is_comparison() || op == Op::Select || !has_range(self.type_of(args[0])) {
            return Interval::of_type(ty);
        }
        let a = self.range_within(args[0], depth);
        Interval::after(op, a, args.get(1).map_or(a, |&b| self.range_within(b, depth)), ty)
    }

    /// The range of a new result.
    pub fn result(&mut self, op: Op, args: &[Operand], ty: ScalarType) -> Interval {
        match (op, args) {
            _ if !has_range(ty) || ty == ScalarType::Bool => Interval::of_type(ty),
            (Op::Select, &[condition, a, b]) => {
                let then = self.supposing(condition, true, |facts| facts.range(a));
                then.hull(self.supposing(condition, false, |facts| facts.range(b)))
            }
            (Op::Sub, &[a, b])
                if ty.is_unsigned() && self.range(a).low < self.range(b).high && self.proves(b, 0, a) =>
            {
                let high = self.range(a).high - self.range(b).low;
                Interval::of_type(ty).within(Interval::new(self.proves(b, 1, a).into(), high))
            }
            _ => self.result_within(op, args, ty, 1),
        }
    }

    pub fn mark(&self) -> usize {
        self.changes.len()
    }

    pub fn forget_since(&mut self, mark: usize) {
        for change in self.changes.drain(mark..).rev() {
            match change {
                Change::Range(var, range) => self.ranges[var.0] = range,
                Change::Bound(var) => drop(self.bounds[var.0].pop()),
            }
        }
    }

    pub fn supposing<T>(&mut self, condition: Operand, outcome: bool, ask: impl FnOnce(&mut Self) -> T) -> T {
        let mark = self.mark();
        self.learn(condition, outcome);
        let answer = ask(self);
        self.forget_since(mark);
        answer
    }

    pub fn learn(&mut self, condition: Operand, outcome: bool) {
        self.learn_within(condition, outcome, CONDITION_DEPTH);
    }

    fn learn_within(&mut self, condition: Operand, outcome: bool, depth: usize) {
        self.restrict(condition, Interval::point(outcome.into()));
        let Some((op, args)) = self.definitions.of(condition).filter(|_| depth > 0) else { return };
        match (op, outcome) {
            (Op::Not, _) => self.learn_within(args[0], !outcome, depth - 1),
            // In `start <= end && end <= len`, the first part gains from the second.
            (Op::And, true) | (Op::Or, false) => {
                args.iter().rev().for_each(|&part| self.learn_within(part, outcome, depth - 1))
            }
            _ if op.is_comparison() && has_range(self.type_of(args[0])) => {
                let op = op.opposite().filter(|_| !outcome).unwrap_or(op);
                match (op, ordered(op, &args)) {
                    (_, Some((a, gap, b))) => self.learn_order(a, gap, b),
                    (Op::Eq, _) => {
                        [[0, 1], [1, 0]].iter().for_each(|&[a, b]| self.learn_order(args[a], 0, args[b]))
                    }
                    _ => [[0, 1], [1, 0]].iter().for_each(|&[a, b]| self.learn_unequal(args[a], args[b])),
                }
            }
            _ => {}
        }
    }

    /// `a + gap <= b`.
    pub fn learn_order(&mut self, a: Operand, gap: i128, b: Operand) {
        let [of_a, of_b] = [a, b].map(|side| self.range(side));
        self.restrict(a, Interval::new(of_a.low, of_b.high - gap));
        self.restrict(b, Interval::new(of_a.low + gap, of_b.high));
        let a = self.uncast(a);
        let (Operand::Var(var), Operand::Var(_)) = (a, b) else { return };
        self.add_bound(var, Bound { gap, value: b });
        // A sum that has not wrapped bounds its terms too.
        if let Some(terms @ [x, y]) =
            self.definitions.operands(a, Op::Add).filter(|terms| self.is_exact(Op::Add, terms))
        {
            for (term, other) in terms.into_iter().zip([y, x]) {
                let gap = gap + self.range(other).low;
                self.uncast(term)
                    .var()
                    .into_iter()
                    .for_each(|term| self.add_bound(term, Bound { gap, value: b }));
            }
        }
    }

    fn learn_unequal(&mut self, a: Operand, b: Operand) {
        let range = self.range(a);
        let excluded = self.range(b).only_value();
        let step = |end| i128::from(excluded == Some(end));
        self.restrict(a, Interval::new(range.low + step(range.low), range.high - step(range.high)));
        if self.bounds(self.uncast(a)).iter().any(|bound| bound.value == b && bound.gap == 0) {
            self.learn_order(a, 1, b);
        }
    }

    fn add_bound(&mut self, var: VarId, bound: Bound) {
        self.bounds[var.0].push(bound);
        self.changes.push(Change::Bound(var));
    }

    fn restrict(&mut self, operand: Operand, to: Interval) {
        for var in [operand, self.uncast(operand)].into_iter().filter_map(Operand::var) {
            let before = self.ranges[var.0];
            self.ranges[var.0] = before.within(to);
            self.changes.push(Change::Range(var, before));
        }
    }

    /// What `operand` is a cast of, if that keeps the number; or else itself.
    pub fn uncast(&self, operand: Operand) -> Operand {
        match self.definitions.operands(operand, Op::Cast) {
            Some([source]) if self.range(source).fits(self.type_of(operand)) => self.uncast(source),
            _ => operand,
        }
    }

    /// Whether the ranges show that `op` does not wrap.
    pub fn is_exact(&self, op: Op, args: &[Operand]) -> bool {
        let ty = self.type_of(args[0]);
        Interval::exact(op, self.range(args[0]), self.range(args[1]), ty).is_some_and(|exact| exact.fits(ty))
    }

    /// `condition` without what is known of it: a constant, one of its parts, or itself.
    pub fn undecided_part(&mut self, condition: Operand) -> Operand {
        self.part_within(condition, CONDITION_DEPTH)
    }

    fn part_within(&mut self, condition: Operand, depth: usize) -> Operand {
        if let Some(known) = self.range_within(condition, 0).only_value() {
            return Operand::bool(known == 1);
        }
        let Some((op, args)) = self.definitions.of(condition).filter(|_| depth > 0) else { return condition };
        let outcome = match op {
            Op::Not => self.part_within(args[0], depth - 1).bits().map(|bits| bits == 0),
            Op::And | Op::Or => {
                let neutral = Operand::bool(op == Op::And);
                return match [args[0], args[1]].map(|part| self.part_within(part, depth - 1)) {
                    [other, known] | [known, other] if known == neutral => other,
                    [known @ Operand::Const(_), _] | [_, known @ Operand::Const(_)] => known,
                    _ => condition,
                };
            }
            _ if !op.is_comparison() || !has_range(self.type_of(args[0])) => None,
            _ if self.holds(op, &args) => Some(true),
            _ => op.opposite().is_some_and(|opposite| self.holds(opposite, &args)).then_some(false),
        };
        outcome.map_or(condition, Operand::bool)
    }

    fn holds(&mut self, op: Op, args: &Operands) -> bool {
        match (op, ordered(op, args)) {
            (_, Some((a, gap, b))) => self.proves(a, gap, b),
            (Op::Eq, _) => self.proves(args[0], 0, args[1]) && self.proves(args[1], 0, args[0]),
            _ => self.proves(args[0], 1, args[1]) || self.proves(args[1], 1, args[0]),
        }
    }
}

/// An ordering as `(a, gap, b)`, which says that `a + gap <= b`.
fn ordered(op: Op, args: &[Operand]) -> Option<(Operand, i128, Operand)> {
    match op {
        Op::Lt | Op::Le => Some((args[0], (op == Op::Lt).into(), args[1])),
        Op::Gt | Op::Ge => Some((args[1], (op == Op::Gt).into(), args[0])),
        _ => None,
    }
}
