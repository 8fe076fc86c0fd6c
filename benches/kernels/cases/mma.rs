//! A bf16 product on tensor cores: `c = a * transpose(b)`, through three stages of swizzled shared memory.

use super::prelude::*;

/// Eight bf16 values, two in each word.
type Chunk = [u32; 4];

/// A block computes `TILE` by `TILE` elements, and each of its eight warps 64 by 32 of them.
const TILE: usize = 128;
const THREADS: usize = 256;
/// The chunks in a row of a stage.
const DEPTH: usize = 8;
/// The chunks in a stage: a tile of `a`, and then one of `b`.
const STAGE: usize = 2 * TILE * DEPTH;
const STAGES: usize = 3;

/// # Safety
/// `from` is in global memory. Nothing touches `to` until `wait_for_older_copies`.
#[device(ptx = "cp.async.cg.shared.global [{to:shared}], [{from}], 16;", min_sm = 80, effects = "shared")]
unsafe fn copy_async(to: &mut Chunk, from: &Chunk) {
    *to = *from;
}

/// Closes a group of copies.
///
/// # Safety
/// It asks nothing of its caller.
#[device(ptx = "cp.async.commit_group;", min_sm = 80)]
unsafe fn commit_copies() {}

/// Waits for all groups of copies but the newest.
///
/// # Safety
/// It asks nothing of its caller.
#[device(ptx = "cp.async.wait_group 1;", min_sm = 80)]
unsafe fn wait_for_older_copies() {}

/// Loads four 8 by 8 matrices, of which each lane names one row.
///
/// # Safety
/// The whole warp makes the call.
#[device(
    ptx = "ldmatrix.sync.aligned.m8n8.x4.shared.b16 {{{0}, {1}, {2}, {3}}}, [{row:shared}];",
    min_sm = 80
)]
unsafe fn load_matrices(row: &Chunk) -> (u32, u32, u32, u32) {
    let word = |matrix: usize| warp::shuffle(*row, matrix * 8 + LANE_POS / 4)[LANE_POS % 4];
    (word(0), word(1), word(2), word(3))
}

#[device]
fn unpack(word: u32) -> [f32; 2] {
    [f32::from_bits(word << 16), f32::from_bits(word & 0xFFFF_0000)]
}

#[device]
fn dot_pairs(a: u32, b: u32) -> f32 {
    unpack(a)[0] * unpack(b)[0] + unpack(a)[1] * unpack(b)[1]
}

/// Adds the product of a 16 by 16 and a 16 by 8 matrix to `c`. All three are spread over the warp.
///
/// # Safety
/// The whole warp makes the call.
#[device(
    ptx = "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {{{0}, {1}, {2}, {3}}}, {{{a0}, {a1}, {a2}, {a3}}}, {{{b0}, {b1}}}, {{{c0}, {c1}, {c2}, {c3}}};",
    min_sm = 80,
    effects = "warp"
)]
#[allow(clippy::too_many_arguments, reason = "inline PTX takes scalars")]
unsafe fn multiply_add(
    a0: u32,
    a1: u32,
    a2: u32,
    a3: u32,
    b0: u32,
    b1: u32,
    c0: f32,
    c1: f32,
    c2: f32,
    c3: f32,
) -> (f32, f32, f32, f32) {
    let mut c = [c0, c1, c2, c3];
    for part in 0..4 {
        let a = warp::shuffle([a0, a1, a2, a3], LANE_POS / 4 * 4 + part);
        #[unroll]
        for column in 0..2 {
            let b = warp::shuffle([b0, b1], (LANE_POS % 4 * 2 + column) * 4 + part);
            c[column] += dot_pairs(a[0], b[0]) + dot_pairs(a[2], b[1]);
            c[column + 2] += dot_pairs(a[1], b[0]) + dot_pairs(a[3], b[1]);
        }
    }
    (c[0], c[1], c[2], c[3])
}

/// Starts to copy step `t` of the block's rows of `a` and `b`, which have `k` chunks each.
#[device]
fn fetch(tiles: &mut [Chunk; STAGES * STAGE], a: &[Chunk], b: &[Chunk], k: usize, t: usize) {
    if t < k / DEPTH {
        #[unroll]
        for pass in 0..TILE * DEPTH / THREADS {
            let row = (pass * THREADS + THREAD_POS) / DEPTH;
            let chunk = THREAD_POS % DEPTH;
            let to = t % STAGES * STAGE + row * DEPTH + (chunk ^ (row % 8));
            let from = row * k + t * DEPTH + chunk;
            // SAFETY: no thread reads this stage before the next wait and barrier.
            unsafe {
                copy_async(&mut tiles[to], &a[from]);
                copy_async(&mut tiles[to + TILE * DEPTH], &b[from]);
            }
        }
    }
    // SAFETY: it asks for nothing.
    unsafe { commit_copies() };
}

