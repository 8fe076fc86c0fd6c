//! Spoiled or unwritten data never reads as sound.

use crate::common::*;
use warpwright::Fault;
use warpwright::prelude::*;

#[kernel]
fn set<T: Element>(x: &mut LinearView<T>, value: T) {
    x[ABSOLUTE_POS] = value;
}

/// Spoils `x` with one thread too many.
fn spoil<T: Element + std::fmt::Debug>(x: &mut DeviceTensor<T>, value: T) -> Fault {
    set::launch(&x.device().clone(), Grid::new(1, x.len() + 1), &mut *x, value).unwrap();
    fault_of(x.to_vec())
}

#[test]
fn a_tensor_is_spoiled_until_every_element_is_written() {
    let device = device();
    let mut x = device.zeros::<u32>([6]).unwrap();
    let fault = spoil(&mut x, 1);
    for threads in [1, 5, 5] {
        set::launch(&device, Grid::new(1, threads), &mut x, 2).unwrap();
        assert_eq!(fault_of(x.to_vec()), fault);
    }
    set::launch(&device, Grid::new(1, 6), &mut x, 3).unwrap();
    assert_eq!(x.to_vec().unwrap(), [3; 6]);
}

#[test]
fn parts_add_up_until_the_next_fault() {
    let device = device();
    let mut x = device.zeros::<u32>([6]).unwrap();
    spoil(&mut x, 1);
    x.slice_mut(0, 4..).unwrap().copy_from_slice(&[7, 7]).unwrap();
    let fault = spoil(&mut x, 1);
    prims::fill(&mut x.slice_mut(0, 1..4).unwrap(), 2).unwrap();
    x.step_by_mut(0, 4).unwrap().copy_from_slice(&[3, 4]).unwrap();
    assert_eq!(fault_of(x.to_vec()), fault);
    x.slice_mut(0, 5..).unwrap().copy_from_slice(&[5]).unwrap();
    assert_eq!(x.to_vec().unwrap(), [3, 2, 2, 2, 4, 5]);
}

#[kernel]
fn set_field(x: &mut [(bool, f64)]) {
    x[ABSOLUTE_POS].1 = 2.0;
}

#[test]
fn an_element_is_written_once_all_its_fields_are() {
    let device = device();
    let mut x = device.zeros::<(bool, f64)>([3]).unwrap();
    let fault = spoil(&mut x, (true, 1.0));
    set_field::launch(&device, Grid::new(1, 3), &mut x).unwrap();
    assert_eq!(fault_of(x.to_vec()), fault);
    set::launch(&device, Grid::new(1, 3), &mut x, (false, 0.0)).unwrap();
    assert_eq!(x.to_vec().unwrap(), [(false, 0.0); 3]);
}

#[test]
fn a_primitive_that_writes_all_of_a_tensor_makes_it_sound() {
    let device = device();
    let half = upload(&device, &[f16::ONE; 37]);
    let mut x = device.zeros::<f16>([74]).unwrap();
    spoil(&mut x, f16::ZERO);
    prims::concat_into(&[&half, &half], 0, &mut x).unwrap();
    assert_eq!(x.to_vec().unwrap(), [f16::ONE; 74]);

    let mut sums = device.zeros::<f16>([37]).unwrap();
    let (graph, ()) =
        device.capture(|| prims::reduce_into(&half.broadcast_to([3, 37])?, op::Sum, 0, &mut sums)).unwrap();
    spoil(&mut sums, f16::ZERO);
    graph.replay().unwrap();
    assert_eq!(sums.to_vec().unwrap(), [f16::from(3u8); 37]);
}

#[test]
fn a_write_from_spoiled_inputs_mends_nothing() {
    let device = device();
    let mut x = device.zeros::<u32>([3]).unwrap();
    let mut y = device.zeros::<u32>([3]).unwrap();
    spoil(&mut y, 1);
    let fault = spoil(&mut x, 1);
    prims::copy(&x, &mut y).unwrap();
    prims::update(&mut x, |x| x.add(1)).unwrap();
    assert_eq!([fault_of(x.to_vec()), fault_of(y.to_vec())], [fault.clone(), fault]);
}

