//! References that Rust coerces, reborrows and follows without a word in the source.
#![forbid(unsafe_code)]
#![allow(
    clippy::needless_borrow,
    clippy::borrow_deref_ref,
    clippy::never_loop,
    clippy::needless_return,
    clippy::unnecessary_literal_unwrap,
    clippy::unnecessary_mut_passed,
    unreachable_patterns,
    unused_assignments,
    reason = "these forms are what is tested"
)]

use crate::agreeing;
use crate::common::*;
use std::ops::{Add, Index, IndexMut};
use warpwright::prelude::*;

#[device]
struct Cell {
    value: i64,
}

#[device]
struct Cursor<'a> {
    rest: &'a [i64],
}

#[device]
impl<'a> Cursor<'a> {
    fn rest(&self) -> &'a [i64] {
        let Cursor { rest } = self;
        rest
    }

    fn either<T>(&self, first: bool, a: T, b: T) -> T {
        if first { a } else { b }
    }

    fn apply<T>(&self, function: impl Fn(T) -> T, value: T) -> T {
        function(value)
    }
}

#[device]
impl Add<&i64> for Cell {
    type Output = i64;

    fn add(self, other: &i64) -> i64 {
        self.value + *other
    }
}

#[device]
fn pick<'a>(first: bool, a: &'a Cell, b: &'a Cell) -> &'a Cell {
    if first { a } else { b }
}

#[device]
fn total(mut rest: &[i64]) -> i64 {
    let mut total = 0;
    while !rest.is_empty() {
        total += rest[0];
        rest = &rest[1..];
    }
    total
}

#[device]
fn ping_pong<'a>(mut from: &'a mut [i64], mut to: &'a mut [i64], passes: i64) {
    for _ in 0..passes {
        to[0] = from[0] + 1;
        std::mem::swap(&mut from, &mut to);
    }
}

#[device]
fn size<T>(value: T) -> (T, usize) {
    (value, size_of::<T>())
}

#[device]
fn weigh(first: &i64, second: i64) -> i64 {
    *first * 10 + second
}

/// Counts the borrows that may write.
#[device]
struct Counting<'a> {
    slots: [&'a mut i64; 1],
    writes: i64,
}

#[device]
impl<'a> Index<usize> for Counting<'a> {
    type Output = &'a mut i64;

    fn index(&self, position: usize) -> &&'a mut i64 {
        &self.slots[position]
    }
}

#[device]
impl<'a> IndexMut<usize> for Counting<'a> {
    fn index_mut(&mut self, position: usize) -> &mut &'a mut i64 {
        self.writes += 1;
        &mut self.slots[position]
    }
}

#[device]
fn increment(value: &mut i64) {
    *value += 1;
}

#[device]
fn double(x: i64) -> i64 {
    2 * x
}

#[device]
fn plus<const N: i64>(x: i64) -> i64 {
    x + N
}

