use crate::common::views::Sample;
use crate::common::*;
use crate::{random_shape, rounds, values};
use fastrand::Rng;
use warpwright::prelude::*;

#[test]
fn map_and_contiguous_are_right_on_any_views() {
    let (device, mut rng) = (device(), Rng::with_seed(1));
    for _ in 0..rounds(&device, 20) {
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

/// Copies between random views of `shape`, and checks that nothing beside the target is touched.
fn check_copy<T: Numeric>(device: &Device, rng: &mut Rng, shape: &[usize]) {
    let from = Sample::new(device, rng, shape, |rng| T::cast_from(rng.u8(1..128)));
    let mut order = Vec::from_iter(0..shape.len());
    rng.shuffle(&mut order);
    let margins =
        Vec::from_iter(shape.iter().map(|&len| if len > 8 { [0, 0, 1, 4][rng.usize(..4)] } else { 0 }));
    let mut whole =
        device.zeros::<T>(Vec::from_iter(order.iter().map(|&axis| shape[axis] + margins[axis]))).unwrap();
    let back = Vec::from_iter(
        (0..shape.len()).map(|axis| order.iter().position(|&other| other == axis).unwrap() as isize),
    );
    let mut to = whole.permute_mut(back).unwrap();
    for (axis, &margin) in (0..).zip(&margins) {
        to = to.into_sliced(axis, margin..).unwrap();
        to = if rng.u8(..6) == 0 { to.into_flipped(axis).unwrap() } else { to };
    }
    prims::copy(&from.tensor, &mut to).unwrap();
    assert!(to.to_vec().unwrap() == from.values, "{:?} to {to:?}", from.tensor);
    assert_eq!(whole.to_vec().unwrap().iter().filter(|&&value| value != T::ZERO).count(), from.values.len());
}

#[test]
fn copies_between_large_views_reach_every_plan() {
    let (device, mut rng) = (device(), Rng::with_seed(10));
    let shapes: [&[usize]; 9] = [
        &[128, 192],
        &[131, 137],
        &[3, 6000],
        &[4100, 4],
        &[2, 49, 200],
        &[6, 10, 8, 12, 4],
        &[900, 5, 4],
        &[20_001],
        &[70, 90, 3],
    ];
    events::assert_reaches(
        &["map skewed=false", "map skewed=true", "patches width=1", "patches width=4"],
        || {
            for round in 0..rounds(&device, 36) {
                [check_copy::<u8>, check_copy::<f16>, check_copy::<f32>, check_copy::<f64>][round % 4](
                    &device,
                    &mut rng,
                    shapes[round % 9],
                );
            }
        },
    );
}

#[test]
fn dense_transposes_of_every_width_are_right() {
    fn check<T: Numeric>(shape: [usize; 3]) {
        let x =
            Sample::contiguous(&device(), &mut Rng::with_seed(11), &shape, |rng| T::cast_from(rng.u8(..128)));
        let [_, rows, columns] = shape;
        let expected = (0..x.values.len()).map(|at| {
            x.values[at / (rows * columns) * rows * columns + at % rows * columns + at / rows % columns]
        });
        assert!(expected.eq(values(prims::contiguous(&x.tensor.permute([0, 2, 1]).unwrap()))), "{shape:?}");
    }
    for shape in [[2, 144, 80], [2, 4112, 3], [2, 3, 4112], [1, 8208, 2], [1, 4, 4112], [3, 160, 49]] {
        check::<u8>(shape);
        check::<bf16>(shape);
    }
}

#[test]
fn six_operands_of_mixed_types_and_layouts_give_several_outputs() {
    let (device, mut rng, shape) = (device(), Rng::with_seed(12), [130, 140]);
    let (a, b) = (
        Sample::new(&device, &mut rng, &shape, |rng| rng.u8(..)),
        Sample::new(&device, &mut rng, &shape, Rng::bool),
    );
    let c = Sample::contiguous(&device, &mut rng, &[140, 130], |rng| rng.i64(-99..99));
    let d = Sample::contiguous(&device, &mut rng, &[140, 130], |rng| rng.i16(-99..99));
    let (e, shift) = (Sample::contiguous(&device, &mut rng, &[140], |rng| rng.i32(-99..99)), 7);
    let operands = (
        &a.tensor,
        &b.tensor,
        &c.tensor.permute([1, 0]).unwrap(),
        &d.tensor.permute([1, 0]).unwrap(),
        &e.tensor,
        prims::positions(&device, shape),
    );
    let function = device_fn!(|a: u8, b: bool, c: i64, d: i16, e: i32, at: usize| (
        if b { c + shift } else { i64::from(a) * i64::from(d) },
        e + at as i32,
        c > 0
    ));
    let (first, second, third) = prims::unzip(prims::lazy(operands, function)).unwrap();
    let (first, second, third) = (first.to_vec().unwrap(), second.to_vec().unwrap(), third.to_vec().unwrap());
    for at in 0..130 * 140 {
        let across = at % 140 * 130 + at / 140;
        let expected = function.on_host()(
            a.values[at],
            b.values[at],
            c.values[across],
            d.values[across],
            e.values[at % 140],
            at,
        );
        assert_eq!((first[at], second[at], third[at]), expected);
    }
}

#[test]
fn short_rows_of_large_elements_are_packed() {
    let x = prims::full(&device(), [256, 3], 1u8).unwrap();
    let large = prims::lazy(&x, device_fn!(|x: u8| [f32::from(x); 16]));
    assert_eq!(
        values(prims::normalize(large, Count, 1, device_fn!(|x: [f32; 16], count: u8| count + x[15] as u8))),
        [4; 768]
    );
}

#[device]
struct Count;

#[device]
impl<T> op::Operator<T> for Count {
    type State = ();
    type Output = u8;

    fn identity(&self) {}

    fn lift(&self, _: T, _: usize) {}

    fn combine(&self, _: (), _: ()) {}

    fn finish(&self, _: (), count: usize) -> u8 {
        count as u8
    }
}

#[test]
fn update_changes_a_view_in_place() {
    let device = device();
    let (mut x, row) = (device.upload(&[1, 2, 3, 4, 5, 6], [2, 3]).unwrap(), upload(&device, &[10, 20]));
    prims::update(&mut x.slice_mut(1, 1..).unwrap(), |x| x.mul(x).add(&row)).unwrap();
    assert_eq!(x.to_vec().unwrap(), [1, 14, 29, 4, 35, 56]);
    assert_error(prims::update(&mut x, |x| x.add(&row)), &["[2, 3]", "[2]"]);
    assert_error(prims::copy(&x, &mut device.zeros([3]).unwrap()), &["[2, 3]", "[3]"]);
    assert_error(
        prims::fill(&mut x.slice_mut(0, ..1).unwrap().into_broadcast([2, 3]).unwrap(), 0),
        &["overlaps itself"],
    );
    assert_error(prims::scalar(1).add(1).eval(), &["no device"]);
    let (mut a, mut b) = (device.zeros([2]).unwrap(), device.zeros([3]).unwrap());
    assert_error(prims::copy(prims::scalar((1, 2)), (&mut a, &mut b)), &["one shape"]);
}

#[test]
fn a_chain_is_one_kernel_and_a_new_scalar_or_size_is_no_new_one() {
    let device = Device::simulator();
    for (len, factor) in [(8, 2.0f32), (4000, 0.5)] {
        let x = upload(&device, &vec![-4.0; len]);
        assert_eq!(
            values(x.leaky_relu(factor.into()).mul(factor).sub(&x).eval()),
            vec![4.0 - 4.0 * factor * factor; len]
        );
    }
    assert_eq!(device.kernels().unwrap().len(), 1);
}
