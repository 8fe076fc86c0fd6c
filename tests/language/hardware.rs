//! Positions, shared memory, warps, atomics, vectors and inline PTX.

use crate::common::*;
use std::sync::atomic::Ordering::{self, AcqRel, Acquire, Relaxed, Release, SeqCst};
use warpwright::Cause;
use warpwright::prelude::*;

#[kernel]
fn positions(out: &mut [[[usize; 3]; 7]]) {
    out[ABSOLUTE_POS] = [
        [THREAD_POS_X, THREAD_POS_Y, THREAD_POS_Z],
        [BLOCK_POS_X, BLOCK_POS_Y, BLOCK_POS_Z],
        [ABSOLUTE_POS_X, ABSOLUTE_POS_Y, ABSOLUTE_POS_Z],
        [BLOCK_DIM_X * GRID_DIM_X, BLOCK_DIM_Y * GRID_DIM_Y, THREAD_COUNT_Z],
        [THREAD_POS, BLOCK_POS, THREAD_COUNT],
        [BLOCK_DIM, GRID_DIM, GRID_DIM_Z],
        [WARP_POS, LANE_POS, WARP_SIZE],
    ];
}

#[test]
fn positions_cover_a_three_dimensional_grid() {
    let device = device();
    let mut out = device.zeros([24 * 60]).unwrap();
    positions::launch(&device, Grid::new([2, 3, 4], [5, 4, 3]), &mut out).unwrap();
    for (position, found) in out.to_vec().unwrap().into_iter().enumerate() {
        let (b, t) = (position / 60, position % 60);
        let (block, thread) = ([b % 2, b / 2 % 3, b / 6], [t % 5, t / 5 % 4, t / 20]);
        let absolute = [block[0] * 5 + thread[0], block[1] * 4 + thread[1], block[2] * 3 + thread[2]];
        assert_eq!(
            found,
            [thread, block, absolute, [10, 12, 12], [t, b, 1440], [60, 24, 4], [t / 32, t % 32, 32]]
        );
    }
}

/// Rotates the block's values through each kind of shared memory.
#[kernel(max_threads = 128, min_blocks = 1)]
fn rotate(x: &mut [u32], #[comptime] len: usize) {
    let (fixed, sized, dynamic) =
        (shared::<[(u8, u32); 64]>(), shared_slice::<u32>(len), dynamic_shared::<u64>());
    let (own, next) = (THREAD_POS, (THREAD_POS + 1) % BLOCK_DIM);
    fixed[own] = (1, x[ABSOLUTE_POS]);
    sync_block();
    sized[len - 1 - own] = fixed[next].1 + u32::from(fixed[own].0);
    sync_block();
    dynamic[dynamic.len() - 1 - own] = sized[len - 1 - next].into();
    sync_block();
    x[ABSOLUTE_POS] = dynamic[dynamic.len() - 1 - next] as u32 + dynamic.len() as u32;
}

#[kernel]
fn reverse_in_large_tile(x: &mut [u32]) {
    let tile = shared::<[[u32; 200]; 64]>();
    tile[THREAD_POS][199] = x[THREAD_POS];
    sync_block();
    x[THREAD_POS] = tile[BLOCK_DIM - 1 - THREAD_POS][199];
}

#[test]
fn shared_memory_is_fixed_or_sized_at_launch_and_may_exceed_48_kb() {
    let (device, values) = (device(), Vec::from_iter(0..128u32));
    for (len, dynamic) in [(64, 64), (13_000, 100), (64, 7000)] {
        let mut x = upload(&device, &values);
        rotate::launch(&device, Grid::new(2, 64).with_shared::<u64>(dynamic), &mut x, len).unwrap();
        assert_eq!(
            x.to_vec().unwrap(),
            Vec::from_iter((0..128).map(|i| i / 64 * 64 + (i + 3) % 64 + 1 + dynamic as u32))
        );
    }
    let mut x = upload(&device, &values[..64]);
    reverse_in_large_tile::launch(&device, Grid::new(1, 64), &mut x).unwrap();
    assert_eq!(x.to_vec().unwrap(), Vec::from_iter((0..64).rev()));

    let fault =
        rotate::launch(&device, Grid::new(1, 64).with_shared::<u64>(0), &mut x, 64).and(device.sync());
    assert!(matches!(fault_of(fault).cause, Cause::OutOfBounds { length: 0, .. }));
    assert_error(rotate::launch(&device, Grid::new(1, 256), &mut x, 64), &["max_threads = 128", "256"]);
}

