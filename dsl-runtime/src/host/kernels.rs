//! The kernels that a device has compiled.

use super::Device;
use super::context::lock;
use crate::backend::cuda::inspect_if_asked;
use crate::backend::{Backend, Executable, Grid, Resources};
use crate::describe::{Binder, Token};
use crate::error::{Error, Result};
use crate::ir::{Action, Check, Effect, Kernel, Param, Premises, Report, Target, walk};
use crate::lower::{Instance, KernelOptions, lower};
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::hash::BuildHasher;
use std::sync::{Arc, Mutex, OnceLock, PoisonError, RwLock};

/// The most bytes of parameters that every CUDA 12 driver takes.
const PARAMETER_BYTES: usize = 4096;

/// A kernel that is ready to launch.
pub(super) struct Compiled {
    pub name: &'static str,
    pub executable: Box<dyn Executable>,
    pub checks: Vec<Check>,
    pub prints: Vec<Report>,
    pub shared_bytes: usize,
    pub watches_faults: bool,
    /// Which buffers it reads and which it writes, by the position of their address among a launch's values.
    pub reads: Vec<usize>,
    pub writes: Vec<usize>,
}

/// A kernel for one instance and signature, compiled or not.
pub(super) struct Specialised {
    options: &'static KernelOptions,
    instance: Instance,
    signature: Vec<Token>,
    key: Vec<u64>,
    premises: OnceLock<Premises>,
    /// What was lowered to learn the premises. It is locked for the compile, so only launches of this kernel wait.
    lowered: Mutex<Option<Result<Kernel>>>,
    compiled: OnceLock<Result<Arc<Compiled>>>,
    /// The forms in which some buffers have shadows, by those buffers.
    shadowed: Mutex<FxHashMap<Vec<usize>, Arc<Compiled>>>,
}

/// By the hash of instance and key, so that a lookup needs no owned key.
#[derive(Default)]
pub(super) struct Kernels(RwLock<FxHashMap<u64, Vec<Arc<Specialised>>>>);

/// A kernel that a device has compiled.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct KernelReport {
    /// The Rust function's name. Profilers show it with `_kernel` after it.
    pub name: &'static str,
    /// The shape of the blocks that it was compiled for.
    pub block: [u32; 3],
    /// `None` on the simulator.
    pub resources: Option<Resources>,
}

impl Kernels {
    pub fn all(&self) -> Vec<Arc<Specialised>> {
        self.0.read().unwrap_or_else(PoisonError::into_inner).values().flatten().cloned().collect()
    }

    pub fn find(
        &self,
        options: &'static KernelOptions,
        instance: Instance,
        binder: &Binder,
    ) -> Arc<Specialised> {
        let Binder { signature, key, .. } = binder;
        let hash = FxBuildHasher.hash_one((instance, key));
        let among = |kernels: &[Arc<Specialised>]| {
            kernels.iter().find(|known| known.instance == instance && known.key == *key).cloned()
        };
        let known = self
            .0
            .read()
            .unwrap_or_else(PoisonError::into_inner)
            .get(&hash)
            .and_then(|kernels| among(kernels));
        if let Some(known) = known {
            return known;
        }
        let mut all = self.0.write().unwrap_or_else(PoisonError::into_inner);
        let kernels = all.entry(hash).or_default();
        among(kernels).unwrap_or_else(|| {
            kernels.push(Arc::new(Specialised {
                options,
                instance,
                signature: signature.clone(),
                key: key.clone(),
                premises: OnceLock::new(),
                lowered: Mutex::default(),
                compiled: OnceLock::new(),
                shadowed: Mutex::default(),
            }));
            kernels[kernels.len() - 1].clone()
        })
    }
}

impl Specialised {
    pub fn is_compiled(&self) -> bool {
        self.compiled.get().is_some()
    }

    pub fn lower_for(&self, target: Target) -> Result<Kernel> {
        lower(self.options, self.instance, &self.signature, target)
    }

