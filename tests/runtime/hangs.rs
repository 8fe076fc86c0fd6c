//! A fault keeps no loop from ending: not in its block, in other blocks, or in later launches.
#![allow(
    clippy::empty_loop,
    clippy::needless_range_loop,
    reason = "the forms of the loops are what is tested"
)]

use crate::common::*;
use std::sync::atomic::Ordering::Relaxed;
use warpwright::cudarc::nvrtc;
use warpwright::prelude::*;
use warpwright::{Cause, Result};

const BAD_INDEX: Cause = Cause::OutOfBounds { index: 9, length: 1 };

/// The GPU; or a simulator whose garbage is zero, and one whose garbage is large.
fn devices() -> Vec<Device> {
    let device = device();
    if device.is_simulator() { (0..2).map(Device::simulator_with_seed).collect() } else { vec![device] }
}

#[device]
#[derive(Clone, Copy, Debug)]
enum Looping {
    While,
    Loop,
    For,
    Inclusive,
    Stepped,
    Nested,
    /// The value decides on the bound only through a branch.
    Branch,
    /// The bound goes through a local array.
    Array,
    WithBarrier,
}

const LOOPINGS: [Looping; 9] = {
    use Looping::*;
    [While, Loop, For, Inclusive, Stepped, Nested, Branch, Array, WithBarrier]
};

/// Ends soon if `one` is 1, and else not in any time that matters.
#[device]
fn churn(one: u32, looping: Looping) -> u64 {
    let passes = u64::from(one ^ 1).wrapping_neg().wrapping_add(u64::from(one == 1) * 5);
    let mut hash = 1u64;
    let mut mix = |i: u64| hash = hash.wrapping_mul(31).wrapping_add(i);
    match looping {
        Looping::While | Looping::WithBarrier => {
            let mut i = 0;
            while i < 5 {
                mix(i);
                i += u64::from(one == 1);
                if matches!(looping, Looping::WithBarrier) {
                    sync_block();
                }
            }
        }
        Looping::Loop => loop {
            mix(7);
            if one == 1 {
                return hash;
            }
        },
        Looping::For => {
            for i in 0..passes {
                mix(i);
            }
        }
        Looping::Inclusive => {
            for i in 0..=passes {
                mix(i);
            }
        }
        Looping::Stepped => {
            for i in (0..passes).step_by(2) {
                mix(i);
            }
        }
        Looping::Nested => {
            let few = passes.min(100);
            for i in 0..passes {
                for j in 0..few {
                    for k in 0..few.min(3) {
                        mix(i ^ j ^ k);
                    }
                }
            }
        }
        Looping::Branch => {
            let mut bound = 5;
            if one != 1 {
                bound = u64::MAX;
            }
            for i in 0..bound {
                mix(i);
            }
        }
        Looping::Array => {
            let mut bounds = [5u64; 2];
            bounds[THREAD_POS % 2] = passes;
            for i in 0..bounds[THREAD_POS % 2] {
                mix(i);
            }
        }
    }
    hash
}

#[kernel]
fn walk(
    ones: &[u32],
    which: usize,
    #[comptime] by_shuffle: bool,
    #[comptime] looping: Looping,
    out: &mut [u64],
) {
    let one = if by_shuffle {
        let own = if LANE_POS == 0 { ones[which] } else { 0 };
        warp::shuffle(own, 0)
    } else {
        let slot = shared::<u32>();
        if THREAD_POS == 0 {
            *slot = ones[which];
        }
        sync_block();
        *slot
    };
    // An earlier launch may have left a 1 in shared memory.
    out[THREAD_POS] = churn(one ^ (which as u32) << 8, looping);
}

#[test]
fn the_survivors_in_a_block_end() {
    for device in devices() {
        let ones = upload(&device, &[1]);
        for (looping, by_shuffle) in
            LOOPINGS.into_iter().flat_map(|looping| [(looping, false), (looping, true)])
        {
            let mut out = device.zeros([40]).unwrap();
            walk::launch(&device, Grid::new(1, 32), &ones, 9, by_shuffle, looping, &mut out).unwrap();
            assert_eq!(fault_of(out.to_vec()).cause, BAD_INDEX, "{looping:?}");
        }
    }
}

/// # Safety
/// `address` is that of a `u32` in global memory.
#[device(ptx = "ld.volatile.global.u32 {0}, [{address}];")]
unsafe fn peek(address: u64) -> u32 {
    let _ = address;
    0
}

