//! The elements that one thread holds in registers.

use crate::block;
use crate::op::{Operator, combine_all, fold_tree};
use crate::source::{At, Read, Write};
use crate::warp::Team;
use warpwright::prelude::*;

/// Which way a tile's runs go.
#[device]
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Direction {
    /// Along a line. Neighbouring lanes hold neighbouring runs.
    Rows,
    /// Across lines. A thread holds a few positions of a run of lines.
    Columns,
    /// Through whole short lines. The block passes them through shared memory, and a thread holds some of them.
    Packed,
}

/// A thread holds `pieces` pieces of `piece_len` elements, `step` apart, of each of `lines` lines.
///
/// The lanes of `team` share those lines, and their pieces take turns. With several `warps`, the whole block shares them.
#[device]
#[derive(Clone, Copy, Debug)]
pub struct Tile {
    pub direction: Direction,
    pub width: usize,
    pub lines: usize,
    pub pieces: usize,
    pub piece_len: usize,
    pub step: usize,
    pub team: Team,
    pub warps: usize,
    /// Whether a piece may lie partly outside its line.
    pub ragged: bool,
    /// Whether positions count from the end of the line.
    pub reversed: bool,
}

/// The sizes of a launch.
#[device]
#[derive(Clone, Copy)]
pub struct Lines {
    pub outer: usize,
    pub len: usize,
    pub inner: usize,
    /// The positions in a part.
    pub span: usize,
    /// The teams across `inner` and along `len`, if there are several.
    pub strips: Option<FastDivmod<usize>>,
    pub parts: Option<FastDivmod<usize>>,
    /// Whether the parts of a line go to neighbouring teams. If not, its strips do.
    #[comptime]
    pub parts_together: bool,
}

/// Where a thread works.
#[device]
#[derive(Clone, Copy)]
pub struct Place {
    pub outer: usize,
    pub part: usize,
    /// The number of the team's lines among all teams'.
    pub group: usize,
    pub column: usize,
    /// Threads past the end hold the last lines again, since whole warps must shuffle. So many of theirs are not their own.
    pub spare: usize,
    pub len: usize,
    /// How far before the start of the line the first piece starts.
    pub skew: usize,
}

/// Where a piece starts, and which of its elements count.
#[device]
pub struct Piece {
    pub start: usize,
    pub counts: Sequence<bool>,
}

/// A thread's elements, by line, piece and place in the piece.
pub type Held<T> = Sequence<Sequence<Sequence<T>>>;

#[device]
impl Lines {
    pub fn parts(&self) -> usize {
        if let Some(parts) = self.parts { parts.divisor() } else { 1 }
    }
}

#[device]
fn split(index: usize, count: Option<FastDivmod<usize>>) -> (usize, usize) {
    if let Some(count) = count { count.div_mod(index) } else { (index, 0) }
}

#[device]
impl Tile {
    /// The positions that one warp's team holds.
    pub fn len(&self) -> usize {
        self.team.lanes * self.pieces * self.piece_len
    }

    /// The elements that one thread holds.
    pub fn held(&self) -> usize {
        self.lines * self.pieces * self.piece_len
    }

    /// The threads that work together.
    pub fn threads(&self) -> usize {
        self.team.lanes * self.team.stride * self.warps
    }

    /// The caller's place, if its block is the `block`th.
    pub fn place(&self, lines: &Lines, block: usize) -> Place {
        let len = lines.len;
        if self.direction == Direction::Packed {
            let outer = block * BLOCK_DIM * self.lines + THREAD_POS;
            return Place { outer, part: 0, group: 0, column: 0, spare: 0, len, skew: 0 };
        }
        let team = block * (BLOCK_DIM / self.threads()) + THREAD_POS / self.threads();
        let (rest, first) = split(team, if lines.parts_together { lines.parts } else { lines.strips });
        let (outer, second) = split(rest, if lines.parts_together { lines.strips } else { lines.parts });
        let (part, strip) = if lines.parts_together { (first, second) } else { (second, first) };
        let group = if let Some(strips) = lines.strips { outer * strips.divisor() + strip } else { outer };
        let wanted = (strip * self.team.stride + LANE_POS % self.team.stride) * self.lines;
        let column = if self.direction == Direction::Rows { 0 } else { wanted.min(lines.inner - self.lines) };
        let spare = if outer < lines.outer { wanted - column } else { self.lines };
        Place { outer: outer.min(lines.outer - 1), part, group, column, spare, len, skew: 0 }
    }

