//! The block's collectives, in a user's kernel.

use crate::common::views::Sample;
use crate::common::*;
use fastrand::Rng;
use warpwright::prelude::*;
use warpwright::prims::block;

#[kernel]
fn collect(keys: &[u32], sorted: &mut [(u32, usize)], ranks: &mut [u32], running: &mut [u32]) {
    let own = block::load(3, |i| keys.get(i).copied().unwrap_or(0));
    block::store(&block::sort(&own, keys.len(), |a: u32, b: u32| a / 8 < b / 8), |i, pair| {
        if i < sorted.len() {
            sorted[i] = pair;
        }
    });
    ranks[THREAD_POS] = block::rank(&[keys[THREAD_POS]], 4)[0];
    running[THREAD_POS] =
        block::scan(keys[THREAD_POS], |a: u32, b: u32| if b.is_multiple_of(5) { a } else { b });
}

#[test]
fn load_sort_rank_scan_and_store() {
    let device = device();
    let keys = Sample::contiguous(&device, &mut Rng::with_seed(46), &[300], |rng| rng.u32(..200));
    let (mut sorted, mut ranks, mut running) =
        (device.uninit([300]).unwrap(), device.uninit([128]).unwrap(), device.uninit([128]).unwrap());
    collect::launch(&device, Grid::new(1, 128), &keys.tensor, &mut sorted, &mut ranks, &mut running).unwrap();

    let mut expected = Vec::from_iter(keys.values.iter().copied().zip(0..));
    expected.sort_by_key(|(key, _)| key / 8);
    assert_eq!(sorted.to_vec().unwrap(), expected);
    let first = &keys.values[..128];
    let rank = |own: usize| {
        (0..128).filter(|&other| (first[other] % 16, other) < (first[own] % 16, own)).count() as u32
    };
    assert_eq!(ranks.to_vec().unwrap(), Vec::from_iter((0..128).map(rank)));
    let last = |own: usize| first[..=own].iter().copied().rfind(|key| key % 5 != 0).unwrap_or(first[0]);
    assert_eq!(running.to_vec().unwrap(), Vec::from_iter((0..128).map(last)));
}
