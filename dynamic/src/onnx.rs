//! Operators by their ONNX names.

use crate::{AnyTensor, Attributes, BinaryOp, DType, Destinations, Reduction, UnaryOp};
use warpwright::{Error, Result};
use warpwright_prims::elementwise::{Arithmetic, Bitwise, Comparison, Not, Real, Test, Unary};
use warpwright_prims::{Elementwise, Scan};

fn unary(name: &str, attributes: &Attributes) -> Option<UnaryOp> {
    let alpha = |default: f64| attributes.alpha.unwrap_or(default);
    let real = match name {
        "Neg" => return Some(Unary::Neg.into()),
        "Abs" => return Some(Unary::Abs.into()),
        "Sign" => return Some(Unary::Sign.into()),
        "Relu" => return Some(Unary::Relu.into()),
        "Floor" => return Some(Unary::Floor.into()),
        "Ceil" => return Some(Unary::Ceil.into()),
        "Round" => return Some(Unary::Round.into()),
        "IsNaN" => return Some(Test::IsNan.into()),
        "IsInf" => return Some(Test::IsInf.into()),
        "Not" => return Some(Test::LogicalNot.into()),
        "BitwiseNot" => return Some(Not.into()),
        "Sqrt" => Real::Sqrt,
        "Reciprocal" => Real::Recip,
        "Exp" => Real::Exp,
        "Log" => Real::Ln,
        "Sin" => Real::Sin,
        "Cos" => Real::Cos,
        "Tan" => Real::Tan,
        "Asin" => Real::Asin,
        "Acos" => Real::Acos,
        "Atan" => Real::Atan,
        "Sinh" => Real::Sinh,
        "Cosh" => Real::Cosh,
        "Tanh" => Real::Tanh,
        "Asinh" => Real::Asinh,
        "Acosh" => Real::Acosh,
        "Atanh" => Real::Atanh,
        "Erf" => Real::Erf,
        "LeakyRelu" => Real::LeakyRelu(alpha(0.01)),
        "Elu" => Real::Elu(alpha(1.0)),
        "Selu" => Real::Selu,
        "Celu" => Real::Celu(alpha(1.0)),
        "Gelu" if attributes.approximate => Real::GeluTanh,
        "Gelu" => Real::Gelu,
        "Mish" => Real::Mish,
        "Sigmoid" => Real::Sigmoid,
        "HardSigmoid" => Real::HardSigmoid(alpha(0.2), attributes.beta.unwrap_or(0.5)),
        "HardSwish" => Real::HardSwish,
        "Softplus" => Real::Softplus,
        "Softsign" => Real::Softsign,
        _ => return None,
    };
    Some(real.into())
}

fn binary(name: &str, attributes: &Attributes) -> Option<BinaryOp> {
    Some(match name {
        "Add" | "Sum" => Arithmetic::Add.into(),
        "Sub" => Arithmetic::Sub.into(),
        "Mul" => Arithmetic::Mul.into(),
        "Div" => Arithmetic::Div.into(),
        "Mod" if attributes.fmod => Arithmetic::Rem.into(),
        "Mod" => Arithmetic::ModFloor.into(),
        "Pow" => Arithmetic::Pow.into(),
        "Max" => Arithmetic::Maximum.into(),
        "Min" => Arithmetic::Minimum.into(),
        "PRelu" => Arithmetic::Prelu.into(),
        "BitwiseAnd" => Bitwise::And.into(),
        "BitwiseOr" => Bitwise::Or.into(),
        "BitwiseXor" => Bitwise::Xor.into(),
        "BitShift" if attributes.shifts_right => Bitwise::Shr.into(),
        "BitShift" => Bitwise::Shl.into(),
        "Equal" => Comparison::Equal.into(),
        "Less" => Comparison::Less.into(),
        "LessOrEqual" => Comparison::LessEqual.into(),
        "Greater" => Comparison::Greater.into(),
        "GreaterOrEqual" => Comparison::GreaterEqual.into(),
        "And" => Comparison::LogicalAnd.into(),
        "Or" => Comparison::LogicalOr.into(),
        "Xor" => Comparison::LogicalXor.into(),
        _ => return None,
    })
}

