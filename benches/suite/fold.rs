//! What the host makes of one line.

use crate::data::walk;
use crate::measure::Expected;

pub type Element<'a> = &'a (dyn Fn(&[usize]) -> f64 + Sync);

#[derive(Clone, Copy)]
pub enum Fold {
    Sum,
    Mean,
    Variance,
    Max,
    ArgMax,
}

/// A sum that carries its rounding errors along, so that it can judge one of `f64` values.
#[derive(Default)]
struct Total {
    sum: f64,
    lost: f64,
}

impl Total {
    fn add(&mut self, value: f64) {
        let (before, term) = (self.sum, value + self.lost);
        self.sum += term;
        self.lost = term - (self.sum - before);
    }
}

impl Fold {
    pub fn over(
        self,
        start: Vec<usize>,
        shape: &[usize],
        axes: &[usize],
        count: usize,
        element: Element,
    ) -> Expected {
        let (mut sum, mut squares, mut best, mut position) =
            (Total::default(), Total::default(), (f64::NEG_INFINITY, 0.0), 0.0);
        walk(start, shape, axes, count, |at| {
            let value = element(at);
            sum.add(value);
            squares.add(value * value);
            best = if value > best.0 { (value, position) } else { best };
            position += 1.0;
        });
        let (sum, squares) = (sum.sum, squares.sum);
        // Partial sums of random values are about as large as their norm, or as the sum itself.
        let scale = 8.0 * f64::sqrt(squares) + 2.0 * f64::abs(sum);
        match self {
            Self::Sum => Expected { value: sum, scale },
            Self::Mean => Expected { value: sum / position, scale: scale / position },
            Self::Variance => {
                let value = (squares - sum * sum / position) / (position - 1.0);
                Expected { value, scale: 4.0 * value }
            }
            Self::Max => Expected { value: best.0, scale: 0.0 },
            Self::ArgMax => Expected { value: best.1, scale: 0.0 },
        }
    }
}