    /// Whether a launch meets its premises. A kernel that cannot be lowered has none, and fails to compile.
    pub fn admits(&self, backend: &dyn Backend, values: &[u128], grid: &Grid) -> bool {
        let premises = || {
            let lowered = self.lower_for(backend.target());
            let premises = lowered.as_ref().map(|kernel| kernel.premises.clone()).unwrap_or_default();
            *lock(&self.lowered) = Some(lowered);
            premises
        };
        !self.instance.may_have_premises || self.premises.get_or_init(premises).hold(values, grid.blocks)
    }

    /// Compiles it if no thread has. Only a failure that would repeat is remembered.
    pub fn compiled(&self, backend: &dyn Backend) -> Result<&Arc<Compiled>> {
        if !self.is_compiled() {
            let mut lowered = lock(&self.lowered);
            if !self.is_compiled() {
                let kernel = lowered.take().unwrap_or_else(|| self.lower_for(backend.target()));
                match kernel.and_then(|kernel| self.compile(backend, kernel)) {
                    Err(error @ Error::Cuda(_)) => return Err(error),
                    result => drop(self.compiled.set(result)),
                }
            }
        }
        self.compiled.wait().as_ref().map_err(Clone::clone)
    }

    fn compile(&self, backend: &dyn Backend, kernel: Kernel) -> Result<Arc<Compiled>> {
        if backend.target() == Target::Simulator {
            inspect_if_asked(&|target| self.lower_for(target))?;
        }
        Compiled::new(backend, kernel).map(Arc::new)
    }

    /// The form that also writes a shadow of each of `buffers`. Their addresses follow a launch's `values` own ones.
    pub fn with_shadows(
        &self,
        backend: &dyn Backend,
        buffers: &[usize],
        values: usize,
    ) -> Result<Arc<Compiled>> {
        let mut forms = lock(&self.shadowed);
        if !forms.contains_key(buffers) {
            let mut kernel = self.lower_for(backend.target())?;
            for (&buffer, shadow) in buffers.iter().zip(values..) {
                kernel.add_shadow(buffer, shadow);
            }
            forms.insert(buffers.into(), self.compile(backend, kernel)?);
        }
        Ok(forms[buffers].clone())
    }

    /// The compiled kernel, if a block has room for its shared memory and that of `grid`.
    pub fn ready_for(&self, backend: &dyn Backend, grid: &Grid) -> Result<&Arc<Compiled>> {
        let kernel = self.compiled(backend)?;
        check_shared(backend, kernel.name, kernel.shared_bytes.saturating_add(grid.shared_bytes))?;
        Ok(kernel)
    }
}

impl Device {
    /// The kernels that this device has compiled so far, those of primitives too, by name.
    pub fn kernels(&self) -> Result<Vec<KernelReport>> {
        let all = self.context().kernels.all();
        let compiled = all
            .iter()
            .filter_map(|kernel| Some((kernel.instance.block, kernel.compiled.get()?.as_ref().ok()?)));
        let report = |(block, kernel): (_, &Arc<Compiled>)| {
            Ok(KernelReport { name: kernel.name, block, resources: kernel.executable.resources()? })
        };
        let mut reports = compiled.map(report).collect::<Result<Vec<_>>>()?;
        reports.sort_by_key(|report| (report.name, report.block));
        Ok(reports)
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
            let (memory, reads, writes) = match stmt.action.effect() {
                Effect::Reads(memory) => (memory, true, false),
                Effect::Writes(memory) => (memory, false, true),
                Effect::Updates(memory) => (memory, true, true),
                Effect::Exposes(memory) => (memory, has_ptx, has_ptx),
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
        let watches_faults = kernel.watches_faults();
        let (reads, writes, executable) = (values(&loaded), values(&stored), backend.compile(&kernel)?);
        Ok(Self {
            name,
            executable,
            checks: kernel.checks,
            prints: kernel.prints,
            shared_bytes,
            watches_faults,
            reads,
            writes,
        })
    }
}

fn check_shared(backend: &dyn Backend, kernel: &str, bytes: usize) -> Result<()> {
    match backend.properties().shared_bytes_per_block {
        most if bytes > most => Err(Error::Launch(format!(
            "kernel `{kernel}` needs {bytes} bytes of shared memory, and a block has at most {most}"
        ))),
        _ => Ok(()),
    }
}
