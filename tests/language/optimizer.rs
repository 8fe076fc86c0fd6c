//! What the optimiser removes and merges, and that results and faults stay as they are.

use crate::common::*;
use warpwright::Cause;
use warpwright::prelude::*;

#[kernel(no_premises)]
fn apply<F: Fn(&[u32], &[u32], usize) -> u32>(function: F, x: &[u32], y: &[u32], n: usize, out: &mut [u32]) {
    if let Some(result) = out.get_mut(ABSOLUTE_POS) {
        *result = function(x, y, n);
    }
}

const X: [u32; 11] = [3, 1, 4, 1, 5, 0, 2, 6, 5, 3, 5];
const Y: [u32; 7] = [2, 7, 1, 8, 2, 8, 1];

/// Makes a test of each function: its CUDA C has so many checks, and it gives the host's result or fails as that does.
macro_rules! checks {
    ($($name:ident has $count:literal: |$x:pat_param, $y:pat_param, $n:pat_param| $body:expr;)*) => {$(
        #[test]
        fn $name() {
            #[device]
            #[allow(clippy::needless_range_loop, reason = "the indices are what is tested")]
            fn program($x: &[u32], $y: &[u32], $n: usize) -> u32 {
                $body
            }

            let device = device();
            let function = device_fn!(|x: &[u32], y: &[u32], n: usize| program(x, y, n));
            let [x, y] = [&X[..], &Y[..]].map(|values| upload(&device, values));
            let one_thread = Grid::new(1, 1);
            let source = apply::cuda_source(&device, one_thread, function, &x, &y, 0, &mut upload(&device, &[0])).unwrap();
            assert_eq!(source.matches("ww::report(").count(), $count, "{source}");
            for n in [0, 1, 6, 7, 10, 11, 12, i32::MAX as usize, 1 << 32, usize::MAX] {
                let mut out = upload(&device, &[0]);
                apply::launch(&device, one_thread, function, &x, &y, n, &mut out).unwrap();
                let expected = std::panic::catch_unwind(|| vec![program(&X, &Y, n)]).ok();
                assert_eq!(out.to_vec().ok(), expected, "with {n}");
            }
        }
    )*};
}

checks! {
    an_early_return has 0: |x, _, n| { if n >= x.len() { return 0; } x[n] };
    an_early_return_that_is_off_by_one has 1: |x, _, n| { if n > x.len() { return 0; } x[n] };
    neighbours_within_guards has 0: |x, _, n| if n > 0 && n < x.len() && n + 1 < x.len() { x[n - 1] + x[n + 1] } else { 0 };
    a_guard_beside_a_load has 0: |x, _, n| if n < x.len() && x[n] > 2 { x[n] + 1 } else { 0 };
    a_guard_of_a_statement has 0: |x, _, n| { let mut seen = [0; 2]; if n < x.len() && x[n] > 2 { seen[n % 2] = x[n]; } seen[0] };
    a_return_beside_a_load has 0: |x, _, n| { if n >= x.len() || x[n] == 1 { return 0; } x[n] };
    a_search has 0: |x, _, mut n| { let mut sum = 0; while n < x.len() && x[n] != 0 { sum += x[n]; n += 1; } sum };
    a_stepped_loop has 0: |x, _, n| { let mut sum = 0; for i in (n..x.len()).step_by(3) { sum += x[i]; } sum };
    a_reversed_loop has 0: |x, _, n| { let mut sum = 0; for i in (n..x.len()).rev() { sum = sum * 2 + x[i]; } sum };
    a_while_loop has 0: |x, _, mut n| { let mut sum = 0; while n < x.len() { sum += x[n]; n += 2; } sum };
    the_shorter_length has 0: |x, y, _| { let mut sum = 0; for i in 0..x.len().min(y.len()) { sum += x[i] * y[i]; } sum };
    a_remainder_checks_only_its_divisor has 1: |x, _, n| x[n % x.len()];
    a_clamp_to_the_last has 0: |x, _, n| if x.is_empty() { 0 } else { x[n.min(x.len() - 1)] };
    a_clamp_to_what_may_be_empty has 1: |x, _, n| x[n.min(x.len() - 1)];
    a_checked_difference has 0: |x, _, n| if n <= x.len() && let Some(i) = n.checked_sub(1) { x[i] } else { 0 };
    a_check_after_a_branch_that_goes_on has 1: |x, _, n| 'found: {
        if n > 6 { _ = x.get(n / 2).copied(); }
        if n == 1 { break 'found 9; }
        x[n]
    };
    a_swizzle has 0: |_, _, n| {
        let table: [u32; 96] = std::array::from_fn(|i| i as u32 * 3);
        table[n % 3 * 32 + ((n / 5) & 3) * 8 + ((n & 7) ^ (n / 8 % 8))]
    };
    a_swizzle_past_the_end has 1: |_, _, n| {
        let table: [u32; 95] = std::array::from_fn(|i| i as u32 * 3);
        table[n % 3 * 32 + ((n / 5) & 3) * 8 + ((n & 7) ^ (n / 8 % 8))]
    };
}

