//! What reductions, scans and normalisations share.
//!
//! Each sees its source as `outer` by `len` by `inner`: a *line* of `len` elements for each outer and inner position.
//! A team of threads holds a [`Tile`] of some lines in registers. Lines too long for one team are cut into *parts*,
//! whose blocks talk through an [`Exchange`]. How all this is laid out depends only on the shape, the strides and the
//! device, so the same input gives the same bits.

mod exchange;
mod plan;
mod stash;
mod tile;

pub use exchange::Exchange;
pub use plan::{Arrangement, Budget, Plan};
pub use stash::Stash;
pub use tile::{Direction, Held, Lines, Piece, Place, Tile};
