//! Faults that users have met in other kernel languages.

use crate::common::*;
use warpwright::prelude::*;

#[device]
fn plus_three(mut n: i32) -> i32 {
    n += 3;
    n
}

#[device]
fn next(counter: &mut usize) -> usize {
    *counter += 1;
    *counter
}

#[device]
fn write_unless_zero(x: &mut [i32]) {
    if x[0] == 0 {
        return;
    }
    x[1] = 1;
}

#[kernel]
fn helpers(x: &mut [i32]) {
    x[3] = plus_three(x[2]);
    write_unless_zero(x);
    x[4] = 7;
    let mut counter = 5;
    x[next(&mut counter)] += 1;
    x[5] = counter as i32;
}

#[test]
fn helpers_copy_arguments_return_early_and_run_once() {
    let device = device();
    let mut x = upload(&device, &[0, 0, 10, 0, 0, 0, 40, 0]);
    helpers::launch(&device, Grid::new(1, 1), &mut x).unwrap();
    assert_eq!(x.to_vec().unwrap(), [0, 0, 10, 13, 7, 6, 41, 0]);
}

#[test]
fn a_variable_that_starts_as_a_constant_still_varies() {
    let passes = device_fn!(|_: u8| {
        let (mut s, mut passes) = (64 / 4, 0);
        while s > 0 {
            s /= 2;
            passes += 1;
        }
        passes
    });
    assert_eq!(run(&[0], passes), [5]);
}

#[kernel]
fn heads(x: &[i32], flags: &mut [u8]) {
    let i = ABSOLUTE_POS;
    flags[i] = (i == 0 || x[i - 1] != x[i]) as u8;
}

#[test]
fn or_does_not_evaluate_its_right_side() {
    let device = device();
    let mut flags = device.zeros([3]).unwrap();
    heads::launch(&device, Grid::new(1, 3), &upload(&device, &[4, 4, 9]), &mut flags).unwrap();
    assert_eq!(flags.to_vec().unwrap(), [1, 0, 1]);
}

#[test]
fn a_labelled_break_leaves_both_loops() {
    let steps = device_fn!(|stop: u32| {
        let mut steps = 0;
        'outer: for i in 0..10 {
            for j in 0..10 {
                if i * 10 + j == stop {
                    break 'outer;
                }
                steps += 1;
            }
        }
        steps
    });
    assert_eq!(run(&[0, 23, 500], steps), [0, 23, 100]);
}

#[test]
fn narrow_integers_stay_narrow() {
    assert_eq!(run(&[300u32], device_fn!(|x: u32| (x as u8 as u32, 300u32 as u8 as u32))), [(44, 44)]);
    assert_eq!(run(&[180u8], device_fn!(|x: u8| ((x << 4) >> 4, (180u8 << 4) >> 4))), [(4, 4)]);
}

#[test]
fn division_truncates_in_constants_and_loaded_values() {
    let both = device_fn!(|(a, b, x, y): (i32, i32, f32, f32)| [
        (a / b, a % b, x % y),
        (-7 / 4, -7 % 4, -7.0 % 4.0)
    ]);
    assert_eq!(run(&[(-7, 4, -7.0, 4.0)], both), [[(-1, -3, -3.0); 2]]);
}

#[test]
fn float_casts_saturate() {
    let inputs = [f32::NAN, f32::INFINITY, f32::NEG_INFINITY];
    assert_eq!(run(&inputs, device_fn!(|x: f32| x as i32)), [0, i32::MAX, i32::MIN]);
    assert_eq!(run(&[-2.5, 400.0], device_fn!(|x: f32| x as u8)), [0, 255]);
}

#[test]
fn constants_keep_their_bits() {
    let constants =
        device_fn!(|_: u8| ([f32::INFINITY, f32::NAN, -0.0, 1e-45], 0.1f64, i64::MIN, 3_000_000_000 as u64));
    let [(floats, tenth, least, large)] = run(&[0], constants)[..] else { unreachable!() };
    assert_eq!(floats.map(f32::to_bits), [f32::INFINITY, f32::NAN, -0.0, 1e-45].map(f32::to_bits));
    assert_eq!((tenth.to_bits(), least, large), (0.1f64.to_bits(), i64::MIN, 3_000_000_000));
}

macro_rules! kernels_named {
    ($($name:ident)*) => {$(
        #[kernel]
        #[allow(non_snake_case)]
        fn $name(float: &[i32], class: &mut [i32], threadIdx: i32, fault: i32) {
            let (template, größe, r#struct, NULL, __shared__) = (float[0], threadIdx * fault, float[1], float[2], float[3]);
            let (u32, expf, _1) = (template + größe, (r#struct as f32).exp() as i32, NULL - __shared__);
            class[0] = u32 + expf + _1;
        }
    )*
        #[test]
        fn names_that_mean_something_in_c_are_just_names() {
            let device = device();
            $(
                let mut out = device.zeros([1]).unwrap();
                $name::launch(&device, Grid::new(1, 1), &upload(&device, &[1, 0, 9, 4]), &mut out, 2, 10).unwrap();
                assert_eq!(out.to_vec().unwrap(), [27]);
            )*
        }
    };
}

mod named {
    use super::*;

    // Parameters with these names stand in another namespace than the kernels.
    kernels_named!(double namespace blockIdx maß exp main r#typeof);
}

mod named_like_their_parameters {
    use super::*;

    kernels_named!(float class template threadIdx größe);
}

#[test]
fn an_assertion_that_no_thread_reaches_is_no_fault() {
    let guarded = device_fn!(|x: i32| {
        if x > 100 {
            assert!(x < 0);
        }
        x
    });
    assert_eq!(run(&[1, 2, 3], guarded), [1, 2, 3]);
}

#[kernel]
fn low_bytes(out: &mut [u8]) {
    out[ABSOLUTE_POS] = ABSOLUTE_POS as u8;
}

#[kernel(address_type = "dynamic")]
fn low_bytes_dynamic(out: &mut [u8]) {
    out[ABSOLUTE_POS] = !(ABSOLUTE_POS as u8);
}

#[test]
fn positions_go_past_two_to_the_31() {
    let Some(device) = gpu("positions_go_past_two_to_the_31") else { return };
    let mut out = device.zeros::<u8>([(1 << 31) + 4096]).unwrap();
    let (grid, pattern) = (Grid::covering(out.len()), Vec::from_iter(0..=255u8));
    low_bytes::launch(&device, grid, &mut out).unwrap();
    assert!(out.to_vec().unwrap().chunks(256).all(|chunk| chunk == pattern));
    low_bytes_dynamic::launch(&device, grid, &mut out).unwrap();
    let pattern = Vec::from_iter(pattern.into_iter().rev());
    assert!(out.to_vec().unwrap().chunks(256).all(|chunk| chunk == pattern));
}

macro_rules! with_local {
    ($name:ident, $theirs:ident) => {
        #[device]
        fn $name($theirs: i32) -> i32 {
            let x = 100;
            $theirs + x
        }
    };
}

with_local!(hygienic, x);

#[test]
fn a_macro_s_locals_do_not_shadow_its_caller_s() {
    assert_eq!(run(&[1], device_fn!(|x: i32| hygienic(x))), [101]);
}
