//! Slices, `Option`, `Result` and conversions, and the ways to name std's functions.

use crate::agreeing;
use crate::common::*;
use std::cmp::{max as larger, min};
use std::mem::swap;
use std::ops::{Add, Neg};
use warpwright::prelude::*;

const SORTED: [i64; 8] = [0, 1, 1, 1, 3, 7, 7, 9];

#[device]
fn digest(items: &[i64]) -> i64 {
    items.iter().fold(1, |digest, &item| digest.wrapping_mul(31).wrapping_add(item))
}

#[device]
#[derive(Clone, Copy, Debug)]
enum Trouble {
    Negative,
    Odd(i64),
}

#[device]
impl From<u8> for Trouble {
    fn from(rest: u8) -> Self {
        Self::Odd(rest.into())
    }
}

#[device]
fn half(x: i64) -> Result<i64, u8> {
    if x % 2 == 0 { Ok(x / 2) } else { Err(x as u8) }
}

#[device]
fn natural(x: i64) -> Result<i64, Trouble> {
    (x >= 0).then_some(x).ok_or(Trouble::Negative)
}

#[device]
fn half_of_natural(x: i64) -> Result<i64, Trouble> {
    Ok(half(natural(x)?)? + 100)
}

agreeing! {
    fn a_question_mark_passes_on_or_converts_an_error(x) {
        let quarter = |x| -> Result<i64, u8> { half(half(x)?) };
        let outcome = match half_of_natural(x) {
            Ok(value) => value,
            Err(Trouble::Negative) => -1,
            Err(Trouble::Odd(value)) => value * 10,
        };
        outcome * 100 + quarter(x * 2).unwrap_or_else(i64::from)
    }

    fn results_combine(x) {
        let doubled = half(x).map(|value| value * 4).map_err(|rest| rest ^ 6);
        let retried = half(x).or_else(|rest| half(i64::from(rest) + 1)).and_then(half);
        let flags = [doubled.is_ok_and(|value| value > 1), doubled.is_err_and(|rest| rest > 3)];
        digest(&[doubled.map_or_else(i64::from, Neg::neg), retried.unwrap_or_default(), half(2 * x).expect("even"), flags[0] as i64, flags[1] as i64])
    }

    fn options_combine(x) {
        let mut cache = half(x).ok();
        *cache.get_or_insert_with(|| x * 9) += 1;
        let taken = cache.take_if(|value| *value > 2);
        let either = cache.xor(taken).and(Some(Some(x))).flatten();
        digest(&[taken.map_or_else(|| -x, |value| value + 1), either.unwrap(), cache.iter().sum(), *cache.insert(5)])
    }

    fn slices_give_ranges_that_they_have(x) {
        let at = x as usize;
        let of = |part: Option<&[i64]>| part.map_or(-1, digest);
        let tail = SORTED.split_at_checked(at).and_then(|(_, tail)| tail.split_first());
        let ends = SORTED.get(..at).and_then(|head| head.split_last());
        digest(&[of(SORTED.get(at..3)), of(SORTED.get(2..=at)), of(SORTED.get(at..)), of(tail.map(|pair| pair.1)), ends.map_or(0, |pair| *pair.0)])
    }

    fn slices_give_arrays(x) {
        let mut values = SORTED;
        let start = x.rem_euclid(8) as usize;
        if let Some([a, _, c]) = values[start..].first_chunk_mut() {
            swap(a, c);
        }
        let pair: [i64; 2] = values[start..].try_into().unwrap_or([-1, -2]);
        let borrowed: Option<&[i64; 5]> = values[start..].try_into().ok();
        let last = values[..start].last_chunk::<2>().copied().unwrap_or_default();
        digest(&values) + digest(&pair) + borrowed.map_or(0, |array| digest(&array.map(|value| value + 1))) + digest(&last)
    }

    fn searches_find_what_std_s_do(x) {
        let code = |found: Result<usize, usize>| found.map_or_else(|gap| -(gap as i64) - 1, |at| at as i64);
        digest(&[
            code(SORTED.binary_search(&x)),
            code(SORTED.binary_search_by_key(&(x / 2), |value| value / 2)),
            code(SORTED[..0].binary_search(&x)),
            SORTED.partition_point(|&value| value < x) as i64,
            SORTED.starts_with(&[0, x]) as i64 + 2 * SORTED.ends_with(&[x, 9]) as i64,
        ])
    }

    fn sorts_keep_the_order_of_equal_keys(x) {
        let mut values = [5, x, 2, 8, -x, 1, 4];
        let was_sorted = values[2..4].is_sorted() && !values.is_sorted();
        values.sort_by_key(|value| value % 3);
        let by_key = digest(&values);
        values[1..].sort_unstable();
        let sorted = digest(&values);
        values.sort_unstable_by(|a, b| b.cmp(a));
        digest(&[was_sorted as i64, by_key, sorted, digest(&values)])
    }

    fn slices_move_their_elements(x) {
        let mut values = SORTED;
        values.rotate_left(x.rem_euclid(9) as usize);
        values[2..].rotate_right(1);
        let (front, back) = values.split_at_mut(4);
        front[..2].swap_with_slice(&mut back[2..]);
        let mut next = x;
        back[..2].fill_with(|| { next += 2; next });
        *front.last_mut().unwrap() += 10;
        digest(&values)
    }

    fn numbers_become_bytes_and_back(x) {
        let bytes = (x * 0x0102_0304_0506).to_be_bytes();
        let float = f32::from_le_bytes((x as f32 + 0.1).to_le_bytes());
        let word = u32::from_le_bytes(bytes[3..7].try_into().unwrap());
        let short = i16::from_be_bytes([bytes[0], bytes[7]]);
        digest(&[word.into(), short.into(), (float * 100.0) as i64, i64::from_ne_bytes((x as f64).to_be_bytes())])
    }

    fn std_s_functions_go_by_any_name(x) {
        fn twice(x: i64) -> i64 {
            x * 2
        }
        digest(&[min(x, 2), larger(x, 2), twice(x), SORTED.into_iter().fold(x, Add::add), std::ops::Sub::sub(x, 1)])
    }
}

