use super::context::{Context, lock};
use super::pool::Block;
use super::recording;
use super::streams::StreamId;
use crate::backend::cuda::{self, Driver, Gpu};
use crate::backend::sim::Simulator;
use crate::backend::{Properties, Stream};
use crate::error::{Error, Result};
use cudarc::driver::CudaContext;
use std::borrow::Cow;
use std::cell::RefCell;
use std::fmt;
use std::sync::{Arc, Mutex};
use std::time::Duration;

/// A GPU or the simulator, and one of its streams. Cloning gives another handle to the same.
///
/// ```
/// # use warpwright_runtime::prelude::*;
/// let device = Device::any()?;
/// assert_eq!(device.zeros::<f32>([2])?.to_vec()?, [0.0, 0.0]);
/// # Ok::<(), warpwright_runtime::Error>(())
/// ```
#[derive(Clone)]
pub struct Device(Arc<Handle>);

struct Handle {
    context: Arc<Context>,
    id: StreamId,
    stream: Stream,
}

thread_local! {
    /// The handles whose `scope` this thread is in, innermost last.
    static SCOPES: RefCell<Vec<Device>> = const { RefCell::new(Vec::new()) };
}

/// Each CUDA context in use, by its handle, and whether it is the primary one of a GPU.
static OPEN: Mutex<Vec<(usize, Option<usize>, Device)>> = Mutex::new(Vec::new());

impl Device {
    fn first_of(context: Arc<Context>) -> Self {
        let stream = context.lock().streams.first().clone();
        Self(Arc::new(Handle { context, id: 0, stream }))
    }

    /// The first GPU if there is one, and else the simulator. A GPU that cannot be used is an error.
    ///
    /// `WARPWRIGHT_DEVICE=cuda` or `simulator` forces the choice, and `WARPWRIGHT_SEED` seeds the simulator.
    pub fn any() -> Result<Self> {
        let variable = |name| std::env::var_os(name).unwrap_or_default().to_string_lossy().trim().to_owned();
        let on_gpu = match variable("WARPWRIGHT_DEVICE").as_str() {
            "" => matches!(Driver::find()?, Driver::Working(_, 1..)),
            "cuda" => true,
            "simulator" => false,
            other => {
                return Err(Error::Unavailable(format!(
                    "`WARPWRIGHT_DEVICE` must be `cuda` or `simulator`, not `{other}`"
                )));
            }
        };
        match variable("WARPWRIGHT_SEED").as_str() {
            _ if on_gpu => Self::cuda(0),
            "" => Ok(Self::simulator()),
            seed => match seed.parse() {
                Ok(seed) => Ok(Self::simulator_with_seed(seed)),
                Err(_) => {
                    Err(Error::Unavailable(format!("`WARPWRIGHT_SEED` must be a whole number, not `{seed}`")))
                }
            },
        }
    }

    /// The GPU with this number, in its primary context. Every call with one number gives the same device and stream.
    pub fn cuda(ordinal: usize) -> Result<Self> {
        let known = lock(&OPEN)
            .iter()
            .find(|(_, primary, _)| *primary == Some(ordinal))
            .map(|(.., device)| device.clone());
        known.map_or_else(|| Self::in_context(&cuda::primary_context(ordinal)?), Ok)
    }

    pub(super) fn in_context(context: &Arc<CudaContext>) -> Result<Self> {
        let (mut open, handle) = (lock(&OPEN), context.cu_ctx().addr());
        if let Some((.., device)) = open.iter().find(|(known, ..)| *known == handle) {
            return Ok(device.clone());
        }
        let device = Self::first_of(Context::new(Gpu::new(context.clone())?)?);
        open.push((handle, context.is_primary().then_some(context.ordinal()), device.clone()));
        Ok(device)
    }

    /// A new simulator, which runs kernels on the CPU and reports races, unwritten memory and deadlocks.
    /// It runs blocks, warps and lanes in ascending order.
    pub fn simulator() -> Self {
        Self::simulator_with_seed(0)
    }

    /// A new simulator whose order of blocks, warps and lanes `seed` varies. Seed 0 is ascending order.
    pub fn simulator_with_seed(seed: u64) -> Self {
        Self::simulator_with(seed, 227 << 10)
    }

    /// The same with so much shared memory for a block. The others have an H100's, and the smallest card has 64 KiB.
    pub fn simulator_with(seed: u64, shared_bytes: usize) -> Self {
        Self::first_of(Context::new(Simulator::new(seed, shared_bytes)).expect("an empty simulator has room"))
    }

