use crate::common::views::{Sample, coordinates, position};
use crate::common::*;
use crate::{random_shape, rounds, values};
use fastrand::Rng;
use warpwright::Cause;
use warpwright::prelude::*;

fn check<I: Int>(x: &Sample<u16>, axis: usize, indices: &Sample<I>) {
    let shape = x.tensor.shape();
    let expected =
        coordinates(indices.tensor.shape()).into_iter().zip(&indices.values).map(|(at, &index)| {
            let mut at = Vec::from_iter(at.into_iter().zip(shape).map(|(coordinate, len)| coordinate % len));
            at[axis] = i64::cast_from(index).rem_euclid(shape[axis] as i64) as usize;
            x.values[position(&at, shape)]
        });
    let found = prims::gather(&x.tensor, axis as isize, &indices.tensor).unwrap();
    assert_eq!(found.shape(), indices.tensor.shape());
    assert!(expected.eq(found.to_vec().unwrap()), "{:?} along {axis} by {:?}", x.tensor, indices.tensor);
}

#[test]
fn any_axis_of_any_views() {
    let (device, mut rng) = (device(), Rng::with_seed(8));
    for _ in 0..rounds(&device, 15) {
        let picked = random_shape(&mut rng, 1);
        let (axis, len) = (rng.usize(..picked.len()), rng.i16(1..9));
        let mut shape =
            Vec::from_iter(picked.iter().map(|&picks| [picks, picks, picks + 1, 1][rng.usize(..4)]));
        shape[axis] = len as usize;
        let x = Sample::new(&device, &mut rng, &shape, |rng| rng.u16(..));
        check(&x, axis, &Sample::new(&device, &mut rng, &picked, |rng| rng.i16(-len..len)));
    }
}

#[test]
fn dense_rows_go_through_shared_memory() {
    let (device, mut rng) = (device(), Rng::with_seed(9));
    let rows = device.properties().multiprocessors + 1;
    for (len, picks) in [(256, 256), (1001, 259), (9000, 2304)] {
        let x = Sample::contiguous(&device, &mut rng, &[rows, len], |rng| rng.u16(..));
        check(
            &x,
            1,
            &Sample::contiguous(&device, &mut rng, &[rows, picks], |rng| rng.i64(-(len as i64)..len as i64)),
        );
        let x = Sample::new(&device, &mut rng, &[1, len], |rng| rng.u16(..));
        check(&x, 1, &Sample::new(&device, &mut rng, &[rows, picks], |rng| rng.u8(..)));
    }
}

#[test]
fn dense_columns_go_in_strips() {
    let (device, mut rng) = (device(), Rng::with_seed(18));
    let wide = device.properties().multiprocessors * 40 + 2;
    events::assert_reaches(&["strips staged=true lines=32", "strips staged=false"], || {
        for (shape, picks) in [([2, 50, wide], 45), ([1, 8000, 34], 2001)] {
            let x = Sample::contiguous(&device, &mut rng, &shape, |rng| rng.u16(..));
            check(
                &x,
                1,
                &Sample::contiguous(&device, &mut rng, &[shape[0], picks, shape[2]], |rng| {
                    rng.i32(-50..50) * shape[1] as i32 / 50
                }),
            );
        }
    });
}

