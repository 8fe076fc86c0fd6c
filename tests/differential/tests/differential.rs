//! Runs each generated function on the host and on the device, and compares the results bit for bit.
//!
//! `FUZZ_ONLY` runs one seed of the batch. That finds a case which hangs the compiler or aborts the process.

use fastrand::Rng;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};
use warpwright::Result;
use warpwright::prelude::*;
use warpwright_differential::*;

#[allow(warnings, unused, unconditional_panic, arithmetic_overflow, clippy::all)]
mod generated {
    use super::*;
    include!(concat!(env!("OUT_DIR"), "/generated.rs"));
}

const SOURCE: &str = concat!(env!("OUT_DIR"), "/generated.rs");
const INPUTS: usize = 64;
/// A launch reports one fault, so each input that panics on the host needs a launch of its own.
const MOST_PANICKING_INPUTS: usize = 8;

struct Case {
    seed: u64,
    /// Where the case starts in `SOURCE`.
    line: u32,
    host: fn(&Inputs) -> u64,
    launch: fn(&Device, Grid, &DeviceTensor<Inputs>, &mut DeviceTensor<u64>) -> Result<()>,
}

fn integer<T: Int>(rng: &mut Rng) -> T {
    match rng.u32(..6) {
        0 => [T::MIN, T::MAX, T::MIN + T::ONE, T::MAX - T::ONE, T::MAX / T::cast_from(2) + T::ONE]
            [rng.usize(..5)],
        1 | 2 => T::cast_from(rng.i32(-3..9)),
        3 => T::cast_from(rng.i32(-130..130)),
        _ => T::cast_from(rng.i128(..) >> rng.u32(..128)),
    }
}

fn float<T: Float>(rng: &mut Rng) -> T {
    let edges = [T::ZERO, T::ONE, T::MAX, T::MIN_POSITIVE, T::MIN_POSITIVE * T::EPSILON, T::INFINITY, T::NAN];
    let magnitude = match rng.u32(..4) {
        0 => edges[rng.usize(..edges.len())],
        1 => T::cast_from(f64::from(rng.u32(..600)) / 2.0),
        2 => T::cast_from(integer::<u128>(rng)),
        _ => T::from_bits(T::Bits::cast_from(rng.u64(..))),
    };
    canonical(if rng.bool() { -magnitude } else { magnitude })
}

fn inputs(rng: &mut Rng) -> Inputs {
    macro_rules! fields {
        ($($make:expr => $($field:ident)*;)*) => { Inputs { $($($field: [$make(rng), $make(rng)],)*)* } };
    }
    fields! {
        Rng::bool => bool;
        integer => i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize;
        float => f16 bf16 f32 f64;
    }
}

impl Case {
    fn on_device(&self, device: &Device, inputs: &[Inputs]) -> Result<Vec<u64>> {
        // The block's size is part of the kernel, so one input is repeated to fill it.
        let inputs = device.upload(&Vec::from_iter(inputs.iter().copied().cycle().take(INPUTS)), [INPUTS])?;
        let mut out = device.zeros([INPUTS])?;
        (self.launch)(device, Grid::new(1, INPUTS), &inputs, &mut out)?;
        out.to_vec()
    }

    /// The first difference.
    fn difference(&self, device: &Device) -> Option<String> {
        let mut rng = Rng::with_seed(self.seed);
        let outcomes = (0..INPUTS)
            .map(|_| inputs(&mut rng))
            .map(|inputs| (inputs, catch_unwind(|| (self.host)(&inputs)).ok()));
        let (returning, panicking): (Vec<_>, Vec<_>) = outcomes.partition(|(_, result)| result.is_some());
        for (inputs, _) in panicking.iter().take(MOST_PANICKING_INPUTS) {
            match self.on_device(device, &[*inputs]) {
                Err(error) if error.fault().is_some() => {}
                Err(error) => return Some(error.to_string()),
                Ok(_) => return Some(format!("only the host panics on {inputs:?}")),
            }
        }
        let (inputs, expected): (Vec<_>, Vec<_>) = returning.into_iter().unzip();
        inputs.first()?;
        match self.on_device(device, &inputs) {
            Ok(found) => (0..inputs.len())
                .find(|&i| Some(found[i]) != expected[i])
                .map(|i| format!("the results differ on {:?}", inputs[i])),
            Err(error) => Some(error.to_string()),
        }
    }

    /// The first difference, and where the case is. A panic of the compiler is a difference too.
    fn report(&self, device: &mut Device) -> Option<String> {
        let difference =
            catch_unwind(AssertUnwindSafe(|| self.difference(device))).unwrap_or_else(|panic| {
                // The panic may have poisoned the device's locks.
                *device = Device::any().unwrap();
                let message =
                    panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
                Some(format!("the launch panics: {}", message.unwrap_or("no message")))
            })?;
        Some(format!("{SOURCE}:{}: seed {}: {difference}", self.line, self.seed))
    }
}

fn chosen_cases() -> Vec<&'static Case> {
    let Ok(only) = std::env::var("FUZZ_ONLY") else { return generated::CASES.iter().collect() };
    let case = generated::CASES.iter().find(|case| case.seed.to_string() == only);
    vec![case.unwrap_or_else(|| panic!("`FUZZ_ONLY` is {only}, which is not a seed of this batch"))]
}

#[test]
fn generated_functions_compute_what_rustc_s_code_does() {
    // Generated functions are meant to panic at times.
    let usual = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if panic.location().is_some_and(|at| at.file().contains("dsl-runtime"))
            || std::thread::current().name().is_some()
        {
            usual(panic);
        }
    }));
    let cases = chosen_cases();
    let next = AtomicUsize::new(0);
    let work = || {
        let mut device = Device::any().unwrap();
        let own = std::iter::from_fn(|| cases.get(next.fetch_add(1, Ordering::Relaxed)));
        Vec::from_iter(own.filter_map(|case| case.report(&mut device)))
    };
    let differences: Vec<String> = std::thread::scope(|scope| {
        let workers = Vec::from_iter(
            (0..std::thread::available_parallelism().unwrap().get()).map(|_| scope.spawn(work)),
        );
        workers.into_iter().flat_map(|worker| worker.join().unwrap()).collect()
    });
    assert!(
        differences.is_empty(),
        "{} of {} functions differ:\n{}",
        differences.len(),
        cases.len(),
        differences.join("\n")
    );
    println!("{} functions agree on {}", cases.len(), Device::any().unwrap());
}
