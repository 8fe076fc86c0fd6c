//! Runs one kernel and its CUDA C twin on the same buffers, compares them and times them.

use crate::Result;
use crate::cuda::{Cuda, Loaded};
use crate::vector::Vec4;
use std::fmt::Debug;
use std::path::{Path, PathBuf};
use warpwright::cudarc::driver::sys::CUevent_flags::CU_EVENT_DEFAULT;
use warpwright::prelude::*;

const ROUNDS: usize = 7;
const LAUNCHES_IN_A_ROUND: usize = 10;
/// At full size the host computes only so many elements.
const SAMPLES: usize = 10;

/// How far apart two results may be where their roundings differ, relative to the larger of 1 and their size.
const TOLERANCE: f64 = 1e-4;

type Call<'a, T, R> = &'a dyn Fn(&Device, Grid, &mut DeviceTensor<T>) -> warpwright::Result<R>;

/// A `#[kernel]` with its inputs. `ours!` makes one.
pub struct Ours<'a, T> {
    pub name: &'static str,
    pub checked: Call<'a, T, ()>,
    pub unchecked: Call<'a, T, ()>,
    pub source: Call<'a, T, String>,
}

/// Takes a call of a kernel that leaves out the last argument, which is the output.
macro_rules! ours {
    ($kernel:ident($($input:expr),*)) => {
        $crate::harness::Ours {
            name: stringify!($kernel),
            checked: &|device, grid, output| $kernel::launch(device, grid, $($input,)* output),
            // SAFETY: the harness calls this only after the checked launch has passed on the same inputs.
            unchecked: &|device, grid, output| unsafe {
                $kernel::launch_unchecked(device, grid, $($input,)* output)
            },
            source: &|device, grid, output| $kernel::cuda_source(device, grid, $($input,)* output),
        }
    };
}
pub(crate) use ours;

/// The shape of a launch, for both sides.
pub struct Shape {
    pub blocks: [usize; 3],
    pub threads: [usize; 3],
}

impl Shape {
    /// At least `len` threads along x, in blocks of `threads`.
    pub fn covering(len: usize, threads: usize) -> Self {
        Self { blocks: [len.div_ceil(threads), 1, 1], threads: [threads, 1, 1] }
    }
}

/// One computation, written three times.
pub struct Problem<'a, T> {
    pub shape: Shape,
    /// The number of elements in the output, which starts as zeros.
    pub output_len: usize,
    pub ours: Ours<'a, T>,
    pub cuda: Cuda<'a>,
    /// An element of the output, computed on the host.
    pub expected: &'a dyn Fn(usize) -> T,
}

/// An element of an output.
pub trait Output: Element + Debug + PartialEq {
    fn is_close_to(self, other: Self) -> bool;
}

impl Output for u32 {
    fn is_close_to(self, other: Self) -> bool {
        self == other
    }
}

impl Output for f64 {
    fn is_close_to(self, other: Self) -> bool {
        (self - other).abs() <= TOLERANCE * self.abs().min(other.abs()).max(1.0)
    }
}

impl Output for f32 {
    fn is_close_to(self, other: Self) -> bool {
        f64::from(self).is_close_to(other.into())
    }
}

impl Output for Vec4 {
    fn is_close_to(self, other: Self) -> bool {
        let pairs = [(self.x, other.x), (self.y, other.y), (self.z, other.z), (self.w, other.w)];
        pairs.into_iter().all(|(a, b)| a.is_close_to(b))
    }
}

pub struct Timing {
    pub checked_micros: f64,
    pub unchecked_micros: f64,
    pub cuda_micros: f64,
    pub checked_registers: usize,
    pub cuda_registers: usize,
}

pub enum Outcome {
    Timed(Timing),
    Simulated,
    Dumped(PathBuf),
}

pub struct Bench {
    pub device: Device,
    pub dump: Option<PathBuf>,
}

impl Bench {
    /// Chooses between a GPU's size and the simulator's. Both must give the same compiled kernel, which
    /// `--dump` relies on: keep the constants, the block's shape, and which axes have several blocks.
    pub fn size<S>(&self, full: S, tiny: S) -> S {
        if self.device.is_simulator() { tiny } else { full }
    }

    pub fn upload<T: Element>(&self, values: &[T]) -> Result<DeviceTensor<T>> {
        Ok(self.device.upload(values, [values.len()])?)
    }

    pub fn run<T: Output>(&self, problem: Problem<T>) -> Result<Outcome> {
        let run = Run { device: &self.device, problem };
        match &self.dump {
            Some(folder) => run.dump(folder).map(Outcome::Dumped),
            None if self.device.is_simulator() => run.simulate().map(|()| Outcome::Simulated),
            None => run.compare_and_time().map(Outcome::Timed),
        }
    }
}

struct Run<'a, T> {
    device: &'a Device,
    problem: Problem<'a, T>,
}

