//! Reductions and scans. Each runs in the narrowest of a few types that gives the typed call's result.

use crate::{AnyTensor, DType, dispatch};
use warpwright::prelude::*;
use warpwright::{Dims, Error, Result};
use warpwright_prims::op::{self, Operator};
use warpwright_prims::{self as prims, Axes, Offsets, Scan};

/// A built-in operator of [`op`], as a value.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs, reason = "each is the operator of that name")]
pub enum Reduction {
    Sum,
    Prod,
    SumSquares,
    Mean,
    Max,
    Min,
    MaxAbs,
    ArgMax,
    ArgMin,
    All,
    Any,
    CountNonzero,
    LogSumExp,
    L1Norm,
    L2Norm,
    LpNorm(f64),
    Variance { ddof: usize },
    Std { ddof: usize },
}

impl Reduction {
    /// The type of the result for elements of `dtype`.
    pub fn result(self, dtype: DType) -> Result<DType> {
        let real = dtype.real()?;
        Ok(match self {
            Self::Sum | Self::Prod | Self::SumSquares if dtype.is_unsigned() => DType::U64,
            Self::Sum | Self::Prod | Self::SumSquares if !dtype.is_float() => DType::I64,
            Self::Sum | Self::Prod | Self::SumSquares | Self::Max | Self::Min | Self::MaxAbs => dtype,
            Self::ArgMax | Self::ArgMin | Self::CountNonzero => DType::I64,
            Self::All | Self::Any => DType::Bool,
            _ => real,
        })
    }
}

/// What to do with an operator, once its types are known.
trait Job {
    fn run<T: Convert, O: Operator<T, Output: Convert>>(
        self,
        x: &AnyTensor,
        op: O,
        dtype: DType,
    ) -> Result<AnyTensor>;
}

struct Reducing<'a>(&'a [isize], bool);
struct Scanning(Scan);
struct Segmenting<'a>(isize, &'a AnyTensor);

impl Job for Reducing<'_> {
    fn run<T: Convert, O: Operator<T, Output: Convert>>(
        self,
        x: &AnyTensor,
        op: O,
        dtype: DType,
    ) -> Result<AnyTensor> {
        let reduced = x.layout().axes(self.0)?;
        let kept: Dims =
            (0..).zip(x.shape()).map(|(axis, &len)| if reduced.contains(&axis) { 1 } else { len }).collect();
        let results = AnyTensor::written(x.device(), &kept, dtype, |target| {
            prims::reduce_into(x.read_as::<T>(), op, prims::Keep(self.0), target)
        })?;
        let dropped = (0..).zip(kept).filter(|(axis, _)| !reduced.contains(axis)).map(|(_, len)| len);
        if self.1 { Ok(results) } else { results.reshape(Dims::from_iter(dropped)) }
    }
}

impl Job for Scanning {
    fn run<T: Convert, O: Operator<T, Output: Convert>>(
        self,
        x: &AnyTensor,
        op: O,
        dtype: DType,
    ) -> Result<AnyTensor> {
        let seed = prims::scalar(op.identity());
        AnyTensor::written(x.device(), x.shape(), dtype, |target| {
            prims::scan_into(x.read_as::<T>(), op, self.0, seed, target)
        })
    }
}

impl Job for Segmenting<'_> {
    fn run<T: Convert, O: Operator<T, Output: Convert>>(
        self,
        x: &AnyTensor,
        op: O,
        dtype: DType,
    ) -> Result<AnyTensor> {
        let results = prims::reduce_segments(x.read_as::<T>(), op, self.0, Offsets(self.1.integers()?))?;
        AnyTensor::written(x.device(), results.shape(), dtype, |target| prims::copy(&results, target))
    }
}

/// Runs a job in `i64`, `f32` or `f64`; in a type that keeps the order of elements; or in a float.
macro_rules! run {
    ($job:expr, $x:expr, $dtype:expr, wide $op:expr) => {
        match $x.dtype().is_float() {
            true => run!($job, $x, $dtype, real $op),
            false => $job.run::<i64, _>($x, $op, $dtype),
        }
    };
    ($job:expr, $x:expr, $dtype:expr, ordered $op:expr) => {
        match $x.dtype() {
            own if own.is_float() => run!($job, $x, $dtype, real $op),
            DType::U64 => $job.run::<u64, _>($x, $op, $dtype),
            DType::U32 | DType::I64 => $job.run::<i64, _>($x, $op, $dtype),
            _ => $job.run::<i32, _>($x, $op, $dtype),
        }
    };
    ($job:expr, $x:expr, $dtype:expr, real $op:expr) => {
        match $x.dtype().real()? {
            DType::F64 => $job.run::<f64, _>($x, $op, $dtype),
            _ => $job.run::<f32, _>($x, $op, $dtype),
        }
    };
}

/// The operators that every job has.
fn run_common(job: impl Job, x: &AnyTensor, op: Reduction, dtype: DType, what: &str) -> Result<AnyTensor> {
    match op {
        Reduction::Sum => run!(job, x, dtype, wide op::Sum),
        Reduction::Prod => run!(job, x, dtype, wide op::Prod),
        Reduction::Mean => run!(job, x, dtype, real op::Mean),
        Reduction::Max => run!(job, x, dtype, ordered op::Max),
        Reduction::Min => run!(job, x, dtype, ordered op::Min),
        Reduction::LogSumExp => run!(job, x, dtype, real op::LogSumExp),
        _ => Err(Error::Type(format!(
            "there is no {what} with {op:?} for run-time types; reach the typed one with `dispatch!`"
        ))),
    }
}

