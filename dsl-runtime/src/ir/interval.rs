//! Ranges of whole numbers, and what each operation makes of them.

use super::{Op, ScalarType};

/// From `low` to `high`, with both. They are the numbers that the bits stand for, so they compare across types.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Interval {
    pub low: i128,
    pub high: i128,
}

/// Floats and 128-bit integers have no ranges.
pub(crate) fn has_range(ty: ScalarType) -> bool {
    !ty.is_float() && ty.size() <= 8
}

impl Interval {
    pub const ANY: Self = Self { low: i128::MIN / 4, high: i128::MAX / 4 };

    pub fn new(low: i128, high: i128) -> Self {
        Self { low, high }
    }

    pub fn point(value: i128) -> Self {
        Self::new(value, value)
    }

    pub fn of_type(ty: ScalarType) -> Self {
        let (least, most) = ty.limits();
        if has_range(ty) { Self::new(ty.sign_extend(least), most as i128) } else { Self::ANY }
    }

    pub fn only_value(self) -> Option<i128> {
        (self.low == self.high).then_some(self.low)
    }

    pub fn contains(self, other: Self) -> bool {
        self.low <= other.low && other.high <= self.high
    }

    pub fn fits(self, ty: ScalarType) -> bool {
        has_range(ty) && Self::of_type(ty).contains(self)
    }

    pub fn hull(self, other: Self) -> Self {
        Self::new(self.low.min(other.low), self.high.max(other.high))
    }

    /// Only code that never runs can have ranges that do not meet, and there any answer is right.
    pub fn within(self, other: Self) -> Self {
        let common = Self::new(self.low.max(other.low), self.high.min(other.high));
        if common.low <= common.high { common } else { self }
    }

    /// Grows to hold `other`, in few steps: to zero, to the limits of 32 bits, and then to those of `ty`.
    pub fn widened(self, other: Self, ty: ScalarType) -> Self {
        let whole = Self::of_type(ty);
        let low = [self.low, 0, i32::MIN.into()].into_iter().find(|&low| low <= other.low.min(self.low));
        let high = [self.high, i32::MAX.into(), u32::MAX.into()]
            .into_iter()
            .find(|&high| high >= other.high.max(self.high));
        Self::new(low.unwrap_or(whole.low), high.unwrap_or(whole.high)).within(whole)
    }

    /// What is left of these numbers in `ty`, which wraps.
    fn wrapped(self, ty: ScalarType) -> Self {
        let whole = Self::of_type(ty);
        let laps = |value: i128| (value - whole.low) >> ty.bits();
        let shift = laps(self.low) << ty.bits();
        if laps(self.low) == laps(self.high) { Self::new(self.low - shift, self.high - shift) } else { whole }
    }

    /// The range of `op` on `a` and `b`, in `ty`. An operation with one operand has it twice.
    pub fn after(op: Op, a: Self, b: Self, ty: ScalarType) -> Self {
        let exact = Self::exact(op, a, b, ty).filter(|exact| has_range(ty) && Self::ANY.contains(*exact));
        exact.map_or(Self::of_type(ty), |exact| exact.wrapped(ty))
    }

    /// The range of the result if nothing wrapped.
    pub fn exact(op: Op, a: Self, b: Self, ty: ScalarType) -> Option<Self> {
        let corners = |apply: fn(i128, i128) -> Option<i128>| {
            let all =
                [apply(a.low, b.low)?, apply(a.low, b.high)?, apply(a.high, b.low)?, apply(a.high, b.high)?];
            all.map(Self::point).into_iter().reduce(Self::hull)
        };
        let are_natural = a.low >= 0 && b.low >= 0;
        let all_bits = || (a.high.max(b.high) as u128 + 1).next_power_of_two() as i128 - 1;
        Some(match op {
            Op::Cast if ty == ScalarType::Bool => return None,
            Op::Copy | Op::Cast => a,
            Op::Neg => Self::new(-a.high, -a.low),
            Op::Not => Self::new(!a.high, !a.low),
            Op::Add => Self::new(a.low + b.low, a.high + b.high),
            Op::Sub => Self::new(a.low - b.high, a.high - b.low),
            Op::Mul => corners(i128::checked_mul)?,
            Op::Div if b.low > 0 => corners(i128::checked_div)?,
            Op::Div if are_natural => Self::new(0, a.high),
            Op::Rem if are_natural => Self::new(0, a.high.min(b.high - 1).max(0)),
            Op::Rem if b.low > 0 => Self::new(1 - b.high, b.high - 1),
            Op::Shl if Self::new(0, 63).contains(b) => corners(|value, by| value.checked_mul(1 << by))?,
            Op::Shr if Self::new(0, 63).contains(b) => corners(|value, by| Some(value >> by))?,
            Op::And => Self::new(0, [a, b].iter().filter(|side| side.low >= 0).map(|side| side.high).min()?),
            Op::Or if are_natural => Self::new(a.low.max(b.low), all_bits()),
            Op::Xor if are_natural => Self::new(0, all_bits()),
            Op::Min => Self::new(a.low.min(b.low), a.high.min(b.high)),
            Op::Max => Self::new(a.low.max(b.low), a.high.max(b.high)),
            Op::MulHigh => Self::new(0, a.high.checked_mul(b.high)? >> ty.bits()),
            Op::CountOnes | Op::LeadingZeros => Self::new(0, 128),
            _ => return None,
        })
    }
}

#[test]
fn the_range_of_an_operation_holds_every_result() {
    use Op::*;
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..4000 {
        let ty = rng
            .choice([ScalarType::I8, ScalarType::U8, ScalarType::I32, ScalarType::U64, ScalarType::I64])
            .unwrap();
        let mut sample = |op, is_second| {
            let bits = |rng: &mut fastrand::Rng| match op {
                Shl | Shr if is_second => rng.u32(..ty.bits()).into(),
                _ => (rng.i64(..) >> rng.u32(..64)) as u128 & ty.mask(),
            };
            let mut values = [(); 3].map(|()| ty.sign_extend(bits(&mut rng)));
            values.sort_unstable();
            (Interval::new(values[0], values[2]), values[rng.usize(..3)] as u128 & ty.mask())
        };
        for op in [Neg, Not, Add, Sub, Mul, Div, Rem, Shl, Shr, And, Or, Xor, Min, Max] {
            let [(a, x), (b, y)] = [sample(op, false), sample(op, true)];
            let result = ty.sign_extend(super::evaluate(op, ty, ty, [x, y, 0]));
            let is_defined = y != 0 || !matches!(op, Div | Rem);
            assert!(
                !is_defined || Interval::after(op, a, b, ty).contains(Interval::point(result)),
                "{op:?} {ty:?} {a:?} {b:?}"
            );
        }
    }
}
