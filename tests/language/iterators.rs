//! Iterators, in any order and of the user's own.

use crate::agreeing;
use crate::common::*;
use std::iter::{self, Product, Sum, once};
use warpwright::prelude::*;

const DIGITS: [i64; 9] = [3, 1, 4, 1, 5, 9, 2, 6, 5];

/// A number that depends on every item, and on their order.
#[device]
fn digest(items: impl IntoIterator<Item = i64>) -> i64 {
    items.into_iter().fold(1, |digest, item| digest.wrapping_mul(31).wrapping_add(item))
}

#[device]
struct Collatz(i64);

#[device]
impl Iterator for Collatz {
    type Item = i64;

    fn next(&mut self) -> Option<Self::Item> {
        if self.0 <= 1 {
            return None;
        }
        self.0 = if self.0 % 2 == 0 { self.0 / 2 } else { 3 * self.0 + 1 };
        Some(self.0)
    }
}

/// It has the name and the fields of std's, and goes by twos.
#[device]
struct Range {
    start: i64,
    end: i64,
}

#[device]
impl Iterator for Range {
    type Item = i64;

    fn next(&mut self) -> Option<i64> {
        self.start += 2;
        (self.start < self.end).then_some(self.start)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (0, None)
    }
}

#[device]
impl DoubleEndedIterator for Range {
    fn next_back(&mut self) -> Option<Self::Item> {
        self.end -= 2;
        (self.start < self.end).then_some(self.end)
    }
}

#[device]
#[derive(Clone, Copy)]
struct Pair([i64; 2]);

#[device]
impl<'a> IntoIterator for &'a Pair {
    type Item = &'a i64;
    type IntoIter = std::slice::Iter<'a, i64>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.iter()
    }
}

#[device]
impl Sum for Pair {
    fn sum<I: Iterator<Item = Self>>(pairs: I) -> Self {
        pairs.fold(Pair([0; 2]), |a, b| Pair([a.0[0] + b.0[0], a.0[1] + b.0[1]]))
    }
}

#[device]
impl<'a> Sum<&'a Pair> for Pair {
    fn sum<I: Iterator<Item = &'a Pair>>(pairs: I) -> Self {
        pairs.copied().sum()
    }
}

#[device]
impl Product<i64> for Pair {
    fn product<I>(factors: I) -> Self
    where
        I: Iterator<Item = i64>,
    {
        factors.fold(Pair([1, 0]), |pair, factor| Pair([pair.0[0] * factor, pair.0[1] + 1]))
    }
}

#[device]
fn total<T: Sum + Copy>(terms: &[T]) -> T {
    terms.iter().copied().sum()
}

