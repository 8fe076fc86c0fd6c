//! What a launch refuses, and the text that it compiles.

use crate::common::*;
use warpwright::Error;
use warpwright::prelude::*;

#[kernel]
fn number(out: &mut LinearView<u32>) {
    if out.is_in_bounds(ABSOLUTE_POS) {
        let numbered = ABSOLUTE_POS as u32 + 1; // numbered
        out[ABSOLUTE_POS] = numbered * numbered;
    }
}

#[test]
fn a_launch_past_a_limit_names_the_limit() {
    let device = device();
    let mut out = device.zeros([4]).unwrap();
    let mut refused = |grid, parts: &[&str]| assert_error(number::launch(&device, grid, &mut out), parts);
    refused(Grid::new([1, 70_000], 32), &["`number`", "65535 blocks along y", "70000"]);
    refused(Grid::new(1, 2048), &["1024 threads", "2048"]);
    refused(Grid::new(1, 0), &["from 1 to 1024"]);
    refused(Grid::new(1, [1, 1, 65]), &["64 threads along z"]);
    refused(Grid::covering(usize::MAX), &["2147483647 blocks along x"]);
    refused(
        Grid::new(1, 32).with_shared::<f32>(1 << 20),
        &["4194304 bytes of shared memory", &device.properties().shared_bytes_per_block.to_string()],
    );
    number::launch(&device, Grid::covering(4), &mut out).unwrap();
    assert_eq!(out.to_vec().unwrap(), [1, 4, 9, 16]);
}

#[kernel]
fn total(values: [f64; 600], len: usize, out: &mut [f64]) {
    out[0] = values.iter().sum::<f64>() + Sequence::from_fn(len, |_| 0.0)[0];
}

#[kernel]
fn total_of_array(values: [f64; 600], out: &mut [f64]) {
    out[0] = values.iter().sum();
}

#[test]
fn what_only_a_launch_can_know_is_an_error_there() {
    let device = device();
    let mut out = device.zeros([1]).unwrap();
    assert_error(
        total::launch(&device, Grid::new(1, 1), [0.0; 600], 1, &mut out),
        &["launches.rs:", "must be known when the kernel is compiled"],
    );
    assert_error(
        total_of_array::launch(&device, Grid::new(1, 1), [0.0; 600], &mut out),
        &["at most 4096", "as a tensor"],
    );
    let mut strided = device.zeros([4]).unwrap().into_stepped(0, 2).unwrap();
    assert_error(
        total_of_array::launch(&device, Grid::new(1, 1), [0.0; 600], &mut strided),
        &["not contiguous", "LinearView"],
    );
}

#[test]
fn a_view_that_overlaps_itself_cannot_be_written() {
    let device = device();
    let mut out = device.zeros([1, 4]).unwrap();
    assert_error(
        number::launch(&device, Grid::covering(8), &mut out.broadcast_to_mut([2, 4]).unwrap()),
        &["overlaps itself"],
    );
}

#[test]
fn a_tensor_of_another_device_is_refused() {
    assert_error(
        number::launch(&device(), Grid::covering(1), &mut Device::simulator().zeros([1]).unwrap()),
        &["another device"],
    );
}

#[test]
fn an_empty_tensor_launches_nothing() {
    let device = device();
    let mut empty = device.zeros([0, 7]).unwrap();
    number::launch(&device, Grid::covering(empty.len()), &mut empty).unwrap();
    number::launch(&device, Grid::covering(1), &mut empty).unwrap();
    assert_eq!((empty.to_vec().unwrap(), upload(&device, &[1]).to_vec().unwrap()), (vec![], vec![1]));
}

#[test]
fn running_out_of_memory_leaves_the_device_usable() {
    let device = device();
    assert!(matches!(
        device.zeros::<u8>([1 << 50]),
        Err(Error::OutOfMemory { requested: 0x4_0000_0000_0000, .. })
    ));
    assert!(matches!(device.zeros::<u64>([1 << 62]), Err(Error::OutOfMemory { .. })));
    assert_error(device.zeros::<u8>([1 << 40, 1 << 40]), &["too many elements"]);
    assert_eq!(upload(&device, &[1]).to_vec().unwrap(), [1]);
}

#[test]
fn the_source_has_the_user_s_names_and_lines_and_does_not_depend_on_sizes() {
    let device = device();
    let source =
        |len| number::cuda_source(&device, Grid::covering(len), &mut device.zeros([len]).unwrap()).unwrap();
    let line = line_of(include_str!("launches.rs"), "numbered");
    assert!(
        source(5).contains(&format!("#line {line}\n        const u32 numbered = absolute_pos + 1u;")),
        "{}",
        source(5)
    );
    assert!(source(5).contains("\"tests/runtime/launches.rs\"") && !source(5).contains("#include"));
    assert_eq!(source(5), source(100_000));
}

#[test]
fn constants_that_differ_only_in_high_bits_have_their_own_kernels() {
    #[kernel]
    fn high_half(#[comptime] value: u128, out: &mut [u64]) {
        out[0] = (value >> 64) as u64;
    }
    let device = device();
    let mut out = device.zeros([1]).unwrap();
    for high in [1u64, 2, 1] {
        high_half::launch(&device, Grid::new(1, 1), u128::from(high) << 64, &mut out).unwrap();
        assert_eq!(out.to_vec().unwrap(), [high]);
    }
}
