use crate::common::*;
use crate::{assert_close, assert_same, values};
use warpwright::prelude::*;
use warpwright::{F8E4M3, F8E5M2};

/// Checks methods of `$x` against host closures, all in one kernel for every four.
macro_rules! check {
    ($inputs:ident: $([$($lazy:expr => $host:expr),+ $(,)?])*) => {$(
        let expected = Vec::from_iter($inputs.iter().map(|&input| ($($host(input),)+)));
        assert_same(&values(prims::Zip(($($lazy,)+)).eval()), &expected, stringify!($($lazy),+));
    )*};
}

const FLOATS: [f32; 11] =
    [0.0, -0.0, 0.5, -1.5, 2.5, -7.0, 4.0, 1e30, f32::INFINITY, f32::NEG_INFINITY, f32::NAN];

#[test]
fn exact_functions_of_floats() {
    let (inputs, x) = (FLOATS, upload(&device(), &FLOATS));
    check! { inputs:
        [x.neg() => |x: f32| -x, x.abs() => f32::abs, x.square() => |x: f32| x * x, x.powi(-2) => |x: f32| 1.0 / (x * x)]
        [x.floor() => f32::floor, x.ceil() => f32::ceil, x.round() => f32::round_ties_even, x.trunc() => f32::trunc]
        [x.sign() => |x: f32| if x == 0.0 { 0.0 } else { x.signum() }, x.relu() => |x: f32| if x < 0.0 { 0.0 } else { x }]
        [x.is_nan() => f32::is_nan, x.is_inf() => f32::is_infinite, x.logical_not() => |x: f32| x == 0.0, x.clamp(-2.0, 1.0) => |x: f32| x.clamp(-2.0, 1.0)]
        [prims::scalar(1.0).sub(&x) => |x: f32| 1.0 - x, x.masked_fill(x.less(0.0), 9.0) => |x: f32| if x < 0.0 { 9.0 } else { x }]
    }
}

#[test]
fn binary_functions_of_floats() {
    let (device, inputs) = (device(), pairs(&FLOATS));
    let (column, b) = (device.upload(&FLOATS, [11, 1]).unwrap(), upload(&device, &FLOATS));
    let (a, b, of) = (&column, &b, |function: fn(f32, f32) -> f32| move |(a, b)| function(a, b));
    let test = |function: fn(f32, f32) -> bool| move |(a, b)| function(a, b);
    let floored = |a: f32, b: f32| match a % b {
        0.0 => 0f32.copysign(b),
        rest => {
            if rest.is_sign_negative() == b.is_sign_negative() {
                rest
            } else {
                rest + b
            }
        }
    };
    check! { inputs:
        [a.add(b) => of(|a, b| a + b), a.sub(b) => of(|a, b| a - b), a.mul(b) => of(|a, b| a * b), a.div(b) => of(|a, b| a / b)]
        [a.rem(b) => of(|a, b| a % b), a.mod_floor(b) => of(floored), a.prelu(b) => of(|a, b| if a < 0.0 { a * b } else { a })]
        [a.maximum(b).add(0.0) => of(|a, b| if a.is_nan() || b.is_nan() { f32::NAN } else { a.max(b) + 0.0 }),
         a.minimum(b).add(0.0) => of(|a, b| if a.is_nan() || b.is_nan() { f32::NAN } else { a.min(b) + 0.0 })]
        [a.equal(b) => test(|a, b| a == b), a.not_equal(b) => test(|a, b| a != b), a.less(b) => test(|a, b| a < b),
         a.less_equal(b) => test(|a, b| a <= b), a.greater(b) => test(|a, b| a > b), a.greater_equal(b) => test(|a, b| a >= b)]
        [a.logical_and(b) => test(|a, b| a != 0.0 && b != 0.0), a.logical_or(b) => test(|a, b| a != 0.0 || b != 0.0),
         a.logical_xor(b) => test(|a, b| (a != 0.0) != (b != 0.0)), a.less(b).select(a, 3.0) => of(|a, b| if a < b { a } else { 3.0 })]
    }
    for (&(a, b), (power, angle)) in inputs.iter().zip(values(prims::Zip((a.pow(b), a.atan2(b))).eval())) {
        let exact = f64::from(a).powf(b.into());
        assert_close(power.into(), (exact as f32).into(), 5e-7 * exact.abs(), (a, b));
        assert_close(angle.into(), f64::from(a).atan2(b.into()), 1e-6, (a, b));
    }
}