agreeing! {
    fn filters_and_maps_compose_in_any_order(x) {
        let odd = DIGITS.iter().filter(|&&digit| digit % 2 == x & 1).map(|digit| digit * x).enumerate();
        let halves = (0..20).map(|i| i + x).filter_map(|i| (i % 3 == 0).then_some(i / 2)).skip(1).step_by(2).take(2);
        digest(odd.map(|(index, item)| index as i64 * 100 + item).chain(halves))
    }

    fn a_zip_takes_any_two_iterators(x) {
        let left = (x..).filter(|i| i % 2 == 0);
        digest(left.zip(DIGITS.iter().cloned().skip_while(|&digit| digit < 4)).map(|(a, b)| a * b))
            + digest(iter::zip(DIGITS, Collatz(x)).map(|(a, b)| a - b))
    }

    fn adaptors_stop_where_std_s_do(x) {
        let mut digits = DIGITS.iter().copied();
        let low = digest(digits.by_ref().take_while(|&digit| digit <= x));
        let next = digits.next().unwrap_or(-1);
        let halves = digest(digits.by_ref().take(2).map_while(|digit| (digit > 1).then_some(digit / 2)));
        digest([low, next, halves, digest(digits)])
    }

    fn flattening_skips_what_is_empty(x) {
        let triangle = (0..x).flat_map(|i| (0..i % 3).map(move |j| i * 10 + j));
        let rows = [[1, x], [3, 4]];
        let present = [Some(x), None, Some(2)].into_iter().flatten();
        let mirrored = DIGITS.iter().flat_map(|&digit| [digit, -digit]).take(5);
        digest(triangle.chain(rows.iter().flatten().copied()).chain(present).chain(mirrored).chain(Some(x)))
    }

    fn iterators_run_from_both_ends(x) {
        let mut pairs = DIGITS.iter().enumerate().skip(1);
        let (index, last) = pairs.next_back().unwrap();
        let (_, first) = pairs.next().unwrap();
        let found = pairs.rfind(|(_, digit)| **digit == x).map_or(-1, |(index, _)| index as i64);
        let backwards = (0..x).map(|i| i * i).filter(|square| square % 2 == 0).chain(5..=7).rev();
        digest([index as i64, *last, *first, found, digest(pairs.rev().map(|(_, digit)| *digit)), digest(backwards)])
    }

    fn counting_adaptors_run_backwards_after_a_map(x) {
        let size = x.unsigned_abs() as usize;
        let squares = || DIGITS.iter().map(|digit| digit * digit);
        let mut strided = squares().step_by(size + 1);
        let first = strided.next().unwrap();
        digest([
            digest(squares().enumerate().rev().map(|(index, square)| index as i64 * square)),
            digest(squares().skip(size).rev()) + digest(squares().take(size).rev()),
            digest(squares().zip(0..size + 5).rev().map(|(square, index)| square - index as i64)),
            digest(strided.rev()) + first,
        ])
    }

    fn a_range_ends_at_the_end_of_its_type(x) {
        let mut bytes = 253 + x.rem_euclid(3) as u8..=u8::MAX;
        let count = bytes.by_ref().filter(|byte| byte % 2 == 1).count();
        let lowest = (i8::MIN..=i8::MIN + 2).filter(|_| true).rev().skip(1).min();
        count as i64 * 1000 + bytes.next().map_or(0, i64::from) + lowest.map_or(0, i64::from) + bytes.is_empty() as i64
    }

    fn a_partly_used_iterator_goes_on(x) {
        let (mut a, mut b) = (0..5i64, 0..6i64);
        let chosen = if x > 0 { &mut a } else { &mut b };
        let has_two = chosen.any(|item| item == 2);
        let mut digits = DIGITS.into_iter();
        let position = digits.position(|digit| digit == x).unwrap_or(20);
        digest([has_two as i64, a.sum(), b.sum(), position as i64, digits.nth(1).unwrap_or(0), digits.sum()])
    }

    fn extremes_break_ties_as_in_std(x) {
        let numbered = || DIGITS.iter().zip(0i64..);
        let least = numbered().min_by_key(|(digit, _)| (*digit - x).abs()).unwrap().1;
        let greatest = numbered().max_by_key(|(digit, _)| *digit % 5 == 0).unwrap().1;
        let nearest = numbered().map(|(&digit, i)| ((digit - x) as f32, i)).min_by(|a, b| a.0.abs().total_cmp(&b.0.abs()));
        digest([least, greatest, nearest.unwrap().1, (0..x).max().unwrap_or(-5), *DIGITS.iter().min().unwrap()])
    }

    fn searches_and_reductions(x) {
        let found = DIGITS.iter().find(|&&digit| digit > x).copied();
        let mapped = DIGITS.iter().find_map(|digit| digit.checked_rem(x).filter(|rest| *rest == 2));
        let reduced = (1..x).reduce(|a, b| a * 2 - b);
        let is_sorted = DIGITS.iter().skip(3).take(x as usize).is_sorted();
        digest([found, mapped, reduced].into_iter().map(|item| item.unwrap_or(-9))) + is_sorted as i64
    }

    fn closures_see_each_item_once_and_in_order(x) {
        let mut seen = 0;
        let running = DIGITS.iter().inspect(|&&digit| seen = seen * 2 + digit).skip(2).scan(x, |sum, digit| {
            *sum += digit;
            (*sum < 20).then_some(*sum)
        });
        digest(running.fuse()) * 7 + seen
    }

    fn peeking_groups_runs(x) {
        let mut digits = DIGITS.iter().map(|digit| digit > &x).peekable();
        let mut runs = 0;
        while let Some(first) = digits.next() {
            runs = runs * 10 + 1;
            while digits.next_if(|next| *next == first).is_some() {
                runs += 1;
            }
        }
        runs + digits.peek().is_none() as i64
    }

    fn the_last_chunk_may_be_short(x) {
        let mut digits = DIGITS;
        for chunk in digits.chunks_mut(x.unsigned_abs() as usize + 1) {
            chunk.reverse();
        }
        digest(digits.chunks(4).rev().map(|chunk| digest(chunk.iter().copied())).filter(|sum| sum % 7 != 0))
    }

    fn std_s_functions_make_iterators(x) {
        let mut left = x;
        let countdown = iter::from_fn(|| (left > 0).then(|| { left -= 1; left }));
        let powers = iter::successors(Some(1i64), |power| (*power < 50).then_some(power * 3));
        let rest = iter::repeat(x).zip(iter::repeat_with(|| 2)).map(|(a, b)| a * b).take(2);
        digest(once(x).chain(countdown).chain(powers).chain(iter::empty()).chain(rest))
    }

    fn a_user_s_iterator_takes_every_adaptor(x) {
        let mut sum = 0;
        for (step, value) in Collatz(x).enumerate() {
            if value % 2 == 1 {
                continue;
            }
            if step > 9 {
                break;
            }
            sum += value;
        }
        let twos = || Range { start: x, end: 12 };
        digest([sum, Collatz(x).count() as i64, digest(twos()), digest(twos().skip(1)), digest(twos().rev())])
    }

    fn a_user_s_types_loop_and_add_up(x) {
        let pairs = [Pair([x, 1]), Pair([2, x * x])];
        let mut sum = 0;
        for item in &pairs.iter().sum::<Pair>() {
            sum = sum * 100 + item;
        }
        let product: Pair = (1..x).product();
        digest([sum, total(&pairs).0[1], total(&DIGITS), product.0[0], product.0[1]])
    }

    fn a_zip_computes_no_item_that_lacks_a_partner(x) {
        let picks = [0, x.rem_euclid(9) as usize, 99];
        digest(picks.iter().map(|&pick| DIGITS[pick]).zip(0..2i64).map(|(a, b)| a + b))
    }

    fn far_items_are_reached_in_one_move(x) {
        let mut all = x..i64::MAX;
        let far = all.nth(1 << 50).unwrap();
        let strided = (x..).step_by(1 << 40).take_while(|&i| i < 3 << 40);
        let mut few = DIGITS.iter().rev();
        digest([far, all.start, (x..).nth(1 << 45).unwrap(), digest(strided), *few.nth(x as usize).unwrap_or(&0), few.count() as i64])
    }

    fn an_iterator_may_go_on_after_its_end(x) {
        let gapped = || [1, -1, 2, x, 4].into_iter().map_while(|item| (item > 0).then_some(item));
        let mut taken = gapped().take(2);
        let mut skipped = gapped().skip(2);
        let mut empty = 5..=x.min(3);
        let items = [taken.next(), taken.next(), taken.next(), skipped.next(), skipped.next(), empty.next(), Some(*empty.start())];
        digest(items.map(|item| item.or(Some(-7))).iter().map(|item| item.expect("it is set")))
    }

    fn a_constant_filter_unrolls(x) {
        let mut sum = 0;
        #[unroll]
        for i in (0..6).filter(|i| i % 2 == 0) {
            sum += Sequence::from_fn(i, |j| j as i64 + x).iter().sum::<i64>();
        }
        sum
    }
}

