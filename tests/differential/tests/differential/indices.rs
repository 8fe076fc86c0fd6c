//! Runs each function of indices on the host and on one thread of the device. Both must return the same, or
//! fail at the same check, and both must have made the same stores.

use crate::{Comparison, PANIC_LINE, compare_all, message_of};
use fastrand::Rng;
use generated::indexing;
use std::cell::Cell;
use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};
use warpwright::prelude::*;
use warpwright::{Cause, Fault, Result};

#[allow(warnings, unused, unconditional_panic, arithmetic_overflow, clippy::all)]
mod generated {
    use super::*;
    include!(concat!(env!("OUT_DIR"), "/indexing.rs"));
}

const SOURCE: &str = concat!(env!("OUT_DIR"), "/indexing.rs");
/// A flawed index may fail on few inputs, so the host tries many more than the device gets.
const HOST_RUNS: usize = 1000;
const LAUNCHES: usize = 64;
/// An input is set aside if its loops take more passes than this.
const MOST_PASSES: u32 = 600;
/// Stands for `None` as a result. No `Some` has its low byte.
const NONE: u64 = 0xff;
/// What the result's tensor holds until the kernel's last store.
const UNWRITTEN: u64 = 0xfe;

static RETURNS: AtomicUsize = AtomicUsize::new(0);
static FAULTS: AtomicUsize = AtomicUsize::new(0);

struct Case {
    seed: u64,
    line: u32,
}

#[device]
#[derive(Clone, Copy, Debug)]
struct Numbers {
    a: usize,
    b: usize,
    /// It is 0, and on the device a thread's position.
    thread: usize,
    word: u32,
    int: i32,
    long: i64,
    byte: u8,
}

#[device]
fn counting<const N: usize>() -> [u32; N] {
    std::array::from_fn(|i| i as u32 + 1)
}

#[kernel]
fn run(#[comptime] seed: u64, x: &[u32], out: &mut [u32], numbers: Numbers, result: &mut [u64]) {
    let mut numbers = numbers;
    numbers.thread = ABSOLUTE_POS;
    result[0] = indexing(seed, x, out, numbers, || {}).unwrap_or(NONE);
}

#[derive(Debug)]
struct Input {
    x: Vec<u32>,
    out: Vec<u32>,
    numbers: Numbers,
}

/// A small number, one near `len`, or, once in `odds` times, one near a power of two at which a type wraps.
fn number(rng: &mut Rng, len: usize, odds: u32) -> i64 {
    if rng.u32(..odds) == 0 {
        let edges =
            [0, 0, 1 << 7, 1 << 8, 1 << 16, 1 << 30, 1 << 31, 1 << 31, -1 << 31, 1 << 32, 1 << 32, i64::MIN];
        let offset = rng.choice([-3, -2, -1, -1, -1, 0, 0, 1, 2, len as i64 - 1]).unwrap();
        return rng.choice(edges).unwrap().wrapping_add(offset);
    }
    match rng.u32(..3) {
        0 => rng.i64(0..4),
        1 => rng.i64(0..=len as i64),
        _ => (len as i64 + rng.i64(-2..2)).max(0),
    }
}

/// Often all of them are indices below `len`, or all but one, so that a loop fails late or not at all.
fn words(rng: &mut Rng, count: usize, len: usize) -> Vec<u32> {
    let mut words = Vec::from_iter((0..count).map(|_| rng.u32(..len.max(1) as u32)));
    for _ in 0..rng.choice([0, 0, 1, 2, 5]).unwrap().min(count) {
        words[rng.usize(..count)] = number(rng, len, 2) as u32;
    }
    words
}

impl Input {
    fn draw(rng: &mut Rng) -> Self {
        let lengths = [0, 1, 2, 7, 8, 8, 9, 9, 64];
        let x_len = rng.choice(lengths).unwrap();
        let out_len = if rng.u32(..3) == 0 { x_len } else { rng.choice(lengths).unwrap() };
        let odds = rng.choice([2, 3, 8]).unwrap();
        let mut next = || {
            let len = rng.choice([x_len, out_len, 8]).unwrap();
            number(rng, len, odds)
        };
        let numbers = Numbers {
            a: next() as usize,
            b: next() as usize,
            thread: 0,
            word: next() as u32,
            int: next() as i32,
            long: next(),
            byte: next() as u8,
        };
        Self { x: words(rng, x_len, x_len), out: words(rng, out_len, out_len), numbers }
    }

    /// A launch gets another kernel where this holds.
    fn fits_31_bits(&self) -> bool {
        self.numbers.a.max(self.numbers.b) < 1 << 31
    }
}

#[derive(Debug)]
struct Panic {
    message: String,
    /// It is missing where the panic names a line of std.
    line: Option<u32>,
}