#[test]
fn index_select_copies_rows_of_any_length_from_any_view() {
    let (device, mut rng) = (device(), Rng::with_seed(19));
    for round in 0..rounds(&device, 14) {
        let shape = [rng.usize(1..4), rng.usize(1..9), [1, 2, 3, 8, 24, 131, 200][round % 7]];
        let (len, picked) = (shape[1] as i8, [rng.usize(1..4), rng.usize(1..9)]);
        let x = if round % 2 == 0 {
            Sample::new(&device, &mut rng, &shape, |rng| rng.u16(..))
        } else {
            Sample::contiguous(&device, &mut rng, &shape, |rng| rng.u16(..))
        };
        let indices = Sample::new(&device, &mut rng, &picked, |rng| rng.i8(-len..len));
        let whole = [shape[0], picked[0], picked[1], shape[2]];
        let element = |at: Vec<usize>| {
            x.values[position(
                &[at[0], indices.values[position(&at[1..3], &picked)].rem_euclid(len) as usize, at[3]],
                &shape,
            )]
        };
        let (found, expected) = (
            prims::index_select(&x.tensor, 1, &indices.tensor).unwrap(),
            Vec::from_iter(coordinates(&whole).into_iter().map(element)),
        );
        assert_eq!(
            (found.shape(), found.to_vec().unwrap()),
            (&whole[..], expected.clone()),
            "{:?}",
            x.tensor
        );
        let sums = crate::lines(&whole, &[round % 4])
            .into_iter()
            .map(|line| line.iter().map(|&at| u64::from(expected[at])).sum::<u64>());
        assert!(sums.eq(values(prims::reduce(
            prims::indexed(&x.tensor, 1, &indices.tensor).unwrap(),
            op::Sum,
            round as isize % 4
        ))));
    }
}

#[test]
fn gather_nd_takes_coordinates() {
    let device = device();
    let x = device.upload(&Vec::from_iter(0..12), [2, 3, 2]).unwrap();
    let found = prims::gather_nd(&x, &device.upload(&[1, -1, 0, 1], [2, 2]).unwrap()).unwrap();
    assert_eq!((found.shape(), found.to_vec().unwrap()), (&[2, 2][..], vec![10, 11, 2, 3]));
    assert_eq!(values(prims::gather_nd(&x, &upload(&device, &[1u8, 0, 1]))), [7]);
    let outside = fault_of(prims::gather_nd(&x, &upload(&device, &[0, 3])).unwrap().to_vec());
    assert_eq!(outside.cause, Cause::OutOfBounds { index: 3, length: 3 });
    assert_error(prims::gather_nd(&x, &upload(&device, &[0; 4])), &["[4]", "[2, 3, 2]"]);
}

#[test]
fn types_of_one_width_share_their_kernels() {
    fn run<T: Element>(device: &Device) -> usize {
        let (x, indices) = (device.zeros::<T>([4, 4]).unwrap(), device.zeros::<i64>([4, 4]).unwrap());
        values(prims::gather(&x, 1, &indices));
        values(prims::index_select(&x, 0, &indices));
        values(prims::scatter(&x, 0, &indices, &x));
        device.kernels().unwrap().len()
    }
    let device = Device::simulator();
    assert_eq!(run::<f32>(&device), run::<i32>(&device));
}

#[test]
fn a_bad_index_is_an_error_that_shows_it_and_the_axis_length() {
    fn cause<I: Int>(shape: [usize; 2], picks: usize, index: I) -> Cause {
        let device = device();
        let indices = device.upload(&[index], []).unwrap().into_broadcast([shape[0], picks]).unwrap();
        fault_of(prims::gather(&device.zeros::<f32>(shape).unwrap(), 1, &indices).unwrap().to_vec()).cause
    }
    let outside = |index, length| Cause::OutOfBounds { index, length };
    assert_eq!(cause([3, 4], 1, 6i64), outside(6, 4));
    assert_eq!(cause([3, 4], 1, -5i8), outside(-5, 4));
    assert_eq!(cause([3, 4], 1, u64::MAX), outside(u64::MAX.into(), 4));
    assert_eq!(cause([3, 4], 1, 1i128 << 64), outside(1 << 64, 4));
    assert_eq!(cause([3, 0], 1, 0i64), outside(0, 0));
    assert_eq!(cause([500, 300], 300, 300i64), outside(300, 300));
}

#[test]
fn shapes_that_do_not_fit_are_refused() {
    let device = device();
    let x = device.zeros::<f32>([3, 4]).unwrap();
    assert_error(prims::gather(&x, 1, &device.zeros::<i64>([4, 2]).unwrap()), &["[3, 4]", "[4, 2]"]);
    assert_error(prims::gather(&x, 0, &device.zeros::<i64>([2]).unwrap()), &["ranks must be equal"]);
    assert_eq!(prims::gather(&x, 0, &device.zeros::<i64>([0, 4]).unwrap()).unwrap().shape(), [0, 4]);
}
