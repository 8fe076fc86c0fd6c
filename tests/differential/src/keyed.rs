//! A type with a hand-written order.

use std::cmp::Ordering;
use warpwright::prelude::*;

/// Ordered by `key` alone, so that `id` shows which of two equal values was chosen.
#[device]
#[derive(Clone, Copy, Default, Eq)]
pub struct Keyed {
    pub key: u8,
    pub id: u32,
}

#[device]
impl PartialEq for Keyed {
    fn eq(&self, other: &Self) -> bool {
        self.key == other.key
    }
}

#[device]
impl PartialOrd for Keyed {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

#[device]
impl Ord for Keyed {
    fn cmp(&self, other: &Self) -> Ordering {
        self.key.cmp(&other.key)
    }
}
