use crate::error::{Error, Result};

/// How many blocks a launch has, how many threads each has, and its launch-sized shared memory.
///
/// The block's shape is a constant of the compiled kernel; the number of blocks is not.
///
/// ```
/// # use warpwright_runtime::prelude::*;
/// let flat = Grid::covering(1000);
/// assert_eq!(flat, Grid::new(4, 256));
/// let image = Grid::covering_with([1920, 1080], [32, 8]);
/// assert_eq!(image, Grid::new([60, 135], [32, 8]));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Grid {
    pub(crate) blocks: [usize; 3],
    pub(crate) threads: [usize; 3],
    pub(crate) shared_bytes: usize,
}

/// A size along x, or an array of the sizes along x, y and z.
pub trait Extent {
    fn axes(self) -> [usize; 3];
}

impl Extent for usize {
    fn axes(self) -> [usize; 3] {
        [self, 1, 1]
    }
}

impl<const N: usize> Extent for [usize; N] {
    fn axes(self) -> [usize; 3] {
        const { assert!(N <= 3, "a grid has at most three axes") };
        std::array::from_fn(|axis| self.get(axis).copied().unwrap_or(1))
    }
}

impl Grid {
    /// `blocks` blocks of `threads` threads. Each is a number, or an array for x, y and z.
    pub fn new(blocks: impl Extent, threads: impl Extent) -> Self {
        Self { blocks: blocks.axes(), threads: threads.axes(), shared_bytes: 0 }
    }

    /// At least `threads` threads, in blocks of 256. The last block may have some to spare.
    pub fn covering(threads: usize) -> Self {
        Self::covering_with(threads, 256)
    }

    /// At least `threads` threads along each axis, in blocks of the shape `block`.
    pub fn covering_with(threads: impl Extent, block: impl Extent) -> Self {
        let (threads, block) = (threads.axes(), block.axes());
        Self::new(std::array::from_fn::<_, 3, _>(|axis| threads[axis].div_ceil(block[axis].max(1))), block)
    }

    /// Gives each block `len` elements of [`dynamic_shared`](crate::dynamic_shared) memory.
    pub fn with_shared<T>(self, len: usize) -> Self {
        Self { shared_bytes: len.saturating_mul(size_of::<T>()), ..self }
    }

    pub(crate) fn block_count(&self) -> usize {
        self.blocks.iter().product()
    }

    pub(crate) fn threads_per_block(&self) -> usize {
        self.threads.iter().fold(1, |product, threads| threads.saturating_mul(product))
    }

    /// The limits are the same on every card from sm_75 on.
    pub(crate) fn check(&self, max_threads: u32) -> Result<()> {
        const MOST_BLOCKS: [usize; 3] = [i32::MAX as usize, 65_535, 65_535];
        let threads = self.threads_per_block();
        let too_many = (0..3).find(|&axis| self.blocks[axis] > MOST_BLOCKS[axis]);
        Err(Error::Launch(match too_many {
            Some(axis) => {
                format!(
                    "a grid has at most {} blocks along {}, not {}",
                    MOST_BLOCKS[axis],
                    ["x", "y", "z"][axis],
                    self.blocks[axis]
                )
            }
            _ if !(1..=1024).contains(&threads) => {
                format!("a block has from 1 to 1024 threads, not {threads}")
            }
            _ if threads > max_threads as usize => {
                format!("this kernel has `max_threads = {max_threads}`, and the block has {threads}")
            }
            _ if self.threads[2] > 64 => {
                format!("a block has at most 64 threads along z, not {}", self.threads[2])
            }
            _ => return Ok(()),
        }))
    }
}
