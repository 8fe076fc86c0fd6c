//! Arithmetic, casts and std's numeric methods, on the values where they differ.

use crate::common::*;
use warpwright::prelude::*;

macro_rules! edges {
    ($ty:ty) => {{
        let small = [0, 1, 2, 3, 7, 10, 100, -1, -2, -7, -100].map(|value: i32| value as $ty);
        [
            &small[..],
            &[
                <$ty>::MIN,
                <$ty>::MIN + 1,
                <$ty>::MAX,
                <$ty>::MAX - 1,
                <$ty>::MAX / 2 + 1,
                <$ty>::MAX / 3,
                <$ty>::MAX.isqrt() + 1,
            ],
        ]
        .concat()
    }};
}

#[device]
fn shown<T: Int>(value: Option<T>) -> (bool, T) {
    (value.is_some(), value.unwrap_or_default())
}

macro_rules! integer_methods {
    ($($test:ident: $ty:ty, $more:expr;)*) => {$(
        #[test]
        fn $test() {
            type T = $ty;
            let inputs = pairs(&edges!(T));
            agree(&inputs, device_fn!(|(a, b): (T, T)| {
                let (n, power) = (b as u32, b as u32 % 9);
                let plain = [
                    a.wrapping_add(b), a.wrapping_sub(b), a.wrapping_mul(b), a.wrapping_neg(), a.wrapping_shl(n), a.wrapping_shr(n),
                    a.wrapping_pow(power), a.saturating_add(b), a.saturating_sub(b), a.saturating_mul(b), a.saturating_pow(power),
                    a.rotate_left(n), a.rotate_right(n), a.swap_bytes(), a.reverse_bits(), a.min(b), a.max(b), a.clamp(2, 9),
                    a.midpoint(b), a.max(0).isqrt(), !a & b | a ^ b,
                ];
                let checked = [
                    a.checked_add(b), a.checked_sub(b), a.checked_mul(b), a.checked_div(b), a.checked_rem(b), a.checked_neg(),
                    a.checked_shl(n), a.checked_shr(n), a.checked_pow(power), a.checked_div_euclid(b), a.checked_rem_euclid(b),
                    (b != 0).then(|| a.wrapping_div(b)), (b != 0).then(|| a.wrapping_rem(b)), (b != 0).then(|| a.saturating_div(b)),
                ];
                let counts = [
                    a.count_ones(), a.count_zeros(), a.leading_zeros(), a.leading_ones(), a.trailing_zeros(), a.trailing_ones(),
                    a.checked_ilog2().unwrap_or(999), a.max(1).ilog10(),
                ];
                let overflowing = [a.overflowing_add(b), a.overflowing_sub(b), a.overflowing_mul(b), a.overflowing_neg()];
                (plain, checked.map(self::shown), counts, overflowing, a.abs_diff(b))
            }));
            agree(&inputs, $more);
        }
    )*};
}

macro_rules! signed {
    () => {
        device_fn!(|(a, _): (T, T)| {
            (
                [a.wrapping_abs(), a.saturating_abs(), a.saturating_neg(), a.signum()],
                a.unsigned_abs(),
                a.is_negative(),
                shown(a.checked_abs()),
            )
        })
    };
}

macro_rules! unsigned {
    () => {
        device_fn!(|(a, b): (T, T)| {
            (
                a.div_ceil(b.max(1)),
                (a / 4).next_multiple_of(b / 4 + 1),
                a.is_multiple_of(b),
                a.is_power_of_two(),
                shown(a.checked_next_power_of_two()),
            )
        })
    };
}

integer_methods! {
    methods_of_i8: i8, signed!();
    methods_of_i16: i16, signed!();
    methods_of_i32: i32, signed!();
    methods_of_i64: i64, signed!();
    methods_of_i128: i128, signed!();
    methods_of_u8: u8, unsigned!();
    methods_of_u16: u16, unsigned!();
    methods_of_u32: u32, unsigned!();
    methods_of_usize: usize, unsigned!();
    methods_of_u128: u128, unsigned!();
}

