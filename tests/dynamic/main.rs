//! Tensors whose element type is a run-time value.

#[path = "../common/mod.rs"]
mod common;

use common::*;
use warpwright::dynamic::DType::{self, *};
use warpwright::dynamic::{AnyTensor, Attributes, Destinations, Reduction, onnx};
use warpwright::prims::elementwise::{Arithmetic, Bitwise, Comparison, Not, Real, Unary};
use warpwright::prims::{Padding, Scan, Sort};

fn tensor(values: &[f64], shape: &[usize], dtype: DType) -> AnyTensor {
    AnyTensor::from(DEVICE.with(|device| device.upload(values, shape).unwrap())).cast(dtype).unwrap()
}

thread_local!(static DEVICE: warpwright::Device = device());

fn flat(values: &[f64], dtype: DType) -> AnyTensor {
    tensor(values, &[values.len()], dtype)
}

#[track_caller]
fn check(result: warpwright::Result<AnyTensor>, dtype: DType, expected: &[f64]) {
    let result = result.unwrap();
    assert_eq!(
        (result.dtype(), result.cast(F64).unwrap().to_vec::<f64>().unwrap()),
        (dtype, expected.into())
    );
}

#[test]
fn promotion_is_that_of_numpy() {
    // `numpy.result_type` of each row and column, in NumPy's own letters.
    let table = [
        "?bhilBHILefd",
        "bbhilhildefd",
        "hhhilhildffd",
        "iiiiliildddd",
        "lllllllldddd",
        "BhhilBHILefd",
        "HiiilHHILffd",
        "IllllIIILddd",
        "LddddLLLLddd",
        "eefddefddefd",
        "fffddffddffd",
        "dddddddddddd",
    ];
    let types = [Bool, I8, I16, I32, I64, U8, U16, U32, U64, F16, F32, F64];
    for (row, a) in table.into_iter().zip(types) {
        for (letter, b) in row.chars().zip(types) {
            let expected = types[table[0].find(letter).unwrap()];
            assert_eq!(a.promote(b).unwrap(), expected, "{a:?} and {b:?}");
            let brain = |dtype| if dtype == F16 { BF16 } else { dtype };
            assert_eq!(brain(a).promote(brain(b)).unwrap(), brain(expected));
        }
    }
    assert_eq!(F16.promote(BF16).unwrap(), F32);
    assert_error(F8E4M3.promote(F32), &["F8E4M3", "cast"]);
}

#[test]
fn every_type_casts_to_every_other() {
    for from in DType::ALL {
        let x = flat(&[0.0, 1.0, 3.0, 96.0], from);
        for to in DType::ALL {
            check(
                x.cast(to),
                to,
                if from == Bool || to == Bool { &[0.0, 1.0, 1.0, 1.0] } else { &[0.0, 1.0, 3.0, 96.0] },
            );
        }
    }
}

#[test]
fn elementwise_operations_promote_in_one_pass() {
    let (bytes, signed) = (flat(&[200.0, 4.0], U8), tensor(&[-1.0, 100.0], &[2, 1], I8));
    check(bytes.binary(Arithmetic::Add, &signed), I16, &[199.0, 3.0, 300.0, 104.0]);
    check(bytes.binary(Arithmetic::Add, &bytes), U8, &[144.0, 8.0]);
    check(bytes.binary(Comparison::Greater, &signed), Bool, &[1.0, 1.0, 1.0, 0.0]);
    check(bytes.binary(Arithmetic::Div, &flat(&[8.0], BF16)), BF16, &[25.0, 0.5]);
    check(bytes.binary(Bitwise::Shr, &flat(&[2.0], I32)), I32, &[50.0, 1.0]);
    check(bytes.slice(0, 1..).unwrap().unary(Real::Sqrt), F32, &[2.0]);
    check(signed.unary(Unary::Square), I8, &[1.0, 16.0]);
    check(flat(&[0.0, 1.0], Bool).unary(Not), Bool, &[1.0, 0.0]);
    check(flat(&[0.0, 7.0], F32).select(&bytes, &flat(&[0.5], F16)), F16, &[0.5, 4.0]);
    assert_error(flat(&[1.0], F32).unary(Not), &["integers", "F32"]);
    assert_error(flat(&[1.0], F8E5M2).unary(Real::Exp), &["F8E5M2"]);
    assert_error(bytes.binary(Arithmetic::Add, &flat(&[1.0; 3], U8)), &["[2]", "[3]"]);
}

