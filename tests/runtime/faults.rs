//! A fault is an error that says where it happened, spoils what it must, and harms nothing else.

use crate::common::*;
use warpwright::Cause;
use warpwright::prelude::*;

const SOURCE: &str = include_str!("faults.rs");

#[kernel]
fn pick(x: &LinearView<i32>, indices: &[usize], out: &mut [i32]) {
    let index = indices[ABSOLUTE_POS];
    out[ABSOLUTE_POS] = x[index]; // pick
}

fn launch_pick(x: &DeviceTensor<i32>, index: usize, out: &mut DeviceTensor<i32>) {
    pick::launch(x.device(), Grid::new(1, 2), x, &upload(x.device(), &[0, index]), out).unwrap();
}

#[test]
fn a_bad_index_names_kernel_file_line_index_and_length_and_the_next_launch_works() {
    let device = device();
    let (x, mut out) = (upload(&device, &[5, 6, 7]), device.zeros([2]).unwrap());
    launch_pick(&x, 40, &mut out);
    let place = format!("tests/runtime/faults.rs:{}", line_of(SOURCE, "pick"));
    assert_eq!(
        out.to_vec().unwrap_err().to_string(),
        format!("kernel `pick` faulted at {place}: index 40 is out of bounds for length 3")
    );
    launch_pick(&x, 2, &mut out);
    assert_eq!(out.to_vec().unwrap(), [5, 7]);
}

#[device]
fn store_at(buffer: &mut [u32], index: usize) {
    buffer[index] = 1; // store
}

#[kernel]
fn store(global: &mut [u32], index: usize, #[comptime] in_shared: bool) {
    store_at(if in_shared { shared::<[u32; 8]>() } else { global }, index);
}

#[test]
fn a_bad_store_touches_nothing_and_is_reported_in_the_helper() {
    let device = device();
    for (in_shared, length) in [(false, 4), (true, 8)] {
        let mut buffer = device.zeros([16]).unwrap();
        store::launch(&device, Grid::new(1, 1), &mut buffer.slice_mut(0, 4..8).unwrap(), 9, in_shared)
            .unwrap();
        let fault = fault_of(device.sync());
        assert_eq!(
            (fault.kernel, fault.at.line, fault.cause),
            ("store", line_of(SOURCE, "store"), Cause::OutOfBounds { index: 9, length })
        );
        buffer.clear_fault();
        assert_eq!(buffer.to_vec().unwrap(), [0; 16]);
    }
}

#[test]
fn outputs_and_what_is_computed_from_them_stay_spoiled_until_overwritten() {
    let device = device();
    let (x, mut out) = (upload(&device, &[5, 6, 7]), device.zeros([2]).unwrap());
    launch_pick(&x, 3, &mut out);
    let (sum, unrelated) =
        (prims::reduce(&out, op::Sum, ..).unwrap(), prims::reduce(&x, op::Sum, ..).unwrap());
    let fault = fault_of(device.sync());

    assert_eq!((device.sync(), unrelated.to_vec()), (Ok(()), Ok(vec![18])));
    let later = prims::contiguous(&out.flip(0).unwrap()).unwrap();
    for read in [
        out.to_vec().map(drop),
        sum.to_vec().map(drop),
        later.to_vec().map(drop),
        out.flip(0).unwrap().to_vec().map(drop),
    ] {
        assert_eq!(fault_of(read), fault);
    }
    out.slice_mut(0, ..1).unwrap().copy_from_slice(&[1]).unwrap();
    assert_eq!(fault_of(out.to_vec()), fault);
    out.copy_from_slice(&[1, 2]).unwrap();
    assert_eq!(out.to_vec().unwrap(), [1, 2]);

    drop((sum, later));
    assert_eq!(upload(&device, &[3i64]).to_vec().unwrap(), [3], "new tensors may reuse spoiled memory");
}

#[test]
fn a_fault_is_heard_of_even_if_its_output_is_never_read() {
    let device = device();
    let (x, mut out) = (upload(&device, &[5, 6, 7]), device.zeros([2]).unwrap());
    launch_pick(&x, 3, &mut out);
    // More launches than there are fault slots.
    for _ in 0..5000 {
        launch_pick(&x, 1, &mut out);
    }
    assert_eq!(fault_of(x.to_vec()).cause, Cause::OutOfBounds { index: 3, length: 3 });
    assert_eq!(out.to_vec().unwrap(), [5, 6]);
}

#[test]
fn a_fault_reaches_the_thread_that_caused_it() {
    let device = device();
    let x = upload(&device, &[5, 6, 7]);
    std::thread::scope(|scope| {
        for thread in 0..4 {
            let (device, x) = (&device, &x);
            scope.spawn(move || {
                for _ in 0..20 {
                    launch_pick(x, thread + 1, &mut device.zeros([2]).unwrap());
                    let expected =
                        (thread >= 2).then_some(Cause::OutOfBounds { index: thread as i128 + 1, length: 3 });
                    assert_eq!(
                        device.sync().err().map(|error| error.fault().unwrap().cause.clone()),
                        expected
                    );
                }
            });
        }
    });
}

#[test]
fn an_unchecked_launch_gives_the_same_result() {
    let device = device();
    let (x, indices, mut out) =
        (upload(&device, &[5, 6, 7]), upload(&device, &[2, 0]), device.zeros([2]).unwrap());
    // SAFETY: both indices are in bounds, and there is a thread for each.
    unsafe { pick::launch_unchecked(&device, Grid::new(1, 2), &x, &indices, &mut out) }.unwrap();
    assert_eq!(out.to_vec().unwrap(), [7, 5]);
}

#[test]
fn a_fault_in_a_primitive_names_the_line_that_called_it() {
    let device = device();
    let x = upload(&device, &[5, 6, 7]);
    let bad = upload(&device, &[3]);
    let gathered = prims::gather(&x, 0, &bad).unwrap(); // gather
    let message = format!("(in the call at tests/runtime/faults.rs:{})", line_of(SOURCE, "gather"));
    assert_error(gathered.to_vec(), &["index 3 is out of bounds for length 3", &message]);

    let scatter = || prims::scatter(&x, 0, &bad, prims::scalar(1)); // scatter
    let (graph, scattered) = device.capture(scatter).unwrap();
    graph.replay().unwrap();
    let divided = (&x).div(0).eval().unwrap(); // eval
    for (tensor, marker) in [(scattered, "scatter"), (divided, "eval")] {
        assert_eq!(fault_of(tensor.to_vec()).called_at.map(|at| at.line), Some(line_of(SOURCE, marker)));
    }

    let mut out = device.zeros([2]).unwrap();
    launch_pick(&x, 3, &mut out);
    assert_eq!(fault_of(out.to_vec()).called_at, None);
}
