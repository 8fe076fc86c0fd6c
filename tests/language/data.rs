//! Tuples, arrays, slices, references, structs, enums and constants.

use crate::common::*;
use std::cmp::Ordering;
use warpwright::prelude::*;

const POSITIONS: [usize; 5] = [0, 1, 2, 3, 4];

/// rustc reorders these fields and pads them.
#[device]
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
struct Mixed {
    flag: bool,
    wide: f64,
    small: [u8; 3],
    pair: (i16, u32),
    half: f16,
    size: usize,
}

#[kernel]
fn blend(items: &mut [Mixed], other: Mixed) {
    let item = &mut items[ABSOLUTE_POS];
    item.small[ABSOLUTE_POS] += other.small[1];
    item.pair.1 += other.pair.1;
    *item = Mixed { flag: !item.flag, wide: item.wide * other.wide, ..*item };
}

#[test]
fn structs_are_arguments_and_elements_in_the_host_s_layout() {
    let device = device();
    let item =
        Mixed { flag: true, wide: 1.5, small: [1, 2, 3], pair: (-4, 5), half: f16::ONE, size: usize::MAX };
    let mut items = upload(&device, &[item, Mixed::default()]);
    blend::launch(&device, Grid::new(1, 2), &mut items, item).unwrap();
    let first = Mixed { flag: false, wide: 2.25, small: [3, 2, 3], pair: (-4, 10), ..item };
    assert_eq!(
        items.to_vec().unwrap(),
        [first, Mixed { flag: true, small: [0, 2, 0], pair: (0, 5), ..Mixed::default() }]
    );
}

#[device]
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
enum Shape {
    #[default]
    Point,
    Circle(f32),
    Box {
        width: f32,
        height: f32,
    },
}

#[device]
impl Shape {
    fn of(n: usize) -> Self {
        match n % 3 {
            0 => Self::default(),
            1 => Self::Circle(n as f32),
            _ => Shape::Box { height: 2.0, width: n as f32 },
        }
    }

    fn grow(&mut self) {
        match self {
            Shape::Point => *self = Shape::Circle(0.5),
            Shape::Circle(size) | Shape::Box { width: size, .. } => *size *= 2.0,
        }
    }

    fn area(self) -> f32 {
        match self {
            Self::Point => 0.0,
            Self::Circle(radius) => 3.0 * radius * radius,
            Self::Box { width, height } => width * height,
        }
    }
}

#[test]
fn enums_carry_payloads_through_arrays_and_references() {
    agree(
        &pairs(&POSITIONS),
        device_fn!(|(a, b): (usize, usize)| {
            let mut shapes: [Shape; 5] = std::array::from_fn(Shape::of);
            shapes[a].grow();
            shapes[b].grow();
            (
                shapes.map(Shape::area),
                shapes[a] == shapes[b],
                shapes[a] < shapes[b],
                shapes[a] >= Shape::Circle(2.0),
            )
        }),
    );
}

#[test]
fn enums_are_launch_arguments() {
    for (shape, scale) in [
        (Shape::Point, None),
        (Shape::Circle(2.0), Some(3.0)),
        (Shape::Box { width: 2.0, height: 5.0 }, Some(0.5)),
    ] {
        agree(&[1.0], device_fn!(|x: f32| x + shape.area() * scale.unwrap_or(1.0)));
    }
}

#[device]
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Level {
    High = 20,
    Low = -3,
    A,
}

#[test]
fn discriminants_cast_and_order() {
    agree(
        &pairs(&[0, 1, 2]),
        device_fn!(|(a, b): (usize, usize)| {
            let levels = [Level::High, Level::Low, Level::A];
            let (a, b) = (levels[a], levels[b]);
            (a as i32, b as u8, a.cmp(&b) as i8, a.max(b) as i64, matches!(a, Level::A | Level::High))
        }),
    );
}

#[device]
fn sum(mut values: &[i32]) -> i32 {
    let mut total = 0;
    while let [first, rest @ ..] = values {
        (total, values) = (total + first, rest);
    }
    total
}

#[test]
fn slices_split_match_and_iterate() {
    agree(
        &pairs(&POSITIONS),
        device_fn!(|(a, b): (usize, usize)| {
            let mut values = [3, 1, 4, 1, 5, 9];
            let (low, high) = (a.min(b), a.max(b));
            values[low..=high].reverse();
            let (left, right) = values.split_at_mut(a);
            for (x, y) in left.iter_mut().zip(right.iter().rev()) {
                *x += *y;
            }
            values.swap(a, b);
            let ends = match values[low..high] {
                [] => 0,
                [only] => only,
                [first, .., last] => first * 10 + last,
            };
            let [head, tail @ ..] = values;
            let windows: i32 = values.windows(2).map(|pair| pair[0] * pair[1]).sum();
            let chunks: i32 = values.chunks_exact(a + 1).map(self::sum).product();
            let found =
                (values.iter().position(|&x| x > 4).unwrap_or(9), values.get(a + b).copied().unwrap_or(-1));
            (values, sum(&values[..high]), ends, head, tail, windows, chunks, found, values[..2] == [3, 1])
        }),
    );
}

