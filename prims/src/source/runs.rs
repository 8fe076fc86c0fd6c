//! Rows of any length in wide runs, for engines whose threads combine several rows into one.

use super::{Traversal, dividing};
use crate::tuning::BROKEN_RUNS;
use warpwright::prelude::*;

/// How a row of `len` elements is cut.
#[device]
#[derive(Clone, Copy)]
pub struct RowRuns {
    len: usize,
    #[comptime]
    pub width: usize,
    /// Whether the runs at the ends are shorter.
    #[comptime]
    is_ragged: bool,
}

/// A thread's run of a row. It reads a whole width from `column`, and writes those of the elements that are its own.
#[device]
#[derive(Clone, Copy)]
pub struct RowRun {
    pub column: usize,
    /// The first of its own columns, and their end.
    own: Option<(usize, usize)>,
}

impl RowRuns {
    pub fn of(len: usize, widest: usize) -> Self {
        let is_ragged = !len.is_multiple_of(widest) && len >= BROKEN_RUNS * widest;
        Self { len, width: if is_ragged { widest } else { dividing(widest, len) }, is_ragged }
    }

    /// `traversal`, with these runs as its runs.
    pub fn along(&self, traversal: Traversal) -> Traversal {
        Traversal { width: self.width, anywhere: self.is_ragged, ..traversal }
    }
}

#[device]
impl RowRuns {
    /// Ragged ones are enough for any skew, so the last may be empty.
    pub fn count(&self) -> usize {
        (self.len + if self.is_ragged { self.width - 1 } else { 0 }).div_ceil(self.width)
    }

    /// The run `number`, if ragged ones start `skew` elements early.
    pub fn get(&self, number: usize, skew: impl FnOnce() -> usize) -> RowRun {
        if !self.is_ragged {
            return RowRun { column: number * self.width, own: None };
        }
        let skew = skew();
        let first = (number * self.width).saturating_sub(skew);
        let end = ((number + 1) * self.width - skew).min(self.len);
        RowRun { column: first.min(self.len - self.width), own: Some((first, end)) }
    }
}

#[device]
impl RowRun {
    /// Gives `write` the column and the values of the whole run, or of each own element.
    pub fn hand_over<T: Copy>(&self, values: &[T], mut write: impl FnMut(usize, &[T])) {
        match self.own {
            Some((first, end)) if first + values.len() != end => {
                #[unroll]
                for (i, &value) in values.iter().enumerate() {
                    if (first..end).contains(&(self.column + i)) {
                        write(self.column + i, &[value]);
                    }
                }
            }
            _ => write(self.column, values),
        }
    }
}