impl Panic {
    fn is_reported_by(&self, fault: &Fault) -> bool {
        let says = |words: &str| self.message.contains(words);
        let same_cause = match fault.cause {
            Cause::OutOfBounds { index, length } => {
                self.message == format!("index out of bounds: the len is {length} but the index is {index}")
            }
            Cause::BadRange { start, length, .. } => {
                self.message.ends_with(&format!("out of range for slice of length {length}"))
                    || says(&format!("slice index starts at {start} "))
            }
            Cause::DivisionByZero => says("divide by zero") || says("divisor of zero"),
            Cause::DivisionOverflow => says("with overflow"),
            Cause::Panic(_) => !["index", "attempt to"].into_iter().any(says),
            _ => false,
        };
        same_cause && self.line.is_none_or(|line| line == fault.at.line)
    }
}

/// What a run left behind.
#[derive(Debug)]
struct Outcome<Failure> {
    failure: Option<Failure>,
    result: u64,
    out: Vec<u32>,
}

/// What the host unwinds with after `MOST_PASSES`.
struct TooLong;

impl Case {
    fn on_host(&self, input: &Input) -> Option<Outcome<Panic>> {
        let passes = Cell::new(0);
        let pass = || {
            if passes.replace(passes.get() + 1) == MOST_PASSES {
                resume_unwind(Box::new(TooLong));
            }
        };
        let mut out = input.out.clone();
        match catch_unwind(AssertUnwindSafe(|| indexing(self.seed, &input.x, &mut out, input.numbers, pass)))
        {
            Ok(result) => Some(Outcome { failure: None, result: result.unwrap_or(NONE), out }),
            Err(panic) if panic.is::<TooLong>() => None,
            Err(panic) => {
                let panic = Panic { message: message_of(&*panic).into(), line: PANIC_LINE.get() };
                Some(Outcome { failure: Some(panic), result: UNWRITTEN, out })
            }
        }
    }

    fn on_device(&self, device: &Device, input: &Input) -> Result<Outcome<Fault>> {
        let x = device.upload(&input.x, [input.x.len()])?;
        let mut out = device.upload(&input.out, [input.out.len()])?;
        let mut result = device.upload(&[UNWRITTEN], [1])?;
        run::launch(device, Grid::new(1, 1), self.seed, &x, &mut out, input.numbers, &mut result)?;
        let failure = device.sync().err().map(|error| error.fault().cloned().ok_or(error)).transpose()?;
        out.clear_fault();
        result.clear_fault();
        Ok(Outcome { failure, result: result.to_vec()?[0], out: out.to_vec()? })
    }

    /// Inputs with their outcomes, shared evenly among the ways in which the function can end.
    fn varied_runs(&self) -> impl Iterator<Item = (Input, Outcome<Panic>)> {
        let mut rng = Rng::with_seed(self.seed);
        let mut counts = HashMap::new();
        let mut runs = Vec::new();
        for input in (0..HOST_RUNS).map(|_| Input::draw(&mut rng)) {
            let Some(outcome) = self.on_host(&input) else { continue };
            let check = outcome.failure.as_ref().map(|panic| (panic.line, panic.message.contains("index")));
            // A function that fails on empty slices may fail rarely on others.
            let has_empty = input.x.is_empty() || input.out.is_empty();
            let kind = (check, outcome.result as u8, has_empty, input.fits_31_bits());
            let count = counts.entry(kind).or_insert(0);
            *count += if has_empty { 4 } else { 1 };
            runs.push((*count, input, outcome));
        }
        runs.sort_by_key(|(count, ..)| *count);
        runs.into_iter().take(LAUNCHES).map(|(_, input, outcome)| (input, outcome))
    }
}

impl Comparison for Case {
    fn seed_and_line(&self) -> (u64, u32) {
        (self.seed, self.line)
    }

    fn difference(&self, device: &Device) -> Option<String> {
        self.varied_runs().find_map(|(input, expected)| {
            let found = match self.on_device(device, &input) {
                Ok(found) => found,
                Err(error) => return Some(error.to_string()),
            };
            let same_end = match (&expected.failure, &found.failure) {
                (Some(panic), Some(fault)) => panic.is_reported_by(fault),
                (panic, fault) => panic.is_none() && fault.is_none(),
            };
            if found.failure.is_some() { &FAULTS } else { &RETURNS }.fetch_add(1, Ordering::Relaxed);
            (!same_end || found.result != expected.result || found.out != expected.out)
                .then(|| format!("on {input:?}\n  the host has {expected:?}\n  the device has {found:?}"))
        })
    }
}

#[test]
fn generated_indices_pass_and_fail_where_rustc_s_do() {
    compare_all(SOURCE, generated::CASES);
    let [returns, faults] = [&RETURNS, &FAULTS].map(|count| count.load(Ordering::Relaxed));
    println!("{returns} launches returned and {faults} faulted");
    if returns + faults >= 20 * LAUNCHES {
        assert!(returns.min(faults) * 10 > returns + faults, "the generator has become one-sided");
    }
}
