//! What only the simulator finds.

use crate::common::*;
use std::sync::atomic::Ordering::{self, Acquire, Relaxed, Release};
use warpwright::prelude::*;
use warpwright::{Cause, Fault, Result};

fn line(marker: &str) -> u32 {
    line_of(include_str!("simulator.rs"), marker)
}

/// What comes of a launch on 64 zeros, under several seeds.
fn outcomes(launch: impl Fn(&Device, &mut DeviceTensor<u32>) -> Result<()>) -> Vec<Result<Vec<u32>>> {
    let outcome = |seed| {
        let device = Device::simulator_with_seed(seed);
        let mut out = device.zeros([64])?;
        launch(&device, &mut out)?;
        out.to_vec()
    };
    (0..8).map(outcome).collect()
}

fn faults(launch: impl Fn(&Device, &mut DeviceTensor<u32>) -> Result<()>) -> Vec<Fault> {
    outcomes(launch).into_iter().map(fault_of).collect()
}

#[track_caller]
fn assert_race(fault: &Fault, name: &str, mut lines: [u32; 2]) {
    let Cause::DataRace { memory, this, other, .. } = &fault.cause else { panic!("not a race: {fault:?}") };
    let mut found = [this.at.line, other.at.line];
    found.sort_unstable();
    lines.sort_unstable();
    assert_eq!((memory.as_str(), found), (name, lines));
}

#[device]
#[derive(Clone, Copy, PartialEq)]
enum Order {
    Nothing,
    Warp,
    Block,
}

#[kernel]
fn swap(out: &mut [u32], #[comptime] order: Order, distance: usize) {
    let tile = shared::<[u32; 64]>();
    tile[THREAD_POS] = 0;
    sync_block();
    tile[THREAD_POS] = THREAD_POS as u32; // shared write
    match order {
        Order::Nothing => {}
        Order::Warp => warp::sync(),
        Order::Block => sync_block(),
    }
    out[THREAD_POS] = tile[THREAD_POS ^ distance]; // shared read
}

#[test]
fn a_race_in_shared_memory_names_both_lines() {
    for (order, distance, races) in [
        (Order::Nothing, 1, true),
        (Order::Warp, 1, false),
        (Order::Warp, 32, true),
        (Order::Block, 32, false),
    ] {
        for outcome in outcomes(|device, out| swap::launch(device, Grid::new(1, 64), out, order, distance)) {
            match races {
                true => assert_race(&fault_of(outcome), "tile", [line("shared write"), line("shared read")]),
                false => assert_eq!(outcome.unwrap()[2], 2 ^ distance as u32),
            }
        }
    }
}

#[kernel]
fn shift(x: &mut [u32]) {
    let next = x[(BLOCK_POS + 1) % GRID_DIM]; // global read
    sync_block();
    x[BLOCK_POS] = next + 1; // global write
}

#[test]
fn a_barrier_does_not_order_two_blocks() {
    for fault in faults(|device, out| shift::launch(device, Grid::new(20, 1), out)) {
        assert_race(&fault, "x", [line("global read"), line("global write")]);
    }
}

#[kernel]
fn message(
    out: &mut [u32],
    flag: &[Atomic<u32>],
    send: Ordering,
    receive: Ordering,
    #[comptime] in_block: bool,
) {
    if BLOCK_POS == 0 {
        out[0] = 42; // send
        if in_block { flag[0].scoped::<scope::Block>().store(1, send) } else { flag[0].store(1, send) } // narrow
    } else {
        while flag[0].load(receive) == 0 {} // wait
        out[1] = out[0]; // receive
    }
}

#[test]
fn a_message_needs_release_acquire_and_a_wide_enough_scope() {
    let run = |send, receive, in_block| {
        outcomes(|device, out| {
            message::launch(device, Grid::new(2, 1), out, &mut device.zeros([1])?, send, receive, in_block)
        })
    };
    assert!(run(Release, Acquire, false).into_iter().all(|outcome| outcome.unwrap()[1] == 42));
    for outcome in [run(Relaxed, Acquire, false), run(Release, Relaxed, false)].concat() {
        assert_race(&fault_of(outcome), "out", [line("send"), line("receive")]);
    }
    for outcome in run(Release, Acquire, true) {
        assert_race(&fault_of(outcome), "flag", [line("narrow"), line("wait")]);
    }
}

