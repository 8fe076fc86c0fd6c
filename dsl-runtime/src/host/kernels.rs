//! The kernels that a device has compiled.

use crate::backend::{Backend, Executable};
use crate::describe::Token;
use crate::error::{Error, Result};
use crate::ir::{Action, Check, Kernel, Param, Report, walk};
use crate::lower::{Instance, KernelOptions, lower};
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::hash::BuildHasher;
use std::sync::{Arc, OnceLock, PoisonError, RwLock};

/// The most bytes of parameters that every CUDA 12 driver takes.
const PARAMETER_BYTES: usize = 4096;

/// A kernel that is ready to launch.
pub(super) struct Compiled {
    pub name: &'static str,
    pub executable: Box<dyn Executable>,
    pub checks: Vec<Check>,
    pub prints: Vec<Report>,
    pub shared_bytes: usize,
    /// Which buffers it reads and which it writes, by the position of their address among a launch's values.
    pub reads: Vec<usize>,
    pub writes: Vec<usize>,
}

struct Entry {
    instance: Instance,
    signature: Vec<Token>,
    /// The first launch fills it, and only launches of the same kernel wait for that.
    compiled: OnceLock<Result<Arc<Compiled>>>,
}

/// By the hash of instance and signature, so that a lookup needs no owned key.
#[derive(Default)]
pub(super) struct Kernels(RwLock<FxHashMap<u64, Vec<Arc<Entry>>>>);

impl Kernels {
    pub fn get(
        &self,
        backend: &dyn Backend,
        options: &KernelOptions,
        instance: Instance,
        signature: &[Token],
    ) -> Result<Arc<Compiled>> {
        let hash = FxBuildHasher.hash_one((instance, signature));
        let is_meant = |entry: &&Arc<Entry>| entry.instance == instance && entry.signature == signature;
        {
            let known = self.0.read().unwrap_or_else(PoisonError::into_inner);
            if let Some(compiled) =
                known.get(&hash).and_then(|entries| entries.iter().find(is_meant)?.compiled.get())
            {
                return compiled.clone();
            }
        }
        let entry = {
            let mut known = self.0.write().unwrap_or_else(PoisonError::into_inner);
            let entries = known.entry(hash).or_default();
            entries.iter().find(is_meant).cloned().unwrap_or_else(|| {
                entries.push(Arc::new(Entry {
                    instance,
                    signature: signature.into(),
                    compiled: OnceLock::new(),
                }));
                entries[entries.len() - 1].clone()
            })
        };
        entry
            .compiled
            .get_or_init(|| Compiled::new(backend, lower(options, instance, signature)?).map(Arc::new))
            .clone()
    }
}

impl Compiled {
    fn new(backend: &dyn Backend, kernel: Kernel) -> Result<Self> {
        let (name, shared_bytes) = (kernel.name, kernel.fixed_shared_bytes());
        check_shared(backend, name, shared_bytes)?;
        let sizes = kernel
            .params
            .iter()
            .map(|param| if let Param::Scalar(var, _) = param { kernel.vars[var.0].ty.size() } else { 8 });
        let bytes = sizes.chain([8]).fold(0, |end: usize, size| end.next_multiple_of(size) + size);
        if bytes > PARAMETER_BYTES {
            return Err(Error::Launch(format!(
                "kernel `{name}` has {bytes} bytes of arguments, and at most {PARAMETER_BYTES} fit a launch; pass bulk data as a tensor"
            )));
        }

        let (mut loaded, mut stored) =
            (vec![false; kernel.memories.len()], vec![false; kernel.memories.len()]);
        let has_ptx = kernel.any(|stmt| matches!(stmt.action, Action::Ptx(..)));
        walk(&kernel.body, &mut |stmt| {
            let (memory, reads, writes) = match stmt.action {
                Action::Load(memory) => (memory, true, false),
                Action::Store(memory) => (memory, false, true),
                Action::Atomic(memory, ..) => (memory, true, true),
                Action::Address(memory) => (memory, has_ptx, has_ptx),
                _ => return,
            };
            loaded[memory.0] |= reads;
            stored[memory.0] |= writes;
        });
        let values = |touched: &[bool]| {
            Vec::from_iter(kernel.params.iter().filter_map(|param| match *param {
                Param::Buffer(memory, value) if touched[memory.0] => Some(value),
                _ => None,
            }))
        };
        let (reads, writes, executable) = (values(&loaded), values(&stored), backend.compile(&kernel)?);
        Ok(Self {
            name,
            executable,
            checks: kernel.checks,
            prints: kernel.prints,
            shared_bytes,
            reads,
            writes,
        })
    }
}

pub(super) fn check_shared(backend: &dyn Backend, kernel: &str, bytes: usize) -> Result<()> {
    match backend.properties().shared_bytes_per_block {
        most if bytes > most => Err(Error::Launch(format!(
            "kernel `{kernel}` needs {bytes} bytes of shared memory, and a block has at most {most}"
        ))),
        _ => Ok(()),
    }
}
