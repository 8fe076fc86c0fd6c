//! Memory through which the blocks of one launch talk, and which no launch has to clear.

use super::device::lock;
use super::{Buffer, Device, DeviceTensor, Strides, TensorBase};
use crate::error::Result;

/// Words in which a kernel can tell what it wrote from what earlier ones left.
///
/// The upper half of every word is below `epoch`. A kernel that gets them must write only words whose upper
/// half is `epoch`, and then the next one can rely on the same. Dropping this hands the words on.
pub struct Scratch {
    /// The words. There may be more than were asked for.
    pub words: DeviceTensor<u64>,
    /// The tag for one launch.
    pub epoch: u32,
}

pub(super) struct SpareScratch {
    address: u64,
    len: usize,
    epoch: u32,
}

impl Device {
    /// At least `len` words of [`Scratch`], for one launch.
    pub fn scratch(&self, len: usize) -> Result<Scratch> {
        if let Some(spare) = lock(&self.context.scratch).pop() {
            let words = TensorBase {
                storage: Buffer::at(self, spare.address, spare.len),
                layout: Strides::contiguous(&[spare.len])?,
            };
            if let Some(epoch) = spare.epoch.checked_add(1).filter(|_| spare.len >= len) {
                return Ok(Scratch { words, epoch });
            }
        }
        // Rounding up keeps a run of growing requests from clearing new memory each time.
        Ok(Scratch { words: self.zeros([len.next_power_of_two().max(1024)])?, epoch: 1 })
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let buffer = &mut self.words.storage;
        let spare = SpareScratch { address: buffer.leak(), len: buffer.len, epoch: self.epoch };
        lock(&buffer.device.context.scratch).push(spare);
    }
}