#[kernel]
fn exchange(moved: &mut [[(u8, f64); 4]], votes: &mut [([u32; 2], [bool; 4])]) {
    let own = (THREAD_POS as u8, THREAD_POS as f64 + 0.5);
    moved[THREAD_POS] = [
        warp::shuffle(own, 37),
        warp::shuffle_up(own, 3),
        warp::shuffle_down(own, 3),
        warp::shuffle_xor(own, 5),
    ];
    let masks = [warp::ballot(THREAD_POS.is_multiple_of(3)), warp::match_any((LANE_POS as u64 % 4) << 40)];
    votes[THREAD_POS] = (
        masks,
        [
            warp::any(THREAD_POS == 40),
            warp::all(THREAD_POS != 40),
            warp::match_all(WARP_POS),
            warp::match_all(own),
        ],
    );
}

#[test]
fn warps_shuffle_vote_and_match() {
    let device = device();
    let (mut moved, mut votes) = (device.zeros([64]).unwrap(), device.zeros([64]).unwrap());
    exchange::launch(&device, Grid::new(1, 64), &mut moved, &mut votes).unwrap();
    for (thread, (moved, votes)) in
        moved.to_vec().unwrap().into_iter().zip(votes.to_vec().unwrap()).enumerate()
    {
        let (first, lane) = (thread / 32 * 32, thread % 32);
        let sources =
            [5, if lane >= 3 { lane - 3 } else { lane }, if lane < 29 { lane + 3 } else { lane }, lane ^ 5];
        assert_eq!(moved, sources.map(|source| ((first + source) as u8, (first + source) as f64 + 0.5)));
        let thirds = (0..32).filter(|lane| (first + lane) % 3 == 0).map(|lane| 1 << lane).sum();
        assert_eq!(votes, ([thirds, 0x1111_1111 << (lane % 4)], [first == 32, first == 0, true, false]));
    }
}

#[kernel]
fn count<T: warpwright::AtomicValue>(totals: &[Atomic<T>], order: Ordering) {
    let own = T::cast_from(ABSOLUTE_POS % 100);
    totals[0].fetch_add(own, order);
    totals[1].fetch_sub(T::ONE, order);
    totals[2].fetch_max(own, order);
    totals[3].scoped::<scope::System>().fetch_min(own + T::ONE, order);
    totals[4].update(order, Relaxed, |total| total + T::ONE);
    totals[5].fetch_add(totals[6].swap(T::ONE, order), Relaxed);
}

#[test]
fn atomics_lose_no_update() {
    fn check<T: warpwright::AtomicValue>(order: Ordering) {
        let device = device();
        let mut totals = upload(&device, &[0, 1000, 0, 50, 0, 0, 0].map(T::cast_from));
        count::launch(&device, Grid::new(5, 40), &mut totals, order).unwrap();
        assert_eq!(totals.to_vec().unwrap(), [9900, 800, 99, 1, 200, 199, 1].map(T::cast_from));
    }
    check::<u32>(Relaxed);
    check::<i32>(Acquire);
    check::<u64>(Release);
    check::<i64>(AcqRel);
    check::<f32>(SeqCst);
    check::<f64>(Relaxed);
}

#[kernel]
fn histogram(values: &[u8], bins: &mut [u32], bits: &LinearView<Atomic<i32>>) {
    let local = shared::<[Atomic<u32>; 4]>();
    if THREAD_POS < 4 {
        local[THREAD_POS].store(0, Relaxed);
    }
    sync_block();
    local[usize::from(values[ABSOLUTE_POS])].fetch_add(1, Relaxed);
    sync_block();
    if THREAD_POS < 4 {
        Atomic::from_mut(&mut bins[THREAD_POS]).fetch_add(local[THREAD_POS].load(Relaxed), Relaxed);
        bits[0].fetch_or(1 << THREAD_POS, Relaxed);
        bits[1].fetch_and(!(1 << THREAD_POS), Relaxed);
        bits[2].fetch_xor(1 << BLOCK_POS, Relaxed);
        bits[3].fetch_min(-(THREAD_POS as i32), Relaxed);
    }
}

