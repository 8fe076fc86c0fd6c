//! Everything that can go wrong.

use std::fmt::{self, Display, Formatter};

/// The result of a fallible Warpwright call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. The message names the cause.
#[derive(Clone, PartialEq)]
#[non_exhaustive]
pub enum Error {
    /// A kernel went wrong while it ran.
    Fault(Box<Fault>),
    /// Shapes, axes or views that do not fit the operation.
    Shape(String),
    /// An element type or an operator that is chosen at run time does not fit.
    Type(String),
    /// A launch past a limit of the device, or with arguments that do not belong to it.
    Launch(String),
    /// A kernel that cannot be turned into device code.
    Compile(String),
    /// The driver, NVRTC or a GPU is missing or unusable. The message says what to install.
    Unavailable(String),
    /// The device has no room for an allocation. It stays usable.
    OutOfMemory {
        /// Bytes asked for.
        requested: usize,
        /// Bytes that were free.
        free: usize,
        /// Bytes that the device has.
        total: usize,
    },
    /// A CUDA call failed.
    Cuda(String),
}

/// A line of Rust source.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Location {
    /// The file, as rustc names it.
    pub file: &'static str,
    /// The line, counted from 1.
    pub line: u32,
}

/// What stopped a kernel, and where.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Fault {
    /// The kernel's name.
    pub kernel: &'static str,
    /// The line that faulted.
    pub at: Location,
    /// The line that called the primitive, if the kernel is a primitive's.
    pub called_at: Option<Location>,
    /// What happened there.
    pub cause: Cause,
}

/// The kinds of fault. Only the simulator finds those from `DataRace` on.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the fields are described with their variants")]
pub enum Cause {
    /// `index` lies outside `0..length`.
    OutOfBounds { index: i128, length: u64 },
    /// `start..end` is reversed, or lies outside `0..length`.
    BadRange { start: u64, end: u64, length: u64 },
    /// The vector of `bytes` at element `index` does not start at a multiple of its size.
    Misaligned { index: u64, bytes: usize },
    /// An integer was divided by zero.
    DivisionByZero,
    /// The smallest signed integer was divided by -1.
    DivisionOverflow,
    /// An assertion failed or the kernel panicked, with this message.
    Panic(String),
    /// Two threads touch element `index` of `memory`, one writes, and nothing orders them.
    DataRace { memory: String, index: u64, this: Access, other: Access },
    /// Element `index` of `memory` is read before anything was written to it.
    Uninitialized { memory: String, index: u64 },
    /// A barrier or warp operation that `thread` does not reach: it waits `elsewhere`, or has returned.
    Divergence { operation: &'static str, thread: ThreadId, elsewhere: Option<Location> },
    /// Every running thread waits for something that none of them will do.
    Deadlock,
}

/// A thread of a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ThreadId {
    /// Its `BLOCK_POS`.
    pub block: u64,
    /// Its `THREAD_POS`.
    pub thread: u32,
}

/// One side of a data race.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    /// Who made the access.
    pub thread: ThreadId,
    /// Whether it wrote.
    pub writes: bool,
    /// Where.
    pub at: Location,
}

impl Error {
    /// The fault, if a kernel's fault is what this error reports.
    pub fn fault(&self) -> Option<&Fault> {
        match self {
            Self::Fault(fault) => Some(fault),
            _ => None,
        }
    }
}

impl std::error::Error for Error {}

impl Display for Error {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Fault(fault) => {
                write!(f, "kernel `{}` faulted at {}: {}", fault.kernel, fault.at, fault.cause)?;
                fault.called_at.map_or(Ok(()), |caller| write!(f, " (in the call at {caller})"))
            }
            Self::Shape(text)
            | Self::Type(text)
            | Self::Launch(text)
            | Self::Compile(text)
            | Self::Unavailable(text)
            | Self::Cuda(text) => f.write_str(text),
            Self::OutOfMemory { requested, free, total } => {
                write!(f, "out of device memory: asked for {requested} bytes, with {free} of {total} free")
            }
        }
    }
}

/// The same as `Display`, because this is what `unwrap` and a failing `main` print.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        Display::fmt(self, f)
    }
}

impl Display for Location {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

impl Display for ThreadId {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "thread {} of block {}", self.thread, self.block)
    }
}

impl Display for Access {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} it at {}", self.thread, if self.writes { "writes" } else { "reads" }, self.at)
    }
}

impl Display for Cause {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::OutOfBounds { index, length } => {
                write!(f, "index {index} is out of bounds for length {length}")
            }
            Self::BadRange { start, end, length } => {
                write!(f, "range {start}..{end} does not fit length {length}")
            }
            Self::Misaligned { index, bytes } => {
                write!(f, "the {bytes}-byte vector at index {index} is not aligned to {bytes} bytes")
            }
            Self::DivisionByZero => f.write_str("attempt to divide by zero"),
            Self::DivisionOverflow => f.write_str("attempt to divide with overflow"),
            Self::Panic(message) => f.write_str(message),
            Self::DataRace { memory, index, this, other } => {
                write!(f, "data race on `{memory}[{index}]`: {this}, and {other}, with nothing to order them")
            }
            Self::Uninitialized { memory, index } => {
                write!(f, "`{memory}[{index}]` is read before it is written")
            }
            Self::Divergence { operation, thread, elsewhere } => {
                write!(f, "only some threads reach this {operation}: {thread} ")?;
                match elsewhere {
                    Some(at) => write!(f, "waits at {at}"),
                    None => f.write_str("does not take part"),
                }
            }
            Self::Deadlock => {
                f.write_str("deadlock: every running thread waits for a change that none of them makes")
            }
        }
    }
}
