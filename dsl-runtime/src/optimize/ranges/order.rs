//! Proves that one integer is below another, by a short search through bounds and definitions.
//!
//! Every rule is about numbers, not bits: one that looks through an operation first shows that it has not wrapped.

use super::facts::Facts;
use crate::ir::{Op, Operand};

/// The most steps in a proof, and the longest chain of them.
const FUEL: usize = 48;
const DEPTH: usize = 6;

/// The right side of a claim: `value`, less `minus` if there is one.
#[derive(Clone, Copy)]
struct Limit {
    value: Operand,
    minus: Option<Operand>,
}

impl From<Operand> for Limit {
    fn from(value: Operand) -> Self {
        Self { value, minus: None }
    }
}

impl Facts {
    /// Whether `a + gap <= b`.
    pub fn proves(&mut self, a: Operand, gap: i128, b: Operand) -> bool {
        self.fuel = FUEL;
        self.at_most(a, gap, b.into(), DEPTH)
    }

    fn at_most(&mut self, a: Operand, gap: i128, limit: Limit, depth: usize) -> bool {
        let [of_a, of_limit] = [a, limit.value].map(|side| self.range(side));
        if limit.minus.is_none() && (of_a.high + gap <= of_limit.low || of_a.low + gap > of_limit.high) {
            return of_a.high + gap <= of_limit.low;
        }
        let a = self.uncast(a);
        let limit = Limit { value: self.uncast(limit.value), ..limit };
        if a == limit.value && limit.minus.is_none() {
            return gap <= 0;
        }
        if depth == 0 || self.fuel == 0 {
            return false;
        }
        self.fuel -= 1;
        let bounds = self.bounds(a).to_vec();
        bounds.iter().rev().any(|bound| self.at_most(bound.value, gap - bound.gap, limit, depth - 1))
            || self.by_left_side(a, gap, limit, depth - 1)
            || self.by_right_side(a, gap, limit, depth - 1)
    }

    fn by_left_side(&mut self, a: Operand, gap: i128, limit: Limit, depth: usize) -> bool {
        let Some((op, args)) = self.definitions.of(a).filter(|(_, args)| args.len() > 1) else {
            return false;
        };
        let [x, y] = [args[args.len() - 2], args[args.len() - 1]];
        let [of_x, of_y] = [x, y].map(|side| self.range(side));
        let are_natural = of_x.low >= 0 && of_y.low >= 0;
        let below = |facts: &mut Self, value, gap| facts.at_most(value, gap, limit, depth);
        match op {
            // Wrapping can only lower a sum of natural numbers.
            Op::Add if are_natural || self.is_exact(op, &args) => {
                let less = |term| Limit { minus: Some(term), ..limit };
                below(self, x, gap + of_y.high)
                    || below(self, y, gap + of_x.high)
                    || (limit.minus.is_none()
                        && (self.at_most(y, gap, less(x), depth) || self.at_most(x, gap, less(y), depth)))
            }
            Op::Sub if self.subtracts_exactly(x, y, depth) => {
                let cancels = limit.minus.is_some_and(|minus| self.uncast(minus) == self.uncast(y));
                (cancels && self.at_most(x, gap, limit.value.into(), depth)) || below(self, x, gap - of_y.low)
            }
            Op::Min => below(self, x, gap) || below(self, y, gap),
            Op::Max => below(self, x, gap) && below(self, y, gap),
            Op::And if are_natural => below(self, x, gap) || below(self, y, gap),
            Op::Rem if are_natural => below(self, y, gap - 1) || below(self, x, gap),
            Op::Div | Op::Shr if are_natural => {
                let shrinks = of_x.low > 0 && of_y.low > i128::from(op == Op::Div);
                below(self, x, gap - i128::from(shrinks))
            }
            Op::Select => [(true, x), (false, y)]
                .into_iter()
                .all(|(outcome, side)| self.supposing(args[0], outcome, |facts| below(facts, side, gap))),
            _ => false,
        }
    }

    fn by_right_side(&mut self, a: Operand, gap: i128, limit: Limit, depth: usize) -> bool {
        let Some((op, args)) = self.definitions.of(limit.value).filter(|(_, args)| args.len() == 2) else {
            return false;
        };
        let [x, y] = [args[0], args[1]];
        let [of_x, of_y] = [x, y].map(|side| self.range(side));
        let above = |facts: &mut Self, value, gap| facts.at_most(a, gap, Limit { value, ..limit }, depth);
        match op {
            Op::Add if self.is_exact(op, &args) => {
                above(self, x, gap - of_y.low) || above(self, y, gap - of_x.low)
            }
            Op::Sub if self.subtracts_exactly(x, y, depth) => above(self, x, gap + of_y.high),
            Op::Min => above(self, x, gap) && above(self, y, gap),
            Op::Max => above(self, x, gap) || above(self, y, gap),
            _ => false,
        }
    }

    fn subtracts_exactly(&mut self, x: Operand, y: Operand, depth: usize) -> bool {
        self.is_exact(Op::Sub, &[x, y]) || (self.range(y).low >= 0 && self.at_most(y, 0, x.into(), depth))
    }
}