#[kernel]
fn sum_of_picks(picks: &[u32], table: &[u32], out: &mut [u32]) {
    let mut sum = 0;
    for &pick in picks {
        sum += table[pick as usize];
    }
    out[0] = sum;
}

#[test]
fn checks_that_wait_for_later_loads_report_the_first_bad_index() {
    let device = device();
    let table = upload(&device, &Y);
    for first_bad in 0..10 {
        let picks = Vec::from_iter((0..10).map(|i| if i < first_bad { i % 7 } else { u32::MAX - i }));
        let mut out = upload(&device, &[0]);
        sum_of_picks::launch(&device, Grid::new(1, 1), &upload(&device, &picks), &table, &mut out).unwrap();
        assert_eq!(
            fault_of(out.to_vec()).cause,
            Cause::OutOfBounds { index: (u32::MAX - first_bad).into(), length: 7 }
        );
    }
    let picks = upload(&device, &X);
    let mut out = upload(&device, &[0]);
    assert!(
        sum_of_picks::cuda_source(&device, Grid::new(1, 1), &picks, &table, &mut out)
            .unwrap()
            .contains("ww::load_if")
    );
    sum_of_picks::launch(&device, Grid::new(1, 1), &picks, &table, &mut out).unwrap();
    assert_eq!(out.to_vec().unwrap(), [X.iter().map(|&pick| Y[pick as usize]).sum::<u32>()]);
}

#[kernel]
fn sum_of_shifted_picks<const SHIFT: usize>(picks: &[usize], points: &[[u32; 4]], out: &mut [u32]) {
    out[0] = picks.iter().map(|pick| points[pick.wrapping_add(SHIFT)][1]).sum();
}

#[test]
fn loads_that_pass_their_checks_follow_an_index_that_wraps() {
    fn check<const SHIFT: usize>() {
        let device = device();
        let points = upload(&device, &Y.map(|y| [0, y, 0, 0]));
        let picks = upload(&device, &X.map(|x| (x as usize).wrapping_sub(SHIFT)));
        let mut out = upload(&device, &[0]);
        sum_of_shifted_picks::launch::<SHIFT>(&device, Grid::new(1, 1), &picks, &points, &mut out).unwrap();
        assert_eq!(out.to_vec().unwrap(), [X.iter().map(|&x| Y[x as usize]).sum::<u32>()]);
    }
    check::<{ usize::MAX }>();
    check::<{ 1 << 63 }>();
    check::<2>();
}

#[device]
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C, align(16))]
struct Particle {
    position: [f32; 2],
    charge: i32,
    id: u32,
}

#[kernel]
fn drift(from: &[Particle], to: &mut [Particle]) {
    let old = &from[ABSOLUTE_POS];
    to[ABSOLUTE_POS] =
        Particle { position: [old.position[1], old.position[0] + 0.5], charge: -old.charge, id: old.id };
}

#[test]
fn aligned_structs_move_as_vectors() {
    let device = device();
    let from = upload(&device, &[1, 2].map(|id| Particle { position: [id as f32, -1.0], charge: 7, id }));
    let mut to = device.uninit([2]).unwrap();
    let source = drift::cuda_source(&device, Grid::new(1, 2), &from, &mut to).unwrap();
    assert!(
        source.contains("ww::load<4>((const float*)from") && source.contains("ww::store((float*)to"),
        "{source}"
    );
    drift::launch(&device, Grid::new(1, 2), &from, &mut to).unwrap();
    assert_eq!(
        to.to_vec().unwrap(),
        [1, 2].map(|id| Particle { position: [-1.0, id as f32 + 0.5], charge: -7, id })
    );
}