    /// What the device is and can do.
    pub fn properties(&self) -> &Properties {
        self.context().backend.properties()
    }

    /// Whether this is the simulator.
    pub fn is_simulator(&self) -> bool {
        self.properties().sm.is_none()
    }

    /// A handle to the same device whose work runs beside this one's. Any of them can use any of the device's
    /// tensors, and waits for the others where that needs it.
    pub fn new_stream(&self) -> Result<Self> {
        self.with_stream(self.context().backend.new_stream()?)
    }

    pub(super) fn with_stream(&self, stream: Stream) -> Result<Self> {
        let id = self.context().lock().streams.add(&*self.context().backend, stream.clone())?;
        Ok(Self(Arc::new(Handle { context: self.context().clone(), id, stream })))
    }

    /// Runs `work` with all that this thread does on the device going to this handle's stream. Outside a scope,
    /// a primitive or a copy uses the stream that made its first tensor.
    pub fn scope<R>(&self, work: impl FnOnce() -> R) -> R {
        struct Leave;
        impl Drop for Leave {
            fn drop(&mut self) {
                drop(SCOPES.with_borrow_mut(Vec::pop));
            }
        }
        SCOPES.with_borrow_mut(|scopes| scopes.push(self.clone()));
        let _leave = Leave;
        work()
    }

    /// Waits for this stream's work. It returns the first fault of this thread's launches that no call has returned yet.
    pub fn sync(&self) -> Result<()> {
        self.active().wait(None, |stream| self.context().backend.sync(stream))
    }

    /// Runs `work` in a [`scope`](Self::scope), waits, and returns how long the device took over it.
    pub fn time(&self, work: impl FnOnce() -> Result<()>) -> Result<Duration> {
        recording::refuse_if_recording(self, "timing")?;
        let (mut work, mut outcome) = (Some(work), Ok(()));
        let elapsed = self
            .context()
            .backend
            .time(self.stream(), &mut || outcome = work.take().map_or(Ok(()), |work| self.scope(work)))?;
        outcome.and_then(|()| self.scope(|| self.sync())).map(|()| elapsed)
    }

    /// Calls `waiting`, which waits for this stream after it may read `block`, and then returns a fault that is due.
    pub(super) fn wait(
        &self,
        block: Option<&Block>,
        waiting: impl FnOnce(&Stream) -> Result<()>,
    ) -> Result<()> {
        recording::refuse_if_recording(self, "waiting or reading")?;
        let (context, backend) = (self.context(), &*self.context().backend);
        let moment = {
            let state = context.lock();
            block.map_or(Ok(()), |block| {
                state.streams.acquire(backend, &block.usage, self.stream_id(), false)
            })?;
            state.ledger.now()
        };
        waiting(self.stream())?;
        let state = &mut *context.lock();
        state.ledger.report(backend, &state.streams, (self.stream_id(), moment), block.map(Block::id))
    }

    /// Makes this stream wait until it may read, or write, `block`.
    pub(super) fn acquire(&self, block: &Block, writes: bool) -> Result<()> {
        self.context().lock().streams.acquire(
            &*self.context().backend,
            &block.usage,
            self.stream_id(),
            writes,
        )
    }

    /// The handle that work goes to: this one, or that of a scope.
    pub(super) fn active(&self) -> Cow<'_, Self> {
        let scoped = SCOPES.try_with(|scopes| scopes.borrow().iter().rfind(|scope| *scope == self).cloned());
        scoped.ok().flatten().map_or(Cow::Borrowed(self), Cow::Owned)
    }

    pub(super) fn context(&self) -> &Arc<Context> {
        &self.0.context
    }

    pub(super) fn stream(&self) -> &Stream {
        &self.0.stream
    }

    pub(super) fn stream_id(&self) -> StreamId {
        self.0.id
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        if self.id != 0 {
            // Nothing can wait for the stream once it is gone.
            let is_idle = self.context.backend.sync(&self.stream).is_ok();
            self.context.lock().streams.remove(self.id, is_idle);
        }
    }
}

/// Handles are equal if they can use each other's tensors, whatever their streams.
impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(self.context(), other.context())
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Properties { name, sm, .. } = self.properties();
        write!(f, "{name}")?;
        sm.map_or(Ok(()), |sm| write!(f, " (sm_{sm})"))
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Device({self}, stream {})", self.0.id)
    }
}