    /// The same, with pieces that start where `target` is aligned.
    pub fn aligned_to(&self, place: Place, target: &impl Write) -> Place {
        if self.direction != Direction::Rows || !self.ragged {
            return place;
        }
        let skew = target.skew([place.outer, 0, 0], self.width);
        Place {
            skew: if self.reversed { (skew + place.len).wrapping_neg() % self.width } else { skew },
            ..place
        }
    }

    /// Where the caller's warp starts in its part.
    pub fn first(&self, lines: &Lines, place: &Place) -> usize {
        place.part * lines.span + WARP_POS % self.warps * (lines.span / self.warps)
    }

    /// The outer and inner position of one of the caller's lines, and whether it is the caller's own.
    pub fn line(&self, lines: &Lines, place: &Place, line: usize) -> (usize, usize, bool) {
        match self.direction {
            Direction::Packed => {
                (place.outer + line * BLOCK_DIM, 0, place.outer + line * BLOCK_DIM < lines.outer)
            }
            _ => (place.outer, place.column + line, line >= place.spare),
        }
    }

    /// The place in the traversal of the `count` positions from `position` of a line.
    pub fn at(&self, place: &Place, (outer, inner): (usize, usize), position: usize, count: usize) -> At {
        let position = if self.reversed { place.len - count - position } else { position };
        match self.direction {
            Direction::Rows => [outer, 0, position],
            Direction::Columns => [outer, position, inner],
            Direction::Packed => [0, 0, outer * place.len + position],
        }
    }

    /// The caller's pieces, if its warp starts at `first`. A run that would leave the line is moved back into it. Every
    /// load is then unconditional, and all are in flight together.
    pub fn pieces(&self, place: &Place, first: usize) -> Sequence<Piece> {
        let (count, len) = (self.piece_len, place.len);
        Sequence::from_fn(self.pieces, |piece| {
            let start =
                first + (piece * self.team.lanes + self.team.own()) * if self.step == 1 { count } else { 1 };
            match self.direction {
                Direction::Packed => Piece { start: 0, counts: Sequence::from_fn(count, |_| true) },
                Direction::Rows if self.ragged => {
                    // Counting from the warp's start in 32 bits saves many registers.
                    let base = first.min(len + place.skew);
                    let lowest = (count + place.skew).saturating_sub(base) as u32;
                    let highest = (len + place.skew - base).min(self.len() + count) as u32;
                    let end = (start - first + count) as u32;
                    let moved = end.max(lowest).min(highest);
                    let (lead, lag) = (moved.saturating_sub(end), end.saturating_sub(moved));
                    Piece {
                        start: base.wrapping_sub(place.skew + count).wrapping_add(moved as usize),
                        counts: Sequence::from_fn(count, |i| {
                            (i as u32 >= lag) & (i as u32 + lead < count as u32)
                        }),
                    }
                }
                Direction::Rows => {
                    Piece { start: start.min(len - count), counts: Sequence::from_fn(count, |_| start < len) }
                }
                Direction::Columns => {
                    let counts = |i: usize| {
                        if self.ragged {
                            ((i * self.step) as u32) < self.left(place, start)
                        } else {
                            start < len
                        }
                    };
                    Piece {
                        start: start.min(if self.ragged {
                            len - 1
                        } else {
                            len - 1 - (count - 1) * self.step
                        }),
                        counts: Sequence::from_fn(count, counts),
                    }
                }
            }
        })
    }

    /// The positions from `start` to the end of the line, or more than a piece spans.
    fn left(&self, place: &Place, start: usize) -> u32 {
        place.len.saturating_sub(start).min(self.piece_len * self.step) as u32
    }

    /// Where the caller's runs start.
    fn runs(&self, place: &Place, pieces: &[Piece]) -> Sequence<At> {
        let line = (place.outer, place.column);
        match self.direction {
            Direction::Rows => {
                Sequence::from_fn(self.pieces, |piece| self.at(place, line, pieces[piece].start, self.width))
            }
            _ => Sequence::from_fn(self.piece_len, |i| {
                let (start, distance) = (pieces[0].start, (i * self.step) as u32);
                self.at(
                    place,
                    line,
                    start
                        + if self.ragged { distance.min(self.left(place, start) - 1) } else { distance }
                            as usize,
                    1,
                )
            }),
        }
    }

    /// `i`, counted the way that positions are.
    fn ordered(&self, i: usize) -> usize {
        if self.reversed { self.piece_len - 1 - i } else { i }
    }

    /// Prefetches the caller's part of the block's tile of its own number. A block's ticket is close to its number, so this
    /// starts the loads that some block is about to make, and hides the wait for the ticket.
    pub fn prefetch(&self, source: &impl Read, lines: &Lines, tiles: usize) {
        let place = self.place(lines, BLOCK_POS);
        #[unroll(1)]
        for tile in 0..tiles {
            #[unroll]
            for at in self.runs(&place, &self.pieces(&place, self.first(lines, &place) + tile * self.len())) {
                source.prefetch(at);
            }
        }
    }

