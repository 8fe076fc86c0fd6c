//! What all the handles of one device share.

use super::kernels::Kernels;
use super::ledger::Ledger;
use super::pool::Pool;
use super::scratch::SpareScratch;
use super::streams::Streams;
use crate::backend::Backend;
use crate::error::Result;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub(super) struct Context {
    pub backend: Box<dyn Backend>,
    pub kernels: Kernels,
    state: Mutex<State>,
}

/// Its lock is held while work is queued, so that the log has the order that the streams have. It is not held
/// to compile, nor to wait, except when the log is settled. Dropping a block or a device takes it.
pub(super) struct State {
    pub streams: Streams,
    pub ledger: Ledger,
    pub pool: Pool,
    pub scratch: Vec<SpareScratch>,
}

/// No lock here guards anything that a panic could leave half-changed.
pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Context {
    pub fn new(backend: impl Backend + 'static) -> Result<Arc<Self>> {
        let streams = Streams::new(backend.new_stream()?);
        let state = State {
            ledger: Ledger::new(&backend, &streams)?,
            streams,
            pool: Pool::default(),
            scratch: Vec::new(),
        };
        Ok(Arc::new(Self {
            backend: Box::new(backend),
            kernels: Kernels::default(),
            state: Mutex::new(state),
        }))
    }

    pub fn lock(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    /// Waits for every stream, and works out what faults have spoiled.
    pub fn settle(&self) -> Result<()> {
        let State { ledger, streams, .. } = &mut *self.lock();
        ledger.settle(&*self.backend, streams)
    }
}