#[test]
fn atomics_work_on_shared_memory_and_on_plain_buffers() {
    let device = device();
    let values = upload(&device, &Vec::from_iter((0..192).map(|i: u32| (i % 6).min(3) as u8)));
    let (mut bins, mut bits) = (device.zeros([4]).unwrap(), upload(&device, &[0, -1, 9, 0]));
    histogram::launch(&device, Grid::new(3, 64), &values, &mut bins, &mut bits).unwrap();
    assert_eq!(
        (bins.to_vec().unwrap(), bits.to_vec().unwrap()),
        (vec![32, 32, 32, 96], vec![15, -16, 9, -3])
    );
}

/// The last block to finish sums what all of them wrote; a lock guards a plain counter.
#[kernel]
fn hand_over(parts: &mut [u32], state: &[Atomic<u32>], results: &mut [u32]) {
    parts[ABSOLUTE_POS] = ABSOLUTE_POS as u32;
    sync_block();
    if THREAD_POS == 0 {
        fence::<scope::Device>(Release);
        if state[0].fetch_add(1, Relaxed) as usize == GRID_DIM - 1 {
            fence::<scope::Device>(Acquire);
            results[0] = parts.iter().sum();
        }
    }
    while state[1].compare_exchange(0, 1, Acquire, Relaxed).is_err() {}
    results[1] += 1;
    state[1].store(0, Release);
}

#[test]
fn fences_and_locks_order_plain_accesses() {
    let device = device();
    let [mut parts, mut state, mut results] = [40, 2, 2].map(|len| device.zeros([len]).unwrap());
    hand_over::launch(&device, Grid::new(5, 8), &mut parts, &mut state, &mut results).unwrap();
    assert_eq!(results.to_vec().unwrap(), [780, 40]);
}

#[kernel]
fn shift_vectors<T: Element>(x: &[T], y: &mut [T], #[comptime] len: usize) {
    y.store_unaligned(THREAD_POS * (len + 1), &x.load_unaligned(THREAD_POS, len));
}

#[test]
fn unaligned_vectors_start_anywhere() {
    fn check<T: Numeric>(len: usize) {
        let (device, values) = (device(), Vec::from_iter((1..=16 + len).map(T::cast_from)));
        let mut y = device.zeros([17 * (len + 1)]).unwrap();
        shift_vectors::launch(&device, Grid::new(1, 17), &upload(&device, &values), &mut y, len).unwrap();
        assert_eq!(
            y.to_vec().unwrap(),
            Vec::from_iter(values.windows(len).flat_map(|window| window.iter().copied().chain([T::ZERO])))
        );
    }
    [2, 4, 8, 16, 48].into_iter().for_each(check::<i8>);
    [2, 4, 8].into_iter().for_each(check::<f16>);
    check::<f32>(4);
    check::<u64>(4);
}

#[kernel]
fn padded_arrays(y: &mut [u64]) {
    let (bytes, word) = (shared::<[u8; 3]>(), shared::<u64>());
    (bytes[THREAD_POS], *word) = (2, 3);
    sync_block();
    y[0] = u64::from(bytes[y[0] as usize]) * *word;
}

#[test]
fn shared_arrays_of_odd_sizes_load() {
    let device = device();
    let mut y = device.zeros([1]).unwrap();
    padded_arrays::launch(&device, Grid::new(1, 1), &mut y).unwrap();
    assert_eq!(y.to_vec().unwrap(), [6]);
}

#[kernel]
fn reverse_vectors<T: Element, const N: usize>(x: &Tensor<T>, y: &mut LinearView<T>) {
    let staged = shared_slice::<T>(N * BLOCK_DIM);
    let mut values = x.load_vector::<N>(THREAD_POS * N);
    values.reverse();
    staged.store_vector(THREAD_POS * N, &values);
    y.store_vector(THREAD_POS * N, &staged.load_sequence(THREAD_POS * N, N));
}

