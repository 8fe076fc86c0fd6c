//! Atomics and fences.

use super::{Float, Int, Numeric};
use crate::describe::twin::device_only;
use crate::describe::{Intrinsic, Layout, Stored};
use crate::device;
use crate::ir::{AtomicOp, Op};
use std::marker::PhantomData;
use std::sync::atomic::Ordering;

/// The threads among which an atomic operation or a fence holds.
pub mod scope {
    use crate::ir;

    /// One of the three scopes.
    pub trait Scope: 'static {
        #[doc(hidden)]
        const SCOPE: ir::Scope;
    }

    /// The threads of one block.
    pub struct Block;
    /// Every thread on the GPU.
    pub struct Device;
    /// The host and other GPUs too.
    pub struct System;

    impl Scope for Block {
        const SCOPE: ir::Scope = ir::Scope::Block;
    }

    impl Scope for Device {
        const SCOPE: ir::Scope = ir::Scope::Device;
    }

    impl Scope for System {
        const SCOPE: ir::Scope = ir::Scope::System;
    }
}

use scope::Scope;

/// The types that have atomics: the integers and floats of 32 and 64 bits.
#[device]
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no atomics; use `u32`, `i32`, `u64`, `i64`, `f32` or `f64`"
)]
pub trait AtomicValue: Numeric {
    /// Whether two values have the same bits.
    #[doc(hidden)]
    fn has_bits_of(self, other: Self) -> bool;
    #[doc(hidden)]
    fn negated(self) -> Self;
    #[doc(hidden)]
    fn fetch_extreme<S: Scope>(atomic: &Atomic<Self, S>, value: Self, largest: bool, order: Ordering)
    -> Self;
}

macro_rules! atomic_values {
    (integers: $($int:ty)*; floats: $($float:ty)*) => {
        $(#[device(track_caller)]
        impl AtomicValue for $int {
            fn has_bits_of(self, other: Self) -> bool {
                self == other
            }

            fn negated(self) -> Self {
                self.wrapping_neg()
            }

            fn fetch_extreme<S: Scope>(atomic: &Atomic<Self, S>, value: Self, largest: bool, order: Ordering) -> Self {
                if largest { atomic.native_max(value, order) } else { atomic.native_min(value, order) }
            }
        })*

        $(#[device(track_caller)]
        impl AtomicValue for $float {
            fn has_bits_of(self, other: Self) -> bool {
                self.to_bits() == other.to_bits()
            }

            fn negated(self) -> Self {
                -self
            }

            fn fetch_extreme<S: Scope>(atomic: &Atomic<Self, S>, value: Self, largest: bool, order: Ordering) -> Self {
                atomic.update(order, Ordering::Relaxed, |old| extreme(old, value, largest))
            }
        })*
    };
}

atomic_values!(integers: u32 i32 u64 i64; floats: f32 f64);

#[device(track_caller)]
fn extreme<T: Float>(a: T, b: T, largest: bool) -> T {
    if largest { a.max(b) } else { a.min(b) }
}

/// A `T` in global or shared memory that threads may change at the same time. The methods are those of
/// std's atomics, with std's `Ordering`.
///
/// Take a kernel parameter as `&[Atomic<T>]`, `&Tensor<Atomic<T>>` or `&LinearView<Atomic<T>>`, and pass
/// a tensor of `T` by `&mut`.
#[repr(transparent)]
pub struct Atomic<T, S = scope::Device>(T, PhantomData<S>);

// SAFETY: it is a transparent wrapper.
unsafe impl<T: AtomicValue, S: Scope> Stored for Atomic<T, S> {
    const LAYOUT: &'static Layout = T::LAYOUT;
}

#[device]
impl<T: AtomicValue> Atomic<T> {
    /// Views an element of a buffer or of shared memory as an atomic.
    #[intrinsic(Intrinsic::Identity)]
    pub fn from_mut(_value: &mut T) -> &Self {
        device_only("`Atomic`")
    }
}