#[kernel]
fn meet_and_stop(stops: &[u32], passes: &mut [u32]) {
    for stop in stops {
        if THREAD_POS < 16 || *stop > 0 {
            sync_block();
            break;
        }
        passes[THREAD_POS] += 1;
    }
}

#[test]
fn threads_that_enter_a_branch_for_different_reasons_meet_at_its_barrier() {
    let device = device();
    let mut passes = upload(&device, &[0; 32]);
    meet_and_stop::launch(&device, Grid::new(1, 32), &upload(&device, &[1, 1]), &mut passes).unwrap();
    assert_eq!(passes.to_vec().unwrap(), [0; 32]);
}

#[kernel]
fn choose_and_stop(a: &[u32], out: &mut [u32]) {
    let (skips, x) = if a[0] > 0 { (true, a[1]) } else { (false, a[2]) };
    'tests: {
        if skips {
            break 'tests;
        }
        if a[3] > 0 || a[4] > 0 {
            out[0] = x;
            return;
        }
    }
    out[1] = x;
}

#[test]
fn a_value_that_a_copied_exit_uses_is_still_there_afterwards() {
    let device = device();
    for (a, expected) in [([1, 5, 6, 1, 1], [0, 5]), ([0, 5, 6, 0, 1], [6, 0]), ([0, 5, 6, 0, 0], [0, 6])] {
        let mut out = upload(&device, &[0, 0]);
        choose_and_stop::launch(&device, Grid::new(1, 1), &upload(&device, &a), &mut out).unwrap();
        assert_eq!(out.to_vec().unwrap(), expected);
    }
}

#[kernel(max_registers = 64)]
fn keep_pairs(x: &[u32], out: &mut [u32]) {
    let first = if x[0] & 32 == 0 { None } else { Some([x[1], x[1]]) };
    let second = if x[0] & 128 == 0 { first } else { Some([x[1]; 2]) };
    let sum = |pair: Option<[u32; 2]>| pair.map_or(0, |pair| pair.iter().sum());
    out[THREAD_POS] = sum(first) * 100 + sum(second);
}

#[test]
fn the_array_of_an_absent_variant_is_never_undefined() {
    let device = device();
    let grid = Grid::new(1, 256);
    let mut out = device.zeros([256]).unwrap();
    for (flags, expected) in [(0, 0), (32, 1414), (128, 14), (160, 1414)] {
        let x = upload(&device, &[flags, 7]);
        keep_pairs::launch(&device, grid, &x, &mut out).unwrap();
        assert_eq!(out.to_vec().unwrap(), [expected; 256]);
        let source = keep_pairs::cuda_source(&device, grid, &x, &mut out).unwrap();
        assert!(
            source.contains("[zeroed] = {};") && source.contains("__launch_bounds__(256, 4)"),
            "{source}"
        );
    }
}

#[kernel]
fn rotate(steps: usize, values: &mut [[u16; 4]]) {
    let [mut a, mut b, mut c, d] = values[ABSOLUTE_POS];
    for _ in 0..steps {
        (a, b, c) = (b, c, a);
    }
    values[ABSOLUTE_POS] = [a, b, c, d + 1];
}

#[test]
fn variables_that_change_places_keep_their_values() {
    let device = device();
    let mut values = upload(&device, &[[1, 2, 3, 4], [5, 6, 7, 8]]);
    rotate::launch(&device, Grid::new(1, 2), 4, &mut values).unwrap();
    assert_eq!(values.to_vec().unwrap(), [[2, 3, 1, 5], [6, 7, 5, 9]]);
}

#[test]
fn a_loop_that_ends_when_its_counter_wraps_makes_every_pass() {
    agree(
        &[0, 1, 9],
        device_fn!(|len: u64| {
            let mut sum = 0;
            let mut i = len.wrapping_sub(1);
            while i <= len {
                assert!(i < len);
                sum += i % 7;
                i = i.wrapping_sub(1);
            }
            sum
        }),
    );
}

#[test]
fn a_narrow_maximum_compares_as_its_value() {
    agree(
        &[0, 1, 2, 54, 58, 255],
        device_fn!(|value: u8| {
            let mut product = 1u32;
            for factor in (1..value % 5).rev() {
                product = product * 3 + u32::from(factor);
            }
            product
        }),
    );
}