#[kernel]
fn wait_for_flag(flag: &[Atomic<u32>], address: u64, index: usize, #[comptime] how: u32) {
    if ABSOLUTE_POS == 0 {
        flag[index].store(1, Relaxed);
    }
    match how {
        0 => while flag[0].load(Relaxed) == 0 {},
        1 => {
            for _ in 0..u64::MAX {
                if flag[0].load(Relaxed) != 0 {
                    break;
                }
            }
        }
        // SAFETY: it is the flag's address.
        2 => while unsafe { peek(address) } == 0 {},
        _ => loop {},
    }
    sync_block();
}

#[test]
fn other_blocks_that_wait_for_the_faulted_thread_end() {
    let device = device();
    for how in 0..4 {
        let mut flag = device.zeros([1]).unwrap();
        let address = flag.address();
        wait_for_flag::launch(&device, Grid::new(3, 64), &mut flag, address, 9, how).unwrap();
        assert_eq!(fault_of(device.sync()).cause, BAD_INDEX);
    }
}

/// It faults late, so that what follows is queued before the fault is known.
#[kernel]
fn fetch(from: &[u32], which: &[usize], to: &mut [u32], delay: u32) {
    let mut state = THREAD_POS as u32 | 1;
    for _ in 0..delay {
        state = state * state + 2;
    }
    to[THREAD_POS] = from[which[0] + usize::from(state == 0)];
}

/// It has no check of its own, and never ends on 0.
#[kernel]
fn collatz(starts: &[u32], counts: &mut [u32]) {
    if let (Some(&start), Some(count)) = (starts.get(ABSOLUTE_POS), counts.get_mut(ABSOLUTE_POS)) {
        let mut n = start;
        let mut steps = 0;
        while n != 1 {
            n = if n % 2 == 0 { n / 2 } else { 3 * n + 1 };
            steps += 1;
        }
        *count = steps;
    }
}

fn collatz_on_host(start: u32) -> u32 {
    let next = |&n: &u32| (n != 1).then(|| if n % 2 == 0 { n / 2 } else { 3 * n + 1 });
    std::iter::successors(Some(start), next).count() as u32 - 1
}

/// Copies of 27, or zeros and a fault unless `which` holds 0.
fn fetch_starts(
    device: &Device,
    from: &DeviceTensor<u32>,
    which: &DeviceTensor<usize>,
) -> Result<DeviceTensor<u32>> {
    let mut starts = device.zeros([2])?;
    let delay = if device.is_simulator() { 1 } else { 5_000_000 };
    fetch::launch(device, Grid::new(1, 2), from, which, &mut starts, delay)?;
    Ok(starts)
}

fn spoiled_zeros(device: &Device) -> DeviceTensor<u32> {
    fetch_starts(device, &upload(device, &[27]), &upload(device, &[9])).unwrap()
}

fn count(device: &Device, starts: &DeviceTensor<u32>) -> Result<DeviceTensor<u32>> {
    let mut counts = device.zeros([2])?;
    collatz::launch(device, Grid::new(1, 2), starts, &mut counts)?;
    Ok(counts)
}

#[test]
fn later_launches_on_the_spoiled_output_end_and_others_are_right() {
    let device = device();
    let side = device.new_stream().unwrap();
    let sound = upload(&device, &[27, 97]);
    // The second round finds its kernels compiled, and so gets ahead of the fault.
    for _ in 0..2 {
        let starts = spoiled_zeros(&device);
        let copy = side.scope(|| prims::contiguous(&starts)).unwrap();
        let direct = count(&device, &starts).unwrap();
        let indirect = count(&side, &copy).unwrap();
        let mut unchecked = device.zeros([2]).unwrap();
        // SAFETY: the kernel has no checks.
        unsafe { collatz::launch_unchecked(&device, Grid::new(1, 2), &copy, &mut unchecked) }.unwrap();
        let unrelated = count(&side, &sound).unwrap();

        let fault = fault_of(device.sync());
        assert_eq!((fault.kernel, &fault.cause), ("fetch", &BAD_INDEX));
        assert_eq!(unrelated.to_vec().unwrap(), [27, 97].map(collatz_on_host));
        let after_the_report = count(&device, &copy).unwrap();
        for counts in [direct, indirect, unchecked, after_the_report] {
            assert_eq!(fault_of(counts.to_vec()), fault);
        }
        assert_eq!(device.sync(), Ok(()));
    }
}

#[kernel]
fn churn_on(ones: &[u32], #[comptime] looping: Looping, out: &mut [u64]) {
    out[0] = churn(ones[0], looping);
}

