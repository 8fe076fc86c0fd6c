//! Assertions, panics and the checks that Rust makes.

use crate::common::*;
use warpwright::prelude::*;
use warpwright::{Cause, DeviceFn};

/// Asserts that the device faults with the message that the host panics with.
#[track_caller]
fn panics_alike<F: Fn(i32) -> i32 + Copy, C: DeviceValue + Copy>(function: DeviceFn<F, C>) {
    let payload =
        std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| function.on_host()(-3))).unwrap_err();
    let message = payload
        .downcast_ref::<String>()
        .cloned()
        .or(payload.downcast_ref::<&str>().map(|text| text.to_string()));
    assert_eq!(fault_of(try_run(&[-3], function)).cause, Cause::Panic(message.unwrap()));
}

#[test]
fn panics_carry_rust_s_message() {
    panics_alike(device_fn!(|x: i32| if x < 0 {
        panic!("{x:>5} is {:#x} {{ {half:.2} }}", x as u8, half = x as f32 / 2.0)
    } else {
        x
    }));
    panics_alike(device_fn!(|x: i32| if x < 0 { panic!("\"quoted\" %s \\ ö") } else { x }));
    panics_alike(device_fn!(|x: i32| if x < 0 { unreachable!() } else { x }));
    panics_alike(device_fn!(|x: i32| if x < 0 {
        todo!("{:?}", ([x, 1], (x as i128, 'c'), true))
    } else {
        x
    }));
    panics_alike(device_fn!(|x: i32| x.checked_sub(i32::MAX).unwrap()));
    panics_alike(device_fn!(|x: i32| x.checked_sub(i32::MAX).expect("a {small} number")));
    panics_alike(device_fn!(|x: i32| x.ilog2() as i32));
}

#[test]
fn assertions_carry_rust_s_message() {
    panics_alike(device_fn!(|x: i32| {
        assert!(x > 0);
        x
    }));
    panics_alike(device_fn!(|x: i32| {
        assert_ne!(x, 0);
        assert_eq!((x, 0.5), (3, 0.5), "with x = {x}");
        x
    }));
    panics_alike(device_fn!(|x: i32| {
        assert_ne!(x + 1, -2);
        x
    }));
}

#[test]
fn debug_assertions_follow_the_build() {
    let checked = device_fn!(|x: i32| {
        debug_assert!(x > 0, "negative");
        x
    });
    assert_eq!(try_run(&[-3], checked).is_err(), cfg!(debug_assertions));
}

#[test]
fn bad_divisors_are_faults() {
    let cause = |a: i32, b: i32| fault_of(try_run(&[(a, b)], device_fn!(|(a, b): (i32, i32)| a % b))).cause;
    assert_eq!((cause(1, 0), cause(i32::MIN, -1)), (Cause::DivisionByZero, Cause::DivisionOverflow));
    let zero = FastDivmod::new(0u32);
    assert_error(try_run(&[1], device_fn!(|x: u32| zero.div_mod(x))), &["divide by zero"]);
    assert_error(
        try_run(&[0], device_fn!(|step: usize| (0..9).step_by(step).sum::<i32>())),
        &["step", "zero"],
    );
}

#[test]
fn local_arrays_and_ranges_are_checked() {
    let element = fault_of(try_run(&[3], device_fn!(|i: usize| [1, 2, 3][i]))); // element
    assert_eq!(element.cause, Cause::OutOfBounds { index: 3, length: 3 });
    assert_eq!(element.at.line, line_of(include_str!("reports.rs"), "element"));
    let range = |start, end| {
        fault_of(try_run(&[(start, end)], device_fn!(|(a, b): (usize, usize)| [1, 2, 3][a..b].len()))).cause
    };
    assert_eq!(range(2, 1), Cause::BadRange { start: 2, end: 1, length: 3 });
    assert_eq!(range(1, 4), Cause::BadRange { start: 1, end: 4, length: 3 });
}

#[kernel]
fn greet(x: &[f32]) {
    if ABSOLUTE_POS == 1 {
        print!("thread {ABSOLUTE_POS} ");
        println!("sees {:.1} and {:?}, 100%", x[1], (x[0], [1u8, 2]));
    }
}

/// Runs itself again, to see what is printed.
#[test]
fn println_formats_as_on_the_host() {
    if std::env::var_os("RUNNING_ALONE").is_some() {
        let device = device();
        return greet::launch(&device, Grid::new(1, 2), &upload(&device, &[1.0, 2.25])).unwrap();
    }
    let printed = run_alone("println_formats_as_on_the_host", &[]);
    assert!(printed.contains("thread 1 sees 2.2 and (1.0, [1, 2]), 100%\n"), "{printed}");
}
