//! Capturing, replaying and compiling ahead.

use crate::common::*;
use warpwright::prelude::*;

#[test]
fn a_graph_of_primitives_follows_its_inputs_and_keeps_its_memory() {
    let (device, len) = (device(), 20_000);
    let (mut x, offset) = (device.zeros::<i32>([len]).unwrap(), upload(&device, &[3]));
    let pipeline = || {
        let shifted = prims::map(
            (&x, &offset, &device.zeros([len])?),
            device_fn!(|x: i32, offset: i32, zero: i32| x + offset + zero),
        )?;
        prims::reduce(&prims::scan(&shifted, op::Sum, 0)?, op::Sum, ..)
    };
    let (graph, total) = device.capture(pipeline).unwrap();
    drop(offset);
    device.release_memory().unwrap();

    for value in [1, -5, 40] {
        let _reusing = [1, len, 2 * len].map(|len| upload(&device, &vec![-1; len]));
        x.copy_from_slice(&vec![value; len]).unwrap();
        device.new_stream().unwrap().scope(|| graph.replay()).unwrap();
        assert_eq!(total.to_vec().unwrap(), [i64::from(value + 3) * (len * (len + 1) / 2) as i64]);
    }
}

#[test]
fn a_graph_reuses_the_memory_of_its_temporaries() {
    let device = Device::simulator();
    let x = upload(&device, &[0u32; 1000]);
    let step = |x: &DeviceTensor<u32>| prims::map(x, device_fn!(|x: u32| x + 1));
    let (graph, last) = device.capture(|| (1..50).try_fold(step(&x)?, |x, _| step(&x))).unwrap();
    graph.replay().unwrap();
    assert_eq!(last.to_vec().unwrap(), [50; 1000]);
    assert!(device.memory_use().unwrap().peak <= 3 * 4000 + 50 * 144);
    drop((graph, last));
    assert_eq!(device.memory_use().unwrap().in_use, 4000);
}

#[test]
fn a_fault_in_a_replay_spoils_that_replay_only() {
    let device = device();
    let mut x = upload(&device, &[2]);
    let (graph, y) =
        device.capture(|| prims::contiguous(&prims::map(&x, device_fn!(|x: i32| 6 / x))?)).unwrap();
    let mut replay_on = |value| {
        x.copy_from_slice(&[value]).and_then(|()| graph.replay()).unwrap();
        let copy = prims::contiguous(&y).unwrap();
        (y.to_vec(), copy)
    };
    let (first, kept) = replay_on(2);
    assert_error(replay_on(0).0, &["divide by zero", "graphs.rs"]);
    assert_eq!((first, replay_on(3).0, kept.to_vec()), (Ok(vec![3]), Ok(vec![2]), Ok(vec![3])));
}

#[kernel]
fn chatter() {
    println!("hello");
}

#[test]
fn what_a_graph_cannot_hold_is_an_error_after_which_the_device_works() {
    let device = device();
    let x = upload(&device, &[1]);
    assert_error(device.capture(|| x.to_vec()), &["reading", "part of a graph"]);
    assert_error(device.capture(|| device.upload(&[1], [1])), &["copying from the host"]);
    assert_error(device.capture(|| chatter::launch(&device, Grid::new(1, 1))), &["`chatter`", "prints"]);
    assert_error(device.capture(|| device.capture(|| Ok(()))), &["recording already"]);
    assert!(
        std::panic::catch_unwind(std::panic::AssertUnwindSafe(
            || device.capture::<()>(|| panic!("on purpose"))
        ))
        .is_err()
    );
    assert_eq!(prims::contiguous(&x).unwrap().to_vec().unwrap(), [1]);
}

#[test]
fn other_threads_work_on_while_one_captures() {
    let device = device();
    let x = upload(&device, &[1i32, 2]);
    let elsewhere = || {
        std::thread::scope(|scope| scope.spawn(|| prims::reduce(&x, op::Sum, ..)?.to_vec()).join().unwrap())
    };
    assert_eq!(device.capture(elsewhere).unwrap().1, [3]);
}

#[kernel]
fn set_ahead(x: &mut [u32], #[comptime] value: u32) {
    x[0] = value;
}

#[test]
fn precompiling_compiles_and_runs_nothing() {
    let device = device();
    let mut x = device.zeros([1]).unwrap();
    let compiled = || device.kernels().unwrap().iter().filter(|kernel| kernel.name == "set_ahead").count();
    device
        .precompile(|| {
            (1..6).try_for_each(|value| set_ahead::launch(&device, Grid::new(1, 1), &mut x, value))
        })
        .unwrap();
    assert_eq!((compiled(), x.to_vec().unwrap()), (5, vec![0]));
    set_ahead::launch(&device, Grid::new(1, 1), &mut x, 4).unwrap();
    assert_eq!((compiled(), x.to_vec().unwrap()), (5, vec![4]));
}