#[test]
fn a_large_transposed_view_is_no_special_case() {
    let values = Vec::from_iter((0..130 * 140).map(|i| f64::from(i % 101)));
    let expected = Vec::from_iter((0..130 * 140).map(|at| values[at % 130 * 140 + at / 130] + 0.5));
    check(
        tensor(&values, &[130, 140], U8).permute([1, 0]).unwrap().binary(Arithmetic::Add, &flat(&[0.5], F32)),
        F32,
        &expected,
    );
}

#[test]
fn reductions_and_scans_have_the_typed_results() {
    for dtype in [I8, U16, U32, U64, BF16, F64] {
        let (x, real) = (tensor(&[100.0, 4.0, 100.0, 1.0, 3.0, 2.0], &[2, 3], dtype), dtype.real().unwrap());
        let wide = if dtype.is_float() {
            dtype
        } else if dtype.is_signed() {
            I64
        } else {
            U64
        };
        check(x.reduce(Reduction::Sum, 1), wide, &[204.0, 6.0]);
        check(x.reduce(Reduction::Mean, 1), real, &[68.0, 2.0]);
        check(x.reduce(Reduction::ArgMin, ..), I64, &[3.0]);
        check(
            x.scan(Reduction::Max, Scan::along(1).reversed()),
            dtype,
            &[100.0, 100.0, 100.0, 3.0, 3.0, 2.0],
        );
    }
    let x = flat(&[-128.0, 5.0], I8);
    check(x.reduce(Reduction::MaxAbs, 0), I8, &[127.0]);
    check(x.scan(Reduction::Min, Scan::along(0).exclusive()), I8, &[127.0, -128.0]);
    check(
        flat(&[f64::NAN, 3.0, 5.0], F16).reduce_skipping_nan(Reduction::Variance { ddof: 1 }, 0),
        F16,
        &[2.0],
    );
    check(
        flat(&[1.0, 2.0, 4.0], F16).reduce_segments(Reduction::Mean, 0, &flat(&[0.0, 2.0, 3.0], U8)),
        F16,
        &[1.5, 4.0],
    );
    check(flat(&[3.0, 3.0], U8).softmax(&[0]), F32, &[0.5, 0.5]);
    assert_error(x.scan(Reduction::L2Norm, Scan::along(0)), &["L2Norm", "dispatch!"]);
}

#[test]
fn moves_keep_the_type_and_indices_may_have_any() {
    let (x, indices) = (flat(&[1.0, 2.0, 4.0], F8E4M3), flat(&[2.0, 0.0, 2.0], U16));
    check(x.gather(0, &indices), F8E4M3, &[4.0, 1.0, 4.0]);
    check(
        x.scatter(Destinations::Slices(0), &indices, &flat(&[5.0, 6.0, 7.0], I32)),
        F8E4M3,
        &[6.0, 2.0, 7.0],
    );
    check(
        flat(&[250.0; 3], U8).scatter_reduce(
            Destinations::Elements(0),
            &indices,
            &indices.unary(Unary::Square).unwrap(),
            Reduction::Sum,
        ),
        U8,
        &[250.0, 250.0, 2.0],
    );
    check(x.pad(&[(1, 0)], Padding::Constant(8)), F8E4M3, &[8.0, 1.0, 2.0, 4.0]);
    check(x.compress(&indices), F8E4M3, &[1.0, 4.0]);
    check(AnyTensor::stack(&[&indices, &flat(&[-1.0; 3], I8)], -1), I32, &[2.0, -1.0, 0.0, -1.0, 2.0, -1.0]);
    check(indices.sort(Sort::flat().descending()), U16, &[2.0, 2.0, 0.0]);
    check(indices.bincount(3), I64, &[1.0, 0.0, 2.0]);
    assert_error(x.gather(0, &x), &["integers", "F8E4M3"]);
}

