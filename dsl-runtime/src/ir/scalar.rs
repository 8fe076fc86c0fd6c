//! Scalar types, and constants of them.

/// The type of a single number, truth value or character.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "each variant is the Rust type of the same name")]
pub enum ScalarType {
    Bool,
    Char,
    I8,
    I16,
    I32,
    I64,
    I128,
    Isize,
    U8,
    U16,
    U32,
    U64,
    U128,
    Usize,
    F16,
    BF16,
    F32,
    F64,
}

use ScalarType::*;

impl ScalarType {
    /// Bytes that a value takes in memory.
    #[inline]
    pub const fn size(self) -> usize {
        match self {
            Bool | I8 | U8 => 1,
            I16 | U16 | F16 | BF16 => 2,
            Char | I32 | U32 | F32 => 4,
            I64 | U64 | Isize | Usize | F64 => 8,
            I128 | U128 => 16,
        }
    }

    /// Whether this is one of the four floating-point types.
    #[inline]
    pub const fn is_float(self) -> bool {
        matches!(self, F16 | BF16 | F32 | F64)
    }

    /// Whether this is a signed integer type.
    #[inline]
    pub const fn is_signed(self) -> bool {
        matches!(self, I8 | I16 | I32 | I64 | I128 | Isize)
    }

    /// Whether this is an unsigned integer type, `bool` or `char`.
    pub(crate) const fn is_unsigned(self) -> bool {
        !self.is_signed() && !self.is_float()
    }

    #[inline]
    pub(crate) const fn is_narrow_float(self) -> bool {
        matches!(self, F16 | BF16)
    }

    #[inline]
    pub(crate) const fn bits(self) -> u32 {
        if matches!(self, Bool) { 1 } else { self.size() as u32 * 8 }
    }

    #[inline]
    pub(crate) const fn mask(self) -> u128 {
        u128::MAX >> (128 - self.bits())
    }

    /// The type as the host stores it, with `usize` and `isize` spelled out.
    pub(crate) const fn in_memory(self) -> Self {
        match self {
            Usize => U64,
            Isize => I64,
            _ => self,
        }
    }

    /// The unsigned integer type of the same size.
    pub(crate) const fn unsigned(self) -> Self {
        match self.size() {
            1 => U8,
            2 => U16,
            4 => U32,
            8 => U64,
            _ => U128,
        }
    }

    /// The bits of the smallest and largest value of an integer type.
    #[inline]
    pub(crate) const fn limits(self) -> (u128, u128) {
        if self.is_signed() { (self.mask() / 2 + 1, self.mask() / 2) } else { (0, self.mask()) }
    }

    #[inline]
    pub(crate) const fn sign_extend(self, bits: u128) -> i128 {
        let spare = 128 - self.bits();
        if self.is_signed() { (bits << spare) as i128 >> spare } else { bits as i128 }
    }
}

/// A scalar value. Bits above the type's width are zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Constant {
    pub(crate) ty: ScalarType,
    pub(crate) bits: u128,
}

impl Constant {
    #[inline]
    pub(crate) const fn new(ty: ScalarType, bits: u128) -> Self {
        Self { ty, bits: bits & ty.mask() }
    }

    #[inline]
    pub(crate) const fn signed(self) -> i128 {
        self.ty.sign_extend(self.bits)
    }
}
