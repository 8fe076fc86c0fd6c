use super::kernels::Kernels;
use super::ledger::Ledger;
use super::scratch::SpareScratch;
use crate::backend::cuda::{self, Gpu};
use crate::backend::sim::Simulator;
use crate::backend::{Backend, Properties};
use crate::error::{Error, Result};
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// A GPU, or the simulator. Cloning gives another handle to the same device.
///
/// ```
/// # use warpwright_runtime::prelude::*;
/// let device = Device::any()?;
/// assert_eq!(device.zeros::<f32>([2])?.to_vec()?, [0.0, 0.0]);
/// # Ok::<(), warpwright_runtime::Error>(())
/// ```
#[derive(Clone)]
pub struct Device {
    pub(super) context: Arc<Context>,
}

pub(super) struct Context {
    pub backend: Box<dyn Backend>,
    pub kernels: Kernels,
    pub scratch: Mutex<Vec<SpareScratch>>,
    ledger: Mutex<Ledger>,
}

/// No lock here guards anything that a panic could leave half-changed.
pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Device {
    fn new(backend: impl Backend + 'static) -> Self {
        let context = Context {
            backend: Box::new(backend),
            kernels: Kernels::default(),
            scratch: Mutex::default(),
            ledger: Mutex::default(),
        };
        Self { context: Arc::new(context) }
    }

    /// The first GPU if there is one, and else the simulator. A GPU that cannot be used is an error.
    ///
    /// `WARPWRIGHT_DEVICE=cuda` or `simulator` forces the choice, and `WARPWRIGHT_SEED` seeds the simulator.
    pub fn any() -> Result<Self> {
        let variable = |name| std::env::var_os(name).unwrap_or_default().to_string_lossy().trim().to_owned();
        let on_gpu = match variable("WARPWRIGHT_DEVICE").as_str() {
            "" => cuda::census()?.is_ok_and(|count| count > 0),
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

    /// The GPU with this number. Every call with one number gives the same device.
    pub fn cuda(ordinal: usize) -> Result<Self> {
        static OPEN: Mutex<BTreeMap<usize, Device>> = Mutex::new(BTreeMap::new());
        Ok(match lock(&OPEN).entry(ordinal) {
            Entry::Occupied(open) => open.get().clone(),
            Entry::Vacant(new) => new.insert(Self::new(Gpu::new(ordinal)?)).clone(),
        })
    }

    /// A new simulator, which runs kernels on the CPU and reports races, unwritten memory and deadlocks.
    /// It runs blocks, warps and lanes in ascending order.
    pub fn simulator() -> Self {
        Self::simulator_with_seed(0)
    }

    /// A new simulator whose order of blocks, warps and lanes `seed` varies. Seed 0 is ascending order.
    pub fn simulator_with_seed(seed: u64) -> Self {
        Self::new(Simulator::new(seed))
    }

    /// What the device is and can do.
    pub fn properties(&self) -> &Properties {
        self.context.backend.properties()
    }

    /// Whether this is the simulator.
    pub fn is_simulator(&self) -> bool {
        self.properties().sm.is_none()
    }

    /// Waits for all queued work. It returns the first fault of this thread's launches that no call has returned yet.
    pub fn sync(&self) -> Result<()> {
        self.ledger().report(&*self.context.backend, None)
    }

    pub(super) fn ledger(&self) -> MutexGuard<'_, Ledger> {
        lock(&self.context.ledger)
    }

    pub(super) fn id(&self) -> usize {
        Arc::as_ptr(&self.context).addr()
    }
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        self.id() == other.id()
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
        write!(f, "Device({self})")
    }
}
