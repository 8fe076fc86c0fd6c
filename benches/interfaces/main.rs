//! Times the suite's cases through the other interfaces: `interfaces [CASES [NAME...]]`.
//!
//! Each line of output is a case's name, `dynamic` for run-time types or `own` for a user's operator, and microseconds per call.
#![allow(dead_code, reason = "the suite's modules also serve its checks")]

#[path = "../suite/case.rs"]
mod case;
#[path = "../suite/data.rs"]
mod data;
#[path = "../suite/timing.rs"]
mod timing;

use case::{Case, Values, View};
use data::Operand;
use warpwright::dynamic::{AnyTensor, DType, Destinations, Reduction, dispatch};
use warpwright::prelude::*;
use warpwright::prims::elementwise::{Arithmetic, Real, Unary};
use warpwright::prims::{Scan, Sort};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// A sum as a user would write it.
#[device]
struct Total;

#[device]
impl op::Operator<f32> for Total {
    type State = f32;
    type Output = f32;
    const COMMUTES: bool = true;

    fn identity(&self) -> f32 {
        0.0
    }

    fn lift(&self, value: f32, _: usize) -> f32 {
        value
    }

    fn combine(&self, left: f32, right: f32) -> f32 {
        left + right
    }

    fn finish(&self, sum: f32, _: usize) -> f32 {
        sum
    }
}

fn dtype(name: &str) -> DType {
    DType::ALL
        .into_iter()
        .find(|dtype| format!("{dtype:?}").eq_ignore_ascii_case(name))
        .expect("the case's types are checked")
}

fn operand(device: &Device, case: &Case, shape: &[usize], view: &View) -> Result<AnyTensor> {
    dispatch!(dtype(&case.dtype), Numeric, |T| Ok(Operand::<T>::values(
        device,
        shape,
        view,
        (1, Values::Random),
        1 << 31
    )?
    .tensor
    .into()))
}

fn time<T>(
    case: &Case,
    interface: &str,
    device: &Device,
    call: impl Fn() -> warpwright::Result<T>,
) -> Result<()> {
    call()?;
    println!("{}\t{interface}\t{:.1}", case.name, timing::median_micros(device, &mut || call().map(drop))?);
    Ok(())
}

fn run(device: &Device, case: &Case) -> Result<()> {
    let (x, op) = (operand(device, case, &case.base, &case.view)?, case.op.as_str());
    let axes = Vec::from_iter(case.axes().unwrap_or_default().into_iter().map(|axis| axis as isize));
    let (axis, extra) = (axes.first().copied().unwrap_or(0), case.extra().unwrap_or_default());
    let mut shape = if op == "add" { case::shape(&case.arg)? } else { x.shape().into() };
    let mut indices = x.clone();
    if case.has_indices() {
        indices = Operand::<i64>::indices(device, &extra, shape[axis as usize], case.values)?.tensor.into();
        if op.starts_with("index") { shape[axis as usize] = extra[0] } else { shape.clone_from(&extra) }
    }
    let (y, fold) = (operand(device, case, &shape, &View::Whole)?, |op| x.reduce(op, &axes));
    time(case, "dynamic", device, || match op {
        "exp" => x.unary(Real::Exp),
        "gelu" => x.unary(Real::Gelu),
        "neg" => x.unary(Unary::Neg),
        "add" => x.binary(Arithmetic::Add, &y),
        "swiglu" => x.unary(Real::Silu)?.binary(Arithmetic::Mul, &y),
        "sqdist" => x.binary(Arithmetic::Sub, &y)?.reduce(Reduction::SumSquares, &axes),
        "cast" => x.cast(dtype(&case.arg)),
        "contiguous" => x.contiguous(),
        "sum" => fold(Reduction::Sum),
        "max" => fold(Reduction::Max),
        "mean" => fold(Reduction::Mean),
        "var" => fold(Reduction::Variance { ddof: 1 }),
        "argmax" => fold(Reduction::ArgMax),
        "cumsum" => x.scan(Reduction::Sum, Scan::along(axis)),
        "cummax" => x.scan(Reduction::Max, Scan::along(axis)),
        "softmax" => x.softmax(&axes),
        "gather" => x.gather(axis, &indices),
        "index_select" => x.index_select(axis, &indices),
        "scatter_add" => x.scatter_reduce(Destinations::Elements(axis), &indices, &y, Reduction::Sum),
        "index_add" => x.scatter_reduce(Destinations::Slices(axis), &indices, &y, Reduction::Sum),
        "sort" => x.sort(Sort::along(axis)),
        "topk" => Ok(x.top_k(extra[0], axis, true)?.0),
        "compact" => x.compress(&x.unary(Unary::Relu)?),
        _ => x.histogram(
            case.arg.parse().unwrap_or(0),
            if x.dtype().is_float() { -2.0..=2.0 } else { 0.0..=256.0 },
        ),
    })?;

    let (Ok(x), Ok(y)) = (x.typed::<f32>(), y.typed::<f32>()) else { return Ok(()) };
    match op {
        "exp" => time(case, "own", device, || prims::map(&x, device_fn!(|x: f32| x.exp()))),
        "add" => time(case, "own", device, || prims::map((&x, &y), device_fn!(|a: f32, b: f32| a + b))),
        "sum" => time(case, "own", device, || prims::reduce(&x, Total, &axes)),
        "cumsum" => time(case, "own", device, || prims::scan(&x, Total, axis)),
        _ => Ok(()),
    }
}

fn main() -> Result<()> {
    let (cases, device) =
        (Case::choose(std::env::args().skip(1).filter(|arg| arg != "--bench").collect())?, Device::any()?);
    eprintln!("running on {device}");
    cases.iter().try_for_each(|case| run(&device, case))
}
