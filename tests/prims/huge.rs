//! Tensors of billions of elements, which only a GPU has time for.

use crate::common::*;
use crate::values;
use warpwright::prelude::*;

#[test]
fn views_of_more_than_two_to_the_32_elements_are_right() {
    let Some(device) = gpu("views_of_more_than_two_to_the_32_elements_are_right") else { return };
    let (pattern, rows) = (Vec::from_iter(0..251u8), (1 << 32) / 251 + 1000);
    let x = prims::contiguous(&upload(&device, &pattern).broadcast_to([rows, 251]).unwrap()).unwrap();
    assert_eq!(x.slice(0, rows - 1..).unwrap().to_vec().unwrap(), pattern);
    assert_eq!(prims::reduce(&x, op::Sum, ..).unwrap().to_vec().unwrap(), [rows as u64 * 250 * 251 / 2]);
    assert_eq!(
        prims::reduce(&x.flip(1).unwrap(), op::Max, 0).unwrap().flip(0).unwrap().to_vec().unwrap(),
        pattern
    );

    let mut flat = x.into_reshaped([rows * 251]).unwrap();
    let late = flat.len() - 7;
    flat.slice_mut(0, late..=late).unwrap().copy_from_slice(&[255]).unwrap();
    assert_eq!(prims::reduce(&flat, op::ArgMax, ..).unwrap().to_vec().unwrap(), [late as i64]);
    assert_eq!(
        prims::scan(&flat, op::Max, 0).unwrap().slice(0, late - 1..late + 2).unwrap().to_vec().unwrap(),
        [250, 255, 255]
    );
    assert_eq!(
        prims::gather(&flat, 0, &upload(&device, &[late as i64, -7, 1])).unwrap().to_vec().unwrap(),
        [255, 255, 1]
    );

    assert_eq!(prims::select_if(&flat, device_fn!(|x: u8| x == 255)).unwrap().to_vec().unwrap(), [255]);
    assert_eq!(prims::nonzero(flat.equal(255)).unwrap().to_vec().unwrap(), [late as i64]);
    assert_eq!(values(prims::bincount(&flat, 256))[..3], [rows as i64; 3]);
    assert_eq!(values(prims::top_k(&flat, 2, 0).map(|top| top.1)), [late as i64, 250]);
    prims::scatter_in_place(&mut flat, 0, &upload(&device, &[late as i64; 300]), prims::scalar(254)).unwrap();
    assert_eq!(
        prims::sort(&flat, 0).unwrap().slice(0, flat.len() - 2..).unwrap().to_vec().unwrap(),
        [250, 254]
    );

    let transposed = flat.reshape([rows, 251]).unwrap().permute([1, 0]).unwrap().add(1).eval().unwrap();
    assert_eq!(transposed.slice(1, rows - 2..rows - 1).unwrap().to_vec().unwrap(), Vec::from_iter(1..=251));
}

#[test]
fn a_running_sum_over_a_short_middle_axis_of_billions() {
    let Some(device) = gpu("a_running_sum_over_a_short_middle_axis_of_billions") else { return };
    let sums =
        prims::scan(&prims::full(&device, [70_000, 2, 32_768], f16::ONE).unwrap(), op::Sum, 1).unwrap();
    let extremes = values(prims::reduce(&sums, (op::Min, op::Max), [0, 2]));
    assert_eq!(extremes, [1.0, 2.0].map(|sum| (f16::from_f32(sum), f16::from_f32(sum))));
}

#[test]
fn results_keep_their_bits_while_another_stream_loads_the_card() {
    let Some(device) = gpu("results_keep_their_bits_while_another_stream_loads_the_card") else { return };
    let noise = device_fn!(|i: usize| ((i as u32).wrapping_mul(2_654_435_761) >> 8) as f32 / 1e6 - 8.0);
    let (x, other) =
        (prims::generate(&device, [1 << 22], noise).eval().unwrap(), device.new_stream().unwrap());
    let load = prims::generate(&other, [1 << 26], noise).eval().unwrap();
    let (wide, tall) = (x.reshape([32, 1 << 17]).unwrap(), x.reshape([1 << 12, 1 << 10]).unwrap());
    let indices = x.abs().mul(9.0).square().cast::<i32>().eval().unwrap();
    let run = || {
        other.scope(|| (0..4).for_each(|_| drop(load.exp().eval().unwrap())));
        let results = [
            prims::reduce(&x, op::Sum, ..),
            prims::reduce(&tall, op::Variance { ddof: 0 }, 0),
            prims::scan(&x, op::Sum, 0),
            prims::scan(&tall, op::Sum, 0),
            prims::softmax(&wide, 1),
            prims::softmax(&tall, 0),
            prims::scatter_add(&x, 0, &indices, &x),
            prims::scatter_add(&tall, 1, indices.reshape([1 << 12, 1 << 10]).unwrap().rem(1024), &tall),
        ];
        results.map(|result| result.unwrap().bitcast::<u32>().unwrap().to_vec().unwrap())
    };
    let first = run();
    assert!((1..50).all(|_| run() == first));
}

/// The pairs of states are stored at any alignment, in a way that NVRTC miscompiles without barriers.
#[test]
fn wide_states_of_three_long_columns_are_passed_on() {
    let Some(device) = gpu("wide_states_of_three_long_columns_are_passed_on") else { return };
    let rows = device.upload(&[1.0, 2.0, 3.0, 3.0, 6.0, 9.0].map(bf16::from_f32), [2, 3]).unwrap();
    let x = prims::contiguous(&rows.broadcast_to([1 << 24, 2, 3]).unwrap()).unwrap();
    assert_eq!(
        values(prims::reduce(&x, op::Variance { ddof: 0 }, [0, 1])),
        [1.0, 4.0, 9.0].map(bf16::from_f32)
    );
}