#[test]
fn integers_convert_if_they_fit() {
    let edges = [i64::MIN, -129, -128, -1, 0, 127, 128, 255, 256, 1 << 31, 1 << 32, i64::MAX];
    agree(
        &edges,
        device_fn!(|x: i64| {
            let back: Option<i32> = (x as u64).try_into().ok();
            (
                u8::try_from(x).unwrap_or(7),
                i8::try_from(x).unwrap_or(7),
                usize::try_from(x).is_ok(),
                back.unwrap_or(7),
            )
        }),
    );
}

#[test]
fn integers_of_either_sign_add() {
    agree(
        &pairs(&[0u8, 1, 127, 128, 129, 255]),
        device_fn!(|(a, b): (u8, u8)| {
            let signed = b as i8;
            let sums = [
                a.checked_add_signed(signed).unwrap_or(9),
                a.saturating_add_signed(signed),
                a.wrapping_add_signed(signed),
            ];
            let others = [
                signed.saturating_add_unsigned(a),
                signed.saturating_sub_unsigned(a),
                signed.unbounded_shr(a.into()),
            ];
            (sums, others, a.unbounded_shl(b.into()), a.max(1).ilog(b.max(2)))
        }),
    );
}

#[test]
fn every_byte_is_classed_as_in_std() {
    agree(
        &Vec::from_iter(0..=255),
        device_fn!(|byte: u8| {
            let letters = [
                byte.is_ascii_lowercase(),
                byte.is_ascii_uppercase(),
                byte.is_ascii_alphanumeric(),
                byte.eq_ignore_ascii_case(&b'Q'),
            ];
            let others = [
                byte.is_ascii(),
                byte.is_ascii_hexdigit(),
                byte.is_ascii_punctuation(),
                byte.is_ascii_whitespace(),
                byte.is_ascii_control(),
            ];
            (letters, others, byte.to_ascii_lowercase(), byte.to_ascii_uppercase())
        }),
    );
}