    pub fn load<R: Read>(&self, source: &R, lines: &Lines, place: &Place, pieces: &[Piece]) -> Held<R::Item> {
        if self.direction == Direction::Packed {
            return self.load_packed(source, lines);
        }
        let starts = self.runs(place, pieces);
        let runs = Sequence::from_fn(starts.len(), |run| source.read_run(starts[run], self.width));
        self.hold(|line, piece, i| {
            if self.direction == Direction::Rows { runs[piece][self.ordered(i)] } else { runs[i][line] }
        })
    }

    /// `value(line, piece, i)` for each of the caller's elements.
    pub fn hold<T>(&self, value: impl Fn(usize, usize, usize) -> T) -> Held<T> {
        Sequence::from_fn(self.lines, |line| {
            Sequence::from_fn(self.pieces, |piece| {
                Sequence::from_fn(self.piece_len, |i| value(line, piece, i))
            })
        })
    }

    /// Writes `value(line, piece, i)` for each of the caller's elements that counts.
    pub fn store<W: Write>(
        &self,
        target: &mut W,
        lines: &Lines,
        place: &Place,
        pieces: &[Piece],
        value: impl Fn(usize, usize, usize) -> W::Item,
    ) {
        if self.direction == Direction::Packed {
            return self.store_packed(target, lines, value);
        }
        if place.spare > 0 {
            return;
        }
        #[unroll]
        for (run, at) in self.runs(place, pieces).into_iter().enumerate() {
            if self.direction == Direction::Columns {
                if pieces[0].counts[run] {
                    target.write_run(at, &Sequence::from_fn(self.width, |line| value(line, 0, run)));
                }
                continue;
            }
            let counts = &pieces[run].counts;
            let values = Sequence::from_fn(self.width, |i| value(0, run, self.ordered(i)));
            if counts[0] & counts[self.width - 1] {
                target.write_run(at, &values);
            } else if self.ragged {
                #[unroll]
                for (i, value) in values.iter().enumerate() {
                    if counts[self.ordered(i)] {
                        target.write([at[0], 0, at[2] + i], *value);
                    }
                }
            }
        }
    }

    /// Where the block's lines start in the traversal, how many of their elements fill whole runs, and how many there are.
    fn packed_range(&self, lines: &Lines) -> (usize, usize, usize) {
        let most = BLOCK_DIM * self.lines * self.piece_len;
        let count = (lines.outer * self.piece_len - BLOCK_POS * most).min(most);
        (BLOCK_POS * most, count / self.width * self.width, count)
    }

    fn load_packed<R: Read>(&self, source: &R, lines: &Lines) -> Held<R::Item> {
        let (staged, (start, whole, count)) =
            (shared_slice::<R::Item>(BLOCK_DIM * self.lines * self.piece_len), self.packed_range(lines));
        let own = |run: usize| (run * BLOCK_DIM + THREAD_POS) * self.width;
        let runs = Sequence::from_fn((self.lines * self.piece_len).div_ceil(self.width), |run| {
            source.read_run([0, 0, if own(run) < whole { start + own(run) } else { 0 }], self.width)
        });
        #[unroll]
        for (run, values) in runs.iter().enumerate() {
            if own(run) < whole {
                staged.store_vector(own(run), values);
            }
        }
        if self.ragged && whole + THREAD_POS < count {
            staged[whole + THREAD_POS] = source.read([0, 0, start + whole + THREAD_POS]);
        }
        sync_block();
        let first = |line: usize| {
            if (line * BLOCK_DIM + THREAD_POS) * self.piece_len < count {
                line * BLOCK_DIM + THREAD_POS
            } else {
                0
            }
        };
        self.hold(|line, _, i| {
            staged[first(line).min(BLOCK_DIM * self.lines - 1) * self.piece_len + self.ordered(i)]
        })
    }

    fn store_packed<W: Write>(
        &self,
        target: &mut W,
        lines: &Lines,
        value: impl Fn(usize, usize, usize) -> W::Item,
    ) {
        let (staged, (start, whole, count)) =
            (shared_slice::<W::Item>(BLOCK_DIM * self.lines * self.piece_len), self.packed_range(lines));
        #[unroll]
        for index in 0..self.lines * self.piece_len {
            let (line, i) = (index / self.piece_len, index % self.piece_len);
            staged[(line * BLOCK_DIM + THREAD_POS) * self.piece_len + self.ordered(i)] = value(line, 0, i);
        }
        sync_block();
        #[unroll]
        for run in 0..(self.lines * self.piece_len).div_ceil(self.width) {
            let own = (run * BLOCK_DIM + THREAD_POS) * self.width;
            if own < whole {
                target.write_run([0, 0, start + own], &staged.load_sequence(own, self.width));
            }
        }
        if self.ragged && whole + THREAD_POS < count {
            target.write([0, 0, start + whole + THREAD_POS], staged[whole + THREAD_POS]);
        }
    }

