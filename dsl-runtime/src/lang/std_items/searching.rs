//! Searches and sorts of a slice, by one thread.

use crate::device;
use std::cmp::Ordering;

#[device(mirror = SearchMethods)]
impl<T> [T] {
    fn contains(&self, value: &T) -> bool
    where
        T: PartialEq,
    {
        self.iter().any(|element| *element == *value)
    }

    fn starts_with(&self, start: &[T]) -> bool
    where
        T: PartialEq,
    {
        start.len() <= self.len() && self[..start.len()] == *start
    }

    fn ends_with(&self, end: &[T]) -> bool
    where
        T: PartialEq,
    {
        end.len() <= self.len() && self[self.len() - end.len()..] == *end
    }

    fn partition_point(&self, mut is_before: impl FnMut(&T) -> bool) -> usize {
        let (mut low, mut high) = (0, self.len());
        while low < high {
            let probe = low + (high - low) / 2;
            // SAFETY: `high` only falls, and `probe` is below it.
            (low, high) = if is_before(unsafe { self.get_unchecked(probe) }) {
                (probe + 1, high)
            } else {
                (low, probe)
            };
        }
        low
    }

    // Of several matches, std gives the last.
    fn binary_search_by<'a>(&'a self, mut compare: impl FnMut(&'a T) -> Ordering) -> Result<usize, usize>
    where
        T: 'a,
    {
        let end = self.partition_point(|element| compare(element).is_le());
        if end > 0 && compare(&self[end - 1]).is_eq() { Ok(end - 1) } else { Err(end) }
    }

    fn binary_search(&self, value: &T) -> Result<usize, usize>
    where
        T: Ord,
    {
        self.binary_search_by(|element| T::cmp(element, value))
    }

    fn binary_search_by_key<'a, K: Ord>(
        &'a self,
        value: &K,
        mut key: impl FnMut(&'a T) -> K,
    ) -> Result<usize, usize>
    where
        T: 'a,
    {
        self.binary_search_by(|element| K::cmp(&key(element), value))
    }

    fn is_sorted_by<'a>(&'a self, mut are_in_order: impl FnMut(&'a T, &'a T) -> bool) -> bool
    where
        T: 'a,
    {
        self.windows(2).all(|pair| are_in_order(&pair[0], &pair[1]))
    }

    fn is_sorted(&self) -> bool
    where
        T: PartialOrd,
    {
        self.is_sorted_by(|a, b| *a <= *b)
    }

    fn sort_by(&mut self, mut compare: impl FnMut(&T, &T) -> Ordering) {
        insertion_sort(self, |a, b| compare(a, b).is_lt());
    }

    fn sort_by_key<K: Ord>(&mut self, mut key: impl FnMut(&T) -> K) {
        insertion_sort(self, |a, b| key(a) < key(b));
    }

    fn sort(&mut self)
    where
        T: Ord,
    {
        insertion_sort(self, |a, b| *a < *b);
    }

    fn sort_unstable_by(&mut self, compare: impl FnMut(&T, &T) -> Ordering) {
        self.sort_by(compare);
    }

    fn sort_unstable_by_key<K: Ord>(&mut self, key: impl FnMut(&T) -> K) {
        self.sort_by_key(key);
    }

    fn sort_unstable(&mut self)
    where
        T: Ord,
    {
        self.sort();
    }
}

#[device(mirror)]
fn insertion_sort<T>(elements: &mut [T], mut is_less: impl FnMut(&T, &T) -> bool) {
    for newest in 1..elements.len() {
        for position in (0..newest).rev() {
            if !is_less(&elements[position + 1], &elements[position]) {
                break;
            }
            elements.swap(position, position + 1);
        }
    }
}
