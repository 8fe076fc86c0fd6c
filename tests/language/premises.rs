//! Checks that the host proves from a launch's sizes, and launches for which it cannot.

use crate::common::*;
use warpwright::Cause;
use warpwright::prelude::*;

#[kernel]
fn cross_sums(image: &[u32], width: usize, height: usize, sums: &mut [u32]) {
    let (x, y) = (ABSOLUTE_POS_X, ABSOLUTE_POS_Y);
    let at = |x: usize, y: usize| y * width + x;
    if x > 0 && y > 0 && x < width - 1 && y + 1 < height {
        sums[at(x, y)] =
            image[at(x - 1, y)] + image[at(x + 1, y)] + image[at(x, y - 1)] + image[at(x, y + 1)];
    }
}

fn compiled_forms(device: &Device, name: &str) -> usize {
    device.kernels().unwrap().iter().filter(|kernel| kernel.name == name).count()
}

#[test]
fn one_form_serves_every_size_that_fits_and_a_second_finds_the_faults() {
    let device = device();
    for (width, height) in [(1, 1), (2, 9), (3, 3), (4, 4), (9, 5), (13, 2)] {
        let values = Vec::from_iter((0..width * height).map(|i| (i * i) as u32));
        let image = upload(&device, &values);
        let mut sums = device.zeros([values.len()]).unwrap();
        let grid = Grid::new([4, 3, 1], [4, 4, 1]);
        let source = cross_sums::cuda_source(&device, grid, &image, width, height, &mut sums).unwrap();
        assert!(!source.contains("ww::report("), "{source}");
        cross_sums::launch(&device, grid, &image, width, height, &mut sums).unwrap();
        let expected = (0..values.len()).map(|i| {
            let is_inside = (1..width - 1).contains(&(i % width)) && (1..height - 1).contains(&(i / width));
            if is_inside { values[i - 1] + values[i + 1] + values[i - width] + values[i + width] } else { 0 }
        });
        assert_eq!(sums.to_vec().unwrap(), Vec::from_iter(expected));
    }
    assert_eq!(compiled_forms(&device, "cross_sums"), 1);

    // A GPU's kernels are shared by all tests, so the forms are counted in one.
    let grid = Grid::new([2, 2, 1], [4, 4, 1]);
    let run = |image_len, sums_len| {
        let mut sums = device.zeros([sums_len]).unwrap();
        cross_sums::launch(&device, grid, &device.zeros([image_len]).unwrap(), 7, 6, &mut sums).unwrap();
        sums.to_vec()
    };
    assert!(run(41, 34).is_ok());
    assert_eq!(fault_of(run(40, 34)).cause, Cause::OutOfBounds { index: 40, length: 40 });
    assert_eq!(fault_of(run(41, 33)).cause, Cause::OutOfBounds { index: 33, length: 33 });
    assert!(run(41, 34).is_ok());
    assert_eq!(compiled_forms(&device, "cross_sums"), 2);
}

#[kernel]
fn apply<F: Fn(&[u32], usize, usize) -> u32>(function: F, x: &[u32], n: usize, out: &mut [u32]) {
    out[ABSOLUTE_POS] = function(x, n, ABSOLUTE_POS);
}

/// Makes a test of each function of a slice, a size and a thread. On `$len` elements, with the size `$size`, it has
/// no checks. With other lengths, sizes and grids it gives the host's results, or fails as that does.
macro_rules! proved {
    ($($name:ident on $len:literal with $size:literal: |$x:pat_param, $n:pat_param, $i:pat_param| $body:expr;)*) => {$(
        #[test]
        fn $name() {
            #[device]
            fn program($x: &[u32], $n: usize, $i: usize) -> u32 {
                $body
            }

            let device = device();
            let function = device_fn!(|x: &[u32], n: usize, i: usize| program(x, n, i));
            for (len, blocks) in [($len, 3), ($len - 1, 3), ($len, 4), ($len + 1, 1), (0, 1)] {
                let values = Vec::from_iter((0..len).map(|i: u32| i * i + 1));
                let x = upload(&device, &values);
                let grid = Grid::new(blocks, 4);
                for n in [$size, $size - 1, $size + 1, 0, 1 << 30, 1 << 32, usize::MAX] {
                    let mut out = device.zeros([blocks * 4]).unwrap();
                    if (len, blocks, n) == ($len, 3, $size) {
                        let source = apply::cuda_source(&device, grid, function, &x, n, &mut out).unwrap();
                        assert!(!source.contains("ww::report("), "{source}");
                    }
                    apply::launch(&device, grid, function, &x, n, &mut out).unwrap();
                    let expected = std::panic::catch_unwind(|| Vec::from_iter((0..blocks * 4).map(|i| program(&values, n, i))));
                    assert_eq!(out.to_vec().ok(), expected.ok(), "on {len} with {n} in {blocks} blocks");
                }
            }
        }
    )*};
}

proved! {
    a_position on 12 with 1: |x, _, i| x[i];
    a_guard_on_a_size on 7 with 7: |x, n, i| if i < n { x[i] } else { 0 };
    a_guard_on_a_sum on 6 with 7: |x, n, i| if i + 1 < n { x[i] } else { 0 };
    a_guard_on_part_of_an_index on 10 with 5: |x, n, i| if i / 2 + 3 < n { x[(i % 2 * n).wrapping_add(i / 2).wrapping_add(3)] } else { 0 };
    a_guard_on_a_multiple on 8 with 8: |x, n, i| if i * 4 < n { x[i * 4 + 3] } else { 0 };
    a_transpose on 12 with 3: |x, n, i| x[i % n * 4 + i / n];
    a_mirror on 12 with 12: |x, n, i| x[n.wrapping_sub(1).wrapping_sub(i)];
    a_mask on 8 with 7: |x, n, i| x[(x[0] as usize * i) & n];
    a_clamp on 5 with 5: |x, n, i| x[(i as i32 - 3).clamp(0, (n as i32).wrapping_sub(1)) as usize];
    a_row_of_a_matrix on 36 with 3: |x, n, i| { let row = &x[i.wrapping_mul(n)..]; row[0] + row[2] };
    tiles_of_a_loop on 16 with 16: |x, n, i| { let mut sum = 0; for start in (0..n.min(64)).step_by(4) { sum += x[start + i % 4]; } sum };
    a_reversed_loop on 6 with 6: |x, n, i| { let mut sum = 0; for j in (i..n.min(64)).rev() { sum = sum * 2 + x[j]; } sum };
    an_assertion on 9 with 9: |x, n, _| { assert!(x.len() == n && n > 2); 1 };
    a_branch_that_no_thread_takes on 1 with 1: |x, n, i| if n == 2 { x[i] } else { 0 };
}
