//! Host views, and how kernels see them.

use crate::common::views::Sample;
use crate::common::*;
use warpwright::prelude::*;

/// Reads each element twice: by position, and by coordinates and strides.
#[kernel]
fn read_both_ways(view: &LinearView<u32>, tensor: &Tensor<u32>, out: &mut [[u32; 2]]) {
    if ABSOLUTE_POS < tensor.len() {
        let (mut rest, mut offset) = (ABSOLUTE_POS, 0);
        for axis in (0..tensor.rank()).rev() {
            offset += rest % tensor.shape(axis) * tensor.stride(axis);
            rest /= tensor.shape(axis);
        }
        out[ABSOLUTE_POS] = [view[ABSOLUTE_POS], tensor[offset]];
    }
}

#[test]
fn any_view_reads_as_its_model() {
    let (device, mut rng) = (device(), fastrand::Rng::with_seed(1));
    for round in 0..40 {
        let shape = Vec::from_iter((0..round % 10).map(|_| rng.usize(usize::from(round % 7 != 0)..4)));
        let x = Sample::<u32>::new(&device, &mut rng, &shape, |rng| rng.u32(..));
        let mut out = device.zeros([x.values.len()]).unwrap();
        read_both_ways::launch(&device, Grid::covering(out.len()), &x.tensor, &x.tensor, &mut out).unwrap();
        assert_eq!(x.tensor.to_vec().unwrap(), x.values, "{:?}", x.tensor);
        assert_eq!(
            out.to_vec().unwrap(),
            Vec::from_iter(x.values.iter().map(|&value| [value; 2])),
            "{:?}",
            x.tensor
        );
    }
}

#[test]
fn reshape_is_a_view_where_it_can_be_and_an_error_where_it_cannot() {
    let x = device().upload(&Vec::from_iter(0..24), [2, 3, 4]).unwrap();
    let moved = x.permute([2, 0, 1]).unwrap().flip(0).unwrap();
    for shape in [&[4, 6][..], &[2, 2, 1, 3, 2], &[4, 2, 3, 1]] {
        assert_eq!(moved.reshape(shape).unwrap().to_vec().unwrap(), moved.to_vec().unwrap());
    }
    assert_error(moved.reshape([8, 3]), &["[4, 2, 3]", "[8, 3]", "would need a copy"]);
    assert_error(x.reshape([5, 5]), &["numbers of elements differ"]);
    assert_eq!(
        x.into_reshaped([24])
            .unwrap()
            .into_sliced(0, 7..8)
            .unwrap()
            .into_reshaped([])
            .unwrap()
            .to_vec()
            .unwrap(),
        [7]
    );
}

#[test]
fn writing_through_a_view_leaves_the_rest_alone() {
    let mut x = device().zeros([2, 3]).unwrap();
    x.view_mut()
        .into_permuted([1, 0])
        .unwrap()
        .into_stepped(0, 2)
        .unwrap()
        .copy_from_slice(&[1, 2, 3, 4])
        .unwrap();
    assert_eq!(x.to_vec().unwrap(), [1, 0, 3, 2, 0, 4]);
}

#[test]
fn bad_views_say_what_is_wrong() {
    let x = device().zeros::<u8>([2, 3]).unwrap();
    assert_error(x.permute([0, -2]), &["axis 0 is repeated"]);
    assert_error(x.permute([0]), &["every axis"]);
    assert_error(x.flip(-3), &["no axis -3", "[2, 3]"]);
    assert_error(x.slice(1, 2..=3), &["2..4", "axis 1"]);
    assert_error(x.step_by(0, 0), &["zero"]);
    assert_error(x.broadcast_to([2, 2]), &["[2, 3]", "[2, 2]"]);
    assert_error(x.device().upload(&[1, 2, 3], [2, 2]), &["4 elements", "3 were given"]);
}

#[test]
fn unwritten_memory_reads_as_valid_values() {
    let mut flags = device().uninit::<(bool, u16)>([64]).unwrap();
    flags.clear_fault();
    let flags = flags.to_vec().unwrap();
    assert!(flags.into_iter().all(|(flag, _)| std::hint::black_box(u8::from(flag)) <= 1));
}
