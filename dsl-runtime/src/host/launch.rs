//! One launch: bind the arguments, find the compiled kernel, queue it.

use super::context::State;
use super::kernels::Compiled;
use super::ledger::{Entry, this_thread};
use super::pool::Block;
use super::{Device, graph};
use crate::backend::Grid;
use crate::cuda_c;
use crate::describe::{Binder, BufferArgument, Callee, Describer};
use crate::error::{Error, Result};
use crate::lower::{Instance, KernelOptions, PRINT_WORDS, lower};
use std::cell::Cell;
use std::sync::Arc;

thread_local! {
    /// Kept between launches, so that a warm one allocates nothing.
    static BINDER: Cell<Binder> = Cell::default();
}

impl BufferArgument {
    pub(super) fn block(&self) -> &Block {
        self.block.downcast_ref().expect("only tensors bind buffers")
    }
}

/// A kernel with its arguments.
#[allow(missing_docs)]
pub struct KernelCall<'a> {
    pub describe: fn() -> Callee,
    pub options: &'static KernelOptions,
    pub device: &'a Device,
    pub grid: Grid,
    pub bind: &'a dyn Fn(&mut Binder),
}

#[allow(missing_docs)]
impl KernelCall<'_> {
    pub fn launch(&self) -> Result<()> {
        self.bound(true, |binder, instance| self.run(binder, instance))
    }

    /// # Safety
    /// None of the checks that this leaves out would have failed.
    pub unsafe fn launch_unchecked(&self) -> Result<()> {
        self.bound(false, |binder, instance| self.run(binder, instance))
    }

    pub fn cuda_source(&self) -> Result<String> {
        self.bound(true, |binder, instance| {
            Ok(cuda_c::print(&lower(self.options, instance, &binder.signature)?).readable())
        })
    }

    fn bound<T>(&self, checked: bool, then: impl FnOnce(&mut Binder, Instance) -> Result<T>) -> Result<T> {
        let Self { grid, options, .. } = *self;
        let refused = |error: Error| match error {
            Error::Launch(reason) => {
                Error::Launch(format!("cannot launch kernel `{}`: {reason}", options.name))
            }
            error => error,
        };
        grid.check(options.max_threads).map_err(refused)?;
        // During a thread's teardown there is none to reuse.
        let mut binder = BINDER.try_with(Cell::take).unwrap_or_default();
        (self.bind)(&mut binder);
        if binder
            .buffers
            .iter()
            .any(|buffer| buffer.block().context.as_ptr() != Arc::as_ptr(self.device.context()))
        {
            binder.refuse(Error::Launch("one of its tensors is on another device".into()));
        }
        let few_threads = grid.block_count().saturating_mul(grid.threads_per_block()) <= i32::MAX as usize;
        let instance = Instance {
            describer: Describer(self.describe),
            block: grid.threads.map(|threads| threads as u32),
            grid_axes: [true, grid.blocks[1] > 1, grid.blocks[2] > 1],
            narrow_addresses: options.dynamic_addresses && few_threads && !binder.needs_wide_addresses,
            checked,
        };
        let result =
            binder.error.take().map_or_else(|| then(&mut binder, instance), |error| Err(refused(error)));
        binder.clear();
        let _ = BINDER.try_with(|kept| kept.set(binder));
        result
    }

    fn run(&self, binder: &mut Binder, instance: Instance) -> Result<()> {
        if self.grid.block_count() == 0 {
            return Ok(());
        }
        let (device, context) = (self.device.active(), self.device.context());
        let specialised = context.kernels.find(self.options, instance, binder);
        if graph::is_recording(&device) {
            graph::record_launch(specialised, self.grid, binder);
            return Ok(());
        }
        let kernel = specialised.ready_for(&*context.backend, &self.grid)?;
        if kernel.prints.is_empty() {
            return self.queue(&device, kernel, binder);
        }
        let printed = device.zeros::<u64>([PRINT_WORDS])?;
        binder.values.push(printed.address().into());
        self.queue(&device, kernel, binder)?;
        print!("{}", kernel.render(&printed.to_vec_unchecked()?));
        Ok(())
    }

    fn queue(&self, device: &Device, kernel: &Arc<Compiled>, binder: &Binder) -> Result<()> {
        let backend = &*device.context().backend;
        let State { ledger, streams, .. } = &mut *device.context().lock();
        let slot = ledger.next_slot(backend, streams)?;
        for buffer in &binder.buffers {
            streams.acquire(backend, &buffer.block().usage, device.stream_id(), buffer.writable)?;
        }
        // SAFETY: the kernel was found by this binder's signature and this grid's block.
        unsafe { kernel.executable.launch(&self.grid, &binder.values, slot, device.stream())? };
        kernel.log(&binder.buffers, |entry| ledger.record(entry));
        Ok(())
    }
}

impl Compiled {
    /// The ledger's entries for a launch on `buffers`.
    pub fn log(self: &Arc<Self>, buffers: &[BufferArgument], mut record: impl FnMut(Entry)) {
        record(Entry::Launch(self.clone(), this_thread()));
        let is_read = |value| self.reads.contains(&value);
        for buffer in buffers.iter().filter(|buffer| is_read(buffer.value)) {
            record(Entry::Read(buffer.block().id()));
        }
        for buffer in buffers.iter().filter(|buffer| buffer.writable) {
            let overwrites = buffer.whole && self.writes.contains(&buffer.value) && !is_read(buffer.value);
            record(if overwrites { Entry::Overwrite } else { Entry::Write }(buffer.block().id()));
        }
    }

    /// The text of what a launch has printed.
    fn render(&self, printed: &[u64]) -> String {
        let (mut words, mut text) = (printed[1..].iter().copied(), String::new());
        while let Some(number @ 1..) = words.next() {
            text += &self.prints[number as usize - 1].render(&mut words);
        }
        if printed[0] >= PRINT_WORDS as u64 {
            text += &format!(
                "(kernel `{}` printed more than {PRINT_WORDS} values; the rest is dropped)\n",
                self.name
            );
        }
        text
    }
}
