//! Runs each function of values on the host and on the device, and compares the results bit for bit.

use crate::{Comparison, compare_all};
use fastrand::Rng;
use std::panic::catch_unwind;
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
}

impl Comparison for Case {
    fn seed_and_line(&self) -> (u64, u32) {
        (self.seed, self.line)
    }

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
}

#[test]
fn generated_functions_compute_what_rustc_s_code_does() {
    compare_all(SOURCE, generated::CASES);
}
