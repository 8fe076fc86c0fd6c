//! For each op, the call that a user would write and the host's reference.

use crate::Result;
use crate::case::{self, Case, Values, View};
use crate::data::{Operand, is_float, walk};
use crate::fold::{Element, Fold};
use crate::measure::{Expected, Reference, Task, Timing, measure};
use warpwright::prelude::*;

/// `None` if the library does not have the operation.
type Outcome = Result<Option<Timing>>;

pub fn run(device: &Device, case: &Case, task: Task) -> Outcome {
    match case.dtype.as_str() {
        "f16" => Bench::<f16>::new(device, case, task)?.float(),
        "bf16" => Bench::<bf16>::new(device, case, task)?.float(),
        "f32" => Bench::<f32>::new(device, case, task)?.float(),
        "f64" => Bench::<f64>::new(device, case, task)?.float(),
        "u8" => Bench::<u8>::new(device, case, task)?.numeric(),
        "i32" => Bench::<i32>::new(device, case, task)?.numeric(),
        _ => Bench::<i64>::new(device, case, task)?.numeric(),
    }
}

/// What every operation on integers needs.
trait Number: Numeric + op::Accumulate + prims::Key {}

impl<T: Numeric + op::Accumulate + prims::Key> Number for T {}

struct Bench<'a, T> {
    device: &'a Device,
    case: &'a Case,
    task: Task,
    x: Operand<T>,
}

type Call<'a, T> = &'a dyn Fn() -> warpwright::Result<DeviceTensor<T>>;

impl<T: Float + Number> Bench<'_, T> {
    fn float(&self) -> Outcome {
        let (x, at) = (&self.x.tensor, |at: &[usize]| self.x.at(at));
        match self.case.op.as_str() {
            "exp" => self.elementwise(&|i| at(i).exp(), &|| x.exp().eval()),
            "gelu" => self
                .elementwise(&|i| at(i) / 2.0 * (1.0 + libm::erf(at(i) / 2f64.sqrt())), &|| x.gelu().eval()),
            "swiglu" => {
                let (y, silu) = (self.second(x.shape())?, |i: &[usize]| at(i) / (1.0 + (-at(i)).exp()));
                // The chain rounds between its steps, and a near tie there may go either way.
                let slack = if size_of::<T>() == 2 { 8000.0 } else { 1.0 };
                let expected = |i: &[usize]| Expected {
                    value: silu(i) * y.at(i),
                    scale: slack * (silu(i) * y.at(i)).abs().max(1.0),
                };
                measure(
                    (self.device, self.task),
                    &Reference { shape: x.shape().into(), work: 1, at: &expected },
                    &|| x.silu().mul(y.tensor.cast()).eval(),
                )
            }
            "mean" => self.reduction(Fold::Mean, &at, &|axes| prims::reduce(x, op::Mean, axes)),
            "var" => {
                self.reduction(Fold::Variance, &at, &|axes| prims::reduce(x, op::Variance { ddof: 1 }, axes))
            }
            "sqdist" => {
                let y = self.second(x.shape())?;
                let expected = |i: &[usize]| f64::cast_from(T::cast_from(at(i) - y.at(i))).powi(2);
                self.reduction(Fold::Sum, &expected, &|axes| {
                    prims::reduce(x.sub(&y.tensor), op::SumSquares, axes)
                })
            }
            "softmax" => {
                let axis = self.axis()?;
                let expected = |output: &[usize]| {
                    let mut start = output.to_vec();
                    start[axis] = 0;
                    let value = at(output).exp()
                        / Fold::Sum.over(start, x.shape(), &[axis], x.shape()[axis], &|i| at(i).exp()).value;
                    Expected { value, scale: value.max(if size_of::<T>() == 2 { 0.04 } else { 0.0 }) }
                };
                self.lines(axis, x.shape().into(), &expected, &|| prims::softmax(x, axis as isize))
            }
            _ => self.numeric(),
        }
    }
}

