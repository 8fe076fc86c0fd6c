//! A matrix product through tiles in shared memory.

use warpwright::prelude::*;

const TILE: usize = 16;

/// The element at `(row, column)`, or zero outside the matrix.
#[device]
fn padded<T: Float>(matrix: &Tensor<T>, row: usize, column: usize) -> T {
    if row < matrix.shape(0) && column < matrix.shape(1) {
        matrix[row * matrix.stride(0) + column * matrix.stride(1)]
    } else {
        T::ZERO
    }
}

#[kernel]
fn matmul<T: Float>(a: &Tensor<T>, b: &Tensor<T>, product: &mut Tensor<T>) {
    let a_tile = shared::<[[T; TILE]; TILE]>();
    let b_tile = shared::<[[T; TILE]; TILE]>();
    let (y, x) = (THREAD_POS_Y, THREAD_POS_X);
    let (row, column) = (ABSOLUTE_POS_Y, ABSOLUTE_POS_X);

    let mut sum = T::ZERO;
    for start in (0..a.shape(1)).step_by(TILE) {
        a_tile[y][x] = padded(a, row, start + x);
        b_tile[y][x] = padded(b, start + y, column);
        sync_block();
        for k in 0..TILE {
            sum = a_tile[y][k].mul_add(b_tile[k][x], sum);
        }
        sync_block();
    }
    if row < product.shape(0) && column < product.shape(1) {
        let offset = row * product.stride(0) + column * product.stride(1);
        product[offset] = sum;
    }
}

fn main() -> warpwright::Result<()> {
    let device = Device::any()?;
    let (rows, inner, columns) = (45, 70, 33);
    let a: Vec<f32> = (0..rows * inner).map(|i| (i % 7) as f32 - 3.0).collect();
    let b: Vec<f32> = (0..inner * columns).map(|i| (i % 5) as f32 * 0.5).collect();

    let (left, right) = (device.upload(&a, [rows, inner])?, device.upload(&b, [inner, columns])?);
    let mut product = device.zeros([rows, columns])?;
    matmul::launch(&device, Grid::covering_with([columns, rows], [TILE, TILE]), &left, &right, &mut product)?;

    for (i, found) in product.to_vec()?.into_iter().enumerate() {
        let expected: f32 =
            (0..inner).map(|k| a[i / columns * inner + k] * b[k * columns + i % columns]).sum();
        assert_eq!(found, expected);
    }
    println!("multiplied {rows}x{inner} by {inner}x{columns} on {device}");
    Ok(())
}
