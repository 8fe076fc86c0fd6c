//! One launch: bind the arguments, find the compiled kernel, queue it.

use super::Device;
use super::kernels::{Compiled, check_shared};
use super::ledger::Entry;
use crate::backend::Grid;
use crate::cuda_c;
use crate::describe::{Binder, Callee, Describer};
use crate::error::{Error, Result};
use crate::lower::{Instance, KernelOptions, PRINT_WORDS, lower};
use std::cell::Cell;
use std::sync::Arc;
use std::thread::ThreadId;

thread_local! {
    /// Kept between launches, so that a warm one allocates nothing.
    static BINDER: Cell<Binder> = Cell::default();
    static THREAD: ThreadId = std::thread::current().id();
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
        let mut binder = BINDER.take();
        binder.clear();
        (self.bind)(&mut binder);
        if binder.buffers.iter().any(|buffer| buffer.context != self.device.id()) {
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
        BINDER.set(binder);
        result
    }

    fn run(&self, binder: &mut Binder, instance: Instance) -> Result<()> {
        if self.grid.block_count() == 0 {
            return Ok(());
        }
        let context = &*self.device.context;
        let kernel = context.kernels.get(&*context.backend, self.options, instance, &binder.signature)?;
        check_shared(
            &*context.backend,
            kernel.name,
            kernel.shared_bytes.saturating_add(self.grid.shared_bytes),
        )?;
        if kernel.prints.is_empty() {
            return self.queue(kernel, binder);
        }
        let printed = self.device.zeros::<u64>([PRINT_WORDS])?;
        binder.values.push(printed.address().into());
        self.queue(kernel.clone(), binder)?;
        print!("{}", kernel.render(&printed.download()?));
        Ok(())
    }

    fn queue(&self, kernel: Arc<Compiled>, binder: &Binder) -> Result<()> {
        let mut ledger = self.device.ledger();
        let slot = ledger.next_slot(&*self.device.context.backend)?;
        // SAFETY: the kernel was found by this binder's signature and this grid's block.
        unsafe { kernel.executable.launch(&self.grid, &binder.values, slot)? };
        ledger.record(Entry::Launch(kernel.clone(), THREAD.with(|thread| *thread)));
        let is_read = |value| kernel.reads.contains(&value);
        for buffer in binder.buffers.iter().filter(|buffer| is_read(buffer.value)) {
            ledger.record(Entry::Read(buffer.base));
        }
        for buffer in binder.buffers.iter().filter(|buffer| buffer.writable) {
            let overwrites = buffer.whole && kernel.writes.contains(&buffer.value) && !is_read(buffer.value);
            ledger.record(if overwrites { Entry::Overwrite(buffer.base) } else { Entry::Write(buffer.base) });
        }
        Ok(())
    }
}

impl Compiled {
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
