use crate::common::*;
use warpwright::prelude::*;

#[test]
fn tensors_print_as_ndarray_s_arrays_do() {
    let shapes: [&[usize]; 10] =
        [&[], &[0, 2], &[3], &[2, 3], &[2, 2, 1, 3], &[499], &[500], &[12, 50], &[7, 11, 12], &[2, 8, 30, 2]];
    for shape in shapes {
        let values = Vec::from_iter((0..shape.iter().product()).map(|i: usize| i as f32 / 4.0));
        let (tensor, array) = (
            device().upload(&values, shape).unwrap(),
            ndarray::ArrayD::from_shape_vec(shape, values).unwrap(),
        );
        assert_eq!(format!("{tensor} {tensor:7.1} {tensor:#}"), format!("{array} {array:7.1} {array:#}"));
        let through_shape = |text: String| text[..text.find(", strides").unwrap()].to_owned();
        assert_eq!(through_shape(format!("{tensor:?}")), through_shape(format!("{array:?}")));
    }
}

#[test]
fn a_spoiled_tensor_prints_its_fault() {
    let spoiled = prims::map(&upload(&device(), &[0]), device_fn!(|x: i32| 1 / x)).unwrap();
    assert!(spoiled.to_string().contains("divide by zero"));
}
