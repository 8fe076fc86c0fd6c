//! Branches, patterns, loops and the order of evaluation.

use crate::common::*;
use warpwright::prelude::*;

const SMALL: [i32; 12] = [-9, -2, -1, 0, 1, 2, 3, 4, 7, 10, 11, 64];
const TEN: i32 = 10;
const ORIGIN: (i32, i32) = (0, 0);

#[test]
fn match_takes_ranges_alternatives_bindings_guards_and_constants() {
    agree(
        &pairs(&SMALL),
        device_fn!(|(a, b): (i32, i32)| match (a, b) {
            ORIGIN => 0,
            (..=-2, _) => 1,
            (1 | 2, n @ 3..TEN) => n * 100,
            (TEN, n) | (n, TEN) if n > 2 => n + 1000,
            (x, _) | (_, x) if x == 7 => 7,
            (-1, 11..) => 8,
            (.., b) => b,
        }),
    );
}

#[test]
fn a_guard_runs_for_each_alternative_that_matches() {
    agree(
        &SMALL,
        device_fn!(|x: i32| {
            let mut runs = 0;
            let mut never = || {
                runs += 1;
                false
            };
            let value = match x {
                0..=3 | 2..=7 if never() => 1,
                _ => 2,
            };
            (value, runs)
        }),
    );
}

#[device]
fn half(x: i32) -> Option<i32> {
    (x % 2 == 0).then_some(x / 2)
}

#[device]
fn eighth(x: i32) -> Option<i32> {
    half(half(half(x)?)?)
}

#[test]
fn options_work_with_if_let_let_else_while_let_and_the_question_mark() {
    agree(
        &SMALL,
        device_fn!(|x: i32| {
            let Some(mut rest) = half(x).filter(|&half| half != 0) else { return (-1, 0) };
            let mut count = 0;
            while let Some(smaller) = half(rest) {
                (rest, count) = (smaller, count + 1);
            }
            if let Some(small) = eighth(x)
                && small > 1
                && let None = half(small + 1)
            {
                (small, count)
            } else {
                (rest, count)
            }
        }),
    );
}

#[test]
fn a_variant_stored_late_in_a_loop_is_seen_early_in_the_next_pass() {
    agree(
        &SMALL,
        device_fn!(|n: i32| {
            let (mut previous, mut sum): (Option<(i32, Option<i32>)>, _) = (None, 0);
            for i in 0..n {
                match previous {
                    Some((a, Some(b))) => sum += a * b,
                    Some((a, None)) => sum -= a,
                    None => sum += 1000,
                }
                previous = Some((i, previous.map(|(a, _)| a)));
            }
            sum
        }),
    );
}

#[test]
fn loops_and_blocks_have_values_and_labels() {
    agree(
        &SMALL,
        device_fn!(|n: i32| {
            let mut i = 0;
            let root = loop {
                i += 1;
                if i * i >= n {
                    break i;
                }
            };
            let sign = 'sign: {
                if n < 0 {
                    break 'sign -1;
                }
                i32::from(n > 0)
            };
            let mut sum = 0;
            'rows: for row in 0..n {
                for column in 0..n {
                    if column > row {
                        continue 'rows;
                    }
                    if column % 3 == 1 {
                        continue;
                    }
                    sum += column;
                }
            }
            let sum = sum * 2;
            let late;
            if sum > 10 {
                late = sum
            } else {
                late = -sum
            }
            (root, sign, late)
        }),
    );
}

#[device]
fn digest(items: impl Iterator<Item = i32>) -> u32 {
    items.fold(1u32, |hash, item| hash.wrapping_mul(31).wrapping_add(item as u32))
}

#[test]
fn ranges_step_reverse_skip_and_take() {
    agree(
        &pairs(&SMALL),
        device_fn!(|(a, b): (i32, i32)| [
            digest(a..b),
            digest(a..=b),
            digest((a..b).rev()),
            digest((a..b).step_by(3)),
            digest((a..=b).step_by(b.unsigned_abs() as usize + 1)),
            digest((a..=b).rev().step_by(2)),
            digest((a..b).step_by(4).rev()),
            digest((a..b).skip(2).take(5)),
            digest((a..b).zip(3..9).rev().map(|(x, y)| x * y)),
            digest((a..b).enumerate().rev().map(|(i, x)| i as i32 - 2 * x)),
        ]),
    );
}

