use crate::common::views::{Sample, coordinates, position};
use crate::common::*;
use crate::random_shape;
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
    for _ in 0..30 {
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
