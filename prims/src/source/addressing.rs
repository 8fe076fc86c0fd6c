//! From a place in a traversal to offsets in one view, and the widest access that the view allows there.

use super::{At, Layout, Traversal, dividing};
use crate::tuning::{BROKEN_RUNS, VECTOR_BYTES};
use warpwright::prelude::*;
use warpwright::{Binder, Dims, Span, StrideMap, unchecked};

type Map = Option<&'static StrideMap>;

#[device]
pub struct Addressing {
    /// `None` for a group along which the view does not move.
    maps: (Map, Map, Map),
    step: Step,
    breaks: Breaks,
    /// `None` for a view that is empty or too large for it.
    bounds: Option<Bounds>,
}

/// The offsets in a view's memory, in 32 bits.
///
/// A plan never leads outside them, but a position may come from a tensor that a fault has filled with garbage. Clamping
/// to them takes one instruction, where a check would take a branch that keeps the compiler from batching loads.
#[device]
struct Bounds {
    /// The elements before the first, if there are any.
    before: Option<u32>,
    /// The offset of the last element, and of the last run, from the lowest.
    last: u32,
    last_run: u32,
}

impl Bounds {
    fn of(layout: Layout, width: usize, step: Step) -> Option<Self> {
        let (mut before, mut last) = (0, 0);
        for (&len, &stride) in layout.shape.iter().zip(layout.strides) {
            let reach = len.checked_sub(1)? * stride.unsigned_abs();
            (before, last) = (before + if stride < 0 { reach } else { 0 }, last + reach);
        }
        let last_run = match step {
            Step::Aligned => {
                let bytes = dividing(VECTOR_BYTES, width * layout.size);
                let apart = bytes / dividing(bytes, layout.size);
                (last + 1 - before).checked_sub(width)? / apart * apart + before
            }
            Step::Unaligned | Step::Backward => (last + 1).checked_sub(width)?,
            _ => last,
        };
        let before = (before > 0).then_some(before as u32);
        (last < i32::MAX as usize).then_some(Self { before, last: last as u32, last_run: last_run as u32 })
    }
}

/// How the neighbours in an unbroken run lie.
#[device]
#[derive(Clone, Copy, PartialEq)]
enum Step {
    Repeated,
    Aligned,
    Unaligned,
    Backward,
    Other(usize),
}

/// Which runs go past the end of a stretch of evenly spaced elements.
#[device]
enum Breaks {
    Never,
    /// A few, since stretches have this length.
    Every(FastDivmod<usize>),
    Often,
    /// Often, and also at the end of the third group, which has this length.
    Wrapping(FastDivmod<u32>),
}

/// The innermost axes of a traversal that a view crosses at one stride.
pub struct Stretch {
    pub len: usize,
    pub stride: isize,
    /// How many axes of the traversal lie outside it.
    pub outside: usize,
    /// The longest run, up to the traversal's, that is aligned wherever a stretch starts.
    pub aligned: usize,
}

impl Stretch {
    pub fn of(layout: Layout, traversal: &Traversal) -> Self {
        let Traversal { shape, order, cuts, .. } = traversal;
        let (mut len, mut stride, mut outside) = (1, 1, order.len());
        while outside > cuts[usize::from(!traversal.wraps)] {
            let axis = order[outside - 1];
            match (shape[axis], traversal.stride(layout, axis)) {
                (1, _) => {}
                (_, next) if len == 1 => stride = next,
                (_, next) if stride.checked_mul(len as isize) == Some(next) => {}
                _ => break,
            }
            (len, outside) = (len * shape[axis], outside - 1);
        }
        let strides = order[..outside].iter().map(|&axis| traversal.stride(layout, axis).unsigned_abs());
        let starts = strides.fold(layout.address, |bits, stride| bits | stride.wrapping_mul(layout.size));
        let mut aligned = traversal.width;
        while aligned > 1 && !starts.is_multiple_of(dividing(VECTOR_BYTES, aligned * layout.size)) {
            aligned /= 2;
        }
        Self { len, stride, outside, aligned }
    }
}

