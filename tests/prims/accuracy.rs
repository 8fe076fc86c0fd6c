//! Measures each float function's worst error, and holds it to the table in `docs/accuracy.md`.

use crate::common::*;
use crate::exact::Exact;
use crate::values;
use fastrand::Rng;
use warpwright::prelude::*;
use warpwright::prims::elementwise::Real;

type Formula = fn(Exact) -> Exact;

fn sigmoid(x: Exact) -> Exact {
    x.like(1.0) / ((x * -1.0).exp() + 1.0)
}

fn softplus(x: Exact) -> Exact {
    if x.is_negative() { x.exp().log1p() } else { (x.clone() * -1.0).exp().log1p() + x }
}

/// `x * gate`, or its limit at minus infinity.
fn gated(x: Exact, gate: Exact) -> Exact {
    if matches!(x, Exact::Double(f64::NEG_INFINITY)) { gate } else { x * gate }
}

fn unit(x: Exact) -> Exact {
    match x.to_f64() {
        ..0.0 => x.like(0.0),
        1.0.. => x.like(1.0),
        _ => x,
    }
}

fn below_zero(x: Exact, below: Formula) -> Exact {
    if x.is_negative() { below(x) } else { x }
}

const FUNCTIONS: [(&str, Real, Formula); 38] = [
    ("sqrt", Real::Sqrt, |x| x.sqrt()),
    ("rsqrt", Real::Rsqrt, |x| x.like(1.0) / x.sqrt()),
    ("cbrt", Real::Cbrt, |x| x.cbrt()),
    ("recip", Real::Recip, |x| x.like(1.0) / x),
    ("exp", Real::Exp, |x| x.exp()),
    ("exp2", Real::Exp2, |x| (x.like(2.0).ln() * x).exp()),
    ("exp10", Real::Exp10, |x| (x.like(10.0).ln() * x).exp()),
    ("expm1", Real::Expm1, |x| x.expm1()),
    ("ln", Real::Ln, |x| x.ln()),
    ("log2", Real::Log2, |x| x.ln() / x.like(2.0).ln()),
    ("log10", Real::Log10, |x| x.ln() / x.like(10.0).ln()),
    ("log1p", Real::Log1p, |x| x.log1p()),
    ("sin", Real::Sin, |x| x.sin()),
    ("cos", Real::Cos, |x| x.cos()),
    ("tan", Real::Tan, |x| x.tan()),
    ("asin", Real::Asin, |x| x.asin()),
    ("acos", Real::Acos, |x| x.acos()),
    ("atan", Real::Atan, |x| x.atan()),
    ("sinh", Real::Sinh, |x| x.sinh()),
    ("cosh", Real::Cosh, |x| x.cosh()),
    ("tanh", Real::Tanh, |x| x.tanh()),
    ("asinh", Real::Asinh, |x| x.asinh()),
    ("acosh", Real::Acosh, |x| x.acosh()),
    ("atanh", Real::Atanh, |x| x.atanh()),
    ("erf", Real::Erf, |x| x.either(libm::erf, |_| x.erfc() * -1.0 + 1.0)),
    ("leaky_relu", Real::LeakyRelu(0.01), |x| below_zero(x, |x| x * 0.01)),
    ("elu", Real::Elu(1.5), |x| below_zero(x, |x| x.expm1() * 1.5)),
    ("selu", Real::Selu, |x| {
        below_zero(x, |x| x.expm1() * 1.673_263_242_354_377_2) * 1.050_700_987_355_480_5
    }),
    ("celu", Real::Celu(1.5), |x| below_zero(x, |x| (x / 1.5).expm1() * 1.5)),
    ("gelu", Real::Gelu, |x| gated(x.clone(), (x.clone() * -1.0 / x.like(2.0).sqrt()).erfc() / 2.0)),
    ("gelu_tanh", Real::GeluTanh, |x| {
        let cubic = (x.clone() * x.clone() * 44_715.0 / 1e6 + 1.0) * x.clone();
        gated(x.clone(), sigmoid((x.like(2.0) / x.pi()).sqrt() * cubic * 2.0))
    }),
    ("silu", Real::Silu, |x| gated(x.clone(), sigmoid(x))),
    ("mish", Real::Mish, |x| gated(x.clone(), softplus(x).tanh())),
    ("sigmoid", Real::Sigmoid, sigmoid),
    ("hard_sigmoid", Real::HardSigmoid(0.25, 0.5), |x| unit(x * 0.25 + 0.5)),
    ("hard_swish", Real::HardSwish, |x| gated(x.clone(), unit((x + 3.0) / 6.0))),
    ("softplus", Real::Softplus, softplus),
    ("softsign", Real::Softsign, |x| {
        x.like(1.0) / (x.like(1.0) / x.clone() + if x.is_negative() { -1.0 } else { 1.0 })
    }),
];