impl<T: Output> Run<'_, T> {
    fn grid(&self) -> Grid {
        Grid::new(self.problem.shape.blocks, self.problem.shape.threads)
    }

    fn new_output(&self) -> Result<DeviceTensor<T>> {
        Ok(self.device.zeros([self.problem.output_len])?)
    }

    /// The output of one launch, which has not faulted.
    fn output_of(&self, launch: Call<T, ()>) -> Result<DeviceTensor<T>> {
        let mut output = self.new_output()?;
        launch(self.device, self.grid(), &mut output)?;
        self.device.sync()?;
        Ok(output)
    }

    fn dump(&self, folder: &Path) -> Result<PathBuf> {
        let source = (self.problem.ours.source)(self.device, self.grid(), &mut self.new_output()?)?;
        let path = folder.join(self.problem.ours.name).with_extension("cu");
        std::fs::create_dir_all(folder)
            .and_then(|()| std::fs::write(&path, source))
            .map_err(|error| format!("cannot write {}: {error}", path.display()))?;
        Ok(path)
    }

    fn simulate(&self) -> Result<()> {
        let Problem { ours, cuda, expected, output_len, .. } = &self.problem;
        let expected = Vec::from_iter((0..*output_len).map(expected));
        for launch in [ours.checked, ours.unchecked] {
            let found = self.output_of(launch)?.to_vec()?;
            check_close(0..*output_len, &found, |at| expected[at], "the host")?;
        }
        // The variable that has the simulator compile our kernels does the same for their twins.
        let architectures = std::env::var("WARPWRIGHT_CHECK_SM").unwrap_or_default();
        for sm in architectures.split(',').filter(|sm| !sm.is_empty()) {
            cuda.compile(sm.trim().parse()?)?;
        }
        Ok(())
    }

    fn compare_and_time(&self) -> Result<Timing> {
        let Problem { ours, cuda, shape, expected, output_len } = &self.problem;
        let mut output = self.output_of(ours.checked)?;
        // So far only the checked kernel has this name.
        let report = self.device.kernels()?.into_iter().find(|report| report.name == ours.name);
        let resources =
            report.and_then(|report| report.resources).ok_or("the kernel reports no registers")?;

        let twin = cuda.load(self.device.cudarc_stream()?, shape.blocks, shape.threads)?;
        let twin_output = self.new_output()?;
        launch_twin(&twin, &twin_output)?;
        let twin_output = twin_output.to_vec()?;
        let samples = (1..=SAMPLES).map(|sample| sample * output_len / (SAMPLES + 1));
        check_close(samples, &twin_output, expected, "the host")
            .map_err(|error| format!("in CUDA C, {error}"))?;
        self.check_against_twin(&output.to_vec()?, &twin_output)?;
        self.check_against_twin(&self.output_of(ours.unchecked)?.to_vec()?, &twin_output)?;

        // The sides take turns, so that a change of the card's clock touches all of them.
        let mut rounds = [const { Vec::new() }; 3];
        for _ in 0..ROUNDS {
            rounds[0].push(self.micros(|| Ok((ours.checked)(self.device, self.grid(), &mut output)?))?);
            rounds[1].push(self.micros(|| Ok((ours.unchecked)(self.device, self.grid(), &mut output)?))?);
            rounds[2].push(self.micros(|| launch_twin(&twin, &output))?);
        }
        let [checked_micros, unchecked_micros, cuda_micros] = rounds.map(median);
        Ok(Timing {
            checked_micros,
            unchecked_micros,
            cuda_micros,
            checked_registers: resources.registers,
            cuda_registers: twin.registers()?,
        })
    }

    /// The results must be equal, unless each side may choose which operations to fuse.
    fn check_against_twin(&self, ours: &[T], twin: &[T]) -> Result<()> {
        if ours == twin {
            return Ok(());
        }
        check_close(0..ours.len(), ours, |at| twin[at], "CUDA C")?;
        if self.problem.cuda.fma { Ok(()) } else { Err("it rounds differently from CUDA C".into()) }
    }

    /// The time of one launch among several.
    fn micros(&self, mut launch: impl FnMut() -> Result<()>) -> Result<f64> {
        // Our launches can overlap the end of the one before, and the twin's cannot.
        // An event parts them on both sides.
        let stream = self.device.cudarc_stream()?;
        let mut launch = || -> Result<()> {
            launch()?;
            stream.record_event(Some(CU_EVENT_DEFAULT))?;
            Ok(())
        };
        // These warm the card up, and keep it busy until the timed launches are queued.
        (0..2).try_for_each(|_| launch())?;
        let mut launched = Ok(());
        let time = self.device.time(|| {
            launched = (0..LAUNCHES_IN_A_ROUND).try_for_each(|_| launch());
            Ok(())
        })?;
        launched.map(|()| time.as_secs_f64() * 1e6 / LAUNCHES_IN_A_ROUND as f64)
    }
}

fn launch_twin<T: Element>(twin: &Loaded, output: &DeviceTensor<T>) -> Result<()> {
    // SAFETY: each case passes its twin's parameters. The twin runs on the buffers' own stream, and accesses
    // what our checked kernel does.
    unsafe { twin.launch(output.address()) }
}

fn check_close<T: Output>(
    mut positions: impl Iterator<Item = usize>,
    found: &[T],
    expected: impl Fn(usize) -> T,
    source: &str,
) -> Result<()> {
    match positions.find(|&at| !found[at].is_close_to(expected(at))) {
        Some(at) => {
            Err(format!("element {at} is {:?}, and {source} gives {:?}", found[at], expected(at)).into())
        }
        None => Ok(()),
    }
}

fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}