/// [`Addressing`] on the host. Its maps are large, so they are made only as they are bound.
pub struct Access<'a> {
    layout: Layout<'a>,
    traversal: &'a Traversal,
    step: Step,
    breaks: Breaks,
}

// SAFETY: no kernel names this type. It binds the fields of an `Addressing`, in their order.
unsafe impl DeviceValue for Access<'_> {
    fn bind(&self, binder: &mut Binder) {
        let Self { layout, traversal, step, breaks } = self;
        binder.record::<Addressing>();
        binder.tuple(3);
        for group in 0..3 {
            let (mut lens, mut strides) = (Dims::new(), Dims::new());
            for &axis in traversal.group(group).iter().filter(|&&axis| traversal.shape[axis] != 1) {
                lens.push(traversal.shape[axis]);
                strides.push(traversal.stride(*layout, axis));
            }
            match strides.iter().any(|&stride| stride != 0) {
                true => Some(&StrideMap::new(&lens, &strides)).bind(binder),
                false => None::<&StrideMap>.bind(binder),
            }
        }
        step.bind(binder);
        breaks.bind(binder);
        Bounds::of(*layout, traversal.width, *step).bind(binder);
    }
}

impl<'a> Access<'a> {
    pub fn new(layout: Layout<'a>, traversal: &'a Traversal) -> Self {
        let Traversal { width, anywhere, wraps, .. } = traversal;
        let Stretch { len, stride, outside, aligned } = Stretch::of(layout, traversal);
        let is_whole = outside == traversal.cuts[usize::from(!wraps)];
        let breaks = match len {
            _ if *width == 1 || is_whole || (!anywhere && len.is_multiple_of(*width)) => Breaks::Never,
            _ if *wraps => Breaks::Wrapping(FastDivmod::new(traversal.lens()[2] as u32)),
            _ if len >= BROKEN_RUNS * width => Breaks::Every(FastDivmod::new(len)),
            _ => Breaks::Often,
        };
        let step = match stride {
            _ if *width == 1 => Step::Aligned,
            _ if matches!(breaks, Breaks::Often | Breaks::Wrapping(_)) => Step::Repeated,
            0 => Step::Repeated,
            1 if aligned == *width && !anywhere && matches!(breaks, Breaks::Never) => Step::Aligned,
            1 => Step::Unaligned,
            -1 => Step::Backward,
            _ => Step::Other(stride as usize),
        };
        Self { layout, traversal, step, breaks }
    }

    /// Whether the elements of an unbroken run follow each other.
    pub fn is_dense(&self) -> bool {
        matches!(self.step, Step::Aligned | Step::Unaligned)
    }

    pub fn is_aligned(&self) -> bool {
        matches!(self.step, Step::Aligned)
    }
}

#[device]
impl Addressing {
    pub fn offset(&self, at: At) -> usize {
        let part = |map: &Map, position: usize| {
            if let Some(map) = map { map.offset(position) } else { 0 }
        };
        part(&self.maps.0, at[0])
            .wrapping_add(part(&self.maps.1, at[1]))
            .wrapping_add(part(&self.maps.2, at[2]))
    }

    pub fn is_unbroken(&self, at: At, width: usize) -> bool {
        match &self.breaks {
            Breaks::Never => true,
            Breaks::Every(len) => len.div_mod(at[2]).1 + width <= len.divisor(),
            _ => false,
        }
    }

    /// The place of the `i`th element of the run from `at`.
    pub fn along(&self, [outer, middle, inner]: At, i: usize) -> At {
        match &self.breaks {
            Breaks::Wrapping(len) => {
                let (carry, inner) = len.div_mod((inner + i) as u32);
                [outer, middle + carry as usize, inner as usize]
            }
            _ => [outer, middle, inner + i],
        }
    }