#[test]
fn operators_wrap_and_mask_as_in_a_release_build() {
    let inputs = pairs(&edges!(i32));
    let found = run(
        &inputs,
        device_fn!(|(a, b): (i32, i32)| [a + b, a * b, -a, a << b, a >> b, ((a as u16) * (b as u16)) as i32]),
    );
    for ((a, b), found) in inputs.into_iter().zip(found) {
        let narrow = (a as u16).wrapping_mul(b as u16).into();
        assert_eq!(
            found,
            [
                a.wrapping_add(b),
                a.wrapping_mul(b),
                a.wrapping_neg(),
                a.wrapping_shl(b as u32),
                a.wrapping_shr(b as u32),
                narrow
            ]
        );
    }
}

fn float_edges() -> Vec<f64> {
    let positive = [
        0.0,
        1e-320,
        1e-42,
        0.1,
        0.5,
        1.0,
        1.5,
        2.5,
        7.3,
        255.9,
        65519.9,
        16777217.0,
        2147483648.0,
        1e19,
        3e38,
        1e300,
        f64::INFINITY,
    ];
    positive.into_iter().flat_map(|x| [x, -x]).chain([f64::NAN]).collect()
}

macro_rules! exact_float_methods {
    ($($test:ident: $ty:ty;)*) => {$(
        #[test]
        fn $test() {
            type T = $ty;
            let values = Vec::from_iter(float_edges().into_iter().map(|x| x as T));
            agree(&pairs(&values), device_fn!(|(a, b): (T, T)| {
                let numbers = [
                    a + b, a - b, a * b, a / b, a % b, -a, a * b + a, a.mul_add(b, a), a.abs(), a.copysign(b), a.signum(), a.floor(),
                    a.ceil(), a.round(), a.round_ties_even(), a.trunc(), a.fract(), a.sqrt(), a.recip(), a.min(b) + 0.0, a.max(b) + 0.0,
                    a.clamp(-1.0, 2.0), a.div_euclid(b), a.rem_euclid(b), a.to_degrees(), a.to_radians(), T::from_bits(a.to_bits() & !1),
                ];
                let tests = [a.is_nan(), a.is_finite(), a.is_infinite(), a.is_normal(), a.is_subnormal(), a.is_sign_negative(), a < b, a >= b, a != b];
                (numbers, tests, a.total_cmp(&b) as i8)
            }));
            agree(&values, device_fn!(|x: T| {
                ((x as i8, x as i16, x as i32, x as i64, x as i128), (x as u8, x as u16, x as u32, x as usize, x as u128), x as f32, x as f64)
            }));
        }
    )*};
}

exact_float_methods! {
    exact_methods_of_f32: f32;
    exact_methods_of_f64: f64;
}

#[test]
fn integers_round_to_the_nearest_float() {
    let values = [
        edges!(i128),
        Vec::from_iter(
            (20..127).flat_map(|bit| [(1 << bit) + (1 << bit >> 24) + 1, -(1 << bit) - (1 << bit >> 53) - 1]),
        ),
    ]
    .concat();
    agree(
        &values,
        device_fn!(|x: i128| {
            (
                [x as f32, x as u128 as f32, x as i64 as f32, x as u64 as f32, x as u32 as f32],
                [x as f64, x as u128 as f64, x as i64 as f64, x as u64 as f64],
            )
        }),
    );
}

/// Each function, what it is in `f64`, the range to try, and the bound in ulps that the manual states.
macro_rules! transcendental {
    ($($name:ident: $reference:expr, $low:literal..$high:literal, $ulps:literal;)*) => {
        #[test]
        fn transcendental_functions_keep_their_stated_bounds() {
            let mut rng = fastrand::Rng::with_seed(1);
            let fractions = Vec::from_iter((0..2000).map(|_| rng.f32()));
            $(
                let inputs = Vec::from_iter(fractions.iter().map(|t| $low + ($high - $low) * t));
                let found = run(&inputs, device_fn!(|x: f32| (x.$name(), f64::from(x).$name())));
                for (x, (narrow, wide)) in inputs.into_iter().zip(found) {
                    let exact: f64 = $reference(f64::from(x));
                    let ulp = f64::from((exact as f32).abs().next_up() - (exact as f32).abs());
                    assert!((f64::from(narrow) - exact).abs() <= ($ulps + 0.5) * ulp, "{}({x}) is {narrow}, not {exact}", stringify!($name));
                    // The reference has an error of its own here.
                    assert!((wide - exact).abs() <= ($ulps + 2.0) * f64::EPSILON * exact.abs(), "{}({x}) is {wide}, not {exact}", stringify!($name));
                }
            )*
        }
    };
}