    /// The state of each element of a piece. One that does not count is the identity.
    pub fn lift<T: Copy, O: Operator<T>>(&self, op: &O, piece: &Piece, values: &[T]) -> Sequence<O::State> {
        Sequence::from_fn(self.piece_len, |i| {
            if piece.counts[i] { op.lift(values[i], piece.start + i * self.step) } else { op.identity() }
        })
    }

    /// The state of the caller's pieces of one line, or of the whole team's unless the operator commutes.
    pub fn fold<T: Copy, O: Operator<T>>(
        &self,
        op: &O,
        pieces: &[Piece],
        values: &[Sequence<T>],
    ) -> O::State {
        let states = Sequence::from_fn(self.pieces, |index| {
            let (piece, values) = (&pieces[index], &values[index]);
            let own = if piece.counts[0] & piece.counts[self.piece_len - 1] {
                op.lift_run(values, piece.start, self.step)
            } else if self.ragged {
                combine_all(op, &self.lift(op, piece, values))
            } else {
                op.identity()
            };
            // Other lanes hold what lies between this lane's pieces.
            if O::COMMUTES { own } else { self.team.reduce(own, |left, right| op.combine(left, right)) }
        });
        combine_all(op, &states)
    }

    /// As `fold`. Large states are costly to combine, so whole pieces are lifted as one run if the operator allows it.
    fn fold_at_once<T: Copy, O: Operator<T>>(
        &self,
        op: &O,
        pieces: &[Piece],
        values: &[Sequence<T>],
    ) -> O::State {
        let pays = size_of::<O::State>() > size_of::<u64>() && self.pieces > 1;
        if pays && O::COMMUTES && !O::USES_POSITIONS {
            let len = self.piece_len;
            let is_whole =
                Sequence::from_fn(self.pieces, |i| pieces[i].counts[0] & pieces[i].counts[len - 1]);
            if fold_tree(&is_whole, |a, b| a & b) {
                return op.lift_run(
                    &Sequence::from_fn(self.pieces * len, |i| values[i / len][i % len]),
                    0,
                    1,
                );
            }
        }
        self.fold(op, pieces, values)
    }

    /// The state of each line in the part of the caller's warp. `keep` gets the number and the elements of each tile of it.
    pub fn fold_part<R: Read, O: Operator<R::Item>>(
        &self,
        (source, op): (&R, &O),
        (lines, place): (&Lines, &Place),
        tiles: usize,
        mut keep: impl FnMut(usize, &Held<R::Item>),
    ) -> Sequence<O::State> {
        let (first, mut totals) =
            (self.first(lines, place), Sequence::from_fn(self.lines, |_| op.identity()));
        #[unroll(1)]
        for tile in 0..tiles {
            let pieces = self.pieces(place, first + tile * self.len());
            let held = self.load(source, lines, place, &pieces);
            keep(tile, &held);
            totals = Sequence::from_fn(self.lines, |line| {
                op.combine(totals[line], self.fold_at_once(op, &pieces, &held[line]))
            });
        }
        self.across_lanes(op, &totals)
    }

    /// From what `fold` gives for each line, its state in the caller's warp.
    pub fn across_lanes<T, O: Operator<T>>(&self, op: &O, folded: &[O::State]) -> Sequence<O::State> {
        Sequence::from_fn(self.lines, |line| match O::COMMUTES {
            true => self.team.reduce(folded[line], |left, right| op.combine(left, right)),
            false => folded[line],
        })
    }

    /// From each line's state in the caller's warp, its state in all the threads that work together.
    pub fn total<T, O: Operator<T>>(&self, op: &O, own: &[O::State]) -> Sequence<O::State> {
        let of_block = self.across_warps(op, own);
        Sequence::from_fn(self.lines, |line| of_block[line].1)
    }

    /// From each line's state in the caller's warp, its state in the warps before and in all.
    pub fn across_warps<T, O: Operator<T>>(
        &self,
        op: &O,
        own: &[O::State],
    ) -> Sequence<(O::State, O::State)> {
        if self.warps == 1 {
            return Sequence::from_fn(self.lines, |line| (op.identity(), own[line]));
        }
        block::across_teams(self.team, own, op.identity(), |left, right| op.combine(left, right))
    }
}