agreeing! {
    fn functions_that_are_coerced_to_one_type_stay_apart(x) {
        let chosen = if x > 1 { double } else { plus::<10> };
        let table = [plus::<100>, plus::<200>, double];
        table.iter().fold(chosen(x), |value, step| step(value)) + table[x as usize % 3](x)
    }

    fn an_argument_with_a_reference_too_many_meets_one_without(x) {
        let (a, b) = (&Cell { value: 1 }, &Cell { value: 2 });
        pick(x > 1, &a, b).value
    }

    fn a_coerced_parameter_can_be_assigned(x) {
        let values: &[i64] = &[1, 2, x];
        total(&values) + total(&&values)
    }

    fn a_coerced_mutable_parameter_can_be_swapped(x) {
        let (mut a, mut b) = ([1], [0]);
        let mut from: &mut [i64] = &mut a;
        ping_pong(&mut from, &mut b, x & 3);
        from[0] * 10 + b[0]
    }

    fn an_assignment_coerces_a_slice(x) {
        let (a, b) = ([1i64], [2i64, 3]);
        let rows = [&a[..], &b[..]];
        let mut best: &[i64] = rows[0];
        for row in &rows {
            if row.len() as i64 > x {
                best = row;
            }
        }
        best[0]
    }

    fn an_assignment_coerces_a_reference_to_a_scalar(x) {
        let (a, b) = (1i64, 2i64);
        let mut best: &i64 = &a;
        for candidate in &[&a, &b] {
            if **candidate > x {
                best = candidate
            }
        }
        *best
    }

    fn a_coerced_result_outlives_the_field_that_it_came_from(_) {
        let values = [1, 2, 3];
        let mut cursor = Cursor { rest: &values };
        let before = cursor.rest();
        cursor.rest = &cursor.rest[1..];
        before[0] * 10 + cursor.rest[0]
    }

    fn an_argument_is_coerced_before_the_next_one_runs(x) {
        let mut chosen = &x;
        weigh(&chosen, {
            chosen = &5;
            *chosen
        })
    }

    fn fields_and_elements_are_coerced(x) {
        let mut source: &[i64] = &[x, 2];
        let cursor = Cursor { rest: &source };
        let tuple: (&[i64], Option<&[i64]>) = (&source, Some(&source));
        let array: [&[i64]; 2] = [&source, &&source];
        let repeated: [&[i64]; 2] = [&source; 2];
        let rows: &[&[i64]] = &[&[x], &source];
        source = &[100];
        let second = tuple.1.unwrap_or(&source);
        cursor.rest[0] + tuple.0[0] + second[0] + array[x as usize % 2][0] + repeated[1][0] + rows[1][0] + source[0]
    }

    fn branches_take_the_type_with_the_fewest_references(x) {
        let (mut a, b) = (&1i64, &2i64);
        let early = if x > 1 { &a } else { b };
        let late = match x {
            0 => b,
            1 => &a,
            _ => &&b,
        };
        let elements = [&b, b];
        let left = 'found: {
            if x > 2 {
                break 'found b;
            }
            &a
        };
        let looped: &i64 = loop {
            if x == 0 {
                break &a;
            }
            break b;
        };
        a = &9;
        early * 10_000 + late * 1000 + elements[x as usize % 2] * 100 + left * 10 + looped + a
    }

    fn a_closure_coerces_its_arguments_and_results(x) {
        let mut source: &'static i64 = &3;
        let keep = |value: &'static i64| -> &'static i64 {
            if x > 1 {
                return &value;
            }
            &4
        };
        let kept = keep(&source);
        source = &5;
        *kept * 10 + *source
    }

    fn each_part_of_an_assignment_is_coerced(x) {
        let mut source = &x;
        let (mut a, mut b) = (&1i64, &2i64);
        if x > 1 {
            (a, b) = (&source, &&source);
        }
        source = &9;
        a * 100 + b * 10 + source
    }

    fn a_generic_takes_the_type_that_its_result_is_expected_to_have(x) {
        let values = [x, 2];
        let (slice, bytes): (&[i64], usize) = size(&values);
        let maybe: Option<&[i64]> = (x > 1).then_some(&values);
        let other: &[i64] = maybe.map_or(&[4, 5, 6], |some| some);
        let chosen: &i64 = Cursor { rest: slice }.either(x > 2, &&x, &7);
        (bytes + other.len() * 100) as i64 + chosen * 1000
    }

    fn a_closure_before_another_argument_learns_its_type_from_that(x) {
        Cursor { rest: &[] }.apply(|value| value.abs(), x)
    }

    fn an_operator_coerces_its_right_side(x) {
        Cell { value: 1 } + &&x
    }

    fn a_reference_pattern_takes_one_reference_away(x) {
        let inner = &x;
        let outer: &&i64 = &&inner;
        let (&(mut once) | &(mut once)) = outer;
        if x > 1 {
            once = &5;
        }
        *once
    }

    fn a_reborrow_through_an_index_is_an_index_mut(mut x) {
        let mut counting = Counting { slots: [&mut x], writes: 0 };
        increment(counting[0]);
        weigh(counting[0], counting.writes)
    }

    fn an_array_is_found_after_its_index_is_evaluated(_) {
        let (a, b) = ([1i64, 2], [3i64, 4]);
        let mut array = &a;
        let element = array[{
            array = &b;
            0
        }];
        array = &a;
        // A range is an argument of `Index::index`, so there the array comes first.
        let part = &array[{
            array = &b;
            1..
        }];
        element * 10 + part[0]
    }

    fn a_reference_into_an_array_value_outlasts_the_pass_that_took_it(x) {
        let (low, high) = ([Cell { value: 1 }, Cell { value: x }], [Cell { value: 5 }, Cell { value: 6 }]);
        let (mut cells, mut earlier, mut sum) = (&low, &low[0], 0);
        for i in 0..x as usize % 4 {
            let cell = &cells[i % 2];
            sum = sum * 10 + earlier.value;
            earlier = cell;
            cells = &high;
        }
        sum * 10 + earlier.value
    }

    fn a_reference_may_point_into_a_loop_for_a_part_of_each_pass(x) {
        let mut sum = 0;
        let mut current = &x;
        for i in 0..x {
            sum += *current;
            let mut own = i;
            own *= 2;
            current = &own;
            sum += *current;
            current = &1;
        }
        sum
    }

    fn references_in_an_empty_array_are_never_reached(x) {
        let mut none: [&Cell; 0] = [];
        none.reverse();
        none.iter().fold(x, |sum, cell| sum + cell.value)
    }
}

#[device]
fn sum_of(view: &LinearView<i64>, other: &LinearView<i64>, first: bool) -> i64 {
    let chosen = if first { view } else { other };
    (0..chosen.len()).map(|i| chosen[i]).sum()
}

#[kernel]
fn sum_either(a: &LinearView<i64>, b: &LinearView<i64>, out: &mut [i64]) {
    out[THREAD_POS] = sum_of(&a, b, THREAD_POS == 0);
}

#[test]
fn a_view_with_a_reference_too_many_is_the_same_view() {
    let device = device();
    let mut out = device.zeros([2]).unwrap();
    sum_either::launch(
        &device,
        Grid::new(1, 2),
        &upload(&device, &[10, 20]),
        &upload(&device, &[4]),
        &mut out,
    )
    .unwrap();
    assert_eq!(out.to_vec().unwrap(), [30, 4]);
}
