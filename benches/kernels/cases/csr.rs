//! A sparse matrix in compressed rows times a vector, with a thread for each row.

use super::prelude::*;

#[kernel]
fn csr(starts: &[u32], columns: &[u32], values: &[f32], x: &[f32], y: &mut [f32]) {
    let row = ABSOLUTE_POS;
    if row >= y.len() {
        return;
    }
    let start = starts[row] as usize;
    let end = starts[row + 1] as usize;
    let entries = columns[start..end].iter().zip(&values[start..end]);
    y[row] = entries.map(|(&column, &value)| value * x[column as usize]).sum();
}

pub fn run(bench: &Bench) -> Result<Outcome> {
    let rows = bench.size(1 << 21, 300);
    let mut rng = random::seeded();
    let mut starts = vec![0];
    let mut columns = Vec::new();
    for row in 0..rows as u32 {
        // The entries lie in a band beside the diagonal.
        columns.extend((0..rng.u32(4..=20)).map(|_| (row + rng.u32(..) % 8192) % rows as u32));
        starts.push(columns.len() as u32);
    }
    let values = random::values(&mut rng, columns.len(), random::signed);
    let x = random::values(&mut rng, rows, random::signed);
    let device_starts = bench.upload(&starts)?;
    let device_columns = bench.upload(&columns)?;
    let device_values = bench.upload(&values)?;
    let device_x = bench.upload(&x)?;
    bench.run(Problem {
        shape: Shape::covering(rows, 256),
        output_len: rows,
        ours: ours!(csr(&device_starts, &device_columns, &device_values, &device_x)),
        cuda: Cuda::new(
            include_str!("csr.cu"),
            &[
                device_starts.address(),
                device_columns.address(),
                device_values.address(),
                device_x.address(),
                rows as u64,
            ],
        ),
        expected: &|row| {
            let entries = starts[row] as usize..starts[row + 1] as usize;
            entries.map(|at| f64::from(values[at]) * f64::from(x[columns[at] as usize])).sum::<f64>() as f32
        },
    })
}
