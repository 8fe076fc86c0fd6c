//! An f32 matrix product through tiles of shared memory, with a small square of results for each thread.

use super::prelude::*;

/// The side of a block of threads, and the depth of a tile.
const SIDE: usize = 16;
/// The side of one thread's square.
const OWN: usize = 4;
const TILE: usize = SIDE * OWN;

/// `a` is `m` by `k`, and `b` is `k` by `n`. Both are row-major, and of any size.
#[kernel]
fn sgemm(a: &[f32], b: &[f32], m: usize, n: usize, k: usize, c: &mut [f32]) {
    let a_tile = shared::<[[f32; SIDE]; TILE]>();
    let b_tile = shared::<[[f32; TILE]; SIDE]>();
    let (x, y) = (THREAD_POS_X, THREAD_POS_Y);
    let row_of = |i: usize| BLOCK_POS_Y * TILE + i * SIDE + y;
    let column_of = |j: usize| BLOCK_POS_X * TILE + j * SIDE + x;
    let mut sums = [[0.0f32; OWN]; OWN];
    for start in (0..k).step_by(SIDE) {
        for i in 0..OWN {
            let (row, column) = (row_of(i), column_of(i));
            a_tile[i * SIDE + y][x] = if row < m && start + x < k { a[row * k + start + x] } else { 0.0 };
            b_tile[y][i * SIDE + x] =
                if start + y < k && column < n { b[(start + y) * n + column] } else { 0.0 };
        }
        sync_block();
        for depth in 0..SIDE {
            for i in 0..OWN {
                for j in 0..OWN {
                    sums[i][j] += a_tile[i * SIDE + y][depth] * b_tile[depth][j * SIDE + x];
                }
            }
        }
        sync_block();
    }
    for (i, sums) in sums.iter().enumerate() {
        for (j, &sum) in sums.iter().enumerate() {
            if row_of(i) < m && column_of(j) < n {
                c[row_of(i) * n + column_of(j)] = sum;
            }
        }
    }
}

pub fn run(bench: &Bench) -> Result<Outcome> {
    let [m, n, k]: [usize; 3] = bench.size([3000, 3000, 1000], [66, 67, 18]);
    let mut rng = random::seeded();
    let a = random::values(&mut rng, m * k, random::signed);
    let b = random::values(&mut rng, k * n, random::signed);
    let device_a = bench.upload(&a)?;
    let device_b = bench.upload(&b)?;
    bench.run(Problem {
        shape: Shape { blocks: [n.div_ceil(TILE), m.div_ceil(TILE), 1], threads: [SIDE, SIDE, 1] },
        output_len: m * n,
        ours: ours!(sgemm(&device_a, &device_b, m, n, k)),
        cuda: Cuda::new(
            include_str!("sgemm.cu"),
            &[device_a.address(), device_b.address(), m as u64, n as u64, k as u64],
        ),
        expected: &|at| {
            let term = |depth| f64::from(a[at / n * k + depth]) * f64::from(b[depth * n + at % n]);
            (0..k).map(term).sum::<f64>() as f32
        },
    })
}
