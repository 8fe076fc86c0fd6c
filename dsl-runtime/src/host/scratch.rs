//! Memory through which the blocks of one launch talk, and which no launch has to clear.

use super::pool::Block;
use super::streams::StreamId;
use super::{Buffer, Device, DeviceTensor, Strides, TensorBase, recording};
use crate::error::Result;
use std::sync::Arc;

/// Words in which a kernel can tell what it wrote from what earlier ones left.
///
/// The upper half of every word is below `epoch`. A kernel that gets them must write only words whose upper
/// half is `epoch`, and then the next one can rely on the same. Dropping this hands the words on.
/// Only the `unsafe` [`Device::scratch`] makes one.
pub struct Scratch {
    /// The words. There may be more than were asked for.
    pub words: DeviceTensor<u64>,
    /// The tag for one launch.
    pub epoch: u32,
}

pub(super) struct SpareScratch {
    block: Arc<Block>,
    len: usize,
    epoch: u32,
    /// Streams do not share any, or their launches would have to wait for each other.
    stream: StreamId,
}

impl Device {
    /// At least `len` words of [`Scratch`], for one launch of a primitive.
    ///
    /// # Safety
    /// The caller leaves the fields as they are, and gives the words only to a kernel that keeps the rule of `Scratch`.
    #[doc(hidden)]
    pub unsafe fn scratch(&self, len: usize) -> Result<Scratch> {
        let device = self.active();
        // A graph uses one epoch in every replay, so it clears its own words each time.
        if recording::is_recording(&device) {
            return Ok(Scratch { words: device.zeros([len])?, epoch: 1 });
        }
        let spare =
            device.context().lock().scratch.extract_if(.., |spare| spare.stream == device.stream_id()).next();
        if let Some(spare) = spare.filter(|spare| spare.len >= len && spare.epoch < u32::MAX) {
            let words = TensorBase {
                storage: Buffer::of(&device, spare.block, spare.len),
                layout: Strides::contiguous(&[spare.len])?,
            };
            return Ok(Scratch { words, epoch: spare.epoch + 1 });
        }
        // Rounding up keeps a run of growing requests from clearing new memory each time.
        Ok(Scratch {
            words: device.zeros([len.checked_next_power_of_two().unwrap_or(len).max(1024)])?,
            epoch: 1,
        })
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let Buffer { device, block, len, .. } = &self.words.storage;
        if !recording::is_recording(device) && Arc::strong_count(block) == 1 {
            self.words.storage.clear_fault();
            let spare = SpareScratch {
                block: Arc::clone(block),
                len: *len,
                epoch: self.epoch,
                stream: device.stream_id(),
            };
            device.context().lock().scratch.push(spare);
        }
    }
}
