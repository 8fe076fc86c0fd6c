//! Generics, traits, operators and closures.

use crate::common::*;
use std::ops::{Add, AddAssign, Index, IndexMut, Mul, Neg};
use warpwright::prelude::*;
use warpwright_differential::{Digest, Pair, Weigh, apply_twice};

#[device]
#[derive(Clone, Copy, Debug, PartialEq)]
struct Vector<T, const N: usize>([T; N]);

#[device]
impl<T: Add<Output = T> + Copy, const N: usize> Add for Vector<T, N> {
    type Output = Self;

    fn add(self, other: Self) -> Self::Output {
        Self(std::array::from_fn(|i| self[i] + other[i]))
    }
}

#[device]
impl<T: Numeric, const N: usize> AddAssign<T> for Vector<T, N> {
    fn add_assign(&mut self, other: T) {
        for value in &mut self.0 {
            *value += other;
        }
    }
}

#[device]
impl<const N: usize> Mul<&Vector<f32, N>> for f32 {
    type Output = Vector<f32, N>;

    fn mul(self, vector: &Vector<f32, N>) -> Vector<f32, N> {
        Vector(vector.0.map(|value| self * value))
    }
}

#[device]
impl<T: Neg<Output = T>, const N: usize> Neg for Vector<T, N> {
    type Output = Self;

    fn neg(self) -> Self {
        Self(self.0.map(|value| -value))
    }
}

#[device]
impl<T, const N: usize> Index<usize> for Vector<T, N> {
    type Output = T;

    fn index(&self, index: usize) -> &T {
        &self.0[index]
    }
}

/// Not the element that `index` gives, so that a mix-up shows.
#[device]
impl<T, const N: usize> IndexMut<usize> for Vector<T, N> {
    fn index_mut(&mut self, index: usize) -> &mut T {
        &mut self.0[(index + 1) % N]
    }
}

#[device]
impl<T: Copy, const N: usize> From<T> for Vector<T, N> {
    fn from(value: T) -> Self {
        Self([value; N])
    }
}

#[device]
trait Double {
    fn double(&mut self);
}

#[device]
impl Double for f32 {
    fn double(&mut self) {
        *self *= 2.0;
    }
}

#[test]
fn operators_on_users_types_call_their_impls() {
    agree(
        &[Vector([1.0, 2.0, 3.0])],
        device_fn!(|v: Vector<f32, 3>| {
            let mut w = -(2.0 * &v) + 0.5.into();
            w += 10.0;
            w[0] = w[2];
            w[1].double();
            (w + Vector::from(1.0), w == v)
        }),
    );
}

#[device]
trait Monoid: Copy {
    type Summary;
    const EMPTY: Self;

    fn join(self, other: Self) -> Self;
    fn summary(&self) -> Self::Summary;

    fn repeated(self, times: u32) -> Self {
        (0..times).fold(Self::EMPTY, |all, _| all.join(self))
    }
}

#[device]
impl Monoid for u32 {
    type Summary = bool;
    const EMPTY: u32 = 0;

    fn join(self, other: u32) -> u32 {
        self + other
    }

    fn summary(&self) -> bool {
        *self > 10
    }
}

#[device]
impl<A: Monoid, B: Float> Monoid for (A, B) {
    type Summary = (A::Summary, B);
    const EMPTY: Self = (A::EMPTY, B::ONE);

    fn join(self, (a, b): Self) -> Self {
        (A::join(self.0, a), self.1 * b)
    }

    fn summary(&self) -> Self::Summary {
        (<A as Monoid>::summary(&self.0), self.1.abs())
    }
}

#[test]
fn traits_have_default_methods_constants_and_types() {
    agree(&[0, 2, 5], device_fn!(|n: u32| ((3u32, -1.5f32), 2.0f64).repeated(n).summary()));
}

#[device]
trait Bump: Sized {
    fn bump(self) -> i32;

    fn bump_again(self) -> i32 {
        self.bump() + 100
    }
}

#[device]
impl Bump for &mut i32 {
    fn bump(self) -> i32 {
        *self += 1;
        *self
    }
}