#[test]
fn a_huge_index_is_reported_with_its_value() {
    let (x, huge) = (flat(&[1.0, 2.0, 4.0], F32), flat(&[1e30], U64));
    let (value, one) = (u64::MAX.to_string(), flat(&[1.0], F32));
    for result in [
        x.gather(0, &huge),
        x.index_select(0, &huge),
        x.gather_nd(&huge),
        x.scatter(Destinations::Elements(0), &huge, &one),
        x.scatter_reduce(Destinations::Slices(0), &huge, &one, Reduction::Sum),
        x.reduce_segments(Reduction::Sum, 0, &huge.repeat(&[2]).unwrap()),
    ] {
        assert_error(result.unwrap().to_bytes(), &[&value, "length 3"]);
    }
    assert_error(onnx("ReduceSum", &[&x, &huge], &Attributes::default()), &[&value]);
    check(x.gather_nd(&flat(&[-1.0], I8)), F32, &[4.0]);
}

#[test]
fn weights_are_not_narrowed_to_the_input() {
    let (x, large) = (flat(&[-1.0, 1.0], F16), flat(&[1e5], F32));
    check(x.layer_norm(&[0], &large, &flat(&[1e5, -1e5], F64), 0.0), F16, &[0.0, 0.0]);
    check(flat(&[0.0, 0.0], F16).rms_norm(&[0], &large, 1.0), F16, &[0.0, 0.0]);
}

#[test]
fn orders_and_counts_are_those_of_the_element_type() {
    let x = flat(&[3.0, -1.0, 3.0, 0.0], I8);
    let (sorted, positions) = x.sort_with_indices(Sort::flat()).unwrap();
    check(Ok(positions), I64, &[1.0, 3.0, 0.0, 2.0]);
    check(x.unique(), I8, &[-1.0, 0.0, 3.0]);
    check(sorted.search_sorted(&flat(&[3.0, 2.5], F16), false), I64, &[2.0, 2.0]);
    check(sorted.search_sorted(&flat(&[3.0, 255.0], U8), true), I64, &[4.0, 4.0]);
    check(x.histogram(2, -1.0..=3.0), I64, &[2.0, 2.0]);
    check(x.bitcast(U8).and_then(|x| x.repeat(&[2])), U8, &[3.0, 255.0, 3.0, 0.0, 3.0, 255.0, 3.0, 0.0]);
}

#[test]
fn bytes_types_and_sharing_are_checked() {
    let mut x = AnyTensor::from_bytes(&device(), &[1, 0, 0, 1], [2], U16).unwrap();
    assert_eq!(
        (x.to_vec::<u16>().unwrap(), x.flip(0).unwrap().to_bytes().unwrap()),
        (vec![1, 256], vec![0, 1, 1, 0])
    );
    assert_error(x.to_vec::<i16>(), &["U16", "I16"]);
    assert_error(AnyTensor::from_bytes(x.device(), &[0; 3], [2], U16), &["3 bytes"]);
    let view = x.flip(0).unwrap();
    assert_error(x.assign(&view), &["shares its memory"]);
    let copy = { view }.contiguous().unwrap();
    x.assign(&copy).unwrap();
    assert_eq!(x.to_vec::<u16>().unwrap(), [256, 1]);
}

