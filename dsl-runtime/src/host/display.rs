//! Tensors print as ndarray's arrays do. Only the elements that are shown are read.

use super::{Storage, TensorBase, TensorView};
use crate::error::Result;
use crate::lang::Element;
use std::fmt::{self, Debug, Display, Formatter};

/// With fewer elements than this, or with `{:#}`, nothing is left out.
const SHOWN_WHOLE: usize = 500;

/// The longest that one of the last two axes, and any other, is shown.
const LONGEST_INNER: usize = 11;
const LONGEST_OUTER: usize = 6;

/// The ends of one axis, and whether something is left out between them.
enum Excerpt<T> {
    Element(T),
    Axis { parts: Vec<Excerpt<T>>, elided: bool },
}

impl<T: Element> Excerpt<T> {
    fn read(view: TensorView<T>, elides: bool) -> Result<Self> {
        let longest = |axes_left: usize| if axes_left <= 2 { LONGEST_INNER } else { LONGEST_OUTER };
        let shape = view.shape();
        if !elides || shape.iter().rev().zip(1..).all(|(&len, axes_left)| len <= longest(axes_left)) {
            return Ok(Self::whole(shape, &view.to_vec()?));
        }
        let (len, edge) = (shape[0], longest(shape.len()) / 2);
        let elided = len > longest(shape.len());
        let shown = if elided { (0..edge).chain(len - edge..len) } else { (0..len).chain(0..0) };
        let parts = shown.map(|at| Self::read(view.slice(0, at..=at)?.into_reshaped(&shape[1..])?, true));
        Ok(Self::Axis { parts: parts.collect::<Result<_>>()?, elided })
    }

    fn whole(shape: &[usize], elements: &[T]) -> Self {
        let Some((len, inner)) = shape.split_first() else { return Self::Element(elements[0]) };
        Self::Axis {
            parts: elements.chunks(elements.len() / len).map(|part| Self::whole(inner, part)).collect(),
            elided: false,
        }
    }

    fn write(
        &self,
        f: &mut Formatter<'_>,
        depth: usize,
        rank: usize,
        element: fn(&T, &mut Formatter<'_>) -> fmt::Result,
    ) -> fmt::Result {
        let (parts, elided) = match self {
            Self::Element(value) => return element(value, f),
            Self::Axis { parts, elided } => (parts, *elided),
        };
        let separator = match rank - depth {
            1 => ", ".into(),
            axes_left => format!(",{}{}", "\n".repeat(axes_left - 1), " ".repeat(depth + 1)),
        };
        f.write_str("[")?;
        for (position, part) in parts.iter().enumerate() {
            if position > 0 {
                f.write_str(&separator)?;
            }
            if elided && position == parts.len() / 2 {
                write!(f, "...{separator}")?;
            }
            part.write(f, depth + 1, rank, element)?;
        }
        f.write_str("]")
    }
}

impl<S: Storage> TensorBase<S> {
    fn write(
        &self,
        f: &mut Formatter<'_>,
        element: fn(&S::Element, &mut Formatter<'_>) -> fmt::Result,
    ) -> fmt::Result {
        if self.is_empty() {
            return write!(f, "{}{}", "[".repeat(self.rank()), "]".repeat(self.rank()));
        }
        match Excerpt::read(self.view(), self.len() >= SHOWN_WHOLE && !f.alternate()) {
            Ok(excerpt) => excerpt.write(f, 0, self.rank(), element),
            Err(error) => write!(f, "<{error}>"),
        }
    }
}

/// It waits for the device. Where reading fails, the error stands in place of the elements.
impl<S: Storage<Element: Display>> Display for TensorBase<S> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.write(f, Display::fmt)
    }
}

impl<S: Storage<Element: Debug>> Debug for TensorBase<S> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.write(f, Debug::fmt)?;
        write!(f, ", shape={:?}, strides={:?}, device={}", self.shape(), self.strides(), self.device())
    }
}
