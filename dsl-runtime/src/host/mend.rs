//! Launches that write to a spoiled tensor, which is sound again only once every element is written.
//!
//! Such a launch runs a form of its kernel that repeats each store in a zeroed *shadow* of the buffer. The host waits
//! for it, and reads from the shadow which elements were written.

use super::queue::{Launch, Mendable};
use super::{Device, DeviceTensor};
use crate::error::{Error, Result};

/// What a new tensor's address is a multiple of. A shadow starts as far behind such an address as its buffer does.
const ALIGNMENT: usize = 256;

impl Launch<'_> {
    pub(super) fn mend(&self, device: &Device, mendable: &[Mendable]) -> Result<()> {
        let shadows = mendable.iter().map(|spoiled| self.shadow(device, spoiled));
        let shadows = match shadows.collect::<Result<Vec<_>>>() {
            // The launch still runs, and its outputs stay spoiled.
            Err(Error::OutOfMemory { .. }) => Vec::new(),
            shadows => shadows?,
        };
        let shadowed = Vec::from_iter(mendable[..shadows.len()].iter().map(|spoiled| spoiled.buffer.value));
        let context = device.context();
        let compiled = self.kernel.with_shadows(&*context.backend, &shadowed, self.values.len())?;
        let mut values = self.values.to_vec();
        values.extend(shadows.iter().map(|shadow| u128::from(shadow.address())));
        {
            let state = &mut *context.lock();
            state.ledger.catch_up(&*context.backend, &state.streams)?;
            Launch { values: &values, ..*self }.queue_as(device, state, &compiled)?;
        }
        context.settle()?;
        mendable
            .iter()
            .zip(&shadows)
            .try_for_each(|(spoiled, shadow)| self.count_writes(device, spoiled, shadow))
    }

    /// The address of the memory that the argument spans, and its number of elements.
    fn span(&self, spoiled: &Mendable) -> (u64, usize) {
        (self.values[spoiled.buffer.value] as u64, self.values[spoiled.buffer.value + 1] as usize)
    }

    fn shadow(&self, device: &Device, spoiled: &Mendable) -> Result<DeviceTensor<u8>> {
        let (address, len) = self.span(spoiled);
        let start = address as usize % ALIGNMENT;
        device.zeros([start + len * spoiled.buffer.element.size()])?.into_sliced(0, start..)
    }

    fn count_writes(&self, device: &Device, spoiled: &Mendable, shadow: &DeviceTensor<u8>) -> Result<()> {
        let bytes = shadow.to_vec_unchecked()?;
        let block = spoiled.buffer.block();
        let known = &mut device.context().lock().ledger.spoiled;
        let size = spoiled.buffer.element.size();
        // A fault in this very launch has spoiled it anew.
        if known.serial(block.id()) != Some(spoiled.serial) || size == 0 {
            return Ok(());
        }
        // No store reaches the padding between fields.
        let mut scalars = Vec::new();
        spoiled.buffer.element.for_each_scalar(0, &mut |offset, _| scalars.push(offset));
        let first = (self.span(spoiled).0 - block.address) as usize / size;
        let elements = (first..).zip(bytes.chunks(size));
        let written = elements.filter(|(_, bytes)| scalars.iter().all(|&offset| bytes[offset] != 0));
        known.rewrite(block.id(), spoiled.buffer.capacity, written.map(|(element, _)| element));
        Ok(())
    }
}
