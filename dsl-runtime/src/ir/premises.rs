//! What a kernel takes for granted about a launch's sizes, and how the host confirms it.
//!
//! The premises are a short program on ranges. From a launch's arguments and grid, it finds the values that each index
//! can take in any thread, and compares them with the lengths.

use super::interval::Interval;
use super::{Op, ScalarType};
use smallvec::SmallVec;

#[derive(Clone, Debug, Default)]
pub(crate) struct Premises {
    pub steps: Vec<Step>,
    /// The steps that must give `true`.
    pub claims: Vec<StepId>,
}

/// The position of an earlier step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct StepId(pub usize);

/// Gives all the values that an integer or a condition may have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Step {
    Known(Interval),
    /// By its index among the launch's values.
    Argument(usize, ScalarType),
    /// With the axis.
    Block(usize),
    GridDim(usize),
    /// An operation with one operand has it twice.
    Compute(Op, [StepId; 2], ScalarType),
    Select {
        condition: StepId,
        sides: [StepId; 2],
    },
    /// The counter of a loop that goes on while it is below `limit`.
    Counter {
        start: StepId,
        step: StepId,
        limit: StepId,
        ty: ScalarType,
    },
    /// `value`, where this comparison with `other` holds.
    Where {
        value: StepId,
        comparison: Op,
        other: StepId,
    },
    /// `term`, where `term + other` in `ty` is `sum`.
    Term {
        term: StepId,
        other: StepId,
        sum: StepId,
        ty: ScalarType,
    },
}

/// The numbers of a range that end in at least so many zero bits.
#[derive(Clone, Copy)]
struct Values {
    range: Interval,
    zeros: u32,
}

impl Step {
    pub fn inputs_mut(&mut self) -> SmallVec<[&mut StepId; 3]> {
        match self {
            Self::Known(_) | Self::Argument(..) | Self::Block(_) | Self::GridDim(_) => SmallVec::new(),
            Self::Compute(_, operands, _) => operands.iter_mut().collect(),
            Self::Where { value, other, .. } => [value, other].into_iter().collect(),
            Self::Select { condition: a, sides: [b, c] }
            | Self::Counter { start: a, step: b, limit: c, .. }
            | Self::Term { term: a, other: b, sum: c, .. } => [a, b, c].into(),
        }
    }
}

impl Premises {
    /// Whether they hold for a launch with these values, and so many blocks along each axis.
    pub fn hold(&self, arguments: &[u128], blocks: [usize; 3]) -> bool {
        let mut found = SmallVec::<[Values; 64]>::with_capacity(self.steps.len());
        for &step in &self.steps {
            let of = |step: StepId| found[step.0];
            let values = match step {
                Step::Known(range) => range.into(),
                Step::Argument(index, ty) => {
                    Interval::point(ty.sign_extend(arguments[index] & ty.mask())).into()
                }
                Step::Block(axis) => Interval::new(0, blocks[axis].saturating_sub(1) as i128).into(),
                Step::GridDim(axis) => Interval::point(blocks[axis] as i128).into(),
                Step::Compute(op, operands, ty) => computed(op, operands.map(of), ty),
                Step::Select { condition, sides } => selected(of(condition).range, sides.map(of)),
                Step::Counter { start, step, limit, ty } => counted(of(start), of(step), of(limit).range, ty),
                Step::Where { value, comparison, other } => of(value).compared(comparison, of(other).range),
                Step::Term { term, other, sum, ty } => of(term).in_sum(of(other).range, of(sum).range, ty),
            };
            found.push(values);
        }
        self.claims.iter().all(|claim| found[claim.0].range.low == 1)
    }
}

impl From<Interval> for Values {
    fn from(range: Interval) -> Self {
        Self { range, zeros: range.only_value().map_or(0, |value| value.trailing_zeros().min(u64::BITS)) }
    }
}

impl Values {
    fn within(self, limits: Interval) -> Self {
        let Interval { low, high } = self.range.within(limits);
        let rounded_down = |number: i128| number >> self.zeros << self.zeros;
        Self { range: self.range.within(Interval::new(-rounded_down(-low), rounded_down(high))), ..self }
    }

    fn compared(self, comparison: Op, other: Interval) -> Self {
        let Interval { low, high } = self.range;
        let excludes = |end| i128::from(other.only_value() == Some(end));
        self.within(match comparison {
            Op::Lt | Op::Le => Interval::new(low, other.high - i128::from(comparison == Op::Lt)),
            Op::Gt | Op::Ge => Interval::new(other.low + i128::from(comparison == Op::Gt), high),
            Op::Eq => other,
            _ => Interval::new(low + excludes(low), high - excludes(high)),
        })
    }

    fn in_sum(self, other: Interval, sum: Interval, ty: ScalarType) -> Self {
        let is_exact = Interval::exact(Op::Add, self.range, other, ty).is_some_and(|exact| exact.fits(ty));
        if is_exact { self.within(Interval::new(sum.low - other.high, sum.high - other.low)) } else { self }
    }
}

fn selected(condition: Interval, [then, otherwise]: [Values; 2]) -> Values {
    match condition.only_value() {
        Some(0) => otherwise,
        Some(_) => then,
        None => Values { range: then.range.hull(otherwise.range), zeros: then.zeros.min(otherwise.zeros) },
    }
}

fn counted(start: Values, step: Values, limit: Interval, ty: ScalarType) -> Values {
    let range = Interval::new(start.range.low, start.range.high.max(limit.high - 1 + step.range.high));
    let only_rises = step.range.low >= 0 && range.fits(ty);
    Values {
        range: if only_rises { range } else { Interval::of_type(ty) },
        zeros: start.zeros.min(step.zeros),
    }
}

fn computed(op: Op, [a, b]: [Values; 2], ty: ScalarType) -> Values {
    if op.is_comparison() {
        let always = |op| always_holds(op, a.range, b.range);
        let never = op.opposite().is_some_and(always);
        return Interval::new(always(op).into(), (!never).into()).into();
    }
    if op == Op::Rem
        && b.range.only_value().is_some_and(|divisor| divisor == 1 << b.zeros && b.zeros <= a.zeros)
    {
        return Interval::point(0).into();
    }
    let values = Values::from(Interval::after(op, a.range, b.range, ty));
    let zeros = match op {
        _ if ty == ScalarType::Bool => 0,
        Op::Add | Op::Sub | Op::Min | Op::Max | Op::Cast => a.zeros.min(b.zeros),
        Op::Mul => (a.zeros + b.zeros).min(u64::BITS),
        Op::Shl => (a.zeros + b.range.low.clamp(0, 63) as u32).min(u64::BITS),
        Op::And => a.zeros.max(b.zeros),
        _ => 0,
    };
    Values { zeros: values.zeros.max(zeros), ..values }
}

fn always_holds(comparison: Op, a: Interval, b: Interval) -> bool {
    match comparison {
        Op::Lt => a.high < b.low,
        Op::Le => a.high <= b.low,
        Op::Gt => a.low > b.high,
        Op::Ge => a.low >= b.high,
        Op::Eq => a.only_value().is_some() && a == b,
        _ => a.high < b.low || a.low > b.high,
    }
}
