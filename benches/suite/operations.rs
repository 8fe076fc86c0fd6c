//! For each op, the call that a user would write and the host's reference.

use crate::Result;
use crate::case::{self, Case, View};
use crate::data::{Operand, is_float, walk};
use crate::measure::{Expected, Reference, Timing, measure};
use warpwright::prelude::*;

/// `None` if the library does not have the operation.
type Outcome = Result<Option<Timing>>;

pub fn run(device: &Device, case: &Case) -> Outcome {
    match case.dtype.as_str() {
        "f16" => Bench::<f16>::new(device, case)?.float(),
        "bf16" => Bench::<bf16>::new(device, case)?.float(),
        "f32" => Bench::<f32>::new(device, case)?.float(),
        "f64" => Bench::<f64>::new(device, case)?.float(),
        "u8" => Bench::<u8>::new(device, case)?.numeric(),
        "i32" => Bench::<i32>::new(device, case)?.numeric(),
        _ => Bench::<i64>::new(device, case)?.numeric(),
    }
}

struct Bench<'a, T> {
    device: &'a Device,
    case: &'a Case,
    x: Operand<T>,
}

type Call<'a, T> = &'a dyn Fn() -> warpwright::Result<DeviceTensor<T>>;
type Element<'a> = &'a (dyn Fn(&[usize]) -> f64 + Sync);

#[derive(Clone, Copy)]
enum Fold {
    Sum,
    Mean,
    Max,
    ArgMax,
}

impl<T: Float + op::Accumulate<Wide: Float>> Bench<'_, T> {
    fn float(&self) -> Outcome {
        let (x, at) = (&self.x.tensor, |at: &[usize]| self.x.at(at));
        match self.case.op.as_str() {
            "exp" => self.elementwise(&|i| at(i).exp(), &|| prims::map(x, device_fn!(|x: T| x.exp()))),
            "gelu" => self.elementwise(&|i| at(i) / 2.0 * (1.0 + libm::erf(at(i) / 2f64.sqrt())), &|| {
                prims::map(x, device_fn!(|x: T| T::cast_from(gelu(T::Wide::cast_from(x)))))
            }),
            "swiglu" => {
                let y = self.second(x.shape())?;
                self.elementwise(&|i| at(i) / (1.0 + (-at(i)).exp()) * y.at(i), &|| {
                    prims::map(
                        (x, &y.tensor),
                        device_fn!(|a: T, b: T| T::cast_from(
                            silu(T::Wide::cast_from(a)) * T::Wide::cast_from(b)
                        )),
                    )
                })
            }
            "mean" => self.reduction(Fold::Mean, &at, &|axes| prims::reduce(x, op::Mean, axes)),
            "sqdist" => {
                let y = self.second(x.shape())?;
                let square = device_fn!(|a: T, b: T| (T::Wide::cast_from(a) - T::Wide::cast_from(b)).powi(2));
                let narrow = device_fn!(|square: T::Wide| T::cast_from(square));
                let squares = prims::lazy(prims::lazy((x, &y.tensor), square), narrow);
                let expected = |i: &[usize]| f64::cast_from(T::cast_from((at(i) - y.at(i)).powi(2)));
                self.reduction(Fold::Sum, &expected, &|axes| prims::reduce(squares, op::Sum, axes))
            }
            _ => self.numeric(),
        }
    }
}

#[device]
fn gelu<T: Float>(x: T) -> T {
    x * T::from_f32(0.5) * (T::ONE + (x * T::cast_from(std::f64::consts::FRAC_1_SQRT_2)).erf())
}

#[device]
fn silu<T: Float>(x: T) -> T {
    x / (T::ONE + (-x).exp())
}

impl<'a, T: Numeric + op::Accumulate> Bench<'a, T> {
    fn new(device: &'a Device, case: &'a Case) -> Result<Self> {
        Ok(Self { device, case, x: Operand::values(device, &case.base, &case.view, 1)? })
    }

    fn second(&self, shape: &[usize]) -> Result<Operand<T>> {
        Operand::values(self.device, shape, &View::Whole, 2)
    }

    fn numeric(&self) -> Outcome {
        let (x, at) = (&self.x.tensor, |at: &[usize]| self.x.at(at));
        match (self.case.op.as_str(), self.case.arg.as_str()) {
            ("neg", _) => self.elementwise(&|i| wrapped::<T>(-at(i)), &|| {
                prims::map(x, device_fn!(|x: T| (T::ZERO - T::ONE) * x))
            }),
            ("add", shape) => {
                let y = self.second(&case::shape(shape)?)?;
                let add = device_fn!(|a: T, b: T| a + b);
                let shape = prims::Source::shape(&prims::lazy((x, &y.tensor), add))?.to_vec();
                let reference = Reference { shape, work: 1, at: &|i| wrapped::<T>(at(i) + y.at(i)).into() };
                measure(self.device, &reference, &|| prims::map((x, &y.tensor), add))
            }
            ("contiguous", _) => self.elementwise(&at, &|| prims::contiguous(x)),
            ("cast", "f16") => self.cast::<f16>(),
            ("cast", "bf16") => self.cast::<bf16>(),
            ("cast", "f32") => self.cast::<f32>(),
            ("cast", "f64") => self.cast::<f64>(),
            ("cast", "u8") => self.cast::<u8>(),
            ("cast", "i32") => self.cast::<i32>(),
            ("cast", _) => self.cast::<i64>(),
            ("sum", _) => self.reduction(Fold::Sum, &at, &|axes| prims::reduce(x, op::Sum, axes)),
            ("max", _) => self.reduction(Fold::Max, &at, &|axes| prims::reduce(x, op::Max, axes)),
            ("argmax", _) => self.reduction(Fold::ArgMax, &at, &|axes| prims::reduce(x, op::ArgMax, axes)),
            ("cumsum", _) => self.scan(Fold::Sum, &|axis| prims::scan(x, op::Sum, axis)),
            ("cummax", _) => self.scan(Fold::Max, &|axis| prims::scan(x, op::Max, axis)),
            ("gather" | "index_select", _) => self.gather(),
            _ => Ok(None),
        }
    }