#[test]
fn a_graph_s_result_is_an_error_until_a_replay() {
    let device = device();
    let x = upload(&device, &[1i64, 2]);
    let mut outer = device.uninit([2]).unwrap();
    let work = || {
        prims::copy(&x, &mut outer)?;
        Ok([prims::scan(&x, op::Sum, 0)?, device.zeros([2])?])
    };
    let (graph, [sums, zeros]) = device.capture(work).unwrap();
    let (second, total) = device.capture(|| prims::reduce(&sums, op::Sum, ..)).unwrap();
    second.replay().unwrap();
    let early = prims::contiguous(&sums).unwrap();
    for tensor in [&sums, &zeros, &outer, &early, &total] {
        assert_error(tensor.to_vec(), &["has not been replayed"]);
    }
    graph.replay().and_then(|()| second.replay()).unwrap();
    let results = [&sums, &zeros, &outer, &total].map(|tensor| tensor.to_vec().unwrap());
    assert_eq!(results, [vec![1, 3], vec![0, 0], vec![1, 2], vec![4]]);
    assert_error(early.to_vec(), &["has not been replayed"]);
}

#[test]
fn an_input_made_in_a_capture_keeps_its_fault() {
    let device = device();
    let work = || {
        let input = device.uninit::<i64>([2])?;
        Ok((prims::scan(&input, op::Sum, 0)?, input))
    };
    let (graph, (sums, mut input)) = device.capture(work).unwrap();
    let fault = spoil(&mut input, 1);
    graph.replay().unwrap();
    assert_eq!(fault_of(sums.to_vec()), fault);
    input.copy_from_slice(&[3, 4]).unwrap();
    graph.replay().unwrap();
    assert_eq!(sums.to_vec().unwrap(), [3, 7]);
}

#[test]
fn a_result_of_precompile_is_an_error() {
    let device = device();
    let x = upload(&device, &[1i64, 2]);
    let mut kept = None;
    device.precompile(|| prims::scan(&x, op::Sum, 0).map(|sums| kept = Some(sums))).unwrap();
    let sums = kept.unwrap();
    assert_error(sums.to_vec(), &["`precompile`"]);
    assert_error(prims::reduce(&sums, op::Sum, ..).unwrap().to_vec(), &["`precompile`"]);
}

#[test]
fn a_tensor_that_nothing_has_written_cannot_be_read() {
    let device = device();
    drop(upload(&device, &[5u32; 4]));
    let mut x = device.uninit::<u32>([4]).unwrap();
    assert_error(x.to_vec(), &["nothing has written"]);
    assert_error(x.flip(0).unwrap().to_vec(), &["nothing has written"]);
    assert_eq!(x.slice(0, ..0).unwrap().to_vec().unwrap(), []);
    prims::fill(&mut x, 1).unwrap();
    assert_eq!(x.to_vec().unwrap(), [1; 4]);
}

#[test]
fn cudarc_gets_no_spoiled_tensor() {
    let Some(device) = gpu("cudarc_gets_no_spoiled_tensor") else { return };
    let mut x = device.zeros::<u32>([2]).unwrap();
    set::launch(&device, Grid::new(1, 3), &mut x, 1).unwrap();
    let fault = fault_of(x.as_cudarc().map(drop));
    assert_eq!(fault_of(x.as_cudarc_no_wait().map(drop)), fault);
    assert_eq!(fault_of(x.as_cudarc_mut().map(drop)), fault);
    assert_error(device.uninit::<u32>([1]).unwrap().as_cudarc().map(drop), &["nothing has written"]);
}

#[test]
fn a_cudarc_buffer_stays_spoiled_from_one_borrow_to_the_next() {
    let Some(device) = gpu("a_cudarc_buffer_stays_spoiled_from_one_borrow_to_the_next") else { return };
    let mut slice = device.cudarc_stream().unwrap().alloc_zeros::<u32>(2).unwrap();
    set::launch(&device, Grid::new(1, 3), &mut device.borrow_mut(&mut slice).unwrap(), 1).unwrap();
    let copy = prims::contiguous(&device.borrow(&slice).unwrap()).unwrap();
    assert_eq!(fault_of(device.sync()), fault_of(copy.to_vec()));
}