#[test]
fn ranges_reach_the_ends_of_their_types() {
    agree(
        &[0u8, 1, 250, 255],
        device_fn!(|start: u8| [
            digest((start..=u8::MAX).map(i32::from)),
            digest((start..u8::MAX).step_by(300).map(i32::from)),
            digest((start..255).step_by(100).map(i32::from)),
            digest((i8::MIN..=start as i8).rev().map(i32::from)),
            digest((0..=u64::MAX).rev().take(start as usize).map(|x| x as i32)),
        ]),
    );
}

#[test]
fn unrolled_loops_mean_the_same() {
    agree(
        &SMALL,
        device_fn!(|n: i32| {
            let (mut sum, mut bit) = (0, 1);
            #[unroll]
            for i in 0..8 {
                if i == n {
                    break;
                }
                if i % 2 == 0 {
                    continue;
                }
                sum += i;
            }
            #[unroll]
            while bit < 64 {
                sum += n & bit;
                bit *= 2;
            }
            #[unroll]
            while bit > n.max(1) {
                bit /= 2;
            }
            #[unroll(4)]
            for i in 0..n {
                sum ^= i;
            }
            (sum, bit)
        }),
    );
}

#[device]
fn step(log: &mut u32, digit: u32) -> usize {
    *log = *log * 10 + digit;
    digit as usize
}

#[device]
fn add_in_order<T: Numeric>(values: &mut [T; 4], log: &mut u32) {
    values[step(log, 1)] += T::cast_from(step(log, 2));
}

#[test]
fn operands_are_evaluated_in_rust_s_order() {
    agree(
        &[1u32],
        device_fn!(|x: u32| {
            let (mut logs, mut values, mut x) = ([0; 4], [0usize; 4], x);
            values[step(&mut logs[0], 1)] = step(&mut logs[0], 2);
            values[step(&mut logs[1], 1)] += step(&mut logs[1], 2);
            add_in_order(&mut values, &mut logs[2]);
            let _ = (step(&mut logs[3], 3), [step(&mut logs[3], 2); 2], step(&mut logs[3], 1));
            let sum = x + {
                x = 50;
                x
            };
            (logs, values, sum)
        }),
    );
}

#[test]
fn assignments_destructure() {
    agree(
        &SMALL,
        device_fn!(|n: i32| {
            let (mut a, mut b, mut c) = (n, 1, [2, 3]);
            for _ in 0..n.min(20) {
                (a, b) = (b, a + b);
                [c[1], _] = c;
                c[0] += 1;
            }
            (a, b, c)
        }),
    );
}

#[device]
fn stop_if(condition: bool) {
    if condition {
        terminate!();
    }
}

#[kernel]
fn write_odd(out: &mut [u32]) {
    stop_if(ABSOLUTE_POS.is_multiple_of(2));
    out[ABSOLUTE_POS] = 1;
}

#[test]
fn terminate_ends_the_thread_from_a_helper() {
    let device = device();
    let mut out = device.zeros([4]).unwrap();
    write_odd::launch(&device, Grid::new(1, 4), &mut out).unwrap();
    assert_eq!(out.to_vec().unwrap(), [0, 1, 0, 1]);
}

#[test]
fn unrolling_stops_at_any_way_out_and_runaway_unrolling_is_refused() {
    agree(
        &SMALL,
        device_fn!(|n: i32| {
            let mut steps = 0;
            #[unroll]
            loop {
                #[unroll]
                loop {
                    steps += 1;
                    if steps > n {
                        return steps;
                    }
                    if steps % 3 == 0 {
                        break;
                    }
                }
            }
        }),
    );
    let runaway = device_fn!(|x: u32| {
        let mut x = x;
        #[unroll]
        for i in 0..1000 {
            #[unroll]
            for j in 0..1000 {
                x = (x ^ i) + j;
            }
        }
        x
    });
    assert_error(try_run(&[1], runaway), &["unroll less"]);
}
