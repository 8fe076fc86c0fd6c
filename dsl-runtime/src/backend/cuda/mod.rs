//! The CUDA device: the driver and NVRTC, both loaded at run time.
//!
//! cudarc loads each function at its first use, so only those that a CUDA 12.0 driver has may be called.

mod disk_cache;
mod driver;
mod faults;
mod function;
mod memory;
mod nvrtc;
mod stream;

pub(crate) use disk_cache::DiskCache;
pub(crate) use driver::Driver;
pub use driver::Version;
pub(crate) use nvrtc::{Nvrtc, inspect_if_asked};
pub(crate) use stream::GpuStream;

use super::{Backend, Captured, Executable, Properties, Raised, Signals, Slot, Slots, Stream};
use crate::error::{Error, Result};
use crate::ir::{self, Kernel};
use cudarc::driver::{CudaContext, CudaEvent, result, sys};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;
use stream::{Entered, Relaxed};

/// One context on one GPU. It lives as long as the process.
pub(crate) struct Gpu {
    context: Arc<CudaContext>,
    properties: Properties,
    driver: Version,
    target: nvrtc::Target,
    pool: memory::DriverPool,
    alarm: faults::Alarm,
    /// For `order`.
    event: CudaEvent,
}

fn gpu_stream(stream: &Stream) -> &GpuStream {
    stream.0.as_ref().expect("a GPU's streams are CUDA's")
}

fn enter(stream: &Stream) -> Result<Entered<'_>> {
    gpu_stream(stream).enter()
}

/// The primary context of a GPU.
pub(crate) fn primary_context(ordinal: usize) -> Result<Arc<CudaContext>> {
    let (_, count) = Driver::require()?;
    if ordinal >= count {
        return Err(Error::Unavailable(format!("there is no GPU {ordinal}: the driver finds {count}")));
    }
    Nvrtc::find()?;
    Ok(CudaContext::new(ordinal)?)
}

impl Gpu {
    pub fn new(context: Arc<CudaContext>) -> Result<Self> {
        context.bind_to_thread()?;
        let (properties, (driver, _)) = (driver::properties(&context)?, Driver::require()?);
        Ok(Self {
            target: Nvrtc::find()?.target(properties.sm.expect("a GPU has an architecture"), driver)?,
            pool: memory::DriverPool::new(&context)?,
            alarm: faults::Alarm::new()?,
            event: context.new_event(None)?,
            context,
            properties,
            driver,
        })
    }
}

impl Backend for Gpu {
    fn properties(&self) -> &Properties {
        &self.properties
    }

    fn new_stream(&self) -> Result<Stream> {
        Ok(Stream(Some(GpuStream::of_our_own(self.context.new_stream()?))))
    }

    fn order(&self, first: &Stream, then: &Stream) -> Result<()> {
        let (first, then) = (enter(first)?, enter(then)?);
        if first.raw() == then.raw() {
            return Ok(());
        }
        // SAFETY: the event and both streams are valid, and of one context.
        unsafe {
            result::event::record(self.event.cu_event(), first.raw())?;
            Ok(sys::cuStreamWaitEvent(then.raw(), self.event.cu_event(), 0).result()?)
        }
    }

    fn sync(&self, stream: &Stream) -> Result<()> {
        let stream = enter(stream)?;
        let _relaxed = Relaxed::new();
        // SAFETY: the stream is valid.
        Ok(unsafe { result::stream::synchronize(stream.raw()) }?)
    }

    fn time(&self, stream: &Stream, work: &mut dyn FnMut()) -> Result<Duration> {
        let mark = || {
            let _entered = enter(stream)?;
            Ok::<_, Error>(
                gpu_stream(stream).cudarc.record_event(Some(sys::CUevent_flags::CU_EVENT_DEFAULT))?,
            )
        };
        let (start, (), end) = (mark()?, work(), mark()?);
        let _relaxed = Relaxed::new();
        end.synchronize()?;
        // cudarc's own call needs a symbol that drivers before CUDA 12.8 lack.
        type Elapsed = unsafe extern "C" fn(*mut f32, sys::CUevent, sys::CUevent) -> sys::CUresult;
        let mut millis = 0.0;
        // SAFETY: that is the function's signature, and both events are recorded and complete.
        unsafe {
            let elapsed = sys::culib()
                .get::<Elapsed>("cuEventElapsedTime")
                .map_err(|error| Error::Cuda(error.to_string()))?;
            elapsed(&mut millis, start.cu_event(), end.cu_event()).result()?;
        }
        Ok(Duration::from_secs_f32(millis.max(0.0) / 1e3))
    }

    fn allocate(&self, bytes: usize, stream: &Stream) -> Result<u64> {
        let _relaxed = Relaxed::new();
        self.pool.allocate(bytes, self.properties.memory_bytes, enter(stream)?.raw())
    }

    fn free(&self, address: u64, stream: &Stream) -> Result<()> {
        let _relaxed = Relaxed::new();
        self.pool.free(address, enter(stream)?.raw())
    }