    fn elementwise<Out: Numeric>(&self, expected: Element, call: Call<Out>) -> Outcome {
        measure(
            self.device,
            &Reference { shape: self.x.tensor.shape().into(), work: 1, at: &|at| expected(at).into() },
            call,
        )
    }

    fn cast<Out: Numeric>(&self) -> Outcome {
        let expected =
            |at: &[usize]| if is_float::<T>() { self.x.at(at) } else { wrapped::<Out>(self.x.at(at)) };
        self.elementwise(&expected, &|| prims::map(&self.x.tensor, device_fn!(|x: T| Out::cast_from(x))))
    }

    fn reduction<Out: Numeric>(
        &self,
        fold: Fold,
        element: Element,
        call: &dyn Fn(&[isize]) -> warpwright::Result<DeviceTensor<Out>>,
    ) -> Outcome {
        let (axes, shape) = (self.case.axes()?, self.x.tensor.shape());
        let (kept, work) = (
            Vec::from_iter((0..shape.len()).filter(|axis| !axes.contains(axis))),
            axes.iter().map(|&axis| shape[axis]).product(),
        );
        let expected = |output: &[usize]| {
            let mut start = vec![0; shape.len()];
            kept.iter().zip(output).for_each(|(&axis, &coordinate)| start[axis] = coordinate);
            fold.over(start, shape, &axes, work, element)
        };
        let signed = Vec::from_iter(axes.iter().map(|&axis| axis as isize));
        measure(
            self.device,
            &Reference { shape: kept.iter().map(|&axis| shape[axis]).collect(), work, at: &expected },
            &|| call(&signed),
        )
    }

    fn axis(&self) -> Result<usize> {
        match self.case.axes()?[..] {
            [axis] => Ok(axis),
            _ => Err(format!("`{}` takes one axis, not `{}`", self.case.op, self.case.arg).into()),
        }
    }

    fn scan<Out: Numeric>(
        &self,
        fold: Fold,
        call: &dyn Fn(isize) -> warpwright::Result<DeviceTensor<Out>>,
    ) -> Outcome {
        let (axis, shape) = (self.axis()?, self.x.tensor.shape());
        let expected = |output: &[usize]| {
            let mut start = output.to_vec();
            start[axis] = 0;
            fold.over(start, shape, &[axis], output[axis] + 1, &|at| self.x.at(at))
        };
        measure(self.device, &Reference { shape: shape.into(), work: shape[axis], at: &expected }, &|| {
            call(axis as isize)
        })
    }

    /// `index_select` is a gather whose indices are broadcast along the other axes.
    fn gather(&self) -> Outcome {
        let (axis, x, extra) = (self.axis()?, &self.x.tensor, self.case.extra()?);
        let (mut own, mut shape) = (extra.clone(), extra.clone());
        if self.case.op == "index_select" {
            (own, shape) = (vec![1; x.rank()], x.shape().into());
            (own[axis], shape[axis]) = (extra[0], extra[0]);
        }
        let indices = Operand::<i64>::indices(self.device, &own, x.shape()[axis])?;
        let expected = |output: &[usize]| {
            let mut at = output.to_vec();
            at[axis] = indices.at(output) as usize;
            Expected { value: self.x.at(&at), scale: 0.0 }
        };
        let call = || prims::gather(x, axis as isize, &indices.tensor.broadcast_to(&shape)?);
        measure(self.device, &Reference { shape: shape.clone(), work: 1, at: &expected }, &call)
    }
}

/// `value`, wrapped as arithmetic on `T` is. Only `u8` overflows on these inputs.
fn wrapped<T: Numeric>(value: f64) -> f64 {
    if size_of::<T>() == 1 { value.rem_euclid(256.0) } else { value }
}

impl Fold {
    fn over(
        self,
        start: Vec<usize>,
        shape: &[usize],
        axes: &[usize],
        count: usize,
        element: Element,
    ) -> Expected {
        let (mut sum, mut squares, mut best, mut position) = (0.0, 0.0, (f64::NEG_INFINITY, 0.0), 0.0);
        walk(start, shape, axes, count, |at| {
            let value = element(at);
            (sum, squares) = (sum + value, squares + value * value);
            best = if value > best.0 { (value, position) } else { best };
            position += 1.0;
        });
        // Partial sums of random values are about as large as their norm, or as the sum itself.
        let scale = 8.0 * f64::sqrt(squares) + 2.0 * f64::abs(sum);
        match self {
            Self::Sum => Expected { value: sum, scale },
            Self::Mean => Expected { value: sum / position, scale: scale / position },
            Self::Max => Expected { value: best.0, scale: 0.0 },
            Self::ArgMax => Expected { value: best.1, scale: 0.0 },
        }
    }
}