#[test]
fn vectors_move_any_element() {
    fn check<T: Element + PartialEq + std::fmt::Debug, const N: usize>(make: fn(usize) -> T) {
        let (device, values) = (device(), Vec::from_iter((0..3 * N).map(make)));
        let (x, mut y) = (upload(&device, &values), device.zeros([3 * N]).unwrap());
        let expected = Vec::from_iter(values.chunks(N).flat_map(|chunk| chunk.iter().rev().copied()));
        reverse_vectors::launch::<T, N>(&device, Grid::new(1, 3), &x, &mut y).unwrap();
        assert_eq!(y.to_vec().unwrap(), expected);
        reverse_vectors::launch::<T, N>(&device, Grid::new(1, 3), &x, &mut y.flip_mut(0).unwrap()).unwrap();
        assert_eq!(y.flip(0).unwrap().to_vec().unwrap(), expected);
    }
    check::<u8, 16>(|i| i as u8);
    check::<i8, 2>(|i| -(i as i8));
    check::<bool, 4>(|i| i % 3 == 0);
    check::<f16, 8>(f16::cast_from);
    check::<f32, 3>(|i| i as f32);
    check::<f32, 12>(|i| i as f32);
    check::<usize, 2>(|i| i << 40);
    check::<[f32; 2], 2>(|i| [i as f32, 0.5]);
    check::<(u8, u32), 2>(|i| (i as u8, 7));
}

#[test]
fn a_vector_must_be_aligned_and_in_bounds() {
    let device = device();
    let (x, mut y) = (device.zeros::<f32>([7]).unwrap(), device.zeros([8]).unwrap());
    let mut cause = |start, threads| {
        reverse_vectors::launch::<f32, 4>(
            &device,
            Grid::new(1, threads),
            &x.slice(0, start..).unwrap(),
            &mut y,
        )
        .unwrap();
        fault_of(device.sync()).cause
    };
    assert_eq!(cause(1, 1), Cause::Misaligned { index: 0, bytes: 16 });
    assert_eq!(cause(0, 2), Cause::BadRange { start: 4, end: 8, length: 7 });
}

#[device(ptx = "{{ .reg .u32 t; mul.lo.u32 t, {a}, {b}; mov.u32 {0}, t; mul.hi.u32 {1}, {a}, {b}; }}")]
unsafe fn wide_product(a: u32, b: u32) -> (u32, u32) {
    let product = u64::from(a) * u64::from(b);
    (product as u32, (product >> 32) as u32)
}

#[device(ptx = "ld.cg.f32 {0}, [{from}];")]
unsafe fn load_through_l2(from: &f32) -> f32 {
    *from
}

#[device(ptx = "redux.sync.add.u32 {0}, {value}, 0xffffffff;", min_sm = 80)]
unsafe fn warp_sum(value: u32) -> u32 {
    prims::warp::reduce(value, WARP_SIZE, |a, b| a + b)
}

#[kernel]
fn with_ptx(x: &[f32], out: &mut [(u32, u32, u32)]) {
    // SAFETY: each instruction does what its Rust body does, and the whole warp gets here.
    unsafe {
        let (low, high) = wide_product(load_through_l2(&x[LANE_POS % 2]) as u32, 0xC000_0001);
        out[LANE_POS] = (low, high, warp_sum(LANE_POS as u32));
    }
}

#[test]
fn inline_ptx_and_its_rust_body_agree() {
    let device = device();
    let (x, mut out) = (upload(&device, &[1.0, 6.0]), device.zeros([32]).unwrap());
    with_ptx::launch(&device, Grid::new(1, 32), &x, &mut out).unwrap();
    assert_eq!(out.to_vec().unwrap()[..2], [(0xC000_0001, 0, 496), (0x8000_0006, 4, 496)]);
    assert!(
        with_ptx::cuda_source(&device, Grid::new(1, 32), &x, &mut out)
            .unwrap()
            .contains("mul.hi.u32 %1, %2, %3;")
    );
}

#[device(ptx = "ld.shared.u32 {0}, [{from:shared}];")]
unsafe fn load_shared(from: &u32) -> u32 {
    *from
}

#[kernel]
fn reverse_with_ptx(#[comptime] is_staged: bool, x: &mut [u32]) {
    let tiles = shared::<[[u32; 3]; 2]>();
    tiles[1][THREAD_POS] = x[THREAD_POS];
    sync_block();
    let from = 2 - THREAD_POS;
    // SAFETY: the instruction does what its Rust body does.
    x[THREAD_POS] = unsafe { load_shared(if is_staged { &tiles[1][from] } else { &x[from] }) };
}