macro_rules! fetch_methods {
    ($bound:ident: $($(#[$doc:meta])* $vis:vis fn $name:ident = $op:expr;)*) => {
        #[device]
        impl<T: AtomicValue + $bound, S: Scope> Atomic<T, S> {$(
            $(#[$doc])*
            #[intrinsic(Intrinsic::Atomic($op, S::SCOPE))]
            $vis fn $name(&self, _value: T, _order: Ordering) -> T {
                device_only("`Atomic`")
            }
        )*}
    };
}

fetch_methods! { Numeric:
    /// Stores a value, and returns the one before.
    pub fn swap = AtomicOp::Swap;
    /// Adds, and returns the value before. In global memory, a GPU flushes subnormal `f32` values to zero.
    pub fn fetch_add = AtomicOp::Fetch(Op::Add);
}

fetch_methods! { Int:
    /// Bitwise and; returns the value before.
    pub fn fetch_and = AtomicOp::Fetch(Op::And);
    /// Bitwise or; returns the value before.
    pub fn fetch_or = AtomicOp::Fetch(Op::Or);
    /// Bitwise exclusive or; returns the value before.
    pub fn fetch_xor = AtomicOp::Fetch(Op::Xor);
    fn native_min = AtomicOp::Fetch(Op::Min);
    fn native_max = AtomicOp::Fetch(Op::Max);
}

#[device(track_caller)]
impl<T: AtomicValue, S: Scope> Atomic<T, S> {
    /// The same atomic, for use among the threads of another scope.
    #[intrinsic(Intrinsic::Identity)]
    pub fn scoped<Other: Scope>(&self) -> &Atomic<T, Other> {
        device_only("`Atomic`")
    }

    /// Reads the value.
    #[intrinsic(Intrinsic::Atomic(AtomicOp::Load, S::SCOPE))]
    pub fn load(&self, _order: Ordering) -> T {
        device_only("`Atomic`")
    }

    /// Writes the value.
    #[intrinsic(Intrinsic::Atomic(AtomicOp::Store, S::SCOPE))]
    pub fn store(&self, _value: T, _order: Ordering) {
        device_only("`Atomic`")
    }

    #[intrinsic(Intrinsic::Atomic(AtomicOp::CompareSwap, S::SCOPE))]
    fn compare_swap(&self, _current: T, _new: T, _order: Ordering) -> T {
        device_only("`Atomic`")
    }

    /// Stores `new` if the value has the bits of `current`. Either way it returns the value before.
    pub fn compare_exchange(&self, current: T, new: T, success: Ordering, failure: Ordering) -> Result<T, T> {
        // The hardware takes one ordering for both outcomes.
        let order = match (success, failure) {
            (Ordering::SeqCst, _) | (_, Ordering::SeqCst) => Ordering::SeqCst,
            (Ordering::Relaxed, _) => failure,
            (Ordering::Release, Ordering::Acquire) => Ordering::AcqRel,
            _ => success,
        };
        let before = self.compare_swap(current, new, order);
        if before.has_bits_of(current) { Ok(before) } else { Err(before) }
    }

    /// Replaces the value by `change` of it, retrying until no other thread came between. Returns the value before.
    pub fn update(&self, set: Ordering, fetch: Ordering, mut change: impl FnMut(T) -> T) -> T {
        let mut seen = self.load(fetch);
        while let Err(current) = self.compare_exchange(seen, change(seen), set, fetch) {
            seen = current;
        }
        seen
    }

    /// Subtracts, and returns the value before.
    pub fn fetch_sub(&self, value: T, order: Ordering) -> T {
        self.fetch_add(value.negated(), order)
    }

    /// Keeps the smaller value, as `min` chooses it, and returns the value before.
    pub fn fetch_min(&self, value: T, order: Ordering) -> T {
        T::fetch_extreme(self, value, false, order)
    }

    /// Keeps the larger value, as `max` chooses it, and returns the value before.
    pub fn fetch_max(&self, value: T, order: Ordering) -> T {
        T::fetch_extreme(self, value, true, order)
    }
}

/// Orders this thread's memory accesses for the threads of scope `S`, as std's `fence` does:
/// `fence::<scope::Device>(Ordering::Release)`.
#[device]
#[intrinsic(Intrinsic::Fence(S::SCOPE))]
pub fn fence<S: Scope>(_order: Ordering) {
    device_only("`fence`")
}
