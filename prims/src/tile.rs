//! The part of a row that one thread holds in registers.

use crate::op::Operator;
use crate::source::{Read, dividing};
use warpwright::prelude::*;

/// A team of `lanes` threads holds `runs * lanes` runs. Neighbouring lanes hold neighbouring runs, so each
/// of the team's loads is contiguous.
#[device]
#[derive(Clone, Copy)]
pub struct Tile {
    pub width: usize,
    pub runs: usize,
    pub lanes: usize,
    /// Whether the row's last run is cut short.
    ragged: bool,
}

/// The positions of one row in a traversal.
#[device]
#[derive(Clone, Copy)]
pub struct Row {
    pub start: usize,
    pub len: usize,
}

impl Tile {
    /// The smallest tile, up to a warp with `most_runs`, that covers one of `rows` rows of `len` elements.
    pub fn covering(rows: usize, len: usize, full_width: usize, most_runs: usize) -> Self {
        // Every row must start a run. A lone row does, whatever its length.
        let width = if rows == 1 && len >= full_width { full_width } else { dividing(full_width, len) };
        let runs = len.div_ceil(width).next_power_of_two();
        let lanes = runs.min(WARP_SIZE);
        Self { width, runs: most_runs.min(runs / lanes), lanes, ragged: !len.is_multiple_of(width) }
    }

    /// The same elements on fewer lanes, so that each has up to `runs` runs.
    pub fn deepened(self, runs: usize) -> Self {
        let factor = (runs / self.runs).clamp(1, self.lanes);
        Self { runs: self.runs * factor, lanes: self.lanes / factor, ..self }
    }
}

#[device]
impl Tile {
    pub fn len(&self) -> usize {
        self.width * self.runs * self.lanes
    }

    /// Where the caller's `run`th run starts, if the tile starts at `first`.
    fn run_start(&self, first: usize, run: usize) -> usize {
        first + (run * self.lanes + THREAD_POS % self.lanes) * self.width
    }

    /// The states of the caller's runs, for the tile that starts at `first` in `row`. Past the end they are the identity.
    pub fn load<R: Read, O: Operator<R::Item>>(
        &self,
        source: &R,
        op: &O,
        row: Row,
        first: usize,
    ) -> Sequence<Sequence<O::State>> {
        // A run past the end reads the last whole one instead. With no branches, all loads are in flight together.
        let last = (row.len / self.width - 1) * self.width;
        let runs = Sequence::from_fn(self.runs, |run| {
            source.read_run(row.start + self.run_start(first, run).min(last), self.width)
        });
        Sequence::from_fn(self.runs, |run| {
            let start = self.run_start(first, run);
            let mut states = Sequence::from_fn(self.width, |i| {
                if start <= last { op.lift(runs[run][i], start + i) } else { op.identity() }
            });
            if self.ragged && start == last + self.width {
                #[unroll]
                for (i, state) in states.iter_mut().enumerate().take(self.width - 1) {
                    if start + i < row.len {
                        *state = op.lift(source.read(row.start + start + i), start + i);
                    }
                }
            }
            states
        })
    }

    /// Writes `value(run, i, position)` for each of the caller's positions inside `row`.
    pub fn store<T: Element>(
        &self,
        output: &mut LinearView<T>,
        row: Row,
        first: usize,
        value: impl Fn(usize, usize, usize) -> T,
    ) {
        #[unroll]
        for run in 0..self.runs {
            let start = self.run_start(first, run);
            let values = Sequence::from_fn(self.width, |i| value(run, i, start + i));
            if start + self.width <= row.len {
                output.store_vector(row.start + start, &values);
            } else if self.ragged {
                #[unroll]
                for (i, value) in values.iter().enumerate().take(self.width - 1) {
                    if start + i < row.len {
                        output[row.start + start + i] = *value;
                    }
                }
            }
        }
    }
}

/// Combines a power of two of states as a balanced tree, which rounds less than a chain and waits less.
#[device]
pub fn combine_all<T, O: Operator<T>>(op: &O, states: &[O::State]) -> O::State {
    let (mut states, mut distance) = (Sequence::from_fn(states.len(), |i| states[i]), 1);
    #[unroll]
    while distance < states.len() {
        #[unroll]
        for left in (0..states.len()).step_by(2 * distance) {
            states[left] = op.combine(states[left], states[left + distance]);
        }
        distance *= 2;
    }
    states[0]
}
