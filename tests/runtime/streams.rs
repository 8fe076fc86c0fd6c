//! Several streams and threads on one device.

use crate::common::*;
use warpwright::prelude::*;
use warpwright::{Graph, Pinned};

#[test]
fn everything_can_be_sent_and_shared() {
    fn moves_to_a_thread<T: Send + Sync>(value: T) {
        std::thread::scope(|scope| drop(scope.spawn(move || drop(value))));
    }
    let device = device();
    let (x, (graph, ()), pinned): (_, (Graph, _), Pinned<u8>) =
        (upload(&device, &[1]), device.capture(|| Ok(())).unwrap(), device.pinned(1).unwrap());
    moves_to_a_thread((x.view(), device.new_stream().unwrap(), graph, pinned));
    assert_eq!(x.to_vec().unwrap(), [1]);
}

#[test]
fn a_second_stream_waits_for_writes_and_for_reads() {
    let first = device().new_stream().unwrap();
    let second = first.new_stream().unwrap();
    let (mut x, mut y) = (upload(&first, &[7; 256]), first.zeros([256]).unwrap());
    let add_one = device_fn!(|value: u32| value + 1);
    // Compiling would give the slow kernel time to end.
    prims::map(&y, add_one).unwrap();

    slow_copy(&first, &x, &mut y);
    let z = second.scope(|| prims::map(&y, add_one)).unwrap();
    assert_eq!(z.to_vec().unwrap(), [8; 256]);

    slow_copy(&first, &x, &mut y);
    second.scope(|| x.copy_from_slice(&[0; 256])).unwrap();
    assert_eq!((y.to_vec().unwrap(), x.to_vec().unwrap()), (vec![7; 256], vec![0; 256]));
}

#[test]
fn a_buffer_that_is_dropped_while_a_slow_kernel_reads_it_keeps_its_values() {
    let device = device();
    let (home, other) = (device.new_stream().unwrap(), device.new_stream().unwrap());
    // A small block is reused here, and a large one by the driver.
    for len in [256, 8 << 20] {
        let (mut x, mut y) = (home.uninit([len]).unwrap(), other.zeros([256]).unwrap());
        x.slice_mut(0, ..256).unwrap().copy_from_slice(&[7; 256]).unwrap();
        slow_copy(&other, &x, &mut y);
        drop(x);
        let _fills = [&home, &other, &device].map(|device| device.zeros::<u32>([len]).unwrap());
        assert_eq!(y.to_vec().unwrap(), [7; 256]);
    }
}

#[test]
fn a_stream_may_go_before_its_work_is_done() {
    let device = device();
    let (x, mut y) = (upload(&device, &[7; 256]), device.zeros([256]).unwrap());
    slow_copy(&device.new_stream().unwrap(), &x, &mut y);
    assert_eq!(y.to_vec().unwrap(), [7; 256]);
}

#[test]
fn streams_are_limited_only_while_they_live() {
    let device = Device::simulator();
    let streams = Vec::from_iter((1..64).map(|_| device.new_stream().unwrap()));
    assert_error(device.new_stream(), &["at most 64 streams"]);
    drop(streams);
    assert!((0..200).all(|_| device.new_stream().is_ok()));
}

#[test]
fn a_fault_spoils_results_on_other_streams() {
    let first = device().new_stream().unwrap();
    let second = first.new_stream().unwrap();
    let quotients = prims::map(&upload(&first, &[0]), device_fn!(|x: i32| 1 / x)).unwrap();
    let sum = second.scope(|| prims::reduce(&quotients, op::Sum, ..)).unwrap();
    std::thread::scope(|scope| drop(scope.spawn(|| assert_error(sum.to_vec(), &["divide by zero"]))));
    assert_error(first.sync(), &["divide by zero"]);
}

#[test]
fn primitives_refuse_tensors_of_two_devices() {
    let (x, y) = (upload(&device(), &[1]), upload(&Device::simulator(), &[2]));
    assert_error(prims::map((&x, &y), device_fn!(|x: i32, y: i32| x + y)), &["another device"]);
    assert_eq!((x.to_vec().unwrap(), y.to_vec().unwrap()), (vec![1], vec![2]));
}

#[test]
fn timing_runs_its_work_and_passes_errors_on() {
    let device = device().new_stream().unwrap();
    let (x, mut y) = (upload(&device, &[7; 256]), device.zeros([256]).unwrap());
    let copy = || {
        slow_copy(&device, &x, &mut y);
        Ok(())
    };
    assert!(!device.time(copy).unwrap().is_zero());
    assert_eq!(y.to_vec().unwrap(), [7; 256]);
    assert_error(
        device.time(|| prims::map(&x, device_fn!(|x: u32| x / (x - 7))).map(drop)),
        &["divide by zero"],
    );
}
