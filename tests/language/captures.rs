//! A closure captures places, as Rust's does: what a reference points to, one field, or a moved value.
#![allow(clippy::redundant_closure_call, unused_assignments, reason = "these forms are what is tested")]

use crate::agreeing;
use warpwright::prelude::*;

/// It is not `Copy`.
#[device]
struct Token {
    value: i64,
}

#[device]
impl Token {
    fn spend(self) -> i64 {
        self.value
    }

    fn peek(&self) -> i64 {
        self.value
    }

    fn raise(&mut self) {
        self.value += 1;
    }
}

#[device]
fn spend(token: Token) -> i64 {
    token.value
}

#[device]
fn total(values: &[i64]) -> i64 {
    values.iter().sum()
}

#[device]
struct Mixed<'a> {
    row: &'a [i64],
    count: i64,
    token: Token,
}

agreeing! {
    fn what_a_reference_pointed_to_stays_captured(_) {
        let values = [10, 20, 30];
        let mut row = &values[..];
        let first = || row[0];
        row = &row[1..];
        first() + row[0] * 100
    }

    fn a_write_goes_where_the_reference_pointed(_) {
        let (mut a, mut b) = (0, 0);
        let mut target = &mut a;
        let mut set = || *target = 7;
        target = &mut b;
        set();
        *target += 1;
        a * 10 + b
    }

    fn a_moved_value_is_the_closure_s_own(_) {
        let mut token = Token { value: 1 };
        let once = || spend(token);
        token = Token { value: 2 };
        once() * 10 + token.value
    }

    fn a_moved_value_is_changed_in_the_closure_only(x) {
        let mut token = Token { value: x };
        let once = || {
            token.raise();
            token.spend()
        };
        token = Token { value: 50 };
        once() * 100 + token.value
    }

    fn a_copied_value_is_changed_outside_too(x) {
        let mut count = x;
        let mut next = || {
            count += 1;
            count
        };
        next() * next() + count
    }

    fn a_lazy_map_keeps_what_it_captured(_) {
        let (a, b) = ([1, 2, 3], [10, 20, 30]);
        let mut weights = &a;
        let items = (0..3usize).map(|i| weights[i]);
        weights = &b;
        items.sum::<i64>() + weights[0] * 1000
    }

    fn a_map_may_have_state(x) {
        let mut running = x;
        (1..4).map(move |step| { running += step; running }).sum::<i64>() + running
    }

    fn each_field_is_captured_in_its_own_way(x) {
        let mut mixed = Mixed { row: &[1, 2], count: x, token: Token { value: 3 } };
        let once = || {
            mixed.count += mixed.row[0];
            mixed.token.raise();
            spend(mixed.token)
        };
        mixed.row = &[40];
        mixed.token = Token { value: 50 };
        once() + mixed.count * 10 + mixed.row[0] + mixed.token.value
    }

    fn references_behind_references_are_followed_when_the_closure_is_made(x) {
        let mut mixed = Mixed { row: &[x, 2], count: 0, token: Token { value: 3 } };
        let state = &mut mixed;
        let first = || state.row[0];
        state.row = &[40];
        let shared = &mixed.row;
        let length = || total(shared);
        mixed.row = &[500, 600];
        first() + length() * 10 + mixed.row[0]
    }

    fn a_method_call_reborrows_its_receiver(x) {
        let (mut a, mut b) = (Token { value: x }, Token { value: 20 });
        let mut target = &mut a;
        let mut raise = || {
            target.raise();
            target.peek()
        };
        target = &mut b;
        raise() * 1000 + target.value
    }

    fn a_reference_that_the_closure_assigns_is_borrowed(x) {
        let mut rest: &[i64] = &[x, 2, 3];
        let mut pop = || {
            let first = rest[0];
            rest = &rest[1..];
            first
        };
        pop() * 100 + pop() * 10 + rest[0]
    }

    fn a_pattern_captures_the_parts_that_it_binds(x) {
        let mut parts = (Token { value: x }, 0, Some(Token { value: 2 }));
        let once = || {
            let (first, ref mut count, _) = parts;
            *count += 1;
            match parts.2 {
                Some(last) => spend(first) + spend(last) * 10,
                None => -100,
            }
        };
        parts.0 = Token { value: 500 };
        parts.2 = None;
        once() + parts.1 * 1000 + parts.0.value
    }

    fn a_closure_within_a_closure_moves_through_both(x) {
        let mut pair = (Token { value: x }, &[1i64, 2][..]);
        let outer = || {
            pair.0.value += 1;
            let inner = move || pair.0.peek();
            inner() + (|| pair.1[1])()
        };
        pair = (Token { value: 70 }, &[8, 9]);
        outer() * 1000 + pair.0.value + pair.1[0]
    }

    fn a_closure_from_an_earlier_pass_keeps_that_pass_s_row(x) {
        let mut row: &[i64] = &[x, 2, 3, 4];
        let mut earlier = None;
        let mut sum = 0;
        for _ in 0..3 {
            let first = || row[0];
            row = &row[1..];
            if let Some(read) = earlier.replace(first) {
                sum = sum * 10 + read();
            }
        }
        sum
    }

    fn a_move_closure_that_looks_through_a_shared_reference_moves_nothing(x) {
        let rows = [[x, 1], [5, 6], [7, 8]];
        let mut pair: (&[i64], &(Option<&mut i64>, i64)) = (&rows[0], &(None, 3));
        let mut outer = || {
            let whole = &pair;
            let len = whole.0.len();
            let inner = move || {
                let (row, unique) = (&*pair.0, &pair.1.0);
                row[0] + unique.is_none() as i64
            };
            pair.0 = &rows[len];
            inner()
        };
        outer() * 100 + pair.0[0]
    }

    fn a_borrow_can_leave_a_closure(x) {
        let mut values = [x, 0];
        let once = || {
            let all = &mut values;
            all[1] += 2;
        };
        (move || { let mut call = once; call() })();
        values[0] + values[1]
    }
}
