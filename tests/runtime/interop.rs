//! Other libraries' streams, buffers and arrays.

use crate::common::*;
use warpwright::cudarc::driver::CudaContext;
use warpwright::cudarc::driver::sys::{CUgraphInstantiate_flags, CUstreamCaptureMode};
use warpwright::prelude::*;

#[test]
fn cudarc_s_buffers_are_tensors_in_the_right_order() {
    const NAME: &str = "cudarc_s_buffers_are_tensors_in_the_right_order";
    // It captures the stream on which other tests queue cudarc's work.
    let Some(ours) = gpu(NAME).filter(|_| is_alone(NAME)) else { return };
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
        assert_eq!(stream.clone_dtoh(&y.as_cudarc_no_wait().unwrap()).unwrap(), [7; 256]);

        slow_copy(&Device::from_cudarc(&stream).unwrap(), &x, &mut y);
        stream.memcpy_dtod(&y.as_cudarc_no_wait().unwrap(), &mut z.as_cudarc_mut_no_wait().unwrap()).unwrap();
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

#[test]
fn work_under_another_s_capture_is_refused_and_leaves_it_intact() {
    const NAME: &str = "work_under_another_s_capture_is_refused_and_leaves_it_intact";
    let Some(ours) = gpu(NAME).filter(|_| is_alone(NAME)) else { return };
    let stream = CudaContext::new(0).unwrap().new_stream().unwrap();
    // SAFETY: each buffer is used through cudarc on its own stream only.
    unsafe { stream.context().disable_event_tracking() };
    let theirs = Device::from_cudarc(&stream).unwrap();
    let idle = ours.memory_use().unwrap().in_use;
    let x = upload(&theirs, &vec![2i32; 128_256]);
    let large = theirs.zeros::<u8>([32 << 20]).unwrap();
    let short_lived = Device::from_cudarc(&stream).unwrap();
    let (own_graph, sums) = theirs.capture(|| prims::scan(&x, op::Sum, 0)).unwrap();
    let mut slice = stream.clone_htod(&[7u32; 4]).unwrap();

    stream.begin_capture(CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_GLOBAL).unwrap();
    stream.memset_zeros(&mut slice).unwrap();
    for refused in [
        prims::scan(&x, op::Sum, 0).map(drop),
        ours.scope(|| prims::contiguous(&x)).map(drop),
        theirs.zeros::<u8>([1]).map(drop),
        theirs.upload(&[1], [1]).map(drop),
        x.to_vec().map(drop),
        x.as_cudarc_no_wait().map(drop),
        theirs.sync(),
        theirs.time(|| Ok(())).map(drop),
        own_graph.replay(),
        theirs.capture(|| Ok(())).map(drop),
        ours.borrow(&slice).map(drop),
        ours.release_memory(),
        Device::from_cudarc(&stream).map(drop),
    ] {
        assert_error(refused, &["other code is capturing"]);
    }
    drop((large, short_lived));
    assert_eq!(prims::reduce(&upload(&ours, &[3u8, 4]), op::Max, ..).unwrap().to_vec().unwrap(), [4]);
    let flags = CUgraphInstantiate_flags::CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH;
    stream.end_capture(flags).unwrap().unwrap().launch().unwrap();
    assert_eq!(stream.clone_dtoh(&slice).unwrap(), [0; 4]);

    own_graph.replay().unwrap();
    assert_eq!(sums.to_vec().unwrap()[128_255], 2 * 128_256);
    drop((own_graph, sums, x));
    ours.release_memory().unwrap();
    assert_eq!(ours.memory_use().unwrap().in_use, idle);
}

#[test]
fn foreign_work_in_our_capture_is_an_error_and_does_not_run() {
    const NAME: &str = "foreign_work_in_our_capture_is_an_error_and_does_not_run";
    let Some(device) = gpu(NAME).filter(|_| is_alone(NAME)) else { return };
    assert_error(
        device.capture(|| device.cudarc_stream().map(drop)),
        &["`cudarc_stream`", "part of a graph"],
    );
    let stream = device.cudarc_stream().unwrap();
    let mut slice = stream.clone_htod(&[7u32; 4]).unwrap();
    let x = upload(&device, &[1i32, 2]);
    let mixed = || {
        stream.memset_zeros(&mut slice)?;
        prims::scan(&x, op::Sum, 0)
    };
    assert_error(device.capture(mixed), &["`cudarc_stream`", "has not run"]);
    assert_eq!(stream.clone_dtoh(&slice).unwrap(), [7; 4]);

    // Our own work on the stream, from another thread too, is not foreign.
    let own = || {
        let elsewhere =
            std::thread::scope(|scope| scope.spawn(|| prims::contiguous(&x)?.to_vec()).join().unwrap());
        Ok((elsewhere?, prims::scan(&x, op::Sum, 0)?))
    };
    let (graph, (copy, sums)) = device.capture(own).unwrap();
    graph.replay().unwrap();
    assert_eq!((copy, sums.to_vec().unwrap()), (vec![1, 2], vec![1, 3]));
}

#[test]
fn forgetting_a_borrow_or_a_loan_frees_nothing_early() {
    let Some(device) = gpu("forgetting_a_borrow_or_a_loan_frees_nothing_early") else { return };
    let stream = CudaContext::new(0).unwrap().new_stream().unwrap();
    let mut slice = stream.alloc_zeros::<u32>(256).unwrap();
    let mut borrowed = device.borrow_mut(&mut slice).unwrap();
    slow_copy(&device, &upload(&device, &[7; 256]), &mut borrowed);
    std::mem::forget(borrowed);
    drop(slice);
    let reusing = stream.alloc_zeros::<u32>(256).unwrap();
    device.sync().unwrap();
    assert_eq!(stream.clone_dtoh(&reusing).unwrap(), [0; 256]);

    let mut x = device.zeros::<u32>([256]).unwrap();
    let address = x.address();
    std::mem::forget(x.as_cudarc_mut().unwrap());
    drop(x);
    assert_ne!(device.zeros::<u32>([256]).unwrap().address(), address);
}
