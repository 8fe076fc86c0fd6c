//! A cudarc program with a Warpwright kernel before its cuBLAS call and a primitive after. Nothing is copied between.

use cudarc::cublas::sys::cublasOperation_t::CUBLAS_OP_N;
use cudarc::cublas::{CudaBlas, Gemm, GemmConfig};
use cudarc::driver::CudaContext;
use warpwright::prelude::*;

#[kernel]
fn relu(x: &mut [f32]) {
    if let Some(value) = x.get_mut(ABSOLUTE_POS) {
        *value = value.max(0.0);
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // SAFETY: loading cuBLAS runs nothing but its own initialisers.
    if Device::any()?.is_simulator() || !unsafe { cudarc::cublas::sys::is_culib_present() } {
        println!("skipped on {}: this example needs a GPU and cuBLAS", Device::any()?);
        return Ok(());
    }

    // What the program has already: two inputs of three features, and weights for two classes.
    let stream = CudaContext::new(0)?.new_stream()?;
    let blas = CudaBlas::new(stream.clone())?;
    let mut inputs = stream.clone_htod(&[1.0f32, -9.0, 2.0, -9.0, 5.0, 1.0])?;
    let weights = stream.clone_htod(&[1.0f32, 0.0, 0.0, 1.0, 1.0, 0.5])?;

    let device = Device::from_cudarc(&stream)?;
    relu::launch(&device, Grid::covering(6), &mut device.borrow_mut(&mut inputs)?)?;

    // cuBLAS is column-major, so `weights * inputs` there is `inputs * weights` here.
    let mut scores = device.uninit::<f32>([2, 2])?;
    let config = GemmConfig {
        transa: CUBLAS_OP_N,
        transb: CUBLAS_OP_N,
        m: 2,
        n: 2,
        k: 3,
        alpha: 1.0,
        lda: 2,
        ldb: 3,
        beta: 0.0,
        ldc: 2,
    };
    // SAFETY: the sizes are those of the three buffers.
    unsafe { blas.gemm(config, &weights, &inputs, &mut scores.as_cudarc_mut()?)? };

    let classes = prims::reduce(&scores, op::ArgMax, 1)?;
    assert_eq!((scores.to_vec()?, classes.to_vec()?), (vec![3.0, 1.0, 1.0, 5.5], vec![0, 1]));
    println!("scores\n{scores}\ngive the classes {classes} on {device}");
    Ok(())
}
