//! `Result`, and what `?` and `expect` ask of it and of `Option`.

use crate::describe::mirror::{self, Mirror};
use crate::describe::twin::Probe;
use crate::describe::{Callee, Intrinsic, Resolved};
use crate::device;

#[device(mirror)]
#[derive(Clone, PartialEq)]
enum Result<T, E> {
    Ok(T),
    Err(E),
}

#[device(mirror = ResultMethods)]
impl<T, E> Result<T, E> {
    fn is_ok(&self) -> bool {
        matches!(self, Ok(_))
    }

    fn is_err(&self) -> bool {
        !self.is_ok()
    }

    fn is_ok_and(self, test: impl FnOnce(T) -> bool) -> bool {
        self.ok().is_some_and(test)
    }

    fn is_err_and(self, test: impl FnOnce(E) -> bool) -> bool {
        self.err().is_some_and(test)
    }

    fn as_ref(&self) -> Result<&T, &E> {
        match self {
            Ok(value) => Ok(value),
            Err(error) => Err(error),
        }
    }

    fn as_mut(&mut self) -> Result<&mut T, &mut E> {
        match self {
            Ok(value) => Ok(value),
            Err(error) => Err(error),
        }
    }

    fn ok(self) -> Option<T> {
        if let Ok(value) = self { Some(value) } else { None }
    }

    fn err(self) -> Option<E> {
        if let Err(error) = self { Some(error) } else { None }
    }

    fn map_or_else<U>(self, on_error: impl FnOnce(E) -> U, change: impl FnOnce(T) -> U) -> U {
        match self {
            Ok(value) => change(value),
            Err(error) => on_error(error),
        }
    }

    fn map_or<U>(self, default: U, change: impl FnOnce(T) -> U) -> U {
        self.ok().map_or(default, change)
    }

    fn map<U>(self, change: impl FnOnce(T) -> U) -> Result<U, E> {
        Ok(change(self?))
    }

    fn map_err<F>(self, change: impl FnOnce(E) -> F) -> Result<T, F> {
        self.or_else(|error| Err(change(error)))
    }

    fn and<U>(self, other: Result<U, E>) -> Result<U, E> {
        self.and_then(|_| other)
    }

    fn and_then<U>(self, next: impl FnOnce(T) -> Result<U, E>) -> Result<U, E> {
        next(self?)
    }

    fn or<F>(self, other: Result<T, F>) -> Result<T, F> {
        self.or_else(|_| other)
    }

    fn or_else<F>(self, other: impl FnOnce(E) -> Result<T, F>) -> Result<T, F> {
        self.map_or_else(other, |value| Ok(value))
    }

    fn unwrap(self) -> T {
        self.expect("called `Result::unwrap()` on an `Err` value")
    }

    fn unwrap_err(self) -> E {
        self.err().expect("called `Result::unwrap_err()` on an `Ok` value")
    }

    fn unwrap_or(self, default: T) -> T {
        self.ok().unwrap_or(default)
    }

    fn unwrap_or_else(self, default: impl FnOnce(E) -> T) -> T {
        self.map_or_else(default, |value| value)
    }

    fn unwrap_or_default(self) -> T
    where
        T: Default,
    {
        self.ok().unwrap_or_default()
    }
}

/// What `?` and `expect` take.
#[device(track_caller)]
#[diagnostic::on_unimplemented(
    message = "device code can use `?` only on an `Option` or a `Result`",
    note = "use `match` or `let ... else`"
)]
pub trait Try {
    type Payload;

    /// The macro writes `expect` as a `match` on this.
    fn into_payload(self) -> Option<Self::Payload>;
}

#[device(track_caller)]
impl<T> Try for Option<T> {
    type Payload = T;

    fn into_payload(self) -> Option<T> {
        self
    }
}

#[device(track_caller)]
impl<T, E> Try for Result<T, E> {
    type Payload = T;

    fn into_payload(self) -> Option<T> {
        self.ok()
    }
}

pub fn unwrap_or_return<T: Try>(_: T) -> T::Payload {
    crate::describe::twin::any()
}

/// `(&&Probe(operand, result)).error_conversion()` is the `From` that `?` applies, if there is an error.
/// It finds the impls in the order in which they stand here.
pub trait HasSameError {
    fn error_conversion(&self) -> Resolved {
        Resolved::Callee(|| Callee::intrinsic(Intrinsic::Identity))
    }
}

pub trait HasOtherError<E, F> {
    fn error_conversion(&self) -> Resolved
    where
        F: Mirror<mirror::From, E>,
    {
        Resolved::Callee(F::callee)
    }
}

pub trait HasNoError {
    fn error_conversion(&self) -> Resolved {
        Resolved::Flag(false)
    }
}

impl<A, B, E> HasSameError for &Probe<Result<A, E>, Result<B, E>> {}
impl<A, B, E, F> HasOtherError<E, F> for &&Probe<Result<A, E>, Result<B, F>> {}
impl<A, B> HasNoError for Probe<A, B> {}
