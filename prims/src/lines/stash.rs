use super::Tile;
use super::tile::Held;
use crate::source::{dividing, full_width};
use warpwright::prelude::*;

/// Shared memory in which each thread keeps its own elements of some tiles while its block waits for others.
///
/// In registers, they would leave room for too few blocks to keep memory busy.
#[device]
pub struct Stash<T: 'static> {
    slots: &'static mut [T],
    tile: Tile,
    tiles: usize,
}

#[device]
impl<T: Element> Stash<T> {
    pub fn new(tile: Tile, tiles: usize) -> Self {
        Self { slots: shared_slice(BLOCK_DIM * tile.held() * tiles), tile, tiles }
    }

    /// The elements that move together.
    fn width(&self) -> usize {
        dividing(full_width(size_of::<T>()), self.tile.held())
    }

    fn slot(&self, tile: usize, first: usize) -> usize {
        (tile.min(self.tiles - 1) * self.tile.held() + first) * BLOCK_DIM + THREAD_POS * self.width()
    }

    pub fn put(&mut self, tile: usize, held: &Held<T>) {
        let (pieces, len) = (self.tile.pieces, self.tile.piece_len);
        #[unroll]
        for first in (0..self.tile.held()).step_by(self.width()) {
            let element = |index: usize| held[index / len / pieces][index / len % pieces][index % len];
            self.slots.store_vector(
                self.slot(tile, first),
                &Sequence::from_fn(self.width(), |i| element(first + i)),
            );
        }
    }

    pub fn get(&self, tile: usize) -> Held<T> {
        let width = self.width();
        let runs = Sequence::from_fn(self.tile.held() / width, |run| {
            self.slots.load_sequence(self.slot(tile, run * width), width)
        });
        self.tile.hold(|line, piece, i| {
            let index = (line * self.tile.pieces + piece) * self.tile.piece_len + i;
            runs[index / width][index % width]
        })
    }
}
