//! Picks aligned structs from a table.

use super::prelude::*;
use crate::vector::Vec4;

#[kernel]
fn gather(table: &[Vec4], indices: &[u32], picked: &mut [Vec4]) {
    let i = ABSOLUTE_POS;
    if i < indices.len() {
        picked[i] = table[indices[i] as usize];
    }
}

pub fn run(bench: &Bench) -> Result<Outcome> {
    let [table_len, len] = bench.size([1 << 20, 1 << 24], [100, 300]);
    let mut rng = random::seeded();
    let table = random::values(&mut rng, table_len, random::point);
    let indices = Vec::from_iter((0..len).map(|_| rng.u32(..) % table_len as u32));
    let device_table = bench.upload(&table)?;
    let device_indices = bench.upload(&indices)?;
    bench.run(Problem {
        shape: Shape::covering(len, 256),
        output_len: len,
        ours: ours!(gather(&device_table, &device_indices)),
        cuda: Cuda::new(
            include_str!("gather.cu"),
            &[device_table.address(), device_indices.address(), len as u64],
        ),
        expected: &|at| table[indices[at] as usize],
    })
}