#[test]
fn onnx_operators_have_their_defaults_and_types() {
    let (x, none) = (tensor(&[1.0, 5.0, 5.0, 4.0, 2.0, 0.0], &[2, 3], I32), Attributes::default);
    let run = |name: &str, inputs: &[&AnyTensor], attributes: Attributes| {
        onnx(name, inputs, &attributes).map(|mut outputs| outputs.pop().unwrap())
    };
    let (one, indices) = (flat(&[1.0], I64), tensor(&[1.0, 0.0, -1.0], &[1, 3], I64));
    assert_eq!(run("ReduceSum", &[&x], none()).unwrap().shape(), [1, 1]);
    check(run("ReduceSum", &[&x, &one], none()), I32, &[11.0, 6.0]);
    check(
        run("ReduceMax", &[&x], Attributes { noop_with_empty_axes: true, ..none() }),
        I32,
        &[1.0, 5.0, 5.0, 4.0, 2.0, 0.0],
    );
    check(
        run("ArgMax", &[&x], Attributes { axis: Some(1), select_last_index: true, ..none() }),
        I64,
        &[2.0, 0.0],
    );
    check(
        run("CumSum", &[&x, &one], Attributes { exclusive: true, reverse: true, ..none() }),
        I32,
        &[10.0, 5.0, 0.0, 2.0, 0.0, 0.0],
    );
    check(run("GatherElements", &[&x, &indices], none()), I32, &[4.0, 5.0, 0.0]);
    check(run("Gather", &[&x, &one], none()), I32, &[4.0, 2.0, 0.0]);
    check(
        run(
            "ScatterElements",
            &[&x, &indices, &indices],
            Attributes { reduction: Some(Reduction::Sum), ..none() },
        ),
        I32,
        &[1.0, 5.0, 5.0, 5.0, 2.0, -1.0],
    );
    check(run("TopK", &[&x, &one], Attributes { largest: Some(false), ..none() }), I64, &[0.0, 2.0]);
    check(run("Max", &[&one, &indices, &flat(&[2.0, 0.0, 0.0], I64)], none()), I64, &[2.0, 1.0, 1.0]);
    check(run("NonZero", &[&indices], none()), I64, &[0.0, 0.0, 0.0, 2.0]);
    check(run("LeakyRelu", &[&flat(&[-100.0], F32)], none()), F32, &[-1.0]);
    check(run("LayerNormalization", &[&flat(&[1.0, 5.0], F16), &one], none()), F16, &[-1.0, 1.0]);
    assert_eq!(
        run("ReduceL1", &[&flat(&[-(2f64.powi(53)), 1.0], I64)], none()).unwrap().to_vec::<i64>().unwrap(),
        [(1 << 53) + 1]
    );
    check(
        run(
            "Concat",
            &[&flat(&[1.0], I8), &flat(&[2.0], U8), &flat(&[3.0], F16)],
            Attributes { axis: Some(0), ..none() },
        ),
        F16,
        &[1.0, 2.0, 3.0],
    );
    assert_error(run("Selu", &[&x], Attributes { alpha: Some(2.0), ..none() }), &["`alpha`"]);
    assert_error(run("Conv", &[&x], none()), &["`Conv`"]);
    assert_error(run("Add", &[&x], none()), &["`Add`", "1 inputs"]);
    assert_error(run("Cast", &[&x], none()), &["`to`"]);
}

#[test]
fn onnx_results_have_the_types_of_the_specification() {
    let run = |name: &str, inputs: &[&AnyTensor], attributes: Attributes| {
        onnx(name, inputs, &attributes).map(|mut outputs| outputs.remove(0))
    };
    let exact = || Attributes { epsilon: Some(0.0), ..Attributes::default() };
    check(run("RMSNormalization", &[&flat(&[1.0, 1.0], F16), &flat(&[1e5], F32)], exact()), F32, &[1e5, 1e5]);
    check(
        run("RMSNormalization", &[&flat(&[1e30, 1e30], F64), &flat(&[2.0], F16)], exact()),
        F16,
        &[2.0, 2.0],
    );
    check(run("Erf", &[&flat(&[0.0, 9.0], I32)], Attributes::default()), I32, &[0.0, 1.0]);
    let power = run("Pow", &[&flat(&[-3.0], I64), &flat(&[39.0], U64)], Attributes::default());
    assert_eq!(power.unwrap().to_vec::<i64>().unwrap(), [(-3i64).pow(39)]);

    let infinite = flat(&[f64::NEG_INFINITY], F32);
    check(infinite.cast(F8E5M2), F8E5M2, &[f64::NEG_INFINITY]);
    check(
        run("Cast", &[&infinite], Attributes { to: Some(F8E5M2), ..Attributes::default() }),
        F8E5M2,
        &[-57344.0],
    );
}

#[test]
fn onnx_ignores_no_attribute() {
    let (x, index, none) = (flat(&[1.0, 2.0], F32), flat(&[0.0], I64), Attributes::default);
    assert_error(
        onnx("ReduceSum", &[&x], &Attributes { axis: Some(0), ..none() }),
        &["`ReduceSum`", "`axis`"],
    );
    assert_error(onnx("Relu", &[&x], &Attributes { reverse: true, ..none() }), &["`reverse`"]);
    let batched = Attributes { others: vec!["batch_dims".into()], ..none() };
    assert_error(onnx("GatherND", &[&x, &index], &batched), &["`batch_dims`"]);
    assert_error(onnx("CumSum", &[&x, &index], &Attributes { axis: Some(0), ..none() }), &["also given"]);
}
