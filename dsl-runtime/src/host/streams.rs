//! A device's streams, and the order among them that each block of memory needs.

use crate::backend::{Backend, Stream};
use crate::error::{Error, Result};
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

/// A set of them is one word.
pub(super) const MOST_STREAMS: usize = 64;

pub(super) type StreamId = usize;

/// The first is the device's own, and is always there. A stream is idle when it leaves.
pub(super) struct Streams {
    all: Vec<Option<Stream>>,
    /// Those whose last handle could not wait for them, because other code was capturing them.
    abandoned: Vec<StreamId>,
}

/// The stream that last wrote a block, and those that have waited for that. It changes only under the context's lock.
pub(super) struct Usage {
    writer: AtomicUsize,
    users: AtomicU64,
}

impl Usage {
    pub fn new(writer: StreamId) -> Self {
        Self { writer: writer.into(), users: (1 << writer).into() }
    }
}

impl Streams {
    pub fn new(first: Stream) -> Self {
        Self { all: vec![Some(first)], abandoned: Vec::new() }
    }

    pub fn add(&mut self, backend: &dyn Backend, stream: Stream) -> Result<StreamId> {
        for id in std::mem::take(&mut self.abandoned) {
            self.remove(id, backend.sync(self.get(id)).is_ok());
        }
        let id = self.all.iter().position(Option::is_none).unwrap_or(self.all.len());
        if id == MOST_STREAMS {
            return Err(Error::Launch(format!(
                "a device has at most {MOST_STREAMS} streams at a time; a tensor keeps the one that made it"
            )));
        }
        self.all.resize(self.all.len().max(id + 1), None);
        self.all[id] = Some(stream);
        Ok(id)
    }

    pub fn remove(&mut self, id: StreamId, is_idle: bool) {
        if is_idle { self.all[id] = None } else { self.abandoned.push(id) }
    }

    pub fn first(&self) -> &Stream {
        self.get(0)
    }

    pub fn get(&self, id: StreamId) -> &Stream {
        self.all[id].as_ref().expect("a handle keeps its stream")
    }

    pub fn sync_all(&self, backend: &dyn Backend) -> Result<()> {
        self.all.iter().flatten().try_for_each(|stream| backend.sync(stream))
    }

    /// Makes `stream` wait until it may read, or write, the block with this `usage`.
    #[inline]
    pub fn acquire(
        &self,
        backend: &dyn Backend,
        usage: &Usage,
        stream: StreamId,
        writes: bool,
    ) -> Result<()> {
        let (own, users) = (1 << stream, usage.users.load(Relaxed));
        let mut awaited = match writes {
            true => users & !own,
            false if users & own != 0 => return Ok(()),
            false => 1 << usage.writer.load(Relaxed),
        };
        while awaited != 0 {
            if let Some(other) = &self.all[awaited.trailing_zeros() as usize] {
                backend.order(other, self.get(stream))?;
            }
            awaited &= awaited - 1;
        }
        usage.users.store(if writes { own } else { users | own }, Relaxed);
        if writes {
            usage.writer.store(stream, Relaxed);
        }
        Ok(())
    }

    /// A stream on which every use of the block so far is over.
    pub fn after_all(&self, backend: &dyn Backend, usage: &Usage) -> Result<&Stream> {
        let last = Some(usage.writer.load(Relaxed)).filter(|&writer| self.all[writer].is_some()).unwrap_or(0);
        self.acquire(backend, usage, last, true).map(|()| self.get(last))
    }
}