#[kernel]
fn sum_of_large(x: &[u32], out: &mut [u32]) {
    let own = x.iter().skip(ABSOLUTE_POS).step_by(THREAD_COUNT);
    out[ABSOLUTE_POS] = own.map(|value| value * 3).filter(|&value| value > 9).map(|value| value + 1).sum();
}

#[test]
fn a_chain_of_adaptors_is_one_loop_without_checks() {
    let device = device();
    let x = upload(&device, &[3, 4, 5, 1, 9]);
    let mut out = device.zeros([2]).unwrap();
    let source = sum_of_large::cuda_source(&device, Grid::new(1, 2), &x, &mut out).unwrap();
    let (_, passes) = source.split_once("while (").unwrap();
    assert!(
        !passes.contains("while (") && !passes.contains(" / ") && !passes.contains("ww::report("),
        "{source}"
    );
    sum_of_large::launch(&device, Grid::new(1, 2), &x, &mut out).unwrap();
    assert_eq!(out.to_vec().unwrap(), [16 + 28, 13]);
}

#[test]
fn items_that_cannot_be_counted_are_not_run_backwards() {
    let last = device_fn!(|x: i64| DIGITS.iter().map(|digit| digit * x).skip(1).take(3).next_back().unwrap());
    assert_error(try_run(&[1], last), &["cannot count these items"]);
}
