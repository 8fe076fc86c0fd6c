use crate::common::views::Sample;
use crate::common::*;
use crate::random_shape;
use fastrand::Rng;
use warpwright::prelude::*;

#[test]
fn map_and_contiguous_are_right_on_any_views() {
    let (device, mut rng) = (device(), Rng::with_seed(1));
    for _ in 0..30 {
        let shape = random_shape(&mut rng, 0);
        let a = Sample::new(&device, &mut rng, &shape, |rng| rng.u8(..));
        let b = Sample::new(&device, &mut rng, &shape, |rng| f16::from_f32(rng.f32()));
        let mapped =
            prims::map((&a.tensor, &b.tensor), device_fn!(|a: u8, b: f16| f32::from(a) * f32::from(b)))
                .unwrap();
        let expected =
            Vec::from_iter(a.values.iter().zip(&b.values).map(|(&a, b)| f32::from(a) * b.to_f32()));
        assert_eq!(
            (mapped.shape(), mapped.to_vec().unwrap()),
            (&shape[..], expected),
            "{:?} {:?}",
            a.tensor,
            b.tensor
        );
        assert_eq!(prims::contiguous(&a.tensor).unwrap().to_vec().unwrap(), a.values, "{:?}", a.tensor);
    }
}

#[test]
fn operands_broadcast_or_the_error_shows_both_shapes() {
    let device = device();
    let (column, row, scalar) = (
        device.upload(&[10, 20], [2, 1]).unwrap(),
        upload(&device, &[1, 2, 3]),
        device.upload(&[true], []).unwrap(),
    );
    let sum = prims::lazy((&column, &row), device_fn!(|a: i32, b: i32| a + b));
    let both = prims::map((sum, &scalar), device_fn!(|sum: i32, flag: bool| (sum, flag))).unwrap();
    assert_eq!(
        (both.shape(), both.to_vec().unwrap()),
        (&[2, 3][..], [11, 12, 13, 21, 22, 23].map(|sum| (sum, true)).into())
    );
    assert_error(
        prims::map((&row, &upload(&device, &[1, 2])), device_fn!(|a: i32, b: i32| a + b)),
        &["[3]", "[2]", "do not broadcast"],
    );
    assert_eq!(
        prims::map((&column, &device.zeros([0]).unwrap()), device_fn!(|a: i32, b: i32| a + b))
            .unwrap()
            .shape(),
        [2, 0]
    );
}

#[test]
fn a_closure_keeps_its_64_bit_usize() {
    let x = device().upload(&[1usize << 40, 2, 3, 4], [2, 2]).unwrap();
    assert_eq!(
        prims::map(&x.permute([1, 0]).unwrap(), device_fn!(|x: usize| x << 20)).unwrap().to_vec().unwrap(),
        [1 << 60, 3 << 20, 2 << 20, 4 << 20]
    );
}

#[test]
fn a_fault_in_a_closure_is_reported_at_the_closure() {
    let quotients = prims::map(&upload(&device(), &[2, 0]), device_fn!(|x: i32| 6 / x)).unwrap(); // divide
    assert_eq!(fault_of(quotients.to_vec()).at.line, line_of(include_str!("map.rs"), "divide"));
}

#[test]
fn contiguous_transposes() {
    let x = device().upload(&[1, 2, 3, 4, 5, 6], [2, 3]).unwrap();
    assert_eq!(prims::contiguous(&x.permute([1, 0]).unwrap()).unwrap().to_vec().unwrap(), [1, 4, 2, 5, 3, 6]);
}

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
}