impl<'a, T: Number> Bench<'a, T> {
    fn new(device: &'a Device, case: &'a Case, task: Task) -> Result<Self> {
        let values = if case.has_indices() { Values::Random } else { case.values };
        // Keys fill four bytes. Other integers are small enough that their sums stay exact in `f64`.
        let bound = if matches!(&*case.op, "sort" | "topk") { 1 << 31 } else { 1 << 20 };
        Ok(Self {
            device,
            case,
            task,
            x: Operand::values(device, &case.base, &case.view, (1, values), bound)?,
        })
    }

    fn second(&self, shape: &[usize]) -> Result<Operand<T>> {
        Operand::values(self.device, shape, &View::Whole, (2, Values::Random), 1 << 20)
    }

    fn numeric(&self) -> Outcome {
        let (x, at) = (&self.x.tensor, |at: &[usize]| self.x.at(at));
        match (self.case.op.as_str(), self.case.arg.as_str()) {
            ("neg", _) => self.elementwise(&|i| wrapped::<T>(-at(i)), &|| x.neg().eval()),
            ("add", shape) => {
                let y = self.second(&case::shape(shape)?)?;
                let shape = prims::Source::shape(&x.add(&y.tensor))?.to_vec();
                let reference = Reference { shape, work: 1, at: &|i| wrapped::<T>(at(i) + y.at(i)).into() };
                measure((self.device, self.task), &reference, &|| x.add(&y.tensor).eval())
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
            ("scatter_add" | "index_add", _) => self.scatter(),
            ("sort", _) => self.ranked(None, &|axis| prims::sort(x, axis)),
            ("topk", _) => {
                let k = self.case.extra()?[0];
                self.ranked(Some(k), &|axis| Ok(prims::top_k(x, k, axis)?.0))
            }
            ("compact", _) => {
                let kept = Vec::from_iter(self.all().into_iter().filter(|&value| value > 0.0));
                let select = || prims::select_if(x, device_fn!(|x: T| x > T::ZERO));
                if select()?.len()? != kept.len() {
                    return Err(format!("it keeps {} elements, not {}", select()?.len()?, kept.len()).into());
                }
                let reference =
                    Reference { shape: vec![kept.len()], work: 1, at: &|at| Expected::exactly(kept[at[0]]) };
                measure((self.device, self.task), &reference, &|| {
                    select()?.values.into_sliced(0, ..kept.len())
                })
            }
            ("histogram", bins) => {
                let bins = bins
                    .parse::<std::num::NonZero<usize>>()
                    .map_err(|_| format!("`{bins}` is no number of bins"))?
                    .get();
                let ((low, high), mut counts) = (self.x.range(), vec![0.0; bins]);
                let edges = Vec::from_iter((1..bins).map(|i| low + i as f64 * ((high - low) / bins as f64)));
                for value in self.all() {
                    counts[edges.partition_point(|&edge| edge <= value)] += 1.0;
                }
                let reference =
                    Reference { shape: vec![bins], work: 1, at: &|at| Expected::exactly(counts[at[0]]) };
                measure((self.device, self.task), &reference, &|| prims::histogram(x, bins, low..=high))
            }
            _ => Ok(None),
        }
    }

    fn elementwise<Out: Numeric>(&self, expected: Element, call: Call<Out>) -> Outcome {
        measure(
            (self.device, self.task),
            &Reference { shape: self.x.tensor.shape().into(), work: 1, at: &|at| expected(at).into() },
            call,
        )
    }

    fn cast<Out: Numeric>(&self) -> Outcome {
        let expected =
            |at: &[usize]| if is_float::<T>() { self.x.at(at) } else { wrapped::<Out>(self.x.at(at)) };
        self.elementwise(&expected, &|| self.x.tensor.cast::<Out>().eval())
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
            (self.device, self.task),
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
        measure(
            (self.device, self.task),
            &Reference { shape: shape.into(), work: shape[axis], at: &expected },
            &|| call(axis as isize),
        )
    }

    /// All elements, in row-major order.
    fn all(&self) -> Vec<f64> {
        let (shape, mut values) = (self.x.tensor.shape(), Vec::new());
        walk(vec![0; shape.len()], shape, &Vec::from_iter(0..shape.len()), self.x.tensor.len(), |at| {
            values.push(self.x.at(at))
        });
        values
    }

    /// The elements along `axis` through the coordinates `at`.
    fn line(&self, axis: usize, at: &[usize]) -> impl Iterator<Item = f64> {
        let mut at = at.to_vec();
        (0..self.x.tensor.shape()[axis]).map(move |position| {
            at[axis] = position;
            self.x.at(&at)
        })
    }

    fn lines<Out: Numeric>(
        &self,
        axis: usize,
        shape: Vec<usize>,
        at: &(dyn Fn(&[usize]) -> Expected + Sync),
        call: Call<Out>,
    ) -> Outcome {
        measure((self.device, self.task), &Reference { shape, work: self.x.tensor.shape()[axis], at }, call)
    }

    /// The `top` largest elements of each line, or else all in ascending order.
    fn ranked(
        &self,
        top: Option<usize>,
        call: &dyn Fn(isize) -> warpwright::Result<DeviceTensor<T>>,
    ) -> Outcome {
        let (axis, mut shape) = (self.axis()?, self.x.tensor.shape().to_vec());
        let len = shape[axis];
        shape[axis] = top.unwrap_or(len);
        let expected = |output: &[usize]| {
            let rank = if top.is_some() { len - 1 - output[axis] } else { output[axis] };
            Expected::exactly(
                *Vec::from_iter(self.line(axis, output)).select_nth_unstable_by(rank, f64::total_cmp).1,
            )
        };
        self.lines(axis, shape, &expected, &|| call(axis as isize))
    }

    /// Indices that broadcast to the shape of what they pick, that shape, and whether they pick whole slices.
    fn indices(&self) -> Result<(Operand<i64>, Vec<usize>, bool)> {
        let (axis, x, extra, picks_slices) =
            (self.axis()?, &self.x.tensor, self.case.extra()?, self.case.op.starts_with("index"));
        let (mut own, mut shape) = (extra.clone(), extra.clone());
        if picks_slices {
            (own, shape) = (vec![1; x.rank()], x.shape().into());
            (own[axis], shape[axis]) = (extra[0], extra[0]);
        }
        Ok((Operand::indices(self.device, &own, x.shape()[axis], self.case.values)?, shape, picks_slices))
    }

    fn gather(&self) -> Outcome {
        let (axis, x, (indices, shape, picks_slices)) = (self.axis()?, &self.x.tensor, self.indices()?);
        let expected = |output: &[usize]| {
            let mut at = output.to_vec();
            at[axis] = indices.at(output) as usize;
            Expected::exactly(self.x.at(&at))
        };
        let list = indices.tensor.reshape([indices.tensor.len()])?;
        let call = || match picks_slices {
            true => prims::index_select(x, axis as isize, &list),
            false => prims::gather(x, axis as isize, &indices.tensor),
        };
        measure((self.device, self.task), &Reference { shape, work: 1, at: &expected }, &call)
    }

    fn scatter(&self) -> Outcome {
        let (axis, x, (indices, shape, picks_slices)) = (self.axis()?, &self.x.tensor, self.indices()?);
        let (updates, list) = (self.second(&shape)?, indices.tensor.reshape([indices.tensor.len()])?);
        let expected = |output: &[usize]| {
            let mut start = output.to_vec();
            start[axis] = 0;
            let is_reached = start.iter().zip(&shape).all(|(at, len)| at < len);
            let own = |at: &[usize]| {
                if is_reached && indices.at(at) as usize == output[axis] { updates.at(at) } else { 0.0 }
            };
            let Expected { value, scale } = Fold::Sum.over(start, &shape, &[axis], shape[axis], &own);
            Expected { value: wrapped::<T>(value + self.x.at(output)), scale: scale + 2.0 }
        };
        let call = || match picks_slices {
            true => prims::index_add(x, axis as isize, &list, &updates.tensor),
            false => prims::scatter_add(x, axis as isize, &indices.tensor, &updates.tensor),
        };
        measure(
            (self.device, self.task),
            &Reference { shape: x.shape().into(), work: shape[axis], at: &expected },
            &call,
        )
    }
}

/// `value`, wrapped as arithmetic on `T` is.
fn wrapped<T: Numeric>(value: f64) -> f64 {
    if is_float::<T>() { value } else { f64::cast_from(T::cast_from(value as i64)) }
}
