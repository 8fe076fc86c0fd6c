use crate::common::views::{Sample, coordinates, position};
use crate::common::*;
use crate::{assert_close, values};
use fastrand::Rng;
use warpwright::prelude::*;
use warpwright::prims::Padding;

#[test]
fn split_and_concat_undo_each_other() {
    let (device, mut rng) = (device(), Rng::with_seed(21));
    let x = Sample::new(&device, &mut rng, &[5, 300], |rng| rng.u16(..));
    for (axis, lengths) in [(0, [2, 0, 3]), (-1, [1, 150, 149])] {
        let parts = x.tensor.split(axis, lengths).unwrap();
        assert_eq!(values(prims::concat(&Vec::from_iter(&parts), axis)), x.values);
    }
    assert_error(x.tensor.split(0, [2, 2]), &["[2, 2]", "[5, 300]"]);
    assert_error(
        prims::concat(&[&x.tensor.view(), &x.tensor.slice(1, 1..).unwrap()], 0),
        &["[5, 300]", "[5, 299]"],
    );
    assert_error(prims::concat::<&DeviceTensor<u8>>(&[], 0), &["no tensors"]);
}

#[test]
fn stack_and_repeat() {
    let device = device();
    let x = upload(&device, &[1, 2, 3]);
    let stacked = prims::stack(&[x.mul(1), x.mul(10)], -1).unwrap();
    assert_eq!((stacked.shape(), stacked.to_vec().unwrap()), (&[3, 2][..], vec![1, 10, 2, 20, 3, 30]));
    assert_eq!(values(prims::stack(&[&x, &x], 0)), [1, 2, 3, 1, 2, 3]);
    assert_eq!(
        values(prims::repeat(&stacked.slice(0, 1..).unwrap(), [2, 2])),
        [2, 20, 2, 20, 3, 30, 3, 30].repeat(2)
    );
    assert_eq!(prims::repeat(&stacked, [0, 2]).unwrap().shape(), [0, 4]);
    assert_error(prims::repeat(&x, [usize::MAX]), &["too many"]);
    assert_error(prims::repeat(&x, [1, 1]), &["[3]", "2 were given"]);
}

#[test]
fn padding_of_every_kind() {
    let (device, mut rng) = (device(), Rng::with_seed(22));
    let (shape, amounts) = ([3, 70], [(2, 1), (1, 3)]);
    let x = Sample::new(&device, &mut rng, &shape, |rng| rng.i32(1..));
    for padding in [Padding::Constant(-1), Padding::Edge, Padding::Reflect, Padding::Wrap] {
        let element = |at: Vec<usize>| {
            let own = [0, 1].map(|axis| {
                let (i, last) = (at[axis] as isize - amounts[axis].0 as isize, shape[axis] as isize - 1);
                match padding {
                    Padding::Constant(_) => (0..=last).contains(&i).then_some(i),
                    Padding::Edge => Some(i.clamp(0, last)),
                    Padding::Reflect => Some(last - (last - i.abs()).abs()),
                    Padding::Wrap => Some(i.rem_euclid(last + 1)),
                }
            });
            own[0].zip(own[1]).map_or(-1, |(i, j)| x.values[position(&[i as usize, j as usize], &shape)])
        };
        assert_eq!(
            values(prims::pad(&x.tensor, amounts, padding)),
            Vec::from_iter(coordinates(&[6, 74]).into_iter().map(element)),
            "{padding:?}"
        );
    }
    assert_error(prims::pad(&x.tensor, [(3, 0), (0, 0)], Padding::Reflect), &["axis 0", "at most 2"]);
    assert_eq!(values(prims::pad(&device.zeros([0]).unwrap(), [(1, 1)], Padding::Constant(5))), [5, 5]);
}

#[test]
fn views_that_add_drop_and_slide_axes() {
    let x = device().upload(&[1, 2, 3, 4, 5, 6, 7, 8], [2, 4]).unwrap();
    let windows = x.windows(1, 2, 2).unwrap().flip(0).unwrap();
    assert_eq!((windows.shape(), windows.to_vec().unwrap()), (&[2, 2, 2][..], vec![5, 6, 7, 8, 1, 2, 3, 4]));
    assert_eq!(x.index_axis(0, 1).unwrap().windows(0, 3, 1).unwrap().to_vec().unwrap(), [5, 6, 7, 6, 7, 8]);
    assert_eq!(
        (x.unsqueeze(1).unwrap().shape(), x.unsqueeze(-1).unwrap().shape()),
        (&[2, 1, 4][..], &[2, 4, 1][..])
    );
    assert_error(x.unsqueeze(3), &["axis 3"]);
    assert_error(x.index_axis(0, 2), &["axis 0"]);
    assert_error(x.bitcast::<u8>(), &["`i32` as `u8`"]);
}

#[test]
fn ranges_and_masks() {
    let device = device();
    assert_eq!(values(prims::arange(&device, 120i8, -128, -100).unwrap().eval()), [120, 20, -80]);
    assert_eq!(
        values(prims::arange(&device, u64::MAX - 2, u64::MAX, 1).unwrap().eval()),
        [u64::MAX - 2, u64::MAX - 1]
    );
    assert_eq!(values(prims::arange(&device, 0.0f32, 1.0, 0.375).unwrap().eval()), [0.0, 0.375, 0.75]);
    assert_eq!(values(prims::arange(&device, 3, 1, 1).unwrap().eval()), []);
    assert_error(prims::arange(&device, 0, 1, 0).map(drop), &["no finite count"]);
    assert_eq!(values(prims::linspace(&device, 0.1, 0.7, 3).eval()), [0.1, 0.1 + (0.7 - 0.1) / 2.0, 0.7]);
    assert_eq!(values(prims::linspace(&device, 2.0f32, 3.0, 1).eval()), [2.0]);
    for (found, expected) in values(prims::geomspace(&device, -2.0, -54.0, 4).unwrap().eval())
        .into_iter()
        .zip([-2.0, -6.0, -18.0, -54.0])
    {
        assert_close(found, expected, 1e-13, "geomspace");
    }
    assert_error(prims::geomspace(&device, -1.0, 1.0, 4).map(drop), &["no geometric"]);
    assert_eq!(values(prims::eye::<f32>(&device, [2, 3])), [1.0, 0.0, 0.0, 0.0, 1.0, 0.0]);
    assert_eq!(values(prims::tril_mask(&device, [2, 3], 0).cast::<u8>().eval()), [1, 0, 0, 1, 1, 0]);
    assert_eq!(values(prims::triu_mask(&device, [2, 3], 1).cast::<u8>().eval()), [0, 1, 1, 0, 0, 1]);
    assert_eq!(values(prims::full(&device, [0, 7], 1u8)), []);
}
