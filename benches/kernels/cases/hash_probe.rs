//! Looks keys up in a half-full hash table with linear probing.

use super::prelude::*;
use crate::vector::hash;

/// The key of an empty slot, and the answer for a missing key.
const NONE: u32 = u32::MAX;

#[device]
#[derive(Clone, Copy)]
#[repr(C, align(8))]
struct Slot {
    key: u32,
    value: u32,
}

/// The table's length is a power of two, and some slot is empty.
#[device]
fn find(table: &[Slot], key: u32) -> Option<u32> {
    let mask = table.len() - 1;
    let mut at = hash(key) as usize & mask;
    loop {
        let slot = table[at];
        if slot.key == key {
            return Some(slot.value);
        }
        if slot.key == NONE {
            return None;
        }
        at = (at + 1) & mask;
    }
}

#[kernel]
fn hash_probe(table: &[Slot], keys: &[u32], values: &mut [u32]) {
    if let Some(&key) = keys.get(ABSOLUTE_POS) {
        values[ABSOLUTE_POS] = find(table, key).unwrap_or(NONE);
    }
}

pub fn run(bench: &Bench) -> Result<Outcome> {
    let [slots, len] = bench.size([1 << 22, 1 << 24], [128, 300]);
    let mut rng = random::seeded();
    // A random half of the keys below `slots` have a value.
    let entries = Vec::from_iter((0..slots).map(|_| rng.bool().then(|| rng.u32(..NONE))));
    let mut table = vec![Slot { key: NONE, value: 0 }; slots];
    for (key, entry) in (0..).zip(&entries) {
        let Some(value) = *entry else { continue };
        let mut at = hash(key) as usize % slots;
        while table[at].key != NONE {
            at = (at + 1) % slots;
        }
        table[at] = Slot { key, value };
    }
    let keys = Vec::from_iter((0..len).map(|_| rng.u32(..) % slots as u32));
    let device_table = bench.upload(&table)?;
    let device_keys = bench.upload(&keys)?;
    bench.run(Problem {
        shape: Shape::covering(len, 256),
        output_len: len,
        ours: ours!(hash_probe(&device_table, &device_keys)),
        cuda: Cuda::new(
            include_str!("hash_probe.cu"),
            &[device_table.address(), slots as u64, device_keys.address(), len as u64],
        ),
        expected: &|at| entries[keys[at] as usize].unwrap_or(NONE),
    })
}