#[test]
fn every_kind_of_loop_on_spoiled_input_ends() {
    let device = device();
    let spoiled = spoiled_zeros(&device);
    let fault = fault_of(device.sync());
    for looping in LOOPINGS {
        let mut out = device.zeros([1]).unwrap();
        churn_on::launch(&device, Grid::new(1, 1), &spoiled, looping, &mut out).unwrap();
        assert_eq!(fault_of(out.to_vec()), fault, "{looping:?}");
    }
}

#[test]
fn a_replay_that_loops_on_its_own_fault_ends_and_the_next_is_right() {
    let device = device();
    let from = upload(&device, &[27]);
    let mut which = upload(&device, &[0]);
    let pipeline = || count(&device, &prims::contiguous(&fetch_starts(&device, &from, &which)?)?);
    let (graph, counts) = device.capture(pipeline).unwrap();
    for index in [0, 9, 0, 9] {
        which.copy_from_slice(&[index]).unwrap();
        graph.replay().unwrap();
        match index {
            0 => assert_eq!(counts.to_vec().unwrap(), [collatz_on_host(27); 2]),
            _ => assert_eq!(fault_of(counts.to_vec()).cause, BAD_INDEX),
        }
    }
    // Dropping a graph waits too.
    graph.replay().unwrap();
    drop(graph);
    assert_eq!(fault_of(device.sync()).kernel, "fetch");
}

#[test]
fn a_replay_on_a_spoiled_input_ends() {
    let device = device();
    let from = upload(&device, &[27]);
    let which = upload(&device, &[9]);
    let mut starts = device.zeros([2]).unwrap();
    let (graph, counts) = device.capture(|| count(&device, &starts)).unwrap();
    fetch::launch(&device, Grid::new(1, 2), &from, &which, &mut starts, 1000).unwrap();
    for _ in 0..2 {
        graph.replay().unwrap();
        assert_eq!(fault_of(counts.to_vec()).cause, BAD_INDEX);
    }
    starts.copy_from_slice(&[6, 7]).unwrap();
    graph.replay().unwrap();
    assert_eq!(counts.to_vec().unwrap(), [6, 7].map(collatz_on_host));
}

#[test]
fn every_kind_of_wait_ends() {
    const NAME: &str = "every_kind_of_wait_ends";
    // Another test's calls could take in the fault first.
    let Some(device) = gpu(NAME).filter(|_| is_alone(NAME)) else { return };
    let sound = upload(&device, &[27, 97]);
    let stream = device.cudarc_stream().unwrap();
    count(&device, &sound).unwrap();
    let waits: [&dyn Fn(Device); 5] = [
        &|_| (0..20_000).for_each(|_| drop(count(&device, &sound).unwrap())),
        &|side| drop(side),
        &|_| device.release_memory().unwrap(),
        &|_| stream.context().synchronize().unwrap(),
        // It is loaded while the loop runs.
        &|side| drop(side.scope(|| prims::scan(&sound, op::Prod, 0)).unwrap()),
    ];
    for wait in waits {
        let side = device.new_stream().unwrap();
        let starts = spoiled_zeros(&device);
        let mut counts = device.zeros([2]).unwrap();
        collatz::launch(&side, Grid::new(1, 2), &starts, &mut counts).unwrap();
        wait(side);
        assert_eq!(fault_of(counts.to_vec()).cause, BAD_INDEX);
    }
}

#[kernel]
fn sum_rows(bounds: &[i32], values: &[u64], sums: &mut [[u64; 7]]) {
    let start = bounds[THREAD_POS];
    let end = bounds[THREAD_POS + 1];
    let mut own = [0; 7];
    for i in start..end {
        if i % 7 == 0 {
            continue;
        }
        own[0] += i.unsigned_abs() as u64;
    }
    for i in start..=end {
        if i == 7000 {
            break;
        }
        own[1] += i.unsigned_abs() as u64;
    }
    for value in &values[..end.unsigned_abs() as usize] {
        own[2] += *value;
    }
    for i in (start..end).step_by(2) {
        own[3] += i.unsigned_abs() as u64;
    }
    for i in (0..end.unsigned_abs() as usize).step_by(THREAD_POS % 3 + 1) {
        own[4] += values[i];
    }
    let mut i = start;
    while i < end {
        own[5] += i.unsigned_abs() as u64;
        i += 1;
    }
    while i > start {
        i -= 1;
        own[6] += i.unsigned_abs() as u64;
    }
    sums[THREAD_POS] = own;
}

