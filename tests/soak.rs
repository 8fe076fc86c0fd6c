//! Eight threads on several streams, with faults and refused allocations among the work.
//! `SOAK_LAUNCHES` makes it longer.

mod common;

use common::*;
use fastrand::Rng;
use warpwright::prelude::*;
use warpwright::{Cause, Error, Result};

const THREADS: usize = 8;
const PHASES: usize = 10;

#[kernel]
fn add(x: &mut [u32], amount: u32, spare_threads: usize) {
    if ABSOLUTE_POS < x.len() + spare_threads {
        x[ABSOLUTE_POS] += amount;
    }
}

/// Makes at least `launches` launches, and checks every result.
fn work(streams: &[Device], ones: &DeviceTensor<u32>, rng: &mut Rng, launches: usize) -> Result<()> {
    let mut done = 0;
    while done < launches {
        let stream = |rng: &mut Rng| &streams[rng.usize(..streams.len())];
        let len = (rng.usize(1..=ones.len()) >> rng.u32(..ones.len().ilog2())).max(1);
        let mut x = stream(rng).scope(|| prims::contiguous(&ones.slice(0, ..len)?))?;
        let (steps, mut value) = (rng.usize(..20), 1);
        for amount in 0..steps as u32 {
            add::launch(stream(rng), Grid::covering(len), &mut x, amount, 0)?;
            value += u64::from(amount);
        }
        match rng.u32(..40) {
            0 => {
                let mut victim = stream(rng).zeros([len])?;
                add::launch(stream(rng), Grid::covering(len + 1), &mut victim, 1, 1)?;
                // One element only: the system's allocator would keep a large `Vec`'s pages, which looks like growth.
                assert_eq!(
                    fault_of(victim.slice(0, ..1)?.to_vec()).cause,
                    Cause::OutOfBounds { index: len as i128, length: len as u64 }
                );
            }
            1 => assert!(matches!(
                stream(rng).uninit::<u8>([ones.device().properties().memory_bytes]),
                Err(Error::OutOfMemory { .. })
            )),
            2 => {
                let device = stream(rng);
                let (graph, ()) =
                    device.capture(|| add::launch(device, Grid::covering(len), &mut x, 5, 0))?;
                graph.replay().and_then(|()| graph.replay())?;
                value += 10;
            }
            _ => {}
        }
        let total = stream(rng).scope(|| prims::reduce(&prims::scan(&x, op::Sum, 0)?, op::Sum, ..))?;
        drop(x);
        assert_eq!(total.to_vec()?, [value * (len * (len + 1) / 2) as u64], "of {len} elements");
        done += steps + 3;
    }
    Ok(())
}

/// Kilobytes of this process in memory, where the system tells.
fn resident() -> Option<usize> {
    std::fs::read_to_string("/proc/self/status")
        .ok()?
        .split("VmRSS:")
        .nth(1)?
        .split_whitespace()
        .next()?
        .parse()
        .ok()
}

#[test]
fn every_result_is_right_and_no_memory_is_lost() {
    let launches: usize = std::env::var("SOAK_LAUNCHES").map_or(4000, |count| count.parse().unwrap());
    let device = device();
    let streams = Vec::from_iter((0..4).map(|_| device.new_stream().unwrap()));
    let ones = upload(&device, &vec![1; if device.is_simulator() { 1 << 10 } else { 1 << 22 }]);
    let phase = |phase: usize| {
        std::thread::scope(|scope| {
            for thread in 0..THREADS {
                let (streams, ones, mut rng) =
                    (&streams, &ones, Rng::with_seed((phase * THREADS + thread) as u64));
                scope.spawn(move || {
                    work(streams, ones, &mut rng, launches.div_ceil(PHASES * THREADS)).unwrap()
                });
            }
        });
        device.release_memory().unwrap();
        let (memory, kernels) = (device.memory_use().unwrap(), device.kernels().unwrap().len());
        println!("phase {phase}: {memory:?}, {kernels} kernels, {:?} kB resident", resident());
        (memory.in_use, memory.reserved, kernels, resident())
    };
    let after = Vec::from_iter((0..PHASES).map(phase));
    assert!(after.iter().all(|phase| (phase.0, phase.1) == (after[0].0, after[0].1)), "{after:?}");
    // Only compiling may take more of the host's memory.
    let settled = after.iter().find(|phase| phase.2 == after[PHASES - 1].2).unwrap();
    assert!(after[PHASES - 1].3 <= settled.3.map(|kilobytes| kilobytes + (16 << 10)), "{after:?}");
}