/// The worst error in units of the last place of the exact result, and its input.
fn worst<T: Float + prims::Number<Real = T>>(inputs: &[T], function: Real, formula: Formula) -> (f64, T) {
    let found = values(upload(&device(), inputs).apply(function).eval());
    let error = |(&x, found): (&T, T)| {
        let rough = formula(Exact::Double(x.to_f64()));
        let (expected, rounded) = (rough.to_f64(), T::cast_from(rough.to_f64()));
        if !rounded.is_finite() || !found.is_finite() {
            return (
                if found == rounded || (found.is_nan() && rounded.is_nan()) { 0.0 } else { f64::INFINITY },
                x,
            );
        }
        // Further out, 256 bits overflow or cancel, and the functions are so flat or simple that `f64` will do.
        let is_moderate = (1e-20..1100.0).contains(&x.to_f64().abs()) && expected != 0.0;
        let exact = if size_of::<T>() == 8 && is_moderate { formula(Exact::big(x.to_f64())) } else { rough };
        let binade = f64::from_bits(expected.abs().max(T::MIN_POSITIVE.to_f64()).to_bits() >> 52 << 52);
        (((exact - found.to_f64()) / binade).to_f64().abs() / T::EPSILON.to_f64(), x)
    };
    inputs.iter().zip(found).map(error).max_by(|a, b| a.0.abs().total_cmp(&b.0.abs())).unwrap()
}

/// Edges, and random values of every size. `count` of them are of sizes at which the functions are interesting.
fn samples<T: Float>(rng: &mut Rng, count: usize) -> Vec<T> {
    let edges = [
        T::ZERO,
        T::ONE,
        T::ONE + T::EPSILON,
        T::ONE - T::EPSILON,
        T::EPSILON,
        T::MIN_POSITIVE,
        T::MIN_POSITIVE * T::EPSILON,
        T::MAX,
        T::INFINITY,
        T::NAN,
    ];
    let mut random = |i: usize| match i % 4 {
        0 => T::from_bits(T::Bits::cast_from(rng.u64(..))),
        1 => T::cast_from(rng.f64()),
        2 => T::cast_from(rng.f64() * 6.0),
        _ => T::cast_from((rng.f64() * 25.0 - 20.0).exp()),
    };
    edges.into_iter().chain((0..count).map(&mut random)).flat_map(|x| [x, -x]).collect()
}

#[test]
fn every_function_keeps_the_bounds_in_the_manual() {
    let (table, mut rng, is_quick) =
        (include_str!("../../docs/accuracy.md"), Rng::with_seed(20), device().is_simulator());
    let bits = (0..=u16::MAX).step_by(if is_quick { 61 } else { 1 });
    let (halves, brains): (Vec<_>, Vec<_>) =
        bits.map(|bits| (f16::from_bits(bits), bf16::from_bits(bits))).unzip();
    let (singles, doubles) = (
        samples::<f32>(&mut rng, if is_quick { 500 } else { 200_000 }),
        samples::<f64>(&mut rng, if is_quick { 8 } else { 500 }),
    );
    let measure = |&(name, function, formula): &(&str, Real, Formula)| {
        let (a, b, c) = (
            worst(&halves, function, formula),
            worst(&brains, function, formula),
            worst(&singles, function, formula),
        );
        let errors =
            [(a.0, a.1.to_f64()), (b.0, b.1.to_f64()), (c.0, c.1.into()), worst(&doubles, function, formula)];
        println!(
            "| `{name}` | {} | {errors:?}",
            errors.map(|(error, _)| format!("{:.2}", (error * 100.0).ceil() / 100.0)).join(" | ")
        );
        let row = table.lines().find(|row| row.starts_with(&format!("| `{name}`"))).unwrap_or_default();
        let bounds = Vec::from_iter(row.split('|').filter_map(|cell| cell.trim().parse::<f64>().ok()));
        // The simulator computes with the host's functions, whose errors are others.
        let holds = bounds.len() == 4
            && errors
                .iter()
                .zip(bounds)
                .all(|((error, _), bound)| *error <= bound + if is_quick { 1.5 } else { 0.0 });
        (!holds).then(|| format!("{name}: {errors:?}"))
    };
    let failures: Vec<_> = std::thread::scope(|scope| {
        let workers = Vec::from_iter(
            FUNCTIONS
                .chunks(4)
                .map(|chunk| scope.spawn(move || Vec::from_iter(chunk.iter().filter_map(measure)))),
        );
        workers.into_iter().flat_map(|worker| worker.join().unwrap()).collect()
    });
    assert!(failures.is_empty(), "{failures:#?}");
}

#[test]
fn softplus_does_not_overflow_and_integers_promote() {
    let device = device();
    assert_eq!(values(upload(&device, &[100.0f32]).softplus().eval()), [100.0]);
    assert_eq!(values(upload(&device, &[4i16]).sqrt().eval()), [2.0f32]);
    assert_eq!(values(upload(&device, &[(1u32 << 25) + 1]).recip().eval()), [1.0f64 / 33_554_433.0]);
}