fn reduction(name: &str) -> Option<Reduction> {
    Some(match name {
        "ReduceSum" => Reduction::Sum,
        "ReduceProd" => Reduction::Prod,
        "ReduceMean" => Reduction::Mean,
        "ReduceMax" => Reduction::Max,
        "ReduceMin" => Reduction::Min,
        "ReduceL1" => Reduction::L1Norm,
        "ReduceL2" => Reduction::L2Norm,
        "ReduceSumSquare" => Reduction::SumSquares,
        "ReduceLogSumExp" => Reduction::LogSumExp,
        _ => return None,
    })
}

/// The numbers that are given either as an attribute or as an input.
fn listed(attribute: Option<Vec<isize>>, input: Option<&&AnyTensor>) -> Result<Vec<isize>> {
    let Some(input) = input else { return Ok(attribute.unwrap_or_default()) };
    if let Some(attribute) = attribute {
        return Err(Error::Type(format!("the attribute {attribute:?} is also given as an input")));
    }
    let fitting = |number: i128| {
        isize::try_from(number)
            .map_err(|_| Error::Shape(format!("{number} is too large for an axis or a count")))
    };
    input.integers()?.eval()?.to_vec()?.into_iter().map(fitting).collect()
}

/// Runs the ONNX operator `name`, and returns its outputs. `docs/dynamic.md` lists the names.
///
/// Results have the types that ONNX gives them. Where ONNX wants equal types and they differ, they are promoted.
///
/// ```
/// # extern crate warpwright_runtime as warpwright;
/// # use {warpwright::prelude::*, warpwright_dynamic::{AnyTensor, Attributes, onnx}};
/// let x = AnyTensor::from(Device::any()?.upload(&[1, 2, 3, 4], [2, 2])?);
/// let sums = onnx("ReduceSum", &[&x], &Attributes { axes: Some(vec![1]), ..Attributes::default() })?;
/// assert_eq!((sums[0].shape(), sums[0].to_vec::<i32>()?), (&[2, 1][..], vec![3, 7]));
/// # Ok::<(), warpwright::Error>(())
/// ```
#[inline]
#[track_caller]
pub fn onnx(name: &str, inputs: &[&AnyTensor], attributes: &Attributes) -> Result<Vec<AnyTensor>> {
    let _call = warpwright::CallSite::enter();
    attributes.check(name)?;
    let needs = |what: &str| Error::Type(format!("the ONNX operator `{name}` needs {what}"));
    let (axis, keep, epsilon) = (
        |default: isize| attributes.axis.unwrap_or(default),
        attributes.keepdims.unwrap_or(true),
        attributes.epsilon.unwrap_or(1e-5),
    );
    let trailing = |x: &AnyTensor| {
        x.layout().axis(axis(-1)).map(|first| Vec::from_iter(first as isize..x.shape().len() as isize))
    };
    let scatter = |x: &AnyTensor, to: Destinations, indices: &AnyTensor, updates: &AnyTensor| match attributes
        .reduction
    {
        Some(op) => x.scatter_reduce(to, indices, updates, op),
        None => x.scatter(to, indices, updates),
    };
    let output = match (name, inputs) {
        ("Selu", _) if attributes.alpha.is_some_and(|alpha| alpha as f32 != 1.673_263_2) => {
            Err(needs("its default `alpha`"))
        }
        ("Erf", [x]) => x.unary(Real::Erf)?.of_type(x.dtype()),
        (_, [x]) if let Some(op) = unary(name, attributes) => x.unary(op),
        // The two would promote to `f64`, which does not hold every integer. Powers that wrap have the same bits unsigned.
        ("Pow", [x, y]) if x.dtype().is_signed() && y.dtype() == DType::U64 => {
            x.cast(DType::U64)?.binary(Arithmetic::Pow, y)?.cast(x.dtype())
        }
        ("Pow", [x, y]) => x.binary(Arithmetic::Pow, y)?.of_type(x.dtype()),
        (_, [x, rest @ ..])
            if let Some(op) = binary(name, attributes)
                && (rest.len() == 1 || matches!(name, "Sum" | "Max" | "Min")) =>
        {
            rest.iter().try_fold((*x).clone(), |result, other| result.binary(op, other))
        }
        (_, [x] | [x, _]) if let Some(op) = reduction(name) => {
            let mut axes = listed(attributes.axes.clone(), inputs.get(1))?;
            if axes.is_empty() && !attributes.noop_with_empty_axes {
                axes.extend(0..x.shape().len() as isize);
            }
            match op {
                // The norm is a float, which does not hold every integer.
                Reduction::L1Norm if !x.dtype().is_float() => {
                    x.unary(Unary::Abs)?.reduce_as(Reduction::Sum, &axes, keep, x.dtype())
                }
                _ => x.reduce_as(op, &axes, keep, x.dtype().number()?),
            }
        }
        ("ArgMax" | "ArgMin", [x]) => {
            let (op, len) = (
                if name == "ArgMax" { Reduction::ArgMax } else { Reduction::ArgMin },
                x.shape()[x.layout().axis(axis(0))?],
            );
            let find = |x: &AnyTensor| x.reduce_as(op, &[axis(0)], keep, op.result(x.dtype())?);
            match attributes.select_last_index {
                true => AnyTensor::from(x.device().upload(&[len as i64 - 1], [])?)
                    .binary(Arithmetic::Sub, &find(&x.flip(axis(0))?)?),
                false => find(x),
            }
        }
        ("CumSum", [x] | [x, _]) => {
            let [axis] = listed(attributes.axis.map(|axis| vec![axis]), inputs.get(1))?[..] else {
                return Err(needs("one axis"));
            };
            let how = if attributes.exclusive { Scan::along(axis).exclusive() } else { Scan::along(axis) };
            x.scan_as(
                Reduction::Sum,
                if attributes.reverse { how.reversed() } else { how },
                x.dtype().number()?,
            )
        }
        ("TopK", [x] | [x, _]) => {
            let [k @ (0..)] = listed(attributes.k.map(|k| vec![k as isize]), inputs.get(1))?[..] else {
                return Err(needs("one k that is not negative"));
            };
            return x
                .top_k(k as usize, axis(-1), attributes.largest.unwrap_or(true))
                .map(|(values, indices)| vec![values, indices]);
        }
        ("Softmax", [x]) => x.softmax(&[axis(-1)]),
        ("LogSoftmax", [x]) => x.log_softmax(&[axis(-1)]),
        ("LayerNormalization", [x, scale]) => {
            x.layer_norm(&trailing(x)?, scale, &x.device().zeros::<u8>([])?.into(), epsilon)
        }
        ("LayerNormalization", [x, scale, bias]) => x.layer_norm(&trailing(x)?, scale, bias, epsilon),
        ("RMSNormalization", [x, scale]) => {
            let dtype = if scale.dtype().is_float() { scale.dtype() } else { x.dtype().real()? };
            x.rms_norm_as(&trailing(x)?, scale, epsilon, dtype)
        }
        ("Gather", [x, indices]) => x.index_select(axis(0), indices),
        ("GatherElements", [x, indices]) => x.gather(axis(0), indices),
        ("GatherND", [x, indices]) => x.gather_nd(indices),
        ("ScatterElements", [x, indices, updates]) => {
            scatter(x, Destinations::Elements(axis(0)), indices, updates)
        }
        ("ScatterND", [x, indices, updates]) => scatter(x, Destinations::Coordinates, indices, updates),
        ("Where", [mask, then, otherwise]) => mask.select(then, otherwise),
        ("Clip", [x, low, high]) => x.binary(Arithmetic::Maximum, low)?.binary(Arithmetic::Minimum, high),
        ("Cast", [x]) => x.cast_saturating(attributes.to.ok_or_else(|| needs("the attribute `to`"))?),
        ("Identity", [x]) => Ok((*x).clone()),
        ("Concat", [_, ..]) => {
            AnyTensor::concat(inputs, attributes.axis.ok_or_else(|| needs("the attribute `axis`"))?)
        }
        ("Transpose", [x]) => x.permute(
            attributes.perm.clone().unwrap_or_else(|| (0..x.shape().len() as isize).rev().collect()),
        ),
        ("NonZero", [x]) => x.nonzero()?.permute([1, 0]),
        _ => {
            Err(Error::Type(format!("there is no ONNX operator `{name}` with {} inputs here", inputs.len())))
        }
    };
    Ok(vec![output?])
}