#[test]
fn integers_wrap_and_shift_as_numpy_does() {
    let (device, edges) = (device(), [i8::MIN, -7, -1, 1, 4, 7, 8, i8::MAX]);
    let (inputs, column, row) =
        (pairs(&edges), device.upload(&edges, [8, 1]).unwrap(), upload(&device, &edges));
    let (a, b, of) = (&column, &row, |function: fn(i128, i128) -> i128| {
        move |(a, b): (i8, i8)| function(a.into(), b.into()) as i8
    });
    check! { inputs:
        [a.add(b) => of(|a, b| a + b), a.sub(b) => of(|a, b| a - b), a.mul(b) => of(|a, b| a * b), a.div(b) => of(|a, b| a / b),
         a.rem(b) => of(|a, b| a % b), a.mod_floor(b) => of(|a, b| (a % b + b) % b)]
        [a.bit_and(b) => of(|a, b| a & b), a.bit_or(b) => of(|a, b| a | b), a.bit_xor(b.not()) => of(|a, b| a ^ !b),
         a.shl(b) => of(|a, b| if (0..8).contains(&b) { a << b } else { 0 }), a.shr(b) => of(|a, b| a >> if (0..8).contains(&b) { b } else { 8 })]
        [a.pow(b.relu()) => of(|a, b| a.wrapping_pow(b.max(0) as u32)), a.abs().maximum(b.neg()) => of(|a, b| (a.abs() as i8).max(-b as i8).into()),
         a.sign().minimum(b.round().powi(3)) => of(|a, b| a.signum().min((b.pow(3) as i8).into()))]
    }
    assert_error(a.div(0).eval().unwrap().to_vec(), &["divide by zero"]);
    assert_error(a.pow(-1).eval().unwrap().to_vec(), &["negative power -1"]);
}

#[test]
fn masks_have_logic_and_arithmetic() {
    let (device, inputs) = (device(), pairs(&[false, true]).repeat(9));
    let (a, b): (Vec<_>, Vec<_>) = inputs.iter().copied().unzip();
    let (a, b) = (&upload(&device, &a), &upload(&device, &b));
    check! { inputs:
        [a.not().bit_and(b) => |(a, b): (bool, bool)| !a & b, a.add(b) => |(a, b): (bool, bool)| a | b]
    }
    assert_eq!(values(a.bit_xor(b).eval()), Vec::from_iter(inputs.iter().map(|(a, b)| a != b)));
}

#[test]
fn casts_between_all_pairs_are_those_of_rust() {
    const SAMPLES: [f64; 14] = [
        0.0,
        -0.0,
        0.4,
        -2.5,
        1.0,
        127.0,
        255.9,
        400.0,
        -40_000.0,
        3e9,
        1e19,
        f64::INFINITY,
        f64::NEG_INFINITY,
        f64::NAN,
    ];
    macro_rules! each {
        ($($from:ty)*) => {$({
            let inputs = SAMPLES.map(|sample| sample as $from);
            let x = upload(&device(), &inputs);
            check! { inputs:
                [x.cast() => |x| x as i8, x.cast() => |x| x as i16, x.cast() => |x| x as i32, x.cast() => |x| x as i64, x.cast() => |x| x as f32, x.cast() => |x| x as f64]
                [x.cast() => |x| x as u8, x.cast() => |x| x as u16, x.cast() => |x| x as u32, x.cast() => |x| x as u64, x.cast() => |x| x != 0 as $from]
                [x.cast() => |x| f16::from_f64(x as f64), x.cast() => |x| bf16::from_f64(x as f64),
                 x.cast() => |x| F8E4M3::from_f64(x as f64), x.cast() => |x| to_e5m2(x as f64)]
            }
        })*};
    }
    each!(i8 u16 i32 u64 f32 f64);
}

/// The `float8` crate's conversion, but for infinities, which that saturates.
fn to_e5m2(x: f64) -> F8E5M2 {
    match x {
        f64::INFINITY => F8E5M2::from_bits(0x7c),
        f64::NEG_INFINITY => F8E5M2::from_bits(0xfc),
        _ => F8E5M2::from_f64(x),
    }
}

#[test]
fn eight_bit_floats_round_to_even_and_keep_their_infinities() {
    let device = device();
    let inputs = Vec::from_iter((0..=255).map(|bits| (F8E4M3::from_bits(bits), F8E5M2::from_bits(bits))));
    let (a, b): (Vec<_>, Vec<_>) = inputs.iter().copied().unzip();
    let (a, b) = (&upload(&device, &a), &upload(&device, &b));
    type Both = (F8E4M3, F8E5M2);
    check! { inputs:
        [a.cast() => |x: Both| x.0.to_f32(), b.cast() => |x: Both| x.1.to_f32(), a.cast() => |x: Both| x.0.to_f32() as i8,
         b.cast() => |x: Both| F8E4M3::from_f32(x.1.to_f32()), a.cast() => |x: Both| x.0.to_f16()]
        [b.cast::<F8E5M2>().cast() => |x: Both| x.1.to_f32(), a.cast::<F8E4M3>().cast() => |x: Both| x.0.to_f32()]
    }
    // Every tie is an `f16`. Its neighbours in `f64` would become ties if they were rounded twice.
    let ties = (0..=u16::MAX).step_by(32).map(|bits| f16::from_bits(bits).to_f64()).filter(|x| !x.is_nan());
    let inputs = Vec::from_iter(ties.flat_map(|x| [x.next_down(), x, x.next_up()]));
    let x = upload(&device, &inputs);
    let (narrow, wide) = prims::unzip(prims::Zip((x.cast::<F8E4M3>(), x.cast::<F8E5M2>()))).unwrap();
    assert_eq!(
        narrow.bitcast::<u8>().unwrap().to_vec().unwrap(),
        Vec::from_iter(inputs.iter().map(|&x| F8E4M3::from_f64(x).to_bits()))
    );
    assert_eq!(
        wide.bitcast::<u8>().unwrap().to_vec().unwrap(),
        Vec::from_iter(inputs.iter().map(|&x| to_e5m2(x).to_bits()))
    );
}