#[kernel]
fn read_unwritten(x: &[u32], out: &mut [u32]) {
    let tile = shared::<[u32; 2]>();
    tile[0] = x[1]; // unwritten global
    out[0] = tile[0] + tile[1]; // unwritten shared
}

#[test]
fn a_read_of_unwritten_memory_is_reported() {
    let device = Device::simulator();
    for (x, marker, memory) in
        [(device.uninit([2]), "unwritten global", "x"), (device.zeros([2]), "unwritten shared", "tile")]
    {
        read_unwritten::launch(&device, Grid::new(1, 1), &x.unwrap(), &mut device.zeros([1]).unwrap())
            .unwrap();
        let fault = fault_of(device.sync());
        assert_eq!(
            (fault.at.line, fault.cause),
            (line(marker), Cause::Uninitialized { memory: memory.into(), index: 1 })
        );
    }
}

#[kernel]
fn diverge(out: &mut [u32], how: u32) {
    match (how, THREAD_POS) {
        (0 | 2, 5) => return,
        (1, 5) => sync_block(),                    // other barrier
        (0 | 1, _) => sync_block(),                // barrier
        (3, 5) => sync_block(),                    // barrier for one
        _ => out[THREAD_POS] = warp::ballot(true), // ballot
    }
    out[THREAD_POS] += 1;
}

#[test]
fn a_barrier_or_warp_operation_that_only_some_threads_reach_is_named() {
    let cases = [
        ("barrier", None),
        ("barrier", Some("other barrier")),
        ("ballot", None),
        ("ballot", Some("barrier for one")),
    ];
    for (how, (marker, other)) in (0..).zip(cases) {
        for fault in faults(|device, out| diverge::launch(device, Grid::new(1, 64), out, how)) {
            let Cause::Divergence { thread, elsewhere, .. } = fault.cause else { panic!("{fault:?}") };
            assert_eq!(
                (fault.at.line, thread.thread, elsewhere.map(|at| at.line)),
                (line(marker), 5, other.map(line))
            );
        }
    }
}

/// Each block waits for the one after it, which only works if all are resident at once.
#[kernel]
fn wait_for_next(flags: &[Atomic<u32>]) {
    while BLOCK_POS + 1 < GRID_DIM && flags[BLOCK_POS + 1].load(Relaxed) == 0 {} // spin
    flags[BLOCK_POS].store(1, Relaxed);
}

#[test]
fn a_deadlock_is_reported_at_its_loop() {
    let run = |blocks| {
        outcomes(|device, out| wait_for_next::launch(device, Grid::new(blocks, 1), out)).swap_remove(0)
    };
    assert_eq!(run(10).unwrap()[..10], [1; 10]);
    let fault = fault_of(run(64));
    assert_eq!((fault.at.line, fault.cause), (line("spin"), Cause::Deadlock));
}

#[kernel]
fn queue_up(out: &[Atomic<u32>]) {
    let place = out[63].fetch_add(1, Relaxed);
    out[place as usize % 63].store(ABSOLUTE_POS as u32, Relaxed);
}

#[test]
fn the_seed_varies_the_order_of_warps_and_blocks_and_repeats_it() {
    for grid in [Grid::new(9, 1), Grid::new(1, 128)] {
        let run = || outcomes(|device, out| queue_up::launch(device, grid, out));
        assert_eq!(run(), run());
        assert!(run().iter().filter(|order| **order != run()[0]).count() >= 5);
    }
}

#[kernel]
fn overrun(out: &mut [u32]) {
    out[ABSOLUTE_POS] = 1;
}

#[kernel]
fn misalign(out: &mut [u32]) {
    out.store_vector(THREAD_POS + 1, &[7, 7]);
}

#[test]
fn an_unchecked_misaligned_vector_is_still_caught() {
    // SAFETY: the simulator checks the alignment of every vector.
    for fault in faults(|device, out| unsafe { misalign::launch_unchecked(device, Grid::new(1, 1), out) }) {
        assert_eq!(fault.cause, Cause::Misaligned { index: 1, bytes: 8 });
    }
}

#[test]
fn an_unchecked_overrun_is_still_caught() {
    // SAFETY: the simulator checks every access against its allocation.
    for fault in faults(|device, out| unsafe { overrun::launch_unchecked(device, Grid::new(1, 65), out) }) {
        assert_eq!(fault.cause, Cause::OutOfBounds { index: 64, length: 64 });
    }
}
