//! Other libraries' streams, buffers and arrays.

use crate::common::*;
use warpwright::cudarc::driver::CudaContext;
use warpwright::prelude::*;

#[test]
fn cudarc_s_buffers_are_tensors_in_the_right_order() {
    let Some(ours) = gpu("cudarc_s_buffers_are_tensors_in_the_right_order") else { return };
    for tracks_events in [true, false] {
        let context = CudaContext::new(0).unwrap();
        if !tracks_events {
            // SAFETY: each buffer is used through cudarc on its own stream only.
            unsafe { context.disable_event_tracking() };
        }
        let stream = context.new_stream().unwrap();
        let (theirs, values) = (Device::from_cudarc(&stream).unwrap(), Vec::from_iter(0..256u32));
        let (source, mut middle, mut target) = (
            stream.clone_htod(&values).unwrap(),
            stream.alloc_zeros(256).unwrap(),
            stream.alloc_zeros(256).unwrap(),
        );

        // From their stream to ours, and back.
        slow_copy(&theirs, &theirs.borrow(&source).unwrap(), &mut theirs.borrow_mut(&mut middle).unwrap());
        slow_copy(&ours, &ours.borrow(&middle).unwrap(), &mut ours.borrow_mut(&mut target).unwrap());
        drop(middle);
        let _reusing = stream.alloc_zeros::<u32>(256).unwrap();
        assert_eq!(stream.clone_dtoh(&target).unwrap(), values);

        let view = target.slice(16..32);
        let strided = ours.borrow(&view).unwrap().into_strided([2, 3], [1, -4], 9).unwrap();
        assert_eq!(strided.to_vec().unwrap(), [25, 21, 17, 26, 22, 18]);
        assert_error(ours.capture(|| prims::contiguous(&strided)), &["borrowed buffer", "adopt"]);

        let adopted = theirs.adopt(source).unwrap();
        let (graph, sum) = ours.capture(|| prims::reduce(&adopted, op::Sum, ..)).unwrap();
        drop(adopted);
        graph.replay().unwrap();
        assert_eq!(sum.to_vec().unwrap(), [255 * 128]);
    }
}

#[test]
fn tensors_are_cudarc_buffers_in_the_right_order() {
    let Some(device) = gpu("tensors_are_cudarc_buffers_in_the_right_order") else { return };
    let context = CudaContext::new(0).unwrap();
    for stream in
        [context.default_stream(), context.new_stream().unwrap(), device.cudarc_stream().unwrap().clone()]
    {
        let (x, mut y, mut z) =
            (upload(&device, &[7; 256]), device.zeros([256]).unwrap(), device.zeros([256]).unwrap());
        slow_copy(&device, &x, &mut y);
        assert_eq!(stream.clone_dtoh(&y.as_cudarc().unwrap()).unwrap(), [7; 256]);

        slow_copy(&Device::from_cudarc(&stream).unwrap(), &x, &mut y);
        stream.memcpy_dtod(&y.as_cudarc().unwrap(), &mut z.as_cudarc_mut().unwrap()).unwrap();
        assert_eq!(z.to_vec().unwrap(), [7; 256]);
    }
}

#[test]
fn a_context_of_one_s_own_is_another_device() {
    let Some(device) = gpu("a_context_of_one_s_own_is_another_device") else { return };
    let stream = CudaContext::new_non_primary(0, 0).unwrap().new_stream().unwrap();
    let (other, slice) = (Device::from_cudarc(&stream).unwrap(), stream.clone_htod(&[1i32, 2]).unwrap());
    let (x, y) = (other.borrow(&slice).unwrap(), upload(&device, &[3i32, 4]));
    assert_eq!(
        (prims::reduce(&x, op::Sum, 0).unwrap().to_vec(), prims::reduce(&y, op::Sum, 0).unwrap().to_vec()),
        (Ok(vec![3]), Ok(vec![7]))
    );
    assert_error(device.borrow(&slice), &["another CUDA context"]);
    assert_error(prims::map((&x, &y), device_fn!(|x: i32, y: i32| x + y)), &["another device"]);
}

#[test]
fn a_foreign_layout_must_lie_in_its_buffer() {
    let x = upload(&device(), &[0, 1, 2, 3]);
    assert_eq!(x.view().into_strided([3, 2], [1, 1], 0).unwrap().to_vec().unwrap(), [0, 1, 1, 2, 2, 3]);
    for (shape, strides, offset) in [
        ([2, 2], [2, 1], 1),
        ([2, 2], [-2, 1], 1),
        ([3, 3], [isize::MAX, isize::MAX], 0),
        ([1, 1], [0, 0], 4),
    ] {
        assert_error(x.view().into_strided(shape, strides, offset), &["does not fit a buffer of 4"]);
    }
    assert_error(Device::simulator().zeros::<u8>([1]).unwrap().as_cudarc().map(drop), &["simulator"]);
}

#[test]
fn ndarray_s_arrays_convert_both_ways() {
    let array = ndarray::Array::from_iter(0..24).into_shape_with_order((2, 3, 4)).unwrap();
    let view = array.slice(ndarray::s![.., ..;-1, 1..]).reversed_axes();
    let tensor = device().upload_array(&view).unwrap();
    assert_eq!(tensor.permute([2, 1, 0]).unwrap().to_array().unwrap(), view.t().into_dyn());
}
