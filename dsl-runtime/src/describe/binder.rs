//! Splits values into a signature, which selects a compiled kernel, and the numbers that it is launched with.

use super::{Callee, DeviceType, Layout, Variant};
use crate::ir::{Constant, ScalarType};
use std::any::Any;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

/// A value that can be a kernel's argument or a constant in device code. `#[device]` implements it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be passed to the device",
    note = "kernels take scalars, and tuples, arrays, `Option`s, `Sequence`s and `#[device]` types of them",
    note = "pass bulk data as `&[T]`, `&Tensor<T>` or `&LinearView<T>`",
    note = "`device_fn!` takes a bare name for a host variable: to pass a function on, write `self::name`"
)]
pub trait DeviceValue {
    /// Describes the value to `binder`.
    fn bind(&self, binder: &mut Binder);
}

/// Collects the arguments of one launch.
#[derive(Default)]
pub struct Binder {
    /// The values' structure, in prefix order.
    pub(crate) signature: Vec<Token>,
    /// One for each `Token::Scalar`; an address and a length for each `Token::Buffer`.
    pub(crate) values: Vec<u128>,
    pub(crate) buffers: Vec<BufferArgument>,
    /// Whether some size or position needs more than 31 bits.
    pub(crate) needs_wide_addresses: bool,
    /// The first reason to refuse the launch.
    pub(crate) error: Option<crate::Error>,
    comptime: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Token {
    Scalar(ScalarType),
    Constant(Constant),
    Tuple(usize),
    Array(usize),
    Variant(ByAddress<Variant>),
    Reference {
        mutable: bool,
    },
    /// A reference to a slice in device memory.
    Buffer {
        element: ByAddress<Layout>,
        writable: bool,
    },
    /// A function, followed by its first argument.
    Function(Describer),
}

/// A buffer that a launch touches.
#[derive(Clone)]
pub(crate) struct BufferArgument {
    /// The host's allocation, which this layer does not know.
    pub block: Arc<dyn Any + Send + Sync>,
    /// The position of its address in `values`.
    pub value: usize,
    pub writable: bool,
    /// Whether the view holds every element of the allocation.
    pub whole: bool,
}

/// Compares static data by address: equal data at two addresses costs a second lowering, and nothing worse.
pub(crate) struct ByAddress<T: 'static>(pub &'static T);

/// Compared by address too. Two that the linker has merged describe the same code.
#[derive(Clone, Copy)]
pub(crate) struct Describer(pub fn() -> Callee);

impl Binder {
    /// Binds what `bind` describes as constants of the compiled kernel.
    pub fn comptime(&mut self, bind: impl FnOnce(&mut Self)) {
        let outer = std::mem::replace(&mut self.comptime, true);
        bind(self);
        self.comptime = outer;
    }

    /// Starts a value of the `#[device]` struct `T`. Its fields must follow, in their order.
    pub fn record<T: DeviceType>(&mut self) {
        self.variant(&T::VARIANTS[0]);
    }

    /// Starts a tuple. Its `len` fields must follow.
    #[inline]
    pub fn tuple(&mut self, len: usize) {
        self.signature.push(Token::Tuple(len));
    }

    /// Starts an array or a `Sequence`. Its `len` elements must follow.
    #[inline]
    pub fn array(&mut self, len: usize) {
        self.signature.push(Token::Array(len));
    }

    /// Makes the launch fail with `error`.
    pub fn refuse(&mut self, error: crate::Error) {
        self.error.get_or_insert(error);
    }

    #[doc(hidden)]
    #[inline]
    pub fn variant(&mut self, variant: &'static Variant) {
        self.signature.push(Token::Variant(ByAddress(variant)));
    }

    #[inline]
    pub(crate) fn reference(&mut self, mutable: bool) {
        self.signature.push(Token::Reference { mutable });
    }

    pub(crate) fn function(&mut self, describe: fn() -> Callee) {
        self.signature.push(Token::Function(Describer(describe)));
    }

    #[inline]
    pub(crate) fn scalar(&mut self, value: Constant) {
        if matches!(value.ty, ScalarType::Usize | ScalarType::Isize) {
            self.needs_wide_addresses |= i32::try_from(value.signed()).is_err();
        }
        if self.comptime {
            self.signature.push(Token::Constant(value));
        } else {
            self.signature.push(Token::Scalar(value.ty));
            self.values.push(value.bits);
        }
    }

    pub(crate) fn buffer(
        &mut self,
        buffer: BufferArgument,
        element: &'static Layout,
        address: u64,
        len: usize,
    ) {
        // Offsets count scalars, which in a struct may be single bytes.
        let offsets = if matches!(element, Layout::Scalar(_)) { len } else { len * element.size() };
        self.needs_wide_addresses |= i32::try_from(offsets).is_err() || element.holds_addresses();
        self.signature.push(Token::Buffer { element: ByAddress(element), writable: buffer.writable });
        self.buffers.push(BufferArgument { value: self.values.len(), ..buffer });
        self.values.extend([address as u128, len as u128]);
    }

    pub(crate) fn clear(&mut self) {
        self.signature.clear();
        self.values.clear();
        self.buffers.clear();
        (self.needs_wide_addresses, self.error, self.comptime) = (false, None, false);
    }
}

impl<T> Clone for ByAddress<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for ByAddress<T> {}

impl<T> PartialEq for ByAddress<T> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl<T> Eq for ByAddress<T> {}

/// One word for each token, since every launch hashes a hundred of them.
impl Hash for Token {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_usize(match *self {
            Self::Scalar(ty) => ty as usize,
            Self::Constant(constant) => constant.bits as usize,
            Self::Tuple(len) | Self::Array(len) => len,
            Self::Variant(variant) => std::ptr::from_ref(variant.0).addr(),
            Self::Reference { mutable } => mutable.into(),
            Self::Buffer { element, .. } => std::ptr::from_ref(element.0).addr(),
            Self::Function(describer) => describer.0 as usize,
        });
    }
}

impl PartialEq for Describer {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::fn_addr_eq(self.0, other.0)
    }
}

impl Eq for Describer {}

impl Hash for Describer {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.0 as usize).hash(state);
    }
}