    fn trim(&self) -> Result<()> {
        self.context.bind_to_thread()?;
        let _relaxed = Relaxed::new();
        self.pool.trim()
    }

    fn reserved_bytes(&self) -> Result<usize> {
        self.context.bind_to_thread()?;
        self.pool.reserved_bytes()
    }

    unsafe fn pin(&self, start: *mut u8, bytes: usize) -> Result<()> {
        self.context.bind_to_thread()?;
        let _relaxed = Relaxed::new();
        // SAFETY: the caller vouches for the range.
        Ok(unsafe { sys::cuMemHostRegister_v2(start.cast(), bytes, sys::CU_MEMHOSTREGISTER_PORTABLE) }
            .result()?)
    }

    unsafe fn unpin(&self, start: *mut u8) {
        let _relaxed = Relaxed::new();
        // SAFETY: the caller vouches for the address.
        let _ = self.context.bind_to_thread().map(|()| unsafe { sys::cuMemHostUnregister(start.cast()) });
    }

    fn zero(&self, address: u64, bytes: usize, stream: &Stream) -> Result<()> {
        // SAFETY: callers pass a part of an allocation.
        Ok(unsafe { result::memset_d8_async(address, 0, bytes, enter(stream)?.raw()) }?)
    }

    unsafe fn write(&self, address: u64, from: *const u8, bytes: usize, stream: &Stream) -> Result<()> {
        let (mut attribute, mut kind) = (sys::CUpointer_attribute::CU_POINTER_ATTRIBUTE_MEMORY_TYPE, 0u32);
        let _relaxed = Relaxed::new();
        // SAFETY: the caller vouches for both ranges, and the attribute is a `u32`.
        unsafe {
            sys::cuMemcpyHtoDAsync_v2(address, from.cast(), bytes, enter(stream)?.raw()).result()?;
            sys::cuPointerGetAttributes(1, &mut attribute, &mut (&raw mut kind).cast(), from as u64)
                .result()?;
        }
        // Pageable memory, which the driver does not know, has been staged by now. Pinned memory is read later.
        if kind == 0 { Ok(()) } else { self.sync(stream) }
    }

    unsafe fn read(&self, address: u64, to: *mut u8, bytes: usize, stream: &Stream) -> Result<()> {
        let _relaxed = Relaxed::new();
        // SAFETY: the caller vouches for both ranges, and the copy is done before this returns.
        unsafe { sys::cuMemcpyDtoHAsync_v2(to.cast(), address, bytes, enter(stream)?.raw()) }.result()?;
        self.sync(stream)
    }

    fn target(&self) -> ir::Target {
        let (nvrtc::Target::Cubin(sm) | nvrtc::Target::Ptx(sm)) = self.target;
        ir::Target::Cuda(sm)
    }

    fn compile(&self, kernel: &Kernel) -> Result<Box<dyn Executable>> {
        let _relaxed = Relaxed::new();
        Ok(Box::new(function::Function::new(self, kernel)?))
    }

    fn capture(&self, work: &dyn Fn(&Stream) -> Result<()>) -> Result<Option<Box<dyn Captured>>> {
        Ok(Some(Box::new(function::Graph::new(&self.context, work)?)))
    }

    fn signals(&self, count: usize) -> Result<Box<dyn Signals>> {
        self.context.bind_to_thread()?;
        self.alarm.signals(count)
    }

    fn empty_slots(&self, slots: &Slots, count: usize, stream: &Stream) -> Result<()> {
        let empty = self.alarm.empty_records(slots, count);
        // SAFETY: the length is the vector's.
        unsafe { self.write(slots.address, empty.as_ptr().cast(), size_of_val(&empty[..]), stream)? };
        self.sync(stream)
    }

    fn stop_in_advance(&self, slot: Slot, stream: &Stream) -> Result<()> {
        // SAFETY: a slot starts with the word `check`.
        Ok(unsafe { sys::cuMemsetD32Async(slot.address, faults::STOPPED, 1, enter(stream)?.raw()) }
            .result()?)
    }

    fn alarm(&self) -> bool {
        self.alarm.word().load(Ordering::SeqCst) != 0
    }

    fn clear_alarm(&self, stream: &Stream) -> Result<()> {
        self.zero(self.alarm.trouble, faults::TROUBLE_BYTES, stream)?;
        self.sync(stream)?;
        self.alarm.word().store(0, Ordering::SeqCst);
        Ok(())
    }

    fn faults(&self, slots: &Slots, count: usize, stream: &Stream) -> Result<Vec<Option<Raised>>> {
        let mut found = vec![faults::Record::default(); count];
        // SAFETY: the length is the vector's, and any bits are a valid record.
        unsafe { self.read(slots.address, found.as_mut_ptr().cast(), size_of_val(&found[..]), stream)? };
        Ok(found.iter().map(faults::Record::raised).collect())
    }
}
