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
