//! Streams, and how our work keeps out of other code's stream captures, and theirs out of our graphs.

use crate::error::{Error, Result};
use cudarc::driver::sys::{self, CUresult, CUstreamCaptureMode, CUstreamCaptureStatus};
use cudarc::driver::{CudaStream, result};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

const RELAXED: CUstreamCaptureMode = CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED;

#[derive(Clone)]
pub(crate) struct GpuStream {
    pub cudarc: Arc<CudaStream>,
    /// `None` for a stream on which we capture a graph, and which no other code knows.
    trap: Option<Arc<Mutex<Trap>>>,
    /// Whether other code has had it, and so could be capturing it.
    is_shared: Arc<AtomicBool>,
}

/// Finds other code's work on a stream, by capturing the stream between our own calls.
#[derive(Default)]
struct Trap {
    /// The `Trapping`s and the `Entered`s that exist.
    setters: usize,
    own_calls: usize,
    is_capturing: bool,
    catches: u64,
}

/// The trap of each stream, by its handle. Several of our streams can be the same one of CUDA's.
static TRAPS: Mutex<Vec<(usize, Weak<Mutex<Trap>>)>> = Mutex::new(Vec::new());

/// The time in which a call of ours uses a stream.
pub(crate) struct Entered<'a>(&'a GpuStream);

/// The time in which other code's work on a stream is caught, and does not run.
pub(crate) struct Trapping<'a> {
    stream: &'a GpuStream,
    earlier_catches: u64,
}

/// While it lives, this thread may wait and allocate although some other stream is being captured. CUDA would
/// otherwise end that capture with an error.
pub(super) struct Relaxed(CUstreamCaptureMode);

impl GpuStream {
    /// A stream of other code's.
    pub fn new(cudarc: Arc<CudaStream>) -> Self {
        let handle = cudarc.cu_stream().addr();
        let mut traps = TRAPS.lock().unwrap_or_else(PoisonError::into_inner);
        traps.retain(|(_, trap)| trap.strong_count() > 0);
        let known = traps.iter().find(|(known, _)| *known == handle).and_then(|(_, trap)| trap.upgrade());
        let trap = known.unwrap_or_else(|| {
            let trap = Arc::default();
            traps.push((handle, Arc::downgrade(&trap)));
            trap
        });
        Self { cudarc, trap: Some(trap), is_shared: Arc::new(true.into()) }
    }

    pub(super) fn of_our_own(cudarc: Arc<CudaStream>) -> Self {
        Self { is_shared: Arc::default(), ..Self::new(cudarc) }
    }

    pub fn is_shared(&self) -> bool {
        self.is_shared.load(Ordering::Relaxed)
    }

    /// Must come before other code gets the stream, and while no launch on it is being queued.
    pub fn share(&self) {
        self.is_shared.store(true, Ordering::Relaxed);
    }

    /// As `enter`, but quicker on a stream that is not shared.
    pub(super) fn enter_to_launch(&self) -> Result<Option<Entered<'_>>> {
        match self.is_shared() {
            true => self.enter().map(Some),
            false => Ok(self.cudarc.context().bind_to_thread().map(|()| None)?),
        }
    }

    pub(super) fn to_capture(cudarc: Arc<CudaStream>) -> Self {
        Self { cudarc, trap: None, is_shared: Arc::default() }
    }

    /// Makes the stream's context current on this thread. It is an error if other code is capturing the stream.
    pub fn enter(&self) -> Result<Entered<'_>> {
        self.cudarc.context().bind_to_thread()?;
        let is_known_to_others = self.change_trap(|trap| trap.own_calls += 1).is_some();
        let entered = Entered(self);
        if is_known_to_others && self.is_captured()? {
            return Err(Error::Launch(
                "this needs a stream that other code is capturing, and Warpwright's work cannot be part of such a \
                 graph; do it before or after that capture, or record it with `Device::capture`"
                    .into(),
            ));
        }
        Ok(entered)
    }

    pub fn set_trap(&self) -> Result<Trapping<'_>> {
        let _entered = self.enter()?;
        let trap = self.change_trap(|trap| trap.setters += 1);
        Ok(Trapping { stream: self, earlier_catches: trap.map_or(0, |trap| trap.catches) })
    }

    fn is_captured(&self) -> Result<bool> {
        let mut status = CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE;
        // SAFETY: the stream and the pointer are valid.
        match unsafe { sys::cuStreamIsCapturing(self.cudarc.cu_stream(), &mut status) } {
            // The default stream would wait for one that is being captured.
            CUresult::CUDA_ERROR_STREAM_CAPTURE_IMPLICIT => Ok(true),
            code => {
                Ok(code.result().map(|()| status != CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE)?)
            }
        }
    }

    /// Changes the counts, and starts or ends the capture that they call for.
    fn change_trap(&self, change: impl FnOnce(&mut Trap)) -> Option<MutexGuard<'_, Trap>> {
        let mut trap = self.trap.as_ref()?.lock().unwrap_or_else(PoisonError::into_inner);
        change(&mut trap);
        let stream = self.cudarc.cu_stream();
        // CUDA cannot capture the default stream.
        let must_capture = trap.setters > 0 && trap.own_calls == 0 && !stream.is_null();
        if must_capture && !trap.is_capturing {
            // SAFETY: the stream is valid, and the last `Trapping` ends the capture.
            trap.is_capturing = unsafe { result::stream::begin_capture(stream, RELAXED) }.is_ok();
        } else if !must_capture && std::mem::take(&mut trap.is_capturing) {
            let mut nodes = 0;
            // SAFETY: the stream is being captured in a mode that any thread may end, and the graph is destroyed once.
            let counted = unsafe {
                result::stream::end_capture(stream).and_then(|graph| {
                    sys::cuGraphGetNodes(graph, null_mut(), &mut nodes)
                        .result()
                        .and(result::graph::destroy(graph))
                })
            };
            trap.catches += u64::from(counted.is_err() || nodes > 0);
        }
        Some(trap)
    }
}

impl<'a> Entered<'a> {
    pub fn cudarc(&self) -> &'a CudaStream {
        &self.0.cudarc
    }

    pub(super) fn raw(&self) -> sys::CUstream {
        self.0.cudarc.cu_stream()
    }
}

impl Drop for Entered<'_> {
    fn drop(&mut self) {
        self.0.change_trap(|trap| trap.own_calls -= 1);
    }
}

impl Trapping<'_> {
    pub fn has_caught_work(&self) -> Result<bool> {
        // cudarc keeps the error of a call that failed in the capture for the next call, which would be ours.
        let has_failed = self.stream.cudarc.context().check_err().is_err();
        // Entering ends the capture, and so counts what it holds.
        let _entered = self.stream.enter()?;
        Ok(has_failed
            || self.stream.change_trap(|_| {}).is_some_and(|trap| trap.catches > self.earlier_catches))
    }
}

impl Drop for Trapping<'_> {
    fn drop(&mut self) {
        self.stream.change_trap(|trap| trap.setters -= 1);
    }
}

impl Relaxed {
    pub fn new() -> Self {
        let mut relaxed = Self(RELAXED);
        relaxed.exchange();
        relaxed
    }

    fn exchange(&mut self) {
        // SAFETY: the pointer is valid. If the call fails, the mode stays as it was.
        unsafe { sys::cuThreadExchangeStreamCaptureMode(&mut self.0) };
    }
}

impl Drop for Relaxed {
    fn drop(&mut self) {
        self.exchange();
    }
}
