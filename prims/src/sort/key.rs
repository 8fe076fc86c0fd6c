//! The order of numbers.

use crate::Number;
use crate::elementwise::number::is_nan;
use crate::source::Function;
use warpwright::prelude::*;

/// An element type that can be sorted without a comparator. NaN is the largest value, and -0.0 equals 0.0.
#[device]
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no built-in order",
    note = "sort it with a comparator, by `sort_by`"
)]
pub trait Key: Number {
    /// The unsigned integer of the same size.
    type Code: Int;

    /// A number that orders as the key does, and is equal for equal keys.
    fn code(self) -> Self::Code;
}

macro_rules! keys {
    ($($($ty:ident $code:ident),*: |$key:ident| $body:expr;)*) => {$($(
        #[device]
        impl Key for $ty {
            type Code = $code;

            fn code(self) -> $code {
                let $key = self;
                $body
            }
        }
    )*)*};
}

keys! {
    bool u8, u8 u8, u16 u16, u32 u32, u64 u64, usize usize: |key| Self::Code::cast_from(key);
    i8 u8, i16 u16, i32 u32, i64 u64, isize usize: |key| (key ^ Self::MIN).cast_unsigned();
    f16 u16, bf16 u16, f32 u32, f64 u64: |key| float_code(key);
}

#[device]
fn float_code<F: Float>(key: F) -> F::Bits {
    let (bits, sign) = (key.to_bits(), (-F::ZERO).to_bits());
    match bits & !sign {
        size if size > F::INFINITY.to_bits() => F::Bits::MAX,
        size if bits >= sign => sign - size,
        size => sign + size,
    }
}

/// The built-in order, as the function of whether one key comes before another.
#[device]
#[derive(Clone, Copy, Debug, Default)]
pub struct Order {
    #[comptime]
    pub descending: bool,
    /// The lowest bit of the code that counts, and the number of bits, unless all do.
    pub bits: Option<(u32, u32)>,
}

#[device]
impl Order {
    /// A number that rises along the sorted keys.
    pub fn code<K: Key>(&self, key: K) -> K::Code {
        let code = if self.descending { !key.code() } else { key.code() };
        match self.bits {
            Some((low, count)) => (code >> low) & (K::Code::MAX >> (K::Code::device_bits() - count)),
            None => code,
        }
    }
}

#[device]
impl<K: Key> Function<(K, K)> for Order {
    type Output = bool;

    #[allow(clippy::neg_cmp_op_on_partial_ord, reason = "NaN is meant to pass")]
    fn call(&self, (a, b): (K, K)) -> bool {
        if self.bits.is_some() {
            return self.code(a) < self.code(b);
        }
        let (low, high) = if self.descending { (b, a) } else { (a, b) };
        !(low >= high) & !is_nan(low)
    }
}