#[test]
fn a_trait_on_a_reference_keeps_the_reference() {
    agree(
        &[5],
        device_fn!(|x: i32| {
            let mut x = x;
            (x.bump(), (&mut x).bump_again(), x)
        }),
    );
}

#[device]
fn each<F: FnMut(usize)>(count: usize, mut visit: F) {
    for i in 0..count {
        visit(i);
    }
}

#[device]
fn negate(x: i32) -> i32 {
    -x
}

#[test]
fn closures_borrow_move_and_nest() {
    agree(
        &[0, 1, 6],
        device_fn!(|n: usize| {
            let (mut total, mut seen) = (0, 0);
            each(n, |i| each(i, |j| total += i * j));
            let mut count = move || {
                seen += 1;
                seen
            };
            let mut copy = count;
            each(n, |_| _ = count());
            let clamp = |x: i32| -> i32 {
                if x > 3 {
                    return 3;
                }
                x
            };
            (
                total,
                count(),
                copy(),
                seen,
                apply_twice(self::negate, clamp(n as i32)),
                apply_twice(i32::abs, -4),
            )
        }),
    );
}

#[test]
fn a_device_fn_takes_the_host_s_values_as_arguments() {
    for (scale, offsets) in [(2.0f32, [1u8, 2]), (-3.0, [7, 0])] {
        agree(
            &[1.0, 4.0],
            device_fn!(|x: f32| x * scale + offsets.iter().map(|&offset| offset as f32 * scale).sum::<f32>()),
        );
    }
}

#[test]
fn device_items_work_across_crates() {
    agree(
        &pairs(&[1i16, -7, 30]),
        device_fn!(|(a, b): (i16, i16)| {
            let pair = Pair { left: a, right: b } + Pair { left: b, right: 3 };
            (
                pair.digest(1),
                pair.weight(),
                pair.doubled_weight(),
                warpwright_differential::apply_twice(|x| x * 3, a),
            )
        }),
    );
}

#[device]
fn ping(n: u32) -> u32 {
    if n == 0 { 0 } else { pong(n - 1) }
}

#[device]
fn pong(n: u32) -> u32 {
    ping(n) + 1
}

#[test]
fn mutual_recursion_is_an_error_that_names_the_functions() {
    assert_error(try_run(&[3], device_fn!(|n: u32| ping(n))), &["recursive", "`ping`, `pong`"]);
}

#[device]
fn own_position() -> usize {
    ABSOLUTE_POS
}

#[test]
#[should_panic(expected = "`ABSOLUTE_POS` exists only on the device")]
fn positions_panic_on_the_host() {
    own_position();
}

#[kernel]
fn powers<T: Numeric, const N: usize>(
    base: T,
    out: &mut [[T; N]],
    #[comptime] negated: bool,
    shape: impl Fn(T) -> T,
) {
    let mut power = T::ONE;
    for slot in &mut out[own_position()] {
        *slot = shape(if negated { T::ZERO - power } else { power });
        power *= base;
    }
}

#[test]
fn kernels_take_types_constants_comptime_values_and_closures() {
    let (device, grid) = (device(), Grid::new(1, 1));
    let (mut ints, mut halves) =
        (device.zeros::<[i64; 4]>([1]).unwrap(), device.zeros::<[bf16; 2]>([1]).unwrap());
    powers::launch(&device, grid, 3, &mut ints, true, device_fn!(|x: i64| x + 1)).unwrap();
    powers::launch(&device, grid, bf16::from_f32(0.5), &mut halves, false, device_fn!(|x: bf16| x)).unwrap();
    assert_eq!(ints.to_vec().unwrap(), [[0, -2, -8, -26]]);
    assert_eq!(halves.to_vec().unwrap(), [[bf16::ONE, bf16::from_f32(0.5)]]);
    let source = powers::cuda_source(&device, grid, 3, &mut ints, false, device_fn!(|x: i64| x)).unwrap();
    assert!(source.contains("base") && !source.contains("negated"), "{source}");
}