#[test]
fn inline_ptx_takes_an_address_within_shared_memory_and_no_other() {
    let device = device();
    let mut x = upload(&device, &[1, 2, 3]);
    reverse_with_ptx::launch(&device, Grid::new(1, 3), true, &mut x).unwrap();
    assert_eq!(x.to_vec().unwrap(), [3, 2, 1]);
    let refusal = reverse_with_ptx::launch(&device, Grid::new(1, 3), false, &mut x).unwrap_err().to_string();
    assert!(refusal.contains("must refer to shared memory"), "{refusal}");
}

#[kernel(fast_math)]
fn quick_sine(x: &mut [f32]) {
    x[ABSOLUTE_POS] = x[ABSOLUTE_POS].sin() / 3.0;
}

#[test]
fn fast_math_is_close() {
    let device = device();
    let mut x = upload(&device, &[0.5, 2.0]);
    quick_sine::launch(&device, Grid::new(1, 2), &mut x).unwrap();
    assert!(
        x.to_vec()
            .unwrap()
            .into_iter()
            .zip([0.5f64, 2.0])
            .all(|(found, x)| (f64::from(found) - x.sin() / 3.0).abs() < 1e-6)
    );
}

#[kernel(fma)]
fn fused(x: &mut [f32]) {
    (x[0], x[2], x[3]) = (x[0] * x[0] + x[1], x[2] / 3.0, x[3] * 0.5);
}

#[test]
fn fma_rounds_a_product_and_a_sum_once_and_changes_nothing_else() {
    let device = device();
    let near_one = 1.0 + 2f32.powi(-12);
    let mut x = upload(&device, &[near_one, -1.0, 5.0, f32::MIN_POSITIVE]);
    fused::launch(&device, Grid::new(1, 1), &mut x).unwrap();
    let sum =
        if device.is_simulator() { near_one * near_one - 1.0 } else { near_one.mul_add(near_one, -1.0) };
    assert_eq!(x.to_vec().unwrap(), [sum, -1.0, 5.0 / 3.0, f32::MIN_POSITIVE * 0.5]);
}

#[kernel(address_type = "dynamic")]
fn address_width<T: Numeric>(x: &LinearView<T>, size: usize, out: &mut [u64]) {
    out.copy_from_slice(&[usize::device_bits().into(), size as u64, u64::cast_from(x[1]), usize::MAX as u64]);
}

#[test]
fn dynamic_addresses_are_narrow_only_where_every_argument_allows_it() {
    fn launch<T: Numeric>(values: [T; 4], size: usize) -> Vec<u64> {
        let device = device();
        let (x, mut out) = (device.upload(&values, [2, 2]).unwrap(), device.zeros([4]).unwrap());
        address_width::launch(&device, Grid::new(1, 1), &x.flip(1).unwrap(), size, &mut out).unwrap();
        out.to_vec().unwrap()
    }
    assert_eq!(launch([7u64 << 40, 0, 0, 0], 5), [32, 5, 7 << 40, u32::MAX.into()]);
    assert_eq!(launch([7u64, 0, 0, 0], 1 << 31), [64, 1 << 31, 7, u64::MAX]);
    assert_eq!(launch([7usize << 40, 0, 0, 0], 5), [64, 5, 7 << 40, u64::MAX]);
}

#[kernel]
fn collectives(out: &mut [[u64; 4]]) {
    // Appending digits is associative, but does not commute.
    let append =
        |(a, m): (u64, u64), (b, n): (u64, u64)| (a.wrapping_mul(n).wrapping_add(b), m.wrapping_mul(n));
    let own = (THREAD_POS as u64 + 1, 131);
    let (before, all) = prims::block::prefix_and_total(own, (0, 1), append);
    out[THREAD_POS] =
        [before.0, all.0, prims::block::reduce(own, append).0, prims::warp::reduce(own, 8, append).0];
}

#[test]
fn collectives_keep_their_operands_in_order() {
    let device = device();
    let mut out = device.zeros([96]).unwrap();
    collectives::launch(&device, Grid::new(1, 96), &mut out).unwrap();
    let number = |digits: std::ops::Range<u64>| {
        digits.fold(0u64, |number, digit| number.wrapping_mul(131).wrapping_add(digit + 1))
    };
    assert_eq!(
        out.to_vec().unwrap(),
        Vec::from_iter((0..96).map(|t| [
            number(0..t),
            number(0..96),
            number(0..96),
            number(t / 8 * 8..t / 8 * 8 + 8)
        ]))
    );
}
