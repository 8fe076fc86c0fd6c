//! Splits values into a signature, which selects a compiled kernel, and the numbers that it is launched with.

use super::{Callee, DeviceType, Layout, Variant};
use crate::ir::{Constant, ScalarType, VECTOR_BYTES};
use std::any::Any;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

/// A value that can be a kernel's argument or a constant in device code. `#[device]` implements it.
///
/// # Safety
/// `bind` describes exactly one value of the type that kernels take it for, with fields that keep that type's rules.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be passed to the device",
    note = "kernels take scalars, and tuples, arrays, `Option`s, `Sequence`s and `#[device]` types of them",
    note = "pass bulk data as `&[T]`, `&Tensor<T>` or `&LinearView<T>`",
    note = "`device_fn!` takes a bare name for a host variable: to pass a function on, write `self::name`"
)]
pub unsafe trait DeviceValue {
    /// Describes the value to `binder`.
    fn bind(&self, binder: &mut Binder);
}

/// Collects the arguments of one launch.
#[derive(Default)]
pub struct Binder {
    /// The values' structure, in prefix order.
    pub(crate) signature: Vec<Token>,
    /// The same as words, which are quick to hash and compare.
    pub(crate) key: Vec<u64>,
    /// One for each `Token::Scalar`; an address and a length for each `Token::Buffer`.
    pub(crate) values: Vec<u128>,
    pub(crate) buffers: Vec<BufferArgument>,
    /// Whether some size or position needs more than 31 bits.
    pub(crate) needs_wide_addresses: bool,
    /// Whether some length or `usize` does.
    pub(crate) has_large_size: bool,
    /// The first reason to refuse the launch.
    pub(crate) error: Option<crate::Error>,
    comptime: bool,
}

/// It is kept to two words, since every launch makes a hundred.
#[derive(Clone, Copy)]
pub(crate) enum Token {
    Scalar(ScalarType),
    /// A constant of 128 bits is two of these, the low half first.
    Constant(ScalarType, u64),
    Tuple(usize),
    Array(usize),
    Variant(&'static Variant),
    Reference {
        mutable: bool,
    },
    /// A reference to a slice in device memory.
    Buffer {
        element: &'static Layout,
        writable: bool,
        /// What the address of every element is a multiple of.
        align: u8,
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
    pub element: &'static Layout,
    /// The number of elements in the whole allocation.
    pub capacity: usize,
}

/// Compared by address. Two that the linker has merged describe the same code.
#[derive(Clone, Copy)]
pub(crate) struct Describer(pub fn() -> Callee);

impl Binder {
    #[inline(always)]
    fn push(&mut self, token: Token) {
        self.signature.push(token);
        // Static data goes by its address: equal data at two addresses costs a second lowering, and nothing worse.
        // Neither an address nor a length reaches the four bits that the kind pushes out.
        let (kind, rest) = match token {
            Token::Scalar(ty) => (0, ty as usize),
            Token::Constant(ty, _) => (1, ty as usize),
            Token::Tuple(len) => (2, len),
            Token::Array(len) => (3, len),
            Token::Variant(variant) => (4, std::ptr::from_ref(variant).addr()),
            Token::Reference { mutable } => (5, mutable.into()),
            Token::Function(describer) => (6, describer.0 as usize),
            Token::Buffer { element, writable, align } => {
                // A layout lies at a multiple of eight, which leaves room for the exponent.
                (7 + u64::from(writable), std::ptr::from_ref(element).addr() | align.ilog2() as usize)
            }
        };
        self.key.push((rest as u64) << 4 | kind);
        if let Token::Constant(_, bits) = token {
            self.key.push(bits);
        }
    }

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
        self.push(Token::Tuple(len));
    }

    /// Starts an array or a `Sequence`. Its `len` elements must follow.
    #[inline]
    pub fn array(&mut self, len: usize) {
        self.push(Token::Array(len));
    }

    /// Makes the launch fail with `error`.
    pub fn refuse(&mut self, error: crate::Error) {
        self.error.get_or_insert(error);
    }

    #[doc(hidden)]
    #[inline]
    pub fn variant(&mut self, variant: &'static Variant) {
        self.push(Token::Variant(variant));
    }

    #[inline]
    pub(crate) fn reference(&mut self, mutable: bool) {
        self.push(Token::Reference { mutable });
    }

    pub(crate) fn function(&mut self, describe: fn() -> Callee) {
        self.push(Token::Function(Describer(describe)));
    }

    #[inline(always)]
    pub(crate) fn scalar(&mut self, value: Constant) {
        if matches!(value.ty, ScalarType::Usize | ScalarType::Isize) {
            self.needs_wide_addresses |= i32::try_from(value.signed()).is_err();
        }
        self.has_large_size |=
            value.ty == ScalarType::Usize && !self.comptime && value.bits > i32::MAX as u128;
        if self.comptime {
            self.push(Token::Constant(value.ty, value.bits as u64));
            if value.ty.size() > 8 {
                self.push(Token::Constant(value.ty, (value.bits >> 64) as u64));
            }
        } else {
            self.push(Token::Scalar(value.ty));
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
        self.has_large_size |= len > i32::MAX as usize;
        let align = 1 << (address | element.size() as u64 | VECTOR_BYTES as u64).trailing_zeros();
        self.push(Token::Buffer { element, writable: buffer.writable, align });
        self.buffers.push(BufferArgument { value: self.values.len(), ..buffer });
        self.values.extend([address as u128, len as u128]);
    }

    pub(crate) fn clear(&mut self) {
        self.signature.clear();
        self.key.clear();
        self.values.clear();
        self.buffers.clear();
        self.has_large_size = false;
        (self.needs_wide_addresses, self.error, self.comptime) = (false, None, false);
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
