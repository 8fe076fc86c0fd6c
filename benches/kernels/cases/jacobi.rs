//! One Jacobi sweep over the inside of a 3-D grid.

use super::prelude::*;

#[kernel]
fn jacobi(old: &[f32], nx: usize, ny: usize, nz: usize, new: &mut [f32]) {
    let (x, y, z) = (ABSOLUTE_POS_X, ABSOLUTE_POS_Y, ABSOLUTE_POS_Z);
    if x == 0 || y == 0 || z == 0 || x >= nx - 1 || y >= ny - 1 || z >= nz - 1 {
        return;
    }
    let at = |x: usize, y: usize, z: usize| (z * ny + y) * nx + x;
    let sum = old[at(x - 1, y, z)]
        + old[at(x + 1, y, z)]
        + old[at(x, y - 1, z)]
        + old[at(x, y + 1, z)]
        + old[at(x, y, z - 1)]
        + old[at(x, y, z + 1)];
    new[at(x, y, z)] = sum * (1.0 / 6.0);
}

pub fn run(bench: &Bench) -> Result<Outcome> {
    let sides @ [nx, ny, nz]: [usize; 3] = bench.size([512, 512, 256], [35, 6, 5]);
    let threads = [32, 4, 2];
    let old = random::values(&mut random::seeded(), nx * ny * nz, random::signed);
    let device_old = bench.upload(&old)?;
    bench.run(Problem {
        shape: Shape { blocks: std::array::from_fn(|axis| sides[axis].div_ceil(threads[axis])), threads },
        output_len: old.len(),
        ours: ours!(jacobi(&device_old, nx, ny, nz)),
        cuda: Cuda::new(include_str!("jacobi.cu"), &[device_old.address(), nx as u64, ny as u64, nz as u64]),
        expected: &|at| {
            let strides = [1, nx, nx * ny];
            if strides.iter().zip(sides).any(|(stride, side)| [0, side - 1].contains(&(at / stride % side))) {
                return 0.0;
            }
            let pairs = strides.map(|stride| f64::from(old[at - stride]) + f64::from(old[at + stride]));
            (pairs.iter().sum::<f64>() / 6.0) as f32
        },
    })
}
