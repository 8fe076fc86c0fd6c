//! Corners of std's behaviour that the device forms must share.

use crate::agreeing;
use crate::common::*;
use std::cmp::Ordering;
use warpwright::prelude::*;

#[device]
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[repr(u32)]
enum Slot {
    Full(u8) = 0,
    Empty = !0,
}

#[device]
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[repr(u128)]
enum Wide {
    Huge = 1 << 127,
    Large = 1 << 64,
    Small = 1,
}

/// Ordered by `key` alone, so that `id` shows which of two equal values was chosen.
#[device]
#[derive(Clone, Copy, Eq)]
struct Keyed {
    key: i64,
    id: i64,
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

/// A derive calls its fields' traits, not inherent methods of the same names.
#[device]
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Misleading(i64);

#[device]
#[allow(dead_code, clippy::should_implement_trait)]
impl Misleading {
    fn clone(&self) -> Self {
        Self(-5)
    }

    fn cmp(&self, _: &Self) -> Ordering {
        Ordering::Less
    }
}

#[device]
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Outer(Misleading);

#[device]
struct Offset {
    row: usize,
    column: usize,
}

#[device]
impl std::ops::Index<Offset> for [i64; 4] {
    type Output = i64;

    fn index(&self, at: Offset) -> &i64 {
        &self[2 * at.row + at.column]
    }
}

agreeing! {
    fn an_array_can_have_an_index_of_the_user_s(x) {
        [1, 2, x, 4][Offset { row: 1, column: 0 }]
    }

    fn discriminants_are_compared_in_their_own_type(x) {
        let wide = if x > 1 { Wide::Huge } else { Wide::Small };
        (Slot::Full(1) < Slot::Empty) as i64 + 2 * (wide < Wide::Large) as i64
    }

    fn ties_go_as_in_std(x) {
        let (own, low, high) = (Keyed { key: x, id: 1 }, Keyed { key: 0, id: 2 }, Keyed { key: 3, id: 3 });
        own.clamp(low, high).id * 100 + own.min(low).id * 10 + own.max(high).id
    }

    fn std_s_methods_can_be_called_by_their_trait(x) {
        Ord::min(x, 2) * 100 + <i64 as Ord>::max(x, 1) * 10 + Ord::clamp(x, 0, 3) + Iterator::sum::<i64>(0..x)
    }

    fn a_derive_calls_the_traits_of_its_fields(x) {
        let outer = Outer(Misleading(x)).clone();
        outer.cmp(&Outer(Misleading(1))) as i64 * 10 + outer.0.0
    }

    fn an_iterator_that_is_assigned_anew_can_be_used_again(x) {
        let mut range = 0..x;
        let any = range.any(|item| item == 2);
        range = 0..3;
        any as i64 + range.sum::<i64>()
    }
}

#[test]
fn a_size_of_zero_panics_where_the_iterator_is_made() {
    let stepped = device_fn!(|size: usize| {
        let _unused = (0..4).step_by(size);
    });
    let chunked = device_fn!(|size: usize| {
        let _unused = [1, 2].chunks_exact(size);
    });
    let windowed = device_fn!(|size: usize| {
        let _unused = [1, 2].windows(size);
    });
    for result in [try_run(&[0], stepped), try_run(&[0], chunked), try_run(&[0], windowed)] {
        assert_error(result, &["size is zero"]);
    }
    assert_eq!(run(&[1], stepped), [()]);
}