#[test]
fn watched_loops_make_every_pass_beside_a_fault() {
    let device = device();
    let bounds = [-3000, -1976, -951, 72, 72, 5, 2053, 4102, 9000];
    let values = Vec::from_iter(0..9000);
    let mut sums = device.uninit([8]).unwrap();
    let inputs = (upload(&device, &bounds), upload(&device, &values));
    let source = sum_rows::cuda_source(&device, Grid::new(1, 8), &inputs.0, &inputs.1, &mut sums).unwrap();
    assert_eq!(source.matches("must_stop(fault").count(), 7, "{source}");
    let hanging = count(&device, &spoiled_zeros(&device)).unwrap();
    sum_rows::launch(&device, Grid::new(1, 8), &inputs.0, &inputs.1, &mut sums).unwrap();
    assert_eq!(fault_of(hanging.to_vec()).cause, BAD_INDEX);
    let size = |i: i32| u64::from(i.unsigned_abs());
    let expected = bounds.array_windows().enumerate().map(|(thread, &[start, end])| {
        [
            (start..end).filter(|i| i % 7 != 0).map(size).sum(),
            (start..=end).take_while(|&i| i != 7000).map(size).sum(),
            (0..size(end)).sum::<u64>(),
            (start..end).step_by(2).map(size).sum(),
            (0..size(end)).step_by(thread % 3 + 1).sum(),
            (start..end).map(size).sum(),
            (start..end).map(size).sum(),
        ]
    });
    assert_eq!(sums.to_vec().unwrap(), Vec::from_iter(expected));
}

#[kernel]
fn bounded(x: &mut [u32], rounds: usize) {
    for i in (ABSOLUTE_POS..x.len()).step_by(GRID_DIM * BLOCK_DIM) {
        if x[i] > 0 {
            for _ in 0..rounds {
                assert!(x[i] != 5);
                x[i] += 1;
            }
        }
        let mut low = 0;
        let mut high = x[i] as usize;
        while low < high {
            let probe = low + (high - low) / 2;
            if x[probe] < 7 { low = probe + 1 } else { high = probe }
        }
        let mut k = 0;
        while k < 8 {
            if x[k as usize] == 0 {
                break;
            }
            k += 1;
        }
        for j in 0..8 {
            if x[j] == 0 {
                break;
            }
        }
    }
}

#[test]
fn loops_that_data_cannot_prolong_are_not_watched() {
    let device = device();
    let mut x = device.zeros([2]).unwrap();
    let source = bounded::cuda_source(&device, Grid::new(1, 1), &mut x, 3).unwrap();
    assert!(!source.contains("must_stop("), "{source}");
    let source = collatz::cuda_source(&device, Grid::new(1, 1), &device.zeros([2]).unwrap(), &mut x).unwrap();
    assert!(source.contains("must_stop("), "{source}");
}

#[kernel]
fn guard_by_looping(x: &mut [u32], i: usize, #[comptime] how: u32) {
    if how == 0 && i >= x.len() {
        loop {}
    }
    while how == 1 && i >= x.len() {}
    if let Some(element) = x.get_mut(i * usize::from(how == 0)) {
        *element = 7;
    }
}

/// Whether some branch goes to a label above it.
fn has_loop(ptx: &str) -> bool {
    let targets = ptx.match_indices("bra").filter_map(|(at, _)| {
        let label = ptx[at..].split_whitespace().nth(1)?.trim_end_matches(';');
        Some((at, format!("{label}:")))
    });
    targets.into_iter().any(|(at, label)| ptx[..at].contains(&label))
}

#[test]
fn a_loop_that_never_ends_stays_in_the_ptx() {
    const NAME: &str = "a_loop_that_never_ends_stays_in_the_ptx";
    let knows_blackwell = |version: warpwright::Version| (version.major, version.minor) >= (12, 8);
    if !warpwright::Diagnosis::of_this_machine().nvrtc.is_ok_and(knows_blackwell) {
        return skip(NAME, "it needs NVRTC 12.8 or later");
    }
    let device = device();
    for how in 0..2 {
        let source =
            guard_by_looping::cuda_source(&device, Grid::new(1, 1), &mut device.zeros([1]).unwrap(), 0, how);
        for architecture in ["compute_90", "compute_100", "compute_120"] {
            let options = nvrtc::CompileOptions { arch: Some(architecture), ..Default::default() };
            let ptx = nvrtc::compile_ptx_with_opts(source.clone().unwrap(), options).unwrap().to_src();
            assert!(has_loop(&ptx), "{ptx}");
        }
    }
}
