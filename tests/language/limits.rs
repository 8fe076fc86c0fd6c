//! Large programs: they cost what their size does, or are refused with the kernel's name and the limit.

use crate::common::*;
use warpwright::prelude::*;

#[kernel]
fn first_above<const PASSES: usize>(x: &[u32], out: &mut [u32]) {
    #[unroll]
    for i in 0..PASSES {
        if x[i % x.len()] + i as u32 > 1000 {
            break;
        }
        out[0] += 1;
    }
}

#[test]
fn unrolled_code_with_jumps_grows_with_its_passes() {
    let device = device();
    let x = upload(&device, &[0]);
    let mut out = device.zeros([1]).unwrap();
    let grid = Grid::new(1, 1);
    let short = first_above::cuda_source::<128>(&device, grid, &x, &mut out).unwrap().len();
    let long = first_above::cuda_source::<1024>(&device, grid, &x, &mut out).unwrap().len();
    assert!(long < 9 * short, "{short} bytes for 128 passes, and {long} for 1,024");
    first_above::launch::<128>(&device, grid, &upload(&device, &[900]), &mut out).unwrap();
    assert_eq!(out.to_vec().unwrap(), [101]);
}

#[kernel]
fn count_up(out: &mut [u32]) {
    let mut i = 0;
    #[unroll]
    while i < 5000 {
        out[0] += i;
        i += 1;
    }
}

#[test]
fn too_many_unrolled_passes_are_refused() {
    let device = device();
    let mut out = device.zeros([1]).unwrap();
    let grid = Grid::new(1, 1);
    let counted = first_above::launch::<1025>(&device, grid, &upload(&device, &[0]), &mut out);
    assert_error(counted, &["`first_above`", "limits.rs", "at most 1024 passes"]);
    assert_error(count_up::launch(&device, grid, &mut out), &["`count_up`", "at most 1024 passes"]);
}

#[kernel]
fn squares(at: usize, out: &mut [u32]) {
    let flat: [u32; 20_000] = std::array::from_fn(|i| (i * i) as u32);
    let nested: [[u32; 100]; 100] = std::array::from_fn(|i| std::array::from_fn(|j| (i * j) as u32));
    out[0] = flat[at];
    out[1] = nested[at % 100][at / 200];
}

#[test]
fn a_long_array_is_built_by_a_loop() {
    let device = device();
    let mut out = device.zeros([2]).unwrap();
    assert!(squares::cuda_source(&device, Grid::new(1, 1), 0, &mut out).unwrap().len() < 100_000);
    squares::launch(&device, Grid::new(1, 1), 19_999, &mut out).unwrap();
    assert_eq!(out.to_vec().unwrap(), [19_999 * 19_999, 99 * 99]);
}

static TRIPLES: [u32; 200_000] = {
    let mut triples = [0; 200_000];
    let mut i = 0;
    while i < triples.len() {
        triples[i] = 3 * i as u32;
        i += 1;
    }
    triples
};

#[test]
fn a_large_static_is_a_table() {
    agree(
        &[0usize, 7, 199_999],
        device_fn!(|i: usize| {
            let mut rest = &TRIPLES[i..];
            while rest.len() > 100_000 {
                rest = &rest[70_000..];
            }
            rest[0]
        }),
    );
}

#[kernel]
fn scratchpad(at: usize, out: &mut [u32]) {
    let mut pad = [0u32; 100_000];
    pad[at] = 1;
    out[0] = pad[out[0] as usize];
}

#[test]
fn too_much_local_memory_is_refused() {
    let device = device();
    let launched = scratchpad::launch(&device, Grid::new(1, 1), 0, &mut device.zeros([1]).unwrap());
    assert_error(launched, &["`scratchpad`", "400000 bytes", "`pad`", "at most 262144"]);
}

macro_rules! nested_sums {
    ($name:ident, $inner:ident $(, $rest:ident)*) => {
        #[device]
        fn $name(n: u32) -> u32 {
            let mut sum = 0;
            for _ in 0..n {
                sum += $inner(n);
            }
            sum
        }
        nested_sums!($inner $(, $rest)*);
    };
    ($name:ident) => {
        #[device]
        fn $name(n: u32) -> u32 {
            n
        }
    };
}

nested_sums!(a, b, c, d, e, f, g, h, i, j, k, l, m, o, p, q, r, s, t, u, v, w, y, z);

#[test]
fn deeply_nested_loops_are_not_lowered_twice_for_each_level() {
    agree(&[0, 1], device_fn!(|n: u32| a(n)));
}

#[device]
#[derive(Clone, Copy)]
#[repr(align(1024))]
struct Page([u32; 256]);

#[device(ptx = "{{ .reg .u64 a; cvta.to.shared.u64 a, {page}; cvt.u32.u64 {0}, a; }}")]
unsafe fn shared_address(page: &Page) -> u32 {
    let _ = page;
    0
}

#[kernel]
fn aligned_pages(out: &mut [u32], #[comptime] dynamic: bool) {
    let before = shared::<[u32; 3]>();
    let page = if dynamic { &mut dynamic_shared::<Page>()[0] } else { shared::<Page>() };
    before[0] = 1;
    page.0[0] = 2;
    // SAFETY: the instructions only convert an address.
    out[0] = unsafe { shared_address(page) } % 1024 + before[0] + page.0[0];
}

#[test]
fn shared_memory_has_its_type_s_alignment() {
    let device = device();
    let mut out = device.zeros([1]).unwrap();
    let grid = Grid::new(1, 1).with_shared::<Page>(1);
    for dynamic in [false, true] {
        assert!(
            aligned_pages::cuda_source(&device, grid, &mut out, dynamic).unwrap().contains("__align__(1024)")
        );
        aligned_pages::launch(&device, grid, &mut out, dynamic).unwrap();
        assert_eq!(out.to_vec().unwrap(), [3]);
    }
}
