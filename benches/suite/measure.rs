//! Checks a call's result, and then times it.

use crate::Result;
use crate::data::{coordinates, is_float};
use crate::timing::median_micros;
use std::time::Instant;
use warpwright::prelude::*;

/// Input elements that the reference may visit for one case, unless that leaves too few samples.
const REFERENCE_WORK: usize = 1 << 26;
const SAMPLES: std::ops::RangeInclusive<usize> = 4..=1024;

/// Checks take the host longer than timings, and many processes can share them.
#[derive(Clone, Copy, PartialEq)]
pub enum Task {
    Both,
    Check,
    Time,
}

pub struct Timing {
    pub micros: f64,
    pub first_millis: f64,
}

/// A result in `f64`, and the size of what rounding errors before the last grow with.
pub struct Expected {
    pub value: f64,
    pub scale: f64,
}

impl Expected {
    pub fn exactly(value: f64) -> Self {
        Self { value, scale: 0.0 }
    }
}

impl From<f64> for Expected {
    fn from(value: f64) -> Self {
        Self { value, scale: value.abs().max(1.0) }
    }
}

/// The host's result at some coordinates of the output.
pub struct Reference<'a> {
    pub shape: Vec<usize>,
    /// Input elements behind one result.
    pub work: usize,
    pub at: &'a (dyn Fn(&[usize]) -> Expected + Sync),
}

pub fn measure<T: Numeric>(
    (device, task): (&Device, Task),
    reference: &Reference,
    call: &dyn Fn() -> warpwright::Result<DeviceTensor<T>>,
) -> Result<Option<Timing>> {
    device.sync()?;
    let start = Instant::now();
    let output = call()?;
    device.sync()?;
    let first_millis = start.elapsed().as_secs_f64() * 1e3;
    if output.shape() != reference.shape {
        return Err(
            format!("the result has the shape {:?}, not {:?}", output.shape(), reference.shape).into()
        );
    }
    let len = output.len();
    let output = output.into_reshaped([len])?;
    for (position, Expected { value, scale }) in
        if task != Task::Time { sample(reference) } else { Vec::new() }
    {
        let found = f64::cast_from(output.slice(0, position..=position)?.to_vec()?[0]);
        let (computed, stored) = match size_of::<T>() {
            _ if !is_float::<T>() => (0.0, 0.0),
            2 => (1e-6, 0.004),
            4 => (1e-6, 0.0),
            _ => (1e-14, 0.0),
        };
        let rounded = f64::cast_from(T::cast_from(value));
        if !(found == rounded || (found - value).abs() <= computed * scale + stored * value.abs()) {
            return Err(format!("element {position} is {found}, and the reference gives {value}").into());
        }
    }
    drop(output);
    Ok(Some(Timing {
        micros: if task == Task::Check { f64::NAN } else { median_micros(device, &mut || call().map(drop))? },
        first_millis,
    }))
}

/// The reference at every position of a small output; else at the first, the last and random ones.
fn sample(reference: &Reference) -> Vec<(usize, Expected)> {
    let len: usize = reference.shape.iter().product();
    let (count, mut rng) = (
        (REFERENCE_WORK / reference.work.max(1)).clamp(*SAMPLES.start(), *SAMPLES.end()),
        fastrand::Rng::with_seed(1),
    );
    let positions: Vec<_> = match len <= count {
        true => (0..len).collect(),
        false => [0, len - 1].into_iter().chain((2..count).map(|_| rng.usize(..len))).collect(),
    };
    let expect = |&position: &usize| (position, (reference.at)(&coordinates(position, &reference.shape)));
    std::thread::scope(|scope| {
        let chunks = positions.chunks(positions.len().div_ceil(8).max(1));
        let workers: Vec<_> =
            chunks.map(|chunk| scope.spawn(|| Vec::from_iter(chunk.iter().map(expect)))).collect();
        workers.into_iter().flat_map(|worker| worker.join().expect("the reference does not panic")).collect()
    })
}
