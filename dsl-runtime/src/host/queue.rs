//! Queues a launch whose arguments are bound, and keeps the ledger's account of it.

use super::Device;
use super::context::State;
use super::kernels::{Compiled, Specialised};
use super::log::{Entry, this_thread};
use super::pool::Block;
use super::spoiled::Serial;
use crate::backend::Grid;
use crate::describe::BufferArgument;
use crate::error::Result;
use std::panic::Location;
use std::sync::Arc;

/// A kernel, with values that were bound with its signature and a grid that has its block shape.
#[derive(Clone, Copy)]
pub(super) struct Launch<'a> {
    pub kernel: &'a Specialised,
    pub grid: &'a Grid,
    pub values: &'a [u128],
    pub buffers: &'a [BufferArgument],
    pub called_at: Option<&'static Location<'static>>,
}

/// A spoiled buffer that a launch on sound inputs writes to.
pub(super) struct Mendable<'a> {
    pub buffer: &'a BufferArgument,
    pub serial: Serial,
}

impl BufferArgument {
    pub(super) fn block(&self) -> &Block {
        self.block.downcast_ref().expect("only tensors bind buffers")
    }
}

impl<'a> Launch<'a> {
    pub fn queue(&self, device: &Device) -> Result<()> {
        let compiled = self.kernel.ready_for(&*device.context().backend, self.grid)?;
        let mut state = device.context().lock();
        let mendable = self.mendable(device, &mut state, compiled)?;
        if mendable.is_empty() {
            return self.queue_as(device, &mut state, compiled);
        }
        drop(state);
        self.mend(device, &mendable)
    }

    /// Brings the ledger up to date first.
    pub fn mendable(
        &self,
        device: &Device,
        state: &mut State,
        compiled: &Compiled,
    ) -> Result<Vec<Mendable<'a>>> {
        state.ledger.catch_up(&*device.context().backend, &state.streams)?;
        let spoiled = &state.ledger.spoiled;
        if spoiled.is_empty() || self.inputs(compiled).any(|block| spoiled.reason(block.id()).is_some()) {
            return Ok(Vec::new());
        }
        let written = self.buffers.iter().filter(|buffer| compiled.writes.contains(&buffer.value));
        Ok(written
            .filter_map(|buffer| Some(Mendable { buffer, serial: spoiled.serial(buffer.block().id())? }))
            .collect())
    }

    /// The ledger has caught up under this lock. `compiled` is a form of the kernel that takes these values.
    pub fn queue_as(&self, device: &Device, state: &mut State, compiled: &Arc<Compiled>) -> Result<()> {
        let backend = &*device.context().backend;
        let State { ledger, streams, .. } = state;
        if compiled.watches_faults {
            ledger.start_watchdog(device.context())?;
        }
        for buffer in self.buffers {
            streams.acquire(backend, &buffer.block().usage, device.stream_id(), buffer.writable)?;
        }
        let inherited = match ledger.spoiled.is_empty() {
            true => None,
            false => self.inputs(compiled).find_map(|block| ledger.spoiled.reason(block.id())).cloned(),
        };
        ledger.launch(
            |entries| self.log(compiled, entries),
            inherited.is_some(),
            |slot| {
                if inherited.is_some() {
                    backend.stop_in_advance(slot, device.stream())?;
                }
                // SAFETY: a `Launch` has the values and the grid that its kernel expects.
                unsafe { compiled.executable.launch(self.grid, self.values, slot, device.stream()) }
            },
        )?;
        for block in self.outputs() {
            block.set_written(true);
            if let Some(reason) = &inherited {
                ledger.spoiled.insert(block.id(), reason.clone());
                // Nothing else would tell whoever reads it through cudarc.
                if block.is_borrowed() {
                    ledger.owe(this_thread(), reason);
                }
            }
        }
        self.buffers.iter().try_for_each(|buffer| buffer.block().order_lender_after(backend, device.stream()))
    }

    pub fn inputs(&self, compiled: &Compiled) -> impl Iterator<Item = &'a Block> {
        self.buffers.iter().filter(|buffer| compiled.reads.contains(&buffer.value)).map(BufferArgument::block)
    }

    fn outputs(&self) -> impl Iterator<Item = &'a Block> {
        self.buffers.iter().filter(|buffer| buffer.writable).map(BufferArgument::block)
    }

    pub fn log(&self, compiled: &Arc<Compiled>, entries: &mut Vec<Entry>) {
        entries.extend(self.inputs(compiled).map(|block| Entry::Read(block.id())));
        entries.push(Entry::Launch(compiled.clone(), this_thread(), self.called_at));
        entries.extend(self.outputs().map(|block| Entry::Write(block.id())));
    }
}