impl AnyTensor {
    /// As [`prims::reduce`].
    #[inline]
    #[track_caller]
    pub fn reduce(&self, op: Reduction, axes: impl Axes) -> Result<Self> {
        let _call = warpwright::CallSite::enter();
        self.reduce_as(op, &signed(self, &axes)?, axes.are_kept(), op.result(self.dtype())?)
    }

    pub(crate) fn reduce_as(&self, op: Reduction, axes: &[isize], keep: bool, dtype: DType) -> Result<Self> {
        let job = Reducing(axes, keep);
        match op {
            Reduction::SumSquares => run!(job, self, dtype, wide op::SumSquares),
            Reduction::MaxAbs if matches!(self.dtype(), DType::I8 | DType::I16) => {
                let largest = Self::from(self.device().upload(&[(1i32 << (8 * dtype.size() - 1)) - 1], [])?);
                job.run::<i32, _>(self, op::MaxAbs, DType::I32)?
                    .binary(prims::elementwise::Arithmetic::Minimum, &largest)?
                    .cast(dtype)
            }
            Reduction::MaxAbs => run!(job, self, dtype, ordered op::MaxAbs),
            Reduction::ArgMax => run!(job, self, dtype, ordered op::ArgMax),
            Reduction::ArgMin => run!(job, self, dtype, ordered op::ArgMin),
            Reduction::All => job.run::<bool, _>(self, op::All, dtype),
            Reduction::Any => job.run::<bool, _>(self, op::Any, dtype),
            Reduction::CountNonzero => job.run::<bool, _>(self, op::CountNonzero, dtype),
            Reduction::L1Norm => run!(job, self, dtype, real op::L1Norm),
            Reduction::L2Norm => run!(job, self, dtype, real op::L2Norm),
            Reduction::LpNorm(p) => run!(job, self, dtype, real op::LpNorm::new(p)?),
            Reduction::Variance { ddof } => run!(job, self, dtype, real op::Variance { ddof }),
            Reduction::Std { ddof } => run!(job, self, dtype, real op::Std { ddof }),
            _ => run_common(job, self, op, dtype, "reduction"),
        }
    }

    /// As [`reduce`](Self::reduce) with [`op::SkipNan`], for the operators of NumPy's `nan*` functions.
    #[track_caller]
    pub fn reduce_skipping_nan(&self, op: Reduction, axes: impl Axes) -> Result<Self> {
        let _call = warpwright::CallSite::enter();
        let (axes, keep, dtype) = (signed(self, &axes)?, axes.are_kept(), op.result(self.dtype())?);
        let job = Reducing(&axes, keep);
        match op {
            _ if !self.dtype().is_float() => self.reduce_as(op, &axes, keep, dtype),
            Reduction::Sum => run!(job, self, dtype, real op::SkipNan(op::Sum)),
            Reduction::Prod => run!(job, self, dtype, real op::SkipNan(op::Prod)),
            Reduction::Mean => run!(job, self, dtype, real op::SkipNan(op::Mean)),
            Reduction::Max => run!(job, self, dtype, real op::SkipNan(op::Max)),
            Reduction::Min => run!(job, self, dtype, real op::SkipNan(op::Min)),
            Reduction::ArgMax => run!(job, self, dtype, real op::SkipNan(op::ArgMax)),
            Reduction::ArgMin => run!(job, self, dtype, real op::SkipNan(op::ArgMin)),
            Reduction::Variance { ddof } => run!(job, self, dtype, real op::SkipNan(op::Variance { ddof })),
            Reduction::Std { ddof } => run!(job, self, dtype, real op::SkipNan(op::Std { ddof })),
            _ => Err(Error::Type(format!(
                "{op:?} does not skip NaN for run-time types; reach the typed one with `dispatch!`"
            ))),
        }
    }

    /// As [`prims::scan_with`], with `Sum`, `Prod`, `Mean`, `Max`, `Min` or `LogSumExp`.
    #[track_caller]
    pub fn scan(&self, op: Reduction, how: Scan) -> Result<Self> {
        let _call = warpwright::CallSite::enter();
        self.scan_as(op, how, op.result(self.dtype())?)
    }

    pub(crate) fn scan_as(&self, op: Reduction, how: Scan, dtype: DType) -> Result<Self> {
        let own = self.dtype();
        // The identity of a wider type is not that of a narrow one, and an exclusive scan shows it.
        if matches!(op, Reduction::Max | Reduction::Min)
            && how.is_exclusive()
            && !own.is_float()
            && (own.size() < 4 || own == DType::U32)
        {
            let (least, most) =
                dispatch!(if own == DType::Bool { DType::U8 } else { own }, Int, |T| Ok::<_, Error>((
                    i64::cast_from(T::MIN),
                    i64::cast_from(T::MAX)
                )))?;
            let (x, seed) =
                (self.read_as::<i64>(), prims::scalar(if op == Reduction::Max { least } else { most }));
            return Self::written(self.device(), self.shape(), dtype, |target| match op {
                Reduction::Max => prims::scan_into(x, op::Max, how, seed, target),
                _ => prims::scan_into(x, op::Min, how, seed, target),
            });
        }
        run_common(Scanning(how), self, op, dtype, "scan")
    }

    /// As [`prims::reduce_segments`] with [`Offsets`], and the operators of [`scan`](Self::scan).
    #[inline]
    #[track_caller]
    pub fn reduce_segments(&self, op: Reduction, axis: isize, offsets: &Self) -> Result<Self> {
        let _call = warpwright::CallSite::enter();
        run_common(Segmenting(axis, offsets), self, op, op.result(self.dtype())?, "reduction of segments")
    }
}

fn signed(x: &AnyTensor, axes: &impl Axes) -> Result<Dims<isize>> {
    Ok(axes.positions(x.layout())?.into_iter().map(|axis| axis as isize).collect())
}
