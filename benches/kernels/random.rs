//! Seeded inputs.

use crate::vector::Vec4;
use fastrand::Rng;

/// A prime, so that the repeats do not line up with any kernel's rows.
const PERIOD: usize = 250_007;

pub fn seeded() -> Rng {
    Rng::with_seed(1)
}

/// `len` values that repeat after a while, which spares a debug build most of the drawing.
/// It does not suit indices, whose repeats would hit the cache.
pub fn values<T: Copy>(rng: &mut Rng, len: usize, draw: impl Fn(&mut Rng) -> T) -> Vec<T> {
    let period = Vec::from_iter((0..len.min(PERIOD)).map(|_| draw(rng)));
    let mut values = period.repeat(len.div_ceil(PERIOD));
    values.truncate(len);
    values
}

/// A number from -1 to 1.
pub fn signed(rng: &mut Rng) -> f32 {
    rng.f32() * 2.0 - 1.0
}

/// A point in the unit cube, with a weight from 0 to 1.
pub fn point(rng: &mut Rng) -> Vec4 {
    Vec4 { x: rng.f32(), y: rng.f32(), z: rng.f32(), w: rng.f32() }
}
