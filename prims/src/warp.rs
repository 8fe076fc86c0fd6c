//! Collectives of a warp. Every lane must call them, and `combine` must be associative.
//!
//! The warp is split into teams of `lanes` neighbouring lanes, each with its own result. `lanes` is a power
//! of two up to 32, best known when the kernel is compiled. Operands keep their order.

use warpwright::prelude::*;

/// `lanes` lanes that lie `stride` apart. Both are powers of two, and their product is at most 32.
#[device]
#[derive(Clone, Copy, Debug)]
pub(crate) struct Team {
    pub lanes: usize,
    pub stride: usize,
}

#[device]
impl Team {
    /// A team of a size that a user has chosen.
    fn of_neighbours(lanes: usize) -> Self {
        assert!(
            lanes.is_power_of_two() && lanes <= WARP_SIZE,
            "a team has a power of two of lanes up to 32, not {lanes}"
        );
        Self { lanes, stride: 1 }
    }

    /// The caller's place in its team.
    pub fn own(self) -> usize {
        LANE_POS / self.stride % self.lanes
    }

    /// The `value` of the team's lane `member`.
    pub fn of<T: Element>(self, value: T, member: usize) -> T {
        if self.lanes == 1 {
            value
        } else {
            warp::shuffle(value, LANE_POS - self.own() * self.stride + member * self.stride)
        }
    }

    pub fn reduce<T: Element>(self, mut value: T, combine: impl Fn(T, T) -> T) -> T {
        #[unroll]
        for level in 0..self.lanes.ilog2() {
            value = combine(value, warp::shuffle_down(value, self.stride << level));
        }
        self.of(value, 0)
    }

    pub fn scan<T: Element>(self, mut value: T, combine: impl Fn(T, T) -> T) -> T {
        #[unroll]
        for level in 0..self.lanes.ilog2() {
            let before = warp::shuffle_up(value, self.stride << level);
            if self.own() >= 1 << level {
                value = combine(before, value);
            }
        }
        value
    }

    pub fn prefix_and_total<T: Element>(self, value: T, identity: T, combine: impl Fn(T, T) -> T) -> (T, T) {
        if self.lanes == 1 {
            return (identity, value);
        }
        let through = self.scan(value, combine);
        let before = warp::shuffle_up(through, self.stride);
        (if self.own() == 0 { identity } else { before }, self.of(through, self.lanes - 1))
    }
}

/// Combines the values of a team. Every lane gets the result.
#[device]
pub fn reduce<T: Element>(value: T, lanes: usize, combine: impl Fn(T, T) -> T) -> T {
    Team::of_neighbours(lanes).reduce(value, combine)
}

/// Combines the values of a team up to and including the caller's.
#[device]
pub fn scan<T: Element>(value: T, lanes: usize, combine: impl Fn(T, T) -> T) -> T {
    Team::of_neighbours(lanes).scan(value, combine)
}

/// What a team's values combine to before the caller's, and in all.
#[device]
pub fn prefix_and_total<T: Element>(
    value: T,
    lanes: usize,
    identity: T,
    combine: impl Fn(T, T) -> T,
) -> (T, T) {
    Team::of_neighbours(lanes).prefix_and_total(value, identity, combine)
}

/// The lanes whose `value >> shift` agrees with the caller's in the one bit of `mask`. In Rust it takes twice the instructions.
/// Inverting by a multiplication with `ones`, which the compiler cannot know, moves work off the busy logic unit.
#[device(
    ptx = "{{ .reg .pred p; .reg .b32 t; shr.u32 t, {value}, {shift}; and.b32 t, t, {mask}; setp.ne.u32 p, t, 0; \
                vote.sync.ballot.b32 {0}, p, -1; @!p mad.lo.u32 {0}, {0}, {ones}, {ones}; }}",
    effects = "warp"
)]
unsafe fn agreeing(value: u32, shift: u32, mask: u32, ones: u32) -> u32 {
    let is_set = value >> shift & mask != 0;
    warp::ballot(is_set) ^ if is_set { 0 } else { ones }
}

/// A bit for each lane whose `value` has the caller's lowest `bits` bits. For a few bits it beats `warp::match_any`.
#[device]
pub fn peers(value: u32, bits: u32) -> u32 {
    assert!(bits <= u32::BITS, "a value has 32 bits, not {bits}");
    let (mut peers, ones) = (u32::MAX, warp::ballot(true));
    // The assembler moves the bits of one register to predicates together, and with more than four it can run out of those.
    #[unroll]
    for bit in 0..bits {
        // SAFETY: the instructions compute what their Rust body does, and nothing else.
        peers &= unsafe { agreeing(value, bit / 4 * 4, 1 << (bit % 4), ones) };
    }
    peers
}

/// How many of `lanes` lie before the caller.
#[device]
pub fn count_before(lanes: u32) -> u32 {
    (lanes & ((1 << LANE_POS as u32) - 1)).count_ones()
}
