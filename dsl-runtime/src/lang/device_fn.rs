//! Closures that cross from the host to the device.

use crate::describe::twin::{Slot, conjure, slot};
use crate::describe::{Binder, Callee, DeviceValue};

/// A closure `F` from [`device_fn!`](crate::device_fn), with copies `C` of the host variables that it names.
///
/// Pass it for a kernel parameter whose type has an `Fn` bound, or to a primitive.
#[derive(Clone, Copy)]
pub struct DeviceFn<F, C> {
    function: F,
    captures: C,
    describe: fn() -> Callee,
}

impl<F, C> DeviceFn<F, C> {
    #[doc(hidden)]
    pub fn new<D: Fn(Slot<F>, Slot<C>) -> Callee + Copy>(function: F, captures: C, _describer: D) -> Self {
        Self { function, captures, describe: || conjure::<D>()(slot(), slot()) }
    }

    /// The closure, to call on the host.
    pub fn on_host(&self) -> &F {
        &self.function
    }
}

// SAFETY: a kernel sees it as an `F`, and `describe` was made for `F` and `C`.
unsafe impl<F, C: DeviceValue> DeviceValue for DeviceFn<F, C> {
    fn bind(&self, binder: &mut Binder) {
        binder.function(self.describe);
        self.captures.bind(binder);
    }
}

/// A launch argument that arrives in the kernel as the closure `F`.
///
/// # Safety
/// The value binds itself as that closure.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot call `{Self}`",
    note = "write the closure as `device_fn!(|x: f32| ...)`"
)]
pub unsafe trait Callable<F>: DeviceValue {}

// SAFETY: as above.
unsafe impl<F, C: DeviceValue> Callable<F> for DeviceFn<F, C> {}
