//! The plans that take most shared memory fit the 64 KiB of the smallest card.

use crate::values;
use warpwright::prelude::*;

#[test]
fn plans_fit_the_smallest_card() {
    let device = Device::simulator_with(0, 64 << 10);
    let ones = |shape: [usize; 2]| prims::full(&device, shape, 1u8).unwrap();
    assert_eq!(
        values(prims::softmax(&ones([1024, 32]).cast::<f32>().eval().unwrap(), 0)),
        [1.0 / 1024.0; 1024 * 32]
    );

    let columns = ones([300, 512]);
    assert_eq!(values(prims::reduce(&columns, op::Sum, 0)), [300; 512]);
    assert_eq!(values(prims::reduce(&columns, (op::ArgMin, op::ArgMax), 0)), [(0, 0); 512]);

    let pairs = ones([2, 16_384]);
    let across = pairs.permute([1, 0]).unwrap();
    assert!(values(across.add(&across).eval()) == [2; 32_768]);

    let keys = prims::generate(&device, [3000], device_fn!(|i: usize| (2999 - i as u64, 0u64)));
    assert!(
        values(prims::sort_by(keys, 0, device_fn!(|a: (u64, u64), b: (u64, u64)| a.0 < b.0)))
            .into_iter()
            .eq((0..3000).map(|i| (i, 0)))
    );
    assert!(
        values(prims::argsort(&ones([1, 40_000]).cast::<f32>().eval().unwrap(), 1)).into_iter().eq(0..40_000)
    );
    assert!(
        values(prims::scan(&ones([2100, 32]).cast::<f64>().eval().unwrap(), op::Variance { ddof: 0 }, 0))
            == [0.0; 2100 * 32]
    );
}

#[test]
fn a_radix_sort_takes_values_of_any_size() {
    let device = Device::simulator_with(0, 64 << 10);
    let keys = prims::generate(&device, [8800], device_fn!(|i: usize| (i % 2) as u8));
    let large = prims::generate(&device, [8800], device_fn!(|i: usize| [i; 24]));
    let (_, moved) = prims::sort_pairs(keys, large, 0).unwrap();
    let expected = (0..8800).step_by(2).chain((1..8800).step_by(2));
    assert!(moved.to_vec().unwrap().into_iter().eq(expected.map(|i| [i; 24])));
}

/// Adds up each of 16 counters, and gives the last.
#[device]
struct Counters;

#[device]
impl op::Operator<[u8; 16]> for Counters {
    type State = [u8; 16];
    type Output = u8;

    fn identity(&self) -> [u8; 16] {
        [0; 16]
    }

    fn lift(&self, value: [u8; 16], _: usize) -> [u8; 16] {
        value
    }

    fn combine(&self, left: [u8; 16], right: [u8; 16]) -> [u8; 16] {
        std::array::from_fn(|i| left[i].wrapping_add(right[i]))
    }

    fn finish(&self, state: [u8; 16], _: usize) -> u8 {
        state[15]
    }
}

#[test]
fn a_scan_of_elements_wider_than_those_in_memory_fits_too() {
    let bytes = prims::full(&Device::simulator_with(0, 64 << 10), [5000], 1u8).unwrap();
    let widened = prims::lazy(&bytes, device_fn!(|byte: u8| [byte; 16]));
    assert!(values(prims::scan(widened, Counters, 0)).into_iter().eq((1..=5000).map(|count| count as u8)));
}