    /// The offsets of the run from `at`.
    pub fn offsets(&self, at: At, width: usize) -> Sequence<usize> {
        if !self.is_unbroken(at, width) {
            return Sequence::from_fn(width, |i| self.offset(self.along(at, i)));
        }
        let step = match self.step {
            Step::Repeated => 0,
            Step::Aligned | Step::Unaligned => 1,
            Step::Backward => usize::MAX,
            Step::Other(step) => step,
        };
        Sequence::from_fn(width, |i| self.offset(at).wrapping_add(i.wrapping_mul(step)))
    }

    /// Calls `access` with the offset of one element, or of a run.
    fn access<R>(&self, offset: usize, is_run: bool, access: impl FnOnce(usize) -> R) -> R {
        let Some(bounds) = &self.bounds else { return access(offset) };
        let (before, last) = (bounds.before.unwrap_or(0), if is_run { bounds.last_run } else { bounds.last });
        let offset = ((offset as u32).wrapping_add(before).min(last) as usize).wrapping_sub(before as usize);
        // SAFETY: the offset is within the view's memory. If the step says that runs are aligned, then those that
        // the traversal gives are, and so is `last_run`.
        unsafe { unchecked(|| access(offset)) }
    }

    pub fn load_one<T: Element>(&self, data: &Span<T>, offset: usize) -> T {
        self.access(offset, false, |offset| data[offset])
    }

    pub fn store_one<T: Element>(&self, data: &mut Span<T>, offset: usize, value: T) {
        self.access(offset, false, |offset| data[offset] = value);
    }

    pub fn load<T: Element>(&self, data: &Span<T>, at: At, width: usize) -> Sequence<T> {
        if width == 1 || matches!(self.step, Step::Other(_)) || !self.is_unbroken(at, width) {
            let offsets = self.offsets(at, width);
            return Sequence::from_fn(width, |i| self.load_one(data, offsets[i]));
        }
        let offset = self.offset(at);
        match self.step {
            Step::Aligned => self.access(offset, true, |offset| data.load_sequence(offset, width)),
            Step::Unaligned => self.access(offset, true, |offset| data.load_unaligned(offset, width)),
            Step::Backward => {
                reversed(&self.access(offset.wrapping_sub(width - 1), true, |offset| {
                    data.load_unaligned(offset, width)
                }))
            }
            _ => {
                let value = self.load_one(data, offset);
                Sequence::from_fn(width, |_| value)
            }
        }
    }

    pub fn store<T: Element>(&self, data: &mut Span<T>, at: At, values: &[T]) {
        if values.len() == 1
            || matches!(self.step, Step::Other(_) | Step::Repeated)
            || !self.is_unbroken(at, values.len())
        {
            #[unroll]
            for (offset, value) in self.offsets(at, values.len()).into_iter().zip(values) {
                self.store_one(data, offset, *value);
            }
            return;
        }
        let offset = self.offset(at);
        match self.step {
            Step::Aligned => self.access(offset, true, |offset| data.store_vector(offset, values)),
            Step::Unaligned => self.access(offset, true, |offset| data.store_unaligned(offset, values)),
            _ => self.access(offset.wrapping_sub(values.len() - 1), true, |offset| {
                data.store_unaligned(offset, &reversed(values))
            }),
        }
    }

    /// How far the run of `width` from `at` starts behind an aligned one, if the first element is `first` behind.
    pub fn skew(&self, first: usize, at: At, width: usize) -> usize {
        match self.step {
            Step::Aligned | Step::Unaligned => first.wrapping_add(self.offset(at)) % width,
            Step::Backward => !first.wrapping_add(self.offset(at)) % width,
            _ => 0,
        }
    }
}

#[device]
fn reversed<T: Element>(values: &[T]) -> Sequence<T> {
    Sequence::from_fn(values.len(), |i| values[values.len() - 1 - i])
}
