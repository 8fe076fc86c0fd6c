//! One launch: bind the arguments, find the compiled kernel, queue it.

use super::kernels::Compiled;
use super::queue::Launch;
use super::{CallSite, Device, recording};
use crate::backend::Grid;
use crate::cuda_c;
use crate::describe::{Binder, Callee, Describer};
use crate::error::{Error, Result};
use crate::ir::Target;
use crate::lower::{Instance, KernelOptions, PRINT_WORDS, lower};
use std::cell::Cell;
use std::sync::Arc;

thread_local! {
    /// Kept between launches, so that a warm one allocates nothing.
    static BINDER: Cell<Binder> = Cell::default();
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
    /// # Safety
    /// `bind` describes arguments of the types that the kernel of `describe` takes, and these meet its contract if it
    /// is an `unsafe fn`.
    pub unsafe fn launch(&self) -> Result<()> {
        self.bound(true, |binder, instance| self.run(binder, instance))
    }

    /// # Safety
    /// As for `launch`, and none of the checks that this leaves out would have failed.
    pub unsafe fn launch_unchecked(&self) -> Result<()> {
        self.bound(false, |binder, instance| self.run(binder, instance))
    }

    pub fn cuda_source(&self) -> Result<String> {
        self.bound(true, |binder, instance| {
            let target = match self.device.context().backend.target() {
                Target::Simulator => Target::SHOWN,
                card => card,
            };
            let mut kernel = lower(self.options, instance, &binder.signature, target)?;
            if !kernel.premises.hold(&binder.values, self.grid.blocks) {
                kernel = lower(self.options, instance.without_premises(), &binder.signature, target)?;
            }
            Ok(cuda_c::print(&kernel).readable())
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
            is_small: few_threads && !binder.has_large_size,
            narrow_addresses: options.dynamic_addresses && few_threads && !binder.needs_wide_addresses,
            checked,
            may_have_premises: checked && !options.no_premises,
        };
        let result =
            binder.error.take().map_or_else(|| then(&mut binder, instance), |error| Err(refused(error)));
        binder.clear();
        let _ = BINDER.try_with(|kept| kept.set(binder));
        result
    }

    fn run(&self, binder: &Binder, instance: Instance) -> Result<()> {
        if self.grid.block_count() == 0 {
            return Ok(());
        }
        let (device, context) = (self.device.active(), self.device.context());
        let Binder { values, buffers, .. } = binder;
        let mut specialised = context.kernels.find(self.options, instance, binder);
        if !specialised.admits(&*context.backend, values, &self.grid) {
            specialised = context.kernels.find(self.options, instance.without_premises(), binder);
        }
        let launch = Launch {
            kernel: &specialised,
            grid: &self.grid,
            values,
            buffers,
            called_at: CallSite::current(),
        };
        if recording::is_recording(&device) {
            recording::record_launch(&specialised, launch);
            return Ok(());
        }
        let kernel = specialised.compiled(&*context.backend)?;
        if kernel.prints.is_empty() {
            return launch.queue(&device);
        }
        let printed = device.zeros::<u64>([PRINT_WORDS])?;
        let values = [launch.values, &[printed.address().into()]].concat();
        Launch { values: &values, ..launch }.queue(&device)?;
        print!("{}", kernel.render(&printed.to_vec_unchecked()?));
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