#[kernel(max_threads = 256)]
fn mma(a: &[Chunk], b: &[Chunk], n: usize, k: usize, c: &mut [f32]) {
    let tiles = shared::<[Chunk; STAGES * STAGE]>();
    let top = BLOCK_POS / (n / TILE) * TILE;
    let left = BLOCK_POS % (n / TILE) * TILE;
    let a = &a[top * k..];
    let b = &b[left * k..];
    let lane = LANE_POS;
    let warp_top = WARP_POS / 4 * 64;
    let warp_left = WARP_POS % 4 * 32;

    let mut sums = [[(0.0, 0.0, 0.0, 0.0); 4]; 4];
    fetch(tiles, a, b, k, 0);
    fetch(tiles, a, b, k, 1);
    for t in 0..k / DEPTH {
        // SAFETY: it asks for nothing.
        unsafe { wait_for_older_copies() };
        sync_block();
        fetch(tiles, a, b, k, t + 2);
        #[unroll]
        for step in 0..DEPTH / 2 {
            let start = t % STAGES * STAGE + ((step * 2 + lane / 16) ^ (lane % 8));
            // SAFETY: all threads get here.
            let load = |row: usize| unsafe { load_matrices(&tiles[start + (row + lane % 16) * DEPTH]) };
            let rows: [_; 4] = std::array::from_fn(|i| load(warp_top + i * 16));
            let columns: [_; 2] = std::array::from_fn(|j| load(TILE + warp_left + j * 16));
            #[unroll]
            for i in 0..4 {
                #[unroll]
                for j in 0..4 {
                    let (a0, a1, a2, a3) = rows[i];
                    let pair = columns[j / 2];
                    let (b0, b1) = if j % 2 == 0 { (pair.0, pair.2) } else { (pair.1, pair.3) };
                    let (c0, c1, c2, c3) = sums[i][j];
                    // SAFETY: all threads get here.
                    sums[i][j] = unsafe { multiply_add(a0, a1, a2, a3, b0, b1, c0, c1, c2, c3) };
                }
            }
        }
    }

    #[unroll]
    for (i, row_sums) in sums.iter().enumerate() {
        #[unroll]
        for (j, sum) in row_sums.iter().enumerate() {
            let row = top + warp_top + i * 16 + lane / 4;
            let column = left + warp_left + j * 8 + lane % 4 * 2;
            c.store_vector(row * n + column, &[sum.0, sum.1]);
            c.store_vector((row + 8) * n + column, &[sum.2, sum.3]);
        }
    }
}

pub fn run(bench: &Bench) -> Result<Outcome> {
    let [m, n, k] = bench.size([4096, 4096, 512], [TILE, TILE, 4 * DEPTH]);
    let mut rng = random::seeded();
    // Each value has a random sign, and a size from 0.5 to 1.
    let chunk = |rng: &mut fastrand::Rng| [(); 4].map(|()| rng.u32(..) & 0x807F_807F | 0x3F00_3F00);
    let a = random::values(&mut rng, m * k, chunk);
    let b = random::values(&mut rng, n * k, chunk);
    let device_a = bench.upload(&a)?;
    let device_b = bench.upload(&b)?;
    bench.run(Problem {
        shape: Shape::covering(m / TILE * (n / TILE) * THREADS, THREADS),
        output_len: m * n,
        ours: ours!(mma(&device_a, &device_b, n, k)),
        cuda: Cuda::new(
            include_str!("mma.cu"),
            &[device_a.address(), device_b.address(), n as u64, k as u64],
        )
        .with_shared_bytes(size_of::<[Chunk; STAGES * STAGE]>()),
        expected: &|at| {
            let row = a[at / n * k..][..k].as_flattened();
            let column = b[at % n * k..][..k].as_flattened();
            row.iter().zip(column).map(|(&a, &b)| f64::from(dot_pairs(a, b))).sum::<f64>() as f32
        },
    })
}
