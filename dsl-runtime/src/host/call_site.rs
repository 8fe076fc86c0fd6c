//! Lets a fault in a library's kernel name the line that called the library.

use std::cell::Cell;
use std::marker::PhantomData;
use std::panic::Location;

thread_local! {
    static OUTERMOST: Cell<Option<&'static Location<'static>>> = const { Cell::new(None) };
}

/// While it lives, this thread's launches have the caller's line as their [`Fault::called_at`](crate::Fault::called_at).
///
/// Each primitive starts with one, under `#[track_caller]`, and so can a function of yours. The outermost counts.
#[must_use]
pub struct CallSite {
    outer: Option<&'static Location<'static>>,
    stays_on_its_thread: PhantomData<*const ()>,
}

impl CallSite {
    /// Notes the line that called the `#[track_caller]` function around this call.
    #[track_caller]
    #[inline]
    pub fn enter() -> Self {
        let outer = OUTERMOST.get();
        OUTERMOST.set(outer.or(Some(Location::caller())));
        Self { outer, stays_on_its_thread: PhantomData }
    }

    pub(super) fn current() -> Option<&'static Location<'static>> {
        OUTERMOST.get()
    }
}

impl Drop for CallSite {
    #[inline]
    fn drop(&mut self) {
        OUTERMOST.set(self.outer);
    }
}
