//! The simulator's memory: bytes that know whether they were written.

use std::collections::BTreeMap;
use std::ops::Range;

/// What unwritten memory reads as on the host.
const UNWRITTEN: u8 = 0xA5;

#[derive(Default)]
pub(super) struct Bytes {
    data: Vec<u8>,
    /// Empty once everything is known to be written.
    written: Vec<bool>,
}

impl Bytes {
    pub fn new(len: usize) -> Self {
        Self { data: vec![UNWRITTEN; len], written: vec![false; len] }
    }

    pub fn len(&self) -> usize {
        self.data.len()
    }

    /// `None` if some byte was never written.
    #[inline]
    pub fn read(&self, at: usize, size: usize) -> Option<u128> {
        if self.written.get(at..at + size).is_some_and(|written| written.contains(&false)) {
            return None;
        }
        let mut bytes = [0; 16];
        bytes[..size].copy_from_slice(&self.data[at..at + size]);
        Some(u128::from_le_bytes(bytes))
    }

    /// Returns whether that changed anything.
    #[inline]
    pub fn write(&mut self, at: usize, size: usize, value: u128) -> bool {
        let changed = self.read(at, size) != Some(value);
        self.overwrite(at..at + size).copy_from_slice(&value.to_le_bytes()[..size]);
        changed
    }

    fn overwrite(&mut self, range: Range<usize>) -> &mut [u8] {
        if range.len() == self.data.len() {
            self.written = Vec::new();
        } else if let Some(written) = self.written.get_mut(range.clone()) {
            written.fill(true);
        }
        &mut self.data[range]
    }
}

/// Allocations by address. No address is used twice.
#[derive(Default)]
pub(super) struct Heap {
    allocations: BTreeMap<u64, Bytes>,
    end: u64,
    in_use: usize,
}

impl Heap {
    pub fn bytes_in_use(&self) -> usize {
        self.in_use
    }

    pub fn allocate(&mut self, bytes: usize) -> u64 {
        let address = (self.end + 1).next_multiple_of(256);
        (self.end, self.in_use) = (address + bytes as u64, self.in_use + bytes);
        self.allocations.insert(address, Bytes::new(bytes));
        address
    }

    pub fn free(&mut self, address: u64) {
        self.in_use -= self.allocations.remove(&address).map_or(0, |bytes| bytes.len());
    }

    /// The start of the allocation that holds `address`, and its bytes.
    pub fn find(&mut self, address: u64) -> (u64, &mut Bytes) {
        let (start, bytes) =
            self.allocations.range_mut(..=address).next_back().expect("the address was allocated");
        (*start, bytes)
    }

    pub fn overwrite(&mut self, address: u64, len: usize) -> &mut [u8] {
        let (start, bytes) = self.find(address);
        let at = (address - start) as usize;
        bytes.overwrite(at..at + len)
    }

    pub fn contents(&mut self, address: u64, len: usize) -> &[u8] {
        let (start, bytes) = self.find(address);
        &bytes.data[(address - start) as usize..][..len]
    }
}