transcendental! {
    exp: libm::exp, -80.0..80.0, 2.0;
    exp2: libm::exp2, -120.0..120.0, 2.0;
    exp_m1: libm::expm1, -2.0..2.0, 1.0;
    ln: libm::log, 0.001..100.0, 1.0;
    log2: libm::log2, 0.001..100.0, 1.0;
    log10: libm::log10, 0.001..100.0, 2.0;
    ln_1p: libm::log1p, -0.9..3.0, 1.0;
    cbrt: libm::cbrt, -100.0..100.0, 1.0;
    rsqrt: |x: f64| 1.0 / x.sqrt(), 0.001..100.0, 2.0;
    sin: libm::sin, -100.0..100.0, 2.0;
    cos: libm::cos, -100.0..100.0, 2.0;
    tan: libm::tan, -100.0..100.0, 4.0;
    asin: libm::asin, -1.0..1.0, 2.0;
    acos: libm::acos, -1.0..1.0, 2.0;
    atan: libm::atan, -20.0..20.0, 2.0;
    sinh: libm::sinh, -20.0..20.0, 3.0;
    cosh: libm::cosh, -20.0..20.0, 2.0;
    tanh: libm::tanh, -5.0..5.0, 2.0;
    asinh: libm::asinh, -20.0..20.0, 3.0;
    acosh: libm::acosh, 1.0..20.0, 4.0;
    atanh: libm::atanh, -0.999..0.999, 3.0;
    erf: libm::erf, -4.0..4.0, 2.0;
    erfc: libm::erfc, -4.0..9.0, 4.0;
    exp10: libm::exp10, -30.0..30.0, 2.0;
}

#[test]
fn functions_of_two_floats_are_close() {
    let inputs = pairs(&[0.3f32, 1.0, 2.5, 9.0]);
    let found = run(
        &inputs,
        device_fn!(|(a, b): (f32, f32)| [
            a.powf(b),
            a.atan2(-b),
            a.hypot(b),
            a.powi(-(b as i32)),
            a.log(b + 1.0)
        ]),
    );
    for ((a, b), found) in inputs.into_iter().zip(found) {
        let (a, b) = (f64::from(a), f64::from(b));
        for (found, exact) in
            found.into_iter().zip([a.powf(b), a.atan2(-b), a.hypot(b), a.powi(-(b as i32)), a.log(b + 1.0)])
        {
            assert!((f64::from(found) - exact).abs() <= 1e-6 * exact.abs(), "{found} is not {exact}");
        }
    }
}

macro_rules! narrow_floats {
    ($($test:ident, $packed_test:ident: $ty:ident, $packed:ident;)*) => {$(
        #[test]
        fn $test() {
            let values = Vec::from_iter(float_edges().into_iter().map(|x| $ty::from_f32(x as f32)));
            agree(&pairs(&values), device_fn!(|(a, b): ($ty, $ty)| ([a + b, a - b, a * b, a / b, a % b, -a], [a < b, a == b, a.is_nan()])));
            let all = Vec::from_iter((0..=u16::MAX).map($ty::from_bits));
            agree(&all, device_fn!(|x: $ty| (x.to_f32(), $ty::from_f32(x.to_f32() * 1.003))));

            // Just above the midpoint of two neighbours, by less than `f32` can show.
            let above_tie = 1.0 + f64::from($ty::EPSILON) / 2.0 + 1e-12;
            assert_eq!(run(&[above_tie], device_fn!(|x: f64| $ty::cast_from(x))), [$ty::ONE + $ty::EPSILON]);
            assert_eq!(run(&[-300], device_fn!(|x: i32| (i8::cast_from($ty::cast_from(x)), bool::cast_from($ty::cast_from(x))))), [(-128, true)]);
        }

        #[test]
        fn $packed_test() {
            let mut rng = fastrand::Rng::with_seed(2);
            let inputs = Vec::from_iter((0..3000).map(|_| [(); 3].map(|()| [(); 2].map(|()| $ty::from_bits(rng.u16(..))))));
            let packed = device_fn!(|values: [[$ty; 2]; 3]| {
                let [a, b, c] = values.map($packed::new);
                [a + b, a - b, a * b, -a, a.mul_add(b, c)].map($packed::to_array)
            });
            for ([a, b, c], found) in inputs.iter().zip(run(&inputs, packed)) {
                for i in 0..2 {
                    let (plain, fused) = ([a[i] + b[i], a[i] - b[i], a[i] * b[i], -a[i]], found[4][i].to_f64());
                    assert_eq!(format!("{:?}", [0, 1, 2, 3].map(|op| found[op][i])), format!("{plain:?}"));
                    let exact = a[i].to_f64().mul_add(b[i].to_f64(), c[i].to_f64());
                    let bound = exact.abs().max($ty::MIN_POSITIVE.to_f64()) * $ty::EPSILON.to_f64() / 2.0;
                    assert!((fused - exact).abs() <= bound || exact.is_nan() || exact.abs() > $ty::MAX.to_f64(), "{fused} is not {exact}");
                }
            }
            agree(&inputs, packed);
        }
    )*};
}

