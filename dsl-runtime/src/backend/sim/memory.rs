//! The simulator's memory: bytes that know whether they were written.

use std::collections::BTreeMap;
use std::ops::Range;

/// What unwritten memory reads as on the host.
const UNWRITTEN: u8 = 0xA5;

/// Calls a method with a scalar's size as its constant, which turns its copies into single moves.
macro_rules! with_constant_size {
    ($size:ident, $bytes:ident.$method:ident($($arg:ident),*)) => {
        match $size {
            1 => $bytes.$method::<1>($($arg),*),
            2 => $bytes.$method::<2>($($arg),*),
            4 => $bytes.$method::<4>($($arg),*),
            8 => $bytes.$method::<8>($($arg),*),
            _ => $bytes.$method::<16>($($arg),*),
        }
    };
}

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
    #[inline(always)]
    pub fn read(&self, at: usize, size: usize) -> Option<u128> {
        with_constant_size!(size, self.read_scalar(at))
    }

    /// Returns whether that changed anything.
    #[inline(always)]
    pub fn write(&mut self, at: usize, size: usize, value: u128) -> bool {
        with_constant_size!(size, self.write_scalar(at, value))
    }

    #[inline(always)]
    fn read_scalar<const SIZE: usize>(&self, at: usize) -> Option<u128> {
        if !self.written.is_empty() && self.written[at..][..SIZE] != [true; SIZE] {
            return None;
        }
        let mut bytes = [0; 16];
        bytes[..SIZE].copy_from_slice(&self.data[at..][..SIZE]);
        Some(u128::from_le_bytes(bytes))
    }

    #[inline(always)]
    fn write_scalar<const SIZE: usize>(&mut self, at: usize, value: u128) -> bool {
        let changed = self.read_scalar::<SIZE>(at) != Some(value);
        self.data[at..][..SIZE].copy_from_slice(&value.to_le_bytes()[..SIZE]);
        if !self.written.is_empty() {
            self.written[at..][..SIZE].fill(true);
        }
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
