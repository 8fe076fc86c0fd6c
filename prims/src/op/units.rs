//! Powers of two to measure values in. Dividing by one is exact, and brings large and small values close to 1.

use warpwright::prelude::*;

/// The power of two just below `size`, or the nearest one whose reciprocal is a normal number too.
#[device]
pub(crate) fn unit_of<F: Float>(size: F) -> F {
    let size = size.max(F::MIN_POSITIVE).min(inverse_unit(F::MIN_POSITIVE));
    F::from_bits(size.to_bits() & F::INFINITY.to_bits())
}

/// The reciprocal of a unit. Negating the exponent takes one instruction, where a division takes several.
#[device]
pub(crate) fn inverse_unit<F: Float>(unit: F) -> F {
    F::from_bits(F::ONE.to_bits() + F::ONE.to_bits() - unit.to_bits())
}