narrow_floats! {
    f16_rounds_once, packed_f16_matches_single: f16, f16x2;
    bf16_rounds_once, packed_bf16_matches_single: bf16, bf16x2;
}

macro_rules! fast_divmod {
    ($($test:ident: $ty:ty;)*) => {$(
        #[test]
        fn $test() {
            let mut rng = fastrand::Rng::with_seed(3);
            let mut random = || (rng.u64(..) as $ty) >> rng.u32(..<$ty>::BITS);
            let divisors = [edges!($ty), Vec::from_iter((0..40).map(|_| random()))].concat();
            for divisor in divisors.into_iter().filter(|&divisor| divisor != 0) {
                // A wrong multiplier shows first at the largest multiples and just below them.
                let top = <$ty>::MAX / divisor * divisor;
                let dividends = [edges!($ty), vec![top, top - 1, divisor, divisor - 1], Vec::from_iter((0..50).map(|_| random()))].concat();
                let prepared = FastDivmod::new(divisor);
                let found = run(&dividends, device_fn!(|x: $ty| prepared.div_mod(x)));
                assert_eq!(found, Vec::from_iter(dividends.iter().map(|x| (x / divisor, x % divisor))), "by {divisor}");
            }
        }
    )*};
}

fast_divmod! {
    fast_divmod_is_exact_for_u32: u32;
    fast_divmod_is_exact_for_u64: u64;
}

macro_rules! absolute_values {
    ($($test:ident: $ty:ty;)*) => {$(
        #[test]
        fn $test() {
            let signs = device_fn!(|x: $ty| {
                let (sign, if_negative) = (x >> (<$ty>::BITS - 1), |other: $ty| if x < 0 { other } else { x });
                let negations = [0 - x, x * (1 - 2), !x + 1, x.cast_unsigned().wrapping_neg().cast_signed()].map(if_negative);
                ([x.abs(), x.max(-x), (x ^ sign) - sign, (x + sign) ^ sign].map(|abs| abs < 0), negations.map(|abs| abs < 0))
            });
            assert_eq!(run(&[<$ty>::MIN, -5], signs), [([true; 4], [true; 4]), ([false; 4], [false; 4])]);
        }
    )*};
}

absolute_values! {
    every_abs_of_the_smallest_i32_is_negative: i32;
    every_abs_of_the_smallest_i64_is_negative: i64;
}

#[test]
fn every_way_to_negate_the_smallest_i16_wraps() {
    let negations = device_fn!(|x: i16| {
        let (wide, unsigned) = (i32::from(x), x as u16);
        let ways = [
            -x,
            0 - x,
            x * (1 - 2),
            !x + 1,
            x.abs(),
            x.max(-x),
            -wide as i16,
            wide.abs() as i16,
            (0 - unsigned) as i16,
        ];
        ways.map(|negated| (i32::from(negated), negated > 0))
    });
    assert_eq!(run(&[i16::MIN], negations), [[(-32768, false); 9]]);
}

#[test]
fn wide_shifts_cross_the_middle() {
    let shifts = device_fn!(|n: u32| {
        let mixed = 0x8123_4567_89ab_cdef_fedc_ba98_7654_3211_u128;
        [!(1 << n), mixed << n, mixed >> n, (mixed as i128 >> n) as u128, ((mixed as i128) << n) as u128]
    });
    let mixed = 0x8123_4567_89ab_cdef_fedc_ba98_7654_3211_u128;
    let amounts = Vec::from_iter(0..128);
    for (n, shifted) in run(&amounts, shifts).into_iter().enumerate() {
        assert_eq!(
            shifted,
            [!(1 << n), mixed << n, mixed >> n, (mixed as i128 >> n) as u128, mixed << n],
            "{n}"
        );
    }
}