#[test]
fn a_reference_may_point_to_one_of_several_things() {
    agree(
        &POSITIONS,
        device_fn!(|n: usize| {
            let (mut a, mut b, mut c) = (1, 2, [3, 4, 5, 6, 7]);
            let mut chosen = if n.is_multiple_of(2) { &mut a } else { &mut c[n] };
            *chosen += 10;
            if n > 2 {
                chosen = &mut b;
            }
            *chosen *= 2;
            let mut best = &c[0];
            for value in &c {
                if value > best {
                    best = value;
                }
            }
            let list: &[i32] = if n < 2 { &[1, 2] } else { &[10, 20, 30] };
            (a, b, c, *best, sum(list))
        }),
    );
}

#[device]
fn changed_copy(original: &(i32, i32)) -> i32 {
    let mut copy = *original;
    copy.0 += 100;
    copy.0
}

#[device]
fn first(&(first, _): &(i32, i32)) -> i32 {
    first
}

#[test]
#[allow(clippy::needless_borrow)]
fn a_deref_coercion_does_not_turn_a_copy_into_a_reference() {
    agree(
        &[1],
        device_fn!(|x: i32| {
            let mut pair = (x, 2);
            let reference = &mut pair;
            (changed_copy(&&reference), first(&&*reference), pair)
        }),
    );
}

#[test]
fn long_arrays_are_copied_by_value() {
    agree(
        &POSITIONS,
        device_fn!(|n: usize| {
            let mut grid = [[1u16; 100]; 3];
            grid[n % 3][n * 20] = 7;
            let before = grid;
            grid[0] = grid[1];
            grid[1].fill(2);
            (before[0].iter().sum::<u16>(), before[1][20], grid[0].iter().sum::<u16>(), grid[1][99])
        }),
    );
}

const SQUARES: [u32; 300] = {
    let (mut table, mut i) = ([0; 300], 0);
    while i < 300 {
        table[i] = (i * i) as u32;
        i += 1;
    }
    table
};
const STEPS: &[(f32, Option<u8>)] = &[(f32::NAN, None), (0.5, Some(1)), (f32::INFINITY, Some(2))];
static GAIN: f32 = 2.5;

#[test]
fn constants_may_be_tables() {
    agree(
        &[0, 1, 2, 299],
        device_fn!(|i: usize| {
            const OFFSET: u32 = 1 << 4;
            let (step, tag) = STEPS[i % STEPS.len()];
            (SQUARES[i] + OFFSET, step * GAIN, tag.unwrap_or(9), b"warp"[i % 4], const { u8::MAX as u32 + 1 })
        }),
    );
}

#[test]
fn tuples_arrays_and_options_compare() {
    let values = [(1, 0.5), (1, f32::NAN), (2, -1.0), (1, 0.75)];
    agree(
        &pairs(&values),
        device_fn!(|(a, b): ((i32, f32), (i32, f32))| {
            let order = a.partial_cmp(&b).map_or(9, |order: Ordering| order as i8);
            [a == b, a != b, a < b, a >= b, [a.0, 3] <= [b.0, 2], Some(a.0) > None, order == 9, &a.1 == &b.1]
        }),
    );
}

#[test]
fn characters_compare_match_and_cast() {
    agree(
        b"a7Z",
        device_fn!(|byte: u8| match byte as char {
            letter @ 'a'..='z' => letter as u32 - 'a' as u32,
            '0'..='9' => 'ö' as u32,
            other => u32::from(other < 'ß'),
        }),
    );
}

#[kernel]
fn weigh(weights: Sequence<f32>, out: &mut [f32]) {
    let mut scaled = Sequence::from_fn(weights.len(), |i| weights[i] * i as f32);
    scaled[0] = weights.iter().sum();
    out[ABSOLUTE_POS] = scaled[ABSOLUTE_POS];
}

#[test]
fn a_sequence_has_any_length() {
    let device = device();
    for len in [1, 3, 20] {
        let mut out = device.zeros([len]).unwrap();
        weigh::launch(&device, Grid::new(1, len), Sequence::from_fn(len, |_| 2.0), &mut out).unwrap();
        assert_eq!(
            out.to_vec().unwrap(),
            Vec::from_iter((0..len).map(|i| 2.0 * if i == 0 { len } else { i } as f32))
        );
    }
}
